//! `Trajectories::measure` on walks whose faults are known. `python/tests/test_measure.py` compares it with NumPy.

use gambol::{Metrics, Scene, Trajectories};
use glam::Vec3;

use crate::check::array_after;
use crate::walker;

fn measured(scene: &Scene, against: Option<&Scene>) -> Metrics {
    let against = against.map(|scene| Trajectories::of(scene).unwrap());
    Trajectories::of(scene).unwrap().measure(against.as_ref()).unwrap().rows()[0].clone()
}

fn shifted(by: impl Fn(f32) -> Vec3) -> Scene {
    array_after(|t, frame| frame.iter_mut().for_each(|at| *at += by(t)))
}

#[test]
fn a_lifted_a_sunk_and_a_gliding_walk_measure_what_was_done_to_them() {
    let near = |value: Option<f64>, expected: f64| assert!((value.unwrap() - expected).abs() < 0.5, "{value:?}");
    let stage = walker::open("take.bvh", &walker::bvh(&walker::walk(3))).compile().unwrap();
    let joints = stage.joint_positions(Some("smpl22"), None).unwrap();
    // One toe is always down, a little above the floor.
    let toe = 1000.0 * f64::from(joints.values().iter().skip(1).step_by(3).copied().fold(f32::MAX, f32::min));
    near(measured(&shifted(|_| Vec3::Y * 0.1), None).floating_mm, 100.0 + toe);
    near(measured(&shifted(|_| Vec3::Y * -0.1), None).penetration_mm, 100.0 - toe);
    assert_eq!(measured(&shifted(|t| Vec3::X * t), None).skating_ratio, Some(1.0));
    let moved = measured(&shifted(|_| Vec3::X * 0.25), Some(&shifted(|_| Vec3::ZERO)));
    near(moved.mpjpe_mm, 250.0);
    near(moved.root_mpjpe_mm, 0.0);
}

#[test]
fn an_array_is_compared_with_a_skeleton_at_another_rate_and_says_so() {
    let skeleton = Trajectories::of(&walker::open("take.bvh", &walker::bvh(&walker::walk(3)))).unwrap();
    let table = Trajectories::of(&shifted(|_| Vec3::ZERO)).unwrap().measure(Some(&skeleton)).unwrap();
    assert!(table.rows()[0].root_mpjpe_mm.unwrap() < 5.0, "{:?}", table.rows());
    assert!(table.messages().iter().any(|message| message.text().contains("resampled from 60 to 20")));
}

#[test]
fn names_stay_text_in_the_table() {
    let folder = tempfile::tempdir().unwrap();
    let plain = ["a,b", "march", "walk1"].map(|name| (name, format!("\"{name}\"")));
    for (name, cell) in
        ["000123", "=1+1", "TRUE", "MAR1", "(12)"].map(|name| (name, format!("\"'{name}\""))).into_iter().chain(plain)
    {
        let scene = walker::open(&format!("{name}.bvh"), &walker::bvh(&walker::walk(1)));
        Trajectories::of(&scene).unwrap().measure(None).unwrap().write(folder.path().join("table.csv")).unwrap();
        let text = std::fs::read_to_string(folder.path().join("table.csv")).unwrap();
        assert!(text.contains(&format!(",{cell},,,61,")), "{text}");
    }
}

#[test]
fn a_mirrored_a_far_sunk_and_a_pinned_walk_are_warned_of() {
    let truth = Trajectories::of(&shifted(|_| Vec3::ZERO)).unwrap();
    let mirrored = array_after(|_, frame| frame.iter_mut().for_each(|at| at.x = -at.x));
    let pinned = array_after(|_, frame| {
        let shift = frame[0].with_y(0.0);
        frame.iter_mut().for_each(|at| *at -= shift);
    });
    for (scene, words) in [(mirrored, "mirrored"), (shifted(|_| Vec3::Y * -0.9), "floor"), (pinned, "never move")] {
        let table = Trajectories::of(&scene).unwrap().measure(Some(&truth)).unwrap();
        assert!(table.messages().iter().any(|it| !it.is_note() && it.text().contains(words)), "{:?}", table.messages());
    }
}

#[test]
fn two_people_stay_two_rows_in_the_files_that_are_baked_from_them() {
    let walk = shifted(|_| Vec3::ZERO).compile().unwrap().joint_positions(Some("smpl22"), None).unwrap();
    let beside = |frame: &[f32]| {
        frame.iter().enumerate().map(|(k, value)| value + if k % 3 == 0 { 2.0 } else { 0.0 }).collect::<Vec<_>>()
    };
    let values: Vec<f32> =
        walk.values().chunks(66).flat_map(|frame| [frame.to_vec(), beside(frame)].concat()).collect();
    let options = gambol::OpenOptions::new();
    let pair = options.open_array(&values, &[walk.shape()[0], 2, 22, 3]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for path in ["pair.bvh", "pair.npy"].map(|name| folder.path().join(name)) {
        gambol::Bake::new().write(&pair, &path).unwrap();
        assert_eq!(options.open_trajectories(&path).unwrap().measure(None).unwrap().rows().len(), 2, "{path:?}");
    }
}

#[test]
fn floating_outlasts_every_conversion() {
    let folder = tempfile::tempdir().unwrap();
    let lifted = shifted(|_| Vec3::Y * 0.1);
    let floating = |name: &str| measured(&Scene::open(folder.path().join(name)).unwrap(), None).floating_mm.unwrap();
    let bake = gambol::Bake::new;
    bake().write(&lifted, folder.path().join("up.bvh")).unwrap();
    bake().root_motion(None, gambol::RootMotion::Extract).write(&lifted, folder.path().join("rooted.npy")).unwrap();
    let bvh = Scene::open(folder.path().join("up.bvh")).unwrap();
    bake().to_rig("smpl22").write(&bvh, folder.path().join("ordered.npy")).unwrap();
    bake().write(&bvh, folder.path().join("poses.npz")).unwrap();
    let expected = measured(&lifted, None).floating_mm.unwrap();
    for (name, slack) in [("up.bvh", 1.0), ("rooted.npy", 1.0), ("ordered.npy", 1.0), ("poses.npz", 30.0)] {
        assert!((floating(name) - expected).abs() < slack, "{name}: {} is not {expected}", floating(name));
    }
}

#[test]
fn a_calibration_frame_is_measured_and_warned_of() {
    let mut frames = walker::walk(2);
    let table =
        |frames: &[walker::Frame]| Trajectories::of(&walker::open("take.bvh", &walker::bvh(frames)))?.measure(None);
    let clean = table(&frames).unwrap();
    assert!(clean.messages().iter().all(|it| it.is_note()), "{:?}", clean.messages());
    frames[0].iter_mut().for_each(|joint| joint.1 = glam::Quat::IDENTITY);
    let posed = table(&frames).unwrap();
    assert!(posed.rows()[0].frames == frames.len() && posed.rows()[0].jerk_m_s3 > clean.rows()[0].jerk_m_s3);
    let elsewhere = shifted(|t| if t == 0.0 { Vec3::X * 3.0 } else { Vec3::ZERO });
    let elsewhere = Trajectories::of(&elsewhere).unwrap().measure(None).unwrap();
    for (table, trim) in [(posed, "--trim 0.01666"), (elsewhere, "--trim 0.05:3`")] {
        let said: String = table.messages().iter().filter(|it| !it.is_note()).map(ToString::to_string).collect();
        assert!(said.contains("frame 0 of") && said.contains("calibration") && said.contains(trim), "{said}");
    }
}
