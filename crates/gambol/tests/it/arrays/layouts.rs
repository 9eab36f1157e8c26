//! Joint orders, features, fingers, containers, and what is refused.

use gambol::{OpenOptions, Scene};
use glam::{Quat, Vec3};

use super::{Frames, assert_is, assert_near, flat, in_order, moved, nested, open, open_json, path, walk, warnings};
use crate::corpus::{files, repository};
use crate::walker;

fn picked(frames: &Frames, order: &[usize]) -> Frames {
    frames.iter().map(|frame| order.iter().map(|&joint| frame[joint]).collect()).collect()
}

#[test]
fn frames_are_not_taken_for_joints_whatever_their_number() {
    let smpl24 = in_order(&walker::walk(2), "smpl24");
    let with_vertices = picked(&smpl24, &(0..24).chain([15; 21]).collect::<Vec<_>>());
    for count in [8, 22, 24] {
        let scene = open(&OpenOptions::new(), &with_vertices[..count].to_vec()).unwrap();
        assert_is(&scene, &smpl24[..count].to_vec());
    }
    let unknown = picked(&smpl24, &(0..24).chain([15; 22]).collect::<Vec<_>>());
    let refusal = open(&OpenOptions::new(), &unknown[..22].to_vec()).unwrap_err().to_string();
    assert!(refusal.contains("[22, 46, 3]") && refusal.contains("frames × 45 × 3"), "{refusal}");
}

#[test]
fn joints_in_an_unknown_order_are_refused() {
    // Depth first, as a BVH has them.
    let order = [0, 1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12, 15, 13, 16, 18, 20, 14, 17, 19, 21];
    let refusal = open(&OpenOptions::new(), &picked(&walk(), &order)).unwrap_err().to_string();
    assert!(refusal.contains("not those of a human body"), "{refusal}");
}

#[test]
fn kit_is_read_with_either_side_first_and_is_not_mirrored() {
    let left_first = [0, 3, 9, 12, 15, 16, 18, 20, 17, 19, 21, 1, 4, 7, 10, 10, 2, 5, 8, 11, 11];
    let right_first = [0, 3, 9, 12, 15, 17, 19, 21, 16, 18, 20, 2, 5, 8, 11, 11, 1, 4, 7, 10, 10];
    for order in [left_first, right_first] {
        let scene = open(&OpenOptions::new(), &moved(&picked(&walk(), &order), |point| point * 1000.0)).unwrap();
        assert_is(&scene, &walk());
        assert_eq!(scene.compile().unwrap().fps(), Some(12.5));
    }
}

#[test]
fn features_give_back_the_motion_that_they_encode() {
    // The walker goes round a bend, and starts over the origin.
    let heading = |frame: usize| Quat::from_rotation_y(0.05 * frame as f32);
    let turned = |(frame, joints): (usize, &Vec<Vec3>)| joints.iter().map(|&point| heading(frame) * point).collect();
    let truth: Frames = walk().iter().enumerate().map(turned).collect();
    let ground = |frame: usize| truth[frame][0].with_y(0.0);
    let local = |frame: usize| {
        truth[frame].iter().flat_map(move |&p| (heading(frame).inverse() * (p - ground(frame))).to_array())
    };
    let row = |mut numbers: Vec<f32>, width: usize| {
        numbers.resize(width, 0.0);
        numbers
    };
    let motion_streamer = |frame: usize| {
        let before = frame.saturating_sub(1);
        let step = heading(before).inverse() * (ground(frame) - ground(before));
        let turn = glam::Mat3::from_quat(heading(frame).inverse() * heading(before));
        let opening = [step.x, step.z].into_iter().chain(turn.row(0).to_array()).chain(turn.row(1).to_array());
        row(opening.chain(local(frame)).collect(), 272)
    };
    let rows: Vec<f32> = (0..truth.len()).flat_map(motion_streamer).collect();
    assert_is(&OpenOptions::new().open_array(&rows, &[truth.len(), 272]).unwrap(), &truth);
    let rows: Vec<f32> = truth.iter().flat_map(|frame| row(flat(&vec![frame.clone()]), 262)).collect();
    assert_is(&OpenOptions::new().open_array(&rows, &[truth.len(), 262]).unwrap(), &truth);

    // Features have Y up by definition, even on their hands.
    let upside_down = moved(&walk(), |point| Vec3::new(-point.x, 1.7 - point.y, point.z));
    let opening = [0.0, 0.0, 0.0, upside_down[0][0].y];
    let frame = row([&opening[..], &flat(&upside_down)[3..66]].concat(), 263);
    let scene = OpenOptions::new().open_array(&frame.repeat(3), &[3, 263]).unwrap();
    assert_is(&scene, &vec![upside_down[0].clone(); 3]);
}

#[test]
fn padding_is_dropped_and_a_lost_frame_is_filled_with_a_warning() {
    let mut padded = walk();
    padded.extend(vec![vec![Vec3::ZERO; 22]; 30]);
    assert_is(&open(&OpenOptions::new(), &padded).unwrap(), &walk());
    padded[10].fill(Vec3::ZERO);
    padded[20][21] = Vec3::ZERO;
    let scene = open(&OpenOptions::new(), &padded).unwrap();
    assert!(warnings(&scene).contains("missing from 1 of the frames"));
    assert!(warnings(&scene).contains("filled 1 missing"));
    assert_near(&path(&scene, "RightHand"), walk().iter().map(|frame| frame[21]), 0.02);
}

#[test]
fn a_key_that_could_move_the_body_is_not_passed_over_in_silence() {
    let joints = nested(&walk());
    let with = |entry: &str| {
        warnings(&open_json(&OpenOptions::new(), &format!(r#"{{"joints": {joints:?}, {entry}}}"#)).unwrap())
    };
    assert_eq!(with(r#""betas": [0, 1], "text": "walks", "seed": 3"#), "");
    assert!(with(&format!(r#""pelvis_path": {:?}"#, vec![[1.0; 3]; joints.len()])).contains("pelvis_path [41, 3]"));
    assert!(with(r#""scale": 0.01"#).contains("scale") && with(r#""video_fps": 25"#).contains("video_fps"));
    assert!(with(r#""vertical_offset": 0.3"#).contains("vertical_offset"));
    for entry in [r#""dt": 0.016667"#, r#""meta": {"fps": 60}"#] {
        let scene = open_json(&OpenOptions::new(), &format!(r#"{{"joints": {joints:?}, {entry}}}"#)).unwrap();
        assert_eq!(scene.compile().unwrap().fps(), Some(60.0), "{entry}");
    }
    let refusal = open_json(&OpenOptions::new(), &format!(r#"{{"jionts": {joints:?}, "b": [[1, 2]]}}"#));
    let refusal = refusal.unwrap_err().to_string();
    assert!(
        refusal.contains("jionts [41, 22, 3]") && refusal.contains("b [1, 2]") && refusal.contains("\"joints\""),
        "{refusal}"
    );
}

#[test]
fn every_kind_of_pickle_gives_the_numbers_of_the_plain_array() {
    let plain = path(&Scene::open(repository().join("fuzz/seeds/npy/walk.npy")).unwrap(), "LeftHand");
    let pickled = repository().join("fuzz/seeds/npy/pickled.npy");
    let seeds = files(repository().join("fuzz/seeds/pkl"), &[]);
    assert!(seeds.len() >= 8);
    for file in seeds.into_iter().chain([pickled]) {
        let scene = Scene::open(&file).unwrap();
        assert_eq!(
            (scene.compile().unwrap().fps(), warnings(&scene)),
            (Some(25.0), String::new()),
            "{}",
            file.display()
        );
        assert_near(&path(&scene, "LeftHand"), plain[..2].iter().copied(), 0.002);
    }
}

#[test]
fn fingers_go_from_rotations_to_positions_and_on_to_a_character() {
    // The left index finger, which is joint 22 of SMPL-H, curls at its knuckle and its middle joint.
    let mut poses = vec![0.0; 2 * 156];
    (poses[156 + 3 * 22 + 2], poses[156 + 3 * 23 + 2]) = (-1.0, -0.8);
    let posed = OpenOptions::new().open_array(&poses, &[2, 156]).unwrap();
    let positions = posed.compile().unwrap().joint_positions(None, None).unwrap();
    assert_eq!(positions.shape(), [2, 52, 3]);
    let fitted = OpenOptions::new().open_array(positions.values(), &positions.shape()).unwrap();
    // SMPL-X has other proportions, so the motion is retargeted and not copied.
    let mut hero = OpenOptions::new().open_array(&[0.0; 165], &[1, 165]).unwrap();
    hero.add_motion("curl", &fitted).unwrap();
    hero.select_clip("curl").unwrap();
    for scene in [&posed, &fitted, &hero] {
        let names = scene.compile().unwrap().joint_positions(None, None).unwrap().names().to_vec();
        let curl = |side: &str| {
            let named = |end: &str| names.iter().find(|name| name.ends_with(&format!("{side}HandIndex{end}"))).unwrap();
            let [from, to] = ["2", "3"].map(|end| path(scene, named(end)));
            (to[0] - from[0]).angle_between(to[to.len() - 1] - from[to.len() - 1])
        };
        assert!((curl("Left") - 1.8).abs() < 0.15 && curl("Right") < 0.05, "{} and {}", curl("Left"), curl("Right"));
    }
}

#[test]
fn positions_in_an_unknown_order_are_not_taken_for_rotations() {
    let smpl24 = in_order(&walker::walk(2), "smpl24");
    let centred: Frames = smpl24.iter().map(|frame| frame.iter().map(|point| point - frame[0]).collect()).collect();
    for count in [24, 25] {
        let order: Vec<usize> = (0..count).map(|joint| joint * 7 % 24).collect();
        let values = flat(&moved(&picked(&centred, &order), |point| point * 0.5));
        assert!(OpenOptions::new().open_array(&values, &[centred.len(), 3 * count]).is_err());
    }
}

#[test]
fn poselib_s_rotations_give_named_joints_with_z_up() {
    // It faces +X. Each limb has three joints, from the one that hangs on the trunk.
    let mut joints = vec![("pelvis".to_owned(), -1, [0.0; 3]), ("torso".to_owned(), 0, [0.0, 0.0, 0.24])];
    joints.push(("head".to_owned(), 1, [0.0, 0.0, 0.22]));
    for (side, sign) in [("left", 1.0), ("right", -1.0)] {
        let arm = (["upper_arm", "lower_arm", "hand"], 1, [0.0, 0.18 * sign, 0.24], 0.27);
        for (names, parent, start, length) in [arm, (["thigh", "shin", "foot"], 0, [0.0, 0.09 * sign, 0.0], 0.42)] {
            joints.push((format!("{side}_{}", names[0]), parent, start));
            for name in &names[1..] {
                joints.push((format!("{side}_{name}"), joints.len() as i32 - 1, [0.0, 0.0, -length]));
            }
        }
    }
    let knee = joints.iter().position(|joint| joint.0 == "left_shin").unwrap();
    let angles = [0.2, 0.4, 0.6];
    let frame = |angle: f32| -> Vec<[f32; 4]> {
        (0..joints.len())
            .map(|joint| Quat::from_rotation_y(if joint == knee { angle } else { 0.0 }).to_array())
            .collect()
    };
    let text = format!(
        r#"{{"rotation": {{"arr": {:?}}}, "root_translation": {{"arr": {:?}}}, "is_local": true, "fps": 60,
            "skeleton_tree": {{"node_names": {:?}, "parent_indices": {{"arr": {:?}}}, "local_translation": {{"arr": {:?}}}}}}}"#,
        angles.map(frame),
        [[0.0, 0.0, 0.9]; 3],
        joints.iter().map(|joint| &joint.0).collect::<Vec<_>>(),
        joints.iter().map(|joint| joint.1).collect::<Vec<_>>(),
        joints.iter().map(|joint| joint.2).collect::<Vec<_>>(),
    );
    let scene = open_json(&OpenOptions::new(), &text).unwrap();
    assert_eq!((warnings(&scene), scene.compile().unwrap().fps()), (String::new(), Some(60.0)));
    let ankle = |angle: f32| Vec3::new(-0.42 * angle.sin(), 0.48 - 0.42 * angle.cos(), -0.09);
    assert_near(&path(&scene, "LeftFoot"), angles.map(ankle), 0.005);
    assert!(path(&scene, "Neck")[0].y < path(&scene, "Head")[0].y, "the head hangs from its neck");
}

#[test]
fn what_is_stated_around_the_joints_is_obeyed_or_reported() {
    let open = |text: String| open_json(&OpenOptions::new(), &text).unwrap();
    let joints = nested(&walk());
    assert_eq!(open(format!(r#"{{"joints": {joints:?}, "fps": "25"}}"#)).compile().unwrap().fps(), Some(25.0));
    assert!(warnings(&open(format!(r#"{{"joints": {joints:?}, "fps": "PAL"}}"#))).contains("fps"));

    // Legs of about 8 are in no usual unit, and -X is the rarest way up.
    let turned = nested(&moved(&walk(), |point| Quat::from_rotation_z(std::f32::consts::FRAC_PI_2) * point * 10.0));
    assert_is(&open(format!(r#"{{"joints": {turned:?}, "meta": {{"up": "-x", "units": "dm"}}}}"#)), &walk());
    assert!(warnings(&open(format!(r#"{{"joints": {joints:?}, "units": "mm"}}"#))).contains("unit may be another"));

    let track = format!(r#"{{"id": 0, "keypoints3d": {joints:?}}}"#);
    assert!(warnings(&open(format!(r#"{{"data": {track}, "scale": 2}}"#))).contains("scale"));
}

#[test]
fn interhuman_s_rows_open_with_the_joints_and_have_z_up() {
    let z_up = moved(&walk(), |point| Vec3::new(point.x, -point.z, point.y));
    let rows: Vec<f32> = flat(&z_up).chunks(66).flat_map(|joints| [joints, &[0.0; 426]].concat()).collect();
    assert_is(&OpenOptions::new().open_array(&rows, &[z_up.len(), 492]).unwrap(), &walk());
}

#[test]
fn a_unit_in_a_table_s_headings_outranks_the_length_of_the_legs() {
    // A small child's legs in centimetres are as long as an adult's in inches.
    let child = moved(&walk(), |point| point * 0.45);
    let headings: Vec<String> = (0..66).map(|k| format!("{}{} (cm)", ["x", "y", "z"][k % 3], k / 3)).collect();
    let row = |frame: &[f32]| frame.iter().map(|metres| (metres * 100.0).to_string()).collect::<Vec<_>>().join(",");
    let rows: Vec<String> = flat(&child).chunks(66).map(row).collect();
    let table = format!("{}\n{}", headings.join(","), rows.join("\n"));
    let scene = super::open_text(&OpenOptions::new(), "child.csv", &table).unwrap();
    assert_near(&path(&scene, "Hips"), child.iter().map(|frame| frame[0]), 0.01);
}

#[test]
fn velocities_and_joints_given_from_the_pelvis_are_not_taken_in_silence() {
    let walk = walk();
    let steps = |pair: &[Vec<Vec3>]| pair[1].iter().zip(&pair[0]).map(|(to, from)| to - from).collect();
    let velocities: Vec<Vec<Vec3>> = walk.windows(2).map(steps).collect();
    let mut relative = walk.clone();
    for frame in &mut relative {
        let pelvis = frame[0];
        frame[1..].iter_mut().for_each(|point| *point -= pelvis);
    }
    for (frames, words) in [(velocities, "hardly bend"), (relative, "far from the hips")] {
        let said = warnings(&open(&OpenOptions::new(), &frames).unwrap());
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn smpl_s_joints_come_back_in_their_places_whatever_it_has_for_hands() {
    // A shorter lowest bone than the average body's shows a spine that was placed afresh.
    let mut smpl22 = walk();
    smpl22.iter_mut().for_each(|frame| frame[3] = frame[0].lerp(frame[3], 0.7));
    let on_wrists = picked(&smpl22, &(0..22).chain([20, 21]).collect::<Vec<_>>());
    for given in [smpl22, on_wrists] {
        let scene = open(&OpenOptions::new(), &given).unwrap();
        assert_eq!(scene.messages().iter().any(|it| it.text().contains("repeat the wrists")), given[0].len() == 24);
        let written = scene.compile().unwrap().joint_positions(Some("smpl24"), None).unwrap();
        for joint in 0..given[0].len() {
            let path: Vec<Vec3> = written.values().chunks(3).skip(joint).step_by(24).map(Vec3::from_slice).collect();
            assert_near(&path, given.iter().map(|frame| frame[joint]), 0.005);
        }
    }
}
