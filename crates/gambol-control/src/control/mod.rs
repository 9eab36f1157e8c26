//! Controllers: from sensors, through pose graphs and networks, to the commands of motors and muscles.
//!
//! A controller only writes [`Command`]s, and only for the actuators that `Figure::is_controllable` allows, so none
//! can push a floating figure from outside. Its expressions give angles in degrees, exactly as a file states them.

mod network;
mod pose_graph;
mod sensor;
mod supervisor;

pub use network::{Network, Neuron, Output};
pub use pose_graph::{Phase, PoseGraph, Target, Upright};
pub use sensor::{Senses, Sensor};
pub use supervisor::{Behavior, Controller, ControllerState, Destination, Exit, Skill};

/// What one motor or muscle is told for one step, in radians or metres.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Command {
    /// For a muscle, the fraction by which it shortens.
    pub target: f64,
    pub speed: f64,
    pub stiffness: f64,
    pub damping: f64,
    /// Added to the servo's force, before the motor's limit.
    pub force: f64,
}
