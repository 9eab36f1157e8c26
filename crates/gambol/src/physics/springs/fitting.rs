//! Finds the bones of the chains below some joints: where each ends, and how thick it is.

use std::collections::BTreeMap;

use gambol_scene::Diagnostic;
use glam::{Affine3A, Vec3};

use crate::scene::add_skin_points;
use crate::stage::Compiler;

/// A bone under this share of its chain's length is a helper at the same place as its neighbour, and does not swing.
const SHORTEST: f32 = 1e-3;
/// The least and the most radius of a bone, as shares of its chain's length. A sheet's width is not its thickness.
const RADII: (f32, f32) = (0.02, 0.08);
const MAX_BONES: usize = 10_000;

pub(super) struct FittedBone {
    pub(super) node: usize,
    /// In the node's space.
    pub(super) tail: Vec3,
    /// The nearest bone above it, and whether that ends at its head.
    pub(super) parent: Option<(usize, bool)>,
    /// How far along the longest chain through it its tail is, from 0 to 1.
    pub(super) along: f32,
    pub(super) radius: f32,
}

/// The bones at and below some nodes, parents first.
pub(super) fn fit(compiler: &Compiler<'_>, roots: &[usize]) -> Result<Vec<FittedBone>, Diagnostic> {
    let Compiler { hierarchy, graph, rest, .. } = compiler;
    let held = |node: usize| &graph[hierarchy.ids()[node]];
    let mut carried = BTreeMap::new();
    (0..hierarchy.len()).for_each(|node| add_skin_points(&mut carried, held(node), hierarchy));
    let mut bones: Vec<FittedBone> = Vec::new();
    for &root in roots {
        let first = bones.len();
        let nodes = hierarchy.subtree(root);
        // In a skeleton, a node that is only a mesh rides on its joint. Elsewhere every node is a link of the chain.
        let is_link = |node: usize| {
            !held(root).is_joint
                || held(node).is_joint
                || held(node).model.is_none() && held(node).camera.is_none() && held(node).light.is_none()
        };
        let position = |node: usize| Vec3::from(rest.worlds[node].translation);
        let size = nodes.clone().map(|node| position(node).distance(position(root))).fold(0.0, f32::max);
        // Metres from the root to each bone's tail.
        let mut reaches = Vec::new();
        for node in nodes.filter(|&node| is_link(node)) {
            let mut upwards = std::iter::successors(hierarchy.parent(node), |&node| hierarchy.parent(node));
            let parent = upwards.find_map(|above| bones[first..].binary_search_by_key(&above, |bone| bone.node).ok());
            let children: Vec<usize> = hierarchy.children(node).filter(|&child| is_link(child)).collect();
            let mut points = carried.remove(&node).unwrap_or_default();
            for shown in hierarchy.children(node).filter(|&child| !is_link(child)).chain([node]) {
                let Some(model) = held(shown).model.as_ref().filter(|_| held(shown).skin.is_none()) else { continue };
                let node_from_model = if shown == node { Affine3A::IDENTITY } else { rest.locals[shown].matrix() };
                let bounds = model.bounds().transformed(&node_from_model);
                points.extend([bounds.min, bounds.max].into_iter().filter(|_| !bounds.is_empty()));
            }
            let tail = match children.len() {
                // The last joint reaches as far again as the middle of what it carries.
                0 => 2.0 * points.iter().sum::<Vec3>() / points.len().max(1) as f32,
                // The root of several strands, such as a skirt's waist, stays with the body.
                2.. if parent.is_none() => continue,
                count => {
                    children.iter().map(|&child| rest.locals[child].trs().translation).sum::<Vec3>() / count as f32
                }
            };
            let world = &rest.worlds[node];
            let (direction, length) = world.transform_vector3(tail).normalize_and_length();
            if length <= SHORTEST * size || !length.is_normal() {
                continue;
            }
            let offsets =
                points.iter().map(|&point| world.transform_vector3(point).reject_from_normalized(direction).length());
            let radius = offsets.sum::<f32>() / points.len().max(1) as f32;
            let is_joined = |above: &FittedBone| {
                rest.worlds[above.node].transform_point3(above.tail).distance(position(node)) <= SHORTEST * size
            };
            reaches.push(parent.map_or(0.0, |parent| reaches[parent]) + length);
            let parent = parent.map(|parent| (first + parent, is_joined(&bones[first + parent])));
            bones.push(FittedBone { node, tail, parent, along: 1.0, radius });
            compiler.tally("spring bones", 1.0, MAX_BONES)?;
        }
        if bones.len() == first {
            return Err(Diagnostic::error(format!("\"{}\" has no bone to swing", compiler.path(root))).with_help(
                "name the first joint of a chain: it needs a child, or skin or a shape that lies to one side of it",
            ));
        }
        let mut longest = reaches.clone();
        for (k, bone) in bones[first..].iter_mut().enumerate().rev() {
            bone.along = reaches[k] / longest[k];
            bone.radius = bone.radius.clamp(RADII.0 * longest[k], RADII.1 * longest[k]);
            if let Some((parent, _)) = bone.parent {
                longest[parent - first] = longest[parent - first].max(longest[k]);
            }
        }
    }
    Ok(bones)
}
