//! Inverse kinematics, in double precision. Every solver is a pure function of its arguments, so a
//! frame never depends on the one before it.

mod aim;
mod joint;
mod linkage;
pub mod planting;
pub mod posing;
mod solver;
mod two_bone;
mod whole_body;

pub use aim::aim;
pub use joint::{Coupling, DeclaredJoint, DeclaredJoints, JointAxis};
pub use linkage::{Freedom, Linkage, Motion};
pub use solver::{Goal, Residual, Solver};
pub use two_bone::{Bend, Limb, Reach};
pub use whole_body::{Task, Variable, WholeBody};
