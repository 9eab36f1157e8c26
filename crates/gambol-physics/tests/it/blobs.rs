use approx::{assert_abs_diff_eq, assert_relative_eq};
use gambol_physics::Placement;
use gambol_physics::blob::{Blob, Neighbor, Pressed};
use gambol_physics::solid::{Shape, Solid};
use glam::DVec3;

use crate::samples::sphere;

/// A unit sphere at the origin, with another 1.8 along X.
fn pressed(bulge: f64, is_soft: bool) -> Pressed {
    let mesh = sphere(DVec3::ZERO, 1.0, 200);
    let other = Solid::fixed(Shape::Sphere { radius: 1.0 }, Placement::at(DVec3::X * 1.8));
    Blob { mesh: &mesh, normals: &mesh.points, bulge, spread: 0.5, stiffness: 1.0 }
        .pressed(&[Neighbor { solid: &other, is_soft }])
}

#[test]
fn two_spheres_share_a_flat_disc() {
    let Pressed { points, force } = pressed(0.0, true);
    assert!(points.iter().all(|point| point.x < 0.9 + 1e-6));
    let disc =
        points.iter().filter(|point| point.x > 0.9 - 1e-6).map(|point| point.with_x(0.0).length()).fold(0.0, f64::max);
    assert_abs_diff_eq!(disc, 0.4359, epsilon = 0.015);
    assert_relative_eq!(-force.x, 0.02932, max_relative = 0.01);
}

#[test]
fn the_bulge_peaks_at_its_height_and_never_crosses_the_other() {
    let points = pressed(0.6, true).points;
    assert!(points.iter().all(|point| point.x < 0.9 + 1e-6));
    assert_abs_diff_eq!(points.iter().map(|point| point.length()).fold(0.0, f64::max), 1.06, epsilon = 1e-3);
    assert!(points.iter().filter(|point| point.x < 0.0).all(|point| (point.length() - 1.0).abs() < 1e-12));
}

#[test]
fn a_rigid_neighbor_leaves_its_own_print() {
    let gap = pressed(0.6, false).points.iter().map(|point| point.distance(DVec3::X * 1.8)).fold(9.0, f64::min);
    assert_abs_diff_eq!(gap, 1.0, epsilon = 1e-6);
}
