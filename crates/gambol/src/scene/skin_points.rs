//! The part of a skin that each joint carries, from which a character's colliders are fitted.

use std::collections::BTreeMap;

use gambol_scene::{Hierarchy, Node};
use glam::Vec3;

/// A vertex shapes each bone that holds at least this much of it.
const LEAST_WEIGHT: f32 = 0.35;

/// Adds the vertices that each joint of a skinned node holds, in that joint's space.
pub(crate) fn add_skin_points(skin_points: &mut BTreeMap<usize, Vec<Vec3>>, node: &Node, hierarchy: &Hierarchy) {
    let (Some(model), Some(skin)) = (&node.model, &node.skin) else { return };
    for geometry in model.parts().iter().map(|part| &part.geometry) {
        let Some(influences) = &geometry.influences else { continue };
        for (vertex, &position) in geometry.positions.iter().enumerate() {
            for (_, (joint, _)) in
                influences.of(vertex).enumerate().filter(|&(rank, (_, weight))| rank == 0 || weight >= LEAST_WEIGHT)
            {
                if let Some(index) = hierarchy.index_of(skin.joints[joint]) {
                    skin_points.entry(index).or_default().push(skin.joint_from_mesh[joint].transform_point3(position));
                }
            }
        }
    }
}
