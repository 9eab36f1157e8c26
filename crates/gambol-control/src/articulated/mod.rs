//! Trees of rigid links in reduced coordinates: forward, inverse and hybrid dynamics.

mod dynamics;
mod kinematics;
mod mass_matrix;
mod mechanism;
mod spatial;

pub use dynamics::Dynamics;
pub use kinematics::Kinematics;
pub use mass_matrix::MassMatrix;
pub use mechanism::{Axis, Dof, Joint, Link, Mechanism};
pub use spatial::{Inertia, Spatial, rotation_vector};
