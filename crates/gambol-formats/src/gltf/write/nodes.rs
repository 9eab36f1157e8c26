//! The graph as glTF nodes, with their meshes and skins. A node that was read from glTF keeps its index and its JSON,
//! and only what differs from the file is rewritten.
//!
//! Unnamed helper nodes stand in for what glTF forbids: shear, a joint used twice, and a skeleton with no common root.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Graph, Local, Model, Node, NodeId, Skin, Skinning, Trs};
use glam::{Mat4, Quat, Vec3, Vec4};
use serde_json::{Value, json};

use super::adoption::indices;
use super::instances::Plan;
use super::mesh::Parts;
use super::reweighting::is_reweighted;
use super::{Result, Writer, address, named, shear, short, shorts};
use crate::gltf::references::{append, member, remove, remove_extension, remove_opaque, whole};
use crate::gltf::source::SourceNode;

/// One less than the 16-bit index that is reserved for restarting strips.
pub const MAX_JOINTS: usize = 65_534;

/// Where a node of the graph went.
pub struct Placed {
    pub node: usize,
    /// The nodes that carry its morph targets.
    pub morphed: Vec<usize>,
    pub morphs: usize,
}

pub type Places = BTreeMap<NodeId, Placed>;

impl Writer {
    pub(super) fn tree(&mut self, graph: &Graph, markers: &BTreeMap<NodeId, String>, clips: &[Clip]) -> Result<Places> {
        let rebuilt = graph.iter().filter(|(_, node)| !has_original_model(node));
        let plan = Plan::new(rebuilt.filter_map(|(_, node)| node.model.as_deref()))?;
        let tracks = clips.iter().flat_map(|clip| &clip.tracks);
        let moving: HashSet<NodeId> =
            tracks.filter(|track| track.channel != Channel::Weights).map(|track| track.node).collect();
        let top = needs_common_root(graph).then(|| self.node("", Local::default(), None));
        let mut placed = Places::new();
        // For each file, the node of gambol's own that its contents hang from.
        let mut holders = BTreeMap::new();
        for (id, node) in graph.iter() {
            let above = graph.parent(id);
            let parent = above.map(|parent| placed[&parent].node).or(top);
            let index = match SourceNode::of(node) {
                Some(origin) => {
                    if let Some(holder) = above.filter(|&above| graph[above].provenance.is_none()) {
                        holders.entry(self.file_of(origin)).or_insert(placed[&holder].node);
                    }
                    self.edited_node(node, origin, parent, moving.contains(&id))
                }
                None => self.node(&node.name, node.local, parent),
            };
            let morphs = node.model.as_ref().map_or(0, |model| model.morph_count());
            placed.insert(id, Placed { node: index, morphed: Vec::new(), morphs });
        }
        let mut bound = HashSet::<NodeId>::new();
        for (id, node) in graph.iter() {
            let index = placed[&id].node;
            let is_original = has_original_model(node);
            if node.provenance.is_some() && !is_original {
                self.undress(index, node);
            }
            let Some(model) = &node.model else { continue };
            let skin = node.skin.as_deref().filter(|_| is_original || self.mesh(model, Parts::Skinned).is_some());
            if skin.is_some_and(|skin| skin.joints.len() > MAX_JOINTS) {
                return Err(Diagnostic::error(format!("\"{}\" has more joints than glTF's 65,534", node.name)));
            }
            bound.extend(skin.iter().flat_map(|skin| &skin.joints));
            let skin = skin.map(|skin| self.skin(skin, node, &placed, top));
            let morphed =
                if is_original { self.adjust(index, node, skin) } else { self.dress(index, node, model, skin) };
            placed.entry(id).and_modify(|placed| placed.morphed = morphed);
            if !is_original {
                self.instances(model, index, &plan);
            }
        }
        for (id, node) in graph.iter() {
            let index = placed[&id].node;
            self.equip(index, node);
            let was_joint = SourceNode::of(node).is_some_and(|origin| origin.original().is_joint);
            if node.is_joint && !bound.contains(&id) && !was_joint {
                self.annotate(index, "joint", true.into());
            }
            if let Some(kind) = markers.get(&id) {
                self.annotate(index, "marker", kind.as_str().into());
            }
        }
        self.settle_sources(&holders);
        Ok(placed)
    }

    /// Adds a node, as the last child of `parent` or the last root.
    pub(super) fn node(&mut self, name: &str, local: Local, parent: Option<usize>) -> usize {
        let mut json = named(name);
        let parent = self.transform(&mut json, local, parent);
        let index = self.document.push("nodes", json);
        self.attach(index, parent);
        index
    }

    /// As [`Writer::node`], for one that a file holds. The first copy takes its place, and later ones are added.
    fn edited_node(&mut self, node: &Node, origin: &SourceNode, mut parent: Option<usize>, moves: bool) -> usize {
        let file = self.file_of(origin);
        let mut json = self.adopted[file].nodes[origin.index].clone();
        remove(&mut json, "children");
        if node.name != origin.original().name {
            *member(&mut json, &["name"]) = node.name.as_str().into();
        }
        // glTF cannot animate a node that has a matrix.
        if node.local != origin.original().local || (moves && json.get("matrix").is_some()) {
            parent = self.transform(&mut json, node.local, parent);
        }
        let index = if std::mem::replace(&mut self.adopted[file].claimed[origin.index], true) {
            // What these extensions refer to belongs to the first copy.
            let mut removed = BTreeSet::new();
            remove_opaque(&mut json, &mut removed);
            for name in ["MSFT_lod", "VRMC_node_constraint"] {
                if json["extensions"].get(name).is_some() {
                    remove_extension(&mut json, name);
                    removed.insert(name.to_owned());
                }
            }
            let of_file = origin.source.json["extensions"].as_object().into_iter().flat_map(|all| all.keys());
            for name in removed.iter().chain(of_file.filter(|name| name.starts_with("VRM"))) {
                self.lose(&format!("only the first copy of {} keeps its {name}", origin.source.name()));
            }
            self.document.push("nodes", json)
        } else {
            let index = self.adopted[file].index("nodes", origin.index);
            *self.document.item("nodes", index) = json;
            index
        };
        self.attach(index, parent);
        index
    }

    /// Sets a node's transform, and returns the parent that it needs: a new one, if it has shear.
    fn transform(&mut self, json: &mut Value, local: Local, parent: Option<usize>) -> Option<usize> {
        let (trs, parent) = match local {
            Local::Trs(trs) => (trs, parent),
            Local::Matrix(matrix) => {
                let (outer, rotation) = shear::split_shear(&matrix, Quat::IDENTITY);
                (Trs { rotation, ..Trs::IDENTITY }, Some(self.node("", outer.into(), parent)))
            }
        };
        for key in ["matrix", "translation", "rotation", "scale"] {
            remove(json, key);
        }
        if trs.translation != Vec3::ZERO {
            *member(json, &["translation"]) = shorts::<3>(trs.translation);
        }
        if trs.rotation != Quat::IDENTITY {
            let unit = Vec4::from(trs.rotation).normalize_or(Vec4::W).clamp(-Vec4::ONE, Vec4::ONE);
            *member(json, &["rotation"]) = shorts::<4>(unit);
        }
        if trs.scale != Vec3::ONE {
            *member(json, &["scale"]) = shorts::<3>(trs.scale);
        }
        parent
    }

    fn attach(&mut self, node: usize, parent: Option<usize>) {
        match parent {
            Some(parent) => _ = append(&mut self.document.item("nodes", parent)["children"], node.into()),
            None => self.roots.push(node),
        }
    }

    /// Adds to a node's `extras`, unless its author put something there that is not an object.
    fn annotate(&mut self, node: usize, key: &str, value: Value) {
        let extras = &mut self.document.item("nodes", node)["extras"];
        if extras.is_null() || extras.is_object() {
            extras[key] = value;
        }
    }

    /// Takes the file's mesh off a node that now shows something else.
    fn undress(&mut self, index: usize, node: &Node) {
        let json = self.document.item("nodes", index);
        let mesh = remove(json, "mesh").as_ref().and_then(whole);
        remove(json, "skin");
        remove(json, "weights");
        remove_extension(json, "EXT_mesh_gpu_instancing");
        let mut parts = node.model.iter().flat_map(|model| model.parts());
        let is_new = parts.any(|part| !self.source_primitives.contains_key(&address(&*part.geometry)));
        if let Some(mesh) = mesh.and_then(|mesh| self.document.items("meshes").get(mesh)).filter(|_| is_new) {
            let name = mesh["name"].as_str().unwrap_or(&node.name);
            self.lose(&format!(
                "the mesh \"{name}\" changes shape, so it is written anew, without the attributes, extras and extensions that gambol does not draw"
            ));
        }
    }

    /// Updates the skin and the weights of a node that still shows its file's mesh. Returns it, as their carrier.
    fn adjust(&mut self, index: usize, node: &Node, skin: Option<usize>) -> Vec<usize> {
        let original = SourceNode::of(node).map(SourceNode::original);
        let reweighted = node.model.as_ref().filter(|_| is_reweighted(node));
        let mesh = reweighted.and_then(|model| self.mesh(model, Parts::Skinned));
        let json = self.document.item("nodes", index);
        if let Some(mesh) = mesh {
            json["mesh"] = mesh.into();
        }
        match skin {
            Some(skin) => json["skin"] = skin.into(),
            None if original.is_some_and(|original| original.skin.is_some()) => _ = remove(json, "skin"),
            None => {}
        }
        let count = node.model.as_ref().map_or(0, |model| model.morph_count());
        if count > 0 && original.is_some_and(|original| weights(original, count) != weights(node, count)) {
            json["weights"] = weights(node, count);
        }
        vec![index]
    }

    /// Puts a model's own parts on a node, and returns the nodes that carry them.
    fn dress(&mut self, index: usize, node: &Node, model: &Model, skin: Option<usize>) -> Vec<usize> {
        let mut carriers = Vec::new();
        for &which in if skin.is_some() { &[Parts::Skinned, Parts::Rigid][..] } else { &[Parts::All] } {
            let Some(mesh) = self.mesh(model, which) else { continue };
            let carrier = if which == Parts::Rigid { self.node("", Local::default(), Some(index)) } else { index };
            let has_default_weights = self.document.items("meshes")[mesh].get("weights").is_some();
            let json = self.document.item("nodes", carrier);
            json["mesh"] = mesh.into();
            if which == Parts::Skinned {
                json["skin"] = skin.into();
            }
            let count = model.morph_count();
            if count > 0 && (has_default_weights || node.weights.iter().take(count).any(|&weight| weight != 0.0)) {
                json["weights"] = weights(node, count);
            }
            carriers.push(carrier);
        }
        carriers
    }

    fn skin(&mut self, skin: &Skin, node: &Node, placed: &Places, top: Option<usize>) -> usize {
        if let Some(&known) = self.skins.get(&address(skin)) {
            return known;
        }
        if skin.method == Skinning::DualQuaternion {
            self.lose("glTF has no dual-quaternion skinning, so skins will play with linear blending");
        }
        let mut seen = HashSet::new();
        let joints = skin.joints.iter().map(|joint| match placed.get(joint) {
            Some(placed) if seen.insert(placed.node) => placed.node,
            repeated_or_removed => {
                self.node("", Local::default(), repeated_or_removed.map(|placed| placed.node).or(top))
            }
        });
        let joints: Vec<usize> = joints.collect();
        let index = match self.original_skin(skin, node) {
            Some(index) if indices(&self.document.items("skins")[index]["joints"]).eq(joints.iter().copied()) => index,
            // A second copy of a character has the same bind matrices, on joints of its own.
            Some(index) => {
                let mut json = self.document.item("skins", index).clone();
                remove(&mut json, "skeleton");
                json["joints"] = joints.into();
                self.document.push("skins", json)
            }
            None => {
                let matrices: Vec<f32> =
                    skin.joint_from_mesh.iter().flat_map(|&matrix| Mat4::from(matrix).to_cols_array()).collect();
                let mut json = self.outgrown_skin(node).unwrap_or(json!({}));
                json["joints"] = joints.into();
                json["inverseBindMatrices"] = self.document.floats(&matrices, 16, None).into();
                self.document.push("skins", json)
            }
        };
        self.skins.insert(address(skin), index);
        index
    }

    /// The name, extras and extensions of the skin that a reweighted node has in its file, to which joints were added.
    fn outgrown_skin(&self, node: &Node) -> Option<Value> {
        let origin = SourceNode::of(node).filter(|_| is_reweighted(node))?;
        let index = whole(&self.adopted[self.file_of(origin)].nodes[origin.index]["skin"])?;
        let mut json = self.document.items("skins").get(index)?.clone();
        // It is optional, and may not be above the new joints.
        remove(&mut json, "skeleton");
        Some(json)
    }

    /// The skin that a node has in its file, if that has the same bind matrices.
    fn original_skin(&self, skin: &Skin, node: &Node) -> Option<usize> {
        let origin = SourceNode::of(node)?;
        let is_same = origin.original().skin.as_ref()?.joint_from_mesh == skin.joint_from_mesh;
        whole(&self.adopted[self.file_of(origin)].nodes[origin.index]["skin"]).filter(|_| is_same)
    }
}

/// Whether a node came from a glTF file, and shows what it showed there, but perhaps for its skin weights.
fn has_original_model(node: &Node) -> bool {
    let model = |node: &Node| node.model.as_ref().map(Arc::as_ptr);
    SourceNode::of(node).is_some_and(|origin| model(origin.original()) == model(node)) || is_reweighted(node)
}

/// Exactly one for each morph target.
fn weights(node: &Node, count: usize) -> Value {
    (0..count).map(|target| short(node.weights.get(target).copied().unwrap_or(0.0))).collect()
}

/// Whether some skin has joints in several trees, or one that was removed.
fn needs_common_root(graph: &Graph) -> bool {
    let mut tops = vec![None; graph.slot_count()];
    graph.roots().for_each(|root| graph.subtree(root).for_each(|id| tops[id.slot()] = Some(root)));
    let top = |joint: &NodeId| graph.contains(*joint).then(|| tops[joint.slot()]);
    let mut skins = graph.iter().filter_map(|(_, node)| node.skin.as_ref());
    skins.any(|skin| skin.joints.iter().any(|joint| top(joint).is_none() || top(joint) != top(&skin.joints[0])))
}
