//! Rigging, on a figure whose joints are known from how it was built.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use gambol::{Bake, OpenOptions, Rigging, Rotation, Scene, Space};
use glam::{Affine3A, Quat, Vec3};

use crate::corpus::{repository, sample};

const HEIGHT: f32 = 1.8;

fn clay(variables: &[(&str, &str)]) -> Scene {
    let options = variables.iter().fold(OpenOptions::new(), |options, (name, value)| options.set(*name, *value));
    options.open(sample("source/clay.kdl")).unwrap()
}

/// The limbs' joints that the clay figure was built about, for an angle of its arms.
fn built_joints(droop: f32) -> Vec<(String, Vec3)> {
    let shoulder = Vec3::new(0.19, 1.46, 0.0);
    let along = Quat::from_rotation_z(-droop.to_radians()) * Vec3::X;
    let arm = [("Arm", shoulder), ("ForeArm", shoulder + 0.3 * along), ("Hand", shoulder + 0.56 * along)];
    let leg = [("UpLeg", 0.94), ("Leg", 0.5), ("Foot", 0.08)].map(|(name, y)| (name, Vec3::new(0.095, y, 0.0)));
    let both = |(name, at): (&str, Vec3)| [(format!("Left{name}"), at), (format!("Right{name}"), at.with_x(-at.x))];
    arm.into_iter().chain(leg).flat_map(both).collect()
}

fn rigged(mut scene: Scene) -> Scene {
    scene.rig(&Rigging::new()).unwrap();
    scene
}

fn at(scene: &Scene, time: f64, name: &str) -> Vec3 {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.nodes().find(|node| node.name() == name).expect(name).position().to_array().into()
}

fn vertices(scene: &Scene, time: f64) -> Vec<Vec3> {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.vertices().into_iter().map(|point| point.to_array().into()).collect()
}

fn farthest(a: &[Vec3], b: &[Vec3]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

/// Writes a scene's triangles as an OBJ file: moved, with those that `keeps` alone, and with no vertex shared.
fn write_soup(scene: &Scene, path: &Path, moved: Affine3A, keeps: impl Fn(usize) -> bool) -> PathBuf {
    let points = vertices(scene, 0.0);
    let mut text = String::new();
    let triangles = scene.compile().unwrap().player().unwrap().triangles();
    for (_, triangle) in triangles.iter().enumerate().filter(|&(number, _)| keeps(number)) {
        for point in triangle.map(|corner| moved.transform_point3(points[corner as usize])) {
            writeln!(text, "v {} {} {}", point.x, point.y, point.z).unwrap();
        }
        text += "f -3 -2 -1\n";
    }
    std::fs::write(path, text).unwrap();
    path.to_owned()
}

/// Each joint is within 3% of the height of where it was built, and they are within half that on average.
#[track_caller]
fn assert_joints(scene: &Scene, droop: f32, moved: Affine3A) {
    let mut total = 0.0;
    for (name, built) in built_joints(droop) {
        let found = moved.inverse().transform_point3(at(scene, 0.0, &name));
        assert!(found.distance(built) < 0.03 * HEIGHT, "{name} is at {found}, not {built}, with arms at {droop}°");
        total += found.distance(built);
    }
    assert!(total / 12.0 < 0.015 * HEIGHT, "{}", total / 12.0);
}

fn said(scene: &Scene) -> String {
    scene.messages().iter().map(|message| format!("{message}\n")).collect()
}

/// The vertices at rest, and with one joint turned.
fn turned(scene: &Scene, joint: &str, turn: Rotation) -> Vec<(Vec3, Vec3)> {
    let mut posed = scene.clone();
    posed.set_rotation(posed.find(joint).unwrap(), Space::Parent, turn).unwrap();
    vertices(scene, 0.0).into_iter().zip(vertices(&posed, 0.0)).collect()
}

#[test]
fn joints_are_found_in_a_t_pose_and_in_a_poses_and_no_vertex_moves() {
    for droop in [0.0, 35.0, 60.0] {
        let bare = clay(&[("droop", &droop.to_string())]);
        let scene = rigged(bare.clone());
        assert_joints(&scene, droop, Affine3A::IDENTITY);
        assert!(said(&scene).contains("52 joints (5 fingers on each hand)"), "{}", said(&scene));
        assert!(farthest(&vertices(&bare, 0.0), &vertices(&scene, 0.0)) < 1e-5);
    }
}

#[test]
fn a_soup_with_holes_is_rigged_in_any_orientation_and_unit() {
    let folder = tempfile::tempdir().unwrap();
    let turns = [Quat::from_rotation_x(90_f32.to_radians()), Quat::from_euler(glam::EulerRot::XYZ, 2.5, 0.7, -1.1)];
    for (turn, scale) in turns.into_iter().zip([100.0, 0.02]) {
        let moved =
            Affine3A::from_scale_rotation_translation(Vec3::splat(scale), turn, Vec3::new(3.0, -2.0, 1.0) * scale);
        let path = write_soup(&clay(&[]), &folder.path().join("soup.obj"), moved, |triangle| triangle % 23 != 0);
        assert_joints(&rigged(Scene::open(path).unwrap()), 35.0, moved);
    }
}

#[test]
fn a_skirt_and_a_sword_hide_no_joint_and_the_sword_stays_rigid_in_its_hand() {
    let scene = rigged(clay(&[("skirt", "true"), ("sword", "true")]));
    assert_joints(&scene, 35.0, Affine3A::IDENTITY);
    let wrist = at(&scene, 0.0, "RightHand");
    let point = turned(&scene, "RightHand", Rotation::y(40.0)).into_iter().filter(|(rest, _)| rest.z > 0.7);
    let turn = Quat::from_rotation_y(40_f32.to_radians());
    let errors: Vec<f32> = point.map(|(rest, posed)| posed.distance(wrist + turn * (rest - wrist))).collect();
    assert!(!errors.is_empty() && errors.iter().all(|&error| error < 1e-3), "{errors:?}");
}

#[test]
fn a_joint_turns_what_is_beyond_it_rigidly_and_leaves_the_rest_still() {
    type Region = fn(Vec3) -> bool;
    let scene = rigged(clay(&[("droop", "0")]));
    let cases: [(&str, Region, Region); 5] = [
        ("LeftArm", |at| at.x > 0.3, |at| at.x < 0.1 || at.y < 1.3),
        ("RightForeArm", |at| at.x < -0.58, |at| at.x > -0.4),
        ("LeftUpLeg", |at| at.x > 0.0 && at.y < 0.7, |at| at.y > 1.1 || (at.x < 0.0 && at.y < 0.7)),
        ("Head", |at| at.y > 1.66, |at| at.y < 1.5),
        (
            "LeftHandMiddle1",
            |at| at.x > 0.9 && (0.0..0.024).contains(&at.z),
            |at| at.x < 0.8 || (at.x > 0.89 && at.z > 0.026),
        ),
    ];
    for (joint, follows, stays) in cases {
        let pivot = at(&scene, 0.0, joint);
        let turn = Quat::from_rotation_z(50_f32.to_radians());
        let pairs = turned(&scene, joint, Rotation::z(50.0));
        assert!(pairs.iter().any(|pair| follows(pair.0)));
        for (rest, posed) in pairs {
            assert!(
                !follows(rest) || posed.distance(pivot + turn * (rest - pivot)) < 2e-3,
                "{joint} leaves {rest} behind"
            );
            assert!(!stays(rest) || posed.distance(rest) < 2e-3, "{joint} drags {rest} to {posed}");
        }
    }
}

#[test]
fn saved_joints_make_the_same_rig_and_a_corrected_line_outranks_what_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("joints.kdl");
    let baked = |rigging: Rigging| {
        let mut scene = clay(&[]);
        scene.rig(&rigging).unwrap();
        Bake::new().write(&scene, folder.path().join("rigged.glb")).unwrap();
        (std::fs::read(folder.path().join("rigged.glb")).unwrap(), scene)
    };
    let (first, found) = baked(Rigging::new().save_joints(&file));
    assert!(first == baked(Rigging::new().joints(&file)).0);

    std::fs::write(&file, "gambol-joints 1\nLeftLeg 0.1 0.55 0.02\n").unwrap();
    let (_, corrected) = baked(Rigging::new().joints(&file));
    assert!(at(&corrected, 0.0, "LeftLeg").distance(Vec3::new(0.1, 0.55, 0.02)) < 1e-6);
    assert!(at(&corrected, 0.0, "RightLeg").distance(at(&found, 0.0, "RightLeg")) < 1e-6);
}

#[test]
fn arms_against_the_sides_are_refused_and_then_rigged_from_their_joints() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("joints.kdl");
    let mut scene = clay(&[("droop", "93")]);
    let fault = scene.rig(&Rigging::new().save_joints(&file)).unwrap_err().to_string();
    assert!(fault.contains("no two arms") && fault.contains("joints.kdl has a first guess"), "{fault}");
    assert!(scene.find("Hips").is_err() && std::fs::read_to_string(&file).unwrap().contains("RightFoot"));

    let lines = built_joints(93.0).into_iter().map(|(name, at)| format!("{name} {} {} {}\n", at.x, at.y, at.z));
    std::fs::write(&file, format!("gambol-joints 1\n{}", lines.collect::<String>())).unwrap();
    scene.rig(&Rigging::new().joints(&file)).unwrap();
    assert_joints(&scene, 93.0, Affine3A::IDENTITY);
}

#[test]
fn what_is_no_humanoid_is_refused_with_the_reason() {
    let table = "box 1.6 0.06 0.9 y=0.75; for x -0.7 0.7 { for z -0.4 0.4 { box 0.07 0.75 0.07 x=x y=0.37 z=z; }; }";
    let scarecrow = "capsule y=1 radius=0.15 height=2; capsule y=1.5 axis=x radius=0.05 height=1.6";
    for (text, reason) in
        [(table, "cannot be rigged"), (scarecrow, "no two legs"), ("sphere", "no two legs"), ("plane", "no two legs")]
    {
        let fault = Scene::parse(&format!("gambol 1\n{text}")).unwrap().rig(&Rigging::new()).unwrap_err().to_string();
        assert!(fault.contains(reason) && fault.contains("--joints FILE"), "{text}: {fault}");
    }
    for (mut scene, reason) in
        [(Scene::new(), "no surface"), (Scene::open(sample("hero.glb")).unwrap(), "a skin already")]
    {
        assert!(scene.rig(&Rigging::new()).unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn a_faulty_joints_file_is_an_error_at_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("joints.kdl");
    let mut scene = clay(&[]);
    for (text, line, cause) in [
        ("Hips 0 1 0", 1, "starts with `gambol-joints 1`"),
        ("gambol-joints 2", 1, "version 2"),
        ("gambol-joints 1\nLeftArn 0 1 0", 2, "did you mean \"LeftArm\""),
        ("gambol-joints 1\nHips 0 1", 2, "three numbers"),
        ("gambol-joints 1\nHips 0 1 0\nHips 0 1 0", 3, "twice"),
        ("gambol-joints 1\nHips 0 98 0", 2, "far outside"),
        ("gambol-joints 1\nHips 0 1 0\nSpine 0 1 0", 3, "in one place"),
    ] {
        std::fs::write(&file, text).unwrap();
        let fault = scene.rig(&Rigging::new().joints(&file)).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
        assert_eq!(fault.messages()[0].position().map(|(line, _)| line), Some(line), "{fault}");
    }
}

#[test]
fn a_bare_mesh_is_rigged_on_the_way_to_a_motion_from_files_from_rust_and_in_a_scene() {
    let [mesh, walk] = ["clay.glb", "walk.bvh"].map(|name| repository().join("examples/people").join(name));
    let opened = OpenOptions::new().open_all([&mesh, &walk]).unwrap();
    assert!(said(&opened).contains("clay.glb has no skeleton, and was rigged"), "{}", said(&opened));
    let mut explicit = rigged(Scene::open(&mesh).unwrap());
    explicit.add_motion("walk", &Scene::open(&walk).unwrap()).unwrap();
    let expected = vertices(&explicit, 0.7);
    assert!(farthest(&expected, &vertices(&explicit, 0.0)) > 0.3);
    assert!(farthest(&expected, &vertices(&opened, 0.7)) < 1e-5);

    let mut added = Scene::open(&mesh).unwrap();
    added.add_motion("walk", &Scene::open(&walk).unwrap()).unwrap();
    assert!(farthest(&expected, &vertices(&added, 0.7)) < 1e-5);
    for rig in ["", "rig"] {
        let text = format!("gambol 1\nimport {mesh:?} x=2 {{\n{rig}\nclip walk file={walk:?}\nplay walk\n}}");
        let moved: Vec<Vec3> =
            vertices(&Scene::parse(&text).unwrap(), 0.7).iter().map(|at| at - 2.0 * Vec3::X).collect();
        assert!(farthest(&expected, &moved) < 1e-3);
    }
}
