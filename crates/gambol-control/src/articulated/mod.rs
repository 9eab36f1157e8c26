//! Trees of rigid links in reduced coordinates: forward, inverse and hybrid dynamics.
//!
//! The algorithms are Featherstone's: recursive Newton-Euler for the bias forces, and the composite rigid body
//! algorithm for the mass matrix. In reduced coordinates a joint cannot come apart. The matrix is formed, which his
//! articulated body algorithm avoids, because contacts and implicit servos solve against its factor many times in a
//! step.

mod dynamics;
mod kinematics;
mod mass_matrix;
mod mechanism;
mod spatial;

pub use dynamics::Dynamics;
pub use kinematics::Kinematics;
pub use mass_matrix::MassMatrix;
pub use mechanism::{Axis, Dof, JointModel, Link, Mechanism};
pub use spatial::{Inertia, Spatial, rotation_vector};
