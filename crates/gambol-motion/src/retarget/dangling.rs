//! Finds the chains of joints that dangle from a humanoid, such as tails, hair, sleeves and skirts.

use gambol_scene::Aabb;
use glam::Vec3;

use super::character::Character;
use crate::drape::{Drape, Wearer};
use crate::humanoid::Bone;
use crate::humanoid::names::Name;
use crate::surface::Surface;

/// A chain dangles if its mesh is longer than this share of the character's height...
const SHORTEST_CHAIN: f32 = 0.1;
/// ...and ends outside the flesh of the bone that it hangs from, enlarged by this share of the height.
const OUTSIDE_FLESH: f32 = 0.015;

/// By node, whether it dangles; and the drape of those that do.
pub(super) fn find<'a>(character: &Character<'a>, surface: &Surface) -> (Vec<bool>, Drape<'a>) {
    let rig = character.rig;
    let count = rig.hierarchy.len();
    let nodes = character.nodes_in_space(&character.t_pose());
    let mut owned: Vec<Vec<Vec3>> = vec![Vec::new(); count];
    for (vertex, position) in surface.positions(&nodes).into_iter().enumerate() {
        owned[surface.owner(vertex)].push(position.into());
    }
    let bounds: Vec<Aabb> = owned.iter().map(|positions| Aabb::of(positions.iter().copied())).collect();
    let height = bounds.iter().copied().fold(Aabb::EMPTY, Aabb::union).size().y;
    // The flesh of a bone includes that of its twist bones and other single helpers.
    let is_chain = |node: usize| {
        character.is_free(node)
            && rig.deforms[node]
            && rig.hierarchy.subtree(node).skip(1).any(|below| rig.deforms[below])
    };
    let mut flesh = vec![Aabb::EMPTY; character.figure.nodes.len()];
    for node in (0..count).filter(|&node| !bounds[node].is_empty() && !rig.lineage(node).any(is_chain)) {
        if let Some(joint) = character.carriers[node] {
            flesh[joint] = flesh[joint].union(bounds[node]);
        }
    }
    let mut dangles = vec![false; count];
    for top in (0..count).filter(|&node| is_chain(node)) {
        let Some(joint) = character.carriers[top].filter(|_| !dangles[top]) else { continue };
        let pivot = Vec3::from(nodes[top].translation);
        let vertices = rig.hierarchy.subtree(top).flat_map(|node| &owned[node]);
        let Some(&tip) = vertices.max_by(|a, b| a.distance_squared(pivot).total_cmp(&b.distance_squared(pivot))) else {
            continue;
        };
        // Twist bones, and fingers or toes that were not mapped, are flesh.
        let is_flesh = Name::parse(rig.name(top)).mentions("twist")
            || matches!(character.figure.bone(joint), Some(Bone::Hand(_) | Bone::Foot(_)));
        let flesh = flesh[joint].inflated(OUTSIDE_FLESH * height);
        let is_outside = !flesh.is_empty() && (tip.cmplt(flesh.min).any() || tip.cmpgt(flesh.max).any());
        if tip.distance(pivot) > SHORTEST_CHAIN * height && is_outside && !is_flesh {
            dangles[rig.hierarchy.subtree(top)].fill(true);
        }
    }
    let wearer = Wearer { rig, world_from_space: character.world_from_space, hips: character.figure.nodes[0], height };
    let drape = Drape::new(wearer, surface, |node| dangles[node], |node| rig.deforms[node]);
    (dangles, drape)
}
