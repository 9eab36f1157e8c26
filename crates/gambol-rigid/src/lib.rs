//! Rigid bodies and joints on Rapier, and colliders fitted to meshes.
//!
//! This crate is internal and has no stable API; use the `gambol` crate. It is the only one that sees Rapier, which
//! is slow to compile. Rapier runs on the calling thread, so no result depends on the number of threads.
//!
//! Rapier solves contacts and joints by sequential impulses in substeps, with warm starting and sleeping islands, which
//! is what lets tall stacks rest. Figures that need exact joints use `gambol-control`'s reduced coordinates instead.

mod convert;
mod fit;
mod joint;
mod tuning;
mod winding;
mod world;

pub use convert::{MassProperties, mass_properties};
pub use fit::{Fit, fit, hull};
pub use joint::{Drive, JointDesc, JointKind};
pub use world::{Hit, Layer, Mass, Mode, RigidBodyDesc, World};

/// A shape, and where it lies in its body.
pub type Collider = (gambol_physics::Placement, gambol_physics::solid::Shape);
