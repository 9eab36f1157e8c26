//! SMPL parameters in every encoding, and under each maker's keys.

use gambol::{OpenOptions, Scene};
use glam::{Mat3, Quat, Vec3};

use super::{assert_near, open_json, path, paths, warnings};

const FRAMES: usize = 10;
/// Where SMPL's pelvis is when the translation is zero, and SMPL-X's.
const PELVIS: Vec3 = Vec3::new(0.0, -0.22, 0.03);
const PELVIS_X: Vec3 = Vec3::new(0.0, -0.35, 0.01);

/// It turns, and bends a hip, a knee and an elbow.
fn pose(frame: usize, joints: usize) -> Vec<Quat> {
    let amount = 0.3 + 0.08 * frame as f32;
    let mut pose = vec![Quat::IDENTITY; joints];
    for (joint, axis) in [(0, Vec3::Y), (1, Vec3::new(-0.6, 0.1, 0.2)), (4, Vec3::X), (19, Vec3::Y)] {
        pose[joint] = Quat::from_scaled_axis(axis * amount);
    }
    pose
}

fn axis_angles(joints: std::ops::Range<usize>) -> Vec<Vec<f32>> {
    let row =
        |frame| pose(frame, 55)[joints.clone()].iter().flat_map(|turn| turn.to_scaled_axis().to_array()).collect();
    (0..FRAMES).map(row).collect()
}

fn travel() -> Vec<Vec3> {
    (0..FRAMES).map(|frame| Vec3::new(0.03 * frame as f32, 1.15, 0.5)).collect()
}

fn listed(points: impl IntoIterator<Item = Vec3>) -> Vec<[f32; 3]> {
    points.into_iter().map(|point| point.to_array()).collect()
}

fn json(text: String) -> Scene {
    open_json(&OpenOptions::new(), &text).unwrap()
}

fn about_hips(scene: &Scene, name: &str) -> Vec<Vec3> {
    path(scene, name).iter().zip(path(scene, "Hips")).map(|(point, hips)| point - hips).collect()
}

#[test]
fn every_encoding_of_a_pose_gives_the_same_body() {
    let expected = OpenOptions::new().open_array(&axis_angles(0..24).concat(), &[FRAMES, 72]).unwrap();
    type Encode = fn(Quat, Mat3) -> Vec<f32>;
    let encodings: [(&[usize], Encode); 8] = [
        (&[24, 3], |q, _| q.to_scaled_axis().to_array().to_vec()),
        (&[24, 4], |q, _| vec![q.w, q.x, q.y, q.z]),
        (&[96], |q, _| q.to_array().to_vec()),
        (&[24, 6], |_, m| m.transpose().to_cols_array()[..6].to_vec()),
        (&[144], |_, m| m.to_cols_array()[..6].to_vec()),
        (&[24, 6], |_, m| (0..3).flat_map(|row| [m.row(row).x, m.row(row).y]).collect()),
        (&[24, 3, 3], |_, m| m.transpose().to_cols_array().to_vec()),
        (&[216], |_, m| m.transpose().to_cols_array().to_vec()),
    ];
    for (shape, encode) in encodings {
        let values: Vec<f32> =
            (0..FRAMES).flat_map(|frame| pose(frame, 24)).flat_map(|q| encode(q, Mat3::from_quat(q))).collect();
        let scene = OpenOptions::new().open_array(&values, &[&[FRAMES], shape].concat()).unwrap();
        assert_eq!(warnings(&scene), "", "{shape:?}");
        for name in ["LeftFoot", "RightHand"] {
            assert_near(&path(&scene, name), path(&expected, name), 1e-4);
        }
    }
}

#[test]
fn each_maker_s_translation_puts_the_pelvis_where_its_source_does() {
    let trans = listed(travel());
    let poses = axis_angles(0..24);
    let root = axis_angles(0..1);
    let body = axis_angles(1..22);
    let at = |pelvis: Vec3| travel().into_iter().map(move |translation| translation + pelvis);
    let in_camera = listed(travel().into_iter().map(|point| point * 3.0));

    let scaled = listed(travel().into_iter().map(|point| point * 90.0));
    let aist = json(format!(r#"{{"smpl_poses": {poses:?}, "smpl_trans": {scaled:?}, "smpl_scaling": [90]}}"#));
    assert_eq!(aist.compile().unwrap().fps(), Some(60.0));
    let amass = json(format!(r#"{{"poses": {:?}, "trans": {trans:?}, "mocap_frame_rate": 30}}"#, axis_angles(0..55)));
    let params = |transl| format!(r#"{{"global_orient": {root:?}, "body_pose": {body:?}, "transl": {transl:?}}}"#);
    let gvhmr =
        json(format!(r#"{{"smpl_params_incam": {}, "smpl_params_global": {}}}"#, params(&in_camera), params(&trans)));
    let ids: Vec<usize> = (5..5 + FRAMES).collect();
    let wham = json(format!(
        r#"{{"0": {{"pose": {poses:?}, "trans": {in_camera:?}, "pose_world": {poses:?}, "trans_world": {trans:?}, "frame_ids": {ids:?}}}}}"#
    ));
    for (scene, pelvis) in [(&aist, PELVIS), (&amass, PELVIS_X), (&gvhmr, PELVIS_X), (&wham, PELVIS)] {
        assert_eq!(warnings(scene), "");
        assert_near(&path(scene, "Hips"), at(pelvis), 1e-3);
    }

    // With only the body's joints, the model is in doubt until the flag names it.
    assert!(warnings(&json(params(&trans))).contains("--rig smplx"));
    let named = open_json(&OpenOptions::new().rig("smplx"), &params(&trans)).unwrap();
    assert_near(&path(&named, "Hips"), at(PELVIS_X), 1e-3);

    // EasyMocap turns the whole model about its origin, and writes a file for each frame.
    let folder = tempfile::tempdir().unwrap();
    for frame in 0..FRAMES {
        let unturned = [&[0.0; 3], &poses[frame][3..]].concat();
        let person =
            format!(r#"[{{"id": 0, "Rh": [{:?}], "Th": [{:?}], "poses": [{unturned:?}]}}]"#, root[frame], trans[frame]);
        std::fs::write(folder.path().join(format!("{frame:06}.json")), person).unwrap();
    }
    let easymocap = Scene::open(folder.path()).unwrap();
    assert_near(
        &path(&easymocap, "Hips"),
        (0..FRAMES).map(|frame| pose(frame, 22)[0] * PELVIS + travel()[frame]),
        1e-3,
    );
    assert_near(&about_hips(&easymocap, "LeftFoot"), about_hips(&aist, "LeftFoot"), 1e-3);
}

#[test]
fn tracks_in_a_camera_s_space_stand_up_and_keep_their_frames() {
    let camera_from_world = Quat::from_rotation_x(std::f32::consts::PI);
    let rows = |turn: Quat| Mat3::from_quat(turn).transpose().to_cols_array_2d();
    let frame = |frame: usize| {
        let pose = pose(frame, 24);
        let body: Vec<_> = pose[1..].iter().copied().map(rows).collect();
        let smpl = format!(r#"{{"global_orient": [{:?}], "body_pose": {body:?}}}"#, rows(camera_from_world * pose[0]));
        // Track 7 comes in late, and is listed before track 2.
        let (ids, smpl, camera) = match frame {
            0..4 => ("[2]", smpl, "[[0, 0, 9]]"),
            _ => ("[7, 2]", format!("{smpl}, {smpl}"), "[[2, 0, 9], [0, 0, 9]]"),
        };
        format!(r#""{frame}.jpg": {{"time": {frame}, "tid": {ids}, "smpl": [{smpl}], "camera": {camera}}}"#)
    };
    let scene = json(format!("{{{}}}", (0..FRAMES).map(frame).collect::<Vec<_>>().join(", ")));
    assert!(warnings(&scene).contains("missing from 4 of the frames"));
    for (hips, x) in paths(&scene, "Hips").iter().zip([0.0, 2.0]) {
        assert_near(hips, [camera_from_world * (PELVIS + Vec3::new(x, 0.0, 9.0)); FRAMES], 1e-3);
    }
    let upright = OpenOptions::new().open_array(&axis_angles(0..24).concat(), &[FRAMES, 72]).unwrap();
    assert_near(&about_hips(&scene, "LeftFoot")[4..], about_hips(&upright, "LeftFoot").split_off(4), 1e-3);
}

#[test]
fn a_translation_in_the_row_is_found_at_either_end() {
    let apart = json(format!(r#"{{"poses": {:?}, "trans": {:?}}}"#, axis_angles(0..24), listed(travel())));
    for lead in [0, 3] {
        let row = |(pose, at): (Vec<f32>, Vec3)| {
            let mut row = [&pose[..], &at.to_array()].concat();
            row.rotate_right(lead);
            row
        };
        let values: Vec<f32> = axis_angles(0..24).into_iter().zip(travel()).flat_map(row).collect();
        let scene = OpenOptions::new().open_array(&values, &[FRAMES, 75]).unwrap();
        assert_near(&path(&scene, "LeftFoot"), path(&apart, "LeftFoot"), 1e-4);
    }
}

#[test]
fn small_rotations_under_a_turning_root_are_not_taken_for_bones() {
    // The root's vector swings at one length, and so at one distance from each of the others.
    let row = |frame: usize| {
        let root = Quat::from_rotation_z(0.02 * frame as f32) * Vec3::Y * 2.0;
        let others = (1..24).flat_map(|joint| [0.002 * joint as f32, 0.0, 0.0]);
        root.to_array().into_iter().chain(others).collect::<Vec<_>>()
    };
    let values: Vec<f32> = (0..FRAMES).flat_map(row).collect();
    let stated = OpenOptions::new().rig("smpl-pose").open_array(&values, &[FRAMES, 72]).unwrap();
    let guessed = OpenOptions::new().open_array(&values, &[FRAMES, 72]).unwrap();
    assert_eq!(path(&guessed, "LeftFoot"), path(&stated, "LeftFoot"));
}

#[test]
fn poses_of_zeros_are_padding_or_gaps_unless_the_body_comes_to_rest_in_them() {
    let open = |rows: &[Vec<f32>]| OpenOptions::new().open_array(&rows.concat(), &[rows.len(), 72]).unwrap();
    let poses = axis_angles(0..24).split_off(1);
    let zeros = vec![vec![0.0; 72]; 4];
    let expected = path(&open(&poses), "LeftFoot");
    let mut padded = [&zeros[..], &poses, &zeros].concat();
    assert_eq!(path(&open(&padded), "LeftFoot"), expected);
    padded[8].fill(0.0);
    assert!(warnings(&open(&padded)).contains("missing from 1 of the frames"));
    assert_near(&path(&open(&padded), "LeftFoot"), expected, 0.005);

    let slight: Vec<f32> = poses[0].iter().map(|angle| angle / 4.0).collect();
    assert_eq!(path(&open(&[&zeros[..], &[slight], &poses].concat()), "Hips").len(), 5 + poses.len());
}

#[test]
fn hands_under_their_own_keys_do_not_say_which_model_it_is() {
    let (root, body, hand, trans) = (axis_angles(0..1), axis_angles(1..22), axis_angles(25..40), listed(travel()));
    let with_hands = |[left, right]: [&str; 2]| {
        let parts = format!(r#""root_orient": {root:?}, "pose_body": {body:?}, "trans": {trans:?}"#);
        json(format!(r#"{{{parts}, "{left}": {hand:?}, "{right}": {hand:?}}}"#))
    };
    assert!(warnings(&with_hands(["left_hand_pose", "right_hand_pose"])).contains("--rig smplx"));
    let inter_x = with_hands(["pose_lhand", "pose_rhand"]);
    assert_near(&path(&inter_x, "Hips"), travel().into_iter().map(|at| at + PELVIS_X), 1e-3);
}

#[test]
fn a_stated_unit_scales_the_translation_and_an_unsteady_depth_is_reported() {
    let poses = axis_angles(0..24);
    let in_cm = listed(travel().into_iter().map(|point| point * 100.0));
    let scene = json(format!(r#"{{"poses": {poses:?}, "trans": {in_cm:?}, "units": "cm"}}"#));
    assert_near(&path(&scene, "Hips"), travel().into_iter().map(|at| at + PELVIS), 1e-3);

    let depths = listed((0..FRAMES).map(|frame| Vec3::Z * (40.0 + (frame % 2) as f32)));
    let scene = json(format!(r#"{{"poses": {poses:?}, "trans": {depths:?}, "tid": 0}}"#));
    assert!(warnings(&scene).contains("distance from the camera"));
}

#[test]
fn parts_beside_whole_poses_are_used_or_reported() {
    let (poses, root, trans) = (axis_angles(0..24), axis_angles(0..1), listed(travel()));
    let whole = json(format!(r#"{{"poses": {poses:?}, "trans": {trans:?}}}"#));
    let unturned: Vec<Vec<f32>> = poses.iter().map(|pose| [&[0.0; 3], &pose[3..]].concat()).collect();
    let body: Vec<Vec<&[f32]>> = poses.iter().map(|pose| pose[3..].chunks(3).collect()).collect();
    for poses in [format!("{poses:?}"), format!("{unturned:?}"), format!("{body:?}")] {
        let scene = json(format!(r#"{{"poses": {poses}, "global_orient": {root:?}, "trans": {trans:?}}}"#));
        assert_eq!(warnings(&scene), "");
        assert_near(&path(&scene, "LeftFoot"), path(&whole, "LeftFoot"), 1e-5);
    }
    for (key, value) in [
        ("global_orient", axis_angles(1..2)),
        ("pose_hand", axis_angles(25..55)),
        ("pred_cam_t", axis_angles(0..1)),
        ("root_vel", axis_angles(0..1)),
    ] {
        assert!(warnings(&json(format!(r#"{{"poses": {poses:?}, "{key}": {value:?}}}"#))).contains(key), "{key}");
    }
}

#[test]
fn a_translation_that_may_be_the_pelvis_s_own_position_is_reported() {
    let poses = axis_angles(0..24);
    let standing = || travel().into_iter().map(|translation| translation + PELVIS);
    let doubt = warnings(&json(format!(r#"{{"poses": {poses:?}, "trans": {:?}}}"#, listed(standing()))));
    assert!(doubt.contains("root_position"), "{doubt}");
    let named = json(format!(r#"{{"poses": {poses:?}, "root_position": {:?}}}"#, listed(standing())));
    assert_eq!(warnings(&named), "");
    assert_near(&path(&named, "Hips"), standing(), 1e-4);
}

#[test]
fn motionstreamer_s_rows_are_smpl_x_s_and_another_order_is_reported() {
    let open = |rest: fn([f32; 3]) -> Vec<f32>| {
        let rows =
            axis_angles(0..24).into_iter().zip(listed(travel())).flat_map(|(pose, at)| [pose, rest(at)].concat());
        OpenOptions::new().open_array(&rows.collect::<Vec<_>>(), &[FRAMES, 85]).unwrap()
    };
    let own = open(|translation| [&translation[..], &[0.5; 10]].concat());
    assert_near(&path(&own, "Hips"), travel().into_iter().map(|at| at + PELVIS_X), 1e-3);
    assert!(warnings(&open(|translation| [&[0.5; 10], &translation[..]].concat())).contains("body's shape"));
}

#[test]
fn fingers_that_only_the_rotations_have_are_not_dropped_in_silence() {
    let joints = super::nested(&super::walk()[..FRAMES].to_vec());
    let mut poses = axis_angles(0..52);
    let with = |poses: &[Vec<f32>]| warnings(&json(format!(r#"{{"joints": {joints:?}, "poses": {poses:?}}}"#)));
    assert_eq!(with(&poses), "");
    poses.iter_mut().for_each(|pose| pose[66..].fill(0.2));
    assert!(with(&poses).contains("--rig smpl-pose"));
}

fn measured(scene: &Scene) -> gambol::Measurements {
    gambol::Trajectories::of(scene).unwrap().measure(None).unwrap()
}

#[test]
fn fingers_of_zeros_do_not_change_the_measures() {
    let acceleration = |joints: usize| {
        let text = format!(r#"{{"poses": {:?}, "trans": {:?}}}"#, axis_angles(0..joints), listed(travel()));
        measured(&json(text)).rows()[0].acceleration_m_s2
    };
    assert_eq!(acceleration(52), acceleration(22));
}

#[test]
fn heights_on_an_average_body_say_that_the_file_s_shape_is_left_out() {
    let aloft = listed(travel().into_iter().map(|at| at + Vec3::Y * 0.3));
    for (beta, is_left_out) in [(0.0, false), (1.5, true)] {
        let scene = json(format!(r#"{{"poses": {:?}, "trans": {aloft:?}, "betas": [{beta}]}}"#, axis_angles(0..24)));
        let says = |messages: &[gambol::Message]| messages.iter().any(|it| it.text().contains("average body"));
        assert_eq!(says(measured(&scene).messages()), is_left_out);
        assert_eq!(says(gambol::Check::new().run(&scene).unwrap().notes()), is_left_out);
    }
}

#[test]
fn feet_are_checked_for_sliding_where_the_floor_is_not_at_zero() {
    let faults = |metres_a_frame: f32| {
        let trans = listed((0..60).map(|frame| Vec3::new(metres_a_frame * frame as f32, 1.9, 0.0)));
        let dance = json(format!(r#"{{"smpl_poses": {:?}, "smpl_trans": {trans:?}}}"#, [[0.01; 72]; 60]));
        gambol::Check::new().run(&dance).unwrap().faults().iter().map(|fault| fault.kind).collect::<Vec<_>>()
    };
    assert!(faults(0.0).is_empty());
    assert_eq!(faults(0.01), ["foot-slide"; 2]);
}
