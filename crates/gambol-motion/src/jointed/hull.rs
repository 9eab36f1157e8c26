//! Coarse convex hulls of what each node carries, for keeping it above the floor.
//!
//! A hull is a set of support points: the farthest vertex in each of a fixed set of directions.

use gambol_scene::Geometry;
use glam::{Affine3A, Vec3};

use crate::Rig;

/// The directions are on these circles of latitude, in degrees, and at the two poles. They crowd towards the bottom,
/// so that the corners of a flat sole are among the points.
const LATITUDES: [f32; 5] = [-86.0, -65.0, -30.0, 10.0, 50.0];
const LONGITUDES: usize = 8;

fn directions() -> Vec<Vec3> {
    let mut directions = vec![Vec3::NEG_Y];
    for latitude in LATITUDES {
        let (y, radius) = libm::sincosf(latitude.to_radians());
        for k in 0..LONGITUDES {
            let (x, z) = libm::sincosf((k as f32 + 0.5) * std::f32::consts::TAU / LONGITUDES as f32);
            directions.push(Vec3::new(radius * x, y, radius * z));
        }
    }
    directions.push(Vec3::Y);
    directions
}

/// The farthest of some points in each direction; nothing if there are none.
pub(crate) fn support_points(points: &[Vec3]) -> Vec<Vec3> {
    let Some(&first) = points.first() else { return Vec::new() };
    let farthest = |direction: Vec3| {
        let mut best = (first.dot(direction), first);
        for &point in points {
            if point.dot(direction) > best.0 {
                best = (point.dot(direction), point);
            }
        }
        best.1
    };
    directions().into_iter().map(farthest).collect()
}

/// A closed mesh through the support points of some points, joined as a globe's are.
pub(crate) fn mesh(points: &[Vec3]) -> Option<Geometry> {
    let positions = support_points(points);
    let top = positions.len().checked_sub(1)?;
    let vertex = |circle: usize, k: usize| match circle {
        0 => 0,
        _ => (1 + (circle - 1) * LONGITUDES + k % LONGITUDES).min(top),
    };
    let mut indices = Vec::new();
    for circle in 0..=LATITUDES.len() {
        for k in 0..LONGITUDES {
            let [a, b, c, d] =
                [vertex(circle, k), vertex(circle, k + 1), vertex(circle + 1, k + 1), vertex(circle + 1, k)];
            for [p, q, r] in [[a, b, c], [a, c, d]] {
                if positions[p] != positions[q] && positions[q] != positions[r] && positions[r] != positions[p] {
                    indices.extend([p, q, r].map(|index| index as u32));
                }
            }
        }
    }
    Some(Geometry { indices, positions, ..Geometry::default() })
}

/// For each node, and in its space, the hull of its rigid shapes and of the skin that it has most say over.
/// `worlds` is a standing pose with Y up.
pub(crate) fn of_nodes(rig: &Rig, worlds: &[Affine3A]) -> Vec<Vec<Vec3>> {
    let mut vertices: Vec<Vec<Vec3>> = vec![Vec::new(); rig.hierarchy.len()];
    for (index, &id) in rig.hierarchy.ids().iter().enumerate() {
        let node = &rig.graph[id];
        let Some(model) = &node.model else { continue };
        model.for_each_part(&worlds[index], &mut |part, world_from_part| {
            let positions = &part.geometry.positions;
            let Some((skin, influences)) = node.skin.as_ref().zip(part.geometry.influences.as_ref()) else {
                vertices[index].extend(positions.iter().map(|&at| world_from_part.transform_point3(at)));
                return;
            };
            for (vertex, &at) in positions.iter().enumerate() {
                let Some((joint, _)) = influences.of(vertex).next() else { continue };
                let Some(bone) = rig.hierarchy.index_of(skin.joints[joint]) else { continue };
                vertices[bone].push(worlds[bone].transform_point3(skin.joint_from_mesh[joint].transform_point3(at)));
            }
        });
    }
    let local = |(points, world): (&Vec<Vec3>, &Affine3A)| {
        let node_from_world = world.inverse();
        let kept = distinct(support_points(points)).into_iter().map(|at| node_from_world.transform_point3(at));
        kept.filter(|at| at.is_finite()).collect()
    };
    vertices.iter().zip(worlds).map(local).collect()
}

/// The points of several nodes' hulls, in the world.
pub(crate) fn gathered(hulls: &[Vec<Vec3>], worlds: &[Affine3A], nodes: impl IntoIterator<Item = usize>) -> Vec<Vec3> {
    nodes.into_iter().flat_map(|node| hulls[node].iter().map(move |&at| worlds[node].transform_point3(at))).collect()
}

pub(crate) fn distinct(points: Vec<Vec3>) -> Vec<Vec3> {
    let mut kept = Vec::new();
    for point in points {
        if !kept.contains(&point) {
            kept.push(point);
        }
    }
    kept
}
