//! Bone maps, retargeting and clip editing, on rigs whose answers are known from how they were built.

use gambol_motion::Rig;
use gambol_motion::clips::{Editor, trimmed};
use gambol_motion::humanoid::{Axes, Bone, Humanoid, Side};
use gambol_motion::retarget::{Actor, retarget};
use gambol_scene::{Channel, Clip, Keys, Node, Scene, Track, Trs};
use glam::{Quat, Vec3};

use crate::rigs::{Body, Build, NAMINGS, PLAIN, SLIM};

fn carried(from: &Body, clip: &Clip, to: &Body) -> Clip {
    let rigs = [to, from].map(|body| Rig::new(&body.graph));
    let bodies = rigs.each_ref().map(|rig| Humanoid::find(rig).unwrap());
    let [character, performer] = [0, 1].map(|k| Actor { rig: &rigs[k], body: &bodies[k], axes_unknown: false });
    retarget(&character, &performer, clip).unwrap().clip
}

fn edited(body: &Body, edit: impl Fn(&Editor) -> Result<Clip, gambol_scene::Diagnostic>) -> Clip {
    edit(&Editor { rig: &Rig::new(&body.graph), axes_unknown: false }).unwrap()
}

/// The joints' places relative to the hips.
fn shape(body: &Body, clip: &Clip, time: f64) -> Vec<Vec3> {
    let places = body.positions(clip, time);
    places.iter().map(|place| place - places[0]).collect()
}

fn farthest(a: &[Vec3], b: &[Vec3], scale: f32) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a / scale).distance(*b)).fold(0.0, f32::max)
}

#[test]
fn every_naming_convention_and_none_give_the_same_map() {
    for naming in 0..NAMINGS.len() {
        let graph = Build { naming, axes: 5, droop: 0.7, ..PLAIN }.body().graph;
        let rig = Rig::new(&graph);
        let body = Humanoid::find(&rig).unwrap();
        assert_eq!(body.from_shape, naming == NAMINGS.len() - 1, "naming {naming}");
        let expected = [
            (Bone::Hips, [0.0, 0.98, 0.0]),
            (Bone::UpperArm(Side::Left), [0.18, 1.44, 0.0]),
            (Bone::Shoulder(Side::Right), [-0.04, 1.44, 0.0]),
            (Bone::LowerLeg(Side::Right), [-0.09, 0.5, 0.0]),
            (Bone::Toes(Side::Left), [0.09, 0.01, 0.14]),
        ];
        for (bone, place) in expected {
            assert!(rig.position(body.get(bone).unwrap()).abs_diff_eq(place.into(), 1e-4), "{bone} in naming {naming}");
        }
    }
}

#[test]
fn sides_in_names_outrank_a_knee_that_bends_a_hair_backwards() {
    let mut body = Build { naming: NAMINGS.len() - 1, ..PLAIN }.body();
    for (thigh, name) in [(9, "a.L"), (17, "a.R")] {
        body.graph[body.joints[thigh]].name = name.to_owned();
        body.graph[body.joints[thigh + 1]].local.trs_mut().translation.z -= 0.01;
        body.graph[body.joints[thigh + 2]].local.trs_mut().translation.z += 0.01;
        body.graph.remove(body.joints[thigh + 3]).unwrap();
    }
    let rig = Rig::new(&body.graph);
    let found = Humanoid::find(&rig).unwrap();
    assert!(found.from_shape && !found.is_misnamed);
    assert!([found.leg(Side::Left)[0], found.arm(Side::Left)[0]].iter().all(|&node| rig.position(node).x > 0.0));
}

#[test]
fn a_rig_with_one_arm_is_told_what_it_lacks() {
    let mut body = PLAIN.body();
    body.graph.remove(body.joints[13]).unwrap();
    let error = Humanoid::find(&Rig::new(&body.graph)).unwrap_err().diagnostic("it");
    assert!(error.message().ends_with("right-upper-arm, right-lower-arm, right-hand"), "{error}");
}

#[test]
fn the_up_axis_and_the_unit_are_worked_out() {
    let mut body = PLAIN.body();
    let (clip, armature) = (body.walk(31), body.graph.roots().next().unwrap());
    body.graph[armature].local =
        Trs { rotation: Quat::from_rotation_x(90_f32.to_radians()), scale: Vec3::splat(100.0), ..Trs::IDENTITY }.into();
    let axes = Axes::of(&Scene { graph: body.graph, axes_unknown: true, ..Scene::default() }, Some(&clip));
    assert_eq!((axes.up, axes.metres_per_unit), (Vec3::Z, 0.01));
    assert!(axes.facing.y < -0.95);
}

#[test]
fn bone_axes_a_poses_units_and_armature_scales_do_not_change_the_pose() {
    let source = PLAIN.body();
    let walk = source.walk(31);
    for naming in 0..NAMINGS.len() {
        let (size, armature) = ([1.0, 100.0, 0.5][naming % 3], [0.01, 1.0, 3.0, 100.0][naming % 4]);
        let other = Build { naming, axes: naming as u32 + 1, droop: 0.12 * naming as f32, size, armature }.body();
        let there = carried(&source, &walk, &other);
        let back = carried(&other, &there, &source);
        for time in [0.0, 0.3, 0.7] {
            let expected = shape(&source, &walk, time);
            let (theirs, ours) = (shape(&other, &there, time), shape(&source, &back, time));
            for upper_body in [1..9, 13..17].map(|joints| joints.filter(|&joint| joint != 4).collect::<Vec<_>>()) {
                let pick = |places: &[Vec3]| upper_body.iter().map(|&joint| places[joint]).collect::<Vec<_>>();
                assert!(farthest(&pick(&theirs), &pick(&expected), size) < 0.002, "naming {naming} at {time}");
                assert!(farthest(&pick(&ours), &pick(&expected), 1.0) < 0.002, "back from naming {naming} at {time}");
            }
            assert!(farthest(&theirs, &expected, size) < 0.08, "the legs of naming {naming} at {time}");
        }
    }
}

#[test]
fn a_half_size_rig_keeps_its_bone_lengths_and_goes_half_as_far() {
    let (source, half) = (PLAIN.body(), Build { size: 0.5, axes: 2, ..PLAIN }.body());
    let clip = carried(&source, &source.walk(31), &half);
    let rest = half.positions(&Clip::default(), 0.0);
    for time in [0.0, 0.21, 0.66] {
        let places = half.positions(&clip, time);
        for (joint, &id) in half.joints.iter().enumerate().skip(1) {
            let parent = half.joints.iter().position(|&other| Some(other) == half.graph.parent(id)).unwrap();
            assert!((places[joint].distance(places[parent]) - rest[joint].distance(rest[parent])).abs() < 1e-5);
        }
    }
    assert!((half.positions(&clip, 1.0)[0] - half.positions(&clip, 0.0)[0]).abs_diff_eq(Vec3::Z * 0.6, 1e-3));
}

#[test]
fn a_three_frame_clip_keeps_its_first_pose_last_pose_and_duration() {
    let (source, other) = (PLAIN.body(), Build { axes: 3, naming: 4, ..PLAIN }.body());
    let short = trimmed(&source.walk(7), 0.0, 1.0 / 3.0).unwrap();
    assert_eq!(short.tracks[0].keys.times.len(), 3);
    let resampled = edited(&source, |editor| editor.resampled(&short, 50.0));
    for (body, clip) in [(&other, carried(&source, &short, &other)), (&source, resampled)] {
        assert_eq!(clip.duration, 1.0 / 3.0);
        for time in [0.0, 1.0 / 3.0] {
            assert!(farthest(&shape(body, &clip, time)[..9], &shape(&source, &short, time)[..9], 1.0) < 1e-3);
        }
    }
}

#[test]
fn joints_without_tracks_keep_their_rest_pose() {
    let (source, mut other) = (PLAIN.body(), Build { axes: 3, naming: 4, ..PLAIN }.body());
    let local = Trs { rotation: Quat::from_rotation_y(1.0), ..Trs::from_translation(Vec3::Z * 0.1) }.into();
    let tail = other.graph.add(Some(other.joints[0]), Node { local, is_joint: true, ..Node::named("tail") });
    let (clip, rig) = (carried(&source, &source.walk(31), &other), Rig::new(&other.graph));
    let mut pose = rig.rest.clone();
    rig.hierarchy.bind(&clip).sample(0.4, &mut pose);
    assert_eq!(pose.locals[rig.hierarchy.index_of(tail).unwrap()], local);
    assert_ne!(pose.locals, rig.rest.locals);
}

#[test]
fn a_walk_looped_three_times_goes_three_times_as_far_with_no_jump() {
    let body = PLAIN.body();
    // Cut short, so that its ends do not meet.
    let lap = trimmed(&body.walk(61), 0.0, 0.85).unwrap();
    let looped = edited(&body, |editor| editor.looped(&lap, 3));
    assert!((looped.duration - 2.55).abs() < 1e-9);
    assert!((body.positions(&looped, 2.55)[0].z - 3.0 * 1.2 * 0.85).abs() < 1e-4);
    let fastest = |clip: &Clip| {
        let at = |frame: usize| body.positions(clip, frame as f64 / 60.0);
        (0..(clip.duration * 60.0) as usize).map(|frame| farthest(&at(frame), &at(frame + 1), 1.0)).fold(0.0, f32::max)
    };
    assert!(fastest(&looped) < 1.5 * fastest(&lap));
}

#[test]
fn a_mirrored_clip_is_the_reflection_whatever_the_bone_axes() {
    for naming in [4, NAMINGS.len() - 1] {
        let (source, body) = (PLAIN.body(), Build { axes: 7, naming, ..PLAIN }.body());
        let clip = carried(&source, &source.walk(31), &body);
        let original = body.positions(&clip, 0.2);
        let reflected: Vec<Vec3> =
            (0..5).chain(13..21).chain(5..13).map(|twin| original[twin] * Vec3::new(-1.0, 1.0, 1.0)).collect();
        assert!(
            farthest(&body.positions(&edited(&body, |editor| editor.mirrored(&clip)), 0.2), &reflected, 1.0) < 1e-4
        );
    }
}

#[test]
fn a_peak_between_two_frames_outlasts_every_edit_but_resampling() {
    let body = PLAIN.body();
    let mut clip = body.walk(11);
    let nods: Vec<f32> =
        [0.0, 0.8, 0.0].into_iter().flat_map(|angle| Quat::from_rotation_x(angle).to_array()).collect();
    let keys = Keys::linear([0.2, 0.25, 0.3], nods);
    clip.tracks.push(Track { node: body.joints[1], channel: Channel::Rotation, keys });
    let lean = |clip: &Clip, time: f64| {
        let places = body.positions(clip, time);
        (places[2] - places[1]).angle_between(Vec3::Y)
    };
    for (edit, time) in [
        (edited(&body, |editor| editor.mirrored(&clip)), 0.25),
        (edited(&body, |editor| editor.in_place(&clip)), 0.25),
        (edited(&body, |editor| editor.looped(&clip, 2)), 1.25),
        (edited(&body, |editor| editor.joined(&clip, &clip, 0.1)), 1.15),
    ] {
        assert!((lean(&edit, time) - 0.8).abs() < 1e-3, "{} at {time} s", lean(&edit, time));
    }
    assert_eq!(edited(&body, |editor| editor.resampled(&clip, 10.0)).tracks[0].keys.times.len(), 11);
}

#[test]
fn a_lean_over_planted_feet_is_not_taken_for_travel() {
    let body = PLAIN.body();
    let times: Vec<f32> = (0..=60).map(|k| k as f32 / 30.0).collect();
    // The whole body tips forwards about its toes, and back again.
    let tips = times.iter().map(|time| Quat::from_rotation_x(0.2 * (0.5 * std::f32::consts::PI * time).sin()));
    let toes = Vec3::new(0.0, 0.01, 0.14);
    let places: Vec<f32> = tips.clone().flat_map(|tip| (toes + tip * (Vec3::Y * 0.98 - toes)).to_array()).collect();
    let tracks = [(Channel::Translation, places), (Channel::Rotation, tips.flat_map(|tip| tip.to_array()).collect())]
        .map(|(channel, values)| Track { node: body.joints[0], channel, keys: Keys::linear(times.clone(), values) });
    let lean = Clip { name: "lean".to_owned(), duration: 2.0, rate: Some(30.0), tracks: tracks.into() };
    let still = edited(&body, |editor| editor.in_place(&lean));
    assert!(farthest(&body.positions(&still, 1.0), &body.positions(&lean, 1.0), 1.0) < 1e-4);
}

#[test]
fn a_skeleton_that_rests_in_a_frame_of_its_clip_keeps_its_lean_and_its_heading() {
    let (mut source, other) = (PLAIN.body(), Build { naming: 4, ..PLAIN }.body());
    let bend = Quat::from_rotation_x;
    let turns = [
        (0, Quat::from_rotation_y(1.0) * bend(0.5)),
        (1, bend(0.5)),
        (4, bend(-0.9)),
        (9, bend(-1.7)),
        (10, bend(2.0)),
    ];
    let crouch = source.held(Vec3::Y * 0.6, &turns);
    for track in crouch.tracks.iter().filter(|track| track.channel == Channel::Rotation) {
        source.graph[track.node].local.trs_mut().rotation = track.keys.sample_quat(0.0);
    }
    let back = |places: Vec<Vec3>| places[3] - places[1];
    let clip = carried(&source, &crouch, &other);
    let gaze = |body: &Body, clip: &Clip| body.world(clip, 0.5, body.joints[4]).transform_vector3(Vec3::Z);
    assert!(gaze(&other, &clip).angle_between(gaze(&source, &crouch)) < 0.02);
    let result = back(other.positions(&clip, 0.5));
    assert!(result.angle_between(back(source.positions(&crouch, 0.5))) < 0.02, "{result}");
}

#[test]
fn arms_that_hang_from_the_hips_bone_stay_on_the_chest() {
    let (source, mut other) = (PLAIN.body(), PLAIN.body());
    for collarbone in [5, 13].map(|joint| other.joints[joint]) {
        let local = other.graph.world(other.joints[0]).inverse() * other.graph.world(collarbone);
        other.graph.set_parent(collarbone, Some(other.joints[0])).unwrap();
        other.graph[collarbone].local = Trs::nearest(&local).into();
    }
    let bow = source.held(Vec3::Y * 0.98, &[(1, Quat::from_rotation_x(0.8))]);
    let result = shape(&other, &carried(&source, &bow, &other), 0.5);
    assert!(farthest(&result[..9], &shape(&source, &bow, 0.5)[..9], 1.0) < 0.01);
}

#[test]
fn joined_clips_carry_on_and_root_motion_comes_off() {
    let body = PLAIN.body();
    let walk = body.walk(21);
    let joined = edited(&body, |editor| editor.joined(&walk, &walk, 0.2));
    assert!((joined.duration - 1.8).abs() < 1e-9 && (body.positions(&joined, 1.8)[0].z - 1.2 * 1.8).abs() < 1e-4);
    let still = edited(&body, |editor| editor.in_place(&walk));
    assert!(body.positions(&still, 0.65)[0].abs_diff_eq(Vec3::Y * 0.96, 1e-4));
    let extracted = edited(&body, |editor| editor.with_path_on(&walk, Some(0)));
    assert!(farthest(&body.positions(&extracted, 0.65), &body.positions(&walk, 0.65), 1.0) < 1e-4);
    let hips =
        extracted.tracks.iter().find(|track| track.node == body.joints[0] && track.channel == Channel::Translation);
    assert!(hips.unwrap().keys.sample_vec3(0.65).z.abs() < 1e-4);
}

#[test]
fn a_mirror_pairs_limbs_by_shape_and_stands_where_the_skin_was_bound() {
    for facing in [Quat::IDENTITY, Quat::from_rotation_y(std::f32::consts::FRAC_PI_2)] {
        let mut body = PLAIN.body().dress(SLIM);
        let clip = body.walk(31);
        for (k, &joint) in body.joints.iter().enumerate() {
            body.graph[joint].name = format!("Bone.{k:03}");
        }
        // The stored pose is some frame: the hips are off the middle, and an arm hangs.
        body.graph[body.joints[0]].local.trs_mut().translation.x = 0.04;
        body.graph[body.joints[6]].local.trs_mut().rotation = Quat::from_rotation_z(-1.2);
        for root in body.graph.roots().collect::<Vec<_>>() {
            body.graph[root].local.trs_mut().rotation = facing;
        }
        let original = body.positions(&clip, 0.2);
        let reflected: Vec<Vec3> =
            (0..5).chain(13..21).chain(5..13).map(|twin| original[twin].reflect(facing * Vec3::X)).collect();
        let mirrored = body.positions(&edited(&body, |editor| editor.mirrored(&clip)), 0.2);
        assert!(farthest(&mirrored, &reflected, 1.0) < 1e-4);
    }
}

#[test]
fn a_skin_on_the_hands_alone_does_not_turn_the_bind_pose() {
    let mut body = PLAIN.body().dress(SLIM);
    let bound: Vec<Vec3> = body.joints.iter().map(|&joint| body.graph.world(joint).translation.into()).collect();
    let (mesh, node) = body.graph.iter().find(|(_, node)| node.skin.is_some()).unwrap();
    let mut geometry = (*node.model.as_ref().unwrap().parts()[0].geometry).clone();
    geometry.influences.as_mut().unwrap().joints.fill(8);
    body.graph[mesh].model = Some(gambol_scene::Model::single(geometry, gambol_scene::Material::default()).into());
    body.graph[mesh].local.trs_mut().translation.y = 5.0;
    body.graph[body.joints[7]].local.trs_mut().rotation = Quat::from_rotation_y(-1.4);
    let rig = Rig::new(&body.graph);
    let found: Vec<Vec3> =
        body.joints.iter().map(|&joint| rig.position(rig.hierarchy.index_of(joint).unwrap())).collect();
    assert!(farthest(&found, &bound, 1.0) < 1e-5);
}

#[test]
fn closing_a_loop_does_not_sink_the_feet() {
    // It starts standing and ends in a squat, with its soles on the floor throughout.
    let body = PLAIN.body().dress(SLIM);
    let times: Vec<f32> = (0..=30).map(|k| k as f32 / 30.0).collect();
    let keyed = |joint: usize, channel, value: &dyn Fn(f32) -> Vec<f32>| {
        let values: Vec<f32> = times.iter().flat_map(|&time| value(1.2 * (2.0 * time).min(1.0))).collect();
        Track { node: body.joints[joint], channel, keys: Keys::linear(times.clone(), values) }
    };
    let mut tracks = vec![keyed(0, Channel::Translation, &|bend| vec![0.0, 0.14 + 0.84 * bend.cos(), 0.0])];
    for (joint, share) in [(9, -1.0), (10, 2.0), (11, -1.0), (17, -1.0), (18, 2.0), (19, -1.0)] {
        tracks.push(keyed(joint, Channel::Rotation, &|bend| Quat::from_rotation_x(share * bend).to_array().to_vec()));
    }
    let squat = Clip { name: "squat".to_owned(), duration: 1.0, rate: Some(30.0), tracks };
    let looped = edited(&body, |editor| editor.looped(&squat, 1));
    let lowest = times.iter().map(|&time| body.skin(&looped, time.into(), [11, 19]).min.y).fold(0.0, f32::min);
    assert!(lowest > -0.01, "{lowest}");
}

#[test]
fn a_fade_from_standing_to_a_squat_does_not_sink_the_feet() {
    // Half way, the legs have half the bend but far more than half the height.
    let body = PLAIN.body().dress(SLIM);
    let crouch = |bend: f32| {
        let turns = [(9, -1.0), (10, 2.0), (11, -1.0)];
        body.held(
            Vec3::Y * (0.14 + 0.84 * bend.cos()),
            &turns.map(|(at, share)| (at, Quat::from_rotation_x(share * bend))),
        )
    };
    let joined = edited(&body, |editor| editor.joined(&crouch(0.0), &crouch(1.2), 1.0));
    let lowest = body.skin(&joined, 0.5, [11, 19]).min.y;
    assert!(lowest.abs() < 0.01, "{lowest}");
}

#[test]
fn in_acclaims_naming_the_hand_is_the_joint_below_the_wrist() {
    let mut body = PLAIN.body();
    for (first, side) in [(6, "l"), (14, "r")] {
        for (joint, name) in (first..).zip(["humerus", "radius", "wrist"]) {
            body.graph[body.joints[joint]].name = format!("{side}{name}");
        }
        body.graph.add(Some(body.joints[first + 2]), Node { is_joint: true, ..Node::named(format!("{side}hand")) });
    }
    let rig = Rig::new(&body.graph);
    assert_eq!(rig.name(Humanoid::find(&rig).unwrap().get(Bone::Hand(Side::Left)).unwrap()), "lhand");
}

#[test]
fn a_copy_of_a_finger_joint_is_not_taken_for_the_next() {
    let mut body = PLAIN.body();
    let mut add = |parent, name: &str, length: f32| {
        let local = Trs { translation: Vec3::X * length, ..Trs::default() }.into();
        body.graph.add(Some(parent), Node { is_joint: true, local, ..Node::named(name) })
    };
    let first = add(body.joints[8], "m:LeftHandIndex1", 0.09);
    add(first, "m:LeftHandIndex1.001", 0.0);
    add(first, "m:LeftHandIndex2", 0.03);
    let rig = Rig::new(&body.graph);
    let second = Humanoid::find(&rig).unwrap().get(Bone::Finger(Side::Left, 1, 1));
    assert_eq!(rig.name(second.unwrap()), "m:LeftHandIndex2");
}

#[test]
fn travel_that_a_root_bone_shares_with_the_hips_all_comes_off_or_goes_to_the_root() {
    let mut body = PLAIN.body();
    let root = body.graph.parent(body.joints[0]).unwrap();
    body.graph[root].is_joint = true;
    let mut clip = body.walk(31);
    let keys = Keys::linear([0.0, 1.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.5]);
    clip.tracks.push(Track { node: root, channel: Channel::Translation, keys });
    let ahead = |clip: &Clip, time: f64| [root, body.joints[0]].map(|node| body.world(clip, time, node).translation.z);
    let is_at = |found: [f32; 2], expected: f32| found.iter().all(|z| (z - expected).abs() < 1e-3);
    let removed = edited(&body, |editor| editor.in_place(&clip));
    let extracted = edited(&body, |editor| editor.on_root(&clip, true).unwrap());
    for time in [0.0, 0.4, 1.0] {
        assert!(is_at(ahead(&removed, time), 0.0) && is_at(ahead(&extracted, time), 1.7 * time as f32), "at {time}");
    }
    let part = edited(&body, |editor| editor.trimmed_to_start(&clip, 0.4, 1.0));
    assert!(ahead(&part, 0.0)[0].abs() < 1e-5);
}

#[test]
fn a_cycle_that_climbs_goes_on_climbing() {
    let body = PLAIN.body();
    let mut stairs = body.walk(31);
    stairs.tracks.last_mut().unwrap().keys = Keys::linear([0.0, 1.0], [0.0, 0.96, 0.0, 0.0, 1.36, 0.6]);
    let looped = edited(&body, |editor| editor.looped(&stairs, 3));
    let joined = edited(&body, |editor| editor.joined(&stairs, &stairs, 0.0));
    for (clip, time) in [(&looped, 0.9), (&looped, 2.5), (&joined, 1.5)] {
        assert!((body.positions(clip, time)[0].y - 0.96 - 0.4 * time as f32).abs() < 1e-3, "at {time}");
    }
    let rig = Rig::new(&body.graph);
    let mixer = gambol_motion::clips::Mixer::new(&Editor { rig: &rig, axes_unknown: false }, &[&stairs]).unwrap();
    assert!(mixer.stride(0).distance(Vec3::new(0.0, 0.4, 0.6)) < 1e-4);
}

#[test]
fn toes_at_the_ankle_are_no_toes() {
    let body = PLAIN.body().stretch(12, 1e-7);
    assert_eq!(Humanoid::find(&Rig::new(&body.graph)).unwrap().get(Bone::Toes(Side::Left)), None);
}

#[test]
fn a_bare_skeleton_that_rests_in_mid_stride_is_not_mirrored() {
    let mut body = PLAIN.body();
    body.graph[body.joints[9]].local.trs_mut().rotation = Quat::from_rotation_x(-0.3);
    let rig = Rig::new(&body.graph);
    let fault = Editor { rig: &rig, axes_unknown: false }.mirrored(&body.walk(31)).unwrap_err();
    assert!(fault.message().contains("lopsided") && fault.message().contains("UpLeg"), "{fault}");
    assert!(!gambol_motion::retarget::rests_neutrally(&rig, &Humanoid::find(&rig).unwrap()));
}

#[test]
fn a_mirror_keeps_the_length_of_a_bone_whose_twin_is_longer() {
    let mut body = PLAIN.body();
    body.graph[body.joints[7]].local.trs_mut().translation *= 1.1;
    let mut clip = body.walk(31);
    for joint in [7, 15] {
        let offset = body.graph[body.joints[joint]].local.trs().translation.to_array();
        clip.tracks.push(Track {
            node: body.joints[joint],
            channel: Channel::Translation,
            keys: Keys::linear([0.0], offset),
        });
    }
    let places = body.positions(&edited(&body, |editor| editor.mirrored(&clip)), 0.0);
    assert!(
        (places[7].distance(places[6]) - 0.308).abs() < 1e-4 && (places[15].distance(places[14]) - 0.28).abs() < 1e-4
    );
}

#[test]
fn a_character_that_is_saved_in_a_turned_stance_faces_as_it_was_bound() {
    let mut body = PLAIN.body().dress(SLIM);
    body.graph[body.joints[0]].local.trs_mut().rotation = Quat::from_rotation_y(-0.9);
    let rig = Rig::new(&body.graph);
    let hand = rig.position(rig.hierarchy.index_of(body.joints[8]).unwrap());
    assert!(hand.distance(Vec3::new(0.71, 1.44, 0.0)) < 1e-5, "{hand}");
}

#[test]
fn a_zero_pose_with_the_legs_folded_along_the_trunk_is_not_taken_for_standing() {
    let (plain, mut folded) = (PLAIN.body(), PLAIN.body());
    let walk = plain.walk(31);
    for thigh in [9, 17] {
        folded.graph[folded.joints[thigh]].local.trs_mut().rotation = Quat::from_rotation_x(std::f32::consts::PI);
    }
    let rig = Rig::new(&folded.graph);
    assert!(!gambol_motion::retarget::rests_neutrally(&rig, &Humanoid::find(&rig).unwrap()));
    let result = carried(&folded, &walk, &plain);
    for time in [0.0, 0.3, 0.7] {
        let miss = farthest(&shape(&plain, &result, time), &shape(&folded, &walk, time), 1.0);
        assert!(miss < 0.08, "{miss} m at {time}");
    }
}

#[test]
fn a_stoop_is_kept_though_it_is_the_most_symmetrical_frame() {
    let (plain, mut posed) = (PLAIN.body(), Build { axes: 3, ..PLAIN }.body());
    let turned = |body: &Body, joint: usize, angle: f32| {
        let rig = Rig::new(&body.graph);
        let node = rig.hierarchy.index_of(body.joints[joint]).unwrap();
        let [own, parent] =
            [node, rig.hierarchy.parent(node).unwrap()].map(|node| Trs::nearest(&rig.rest.worlds[node]).rotation);
        parent.conjugate() * Quat::from_rotation_x(angle) * own
    };
    // It stands with its legs a little apart, and then stoops with them together.
    let tracks = [(1, [0.0, 0.6]), (9, [-0.05, 0.0]), (17, [0.05, 0.0])].map(|(joint, angles)| {
        let values: Vec<f32> = angles.into_iter().flat_map(|angle| turned(&posed, joint, angle).to_array()).collect();
        Track { node: posed.joints[joint], channel: Channel::Rotation, keys: Keys::linear(vec![0.0, 1.0], values) }
    });
    let clip = Clip { tracks: tracks.into(), ..posed.walk(31) };
    posed.graph[posed.joints[9]].local.trs_mut().rotation = turned(&posed, 9, -1.5);
    let result = carried(&posed, &clip, &plain);
    for time in [0.0, 1.0] {
        let miss = shape(&plain, &result, time)[4].distance(shape(&posed, &clip, time)[4]);
        assert!(miss < 0.03, "the head is {miss} m off at {time}");
    }
}
