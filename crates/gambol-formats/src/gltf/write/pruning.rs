//! Drops what an edit has left unused, such as the keys of a replaced clip, by mark and sweep.
//!
//! Gaps are filled from the end of each list, where the new items are, so the file's own items seldom move. Where an
//! extension may hold indices that are not known here, they never do.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::buffers::compression;
use super::document::Document;
use crate::gltf::FLOAT;
use crate::gltf::read::data::Layout;
use crate::gltf::read::json::Json;
use crate::gltf::references::{LISTS, items, items_mut, opaque_extensions, renumber_all, renumber_item, whole};

/// The lists that are never swept: nothing has to refer to their items, or their order has a meaning.
const UNSWEPT: [&str; 5] = ["animations", "buffers", "packets", "scenes", "variants"];
const DATA: [&str; 2] = ["accessors", "bufferViews"];

type Item = (&'static str, usize);

/// What must survive of the document that a bake started from.
#[derive(Default)]
pub struct Pins {
    /// Items that stay even if nothing known refers to them.
    kept: Vec<Item>,
    /// For a list, how many of its first items may not move.
    fixed: BTreeMap<&'static str, usize>,
}

impl Pins {
    pub fn of(root: &mut Value) -> Self {
        let opaque = opaque_extensions(root);
        // VRM refers to nodes, meshes, materials and pictures, but never to skins or raw data.
        let is_data_fixed = opaque.iter().any(|name| !name.starts_with("VRM"));
        let shown = reachable(root, all_of(root, "nodes").collect());
        let played = reachable(root, all_of(root, "animations").collect());
        let mut pins = Self::default();
        for (list, _) in LISTS.into_iter().filter(|(list, _)| !UNSWEPT.contains(list)) {
            let is_data = DATA.contains(&list);
            // What nothing known referred to in the first place is there for a reason that is not known either.
            let stays = |item: &Item| match is_data {
                true => !shown.contains(item) && !played.contains(item),
                false if list == "skins" => is_data_fixed || !shown.contains(item),
                false => list == "nodes" || !opaque.is_empty() || !shown.contains(item),
            };
            pins.kept.extend(all_of(root, list).filter(stays));
            if is_data && is_data_fixed {
                pins.fixed.insert(list, items(root, list).len());
            }
        }
        // Data that a kept item refers to stays only for as long as it does so.
        let owners = pins.kept.iter().copied().filter(|item| item.0 != "bufferViews");
        let mut owned = BTreeSet::new();
        for (list, index) in owners {
            renumber_item(list, &mut items_mut(root, list)[index], &mut |list, index| {
                owned.insert((list, index));
                index
            });
        }
        pins.kept.retain(|item| !DATA.contains(&item.0) || !owned.contains(item));
        pins
    }
}

fn all_of(root: &Value, list: &'static str) -> impl Iterator<Item = Item> + use<> {
    (0..items(root, list).len()).map(move |index| (list, index))
}

/// These items, and all that they refer to at any remove.
fn reachable(root: &mut Value, mut pending: Vec<Item>) -> BTreeSet<Item> {
    let mut found = BTreeSet::new();
    while let Some((list, index)) = pending.pop() {
        if let Some(item) = items_mut(root, list).get_mut(index).filter(|_| found.insert((list, index))) {
            renumber_item(list, item, &mut |list, index| {
                pending.push((list, index));
                index
            });
        }
    }
    found
}

impl Document {
    /// Returns the lists that lost an item with `extras`.
    pub fn prune(&mut self, pins: &Pins) -> BTreeSet<&'static str> {
        let mut roots = pins.kept.clone();
        roots.extend(UNSWEPT.into_iter().flat_map(|list| all_of(&self.root, list)));
        let live = reachable(&mut self.root, roots);
        if pins.fixed.is_empty() {
            self.trim_views(&live);
        }
        let mut moved = BTreeMap::new();
        let mut annotated = BTreeSet::new();
        for (list, _) in LISTS.into_iter().filter(|(list, _)| !UNSWEPT.contains(list)) {
            let (alive, dead): (Vec<usize>, Vec<usize>) =
                (0..self.items(list).len()).partition(|&index| live.contains(&(list, index)));
            if dead.is_empty() {
                continue;
            }
            let fixed = pins.fixed.get(list).copied().unwrap_or(0);
            let last_fixed = alive.iter().rfind(|&&index| index < fixed);
            let length = alive.len().max(last_fixed.map_or(0, |last| last + 1));
            let stand_in = if list == "accessors" || length == alive.len() {
                json!({"componentType": FLOAT, "count": 1, "type": "SCALAR"})
            } else {
                self.store(&[0; 4])
            };
            let Value::Array(entries) = self.list(list) else { continue };
            // An accessor that was packed has passed its extras on to the one that replaces it.
            let surviving: HashSet<String> =
                alive.iter().filter_map(|&index| Some(entries[index].get("extras")?.to_string())).collect();
            for &index in &dead {
                let gone = std::mem::replace(&mut entries[index], stand_in.clone());
                if gone.get("extras").is_some_and(|extras| !surviving.contains(&extras.to_string())) {
                    annotated.insert(list);
                }
            }
            for (&from, &to) in alive.iter().filter(|&&index| index >= length).zip(&dead) {
                entries.swap(from, to);
                moved.insert((list, from), to);
            }
            entries.truncate(length);
        }
        renumber_all(&mut self.root, &mut |list, index| moved.get(&(list, index)).copied().unwrap_or(index));
        if self.root.pointer("/extensions/KHR_lights_punctual").is_some() && self.items("lights").is_empty() {
            crate::gltf::references::remove_extension(&mut self.root, "KHR_lights_punctual");
        }
        annotated
    }

    /// Many exporters put all keys in one view. Where some of a view's accessors are dead, it keeps only the others' bytes.
    fn trim_views(&mut self, live: &BTreeSet<Item>) {
        let mut users: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, accessor) in self.items("accessors").iter().enumerate() {
            if let Some(view) = whole(&accessor["bufferView"]) {
                users.entry(view).or_default().push(index);
            }
        }
        let mut references: BTreeMap<usize, usize> = BTreeMap::new();
        renumber_all(&mut self.root, &mut |list, index| {
            if list == "bufferViews" {
                *references.entry(index).or_default() += 1;
            }
            index
        });
        for (view, accessors) in users {
            let alive: Vec<usize> =
                accessors.iter().copied().filter(|&index| live.contains(&("accessors", index))).collect();
            let has_other_users = references.get(&view) != Some(&accessors.len());
            if alive.is_empty() || alive.len() == accessors.len() || has_other_users {
                continue;
            }
            let Some((bytes, offsets)) = self.gathered(view, &alive) else { continue };
            let range = self.store(&bytes);
            for key in ["buffer", "byteOffset", "byteLength"] {
                self.item("bufferViews", view)[key] = range[key].clone();
            }
            for (accessor, offset) in alive.into_iter().zip(offsets) {
                self.item("accessors", accessor)["byteOffset"] = offset.into();
            }
        }
    }

    /// The bytes of some accessors of a plain view, end to end, and where each starts; nothing if that saves no space.
    fn gathered(&self, view: usize, accessors: &[usize]) -> Option<(Vec<u8>, Vec<usize>)> {
        let view = self.items("bufferViews").get(view)?;
        if compression(view).is_some() || view.get("byteStride").is_some() {
            return None;
        }
        let stored = self.buffers.get(whole(&view["buffer"])?)?.get(whole(&view["byteOffset"]).unwrap_or(0)..)?;
        let mut bytes = Vec::new();
        let mut offsets = Vec::new();
        for accessor in accessors.iter().map(|&index| &self.items("accessors")[index]) {
            let layout = Layout::of(Json::new(accessor)).ok()?;
            let length = whole(&accessor["count"])? * layout.width * layout.size;
            offsets.push(bytes.len());
            bytes.extend(stored.get(whole(&accessor["byteOffset"]).unwrap_or(0)..)?.get(..length)?);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            if bytes.len() >= whole(&view["byteLength"])? {
                return None;
            }
        }
        Some((bytes, offsets))
    }
}
