//! Spring bones as a VRM file declares them.

use glam::Vec3;

use crate::NodeId;

/// Makes a node swing. Its numbers are the VRM specification's, and its lengths are in the units of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Spring {
    /// The far end of its bone, in its own space.
    pub tail: Vec3,
    /// The speed at which the tail is drawn along the bone's rest direction.
    pub stiffness: f32,
    /// The share of its speed that the tail loses in a step.
    pub drag: f32,
    /// The velocity that is added in a step.
    pub gravity: Vec3,
    /// Of the ball at the tail.
    pub radius: f32,
    /// A node whose own motion makes nothing swing.
    pub center: Option<NodeId>,
    pub colliders: Vec<SpringCollider>,
}

/// A capsule in a node's space, or a sphere if its ends are the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpringCollider {
    pub node: NodeId,
    pub ends: [Vec3; 2],
    pub radius: f32,
}
