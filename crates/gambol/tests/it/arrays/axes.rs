//! The up axis, the unit and the floor.

use std::f32::consts::{FRAC_PI_2, PI};

use gambol::{OpenOptions, Render, Scene};
use glam::{Mat3, Quat, Vec3};

use super::{Frames, assert_is, in_order, moved, open, path, walk, warnings};
use crate::walker::{self, index};

/// A second in which the walker stays in place, in a posture, and only waves its forearms.
fn holding(root: Quat, arms: f32, ankles: f32) -> Vec<walker::Frame> {
    let mut frames = walker::walk(1);
    for frame in &mut frames {
        frame[0] = (Vec3::ZERO, root);
        for (side, sign) in [("Left", 1.0), ("Right", -1.0)] {
            frame[index(&format!("{side}Arm"))].1 = Quat::from_rotation_z(arms * sign);
            for (joint, angle) in [("UpLeg", -0.05), ("Leg", 0.1), ("Foot", ankles)] {
                frame[index(&format!("{side}{joint}"))].1 = Quat::from_rotation_x(angle);
            }
        }
        let lowest = walker::world(frame).iter().map(|joint| joint.0.y).fold(f32::MAX, f32::min);
        frame[0].0.y = 0.04 - lowest;
    }
    frames
}

/// In `smpl22`'s order. The body is written standing and then turned, so that the writer has no axis to guess.
fn posture(turn: Quat, arms: f32, ankles: f32) -> Frames {
    let frames = moved(&in_order(&holding(Quat::IDENTITY, arms, ankles), "smpl22"), |point| turn * point);
    let lowest = frames.iter().flatten().map(|point| point.y).fold(f32::MAX, f32::min);
    let pelvis = frames[0][0];
    moved(&frames, |point| point - pelvis.with_y(lowest - 0.03))
}

fn centred(frames: &Frames) -> Frames {
    frames.iter().map(|frame| frame.iter().map(|point| point - frame[0]).collect()).collect()
}

#[test]
fn turned_shifted_scaled_and_centred_motions_come_out_right_or_with_a_warning() {
    // Feet that bear no weight point down by about 40° more.
    let motions = [
        ("walking", walk()),
        ("standing", posture(Quat::IDENTITY, -1.3, 0.0)),
        ("on its back", posture(Quat::from_rotation_x(-FRAC_PI_2), -1.3, 0.7)),
        ("on its front", posture(Quat::from_rotation_x(FRAC_PI_2), -1.3, 1.0)),
        ("on its hands", posture(Quat::from_rotation_x(PI), 1.4, 0.0)),
    ];
    let mut state = 15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let ups = [Vec3::Y, Vec3::Y, Vec3::Z, Vec3::NEG_Y, Vec3::X, Vec3::NEG_Z, Vec3::NEG_X];
    let mut silent = 0;
    for round in 0..1000 {
        let (name, truth) = &motions[round % motions.len()];
        let up = ups[below(ups.len())];
        let turn = Quat::from_rotation_arc(Vec3::Y, up) * Quat::from_rotation_y((below(24) as f32 * 15.0).to_radians());
        let mut shift = Vec3::from_array([(); 3].map(|()| below(400) as f32 / 100.0 - 2.0));
        let scale = [1.0, 1.0, 100.0, 1000.0, 39.37, 7.0][below(6)];
        let placing = below(4);
        shift *= [Vec3::ZERO, Vec3::ZERO, Vec3::new(1.0, 0.0, 1.0), Vec3::ONE][placing];
        let data = if placing == 0 { centred(truth) } else { truth.clone() };
        let scene = open(&OpenOptions::new(), &moved(&data, |point| turn * (point + shift) * scale)).unwrap();
        let rise = path(&scene, "Head")[0].y - path(&scene, "LeftFoot")[0].y;
        let depth = path(&scene, "LeftToeBase")[0].y - path(&scene, "LeftFoot")[0].y;
        let is_right = (rise - (truth[0][15].y - truth[0][7].y)).abs() < 0.08
            && (depth - (truth[0][10].y - truth[0][7].y)).abs() < 0.02;
        let is_silent = warnings(&scene).is_empty();
        let case = format!("{name}, {up} up, turned {turn}, shifted {shift}, scaled {scale}, placing {placing}");
        assert!(is_right || !is_silent, "{case}");
        // A warning is no excuse where the data leaves no doubt.
        let is_upright = round % motions.len() < 2;
        assert!(is_right || !(is_upright && up == Vec3::Y), "{case}");
        assert!(is_right || !(matches!(placing, 1 | 2) && (up == Vec3::Y || is_upright && up == Vec3::Z)), "{case}");
        silent += usize::from(is_silent);
    }
    assert!(silent > 150, "only {silent} came without a warning");
}

#[test]
fn a_body_that_stands_at_the_origin_is_not_laid_on_the_planes_beside_it() {
    let standing = posture(Quat::IDENTITY, -1.3, 0.0);
    for frames in [centred(&standing), centred(&walk()), moved(&standing, |point| point + Vec3::Y * 0.3)] {
        assert_is(&open(&OpenOptions::new(), &frames).unwrap(), &frames);
    }
}

#[test]
fn a_doubt_names_both_axes_and_the_flag_ends_it() {
    let lying = centred(&posture(Quat::from_rotation_x(FRAC_PI_2), -1.3, 1.0));
    let doubt = warnings(&open(&OpenOptions::new(), &lying).unwrap());
    assert!(doubt.contains("--up y") && doubt.contains("--up z"), "{doubt}");
    assert_is(&open(&OpenOptions::new().up("y"), &lying).unwrap(), &lying);
    // Its feet bear no weight, so the rig's own axis is the better guess.
    assert!(doubt.contains("took Y as up"), "{doubt}");
}

#[test]
fn up_turns_a_bvh_and_a_model_but_not_the_character_under_a_motion() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let handstand = holding(Quat::from_rotation_x(PI), 1.4, 0.0);
    let head = walker::world(&handstand[0])[index("Head")].0;
    let handstand = file("handstand.bvh", walker::bvh(&handstand));
    assert!(warnings(&Scene::open(&handstand).unwrap()).contains("--up"));
    let stated = OpenOptions::new().up("y").open(&handstand).unwrap();
    assert!(path(&stated, "Head")[0].distance(head) < 1e-3 && warnings(&stated).is_empty());

    let mut z_up = walker::walk(1);
    let turn = Quat::from_rotation_x(FRAC_PI_2);
    z_up.iter_mut().for_each(|frame| frame[0] = (turn * frame[0].0, turn * frame[0].1));
    let character = file("character.bvh", walker::bvh(&walker::walk(1)));
    let both = OpenOptions::new().up("z").open_all([character, file("z.bvh", walker::bvh(&z_up))]).unwrap();
    assert!(path(&both, "Head").iter().zip(path(&both, "LeftFoot")).all(|(head, foot)| head.y - foot.y > 1.2));

    let spike = file("spike.obj", "v 0 0 0\nv 1 0 0\nv 0 0 5\nf 1 2 3\n".to_owned());
    let turned = OpenOptions::new().up("z").open(spike).unwrap();
    assert!((turned.compile().unwrap().player().unwrap().bounds().unwrap().max().y - 5.0).abs() < 1e-5);
}

#[test]
fn the_floor_is_drawn_where_the_data_has_it_or_else_a_note_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let drawn = |frames: &Frames| {
        let stage = open(&OpenOptions::new(), frames).unwrap().compile().unwrap();
        let output = folder.path().join("picture.png");
        let rendered = Render::new().size(48, 48).write(&stage, &output).unwrap();
        let is_moved = rendered.messages().iter().any(|message| message.text().contains("no floor at height 0"));
        (std::fs::read(output).unwrap(), is_moved)
    };
    let lifted = |height: f32| drawn(&moved(&walk(), |point| point + Vec3::Y * height));
    let (on_it, is_moved) = lifted(0.0);
    assert!(!is_moved);
    for height in [-0.2, 0.3] {
        let (picture, is_moved) = lifted(height);
        assert!(picture != on_it && !is_moved);
    }
    assert!(drawn(&centred(&walk())).1);
}

#[test]
fn a_floor_that_is_drawn_under_a_body_is_under_its_briefest_stand() {
    // The hips are pinned at the origin. After a tenth of a second of standing, the legs are held out in front.
    let mut frames = holding(Quat::IDENTITY, -1.3, 0.0);
    for frame in &mut frames[6..] {
        for thigh in ["LeftUpLeg", "RightUpLeg"] {
            frame[index(thigh)].1 = Quat::from_rotation_x(-0.9);
        }
    }
    let frames: Vec<_> = frames.iter().chain(&frames[6..]).cloned().collect();
    let scene = open(&OpenOptions::new().up("y"), &centred(&in_order(&frames, "smpl22"))).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let rendered = Render::new().size(16, 16).write(&scene.compile().unwrap(), folder.path().join("a.png")).unwrap();
    let said = rendered.messages().iter().find_map(|message| message.text().split_once("lowest, at ")).unwrap().1;
    let below_ankle = path(&scene, "LeftFoot")[0].y - said.trim_end_matches(" m").parse::<f32>().unwrap();
    assert!((0.02..0.12).contains(&below_ankle), "{said}");
}

#[test]
fn a_motion_with_no_floor_stands_its_character_on_the_ground() {
    // AIST++'s dancers are some way above the origin of its cameras.
    let text = format!(r#"{{"smpl_poses": {:?}, "smpl_trans": [0, 190, 0], "smpl_scaling": 100}}"#, [[0.0; 72]; 3]);
    let dance = super::open_json(&OpenOptions::new(), &text).unwrap();
    let character = walker::open("walk.bvh", &walker::bvh(&walker::walk(1)));
    let dancer = OpenOptions::new().retarget(&character, &[("dance", &dance)]).unwrap();
    assert!(path(&dance, "LeftFoot")[0].y > 0.7 && path(&dancer, "LeftFoot")[0].y < 0.2);
}

#[test]
fn picture_coordinates_are_never_taken_for_metres() {
    // MediaPipe's order, from COCO's and the toes.
    let coco = in_order(&walker::walk(2), "coco");
    let order =
        [0, 1, 1, 1, 2, 2, 2, 3, 4, 0, 0, 5, 6, 7, 8, 9, 10, 9, 10, 9, 10, 9, 10, 11, 12, 13, 14, 15, 16, 15, 16];
    let landmarks = |(coco, smpl): (&Vec<Vec3>, Vec<Vec3>)| {
        let hips = coco[11].midpoint(coco[12]);
        let points = order.iter().map(|&joint| coco[joint]).chain([smpl[10], smpl[11]]);
        points.map(|point| Mat3::from_rotation_x(PI) * (point - hips)).collect()
    };
    let world: Frames = coco.iter().zip(walk()).map(landmarks).collect();
    let options = OpenOptions::new();
    let in_metres = open(&options, &world).unwrap();
    assert_eq!(warnings(&in_metres), "");
    let with_visibility: Vec<f32> = world.iter().flatten().flat_map(|point| point.extend(0.9).to_array()).collect();
    let flat_rows = options.open_array(&with_visibility, &[world.len(), 132]).unwrap();
    assert_eq!(path(&flat_rows, "LeftHand"), path(&in_metres, "LeftHand"));

    let pixels = moved(&world, |point| point * 400.0 + Vec3::new(960.0, 540.0, 0.0));
    let scaled = open(&options, &pixels).unwrap();
    assert!(warnings(&scaled).contains("pixels"));
    assert!((1.3..1.6).contains(&(path(&scaled, "Head")[0].y - path(&scaled, "LeftFoot")[0].y)));
    let normalised = moved(&pixels, |point| point / Vec3::new(1920.0, 1080.0, 1920.0));
    assert!(open(&options, &normalised).unwrap_err().to_string().contains("pose_world_landmarks"));
    // Scripts often keep only the limbs, by name.
    let names =
        ["shoulder", "elbow", "wrist", "hip", "knee", "ankle"].map(|it| [format!("left_{it}"), format!("right_{it}")]);
    let limbs: Frames = normalised.iter().map(|frame| [&frame[11..17], &frame[23..29]].concat()).collect();
    let text = format!(r#"{{"joints": {:?}, "names": {:?}}}"#, super::nested(&limbs), names.concat());
    assert!(super::open_json(&options, &text).unwrap_err().to_string().contains("pose_world_landmarks"));
    let with_confidence = moved(&coco, |point| Vec3::new(300.0 + 200.0 * point.x, 500.0 - 200.0 * point.y, 2.0));
    assert!(open(&options.rig("coco"), &with_confidence).unwrap_err().to_string().contains("picture"));
}
