//! A file's meshes that have been rigged since they were read. They gain `JOINTS_0` and `WEIGHTS_0`, and keep their other
//! attributes, their extras and their extensions.

use std::collections::BTreeSet;
use std::sync::Arc;

use gambol_scene::{Geometry, Graph, Node, Part};
use serde_json::Value;

use super::mesh::Parts;
use super::{Writer, address};
use crate::gltf::references::{remove, whole};
use crate::gltf::source::{SourceMesh, SourceNode};

impl Writer {
    pub(super) fn add_first_weights(&mut self, graph: &Graph) {
        // The meshes that something still shows as they were, or that have been given another node's weights.
        let parts = graph.iter().filter_map(|(_, node)| node.model.as_ref()).flat_map(|model| model.parts());
        let mut taken: BTreeSet<usize> =
            parts.filter_map(|part| Some(self.source_primitives.get(&address(&*part.geometry))?.0)).collect();
        for adopted in &self.adopted {
            let hidden = adopted.nodes.iter().zip(&adopted.source.ids).filter(|(_, id)| id.is_none());
            taken.extend(hidden.filter_map(|(node, _)| whole(&node["mesh"])));
        }
        for (_, node) in graph.iter() {
            let (Some((index, source)), Some(model)) = (self.newly_rigged(node), &node.model) else { continue };
            let key = (address(&**model), Parts::Skinned);
            if self.meshes.contains_key(&key) {
                continue;
            }
            let mut mesh = self.document.items("meshes")[index].clone();
            for (part, &primitive) in model.parts().iter().zip(&source.primitives) {
                let attributes = &mut mesh["primitives"][primitive]["attributes"];
                // A mesh whose rig was taken away may still have the old weights.
                for set in 0..attributes.as_object().map_or(0, |all| all.len()) {
                    remove(attributes, &format!("JOINTS_{set}"));
                    remove(attributes, &format!("WEIGHTS_{set}"));
                }
                part.geometry.influences.iter().for_each(|influences| self.influences(influences, attributes));
            }
            let index = if taken.insert(index) {
                *self.document.item("meshes", index) = mesh;
                index
            } else {
                self.document.push("meshes", mesh)
            };
            self.meshes.insert(key, Some(index));
            for (part, &primitive) in model.parts().iter().zip(&source.primitives) {
                self.source_primitives.insert(address(&*part.geometry), (index, primitive));
            }
        }
    }

    /// The mesh that a node had in its file, if all that it has gained is a skin, with a weight for each stored vertex.
    fn newly_rigged<'a>(&self, node: &'a Node) -> Option<(usize, &'a SourceMesh)> {
        let origin = SourceNode::of(node).filter(|origin| node.skin.is_some() && origin.original().skin.is_none())?;
        let own = whole(&origin.source.json["nodes"][origin.index]["mesh"])?;
        let source = origin.source.meshes.get(&own)?;
        let primitives = origin.source.json["meshes"][own]["primitives"].as_array()?;
        let is_alike = |((new, old), primitive): ((&Part, &Part), &Value)| {
            let positions = whole(&primitive["attributes"]["POSITION"]);
            let stored = positions.and_then(|accessor| whole(&origin.source.json["accessors"][accessor]["count"]));
            let bare = |part: &Part| Geometry { influences: None, ..(*part.geometry).clone() };
            Arc::ptr_eq(&new.material, &old.material)
                && new.geometry.influences.is_some()
                && stored == Some(new.geometry.positions.len())
                && primitive["extensions"].get("KHR_draco_mesh_compression").is_none()
                && bare(new) == bare(old)
        };
        let parts = node.model.as_ref()?.parts();
        let is_whole = parts.len() == primitives.len() && parts.len() == source.model.parts().len();
        let is_same = is_whole && parts.iter().zip(source.model.parts()).zip(primitives).all(is_alike);
        is_same.then(|| (self.adopted[self.file_of(origin)].index("meshes", own), source))
    }
}
