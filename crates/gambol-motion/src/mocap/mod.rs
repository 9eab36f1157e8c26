//! Motion capture: from the paths of joints or markers to a skeleton with fixed bones and keyed rotations.
//!
//! A fitted human has conventional joint names and stands in a T-pose, facing +Z, with Y up.

mod axes;
mod body;
mod fit;
pub mod markers;
pub(crate) mod path;
mod preset;
pub(crate) mod rigid;
mod skeleton;
pub mod smpl;
mod template;
mod twist;

pub use axes::{Axes, Up};
pub use body::Body;
pub use fit::{fit, measure_offsets};
pub use path::{Path, UNKNOWN, bridge_gaps, hold_ends};
pub use preset::Preset;
pub use skeleton::{Joint, Motion, Residual};
pub use template::{Landmark, landmark};
