//! Collision queries, penalty contacts, soft bodies, cloth and spring bones.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Units are metres, kilograms, seconds and radians, in double precision. No result depends on the number of threads.

mod bearing;
pub mod blob;
pub mod buoyancy;
pub mod cloth;
pub mod collision;
mod creep;
pub mod display;
pub mod linkage;
pub mod mesh;
pub mod penalty;
mod placement;
mod proxy;
mod ridges;
mod scenery;
pub mod soft;
pub mod solid;
pub mod strands;

pub use bearing::Bearings;
pub use creep::CreepCorrection;
pub use mesh::Mesh;
pub use placement::{Placement, Twist};
pub use proxy::Proxies;
pub use scenery::{Reaction, Scenery, Stance};
