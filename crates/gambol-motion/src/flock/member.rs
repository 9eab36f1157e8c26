//! One member of a flock, and how it stands between two steps.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};

use super::Rules;

/// All that is simulated of one member. Each `*_before` is the value one step earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Member {
    /// Its number, which never changes, though its place among the members does.
    pub id: u32,
    /// On the ground for one that hops.
    pub position: Vec3,
    /// While it rests, the velocity it is tempted to take.
    pub velocity: Vec3,
    /// The unit vector that it faces along.
    pub heading: Vec3,
    /// The tangent of its lean to the left.
    pub lean: f32,
    /// How far through a hop it is, from 0 to 1; 0 on the ground.
    pub hop: f32,
    /// The length of its path so far.
    pub travelled: f32,
    pub resting: bool,
    pub(super) position_before: Vec3,
    pub(super) heading_before: Vec3,
    pub(super) lean_before: f32,
    pub(super) hop_before: f32,
}

/// A member at one moment. It faces along its own +Z.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    pub position: Vec3,
    pub rotation: Quat,
    pub speed: f32,
    pub travelled: f32,
}

impl Member {
    /// Radians that the nose rises on the way up, and dips on the way down.
    const HOP_PITCH: f32 = 0.3;

    pub fn new(id: u32, position: Vec3, velocity: Vec3) -> Self {
        let heading = velocity.normalize_or(Vec3::Z);
        Self { id, position, velocity, heading, position_before: position, heading_before: heading, ..Self::default() }
    }

    /// Where it was a share `along` of the way through the last step, which took `seconds`.
    pub fn placement(&self, rules: &Rules, along: f32, seconds: f32) -> Placement {
        let between = |before: f32, now: f32| before + (now - before) * along;
        let hop = between(self.hop_before, if self.hop < self.hop_before { self.hop + 1.0 } else { self.hop }).fract();
        let heading = self.heading_before.lerp(self.heading, along).normalize_or(self.heading);
        let left = Vec3::Y.cross(heading).normalize_or(Vec3::X);
        let level = Quat::from_rotation_axes(left, heading.cross(left), heading);
        let roll = Quat::from_rotation_z(-libm::atanf(between(self.lean_before, self.lean)));
        let pitch = Quat::from_rotation_x(-Self::HOP_PITCH * libm::sinf(TAU * hop));
        let stride = self.position.distance(self.position_before);
        let height = 4.0 * rules.traits(self.id).1 * hop * (1.0 - hop);
        Placement {
            position: self.position_before.lerp(self.position, along) + Vec3::Y * height,
            rotation: (level * roll * pitch).normalize(),
            speed: stride / seconds,
            travelled: self.travelled - stride * (1.0 - along),
        }
    }
}
