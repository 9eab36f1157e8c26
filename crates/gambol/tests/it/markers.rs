//! Marker sets, keypoints and several subjects, against a walk that is known.

use gambol::{OpenOptions, Scene};
use glam::{Quat, Vec3};

use crate::walker::{self, Frame, index};

/// A label with `*` for its side, the joint that carries it, and its place there on the left side.
type Placed = (&'static str, &'static str, [f32; 3]);

const PLUG_IN_GAIT: &[Placed] = &[
    ("*ASI", "Hips", [0.125, 0.02, 0.06]),
    ("*PSI", "Hips", [0.05, 0.05, -0.11]),
    ("*THI", "UpLeg", [0.1, -0.2, 0.0]),
    ("*KNE", "UpLeg", [0.055, -0.42, 0.0]),
    ("*TIB", "Leg", [0.09, -0.2, 0.0]),
    ("*ANK", "Leg", [0.04, -0.42, 0.0]),
    ("*HEE", "Foot", [0.0, -0.03, -0.06]),
    ("*TOE", "Foot", [0.0, -0.03, 0.15]),
];
const DAVIS: &[Placed] = &[
    ("* asis", "Hips", [0.125, 0.02, 0.06]),
    ("sacrum", "Hips", [0.0, 0.05, -0.11]),
    ("* thigh", "UpLeg", [0.08, -0.02, 0.0]),
    ("* bar 1", "UpLeg", [0.14, -0.2, 0.0]),
    ("* knee 1", "UpLeg", [0.055, -0.42, 0.0]),
    ("* knee 2", "Leg", [0.05, -0.06, -0.01]),
    ("* bar 2", "Leg", [0.12, -0.2, 0.0]),
    ("* mall", "Leg", [0.04, -0.42, 0.0]),
    ("* heel", "Foot", [0.0, -0.03, -0.06]),
    ("* met", "Foot", [0.04, -0.04, 0.12]),
];
const KEYPOINTS: &[Placed] = &[
    ("*Hip", "UpLeg", [0.0; 3]),
    ("*Knee", "Leg", [0.0; 3]),
    ("*Ankle", "Foot", [0.0; 3]),
    ("*BigToe", "Foot", [-0.02, -0.05, 0.16]),
    ("*SmallToe", "Foot", [0.03, -0.05, 0.13]),
    ("*Heel", "Foot", [0.0, -0.05, -0.05]),
    ("*Shoulder", "Arm", [0.0; 3]),
    ("*Elbow", "ForeArm", [0.0; 3]),
    ("*Wrist", "Hand", [0.0; 3]),
    ("Neck", "Spine", [0.0, 0.41, 0.0]),
    ("Head", "Head", [0.0, 0.16, 0.0]),
    ("Nose", "Head", [0.0, 0.01, 0.11]),
];
const LEGS: &[&str] = &["UpLeg", "Leg", "Foot"];

type Recording = Vec<(String, Vec<Vec3>)>;

fn truth() -> Vec<Frame> {
    walker::walk(1).iter().map(walker::world).collect()
}

fn record(set: &[Placed], prefix: &str, moved: impl Fn(Vec3) -> Vec3) -> Recording {
    let mut recording = Recording::new();
    for &(label, joint, [x, y, z]) in set {
        for (side, sign) in [("Left", 1.0), ("Right", -1.0)].into_iter().take(1 + usize::from(label.contains('*'))) {
            let is_central = ["Hips", "Spine", "Head"].contains(&joint);
            let joint = index(&format!("{}{joint}", if is_central { "" } else { side }));
            let place = |frame: &Frame| moved(frame[joint].0 + frame[joint].1 * Vec3::new(sign * x, y, z));
            recording
                .push((format!("{prefix}{}", label.replace('*', &side[..1])), truth().iter().map(place).collect()));
        }
    }
    recording
}

fn open(options: OpenOptions, recording: &Recording) -> gambol::Result<Scene> {
    let labels: String = recording.iter().map(|marker| format!("\t{}\t\t", marker.0)).collect();
    let mut text = format!("DataRate\tUnits\n{}\tm\nFrame#\tTime{labels}\n", walker::RATE);
    for frame in 0..recording[0].1.len() {
        let points = recording.iter().map(|(_, path)| path[frame]).map(|p| format!("\t{}\t{}\t{}", p.x, p.y, p.z));
        text += &format!("{frame}\t{}{}\n", frame as f32 / walker::RATE, points.collect::<String>());
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("take.trc"), text).unwrap();
    options.open(folder.path().join("take.trc"))
}

/// The greatest distance of one person's joints from the walk's, shifted, over the frames from `first`.
fn error(scene: &Scene, person: usize, joints: &[&str], shift: Vec3, first: usize) -> f32 {
    let positions = scene.compile().unwrap().joint_positions(None, None).unwrap();
    assert_eq!(positions.shape()[0], truth().len());
    let mut worst: f32 = 0.0;
    for name in ["Left", "Right"].iter().flat_map(|side| joints.iter().map(move |joint| format!("{side}{joint}"))) {
        let columns = positions.names().iter().enumerate().filter(|(_, found)| found.ends_with(&name));
        let column = columns.map(|(column, _)| column).nth(person).unwrap_or_else(|| panic!("no {name}"));
        for (row, frame) in positions.values().chunks(3 * positions.shape()[1]).zip(truth()).skip(first) {
            worst = worst.max(Vec3::from_slice(&row[3 * column..]).distance(frame[index(&name)].0 + shift));
        }
    }
    worst
}

/// The error of the Plug-in Gait markers alone, which is that of placing joints by anatomy, and a millimetre more.
fn plug_in_gait_error() -> f32 {
    let alone =
        error(&open(OpenOptions::new(), &record(PLUG_IN_GAIT, "", |point| point)).unwrap(), 0, LEGS, Vec3::ZERO, 0);
    assert!(alone < 0.03, "{alone}");
    alone + 0.001
}

fn warnings(scene: &Scene) -> String {
    scene.messages().iter().map(ToString::to_string).filter(|message| message.starts_with("warning")).collect()
}

#[test]
fn davis_labels_give_the_legs_with_or_without_ankle_markers() {
    let mut recording = record(DAVIS, "", |point| point);
    for within in [0.015, 0.025] {
        let scene = open(OpenOptions::new(), &recording).unwrap();
        let error = error(&scene, 0, LEGS, Vec3::ZERO, 0);
        assert!(error < within && warnings(&scene).is_empty(), "{error} {}", warnings(&scene));
        recording.retain(|(label, _)| !label.ends_with("mall"));
    }
}

#[test]
fn keypoints_are_the_joints_themselves_even_across_a_long_gap() {
    let mut recording = record(KEYPOINTS, "", |point| point);
    let limbs = ["UpLeg", "Leg", "Foot", "Arm", "ForeArm", "Hand"];
    let whole = error(&open(OpenOptions::new(), &recording).unwrap(), 0, &limbs, Vec3::ZERO, 0);
    recording.iter_mut().find(|(label, _)| label == "LKnee").unwrap().1[10..40].fill(Vec3::NAN);
    let with_gap = error(&open(OpenOptions::new(), &recording).unwrap(), 0, &limbs, Vec3::ZERO, 0);
    assert!(whole < 0.005 && with_gap < 0.02, "{whole} {with_gap}");
}

#[test]
fn markers_predicted_from_keypoints_are_not_averaged_with_them() {
    let predicted = record(PLUG_IN_GAIT, "", |point| point).into_iter().map(|(label, path)| (label + "_study", path));
    let recording = record(KEYPOINTS, "", |point| point).into_iter().chain(predicted).collect();
    assert!(error(&open(OpenOptions::new(), &recording).unwrap(), 0, LEGS, Vec3::ZERO, 0) < plug_in_gait_error());
}

#[test]
fn two_subjects_are_two_bodies_where_they_stood_and_person_picks_one() {
    let within = plug_in_gait_error();
    let aside = Vec3::new(3.0, 0.0, -1.0);
    for [first, second] in [["Anna:", "Bob:"], ["Anna_", "Bob_"], ["P 1.", "P 2."], ["", "Bob-"], ["", ""]] {
        let both =
            [record(PLUG_IN_GAIT, first, |point| point), record(PLUG_IN_GAIT, second, |point| point + aside)].concat();
        let scene = open(OpenOptions::new(), &both).unwrap();
        assert!(
            error(&scene, 0, LEGS, Vec3::ZERO, 0).max(error(&scene, 1, LEGS, aside, 0)) < within,
            "{first} {second}"
        );
        assert!(error(&open(OpenOptions::new().person(1), &both).unwrap(), 0, LEGS, aside, 0) < within);
        assert!(open(OpenOptions::new().person(2), &both).unwrap_err().to_string().contains("no person 2"));
    }
}

#[test]
fn a_subject_who_comes_late_keeps_time_and_a_prop_is_named() {
    let mut late = record(PLUG_IN_GAIT, "Bob:", |point| point + Vec3::X);
    late.iter_mut().for_each(|(_, path)| path[..20].fill(Vec3::NAN));
    let prop = (0..4).map(|k| (format!("Chair:leg{k}"), vec![Vec3::new(2.0, 0.1 * k as f32, 1.0); truth().len()]));
    let recording = [prop.collect(), record(PLUG_IN_GAIT, "Anna:", |point| point), late].concat();
    let scene = open(OpenOptions::new(), &recording).unwrap();
    assert!(error(&scene, 0, LEGS, Vec3::ZERO, 0).max(error(&scene, 1, LEGS, Vec3::X, 20)) < 0.03);
    assert!(
        warnings(&scene).contains("\"Bob\" is seen only in frames 20..61") && warnings(&scene).contains("\"Chair\"")
    );
}

#[test]
fn stance_outranks_a_plane_that_happens_to_be_at_zero() {
    // On a treadmill, centred on the pelvis, with the heels near the plane z = 0.
    let mut recording = record(KEYPOINTS, "", |point| point);
    for (_, path) in &mut recording {
        path.iter_mut().zip(truth()).for_each(|(point, frame)| *point += Vec3::Z * 0.2 - frame[0].0);
    }
    let z_up = |(label, path): &(String, Vec<Vec3>)| {
        (label.clone(), path.iter().map(|&point| Quat::from_rotation_x(std::f32::consts::FRAC_PI_2) * point).collect())
    };
    for (recording, up) in [(recording.iter().map(z_up).collect(), "took Z as up"), (recording, "took Y as up")] {
        let scene = open(OpenOptions::new(), &recording).unwrap();
        assert!(scene.messages().iter().any(|message| message.to_string().contains(up)), "{:?}", scene.messages());
    }
}

#[test]
fn a_stated_unit_that_makes_a_giant_is_reported() {
    let scene = open(OpenOptions::new(), &record(PLUG_IN_GAIT, "", |point| point * 1000.0)).unwrap();
    assert!(warnings(&scene).contains("if the numbers are in millimetres"));
}

#[test]
fn clusters_give_the_knees_whose_markers_were_taken_off() {
    const CLUSTERS: &[Placed] = &[
        ("*.Thigh.Upper", "UpLeg", [0.1, -0.2, 0.0]),
        ("*.Thigh.Front", "UpLeg", [0.02, -0.27, 0.07]),
        ("*.Thigh.Rear", "UpLeg", [0.08, -0.3, -0.02]),
        ("*.Shank.Upper", "Leg", [0.07, -0.1, 0.0]),
        ("*.Shank.Front", "Leg", [0.02, -0.15, 0.06]),
        ("*.Shank.Rear", "Leg", [0.07, -0.2, -0.02]),
    ];
    let set = [&PLUG_IN_GAIT[..2], CLUSTERS, &PLUG_IN_GAIT[6..]].concat();
    let scene = open(OpenOptions::new(), &record(&set, "", |point| point)).unwrap();
    assert!(scene.messages().iter().any(|message| message.to_string().contains("grouped by their labels")));
    let error = error(&scene, 0, LEGS, Vec3::ZERO, 0);
    assert!(error < 0.03, "{error}");

    let mut brief = record(&set, "", |point| point);
    brief.iter_mut().for_each(|(_, path)| path.truncate(10));
    let scene = open(OpenOptions::new(), &brief).unwrap();
    for words in ["grouped by their labels", "no markers show the knees"] {
        assert!(scene.messages().iter().any(|message| message.text().contains(words)), "{:?}", scene.messages());
    }
}

#[test]
fn left_handed_axes_and_swapped_labels_are_reported() {
    let scene = open(OpenOptions::new(), &record(PLUG_IN_GAIT, "", |point| point.with_z(-point.z))).unwrap();
    assert!(warnings(&scene).contains("left-handed") && error(&scene, 0, LEGS, Vec3::ZERO, 0) < plug_in_gait_error());

    let mut recording = record(PLUG_IN_GAIT, "", |point| point);
    let [(_, left), (_, right)] = &mut recording[6..8] else { panic!("the knees are there") };
    left[20..32].swap_with_slice(&mut right[20..32]);
    assert!(warnings(&open(OpenOptions::new(), &recording).unwrap()).contains("swapped labels"));
}

#[test]
fn a_flip_that_fits_the_markers_well_is_reported() {
    let mut recording = record(PLUG_IN_GAIT, "", |point| point);
    assert!(!warnings(&open(OpenOptions::new(), &recording).unwrap()).contains("at once"));
    for (_, path) in &mut recording {
        path[20..].iter_mut().for_each(|point| *point = Quat::from_rotation_y(2.0) * *point);
    }
    let said = warnings(&open(OpenOptions::new(), &recording).unwrap());
    assert!(said.contains("Hips turns by over 90° at once in frame 20"), "{said}");
}

#[test]
fn the_oxford_foot_model_s_hindfoot_is_not_taken_for_a_head() {
    let mut recording = record(PLUG_IN_GAIT, "", |point| point);
    for side in ["L", "R"] {
        let heel = recording.iter().find(|(label, _)| *label == format!("{side}HEE")).unwrap().1.clone();
        for (number, axis) in [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z].into_iter().enumerate() {
            recording.push((format!("{side}HDF{number}"), heel.iter().map(|at| at + axis * 0.1).collect()));
        }
    }
    let scene = open(OpenOptions::new(), &recording).unwrap();
    assert_eq!(warnings(&scene), "");
    assert!(error(&scene, 0, LEGS, Vec3::ZERO, 0) < plug_in_gait_error());
}

#[test]
fn a_recording_that_starts_late_is_compared_at_the_same_instants() {
    let mut late = record(PLUG_IN_GAIT, "", |point| point);
    let whole = gambol::Trajectories::of(&open(OpenOptions::new(), &late).unwrap()).unwrap();
    late.iter_mut().for_each(|(_, path)| path[..20].fill(Vec3::NAN));
    let late = gambol::Trajectories::of(&open(OpenOptions::new(), &late).unwrap()).unwrap();
    assert!(late.measure(Some(&whole)).unwrap().rows()[0].mpjpe_mm.unwrap() < 10.0);
}

#[test]
fn a_keypoint_that_is_seen_once_does_not_cut_the_recording() {
    let mut recording = record(KEYPOINTS, "", |point| point);
    let mut ear = vec![Vec3::NAN; truth().len()];
    ear[30] = recording[0].1[30];
    recording.push(("LEar".to_owned(), ear));
    recording.iter_mut().for_each(|(_, path)| path[10..20].fill(Vec3::NAN));
    let scene = open(OpenOptions::new(), &recording).unwrap();
    assert!(!warnings(&scene).contains("kept frames"), "{}", warnings(&scene));
}

#[test]
fn ankles_that_no_markers_turn_are_named() {
    let mut recording = record(PLUG_IN_GAIT, "", |point| point);
    recording.retain(|(label, _)| !label.ends_with("TOE") && !label.ends_with("HEE"));
    let scene = open(OpenOptions::new(), &recording).unwrap();
    assert!(scene.messages().iter().any(|message| message.text().contains("left ankle, right ankle")));
}

#[test]
fn ior_labels_and_metatarsal_heads_give_feet_that_point_ahead() {
    const IOR: &[Placed] = &[
        ("*ASIS", "Hips", [0.125, 0.02, 0.06]),
        ("*PSIS", "Hips", [0.05, 0.05, -0.11]),
        ("*GT", "UpLeg", [0.08, -0.02, 0.0]),
        ("*LE", "UpLeg", [0.055, -0.42, 0.0]),
        ("*ME", "UpLeg", [-0.055, -0.42, 0.0]),
        ("*HF", "Leg", [0.05, -0.06, -0.01]),
        ("*TT", "Leg", [0.0, -0.08, 0.05]),
        ("*LM", "Leg", [0.04, -0.42, 0.0]),
        ("*MM", "Leg", [-0.04, -0.42, 0.0]),
        ("*CA", "Foot", [0.0, -0.03, -0.06]),
    ];
    for [inner, outer] in [["*IMH", "*VMH"], ["*FM", "*VM"], ["*_MTP1", "*_MTP5"]] {
        let forefoot = [(inner, "Foot", [-0.04, -0.05, 0.14]), (outer, "Foot", [0.04, -0.05, 0.14])];
        let scene = open(OpenOptions::new(), &record(&[IOR, &forefoot].concat(), "", |point| point)).unwrap();
        let error = error(&scene, 0, &["Leg", "Foot", "ToeBase"], Vec3::ZERO, 0);
        assert!(error < 0.015 && warnings(&scene).is_empty(), "{inner}: {error} {}", warnings(&scene));
    }
}

#[test]
fn joints_that_were_found_from_the_motion_alone_are_doubted() {
    let mut recording = record(DAVIS, "", |point| point);
    recording.iter_mut().enumerate().for_each(|(number, (label, _))| *label = format!("M{number}"));
    let said = warnings(&open(OpenOptions::new(), &recording).unwrap());
    assert!(said.contains("may be misplaced") && said.contains("label the pelvis"), "{said}");
}

#[test]
fn an_arm_that_a_cluster_moves_is_not_said_to_be_at_rest() {
    const ABOVE_THE_ELBOWS: &[Placed] = &[
        ("*ACR", "Arm", [0.0; 3]),
        ("*UA1", "Arm", [0.1, 0.05, 0.0]),
        ("*UA2", "Arm", [0.18, 0.05, 0.03]),
        ("*UA3", "Arm", [0.18, 0.05, -0.03]),
    ];
    let scene =
        open(OpenOptions::new(), &record(&[PLUG_IN_GAIT, ABOVE_THE_ELBOWS].concat(), "", |point| point)).unwrap();
    for words in ["at rest: head", "from an assumed pose: left arm, right arm"] {
        assert!(scene.messages().iter().any(|message| message.text().ends_with(words)), "{:?}", scene.messages());
    }
}

#[test]
fn markers_that_are_left_out_are_named_with_their_own_causes() {
    let mut recording = record(PLUG_IN_GAIT, "", |point| point);
    recording.extend(record(&[("*QQQ", "Hand", [0.0; 3])], "", |point| point));
    recording.push(("STRN".to_owned(), vec![Vec3::NAN; truth().len()]));
    let said = warnings(&open(OpenOptions::new(), &recording).unwrap());
    assert!(said.contains("labels are unknown, and that no known segment carries: LQQQ, RQQQ"), "{said}");
    assert!(said.contains("never seen: STRN"), "{said}");
}
