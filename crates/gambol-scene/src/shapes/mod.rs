//! Meshers. Solids are centred on the origin with their axis along Y, wound outwards, and watertight:
//! vertices that are split for a crease or a seam keep bit-identical positions.
//!
//! Every function checks its arguments, and sizes are checked before anything is allocated.

mod builder;
mod checks;
mod curve;
mod field;
mod implicit;
mod measure;
mod outline;
mod polygon;
mod revolve;
mod solid;
mod surface;
mod sweep;
mod weights;

pub use checks::MAX_VERTICES;
pub use curve::{Curve, CurveFrame};
pub use field::{Combine, Field};
pub use implicit::implicit;
pub use measure::{area, is_watertight, volume};
pub use polygon::{lines, mesh, polygon};
pub use revolve::{capsule, cone, cylinder, lathe, sphere, torus};
pub use solid::{cuboid, plane};
pub use surface::{bezier_patch, surface};
pub use sweep::{sweep, tube};
pub use weights::{Bone, auto_skinned, auto_weights, bones, given_weights, split_long_edges};

/// Segments around a round shape, unless the user says otherwise.
pub const DEFAULT_SEGMENTS: u32 = 48;
/// Cells along the longest side of an implicit surface, unless the user says otherwise.
pub const DEFAULT_RESOLUTION: u32 = 64;

type Result<T> = std::result::Result<T, crate::Diagnostic>;
