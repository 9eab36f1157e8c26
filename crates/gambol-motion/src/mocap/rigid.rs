//! Least-squares rotations: between two sets of vectors (Horn, 1987), and as the mean of many.

use gambol_scene::numerics::symmetric_eigen;
use glam::{DMat3, Quat, Vec3};

/// The rotation that best turns the first vector of each pair onto the second. Longer vectors count for more.
pub(crate) fn best_rotation(pairs: impl IntoIterator<Item = (Vec3, Vec3)>) -> Quat {
    let sum = pairs.into_iter().fold(DMat3::ZERO, |sum, (from, to)| {
        let (from, to) = (from.as_dvec3(), to.as_dvec3());
        sum + DMat3::from_cols(to * from.x, to * from.y, to * from.z)
    });
    let [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = sum.to_cols_array_2d();
    let horn = [
        [xx - yy - zz, xy + yx, zx + xz, yz - zy],
        [xy + yx, yy - xx - zz, yz + zy, zx - xz],
        [zx + xz, yz + zy, zz - xx - yy, xy - yx],
        [yz - zy, zx - xz, xy - yx, xx + yy + zz],
    ];
    if sum.is_finite() {
        Quat::from_array(symmetric_eigen(horn)[3].1.map(|value| value as f32)).normalize()
    } else {
        Quat::NAN
    }
}

/// The rotation nearest to all of those that are known.
pub(super) fn mean_rotation(rotations: impl IntoIterator<Item = Quat>) -> Quat {
    let known = rotations.into_iter().filter(|rotation| rotation.is_finite());
    best_rotation(known.flat_map(|rotation| Vec3::AXES.map(|axis| (axis, rotation * axis))))
}

/// The shortest turn between two directions of any length; none if either is nothing.
pub(crate) fn swing(from: Vec3, to: Vec3) -> Quat {
    let (Some(from), Some(to)) = (from.try_normalize(), to.try_normalize()) else { return Quat::IDENTITY };
    // Unlike `from_rotation_arc`, this keeps turns of less than a milliradian.
    let halfway = from.cross(to).extend(1.0 + from.dot(to));
    Quat::from_vec4(if halfway.w > 1e-6 { halfway.normalize() } else { from.any_orthonormal_vector().extend(0.0) })
}

/// A rotation as its axis times its angle, the short way round.
pub(crate) fn rotation_vector(rotation: Quat) -> Vec3 {
    let axis = rotation.xyz() * rotation.w.signum();
    let sine = rotation.xyz().length();
    if sine < 1e-9 { Vec3::ZERO } else { axis * (2.0 * libm::atan2f(sine, rotation.w.abs()) / sine) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_any_rotation_from_two_vectors() {
        for angle in [0.0, 0.3, 2.0, std::f32::consts::PI] {
            let turn = Quat::from_axis_angle(Vec3::new(1.0, -2.0, 0.5).normalize(), angle);
            let found = best_rotation([Vec3::X, Vec3::new(0.3, 0.1, 0.0)].map(|v| (v, turn * v)));
            assert!(rotation_vector(found * turn.inverse()).length() < 1e-4, "{angle}");
        }
    }
}
