//! Featherstone's spatial algebra: six-dimensional velocities, forces and inertias. All are in world axes about one
//! origin, so none is transformed between links.

use std::ops::{Add, AddAssign, Mul, Sub};

use glam::{DMat3, DQuat, DVec3};

/// Axis times angle, the short way round, accurate for tiny angles too.
#[inline]
pub fn rotation_vector(rotation: DQuat) -> DVec3 {
    let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
    let sine = rotation.xyz().length();
    rotation.xyz() * if sine < 1e-9 { 2.0 } else { 2.0 * libm::atan2(sine, rotation.w) / sine }
}

/// A velocity (spin, and the speed of the point passing the origin) or a force (moment, and force).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spatial {
    pub angular: DVec3,
    pub linear: DVec3,
}

impl Spatial {
    pub const ZERO: Self = Self { angular: DVec3::ZERO, linear: DVec3::ZERO };

    /// A force applied at `arm` from the origin.
    #[inline]
    pub fn force_at(arm: DVec3, force: DVec3) -> Self {
        Self { angular: arm.cross(force), linear: force }
    }

    /// Of a velocity: that of the point at `arm` from the origin.
    #[inline]
    pub fn at(&self, arm: DVec3) -> DVec3 {
        self.linear + self.angular.cross(arm)
    }

    /// The power of a force on a velocity.
    #[inline]
    pub fn dot(&self, other: &Self) -> f64 {
        (self.angular * other.angular + self.linear * other.linear).element_sum()
    }

    /// The rate of change of a velocity that is carried along by this one.
    #[inline]
    pub fn cross_motion(&self, motion: &Self) -> Self {
        let linear = self.angular.cross(motion.linear) + self.linear.cross(motion.angular);
        Self { angular: self.angular.cross(motion.angular), linear }
    }

    /// The rate of change of a momentum that is carried along by this velocity.
    #[inline]
    pub fn cross_force(&self, force: &Self) -> Self {
        let angular = self.angular.cross(force.angular) + self.linear.cross(force.linear);
        Self { angular, linear: self.angular.cross(force.linear) }
    }
}

impl Add for Spatial {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { angular: self.angular + other.angular, linear: self.linear + other.linear }
    }
}

impl Sub for Spatial {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { angular: self.angular - other.angular, linear: self.linear - other.linear }
    }
}

impl AddAssign for Spatial {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Spatial {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self { angular: self.angular * factor, linear: self.linear * factor }
    }
}

/// Mass with its first and second moments about an origin, a form in which inertias add.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inertia {
    pub mass: f64,
    pub moment: DVec3,
    pub tensor: DMat3,
}

impl Inertia {
    pub const ZERO: Self = Self { mass: 0.0, moment: DVec3::ZERO, tensor: DMat3::ZERO };

    /// Of a body whose centre of mass is at `arm`, given its tensor about that centre.
    #[inline]
    pub fn new(mass: f64, arm: DVec3, central: DMat3) -> Self {
        let moment = arm * mass;
        let outer = DMat3::from_cols(moment * arm.x, moment * arm.y, moment * arm.z);
        Self { mass, moment, tensor: central + DMat3::from_diagonal(DVec3::splat(moment.dot(arm))) - outer }
    }

    pub fn center(&self) -> DVec3 {
        self.moment / self.mass
    }

    /// The tensor about the centre of mass.
    pub fn central(&self) -> DMat3 {
        self.tensor - Self::new(self.mass, self.center(), DMat3::ZERO).tensor
    }

    #[inline]
    pub fn momentum(&self, velocity: &Spatial) -> Spatial {
        Spatial {
            angular: self.tensor * velocity.angular + self.moment.cross(velocity.linear),
            linear: velocity.linear * self.mass + velocity.angular.cross(self.moment),
        }
    }
}

impl AddAssign for Inertia {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.mass += other.mass;
        self.moment += other.moment;
        self.tensor += other.tensor;
    }
}
