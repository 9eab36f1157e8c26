//! The scene language and the motion builders, against closed forms.

use std::f32::consts::TAU;

use gambol::{Direction, Ease, Freedom, Gaze, Keys, Motion, OpenOptions, Point, Rotation, Scene};

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap()
}

fn example(name: &str) -> Scene {
    Scene::open(format!("{}/../../examples/{name}.kdl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Where a point in a node's space is at a time.
fn place(scene: &Scene, path: &str, time: f64, local: [f32; 3]) -> Point {
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.world_transform(scene.find(path).unwrap()).unwrap() * Point::from(local)
}

#[track_caller]
fn assert_at(scene: &Scene, path: &str, time: f64, expected: [f32; 3]) {
    let found = place(scene, path, time, [0.0; 3]);
    assert!(found.distance(expected) < 1e-4, "{path} at {time} s is at {found:?}, not {expected:?}");
}

/// All that is said about a faulty text, from reading it to playing it.
fn complaint(text: &str) -> String {
    let played = || Scene::parse(&format!("gambol 1\n{text}"))?.compile()?.player()?.seek(2.0);
    played().expect_err(text).to_string()
}

#[test]
fn the_cars_bolts_follow_their_cycloids_in_the_language_and_the_builders() {
    let mut built = Scene::new();
    let car = built.add(None, "car").unwrap();
    built.animate(car, &Motion::new().translate("3 * t", 0.4, 0)).unwrap();
    let wheel = built.add(car, "wheel").unwrap();
    built.animate(wheel, &Motion::new().translate(1.2, 0, 0.78).rotate("-deg(3 * t / 0.4)", Direction::Z)).unwrap();
    for k in 0..5 {
        let bolt = built.add(wheel, &format!("bolt-{k}")).unwrap();
        built.animate(bolt, &Motion::new().rotate(72 * k, Direction::Z).translate(0.15, 0, 0)).unwrap();
    }
    let written = example("car");
    for (time, k) in [0.0, 0.37, 5.9].into_iter().flat_map(|time| (0..5).map(move |k| (time, k))) {
        let (sin, cos) = (TAU * k as f32 / 5.0 - 3.0 * time / 0.4).sin_cos();
        let expected = [3.0 * time + 1.2 + 0.15 * cos, 0.4 + 0.15 * sin, 0.78];
        assert_at(&written, &format!("wheel[3]/bolt-{k}"), time.into(), expected);
        assert_at(&built, &format!("bolt-{k}"), time.into(), expected);
    }
}

#[test]
fn a_transform_applies_to_what_follows_it_in_written_order() {
    let scene = parse(
        r#"group a { rotate z=90; translate x=2; marker b; translate x="t"; marker c; }
        group d { scale x=2; rotate z="45 * t"; marker e x=1; }
        group f { rotate y=90 x=90; marker g y=1; }"#,
    );
    assert_at(&scene, "a/b", 3.0, [0.0, 2.0, 0.0]);
    assert_at(&scene, "a/c", 3.0, [0.0, 5.0, 0.0]);
    assert_at(&scene, "e", 1.0, [2_f32.sqrt(), 0.5_f32.sqrt(), 0.0]);
    assert_at(&scene, "g", 0.0, [1.0, 0.0, 0.0]);
}

#[test]
fn keys_ease_and_paths_are_travelled_by_length() {
    let mut scene = parse(
        r#"keys lift { key 1 0; key 3 8 ease=in; }
        marker a y=lift
        group b { rotate { key 0 z=170; key 2 z=-170; }; marker tip x=1; }
        group c { travel "t / 4" curve=straight { point 0 0 0; point 1 0 0; point 1 0 3; }; marker nose z=1; }"#,
    );
    let d = scene.add(None, "d").unwrap();
    let turn = Keys::new(0.0, Rotation::z(170.0)).key(2.0, Rotation::z(-170.0), Ease::Linear);
    scene.animate(d, &Motion::new().rotate_keys(turn).translate(1, 0, 0)).unwrap();
    assert_at(&scene, "a", 2.0, [0.0, 2.0, 0.0]);
    assert_at(&scene, "tip", 1.0, [-1.0, 0.0, 0.0]);
    assert_at(&scene, "d", 1.0, [-1.0, 0.0, 0.0]);
    assert_at(&scene, "nose", 0.5, [1.5, 0.0, 0.0]);
    assert_at(&scene, "c", 3.0, [1.0, 0.0, 2.0]);
}

#[test]
fn look_at_runs_after_its_target_and_two_nodes_may_face_each_other() {
    let mut scene = parse(r#"group a { look-at b; marker nose z=5; }; group b x=3 y="4 * t" { look-at a; }; camera"#);
    scene.look_at(scene.find("camera").unwrap(), Gaze::at(scene.find("b").unwrap(), [0.0; 3])).unwrap();
    assert_at(&scene, "nose", 1.0, [3.0, 4.0, 0.0]);
    assert!(place(&scene, "b", 1.0, [0.0, 0.0, 5.0]).distance([0.0; 3]) < 1e-4);
    assert!(place(&scene, "camera", 1.0, [0.0, 0.0, -5.0]).distance([3.0, 4.0, 0.0]) < 1e-4);
    let why = scene.compile().unwrap().why("nose").unwrap();
    assert!(why.contains("carried by a\n  rotation: adjusted by look-at (line 2), reading b"), "{why}");
}

#[test]
fn a_node_is_picked_up_and_put_down_where_it_is() {
    let scene = parse(r#"marker cup x=1 { attach arm at=1; detach at=2; }; group arm { rotate z="90 * t"; }"#);
    assert_at(&scene, "cup", 0.99, [1.0, 0.0, 0.0]);
    assert_at(&scene, "cup", 1.5, [0.5_f32.sqrt(), 0.5_f32.sqrt(), 0.0]);
    assert_at(&scene, "cup", 9.0, [0.0, 1.0, 0.0]);
}

#[test]
fn twelve_parameters_place_the_toe_within_the_joints_limits() {
    let scene = example("leg");
    let leg = scene.kinematics(scene.find("root").unwrap()).unwrap();
    let toe = scene.find("toe").unwrap();
    // The thigh is raised level, the knee lets the shin hang, and the ankle is asked to pass its limit of 50°.
    let parameters = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, -90.0, 0.0, 0.0, 90.0, 80.0, 0.0];
    let (sin, cos) = 50_f32.to_radians().sin_cos();
    let expected = [1.09, 0.95 - 0.42 - 0.075 * cos - 0.18 * sin, 0.44 - 0.075 * sin + 0.18 * cos];
    assert!(leg.point(&parameters, toe, [0.0; 3]).unwrap().distance(expected) < 1e-5);
    assert!(leg.point(&parameters[1..], toe, [0.0; 3]).is_err());

    let mut rail = Scene::new();
    let cart = rail.add(None, "cart").unwrap();
    rail.set_joint(cart, [Freedom::slide(Direction::X).limits(0.0, 2.0).value("t")]).unwrap();
    assert_at(&rail, "cart", 5.0, [2.0, 0.0, 0.0]);
}

#[test]
fn still_prototypes_are_shared_and_sit_where_their_nodes_would() {
    let summary = example("city").summary();
    assert!(summary.nodes < 100 && summary.placed_primitives > 12_000_000, "{summary:?}");
    let bounds = |name: &str| {
        let text = format!(
            "define a r {{ rotate z=30; box r 2 3 x=1 {name} {{ sphere y=4; }}; }}; for x 0 5 {{ use a x=x r=2; }}"
        );
        parse(&text).compile().unwrap().player().unwrap().bounds().unwrap()
    };
    let shared = bounds("");
    let separate = bounds("name=kept");
    assert!(shared.min().distance(separate.min()) + shared.max().distance(separate.max()) < 1e-5);
}

#[test]
fn variables_are_set_when_opening_and_while_playing() {
    let scene =
        OpenOptions::new().set("a", "2 + 1").parse("gambol 1; let a=1; var b=0; sphere radius=\"a + b\"").unwrap();
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    player.seek(3.0).unwrap();
    player.set_variable("b", 4.0).unwrap();
    for (time, radius) in [(5.0, 7.0), (3.0, 3.0), (3.5, 7.0), (0.0, 3.0)] {
        player.seek(time).unwrap();
        assert_eq!(player.bounds().unwrap().max().y, radius);
    }
    let misspelt = OpenOptions::new().set("sped", "2").parse("gambol 1; let speed=1").unwrap_err();
    assert_eq!(misspelt.messages()[0].help(), Some("did you mean \"speed\"?"));
}

#[test]
fn each_fault_has_its_own_hint() {
    for (text, says) in [
        ("rotate z=72*i", "write \"72*i\""),
        ("rotate z=sin(2 * t)", "write \"sin(2 * t)\""),
        ("box color=#222222", "write \"#222222\""),
        ("timeline seconds=2s", "write 2:"),
        ("box x=a/b", "write \"a/b\""),
        ("box x=1 + 2", "quote all of it"),
        ("box x=\nsphere", "no value after ="),
        ("box x=.5", "write 0.5"),
        ("box unlit=true", "write #true"),
        ("if #true { box; } else { box; }", "new line before else"),
        ("group { box", "never closed"),
        ("sphere radus=1", "did you mean \"radius\"?"),
        ("spere", "did you mean \"sphere\"?"),
        ("box color=crimsn", "did you mean \"crimson\"?"),
        ("let speed=1 far=\"sped * 2\"; box x=far", "did you mean \"speed\"?"),
        ("group car; camera { look-at carr; }", "did you mean \"car\"?"),
        ("group { box; translate x=1; }", "moves nothing"),
        ("box { body velocity=\"1 / 0\"; }", "not a finite number"),
        ("define a { use a; use a; }; use a", "\"a\" uses itself"),
        ("repeat count=1e12 { box; }", "limit of 1000000"),
        ("repeat count=100000 { repeat count=100000 { box; }; }", "limit of 5000000"),
        (&format!("let s=\"{}\"; repeat count=1000000 {{ let a=\"{{s}}!\"; }}", "a".repeat(4000)), "256 MiB"),
        (&"group {".repeat(100_000), "limit of 64"),
        ("group bad y=\"sqrt(1 - t)\"", "gives \"bad\" a value that is not a finite number at 2.000 s"),
        ("group a { attach b; }; group b { attach a; }", "on \"a\", which needs attach (line 2) on \"b\""),
    ] {
        let said = complaint(text);
        assert!(said.contains(says) && said.contains('^'), "expected {says:?} in:\n{said}");
    }
}

#[test]
fn several_faults_are_reported_at_once_each_at_its_cause() {
    let error =
        Scene::parse("gambol 1\nbox x=\"1 + nope\"\nrepeat count=9 { sphere radus=1; }\ncut nobody at=1").unwrap_err();
    let places: Vec<_> = error.messages().iter().filter_map(|message| message.position()).collect();
    assert_eq!(places, [(2, 12), (3, 25), (4, 5)]);
}

#[test]
fn includes_share_names_and_may_not_loop() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("a.kdl", "\u{feff}gambol 1\r\ninclude \"b.kdl\"\r\nmarker m x=far\r\n");
    write("b.kdl", "gambol 1; let far=7");
    assert_at(&Scene::open(folder.path().join("a.kdl")).unwrap(), "m", 0.0, [7.0, 0.0, 0.0]);
    write("b.kdl", "gambol 1; include \"a.kdl\"");
    let error = Scene::open(folder.path().join("a.kdl")).unwrap_err().to_string();
    assert!(error.contains("a.kdl includes b.kdl includes a.kdl"), "{error}");
}
