//! A file's meshes with new skin weights. Only `JOINTS_n` and `WEIGHTS_n` are replaced, and in them only the rows of the
//! vertices that changed, so each mesh keeps its index, its other attributes, its extras and its extensions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_scene::{Geometry, Graph, Model, Node, Part};
use serde_json::Value;

use super::document::VERTEX_DATA;
use super::mesh::Parts;
use super::{Result, Writer, address};
use crate::gltf::read::data::Data;
use crate::gltf::read::json::Json;
use crate::gltf::references::{remove, whole};
use crate::gltf::source::{SourceMesh, SourceNode};

const DRACO: &str = "KHR_draco_mesh_compression";
/// The slots in one set of joints and weights.
const SET: usize = 4;

/// A vertex's joints and weights, slot by slot through all its sets.
type Row = Vec<(u32, f32)>;

/// Whether a node shows its file's mesh with other weights and nothing else changed, on a skin that has at most grown.
pub fn is_reweighted(node: &Node) -> bool {
    let Some(original) = SourceNode::of(node).map(SourceNode::original) else { return false };
    let (Some(new), Some(old)) = (&node.model, &original.model) else { return false };
    let (Some(new_skin), Some(old_skin)) = (&node.skin, &original.skin) else { return false };
    let is_alike = |(new, old): (&Part, &Part)| {
        Arc::ptr_eq(&new.material, &old.material)
            && (Arc::ptr_eq(&new.geometry, &old.geometry) || differ_only_in_weights(&new.geometry, &old.geometry))
    };
    !Arc::ptr_eq(new, old)
        && new_skin.joint_from_mesh.starts_with(&old_skin.joint_from_mesh)
        && new.name() == old.name()
        && new.instances().is_empty()
        && old.instances().is_empty()
        && new.parts().len() == old.parts().len()
        && new.parts().iter().zip(old.parts()).all(is_alike)
}

fn differ_only_in_weights(new: &Geometry, old: &Geometry) -> bool {
    let Geometry { topology, indices, positions, normals, tangents, uvs, colors, influences, morphs } = new;
    influences.is_some() == old.influences.is_some()
        && (topology, indices, positions, normals) == (&old.topology, &old.indices, &old.positions, &old.normals)
        && (tangents, uvs, colors, morphs) == (&old.tangents, &old.uvs, &old.colors, &old.morphs)
}

impl Writer {
    /// Writes the weights of each reweighted model into its mesh, or into a copy if something else still shows that.
    pub(super) fn reweight(&mut self, graph: &Graph) -> Result<()> {
        let (reweighted, others): (Vec<&Node>, Vec<&Node>) =
            graph.iter().map(|(_, node)| node).partition(|node| is_reweighted(node));
        if reweighted.is_empty() {
            return Ok(());
        }
        let before = self.document.root.clone();
        let data = Data::over(self.document.buffers.clone()).unpacking(Json::new(&before))?;
        let parts = others.iter().filter_map(|node| node.model.as_ref()).flat_map(|model| model.parts());
        let mut taken: BTreeSet<usize> =
            parts.filter_map(|part| Some(self.source_primitives.get(&address(&*part.geometry))?.0)).collect();
        for adopted in &self.adopted {
            let hidden = adopted.nodes.iter().zip(&adopted.source.ids).filter(|(_, id)| id.is_none());
            taken.extend(hidden.filter_map(|(node, _)| whole(&node["mesh"])));
        }
        for node in reweighted {
            let (Some(origin), Some(model)) = (SourceNode::of(node), &node.model) else { continue };
            let Some(own) = whole(&origin.source.json["nodes"][origin.index]["mesh"]) else { continue };
            let key = (address(&**model), Parts::Skinned);
            if self.meshes.contains_key(&key) {
                continue;
            }
            let mut index = self.adopted[self.file_of(origin)].index("meshes", own);
            let mut mesh = before["meshes"][index].clone();
            self.replace_weights(&mut mesh, model, &origin.source.meshes[&own], Json::new(&before), &data)?;
            if taken.insert(index) {
                *self.document.item("meshes", index) = mesh;
            } else {
                index = self.document.push("meshes", mesh);
            }
            self.meshes.insert(key, Some(index));
        }
        Ok(())
    }

    fn replace_weights(
        &mut self,
        mesh: &mut Value,
        new: &Model,
        old: &SourceMesh,
        root: Json,
        data: &Data,
    ) -> Result<()> {
        // Primitives that share their vertices, as a VRM avatar's do, go on sharing them.
        let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (part, &primitive) in old.primitives.iter().enumerate() {
            let json = &mesh["primitives"][primitive];
            groups.entry(format!("{}{}", json["attributes"], json["extensions"][DRACO])).or_default().push(part);
        }
        let influences = |part: usize| {
            new.parts()[part].geometry.influences.as_ref().zip(old.model.parts()[part].geometry.influences.as_ref())
        };
        for parts in groups.into_values() {
            if parts.iter().filter_map(|&part| influences(part)).all(|(new, old)| new == old) {
                continue;
            }
            let first = mesh["primitives"][old.primitives[parts[0]]].clone();
            // Draco rounds weights, which then do not add up to 1, so all of its rows are taken as they were read.
            let is_draco = first["extensions"][DRACO].is_object();
            let mut rows = if is_draco { Vec::new() } else { stored_rows(root.at(&first["attributes"]), data)? };
            for &part in &parts {
                let Some((new_weights, old_weights)) = influences(part) else { continue };
                for vertex in 0..new.parts()[part].geometry.positions.len() {
                    if is_draco || !new_weights.of(vertex).eq(old_weights.of(vertex)) {
                        let row = old.rows[part].as_ref().map_or(vertex, |rows| rows[vertex] as usize);
                        rows.resize(rows.len().max(row + 1), Row::new());
                        rows[row] = new_weights.of(vertex).map(|(joint, weight)| (joint as u32, weight)).collect();
                    }
                }
            }
            let accessors = self.store_rows(&rows, root.at(&first["attributes"]));
            for &part in &parts {
                let primitive = &mut mesh["primitives"][old.primitives[part]];
                for (name, accessor) in &accessors {
                    primitive["attributes"][name] = (*accessor).into();
                    // A reader takes an attribute that the extension does not list from its accessor.
                    if is_draco {
                        remove(&mut primitive["extensions"][DRACO]["attributes"], name);
                    }
                }
            }
            let positions = whole(&first["attributes"]["POSITION"]).map(|index| &root.value()["accessors"][index]);
            if is_draco && positions.is_some_and(|accessor| accessor.get("bufferView").is_some()) {
                self.document.require(DRACO);
                self.lose(&format!("new weights are in the compressed vertices' order, so {DRACO} is now required"));
            }
        }
        Ok(())
    }

    /// The name and the accessor of each attribute. Weights are floats, so that nothing of the new ones is rounded away.
    fn store_rows(&mut self, rows: &[Row], old: Json) -> Vec<(String, usize)> {
        let old_sets = (0..).take_while(|set| old.get(&format!("JOINTS_{set}")).is_some()).count();
        let sets = rows.iter().map(|row| row.len().div_ceil(SET)).fold(old_sets, usize::max);
        let mut accessors = Vec::new();
        for set in 0..sets {
            let slots = |row: &Row| std::array::from_fn::<_, SET, _>(|slot| row.get(SET * set + slot).copied());
            let (joints, weights): (Vec<u32>, Vec<f32>) =
                rows.iter().flat_map(slots).map(Option::unwrap_or_default).unzip();
            accessors.push((format!("JOINTS_{set}"), self.document.integers(&joints, SET, VERTEX_DATA)));
            accessors.push((format!("WEIGHTS_{set}"), self.document.floats(&weights, SET, VERTEX_DATA)));
        }
        for (name, accessor) in &accessors {
            old.get(name).into_iter().for_each(|reference| self.document.label_like(*accessor, reference));
        }
        accessors
    }
}

/// A primitive's joints and weights as its file has them.
fn stored_rows(attributes: Json, data: &Data) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for set in 0.. {
        let Some(joints) = attributes.get(&format!("JOINTS_{set}")) else { break };
        let weights = attributes.need(&format!("WEIGHTS_{set}"))?;
        let joints = data.floats(joints)?.of_width(SET, joints)?;
        let weights = data.floats(weights)?.of_width(SET, weights)?;
        rows.resize(rows.len().max(joints.len() / SET), Row::new());
        for (slot, (joint, weight)) in joints.into_iter().zip(weights).enumerate() {
            rows[slot / SET].push((joint as u32, weight));
        }
    }
    Ok(rows)
}
