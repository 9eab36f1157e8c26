//! Scripts, against closed forms and against the same motion written as formulas.

use approx::assert_relative_eq;
use gambol::{Bake, Point, Result, Rotation, Scene, ScriptTick, Space, Transform, Vector};

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap()
}

fn place(scene: &Scene, path: &str, time: f64) -> Result<Transform> {
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(time)?;
    player.world_transform(scene.find(path)?)
}

#[track_caller]
fn assert_alike(a: Transform, b: Transform, tolerance: f32) {
    for corner in [Point::new(0.0, 0.0, 0.0), Point::new(1.0, 0.0, 1.0), Point::new(0.0, 1.0, 0.0)] {
        assert!((a * corner).distance(b * corner) < tolerance, "{a:?} is not {b:?}");
    }
}

/// Its state is how many ticks it has seen, so a tick that is run twice or missed shows.
fn counting() -> Result<Scene> {
    let mut scene = parse("timeline seconds=3; var count=0; box name=walker; on key=r { reset; }");
    let mut count = 0;
    scene.add_script(scene.find("walker")?, &[], move |tick| {
        count += 1;
        tick.set_variable("count", count.into())?;
        Ok(tick.set_position(tick.node(), Space::World, [count as f32, 0.0, 0.0])?)
    })?;
    Ok(scene)
}

#[test]
fn state_is_restored_by_seeking_and_by_a_reset() -> Result<()> {
    let scene = counting()?;
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    for time in [2.5, 0.1, 1.505, 0.0, 0.004, 2.0] {
        player.seek(time)?;
        let position = player.world_transform(scene.find("walker")?)?.position();
        assert!(position.distance([60.0 * time as f32, 0.0, 0.0]) < 1e-4, "{time}");
        assert_eq!(player.variable("count"), Some((60.0 * time + 1e-6).floor()));
    }
    // The key is heard at tick 121, and the reset starts all afresh at 122.
    player.press("r")?;
    player.seek(3.0)?;
    assert_eq!(player.variable("count"), Some(180.0 - 122.0));
    Ok(())
}

#[test]
fn a_script_bakes_and_imports() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("walker.glb");
    Bake::new().write(&counting()?, &path)?;
    let mut outer = Scene::new();
    outer.import(None, "inner", &counting()?)?;
    for scene in [Scene::open(path)?, outer] {
        assert!(place(&scene, "walker", 1.7)?.position().distance([102.0, 0.0, 0.0]) < 1e-3);
    }
    Ok(())
}

#[test]
fn moves_in_every_space_are_those_of_the_editing_api() -> Result<()> {
    let text = "group frame x=1 { rotate y=40; }
        group y=2 { rotate z=30; scale 2; group moved x=1 { rotate x=20; group tip z=1; }; }";
    let rest = parse(text);
    let [frame, moved, tip] = ["frame", "moved", "tip"].map(|name| rest.find(name).unwrap());
    for space in [Space::Local, Space::Parent, Space::World, Space::Of(frame)] {
        let mut edited = rest.clone();
        edited.set_position(moved, space, [0.5, 1.0, 2.0])?;
        edited.set_rotation(moved, space, Rotation::x(50.0))?;
        edited.translate(moved, space, [1.0, 2.0, 3.0])?;
        edited.rotate(moved, space, Rotation::y(25.0))?;
        edited.set_scale(moved, [1.0, 2.0, 3.0])?;
        let expected = edited.transform(tip, Space::Of(frame))?;

        let mut scripted = rest.clone();
        scripted.add_script(frame, &[moved], move |tick| {
            tick.set_position(moved, space, [0.5, 1.0, 2.0])?;
            tick.set_rotation(moved, space, Rotation::x(50.0))?;
            tick.translate(moved, space, [1.0, 2.0, 3.0])?;
            Ok(tick.rotate(moved, space, Rotation::y(25.0))?)
        })?;
        // A later script builds on the earlier one's moves, and reads them at once.
        scripted.add_script(moved, &[], move |tick| {
            tick.set_scale(moved, [1.0, 2.0, 3.0])?;
            assert_alike(tick.transform(tip, Space::Of(frame))?, expected, 1e-4);
            Ok(())
        })?;
        assert_alike(place(&scripted, "tip", 1.0 / 60.0)?, edited.transform(tip, Space::World)?, 1e-4);
    }
    Ok(())
}

#[test]
fn a_script_comes_after_animation_and_before_look_at() -> Result<()> {
    let text = |x: &str| {
        format!(r#"group ball x="{x}" {{ rotate y="90 * t"; }}; group eye x="-({x})" z=5 {{ look-at ball; }}"#)
    };
    let written = parse(&text("3 * t"));
    let mut scripted = parse(&text("0"));
    let eye = scripted.find("eye")?;
    scripted.add_script(scripted.find("ball")?, &[eye], move |tick| {
        let x = 3.0 * tick.time() as f32;
        tick.set_position(tick.node(), Space::World, [x, 0.0, 0.0])?;
        Ok(tick.set_position(eye, Space::World, [-x, 0.0, 5.0])?)
    })?;
    for node in ["ball", "eye"] {
        assert_alike(place(&scripted, node, 0.71)?, place(&written, node, 0.71)?, 1e-5);
    }
    Ok(())
}

#[test]
fn a_scripted_spring_swings_a_body_with_the_closed_form_s_period() -> Result<()> {
    const STIFFNESS: f32 = 18.0;
    let mut scene = parse("timeline ticks=240; physics gravity=0; var speed=0; sphere name=bob x=1 { body mass=2; }");
    scene.add_script(scene.find("bob")?, &[], |tick| {
        let stretch = tick.position(tick.node(), Space::World)? - Point::new(0.0, 0.0, 0.0);
        tick.impulse(tick.node(), stretch * (-STIFFNESS * tick.seconds() as f32), None)?;
        Ok(tick.set_variable("speed", tick.velocity(tick.node())?.length().into())?)
    })?;
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    // A push that came a tick late would feed the swing: by a fifth over these ten seconds.
    for time in [0.5_f64, 4.0, 10.0] {
        player.seek(time)?;
        let expected = Point::new((3.0 * time).cos() as f32, 0.0, 0.0);
        assert!(player.world_transform(scene.find("bob")?)?.position().distance(expected) < 0.01, "{time}");
        assert_relative_eq!(player.variable("speed").unwrap(), 3.0 * (3.0 * time).sin().abs(), epsilon = 0.04);
    }
    Ok(())
}

#[test]
fn a_scripted_solid_pushes_bodies_as_an_animated_one_does() -> Result<()> {
    let text = |x: &str| {
        format!(
            r#"plane 20 {{ solid; }}; box name=ram x="{x}" y=0.6 {{ solid; }}; box name=load x=2 y=0.5 {{ body; }}"#
        )
    };
    let mut scripted = parse(&text("0"));
    scripted.add_script(scripted.find("ram")?, &[], |tick| {
        Ok(tick.translate(tick.node(), Space::World, Vector::new(tick.seconds() as f32, 0.0, 0.0))?)
    })?;
    let pushed = place(&scripted, "load", 3.0)?;
    assert!(pushed.position().distance([4.0, 0.5, 0.0]) < 0.05);
    assert_alike(pushed, place(&parse(&text("t")), "load", 3.0)?, 0.01);
    Ok(())
}

#[test]
fn a_script_carries_a_fixed_figure_and_pushes_a_free_one() -> Result<()> {
    let mut scene = parse(
        "physics gravity=0; figure puck mass=2 x=9 { box 0.1; }
         figure arm { root fixed; box 0.1; link hand x=0.5 { hinge z; box 0.1; }; }",
    );
    scene.add_script(scene.find("arm")?, &[], |tick| {
        tick.impulse(tick.find("puck")?, [0.0, 0.0, 4.0 * tick.seconds() as f32], None)?;
        Ok(tick.set_position(tick.node(), Space::World, [0.0, 0.0, tick.time() as f32])?)
    })?;
    assert!(place(&scene, "hand", 1.0)?.position().distance([0.5, 0.0, 1.0]) < 1e-3);
    assert!(place(&scene, "puck", 1.0)?.position().distance([9.0, 0.0, 1.0]) < 0.02);
    Ok(())
}

#[test]
fn a_script_reads_the_flock_that_follows_it_also_in_a_bake() -> Result<()> {
    let mut scene = parse("timeline seconds=1; marker lure; flock birds count=5 { follow lure; sphere radius=0.1; }");
    scene.add_script(scene.find("lure")?, &[], |tick| {
        let first = tick.members(tick.find("birds")?)?[3];
        Ok(tick.set_position(tick.node(), Space::World, first)?)
    })?;
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(59.0 / 60.0)?;
    let member = player.nodes().find(|node| node.name() == "birds-3").unwrap().position();
    let folder = tempfile::tempdir().unwrap();
    Bake::new().exact(true).write(&scene, folder.path().join("birds.glb"))?;
    for scene in [Scene::open(folder.path().join("birds.glb"))?, scene] {
        assert!(place(&scene, "lure", 1.0)?.position().distance(member) < 1e-5);
    }
    Ok(())
}

#[test]
fn scripts_and_events_act_on_each_other_and_a_script_lapses_with_its_node() -> Result<()> {
    let mut scene = parse("var go=0; var done=0; on time=1 { set go=1; }; on key=k { set done=t; }; group a; group b");
    let mut has_pressed = false;
    scene.add_script(scene.find("a")?, &[], move |tick| {
        if tick.variable("go")? == 1.0 && !std::mem::replace(&mut has_pressed, true) {
            tick.press("k")?;
        }
        Ok(())
    })?;
    scene.add_script(scene.find("b")?, &[], |_| Err("it ran".into()))?;
    scene.remove(scene.find("b")?)?;
    let stage = scene.compile()?;
    let mut player = stage.player()?;
    player.seek(2.0)?;
    assert_eq!(player.variable("done"), Some(1.0));
    Ok(())
}

#[test]
fn a_failure_names_the_node_and_the_time_and_leaves_the_player_usable() -> Result<()> {
    type Fault = fn(&mut ScriptTick<'_>) -> Result<()>;
    let faults: [(Fault, &str); 13] = [
        (|_| panic!("out of fuel"), "it panicked: out of fuel"),
        (|tick| tick.find("crat").map(drop), "did you mean"),
        (|tick| tick.variable("sped").map(drop), "did you mean \"speed\""),
        (|tick| tick.set_position(tick.node(), Space::World, [f32::NAN; 3]), "not finite"),
        (|tick| tick.set_scale(tick.find("post")?, [2.0; 3]), "not among the nodes"),
        (|tick| tick.translate(tick.find("crate")?, Space::World, [1.0; 3]), "always simulated"),
        (|tick| tick.translate(tick.find("worm")?, Space::World, [1.0; 3]), "always simulated"),
        (|tick| tick.translate(tick.find("sword")?, Space::World, [0.0; 3]), "also placed by"),
        (|tick| tick.translate(tick.find("elbow")?, Space::World, [0.0; 3]), "also placed by"),
        (|tick| tick.translate(tick.find("hat")?, Space::World, [0.0; 3]), "also placed by"),
        (|tick| tick.set_scale(tick.find("wall")?, [2.0; 3]), "cannot scale it"),
        (|tick| tick.impulse(tick.find("post")?, [1.0; 3], None), "is no body"),
        (|tick| tick.members(tick.node()).map(drop), "is not a flock"),
    ];
    for (fault, cause) in faults {
        let mut scene = parse(
            "var speed=1; group car { group pilot; }; box name=crate { body; }; box name=post x=3
             figure worm x=9 { box 0.1; }; box name=wall x=-9 { solid; }
             box name=sword { attach post; }; joint elbow { hinge z 30; }; box name=hat; node hat { translate x=2; }",
        );
        let script = move |tick: &mut ScriptTick<'_>| Ok(if tick.time() < 0.5 { Ok(()) } else { fault(tick) }?);
        scene.add_script(scene.find("pilot")?, &[scene.find("crate")?, scene.find("wall")?], script)?;
        let stage = scene.compile()?;
        let mut player = stage.player()?;
        let error = player.seek(1.0).unwrap_err().to_string();
        assert!(error.contains("the script of \"car/pilot\" failed at 0.500 s") && error.contains(cause), "{error}");
        player.seek(0.4)?;
    }
    Ok(())
}

#[test]
fn an_endless_scene_is_imported_for_as_long_as_its_host_lasts() -> Result<()> {
    let mut host = parse("timeline seconds=10");
    host.import(None, "guest", &parse("box name=b x=t"))?;
    assert_relative_eq!(place(&host, "guest/b", 9.0)?.position().x, 9.0, epsilon = 1e-3);
    Ok(())
}
