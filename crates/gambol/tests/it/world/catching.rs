//! A body in flight can be caught, carried and dropped.

use glam::Vec3;

use super::{G, at, place, played};

#[test]
fn a_falling_ball_is_caught_where_it_is_and_flies_on_when_it_is_let_go() {
    let text = "plane 40 { solid; }; marker hand x=\"2 * t\"
        sphere radius=0.1 name=ball y=5 { body; attach hand at=0.5; detach at=1.5; }";
    let [carried, thrown] = played(text, [1.5, 2.0]).map(|nodes| place(&nodes, "ball"));
    let fallen = G / 8.0;
    assert!(carried.distance(Vec3::new(2.0, 5.0 - fallen, 0.0)) < 0.02, "{carried}");
    assert!(thrown.distance(Vec3::new(3.0, 5.0 - 2.0 * fallen, 0.0)) < 0.12, "{thrown}");
}

#[test]
fn a_body_that_starts_in_a_hand_stays_there_until_it_is_dropped() {
    let text = "plane 9 { solid; }; marker hand y=2; box 0.2 name=it { body; attach hand; detach at=1; }";
    assert!((at(text, 0.9, "it").y - 2.0).abs() < 1e-3);
    assert!((at(text, 3.0, "it").y - 0.1).abs() < 0.01);
}

#[test]
fn what_watches_a_ball_can_also_catch_it() {
    let text = "plane 40 { solid; }; box 0.2 name=head x=2 y=1 { solid; look-at ball; marker nose z=1; }
        sphere radius=0.1 name=ball y=5 { body; attach nose at=0.5; }";
    let [late, early] = played(text, [0.6, 0.3]);
    let [head, nose, ball] = ["head", "nose", "ball"].map(|name| place(&early, name));
    assert!((nose - head).angle_between(ball - head) < 0.01);
    let held = Vec3::new(0.0, 5.0 - G / 8.0, 0.0).distance(head);
    assert!((place(&late, "ball").distance(head) - held).abs() < 0.03);
    assert_eq!(played(text, [0.3])[0], early, "seeking back gives what playing does");
}
