//! IK, retargeting, motion capture and procedural motion for gambol (internal: use the gambol crate).

pub mod check;
pub mod clips;
mod drape;
pub mod humanoid;
pub mod ik;
pub mod jointed;
pub mod lifting;
pub mod metrics;
pub mod mocap;
pub mod painting;
pub mod quadruped;
pub mod retarget;
mod rig;
mod surface;

pub use rig::Rig;

pub mod flock;
mod obstacle;
pub mod packed;
pub mod particles;

pub use gambol_scene::numerics::{Random, Span};
pub use obstacle::{Collider, Obstacle};
