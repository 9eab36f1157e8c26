//! Supplies the normals that files leave out, or leave as zero or NaN.

use std::ops::Range;

use gambol_scene::{Geometry, Morph};
use glam::{Quat, Vec3};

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

/// A normal for each corner of some polygons, smooth across edges that bend by less than 50°.
/// `corners` holds each corner's vertex, and each face is a range of it.
pub(crate) fn creased(positions: &[Vec3], corners: &[u32], faces: impl Iterator<Item = Range<usize>>) -> Vec<Vec3> {
    const COS_CREASE: f32 = 0.643;
    /// Around a vertex with more faces than this, comparing every pair would be slow, and all blend.
    const MOST_FACES: usize = 64;
    let position = |corner: usize| positions.get(corners[corner] as usize).copied().unwrap_or_default();
    let mut areas = vec![Vec3::ZERO; corners.len()];
    for face in faces {
        let fan = (face.start + 2..face.end)
            .map(|k| (position(k - 1) - position(face.start)).cross(position(k) - position(face.start)));
        let area = fan.sum();
        areas[face].fill(area);
    }
    let facing: Vec<Vec3> = areas.iter().map(|area| area.normalize_or_zero()).collect();
    let mut order: Vec<usize> = (0..corners.len()).collect();
    order.sort_by_key(|&corner| corners[corner]);
    let mut normals = vec![Vec3::ZERO; corners.len()];
    for around in order.chunk_by(|&a, &b| corners[a] == corners[b]) {
        let all: Vec3 = around.iter().map(|&corner| areas[corner]).sum();
        for &corner in around {
            let alike = around.iter().filter(|&&other| facing[other].dot(facing[corner]) > COS_CREASE);
            let sum = if around.len() > MOST_FACES { all } else { alike.map(|&other| areas[other]).sum() };
            normals[corner] = sum.normalize_or_zero();
        }
    }
    normals
}

/// Gives morph targets the normals that their change of shape implies. Vertices with the same
/// `origin` were split from one, and turn together.
pub(crate) fn with_morph_normals(mut geometry: Geometry, origins: &[usize]) -> Geometry {
    if geometry.normals.is_empty() || geometry.morphs.is_empty() {
        return geometry;
    }
    let smooth = |offsets: &[Vec3]| {
        let mut sums = vec![Vec3::ZERO; origins.iter().max().map_or(0, |last| last + 1)];
        for triangle in geometry.triangles() {
            let [a, b, c] =
                triangle.map(|k| geometry.positions[k as usize] + offsets.get(k as usize).copied().unwrap_or_default());
            triangle.iter().for_each(|&k| sums[origins[k as usize]] += (b - a).cross(c - a));
        }
        sums
    };
    let rest = smooth(&[]);
    let turned = |morph: &Morph| {
        let moved = smooth(&morph.positions);
        let turns =
            origins.iter().map(|&k| Some(Quat::from_rotation_arc(rest[k].try_normalize()?, moved[k].try_normalize()?)));
        turns
            .zip(&geometry.normals)
            .map(|(turn, &normal)| turn.map_or(Vec3::ZERO, |turn| turn * normal - normal))
            .collect()
    };
    let normals: Vec<Vec<Vec3>> = geometry.morphs.iter().map(turned).collect();
    geometry.morphs.iter_mut().zip(normals).for_each(|(morph, normals)| morph.normals = normals);
    geometry
}
