//! A character's own body as convex hulls, for its hair and its clothes to meet even where it is not `solid`.

use std::collections::BTreeMap;

use gambol_physics::solid::Shape;
use glam::{Affine3A, DVec3, Vec3};

use super::colliders::{plain_hull, residual};
use crate::scene::add_skin_points;
use crate::stage::Compiler;

/// A model of more triangles than this is no part of a body.
const MAX_TRIANGLES: u64 = 1_000_000;

/// The top joint of the skeleton that a node is in.
pub(super) fn skeleton_top(compiler: &Compiler<'_>, node: usize) -> Option<usize> {
    let upwards = std::iter::successors(Some(node), |&node| compiler.hierarchy.parent(node));
    upwards.filter(|&node| compiler.graph[compiler.hierarchy.ids()[node]].is_joint).last()
}

/// A hull, in its node's rigid frame, around the skin and the shapes that each node at and below `top` carries.
/// Nodes that are `left_out` give no hull, and their meshes shape none.
pub(super) fn body_hulls(compiler: &Compiler<'_>, top: usize, left_out: impl Fn(usize) -> bool) -> Vec<(usize, Shape)> {
    let Compiler { hierarchy, graph, rest, .. } = compiler;
    let own = hierarchy.subtree(top);
    let mut points = BTreeMap::<usize, Vec<Vec3>>::new();
    for node in (0..hierarchy.len()).filter(|&node| !left_out(node)) {
        let held = &graph[hierarchy.ids()[node]];
        match (&held.model, &held.skin) {
            (_, Some(skin))
                if skin.joints.iter().any(|&id| hierarchy.index_of(id).is_some_and(|it| own.contains(&it))) =>
            {
                add_skin_points(&mut points, held, hierarchy);
            }
            (Some(model), None) if own.contains(&node) && model.primitive_count() < MAX_TRIANGLES => {
                model.for_each_part(&Affine3A::IDENTITY, &mut |part, node_from_part| {
                    let placed = part.geometry.positions.iter().map(|&point| node_from_part.transform_point3(point));
                    points.entry(node).or_default().extend(placed);
                });
            }
            _ => {}
        }
    }
    let hull = |(node, points): (usize, Vec<Vec3>)| {
        let stretch = residual(&rest.worlds[node]);
        let points: Vec<DVec3> = points.into_iter().map(|point| stretch.transform_point3(point).as_dvec3()).collect();
        Some((node, enclosing_hull(&points)?))
    };
    points.into_iter().filter(|(node, _)| own.contains(node) && !left_out(*node)).filter_map(hull).collect()
}

/// A plain hull cuts across a round limb, which would show through what lies on it. So it is grown until it holds all
/// its points.
fn enclosing_hull(points: &[DVec3]) -> Option<Shape> {
    let hull = plain_hull(points)?;
    let Shape::Hull(surface) = &hull else { return Some(hull) };
    let outside = points.iter().filter_map(|&point| surface.distance(point, f64::INFINITY));
    let excess = outside.map(|found| found.0).fold(0.0, f64::max);
    let mesh = surface.mesh();
    let grown: Vec<DVec3> =
        mesh.points.iter().zip(mesh.normals()).map(|(corner, normal)| corner + normal * excess).collect();
    gambol_rigid::hull(&grown)
}
