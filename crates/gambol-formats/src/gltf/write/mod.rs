//! Writes a scene as glTF 2.0 that the Khronos validator accepts. What glTF cannot hold is
//! approximated or left out, and either is reported.

mod animation;
mod document;
mod instances;
mod material;
mod mesh;
mod nodes;
pub(super) mod offsets;
pub(super) mod shear;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gambol_scene::{Diagnostic, Environment, NodeId, Scene};
use serde_json::{Value, json};

pub use self::document::Container;
use self::document::Document;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A finished file, and what it lacks.
pub struct Encoded {
    pub bytes: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
}

/// `markers` gives the kind of each node that marks a place, which goes in its `extras`.
pub fn encode(scene: &Scene, markers: &BTreeMap<NodeId, String>, container: Container) -> Result<Encoded> {
    let mut writer = Writer::default();
    let placed = writer.tree(&scene.graph, markers)?;
    scene.clips.iter().for_each(|clip| writer.animation(clip, &placed));
    writer.note_environment(&scene.environment);
    let mut top = json!({
        "asset": {"version": "2.0", "generator": concat!("gambol ", env!("CARGO_PKG_VERSION"))},
        "scene": 0,
        "scenes": [if writer.roots.is_empty() { json!({}) } else { json!({"nodes": writer.roots}) }],
    });
    if scene.axes_unknown {
        top["extras"] = json!({"axesUnknown": true});
    }
    let mut warnings: Vec<Diagnostic> = writer.losses.into_iter().map(Diagnostic::warning).collect();
    if writer.document.is_quantised() {
        let needs = "large morph targets are quantised, so the viewer must support KHR_mesh_quantization";
        warnings.push(Diagnostic::note(needs).with_help("--exact does without it"));
    }
    Ok(Encoded { bytes: writer.document.finish(top, container)?, warnings })
}

/// Shared things are written once, and known by their address: all outlive the writer.
#[derive(Default)]
struct Writer {
    document: Document,
    roots: Vec<usize>,
    /// By model, and whether its skinned or its rigid parts are meant.
    meshes: HashMap<(usize, mesh::Parts), Option<usize>>,
    merged: HashMap<usize, Option<usize>>,
    primitives: HashMap<(usize, mesh::Needs), Value>,
    materials: HashMap<usize, usize>,
    images: HashMap<usize, usize>,
    losses: BTreeSet<String>,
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
