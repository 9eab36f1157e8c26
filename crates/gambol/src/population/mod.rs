//! What flocks and particles share. A population is one node with many members, each shown as a copy of a prototype.

mod prototype;
mod solids;
mod strides;

pub(crate) use prototype::{MemberPose, OWN_VARIABLES, Prototype};
pub(crate) use solids::Solid;
pub(crate) use strides::Strides;
