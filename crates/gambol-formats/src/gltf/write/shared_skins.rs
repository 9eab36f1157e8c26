//! Gives the meshes on one rig of a finished document one skin. It renumbers their joints, so only a compressed bake,
//! which rewrites the vertices anyway, does it to a file's own skins.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use gambol_scene::Diagnostic;
use glam::Mat4;
use serde_json::Value;

use super::adoption::indices;
use super::compression::is_plain;
use super::document::VERTEX_DATA;
use super::nodes::MAX_JOINTS;
use super::{Result, Writer};
use crate::gltf::read::data::Data;
use crate::gltf::read::json::Json;
use crate::gltf::references::{items, items_mut, remove, whole};

/// Two bind matrices agree if no element differs by more than this share of the largest.
const AGREEMENT: f32 = 1e-6;

/// The first of some skins, with the joints of the others added.
struct Shared {
    skin: usize,
    /// Each joint's node and inverse bind matrix.
    joints: Vec<(usize, Mat4)>,
    has_grown: bool,
}

impl Writer {
    pub(super) fn share_skins(&mut self) -> Result<()> {
        let before = self.document.root.clone();
        let root = Json::new(&before);
        let data = Data::over(self.document.buffers.clone());
        let mut meshes_by_skin: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        let mut skins_by_mesh: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for node in items(&before, "nodes") {
            if let (Some(skin), Some(mesh)) = (whole(&node["skin"]), whole(&node["mesh"])) {
                meshes_by_skin.entry(skin).or_default().insert(mesh);
                skins_by_mesh.entry(mesh).or_default().insert(skin);
            }
        }
        let rigs = rigs(&before);
        let mut shared_by_rig: BTreeMap<usize, Vec<Shared>> = BTreeMap::new();
        let mut replacements = BTreeMap::new();
        for (skin, meshes) in meshes_by_skin {
            let json = &before["skins"][skin];
            let Some(joints) = joints(root, &data, json) else { continue };
            let can_renumber = meshes.iter().all(|&mesh| {
                let mut primitives = before["meshes"][mesh]["primitives"].as_array().into_iter().flatten();
                skins_by_mesh[&mesh].len() == 1 && primitives.all(|primitive| is_plain(&before, primitive))
            });
            let rig = shared_by_rig.entry(rigs.get(&joints[0].0).copied().unwrap_or(joints[0].0)).or_default();
            let joined = rig.iter_mut().find_map(|shared| {
                let is_alike =
                    ["extras", "extensions"].iter().all(|key| json[key] == before["skins"][shared.skin][key]);
                Some((shared.skin, is_alike.then(|| shared.join(&joints, can_renumber))??))
            });
            match joined {
                Some((first, places)) => {
                    replacements.insert(skin, first);
                    if !places.iter().copied().eq(0..places.len() as u32) {
                        self.renumber_joints(&before, &data, &meshes, &places)?;
                    }
                }
                None => rig.push(Shared { skin, joints, has_grown: false }),
            }
        }
        for Shared { skin, joints, .. } in shared_by_rig.into_values().flatten().filter(|shared| shared.has_grown) {
            let matrices: Vec<f32> = joints.iter().flat_map(|(_, matrix)| matrix.to_cols_array()).collect();
            let accessor = self.document.floats(&matrices, 16, None);
            self.document.label_like(accessor, root.at(&before["skins"][skin]["inverseBindMatrices"]));
            let json = self.document.item("skins", skin);
            json["inverseBindMatrices"] = accessor.into();
            json["joints"] = joints.iter().map(|(node, _)| *node).collect();
            // It is optional, and may not be above the new joints.
            remove(json, "skeleton");
        }
        for node in items_mut(&mut self.document.root, "nodes") {
            if let Some(&first) = whole(&node["skin"]).and_then(|skin| replacements.get(&skin)) {
                node["skin"] = first.into();
            }
        }
        if !replacements.is_empty() {
            self.notes.push(Diagnostic::note("the meshes on one rig now share one skin, which has the first's name"));
        }
        Ok(())
    }

    /// `places` has the new number of each joint.
    fn renumber_joints(&mut self, before: &Value, data: &Data, meshes: &BTreeSet<usize>, places: &[u32]) -> Result<()> {
        let mut accessors: HashMap<String, usize> = HashMap::new();
        for &mesh in meshes {
            for (index, primitive) in before["meshes"][mesh]["primitives"].as_array().into_iter().flatten().enumerate()
            {
                let attributes = primitive["attributes"].as_object().into_iter().flatten();
                for (name, old) in attributes.filter(|(name, _)| name.starts_with("JOINTS_")) {
                    if let Entry::Vacant(entry) = accessors.entry(old.to_string()) {
                        let reference = Json::new(before).at(old);
                        let joints = data.floats(reference)?.values;
                        // A slot with no weight may name any joint.
                        let joints: Vec<u32> =
                            joints.iter().map(|&joint| places.get(joint as usize).copied().unwrap_or(0)).collect();
                        let accessor = self.document.integers(&joints, 4, VERTEX_DATA);
                        self.document.label_like(accessor, reference);
                        entry.insert(accessor);
                    }
                    self.document.item("meshes", mesh)["primitives"][index]["attributes"][name] =
                        accessors[&old.to_string()].into();
                }
            }
        }
        Ok(())
    }
}

impl Shared {
    /// Adds a skin's joints and gives their places, unless the two disagree on the bind pose.
    fn join(&mut self, joints: &[(usize, Mat4)], can_renumber: bool) -> Option<Vec<u32>> {
        let known: HashMap<usize, usize> = self.joints.iter().enumerate().map(|(place, it)| (it.0, place)).collect();
        let mut added = Vec::new();
        let mut places = Vec::new();
        for &(node, matrix) in joints {
            let place = known.get(&node).copied().unwrap_or(self.joints.len() + added.len());
            let largest = matrix.abs().to_cols_array().into_iter().fold(0.0, f32::max);
            match self.joints.get(place) {
                Some((_, own)) if !own.abs_diff_eq(matrix, AGREEMENT * largest) => return None,
                Some(_) => {}
                None => added.push((node, matrix)),
            }
            places.push(place as u32);
        }
        let keeps_numbers = places.iter().copied().eq(0..places.len() as u32);
        if !(keeps_numbers || can_renumber) || self.joints.len() + added.len() > MAX_JOINTS {
            return None;
        }
        self.has_grown |= !added.is_empty();
        self.joints.extend(added);
        Some(places)
    }
}

/// Nothing if a skin has no joints, or too few matrices.
fn joints(root: Json, data: &Data, skin: &Value) -> Option<Vec<(usize, Mat4)>> {
    let nodes: Vec<usize> = indices(&skin["joints"]).collect();
    let matrices = match skin.get("inverseBindMatrices") {
        Some(reference) => data.finite(root.at(reference), 16).ok()?.chunks(16).map(Mat4::from_cols_slice).collect(),
        None => vec![Mat4::IDENTITY; nodes.len()],
    };
    (!nodes.is_empty() && matrices.len() >= nodes.len()).then(|| nodes.into_iter().zip(matrices).collect())
}

/// For each joint that has one above it, the top joint of its skeleton.
fn rigs(root: &Value) -> HashMap<usize, usize> {
    let joints: BTreeSet<usize> = items(root, "skins").iter().flat_map(|skin| indices(&skin["joints"])).collect();
    let nodes = items(root, "nodes");
    let children: BTreeSet<usize> = nodes.iter().flat_map(|node| indices(&node["children"])).collect();
    let roots = (0..nodes.len()).filter(|node| !children.contains(node));
    let mut pending: Vec<(usize, Option<usize>)> = roots.map(|node| (node, None)).collect();
    let mut seen = BTreeSet::new();
    let mut tops = HashMap::new();
    while let Some((node, top)) = pending.pop() {
        let Some(json) = nodes.get(node).filter(|_| seen.insert(node)) else { continue };
        tops.extend(top.map(|top| (node, top)));
        let top = top.or(joints.contains(&node).then_some(node));
        pending.extend(indices(&json["children"]).map(|child| (child, top)));
    }
    tops
}
