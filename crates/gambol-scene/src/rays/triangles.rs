//! One geometry's triangles under a hierarchy, tested by Woop, Benthin and Wald's watertight method:
//! no ray slips between triangles that share an edge.

use std::ops::ControlFlow;

use glam::{Vec2, Vec3};

use super::Ray;
use super::bvh::Bvh;
use crate::{Aabb, Geometry};

#[derive(Debug)]
pub(super) struct Triangles {
    pub bvh: Bvh,
    /// In the order of the leaves, each with its number in the geometry.
    corners: Vec<([[f32; 3]; 3], u32)>,
}

impl Triangles {
    pub fn new(geometry: &Geometry) -> Self {
        let corners = |triangle: &[u32; 3]| triangle.map(|corner| geometry.positions[corner as usize]);
        let (bvh, order) = Bvh::new(geometry.triangles().iter().map(|triangle| Aabb::of(corners(triangle))), 3);
        let ordered = order.into_iter().map(|k| (corners(&geometry.triangles()[k as usize]).map(Into::into), k));
        Self { bvh, corners: ordered.collect() }
    }

    /// Calls `found` with the distance, number and barycentrics of each triangle hit before `far`.
    #[inline]
    pub fn traverse(
        &self,
        ray: &Ray,
        far: &mut f32,
        mut found: impl FnMut(f32, usize, Vec3, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let sheared = Sheared::new(ray);
        self.bvh.traverse(ray, far, |leaf, far| {
            for (corners, number) in &self.corners[leaf] {
                if let Some((distance, weights)) =
                    sheared.intersect(corners).filter(|hit| hit.0 >= ray.near && hit.0 <= *far)
                {
                    found(distance, *number as usize, weights, far)?;
                }
            }
            ControlFlow::Continue(())
        })
    }
}

/// The shear that takes a ray to the Z axis.
struct Sheared {
    axes: [usize; 3],
    origin: Vec3,
    slope: Vec2,
    scale: f32,
}

impl Sheared {
    #[inline]
    fn new(ray: &Ray) -> Self {
        let along = ray.direction.abs().max_position();
        let axes = [(along + 1) % 3, (along + 2) % 3, along];
        let [origin, direction] = [ray.origin, ray.direction].map(|v| Vec3::from_array(axes.map(|axis| v[axis])));
        Self { axes, origin, slope: direction.truncate() / direction.z, scale: direction.z.recip() }
    }

    #[inline]
    fn intersect(&self, corners: &[[f32; 3]; 3]) -> Option<(f32, Vec3)> {
        let project = |corner: &[f32; 3]| {
            let offset = Vec3::new(corner[self.axes[0]], corner[self.axes[1]], corner[self.axes[2]]) - self.origin;
            ((offset.truncate() - self.slope * offset.z).as_dvec2(), offset.z)
        };
        let (a, b, c) = (project(&corners[0]), project(&corners[1]), project(&corners[2]));
        // Products of singles are exact in double precision, so these signs are exact.
        let (u, v, w) = (b.0.perp_dot(c.0), c.0.perp_dot(a.0), a.0.perp_dot(b.0));
        if ((u < 0.0) | (v < 0.0) | (w < 0.0)) & ((u > 0.0) | (v > 0.0) | (w > 0.0)) || u + v + w == 0.0 {
            return None;
        }
        let weights = (glam::DVec3::new(u, v, w) / (u + v + w)).as_vec3();
        Some((weights.dot(Vec3::new(a.1, b.1, c.1)) * self.scale, weights))
    }
}
