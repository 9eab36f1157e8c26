//! glTF nodes cannot shear, but two of them can: by the singular value decomposition, any matrix is
//! a rotation and a scale in a parent, and a rotation in its child.

use gambol_scene::Trs;
use gambol_scene::numerics::nearest_eigenvectors;
use glam::{Affine3A, DMat3, Mat3, Quat};

/// The cosine within which two columns are perpendicular, as far as single precision shows.
const PERPENDICULAR: f64 = 1e-6;

/// The parent's transform and the child's rotation. Of the many answers it gives the one whose rotation is
/// closest to `near`, so that a changing matrix gives steadily changing parts.
pub fn split_shear(matrix: &Affine3A, near: Quat) -> (Trs, Quat) {
    let linear = Mat3::from(matrix.matrix3).as_dmat3();
    let start = DMat3::from_quat(near.as_dquat().normalize()).transpose();
    // The eigenvectors of a matrix's Gram matrix are the turn that makes its columns perpendicular.
    // Its sign only decides which way two columns of one length are turned, by 45°.
    let gram = -(linear * start).transpose() * (linear * start);
    let turn = start * DMat3::from_cols_array_2d(&nearest_eigenvectors(gram.to_cols_array_2d(), PERPENDICULAR));
    let stretched = linear * turn;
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

    #[test]
    fn a_stretch_along_one_axis_leaves_the_turn_about_it_where_it_was() {
        let mut near = Quat::IDENTITY;
        for step in 0..200 {
            let turn = Quat::from_axis_angle(glam::Vec3::ONE.normalize(), 0.02 * step as f32);
            let matrix = Affine3A::from_scale(glam::vec3(1.0, 3.0, 1.0)) * Affine3A::from_quat(turn);
            let (outer, inner) = split_shear(&matrix, near);
            assert!((outer.matrix() * Affine3A::from_quat(inner)).abs_diff_eq(matrix, 1e-5));
            assert!(inner.angle_between(near) < 0.03, "step {step}");
            near = inner;
        }
    }
}
