//! Scenery that is deformed is solid where it is drawn, and carries things as it moves.

use super::{G, assert_near, at};

#[test]
fn a_deformed_solid_is_solid_where_it_is_drawn() {
    for thing in [
        "sphere radius=0.2 name=it y=3 { body; }",
        "sphere radius=0.2 name=it y=3 { grain; }",
        "figure it y=3 { box 0.4; }",
    ] {
        for ground in ["1.5", "1 + min(t, 1) / 2"] {
            let text = format!("plane 4 segments=4 {{ deform y=\"{ground}\"; solid; }}; {thing}");
            assert_near(at(&text, 2.5, "it").y, 1.7, 0.01, &text);
        }
    }
}

/// Small things that start on level ground at a height of 0.
const THINGS: [&str; 4] = [
    "sphere radius=0.01 name=it y=0.01 { body; }",
    "box 0.02 name=it y=0.01 { body; }",
    "sphere radius=0.01 name=it y=0.01 { grain; }",
    "figure it y=0.01 { box 0.02; }",
];

#[test]
fn ground_that_rises_fast_lifts_small_things_and_throws_them_when_it_stops() {
    for thing in THINGS {
        // It reaches 3 m/s, and stops dead at 1.5 m.
        let text = format!("plane 4 segments=4 {{ deform y=\"1.5 * min(t, 1) * min(t, 1)\"; solid; }}; {thing}");
        assert!((at(&text, 1.0, "it").y - 1.51).abs() < 0.005, "{thing}");
        assert_near(at(&text, 1.3, "it").y - 1.51, 3.0 * 0.3 - 0.5 * G * 0.09, 0.05, thing);
    }
}

#[test]
fn ground_that_shifts_carries_a_stack_with_it() {
    let text = "plane 4 segments=4 { deform x=\"x + 0.5 * t * t\" y=\"0.25 * t * t\"; solid; }
        box 0.4 y=0.2 { body; }; box 0.2 name=it y=0.5 { body; }";
    assert!(at(text, 2.0, "it").distance(glam::Vec3::new(2.0, 1.5, 0.0)) < 0.02, "{}", at(text, 2.0, "it"));
}
