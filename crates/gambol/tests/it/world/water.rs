//! Things float by what they displace.

use super::{G, assert_near, at, place, played};

const POND: &str = "plane 40 { waves height=0; }";

#[test]
fn a_box_floats_at_the_draught_that_archimedes_gives() {
    for (density, size) in [(300.0_f32, 1.0_f32), (300.0, 0.05), (700.0, 4.0), (50.0, 0.5)] {
        let shape = format!("box {} {size} {}", 3.0 * size, 3.0 * size);
        for thing in [
            format!("{shape} name=it y={size} {{ body density={density}; }}"),
            format!("figure it y={size} density={density} {{ {shape}; }}"),
        ] {
            let height =
                at(&format!("plane 40 {{ waves height=0; }}; {thing}"), f64::from(12.0 * size.max(1.0).sqrt()), "it").y;
            let draught = 0.5 - height / size;
            assert!((draught - density / 1000.0).abs() < 0.01, "{thing}: {draught}");
        }
    }
}

#[test]
fn jelly_and_grains_float_too() {
    for thing in
        ["box 0.4 name=it y=1 { jelly mass=32 resolution=2; }", "sphere radius=0.2 name=it y=1 { grain mass=16.76; }"]
    {
        // Each is half as dense as water.
        assert!(at(&format!("plane 9 {{ waves height=0; }}; {thing}"), 6.0, "it").y.abs() < 0.02, "{thing}");
    }
}

#[test]
fn a_small_float_rides_a_wave_and_a_stone_or_a_dry_wave_lets_it_fall() {
    let sea = "plane 40 segments=80 name=sea { waves length=20 height=1 collide=COLLIDE; }; marker buoy { float sea; }";
    let scene = |collide: &str, density| {
        format!("{}; box 0.3 name=it {{ body density={density}; }}", sea.replace("COLLIDE", collide))
    };
    for nodes in played(&scene("#true", 500), [5.0, 6.0, 7.0]) {
        assert!((place(&nodes, "it").y - place(&nodes, "buoy").y).abs() < 0.2);
    }
    assert!(at(&scene("#true", 2500), 4.0, "it").y < -3.0);
    assert_near(at(&scene("#false", 500), 1.0, "it").y, -G / 2.0, 0.01, "free fall");
}

#[test]
fn a_light_thin_float_comes_to_rest() {
    for thing in
        ["box 1 0.02 1 name=it y=0.5 { body density=20; }", "sphere radius=0.02 name=it y=0.5 { body density=80; }"]
    {
        let heights = played(&format!("{POND}; {thing}"), [4.0, 4.017, 4.05, 4.1]).map(|nodes| place(&nodes, "it").y);
        assert!(
            heights.iter().all(|y| (y - heights[0]).abs() < 5e-4 && (0.0..0.02).contains(y)),
            "{thing}: {heights:?}"
        );
    }
}

#[test]
fn a_light_raft_sinks_by_the_weight_that_it_carries() {
    for load in ["box 0.4 y=0.35 { body mass=200; }", "figure y=0.35 mass=200 { box 0.4; }"] {
        let raft = at(&format!("{POND}; box 2 0.2 2 name=raft y=0.05 {{ body mass=40; }}; {load}"), 8.0, "raft");
        assert_near(0.1 - raft.y, 240.0 / (1000.0 * 4.0), 0.05, load);
    }
}

#[test]
fn a_boat_floats_on_its_hollow_until_it_is_swamped() {
    let keel = |mass: f32| {
        let walls = "for s -1 1 { box 0.02 0.6 1 x=s y=0.3; box 2 0.6 0.02 y=0.3 z=\"s / 2\"; }";
        at(&format!("{POND}; group boat {{ box 2 0.02 1 y=0.01; {walls}; body mass={mass}; }}"), 10.0, "boat").y
    };
    assert_near(keel(400.0), -400.0 / (1000.0 * 2.02 * 1.02), 0.06, "the draught");
    assert!(keel(1400.0) < -3.0);
}
