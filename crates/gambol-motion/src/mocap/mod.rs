//! Motion capture: from the paths of joints or markers to a skeleton with fixed bones and keyed rotations.
//!
//! A fitted human has conventional joint names and stands in a T-pose, facing +Z, with Y up.

mod axes;
mod body;
mod encoding;
mod features;
mod fit;
mod joint_data;
mod knees;
pub mod markers;
pub(crate) mod path;
mod preset;
pub(crate) mod rigid;
mod skeleton;
pub mod smpl;
mod template;
pub mod to_smpl;
mod twist;
pub(crate) mod up;

pub use axes::Axes;
pub use body::{BodyPaths, stray_details};
pub use encoding::Encoding;
pub use features::Features;
pub use fit::{fit, measure_offsets};
pub use joint_data::{Floor, JointData};
pub use path::{Path, UNKNOWN, bridge_gaps, hold_ends};
pub use preset::{Form, Packed, Preset};
pub use skeleton::{Motion, Residual, SkeletonJoint, scene_of_people};
pub use template::{Landmark, landmark};
pub use up::Up;
