//! A character's visible surface as one mesh under linear blend skinning, whether its parts are skinned or rigid.

use gambol_scene::Geometry;
use glam::{Affine3A, Vec3A};

use crate::Rig;

/// A rigid model with more triangles than this, its instances counted, is scenery and no part of a body.
const LARGEST_RIGID_PART: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Influence {
    pub node: usize,
    pub weight: f32,
    /// Where the vertex is in the node's space.
    pub local: Vec3A,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub triangles: Vec<[u32; 3]>,
    /// By vertex: whether it belongs to a mesh that hangs from a node, and has no skin.
    pub is_rigid: Vec<bool>,
    /// Vertex `v` has `influences[ends[v - 1]..ends[v]]`, at least one, heaviest first.
    ends: Vec<u32>,
    influences: Vec<Influence>,
}

impl Surface {
    /// The skins that have a `wanted` joint, and the rigid meshes on `wanted` nodes.
    pub fn new(rig: &Rig, wanted: impl Fn(usize) -> bool) -> Self {
        let mut surface = Self::default();
        for (index, &id) in rig.hierarchy.ids().iter().enumerate() {
            let node = &rig.graph[id];
            let Some(model) = &node.model else { continue };
            let Some(skin) = &node.skin else {
                if wanted(index) && model.primitive_count() <= LARGEST_RIGID_PART {
                    model.for_each_part(&Affine3A::IDENTITY, &mut |part, node_from_part| {
                        surface.add_rigid(&part.geometry, index, node_from_part);
                    });
                }
                continue;
            };
            // A joint that was removed from the graph leaves its vertices on the mesh's own node.
            let joints: Vec<usize> =
                skin.joints.iter().map(|&id| rig.hierarchy.index_of(id).unwrap_or(index)).collect();
            if !joints.iter().any(|&joint| wanted(joint)) {
                continue;
            }
            for geometry in model.parts().iter().map(|part| &part.geometry) {
                let Some(influences) = &geometry.influences else { continue };
                surface.add_triangles(geometry);
                for (vertex, &position) in geometry.positions.iter().enumerate() {
                    let count = surface.influences.len();
                    surface.influences.extend(influences.of(vertex).map(|(joint, weight)| {
                        let local = skin.joint_from_mesh[joint].transform_point3a(position.into());
                        Influence { node: joints[joint], weight, local }
                    }));
                    if surface.influences.len() == count {
                        surface.influences.push(Influence { node: index, weight: 1.0, local: position.into() });
                    }
                    surface.end_vertex(false);
                }
            }
        }
        surface
    }

    /// Hands each rigid mesh to the nearest joint at or above its node.
    pub fn on_joints(mut self, rig: &Rig) -> Self {
        for Influence { node, local, .. } in self.influences.iter_mut().filter(|it| !rig.is_joint(it.node)) {
            if let Some(joint) = rig.lineage(*node).find(|&above| rig.is_joint(above)) {
                *local = (rig.bind[joint].inverse() * rig.bind[*node]).transform_point3a(*local);
                *node = joint;
            }
        }
        self
    }

    fn add_rigid(&mut self, geometry: &Geometry, node: usize, node_from_part: &Affine3A) {
        self.add_triangles(geometry);
        for &position in &geometry.positions {
            let local = node_from_part.transform_point3a(position.into());
            self.influences.push(Influence { node, weight: 1.0, local });
            self.end_vertex(true);
        }
    }

    fn add_triangles(&mut self, geometry: &Geometry) {
        let first = self.len() as u32;
        self.triangles.extend(geometry.triangles().iter().map(|corners| corners.map(|corner| first + corner)));
    }

    fn end_vertex(&mut self, is_rigid: bool) {
        self.ends.push(self.influences.len() as u32);
        self.is_rigid.push(is_rigid);
    }

    /// How many vertices it has.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn influences(&self, vertex: usize) -> &[Influence] {
        let start = if vertex == 0 { 0 } else { self.ends[vertex - 1] };
        &self.influences[start as usize..self.ends[vertex] as usize]
    }

    /// The node that moves a vertex most.
    pub fn owner(&self, vertex: usize) -> usize {
        self.influences(vertex)[0].node
    }

    /// Where a vertex is, given the world transform of every node.
    pub fn position(&self, vertex: usize, worlds: &[Affine3A]) -> Vec3A {
        let mut position = Vec3A::ZERO;
        for influence in self.influences(vertex) {
            position += worlds[influence.node].transform_point3a(influence.local) * influence.weight;
        }
        position
    }

    pub fn positions(&self, worlds: &[Affine3A]) -> Vec<Vec3A> {
        (0..self.len()).map(|vertex| self.position(vertex, worlds)).collect()
    }
}
