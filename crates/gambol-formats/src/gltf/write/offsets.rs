//! The offsets of morph targets, in the fewest bytes that hold them exactly.
//!
//! Nothing is rounded here. A bake that wants small integers puts its offsets on their grid with [`rounded`].

use gambol_scene::Aabb;
use glam::Vec3;
use serde_json::json;

use super::document::{Document, QUANTISATION, VERTEX_DATA};
use crate::gltf::{BYTE, FLOAT, SHORT, UNSIGNED_INT, UNSIGNED_SHORT};

/// Steps from 0 to 1 of a normalised integer.
pub const BYTE_STEPS: f32 = 127.0;
pub const SHORT_STEPS: f32 = 32_767.0;

/// Whether one geometry has so many offsets that shrinking them is worth an extension, which not every viewer has.
pub fn are_many(offsets: usize) -> bool {
    const WORTHWHILE_BYTES: usize = 2 << 20;
    offsets * size_of::<Vec3>() > WORTHWHILE_BYTES
}

/// The nearest offset that normalised integers can hold, if it lies within their range.
pub fn rounded(offset: Vec3, steps: f32) -> Vec3 {
    (offset * steps).round() / steps
}

#[derive(Clone, Copy)]
struct Component {
    code: usize,
    bytes: usize,
    /// Nothing for a float.
    steps: Option<f32>,
}

impl Component {
    const FLOAT: Self = Self { code: FLOAT, bytes: 4, steps: None };

    fn least(offsets: &[Vec3]) -> Self {
        let holds = |steps| offsets.iter().all(|&it| it.abs().max_element() <= 1.0 && rounded(it, steps) == it);
        let found = [(BYTE, 1, BYTE_STEPS), (SHORT, 2, SHORT_STEPS)].into_iter().find(|&(.., steps)| holds(steps));
        found.map_or(Self::FLOAT, |(code, bytes, steps)| Self { code, bytes, steps: Some(steps) })
    }

    fn stored(self, offset: Vec3) -> Vec3 {
        self.steps.map_or(offset, |steps| (offset * steps).round())
    }

    fn pack(self, offsets: impl Iterator<Item = Vec3>, stride: usize) -> Vec<u8> {
        let bytes = |value: f32| if self.steps.is_some() { (value as i32).to_le_bytes() } else { value.to_le_bytes() };
        let element = |offset| {
            let values = self.stored(offset).to_array().into_iter();
            values.flat_map(|value| bytes(value).into_iter().take(self.bytes)).chain([0; 2]).take(stride)
        };
        offsets.flat_map(element).collect()
    }
}

impl Document {
    /// Where many are zero, only the others are stored.
    pub fn offsets(&mut self, offsets: &[Vec3], may_quantise: bool) -> usize {
        let mut moved: Vec<usize> = (0..offsets.len()).filter(|&index| offsets[index] != Vec3::ZERO).collect();
        let component = if may_quantise && !moved.is_empty() { Component::least(offsets) } else { Component::FLOAT };
        let Aabb { min, max } = Aabb::of(offsets.iter().map(|&offset| component.stored(offset)));
        let mut accessor = json!({"componentType": component.code, "count": offsets.len(), "type": "VEC3",
            "min": min.to_array(), "max": max.to_array()});
        if component.steps.is_some() {
            self.require(QUANTISATION);
            self.has_quantised_offsets = true;
            accessor["normalized"] = true.into();
        }
        let (code, size) = if offsets.len() < 65_535 { (UNSIGNED_SHORT, 2) } else { (UNSIGNED_INT, 4) };
        let stride = (3 * component.bytes).next_multiple_of(4);
        // A sparse accessor costs more JSON, so it must save a tenth.
        if (size + 3 * component.bytes) * moved.len() < stride * offsets.len() * 9 / 10 {
            // An accessor with no data at all is valid, but some loaders trip on it.
            moved.extend(moved.is_empty().then_some(0));
            let indices: Vec<u8> = moved.iter().flat_map(|index| index.to_le_bytes().into_iter().take(size)).collect();
            let values = component.pack(moved.iter().map(|&index| offsets[index]), 3 * component.bytes);
            accessor["sparse"] = json!({
                "count": moved.len(),
                "indices": {"bufferView": self.view(&indices, None), "componentType": code},
                "values": {"bufferView": self.view(&values, None)},
            });
        } else {
            let view = self.view(&component.pack(offsets.iter().copied(), stride), VERTEX_DATA);
            self.item("bufferViews", view)["byteStride"] = stride.into();
            accessor["bufferView"] = view.into();
        }
        self.push("accessors", accessor)
    }
}
