//! A character's meshes: gathered into one list of triangles, and then bound to a skeleton with no vertex moved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_rigging::{INFLUENCES, Joint, Joints, Weights};
use gambol_scene::deform::Deformation;
use gambol_scene::{Aabb, Geometry, Graph, Influences, Local, Model, Node, NodeId, Part, Skin, Skinning, Trs};
use glam::{Affine3A, Mat3, Quat, Vec3};

/// Each copy of an instanced mesh needs weights of its own, so these count every copy.
const MOST_PARTS: u64 = 10_000;
const MOST_PRIMITIVES: u64 = 10_000_000;

pub(super) struct Meshes {
    top: Option<NodeId>,
    /// Each node that has a model, with its transform to the space of `top`.
    nodes: Vec<(NodeId, Affine3A)>,
    /// Those of every part of each in turn, with its morph targets at their rest weights.
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

/// The nodes below one, or all of them, parents first.
pub(super) fn below(graph: &Graph, top: Option<NodeId>) -> Vec<NodeId> {
    top.map_or_else(|| graph.iter().map(|(id, _)| id).collect(), |top| graph.subtree(top).skip(1).collect())
}

impl Meshes {
    /// Models that are nested in others become nodes, since a skin does not reach into them.
    pub fn gather(graph: &mut Graph, top: Option<NodeId>) -> Result<Self, String> {
        let ids = below(graph, top);
        if ids.iter().any(|&id| graph[id].skin.is_some()) {
            return Err("it has a skin already".to_owned());
        }
        let total = |count: fn(&Model) -> u64| {
            ids.iter().filter_map(|&id| graph[id].model.as_deref()).map(count).fold(0, u64::saturating_add)
        };
        if total(Model::placed_part_count) > MOST_PARTS || total(Model::primitive_count) > MOST_PRIMITIVES {
            return Err(format!("it has over {MOST_PARTS} parts or {MOST_PRIMITIVES} triangles"));
        }
        unnest(graph, ids);

        let mut meshes = Self { top, nodes: Vec::new(), vertices: Vec::new(), triangles: Vec::new() };
        let mut placed = BTreeMap::new();
        for id in below(graph, top) {
            let node = &graph[id];
            let top_from_parent = graph.parent(id).and_then(|parent| placed.get(&parent).copied());
            let top_from_mesh: Affine3A = top_from_parent.unwrap_or(Affine3A::IDENTITY) * node.local.matrix();
            placed.insert(id, top_from_mesh);
            let Some(model) = &node.model else { continue };
            meshes.nodes.push((id, top_from_mesh));
            let deformation = Deformation { weights: &node.weights, ..Deformation::rigid(top_from_mesh) };
            for Part { geometry, .. } in model.parts() {
                let first = meshes.vertices.len() as u32;
                meshes
                    .triangles
                    .extend(geometry.triangles().iter().map(|triangle| triangle.map(|corner| first + corner)));
                meshes.vertices.extend(deformation.positions(geometry));
            }
        }
        Ok(meshes)
    }

    pub fn bounds(&self) -> Aabb {
        Aabb::of(self.vertices.iter().copied())
    }

    /// Adds the skeleton, and gives each mesh its weights. Returns the nodes that were skinned.
    ///
    /// Every joint has the body's axes: Y up, Z forwards and X to its left.
    pub fn bind(
        &self,
        graph: &mut Graph,
        joints: &Joints,
        [up, forward]: [Vec3; 2],
        weights: &[Weights],
    ) -> BTreeSet<NodeId> {
        let rotation = Quat::from_mat3(&Mat3::from_cols(up.cross(forward), up, forward)).normalize();
        let mut ids: BTreeMap<Joint, NodeId> = BTreeMap::new();
        for (&joint, &at) in joints {
            let local = match joint.parent() {
                Some(parent) => Trs::from_translation(rotation.inverse() * (at - joints[&parent])),
                None => Trs { rotation, ..Trs::from_translation(at) },
            };
            let node = Node { local: local.into(), is_joint: true, ..Node::named(joint.to_string()) };
            ids.insert(joint, graph.add(joint.parent().map(|parent| ids[&parent]).or(self.top), node));
        }

        let mut skins: BTreeMap<[u32; 12], Arc<Skin>> = BTreeMap::new();
        let mut rows = weights.iter();
        for &(id, top_from_mesh) in &self.nodes {
            let Some(model) = graph[id].model.clone() else { continue };
            let weighted = |part: &Part| {
                let own = rows.by_ref().take(part.geometry.positions.len());
                let (joints, weights) = own.flatten().copied().unzip();
                let influences = Some(Influences { per_vertex: INFLUENCES, joints, weights });
                Part {
                    geometry: Arc::new(Geometry { influences, ..(*part.geometry).clone() }),
                    material: part.material.clone(),
                }
            };
            let parts = model.parts().iter().map(weighted).collect();
            // Meshes in one space share a skin, so that an engine poses it once.
            let skin = skins.entry(top_from_mesh.to_cols_array().map(f32::to_bits)).or_insert_with(|| {
                let inverse_bind = |&at| Affine3A::from_rotation_translation(rotation, at).inverse() * top_from_mesh;
                let joint_from_mesh = joints.values().map(inverse_bind).collect();
                Arc::new(Skin { joints: ids.values().copied().collect(), joint_from_mesh, method: Skinning::Linear })
            });
            graph[id].model = Some(Arc::new(Model::new(model.name(), parts, Vec::new())));
            graph[id].skin = Some(skin.clone());
        }
        self.nodes.iter().map(|&(id, _)| id).collect()
    }
}

fn unnest(graph: &mut Graph, mut pending: Vec<NodeId>) {
    while let Some(id) = pending.pop() {
        let Some(model) = graph[id].model.clone().filter(|model| !model.instances().is_empty()) else { continue };
        let own = Model::new(model.name(), model.parts().to_vec(), Vec::new());
        graph[id].model = (!own.parts().is_empty()).then(|| Arc::new(own));
        for instance in model.instances().iter().filter(|instance| instance.model.placed_part_count() > 0) {
            let local = Local::from_matrix(instance.parent_from_model);
            let node = Node { local, model: Some(instance.model.clone()), ..Node::named(instance.model.name()) };
            pending.push(graph.add(Some(id), node));
        }
    }
}
