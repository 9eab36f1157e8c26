//! Imposed motion, muscles, rigid bodies, seeking and the Rust builders.

use gambol::figures::{Figure, FigureRoot, Link};
use gambol::{Direction, Freedom, Material, Scene, Shape};

use super::*;

#[test]
fn timed_legs_triple_a_swing_and_still_ones_do_not() {
    let reach = |effort: f64| {
        let stage = staged("swing", &[("effort", effort)]);
        let mut player = stage.player().unwrap();
        let at = |tick: u32| {
            player.seek(f64::from(tick) / 10.0).unwrap();
            let seat = position(&player, "thighs");
            seat.x.atan2(2.5 - seat.y).abs().to_degrees()
        };
        (180..240).map(at).fold(0.0, f32::max)
    };
    assert!(reach(1.0) > 3.0 * reach(0.0).max(6.0), "{} against {}", reach(1.0), reach(0.0));
}

#[test]
fn a_snake_moves_by_its_scales_alone() {
    let length = 17.0 * 0.09;
    let cycles = 0.8 * 5.0;
    assert!(travel(&staged("snake", &[]), 5.0).length() > 0.1 * length * cycles);
    let idle = travel(&staged("snake", &[("scales", 0.0)]), 3.0);
    assert!(idle.x.hypot(idle.z) < 1e-6);
}

#[test]
fn the_dinosaur_has_over_150_degrees_of_freedom_and_reports_what_its_legs_need() {
    let end = watch(&staged("dinosaur", &[]), 1.0).pop().unwrap();
    assert!(end.degrees_of_freedom() > 150);
    assert!(end.torques().any(|(name, torque)| name == "left-thigh" && torque != 0.0));
}

#[test]
fn a_kinematic_joint_reports_the_torque_of_the_weight_and_falls_when_its_mode_changes() {
    let text = "figure arm y=2 mass=3 { hinge z; root mode=kinematic { mode dynamic at=1; }; box 1 0.01 0.01 x=0.5; }";
    let states = watch(&parsed(text).unwrap().compile().unwrap(), 1.1);
    assert_near(states[30].torques().next().unwrap().1, 3.0 * 9.81 * 0.5, 1e-4);
    // The middle of a rod that is hinged at one end starts to fall at three quarters of g.
    assert_near(2.0 - states[66].center_of_mass().y, 0.5 * 0.75 * 9.81 * 0.01, 1e-3);
}

#[test]
fn a_figure_follows_a_target_until_a_wall_stops_it() {
    let text = "figure ball x=t mass=1 gravity=0 { root mode=motor strength=50; sphere radius=0.2; }
                box 1 4 4 x=2 name=floor { solid; }";
    let stage = parsed(text).unwrap().compile().unwrap();
    assert_near(travel(&stage, 1.0).x, 1.0, 0.01);
    assert_near(travel(&stage, 3.0).x, 1.3, 0.005);
}

#[test]
fn a_figure_and_a_rigid_body_exchange_momentum() {
    let text = r#"figure block mass=2 velocity="1 0 0" { box 0.4 y=0.2; root friction=0; }
                  sphere name=ball radius=0.2 x=1 y=0.2 { body mass=2 friction=0; }"#;
    let stage = parsed(&format!("{text}\n{FLOOR}")).unwrap().compile().unwrap();
    let mut player = stage.player().unwrap();
    let mut at = |time| {
        player.seek(time).unwrap();
        [position(&player, "block").x, position(&player, "ball").x]
    };
    let (before, after) = (at(1.5), at(2.5));
    assert!(after[1] - before[1] > 0.45, "the ball is pushed along");
    assert_near(after[0] - before[0] + after[1] - before[1], 1.0, 0.02);
}

#[test]
fn seeking_equals_playing_and_a_shove_is_replayed() {
    let stage = staged("walker", &[]);
    let places = |player: &Player| player.nodes().map(|node| node.position().to_array()).collect::<Vec<_>>();
    let mut played = stage.player().unwrap();
    let mut calm = stage.player().unwrap();
    played.seek(1.0).unwrap();
    played.shove("head", [-200.0, 0.0, 0.0], 0.1).unwrap();
    (31..=75).for_each(|frame| played.seek(f64::from(frame) / 30.0 + 0.004).unwrap());
    let first = places(&played);
    calm.seek(played.time()).unwrap();
    assert_ne!(places(&calm), first);
    played.seek(0.3).unwrap();
    played.seek(calm.time()).unwrap();
    assert_eq!(places(&played), first);
    assert!(played.shove("floor", [1.0, 0.0, 0.0], 0.1).is_err());
}

#[test]
fn the_builders_make_the_same_figure_as_the_language() {
    let script = "controller { pose arm=40; }";
    let text = format!(
        "figure base {{ root fixed; box 0.2; link arm mass=2 stiffness=50 damping=4 strength=30 {{ hinge z; box 0.3; }}; {script}; }}"
    );
    let mut scene = Scene::new();
    let base = scene.add_shape(None, "base", &Shape::cuboid([0.2; 3]).unwrap(), &Material::default()).unwrap();
    let arm = scene.add_shape(base, "arm", &Shape::cuboid([0.3; 3]).unwrap(), &Material::default()).unwrap();
    scene.set_joint(arm, [Freedom::hinge(Direction::Z)]).unwrap();
    let figure = Figure::new().root(FigureRoot::Fixed).link(arm, Link::new().mass(2.0).motor(50.0, 4.0, 30.0));
    assert!(scene.add_figure(base, &figure.clone().link(arm, Link::new().mass(-1.0))).is_err());
    scene.add_figure(base, &figure.script(script)).unwrap();
    let [built, written] = [scene, parsed(&text).unwrap()].map(|scene| {
        let states = watch(&scene.compile().unwrap(), 0.2);
        states.iter().map(|state| state.torques().last().unwrap().1).collect::<Vec<_>>()
    });
    assert!(built[1] > 1.0);
    assert_eq!(built, written);
}

#[test]
fn a_sharp_box_comes_to_rest_on_a_plane() {
    for height in [0.1, 0.2, 0.5, 1.0] {
        let stage =
            parsed(&format!("figure f x=1 y={height} {{ box 0.3 0.1 0.3; }}\n{FLOOR}")).unwrap().compile().unwrap();
        assert_near(travel(&stage, 3.0).y, 0.05 - height, 0.002);
    }
}

#[test]
fn one_number_for_gravity_pulls_downwards_and_a_second_root_line_keeps_the_first() {
    let fall = |inside: &str| {
        travel(&parsed(&format!("figure f gravity=2 {{ box; {inside}; }}")).unwrap().compile().unwrap(), 1.0)
    };
    assert!((fall("root free") - gambol::Vector::new(0.0, -1.0, 0.0)).length() < 0.01);
    assert!(fall("root fixed; root friction=1").length() < 1e-9);
}
