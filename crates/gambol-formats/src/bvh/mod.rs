//! Biovision hierarchies (BVH).

mod read;

pub(crate) use read::read;
mod write;

pub use write::{BvhJoint, write};
