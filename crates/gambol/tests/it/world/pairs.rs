//! Every pair of kinds touches, unless it is told not to.

use gambol::physics::Query;
use glam::Vec3;

use super::{G, assert_near, at, compiled, place, played};

/// Each kind of thing, of 2 kg and 0.4 m, with `NAME`, `PLACE` and `MOTION` to fill in.
const KINDS: [&str; 4] = [
    "box 0.4 name=NAME PLACE { body mass=2 MOTION; }",
    "figure NAME PLACE mass=2 MOTION { box 0.4; }",
    "sphere radius=0.2 name=NAME PLACE { grain mass=2 MOTION; }",
    "box 0.4 name=NAME PLACE { jelly mass=2 softness=0.01 resolution=3 MOTION; }",
];

fn thing(kind: &str, name: &str, place: &str, motion: &str) -> String {
    kind.replace("NAME", name).replace("PLACE", place).replace("MOTION", motion)
}

#[test]
fn every_pair_thrown_together_collides_and_keeps_its_momentum() {
    for (first, second) in KINDS.iter().flat_map(|first| KINDS.iter().map(move |second| (first, second))) {
        let text = format!(
            "physics gravity=0; {}; {}",
            thing(first, "a", "x=-1", "velocity=\"2 0 0\""),
            thing(second, "b", "x=0", "velocity=\"0 0 0\"")
        );
        let [before, after] = played(&text, [1.0, 1.5]).map(|nodes| [place(&nodes, "a"), place(&nodes, "b")]);
        let speeds = [0, 1].map(|k| (after[k].x - before[k].x) / 0.5);
        assert_near(speeds[0] + speeds[1], 2.0, 0.01, &text);
        assert!(speeds[0] > -0.05 && after[1].x - after[0].x > 0.39, "{text}: {speeds:?}, {after:?}");
    }
}

#[test]
fn every_kind_comes_to_rest_on_every_other() {
    for (lower, upper) in KINDS.iter().flat_map(|lower| KINDS.iter().map(move |upper| (lower, upper))) {
        // Nothing balances on a ball.
        if !lower.contains("grain") {
            let text = format!(
                "plane 10 {{ solid; }}; {}; {}",
                thing(lower, "a", "y=0.2", ""),
                thing(upper, "b", "y=0.7", "")
            );
            let [nodes] = played(&text, [2.0]);
            let gap = place(&nodes, "b").y - place(&nodes, "a").y - 0.4;
            assert!(gap.abs() < if text.contains("jelly") { 0.03 } else { 0.01 }, "{text}: {gap}");
        }
    }
}

#[test]
fn a_hammock_holds_every_kind_a_marble_and_seventy_kilograms() {
    let marble = "sphere radius=0.02 name=NAME PLACE { body MOTION; }";
    for kind in KINDS.into_iter().chain([marble, "box 0.3 name=NAME PLACE { body mass=70 MOTION; }"]) {
        let net = "plane 2 segments=12 y=1 { cloth { pin \"max(abs(x), abs(z)) > 0.99\"; }; }";
        let height = at(&format!("{net}; {}", thing(kind, "it", "x=0.06 y=1.4 z=0.03", "")), 1.5, "it").y;
        assert!((0.85..1.3).contains(&height), "{kind}: {height}");
    }
}

/// Of 0.25 kg, and 1 m across.
const SHEET: &str = "plane 1 segments=8 name=NAME PLACE { cloth drag=0 thickness=0.005 MOTION; }";

/// The centre of mass of a `SHEET` that is drawn last. Cloth does not move its node.
fn middle(text: &str, times: [f64; 2]) -> [Vec3; 2] {
    let stage = compiled(text);
    let mut player = stage.player().unwrap();
    let vertices = |player: &gambol::Player<'_>| -> Vec<Vec3> {
        player.vertices().iter().map(|it| it.to_array().into()).collect()
    };
    let triangles = player.triangles().split_off(player.triangles().len() - 2 * 8 * 8);
    times.map(|time| {
        player.seek(time).unwrap();
        let points = vertices(&player);
        triangles.as_flattened().iter().map(|&corner| points[corner as usize]).sum::<Vec3>()
            / (3 * triangles.len()) as f32
    })
}

#[test]
fn every_kind_thrown_into_a_loose_sheet_shares_its_momentum() {
    for kind in KINDS {
        let text = format!(
            "physics gravity=0; {}; {}",
            thing(kind, "a", "y=0.4", "velocity=\"0 -1 0\""),
            thing(SHEET, "b", "", "")
        );
        let [before, after] = played(&text, [0.5, 0.6]).map(|nodes| place(&nodes, "a"));
        let sheet = middle(&text, [0.5, 0.6]);
        let momentum = (2.0 * (after - before) + 0.25 * (sheet[1] - sheet[0])) / 0.1;
        assert_near(momentum.y, -2.0, 0.01, &text);
        assert!(sheet[1].y < after.y, "{text}");
    }
}

#[test]
fn a_sheet_comes_to_rest_on_every_kind_and_every_kind_on_a_sheet() {
    for kind in KINDS.into_iter().chain([SHEET]) {
        let height = if kind == SHEET { 0.01 } else { 0.2 };
        let covered =
            format!("{}; {}", thing(kind, "a", &format!("y={height}"), ""), thing(SHEET, "b", "x=0.01 y=0.45", ""));
        let carried = format!("{}; {}", thing(SHEET, "a", "y=0.01", ""), thing(kind, "b", "x=0.01 y=0.3", ""));
        for text in [covered, carried] {
            let stage = compiled(&format!("plane 9 {{ solid; }}; {text}"));
            let mut player = stage.player().unwrap();
            player.seek(1.2).unwrap();
            let deepest = player.overlaps(&Query::new()).unwrap().iter().map(|it| it.depth).fold(0.0, f64::max);
            assert!(deepest < 0.01, "{text}: {deepest}");
            assert!(player.bounds().unwrap().max().y > if kind == SHEET { 0.005 } else { 0.38 }, "{text}");
        }
    }
}

#[test]
fn nothing_overlaps_by_a_centimetre_at_rest() {
    for (lower, upper) in KINDS.iter().flat_map(|lower| KINDS.iter().map(move |upper| (lower, upper))) {
        let stage = compiled(&format!(
            "plane 10 {{ solid; }}; {}; {}",
            thing(lower, "a", "y=0.2", ""),
            thing(upper, "b", "y=0.7", "")
        ));
        let mut player = stage.player().unwrap();
        player.seek(1.5).unwrap();
        for overlap in player.overlaps(&Query::new()).unwrap() {
            assert!(overlap.depth < 0.01, "{upper} on {lower}: {}", overlap.depth);
        }
    }
}

#[test]
fn a_heavy_figure_stands_still_on_light_things() {
    let crates = "box 0.4 y=0.2 { body mass=2; }; box 0.4 y=0.6 { body mass=2; }";
    for (text, height) in [
        (format!("{crates}; figure it y=1.1 mass=70 {{ rotate y=10; box 0.4; }}"), 1.0),
        ("figure it y=0.7 mass=70 { box 0.3 0.4 0.3; }; figure y=0.2 mass=2 { box 0.4; }".to_owned(), 0.6),
        ("box 0.2 0.4 0.2 y=0.2 { solid; }; figure it y=0.7 mass=70 { box 1 0.4 1; }".to_owned(), 0.6),
    ] {
        let end = at(&format!("plane 10 {{ solid; }}; {text}"), 3.0, "it");
        assert!(end.distance(Vec3::Y * height) < 0.01, "{text}: {end}");
    }
}

#[test]
fn collide_turns_contact_off_or_keeps_it_for_scenery_alone() {
    let net = "plane 2 segments=6 y=1 { cloth { pin \"max(abs(x), abs(z)) > 0.99\"; }; }";
    for kind in KINDS {
        let under = format!("plane 9 y=-1 {{ solid; }}; {net}; box 2 0.2 2 y=0.3 {{ body mode=kinematic; }}");
        let height = |collide: &str| at(&format!("{under}; {}", thing(kind, "it", "y=1.4", collide)), 1.5, "it").y;
        assert_near(height("collide=#false"), 1.4 - 0.5 * G * 1.5 * 1.5, 0.02, kind);
        assert!((height("collide=scenery") + 0.8).abs() < 0.1, "{kind}");
        let ghost = net.replace("cloth", "cloth collide=#false");
        assert!(at(&format!("{ghost}; {}", thing(kind, "it", "y=1.4", "")), 1.0, "it").y < -3.0, "{kind}");
    }
}

#[test]
fn particles_bounce_off_every_kind_unless_told_not_to() {
    let lowest = |kind: &str, keys: &str| {
        let rain = format!("particles y=1 direction=-y speed=3 spread=0 life=2 {keys} {{ burst 3; box 0.005; }}");
        let stage = compiled(&format!("physics gravity=0; {rain}; {}", thing(kind, "it", "x=0.01", "")));
        let mut player = stage.player().unwrap();
        player.seek(1.0).unwrap();
        player.bounds().unwrap().min().y
    };
    for kind in KINDS.into_iter().chain([SHEET, "box 0.4 { solid; }"]) {
        assert!(lowest(kind, "") > -0.25, "{kind}");
        assert_near(lowest(kind, "collide=#false"), -2.0, 0.03, kind);
    }
}

#[test]
fn a_figure_touches_itself_on_request() {
    // Two arms hang from one beam, and the first swings down onto the second, which holds still.
    let tip = |keys: &str| {
        let text = format!(
            "figure beam {keys} {{ root fixed; box 0.05
                link x=-0.3 drag=0.3 {{ hinge z -90; capsule radius=0.05 height=1 y=-0.5; marker tip y=-1; }}
                link x=-0.75 y=-0.6 z=0.5 mode=kinematic {{ hinge z 0; capsule radius=0.05 height=1.4 axis=z z=-0.5; }}
            }}"
        );
        at(&text, 6.0, "tip") - Vec3::new(-0.3, 0.0, 0.0)
    };
    // The arm's axis passes two radii from the bar's, which is 0.75 m from the hinge.
    let angle = 0.45_f32.atan2(0.6) + (0.1_f32 / 0.75).asin();
    assert!(tip("self-collide=#true").distance(Vec3::new(-angle.sin(), -angle.cos(), 0.0)) < 0.005);
    assert!(tip("").x > -0.4);
}

#[test]
fn a_jelly_that_folds_over_rests_on_itself() {
    // A C on its side, whose upper jaw is too soft to hold itself up. The jaws are 0.1 thick and 0.3 apart.
    let jaws = "box 1 0.1 0.2 x=0.5 y=0.05; box 0.1 0.298 0.2 x=0.05 y=0.25; box 1 0.1 0.2 x=0.5 y=0.45";
    let stage =
        compiled(&format!("plane 9 {{ solid; }}; group {{ {jaws}; jelly softness=0.02 damping=0.5 resolution=10; }}"));
    let mut player = stage.player().unwrap();
    let start = player.vertices();
    player.seek(0.8).unwrap();
    let upper =
        start.iter().zip(player.vertices()).filter(|(start, _)| start.y > 0.39 && (0.5..0.9).contains(&start.x));
    let lowest = upper.map(|(_, now)| now.y).fold(f32::MAX, f32::min);
    assert!((0.08..0.15).contains(&lowest), "{lowest}");
}

#[test]
fn small_things_do_not_sink_into_a_figure() {
    for thing in [
        "sphere radius=0.01 name=it y=0.42 { body; }",
        "box 0.02 name=it y=0.42 { body; }",
        "figure it y=0.42 { box 0.02; }",
    ] {
        let height = at(&format!("plane 9 {{ solid; }}; figure y=0.2 {{ box 0.4; }}; {thing}"), 1.0, "it").y;
        assert!((height - 0.41).abs() < 0.002, "{thing}: {height}");
    }
}

#[test]
fn heavy_soft_things_rest_on_light_ones_that_stand() {
    for lower in [KINDS[0], KINDS[1]] {
        for upper in [KINDS[2], KINDS[3]] {
            let upper =
                thing(upper, "b", "y=0.62", "").replace("mass=2", "mass=200").replace("box 0.4", "box 0.3 0.4 0.3");
            let text = format!("plane 9 {{ solid; }}; {}; {upper}", thing(lower, "a", "y=0.2", ""));
            assert!(at(&text, 2.0, "b").distance(Vec3::Y * 0.6) < 0.015, "{text}: {}", at(&text, 2.0, "b"));
        }
    }
}
