//! Reaching, aiming and planting feet on a stage.

use gambol::{Aim, Player, Reach, Scene, Space};

pub fn place(player: &Player, name: &str) -> [f32; 3] {
    player.nodes().find(|node| node.name() == name).unwrap().position().into()
}

pub fn is_near(a: [f32; 3], b: [f32; 3], tolerance: f32) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}

#[test]
fn the_elbow_sweeps_its_circle_while_the_hand_stays_put() {
    let stage = Scene::parse(include_str!("../../../../examples/reach.kdl")).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    let mut spokes = Vec::new();
    for second in 0..4 {
        player.seek(second.into()).unwrap();
        assert!(is_near(place(&player, "hand"), [0.85, 0.8, 0.0], 1e-5));
        let [x, y, z] = place(&player, "elbow");
        assert!((x - 0.489_706).abs() < 1e-4 && ((y - 0.8).hypot(z) - 0.346_682).abs() < 1e-4);
        spokes.push([y - 0.8, z]);
    }
    assert!(spokes.windows(2).all(|pair| (pair[0][0] * pair[1][0] + pair[0][1] * pair[1][1]).abs() < 1e-4));
}

#[test]
fn a_robot_keeps_to_its_limits_and_reports_the_miss() {
    let text = "gambol 1\njoint arm { hinge z min=0 max=30; group tip x=1; }\ngroup goal y=1\nreach tip target=goal";
    let stage = Scene::parse(text).unwrap().compile().unwrap();
    let player = stage.player().unwrap();
    assert!(is_near(place(&player, "tip"), [0.75_f32.sqrt(), 0.5, 0.0], 1e-5));
    assert!((player.residuals()[0].distance - 1.0).abs() < 1e-5);
}

#[test]
fn a_chain_built_in_rust_reaches_its_target() {
    let mut scene = Scene::new();
    let mut chain = Vec::new();
    for name in ["a", "b", "c", "d", "tip"] {
        chain.push(scene.add(chain.last().copied(), name).unwrap());
        scene.set_position(chain[chain.len() - 1], Space::Parent, [0.0, 1.0, 0.0]).unwrap();
    }
    let goal = scene.add(None, "goal").unwrap();
    scene.set_position(goal, Space::World, [2.0, 2.0, 1.0]).unwrap();
    scene.reach(&Reach::new(chain[4], goal).from(chain[0])).unwrap();
    assert!(is_near(place(&scene.compile().unwrap().player().unwrap(), "tip"), [2.0, 2.0, 1.0], 1e-5));
}

#[test]
fn an_aim_stops_at_its_limit() {
    let text = "gambol 1\ngroup head { group nose z=1; }\ngroup bird x=5\naim head target=bird limit=30";
    let stage = Scene::parse(text).unwrap().compile().unwrap();
    assert!(is_near(place(&stage.player().unwrap(), "nose"), [0.5, 0.0, 0.75_f32.sqrt()], 1e-5));
}

#[test]
fn an_aim_and_planted_feet_built_in_rust_meet_the_closed_form() {
    let text = "gambol 1\nbox 4 0.2 4 y=0.1 name=step\ngroup bird x=5 y=5.2\ngroup head y=0.2 { group nose z=1; }\n\
        group man { group hips y=0.9 { group hip { group knee y=-0.4 z=0.1 { group foot y=-0.4 z=-0.1; }; }; }; }";
    let mut scene = Scene::parse(text).unwrap();
    let [step, bird, head, man, foot] = ["step", "bird", "head", "man", "foot"].map(|name| scene.find(name).unwrap());
    scene.aim(&Aim::new(head, bird)).unwrap();
    scene.plant_feet(man, &[foot], step).unwrap();
    let stage = scene.compile().unwrap();
    let player = stage.player().unwrap();
    let half = 0.5_f32.sqrt();
    assert!(is_near(place(&player, "nose"), [half, 0.2 + half, 0.0], 1e-5));
    assert!(is_near(place(&player, "foot"), [0.0, 0.3, 0.0], 1e-3), "{:?}", place(&player, "foot"));
}

#[test]
fn planted_feet_stand_on_each_step_whichever_way_time_is_sought() {
    let stage = Scene::parse(include_str!("../../../../examples/stairs.kdl")).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    for stride in [7, 1, 5, 2, 3, 0, 6, 4] {
        player.seek(1.1 * (f64::from(stride) + 0.4)).unwrap();
        let z = 0.64 * (stride as f32 + 0.3);
        let steps = (0..5).filter(|&step| (z - 2.5).abs() < (11 - 2 * step) as f32 * 0.16).count();
        let foot = place(&player, "foot2");
        assert!(is_near(foot, [0.09, 0.08 + 0.13 * steps as f32, z], 0.01), "stride {stride}: {foot:?}");
    }
}
