//! Bodies, cloth and jelly through the language and the API, against closed forms.

use std::f32::consts::TAU;

use approx::assert_abs_diff_eq;
use gambol::effects::{Action, Trigger};
use gambol::physics::{Body, BroadPhase, Cloth, Hierarchy, Joint, Mode, Query};
use gambol::{Player, Scene, Stage, Vector};

const FLOOR: &str = "plane 40 name=floor { solid; }";

fn scene(text: &str) -> Scene {
    Scene::parse(&format!("gambol 1\n{text}")).unwrap_or_else(|fault| panic!("{fault}"))
}

fn stage(text: &str) -> Stage {
    scene(text).compile().unwrap_or_else(|fault| panic!("{fault}"))
}

fn at(stage: &Stage, time: f64) -> Player<'_> {
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player
}

fn position(player: &Player<'_>, name: &str) -> [f32; 3] {
    player.nodes().find(|node| node.name() == name).unwrap().position().to_array()
}

fn fault(text: &str) -> String {
    let played = Scene::parse(&format!("gambol 1\n{text}")).and_then(|scene| scene.compile()?.player()?.seek(2.0));
    played.unwrap_err().to_string()
}

#[test]
fn a_block_slides_down_a_slope_at_the_coulomb_rate() {
    let stage =
        stage(&format!("physics gravity=\"4.905 -8.4957 0\"; {FLOOR}; box 1 0.2 1 y=0.1 {{ body friction=0.3; }}"));
    let [a, b, c] = [1.0, 1.5, 2.0].map(|time| position(&at(&stage, time), "box")[0]);
    assert_abs_diff_eq!((a - 2.0 * b + c) / 0.25, 2.356, epsilon = 0.03);
}

#[test]
fn a_ball_bounces_to_the_square_of_its_restitution() {
    let stage = stage(&format!("{FLOOR}; sphere radius=0.2 y=2.2 {{ body restitution=0.8; }}"));
    assert_abs_diff_eq!(position(&at(&stage, 0.6386 * 1.8), "sphere")[1] - 0.2, 1.28, epsilon = 0.08);
}

#[test]
fn a_stack_of_ten_stands() {
    let stage = stage(&format!("{FLOOR}; repeat i count=10 {{ box name=\"b{{i}}\" y=\"i + 0.5\" {{ body; }}; }}"));
    assert_abs_diff_eq!(position(&at(&stage, 10.0), "b9")[..], [0.0, 9.5, 0.0], epsilon = 0.05);
}

#[test]
fn a_pellet_at_500_metres_a_second_stops_at_a_millimetre_wall() {
    for wall in ["box 0.001 9 9 { solid; }", "box 0.001 9 9 { translate y=t; solid; }", "plane 9 axis=x { solid; }"] {
        let stage = stage(&format!("{wall}; sphere radius=0.005 x=-20 {{ body velocity=\"500 0 0\"; }}"));
        let x = position(&at(&stage, 0.1), "sphere")[0];
        assert!((-2.0..0.0).contains(&x), "{wall}: {x}");
    }
}

#[test]
fn a_hinged_rod_swings_with_its_period_and_a_motor_turns_at_its_speed() {
    let rod = stage("group { rotate z=8; box 0.01 1 0.01 y=-0.5 { body; connect hinge axis=z point=\"0 0.5 0\"; }; }");
    assert_abs_diff_eq!(position(&at(&rod, 1.25 * 1.638), "box")[0], 0.0, epsilon = 0.004);
    let wheel = stage("box { body; connect hinge axis=y speed=90; marker rim x=1; }");
    assert_abs_diff_eq!(position(&at(&wheel, 1.0), "rim")[..], [0.0, 0.0, -1.0], epsilon = 0.03);
}

#[test]
fn limits_ropes_and_springs_hold_until_released() {
    let stage = stage(
        "box name=slider { body; connect slide axis=y min=-0.5; }
         box name=hung x=3 { body; connect rope end=\"3 1 0\" length=2; }
         box name=sprung x=6 { body mass=1; connect spring end=\"6 1 0\" stiffness=20 damping=9; }
         on time=4 { release hung; }",
    );
    let heights = ["slider", "hung", "sprung"].map(|name| position(&at(&stage, 3.9), name)[1]);
    assert_abs_diff_eq!(heights[..], [-0.5, -1.0, -9.81 / 20.0], epsilon = 0.02);
    assert!(position(&at(&stage, 5.0), "hung")[1] < -5.0);
}

#[test]
fn a_switch_of_mode_keeps_the_velocity_and_an_impulse_adds_to_it() {
    let mut scene = scene("physics gravity=0; box x=\"3 * t\"");
    let node = scene.find("box").unwrap();
    scene.add_body(node, Body::dynamic().mass(2.0).mode(Mode::Kinematic)).unwrap();
    scene.on(
        Trigger::at(1.0, None),
        [Action::mode(node, Mode::Dynamic), Action::impulse(node, Vector::new(0.0, 0.0, 4.0), None)],
    );
    assert_abs_diff_eq!(position(&at(&scene.compile().unwrap(), 2.0), "box")[..], [6.0, 0.0, 2.0], epsilon = 0.04);
}

#[test]
fn a_motor_follows_its_target_until_a_wall_stops_it() {
    let stage = stage("box x=t { body mode=motor; }; box 1 9 9 name=wall x=3 { solid; }");
    assert_abs_diff_eq!(position(&at(&stage, 1.5), "box")[..], [1.5, 0.0, 0.0], epsilon = 0.01);
    assert_abs_diff_eq!(position(&at(&stage, 2.5), "box")[0], 2.0, epsilon = 0.03);
}

#[test]
fn animated_and_skinned_scenery_pushes_bodies() {
    for pusher in ["box y=0.6 x=t { solid; }", "group { solid; skin { box y=0.6; joint root x=0 { slide x t; }; }; }"] {
        let stage = stage(&format!("{FLOOR}; {pusher}; box name=crate x=1.5 y=0.5 {{ body; }}"));
        assert_abs_diff_eq!(position(&at(&stage, 2.0), "crate")[0], 3.0, epsilon = 0.05);
    }
}

#[test]
fn a_concave_body_is_not_its_hull() {
    let stage = stage(&format!("{FLOOR}; cylinder radius=0.1 y=0.5 {{ solid; }}; torus y=1.3 segments=16 {{ body; }}"));
    assert_abs_diff_eq!(position(&at(&stage, 2.0), "torus")[1], 0.1, epsilon = 0.03);
}

#[test]
fn a_contact_fires_its_actions_when_it_happens() {
    let stage = stage(&format!(
        "var landed=0; {FLOOR}; sphere y=5.405 {{ body {{ hit floor speed=5 {{ set landed=t; }}; }}; }}"
    ));
    assert_abs_diff_eq!(at(&stage, 2.0).variable("landed").unwrap(), 1.0, epsilon = 0.04);
}

#[test]
fn pinned_cloth_or_a_rope_carries_a_body() {
    let mut scene = scene("plane 2 name=cloth y=1; sphere radius=0.3 y=1.4");
    let [cloth, ball] = ["cloth", "sphere"].map(|name| scene.find(name).unwrap());
    scene.add_cloth(cloth, Cloth::new().stretch(0.1).pin(None, |point| point.x.abs() > 0.99)).unwrap();
    scene.add_body(ball, Body::dynamic().mass(1.0)).unwrap();
    let height = position(&at(&scene.compile().unwrap(), 1.5), "sphere")[1];
    assert!((0.6..1.25).contains(&height), "{height}");
    scene.add_joint(ball, Joint::rope().end([0.0, 2.0, 0.0])).unwrap();
    assert_abs_diff_eq!(position(&at(&scene.compile().unwrap(), 0.5), "sphere")[1], 1.4, epsilon = 0.01);
}

#[test]
fn every_search_finds_the_same_overlaps_and_a_budget_loses_none() {
    let stage =
        stage("sphere name=a; sphere name=b x=0.8; sphere name=apart x=-0.75 y=0.75; box 0.1 name=within x=-0.2");
    let player = at(&stage, 0.0);
    let exact = player.overlaps(&Query::new()).unwrap();
    assert_eq!(exact.len(), 2);
    assert_abs_diff_eq!(exact[0].depth, 0.2, epsilon = 0.01);
    for (phase, hierarchy) in [(BroadPhase::Tree, Hierarchy::Spheres), (BroadPhase::Queue, Hierarchy::OrientedBoxes)] {
        let query = Query::new().broad_phase(phase).hierarchy(hierarchy);
        assert_eq!(player.overlaps(&query).unwrap(), exact);
        let hasty = player.overlaps(&query.budget(1)).unwrap();
        assert!(exact.iter().all(|overlap| hasty.iter().any(|it| it.nodes == overlap.nodes && !it.is_certain)));
    }
}

#[test]
fn time_of_impact_follows_a_curved_path() {
    let scene = scene("box name=swung y=\"2 + 2 * cos(t)\"; box 4 1 4 name=table");
    let nodes = ["swung", "table"].map(|name| scene.find(name).unwrap());
    let time = scene.compile().unwrap().time_of_impact(nodes, 0.0..4.0, 2.0).unwrap().unwrap();
    assert_abs_diff_eq!(time as f32, TAU / 3.0, epsilon = 1e-3);
}

#[test]
fn blobs_press_with_the_force_of_their_overlap() {
    let scene =
        scene("sphere name=a radius=1 segments=128 { blob bulge=0 stiffness=1; }; sphere radius=1 x=1.8 { blob; }");
    assert_abs_diff_eq!(
        at(&scene.compile().unwrap(), 0.0).blob_force(scene.find("a").unwrap()).unwrap().x,
        -0.02932,
        epsilon = 1e-3
    );
}

#[test]
fn bad_matter_is_an_error_at_its_line() {
    let cases = [
        ("box { body mass=0; }", "mass must be more than 0"),
        ("plane { body; }", "it is flat"),
        ("box { scale 1 0 1; body; }", "it is flat"),
        ("group { body; }", "no shape"),
        ("plane { jelly; }", "needs a closed mesh"),
        ("box { body; jelly; }", "physical already"),
        ("box { ragdoll; }", "humanoid"),
        ("box { connect weld; }", "is not a body"),
        ("box; on time=1 { impulse box 1; }", "is not a body"),
        ("plane { cloth { pin \"y > 1\"; }; }", "holds no vertex"),
        ("box { solid; }; sphere x=0.6 { display-copy; }", "starts in or on"),
        ("plane { cloth wind=\"0, sqrt(0.1 - t), 0\"; }", "\"plane\" diverged at 0.117 s"),
        (
            "physics overshoot=ignore; plane 9 { solid; }; sphere y=1 { grain mass=1 stiffness=1e12; }",
            "\"sphere\" diverged at",
        ),
    ];
    for (text, expected) in cases {
        let message = fault(text);
        assert!(message.contains(expected) && message.contains("line 2"), "{text}: {message}");
    }
}

#[test]
fn an_imported_humanoid_falls_in_one_piece_and_lies_still() {
    assert_falls_in_one_piece(&crate::corpus::sample("hero.glb"), 2.5);
}

#[test]
#[ignore = "needs the real files"]
fn real_humanoids_fall_in_one_piece_and_lie_still() {
    assert_falls_in_one_piece(&crate::corpus::corpus("gltf/CesiumMan.glb"), 2.0);
}

/// `reach` is how many metres from its start it may come to lie.
fn assert_falls_in_one_piece(file: &std::path::Path, reach: f32) {
    let stage = stage(&format!("{FLOOR}; import {file:?} name=man y=0.05 {{ play; ragdoll from=0.5; }}"));
    let player = at(&stage, 4.0);
    let joints_of = |player: &Player<'_>| {
        let joints = player.nodes().filter(|node| node.path().matches('/').count() > 3);
        joints.map(|node| node.position().to_array()).collect::<Vec<_>>()
    };
    let joints = joints_of(&player);
    assert_abs_diff_eq!(joints.as_flattened(), joints_of(&at(&stage, 4.5)).as_flattened(), epsilon = 0.01);
    assert!(
        joints.len() > 15 && joints.iter().all(|&[x, y, z]| (0.0..0.6).contains(&y) && x.hypot(z) < reach),
        "{joints:?}"
    );
}

#[test]
fn every_example_is_the_same_played_or_sought_on_any_number_of_threads() {
    let names = [
        "dominoes",
        "catapult",
        "ragdoll",
        "jelly",
        "blobs",
        "ball-pit",
        "display-copy",
        "cape",
        "cloth-drape",
        "cloth-untangle",
    ];
    for name in names {
        let stage = Scene::open(format!("{}/../../examples/{name}.kdl", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
            .compile()
            .unwrap();
        let is_quick = ["dominoes", "catapult", "ragdoll"].contains(&name);
        let end = if is_quick { 3.51 } else { 0.51 };
        let state = |threads: usize, times: &[f64]| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut player = stage.player().unwrap();
                times.iter().for_each(|&time| player.seek(time).unwrap());
                (player.nodes().map(|node| node.transform().to_columns()).collect::<Vec<_>>(), player.bounds())
            })
        };
        let stops = [end - 0.2, if is_quick { 2.3 } else { end - 0.1 }, end];
        assert!(state(1, &[end]) == state(3, &stops), "{name}");
    }
}

#[test]
fn check_reports_a_body_driven_into_a_wall_and_no_resting_one() {
    let faults = |text: &str| {
        let report = gambol::Check::new().run(&scene(&format!("timeline seconds=1; {FLOOR}; {text}"))).unwrap();
        report.faults().iter().map(|fault| (fault.kind, (fault.amount * 100.0).round())).collect::<Vec<_>>()
    };
    assert_eq!(faults("box y=1 { body; }"), []);
    let driven = "box y=1 x=t { body mode=kinematic; }; box 1 3 3 x=1.7 y=1.5 { solid; }";
    assert_eq!(faults(driven), [("interpenetration", 30.0)]);
}
