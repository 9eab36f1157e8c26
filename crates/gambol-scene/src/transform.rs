//! A node's placement in its parent.

use glam::{Affine3A, Mat3A, Quat, Vec3};

/// Scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trs {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
}

impl Default for Trs {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Trs {
    pub const IDENTITY: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    pub fn from_translation(translation: Vec3) -> Self {
        Self { translation, ..Self::IDENTITY }
    }

    #[inline]
    pub fn matrix(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// Splits any matrix, dropping its shear. A mirror becomes a negative X scale, and an axis that
    /// is scaled to nothing takes the direction that the others leave.
    pub fn nearest(matrix: &Affine3A) -> Self {
        let m = matrix.matrix3;
        let mirror = if m.determinant() < 0.0 { -1.0 } else { 1.0 };
        let columns = [Vec3::from(m.x_axis) * mirror, m.y_axis.into(), m.z_axis.into()];
        let lengths = Vec3::from_array(columns.map(Vec3::length));
        let first = lengths.max_position();
        let (second, third) = ((first + 1) % 3, (first + 2) % 3);
        let mut axes = Vec3::AXES;
        if let Some(a) = columns[first].try_normalize() {
            let b = (columns[second].reject_from_normalized(a) + columns[third].cross(a)).try_normalize();
            let b = b.filter(|b| b.dot(a).abs() < 1e-3).unwrap_or_else(|| a.any_orthonormal_vector());
            axes[first] = a;
            axes[second] = b;
            axes[third] = a.cross(b);
        }
        Self {
            translation: matrix.translation.into(),
            rotation: Quat::from_rotation_axes(axes[0], axes[1], axes[2]).normalize(),
            scale: lengths * Vec3::new(mirror, 1.0, 1.0),
        }
    }

    /// Blends each part, turning the short way.
    pub fn lerp(&self, other: &Self, amount: f32) -> Self {
        Self {
            translation: self.translation.lerp(other.translation, amount),
            rotation: self.rotation.slerp(other.rotation, amount),
            scale: self.scale.lerp(other.scale, amount),
        }
    }
}

/// A local transform: separate parts, or a matrix where there is shear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Local {
    Trs(Trs),
    Matrix(Affine3A),
}

impl Default for Local {
    fn default() -> Self {
        Self::Trs(Trs::IDENTITY)
    }
}

impl From<Trs> for Local {
    fn from(trs: Trs) -> Self {
        Self::Trs(trs)
    }
}

impl Local {
    /// Separate parts if they reproduce the matrix to rounding error, and otherwise the matrix.
    pub fn from_matrix(matrix: Affine3A) -> Self {
        let trs = Trs::nearest(&matrix);
        let rebuilt = trs.matrix().matrix3;
        let exact = (0..3).all(|k| rebuilt.col(k).distance(matrix.matrix3.col(k)) <= 2e-6 * trs.scale[k].abs());
        if exact { Self::Trs(trs) } else { Self::Matrix(matrix) }
    }

    #[inline]
    pub fn matrix(&self) -> Affine3A {
        match self {
            Self::Trs(trs) => trs.matrix(),
            Self::Matrix(matrix) => *matrix,
        }
    }

    /// The parts, without any shear.
    #[inline]
    pub fn trs(&self) -> Trs {
        match self {
            Self::Trs(trs) => *trs,
            Self::Matrix(matrix) => Trs::nearest(matrix),
        }
    }

    /// The parts, for editing. Any shear is dropped.
    #[inline]
    pub fn trs_mut(&mut self) -> &mut Trs {
        if let Self::Matrix(matrix) = self {
            *self = Self::Trs(Trs::nearest(matrix));
        }
        match self {
            Self::Trs(trs) => trs,
            Self::Matrix(_) => unreachable!("replaced above"),
        }
    }
}

/// Carries normals, up to a positive factor: the inverse transpose, but defined for flattening scales too.
#[inline]
pub fn normal_matrix(m: &Mat3A) -> Mat3A {
    let cofactors = Mat3A::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis));
    if m.x_axis.dot(cofactors.x_axis) < 0.0 { -cofactors } else { cofactors }
}
