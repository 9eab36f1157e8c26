//! The ways that models write a rotation as numbers.

use std::fmt;

use glam::{Mat3, Quat, Vec3, Vec4};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    AxisAngle,
    /// As PyTorch3D has it.
    ScalarFirst,
    /// As SciPy has it.
    ScalarLast,
    /// The continuous 6D form of Zhou et al., as a matrix's first two rows: PyTorch3D, MDM and WHAM.
    TwoRows,
    /// Its first two columns, one after the other: HumanML3D.
    TwoColumns,
    /// Its first two columns, as a 3 × 2 matrix: SPIN and VIBE.
    ThreeByTwo,
    /// In rows.
    Matrix,
}

impl Encoding {
    /// Of those that have the same size, the commonest is first.
    pub const ALL: [Self; 7] = [
        Self::AxisAngle,
        Self::ScalarFirst,
        Self::ScalarLast,
        Self::TwoRows,
        Self::TwoColumns,
        Self::ThreeByTwo,
        Self::Matrix,
    ];

    /// How many numbers it takes.
    pub fn size(self) -> usize {
        match self {
            Self::AxisAngle => 3,
            Self::ScalarFirst | Self::ScalarLast => 4,
            Self::TwoRows | Self::TwoColumns | Self::ThreeByTwo => 6,
            Self::Matrix => 9,
        }
    }

    /// The rotation, which is NaN if there is none; and how far the numbers are from making a true one, from 0.
    pub fn decode(self, numbers: &[f32]) -> (Quat, f32) {
        let vector = |first: usize, step: usize| Vec3::from_array([0, 1, 2].map(|k| numbers[first + k * step]));
        let unit = |q: Vec4| (Quat::from_vec4(q / q.length()), (q.length() - 1.0).abs());
        match self {
            Self::AxisAngle if !vector(0, 1).length().is_finite() => (Quat::NAN, f32::NAN),
            Self::AxisAngle => (Quat::from_scaled_axis(vector(0, 1)), 0.0),
            Self::ScalarFirst => unit(vector(1, 1).extend(numbers[0])),
            Self::ScalarLast => unit(Vec4::from_slice(numbers)),
            Self::TwoRows => {
                let (transposed, defect) = gram_schmidt(vector(0, 1), vector(3, 1));
                (transposed.conjugate(), defect)
            }
            Self::TwoColumns => gram_schmidt(vector(0, 1), vector(3, 1)),
            Self::ThreeByTwo => gram_schmidt(vector(0, 2), vector(1, 2)),
            Self::Matrix => {
                let (rotation, defect) = gram_schmidt(vector(0, 3), vector(1, 3));
                (rotation, defect + (rotation * Vec3::Z).distance(vector(2, 3)))
            }
        }
    }
}

/// The rotation whose first two columns are these, once they are made unit and square to each other.
fn gram_schmidt(first: Vec3, second: Vec3) -> (Quat, f32) {
    let defect = (first.length() - 1.0).abs() + (second.length() - 1.0).abs() + first.dot(second).abs();
    let Some((x, z)) = first.try_normalize().zip(first.cross(second).try_normalize()) else {
        return (Quat::NAN, defect);
    };
    (Quat::from_mat3(&Mat3::from_cols(x, z.cross(x), z)).normalize(), defect)
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AxisAngle => "axis-angle",
            Self::ScalarFirst => "wxyz quaternion",
            Self::ScalarLast => "xyzw quaternion",
            Self::TwoRows => "6D (two rows)",
            Self::TwoColumns => "6D (two columns)",
            Self::ThreeByTwo => "6D (3 × 2)",
            Self::Matrix => "matrix",
        })
    }
}
