//! Robots, wheeled and swimming figures that follow an animation by their own torques, and get-ups that a user gives.

use std::fs;

use gambol::figures::Simulate;
use gambol::{OpenOptions, Scene};

use super::muscles::{SAMPLES, at, said};
use super::{FLOOR, assert_near, parsed, position, staged, watch};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// A robot's file, limp in the air but for a hinge that is told to turn faster than it can.
fn dropped(name: &str, text: &str) -> gambol::Result<gambol::Stage> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let block = r#"node arm { rotate z="60 * sin(20 * t)"; }; simulate effort=0.25"#;
    let scene = format!("gambol 1\ntimeline seconds=0.3\nimport \"{name}\" {{ {block}; }}");
    OpenOptions::new().folder(folder.path()).parse(&scene)?.compile()
}

#[test]
fn a_robot_has_the_masses_and_the_strengths_of_its_file() {
    let link = |name: &str, mass: f64| {
        let inertial = format!(r#"<origin xyz="0.1 0 0"/><mass value="{mass}"/><inertia ixx="1" iyy="1" izz="1"/>"#);
        let visual = r#"<visual><geometry><box size="0.2 0.2 0.2"/></geometry></visual>"#;
        format!(r#"<link name="{name}"><inertial>{inertial}</inertial>{visual}</link>"#)
    };
    let urdf = format!(
        r#"<robot name="r">{}{}{}
        <joint name="j" type="continuous"><parent link="base"/><child link="arm"/><origin xyz="1 0 0"/>
            <axis xyz="0 0 1"/><limit effort="7" velocity="1"/></joint>
        <joint name="w" type="fixed"><parent link="arm"/><child link="tool"/><origin xyz="1 0 0"/></joint></robot>"#,
        link("base", 5.0),
        link("arm", 2.0),
        link("tool", 3.0)
    );
    let mjcf = |defaults: &str, motor: &str| {
        format!(
            r#"<mujoco><default><default class="weak">{defaults}</default></default><worldbody>
            <body name="base" childclass="weak"><freejoint/><geom type="box" size="0.1 0.1 0.1" pos="0.1 0 0" density="625"/>
            <body name="arm" pos="1 0 0"><joint name="j" axis="0 0 1"/><geom size="0.1" pos="0.1 0 0" mass="2"/>
            <body pos="1 0 0"><inertial pos="0.1 0 0" mass="3" diaginertia="1 1 1"/></body></body></body>
            </worldbody><actuator><motor joint="j" {motor}/></actuator></mujoco>"#
        )
    };
    let files = [
        ("r.urdf", urdf),
        ("r.xml", mjcf("", r#"gear="14" ctrlrange="-0.5 0.5""#)),
        ("r.xml", mjcf(r#"<joint actuatorfrcrange="-7 7"/>"#, r#"ctrlrange="-1 1""#)),
    ];
    for (name, text) in files {
        let figures = watch(&dropped(name, &text).unwrap(), 0.3);
        assert_near(figures[0].mass(), 10.0, 1e-5);
        assert_near(figures[0].center_of_mass().x, (5.0 * 0.1 + 2.0 * 1.1 + 3.0 * 2.1) / 10.0, 1e-2);
        let torques = figures.iter().flat_map(|figure| figure.torques().map(|(_, torque)| torque.abs()));
        let most = torques.fold(0.0, f64::max);
        assert!((6.5..=7.0).contains(&most), "{most}");
    }
    let bolted = mjcf("", "").replace("<freejoint/>", "");
    assert!(dropped("r.xml", &bolted).unwrap_err().to_string().contains("bolted down"));
}

#[test]
fn a_robot_walks_by_its_own_motors() {
    let files = [format!("{EXAMPLES}/robots/tin.xml"), format!("{SAMPLES}/walk.bvh")];
    let animated = OpenOptions::new().open_all(files).unwrap();
    let mut simulated = animated.clone();
    let messages = simulated.simulate_clips(&Simulate::new(), |_, _| {}).unwrap();
    // MuJoCo finds 22.34 kg in this file.
    assert!(messages.len() == 1 && messages[0].to_string().contains("22 kg"), "{messages:?}");
    let [animated, simulated] = [animated, simulated].map(|scene| scene.compile().unwrap());
    let [wanted, got] = [&animated, &simulated].map(|stage| at(stage, 1.9));
    assert!(position(&got, "pelvis").x > 0.8);
    for link in ["pelvis", "head", "left_foot", "right_hand"] {
        assert!((1e-4..0.08).contains(&(position(&wanted, link) - position(&got, link)).length()), "{link}");
    }
}

#[test]
fn a_rider_keeps_to_the_slalom_on_both_wheels() {
    let free = staged("bicycle", &[]);
    for time in [1.0, 3.0] {
        let player = at(&free, time);
        let wheel = position(&player, "back-wheel");
        assert_near(wheel.x, 4.0 * time, 0.2);
        assert_near(wheel.y, 0.335, 0.01);
        assert_near(wheel.z, 0.6 * (std::f64::consts::TAU * time / 4.0).sin(), 0.15);
        assert_eq!(said(&player), "");
    }
}

#[test]
fn a_swimmer_goes_straight_and_gets_nowhere_in_a_vacuum() {
    let figures = watch(&staged("swimmer", &[]), 6.0);
    assert!(figures[360].center_of_mass().x - figures[0].center_of_mass().x > 2.0);
    assert!(figures.iter().all(|figure| figure.center_of_mass().z.abs() < 0.2));
    let figures = watch(&staged("swimmer", &[("water", 0.0), ("g", 0.0)]), 1.0);
    let [a, b, c] = [0, 30, 60].map(|tick| figures[tick].center_of_mass());
    assert!(((c - b) - (b - a)).length() < 1e-5 && (c - a).length() < 0.03, "{a:?} {b:?} {c:?}");
}

#[test]
fn an_athlete_clears_the_buck_and_lands() {
    let stage = staged("vault", &[]);
    let mut player = at(&stage, 3.05);
    let buck = position(&player, "buck");
    assert!(position(&player, "Hips").y > 1.2 && (position(&player, "Hips").z - buck.z).abs() < 0.3);
    player.seek(4.5).unwrap();
    assert!(position(&player, "Head").y > 1.45 && position(&player, "Hips").z > buck.z + 0.8);
    assert_eq!(said(&player), "");
}

/// The sample that ends on all fours, backwards, is a get-up that takes a little under three seconds.
#[test]
fn a_given_get_up_is_taken_and_a_steered_walk_then_still_reaches_its_target() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(format!("{EXAMPLES}/people/applause.bvh")).unwrap();
    let mut lines: Vec<&str> = text.lines().collect();
    let first = lines.iter().position(|line| line.starts_with("Frame Time")).unwrap() + 1;
    lines[first..].reverse();
    fs::write(folder.path().join("rise.bvh"), lines.join("\n")).unwrap();
    let scene = |trim: &str| -> gambol::Result<Scene> {
        let clips = format!(r#"clip walk file="{SAMPLES}/walk.bvh"; clip rise file="rise.bvh" {{ trim {trim}; }}"#);
        let body = "play walk; steer door; simulate mass=65 { get-up rise; }";
        let world = "marker door x=1.2 z=4.5\non time=0.2 { impulse Chest \"0 0 200\"; }";
        let hero = format!(r#"import "{EXAMPLES}/people/athlete.glb" {{ {clips}; {body}; }}"#);
        OpenOptions::new()
            .folder(folder.path())
            .parse(&format!("gambol 1\ntimeline seconds=14\n{hero}\n{world}\n{FLOOR}"))
    };
    let stage = scene("0.7 2.5").unwrap().compile().unwrap();
    let mut player = at(&stage, 1.0);
    let mut rising = 0.0;
    while player.time() < 13.8 {
        player.seek(player.time() + 0.1).unwrap();
        rising += if player.figures()[0].state() == Some("rising") { 0.1 } else { 0.0 };
    }
    // The clip, after 0.7 s in which the body goes to its first frame.
    assert_near(rising, 1.8 + 0.7, 0.15);
    let hips = position(&player, "Hips");
    assert!(hips.y > 0.85 && (hips.x - 1.2).hypot(hips.z - 4.5) < 0.6, "{hips:?} {}", said(&player));

    for (trim, cause) in [("2.5 4", "does not start on the floor"), ("0 0.8", "does not end standing")] {
        let fault = scene(trim).unwrap().compile().and_then(|stage| stage.player().map(drop)).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
    }
    let misnamed = format!(r#"import "{SAMPLES}/hero.glb" {{ simulate {{ get-up Wav; }}; }}"#);
    assert!(parsed(&misnamed).unwrap_err().to_string().contains("Wave"));
}
