//! Steering a walk to a node or along a path.

use gambol::{Curve, OpenOptions, Play, Point, Scene, Stage, Steer};

use crate::corpus::sample;

fn walker(block: &str, world: &str) -> gambol::Result<Stage> {
    let [hero, walk] = ["hero.glb", "walk.bvh"].map(sample);
    let block = block.replacen("play", &format!("clip walk file={walk:?}; play"), 1);
    let hero = format!("import {hero:?} name=hero {{ {block}; }}");
    Scene::parse(&format!("gambol 1\ntimeline seconds=30\n{hero}\n{world}"))?.compile()
}

/// A node at each tenth of a second.
fn track(stage: &Stage, name: &str, seconds: u32) -> Vec<Point> {
    let mut player = stage.player().unwrap();
    let at = |tenth: u32| {
        player.seek(f64::from(tenth) / 10.0).unwrap();
        player.nodes().find(|node| node.name() == name).unwrap().position()
    };
    (0..=10 * seconds).map(at).collect()
}

#[test]
fn it_walks_to_a_target_on_any_side_facing_its_way_and_stops_there() {
    // The last lies inside its tightest turn.
    for (x, z, rate) in [(0.0, 4.0, 90), (3.0, -2.0, 90), (-2.0, 0.0, 90), (0.0, -3.0, 90), (1.4, 0.0, 30)] {
        for placed in ["", "translate x=0.2; scale -1 1 1; "] {
            let block = format!("{placed}play walk; steer door rate={rate} within=0.3");
            let stage = walker(&block, &format!("marker door x={x} z={z}")).unwrap();
            let hips = track(&stage, "hips", 20);
            assert!((0.27..0.31).contains(&(hips[200].x - x).hypot(hips[200].z - z)), "{x} {z}: {:?}", hips[200]);
            assert_eq!(hips[190], hips[200]);
            let [left, right] = ["thigh.L", "thigh.R"].map(|name| track(&stage, name, 2)[20]);
            let (across, way) = (left - right, hips[21] - hips[19]);
            assert!((across.x * way.x + across.z * way.z).abs() < 0.1 * across.length() * way.length());
        }
    }
}

#[test]
fn it_waits_for_a_target_that_moves_on() {
    let stage = walker("play walk; steer door", "marker door z=2 x=\"3 * step(6, t)\"").unwrap();
    let hips = track(&stage, "hips", 14);
    assert_eq!(hips[40], hips[59]);
    assert!((hips[140].x - 3.0).hypot(hips[140].z - 2.0) < 0.51);
}

/// Pure pursuit settles on a circle that is smaller than its path by Pythagoras, less a little for its lag in turning.
#[test]
fn it_keeps_to_a_closed_path_at_its_own_pace() {
    let mut scene = OpenOptions::new().open_all(["hero.glb", "walk.bvh"].map(sample)).unwrap();
    let on_circle = |k: u8| (f32::from(k) * std::f32::consts::TAU / 16.0).sin_cos();
    let points: Vec<Point> =
        (0..16).map(on_circle).map(|(sin, cos)| Point::new(2.0 - 2.0 * cos, 0.0, 2.0 * sin)).collect();
    scene.play(None, &Play::clip("walk")).unwrap();
    let straight = track(&scene.compile().unwrap(), "hips", 2);
    scene.steer(None, &Steer::along(&Curve::catmull_rom(&points, true).unwrap())).unwrap();
    let hips = track(&scene.compile().unwrap(), "hips", 25);
    assert!(hips[30..].iter().all(|at| (1.85..2.0).contains(&(at.x - 2.0).hypot(at.z))));
    let walked: f32 = hips.windows(2).map(|pair| (pair[1].x - pair[0].x).hypot(pair[1].z - pair[0].z)).sum();
    assert!((walked / 25.0 - (straight[20].z - straight[0].z) / 2.0).abs() < 0.005);
}

#[test]
fn what_cannot_be_steered_is_refused_with_its_cause() {
    let faults = [
        ("steer door", "plays nothing that travels"),
        ("play walk in-place=#true; steer door", "plays nothing that travels"),
        ("play walk time=t; steer door", "plays nothing that travels"),
        ("play walk; steer door; steer door", "steered already"),
        ("play walk; steer head", "part of itself"),
        ("play walk; steer", "a node to go to"),
        ("play walk; steer door rate=0", "more than 0"),
    ];
    for (block, cause) in faults {
        let fault = walker(block, "marker door z=3").unwrap_err().to_string();
        assert!(fault.contains(cause), "{block}: {fault}");
    }
}
