//! The one fault of a file that a bake does not pass on: skin weights that were mended, and reported, as it was read.

use std::collections::HashMap;

use serde_json::Value;

use super::Writer;
use super::compression::is_plain;
use super::document::VERTEX_DATA;
use crate::gltf::read::data::Data;
use crate::gltf::read::json::Json;
use crate::gltf::references::{items, whole};
use crate::influences::{is_weight, is_whole};

impl Writer {
    pub(super) fn mend_weights(&mut self) {
        if !self.adopted.iter().any(|adopted| adopted.source.has_mended_weights) {
            return;
        }
        let before = self.document.root.clone();
        let root = Json::new(&before);
        let data = Data::over(self.document.buffers.clone());
        // The new accessors, by the old ones, which primitives may share.
        let mut replacements: HashMap<Vec<usize>, Vec<usize>> = HashMap::new();
        for (mesh, json) in items(&before, "meshes").iter().enumerate() {
            let primitives = json["primitives"].as_array().into_iter().flatten().enumerate();
            for (index, primitive) in primitives.filter(|(_, primitive)| is_plain(&before, primitive)) {
                let sets: Vec<&Value> =
                    (0..).map_while(|set| primitive["attributes"].get(format!("WEIGHTS_{set}"))).collect();
                let new = replacements.entry(sets.iter().copied().filter_map(whole).collect()).or_insert_with(|| {
                    let weights = mended(root, &sets, &data).unwrap_or_default();
                    let accessors = weights.iter().zip(&sets).map(|(weights, old)| {
                        let accessor = self.document.floats(weights, 4, VERTEX_DATA);
                        self.document.label_like(accessor, root.at(old));
                        accessor
                    });
                    accessors.collect()
                });
                let attributes = &mut self.document.item("meshes", mesh)["primitives"][index]["attributes"];
                for (set, &accessor) in new.iter().enumerate() {
                    attributes[format!("WEIGHTS_{set}")] = accessor.into();
                }
            }
        }
    }
}

/// Each set of a primitive's weights, scaled to add up to 1; nothing if they all did, or if they cannot be read.
fn mended(root: Json, sets: &[&Value], data: &Data) -> Option<Vec<Vec<f32>>> {
    let tables = sets.iter().map(|set| Some(data.floats(root.at(set)).ok().filter(|table| table.width == 4)?.values));
    let mut sets: Vec<Vec<f32>> = tables.collect::<Option<_>>()?;
    let length = sets.first()?.len();
    if sets.iter().any(|set| set.len() != length) {
        return None;
    }
    sets.iter_mut().flatten().filter(|weight| !is_weight(**weight)).for_each(|weight| *weight = 0.0);
    let mut is_mended = false;
    for start in (0..length).step_by(4) {
        let total: f32 = sets.iter().flat_map(|set| &set[start..start + 4]).sum();
        is_mended |= !is_whole(total);
        if total > 0.0 {
            sets.iter_mut().flat_map(|set| &mut set[start..start + 4]).for_each(|weight| *weight /= total);
        } else {
            sets[0][start] = 1.0;
        }
    }
    is_mended.then_some(sets)
}
