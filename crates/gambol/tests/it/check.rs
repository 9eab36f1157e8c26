//! `Check` finds each fault planted in a clean walk, and none in the walk.

use gambol::{Check, Scene};
use glam::{Quat, Vec3};

use crate::walker::{self, Frame, index};

fn kinds_in(scene: &Scene) -> Vec<&'static str> {
    let mut kinds: Vec<_> = Check::new().run(scene).unwrap().faults().iter().map(|fault| fault.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}

/// The kinds of fault in a three-second walk, once `edit` has had each frame and its time.
fn kinds_after(edit: impl Fn(f32, &mut Frame)) -> Vec<&'static str> {
    let mut frames = walker::walk(3);
    frames.iter_mut().enumerate().for_each(|(k, frame)| edit(k as f32 / walker::RATE, frame));
    kinds_in(&walker::open("take.bvh", &walker::bvh(&frames)))
}

#[test]
fn a_walk_a_walk_in_place_a_jump_and_part_of_a_walk_are_clean() {
    assert_eq!(kinds_after(|_, _| {}), [""; 0]);
    assert_eq!(kinds_after(|_, frame| frame[0].0.z = 0.0), [""; 0]);
    assert_eq!(kinds_after(|t, frame| frame[0].0.y += (4.9 * (t - 1.0) * (1.6 - t)).max(0.0)), [""; 0]);
    assert_eq!(kinds_in(&walker::open("take.bvh", &walker::bvh(&walker::walk(2)[..100]))), [""; 0]);
}

#[test]
fn each_planted_fault_is_found_and_nothing_else() {
    let arm = index("LeftArm");
    let elbow = index("LeftForeArm");
    assert_eq!(kinds_after(|_, frame| frame[0].0.z *= 1.3), ["foot-slide"]);
    assert_eq!(kinds_after(|_, frame| frame[0].0.y -= 0.1), ["floor-penetration"]);
    assert_eq!(kinds_after(|_, frame| frame[0].0.y += 0.1), ["floating"]);
    assert_eq!(
        kinds_after(|t, frame| frame[arm].1 *= Quat::from_rotation_y(if t == 1.5 { 0.6 } else { 0.0 })),
        ["pop"]
    );
    assert_eq!(kinds_after(|t, frame| frame[arm].1 *= Quat::from_rotation_y(0.1 * t)), ["loop-seam"]);
    assert_eq!(kinds_after(|t, frame| frame[elbow].0 *= 1.0 + 0.1 * t.sin()), ["bone-stretch"]);
    assert_eq!(kinds_after(|_, frame| frame[arm].1 = Quat::IDENTITY), ["unmapped-bone"]);
}

#[test]
fn a_walk_off_a_ledge_floats_and_does_not_slide() {
    // Most of it is on the ledge, so the steps after the drop are all under the feet's usual height.
    let mut frames = walker::walk(8);
    for (k, frame) in frames.iter_mut().enumerate() {
        let fallen = (k as f32 / walker::RATE - 6.0).max(0.0);
        frame[0].0.y += (1.0 - 4.9 * fallen * fallen).max(0.0);
    }
    let kinds = kinds_in(&walker::open("take.bvh", &walker::bvh(&frames)));
    assert!(kinds.contains(&"floating") && !kinds.contains(&"foot-slide"), "{kinds:?}");
}

#[test]
fn feet_that_trail_behind_the_knees_do_not_slide() {
    let kinds = kinds_after(|t, frame| {
        frame[0].0 = Vec3::new(0.0, 0.6, 0.1 * t * t);
        for side in ["Left", "Right"] {
            for (joint, angle) in [("UpLeg", 0.02 * t), ("Leg", 1.5), ("Foot", 0.5)] {
                frame[index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
        }
        frame[index("LeftArm")].1 *= Quat::from_rotation_y(0.1 * t);
    });
    assert!(!kinds.contains(&"foot-slide"), "{kinds:?}");
}

#[test]
fn a_fault_says_where_when_and_how_much() {
    let mut frames = walker::walk(2);
    frames[60..].iter_mut().for_each(|frame| frame[0].0 += Vec3::X * 0.5);
    let report = Check::new().run(&walker::open("take.bvh", &walker::bvh(&frames))).unwrap();
    let pop = report.faults().iter().find(|fault| fault.kind == "pop").unwrap();
    assert_eq!(pop.joint.as_deref(), Some("Hips"));
    assert!((pop.time.unwrap().1 - 1.0).abs() < 1e-3 && (pop.amount - 0.5).abs() < 0.01);
}

/// A triangle at the foot of a chain of six joints, whose first corner has this joint and weight.
fn skinned_triangle(joint: u8, weight: f32) -> Scene {
    let floats = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    let corners = floats(&[0.0, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.1, 0.0]);
    let weights = floats(&[weight, 1.0, 1.0].map(|weight| [weight, 0.0, 0.0, 0.0]).concat());
    let binds = (0..6).flat_map(|k| floats(&glam::Mat4::from_translation(Vec3::NEG_Y * k as f32).to_cols_array()));
    let bytes = [corners, weights, [joint, 0, 0].map(|joint| [joint, 0, 0, 0]).concat(), binds.collect()].concat();
    let accessor = |offset, component, count, kind| serde_json::json!({"bufferView": 0, "byteOffset": offset, "componentType": component, "count": count, "type": kind});
    let link = |k: u8| serde_json::json!({"translation": [0, k.min(1), 0], "children": Vec::from_iter((k < 5).then_some(k + 1))});
    let nodes: Vec<_> = (0..6).map(link).chain([serde_json::json!({"mesh": 0, "skin": 0})]).collect();
    let document = serde_json::json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0, 6]}], "nodes": nodes,
        "skins": [{"joints": [0, 1, 2, 3, 4, 5], "inverseBindMatrices": 3}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 1, "JOINTS_0": 2}}]}],
        "accessors": [accessor(0, 5126, 3, "VEC3"), accessor(36, 5126, 3, "VEC4"), accessor(84, 5121, 3, "VEC4"), accessor(96, 5126, 6, "MAT4")],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"byteLength": bytes.len(), "uri": "skin.bin"}],
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("skin.bin"), bytes).unwrap();
    std::fs::write(folder.path().join("skin.gltf"), document.to_string()).unwrap();
    Scene::open(folder.path().join("skin.gltf")).unwrap()
}

#[test]
fn stray_and_unnormalised_weights_are_found() {
    assert_eq!(kinds_in(&skinned_triangle(1, 1.0)), [""; 0]);
    assert_eq!(kinds_in(&skinned_triangle(5, 1.0)), ["bad-weights"]);
    assert_eq!(kinds_in(&skinned_triangle(0, 0.5)), ["bad-weights"]);
}

#[test]
fn resting_boxes_and_written_slides_are_no_faults() {
    let resting = "timeline seconds=1; figure f y=0.25 { box 0.5; }; plane 10 { solid; }";
    let sliding = "joint a { joint b y=1 { joint c y=1 { slide y \"0.5 * sin(t)\"; }; }; }";
    for text in [resting, sliding] {
        let report = Check::new().run(&gambol::Scene::parse(&format!("gambol 1\n{text}")).unwrap()).unwrap();
        assert!(report.faults().is_empty(), "{:?}", report.faults());
    }
}

/// A three-second walk as a frames × 22 × 3 array at 20 frames a second, once `edit` has had each frame and its time.
pub fn array_after(mut edit: impl FnMut(f32, &mut [Vec3])) -> Scene {
    let stage = walker::open("take.bvh", &walker::bvh(&walker::walk(3))).compile().unwrap();
    let joints = stage.joint_positions(Some("smpl22"), None).unwrap();
    let mut points: Vec<Vec3> = joints.values().chunks(3).map(Vec3::from_slice).collect();
    points.chunks_mut(22).enumerate().for_each(|(k, frame)| edit(k as f32 / 20.0, frame));
    let values: Vec<f32> = points.iter().flat_map(Vec3::to_array).collect();
    gambol::OpenOptions::new().open_array(&values, &joints.shape()).unwrap()
}

#[test]
fn an_array_is_judged_by_its_own_joints_and_not_by_the_fit() {
    const ELBOW: usize = 18;
    const WRIST: usize = 20;
    assert_eq!(kinds_in(&array_after(|_, _| {})), [""; 0]);
    let stretched = array_after(|t, frame| frame[WRIST] = frame[ELBOW].lerp(frame[WRIST], 1.0 + 0.2 * (2.0 * t).sin()));
    assert_eq!(kinds_in(&stretched), ["bone-stretch"]);
    // The whole body shakes by 5 mm, so no bone changes its length.
    let shake = |t: f32| Vec3::X * if (t * 20.0).round() % 2.0 == 0.0 { 0.005 } else { -0.005 };
    let shaken = Check::new().run(&array_after(|t, frame| frame.iter_mut().for_each(|at| *at += shake(t)))).unwrap();
    assert!(shaken.faults().iter().any(|fault| fault.kind == "jitter"), "{:?}", shaken.faults());
    for kept in [Vec3::ZERO, Vec3::Y] {
        let pinned = array_after(|_, frame| {
            let shift = frame[0] * (Vec3::ONE - kept);
            frame.iter_mut().for_each(|at| *at -= shift);
        });
        assert_eq!(kinds_in(&pinned), ["pinned-root"]);
    }
}

#[test]
fn only_a_whole_word_of_a_name_excuses_floating_and_a_note_says_so() {
    let mut frames = walker::walk(3);
    frames.iter_mut().for_each(|frame| frame[0].0.y += 0.2);
    assert_eq!(kinds_in(&walker::open("repairs_a_chair.bvh", &walker::bvh(&frames))), ["floating"]);
    let excused = Check::new().run(&walker::open("ClimbingUp.bvh", &walker::bvh(&frames))).unwrap();
    assert!(excused.faults().is_empty() && excused.notes()[0].text().contains("its name says \"climbing\""));
}

#[test]
fn separate_spells_of_stretch_are_separate_faults() {
    const ELBOW: usize = 18;
    const WRIST: usize = 20;
    let is_stretched = |t: f32| (0.49..0.71).contains(&t) || (1.99..2.21).contains(&t);
    let scene =
        array_after(|t, frame| frame[WRIST] = frame[ELBOW].lerp(frame[WRIST], if is_stretched(t) { 1.2 } else { 1.0 }));
    let times: Vec<_> = Check::new().run(&scene).unwrap().faults().iter().map(|fault| fault.time).collect();
    assert_eq!(times, [Some((0.5, 0.7)), Some((2.0, 2.2))]);
}

#[test]
fn a_body_that_starts_with_its_hips_at_the_origin_is_not_under_a_floor() {
    let lowered = |by: f32| array_after(|_, frame| frame.iter_mut().for_each(|at| at.y -= by));
    assert_eq!(kinds_in(&lowered(0.3)), ["floor-penetration"]);
    let report = Check::new().run(&lowered(0.9)).unwrap();
    assert!(report.faults().is_empty() && report.notes()[0].text().contains("no floor"));
}
