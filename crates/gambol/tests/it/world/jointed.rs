//! Figures, jelly and grains on light bodies that joints hold.

use super::{G, assert_near, at, compiled, place, played};

/// 70 kg in a cube of 0.4 m, as each kind, with its middle at a place.
fn loads(place: &str) -> [String; 4] {
    [
        format!("figure load {place} mass=70 {{ box 0.4; }}"),
        format!("figure load {place} mass=70 impose=displacement {{ box 0.4; }}"),
        format!("box 0.4 name=load {place} {{ jelly mass=70; }}"),
        format!("sphere name=load radius=0.2 {place} {{ grain mass=70; }}"),
    ]
}

#[test]
fn a_light_deck_bears_a_heavy_load_however_it_is_held() {
    let corners = [(-0.9, -0.9), (-0.9, 0.9), (0.9, -0.9), (0.9, 0.9)];
    let ropes = corners.map(|(x, z)| format!("connect rope point=\"{x} 0 {z}\" end=\"{x} 3 {z}\";")).concat();
    let wheels = corners.map(|(x, z)| {
        format!("sphere radius=0.3 x={x} y=0.7 z={} {{ body mass=2; connect hinge axis=z to=deck; }};", 1.5 * z)
    });
    let cart = format!("plane 20 y=0.4 {{ solid; }}; {}", wheels.concat());
    for (held, others) in [
        ("connect weld", ""),
        ("connect slide axis=y min=0 max=1", ""),
        ("connect slide axis=y target=0 strength=5000", ""),
        (ropes.as_str(), ""),
        ("", cart.as_str()),
    ] {
        for load in loads("x=0.3 y=1.5") {
            let text = format!("box 2 0.1 2 name=deck y=1 {{ body mass=10; {held} }}; {others} {load}");
            let [end] = played(&text, [2.0]);
            let deck = place(&end, "deck");
            let above = place(&end, "load") - deck;
            // Jelly sags under its own weight.
            let slack = if load.contains("jelly") { 0.03 } else { 0.01 };
            assert!((deck.y - 1.0).abs() < 0.01 && (above.y - 0.25).abs() < slack, "{deck} {above}: {text}");
        }
    }
}

#[test]
fn a_spring_gives_under_a_figure_by_hookes_law() {
    let text = "timeline ticks=120
        box 1 0.1 1 name=deck y=1 { body mass=5; connect slide axis=y; connect spring end=\"0 0 0\" stiffness=5000 damping=500; }
        figure load y=1.25 mass=70 { box 0.4; }";
    let [end] = played(text, [3.0]);
    assert_near(1.0 - place(&end, "deck").y, 75.0 * G / 5000.0, 0.03, "sag");
    assert_near(place(&end, "load").y - place(&end, "deck").y, 0.25, 0.02, "height");
}

#[test]
fn a_seesaw_tips_to_the_greater_moment() {
    for (mass, falls) in [(60, "load"), (80, "crate")] {
        let text = format!(
            "box 4 0.1 0.6 y=0.5 {{ body mass=10; connect hinge axis=z min=-10 max=10; }}
            box 0.4 name=crate x=-1.5 y=0.75 {{ body mass={mass}; }}; figure load x=1.5 y=0.75 mass=70 {{ box 0.4; }}"
        );
        let [end] = played(&text, [3.0]);
        let tilt = 10_f32.to_radians();
        for name in ["load", "crate"] {
            let rise = 1.5 * tilt.sin() * if name == falls { -1.0 } else { 1.0 };
            let expected = 0.5 + rise + 0.25 * tilt.cos();
            assert!((place(&end, name).y - expected).abs() < 0.015, "{name} at {}: {text}", place(&end, name));
        }
    }
}

#[test]
fn two_figures_and_a_lighter_jointed_body_are_warned_of() {
    for (ticks, plank, second, warns) in
        [(60, 10, 70, true), (240, 10, 70, false), (60, 80, 70, false), (60, 10, 5, false)]
    {
        let stage = compiled(&format!(
            "timeline ticks={ticks}
            box 4 0.1 0.6 name=seesaw y=0.5 {{ body mass={plank}; connect hinge axis=z min=-10 max=10; }}
            figure x=-1.5 y=0.75 mass=70 {{ box 0.4; }}; figure x=1.5 y=0.75 mass={second} {{ box 0.4; }}"
        ));
        let lines =
            stage.messages().iter().filter(|it| it.text().contains("two figures")).map(|it| it.position().unwrap().0);
        assert_eq!(lines.collect::<Vec<_>>(), if warns { vec![3] } else { vec![] }, "{ticks} {plank} {second}");
    }
}

#[test]
fn a_welded_gate_stops_what_a_hinged_one_lets_by() {
    for thing in [
        "figure load x=-1 mass=70 velocity=\"3 0 0\" { box 0.4; }",
        "box 0.4 name=load x=-1 { jelly mass=70 velocity=\"3 0 0\"; }",
    ] {
        let after = |joint: &str| {
            let gate = format!("box 0.05 2 2 {{ body mass=5; connect {joint}; }}");
            at(&format!("physics gravity=\"0 0 0\"; {gate}; {thing}"), 1.5, "load").x
        };
        assert!(after("weld") < -0.21, "{thing}: {}", after("weld"));
        // It loses a little speed to the door, and the door gives it none.
        let through = after("hinge axis=y point=\"0 0 1\"");
        assert!((2.5..3.5).contains(&through), "{thing}: {through}");
    }
}

#[test]
fn a_figure_stands_on_a_bridge_of_light_planks() {
    let plank = |k: i32| {
        let left = if k == 0 { String::new() } else { format!("to=p{}", k - 1) };
        let last = if k == 6 { "connect rope point=\"0.25 0 0\" end=\"2 1 0\" length=0.4;" } else { "" };
        let x = 0.5 * (k - 3) as f32;
        format!(
            "box 0.48 0.06 1 name=p{k} x={x} y=1 {{ body mass=4 drag=1; connect hinge axis=z point=\"-0.25 0 0\" {left}; {last} }};"
        )
    };
    let [end] = played(
        &format!(
            "timeline ticks=120; {} figure load y=1.2 mass=70 {{ box 0.3; }}",
            (0..7).map(plank).collect::<String>()
        ),
        [4.0],
    );
    assert_near(place(&end, "load").y - place(&end, "p3").y, 0.18, 0.08, "height over the plank");
}
