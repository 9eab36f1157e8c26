//! The lists and buffers of a glTF file as it grows, and its final bytes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use base64::Engine;
use gambol_scene::Diagnostic;
use glam::Vec3;
use serde_json::{Value, json};

use super::packing::Stream;
use super::{Result, short};
use crate::gltf::read::json::Json;
use crate::gltf::references::{self, LISTS, append, member};
use crate::gltf::{BINARY_CHUNK, FLOAT, GLB_MAGIC, JSON_CHUNK, UNSIGNED_INT, UNSIGNED_SHORT};

pub const QUANTISATION: &str = "KHR_mesh_quantization";

pub const VERTEX_DATA: Option<usize> = Some(34962);
pub const INDEX_DATA: Option<usize> = Some(34963);

/// Either way the result is one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Glb,
    /// JSON, with the buffer in a data URI.
    Text,
}

pub struct Document {
    pub root: Value,
    /// The bytes of each buffer. They become one at the end.
    pub buffers: Vec<Arc<Vec<u8>>>,
    /// The buffer that new data goes to.
    own: usize,
    times: HashMap<Vec<u32>, usize>,
    /// Data that waits to be compressed, with the view that will hold it.
    pub streams: BTreeMap<Stream, (usize, Vec<u8>)>,
    /// Whether morph offsets were stored as integers.
    pub has_quantised_offsets: bool,
}

impl Default for Document {
    fn default() -> Self {
        let asset = json!({"version": "2.0", "generator": concat!("gambol ", env!("CARGO_PKG_VERSION"))});
        Self::new(json!({"asset": asset}), Vec::new())
    }
}

impl Document {
    /// Goes on from a document that has one entry of `buffers` for each of its own.
    pub fn new(root: Value, buffers: Vec<Arc<Vec<u8>>>) -> Self {
        let mut document = Self {
            root,
            buffers,
            own: 0,
            times: HashMap::new(),
            streams: BTreeMap::new(),
            has_quantised_offsets: false,
        };
        document.own = document.push_buffer(Arc::default());
        document
    }

    pub fn push_buffer(&mut self, bytes: Arc<Vec<u8>>) -> usize {
        self.buffers.push(bytes);
        self.push("buffers", json!({}))
    }

    pub fn items(&self, list: &str) -> &[Value] {
        references::items(&self.root, list)
    }

    /// A list, or `null` where it is yet to be made.
    pub fn list(&mut self, list: &str) -> &mut Value {
        let place = references::place_of(list)[1..].split('/');
        place.fold(&mut self.root, |value, key| member(value, &[key]))
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        append(self.list(list), item)
    }

    /// As [`Document::push`], unless an equal item is there. For short lists.
    pub fn intern(&mut self, list: &str, item: Value) -> usize {
        let known = self.items(list).iter().rposition(|known| *known == item);
        known.unwrap_or_else(|| self.push(list, item))
    }

    /// An item, as an object.
    pub fn item(&mut self, list: &str, index: usize) -> &mut Value {
        let item = &mut self.list(list)[index];
        if !item.is_object() {
            *item = json!({});
        }
        item
    }

    /// Declares an extension, and returns its name.
    pub fn extension<'a>(&mut self, name: &'a str) -> &'a str {
        self.declare("extensionsUsed", name);
        name
    }

    /// Declares an extension without which the file cannot be shown rightly, and returns its name.
    pub fn require<'a>(&mut self, name: &'a str) -> &'a str {
        self.declare("extensionsRequired", name);
        self.extension(name)
    }

    fn declare(&mut self, list: &str, name: &str) {
        let names = member(&mut self.root, &[list]);
        if !names.as_array().is_some_and(|names| names.iter().any(|known| known == name)) {
            append(names, name.into());
        }
    }

    /// Stores bytes, and gives the members of a view that name them.
    pub fn store(&mut self, bytes: &[u8]) -> Value {
        let buffer = Arc::make_mut(&mut self.buffers[self.own]);
        let range = json!({"buffer": self.own, "byteOffset": buffer.len(), "byteLength": bytes.len()});
        buffer.extend(bytes);
        buffer.resize(buffer.len().next_multiple_of(4), 0);
        range
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<usize>) -> usize {
        let mut view = self.store(bytes);
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.push("bufferViews", view)
    }

    fn accessor(&mut self, bytes: &[u8], component: usize, count: usize, width: usize, target: Option<usize>) -> usize {
        let kind = element_type(width);
        let view = self.view(bytes, target);
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "count": count / width, "type": kind}),
        )
    }

    pub fn floats(&mut self, values: &[f32], width: usize, target: Option<usize>) -> usize {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.accessor(&bytes, FLOAT, values.len(), width, target)
    }

    /// In 16 bits if they fit; 65535 is reserved for restarting strips.
    pub fn integers(&mut self, values: &[u32], width: usize, target: Option<usize>) -> usize {
        let (component, size) =
            if values.iter().all(|&value| value < 65_535) { (UNSIGNED_SHORT, 2) } else { (UNSIGNED_INT, 4) };
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect();
        self.accessor(&bytes, component, values.len(), width, target)
    }

    /// Gives an accessor the name and the extras of the one that it replaces.
    pub fn label_like(&mut self, accessor: usize, reference: Json) {
        let Ok((_, old)) = reference.follow("accessors") else { return };
        for key in ["name", "extras"] {
            if let Some(value) = old.value().get(key) {
                self.item("accessors", accessor)[key] = value.clone();
            }
        }
    }

    /// Vertex positions, with their bounds.
    pub fn positions(&mut self, values: &[Vec3]) -> usize {
        let accessor = self.floats(bytemuck::cast_slice(values), 3, VERTEX_DATA);
        let bounds = gambol_scene::Aabb::of(values.iter().copied());
        self.set_range(accessor, &bounds.min.to_array(), &bounds.max.to_array());
        accessor
    }

    /// Key times, stored once however many samplers use them.
    pub fn times(&mut self, times: &[f32], compress: bool) -> usize {
        let key: Vec<u32> = times.iter().map(|time| time.to_bits()).collect();
        if let Some(&known) = self.times.get(&key) {
            return known;
        }
        let (accessor, last) =
            if compress { self.packed_times(times) } else { (self.floats(times, 1, None), times[times.len() - 1]) };
        self.set_range(accessor, &times[..1], &[last]);
        self.times.insert(key, accessor);
        accessor
    }

    fn set_range(&mut self, accessor: usize, min: &[f32], max: &[f32]) {
        let accessor = self.item("accessors", accessor);
        accessor["min"] = min.iter().copied().map(short).collect();
        accessor["max"] = max.iter().copied().map(short).collect();
    }

    pub fn finish(mut self, container: Container) -> Result<Vec<u8>> {
        let binary = self.join_buffers()?;
        // glTF allows no empty list.
        for (list, _) in LISTS {
            if self.root.get(list).is_some() && self.items(list).is_empty() {
                references::remove(&mut self.root, list);
            }
        }
        match container {
            Container::Glb => glb(self.root.to_string().into_bytes(), &binary),
            Container::Text => {
                if !binary.is_empty() {
                    let data = base64::engine::general_purpose::STANDARD.encode(&binary);
                    self.item("buffers", 0)["uri"] = format!("data:application/octet-stream;base64,{data}").into();
                }
                Ok(format!("{:#}\n", self.root).into_bytes())
            }
        }
    }
}

/// An accessor's `type`, for elements of so many numbers.
pub fn element_type(width: usize) -> &'static str {
    match width {
        1 => "SCALAR",
        2 => "VEC2",
        3 => "VEC3",
        4 => "VEC4",
        _ => "MAT4",
    }
}

fn glb(mut json: Vec<u8>, binary: &[u8]) -> Result<Vec<u8>> {
    json.resize(json.len().next_multiple_of(4), b' ');
    let chunks = [(JSON_CHUNK, &json[..]), (BINARY_CHUNK, binary)].into_iter().filter(|(_, body)| !body.is_empty());
    let length = 12 + chunks.clone().map(|(_, body)| 8 + body.len()).sum::<usize>();
    let length = u32::try_from(length).map_err(|_| Diagnostic::error("the result passes GLB's limit of 4 GiB"))?;
    let mut bytes = [*GLB_MAGIC, 2_u32.to_le_bytes(), length.to_le_bytes()].concat();
    for (kind, body) in chunks {
        bytes.extend([(body.len() as u32).to_le_bytes(), *kind].concat());
        bytes.extend(body);
    }
    Ok(bytes)
}
