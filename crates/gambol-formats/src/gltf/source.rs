//! A glTF file as it was read, kept beside the scene so that a bake can edit it.
//!
//! It holds the very meshes, materials and keys that the scene was given. They are shared and never changed in
//! place, so whatever still has the same address at a bake is unchanged, and keeps its own JSON and bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use gambol_scene::{Clip, Graph, Image, Material, Model, Node, NodeId, Provenance, Scene};
use serde_json::Value;

use super::read::is_in_scene;
use super::references::items;

pub struct Source {
    pub path: PathBuf,
    /// The document, with no URI left in it but those of images that could not be found.
    pub json: Value,
    /// The bytes of each of its buffers; none for one that only stands in for compressed data.
    pub buffers: Vec<Arc<Vec<u8>>>,
    /// The graph as it was read, and the id in it of each node of the document that it shows.
    pub graph: Graph,
    pub ids: Vec<Option<NodeId>>,
    pub meshes: BTreeMap<usize, SourceMesh>,
    pub materials: Vec<Arc<Material>>,
    pub images: BTreeMap<usize, Arc<Image>>,
    pub animations: Vec<SourceAnimation>,
    /// Whether the skin weights of some vertices were far from adding up to 1.
    pub has_mended_weights: bool,
}

#[derive(Clone)]
pub struct SourceMesh {
    pub model: Arc<Model>,
    /// The primitive that each part of the model was read from.
    pub primitives: Vec<usize>,
    /// For each part that has only some of its primitive's vertices, which those are.
    pub rows: Vec<Option<Vec<u32>>>,
}

pub struct SourceAnimation {
    pub clip: Clip,
    /// The channels that have no track, such as those that animate a material.
    pub unplayed: Vec<usize>,
}

/// The provenance of a node.
pub struct SourceNode {
    pub source: Arc<Source>,
    pub index: usize,
}

impl Source {
    /// The scene that was read, marked with where it came from.
    pub fn into_scene(self) -> Scene {
        let source = Arc::new(self);
        let mut graph = source.graph.clone();
        for (index, id) in source.ids.iter().enumerate() {
            if let Some(id) = *id {
                graph[id].provenance = Some(Provenance::new(SourceNode { source: source.clone(), index }));
            }
        }
        let clips = source.animations.iter().map(|animation| animation.clip.clone()).collect();
        Scene { graph, clips, provenance: Some(Provenance::new(source)), ..Scene::default() }
    }

    pub fn of_scene(scene: &Scene) -> Option<&Arc<Self>> {
        scene.provenance.as_ref()?.get()
    }

    /// The files that a scene and its nodes were read from, in order.
    pub fn all_of(scene: &Scene) -> Vec<&Arc<Self>> {
        let mut sources: Vec<&Arc<Self>> = Self::of_scene(scene).into_iter().collect();
        for origin in scene.graph.iter().filter_map(|(_, node)| SourceNode::of(node)) {
            if !sources.iter().any(|known| Arc::ptr_eq(known, &origin.source)) {
                sources.push(&origin.source);
            }
        }
        sources
    }

    /// The file's name, for messages.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl SourceNode {
    pub fn of(node: &Node) -> Option<&Self> {
        node.provenance.as_ref()?.get()
    }

    /// The node as it was read.
    pub fn original(&self) -> &Node {
        &self.source.graph[self.source.ids[self.index].expect("only a node that is shown has a provenance")]
    }
}

/// For each glTF file that a scene was read from, what it holds that only a bake to glTF keeps.
pub fn undrawn_contents(scene: &Scene) -> Vec<(String, Vec<String>)> {
    fn has_extras(value: &Value) -> bool {
        // Morph targets' names are read, and so are the marks that gambol's own bakes leave.
        let is_read = |extras: &Value| {
            extras.as_object().is_some_and(|all| {
                all.keys().all(|key| ["targetNames", "joint", "axesUnknown"].contains(&key.as_str()))
            })
        };
        match value {
            Value::Array(items) => items.iter().any(has_extras),
            Value::Object(members) => {
                members.iter().any(|(key, member)| if key == "extras" { !is_read(member) } else { has_extras(member) })
            }
            _ => false,
        }
    }
    let contents = Source::all_of(scene).into_iter().map(|source| {
        let json = &source.json;
        let mut kept = BTreeSet::new();
        let has_copyright = json["asset"]["copyright"].as_str().is_some_and(|text| !text.trim().is_empty());
        kept.extend(has_copyright.then(|| "its copyright".to_owned()));
        kept.extend(has_extras(json).then(|| "its extras".to_owned()));
        let is_double_sided = items(json, "materials").iter().any(|material| material["doubleSided"] == true);
        kept.extend(is_double_sided.then(|| "which materials are double-sided".to_owned()));
        let primitives = items(json, "meshes").iter().filter_map(|mesh| mesh["primitives"].as_array()).flatten();
        let attributes =
            primitives.filter_map(|primitive| primitive["attributes"].as_object()).flat_map(|all| all.keys());
        let is_unread = |name: &&String| name.starts_with('_') || (name.starts_with("COLOR_") && *name != "COLOR_0");
        kept.extend(attributes.filter(is_unread).map(|name| format!("the attribute {name}")));
        let extensions = json["extensionsUsed"].as_array().into_iter().flatten().filter_map(Value::as_str);
        kept.extend(extensions.filter(|name| !is_in_scene(name)).map(str::to_owned));
        kept.extend(source.ids.contains(&None).then(|| "the nodes outside its default scene".to_owned()));
        (source.name(), Vec::from_iter(kept))
    });
    contents.filter(|(_, kept)| !kept.is_empty()).collect()
}
