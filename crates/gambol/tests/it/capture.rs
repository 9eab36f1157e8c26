//! Joint arrays and markers against motion that is known.

use gambol::{Bake, JointPositions, OpenOptions, Scene};
use glam::{Mat3, Vec3};

use crate::corpus::{corpus, files, sample};
use crate::walker::{self, Frame, index};

fn positions(scene: &Scene, rig: Option<&str>) -> JointPositions {
    scene.compile().unwrap().joint_positions(rig, Some(walker::RATE.into())).unwrap()
}

fn path(positions: &JointPositions, name: &str) -> Vec<Vec3> {
    let joint = positions.names().iter().position(|found| found == name).unwrap_or_else(|| panic!("no {name}"));
    positions.values().chunks(3).skip(joint).step_by(positions.shape()[1]).map(Vec3::from_slice).collect()
}

fn mean_distance(a: &[Vec3], b: &[Vec3]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).sum::<f32>() / a.len() as f32
}

fn assert_limbs_match(scene: &Scene, truth: &[Frame], joints: &[&str], within: f32) {
    let (fitted, truth): (_, Vec<Frame>) = (positions(scene, None), truth.iter().map(walker::world).collect());
    for name in ["Left", "Right"].iter().flat_map(|side| joints.iter().map(move |joint| format!("{side}{joint}"))) {
        let joint = index(&name);
        let error = mean_distance(&path(&fitted, &name), &truth.iter().map(|frame| frame[joint].0).collect::<Vec<_>>());
        assert!(error < within, "{name} is {error} m off");
    }
}

const LIMBS: [&str; 5] = ["UpLeg", "Leg", "Foot", "Arm", "ForeArm"];

#[test]
fn bvh_to_positions_to_bvh_keeps_every_joint_within_a_centimetre() {
    assert_joints_survive_as_positions(files(sample(""), &["bvh"]));
}

#[test]
#[ignore = "needs the real files"]
fn real_bvh_to_positions_to_bvh_keeps_every_joint_within_a_centimetre() {
    assert_joints_survive_as_positions(files(corpus("bvh"), &["bvh"]));
}

fn assert_joints_survive_as_positions(motions: Vec<std::path::PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    for file in motions {
        let original = Scene::open(&file).unwrap();
        let back = ["motion.npy", "motion.bvh"].iter().fold(original.clone(), |scene, name| {
            Bake::new().write(&scene, folder.path().join(name)).unwrap();
            Scene::open(folder.path().join(name)).unwrap()
        });
        let (before, after) = (positions(&original, None), positions(&back, None));
        let errors = before.names().iter().map(|name| mean_distance(&path(&before, name), &path(&after, name)));
        let error = errors.sum::<f32>() / before.names().len() as f32;
        // The files state no unit, so a body is taken to be 1.8 m tall.
        let first = gambol_scene::Aabb::of(before.names().iter().map(|name| path(&before, name)[0]));
        assert!(error * 1.8 / first.size().max_element() < 0.01, "{}: {error}", file.display());
    }
}

#[test]
fn every_rig_is_read_in_any_axes_unit_and_handedness() {
    let truth = walker::walk(2);
    let scene = walker::open("walk.bvh", &walker::bvh(&truth));
    let z_up_millimetres = Mat3::from_cols(Vec3::X, Vec3::Z, Vec3::NEG_Y) * 1000.0;
    let spaces = [Mat3::IDENTITY, z_up_millimetres, Mat3::from_diagonal(Vec3::new(1.0, -1.0, 1.0))];
    for (rig, space) in
        ["smpl22", "smpl24", "h36m", "coco"].into_iter().flat_map(|rig| spaces.map(|space| (rig, space)))
    {
        let array = positions(&scene, Some(rig));
        let lift = path(&array, "LeftFoot")[0].y - 0.07;
        let values: Vec<f32> = array
            .values()
            .chunks(3)
            .flat_map(|p| (space * (Vec3::from_slice(p) - Vec3::Y * lift)).to_array())
            .collect();
        let fitted = OpenOptions::new().rig(rig).rate(walker::RATE.into()).open_array(&values, &array.shape()).unwrap();
        assert_limbs_match(&fitted, &truth, &LIMBS, 0.01);
    }
}

#[test]
fn features_accumulate_the_root_s_turns_and_steps() {
    let pose = positions(&walker::open("walk.bvh", &walker::bvh(&walker::walk(1))), Some("smpl22"));
    // A quarter turn to the right, stored as half of it, and then a metre forwards in each frame.
    let mut frame = [&[std::f32::consts::FRAC_PI_4, 0.0, 1.0, 0.9], &pose.values()[3..66]].concat();
    frame.resize(263, 0.0);
    let scene = OpenOptions::new().rate(walker::RATE.into()).open_array(&frame.repeat(3), &[3, 263]).unwrap();
    let expected = [Vec3::new(0.0, 0.9, 0.0), Vec3::new(-1.0, 0.9, 0.0), Vec3::new(-1.0, 0.9, -1.0)];
    assert!(mean_distance(&path(&positions(&scene, None), "Hips"), &expected) < 1e-4);
}

#[test]
fn an_axis_angle_pose_bends_the_joint_that_it_names() {
    let mut pose = [0.0; 72];
    pose[3 * 4] = std::f32::consts::FRAC_PI_2;
    let fitted = positions(&OpenOptions::new().open_array(&pose.repeat(2), &[2, 72]).unwrap(), None);
    let shin =
        |side: &str| (path(&fitted, &format!("{side}Foot"))[0] - path(&fitted, &format!("{side}Leg"))[0]).normalize();
    assert!(shin("Left").z < -0.98 && shin("Right").y < -0.98);
}

#[test]
fn a_bad_array_names_the_shape_the_frame_or_the_flag() {
    let refusal = |shape: [usize; 3], spoilt: Option<usize>| {
        let values: Vec<f32> =
            (0..shape.iter().product()).map(|k| if Some(k) == spoilt { f32::NAN } else { k as f32 }).collect();
        OpenOptions::new().open_array(&values, &shape).unwrap_err().to_string()
    };
    assert!(refusal([9, 22, 2], None).contains("frames × joints × 3"));
    assert!(refusal([0, 22, 3], None).contains("empty"));
    assert!(refusal([9, 22, 3], Some(7 * 66 + 4)).contains("joint 1 is NaN in frame 7"));
    assert!(refusal([9, 17, 3], None).contains("--rig coco"));
}

/// A TRC of markers fixed to joints, with 2 mm of noise, and 5% of the samples lost in runs.
fn recording(frames: &[Frame], markers: &[(String, usize, Vec3)]) -> Scene {
    let mut state = 1_u64;
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32
    };
    let labels: String = markers.iter().map(|marker| format!("\t{}\t\t", marker.0)).collect();
    let mut text = format!("DataRate\tUnits\n{}\tm\nFrame#\tTime{labels}\n", walker::RATE);
    let mut hidden = vec![0_usize; markers.len()];
    for (k, world) in frames.iter().map(walker::world).enumerate() {
        text += &format!("{}\t{}", k + 1, k as f32 / walker::RATE);
        for ((_, joint, place), hidden) in markers.iter().zip(&mut hidden) {
            *hidden = if uniform() < 0.005 { 10 } else { hidden.saturating_sub(1) };
            let noise = Vec3::from_array([(); 3].map(|()| (0..12).map(|_| uniform()).sum::<f32>() - 6.0)) * 0.002;
            let Vec3 { x, y, z } = world[*joint].0 + world[*joint].1 * *place + noise;
            text += &if *hidden > 0 { "\t\t\t".to_owned() } else { format!("\t{x}\t{y}\t{z}") };
        }
        text.push('\n');
    }
    walker::open("markers.trc", &text)
}

/// Four markers round each segment, labelled by `label` from the joint's name and a number.
fn clusters(label: impl Fn(&str, usize) -> String) -> Vec<(String, usize, Vec3)> {
    let joints = walker::skeleton();
    let mut markers = Vec::new();
    for (joint, (name, ..)) in
        joints.iter().enumerate().filter(|(_, joint)| !joint.0.ends_with("Hand") && !joint.0.ends_with("ToeBase"))
    {
        let bone = joints.iter().find(|child| child.1 == Some(joint)).map_or(Vec3::Y * 0.2, |child| child.2);
        let (u, v) = bone.normalize().any_orthonormal_pair();
        for k in 0..4 {
            let (sin, cos) = (1.4 * k as f32 + joint as f32).sin_cos();
            let radius = if joint < 3 { 0.11 } else { 0.055 };
            markers.push((
                label(name, markers.len()),
                joint,
                bone * [0.3, 0.7, 0.4, 0.8][k] + (u * cos + v * sin) * radius,
            ));
        }
    }
    markers
}

#[test]
fn noisy_markers_with_gaps_give_joint_centres_within_15_mm_whatever_their_labels() {
    let truth = walker::dance();
    for markers in [clusters(|_, k| format!("M{}", k * 37 % 101)), clusters(|joint, k| format!("{joint}Cluster_{k}"))] {
        assert_limbs_match(&recording(&truth, &markers), &truth, &LIMBS, 0.015);
    }
}

#[test]
fn anatomical_labels_give_the_leg_s_joints_within_15_mm() {
    let sided = [
        ("ASI", "", [0.125, 0.02, 0.06]),
        ("PSI", "", [0.05, 0.05, -0.11]),
        ("TH1", "UpLeg", [0.08, -0.15, 0.03]),
        ("TH2", "UpLeg", [0.0, -0.25, 0.08]),
        ("KNE", "UpLeg", [0.055, -0.42, 0.0]),
        ("TB1", "Leg", [0.06, -0.15, -0.03]),
        ("TB2", "Leg", [0.0, -0.22, 0.05]),
        ("ANK", "Leg", [0.04, -0.42, 0.0]),
        ("HEE", "Foot", [0.0, -0.03, -0.07]),
        ("TOE", "Foot", [-0.02, -0.03, 0.15]),
        ("MT5", "Foot", [0.05, -0.04, 0.11]),
    ];
    let markers = [("Left", 1.0), ("Right", -1.0)].map(|(side, sign)| {
        let carrier = |joint: &str| if joint.is_empty() { 0 } else { index(&format!("{side}{joint}")) };
        sided.map(|(label, joint, [x, y, z])| {
            (format!("{}{label}", &side[..1]), carrier(joint), Vec3::new(sign * x, y, z))
        })
    });
    let truth = walker::dance();
    assert_limbs_match(&recording(&truth, &markers.concat()), &truth, &LIMBS[..3], 0.015);
}

#[test]
#[ignore = "needs the real files"]
fn real_recordings_walk_forwards_upright_on_legs_of_human_length() {
    for file in files(corpus("markers"), &["c3d", "trc"]) {
        let fitted = positions(&Scene::open(&file).unwrap(), None);
        let [hips, head, hip, knee, ankle, other] =
            ["Hips", "Head", "LeftUpLeg", "LeftLeg", "LeftFoot", "RightUpLeg"].map(|name| path(&fitted, name));
        let velocity = (hips[hips.len() - 1] - hips[0]) * walker::RATE / hips.len() as f32;
        assert!((0.8..2.0).contains(&velocity.length()), "{}: {velocity}", file.display());
        assert!((0.75..1.0).contains(&(mean_distance(&hip, &knee) + mean_distance(&knee, &ankle))));
        for k in 0..hips.len() {
            assert!(
                (head[k] - hips[k]).normalize().y > 0.9 && (0.03..0.35).contains(&ankle[k].y),
                "{} in frame {k}",
                file.display()
            );
            assert!((hip[k] - other[k]).cross(Vec3::Y).normalize().dot(velocity.normalize()) > 0.85);
        }
    }
}

#[test]
fn a_scene_says_the_rig_and_the_rate_of_the_array_that_it_imports() {
    let folder = tempfile::tempdir().unwrap();
    let walk = walker::open("walk.bvh", &walker::bvh(&walker::walk(1)));
    gambol::Bake::new().to_rig("h36m").fps(20.0).write(&walk, folder.path().join("walk.npy")).unwrap();
    std::fs::remove_file(folder.path().join("walk.skeleton.json")).unwrap();
    let open = |keys: &str| {
        let text = format!("gambol 1\nimport \"walk.npy\" {keys} {{ play loop=#false; }}");
        std::fs::write(folder.path().join("scene.kdl"), text).unwrap();
        gambol::Scene::open(folder.path().join("scene.kdl"))
    };
    assert!(open("").unwrap_err().to_string().contains("suggest rig=h36m"));
    assert!((open("rig=h36m rate=10").unwrap().compile().unwrap().duration() - 2.0).abs() < 1e-3);
}
