//! Vectors, rotations and inertias of eight rollouts at once, one in each lane.
//!
//! No operation is fused or approximated by the hardware, so every instruction set computes the same bits.

use std::ops::{Add, AddAssign, Mul, Sub};

pub use fearless_simd::prelude::*;
pub use fearless_simd_macros::simd;
use glam::{Quat, Vec3};

pub const LANES: usize = 8;

pub type Number<S> = fearless_simd::f32x8<S>;

#[derive(Clone, Copy)]
pub struct Vector<S: Simd> {
    pub x: Number<S>,
    pub y: Number<S>,
    pub z: Number<S>,
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self { x: Number::splat(simd, value.x), y: Number::splat(simd, value.y), z: Number::splat(simd, value.z) }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Number<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    #[inline(always)]
    pub fn length(self) -> Number<S> {
        self.dot(self).sqrt()
    }

    /// `other` in the lanes where `key` is below `bound`, and this in the rest.
    #[inline(always)]
    pub fn unless_below(self, key: Number<S>, bound: Number<S>, other: Self) -> Self {
        let mask = key.simd_lt(bound);
        Self { x: mask.select(other.x, self.x), y: mask.select(other.y, self.y), z: mask.select(other.z, self.z) }
    }

    #[inline(always)]
    pub fn parts(self) -> [Number<S>; 3] {
        [self.x, self.y, self.z]
    }
}

impl<S: Simd> Add for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl<S: Simd> AddAssign for Vector<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd> Sub for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl<S: Simd> Mul<Number<S>> for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Number<S>) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

impl<S: Simd> Mul<f32> for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

/// A unit quaternion.
#[derive(Clone, Copy)]
pub struct Rotation<S: Simd> {
    pub axis: Vector<S>,
    pub w: Number<S>,
}

impl<S: Simd> Rotation<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Quat) -> Self {
        Self { axis: Vector::splat(simd, value.xyz()), w: Number::splat(simd, value.w) }
    }

    /// The exponential of a rotation vector of up to about a radian, by its Taylor series.
    #[inline(always)]
    pub fn of_small(turn: Vector<S>) -> Self {
        let square = turn.dot(turn);
        Self { axis: turn * (0.5 - square * (1.0 / 48.0)), w: 1.0 - square * (0.125 - square * (1.0 / 384.0)) }
    }

    #[inline(always)]
    pub fn inverse(self) -> Self {
        Self { axis: self.axis * -1.0, w: self.w }
    }

    /// One step of Newton's method, which is enough for a quaternion that has drifted only by rounding.
    #[inline(always)]
    pub fn renormalized(self) -> Self {
        let factor = 1.5 - (self.axis.dot(self.axis) + self.w * self.w) * 0.5;
        Self { axis: self.axis * factor, w: self.w * factor }
    }

    /// Axis times angle, the short way round. The factor `2 acos(w) / sqrt(1 - w²)` is a fitted polynomial in `1 - w`,
    /// good to two thousandths.
    #[inline(always)]
    pub fn vector(self) -> Vector<S> {
        let lack = 1.0 - self.w.abs();
        let factor = 2.0 + lack * (0.695_691 + lack * (0.111_805 + lack * 0.329_828));
        self.axis * self.w.simd_lt(0.0).select(-factor, factor)
    }

    #[inline(always)]
    pub fn matrix(self) -> Matrix<S> {
        let Vector { x, y, z } = self.axis;
        let twice = self.axis + self.axis;
        let [xx, xy, xz] = (twice * x).parts();
        let [wx, wy, wz] = (twice * self.w).parts();
        let [yy, yz, zz] = [twice.y * y, twice.z * y, twice.z * z];
        Matrix([
            Vector { x: 1.0 - (yy + zz), y: xy + wz, z: xz - wy },
            Vector { x: xy - wz, y: 1.0 - (xx + zz), z: yz + wx },
            Vector { x: xz + wy, y: yz - wx, z: 1.0 - (xx + yy) },
        ])
    }
}

impl<S: Simd> Mul for Rotation<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, inner: Self) -> Self {
        Self {
            axis: inner.axis * self.w + self.axis * inner.w + self.axis.cross(inner.axis),
            w: self.w * inner.w - self.axis.dot(inner.axis),
        }
    }
}

/// By columns.
#[derive(Clone, Copy)]
pub struct Matrix<S: Simd>(pub [Vector<S>; 3]);

impl<S: Simd> Matrix<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: &glam::Mat3) -> Self {
        Self([Vector::splat(simd, value.x_axis), Vector::splat(simd, value.y_axis), Vector::splat(simd, value.z_axis)])
    }

    #[inline(always)]
    pub fn times(&self, v: Vector<S>) -> Vector<S> {
        self.0[0] * v.x + self.0[1] * v.y + self.0[2] * v.z
    }

    /// The product with a vector that is the same in every lane.
    #[inline(always)]
    pub fn times_shared(&self, v: Vec3) -> Vector<S> {
        self.0[0] * v.x + self.0[1] * v.y + self.0[2] * v.z
    }

    #[inline(always)]
    pub fn transposed(&self) -> Self {
        let [a, b, c] = self.0;
        Self([Vector { x: a.x, y: b.x, z: c.x }, Vector { x: a.y, y: b.y, z: c.y }, Vector { x: a.z, y: b.z, z: c.z }])
    }
}

/// A symmetric matrix.
#[derive(Clone, Copy)]
pub struct Symmetric<S: Simd> {
    pub diagonal: Vector<S>,
    /// The entries yz, xz and xy.
    pub off: Vector<S>,
}

impl<S: Simd> Symmetric<S> {
    /// `a bᵀ`, for parallel vectors.
    #[inline(always)]
    pub fn outer(a: Vector<S>, b: Vector<S>) -> Self {
        Self {
            diagonal: Vector { x: a.x * b.x, y: a.y * b.y, z: a.z * b.z },
            off: Vector { x: a.y * b.z, y: a.x * b.z, z: a.x * b.y },
        }
    }

    /// The upper triangle of a matrix.
    #[inline(always)]
    pub fn of(Matrix([a, b, c]): Matrix<S>) -> Self {
        Self { diagonal: Vector { x: a.x, y: b.y, z: c.z }, off: Vector { x: c.y, y: c.x, z: b.x } }
    }

    #[inline(always)]
    pub fn matrix(&self) -> Matrix<S> {
        let Self { diagonal, off } = *self;
        Matrix([
            Vector { x: diagonal.x, y: off.z, z: off.y },
            Vector { x: off.z, y: diagonal.y, z: off.x },
            Vector { x: off.y, y: off.x, z: diagonal.z },
        ])
    }

    #[inline(always)]
    pub fn times(&self, v: Vector<S>) -> Vector<S> {
        self.matrix().times(v)
    }

    /// By its cofactors.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let [a, b, c] = self.matrix().0;
        let first = b.cross(c);
        let scale = 1.0 / a.dot(first);
        Self::of(Matrix([first * scale, c.cross(a) * scale, a.cross(b) * scale]))
    }
}

impl<S: Simd> Add for Symmetric<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { diagonal: self.diagonal + other.diagonal, off: self.off + other.off }
    }
}

impl<S: Simd> Sub for Symmetric<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { diagonal: self.diagonal - other.diagonal, off: self.off - other.off }
    }
}
