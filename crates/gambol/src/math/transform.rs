//! Affine transforms: any mixture of translation, rotation, scale, mirror and shear.

use std::ops::Mul;

use gambol_scene::{Trs, normal_matrix};
use glam::{Affine3A, DAffine3, Mat3A, Mat4, Vec3, Vec4};

use super::{Direction, Normal, Point, Rotation, Vector};

/// An affine map from one space to another. `a * b` applies `b` first.
///
/// It multiplies a [`Point`], a [`Vector`], a [`Direction`] or a [`Normal`], each by its own rule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transform(Affine3A);

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self = Self(Affine3A::IDENTITY);

    /// Moves by an offset.
    pub fn from_translation(offset: impl Into<Vector>) -> Self {
        Self(Affine3A::from_translation(offset.into().glam()))
    }

    /// Turns about the origin.
    pub fn from_rotation(rotation: Rotation) -> Self {
        Self(Affine3A::from_quat(rotation.glam()))
    }

    /// Stretches along each axis.
    pub fn from_scale(factors: impl Into<Vector>) -> Self {
        Self(Affine3A::from_scale(factors.into().glam()))
    }

    /// Scales, then turns, then moves.
    pub fn from_parts(translation: impl Into<Vector>, rotation: Rotation, scale: impl Into<Vector>) -> Self {
        let translation = translation.into().glam();
        let scale = scale.into().glam();
        Self(Trs { translation, rotation: rotation.glam(), scale }.matrix())
    }

    /// Stands at `eye` with -Z towards `target`; nothing if they are the same point.
    pub fn look_at(eye: impl Into<Point>, target: impl Into<Point>, up: Direction) -> Option<Self> {
        let eye = eye.into();
        let rotation = Rotation::looking(Direction::new(target.into() - eye)?, up);
        Some(Self::from_parts(eye - Point::ORIGIN, rotation, [1.0; 3]))
    }

    /// From the columns of a 4×4 matrix; nothing unless its last row is `0 0 0 1`.
    pub fn from_columns(columns: impl Into<[[f32; 4]; 4]>) -> Option<Self> {
        let matrix = Mat4::from_cols_array_2d(&columns.into());
        matrix.row(3).abs_diff_eq(Vec4::W, 1e-6).then(|| Self(Affine3A::from_mat4(matrix)))
    }

    /// The columns of its 4×4 matrix, of which the last is the translation.
    pub fn to_columns(self) -> [[f32; 4]; 4] {
        Mat4::from(self.0).to_cols_array_2d()
    }

    /// Where it takes the origin.
    pub fn position(self) -> Point {
        Point::from_glam(self.0.translation.into())
    }

    /// Its rotation; under shear, one that lies among its skewed axes.
    pub fn rotation(self) -> Rotation {
        Rotation::from_glam(Trs::nearest(&self.0).rotation)
    }

    /// The lengths of its axes. A mirror shows as a negative X.
    pub fn scale(self) -> Vector {
        Vector::from_glam(Trs::nearest(&self.0).scale)
    }

    /// The transform that undoes it; nothing if it flattens space.
    pub fn inverse(self) -> Option<Self> {
        Self::invert(&self.0.as_daffine3()).map(|inverse| Self(inverse.as_affine3a())).filter(|it| it.0.is_finite())
    }

    /// Itself at 0 and `other` at 1. Rotation goes the short way; position, scale and shear go linearly.
    pub fn interpolate(self, other: Self, amount: f32) -> Self {
        let [(from, from_stretch), (to, to_stretch)] =
            [self, other].map(|it| (it.rotation(), Mat3A::from_quat(it.rotation().inverse().glam()) * it.0.matrix3));
        let stretch = from_stretch * (1.0 - amount) + to_stretch * amount;
        Self(Affine3A {
            matrix3: Mat3A::from_quat(from.slerp(to, amount).glam()) * stretch,
            translation: self.0.translation.lerp(other.0.translation, amount),
        })
    }

    /// An inverse, unless the axes lie in one plane to within single precision.
    pub(crate) fn invert(matrix: &DAffine3) -> Option<DAffine3> {
        let m = matrix.matrix3;
        let upright_volume = m.x_axis.length() * m.y_axis.length() * m.z_axis.length();
        (m.determinant().abs() > 1e-9 * upright_volume).then(|| matrix.inverse())
    }

    pub(crate) fn glam(self) -> Affine3A {
        self.0
    }

    pub(crate) fn from_glam(matrix: Affine3A) -> Self {
        Self(matrix)
    }
}

impl From<Rotation> for Transform {
    fn from(rotation: Rotation) -> Self {
        Self::from_rotation(rotation)
    }
}

impl From<Transform> for [[f32; 4]; 4] {
    fn from(transform: Transform) -> Self {
        transform.to_columns()
    }
}

impl From<Transform> for mint::ColumnMatrix4<f32> {
    fn from(transform: Transform) -> Self {
        transform.to_columns().into()
    }
}

impl Mul for Transform {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        Self(self.0 * first.0)
    }
}

impl Mul<Point> for Transform {
    type Output = Point;

    fn mul(self, point: Point) -> Point {
        Point::from_glam(self.0.transform_point3(point.glam()))
    }
}

impl Mul<Vector> for Transform {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        Vector::from_glam(self.0.transform_vector3(vector.glam()))
    }
}

/// As a vector, brought back to length 1. A direction that is flattened to nothing stays as it was.
impl Mul<Direction> for Transform {
    type Output = Direction;

    fn mul(self, direction: Direction) -> Direction {
        Direction::new(self * Vector::from(direction)).unwrap_or(direction)
    }
}

/// By the inverse transpose. The normal of a surface that is flattened to a line stays as it was.
impl Mul<Normal> for Transform {
    type Output = Normal;

    fn mul(self, normal: Normal) -> Normal {
        let carried: Vec3 = normal_matrix(&self.0.matrix3) * normal.glam();
        Normal::new(Vector::from_glam(carried)).unwrap_or(normal)
    }
}
