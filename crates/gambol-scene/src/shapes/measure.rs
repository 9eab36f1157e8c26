//! Area, volume and closedness of a triangle mesh.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use crate::Geometry;

/// The total area of the triangles.
pub fn area(geometry: &Geometry) -> f64 {
    corners(geometry).map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
}

/// The volume that a watertight mesh encloses; negative if it is wound inwards.
pub fn volume(geometry: &Geometry) -> f64 {
    corners(geometry).map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
}

/// Whether every edge, known by its end positions, is used exactly once in each direction.
/// A mesh that is not watertight shows its back, so it wants a double-sided material.
pub fn is_watertight(geometry: &Geometry) -> bool {
    let (welded, _) = weld(&geometry.positions);
    let triangles = geometry.triangles().iter().map(|triangle| triangle.map(|corner| welded[corner as usize]));
    let mut edges: Vec<(u32, u32)> = triangles.flat_map(|[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
    edges.sort_unstable();
    let is_paired = |&(from, to): &(u32, u32)| edges.binary_search(&(to, from)).is_ok();
    !edges.is_empty() && edges.windows(2).all(|pair| pair[0] != pair[1]) && edges.iter().all(is_paired)
}

/// Numbers the distinct positions in order of appearance: each vertex's number, and each number's position.
pub(super) fn weld(positions: &[Vec3]) -> (Vec<u32>, Vec<Vec3>) {
    let mut seen = HashMap::with_capacity(positions.len());
    let mut distinct = Vec::new();
    let numbers = positions.iter().map(|&position| {
        // Adding zero turns -0 into +0.
        *seen.entry((position + 0.0).to_array().map(f32::to_bits)).or_insert_with(|| {
            distinct.push(position);
            distinct.len() as u32 - 1
        })
    });
    (numbers.collect(), distinct)
}

/// Unit normals, each the mean of the faces around it weighted by their angle there.
pub(super) fn smooth_normals(positions: &[Vec3], triangles: impl Iterator<Item = [u32; 3]>) -> Vec<Vec3> {
    let mut sums = vec![DVec3::ZERO; positions.len()];
    for triangle in triangles {
        let points = triangle.map(|corner| positions[corner as usize].as_dvec3());
        for k in 0..3 {
            let next = points[(k + 1) % 3] - points[k];
            let previous = points[(k + 2) % 3] - points[k];
            let normal = next.cross(previous);
            sums[triangle[k] as usize] += normal.normalize_or_zero() * libm::atan2(normal.length(), next.dot(previous));
        }
    }
    sums.into_iter().map(|sum| sum.normalize_or(DVec3::Y).as_vec3()).collect()
}

fn corners(geometry: &Geometry) -> impl Iterator<Item = [DVec3; 3]> + '_ {
    geometry.triangles().iter().map(|triangle| triangle.map(|corner| geometry.positions[corner as usize].as_dvec3()))
}
