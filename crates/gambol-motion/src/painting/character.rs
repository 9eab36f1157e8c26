//! The skinned meshes of one skeleton, seen as one list of vertices that are weighted to its bones.
//!
//! Each skin numbers its joints in its own way, and may list only those that it uses, as FBX's do. A bone is an index
//! into the skeleton's hierarchy, so it means the same on both sides of a seam between two meshes.

use std::collections::BTreeSet;
use std::sync::Arc;

use gambol_scene::deform::Deformation;
use gambol_scene::{Diagnostic, Geometry, Graph, Influences, Local, Model, Node, NodeId, Skin};
use glam::{Affine3A, Vec3};

use super::PaintedMesh;
use super::weights::Weights;
use crate::Rig;

/// glTF stores a vertex's weights in sets of this many, and most engines read one set.
const SET: usize = 4;

pub(super) struct Character {
    pub meshes: Vec<Mesh>,
    /// By bone: the node that a skin lists for it.
    carriers: Vec<NodeId>,
    /// By bone: where its carrier is in the bind pose.
    bind: Vec<Affine3A>,
    /// By bone: the one above it.
    parents: Vec<Option<usize>>,
}

pub(super) struct Mesh {
    node: NodeId,
    model: Arc<Model>,
    skin: Arc<Skin>,
    /// The bone of each of the skin's joints.
    pub bones: Vec<usize>,
    /// The skin's palette in the bind pose.
    pub bind_from_mesh: Vec<Affine3A>,
}

/// The highest joint at or above a node, which stands for its skeleton.
pub fn top_joint(graph: &Graph, joint: NodeId) -> NodeId {
    graph.ancestors(joint).filter(|&above| graph[above].is_joint).last().unwrap_or(joint)
}

/// Groups the nodes that show a skinned mesh by skeleton, as the top joints of each and its meshes. A skin that spans
/// several trees of joints makes them one skeleton.
pub fn characters(graph: &Graph, nodes: impl Iterator<Item = NodeId>) -> Vec<(BTreeSet<NodeId>, Vec<NodeId>)> {
    let mut groups: Vec<(BTreeSet<NodeId>, Vec<NodeId>)> = Vec::new();
    for id in nodes {
        let (Some(model), Some(skin)) = (&graph[id].model, &graph[id].skin) else { continue };
        if skinned_parts(model).next().is_none() {
            continue;
        }
        let living = skin.joints.iter().filter(|&&joint| graph.contains(joint));
        let mut tops: BTreeSet<NodeId> = living.map(|&joint| top_joint(graph, joint)).collect();
        let mut meshes = Vec::new();
        let kin: Vec<_> = groups.extract_if(.., |(known, _)| !known.is_disjoint(&tops)).collect();
        for (known, others) in kin {
            tops.extend(known);
            meshes.extend(others);
        }
        meshes.push(id);
        groups.push((tops, meshes));
    }
    groups
}

/// A graph of one character alone, with the same ids, so that others in its scene do not confuse the search for its bind
/// pose and its symmetry.
pub(super) fn isolated(graph: &Graph, meshes: &[NodeId]) -> Result<Graph, Diagnostic> {
    let mut tops = BTreeSet::new();
    for &mesh in meshes {
        for &joint in graph[mesh].skin.iter().flat_map(|skin| &skin.joints) {
            if !graph.contains(joint) {
                let name = &graph[mesh].name;
                return Err(Diagnostic::error(format!("\"{name}\" cannot be painted: one of its joints was removed")));
            }
            tops.insert(top_joint(graph, joint));
        }
    }
    let mut alone = graph.clone();
    let root = alone.add(None, Node::default());
    let is_in_skeleton = |id: NodeId| tops.contains(&id) || graph.ancestors(id).any(|above| tops.contains(&above));
    // A skin ignores its mesh's own transform. Without one, the bind pose comes out square to the axes.
    let loose = meshes.iter().filter(|&&mesh| !is_in_skeleton(mesh)).map(|&mesh| (mesh, Local::default()));
    for (id, local) in tops.iter().map(|&top| (top, Local::from_matrix(graph.world(top)))).chain(loose) {
        alone.set_parent(id, Some(root)).expect("the new root is below nothing");
        alone.set_local(id, local);
    }
    for other in alone.roots().filter(|&other| other != root).collect::<Vec<_>>() {
        alone.remove(other).expect("a root is in its graph");
    }
    Ok(alone)
}

fn skinned_parts(model: &Model) -> impl Iterator<Item = (&Geometry, &Influences)> {
    model.parts().iter().filter_map(|part| Some((&*part.geometry, part.geometry.influences.as_ref()?)))
}

impl Character {
    /// `rig` is of the [`isolated`] graph.
    pub fn new(rig: &Rig, nodes: &[NodeId]) -> Self {
        let mut carriers = rig.hierarchy.ids().to_vec();
        let mut bind = rig.bind.clone();
        let mut meshes = Vec::new();
        for &node in nodes {
            let (Some(model), Some(skin)) = (&rig.graph[node].model, &rig.graph[node].skin) else { continue };
            let mut bones = Vec::new();
            let mut bind_from_mesh = Vec::new();
            for (&id, &joint_from_mesh) in skin.joints.iter().zip(&skin.joint_from_mesh) {
                let joint = rig.hierarchy.index_of(id).expect("an isolated character has all of its joints");
                let bone = rig.bone_of(joint);
                carriers[bone] = id;
                bind[bone] = rig.bind[joint];
                bones.push(bone);
                bind_from_mesh.push(rig.bind[joint] * joint_from_mesh);
            }
            meshes.push(Mesh { node, model: model.clone(), skin: skin.clone(), bones, bind_from_mesh });
        }
        let parent = |node| rig.hierarchy.parent(node).map(|parent| rig.bone_of(parent));
        Self { meshes, carriers, bind, parents: (0..rig.hierarchy.len()).map(parent).collect() }
    }

    /// Each vertex's.
    pub fn weights(&self) -> Vec<Weights> {
        let mut all = Vec::new();
        for mesh in &self.meshes {
            for (geometry, influences) in skinned_parts(&mesh.model) {
                let of = |vertex| influences.of(vertex).map(|(slot, weight)| (mesh.bones[slot], weight)).collect();
                all.extend((0..geometry.positions.len()).map(|vertex| -> Weights { of(vertex) }));
            }
        }
        all
    }

    pub fn bind_positions(&self) -> Vec<Vec3> {
        let unposed = Deformation::rigid(Affine3A::IDENTITY);
        let bound = |mesh: &Mesh| mesh.positions(&Deformation { palette: &mesh.bind_from_mesh, ..unposed });
        self.meshes.iter().flat_map(bound).collect()
    }

    pub fn triangles(&self) -> Vec<[usize; 3]> {
        let mut triangles = Vec::new();
        let mut first = 0;
        for (geometry, _) in self.meshes.iter().flat_map(|mesh| skinned_parts(&mesh.model)) {
            triangles.extend(geometry.triangles().iter().map(|corners| corners.map(|corner| first + corner as usize)));
            first += geometry.positions.len();
        }
        triangles
    }

    /// How many bones a painted vertex may have: as many as fill the sets that the character already needs.
    pub fn most_influences(&self) -> usize {
        let parts = self.meshes.iter().flat_map(|mesh| skinned_parts(&mesh.model));
        parts.map(|(_, influences)| influences.per_vertex).fold(SET, usize::max).next_multiple_of(SET)
    }

    /// The meshes that have a vertex with new weights. Their other parts stay shared with the old model.
    pub fn with_weights(&self, mut new: &[Option<Weights>]) -> Result<Vec<PaintedMesh>, Diagnostic> {
        let mut painted = Vec::new();
        for mesh in &self.meshes {
            let mut skin = mesh.skin.clone();
            let mut bones = mesh.bones.clone();
            let mut parts = mesh.model.parts().to_vec();
            let mut changed = 0;
            for part in &mut parts {
                let Some(old) = &part.geometry.influences else { continue };
                let own;
                (own, new) = new.split_at(part.geometry.positions.len());
                if own.iter().all(Option::is_none) {
                    continue;
                }
                for (bone, _) in own.iter().flatten().flat_map(Weights::iter) {
                    if !bones.contains(&bone) {
                        self.bind_to(bone, mesh, Arc::make_mut(&mut skin))?;
                        bones.push(bone);
                    }
                }
                changed += own.iter().flatten().count();
                let influences = Some(replaced(old, own, &bones));
                Arc::make_mut(&mut part.geometry).influences = influences;
            }
            if changed > 0 {
                let model = Arc::new(Model::new(mesh.model.name(), parts, mesh.model.instances().to_vec()));
                painted.push(PaintedMesh { node: mesh.node, model, skin, changed });
            }
        }
        Ok(painted)
    }

    /// Adds a bone to a mesh's skin, with the inverse bind matrix that leaves the mesh where it is in the bind pose.
    fn bind_to(&self, bone: usize, mesh: &Mesh, skin: &mut Skin) -> Result<(), Diagnostic> {
        let mut lineage = std::iter::successors(Some(bone), |&bone| self.parents[bone]);
        let nearest = lineage.find_map(|above| mesh.bones.iter().position(|&own| own == above)).unwrap_or(0);
        let joint_from_mesh = self.bind[bone].inverse() * mesh.bind_from_mesh[nearest];
        if !joint_from_mesh.is_finite() {
            return Err(Diagnostic::error("a joint that is scaled to nothing cannot be added to a skin"));
        }
        skin.joints.push(self.carriers[bone]);
        skin.joint_from_mesh.push(joint_from_mesh);
        Ok(())
    }
}

impl Mesh {
    /// Where the vertices of its skinned parts go.
    pub fn positions(&self, deformation: &Deformation<'_>) -> Vec<Vec3> {
        skinned_parts(&self.model).flat_map(|(geometry, _)| deformation.positions(geometry)).collect()
    }
}

/// A part's influences with some vertices' replaced. `bones` has the bone of each joint of its skin.
fn replaced(old: &Influences, new: &[Option<Weights>], bones: &[usize]) -> Influences {
    let per_vertex = new.iter().flatten().map(|weights| weights.iter().count()).fold(old.per_vertex, usize::max);
    let mut influences = Influences { per_vertex, joints: Vec::new(), weights: Vec::new() };
    for (vertex, new) in new.iter().enumerate() {
        // A skin may list a bone twice, with two bind matrices, so a vertex keeps the entry that it had.
        let slot_of = |bone| {
            let mut slots = old.of(vertex).map(|(slot, _)| slot).chain(0..bones.len());
            slots.find(|&slot| bones[slot] == bone).expect("the skin was given every bone")
        };
        let mut slots: Vec<(usize, f32)> = match new {
            Some(weights) => weights.iter().map(|(bone, weight)| (slot_of(bone), weight)).collect(),
            None => old.of(vertex).collect(),
        };
        slots.resize(per_vertex, (0, 0.0));
        influences.joints.extend(slots.iter().map(|&(slot, _)| slot as u32));
        influences.weights.extend(slots.iter().map(|&(_, weight)| weight));
    }
    influences
}
