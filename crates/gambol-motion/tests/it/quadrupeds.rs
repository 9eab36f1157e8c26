//! An animal of boxes, a metre high at the hips: its tail on the floor, its bind pose, and its spine's length.

use gambol_motion::Rig;
use gambol_motion::check::{Kind, Observed};
use gambol_motion::humanoid::Axes;
use gambol_motion::ik::DeclaredJoints;
use gambol_motion::quadruped::{Quadruped, Transferred, transfer};
use gambol_scene::{Aabb, Channel, Clip, Graph, Keys, Node, NodeId, Track, Trs};
use glam::{Quat, Vec3};

use crate::rigs::{Body, LIMB, skin_with_boxes};

// Places in the list of joints. Each leg is a hip, a knee and a paw.
const PELVIS: usize = 0;
const LOIN: usize = 1;
const WAIST: usize = 2;
const CHEST: usize = 3;
const HIPS: [usize; 4] = [6, 9, 12, 15];
const TAIL: std::ops::Range<usize> = 18..24;

/// Its tail is level, and each link of it is `link` long. Its waist has no skin, and its mesh is in centimetres.
fn animal(link: f32) -> Body {
    let mut graph = Graph::default();
    let mut joints: Vec<NodeId> = Vec::new();
    let mut boxes = Vec::new();
    let mut add = |parent: Option<usize>, offset: Vec3, bone: Vec3| {
        let local = Trs::from_translation(offset).into();
        let joint =
            graph.add(parent.map(|parent| joints[parent]), Node { local, is_joint: true, ..Node::named("joint") });
        let place = Vec3::from(graph.world(joint).translation);
        boxes.extend((joints.len() != WAIST).then(|| (joints.len(), Aabb::of([place, place + bone]).inflated(LIMB))));
        joints.push(joint);
        Some(joints.len() - 1)
    };
    let pelvis = add(None, Vec3::new(0.0, 1.0, -0.6), Vec3::ZERO);
    let loin = add(pelvis, Vec3::ZERO, Vec3::Z * 0.6);
    let waist = add(loin, Vec3::Z * 0.6, Vec3::ZERO);
    let chest = add(waist, Vec3::Z * 0.6, Vec3::Z * 0.2);
    let rising = Vec3::new(0.0, 0.2, 0.2);
    let neck = add(chest, rising, rising);
    add(neck, rising, Vec3::Z * 0.2);
    let shank = Vec3::NEG_Y * 0.5 * (1.0 - LIMB);
    for (girdle, x) in [(pelvis, 0.2), (pelvis, -0.2), (chest, 0.2), (chest, -0.2)] {
        let hip = add(girdle, Vec3::X * x, shank);
        let knee = add(hip, shank, shank);
        add(knee, shank, Vec3::Z * 0.1);
    }
    let mut above = add(loin, Vec3::NEG_Z * 0.1, Vec3::NEG_Z * link);
    for _ in TAIL.skip(1) {
        above = add(above, Vec3::NEG_Z * link, Vec3::NEG_Z * link);
    }
    skin_with_boxes(&mut graph, &joints, &boxes, 100.0);
    Body { graph, joints }
}

/// Three seconds in which one joint moves.
fn clip(animal: &Body, joint: usize, channel: Channel, value: impl Fn(f32) -> Vec<f32>) -> Clip {
    let times: Vec<f32> = (0..=90).map(|frame| frame as f32 / 30.0).collect();
    let values: Vec<f32> = times.iter().flat_map(|&time| value(time)).collect();
    let track = Track { node: animal.joints[joint], channel, keys: Keys::linear(times, values) };
    Clip { duration: 3.0, rate: Some(30.0), tracks: vec![track], ..Clip::default() }
}

fn transferred(character: &Body, performer: &Body, clip: &Clip) -> Transferred {
    let joints = DeclaredJoints::new();
    let rigs = [character, performer].map(|animal| Rig::new(&animal.graph));
    let [ours, theirs] = rigs.each_ref().map(|rig| Quadruped::find(rig, &joints, false).unwrap());
    transfer((&rigs[0], &ours), &joints, (&rigs[1], &theirs), true, clip).unwrap()
}

/// The most degrees by which any joint turns from one key to the next.
fn largest_step(clip: &Clip) -> f32 {
    let mut largest = 0_f32;
    for track in clip.tracks.iter().filter(|track| track.channel == Channel::Rotation) {
        for times in track.keys.times.windows(2) {
            let turn = track.keys.sample_quat(times[0]).angle_between(track.keys.sample_quat(times[1]));
            largest = largest.max(turn.to_degrees());
        }
    }
    largest
}

#[test]
fn a_long_tail_lies_on_the_floor_and_neither_buckles_nor_props_the_body_up() {
    let performer = animal(0.1);
    // The short tail drops in a second, and then swings about the vertical.
    let hanging = clip(&performer, TAIL.start, Channel::Rotation, |time| {
        let wag = Quat::from_rotation_z(0.3 * (3.0 * time).sin());
        (wag * Quat::from_rotation_x(-1.55 * time.min(1.0) + 0.15 * (4.0 * time).sin())).to_array().to_vec()
    });
    let character = animal(0.3);
    let clip = transferred(&character, &performer, &hanging).tracked.clip;
    assert!(largest_step(&clip) < 20.0, "{}", largest_step(&clip));
    for time in (0..=90).map(|frame| f64::from(frame) / 30.0) {
        let lowest = character.skin(&clip, time, TAIL).min.y;
        assert!(lowest > -0.02 && (time < 1.0 || lowest < 0.1), "the tail is at {lowest} at {time} s");
        let pelvis = character.positions(&clip, time)[PELVIS];
        assert!(pelvis.distance(Vec3::new(0.0, 1.0, -0.6)) < 0.005, "the pelvis is at {pelvis} at {time} s");
    }
}

#[test]
fn legs_that_are_driven_into_the_floor_fold_without_a_jump() {
    // The trunk falls 80 cm in a tenth of a second, and the performer's straight legs go through the floor.
    let performer = animal(0.1);
    let fall = clip(&performer, PELVIS, Channel::Translation, |time| {
        vec![0.0, 1.0 - 0.8 * (10.0 * (time - 1.0)).clamp(0.0, 1.0), -0.6]
    });
    let character = animal(0.1);
    let clip = transferred(&character, &performer, &fall).tracked.clip;
    // 9 rad/s about each of three axes is 30° a frame.
    assert!(largest_step(&clip) < 30.0, "{}", largest_step(&clip));
    for time in (0..=90).map(|frame| f64::from(frame) / 30.0) {
        assert!(character.skin(&clip, time, HIPS[0]..TAIL.start).min.y > -0.02, "at {time} s");
    }
}

#[test]
fn an_animal_that_is_stored_crouching_stands_as_it_was_bound() {
    for pitch in [-0.9, 0.9] {
        let mut character = animal(0.1);
        let mut turn = |joint: usize, angle: f32| {
            character.graph[character.joints[joint]].local.trs_mut().rotation = Quat::from_rotation_x(angle);
        };
        turn(PELVIS, pitch);
        turn(LOIN, -pitch);
        let fold = 0.9_f32;
        for (leg, hip) in HIPS.into_iter().enumerate() {
            turn(hip, -fold - if leg < 2 { pitch } else { 0.0 });
            turn(hip + 1, 2.0 * fold);
            turn(hip + 2, -fold);
        }
        character.graph[character.joints[PELVIS]].local.trs_mut().translation.y = LIMB + (1.0 - LIMB) * fold.cos();

        let performer = animal(0.1);
        let still = clip(&performer, TAIL.start, Channel::Rotation, |_| Quat::IDENTITY.to_array().to_vec());
        let played = character.positions(&transferred(&character, &performer, &still).tracked.clip, 1.0);
        for (joint, (played, bound)) in played.into_iter().zip(performer.positions(&still, 1.0)).enumerate() {
            assert!(played.distance(bound) < 0.01, "joint {joint} is at {played}, not {bound}, pitched by {pitch}");
        }
    }
}

#[test]
fn a_bend_at_a_joint_with_no_skin_is_no_stretch_and_a_slide_is() {
    let animal = animal(0.1);
    let rig = Rig::new(&animal.graph);
    let stretches = |clip: &Clip| {
        let mut observed = Observed::new(&rig, None, &Axes::of_rig(&rig, None, None, false), "", 10.0);
        let mut pose = rig.rest.clone();
        for frame in 0..=30 {
            rig.hierarchy.bind(clip).sample(f64::from(frame) / 10.0, &mut pose);
            rig.hierarchy.update(&mut pose);
            observed.push(&pose);
        }
        let findings = observed.findings(false).0.into_iter();
        findings.filter(|finding| finding.kind == Kind::BoneStretch).map(|finding| finding.amount).collect::<Vec<_>>()
    };
    let bend = clip(&animal, WAIST, Channel::Rotation, |time| Quat::from_rotation_y(0.3 * time).to_array().to_vec());
    assert!(stretches(&bend).is_empty(), "{:?}", stretches(&bend));
    // 12 cm on the 1.2 m from the loin to the chest.
    for joint in [WAIST, CHEST] {
        let slid = stretches(&clip(&animal, joint, Channel::Translation, |time| vec![0.0, 0.0, 0.6 + 0.04 * time]));
        assert!(slid.len() == 1 && (slid[0] - 10.0).abs() < 0.1, "{slid:?}");
    }
}

/// A bare dog whose zero pose has every bone along X, and four seconds in which it lifts its diagonal pairs in turn.
/// Each toe ends in a marker 45 cm long, which is pitched from straight down by `toes(leg, time)` radians, and each paw
/// is twisted by `twist(time)`. Its floor is at `floor(time)`.
fn captured(toes: impl Fn(usize, f32) -> f32, twist: impl Fn(f32) -> f32, floor: impl Fn(f32) -> f32) -> (Body, Clip) {
    let mut graph = Graph::default();
    let mut joints: Vec<NodeId> = Vec::new();
    let mut parents = Vec::new();
    let mut add = |parent: Option<usize>, name: &str, offset: Vec3| {
        let node = Node { local: Trs::from_translation(offset).into(), is_joint: true, ..Node::named(name) };
        joints.push(graph.add(parent.map(|parent| joints[parent]), node));
        parents.push(parent);
        Some(joints.len() - 1)
    };
    let pelvis = add(None, "pelvis", Vec3::ZERO);
    let chest = add(pelvis, "chest", Vec3::X * 1.2);
    let neck = add(chest, "neck", Vec3::X * 0.2);
    add(neck, "head", Vec3::X * 0.3);
    for (leg, (girdle, z)) in [(pelvis, 0.2), (pelvis, -0.2), (chest, 0.2), (chest, -0.2)].into_iter().enumerate() {
        let mut above = add(girdle, &format!("hip{leg}"), Vec3::Z * z);
        for (name, length) in [("knee", 0.45), ("paw", 0.45), ("toe", 0.1), ("marker", 0.45)] {
            above = add(above, &format!("{name}{leg}"), Vec3::X * length);
        }
    }
    let pitched = |angle: f32| Quat::from_rotation_z(angle - std::f32::consts::FRAC_PI_2);
    let in_world = |joint: usize, time: f32| {
        let Some(place) = joint.checked_sub(4) else { return Quat::IDENTITY };
        let leg = place / 5;
        let phase = std::f32::consts::TAU * time * if leg % 3 == 0 { 1.0 } else { -1.0 };
        let fold = 0.8 * phase.sin().max(0.0);
        match place % 5 {
            0 => pitched(fold),
            1 => pitched(-fold),
            2 => pitched(0.0) * Quat::from_rotation_x(twist(time)),
            _ => pitched(toes(leg, time)),
        }
    };
    let times: Vec<f32> = (0..=480).map(|frame| frame as f32 / 120.0).collect();
    let track = |joint: usize, channel, values: Vec<f32>| Track {
        node: joints[joint],
        channel,
        keys: Keys::linear(times.clone(), values),
    };
    let path = times.iter().flat_map(|&time| [0.0, 1.0 + floor(time), 0.0]);
    let mut tracks = vec![track(0, Channel::Translation, path.collect())];
    for (joint, parent) in parents.into_iter().enumerate() {
        let local = |time| parent.map_or(Quat::IDENTITY, |it| in_world(it, time).conjugate()) * in_world(joint, time);
        tracks.push(track(joint, Channel::Rotation, times.iter().flat_map(|&time| local(time).to_array()).collect()));
    }
    (Body { graph, joints }, Clip { duration: 4.0, rate: Some(120.0), tracks, ..Clip::default() })
}

/// The capture's map, and its motion on a character.
fn from_capture(character: &Body, (performer, clip): &(Body, Clip)) -> (Vec<String>, Transferred) {
    let joints = DeclaredJoints::new();
    let rigs = [character, performer].map(|animal| Rig::new(&animal.graph));
    let ours = Quadruped::find(&rigs[0], &joints, false).unwrap();
    let theirs = Quadruped::find_in_motion(&rigs[1], clip, true).unwrap();
    (theirs.outline(&rigs[1]), transfer((&rigs[0], &ours), &joints, (&rigs[1], &theirs), false, clip).unwrap())
}

#[test]
fn a_capture_has_one_map_and_stands_on_the_floor_wherever_its_toes_point() {
    let character = animal(0.1);
    let toes: [fn(usize, f32) -> f32; 3] = [
        |_, _| 1.5,
        |leg, _| if leg == 2 { 0.0 } else { 2.6 },
        |leg, time| 1.3 + 1.3 * (5.0 * time + leg as f32).sin(),
    ];
    for toes in toes {
        let (outline, result) = from_capture(&character, &captured(toes, |_| 0.0, |_| 0.3));
        for (line, leg) in outline[outline.len() - 4..].iter().zip([3, 2, 1, 0]) {
            assert!(line.ends_with(&format!(": hip{leg}, knee{leg}, paw{leg}")), "{outline:?}");
        }
        for time in (0..40).map(|step| f64::from(step) / 10.0) {
            let lowest = character.skin(&result.tracked.clip, time, HIPS[0]..TAIL.start).min.y;
            assert!(lowest.abs() < 0.01, "it is at {lowest} at {time} s");
        }
        assert!(result.off_floor.is_none());
    }
}

#[test]
fn a_captured_paw_that_flips_over_for_a_moment_makes_no_jump() {
    let flip = |time: f32| if (2.0..2.05).contains(&time) { 2.8 } else { 0.0 };
    let clip = from_capture(&animal(0.1), &captured(|_, _| 1.5, flip, |_| 0.0)).1.tracked.clip;
    assert!(largest_step(&clip) < 20.0, "{}", largest_step(&clip));
}

#[test]
fn hovering_over_a_floor_that_was_misjudged_is_reported() {
    // The capture's floor steps up by 30 cm, and the character's cannot.
    let floor = |time: f32| 0.3 * (time - 2.0).clamp(0.0, 1.0);
    let found = from_capture(&animal(0.1), &captured(|_, _| 1.5, |_| 0.0, floor)).1.off_floor.unwrap();
    assert!((found.height - 0.3).abs() < 0.05 && found.time > 2.5, "{found:?}");
}
