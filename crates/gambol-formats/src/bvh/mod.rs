//! Biovision hierarchies (BVH).

mod read;

pub(crate) use read::read;
