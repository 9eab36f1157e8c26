//! glTF nodes cannot shear, but two of them can: by the singular value decomposition, any matrix is
//! a rotation and a scale in a parent, and a rotation in its child.

use gambol_scene::Trs;
use glam::{Affine3A, DMat3, DVec3, Mat3, Quat};

/// The parent's transform and the child's rotation. Of the many answers it gives the one whose rotation is
/// closest to `near`, so that a changing matrix gives steadily changing parts.
pub fn split_shear(matrix: &Affine3A, near: Quat) -> (Trs, Quat) {
    let mut turn = DMat3::from_quat(near.as_dquat().normalize()).transpose();
    let mut stretched = Mat3::from(matrix.matrix3).as_dmat3() * turn;
    // One-sided Jacobi: turn pairs of columns until all are perpendicular. Unlike an eigensolver, it can start from `near`.
    for (i, j) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(30) {
        let (a, b) = (stretched.col(i), stretched.col(j));
        // Between columns of equal length, rounding alone would choose the angle.
        if a.dot(b).abs() <= 1e-6 * a.length() * b.length() {
            continue;
        }
        let angle = 0.5 * libm::atan(2.0 * a.dot(b) / (a.length_squared() - b.length_squared()));
        let rotation = DMat3::from_axis_angle(DVec3::AXES[i].cross(DVec3::AXES[j]), angle);
        stretched *= rotation;
        turn *= rotation;
    }
    let outer = Affine3A { matrix3: stretched.as_mat3().into(), ..*matrix };
    (Trs::nearest(&outer), Quat::from_mat3(&turn.transpose().as_mat3()).normalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_nodes_reproduce_a_sheared_and_mirrored_matrix() {
        for mirror in [1.0, -1.0] {
            let matrix = Affine3A::from_cols_array(&[mirror, 0.2, 0.0, 0.9, 2.0, -0.3, 0.4, 0.1, 0.5, 7.0, 8.0, 9.0]);
            let (outer, inner) = split_shear(&matrix, Quat::IDENTITY);
            assert!((outer.matrix() * Affine3A::from_quat(inner)).abs_diff_eq(matrix, 1e-5));
        }
    }
}
