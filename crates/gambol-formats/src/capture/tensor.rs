//! An array as it lies in a file: bytes of some numeric type, seen through a shape and strides.
//!
//! Nothing is converted until it is asked for, since the results of a model often hold far more vertices than poses.

use std::sync::Arc;

use gambol_scene::Diagnostic;
use gambol_scene::numerics::from_half;

use super::Array;

/// A numeric type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dtype {
    /// In bytes.
    pub size: usize,
    big_endian: bool,
    number_from_bits: fn(u64) -> f64,
}

impl Dtype {
    /// From NumPy's name for it, such as `<f4`. PyTorch's bfloat16, which has none, is `bf2`.
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        let (size, number_from_bits): (usize, fn(u64) -> f64) = match name.trim_start_matches(['<', '>', '|', '=']) {
            "f2" => (2, |bits| from_half(bits as u16).into()),
            "bf2" => (2, |bits| f32::from_bits((bits as u32) << 16).into()),
            "f4" => (4, |bits| f32::from_bits(bits as u32).into()),
            "f8" => (8, f64::from_bits),
            "i1" => (1, |bits| (bits as i8).into()),
            "i2" => (2, |bits| (bits as i16).into()),
            "i4" => (4, |bits| (bits as i32).into()),
            "i8" => (8, |bits| bits as i64 as f64),
            "u1" | "b1" => (1, |bits| bits as f64),
            "u2" => (2, |bits| bits as f64),
            "u4" => (4, |bits| bits as f64),
            "u8" => (8, |bits| bits as f64),
            other => {
                let cause = format!("the array holds \"{other}\", and not floats or integers of up to 64 bits");
                return Err(Diagnostic::error(cause).with_help("save it as array.astype(\"float32\")"));
            }
        };
        Ok(Self { size, big_endian: name.starts_with('>'), number_from_bits })
    }

    fn read(&self, item: &[u8]) -> f64 {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.big_endian { item.iter().fold(0, push) } else { item.iter().rev().fold(0, push) };
        (self.number_from_bits)(bits)
    }
}

/// Every index within the shape lies within the bytes.
#[derive(Clone, Debug)]
pub struct Tensor {
    bytes: Arc<[u8]>,
    dtype: Dtype,
    shape: Vec<usize>,
    /// In items, as is `offset`.
    strides: Vec<usize>,
    offset: usize,
}

/// NumPy's own limit.
const MOST_AXES: usize = 32;

impl Tensor {
    /// Items that follow one another, with the last axis changing fastest, or in Fortran's order the first.
    pub(super) fn packed(bytes: Arc<[u8]>, dtype: Dtype, shape: Vec<usize>, fortran: bool) -> Result<Self, Diagnostic> {
        let product = |lengths: &[usize]| lengths.iter().fold(1_usize, |total, &length| total.saturating_mul(length));
        let stride = |axis: usize| product(if fortran { &shape[..axis] } else { &shape[axis + 1..] });
        let strides = (0..shape.len().min(MOST_AXES)).map(stride).collect();
        Self::strided(bytes, dtype, shape, strides, 0)
    }

    fn strided(
        bytes: Arc<[u8]>,
        dtype: Dtype,
        shape: Vec<usize>,
        strides: Vec<usize>,
        offset: usize,
    ) -> Result<Self, Diagnostic> {
        if shape.len() > MOST_AXES || shape.len() != strides.len() {
            return Err(Diagnostic::error(format!("an array has {} axes and {} strides", shape.len(), strides.len())));
        }
        let mut last = offset;
        for (&length, &stride) in shape.iter().zip(&strides) {
            last = last.saturating_add(length.saturating_sub(1).saturating_mul(stride));
        }
        let wanted = last.saturating_add(1).saturating_mul(dtype.size);
        if wanted > bytes.len() && !shape.contains(&0) {
            // A shape that is absurd is reported as that, and not as a short file.
            super::count(&shape)?;
            let cause = format!("the shape {shape:?} needs {wanted} bytes, and has {}", bytes.len());
            return Err(Diagnostic::error(format!("the file is cut short: {cause}")));
        }
        Ok(Self { bytes, dtype, shape, strides, offset })
    }

    /// The same bytes, seen another way.
    pub(super) fn view(&self, shape: Vec<usize>, strides: Vec<usize>, offset: usize) -> Result<Self, Diagnostic> {
        Self::strided(self.bytes.clone(), self.dtype, shape, strides, offset)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn item(&self, index: usize) -> f64 {
        self.dtype.read(&self.bytes[index * self.dtype.size..][..self.dtype.size])
    }

    pub(super) fn only_number(&self) -> Option<f64> {
        self.shape.iter().all(|&length| length == 1).then(|| self.item(self.offset))
    }

    /// The numbers of an array with one axis, in full precision.
    pub(super) fn series(&self) -> Option<Vec<f64>> {
        let [length] = self.shape[..] else { return None };
        let items = (0..length).map(|index| self.item(self.offset + index * self.strides[0]));
        (length <= super::MOST_VALUES).then(|| items.collect())
    }

    /// Appends its numbers in row-major order.
    pub(super) fn append_to(&self, values: &mut Vec<f32>) {
        if !self.shape.contains(&0) {
            self.append_from(0, self.offset, values);
        }
    }

    fn append_from(&self, axis: usize, start: usize, values: &mut Vec<f32>) {
        let Some(&length) = self.shape.get(axis) else { return values.push(self.item(start) as f32) };
        let starts = (0..length).map(|index| start + index * self.strides[axis]);
        if axis + 1 == self.shape.len() {
            values.extend(starts.map(|index| self.item(index) as f32));
        } else {
            starts.for_each(|start| self.append_from(axis + 1, start, values));
        }
    }
}

impl From<Array> for Tensor {
    fn from(array: Array) -> Self {
        let bytes: Vec<u8> = array.values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let mut strides = vec![1_usize; array.shape.len()];
        for axis in (1..strides.len()).rev() {
            strides[axis - 1] = strides[axis].saturating_mul(array.shape[axis]);
        }
        let dtype = Dtype { size: 4, big_endian: false, number_from_bits: |bits| f32::from_bits(bits as u32).into() };
        Self { bytes: bytes.into(), dtype, shape: array.shape, strides, offset: 0 }
    }
}
