//! The one fault of a file that a bake does not pass on: skin weights that were mended, and reported, as it was read.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Writer;
use super::compression::is_plain;
use crate::gltf::read::data::Data;
use crate::gltf::read::json::Json;
use crate::gltf::references::items;
use crate::influences::InfluenceList;

impl Writer {
    pub(super) fn mend_weights(&mut self) {
        if !self.adopted.iter().any(|adopted| adopted.source.has_mended_weights) {
            return;
        }
        let before = self.document.root.clone();
        let data = Data::over(self.document.buffers.clone());
        let is_influence = |name: &str| name.starts_with("JOINTS_") || name.starts_with("WEIGHTS_");
        // The new attributes, by the old ones, which primitives may share.
        let mut mended: HashMap<String, Option<Value>> = HashMap::new();
        for (mesh, json) in items(&before, "meshes").iter().enumerate() {
            let primitives = json["primitives"].as_array().into_iter().flatten().enumerate();
            for (index, primitive) in primitives.filter(|(_, primitive)| is_plain(&before, primitive)) {
                let new = mended.entry(primitive["attributes"].to_string()).or_insert_with(|| {
                    let list = influences(Json::new(&before).at(&primitive["attributes"]), &data)?;
                    let mut attributes = json!({});
                    (list.mended > 0).then(|| self.influences(&list.finish(), &mut attributes))?;
                    Some(attributes)
                });
                let attributes = &mut self.document.item("meshes", mesh)["primitives"][index]["attributes"];
                if let (Some(Value::Object(new)), Value::Object(attributes)) = (new, attributes) {
                    attributes.retain(|name, _| !is_influence(name));
                    attributes.extend(new.clone());
                }
            }
        }
    }
}

/// Nothing if a primitive has no weights, or none that can be read.
fn influences(attributes: Json, data: &Data) -> Option<InfluenceList> {
    let table = |name: String| data.floats(attributes.get(&name)?).ok().filter(|table| table.width == 4);
    let sets =
        (0..).map_while(|set| Some((table(format!("JOINTS_{set}"))?.values, table(format!("WEIGHTS_{set}"))?.values)));
    let sets: Vec<(Vec<f32>, Vec<f32>)> = sets.collect();
    let first = &sets.first()?.0;
    if sets.iter().any(|(joints, weights)| joints.len() != first.len() || weights.len() != first.len()) {
        return None;
    }
    let mut list = InfluenceList::default();
    for start in (0..first.len()).step_by(4) {
        let slots = sets
            .iter()
            .flat_map(|(joints, weights)| (start..start + 4).map(|slot| (joints[slot] as u32, weights[slot])));
        list.push(slots, first[start] as u32);
    }
    Some(list)
}
