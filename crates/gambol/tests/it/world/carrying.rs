//! What a simulated thing carries goes with it, and does not drive it along.

use glam::Vec3;

use super::{at, compiled, place, played, warnings_by};

const CART: &str = "plane 40 { solid; }; box 2 0.2 2 name=cart y=0.1 { body velocity=\"1 0 0\" friction=0;";

#[test]
fn a_cart_coasts_whatever_rides_on_it() {
    for rider in [
        "box 0.2 2 0.2 name=it y=1 { solid; }; }",
        "box 0.4 name=it y=0.2 { body mode=kinematic; }; }",
        "figure it y=0.2 { root fixed; box 0.4; link y=0.6 drag=0.1 { hinge z; box 0.1 y=-0.2; }; }; }",
        "box 0.2 2 0.2 name=it y=1.1 { solid; }; }
            box 0.8 0.1 0.1 x=0.4 y=1 { body mass=1 velocity=\"1 0 0\"; connect hinge to=cart axis=y point=\"-0.4 0 0\"; }",
        "}; box 0.4 name=it y=0.2 { solid; attach cart; }",
        "}; box 0.4 name=it y=0.2 { body mode=kinematic; attach cart; }",
    ] {
        let [nodes] = played(&format!("{CART} {rider}"), [2.0]);
        let cart = place(&nodes, "cart");
        assert!(cart.distance(Vec3::new(2.0, 0.1, 0.0)) < 0.01, "{rider}: {cart}");
        assert!((place(&nodes, "it").x - 2.0).abs() < 0.01, "{rider}");
    }
}

#[test]
fn a_free_figure_in_a_bodys_block_falls_on_it() {
    let text = "plane 9 { solid; }; box 2 0.2 2 y=0.1 { body; figure it y=1 { box 0.3; }; }";
    assert!((at(text, 2.0, "it").y - 0.35).abs() < 0.01);
}

#[test]
fn a_figure_is_not_pushed_by_what_it_holds() {
    for held in ["solid", "body mode=kinematic"] {
        let text = format!("physics gravity=0; figure it {{ box; }}; box 0.4 x=0.5 {{ {held}; attach it; }}");
        assert!(at(&text, 1.0, "it").length() < 1e-4, "{held}");
    }
}

#[test]
fn a_shove_follows_the_time_and_the_variables() {
    // From 1 s to 2 s, 2t newtons give a kilogram 3 m/s, less the half tick by which each tick's force is early.
    let speed = |shove: &str| {
        let text =
            format!("physics gravity=0; var f=0; on time=0.5 {{ set f=3; }}; figure it mass=1 {{ box; {shove}; }}");
        let [early, late] = played(&text, [2.5, 3.5]).map(|nodes| place(&nodes, "it").x);
        late - early
    };
    assert!((speed("shove it x=\"2 * t\" at=1 seconds=1") - 3.0).abs() < 0.02);
    assert!((speed("shove it x=f at=1 seconds=1") - 3.0).abs() < 1e-3);
}

#[test]
fn cloth_that_is_pinned_to_a_grain_or_a_jelly_goes_with_it() {
    for kind in ["grain", "jelly"] {
        let text = format!(
            "physics gravity=0; sphere radius=0.1 name=it y=0.3 {{ {kind} velocity=\"1 0 0\"; }}
            plane 0.4 segments=4 {{ cloth {{ pin \"x > 0.15\" to=it; }}; }}"
        );
        let stage = compiled(&text);
        let mut player = stage.player().unwrap();
        player.seek(2.0).unwrap();
        let left = player.vertices().iter().map(|it| it.x).fold(f32::MAX, f32::min);
        assert!((left - 1.8).abs() < 0.12, "{kind}: {left}");
    }
}

#[test]
fn a_body_that_a_cart_catches_goes_with_it_and_lands_on_it_when_let_go() {
    let text = format!("{CART} }}; box 0.2 name=it y=1.5 {{ body; attach cart at=0.3; detach at=2; }}");
    let [held, landed] = played(&text, [1.9, 3.0]).map(|nodes| place(&nodes, "it"));
    assert!((held.x - 1.6).abs() < 0.03 && held.y > 1.0, "{held}");
    assert!(landed.distance(Vec3::new(2.7, 0.3, 0.0)) < 0.04, "{landed}");
}

#[test]
fn a_kinematic_body_sees_where_a_dynamic_one_really_is() {
    let text = format!("{CART} }}; box 0.2 name=eye y=1 z=5 {{ body mode=kinematic; look-at cart; marker nose z=1; }}");
    let [nodes] = played(&text, [2.0]);
    let [eye, nose, cart] = ["eye", "nose", "cart"].map(|name| place(&nodes, name));
    assert!(cart.x > 1.9 && (nose - eye).angle_between(cart - eye) < 0.01);
}

#[test]
fn a_solid_hand_can_throw_the_ball_inside_it() {
    let text = "box 0.3 name=hand x=\"3 * t\" y=1 { solid; }
        sphere radius=0.1 name=it { body mode=kinematic; attach hand; launch point=\"0 2 5\" at=0.5 seconds=1; }";
    assert!(at(text, 1.5, "it").distance(Vec3::new(0.0, 2.0, 5.0)) < 0.01);
}

#[test]
fn a_blow_that_a_held_body_cannot_feel_is_warned_of() {
    let text = "plane 9 { solid; }\nbox name=it y=1 { body from=2; }\non time=1 { impulse it \"5 0 0\"; }";
    let warnings = warnings_by(text, 3.0);
    assert!(matches!(&warnings[..], [(3, text)] if text.contains("at 1.00 s did nothing")), "{warnings:?}");
    assert_eq!(warnings_by(&text.replace("time=1", "time=2"), 3.0), []);
}
