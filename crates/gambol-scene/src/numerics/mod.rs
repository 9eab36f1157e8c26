//! The numerical routines that several solvers share.
//!
//! They are written here, and not taken from a library, because each fixes its order of operations: poses and stored
//! training checkpoints depend on every bit.

mod band_matrix;
mod eigen;
mod half;
mod random;

pub use band_matrix::{BandMatrix, dot};
pub use eigen::{nearest_eigenvectors, symmetric_eigen};
pub use half::from_half;
pub use random::{Random, Span};
