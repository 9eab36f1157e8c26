//! Rigid placements and velocities, in double precision.

use std::ops::{Add, Mul};

use glam::{Affine3A, DQuat, DVec3};

/// A rotation, then a translation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    pub position: DVec3,
    pub rotation: DQuat,
}

/// The velocity of a placement's origin, and its spin in radians a second, both in world axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Twist {
    pub linear: DVec3,
    pub angular: DVec3,
}

impl Placement {
    pub const IDENTITY: Self = Self::at(DVec3::ZERO);

    pub const fn at(position: DVec3) -> Self {
        Self { position, rotation: DQuat::IDENTITY }
    }

    /// The rigid part of a transform: its scale, mirror and shear are dropped.
    pub fn of(transform: &Affine3A) -> Self {
        let parts = gambol_scene::Trs::nearest(transform);
        Self { position: parts.translation.as_dvec3(), rotation: parts.rotation.as_dquat().normalize() }
    }

    pub fn matrix(&self) -> Affine3A {
        Affine3A::from_rotation_translation(self.rotation.as_quat(), self.position.as_vec3())
    }

    #[inline]
    pub fn point(&self, local: DVec3) -> DVec3 {
        self.rotation * local + self.position
    }

    #[inline]
    pub fn local_point(&self, world: DVec3) -> DVec3 {
        self.rotation.conjugate() * (world - self.position)
    }

    pub fn inverse(&self) -> Self {
        Self { position: self.local_point(DVec3::ZERO), rotation: self.rotation.conjugate() }
    }

    /// Where a steady twist takes it in `seconds`.
    pub fn advanced(&self, twist: Twist, seconds: f64) -> Self {
        let position = self.position + twist.linear * seconds;
        if twist.angular == DVec3::ZERO {
            return Self { position, ..*self };
        }
        Self { position, rotation: (DQuat::from_scaled_axis(twist.angular * seconds) * self.rotation).normalize() }
    }

    /// The steady twist that reaches `goal` in `seconds`, turning the short way.
    pub fn twist_to(&self, goal: &Self, seconds: f64) -> Twist {
        let turn = goal.rotation * self.rotation.conjugate();
        let sine = turn.xyz().length();
        let angle = 2.0 * libm::atan2(sine, turn.w.abs()) * turn.w.signum();
        let angular = if sine > 1e-14 { turn.xyz() * (angle / sine) } else { DVec3::ZERO };
        Twist { linear: (goal.position - self.position) / seconds, angular: angular / seconds }
    }

    pub fn lerp(&self, other: &Self, amount: f64) -> Self {
        Self {
            position: self.position.lerp(other.position, amount),
            rotation: self.rotation.lerp(other.rotation, amount),
        }
    }

    pub fn is_finite(&self) -> bool {
        self.position.is_finite() && self.rotation.is_finite()
    }
}

impl Mul for Placement {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Self) -> Self {
        Self { position: self.point(inner.position), rotation: self.rotation * inner.rotation }
    }
}

impl Add for Twist {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }
}

impl Mul<f64> for Twist {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }
}

impl Twist {
    /// The velocity of the point that lies `arm` from the origin.
    #[inline]
    pub fn at(&self, arm: DVec3) -> DVec3 {
        self.linear + self.angular.cross(arm)
    }

    /// A bound on the speed of every point within `radius` of the origin.
    pub fn top_speed(&self, radius: f64) -> f64 {
        self.linear.length() + self.angular.length() * radius
    }
}
