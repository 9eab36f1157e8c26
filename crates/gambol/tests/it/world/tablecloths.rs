//! Things on cloth that itself lies on a solid.

use glam::Vec3;

use super::{G, assert_near, at, place, played};

/// Its top is at a height of 0.
const TABLE: &str = "box 1.2 0.8 1.2 y=-0.4 { solid; }";
/// The thickness of every cloth here.
const GAP: f32 = 0.008;

fn cloth(segments: u32, height: f32, friction: f32, holder: &str) -> String {
    format!(
        "plane 1.2 segments={segments} y={height} {{ cloth thickness={GAP} friction={friction} {{ pin \"x > 0.59\" {holder}; }}; }}"
    )
}

#[track_caller]
fn assert_rests(text: &str, expected: Vec3) {
    for nodes in played(text, [0.7, 0.75, 0.8, 1.0]) {
        assert!(place(&nodes, "it").distance(expected) < 0.002, "{text}: {}", place(&nodes, "it"));
    }
}

#[test]
fn a_thing_of_any_weight_rests_two_thicknesses_over_the_table() {
    for thing in [
        "box 0.3 0.1 0.3 name=it y=0.08 { body mass=2; }",
        "box 0.3 0.1 0.3 name=it y=0.08 { body mass=0.02; }",
        "cylinder radius=0.12 height=0.1 name=it y=0.08 { body mass=20; }",
        "figure it y=0.08 { box 0.1; }",
    ] {
        assert_rests(&format!("{TABLE}; {}; {thing}", cloth(16, GAP, 0.5, "")), Vec3::Y * (0.05 + 2.0 * GAP));
    }
}

#[test]
fn a_small_thing_stands_between_the_vertices_of_coarse_cloth() {
    for (x, z) in [(0.0, 0.0), (0.05, 0.03), (0.1, 0.1)] {
        let cup = format!("cylinder radius=0.03 height=0.1 name=it x={x} y=0.08 z={z} {{ body; }}");
        assert_rests(&format!("{TABLE}; {}; {cup}", cloth(6, GAP, 0.5, "")), Vec3::new(x, 0.05 + 2.0 * GAP, z));
    }
}

#[test]
fn a_stack_rests_as_high_as_one_box_and_so_does_a_box_on_a_light_board() {
    let it = "box 0.3 0.1 0.3 name=it y=0.067 { body mass=2; }";
    let cloth = cloth(16, GAP, 0.5, "");
    for others in [
        format!("{TABLE}; box 0.1 x=0.05 y=0.167 {{ body mass=6; }}"),
        "plane 9 y=-0.1 { solid; }; box 1.2 0.1 1.2 y=-0.05 { body mass=0.5; }".to_owned(),
    ] {
        assert_rests(&format!("{others}; {cloth}; {it}"), Vec3::Y * (0.05 + 2.0 * GAP));
    }
}

#[test]
fn a_box_that_is_knocked_into_the_cloth_is_not_shoved_by_the_faces_around_it() {
    let boxes = "box 0.3 0.1 0.3 name=it y=0.07 { body mass=2; }; box 0.2 y=0.23 { body mass=4; }";
    assert_rests(&format!("{TABLE}; {}; {boxes}", cloth(20, GAP, 0.5, "")), Vec3::Y * (0.05 + 2.0 * GAP));
}

#[test]
fn a_ball_rolls_on_over_a_tablecloth() {
    let ball = "sphere radius=0.05 name=it x=-0.4 y=0.0664 { body velocity=\"0.5 0 0\" spin=\"0 0 -573\"; }";
    let end = at(&format!("{TABLE}; {}; {ball}", cloth(16, GAP, 0.5, "")), 1.0, "it");
    assert_near(end.x + 0.4, 0.5, 0.05, "travel");
}

#[test]
fn each_layer_raises_a_box_by_its_thickness() {
    let layers = [cloth(12, GAP, 0.5, ""), cloth(10, 2.0 * GAP, 0.5, "")].join("; ");
    let text = format!("{TABLE}; {layers}; box 0.3 0.1 0.3 name=it y=0.09 {{ body mass=2; }}");
    assert_rests(&text, Vec3::Y * (0.05 + 3.0 * GAP));
}

#[test]
fn a_cloth_that_is_snatched_away_drags_a_plate_at_the_coulomb_rate() {
    for friction in [0.0, 0.2] {
        let text = format!(
            "{TABLE}; marker hand x=\"10 * max(t - 0.2, 0)^2\"; {}
            cylinder radius=0.12 height=0.04 name=it y=0.037 {{ body mass=0.5; }}",
            cloth(24, GAP, friction, "to=hand")
        );
        // The hem reaches the plate at 0.42 s, and has left it by 0.47 s.
        let [before, after, end] = played(&text, [0.3, 0.4, 1.0]).map(|nodes| place(&nodes, "it"));
        let travel = 0.5 * friction * G * (0.2 * 0.2 - 0.1 * 0.1);
        assert!((after.x - before.x - travel).abs() < 0.005, "{friction}: {before} {after}");
        assert!((after.y - 0.02 - 2.0 * GAP).abs() < 0.002, "{friction}: {after}");
        assert!(end.distance(Vec3::Y * 0.02) < 0.01 + 0.6 * friction, "{friction}: {end}");
    }
}

#[test]
fn a_cloth_that_is_drawn_slowly_carries_a_plate() {
    let text = format!(
        "{TABLE}; marker hand x=\"0.2 * t^2\"; {}; cylinder radius=0.12 height=0.04 name=it y=0.037 {{ body mass=0.5; }}",
        cloth(16, GAP, 0.5, "to=hand")
    );
    let [first, second, third] = played(&text, [0.4, 0.7, 1.0]).map(|nodes| place(&nodes, "it").x);
    assert_near((third - 2.0 * second + first) / (0.3 * 0.3), 0.4, 0.03, "acceleration");
    // It takes up the cloth's velocity under two ticks late.
    assert!((0.2 - third - 0.4 / 60.0).abs() < 0.01, "{third}");
}

#[test]
fn a_box_on_a_sloping_cloth_holds_or_slides_as_coulomb_says() {
    for friction in [0.5, 0.1] {
        let text = format!(
            "physics gravity=\"-2 -9 0\"; {TABLE}; {}; box 0.3 0.1 0.3 name=it y=0.066 {{ body mass=2; }}",
            cloth(16, GAP, friction, "")
        );
        let travel = 0.5 * (2.0 - 9.0 * friction).max(0.0) * 0.6 * 0.6;
        let end = at(&text, 0.6, "it");
        assert!((end.x + travel).abs() < 0.002 + 0.03 * travel, "{friction}: {end}");
    }
}
