//! Robots, declared limits and quadrupeds. `.ci/checks/robots.py` also replays the sample robot in MuJoCo.

use std::f32::consts::FRAC_PI_2;
use std::fs;
use std::path::{Path, PathBuf};

use gambol::{Bake, OpenOptions, Scene};

use crate::corpus::{repository, sample};
use crate::ik::{is_near, place};

fn seed(name: &str) -> PathBuf {
    repository().join("fuzz/seeds").join(name)
}

fn tin() -> PathBuf {
    repository().join("examples/robots/tin.xml")
}

fn file(folder: &Path, name: &str, text: &str) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

fn at(scene: &Scene, time: f64, name: &str) -> [f32; 3] {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    place(&player, name)
}

/// The header and the rows of a scene's table, with the warnings that writing it gave.
fn table(scene: &Scene) -> (Vec<String>, Vec<Vec<f64>>, String) {
    let folder = tempfile::tempdir().unwrap();
    let messages = Bake::new().write(scene, folder.path().join("out.csv")).unwrap();
    let text = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    let header = text.lines().next().unwrap().split(',').map(str::to_owned).collect();
    let rows = text.lines().skip(1).map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    (header, rows, messages.iter().map(ToString::to_string).collect())
}

fn said(scene: &Scene) -> String {
    scene.messages().iter().map(ToString::to_string).collect()
}

#[test]
fn a_urdf_arm_takes_the_closed_form_pose_from_a_table_in_any_form() {
    let folder = tempfile::tempdir().unwrap();
    let named = format!("grip,elbow,shoulder,oppose\n0.1,{FRAC_PI_2},0,-0.1");
    let bare = format!("0 {FRAC_PI_2} 0.1 -0.1");
    let timed = format!("# t,a,b,c,d\n5,0,{FRAC_PI_2},0.1,-0.1\n6,0,1,0,0");
    for text in [named, bare, timed] {
        let scene =
            OpenOptions::new().open_all([seed("urdf/arm.urdf"), file(folder.path(), "pose.csv", &text)]).unwrap();
        // The upper arm lies along the robot's Y, which is -Z here, and the forearm points up.
        assert!(is_near(at(&scene, 0.0, "finger"), [0.0, 1.4, -0.4], 1e-5), "{text}");
        assert_eq!(table(&scene).0, ["time", "shoulder", "elbow", "grip", "oppose"]);
    }
    // A joint that cannot be at zero rests at its nearest limit.
    assert!((table(&Scene::open(seed("urdf/arm.urdf")).unwrap()).1[0][2] - 0.5).abs() < 1e-6);
}

#[test]
fn mjcf_anchors_references_and_balls_come_back_out_as_they_went_in() {
    let folder = tempfile::tempdir().unwrap();
    let values = [0.25, 120_f64.to_radians(), 0.96, 0.0, 0.0, 0.28];
    let pose = file(folder.path(), "pose.csv", &values.map(|value| value.to_string()).join(","));
    let scene = OpenOptions::new().open_all([seed("xml/pendulum.xml"), pose]).unwrap();
    // A quarter turn past its reference, about an anchor at a height of 1.5, on a rail along the robot's Y.
    assert!(is_near(at(&scene, 0.0, "bob"), [0.0, 1.5, 0.45], 1e-5), "{:?}", at(&scene, 0.0, "bob"));
    assert!(table(&scene).1[0][1..].iter().zip(values).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
fn meshes_are_found_in_packages_and_includes_and_a_missing_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    file(folder.path(), "pkg/meshes/flat.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    fs::copy(seed("stl/binary.stl"), folder.path().join("pkg/meshes/tall.STL")).unwrap();
    let visual =
        |name: &str| format!("<visual><geometry><mesh filename='package://other/meshes/{name}'/></geometry></visual>");
    let link = ["flat.obj", "tall.STL", "gone.stl"].map(visual).concat();
    let urdf =
        file(folder.path(), "pkg/urdf/a.urdf", &format!("<robot name='a'><link name='base'>{link}</link></robot>"));
    let scene = Scene::open(urdf).unwrap();
    assert_eq!(scene.summary().triangles, 2);
    assert!(said(&scene).contains("gone.stl"));

    file(
        folder.path(),
        "pkg/parts/arm.xml",
        "<mujocoinclude><body name='arm' pos='0 0 1'><geom mesh='tall' type='mesh'/></body></mujocoinclude>",
    );
    let main = "<mujoco><compiler meshdir='meshes'/><asset><mesh file='tall.STL'/></asset>\
        <worldbody><body pos='2 0 0'><include file='parts/arm.xml'/></body></worldbody></mujoco>";
    let scene = Scene::open(file(folder.path(), "pkg/main.xml", main)).unwrap();
    assert!(is_near(at(&scene, 0.0, "arm"), [2.0, 1.0, 0.0], 1e-6) && scene.summary().triangles == 1);
}

#[test]
fn faults_in_descriptions_and_tables_name_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    let deep = format!("<mujoco>{}", "<body>".repeat(50_000));
    for (text, cause) in [
        ("<mujoco>\n<worldbody><body pos='1 2'/></worldbody></mujoco>", "bad.xml:2"),
        ("<mujoco><worldbody><body childclass='leg'/></worldbody></mujoco>", "no default class \"leg\""),
        ("<mujoco><include file='bad.xml'/></mujoco>", "more than once"),
        ("<mujoco><worldbody><replicate count='2'/></worldbody></mujoco>", "not supported"),
        ("<robot><link name='a'/><joint name='j'><parent link='a'/><child link='b'/></joint></robot>", "no link \"b\""),
        ("<robot xmlns:xacro='urn:xacro'><xacro:leg/></robot>", "xacro"),
        ("<svg/>", "neither URDF nor MJCF"),
        (&deep, "nested deeper"),
    ] {
        let error = Scene::open(file(folder.path(), "bad.xml", text)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for (text, cause) in
        [("0,0,0,0,0,0", "unit quaternion"), ("0,0,1,0,0,0\n0,0,1", "3 cells"), ("1,2", "has 6 columns")]
    {
        let inputs = [seed("xml/pendulum.xml"), file(folder.path(), "bad.csv", text)];
        let error = OpenOptions::new().open_all(inputs).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_robot_walks_within_its_limits_whatever_its_links_are_called() {
    let folder = tempfile::tempdir().unwrap();
    // The sides' names are swapped, and the knees are narrowed to 40 degrees.
    let text =
        fs::read_to_string(tin()).unwrap().replace("left", "LEFT").replace("right", "left").replace("0 145", "0 40");
    let scene = OpenOptions::new().open_all([file(folder.path(), "odd.xml", &text), sample("walk.bvh")]).unwrap();
    let (header, rows, warnings) = table(&scene);
    let knee = header.iter().position(|name| name == "LEFT_knee").unwrap();
    let most = rows.iter().map(|row| row[knee]).fold(0.0, f64::max);
    assert!((39_f64.to_radians()..=40_f64.to_radians()).contains(&most) && warnings.is_empty(), "{most} {warnings}");
    assert!(rows[rows.len() - 1][1] - rows[0][1] > 1.0, "it walks along its own X");
    // A foot's origin is on its sole.
    for time in [0.0, 0.4, 0.9, 1.5] {
        let lower = at(&scene, time, "LEFT_foot")[1].min(at(&scene, time, "left_foot")[1]);
        assert!((-0.002..0.02).contains(&lower), "{lower} at {time}");
    }
}

#[test]
fn a_shoulder_s_offset_hinge_is_not_taken_for_the_elbow_of_an_arm_with_no_wrist() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(tin()).unwrap();
    // The shoulders roll 9 cm down the arm from where they pitch.
    let offset = text.replace("0.01 0\">", "0.01 -0.09\">");
    let [plain, offset] = [text, offset].map(|text| {
        let scene = OpenOptions::new().open_all([file(folder.path(), "tin.xml", &text), sample("walk.bvh")]).unwrap();
        assert!(said(&scene).contains("left arm: left_upper_arm, left_forearm"), "{}", said(&scene));
        let (header, rows, _) = table(&scene);
        let elbow = header.iter().position(|name| name == "left_elbow").unwrap();
        rows.iter().map(|row| row[elbow].to_degrees()).sum::<f64>() / rows.len() as f64
    });
    assert!(plain < -10.0 && (plain - offset).abs() < 5.0, "{plain} {offset}");
}

#[test]
fn a_robot_that_holds_a_pose_does_not_start_wound_up() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(sample("dance.bvh")).unwrap();
    let (skeleton, motion) = text.split_once("Frames:").unwrap();
    // A frame of the dance with its joints' angles trebled, which takes the arms to the ends of their ranges.
    let values = motion.lines().nth(2 + 45).unwrap().split_whitespace().map(|value| value.parse::<f32>().unwrap());
    let row: Vec<String> =
        values.enumerate().map(|(k, value)| (if k < 6 { value } else { 3.0 * value }).to_string()).collect();
    let held = format!("{skeleton}Frames: 10\nFrame Time: 0.04\n{}", (row.join(" ") + "\n").repeat(10));
    let (_, rows, _) = table(&OpenOptions::new().open_all([tin(), file(folder.path(), "held.bvh", &held)]).unwrap());
    let drift = rows[0].iter().zip(&rows[9]).skip(1).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(drift < 0.1, "a joint turns {drift} rad");
}

/// The sample robot's file, edited, with a clip that claps at 1.35 s and has its left hand at its face at 3.2 s.
fn applauding(edit: impl Fn(String) -> String) -> Scene {
    let folder = tempfile::tempdir().unwrap();
    let robot = file(folder.path(), "tin.xml", &edit(fs::read_to_string(tin()).unwrap()));
    OpenOptions::new().open_all([robot, repository().join("examples/people/applause.bvh")]).unwrap()
}

fn distance(scene: &Scene, time: f64, [a, b]: [&str; 2]) -> f32 {
    glam::Vec3::from(at(scene, time, a)).distance(at(scene, time, b).into())
}

#[test]
fn a_robot_with_no_wrists_claps_even_with_one_stiff_shoulder() {
    for yaw in ["-110 110", "-25 25"] {
        let scene = applauding(|text| text.replacen("-110 110", yaw, 1));
        // Ellipsoids with radii from 2 to 4.5 cm touch when their middles are from 4 to 9 cm apart.
        let apart = distance(&scene, 1.35, ["left_hand", "right_hand"]);
        assert!((0.03..0.09).contains(&apart), "{apart} with a yaw of {yaw}");
        assert!(!said(&scene).contains("short of its right hand"), "{}", said(&scene));
    }
}

#[test]
fn a_robot_with_no_neck_touches_its_face() {
    let scene = applauding(|text| {
        let text = text.replace("<joint name=\"neck_yaw\" axis=\"0 0 1\" range=\"-80 80\"/>", "");
        text.replace(
            "<geom type=\"box\" size=\"0.06 0.07",
            "<body name=\"skull\" pos=\"0 0 0.07\"/><geom type=\"box\" size=\"0.06 0.07",
        )
    });
    // The corners of its head are 10.7 cm from the middle.
    let apart = distance(&scene, 3.2, ["left_hand", "skull"]);
    assert!((0.07..0.107 + 0.045).contains(&apart), "{apart}");
}

#[test]
fn a_robot_that_cannot_reach_a_clap_says_by_how_much() {
    // Its arms cannot turn inwards at all, so its hands stay as far apart as its shoulders.
    let scene = applauding(|text| {
        text.replace("-110 110", "-0.1 0.1").replace("-15 150", "0 150").replace("-150 15", "-150 0")
    });
    assert!((distance(&scene, 1.35, ["left_hand", "right_hand"]) - 0.37).abs() < 0.005);
    let said = said(&scene);
    let (_, amount) = said.split_once("its left hand is short of its right hand by ").expect(&said);
    let percent: f32 = amount.split('%').next().unwrap().parse().unwrap();
    // Each hand is 4 cm thick, and the robot is 1.215 m tall.
    assert!((percent - 100.0 * (0.37 - 0.04) / 1.215).abs() < 1.0, "{said}");
}

#[test]
fn a_robot_that_is_drawn_lying_down_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for turn in ["-90 0 0", "0 -90 0", "0 90 0"] {
        let text = fs::read_to_string(tin()).unwrap().replace("pos=\"0 0 0.71\"", &format!("euler=\"{turn}\""));
        let inputs = [file(folder.path(), "lying.xml", &text), sample("walk.bvh")];
        let error = OpenOptions::new().open_all(inputs).err().unwrap_or_else(|| panic!("{turn} was taken"));
        assert!(error.to_string().contains("stand upright"), "{turn}: {error}");
    }
}

#[test]
fn a_robot_s_bake_keeps_every_clip() {
    let folder = tempfile::tempdir().unwrap();
    let scene =
        OpenOptions::new().open_all([tin(), sample("walk.bvh"), repository().join("examples/robots/bob.csv")]).unwrap();
    Bake::new().write(&scene, folder.path().join("both.glb")).unwrap();
    let mut baked = Scene::open(folder.path().join("both.glb")).unwrap();
    baked.select_clip("bob").unwrap();
    assert!(is_near(at(&baked, 1.0, "pelvis"), [0.0, 0.15 + 0.56 * 0.6_f32.cos(), 0.0], 1e-3));
}

#[test]
fn a_coupled_joint_follows_its_leader() {
    let folder = tempfile::tempdir().unwrap();
    let coupling =
        "<equality><joint joint1='neck_yaw' joint2='left_elbow' polycoef='0.1 0.5 0 0 0'/></equality></mujoco>";
    let robot = file(folder.path(), "coupled.xml", &fs::read_to_string(tin()).unwrap().replace("</mujoco>", coupling));
    let (header, rows, _) = table(&OpenOptions::new().open_all([robot, sample("dance.bvh")]).unwrap());
    let [neck, elbow] = ["neck_yaw", "left_elbow"].map(|name| header.iter().position(|it| it == name).unwrap());
    assert!(rows.iter().all(|row| (row[neck] - 0.1 - 0.5 * row[elbow]).abs() < 1e-5));
    assert!(rows.iter().any(|row| row[elbow] < -0.1));
}

/// A stick figure whose knees are hinges with these settings.
fn puppet(knee: &str) -> String {
    let side = |(name, x): (&str, f32)| {
        format!(
            "joint {name}UpLeg x={} y=-0.05 {{ joint {name}Leg y=-0.42 {{ hinge x {knee}; \
            joint {name}Foot y=-0.42 {{ box 0.08 0.06 0.2 y=-0.03 z=0.04; }}; }}; }}\n",
            0.09 * x
        )
    };
    let arm = |(name, x): (&str, f32)| {
        let step = 0.25 * x;
        format!("joint {name}Arm x={step} y=0.4 {{ joint {name}ForeArm x={step} {{ joint {name}Hand x={step}; }}; }}\n")
    };
    let sides = [("Left", 1.0), ("Right", -1.0)];
    format!(
        "gambol 1\njoint Hips y=0.95 {{\n{}joint Spine y=0.1 {{\n{}joint Head y=0.5\n}}\n}}\n",
        sides.map(side).concat(),
        sides.map(arm).concat()
    )
}

#[test]
fn retargeting_keeps_to_declared_hinges_with_their_own_values_counted() {
    let mut scene = Scene::parse(&puppet("15 min=10 max=30")).unwrap();
    scene.add_motion("dance", &Scene::open(sample("dance.bvh")).unwrap()).unwrap();
    assert_left_knee_reaches_but_keeps_its_limits(&scene);
    let stiff = puppet("").replace("ForeArm x=0.25 {", "ForeArm x=0.25 { hinge x min=0 max=1;");
    let mut scene = Scene::parse(&stiff).unwrap();
    scene.add_motion("dance", &Scene::open(sample("dance.bvh")).unwrap()).unwrap();
    assert!(said(&scene).contains("limits move"), "{}", said(&scene));
}

#[test]
fn a_mirrored_clip_keeps_to_a_limit_that_only_one_knee_has() {
    let text = puppet("15 min=10 max=30").replace("RightLeg y=-0.42 { hinge x 15 min=10 max=30;", "RightLeg y=-0.42 {");
    let mut scene = Scene::parse(&text).unwrap();
    scene.add_motion("dance", &Scene::open(sample("dance.bvh")).unwrap()).unwrap();
    scene.edit_clip("dance", &gambol::ClipEdit::new().mirror()).unwrap();
    assert_left_knee_reaches_but_keeps_its_limits(&scene);
}

fn assert_left_knee_reaches_but_keeps_its_limits(scene: &Scene) {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    let mut most = 0_f32;
    for frame in 0..40 {
        player.seek(f64::from(frame) / 20.0).unwrap();
        let [hip, ankle] = ["LeftUpLeg", "LeftFoot"].map(|name| place(&player, name));
        let span = hip.iter().zip(ankle).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
        let bend = 2.0 * (span / 0.84).acos().to_degrees();
        assert!((9.9..30.1).contains(&bend), "{bend}");
        most = most.max(bend);
    }
    assert!(most > 29.0);
}

#[test]
fn planted_feet_keep_to_a_knee_s_limit() {
    for (most, reaches) in [(120.0_f32, true), (20.0, false)] {
        let ground = "box 0.16 0.4 1 x=0.09 name=step\ngroup {\n";
        let figure = puppet(&format!("5 min=0 max={most}")).replace("joint Hips", &format!("{ground}joint Hips"));
        let scene = Scene::parse(&(figure + "plant-feet on=step\n}")).unwrap();
        let [hip, ankle] = ["LeftUpLeg", "LeftFoot"].map(|name| at(&scene, 0.0, name));
        let span = hip.iter().zip(ankle).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
        assert!(span > 0.84 * (0.5 * most).to_radians().cos() - 1e-4, "{span}");
        assert_eq!((ankle[1] - 0.26).abs() < 0.005, reaches, "{ankle:?}");
    }
}

#[test]
fn a_robot_s_feet_stay_on_a_rocking_board() {
    let scene = Scene::open(repository().join("examples/balancing-robot.kdl")).unwrap();
    for time in [1.0, 3.0] {
        for [_, y, z] in ["left_foot", "right_foot"].map(|foot| at(&scene, time, foot)) {
            let tilt = (12.0 * (FRAC_PI_2 * time as f32).sin()).to_radians();
            assert!((y - (0.22 + 0.02 / tilt.cos() - z * tilt.tan())).abs() < 0.01, "{y} at {time}");
        }
    }
}

#[test]
fn reach_and_aim_meet_their_targets_under_uneven_scale() {
    for (outer, upper) in [("1 1.2 1", "1 1 1"), ("-2 1 0.7", "1 1 1"), ("1 1 1", "1.3 0.8 1"), ("1 2 1", "1 1 1.5")] {
        let text = format!(
            "gambol 1\ngroup {{ scale {outer}; group {{ scale {upper}; group x=0.6 {{ group hand x=0.5; }}; }}\n\
            group head {{ group nose z=1; }}; }}\ngroup goal x=0.5 y=0.6 z=0.2\nreach hand target=goal\naim head target=goal"
        );
        let scene = Scene::parse(&text).unwrap();
        assert!(is_near(at(&scene, 0.0, "hand"), [0.5, 0.6, 0.2], 1e-4), "{outer}, {upper}");
        let nose = at(&scene, 0.0, "nose");
        assert!(is_near(nose.map(|part| part * 0.5 / nose[0]), [0.5, 0.6, 0.2], 1e-4), "{outer}");
    }
}

/// A quadruped that leans 0.2 forwards over its planted feet, and lifts its front left foot by 0.1.
fn leaning_quadruped() -> Scene {
    let mut text = String::from(
        "gambol 1\ntimeline seconds=1 fps=10\njoint a { translate y=\"1 - 0.1 * t\" z=\"0.2 * t - 0.6\"\n",
    );
    let leg =
        |name: &str, x: f32| format!("joint x={x} {{ joint y=-0.5 z=0.15 {{ joint {name} y=-0.5 z=-0.15; }}; }}\n");
    text += &format!(
        "{}{}joint z=1.2 {{\n{}{}joint y=0.2 z=0.3 {{ joint y=0.2 z=0.2; }}\n}}\n}}\n",
        leg("f0", 0.2),
        leg("f1", -0.2),
        leg("f2", 0.2),
        leg("f3", -0.2)
    );
    for (k, (x, z, lift)) in
        [(0.2, -0.6, 0.0), (-0.2, -0.6, 0.0), (0.2, 0.6, 0.1), (-0.2, 0.6, 0.0)].into_iter().enumerate()
    {
        text += &format!(
            "group g{k} {{ translate x={x} y=\"{lift} * smoothstep(0.4, 1, t)\" z={z}; }}\nreach f{k} target=g{k}\n"
        );
    }
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&Scene::parse(&text).unwrap(), folder.path().join("lean.glb")).unwrap();
    Scene::open(folder.path().join("lean.glb")).unwrap()
}

#[test]
fn a_quadruped_takes_another_s_steps_at_its_own_size() {
    // The character is half as tall, faces -X, and has a bone more in each leg.
    let leg = |name: &str, z: f32| {
        format!(
            "joint z={z} {{ joint x=-0.06 y=-0.2 {{ joint x=0.1 y=-0.15 {{ joint {name} x=-0.04 y=-0.15; }}; }}; }}\n"
        )
    };
    // It is wider than it is long.
    let character = format!(
        "gambol 1\njoint x=0.5 y=0.5 {{\n{}{}joint x=-0.5 {{ joint x=-0.5 {{\n{}{}joint x=-0.2 y=0.1 {{ joint x=-0.1 y=0.1; }}\n}}; }}\n}}",
        leg("p", 0.7),
        leg("q", -0.7),
        leg("r", 0.7),
        leg("s", -0.7)
    );
    let mut scene = Scene::parse(&character).unwrap();
    scene.add_motion("lean", &leaning_quadruped()).unwrap();
    for foot in ["p", "q", "s"] {
        let [start, end] = [0.0, 1.0].map(|time| at(&scene, time, foot));
        assert!(is_near(start, end, 0.003) && start[1].abs() < 0.003, "{foot}: {start:?} {end:?}");
    }
    assert!((at(&scene, 1.0, "r")[1] - 0.05).abs() < 0.005, "{:?}", at(&scene, 1.0, "r"));
}

/// A skinned quadruped whose paws, saddle and distant toy hang from no bone. Each paw's skin reaches half way to its knee.
/// `motion` is written in the block of its back.
fn dog_in_pieces(motion: &str) -> String {
    let mut points = String::new();
    let mut count = 0;
    let mut skin = |joint: &str, x: f32, [low, high]: [f32; 2], z: f32| {
        for (x, y) in [(x - 0.05, low), (x + 0.05, low), (x, high)] {
            points += &format!("point {x} {y} {z} {{ weight {joint}; }}\n");
        }
        points += &format!("face {count} {} {}\n", count + 1, count + 2);
        count += 3;
    };
    let mut legs = Vec::new();
    let mut paws = String::new();
    for (k, (x, z)) in [(0.2, -0.6), (-0.2, -0.6), (0.2, 0.6), (-0.2, 0.6)].into_iter().enumerate() {
        legs.push(format!("joint thigh{k} x={x} {{ joint shin{k} y=-0.4 z=0.1; }}\n"));
        paws += &format!("joint paw{k} x={x} y=0.08 z={z}\n");
        skin(&format!("thigh{k}"), x, [0.6, 1.0], z);
        skin(&format!("shin{k}"), x, [0.3, 0.6], z);
        skin(&format!("paw{k}"), x, [0.0, 0.3], z);
    }
    for (joint, y, z) in [("back", 1.0, -0.6), ("chest", 1.0, 0.6), ("head", 1.3, 1.0), ("saddle", 1.2, -0.5)] {
        skin(joint, 0.0, [y, y + 0.1], z);
    }
    skin("toy", 1.2, [0.5, 0.6], 0.0);
    let [hind, front] = [legs[..2].concat(), legs[2..].concat()];
    format!(
        "gambol 1\nskin dog {{\njoint back y=1 z=-0.6 {{\n{motion}\n{hind}joint chest z=1.2 {{\n{front}\
         joint head y=0.3 z=0.4\n}}\n}}\n{paws}joint saddle y=1.2 z=-0.5\njoint toy x=1.2 y=0.5\nmesh {{\n{points}}}\n}}\n"
    )
}

#[test]
fn a_quadruped_s_detached_joints_follow_it_or_are_named() {
    let mut scene = Scene::parse(&dog_in_pieces("")).unwrap();
    scene.add_motion("lean", &leaning_quadruped()).unwrap();
    assert!(said(&scene).contains("front left: thigh2, shin2, paw2"), "{}", said(&scene));
    let gap = |time: f64, [a, b]: [&str; 2]| glam::Vec3::from(at(&scene, time, a)).distance(at(&scene, time, b).into());
    for pair in [["shin2", "paw2"], ["back", "saddle"]] {
        assert!((gap(1.0, pair) - gap(0.0, pair)).abs() < 1e-3, "{pair:?}");
    }
    assert!(at(&scene, 1.0, "paw2")[1] > at(&scene, 0.0, "paw2")[1] + 0.05);
    assert!(said(&scene).contains("their skin is left behind: toy"), "{}", said(&scene));
}

#[test]
fn a_character_with_no_skeleton_is_told_so() {
    let mut statue = Scene::parse("gambol 1\nbox 1 1 2").unwrap();
    let fault = statue.add_motion("lean", &leaning_quadruped()).unwrap_err().to_string();
    assert!(fault.contains("the character has no skeleton"), "{fault}");
}

#[test]
fn check_sees_a_quadruped_leave_its_paws_behind() {
    for (height, is_faulty) in [(0.0, false), (3.0, true)] {
        let text = dog_in_pieces(&format!("translate y=\"{height} * t\"")) + "timeline seconds=1\n";
        let report = gambol::Check::new().run(&Scene::parse(&text).unwrap()).unwrap();
        assert_eq!(report.faults().iter().any(|fault| fault.kind == "left-behind"), is_faulty);
    }
}

#[test]
fn a_trimmed_clip_is_a_part_of_the_whole_table() {
    let scene = OpenOptions::new().open_all([tin(), sample("walk.bvh")]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("part.csv");
    Bake::new().edit_clip(None, gambol::ClipEdit::new().trim(0.0, 0.5)).write(&scene, &path).unwrap();
    let (_, part, _) = table(&OpenOptions::new().open_all([tin(), path]).unwrap());
    let (_, whole, _) = table(&scene);
    assert!((part[part.len() - 1][0] - 0.5).abs() < 0.02 && part.len() < whole.len());
    assert!(part.iter().flatten().zip(whole.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn a_seated_robot_keeps_its_thighs_parallel_though_the_performer_s_toes_point_in() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(sample("dance.bvh")).unwrap();
    let (skeleton, _) = text.split_once("Frames:").unwrap();
    // Z is up, and each joint has degrees about X, Y and Z.
    let mut row = String::from("0 0 0.51 0 0 0");
    for joint in skeleton.lines().filter_map(|line| line.trim().strip_prefix("JOINT ")) {
        row += match joint {
            "LeftUpLeg" | "RightUpLeg" => " -90 0 0",
            "LeftLeg" | "RightLeg" => " 90 0 0",
            "LeftFoot" => " 0 0 -20",
            "RightFoot" => " 0 0 20",
            _ => " 0 0 0",
        };
    }
    let sitting = format!("{skeleton}Frames: 10\nFrame Time: 0.04\n{}", (row + "\n").repeat(10));
    let scene = OpenOptions::new().open_all([tin(), file(folder.path(), "sitting.bvh", &sitting)]).unwrap();
    let hips = distance(&scene, 0.2, ["left_hip", "right_hip"]);
    let knees = distance(&scene, 0.2, ["left_shin", "right_shin"]);
    assert!((knees - hips).abs() < 0.02, "the knees are {knees} apart, and the hips {hips}");
}

#[test]
fn a_motion_without_four_legs_is_blamed_and_not_the_quadruped() {
    let folder = tempfile::tempdir().unwrap();
    let text = "HIERARCHY\nROOT stick\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\nEnd Site\n{\nOFFSET 0 1 0\n}\n}\n\
                MOTION\nFrames: 2\nFrame Time: 0.1\n0\n30\n";
    let stick = Scene::open(file(folder.path(), "stick.bvh", text)).unwrap();
    let fault = Scene::parse(&dog_in_pieces("")).unwrap().add_motion("wave", &stick).unwrap_err().to_string();
    assert!(fault.contains("none were found in wave"), "{fault}");
}
