//! Ray queries: one bounding hierarchy for each geometry, shared by all its copies, under hierarchies
//! of placed models. Triangles are hit from either side; lines and points are never hit.

mod bvh;
mod scene;
mod triangles;

use glam::{Affine3A, Vec3};
pub use scene::{RayCache, RayScene};

use crate::{Part, normal_matrix};

/// The points `origin + t * direction` for `near <= t <= far`. The direction need not be of unit length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
    pub near: f32,
    pub far: f32,
}

impl Ray {
    /// A ray without an end.
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction, near: 0.0, far: f32::INFINITY }
    }

    pub fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    /// In lengths of the ray's direction.
    pub distance: f32,
    /// The caller's number for the placed model.
    pub id: usize,
    /// For a deformed mesh, a copy whose positions and normals are in the world.
    pub part: &'a Part,
    pub world_from_mesh: Affine3A,
    pub triangle: usize,
    /// The weights of the triangle's three corners.
    pub barycentrics: Vec3,
}

impl Hit<'_> {
    /// A vertex attribute of the part's geometry, at the hit.
    pub fn interpolate<T>(&self, attribute: &[T]) -> T
    where
        T: Copy + std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>,
    {
        let [a, b, c] = self.corners(attribute);
        a * self.barycentrics.x + b * self.barycentrics.y + c * self.barycentrics.z
    }

    /// The unit normal of the triangle's front, in the world.
    pub fn face_normal(&self) -> Vec3 {
        let [a, b, c] = self.corners(&self.part.geometry.positions);
        (normal_matrix(&self.world_from_mesh.matrix3) * (b - a).cross(c - a)).normalize_or(Vec3::Y)
    }

    fn corners<T: Copy>(&self, attribute: &[T]) -> [T; 3] {
        self.part.geometry.triangles()[self.triangle].map(|corner| attribute[corner as usize])
    }
}
