//! Sixteen points, directions or colours.

use std::ops::{Add, Mul, Neg, Sub};

use glam::{Affine3A, Mat3A, Vec3};

use super::*;

#[derive(Clone, Copy)]
pub struct V3<S: Simd> {
    pub x: F<S>,
    pub y: F<S>,
    pub z: F<S>,
}

/// Builds a vector by evaluating one expression for each axis.
macro_rules! each_axis {
    ($($name:ident = $from:expr),+ => $value:expr) => {
        V3 {
            x: { $(let $name = $from.x;)+ $value },
            y: { $(let $name = $from.y;)+ $value },
            z: { $(let $name = $from.z;)+ $value },
        }
    };
}

impl<S: Simd> V3<S> {
    #[inline(always)]
    pub fn new(x: F<S>, y: F<S>, z: F<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: impl Into<Vec3>) -> Self {
        let value = value.into();
        each_axis!(a = value => F::splat(simd, a))
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Vec3::ZERO)
    }

    #[inline(always)]
    pub fn grey(value: F<S>) -> Self {
        Self::new(value, value, value)
    }

    /// Sixteen vertices from three planes.
    #[inline(always)]
    pub fn load(simd: S, planes: &[Plane], packet: usize) -> Self {
        Self::new(planes[0][packet].load(simd), planes[1][packet].load(simd), planes[2][packet].load(simd))
    }

    #[inline(always)]
    pub fn store(self, planes: &mut [Plane], packet: usize) {
        planes[0][packet] = Floats::of(self.x);
        planes[1][packet] = Floats::of(self.y);
        planes[2][packet] = Floats::of(self.z);
    }

    #[inline(always)]
    pub fn lookup(planes: &[Plane], index: I<S>) -> Self {
        Self::new(lookup(&planes[0], index), lookup(&planes[1], index), lookup(&planes[2], index))
    }

    #[inline(always)]
    pub fn gather(table: &[Vec3], index: I<S>) -> Self {
        let table = bytemuck::cast_slice(table);
        let first = index * 3;
        Self::new(gather_floats(table, first), gather_floats(table, first + 1), gather_floats(table, first + 2))
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> F<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// The dot product with one vector.
    #[inline(always)]
    pub fn along(self, axis: Vec3) -> F<S> {
        self.x * axis.x + self.y * axis.y + self.z * axis.z
    }

    #[inline(always)]
    pub fn cross(self, o: Self) -> Self {
        Self::new(self.y * o.z - self.z * o.y, self.z * o.x - self.x * o.z, self.x * o.y - self.y * o.x)
    }

    #[inline(always)]
    pub fn length(self) -> F<S> {
        self.dot(self).sqrt()
    }

    /// Zero stays zero.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * (1.0 / self.length().max(1e-30))
    }

    /// Mirrored in the plane with this unit normal.
    #[inline(always)]
    pub fn reflected(self, normal: Self) -> Self {
        self - normal * (2.0 * self.dot(normal))
    }

    #[inline(always)]
    pub fn rotated(self, m: &Mat3A) -> Self {
        each_axis!(a = m.x_axis, b = m.y_axis, c = m.z_axis => self.x * a + self.y * b + self.z * c)
    }

    #[inline(always)]
    pub fn transformed(self, m: &Affine3A) -> Self {
        self.rotated(&m.matrix3) + Vec3::from(m.translation)
    }

    /// `other` where the mask is set, and this elsewhere.
    #[inline(always)]
    pub fn unless(self, mask: Mask<S>, other: Self) -> Self {
        each_axis!(a = self, b = other => mask.select(b, a))
    }

    #[inline(always)]
    pub fn mix(self, other: Self, amount: F<S>) -> Self {
        each_axis!(a = self, b = other => mix(a, b, amount))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        each_axis!(a = self, b = other => a.min(b))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        each_axis!(a = self, b = other => a.max(b))
    }

    #[inline(always)]
    pub fn saturated(self) -> Self {
        each_axis!(a = self => saturate(a))
    }

    /// One minus each component.
    #[inline(always)]
    pub fn complement(self) -> Self {
        each_axis!(a = self => 1.0 - a)
    }

    #[inline(always)]
    pub fn mean(self) -> F<S> {
        (self.x + self.y + self.z) * (1.0 / 3.0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<S: Simd> $trait for V3<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each_axis!(a = self, b = other => a.$method(b))
            }
        }

        impl<S: Simd> $trait<Vec3> for V3<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Vec3) -> Self {
                each_axis!(a = self, b = other => a.$method(b))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul);

impl<S: Simd> Mul<F<S>> for V3<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: F<S>) -> Self {
        each_axis!(a = self => a * factor)
    }
}

impl<S: Simd> Mul<f32> for V3<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        each_axis!(a = self => a * factor)
    }
}

impl<S: Simd> Neg for V3<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        each_axis!(a = self => -a)
    }
}
