//! Automatic rigging: from a humanoid's triangles to its joints, and from those to skin weights.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Both steps work in the body's own frame, where it stands along Y, faces +Z and has its left at +X,
//! and where the mesh is about one unit across. Lengths in constants are in that unit unless they say otherwise.

mod curve;
mod find;
mod frame;
mod joints;
mod solid;
mod surface;
mod weights;

pub use find::{Refusal, complete, find_joints, template};
pub use frame::up_and_forward;
pub use joints::{Joint, Joints, Side};
pub use surface::Surface;
pub use weights::{INFLUENCES, Weights, weights};
