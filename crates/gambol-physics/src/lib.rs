//! Collision, rigid and soft bodies, cloth, articulated dynamics and control.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Units are metres, kilograms, seconds and radians. No result depends on the number of threads.

pub mod collision;
pub mod mesh;
pub mod penalty;
mod placement;
pub mod solid;

pub use mesh::Mesh;
pub use placement::{Placement, Twist};
