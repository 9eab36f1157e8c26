//! Starts a bake from the glTF files that its scene was read from.
//!
//! One file is the host: the output is its document, edited, with every index as it was. The lists of any others, the
//! guests, are appended with their indices shifted, which loses the extensions whose indices are not known.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_scene::{Diagnostic, Scene};
use serde_json::{Value, json};

use super::document::Document;
use super::mesh::Parts;
use super::pruning::Pins;
use super::{Writer, address};
use crate::gltf::references::{self, LISTS, items, member, opaque_extensions, remove, whole};
use crate::gltf::source::{Source, SourceNode};

/// A file whose contents are in the document.
pub struct Adopted {
    pub source: Arc<Source>,
    /// Where its items start in each list.
    starts: BTreeMap<&'static str, usize>,
    /// Its nodes and animations before any edit, with their indices shifted.
    pub nodes: Vec<Value>,
    pub animations: Vec<Value>,
    /// Which of its nodes stand for one of the graph's.
    pub claimed: Vec<bool>,
    /// Which of its animations a clip of the output was made from.
    pub carried: Vec<bool>,
    /// What it says of itself as a whole, for where several files share one document.
    credits: Value,
}

impl Adopted {
    /// The place in the document of an item of the file.
    pub fn index(&self, list: &str, own: usize) -> usize {
        self.starts.get(list).unwrap_or(&0) + own
    }
}

impl Writer {
    pub(super) fn adopt_sources(&mut self, scene: &Scene) {
        let mut sources = Source::all_of(scene);
        // Among imports, the host is the one that would lose most as a guest.
        if Source::of_scene(scene).is_none() && sources.len() > 1 {
            sources.sort_by_cached_key(|source| (!is_vrm(&source.json), opaque_extensions(&source.json).is_empty()));
        }
        for source in sources {
            let mut json = source.json.clone();
            let mut starts = BTreeMap::new();
            if self.adopted.is_empty() {
                self.pins = Pins::of(&mut json);
            } else {
                starts.extend(LISTS.map(|(list, _)| (list, self.document.items(list).len())));
                self.shift_guest(source, &mut json, &starts);
            }
            self.note_merged_buffers(source);
            let animations = items(&json, "animations").to_vec();
            remove(&mut json, "animations");
            let nodes = items(&json, "nodes").to_vec();
            let adopted = Adopted {
                source: source.clone(),
                starts,
                claimed: vec![false; nodes.len()],
                carried: vec![false; animations.len()],
                credits: credits(&json),
                nodes,
                animations,
            };
            if self.adopted.is_empty() {
                self.document = Document::new(json, source.buffers.clone());
            } else {
                self.append_guest(source, json);
            }
            self.learn_addresses(&adopted);
            self.adopted.push(adopted);
        }
    }

    /// The position in `adopted` of a node's file.
    pub(super) fn file_of(&self, origin: &SourceNode) -> usize {
        let found = self.adopted.iter().position(|adopted| Arc::ptr_eq(&adopted.source, &origin.source));
        found.expect("the file of every node was adopted")
    }

    fn shift_guest(&mut self, source: &Source, json: &mut Value, starts: &BTreeMap<&'static str, usize>) {
        let mut removed = BTreeSet::new();
        references::remove_opaque(json, &mut removed);
        for list in ["extensionsUsed", "extensionsRequired"] {
            if let Some(Value::Array(names)) = json.get_mut(list) {
                names.retain(|name| !name.as_str().is_some_and(|name| removed.contains(name)));
            }
        }
        if !removed.is_empty() {
            let names = Vec::from_iter(removed).join(", ");
            let file = source.name();
            self.lose(&format!(
                "these extensions of {file} may hold indices, so they cannot join another file's: {names}"
            ));
        }
        if source.ids.contains(&None) || items(json, "scenes").len() > 1 {
            self.lose(&format!("the other scenes of {}, and their nodes, are left out", source.name()));
        }
        references::renumber_all(json, &mut |list, index| starts[list] + index);
    }

    fn append_guest(&mut self, source: &Source, mut json: Value) {
        for bytes in &source.buffers {
            self.document.push_buffer(bytes.clone());
        }
        for (list, _) in LISTS.into_iter().filter(|(list, _)| !["buffers", "scenes"].contains(list)) {
            for item in references::items_mut(&mut json, list) {
                self.document.push(list, item.take());
            }
        }
        let names = |list: &str| json[list].as_array().into_iter().flatten().filter_map(Value::as_str);
        names("extensionsUsed").for_each(|name| _ = self.document.extension(name));
        names("extensionsRequired").for_each(|name| _ = self.document.require(name));
        for (name, body) in json["extensions"].as_object().into_iter().flatten() {
            if LISTS.iter().any(|(_, place)| place.split('/').nth(2) == Some(name)) {
                continue;
            }
            let own = member(&mut self.document.root, &["extensions", name]);
            if own.is_null() {
                *own = body.clone();
            } else if own != body {
                self.lose(&format!("a file has one {name}, so that of {} is left out", source.name()));
            }
        }
        if let Some(theirs) = json["asset"]["copyright"].as_str() {
            let own = member(&mut self.document.root, &["asset", "copyright"]);
            match own.as_str() {
                Some(ours) if ours.contains(theirs) => {}
                Some(ours) if !ours.trim().is_empty() => *own = format!("{ours}; {theirs}").into(),
                _ => *own = theirs.into(),
            }
        }
    }

    fn note_merged_buffers(&mut self, source: &Source) {
        let required = source.json["extensionsRequired"].to_string();
        let views = items(&source.json, "bufferViews").iter();
        let lacks_fallback = |view: &&Value| {
            whole(&view["buffer"]).and_then(|buffer| source.buffers.get(buffer)).is_none_or(|bytes| bytes.is_empty())
        };
        if let Some(name) =
            views.filter(lacks_fallback).filter_map(super::buffers::compression).find(|name| !required.contains(name))
        {
            self.lose(&format!(
                "the uncompressed fallback of {} is left out, so {name} is now required",
                source.name()
            ));
        }
        let merged = items(&source.json, "buffers").iter().skip(usize::from(self.adopted.is_empty()));
        if merged.into_iter().any(|buffer| buffer.get("extras").or(buffer.get("name")).is_some()) {
            let note = format!("the buffers of {} become one, which loses their names and extras", source.name());
            self.notes.push(Diagnostic::note(note));
        }
    }

    /// From here on, whatever shows one of the file's meshes, materials or images refers to the file's own item.
    fn learn_addresses(&mut self, adopted: &Adopted) {
        let source = &adopted.source;
        for (index, material) in source.materials.iter().enumerate() {
            self.materials.insert(address(&**material), adopted.index("materials", index));
        }
        for (&index, image) in source.images.iter().filter(|(_, image)| image.encoded.is_some()) {
            self.images.insert(address(&**image), adopted.index("images", index));
        }
        for (&index, mesh) in &source.meshes {
            let index = adopted.index("meshes", index);
            let parts = mesh.model.parts();
            let skinned = parts.iter().filter(|part| part.geometry.influences.is_some()).count();
            if skinned == 0 || skinned == parts.len() {
                let which = if skinned == 0 { Parts::All } else { Parts::Skinned };
                self.meshes.insert((address(&*mesh.model), which), Some(index));
            }
            for (part, &primitive) in parts.iter().zip(&mesh.primitives) {
                self.source_primitives.insert(address(&*part.geometry), (index, primitive));
            }
        }
    }

    /// Empties the nodes that were removed from the graph, and credits each of several files on the node that holds it.
    pub(super) fn settle_sources(&mut self, holders: &BTreeMap<usize, usize>) {
        for (file, adopted) in self.adopted.iter().enumerate() {
            let shown = (0..adopted.nodes.len()).filter(|&index| adopted.source.ids[index].is_some());
            for index in shown.filter(|&index| !adopted.claimed[index]) {
                *self.document.item("nodes", adopted.index("nodes", index)) = json!({});
            }
            if let Some(&holder) = holders.get(&file).filter(|_| self.adopted.len() > 1) {
                *member(self.document.item("nodes", holder), &["extras", "imported"]) = adopted.credits.clone();
            }
        }
    }

    /// VRM 0.x describes each material in a list of its own, which readers take to be as long as the document's.
    pub(super) fn complete_vrm_materials(&mut self) {
        let Some(host) = self.adopted.first() else { return };
        let own = items(&host.source.json, "materials").len();
        let names: Vec<Value> = self.document.items("materials").iter().map(|it| it["name"].clone()).collect();
        let list = self.document.root.pointer_mut("/extensions/VRM/materialProperties").and_then(Value::as_array_mut);
        let Some(list) = list.filter(|list| list.len() == own) else { return };
        list.extend(names.iter().skip(own).map(|name| {
            json!({
                "name": name.as_str().unwrap_or_default(),
                "shader": "VRM_USE_GLTFSHADER",
                "floatProperties": {},
                "vectorProperties": {},
                "textureProperties": {},
                "keywordMap": {},
                "tagMap": {},
            })
        }));
    }

    /// Names the files that are not in the output, such as an extension's sounds and videos.
    pub(super) fn note_outside_files(&mut self) {
        fn gather(value: &Value, found: &mut BTreeSet<String>) {
            match value {
                Value::Array(items) => items.iter().for_each(|item| gather(item, found)),
                Value::Object(members) => {
                    let uris = ["uri", "schemaUri"].into_iter().filter_map(|key| members.get(key)?.as_str());
                    // A URI with a scheme, as `data:` and `https:` are, holds wherever the file goes.
                    found.extend(uris.filter(|uri| !uri.contains(':')).map(str::to_owned));
                    members.iter().filter(|(key, _)| *key != "extras").for_each(|(_, member)| gather(member, found));
                }
                _ => {}
            }
        }
        let mut found = BTreeSet::new();
        gather(&self.document.root, &mut found);
        if !found.is_empty() {
            let names = Vec::from_iter(found).join(", ");
            self.lose(&format!("the output refers to files that are not in it, and must be put beside it: {names}"));
        }
    }

    /// Makes the default scene show the graph's roots, unless they are the host's own.
    pub(super) fn settle_scenes(&mut self) {
        if let Some(Adopted { source, .. }) = self.adopted.first() {
            let ids = self.roots.iter().map(|&root| source.ids.get(root).copied().flatten());
            if ids.eq(source.graph.roots().map(Some)) {
                return;
            }
        }
        if self.document.items("scenes").is_empty() {
            self.document.root["scene"] = self.document.push("scenes", json!({})).into();
        }
        let default = whole(&self.document.root["scene"]).unwrap_or(0);
        let mut parents = BTreeMap::new();
        if self.document.items("scenes").len() > 1 {
            for (index, node) in self.document.items("nodes").iter().enumerate() {
                parents.extend(indices(&node["children"]).map(|child| (child, index)));
            }
        }
        for index in 0..self.document.items("scenes").len() {
            let scene = self.document.item("scenes", index);
            // A scene lists only roots, so one whose root has gained a parent lists the top of that tree.
            let top = |node| {
                std::iter::successors(Some(node), |node| parents.get(node).copied()).take(parents.len() + 1).last()
            };
            let mut roots =
                if index == default { self.roots.clone() } else { indices(&scene["nodes"]).filter_map(top).collect() };
            let mut seen = BTreeSet::new();
            roots.retain(|&root| seen.insert(root));
            remove(scene, "nodes");
            if !roots.is_empty() {
                scene["nodes"] = roots.into();
            }
        }
    }
}

pub fn indices(list: &Value) -> impl Iterator<Item = usize> + '_ {
    list.as_array().into_iter().flatten().filter_map(whole)
}

pub fn is_vrm(root: &Value) -> bool {
    ["VRM", "VRMC_vrm"].into_iter().any(|name| root["extensions"][name].is_object())
}

fn credits(root: &Value) -> Value {
    let mut credits = json!({"asset": root["asset"]});
    if let Some(extras) = root.get("extras") {
        credits["extras"] = extras.clone();
    }
    if let Some(scene) = items(root, "scenes").get(whole(&root["scene"]).unwrap_or(0)) {
        credits["scene"] = scene.clone();
        remove(&mut credits["scene"], "nodes");
    }
    credits
}
