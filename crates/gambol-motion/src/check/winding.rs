//! How deep a point is inside a mesh that may be open or have layers, by its generalised winding number.
//!
//! Far clusters of triangles count as dipoles, as in the fast winding numbers of Barill and others.

use std::f32::consts::PI;

use glam::Vec3A;

/// Triangles in a cluster.
const CLUSTER: usize = 32;
/// A cluster is a dipole from this many of its radii away.
const FAR: f32 = 2.0;

struct Cluster {
    centre: Vec3A,
    radius: f32,
    /// The sum of its triangles' areas times their normals.
    area: Vec3A,
}

pub(super) struct Solid {
    triangles: Vec<[Vec3A; 3]>,
    clusters: Vec<Cluster>,
}

/// Orders triangles so that each run of [`CLUSTER`] is compact, by splitting at medians.
pub(super) fn sort_into_clusters(triangles: &mut [[u32; 3]], positions: &[Vec3A]) {
    if triangles.len() <= CLUSTER {
        return;
    }
    let place = |corners: &[u32; 3]| positions[corners[0] as usize];
    let axis = gambol_scene::Aabb::of(triangles.iter().map(|corners| place(corners).into())).size().max_position();
    let middle = triangles.len().div_ceil(2 * CLUSTER) * CLUSTER;
    triangles.select_nth_unstable_by(middle, |a, b| place(a)[axis].total_cmp(&place(b)[axis]));
    let (first, second) = triangles.split_at_mut(middle);
    sort_into_clusters(first, positions);
    sort_into_clusters(second, positions);
}

impl Solid {
    pub fn new(triangles: &[[u32; 3]], positions: &[Vec3A]) -> Self {
        let triangles: Vec<[Vec3A; 3]> =
            triangles.iter().map(|corners| corners.map(|k| positions[k as usize])).collect();
        let cluster = |own: &[[Vec3A; 3]]| {
            let corners = own.as_flattened();
            let centre = corners.iter().sum::<Vec3A>() / corners.len() as f32;
            let radius = corners.iter().map(|corner| corner.distance_squared(centre)).fold(0.0, f32::max).sqrt();
            Cluster { centre, radius, area: own.iter().map(|&[a, b, c]| 0.5 * (b - a).cross(c - a)).sum() }
        };
        Self { clusters: triangles.chunks(CLUSTER).map(cluster).collect(), triangles }
    }

    /// About 1 inside and 0 outside, whichever way the triangles face.
    pub fn winding_number(&self, point: Vec3A) -> f32 {
        let mut solid_angle = 0.0;
        for (cluster, triangles) in self.clusters.iter().zip(self.triangles.chunks(CLUSTER)) {
            let offset = cluster.centre - point;
            let distance = offset.length();
            if distance > FAR * cluster.radius {
                solid_angle += offset.dot(cluster.area) / (distance * distance * distance);
                continue;
            }
            for triangle in triangles {
                // Van Oosterom and Strackee's formula.
                let [a, b, c] = triangle.map(|corner| (corner - point).normalize_or_zero());
                solid_angle += 2.0 * libm::atan2f(a.dot(b.cross(c)), 1.0 + a.dot(b) + b.dot(c) + c.dot(a));
            }
        }
        solid_angle.abs() / (4.0 * PI)
    }

    /// The distance to the nearest triangle.
    pub fn distance(&self, point: Vec3A) -> f32 {
        let mut nearest =
            self.clusters.iter().map(|own| own.centre.distance(point) + own.radius).fold(f32::MAX, f32::min);
        for (cluster, triangles) in self.clusters.iter().zip(self.triangles.chunks(CLUSTER)) {
            if cluster.centre.distance(point) - cluster.radius < nearest {
                nearest = triangles.iter().map(|triangle| distance_to(triangle, point)).fold(nearest, f32::min);
            }
        }
        nearest
    }
}

fn distance_to(triangle: &[Vec3A; 3], point: Vec3A) -> f32 {
    let [a, b, c] = triangle.map(|corner| corner - point);
    let normal = (b - a).cross(c - a).normalize_or_zero();
    let edges = [(a, b), (b, c), (c, a)];
    if edges.iter().all(|(from, to)| from.cross(*to).dot(normal) > 0.0) {
        return a.dot(normal).abs();
    }
    let to_edge = |(from, to): (Vec3A, Vec3A)| {
        let share = -from.dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE);
        from.lerp(to, share.clamp(0.0, 1.0)).length()
    };
    edges.into_iter().map(to_edge).fold(f32::MAX, f32::min)
}
