//! The ways in which a mesh might be standing.

use glam::Vec3;

use super::symmetry::{Cloud, Mirror, principal_axes};
use crate::curve::{least_by, mean};
use crate::frame::Frame;

/// A body's long axis is within this many degrees of the way that it stands.
const MOST_LEAN: i32 = 20;
/// Leans are tried this many times a degree.
const LEANS_A_DEGREE: i32 = 4;
/// An axis of the file lies in a plane if it is within 3° of it.
const IN_PLANE_SINE: f32 = 0.05;

/// The frames that have a mirror between their left and right. Which way each faces is not settled.
pub(super) fn frames(cloud: &Cloud, mirror: &Mirror, points: &[Vec3]) -> Vec<Frame> {
    let left = mirror.normal;
    let flattened = cloud.samples.iter().map(|sample| sample.position.reject_from_normalized(left));
    let centre = mean(flattened.clone()).unwrap_or_default();
    let long_axis = principal_axes(flattened.map(|point| (point, point)))[0];
    let in_plane = Vec3::AXES.into_iter().filter(|axis| axis.dot(left).abs() < IN_PLANE_SINE);
    let mut ups: Vec<Vec3> = in_plane.flat_map(|axis| [axis, -axis]).collect();
    // A mesh that is square to its file needs no more. One axis alone may be in the plane by chance.
    let nearness = libm::cosf((MOST_LEAN as f32).to_radians());
    if !ups.iter().any(|up| up.dot(long_axis) > nearness && (ups.len() > 2 || *up == Vec3::Y || *up == -Vec3::Y)) {
        ups.extend([long_axis, -long_axis].map(|up| at_rest(points, centre, left, up)));
    }
    let origin = centre + left * mirror.offset;
    let square = ups.into_iter().filter_map(|up| up.reject_from_normalized(left).try_normalize());
    square.map(|up| Frame { origin, left, up }).collect()
}

/// The direction near `up` in which the body would stand on its soles: there, its centre is lower than at any lean nearby.
fn at_rest(points: &[Vec3], centre: Vec3, left: Vec3, up: Vec3) -> Vec3 {
    let forward = left.cross(up);
    let lower: Vec<Vec3> = points.iter().map(|&point| centre - point).filter(|drop| drop.dot(up) > 0.0).collect();
    let leans = (-MOST_LEAN * LEANS_A_DEGREE..=MOST_LEAN * LEANS_A_DEGREE).map(|step| {
        let (sine, cosine) = libm::sincosf((step as f32 / LEANS_A_DEGREE as f32).to_radians());
        let leaning = up * cosine + forward * sine;
        (leaning, lower.iter().map(|drop| drop.dot(leaning)).fold(0.0, f32::max))
    });
    let leans: Vec<(Vec3, f32)> = leans.collect();
    let stable = leans.array_windows().filter(|[a, b, c]| b.1 < a.1 && b.1 <= c.1).map(|[_, lean, _]| lean.0);
    least_by(stable, |leaning| -leaning.dot(up)).unwrap_or(up)
}
