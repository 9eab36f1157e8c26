//! The spring bones that VRM 0.x (`secondaryAnimation`) and VRM 1.0 (`VRMC_springBone`) declare, stored on the nodes.
//!
//! A broken entry is a warning and no error, since the model is whole without it.

use std::sync::Arc;

use gambol_scene::{Diagnostic, NodeId, Spring, SpringCollider};
use glam::Vec3;

use super::json::{Json, Result};
use super::nodes::Tree;

/// VRM 0.x swings the last node of a chain too, as a bone of this many metres.
const LAST_BONE: f32 = 0.07;

pub fn read(root: Json, tree: &mut Tree, warnings: &mut Vec<Diagnostic>) {
    let outcome = match (root.extension("VRMC_springBone"), root.extension("VRM")) {
        (Some(springs), _) => read_current(springs, tree),
        (None, Some(vrm)) => vrm.get("secondaryAnimation").map_or(Ok(()), |springs| read_old(springs, tree)),
        (None, None) => Ok(()),
    };
    if let Err(fault) = outcome {
        let message = format!("the VRM spring bones are only partly read: {}", fault.message());
        warnings.push(Diagnostic::warning(message).at("extensions"));
    }
}

/// The node at an index, if it is in the scene. VRM 0.x writes -1 for none.
fn node(index: Option<Json>, tree: &Tree) -> Result<Option<NodeId>> {
    match index {
        Some(index) if index.number()? >= 0.0 => Ok(tree.ids[index.follow("nodes")?.0]),
        _ => Ok(None),
    }
}

fn read_current(extension: Json, tree: &mut Tree) -> Result<()> {
    for spring in extension.list("springs")? {
        let mut colliders = Vec::new();
        for group in spring.list("colliderGroups")? {
            for collider in group.follow_in(extension, "colliderGroups")?.1.list("colliders")? {
                colliders.extend(current_collider(collider.follow_in(extension, "colliders")?.1, tree)?);
            }
        }
        let center = node(spring.get("center"), tree)?;
        for (joint, next) in spring.list("joints")?.zip(spring.list("joints")?.skip(1)) {
            let (Some(head), Some(tail)) = (node(joint.get("node"), tree)?, node(next.get("node"), tree)?) else {
                continue;
            };
            let down = Vec3::from(joint.array_or("gravityDir", [0.0, -1.0, 0.0])?);
            let spring = Spring {
                tail: (tree.graph.world(head).inverse() * tree.graph.world(tail)).translation.into(),
                stiffness: joint.number_or("stiffness", 1.0)?,
                drag: joint.number_or("dragForce", 0.5)?,
                gravity: down * joint.number_or("gravityPower", 0.0)?,
                radius: joint.number_or("hitRadius", 0.0)?,
                center,
                colliders: colliders.clone(),
            };
            tree.graph[head].spring = Some(Arc::new(spring));
        }
    }
    Ok(())
}

fn current_collider(collider: Json, tree: &Tree) -> Result<Option<SpringCollider>> {
    let shapes = collider.need("shape")?;
    let shape = shapes.get("sphere").map_or_else(|| shapes.need("capsule"), Ok)?;
    let offset = shape.array_or("offset", [0.0; 3])?;
    let tail = if shapes.get("sphere").is_some() { offset } else { shape.array_or("tail", [0.0; 3])? };
    let radius = shape.number_or("radius", 0.0)?;
    let ends = [offset, tail].map(Vec3::from);
    Ok(node(collider.get("node"), tree)?.map(|node| SpringCollider { node, ends, radius }))
}

fn read_old(extension: Json, tree: &mut Tree) -> Result<()> {
    for group in extension.list("boneGroups")? {
        let mut colliders = Vec::new();
        for index in group.list("colliderGroups")? {
            let spheres = index.follow_in(extension, "colliderGroups")?.1;
            let Some(node) = node(spheres.get("node"), tree)? else { continue };
            for sphere in spheres.list("colliders")? {
                // Offsets were written in Unity's left-handed axes.
                let center = old_vector(sphere, "offset", Vec3::ZERO)? * Vec3::new(1.0, 1.0, -1.0);
                colliders.push(SpringCollider { node, ends: [center; 2], radius: sphere.number_or("radius", 0.0)? });
            }
        }
        let shared = Spring {
            tail: Vec3::ZERO,
            // The specification spells it so.
            stiffness: group.number_or("stiffiness", 1.0)?,
            drag: group.number_or("dragForce", 0.4)?,
            gravity: old_vector(group, "gravityDir", Vec3::NEG_Y)? * group.number_or("gravityPower", 0.0)?,
            radius: group.number_or("hitRadius", 0.0)?,
            center: node(group.get("center"), tree)?,
            colliders,
        };
        for top in group.list("bones")? {
            let Some(top) = node(Some(top), tree)? else { continue };
            for id in tree.graph.subtree(top).collect::<Vec<_>>() {
                let offset = |id: NodeId| tree.graph[id].local.trs().translation;
                let tail = tree.graph.children(id).next().map_or(offset(id).normalize_or_zero() * LAST_BONE, offset);
                tree.graph[id].spring = Some(Arc::new(Spring { tail, ..shared.clone() }));
            }
        }
    }
    Ok(())
}

fn old_vector(owner: Json, key: &str, default: Vec3) -> Result<Vec3> {
    let Some(vector) = owner.get(key) else { return Ok(default) };
    Ok(Vec3::new(vector.number_or("x", 0.0)?, vector.number_or("y", 0.0)?, vector.number_or("z", 0.0)?))
}
