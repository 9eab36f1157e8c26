use gambol_physics::display::{DisplayCopy, Outline};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Mesh, Placement, Twist};
use glam::{DQuat, DVec3, dvec3};

use crate::samples::{TICK, block, floor};

/// A floor, and walls a millimetre thick whose near faces are at x = 1 and z = 1.
fn corner() -> Vec<Solid> {
    vec![floor(), block(DVec3::X * 1.0005, dvec3(5e-4, 9.0, 9.0)), block(DVec3::Z * 1.0005, dvec3(9.0, 9.0, 5e-4))]
}

fn chase(shape: Shape, solids: &[Solid], start: Placement, target: Placement, ticks: usize) -> Vec<Placement> {
    let copy = DisplayCopy::new(&[(Placement::IDENTITY, shape)], Some(4e-7));
    let outlines: Vec<Outline> = solids.iter().map(|solid| Outline::of(&solid.shape)).collect();
    let obstacles: Vec<_> = solids.iter().zip(&outlines).collect();
    std::iter::successors(Some(start), |&at| Some(copy.follow(at, &target, &obstacles, TICK))).take(ticks + 1).collect()
}

#[test]
fn a_ball_stays_before_a_thin_wall_and_slides_along_it() {
    let target = Placement::at(dvec3(2.0, 3.0, -2.0));
    let path = chase(Shape::Sphere { radius: 0.25 }, &corner(), Placement::at(DVec3::Y), target, 3);
    assert!(path[3].position.distance(dvec3(0.75, 3.0, -2.0)) < 1e-6, "{:?}", path[3]);
}

#[test]
fn it_goes_all_the_way_when_nothing_is_there() {
    let target = Placement { position: dvec3(-2.0, 3.0, -2.0), rotation: DQuat::from_rotation_x(2.0) };
    let end = chase(Shape::Cuboid { half: DVec3::splat(0.25) }, &corner(), Placement::at(DVec3::Y), target, 1)[1];
    assert!(end.position.distance(target.position) < 1e-9 && end.rotation.angle_between(target.rotation) < 1e-6);
}

#[test]
fn a_turned_box_squares_up_in_a_corner() {
    let half = dvec3(0.3, 0.2, 0.25);
    let start = Placement { position: DVec3::Y, rotation: DQuat::from_scaled_axis(dvec3(0.3, 0.5, -0.2)) };
    let target =
        Placement { position: dvec3(2.0, -1.0, 2.0), rotation: DQuat::from_scaled_axis(dvec3(0.1, 0.2, -0.1)) };
    let path = chase(Shape::Cuboid { half }, &corner(), start, target, 12);
    for corner in Mesh::cuboid(half).points {
        assert!(path.iter().map(|at| at.point(corner)).all(|point| point.x < 1.0 && point.y > 0.0 && point.z < 1.0));
        assert!(path[12].point(corner).distance(dvec3(0.7, 0.2, 0.75) + corner) < 1e-6, "{:?}", path[12]);
    }
}

#[test]
fn a_moving_wall_pushes_it_off_its_target() {
    let mut wall = block(DVec3::X * 0.3, dvec3(0.01, 2.0, 2.0));
    wall.twist = Twist { linear: DVec3::NEG_X * 30.0, ..Twist::default() };
    let end = chase(Shape::Sphere { radius: 0.25 }, &[wall], Placement::IDENTITY, Placement::IDENTITY, 1)[1];
    assert!(end.position.distance(DVec3::X * (0.3 - 0.5 - 0.26)) < 1e-6, "{end:?}");
}
