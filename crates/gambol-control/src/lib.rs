//! Figures that obey mechanics and take direction: articulated dynamics, controllers, learning and
//! spacetime constraints.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Units are metres, kilograms, seconds and radians, except that controllers are written in degrees.

pub mod articulated;
pub mod control;
pub mod figure;
pub mod learning;
pub mod simulation;
pub mod spacetime;
