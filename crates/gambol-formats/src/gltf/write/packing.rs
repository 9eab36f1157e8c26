//! Packs data with meshoptimizer, as `EXT_meshopt_compression` stores it.
//!
//! The codec stores each byte of an element as its difference from the element before, so like data shares a view,
//! and a filter first turns floats into integers of no more bits than they need.

use std::sync::Arc;

use gambol_scene::Channel;
use serde_json::{Value, json};

use super::document::{Document, INDEX_DATA, VERTEX_DATA, element_type};
use crate::gltf::{FLOAT, SHORT};

const EXTENSION: &str = "EXT_meshopt_compression";
/// The bytes that the codec adds to a view of any length.
const HEADER_AND_TAIL: usize = 33;
/// Times that are multiples of 2 to this power, or of a higher one, are stored as whole numbers.
const FINEST_TIME_EXPONENT: i32 = -12;
/// The largest mantissa of the exponential filter.
const MAX_MANTISSA: f32 = 8_388_607.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Vertices,
    /// Keys and matrices: the same codec as for vertices, in a view that has no stride of its own.
    Elements,
    Triangles,
    Indices,
}

/// What the data in one view have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    /// What the numbers mean, such as `POSITION`.
    pub meaning: String,
    pub mode: Mode,
    /// Bytes in an element: 2 or 4 for indices, and otherwise 4, 8, 12, 16 or 64.
    pub stride: usize,
    pub filter: Option<&'static str>,
}

impl Document {
    /// Adds an accessor, given all of it but its place, whose elements will be packed with the others of their stream.
    pub fn packed(&mut self, stream: Stream, bytes: &[u8], mut accessor: Value) -> usize {
        accessor["count"] = (bytes.len() / stream.stride).into();
        if !self.streams.contains_key(&stream) {
            let view = self.push("bufferViews", json!({}));
            self.streams.insert(stream.clone(), (view, Vec::new()));
        }
        let (view, waiting) = self.streams.get_mut(&stream).expect("added above");
        accessor["bufferView"] = (*view).into();
        if !waiting.is_empty() {
            accessor["byteOffset"] = waiting.len().into();
        }
        waiting.extend(bytes);
        self.push("accessors", accessor)
    }

    /// Floats that lose nothing.
    pub fn packed_floats(&mut self, meaning: &str, values: &[f32], width: usize) -> usize {
        let stream = Stream { meaning: meaning.to_owned(), mode: Mode::Elements, stride: 4 * width, filter: None };
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.packed(stream, &bytes, json!({"componentType": FLOAT, "type": element_type(width)}))
    }

    /// The times of keys, and the last of them as it comes back.
    pub fn packed_times(&mut self, times: &[f32]) -> (usize, f32) {
        let Some((bytes, last)) = gridded_times(times) else {
            return (self.packed_floats("times", times, 1), times[times.len() - 1]);
        };
        let stream =
            Stream { meaning: "times".to_owned(), mode: Mode::Elements, stride: 4, filter: Some("EXPONENTIAL") };
        (self.packed(stream, &bytes, json!({"componentType": FLOAT, "type": "SCALAR"})), last)
    }

    /// The values of keys, at a precision as for [`rounded_keys`], or as they are.
    pub fn packed_keys(&mut self, values: &[f32], width: usize, channel: Channel, precision: Option<i32>) -> usize {
        let meaning = format!("{channel:?}");
        let Some(precision) = precision else { return self.packed_floats(&meaning, values, width) };
        let (stride, filter, accessor) = match channel {
            Channel::Rotation => (8, "QUATERNION", json!({"componentType": SHORT, "normalized": true, "type": "VEC4"})),
            _ => (4 * width, "EXPONENTIAL", json!({"componentType": FLOAT, "type": element_type(width)})),
        };
        let stream = Stream { meaning, mode: Mode::Elements, stride, filter: Some(filter) };
        self.packed(stream, &filtered_keys(values, channel, precision), accessor)
    }

    /// Compresses all the data that waits, and fills in its views.
    pub fn pack_streams(&mut self) {
        let unstored = self.push_buffer(Arc::default());
        for (stream, (view, bytes)) in std::mem::take(&mut self.streams) {
            let mut packing = self.store(&encoded(&bytes, stream.mode, stream.stride));
            packing["byteStride"] = stream.stride.into();
            packing["count"] = (bytes.len() / stream.stride).into();
            if let Some(filter) = stream.filter {
                packing["filter"] = filter.into();
            }
            let (mode, mut json) = match stream.mode {
                Mode::Vertices => ("ATTRIBUTES", json!({"byteStride": stream.stride, "target": VERTEX_DATA})),
                Mode::Elements => ("ATTRIBUTES", json!({})),
                Mode::Triangles => ("TRIANGLES", json!({"target": INDEX_DATA})),
                Mode::Indices => ("INDICES", json!({"target": INDEX_DATA})),
            };
            packing["mode"] = mode.into();
            json["buffer"] = unstored.into();
            json["byteLength"] = bytes.len().into();
            json["extensions"][self.require(EXTENSION)] = packing;
            *self.item("bufferViews", view) = json;
        }
    }
}

fn encoded(bytes: &[u8], mode: Mode, stride: usize) -> Vec<u8> {
    fn elements<const STRIDE: usize>(bytes: &[u8]) -> meshopt::Result<Vec<u8>> {
        // The extension allows only version 0 of the codec, which has no levels.
        meshopt::encode_vertex_buffer_level(bytes.as_chunks::<STRIDE>().0, 0, Some(0))
    }
    let packed = match (mode, stride) {
        (Mode::Triangles | Mode::Indices, _) => {
            let index = |bytes: &[u8]| bytes.iter().rfold(0, |index, &byte| index << 8 | u32::from(byte));
            let indices: Vec<u32> = bytes.chunks_exact(stride).map(index).collect();
            let vertices = indices.iter().max().map_or(0, |&last| last as usize + 1);
            match mode {
                Mode::Triangles => meshopt::encode_index_buffer(&indices, vertices),
                _ => meshopt::encode_index_sequence(&indices, vertices),
            }
        }
        (_, 4) => elements::<4>(bytes),
        (_, 8) => elements::<8>(bytes),
        (_, 12) => elements::<12>(bytes),
        (_, 16) => elements::<16>(bytes),
        _ => elements::<64>(bytes),
    };
    packed.expect("the encoders fail only for want of room, which they allot themselves")
}

/// Finite numbers as the exponential filter stores them, each a 24-bit multiple of a power of two, and as they come
/// back. The power is `exponent`, unless the largest number needs a higher one.
pub fn on_grid(values: &[f32], exponent: i32) -> (Vec<u8>, Vec<f32>) {
    let largest = values.iter().fold(0.0_f32, |most, value| most.max(value.abs()));
    let fits = |&exponent: &i32| libm::ldexpf(largest, -exponent) <= MAX_MANTISSA;
    let exponent = (exponent.clamp(-100, 100)..=105).find(fits).unwrap_or(105);
    let mantissas = || values.iter().map(move |&value| libm::ldexpf(value, -exponent).round() as i32);
    // Small numbers go in the mantissa's top bytes. Lower down, each change of sign would flip the bytes above them.
    let widest = mantissas().map(i32::abs).max().unwrap_or(0);
    let shift = [16, 8].into_iter().find(|shift| widest < 1 << (23 - shift) && exponent - shift >= -100).unwrap_or(0);
    let words = mantissas().map(|mantissa| ((mantissa << shift) & 0xff_ffff) | ((exponent - shift) << 24));
    (
        words.flat_map(i32::to_le_bytes).collect(),
        mantissas().map(|mantissa| libm::ldexpf(mantissa as f32, exponent)).collect(),
    )
}

/// Times as the exponential filter stores them, if all but the last are small multiples of one power of two; and the
/// last as it comes back, which is to 23 bits.
fn gridded_times(times: &[f32]) -> Option<(Vec<u8>, f32)> {
    let (&last, others) = times.split_last().filter(|(_, others)| others.len() > 1)?;
    let is_exact = |&exponent: &i32| others.iter().all(|&time| libm::ldexpf(time, -exponent).fract() == 0.0);
    let (bytes, rounded) = on_grid(others, (FINEST_TIME_EXPONENT..=0).rev().find(is_exact)?);
    let (last_bytes, last) = on_grid(&[last], -100);
    (rounded == others && last[0] > others[others.len() - 1]).then(|| ([bytes, last_bytes].concat(), last[0]))
}

fn quaternions(values: &[f32], bits: i32) -> Vec<[i16; 4]> {
    meshopt::encode_filter_quat(values.as_chunks().0, bits.clamp(4, 16))
}

fn filtered_keys(values: &[f32], channel: Channel, precision: i32) -> Vec<u8> {
    match channel {
        Channel::Rotation => {
            quaternions(values, precision).as_flattened().iter().flat_map(|part| part.to_le_bytes()).collect()
        }
        _ => on_grid(values, -precision).0,
    }
}

/// The values that a viewer gets from keys that are packed at a precision. For rotations that is the bits in each of a
/// quaternion's three smallest components, from 4 to 16; for other channels, the bits after the binary point.
pub fn rounded_keys(values: &[f32], channel: Channel, precision: i32) -> Vec<f32> {
    if channel != Channel::Rotation {
        return on_grid(values, -precision).1;
    }
    let mut packed = quaternions(values, precision);
    meshopt::decode_filter_quat(&mut packed);
    packed.as_flattened().iter().map(|&part| f32::from(part) / 32_767.0).collect()
}

/// The bytes that the values of keys add to a packed view.
pub fn packed_size(values: &[f32], channel: Channel, precision: Option<i32>) -> usize {
    let stride = match (channel, precision) {
        (Channel::Weights, _) => 4,
        (Channel::Translation | Channel::Scale, _) => 12,
        (Channel::Rotation, Some(_)) => 8,
        (Channel::Rotation, None) => 16,
    };
    let alone = match precision {
        Some(precision) => encoded(&filtered_keys(values, channel, precision), Mode::Elements, stride),
        None => encoded(bytemuck::cast_slice(values), Mode::Elements, stride),
    };
    // Alone, the first element is in the tail. In a view it is a difference like the others, and a large one.
    alone.len().saturating_sub(HEADER_AND_TAIL) + stride
}

/// As [`packed_size`], for the times of keys. Those that are multiples of a power of two take about a third as much.
pub fn packed_time_size(times: &[f32]) -> usize {
    let words = gridded_times(times).map_or_else(|| bytemuck::cast_slice(times).to_vec(), |(words, _)| words);
    encoded(&words, Mode::Elements, 4).len().saturating_sub(HEADER_AND_TAIL) + 4
}
