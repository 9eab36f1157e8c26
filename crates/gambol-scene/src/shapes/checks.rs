//! Checks of the meshers' arguments, worded for users.

use std::ops::RangeInclusive;

use super::Result;
use crate::Diagnostic;

/// The most vertices that one shape may have.
pub const MAX_VERTICES: usize = 1 << 22;

pub(super) fn positive(what: &str, value: f32) -> Result<()> {
    ensure(value > 0.0 && value.is_finite(), || format!("{what} must be a finite number above 0, not {value}"))
}

pub(super) fn not_negative(what: &str, value: f32) -> Result<()> {
    ensure(value >= 0.0 && value.is_finite(), || format!("{what} must be a finite number, 0 or more, not {value}"))
}

pub(super) fn count(what: &str, value: usize, allowed: RangeInclusive<usize>) -> Result<()> {
    ensure(allowed.contains(&value), || {
        format!("{what} must be from {} to {}, not {value}", allowed.start(), allowed.end())
    })
}

pub(super) fn segments(value: u32) -> Result<()> {
    count("the number of segments", value as usize, 3..=1024)
}

pub(super) fn capsule(radius: f32, height: f32) -> Result<()> {
    ensure(height >= 2.0 * radius, || {
        format!("a capsule's height includes its round ends, so {height} is too little for a radius of {radius}")
    })
}

pub(super) fn vertices(rows: usize, columns: usize) -> Result<()> {
    let total = rows.saturating_mul(columns);
    ensure(total <= MAX_VERTICES, || format!("the shape would have {total} vertices, over the limit of {MAX_VERTICES}"))
}

pub(super) fn finite<T: Copy>(points: &[T], is_finite: fn(T) -> bool) -> Result<()> {
    match points.iter().position(|&point| !is_finite(point)) {
        Some(index) => Err(Diagnostic::error(format!("point {index} (counting from 0) is not finite"))),
        None => Ok(()),
    }
}

pub(super) fn ensure(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Diagnostic::error(message())) }
}
