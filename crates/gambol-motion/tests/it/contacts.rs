//! Contacts on a skin of boxes, whose faces say where a hand or a knee must be.

use std::f32::consts::FRAC_PI_2;

use gambol_motion::Rig;
use gambol_motion::humanoid::Humanoid;
use gambol_motion::retarget::{Actor, Casting, Options, Retargeted, retarget_group};
use gambol_scene::{Clip, Graph, Track, Trs};
use glam::{Quat, Vec3};

use crate::rigs::{Body, HAND, PLAIN, SLIM};

const STANDING: Vec3 = Vec3::new(0.0, 0.98, 0.0);
/// 1.5% of the height, in metres.
const NEAR: f32 = 0.026;

/// Straight arms that meet ahead, palm to palm.
fn clap(performer: &Body) -> Clip {
    let inwards = (0.16_f32 / 0.53).asin();
    let hand = Quat::from_rotation_y(inwards) * Quat::from_rotation_x(-FRAC_PI_2);
    performer.held(STANDING, &[(6, Quat::from_rotation_y(-FRAC_PI_2 - inwards)), (8, hand)])
}

#[test]
fn a_clap_meets_on_narrow_shoulders_and_on_wide_ones() {
    let performer = PLAIN.body();
    for width in [0.6, 1.7] {
        let character = PLAIN.body().stretch(6, width).dress(SLIM);
        let gap = |skin_contacts| {
            let clip = character.perform(&performer.graph, &clap(&performer), skin_contacts).clip;
            character.skin(&clip, 0.5, [8]).min.x - character.skin(&clip, 0.5, [16]).max.x
        };
        assert!(gap(false).abs() > 0.1 && gap(true).abs() < NEAR, "{} and {} at {width}", gap(false), gap(true));
    }
}

#[test]
fn a_clap_that_is_out_of_reach_is_reported() {
    let performer = PLAIN.body();
    let character = PLAIN.body().stretch(6, 4.0).stretch(7, 0.3).stretch(8, 0.3).dress(SLIM);
    let result = character.perform(&performer.graph, &clap(&performer), true);
    assert!(
        result.misses[0].to_string().starts_with("its left hand is short of its right hand"),
        "{:?}",
        result.misses
    );
    // No nearer than arms that point straight at each other, were the collarbones not to help.
    let reach = 0.6 - 0.3 * 0.53 - HAND;
    assert!(character.skin(&result.clip, 0.5, [8]).min.x < reach + 0.12);
}

#[test]
fn hanging_arms_clear_a_stout_trunk_and_are_left_alone_beside_a_slim_one() {
    let performer = PLAIN.body();
    let hanging = performer.held(STANDING, &[(6, Quat::from_rotation_z(-1.5))]);
    let stout = PLAIN.body().dress(Vec3::new(0.3, 0.16, 0.25));
    let hand = stout.skin(&stout.perform(&performer.graph, &hanging, true).clip, 0.5, [8]);
    assert!(hand.min.x > 0.3 - NEAR && hand.min.x < 0.5, "{hand:?}");

    let slim = PLAIN.body().dress(SLIM);
    let [solved, copied] =
        [true, false].map(|skin| slim.positions(&slim.perform(&performer.graph, &hanging, skin).clip, 0.5));
    assert!(solved.iter().zip(copied).all(|(solved, copied)| solved.distance(copied) < 1e-4));
}

#[test]
fn a_crawl_rests_on_hands_and_knees_with_arms_of_any_length() {
    let performer = PLAIN.body();
    let pitch = 1.43;
    let turns = [
        (0, Quat::from_rotation_x(pitch)),
        (6, Quat::from_rotation_x(-pitch) * Quat::from_rotation_z(-FRAC_PI_2)),
        (8, Quat::from_rotation_z(FRAC_PI_2) * Quat::from_rotation_y(-FRAC_PI_2)),
        (9, Quat::from_rotation_x(-pitch)),
        (10, Quat::from_rotation_x(1.7)),
        (11, Quat::from_rotation_x(1.0)),
    ];
    let crawl = performer.held(Vec3::Y * 0.485, &turns);
    for length in [0.7, 1.5] {
        let character = PLAIN.body().stretch(7, length).stretch(8, length).dress(SLIM);
        let clip = character.perform(&performer.graph, &crawl, true).clip;
        for part in [8, 16, 9, 17] {
            let height = character.skin(&clip, 0.5, [part]).min.y;
            assert!(height.abs() < NEAR, "joint {part} is at {height} with arms of {length}");
        }
        assert!(character.skin(&clip, 0.5, 0..21).min.y > -NEAR);
    }
}

#[test]
fn a_corrected_cycle_is_smooth_still_loops_and_is_the_same_on_any_number_of_threads() {
    let performer = PLAIN.body();
    let walk = performer.walk(31);
    let character = PLAIN.body().dress(Vec3::new(0.33, 0.16, 0.25));
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        pool.install(|| character.perform(&performer.graph, &walk, true).clip)
    };
    let solved = on_threads(1);
    assert!(solved == on_threads(3));
    let copied = character.perform(&performer.graph, &walk, false).clip;
    let correction = |frame: usize| {
        let time = frame as f64 / 30.0;
        character.positions(&solved, time)[8] - character.positions(&copied, time)[8]
    };
    assert!((0..30).any(|frame| correction(frame).length() > 0.03));
    assert!(correction(0).distance(correction(30)) < 1e-3);
    for frame in 1..30 {
        assert!(
            (correction(frame - 1) + correction(frame + 1) - 2.0 * correction(frame)).length() < NEAR,
            "frame {frame}"
        );
    }
}

/// Two characters in one graph, and their clip for two plain performers who hold one pose at two places.
fn duet(characters: [Body; 2], places: [Trs; 2], turns: &[(usize, Quat)]) -> ([Body; 2], Retargeted) {
    let performer = PLAIN.body();
    let mut stage = Graph::default();
    let mut clip = performer.held(STANDING, turns);
    let pose = std::mem::take(&mut clip.tracks);
    for place in places {
        let top = stage.add(None, gambol_scene::Node { local: place.into(), ..Default::default() });
        let copies = stage.graft(Some(top), &performer.graph);
        clip.tracks
            .extend(pose.iter().map(|track| Track { node: copies[track.node.slot()].unwrap(), ..track.clone() }));
    }
    let [mut first, second] = characters;
    let copies = first.graph.graft(None, &second.graph);
    let rigs = [&first.graph, &stage].map(Rig::new);
    let [ours, theirs] = rigs.each_ref().map(Humanoid::several);
    let casting = |k: usize| Casting {
        character: Actor { rig: &rigs[0], body: &ours[k].1, axes_unknown: false },
        nodes: ours[k].0.clone(),
        performer: Actor { rig: &rigs[1], body: &theirs[k].1, axes_unknown: false },
    };
    let options = Options { skin_contacts: true, recentre: true, states_heading: false, travel_scale: None };
    let result = retarget_group(&[casting(0), casting(1)], &clip, options).unwrap();
    let joints = second.joints.iter().map(|joint| copies[joint.slot()].unwrap()).collect();
    let second = Body { graph: first.graph.clone(), joints };
    ([first, second], result)
}

#[test]
fn two_people_of_unequal_size_keep_their_places_and_their_hands_meet() {
    // Side by side, with their elbows low, their forearms level and their fingertips a centimetre apart.
    let apart = 2.0 * (0.18 + 0.28 * 1_f32.cos() + 0.25 + 0.165) + 0.01;
    let ([first, second], Retargeted { clip, .. }) = duet(
        [PLAIN.body().dress(SLIM), PLAIN.body().stretch(8, 0.6).dress(SLIM)],
        [-0.5, 0.5].map(|share| Trs::from_translation(Vec3::X * share * apart)),
        &[(6, Quat::from_rotation_z(-1.0)), (7, Quat::from_rotation_z(1.0))],
    );
    assert!((second.positions(&clip, 0.5)[0].x - first.positions(&clip, 0.5)[0].x - apart).abs() < 1e-3);
    let fingertip = second.world(&clip, 0.5, second.joints[16]).transform_point3(Vec3::NEG_X * HAND);
    let own = first.world(&clip, 0.5, first.joints[8]).transform_point3(Vec3::X * HAND);
    // Copied angles would leave them 12 cm apart.
    assert!(fingertip.distance(own) < 1.5 * NEAR, "{fingertip} {own}");
}

#[test]
fn stout_people_sway_out_of_each_other_over_planted_feet_or_are_reported() {
    // One stands close behind the other, with its arms out.
    let queue = |depth: f32| {
        let places = [-0.2, 0.2].map(|z| Trs::from_translation(Vec3::Z * z));
        duet([(); 2].map(|()| PLAIN.body().dress(Vec3::new(0.15, 0.1, depth))), places, &[])
    };
    // Their trunks would be 16 cm inside each other. Flesh gives by a little.
    let (people, Retargeted { clip, misses, .. }) = queue(0.28);
    let [behind, ahead] = people.each_ref().map(|person| person.positions(&clip, 0.5));
    for joint in 0..3 {
        assert!(ahead[joint].z - behind[joint].z > 0.56 - 2.0 * NEAR, "{} {}", behind[joint], ahead[joint]);
    }
    assert!(behind[0].z < -0.23 && ahead[0].z > 0.23, "both give way: {} {}", behind[0], ahead[0]);
    assert!((behind[11].z + 0.2).abs() < 0.005 && (ahead[11].z - 0.2).abs() < 0.005, "{} {}", behind[11], ahead[11]);
    assert!(misses.is_empty(), "{misses:?}");

    let misses = queue(1.0).1.misses;
    assert!(misses.iter().any(|miss| miss.to_string().contains("body is inside another's")), "{misses:?}");
}

#[test]
fn knuckles_that_hang_to_the_floor_do_not_pull_another_body_down() {
    let ape = PLAIN.body().stretch(7, 2.36).stretch(8, 2.36).dress(SLIM);
    let hanging = ape.held(STANDING, &[(6, Quat::from_rotation_z(-1.5))]);
    assert!(ape.skin(&hanging, 0.5, [8]).min.y.abs() < 0.04);
    assert_keeps_its_directions(&ape, &hanging);
}

#[test]
fn arms_that_hang_against_a_stout_trunk_are_not_put_on_a_slim_one() {
    let stout = PLAIN.body().dress(Vec3::new(0.52, 0.16, 0.25));
    let hanging = stout.held(STANDING, &[(6, Quat::from_rotation_z(-0.85))]);
    assert!((stout.skin(&hanging, 0.5, [8]).min.x - 0.52).abs() < NEAR);
    assert_keeps_its_directions(&stout, &hanging);
}

/// Contacts change nothing when a slim character takes this clip.
fn assert_keeps_its_directions(performer: &Body, clip: &Clip) {
    let slim = PLAIN.body().dress(SLIM);
    let [solved, copied] =
        [true, false].map(|skin| slim.positions(&slim.perform(&performer.graph, clip, skin).clip, 0.5));
    for (joint, (solved, copied)) in solved.into_iter().zip(copied).enumerate() {
        assert!(solved.distance(copied) < 1e-3, "joint {joint} is at {solved}, not {copied}");
    }
}

#[test]
fn hands_whose_fingertips_meet_over_the_head_stay_on_it() {
    let performer = PLAIN.body();
    // Each forearm comes up and in, and the hand lies level on the crown.
    let turns = [(6, 0.87), (7, 1.79), (8, 0.48)].map(|(joint, angle)| (joint, Quat::from_rotation_z(angle)));
    let holding = performer.held(STANDING, &turns);
    let character = PLAIN.body().stretch(6, 1.6).stretch(4, 0.2).dress(SLIM);
    let clip = character.perform(&performer.graph, &holding, true).clip;
    let [head, hand] = [4, 8].map(|joint| character.skin(&clip, 0.5, [joint]));
    assert!((hand.min - head.max).max(head.min - hand.max).max_element() < NEAR, "{hand:?} and {head:?}");
}

#[test]
fn a_stout_body_with_short_legs_lies_on_its_back() {
    let performer = PLAIN.body();
    let lying = performer.held(Vec3::Y * 0.1, &[(0, Quat::from_rotation_x(-FRAC_PI_2))]);
    let character = PLAIN.body().stretch(10, 0.4).stretch(11, 0.4).dress(Vec3::new(0.2, 0.1, 0.45));
    let result = character.perform(&performer.graph, &lying, true);
    let chest = character.skin(&result.clip, 0.5, [2]).min.y;
    assert!(chest.abs() < NEAR, "{chest}");
    assert!(result.misses.iter().all(|miss| !miss.to_string().contains("knee")), "{:?}", result.misses);
}

#[test]
fn a_clap_that_stops_just_short_on_its_performer_closes() {
    let performer = PLAIN.body().dress(SLIM);
    let inwards = (0.13_f32 / 0.53).asin();
    let hand = Quat::from_rotation_y(inwards) * Quat::from_rotation_x(-FRAC_PI_2);
    let nearly = performer.held(STANDING, &[(6, Quat::from_rotation_y(-FRAC_PI_2 - inwards)), (8, hand)]);
    let gap = |body: &Body, clip: &Clip| body.skin(clip, 0.5, [8]).min.x - body.skin(clip, 0.5, [16]).max.x;
    assert!(gap(&performer, &nearly) > 0.02, "{}", gap(&performer, &nearly));
    let character = PLAIN.body().stretch(6, 2.0).dress(SLIM);
    let solved = gap(&character, &character.perform(&performer.graph, &nearly, true).clip);
    assert!(solved.abs() < NEAR, "{solved}");
}

#[test]
fn a_cycle_that_does_not_quite_close_keeps_its_seam_and_gains_none() {
    let performer = PLAIN.body();
    let mut walk = performer.walk(31);
    let wrist = walk.tracks.iter_mut().find(|track| track.node == performer.joints[7]).unwrap();
    let mut values = wrist.keys.values.to_vec();
    (Quat::from_slice(&values[120..]) * Quat::from_rotation_y(0.1)).write_to_slice(&mut values[120..]);
    wrist.keys.values = values.into();
    let character = PLAIN.body().stretch(10, 0.7).stretch(11, 0.7).dress(SLIM);
    let clip = character.perform(&performer.graph, &walk, true).clip;
    let [first, last] = [0.0, 1.0].map(|time| character.positions(&clip, time));
    let seam = |joint: usize| (last[joint] - last[0]).distance(first[joint] - first[0]);
    assert!([10, 11, 18, 19].iter().all(|&joint| seam(joint) < 1e-3), "{:?}", [10, 11, 18, 19].map(seam));
    assert!((seam(8) - 0.1 * 0.25).abs() < 0.005, "{}", seam(8));
}
