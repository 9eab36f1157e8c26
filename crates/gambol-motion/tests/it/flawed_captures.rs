//! Faults that real captures have, put into a clean motion. The character must move as it does for the clean one.

use std::f32::consts::PI;

use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Side};
use gambol_scene::{Channel, Clip, Keys, Node, Track, Trs};
use glam::{Quat, Vec3};

use crate::rigs::{Body, Build, PLAIN, SLIM};

const FRAMES: usize = 61;
const THIGH: usize = 9;
const SHIN: usize = 10;
const FOOT: usize = 11;

/// A second of standing still, with some of the left side's joints turned in each frame.
fn standing(body: &Body, turns: &[(usize, &dyn Fn(usize) -> Quat)]) -> Clip {
    let times: Vec<f32> = (0..FRAMES).map(|k| k as f32 / (FRAMES - 1) as f32).collect();
    let mut clip = Clip { rate: Some((FRAMES - 1) as f64), ..body.held(Vec3::Y * 0.98, &[]) };
    for &(joint, turn) in turns {
        let values: Vec<f32> = (0..FRAMES).flat_map(|k| turn(k).to_array()).collect();
        let keys = Keys::linear(times.clone(), values);
        clip.tracks.push(Track { node: body.joints[joint], channel: Channel::Rotation, keys });
    }
    clip
}

/// A joint's rotation in the world, in each frame.
fn rotations(body: &Body, clip: &Clip, joint: usize) -> Vec<Quat> {
    let at = |k: usize| Trs::nearest(&body.world(clip, k as f64 / (FRAMES - 1) as f64, body.joints[joint])).rotation;
    (0..FRAMES).map(at).collect()
}

fn widest_step(rotations: &[Quat]) -> f32 {
    rotations.windows(2).map(|pair| pair[0].angle_between(pair[1])).fold(0.0, f32::max)
}

#[test]
fn a_straight_leg_that_spins_half_round_is_untwisted() {
    let (performer, character) = (PLAIN.body(), PLAIN.body().dress(SLIM));
    let spin = |k: usize| Quat::from_rotation_y(if (20..35).contains(&k) { 3.0 } else { 0.0 });
    // Its foot stays as it was, or spins with it.
    for foot in [&(|k| spin(k).conjugate()) as &dyn Fn(usize) -> Quat, &|_| Quat::IDENTITY] {
        let flawed = standing(&performer, &[(THIGH, &spin), (FOOT, foot)]);
        let clip = character.perform(&performer.graph, &flawed, false).clip;
        for joint in [THIGH, SHIN, FOOT] {
            for rotation in rotations(&character, &clip, joint) {
                assert!(rotation.angle_between(Quat::IDENTITY) < 0.05, "joint {joint} is at {rotation}");
            }
        }
    }
}

#[test]
fn a_dancers_turnout_is_kept() {
    let (performer, character) = (PLAIN.body(), PLAIN.body().dress(SLIM));
    let turnout = |k: usize| Quat::from_rotation_y(1.8 * k as f32 / (FRAMES - 1) as f32);
    let clip = character.perform(&performer.graph, &standing(&performer, &[(THIGH, &turnout)]), false).clip;
    for (k, rotation) in rotations(&character, &clip, THIGH).into_iter().enumerate() {
        assert!(rotation.angle_between(turnout(k)) < 0.05, "frame {k}");
    }
}

#[test]
fn a_foot_that_is_rolled_right_over_stays_level() {
    let (performer, character) = (PLAIN.body(), PLAIN.body().dress(SLIM));
    // In the air, it wavers across half a turn.
    let roll = |k: usize| Quat::from_rotation_z(PI + 0.1 * (k as f32 / 5.0).sin());
    let flawed = standing(&performer, &[(THIGH, &|_| Quat::from_rotation_x(-0.8)), (FOOT, &roll)]);
    let feet = rotations(&character, &character.perform(&performer.graph, &flawed, false).clip, FOOT);
    assert!(widest_step(&feet) < 0.03, "{}", widest_step(&feet));
    assert!(feet.iter().all(|&foot| (foot * Vec3::X).x > 0.98));
}

#[test]
fn a_knee_does_not_lock_when_its_foot_is_held_out_of_reach() {
    let performer = PLAIN.body();
    let walk = performer.walk(FRAMES);
    let character = PLAIN.body().stretch(SHIN, 0.6).stretch(FOOT, 1.4).stretch(THIGH, 2.0).dress(SLIM);
    let clip = character.perform(&performer.graph, &walk, false).clip;
    for k in 0..FRAMES {
        let places = character.positions(&clip, k as f64 / (FRAMES - 1) as f64);
        let bend = (places[SHIN] - places[THIGH]).angle_between(places[FOOT] - places[SHIN]);
        // The performer's is 0.3 at least. Slack goes with the square of the bend, and a fifth of it is kept.
        assert!(bend > 0.3 * 0.2_f32.sqrt() - 0.01, "{bend} in frame {k}");
    }
}

#[test]
fn a_performer_that_sinks_through_its_floor_is_reported_and_not_followed() {
    let (performer, character) = (PLAIN.body(), Build { size: 0.5, ..PLAIN }.body());
    let mut clip = standing(&performer, &[]);
    assert!(character.perform(&performer.graph, &clip, false).sink.is_none());
    clip.tracks[0].keys = Keys::linear([0.0, 0.5, 1.0], [0.98, 0.68, 0.98].map(|y| [0.0, y, 0.0]).concat());
    let result = character.perform(&performer.graph, &clip, false);
    let sink = result.sink.unwrap();
    assert!((sink.depth - 0.3).abs() < 0.005 && (sink.time - 0.5).abs() < 0.01, "{sink:?}");
    assert!(character.positions(&result.clip, 0.5)[FOOT].y > 0.03);
}

#[test]
fn a_marker_named_after_the_shin_is_not_taken_for_it() {
    let mut body = PLAIN.body();
    let local = Trs::from_translation(Vec3::new(0.05, -0.35, 0.0)).into();
    body.graph.add(Some(body.joints[SHIN]), Node { local, is_joint: true, ..Node::named("m:LeftTibia") });
    let rig = Rig::new(&body.graph);
    let leg = Humanoid::find(&rig).unwrap().leg(Side::Left);
    assert_eq!(leg.map(|node| rig.name(node)), ["m:LeftUpLeg", "m:LeftLeg", "m:LeftFoot"]);
}

#[test]
fn a_skinned_performer_that_ends_under_its_floor_does_not_start_above_it() {
    let performer = PLAIN.body().dress(SLIM);
    let mut clip = standing(&performer, &[]);
    clip.tracks[0].keys = Keys::linear([0.3, 0.6], [0.0, 0.98, 0.0, 0.0, 0.73, 0.0]);
    let character = PLAIN.body().dress(SLIM);
    let clip = character.perform(&performer.graph, &clip, false).clip;
    for time in [0.0, 1.0] {
        assert!(character.skin(&clip, time, [FOOT]).min.y.abs() < 5e-3, "at {time}");
    }
}

#[test]
fn a_knee_that_is_locked_backwards_or_knocked_does_not_turn_its_leg_round() {
    let (performer, character) = (PLAIN.body(), PLAIN.body().dress(SLIM));
    for bend in [Quat::from_rotation_x(-0.2), Quat::from_rotation_z(0.2)] {
        let locked = standing(&performer, &[(SHIN, &|_| bend), (FOOT, &|_| bend.conjugate())]);
        let clip = character.perform(&performer.graph, &locked, false).clip;
        for joint in [THIGH, FOOT] {
            let facing = rotations(&character, &clip, joint)[30] * Vec3::Z;
            assert!(facing.z > 0.95, "joint {joint} faces {facing}");
        }
    }
}
