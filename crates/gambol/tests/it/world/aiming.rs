//! Throws that are solved for.

use gambol::physics::{Body, Launch};
use glam::Vec3;

use super::{G, at, compiled, moments, parsed, place, played};

#[test]
fn a_throw_through_empty_air_is_the_parabola() {
    let mut scene = parsed("sphere name=ball radius=0.1 y=1; marker goal x=4 y=2 z=1");
    let [ball, goal] = ["ball", "goal"].map(|name| scene.find(name).unwrap());
    scene.add_body(ball, Body::dynamic().mode(gambol::physics::Mode::Kinematic)).unwrap();
    scene.add_launch(Launch::new(ball).to(goal).at(0.5).seconds(2.0));
    let [waiting, halfway, there] = moments(&scene.compile().unwrap(), [0.5, 1.5, 2.5]).map(|it| place(&it, "ball"));
    assert_eq!(waiting, Vec3::Y);
    assert!(halfway.distance(Vec3::new(2.0, 1.5 + G / 2.0, 0.5)) < 0.01, "{halfway}");
    assert!(there.distance(Vec3::new(4.0, 2.0, 1.0)) < 0.005, "{there}");
}

#[test]
fn a_throw_meets_a_moving_goal_against_drag() {
    let text = "marker goal { translate x=\"3 + t\" z=\"sin(t)\"; }
        sphere name=ball radius=0.1 y=1 { body drag=1.5; launch to=goal point=\"0 0.5 0\" at=0.1 seconds=1.4; }";
    assert!(at(text, 1.5, "ball").distance(Vec3::new(4.5, 0.5, 1.5_f32.sin())) < 0.005);
}

#[test]
fn a_throw_that_cannot_arrive_is_an_error_at_its_line() {
    let text =
        "box 0.2 40 40 x=2 { solid; }; sphere name=ball radius=0.1 { body; }\nlaunch ball point=\"4 0 0\" seconds=1";
    let error = parsed(text).compile().unwrap_err();
    assert!(
        error.messages()[0].text().contains("no throw was found") && error.messages()[0].position().unwrap().0 == 3
    );
}

#[test]
fn spacetime_constraints_solve_for_a_launch() {
    let text =
        "figure ball y=1 { sphere radius=0.1; spacetime seconds=1 rate=20 { launch; place 1 ball x=3 y=2 z=0; }; }";
    assert!(at(text, 0.5, "ball").distance(Vec3::new(1.5, 1.5 + G / 8.0, 0.0)) < 0.01);
}

#[test]
fn a_planned_figure_pushes_a_body_and_says_that_it_is_not_pushed_back() {
    let text = "physics gravity=0; box 0.3 name=crate x=1.3 z=-0.7 { body velocity=\"0 0 1.4\"; }
        figure ram { box 0.3; spacetime seconds=1 rate=20 { launch; place 1 ram x=2 y=0 z=0; }; }";
    let [nodes] = played(text, [1.0]);
    assert!(place(&nodes, "crate").x > 2.1);
    assert!(compiled(text).messages().iter().any(|message| message.text().contains("not pushed back")));
}

#[test]
fn a_ragdoll_is_aimed_by_its_centre_of_mass() {
    let text = "import \"hero.glb\" { ragdoll spin=\"200 0 100\"; launch point=\"5 2 0\" seconds=1.2; }";
    let stage = compiled(text);
    let mut player = stage.player().unwrap();
    player.seek(1.2 + 1.0 / 60.0).unwrap();
    let bounds = player.bounds().unwrap();
    assert!(bounds.min().x < 5.0 && bounds.max().x > 5.0 && bounds.min().y < 2.0 && bounds.max().y > 2.0);
}
