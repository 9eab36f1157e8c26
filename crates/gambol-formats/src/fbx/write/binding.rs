//! The bind pose of a skin in the world. A skin says only where its joints were relative to its mesh, but FBX wants
//! their places, and importers make those the skeleton's rest pose.

use gambol_scene::Skin;
use glam::Affine3A;

use super::nodes::Places;

/// Two joints put a mesh in much the same place if its axes differ by less than this share of their length.
const ALIKE: f32 = 0.5;

pub struct Binding {
    pub world_from_mesh: Affine3A,
    /// For each joint; nothing if it has no bind matrix to speak of, and so is bound where it rests.
    pub world_from_joints: Vec<Option<Affine3A>>,
}

impl Binding {
    /// The mesh is bound where the first joint has it at rest.
    pub fn new(skin: &Skin, placed: &Places) -> Self {
        let joints = || skin.joints.iter().zip(&skin.joint_from_mesh);
        let places: Vec<Option<Affine3A>> = joints()
            .map(|(joint, joint_from_mesh)| Some(placed.get(joint)?.world * *joint_from_mesh))
            .map(|place| place.filter(|place| place.inverse().is_finite()))
            .collect();
        let is_weighted = |index: usize| placed.get(&skin.joints[index]).is_some_and(|joint| joint.is_weighted);
        let usual = (0..places.len()).filter(|&index| is_weighted(index)).find_map(|index| places[index]);
        // Sketchfab gives the identity to joints that move no vertex, whatever the mesh's unit and axes.
        let is_placeholder = |index: usize| {
            let differs = places[index].zip(usual).is_some_and(|(own, usual)| !is_alike(&own, &usual));
            differs && !is_weighted(index) && skin.joint_from_mesh[index] == Affine3A::IDENTITY
        };
        let first = (0..places.len()).filter(|&index| !is_placeholder(index)).find_map(|index| places[index]);
        let world_from_mesh = first.unwrap_or_default();
        let world_from_joints = joints().enumerate().map(|(index, (_, joint_from_mesh))| {
            Some(world_from_mesh * joint_from_mesh.inverse())
                .filter(|world| world.is_finite() && !is_placeholder(index))
        });
        Self { world_from_mesh, world_from_joints: world_from_joints.collect() }
    }
}

fn is_alike(a: &Affine3A, b: &Affine3A) -> bool {
    (0..3).all(|axis| a.matrix3.col(axis).distance(b.matrix3.col(axis)) < ALIKE * b.matrix3.col(axis).length())
}

#[cfg(test)]
mod tests {
    use gambol_scene::{Graph, Node, Skinning};
    use glam::Vec3;

    use super::super::nodes::Placed;
    use super::*;

    #[test]
    fn a_root_with_a_placeholder_matrix_does_not_scale_the_bind_pose() {
        // The mesh is in centimetres, and its hips rest where they were bound, a metre up.
        let mut graph = Graph::default();
        let [root, hips] = ["root", "hips"].map(|name| graph.add(None, Node::named(name)));
        let up = Affine3A::from_translation(Vec3::Y);
        let place = |world, is_weighted| Placed { model: 0, world, armature: None, is_weighted, channels: Vec::new() };
        let placed = Places::from([(root, place(Affine3A::IDENTITY, false)), (hips, place(up, true))]);
        let metres_from_mesh = Affine3A::from_scale(Vec3::splat(0.01));
        let joint_from_mesh = vec![Affine3A::IDENTITY, up.inverse() * metres_from_mesh];
        let skin = Skin { joints: vec![root, hips], joint_from_mesh, method: Skinning::Linear };
        let binding = Binding::new(&skin, &placed);
        assert!(binding.world_from_mesh.abs_diff_eq(metres_from_mesh, 1e-6));
        assert!(binding.world_from_joints[0].is_none() && binding.world_from_joints[1].unwrap().abs_diff_eq(up, 1e-5));
    }
}
