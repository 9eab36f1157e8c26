//! IK, retargeting, motion capture and procedural motion for gambol (internal: use the gambol crate).

pub mod humanoid;
mod rig;

pub use rig::Rig;
