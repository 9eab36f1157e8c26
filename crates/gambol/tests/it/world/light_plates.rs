//! Jelly and grains on a plate that is a hundredth of their mass, and that a spring or a motor holds up.

use super::{G, at, place, played, warnings_by};

/// With this in the scene, a figure steps before what lies on it, and so hears of that a tick late.
const BYSTANDER: &str = "box 0.1 z=9 y=0.05 { body; }";

/// Each weighs 10 kg, and rests with its middle 0.12 m over that of the plate.
const LOADS: [&str; 2] = [
    "box 0.2 name=load x=0.1 y=1.121 { jelly mass=10 softness=0.02 damping=0.5 resolution=2; }",
    "sphere radius=0.1 name=load x=0.1 y=1.121 { grain mass=10; }",
];

fn link(settings: &str, joint: &str) -> String {
    format!(
        "figure {{ root fixed; box 0.05 x=1; link plate y=1 mass=0.1 {settings} {{ {joint}; box 0.6 0.04 0.6; }}; }}"
    )
}

fn body(joints: &str) -> String {
    format!("box 0.6 0.04 0.6 name=plate y=1 {{ body mass=0.1; {joints}; }}")
}

/// Each load on a plate, with and without the bystander.
fn scenes(plate: &str) -> impl Iterator<Item = String> {
    LOADS
        .into_iter()
        .flat_map(move |load| ["", BYSTANDER].map(|other| format!("plane 20 {{ solid; }}; {plate}; {load}; {other}")))
}

#[track_caller]
fn assert_settles(plate: &str, height: f32) {
    for text in scenes(plate) {
        for nodes in played(&text, [2.4, 2.5]) {
            let (plate, load) = (place(&nodes, "plate").y, place(&nodes, "load").y);
            assert!((plate - height).abs() < 0.002 && (load - plate - 0.12).abs() < 0.004, "{plate} {load}: {text}");
        }
    }
}

#[test]
fn a_light_sprung_plate_settles_where_hookes_law_says() {
    for stiffness in [500.0, 5000.0, 1e5] {
        let height = 1.0 - 10.1 * G / stiffness;
        assert_settles(&link(&format!("spring={stiffness} drag=100"), "slide y"), height);
        let spring = format!("connect slide axis=y; connect spring end=\"0 0 0\" stiffness={stiffness} damping=100");
        assert_settles(&body(&spring), height);
    }
}

#[test]
fn a_light_sprung_plate_bears_a_crate_too_or_stands_on_the_floor_or_meets_its_limit() {
    let with_crate = link("spring=1000 drag=200", "slide y") + "; box 0.15 x=-0.2 y=1.1 { body mass=10; }";
    assert_settles(&with_crate, 1.0 - 20.1 * G / 1000.0);
    let scales = "figure y=0.05 mass=2 { box 0.8 0.1 0.8
        link plate y=0.95 mass=0.1 spring=500 drag=100 { slide y; box 0.6 0.04 0.6; }; }";
    assert_settles(scales, 1.0 - 10.1 * G / 500.0);
    assert_settles(&link("spring=200 drag=30", "slide y min=-0.1 max=1"), 0.9);
}

#[test]
fn a_load_bobs_on_a_light_plate_as_a_damped_oscillator_does() {
    let (mass, stiffness, damping) = (10.1, 500.0, 10.0);
    let decay = 0.5 * damping / mass;
    let half_period = std::f32::consts::PI / f32::sqrt(stiffness / mass - decay * decay);
    for text in scenes(&link(&format!("spring={stiffness} drag={damping}"), "slide y")) {
        let lowest = 1.12 - mass * G / stiffness * (1.0 + (-decay * 3.0 * half_period).exp());
        let height = at(&text, (3.0 * half_period).into(), "load").y;
        assert!((height - lowest).abs() < 0.01, "{height} is not {lowest}: {text}");
    }
}

#[test]
fn a_light_motor_lifts_jelly_and_grains_as_it_does_a_body() {
    let servo = link("mode=motor stiffness=5000 damping=200 strength=1000", "slide y \"0.1 * (1 - cos(2 * t))\"");
    for plate in [servo, body("connect slide axis=y target=\"0.1 * sin(t)\" strength=5000")] {
        let expected = at(&format!("{plate}; box 0.2 x=0.1 y=1.121 {{ body mass=10; }}"), 1.5, "plate").y;
        for text in scenes(&plate) {
            let [nodes] = played(&text, [1.5]);
            let (plate, load) = (place(&nodes, "plate").y, place(&nodes, "load").y);
            assert!((plate - expected).abs() < 0.003 && (load - plate - 0.12).abs() < 0.005, "{plate} {load}: {text}");
            assert_eq!(warnings_by(&text, 1.5), []);
        }
    }
}

#[test]
fn a_link_that_cannot_keep_with_its_load_is_warned_of() {
    // A motor at the end of its strength has no damping, and throws so light a link about.
    let overloaded = link("mode=motor stiffness=1e4 damping=100 strength=50", "slide y min=-0.2 max=1");
    for (mass, lines) in [("mass=0.1", vec![3]), ("mass=1", vec![])] {
        let plate = overloaded.replace("mass=0.1", mass);
        let text = format!("plane 20 {{ solid; }}; {BYSTANDER}; {plate}\n{}", LOADS[1].replace("1.121", "1.2"));
        assert_eq!(warnings_by(&text, 3.0).iter().map(|warning| warning.0).collect::<Vec<_>>(), lines, "{text}");
    }
}

#[test]
fn seeking_back_on_a_light_plate_gives_what_playing_does() {
    for text in scenes(&link("spring=500 drag=10", "slide y")) {
        assert_eq!(played(&text, [1.2, 0.7])[1], played(&text, [0.7])[0]);
    }
}
