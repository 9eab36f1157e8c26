//! Motion capture files: arrays of joints (NumPy, CSV, JSON) and optical markers (C3D, TRC).
//!
//! These readers give the numbers as they are. What they mean is worked out by their caller.

pub mod c3d;
pub mod csv;
pub mod data;
pub mod json;
pub mod npy;
mod pickle;
pub mod sidecar;
mod table;
mod tensor;
pub mod trc;

use gambol_scene::Diagnostic;
use glam::Vec3;

/// The most numbers in one capture: over an hour of 50 joints at 120 frames a second.
pub const MOST_VALUES: usize = 1 << 26;
/// The most markers in one recording.
pub const MOST_MARKERS: usize = 512;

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
    /// Whether it is known to hold axis-angle rotations.
    pub is_pose: bool,
    /// The root's translation, for poses.
    pub travel: Option<Array>,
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

const POSITION_KEYS: [&str; 11] = [
    "joints",
    "positions",
    "joint_positions",
    "joints3d",
    "joints_3d",
    "keypoints3d",
    "keypoints_3d",
    "keypoints",
    "landmarks",
    "motion",
    "frames",
];
const RATE_KEYS: [&str; 6] = ["fps", "rate", "framerate", "frame_rate", "mocap_framerate", "mocap_frame_rate"];

impl Joints {
    /// An array, or a dictionary that holds one.
    pub fn from_data(data: &data::Data) -> Result<Self, Diagnostic> {
        let data::Data::Map(entries) = data else { return Ok(Self { array: data.array()?, ..Self::default() }) };
        let keys: Vec<String> = entries.iter().map(|(key, _)| key.to_string()).collect();
        Self::among(&keys, |index| entries[index].1.array())
    }

    /// Finds the joints among named arrays, as in an `.npz` file or a JSON object. `load` takes an index into `keys`.
    fn among(keys: &[String], mut load: impl FnMut(usize) -> Result<Array, Diagnostic>) -> Result<Self, Diagnostic> {
        let find =
            |wanted: &[&str]| wanted.iter().find_map(|name| keys.iter().position(|key| key.eq_ignore_ascii_case(name)));
        let mut load = |index: usize| load(index).map_err(|fault| fault.at(format!("\"{}\"", keys[index])));
        let rate = find(&RATE_KEYS).map(&mut load).transpose()?.and_then(|rate| rate.values.first().copied());
        let mut joints = Self { rate: rate.map(f64::from), ..Self::default() };
        let split = find(&["global_orient", "root_orient"]).zip(find(&["body_pose", "pose_body"]));
        let mut unreadable = None;
        let mut loaded = |index: usize| load(index).map_err(|fault| _ = unreadable.get_or_insert(fault)).ok();
        let positions = POSITION_KEYS
            .iter()
            .filter_map(|key| find(&[key]))
            .filter_map(&mut loaded)
            .find(|array| array.shape.len() > 1);
        if let Some(array) = positions {
            return Ok(Self { array, ..joints });
        }
        joints.array = match (find(&["poses", "pose", "smpl_poses"]), split) {
            (Some(poses), _) => load(poses)?,
            (None, Some((root, body))) => side_by_side(&load(root)?, &load(body)?)?,
            (None, None) => {
                let mut arrays = (0..keys.len()).filter_map(&mut loaded).filter(|array| array.shape.len() > 1);
                return match (arrays.next(), arrays.next()) {
                    (Some(array), None) => Ok(Self { array, ..joints }),
                    _ => Err(unreadable.unwrap_or_else(|| {
                        let listed = keys[..keys.len().min(12)].join(", ");
                        Diagnostic::error(format!("cannot tell which entry holds the joints, of: {listed}"))
                            .with_help("name positions \"joints\", or SMPL rotations \"poses\"")
                    })),
                };
            }
        };
        joints.travel = find(&["trans", "transl", "translation", "smpl_trans"]).map(load).transpose()?;
        Ok(Self { is_pose: true, ..joints })
    }
}

/// The root's rotation followed by the body's, in each frame.
fn side_by_side(root: &Array, body: &Array) -> Result<Array, Diagnostic> {
    let frames = root.values.len() / 3;
    if frames == 0 || body.values.is_empty() || !body.values.len().is_multiple_of(frames) {
        return Err(Diagnostic::error("the root's rotations and the body's do not cover the same frames"));
    }
    let width = body.values.len() / frames;
    let rows = root.values.chunks_exact(3).zip(body.values.chunks(width));
    Ok(Array { shape: vec![frames, 3 + width], values: rows.flat_map(|(a, b)| [a, b].concat()).collect() })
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
