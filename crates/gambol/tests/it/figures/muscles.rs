//! Characters and figures that follow their animation by their own torques. `tests/muscles/check.py` has the slow checks.

use gambol::figures::Simulate;
use gambol::{OpenOptions, Player, Scene, Stage};

use super::{FLOOR, parsed, position, staged, watch};

pub(super) const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples");
const GRAVITY: f64 = 9.81;
const JOINTS: [&str; 7] = ["head", "hand.L", "hand.R", "shin.L", "shin.R", "foot.L", "foot.R"];

/// The sample hero on the sample walk, with more in its block and in the scene.
fn walker(block: &str, world: &str) -> Stage {
    let hero = format!(r#"import "{SAMPLES}/hero.glb" name=hero {{ clip walk file="{SAMPLES}/walk.bvh"; {block}; }}"#);
    parsed(&format!("timeline seconds=14\n{hero}\n{world}")).unwrap().compile().unwrap()
}

pub(super) fn at(stage: &Stage, time: f64) -> Player<'_> {
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player
}

pub(super) fn said(player: &Player) -> String {
    player.messages().iter().map(ToString::to_string).collect()
}

/// The mean distance between two players' joints, about their hips.
fn error(a: &Player, b: &Player) -> f32 {
    let arm = |player: &Player, joint: &str| position(player, joint) - position(player, "hips");
    JOINTS.iter().map(|joint| (arm(a, joint) - arm(b, joint)).length()).sum::<f32>() / JOINTS.len() as f32
}

#[test]
fn a_clip_is_replaced_by_one_that_stays_near_it() {
    let animated = OpenOptions::new().open_all([format!("{SAMPLES}/hero.glb"), format!("{SAMPLES}/walk.bvh")]).unwrap();
    let mut simulated = animated.clone();
    let messages = simulated.simulate_clips(&Simulate::new().mass(60.0), |_, _| {}).unwrap();
    assert!(messages.len() == 1 && messages[0].to_string().contains("60 kg"), "{messages:?}");
    let [animated, simulated] = [animated, simulated].map(|scene| scene.compile().unwrap());
    for time in [0.5, 1.0, 1.5, 2.0] {
        let [wanted, got] = [&animated, &simulated].map(|stage| at(stage, time));
        assert!((0.001..0.06).contains(&error(&wanted, &got)), "{} at {time}", error(&wanted, &got));
        assert!((position(&wanted, "hips") - position(&got, "hips")).length() < 0.15);
    }
}

/// Its height is the double integral of gravity and the floor's load, so nothing else can have held it up.
#[test]
fn its_momentum_is_that_of_gravity_and_contact_and_its_torques_are_within_their_limits() {
    let stage = walker("play walk; simulate mass=70 strength=0.6", &format!("{FLOOR}\ntimeline ticks=120"));
    let mut player = stage.player().unwrap();
    let step = 1.0 / 120.0;
    let mut heights = Vec::new();
    let mut ankle: f64 = 0.0;
    for tick in 0..180 {
        player.seek(f64::from(tick) * step).unwrap();
        let figure = player.figures().remove(0);
        heights.push(f64::from(figure.center_of_mass().y));
        if let [.., a, b, c] = heights[..] {
            let acceleration = (a - 2.0 * b + c) / (step * step);
            assert!((acceleration - (figure.load() / 70.0 - GRAVITY)).abs() < 0.02, "{acceleration} at tick {tick}");
        }
        assert!(figure.torques().all(|(name, _)| !name.starts_with("hips")));
        ankle =
            figure.torques().filter(|(name, _)| name.starts_with("foot")).fold(ankle, |most, it| most.max(it.1.abs()));
    }
    let rest = walker("marker none", "");
    let [shoulder, ankle_joint] = ["upper_arm.L", "foot.L"].map(|joint| position(&at(&rest, 0.0), joint).y);
    let limit = 0.6 * 180.0 * f64::from(shoulder - ankle_joint) / 1.35;
    assert!((0.5 * limit..1.01 * limit).contains(&ankle), "{ankle} of {limit}");
}

#[test]
fn on_ice_it_coasts_and_with_no_floor_it_falls_and_says_so() {
    let second_difference = |stage: &Stage| {
        let figures = watch(stage, 1.0);
        let [a, b, c] = [0, 30, 60].map(|tick| figures[tick].center_of_mass());
        ((c - b) - (b - a)) * 4.0
    };
    let sliding = second_difference(&walker("play walk; simulate effort=0.25", "plane 100 { solid friction=0; }"));
    assert!(sliding.x.abs() < 1e-3 && sliding.z.abs() < 1e-3, "{sliding:?}");
    let unsupported = walker("play walk; simulate effort=0.25", "");
    assert!((f64::from(second_difference(&unsupported).y) + GRAVITY).abs() < 1e-3);
    assert!(said(&at(&unsupported, 1.0)).contains("there is nothing under it"));
}

#[test]
fn an_animation_that_flies_is_reported_and_the_body_stays_down() {
    let stage = walker(r#"translate y="0.3 * t"; play walk; simulate effort=0.25"#, FLOOR);
    let player = at(&stage, 2.5);
    assert!(said(&player).contains("stays in the air"), "{}", said(&player));
    assert!(position(&player, "foot.L").y.min(position(&player, "foot.R").y) < 0.4);
}

#[test]
fn a_walk_on_the_spot_is_reported() {
    let stage = walker(
        "clip spot from=walk { root-motion remove; }; play spot; simulate effort=0.25",
        &format!("{FLOOR}\ntimeline seconds=0.5"),
    );
    assert!(said(&at(&stage, 0.5)).contains("walks on the spot"));
}

#[test]
fn an_animation_that_jumps_away_is_reported() {
    let stage = walker("translate { key 0 x=0; key 0.3 x=5 ease=step; }; simulate effort=0.25", FLOOR);
    assert!(said(&at(&stage, 0.6)).contains("jumps to another place"));
}

#[test]
fn a_wall_is_reported_also_after_a_push() {
    let block = "play walk; simulate effort=0.25; shove hips x=150 at=0.2 seconds=0.2";
    let stage = walker(block, &format!("{FLOOR}\nbox 9 3 0.3 y=1.5 z=1.2 {{ solid; }}"));
    let said = said(&at(&stage, 5.2));
    assert!(said.contains("behind"), "{said}");
}

#[test]
fn it_holds_a_ball_that_is_attached_to_its_hand() {
    let ball = "sphere radius=0.1 { attach hand.R; body mode=kinematic; }";
    let [bare, holding] = ["", ball].map(|it| walker("play walk; simulate effort=0.25", &format!("{FLOOR}\n{it}")));
    assert_eq!(position(&at(&bare, 1.0), "hips"), position(&at(&holding, 1.0), "hips"));
}

#[test]
fn a_start_inside_a_wall_is_reported() {
    let stage = walker("simulate effort=0.25", &format!("{FLOOR}\nbox 4 3 1 y=1.5 z=-0.53 {{ solid; }}"));
    assert!(said(&at(&stage, 0.05)).contains("starts inside a solid"));
}

#[test]
fn a_leap_that_it_is_too_weak_for_is_reported() {
    let stage = walker(
        r#"translate y="0.17 * max(0, 1 - 8 * (t - 0.8) * (t - 0.8))"; simulate effort=0.25 strength=0.3"#,
        FLOOR,
    );
    assert!(said(&at(&stage, 1.5)).contains("hardly left the ground"));
}

#[test]
fn a_shove_on_the_character_is_one_on_its_hips() {
    let [whole, hips] =
        ["hero", "hips"].map(|name| walker(&format!("simulate effort=0.25; shove {name} x=200 at=0.1"), FLOOR));
    assert_eq!(position(&at(&whole, 0.4), "hips"), position(&at(&hips, 0.4), "hips"));
}

#[test]
fn every_humanoid_below_a_node_is_simulated() {
    let pair = [-1, 1].map(|x| format!(r#"import "{SAMPLES}/hero.glb" name=hero{} x={x}"#, x + 1)).join("\n");
    let stage = parsed(&format!("timeline seconds=0.1\ngroup {{ {pair}\nsimulate; }}")).unwrap().compile().unwrap();
    let player = at(&stage, 0.5);
    let places: Vec<f32> = player.figures().iter().map(|figure| figure.center_of_mass().x.round()).collect();
    assert_eq!(places, [-1.0, 1.0]);
    assert!(player.nodes().filter(|node| node.name() == "head").all(|head| head.position().y < 0.7));
}

#[test]
fn a_push_is_not_foreseen_and_is_caught() {
    let calm = walker("play walk; simulate mass=45", FLOOR);
    let pushed = walker("play walk; simulate mass=45; shove hips x=200 at=0.5 seconds=0.2", FLOOR);
    assert_eq!(position(&at(&calm, 0.5), "foot.L"), position(&at(&pushed, 0.5), "foot.L"));
    let mut player = at(&pushed, 0.7);
    assert!(position(&player, "hips").x > position(&at(&calm, 0.7), "hips").x + 0.04);
    player.seek(3.0).unwrap();
    assert_eq!((said(&player).as_str(), player.figures()[0].state()), ("", Some("following")));
}

#[test]
fn knocked_onto_its_back_it_gets_up_where_it_fell_and_walks_on() {
    let stage =
        walker("play walk; simulate mass=70", &format!("{FLOOR}\non time=0.5 {{ impulse chest \"0 0 -350\"; }}"));
    let mut player = at(&stage, 2.0);
    let lay = position(&player, "hips");
    assert!(lay.y < 0.3 && said(&player).contains("was knocked over"));
    while player.figures()[0].state() != Some("following") && player.time() < 13.0 {
        player.seek(player.time() + 0.1).unwrap();
    }
    let stood = position(&player, "hips");
    assert!(stood.y > 0.8 && (stood.x - lay.x).hypot(stood.z - lay.z) < 1.5, "{stood:?} from {lay:?}");
    player.seek(player.time() + 2.0).unwrap();
    assert!(position(&player, "hips").y > 0.8 && (position(&player, "hips") - stood).length() > 0.7);
}

#[test]
fn seeking_equals_playing_on_any_number_of_threads() {
    let foot = |threads: usize, times: &[f64]| {
        // A stage remembers its plans, so each run has its own.
        let block = "play walk; simulate effort=0.5; shove chest z=150 at=1.05";
        let stage = walker(block, &format!("{FLOOR}\ntimeline seconds=1.4"));
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut player = stage.player().unwrap();
            times.iter().for_each(|&time| player.seek(time).unwrap());
            position(&player, "foot.R")
        })
    };
    assert_eq!(foot(1, &[1.31]), foot(3, &[0.4, 1.4, 1.02, 1.31]));
}

#[test]
fn plans_that_were_found_for_a_scene_are_not_taken_for_an_edited_copy() {
    let foot = |scene: &Scene| position(&at(&scene.compile().unwrap(), 0.8), "foot.R");
    let opened = || {
        let hero = format!(r#"import "{SAMPLES}/hero.glb" {{ play Walk; simulate effort=0.25; }}"#);
        parsed(&format!("timeline seconds=0.8\n{hero}\n{FLOOR}\nbox 4 0.04 1 name=step z=9 {{ solid; }}")).unwrap()
    };
    let edited = |mut scene: Scene| {
        let step = scene.find("step").unwrap();
        scene.animate(step, &gambol::Motion::new().translate(0.0, 0.0, -8.1).additive(true)).unwrap();
        scene
    };
    let played = opened();
    let level = foot(&played);
    assert_eq!(foot(&played), level);
    let stepped = foot(&edited(played));
    assert!(stepped == foot(&edited(opened())) && stepped != level);
}

#[test]
fn it_follows_a_turning_walk_up_a_step() {
    let ground = "group ground { solid; box 40 1 40 y=-0.5; box 40 0.12 20 y=0.06 z=11.2; }";
    let steered = r#"rotate y="15 * t"; play walk; plant-feet on=ground"#;
    let [animated, simulated] = ["", "simulate"].map(|more| walker(&format!("{steered}\n{more}\nmarker end"), ground));
    let [wanted, got] = [&animated, &simulated].map(|stage| at(stage, 3.0));
    assert!(position(&wanted, "hips").z > 1.6 && position(&wanted, "hips").x > 0.5);
    assert!((position(&wanted, "hips") - position(&got, "hips")).length() < 0.2 && said(&got).is_empty());
}

#[test]
fn the_dinosaur_needs_its_stairs() {
    let with = staged("dinosaur-balancing", &[]);
    let without = staged("dinosaur-balancing", &[("stairs", 0.0)]);
    let player = at(&with, 1.5);
    assert!(player.figures()[0].degrees_of_freedom() > 150 && said(&player).is_empty());
    // Its path is at 1.55 - 0.28 (s - 0.5), for s = 0.9 (t - 0.5 (1 - exp(-2 t))).
    assert!((position(&player, "hips").y - 1.4).abs() < 0.15);
    assert!(position(&at(&without, 1.5), "hips").y < -9.0);
}

#[test]
fn what_cannot_be_simulated_is_refused_with_its_cause() {
    let hero = format!(r#"import "{SAMPLES}/hero.glb""#);
    let faults = [
        ("box { simulate; }".to_owned(), "cannot be mapped as a humanoid"),
        (format!("{hero} {{ scale 100; simulate; }}"), "a scene is in metres"),
        (format!("{hero} {{ simulate effort=100; }}"), "effort must be from 0.25 to 16"),
        (format!("{hero} {{ shove hips x=1 at=1; }}"), "after simulate"),
        (format!("{hero} {{ simulate; shove hip x=1 at=1; }}"), "did you mean \"hips\""),
        (
            "figure f { simulate; root fixed; box; link strength=1 { hinge x; box; }; }".to_owned(),
            "a root that is held",
        ),
        ("figure f { simulate; box; link { hinge x; box; }; }".to_owned(), "needs motors"),
    ];
    for (text, cause) in faults {
        let fault = parsed(&text).and_then(|scene| scene.compile()).unwrap_err().to_string();
        assert!(fault.contains(cause), "{fault}");
    }
    let mut scripted: Scene = parsed("box x=t").unwrap();
    assert!(scripted.simulate_clips(&Simulate::new(), |_, _| {}).unwrap_err().to_string().contains("write simulate"));
    let lump = parsed(&format!("figure f {{ {hero}; }}")).unwrap().compile().unwrap();
    assert!(lump.messages().iter().any(|message| message.to_string().contains("write simulate")));
}

#[test]
fn a_ragdoll_takes_up_its_animation_where_it_lies() {
    let events = "on time=0.1 { mode hero dynamic; impulse chest \"200 0 0\"; }\non time=2 { mode hero motor; }";
    let stage = walker("ragdoll mode=kinematic mass=70", &format!("{FLOOR}\n{events}"));
    let [lay, stood] = [2.0, 4.0].map(|time| position(&at(&stage, time), "hips"));
    assert!(lay.x > 0.6 && lay.y < 0.3 && stood.y > 0.8, "{lay:?} {stood:?}");
    assert!((stood.x - lay.x).hypot(stood.z - lay.z) < 0.1);
}

#[test]
fn a_mirrored_step_keeps_its_heading_in_the_world() {
    let stage = staged("walker-3d", &[("turn", 6.0)]);
    let [before, after] = [14.0, 16.0].map(|time| position(&at(&stage, time), "pelvis"));
    // After 15 s at 6° a second it has turned from +X to -Z.
    let heading = (before.z - after.z).atan2(after.x - before.x).to_degrees();
    assert!(after.y > 0.8 && (heading - 90.0).abs() < 15.0, "{heading}");
}
