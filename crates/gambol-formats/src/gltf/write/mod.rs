//! Writes a scene as glTF 2.0 that the Khronos validator accepts. What glTF cannot hold is
//! approximated or left out, and either is reported.
//!
//! A scene that was read from glTF is not rebuilt: its own document is edited, and all that is unchanged stays.

mod adoption;
mod animation;
mod buffers;
mod compression;
mod document;
mod equipment;
mod first_weights;
mod instances;
mod material;
mod mending;
mod mesh;
mod nodes;
pub(super) mod offsets;
pub(super) mod packing;
mod precision;
mod pruning;
mod reweighting;
mod shared_skins;
pub(super) mod shear;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gambol_scene::{Clip, Diagnostic, Environment, NodeId, Scene};
use serde_json::{Value, json};

pub use self::document::Container;
use self::document::Document;
use super::references::member;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A finished file, and what it lacks.
pub struct Encoded {
    pub bytes: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
}

/// What the writer needs to know beyond the scene.
#[derive(Default)]
pub struct Details {
    /// One for each of the scene's clips, or none.
    pub clips: Vec<ClipDetail>,
    /// Quantise meshes, and pack them and all keys with meshopt.
    pub compress: bool,
    /// When compressing, how far the rounding of a mesh may move a vertex, if the usual precision is not to be trusted.
    pub mesh_tolerance: Option<f32>,
    /// Refuse to write anything but a VRM avatar.
    pub must_be_vrm: bool,
    /// Makes the file a VRM animation, with this node for each of the humanoid bones that VRM names.
    pub human_bones: Vec<(String, NodeId)>,
}

#[derive(Clone, Default)]
pub struct ClipDetail {
    /// The clip of a file that this one was made from, and whose `extras` and unplayed channels it inherits.
    pub origin: Option<Clip>,
    /// When compressing, the precision of each track, as for [`rounded_keys`](super::rounded_keys).
    pub precisions: Vec<Option<i32>>,
}

/// `markers` gives the kind of each node that marks a place, which goes in its `extras`.
pub fn encode(scene: &Scene, markers: &BTreeMap<NodeId, String>, container: Container) -> Result<Encoded> {
    encode_with(scene, markers, container, &Details::default())
}

pub fn encode_with(
    scene: &Scene,
    markers: &BTreeMap<NodeId, String>,
    container: Container,
    details: &Details,
) -> Result<Encoded> {
    // It outlives the writer, which knows its meshes by their addresses.
    let graph = crate::skins::shared(&scene.graph, |node| node.provenance.is_none());
    let mut writer = Writer { compress: details.compress, ..Writer::default() };
    writer.adopt_sources(scene);
    writer.add_first_weights(&graph);
    if details.must_be_vrm && !adoption::is_vrm(&writer.document.root) {
        return Err(Diagnostic::error("only a VRM avatar can be written as .vrm, and the input holds none")
            .with_help("write .glb for the model, or .vrma for its motion"));
    }
    writer.mend_weights();
    writer.reweight(&graph)?;
    let placed = writer.tree(&graph, markers, &scene.clips)?;
    for (index, clip) in scene.clips.iter().enumerate() {
        writer.animation(clip, details.clips.get(index).unwrap_or(&ClipDetail::default()), &placed);
    }
    writer.note_uncarried_animations();
    writer.settle_scenes();
    writer.note_environment(&scene.environment);
    if scene.axes_unknown {
        *member(&mut writer.document.root, &["extras", "axesUnknown"]) = true.into();
    }
    if !details.human_bones.is_empty() {
        let bones = details.human_bones.iter().map(|(name, id)| (name.clone(), json!({"node": placed[id].node})));
        let name = writer.document.extension("VRMC_vrm_animation");
        *member(&mut writer.document.root, &["extensions", name]) =
            json!({"specVersion": "1.0", "humanoid": {"humanBones": Value::Object(bones.collect())}});
    }
    if writer.document.has_quantised_offsets && !details.compress {
        let needs = "large morph targets are quantised, so the viewer must support KHR_mesh_quantization";
        writer.notes.push(Diagnostic::note(needs).with_help("--exact does without it"));
    }
    if details.compress {
        writer.share_skins()?;
        writer.compress_meshes(&graph, &placed, details.mesh_tolerance)?;
        writer.shorten_transforms();
    }
    if details.compress || !writer.adopted.is_empty() {
        // Guests' nodes that go have been reported as such.
        for list in writer.document.prune(&writer.pins).into_iter().filter(|&list| list != "nodes") {
            writer.lose(&format!("{list} that are no longer used are left out, and their extras with them"));
        }
    }
    writer.complete_vrm_materials();
    writer.note_outside_files();
    let warnings = writer.losses.into_iter().map(Diagnostic::warning).chain(writer.notes).collect();
    Ok(Encoded { bytes: writer.document.finish(container)?, warnings })
}

/// Shared things are written once, and known by their address: all outlive the writer.
#[derive(Default)]
struct Writer {
    document: Document,
    compress: bool,
    /// The files that the scene was read from, the host first.
    adopted: Vec<adoption::Adopted>,
    pins: pruning::Pins,
    roots: Vec<usize>,
    /// By model, and whether its skinned or its rigid parts are meant.
    meshes: HashMap<(usize, mesh::Parts), Option<usize>>,
    merged: HashMap<usize, Option<usize>>,
    primitives: HashMap<(usize, mesh::Needs), Value>,
    /// By geometry: the mesh and the primitive of the document that it was read from.
    source_primitives: HashMap<usize, (usize, usize)>,
    materials: HashMap<usize, usize>,
    images: HashMap<usize, usize>,
    skins: HashMap<usize, usize>,
    /// Packed keys by their channel, precision and bits, since clips often hold a channel at one value.
    outputs: HashMap<(gambol_scene::Channel, Option<i32>, Vec<u32>), usize>,
    losses: BTreeSet<String>,
    notes: Vec<Diagnostic>,
}

impl Writer {
    fn lose(&mut self, what: &str) {
        if !self.losses.contains(what) {
            self.losses.insert(what.to_owned());
        }
    }

    fn note_environment(&mut self, environment: &Environment) {
        let Environment { background, ambient, fog, .. } = environment;
        let held = [("background", background.is_some()), ("ambient light", ambient.is_some()), ("fog", fog.is_some())];
        let held: Vec<&str> = held.into_iter().filter(|item| item.1).map(|item| item.0).collect();
        if !held.is_empty() {
            self.lose(&format!("glTF has no environment, so this is left out: {}", held.join(", ")));
        }
    }
}

fn address<T>(shared: &T) -> usize {
    std::ptr::from_ref(shared).addr()
}

/// An object that has a name, unless that is empty.
fn named(name: &str) -> Value {
    if name.is_empty() { json!({}) } else { json!({"name": name}) }
}

/// A number in the fewest digits that give it back.
fn short(value: f32) -> Value {
    json!(value.to_string().parse::<f64>().ok().filter(|value| value.is_finite()).unwrap_or(0.0))
}

fn shorts<const N: usize>(values: impl Into<[f32; N]>) -> Value {
    values.into().into_iter().map(short).collect()
}
