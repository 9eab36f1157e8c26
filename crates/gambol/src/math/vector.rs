//! The four kinds of triple. They are separate types because a transform acts on each differently.

use std::ops::{Add, Div, Mul, Neg, Sub};

use glam::Vec3;

/// A displacement. Transforms turn and stretch it, but do not move it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector {
    /// To the right.
    pub x: f32,
    /// Upwards.
    pub y: f32,
    /// Towards a viewer who looks along -Z.
    pub z: f32,
}

/// A position.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// To the right.
    pub x: f32,
    /// Upwards.
    pub y: f32,
    /// Towards a viewer who looks along -Z.
    pub z: f32,
}

/// A vector of length 1, which keeps that length under any transform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Direction(Vec3);

/// A unit vector at right angles to a surface, which stays so under any transform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normal(Vec3);

macro_rules! coordinates {
    ($name:ident, $mint:ident) => {
        impl $name {
            /// From its coordinates.
            pub const fn new(x: f32, y: f32, z: f32) -> Self {
                Self { x, y, z }
            }

            /// Its coordinates.
            pub const fn to_array(self) -> [f32; 3] {
                [self.x, self.y, self.z]
            }

            /// Itself at 0, and `other` at 1.
            pub fn lerp(self, other: impl Into<Self>, amount: f32) -> Self {
                Self::from_glam(self.glam().lerp(other.into().glam(), amount))
            }

            pub(crate) fn glam(self) -> Vec3 {
                Vec3::new(self.x, self.y, self.z)
            }

            pub(crate) fn from_glam(value: Vec3) -> Self {
                Self::new(value.x, value.y, value.z)
            }
        }

        impl From<[f32; 3]> for $name {
            fn from([x, y, z]: [f32; 3]) -> Self {
                Self { x, y, z }
            }
        }

        impl From<$name> for [f32; 3] {
            fn from(value: $name) -> Self {
                value.to_array()
            }
        }

        impl From<mint::$mint<f32>> for $name {
            fn from(value: mint::$mint<f32>) -> Self {
                Self::new(value.x, value.y, value.z)
            }
        }

        impl From<$name> for mint::$mint<f32> {
            fn from(value: $name) -> Self {
                value.to_array().into()
            }
        }

        impl Add<Vector> for $name {
            type Output = Self;

            fn add(self, offset: Vector) -> Self {
                Self::from_glam(self.glam() + offset.glam())
            }
        }

        impl Sub<Vector> for $name {
            type Output = Self;

            fn sub(self, offset: Vector) -> Self {
                Self::from_glam(self.glam() - offset.glam())
            }
        }
    };
}

coordinates!(Vector, Vector3);
coordinates!(Point, Point3);

macro_rules! unit {
    ($name:ident) => {
        impl $name {
            /// Along +X.
            pub const X: Self = Self(Vec3::X);
            /// Along +Y.
            pub const Y: Self = Self(Vec3::Y);
            /// Along +Z.
            pub const Z: Self = Self(Vec3::Z);

            /// The way that a vector points; nothing if it is zero or not finite.
            pub fn new(vector: impl Into<Vector>) -> Option<Self> {
                // In double precision no finite length overflows or vanishes.
                vector.into().glam().as_dvec3().try_normalize().map(|unit| Self(unit.as_vec3()))
            }

            /// Its coordinates.
            pub const fn to_array(self) -> [f32; 3] {
                self.0.to_array()
            }

            pub(crate) fn glam(self) -> Vec3 {
                self.0
            }

            /// From a vector that is of unit length already.
            pub(crate) fn from_glam(unit: Vec3) -> Self {
                Self(unit)
            }
        }

        impl From<$name> for Vector {
            fn from(unit: $name) -> Self {
                Self::from_glam(unit.0)
            }
        }

        impl From<$name> for [f32; 3] {
            fn from(unit: $name) -> Self {
                unit.to_array()
            }
        }

        impl From<$name> for mint::Vector3<f32> {
            fn from(unit: $name) -> Self {
                unit.to_array().into()
            }
        }

        impl Neg for $name {
            type Output = Self;

            fn neg(self) -> Self {
                Self(-self.0)
            }
        }

        impl Mul<f32> for $name {
            type Output = Vector;

            fn mul(self, length: f32) -> Vector {
                Vector::from_glam(self.0 * length)
            }
        }
    };
}

unit!(Direction);
unit!(Normal);

impl Vector {
    /// No displacement.
    pub const ZERO: Self = Self::new(0.0, 0.0, 0.0);

    /// Its Euclidean length.
    pub fn length(self) -> f32 {
        self.glam().length()
    }

    /// The scalar product.
    pub fn dot(self, other: impl Into<Self>) -> f32 {
        self.glam().dot(other.into().glam())
    }

    /// The right-handed vector product.
    pub fn cross(self, other: impl Into<Self>) -> Self {
        Self::from_glam(self.glam().cross(other.into().glam()))
    }
}

impl Point {
    /// Where the axes meet.
    pub const ORIGIN: Self = Self::new(0.0, 0.0, 0.0);

    /// How far it is to another point.
    pub fn distance(self, other: impl Into<Self>) -> f32 {
        (self - other.into()).length()
    }
}

impl Sub for Point {
    type Output = Vector;

    fn sub(self, from: Self) -> Vector {
        Vector::from_glam(self.glam() - from.glam())
    }
}

impl Neg for Vector {
    type Output = Self;

    fn neg(self) -> Self {
        Self::from_glam(-self.glam())
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::from_glam(self.glam() * factor)
    }
}

impl Div<f32> for Vector {
    type Output = Self;

    fn div(self, divisor: f32) -> Self {
        Self::from_glam(self.glam() / divisor)
    }
}
