//! The lists and the one buffer of a glTF file as it grows, and its final bytes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use base64::Engine;
use gambol_scene::Diagnostic;
use glam::Vec3;
use serde_json::{Value, json};

use super::Result;
use crate::gltf::{BINARY_CHUNK, FLOAT, GLB_MAGIC, JSON_CHUNK, UNSIGNED_INT, UNSIGNED_SHORT};

const QUANTISATION: &str = "KHR_mesh_quantization";

pub const VERTEX_DATA: Option<usize> = Some(34962);
pub const INDEX_DATA: Option<usize> = Some(34963);

/// Either way the result is one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Glb,
    /// JSON, with the buffer in a data URI.
    Text,
}

#[derive(Default)]
pub struct Document {
    lists: BTreeMap<&'static str, Vec<Value>>,
    buffer: Vec<u8>,
    extensions: BTreeSet<&'static str>,
    times: HashMap<Vec<u32>, usize>,
}

impl Document {
    pub fn push(&mut self, list: &'static str, item: Value) -> usize {
        let list = self.lists.entry(list).or_default();
        list.push(item);
        list.len() - 1
    }

    /// As [`Document::push`], unless an equal item is there. For short lists.
    pub fn intern(&mut self, list: &'static str, item: Value) -> usize {
        let known = self.lists.get(list).and_then(|items| items.iter().rposition(|known| *known == item));
        known.unwrap_or_else(|| self.push(list, item))
    }

    pub fn item(&mut self, list: &'static str, index: usize) -> &mut Value {
        &mut self.lists.entry(list).or_default()[index]
    }

    /// Declares an extension, and returns its name.
    pub fn extension(&mut self, name: &'static str) -> &'static str {
        self.extensions.insert(name);
        name
    }

    pub fn require_quantisation(&mut self) {
        self.extension(QUANTISATION);
    }

    pub fn is_quantised(&self) -> bool {
        self.extensions.contains(QUANTISATION)
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<usize>) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        target.into_iter().for_each(|target| view["target"] = target.into());
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor(&mut self, bytes: &[u8], component: usize, count: usize, width: usize, target: Option<usize>) -> usize {
        let kind = match width {
            1 => "SCALAR",
            2 => "VEC2",
            3 => "VEC3",
            4 => "VEC4",
            _ => "MAT4",
        };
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

    /// Vertex positions, with their bounds.
    pub fn positions(&mut self, values: &[Vec3]) -> usize {
        let accessor = self.floats(bytemuck::cast_slice(values), 3, VERTEX_DATA);
        let bounds = gambol_scene::Aabb::of(values.iter().copied());
        self.set_range(accessor, &bounds.min.to_array(), &bounds.max.to_array());
        accessor
    }

    /// Key times, stored once however many samplers use them.
    pub fn times(&mut self, times: &Arc<[f32]>) -> usize {
        let key: Vec<u32> = times.iter().map(|time| time.to_bits()).collect();
        if let Some(&known) = self.times.get(&key) {
            return known;
        }
        let accessor = self.floats(times, 1, None);
        self.set_range(accessor, &times[..1], &times[times.len() - 1..]);
        self.times.insert(key, accessor);
        accessor
    }

    fn set_range(&mut self, accessor: usize, min: &[f32], max: &[f32]) {
        let accessor = self.item("accessors", accessor);
        (accessor["min"], accessor["max"]) = (json!(min), json!(max));
    }

    pub fn finish(mut self, mut top: Value, container: Container) -> Result<Vec<u8>> {
        if let Some(lights) = self.lists.remove("lights") {
            top["extensions"]["KHR_lights_punctual"]["lights"] = lights.into();
        }
        self.lists.into_iter().for_each(|(name, list)| top[name] = list.into());
        if !self.extensions.is_empty() {
            top["extensionsUsed"] = json!(self.extensions);
        }
        // Without instancing a viewer would show one copy of each, and say nothing.
        let required = ["EXT_mesh_gpu_instancing", QUANTISATION].into_iter().filter(|it| self.extensions.contains(it));
        if required.clone().next().is_some() {
            top["extensionsRequired"] = required.collect();
        }
        if !self.buffer.is_empty() {
            top["buffers"] = json!([{"byteLength": self.buffer.len()}]);
            if container == Container::Text {
                let data = base64::engine::general_purpose::STANDARD.encode(&self.buffer);
                top["buffers"][0]["uri"] = format!("data:application/octet-stream;base64,{data}").into();
            }
        }
        match container {
            Container::Text => Ok(format!("{top:#}\n").into_bytes()),
            Container::Glb => glb(top.to_string().into_bytes(), &self.buffer),
        }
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
