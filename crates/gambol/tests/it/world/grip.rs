//! Static friction holds on a body or a figure that accelerates, or that something else holds up.

use super::{place, played};

/// With this in the scene, a figure steps before what lies on it, and so hears of that a tick late.
const BYSTANDER: &str = "box 0.1 z=9 { body; }";

/// Each stands on a height of 0.
const RIDERS: [&str; 3] = [
    "box 0.3 name=it y=0.15 { jelly mass=20 softness=0.02 damping=0.5 resolution=2; }",
    "box 0.3 name=it y=0.15 { jelly mass=1 softness=0.02 damping=0.5 resolution=2; }",
    "sphere radius=0.15 name=it y=0.15 { grain mass=20; }",
];

/// Metres a second at which `it` moves along X over `carrier`, once it has settled.
fn creep(text: &str) -> f32 {
    let [early, late] = played(text, [2.0, 3.0]).map(|nodes| place(&nodes, "it") - place(&nodes, "carrier"));
    (late - early).x.abs()
}

/// A light link that a motor draws to some place.
fn tray(place: &str) -> String {
    format!(
        "figure y=-0.1 {{ root fixed; box 0.01
            link carrier mass=5 stiffness=1e5 damping=2e3 {{ slide x \"{place}\"; box 2 0.2 2; }}
        }}"
    )
}

#[test]
fn jelly_and_grains_keep_their_place_on_what_accelerates() {
    for carrier in [
        "figure carrier { root fixed; translate x=\"0.3 * t * t\" y=-0.1; box 2 0.2 2; }",
        "figure carrier mass=50 { root mode=motor; translate x=\"0.3 * t * t\" y=-0.1; box 2 0.2 2; }",
        "box 2 0.2 2 name=carrier y=-0.1 { body mass=5; connect slide axis=x speed=\"0.6 * t\"; }",
        &tray("0.3 * t * t"),
    ] {
        for rider in RIDERS {
            let text = format!("{carrier}; {rider}");
            assert!(creep(&text) < 0.002, "{text}: {}", creep(&text));
        }
    }
}

#[test]
fn jelly_and_grains_keep_their_place_on_a_light_thing_that_is_tilted() {
    let crate_on_floor = "plane 9 y=-0.2 { solid; }; box 2 0.2 2 name=carrier y=-0.1 { body mass=10; }";
    for carrier in [crate_on_floor, &tray("0"), &format!("{}; {BYSTANDER}", tray("0"))] {
        for rider in RIDERS {
            let text = format!("physics gravity=\"1 -9.76 0\"; {carrier}; {rider}");
            assert!(creep(&text) < 0.002, "{text}: {}", creep(&text));
        }
    }
}

#[test]
fn cloth_keeps_its_place_on_a_figure_that_accelerates() {
    let rear = |time: f64| {
        let stage = super::compiled(
            "figure { root fixed; translate x=\"0.3 * t * t\" y=-0.1; box 2 0.2 2; }
            plane 0.5 segments=4 y=0.01 { cloth drag=0 thickness=0.008; }",
        );
        let mut player = stage.player().unwrap();
        player.seek(time).unwrap();
        let of_cloth = player.vertices().into_iter().filter(|vertex| vertex.y > 0.004);
        of_cloth.map(|vertex| vertex.x).fold(f32::MAX, f32::min)
    };
    let slip = rear(3.0) - rear(1.0) - 0.3 * (9.0 - 1.0);
    assert!(slip.abs() < 0.004, "{slip}");
}

#[test]
fn a_figure_stands_still_on_a_slope_that_is_covered_in_cloth() {
    let text = format!(
        "group {{ rotate z=-12; box 3 0.8 3 name=carrier y=-0.4 {{ solid; }}
            plane 1.2 segments=16 y=0.008 {{ cloth; }}; figure it y=0.07 {{ box 0.3 0.1 0.3; }}
        }}; {BYSTANDER}"
    );
    assert!(creep(&text) < 0.0003, "{}", creep(&text));
}
