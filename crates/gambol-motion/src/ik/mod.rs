//! Inverse kinematics, in double precision. Every solver is a pure function of its arguments, so a
//! frame never depends on the one before it.

mod aim;
mod linkage;
pub mod planting;
pub mod posing;
mod solver;
mod two_bone;

pub use aim::aim;
pub use linkage::{Freedom, Linkage, Motion};
pub use solver::{Goal, Residual, Solver};
pub use two_bone::{Bend, Limb, Reach};
