//! Turns a link of a chain, such as a lock of hair or a tail, up by the least angle that clears a floor.

use glam::{Quat, Vec3};

use crate::Rig;
use crate::surface::Surface;

/// Vertices nearer to a joint than this share of the farthest cannot be lifted by turning it, and go to its parent.
const NEAR_PIVOT: f32 = 0.35;
/// A link is turned in steps of this many radians, at most so many, and the last is then halved so many times.
const STEP: f32 = 0.2;
const MOST_STEPS: usize = 12;
const BISECTIONS: usize = 8;

/// By node: the outermost points that turning it can lift, in its own space. Only `wanted` nodes have any.
pub fn outlines(rig: &Rig, wanted: impl Fn(usize) -> bool) -> Vec<Vec<Vec3>> {
    outlines_on(rig, &Surface::new(rig, &wanted), wanted)
}

/// As [`outlines`], with the surface at hand.
pub(crate) fn outlines_on(rig: &Rig, surface: &Surface, wanted: impl Fn(usize) -> bool) -> Vec<Vec<Vec3>> {
    let mut points: Vec<Vec<Vec3>> = vec![Vec::new(); rig.hierarchy.len()];
    for vertex in (0..surface.len()).filter(|&vertex| wanted(surface.owner(vertex))) {
        points[surface.owner(vertex)].push(surface.position(vertex, &rig.bind).into());
    }
    // Children come after their parents, so each has handed up what it cannot lift before its parent's turn.
    for node in (0..points.len()).rev() {
        if points[node].is_empty() {
            continue;
        }
        let pivot = rig.position(node);
        let length = points[node].iter().map(|point| point.distance(pivot)).fold(0.0, f32::max);
        let (far, near): (Vec<Vec3>, Vec<Vec3>) =
            points[node].iter().partition(|point| point.distance(pivot) > NEAR_PIVOT * length);
        let node_from_world = rig.bind[node].inverse();
        points[node] = outermost(&far).into_iter().map(|point| node_from_world.transform_point3(point)).collect();
        if let Some(parent) = rig.hierarchy.parent(node).filter(|&parent| wanted(parent)) {
            points[parent].extend(outermost(&near).into_iter().chain([pivot]));
        }
    }
    points
}

/// The least turn towards a level `heading` that brings every point up to the floor, or else as near as can be.
/// The points are `offsets` from a pivot that is `height` along `up` from the floor. `None` if they are clear already.
pub fn least_lift(offsets: &[Vec3], height: f32, up: Vec3, heading: Vec3) -> Option<Quat> {
    let turn = |angle: f32| Quat::from_axis_angle(heading.cross(up), angle);
    let lowest = |angle: f32| {
        let up = turn(-angle) * up;
        offsets.iter().map(|offset| height + offset.dot(up)).fold(f32::MAX, f32::min)
    };
    if lowest(0.0) >= 0.0 {
        return None;
    }
    let angles = || (0..=MOST_STEPS).map(|step| step as f32 * STEP);
    let Some(mut clear) = angles().find(|&angle| lowest(angle) >= 0.0) else {
        return angles().max_by(|&a, &b| lowest(a).total_cmp(&lowest(b))).map(turn);
    };
    for halving in 1..=BISECTIONS {
        let less = clear - STEP / (1 << halving) as f32;
        if lowest(less) >= 0.0 {
            clear = less;
        }
    }
    Some(turn(clear))
}

/// The farthest point towards each face, edge and corner of a cube.
fn outermost(points: &[Vec3]) -> Vec<Vec3> {
    let mut kept = Vec::new();
    for k in (0..27).filter(|&k| k != 13) {
        let direction = Vec3::from_array([k % 3, k / 3 % 3, k / 9].map(|step| step as f32 - 1.0));
        let farthest = points.iter().copied().max_by(|a, b| a.dot(direction).total_cmp(&b.dot(direction)));
        kept.extend(farthest.filter(|point| !kept.contains(point)));
    }
    kept
}
