//! Rotations, held as unit quaternions. Conversions work in double precision.

use std::ops::Mul;

use glam::{DQuat, DVec3, EulerRot, Mat3, Quat, Vec3, Vec4};

use super::{Direction, Normal, Point, Vector};

/// The axes of three Euler angles. They compose in written order, as transforms do: `Xyz` is the
/// product `Rx * Ry * Rz`. For turns about fixed axes, reverse both the order and the angles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EulerOrder {
    /// About X, then the turned Y, then the twice-turned Z.
    Xyz,
    /// About X, then the turned Z, then the twice-turned Y.
    Xzy,
    /// About Y, then the turned X, then the twice-turned Z.
    Yxz,
    /// About Y, then the turned Z, then the twice-turned X.
    Yzx,
    /// About Z, then the turned X, then the twice-turned Y.
    Zxy,
    /// About Z, then the turned Y, then the twice-turned X.
    Zyx,
    /// About X, then the turned Y, then the twice-turned X.
    Xyx,
    /// About X, then the turned Z, then the twice-turned X.
    Xzx,
    /// About Y, then the turned X, then the twice-turned Y.
    Yxy,
    /// About Y, then the turned Z, then the twice-turned Y.
    Yzy,
    /// About Z, then the turned X, then the twice-turned Z.
    Zxz,
    /// About Z, then the turned Y, then the twice-turned Z.
    Zyz,
}

impl EulerOrder {
    /// All twelve.
    pub const ALL: [Self; 12] = [
        Self::Xyz,
        Self::Xzy,
        Self::Yxz,
        Self::Yzx,
        Self::Zxy,
        Self::Zyx,
        Self::Xyx,
        Self::Xzx,
        Self::Yxy,
        Self::Yzy,
        Self::Zxz,
        Self::Zyz,
    ];

    pub(crate) fn glam(self) -> EulerRot {
        match self {
            Self::Xyz => EulerRot::XYZ,
            Self::Xzy => EulerRot::XZY,
            Self::Yxz => EulerRot::YXZ,
            Self::Yzx => EulerRot::YZX,
            Self::Zxy => EulerRot::ZXY,
            Self::Zyx => EulerRot::ZYX,
            Self::Xyx => EulerRot::XYX,
            Self::Xzx => EulerRot::XZX,
            Self::Yxy => EulerRot::YXY,
            Self::Yzy => EulerRot::YZY,
            Self::Zxz => EulerRot::ZXZ,
            Self::Zyz => EulerRot::ZYZ,
        }
    }
}

/// A turn about the origin. Positive angles are anticlockwise, seen from the tip of the axis.
///
/// `a * b` turns by `b` first. `==` compares quaternions, so use [`Rotation::angle_to`] to compare turns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rotation(Quat);

impl Rotation {
    /// No turn.
    pub const IDENTITY: Self = Self(Quat::IDENTITY);

    /// A turn about X.
    pub fn x(degrees: f32) -> Self {
        Self::from_axis_angle(Direction::X, degrees)
    }

    /// A turn about Y.
    pub fn y(degrees: f32) -> Self {
        Self::from_axis_angle(Direction::Y, degrees)
    }

    /// A turn about Z.
    pub fn z(degrees: f32) -> Self {
        Self::from_axis_angle(Direction::Z, degrees)
    }

    /// A turn about any axis.
    pub fn from_axis_angle(axis: Direction, degrees: f32) -> Self {
        Self(DQuat::from_axis_angle(axis.glam().as_dvec3(), f64::from(degrees).to_radians()).as_quat())
    }

    /// The axis, and an angle from 0 to 180 degrees. With no turn, the axis is X.
    pub fn to_axis_angle(self) -> (Direction, f32) {
        let turn = self.0.as_dquat() * 1.0_f64.copysign(self.0.w.into());
        let degrees = 2.0 * libm::atan2(turn.xyz().length(), turn.w).to_degrees();
        (Direction::from_glam(turn.xyz().normalize_or(DVec3::X).as_vec3()), degrees as f32)
    }

    /// Three turns, the first angle being about the order's first axis.
    pub fn from_euler(order: EulerOrder, degrees: [f32; 3]) -> Self {
        let [a, b, c] = degrees.map(|angle| f64::from(angle).to_radians());
        Self(DQuat::from_euler(order.glam(), a, b, c).as_quat())
    }

    /// Angles that give this rotation. In gimbal lock many do, and this is one of them.
    pub fn to_euler(self, order: EulerOrder) -> [f32; 3] {
        <[f64; 3]>::from(self.0.as_dquat().normalize().to_euler(order.glam())).map(|angle| angle.to_degrees() as f32)
    }

    /// From `[x, y, z, w]` of any length; nothing if that is zero or not finite.
    pub fn from_quaternion(xyzw: impl Into<[f32; 4]>) -> Option<Self> {
        let unit = Vec4::from_array(xyzw.into()).as_dvec4().try_normalize()?;
        Some(Self(Quat::from_vec4(unit.as_vec4())))
    }

    /// The unit quaternion `[x, y, z, w]`.
    pub fn to_quaternion(self) -> [f32; 4] {
        self.0.to_array()
    }

    /// From the columns of a matrix; nothing if it scales or shears by over 0.1%, or mirrors.
    pub fn from_columns(columns: [[f32; 3]; 3]) -> Option<Self> {
        let matrix = Mat3::from_cols_array_2d(&columns);
        let is_rotation = (matrix.transpose() * matrix).abs_diff_eq(Mat3::IDENTITY, 2e-3) && matrix.determinant() > 0.0;
        is_rotation.then(|| Self(Quat::from_mat3(&matrix).normalize()))
    }

    /// The columns of its matrix: where it takes X, Y and Z.
    pub fn to_columns(self) -> [[f32; 3]; 3] {
        Mat3::from_quat(self.0).to_cols_array_2d()
    }

    /// The smallest turn that takes one direction to another.
    pub fn between(from: Direction, to: Direction) -> Self {
        let [from, to] = [from, to].map(|direction| direction.glam().as_dvec3().normalize());
        Self(DQuat::from_rotation_arc(from, to).as_quat())
    }

    /// Points -Z along `forward`, as cameras and lights face, with +Y as near to `up` as it can be.
    pub fn looking(forward: Direction, up: Direction) -> Self {
        let back = -forward.glam();
        let across = [up.glam(), -Vec3::Z, Vec3::Y].map(|up| up.cross(back));
        let right = across.into_iter().find(|right| right.length_squared() > 1e-10).unwrap_or(Vec3::X);
        let right = right.reject_from_normalized(back).normalize();
        Self(Quat::from_rotation_axes(right, back.cross(right), back).normalize())
    }

    /// The turn that undoes it.
    pub fn inverse(self) -> Self {
        Self(self.0.conjugate())
    }

    /// The degrees of the smallest turn from this rotation to another.
    pub fn angle_to(self, other: Self) -> f32 {
        (self.inverse() * other).to_axis_angle().1
    }

    /// Itself at 0 and `other` at 1, turning the short way at a steady rate.
    pub fn slerp(self, other: Self, amount: f32) -> Self {
        Self(self.0.as_dquat().slerp(other.0.as_dquat(), amount.into()).normalize().as_quat())
    }

    pub(crate) fn glam(self) -> Quat {
        self.0
    }

    pub(crate) fn from_glam(unit: Quat) -> Self {
        Self(unit)
    }
}

impl Mul for Rotation {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        Self((self.0 * first.0).normalize())
    }
}

macro_rules! turns {
    ($($name:ident),*) => {$(
        impl Mul<$name> for Rotation {
            type Output = $name;

            fn mul(self, value: $name) -> $name {
                $name::from_glam(self.0 * value.glam())
            }
        }
    )*};
}

turns!(Point, Vector, Direction, Normal);

impl From<Rotation> for [f32; 4] {
    fn from(rotation: Rotation) -> Self {
        rotation.to_quaternion()
    }
}

impl From<Rotation> for mint::Quaternion<f32> {
    fn from(rotation: Rotation) -> Self {
        rotation.to_quaternion().into()
    }
}
