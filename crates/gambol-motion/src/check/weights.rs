//! Vertices that are weighted to a bone in quite another part of the body, and so fly off when it moves.

use std::collections::BTreeMap;

use gambol_scene::{Aabb, Geometry, Skin};
use glam::Vec3;

use super::{Finding, Kind};
use crate::Rig;

/// A weight that is enough to drag a vertex.
const HEAVY: f32 = 0.2;
/// Bones between the one that a vertex follows and those that its neighbours follow, past which it is a stray.
const BONES_APART: usize = 3;

/// One finding for each joint that has strays. A stray's edge leads to a vertex that shares no nearby bone
/// with it, and the stray's bone is by far the more distant.
pub fn stray_weights(rig: &Rig) -> Vec<Finding> {
    let mut counts = BTreeMap::<usize, usize>::new();
    let size =
        Aabb::of((0..rig.bind.len()).filter(|&node| rig.deforms[node]).map(|node| rig.position(node))).size().length();
    for (_, node) in rig.graph.iter() {
        let (Some(model), Some(skin)) = (&node.model, &node.skin) else { continue };
        for part in model.parts() {
            strays(rig, &part.geometry, skin, size)
                .into_values()
                .for_each(|joint| *counts.entry(joint).or_default() += 1);
        }
    }
    let finding = |(node, count): (usize, usize)| {
        let text =
            format!("pulls {count} {} far from it", if count == 1 { "vertex that lies" } else { "vertices that lie" });
        Finding { kind: Kind::BadWeights, node: Some(node), frames: 0..0, amount: count as f32, text }
    };
    counts.into_iter().map(finding).collect()
}

/// Each stray vertex and the joint that pulls it.
fn strays(rig: &Rig, geometry: &Geometry, skin: &Skin, size: f32) -> BTreeMap<u32, usize> {
    let mut found = BTreeMap::new();
    let Some(influences) = &geometry.influences else { return found };
    let nodes: Vec<Option<usize>> = skin.joints.iter().map(|&joint| rig.hierarchy.index_of(joint)).collect();
    let apart = |a: usize, b: usize| {
        let top = rig.common_ancestor(a, b);
        [a, b]
            .iter()
            .map(|&from| rig.lineage(from).take(BONES_APART + 1).take_while(|&node| Some(node) != top).count())
            .sum::<usize>()
    };
    let distance = |vertex: u32, slot: usize, node: usize| {
        let at: Vec3 =
            (rig.bind[node] * skin.joint_from_mesh[slot]).transform_point3(geometry.positions[vertex as usize]);
        at.distance(rig.position(node))
    };
    let edges = geometry.triangles().iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a), (b, a), (c, b), (a, c)]);
    for (vertex, neighbour) in edges {
        let Some((usual, usual_node)) =
            influences.of(neighbour as usize).next().and_then(|(slot, _)| Some((slot, nodes[slot]?)))
        else {
            continue;
        };
        for (slot, _) in influences.of(vertex as usize).filter(|&(slot, weight)| weight >= HEAVY && slot != usual) {
            let is_far =
                |&node: &usize| distance(vertex, slot, node) > 0.15 * size + 1.5 * distance(vertex, usual, usual_node);
            found.extend(
                nodes[slot]
                    .filter(is_far)
                    .filter(|&node| apart(node, usual_node) >= BONES_APART)
                    .map(|node| (vertex, node)),
            );
        }
    }
    found
}
