//! Mends the normals that exporters leave as zero or NaN.

use gambol_scene::Geometry;
use glam::Vec3;

/// Gives each zero normal the area-weighted direction of the faces around its vertex, and each zero
/// tangent some direction across its normal. The geometry must be valid.
pub(crate) fn repaired(mut geometry: Geometry) -> Geometry {
    if geometry.normals.contains(&Vec3::ZERO) {
        let mut sums = vec![Vec3::ZERO; geometry.positions.len()];
        for triangle in geometry.triangles() {
            let [a, b, c] = triangle.map(|index| geometry.positions[index as usize]);
            triangle.iter().for_each(|&index| sums[index as usize] += (b - a).cross(c - a));
        }
        let broken = geometry.normals.iter_mut().zip(sums).filter(|(normal, _)| **normal == Vec3::ZERO);
        broken.for_each(|(normal, sum)| *normal = sum.normalize_or(Vec3::Y));
    }
    if geometry.normals.is_empty() {
        geometry.tangents.clear();
    }
    let broken =
        geometry.tangents.iter_mut().zip(&geometry.normals).filter(|(tangent, _)| tangent.truncate() == Vec3::ZERO);
    broken.for_each(|(tangent, normal)| *tangent = normal.any_orthonormal_vector().extend(1.0));
    geometry
}
