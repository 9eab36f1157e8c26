//! What rides on, hangs from or passes under something else.

use glam::Vec3;

use super::{at, compiled, members, parsed, place, played};

#[test]
fn cloth_bears_the_body_that_it_is_pinned_to() {
    for mass in [0.02, 1.0, 20.0, 70.0] {
        let text = format!(
            "box 0.2 name=load y=2.4 {{ body mass={mass}; }}
            plane 1 segments=8 axis=z y=3 {{ cloth {{ pin \"y > 0.45\"; pin \"y < -0.45\" to=load; }}; }}"
        );
        let load = at(&text, 1.5, "load");
        assert!(load.distance(Vec3::Y * 2.4) < 0.06, "{mass} kg: {load}");
    }
}

#[test]
fn cloth_does_not_drive_the_body_that_carries_it() {
    let text = "plane 30 { solid; }
        box 0.4 name=crate y=0.2 { body mass=2; plane 0.3 axis=z segments=8 z=0.2 { cloth { pin \"y > 0.12\"; }; }; }";
    assert!(at(text, 1.0, "crate").distance(Vec3::Y * 0.2) < 0.01);
}

#[test]
fn a_crate_keeps_its_radius_on_a_turntable() {
    let text = "box 4 0.4 4 { rotate y=\"60 * t\"; solid; }; box 0.4 name=crate y=0.4 z=1 { body; }";
    assert!((at(text, 4.0, "crate").with_y(0.0).length() - 1.0).abs() < 0.05);
}

#[test]
fn a_bowl_that_is_a_figures_link_holds_a_box() {
    let text = "figure { root fixed; lathe { point 0 0; point 1 0; point 1.4 0.8; point 1.3 0.8; point 0.95 0.1; point 0 0.1; }; }
        box 0.4 name=crate y=0.5 { body; }";
    // Its convex pieces fill the bottom a little.
    assert!((0.29..0.35).contains(&at(text, 3.0, "crate").y));
}

#[test]
fn a_planned_motion_does_not_pass_through_a_plane_unremarked() {
    let thrown = |scenery: &str, y: f32| {
        let figure =
            format!("figure a y=1 {{ box 0.3; spacetime seconds=1 rate=10 {{ launch; place 1 a x=2 y={y} z=0; }}; }}");
        let stage = parsed(&format!("{scenery} {{ solid; }}; {figure}")).compile();
        stage.map(|stage| stage.messages().iter().any(|message| message.text().contains("passes through")))
    };
    assert!(!thrown("plane 8", 2.0).unwrap());
    assert!(thrown("plane 8", 0.05).is_err());
    assert!(thrown("plane 8 axis=x x=1", 2.0).unwrap());
}

#[test]
fn a_crowd_walks_under_a_bridge() {
    let text = "group ground { plane 20; box 20 0.2 2 y=4; }; marker goal z=9
        flock men count=1 on=ground gait=walk z=-3 speed=1 { follow goal; box 0.2; }";
    let moments = played(text, [1.0, 2.0, 3.0, 4.0, 5.0, 7.0]).map(|nodes| members(&nodes, "men")[0]);
    assert!(moments.iter().all(|at| at.y.abs() < 0.01) && moments[5].z > 1.0, "{moments:?}");
}

#[test]
fn solid_members_do_not_sink_the_raft_that_they_stand_on() {
    let text =
        "plane 30 segments=30 { waves length=10 height=0.5; }; box 4 0.4 4 name=raft y=0.08 { body density=300; }
        flock men count=2 on=raft gait=walk y=0.28 speed=0.01 { capsule y=0.5 { solid; }; }";
    assert!(played(text, [3.0, 6.0, 9.0]).iter().all(|nodes| place(nodes, "raft").y > -0.4));
}

#[test]
fn particles_do_not_leak_through_a_rising_sheet() {
    let rain = "particles y=2 direction=-y speed=2 spread=0 life=3 rate=50 { forces gravity=9.81; box 0.005; }";
    for sheet in ["plane 3 y=t { solid; }", "plane 3 segments=2 { deform y=t; solid; }"] {
        let stage = compiled(&format!("{rain}; {sheet}"));
        let mut player = stage.player().unwrap();
        player.seek(1.5).unwrap();
        let lowest = player.bounds().unwrap().min().y;
        assert!(lowest > 1.45, "{sheet}: {lowest}");
    }
}

#[test]
fn a_net_stops_a_hard_shot() {
    for speed in [10, 30, 40] {
        let text = format!(
            "plane 2 segments=24 axis=z y=1.2 {{ cloth {{ pin \"abs(x) > 0.99 or abs(y) > 0.99\"; }}; }}
            sphere name=ball radius=0.11 x=0.13 y=1.3 z=-1.1 {{ body mass=0.43 velocity=\"0 0 {speed}\"; }}"
        );
        assert!(at(&text, 0.4, "ball").z < 0.3, "at {speed} m/s: {}", at(&text, 0.4, "ball"));
    }
}

#[test]
fn a_figure_settles_on_a_net_as_a_body_does() {
    // A body in the scene makes the figure step before the cloth.
    for other in ["", "box 0.4 x=5 y=0.2 { body; }"] {
        let net = "plane 20 { solid; }; plane 1.5 segments=16 y=1 { cloth { pin \"abs(z) > 0.74\"; }; }";
        let [early, late] = played(&format!("{net}; figure load y=1.6 mass=1 {{ box 0.4; }}; {other}"), [2.8, 3.0]);
        let body = at(&format!("{net}; box 0.4 name=load y=1.6 {{ body mass=1; }}"), 3.0, "load");
        let [early, late] = [early, late].map(|nodes| place(&nodes, "load"));
        assert!(late.distance(early) < 0.02 && late.distance(body) < 0.1, "{early} {late} {body} beside {other}");
    }
}
