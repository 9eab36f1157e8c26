//! Which vertices of a cloth are held, and by what.

use std::collections::BTreeMap;

use gambol_physics::Mesh;
use gambol_scene::Diagnostic;
use glam::{Affine3A, Vec3};

use super::Cloth;
use super::deformable::DeformableMesh;
use crate::stage::Compiler;

/// The share of its height, from the top, by which each piece of a garment is held if it has no pin.
const WAISTBAND: f64 = 0.12;

/// Whether the cloth at a node is a garment: skinned, or hung from a joint as a rigid cape is.
pub(super) fn is_worn(compiler: &Compiler<'_>, top: usize) -> bool {
    let graph = compiler.graph;
    let id = compiler.hierarchy.ids()[top];
    graph.subtree(id).any(|below| graph[below].skin.is_some()) || graph.ancestors(id).any(|above| graph[above].is_joint)
}

/// Each pinned vertex and the node that holds it, or none for its own skin. Of two pins, the later wins.
pub(super) fn pins(
    compiler: &Compiler<'_>,
    spec: &Cloth,
    skin: &DeformableMesh,
) -> Result<BTreeMap<u32, Option<usize>>, Diagnostic> {
    if spec.pins.is_empty() && is_worn(compiler, skin.top) {
        let holder = (!skin.is_skinned()).then_some(skin.top);
        return Ok(waistbands(&skin.mesh).map(|vertex| (vertex, holder)).collect());
    }
    let mut held = BTreeMap::new();
    let into_node = if skin.is_skinned() { Affine3A::IDENTITY } else { compiler.rest.worlds[skin.top].inverse() };
    let points: Vec<Vec3> = skin.mesh.points.iter().map(|point| into_node.transform_point3(point.as_vec3())).collect();
    for pin in &spec.pins {
        let named = pin.to.as_ref().map(|target| target.index(compiler)).transpose()?;
        let node = named.or((!skin.is_skinned()).then_some(skin.top));
        let chosen: Vec<u32> =
            (0..).zip(&points).filter(|&(_, &point)| (pin.selects)(point)).map(|(vertex, _)| vertex).collect();
        if chosen.is_empty() {
            let gambol_scene::Aabb { min, max } = gambol_scene::Aabb::of(points);
            return Err(pin
                .origin
                .error("this pin holds no vertex")
                .with_help(format!("the cloth reaches from {min:.3} to {max:.3}")));
        }
        held.extend(chosen.into_iter().map(|vertex| (vertex, node)));
    }
    Ok(held)
}

/// The top of each connected piece, so that no part of a garment falls off.
fn waistbands(mesh: &Mesh) -> impl Iterator<Item = u32> + '_ {
    // Each point takes the least index that it is connected to, by propagating labels over the triangles.
    let mut pieces: Vec<u32> = (0..mesh.points.len() as u32).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &corners in &mesh.triangles {
            let least = corners.iter().map(|&corner| pieces[pieces[corner as usize] as usize]).fold(u32::MAX, u32::min);
            for corner in corners {
                has_changed |= std::mem::replace(&mut pieces[corner as usize], least) != least;
            }
        }
    }
    let mut heights = BTreeMap::new();
    for (&piece, point) in pieces.iter().zip(&mesh.points) {
        let [low, high] = heights.entry(piece).or_insert([point.y; 2]);
        (*low, *high) = (low.min(point.y), high.max(point.y));
    }
    (0..mesh.points.len() as u32).filter(move |&vertex| {
        let [low, high] = heights[&pieces[vertex as usize]];
        mesh.points[vertex as usize].y >= high - WAISTBAND * (high - low)
    })
}
