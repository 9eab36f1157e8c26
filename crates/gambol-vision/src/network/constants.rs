//! The constant tensors of a TensorFlow Lite file: 32- or 16-bit floats, dense or with their zeros left out.

use gambol_scene::Diagnostic;
use gambol_scene::numerics::from_half;

use super::flatbuffer::{Table, damaged};
use crate::Outcome;

// The schema's `TensorType`.
pub const FLOAT32: u8 = 0;
const FLOAT16: u8 = 1;

pub fn quantised() -> Diagnostic {
    Diagnostic::error("the model is quantised to integers, and only models of floats are run")
}

/// The numbers of a tensor of some `shape`, whose bytes are `data`.
pub fn floats(tensor: Table, shape: &[usize], data: &[u8]) -> Outcome<Vec<f32>> {
    let count = shape.iter().product();
    let stored: Vec<f32> = match tensor.byte(1)? {
        FLOAT32 => data.as_chunks().0.iter().take(count).map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        FLOAT16 => data.as_chunks().0.iter().take(count).map(|&bytes| from_half(u16::from_le_bytes(bytes))).collect(),
        _ => return Err(quantised()),
    };
    let values = match tensor.table(6)? {
        Some(sparsity) => densified(sparsity, shape, &stored)?,
        None => stored,
    };
    if values.len() == count && values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(damaged()) }
}

/// Unpacks compressed sparse rows, which is how pruned weights are stored: every axis is dense but the last.
fn densified(sparsity: Table, shape: &[usize], stored: &[f32]) -> Outcome<Vec<f32>> {
    let axes = sparsity.tables(2)?;
    let formats = axes.iter().map(|axis| axis.byte(0)).collect::<Outcome<Vec<u8>>>()?;
    let is_by_rows = formats.split_last().is_some_and(|(&last, rest)| last == 1 && rest.iter().all(|&it| it == 0));
    if !is_by_rows || axes.len() != shape.len() || !sparsity.naturals(0, 8)?.into_iter().eq(0..shape.len()) {
        return Err(Diagnostic::error("the model's weights are sparse in a layout that gambol does not read"));
    }
    let last = axes[axes.len() - 1];
    let (starts, columns) = (indices(last, 2)?, indices(last, 4)?);
    let mut dense = vec![0.0; shape.iter().product()];
    for (row, &[from, to]) in dense.chunks_exact_mut(shape[shape.len() - 1]).zip(starts.array_windows()) {
        let entries = columns.get(from..to).zip(stored.get(from..to)).ok_or_else(damaged)?;
        for (&column, &value) in entries.0.iter().zip(entries.1) {
            *row.get_mut(column).ok_or_else(damaged)? = value;
        }
    }
    Ok(dense)
}

/// A `SparseIndexVector`: a union whose first slot says how wide its integers are.
fn indices(axis: Table, slot: usize) -> Outcome<Vec<usize>> {
    let values = axis.table(slot + 1)?.ok_or_else(damaged)?;
    match axis.byte(slot)? {
        1 => values.naturals(0, super::limits::TENSOR),
        2 => Ok(values.vector(0)?.iter().map(|&bytes| u16::from_le_bytes(bytes).into()).collect()),
        3 => Ok(values.vector(0)?.iter().map(|&[byte]| byte.into()).collect()),
        _ => Err(damaged()),
    }
}
