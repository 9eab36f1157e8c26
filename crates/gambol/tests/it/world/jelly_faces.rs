//! Things that are smaller than a cell of a jelly's lattice, or thinner, meet its faces and edges.

use gambol::physics::Query;
use glam::Vec3;

use super::{G, assert_near, at, compiled, place, played, warnings_by};

/// Its top is at a height of 0, and its cells are a third of a metre wide.
const MATTRESS: &str = "plane 9 y=-0.3 { solid; }; box 2 0.3 1 y=-0.15 { jelly softness=0.02 damping=0.5; }";

/// Things that are 4 cm high and weigh 0.1 kg, with `PLACE` and `MOTION` to fill in.
const SMALL: [&str; 7] = [
    "sphere radius=0.02 name=it PLACE { body mass=0.1 MOTION; }",
    "box 0.04 name=it PLACE { body mass=0.1 MOTION; }",
    "cylinder radius=0.03 height=0.04 name=it PLACE { body mass=0.1 MOTION; }",
    "capsule radius=0.02 height=0.5 axis=z name=it PLACE { body mass=0.1 MOTION; }",
    "figure it PLACE mass=0.1 MOTION { box 0.04; }",
    "sphere radius=0.02 name=it PLACE { grain mass=0.1 MOTION; }",
    "box 0.04 name=it PLACE { jelly mass=0.1 softness=0.02 resolution=1 MOTION; }",
];

fn deepest_overlap(text: &str, time: f64) -> f64 {
    let stage = compiled(text);
    let mut player = stage.player().unwrap();
    player.seek(time).unwrap();
    player.overlaps(&Query::new()).unwrap().iter().map(|it| it.depth).fold(0.0, f64::max)
}

#[test]
fn small_things_come_to_rest_on_a_mattress() {
    for thing in SMALL {
        let text = format!("{MATTRESS}; {}", thing.replace("PLACE", "x=0.09 y=0.3 z=0.07").replace("MOTION", ""));
        let height = at(&text, 1.5, "it").y;
        assert!((height - 0.02).abs() < 0.006, "{thing}: {height}");
    }
}

#[test]
fn small_things_thrown_at_a_jelly_share_their_momentum() {
    for (thing, speed) in SMALL.into_iter().flat_map(|thing| [(thing, 2.0), (thing, 15.0)]) {
        let thrown =
            thing.replace("PLACE", "x=0.04 y=1 z=0.05").replace("MOTION", &format!("velocity=\"0 -{speed} 0\""));
        let text =
            format!("physics gravity=0; box 1 name=target {{ jelly mass=5 softness=0.01 resolution=3; }}; {thrown}");
        let [before, after] = played(&text, [0.5, 1.0]);
        let velocity = |name| (place(&after, name) - place(&before, name)) / 0.5;
        let momentum = 0.1 * velocity("it") + 5.0 * velocity("target");
        assert!(momentum.distance(Vec3::NEG_Y * 0.1 * speed) < 0.001 * speed, "{text}: {momentum}");
        assert!(velocity("it").y > velocity("target").y - 0.01, "{text}: {}", velocity("it"));
    }
}

#[test]
fn a_marble_rolls_down_a_jelly_as_a_solid_sphere_does() {
    // Gravity leans 5° off the normal of a slab that is too firm to sag.
    let (along, down) = (G * 5.0_f32.to_radians().sin(), G * 5.0_f32.to_radians().cos());
    let text = format!(
        "physics gravity=\"{along} -{down} 0\"; {}; sphere radius=0.02 name=it x=-0.6 y=0.02 z=0.01 {{ body; }}",
        MATTRESS.replace("0.02", "0.002")
    );
    assert_near(at(&text, 1.5, "it").x + 0.6, 0.5 * (5.0 / 7.0) * along * 1.5 * 1.5, 0.05, "the roll");
}

#[test]
fn a_jelly_rests_on_thin_solids() {
    // Each has its top at a height of 0, and lies between two rows of probes.
    for solid in [
        "box 0.004 0.2 2 x=X y=-0.1",
        "plane 2 axis=x x=X y=-1",
        "cylinder radius=0.005 height=2 axis=z x=X y=-0.005",
        "capsule radius=0.005 height=2 axis=z x=X y=-0.005",
    ] {
        let rails = ["-0.16", "0.16"].map(|x| format!("{} {{ solid; }}", solid.replace('X', x))).join("; ");
        let text =
            format!("{rails}; box 0.6 0.2 0.6 name=it y=0.15 {{ jelly softness=0.01 damping=0.5 resolution=3; }}");
        assert!(at(&text, 1.5, "it").distance(Vec3::Y * 0.1) < 0.01, "{solid}: {}", at(&text, 1.5, "it"));
    }
}

#[test]
fn a_wire_stops_a_falling_jelly_and_warns_if_it_folds_the_lattice() {
    for (settings, folds) in [("", true), ("softness=0.02", false), ("resolution=3", false)] {
        let text = format!(
            "cylinder radius=0.003 height=2 axis=z {{ solid; }}\nbox 0.3 name=it y=0.455 {{ jelly {settings}; }}"
        );
        // In free fall it would be 2 m lower.
        assert!(at(&text, 0.7, "it").y > 0.0, "{text}: {}", at(&text, 0.7, "it"));
        let lines: Vec<usize> = warnings_by(&text, 0.7).into_iter().map(|warning| warning.0).collect();
        assert_eq!(lines, if folds { vec![3] } else { vec![] }, "{text}");
    }
}

#[test]
fn a_smooth_blade_does_not_lift_the_jelly_that_it_has_cut_into() {
    let text = "plane 20 { solid; }; box 0.2 name=it y=0.1 { jelly friction=0; }
        box 0.004 0.3 0.6 x=0.02 y=\"0.4 - 0.25 * sin(pi * clamp(t, 0, 1)) + 0.5 * max(t - 1, 0)\" { solid friction=0; }";
    assert!((at(text, 2.0, "it").y - 0.1).abs() < 0.015, "{}", at(text, 2.0, "it"));
}

#[test]
fn a_bar_lies_across_the_edges_of_two_jellies() {
    // Two prisms float with an edge uppermost, and a wire comes down on those, between their probes.
    let prism = |x: f32| format!("box 0.6 x={x} {{ rotate z=45; jelly softness=0.01 damping=0.5 resolution=2; }}");
    let wire = "box 3 0.004 0.004 x=0.03 z=0.07 { translate y=\"0.5 - 0.2 * t\"; solid; }";
    let text = format!("physics gravity=0; {}; {}; {wire}", prism(-0.6), prism(0.6));
    for time in [0.45, 0.55] {
        assert!(deepest_overlap(&text, time) < 0.003, "{}", deepest_overlap(&text, time));
    }
}

#[test]
fn a_ragdoll_lies_on_a_mattress() {
    let mattress = "plane 9 y=-0.4 { solid; }; box 3 0.4 3 y=-0.2 { jelly softness=0.02 damping=0.5; }";
    let lowest = |bed: &str| {
        let text = format!("{bed}; import \"hero.glb\" y=0.4 z=0.8 {{ rotate x=-90; ragdoll mass=70; }}");
        let [nodes] = played(&text, [2.0]);
        let joints =
            nodes.iter().filter(|node| ["hand", "foot", "head", "hips"].iter().any(|it| node.0.starts_with(it)));
        joints.map(|node| node.1.y).fold(f32::MAX, f32::min)
    };
    let [soft, hard] = [mattress, "plane 9 { solid; }"].map(lowest);
    assert!(hard < 0.1 && (soft - hard).abs() < 0.02, "{soft} and {hard}");
}

#[test]
fn a_marble_under_a_heavy_jelly_stays_on_the_floor() {
    let text = "plane 9 { solid; }; sphere radius=0.02 name=it x=0.04 y=0.02 z=0.03 { body; }
        box 0.5 y=0.3 { jelly damping=0.5; }";
    assert!((at(text, 1.5, "it").y - 0.02).abs() < 0.003, "{}", at(text, 1.5, "it"));
    assert!(deepest_overlap(text, 1.5) < 0.01, "{}", deepest_overlap(text, 1.5));
}

#[test]
fn seeking_back_gives_what_playing_does() {
    let things = SMALL.iter().enumerate().map(|(k, thing)| {
        thing
            .replace("PLACE", &format!("x={} y=0.1", 0.2 * k as f32 - 0.6))
            .replace("MOTION", "")
            .replace("it ", &format!("it{k} "))
    });
    let text = format!("{MATTRESS}; {}", things.collect::<Vec<_>>().join("; "));
    assert_eq!(played(&text, [1.2, 0.7])[1], played(&text, [0.7])[0]);
}
