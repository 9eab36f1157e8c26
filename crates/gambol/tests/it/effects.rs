//! Flocks, particles, deformers and events, through the language and the builders.

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};

use gambol::effects::{Action, Deformer, Flock, Follow, InputLog, Particles, Trigger, Waves};
use gambol::{Bake, Direction, Material, Player, Point, Render, Scene, Shape, Space, Stage};

const EXAMPLES: [&str; 8] =
    ["robot-and-bunnies", "birds", "fish-and-seaweed", "ocean", "campfire", "fountain", "fireworks", "clouds"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap()
}

fn at(stage: &Stage, time: f64) -> Player<'_> {
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player
}

/// The positions of the nodes whose names start a certain way.
fn positions(player: &Player<'_>, prefix: &str) -> Vec<Point> {
    player.nodes().filter(|node| node.name().starts_with(prefix)).map(|node| node.position()).collect()
}

fn baked(scene: &Scene, bake: &Bake) -> Stage {
    let folder = tempfile::tempdir().unwrap();
    bake.write(scene, folder.path().join("baked.glb")).unwrap();
    Scene::open(folder.path().join("baked.glb")).unwrap().compile().unwrap()
}

#[track_caller]
fn assert_same_bounds(ours: &Player<'_>, theirs: &Player<'_>, tolerance: f32) {
    let ours = ours.bounds().unwrap();
    let theirs = theirs.bounds().unwrap();
    let error = ours.min().distance(theirs.min()).max(ours.max().distance(theirs.max()));
    assert!(error < tolerance, "{ours:?} is not {theirs:?}");
}

#[test]
fn pictures_depend_on_neither_threads_nor_seeking() {
    for name in EXAMPLES {
        let stage = Scene::open(root().join(format!("examples/{name}.kdl"))).unwrap().compile().unwrap();
        let picture = |threads, times: &[f64]| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut film = Render::new().size(96, 54).threads(threads).film(&stage).unwrap();
                times.iter().map(|&time| film.picture(time).unwrap().pixels().to_vec()).collect::<Vec<_>>().pop()
            })
        };
        let reference = picture(1, &[1.04]);
        assert!(reference == picture(2, &[0.5, 1.04]) && reference == picture(5, &[1.2, 1.04]), "{name}");
    }
}

#[test]
fn an_event_switches_the_leader_in_the_language_and_in_rust_alike() {
    let written = parse(
        "var east=0; group west x=-9; group east x=9
         flock pack count=20 gait=walk { follow east when=\"east > 0\"; follow west; }
         on time=6 { set east=1; }",
    );
    let mut built = parse("var east=0");
    let [west, east, pack] = ["west", "east", "pack"].map(|name| built.add(None, name).unwrap());
    built.set_position(west, Space::World, [-9.0, 0.0, 0.0]).unwrap();
    built.set_position(east, Space::World, [9.0, 0.0, 0.0]).unwrap();
    let flock = Flock::new(20).walk().follow(Follow::new(east).when("east > 0")).follow(Follow::new(west));
    built.add_flock(pack, flock).unwrap();
    built.on(Trigger::at(6.0, None), [Action::set("east", 1)]);
    let written = written.compile().unwrap();
    let built = built.compile().unwrap();
    for (time, leader) in [(6.0, -9.0), (15.0, 9.0)] {
        let members = positions(&at(&written, time), "pack-");
        assert_eq!(members, positions(&at(&built, time), "pack-"));
        assert!(members.len() == 20 && members.iter().all(|member| member.distance([leader, 0.0, 0.0]) < 5.0));
    }
}

#[test]
fn events_land_on_their_ticks() {
    let text = "var count=0 alarms=0
        on time=1 every=0.5 { set count=\"count + 1\"; }
        on when=\"count >= 2\" { set alarms=\"alarms + 1\"; }
        on time=3.2 { reset; }";
    let stage = parse(text).compile().unwrap();
    for (time, count, alarms) in [(0.99, 0.0, 0.0), (1.0, 1.0, 0.0), (3.1, 5.0, 1.0), (3.2, 0.0, 0.0), (3.6, 1.0, 0.0)]
    {
        let player = at(&stage, time);
        assert_eq!((player.variable("count"), player.variable("alarms")), (Some(count), Some(alarms)), "at {time}");
    }
}

#[test]
fn a_saved_log_replays_a_live_run() {
    let mut scene = parse(
        "var away=0; group leader x=away
         flock pack count=10 { follow leader; }
         on key=S { scatter pack; }",
    );
    let stage = scene.compile().unwrap();
    let mut live = at(&stage, 0.5);
    live.press("s").unwrap();
    live.seek(1.0).unwrap();
    live.set_variable("away", 2.5).unwrap();
    live.seek(3.0).unwrap();
    let text = live.input_log().to_string();
    assert_eq!(text, "gambol-input 1\nticks 60\n31 press s\n61 set away 2.5\n");
    scene.replay(text.replace('\n', "\r\n").parse().unwrap());
    assert_eq!(positions(&at(&scene.compile().unwrap(), 3.0), "pack-"), positions(&live, "pack-"));
    assert_ne!(positions(&at(&stage, 3.0), "pack-"), positions(&live, "pack-"));

    assert!(live.press("x").is_err() && "gambol-input 2\nticks 60".parse::<InputLog>().is_err());
    scene.replay(text.replace("away", "awey").parse().unwrap());
    assert!(scene.compile().unwrap_err().to_string().contains("line 4"));
}

#[test]
fn rays_and_floats_meet_a_sine_wave_where_the_closed_form_puts_it() {
    let mut scene = Scene::new();
    let sea = scene.add_shape(None, "sea", &Shape::plane([20.0, 2.0], [400, 1]).unwrap(), &Material::new()).unwrap();
    scene.deform(sea, Deformer::waves(Waves::new(10.0, 0.6).steepness(0.0))).unwrap();
    let cork = scene.add(None, "cork").unwrap();
    scene.set_position(cork, Space::World, [3.0, 0.0, 0.0]).unwrap();
    scene.float(cork, sea, 0.05).unwrap();
    let stage = scene.compile().unwrap();
    let player = at(&stage, 1.3);
    let height = 0.3 * (TAU / 10.0 * (3.0 - 3.951 * 1.3)).sin();
    assert!(positions(&player, "cork")[0].distance([3.0, height, 0.0]) < 1e-3);
    let hit = player.ray_caster().cast([3.0, 5.0, 0.1], Direction::new([0.0, -1.0, 0.0]).unwrap()).unwrap().unwrap();
    assert!((5.0 - hit.distance - height).abs() < 1e-3 && (player.bounds().unwrap().max().y - 0.3).abs() < 1e-3);
}

#[test]
fn baked_members_and_particles_stand_where_they_were_drawn() {
    let flock = parse(
        "timeline seconds=1
         flock pack count=6 {
             member { group { rotate z=\"90 * t\"; box 2 0.1 0.1; }; }
             member { box 0.1 0.1 2 { deform x=\"x + z * sin(3 * t)\"; }; }
         }",
    );
    let mut fountain = parse("timeline seconds=1");
    let jet = fountain.add(None, "jet").unwrap();
    let drops = Particles::new().rate(40).life(0.2..=0.4).speed(3.0..=5.0).spread(60.0).gravity(9.81);
    fountain.add_particles(jet, drops.mesh(parse("box 0.1"))).unwrap();
    assert_same_bounds(&at(&flock.compile().unwrap(), 0.7), &at(&baked(&flock, &Bake::new()), 0.7), 0.01);
    // Hidden nodes wait at the emitter or where they died, so only the top is compared.
    let top = |stage: Stage| at(&stage, 0.2).bounds().unwrap().max().y;
    assert!((top(fountain.compile().unwrap()) - top(baked(&fountain, &Bake::new()))).abs() < 0.002);
    let pooled = |bake: Bake| positions(&at(&baked(&fountain, &bake), 0.0), "jet-").len();
    assert!((12..25).contains(&pooled(Bake::new())), "40 particles should take turns in about half as many nodes");
    assert!((1..=6).contains(&pooled(Bake::new().max_particles(6))));
}

#[test]
fn a_members_clip_keeps_pace_with_the_ground() {
    // The root covers 2 m in a loop of 1 s, in which the top of the box rises steadily by 1 m.
    let walker = parse(
        "timeline seconds=1
         group { translate z=\"2 * t\"; box 0.001 { scale y=\"1 + 2000 * t\"; }; }",
    );
    let folder = tempfile::tempdir().unwrap();
    Bake::new().write(&walker, folder.path().join("walker.glb")).unwrap();
    let walker = Scene::open(folder.path().join("walker.glb")).unwrap();
    let mut scene = Scene::new();
    let pack = scene.add(None, "pack").unwrap();
    let flock = Flock::new(1).walk().speed(0.5..=0.5).min_speed(0.5).character(walker, [("scene", None)]);
    scene.add_flock(pack, flock).unwrap();
    let stage = scene.compile().unwrap();
    let [before, after] = [1.0, 2.0].map(|time| at(&stage, time));
    let risen = after.bounds().unwrap().max().y - before.bounds().unwrap().max().y;
    assert!((risen.rem_euclid(1.0) - 0.25).abs() < 1e-2, "half a metre is a quarter of a stride, not {risen}");
    assert!(after.bounds().unwrap().center().distance(positions(&after, "pack-")[0]) < 1e-2);
}

#[test]
fn bad_input_is_an_error_at_its_line() {
    for (text, expected) in [
        ("particles rate=-5", "0 or more"),
        ("particles rate=\"1 - 2 * t\"", "rate of particles is -"),
        ("particles rate=1e7", "over the limit"),
        ("particles rate=5 life=\"2..1\"", "runs backwards"),
        ("particles rate=5 { forces wind=\"1 0 0\"; }", "no drag"),
        ("particles rate=5 { colour red; }", "did you mean \"color\""),
        ("flock count=5 { follow carr; }; group car", "did you mean \"car\""),
        ("flock count=3000000", "limit of 2000000"),
        ("flock count=100000 spread=0", "100000 neighbours"),
        ("flock count=5 cohesion=\"1 - 2 * t\"", "cohesion must be from 0 to 1000000, but is -"),
        ("flock count=5 spacing=0", "spacing must be more than 0"),
        ("flock count=5 { particles rate=1; }", "cannot hold a simulation"),
        ("flock count=5 { box; stride Walk; }", "no clip \"Walk\""),
        ("flock count=5 stagger=0 { box x=\"sqrt(0.2 - t)\"; }", "not a finite number"),
        ("plane 9 { waves length=2 height=1; }", "loop over"),
        ("plane 9 { deform y=\"sqrt(x)\"; }", "no finite place"),
        ("group { seaweed; }", "0 triangles"),
        ("box { float pool; }; plane name=pool", "no waves"),
        ("on key=a { set speed=1; }", "no variable \"speed\""),
        ("on time=1 { scatter car; }; group car", "not a flock"),
        ("on time=1 { press q; }", "no event for the key"),
    ] {
        let played = Scene::parse(&format!("gambol 1\n\n{text}")).and_then(|it| it.compile()?.player()?.seek(1.0));
        let error = played.expect_err(text);
        assert!(error.to_string().contains(expected), "{text}: {error}");
        assert_eq!(error.messages()[0].position().map(|(line, _)| line), Some(3), "{text}: {error}");
    }
}
