//! Motion capture files: arrays of joints (NumPy, pickles, CSV, JSON) and optical markers (C3D, TRC).
//!
//! These readers give the numbers as they are. What they mean is worked out by their caller.

pub mod c3d;
pub mod csv;
pub mod data;
pub mod json;
pub mod npy;
mod pickle;
pub mod results;
pub mod sidecar;
pub(crate) mod table;
mod tensor;
pub mod trc;

use gambol_scene::Diagnostic;
use glam::Vec3;

/// The most numbers in one capture: over an hour of 50 joints at 120 frames a second.
pub const MOST_VALUES: usize = 1 << 26;
/// The most markers in one recording.
pub const MOST_MARKERS: usize = 512;

/// A tracker's confidence, from 0 to 1, under which it is guessing.
pub const LOW_CONFIDENCE: f32 = 0.1;

/// Numbers in row-major order. A missing one is NaN.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// An array of joints, and what its file says of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Joints {
    pub array: Array,
    /// One for each joint, or none.
    pub names: Vec<String>,
    pub rate: Option<f64>,
    /// How far apart the numbers of its frames are, if it numbers them.
    pub stride: Option<f64>,
    pub unit: Option<String>,
    /// Whether the format has a way to say "not seen", so that a NaN is a gap and not a fault.
    pub has_gaps: bool,
    pub remarks: Vec<Diagnostic>,
}

/// One path for each label, with NaN where the marker was not seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markers {
    pub labels: Vec<String>,
    pub paths: Vec<Vec<Vec3>>,
    pub rate: Option<f64>,
    pub metres_per_unit: Option<f32>,
    /// The axis that the file asks to have drawn upwards, such as `+Z`.
    pub screen_up: Option<String>,
    pub remarks: Vec<Diagnostic>,
}

/// How many numbers a shape holds, if that is within the limit.
fn count(shape: &[usize]) -> Result<usize, Diagnostic> {
    let total = shape.iter().try_fold(1_usize, |total, &length| total.checked_mul(length));
    let too_many = || Diagnostic::error(format!("the shape {shape:?} is over the limit of {MOST_VALUES} numbers"));
    total.filter(|&total| total <= MOST_VALUES).ok_or_else(too_many)
}

fn check_marker_count(markers: usize) -> Result<(), Diagnostic> {
    match markers {
        1..=MOST_MARKERS => Ok(()),
        _ => Err(Diagnostic::error(format!("the file has {markers} markers; from 1 to {MOST_MARKERS} can be read"))),
    }
}

/// The length of a unit given by its symbol or its name, of which some files keep only four letters.
fn metres_in(unit: &str) -> Option<f32> {
    let unit = unit.trim().trim_matches(['(', ')', '[', ']']).to_ascii_lowercase();
    let units =
        [("mm", "mill", 0.001), ("cm", "cent", 0.01), ("dm", "deci", 0.1), ("m", "met", 1.0), ("in", "inch", 0.0254)];
    units.into_iter().find(|(symbol, name, _)| unit == *symbol || unit.starts_with(name)).map(|(.., metres)| metres)
}

/// Capture programs write a marker that they lost as zeros, or as a huge number.
fn marker(point: Vec3) -> Vec3 {
    if point == Vec3::ZERO || !point.is_finite() || point.abs().max_element() >= 999_999.0 { Vec3::NAN } else { point }
}
