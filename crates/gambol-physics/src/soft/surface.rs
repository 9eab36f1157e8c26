//! The drawn surface of a jelly as its lattice carries it, and the part of it that is nearest to a point.
//!
//! The nearest triangle is found once a step in a refitted hierarchy, and then followed from neighbour to neighbour.

use glam::DVec3;

use super::Embedded;
use crate::collision::closest::{between_segments, blend, on_triangle};
use crate::collision::{Box3, Tree};
use crate::mesh::{area_normal, gather};
use crate::solid::Surface;

/// The share by which a triangle that a point is beside seems further off. Of two that share the nearest edge, the one
/// that faces the point more squarely then wins, and tells inside from outside.
const TIE_BREAK: f64 = 1e-6;
/// A point that is behind a triangle's plane is inside only if its offset is within this cosine (73°) of the normal.
const SQUARELY_BEHIND: f64 = 0.3;

#[derive(Clone, Debug)]
pub(super) struct JellySurface {
    pub points: Vec<SurfacePoint>,
    pub triangles: Vec<[u32; 3]>,
    /// For each point, the triangles that meet there.
    fans: Vec<Vec<u32>>,
    /// For each triangle, its edges that stand out between the probes.
    creases: Vec<Vec<[u32; 2]>>,
    /// Of the triangles at rest.
    tree: Tree<Box3>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SurfacePoint {
    pub at: Embedded,
    pub cell: usize,
    /// As a probe here would have them.
    pub mass: f64,
    pub stiffness: f64,
}

/// The point of a triangle that is nearest to some other.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Nearest {
    pub triangle: usize,
    pub weights: [f64; 3],
    /// From there to the other point.
    pub offset: DVec3,
    /// The triangle's.
    normal: DVec3,
    /// Whether the point is known to be inside, from where it was a moment ago.
    is_held: bool,
}

impl Nearest {
    fn on(triangle: usize, corners: [DVec3; 3], point: DVec3) -> Self {
        let weights = on_triangle(point, corners);
        let normal = area_normal(corners).normalize_or_zero();
        Self { triangle, weights, offset: point - blend(corners, weights), normal, is_held: false }
    }

    /// The squared distance, but for ties.
    fn rank(&self) -> f64 {
        let height = self.offset.dot(self.normal);
        (1.0 + TIE_BREAK) * self.offset.length_squared() - TIE_BREAK * height * height
    }

    /// Whether the point is behind the triangle's plane and beyond its border, where only a neighbour can place it.
    pub fn is_doubtful(&self) -> bool {
        self.weights.contains(&0.0) && self.offset.dot(self.normal) < 0.0
    }

    /// The same, for a point that had an `earlier` nearest a moment ago. Under a sharp notch no face's normal tells inside
    /// from outside, but a point that was inside still is until it passes the surface.
    pub fn after(self, earlier: &Self) -> Self {
        let (distance, outwards) = earlier.signed();
        Self { is_held: distance < 0.0 && self.offset.dot(outwards) < 0.0, ..self }
    }

    /// The distance to the surface, negative inside, and the way out.
    pub fn signed(&self) -> (f64, DVec3) {
        let height = self.offset.dot(self.normal);
        let (away, distance) = self.offset.normalize_and_length();
        if self.is_held && distance > 1e-12 && self.weights.contains(&0.0) {
            (-distance, -away)
        } else if self.weights.contains(&0.0) && distance > 1e-12 && height > -SQUARELY_BEHIND * distance {
            (distance, away)
        } else {
            (height, self.normal)
        }
    }
}

impl JellySurface {
    /// `points` are those of the surface's mesh, and `spacing` is that of the probes.
    pub fn new(surface: &Surface, points: Vec<SurfacePoint>, spacing: f64) -> Self {
        let triangles = surface.mesh().triangles.clone();
        let mut fans = vec![Vec::new(); points.len()];
        for (triangle, corners) in (0..).zip(&triangles) {
            corners.iter().for_each(|&corner| fans[corner as usize].push(triangle));
        }
        let creases = (0..triangles.len()).map(|triangle| surface.creases(triangle, spacing).collect()).collect();
        Self { points, triangles, fans, creases, tree: surface.tree().clone() }
    }

    /// A quantity of the masses, at some of its points.
    pub fn sample<const N: usize>(&self, points: [u32; N], values: &[DVec3]) -> [DVec3; N] {
        points.map(|point| self.points[point as usize].at.position(values))
    }

    pub fn nearest_on(&self, triangle: usize, point: DVec3, positions: &[DVec3]) -> Nearest {
        Nearest::on(triangle, self.sample(self.triangles[triangle], positions), point)
    }

    /// Walks from triangle to triangle for as long as that comes nearer to a point.
    pub fn descend(&self, mut nearest: Nearest, point: DVec3, positions: &[DVec3]) -> Nearest {
        loop {
            let from = nearest.triangle;
            for &triangle in self.triangles[from].iter().flat_map(|&corner| &self.fans[corner as usize]) {
                if triangle as usize != from {
                    let other = self.nearest_on(triangle as usize, point, positions);
                    if other.rank() < nearest.rank() {
                        nearest = other;
                    }
                }
            }
            if nearest.triangle == from {
                return nearest;
            }
        }
    }

    pub fn deformed(&self, positions: &[DVec3]) -> DeformedSurface<'_> {
        let points: Vec<DVec3> = self.points.iter().map(|point| point.at.position(positions)).collect();
        let tree = self.tree.refitted(|triangle| Box3::around(gather(&points, self.triangles[triangle])), Box3::union);
        DeformedSurface { surface: self, points, tree }
    }
}

/// A jelly's surface at one instant, prepared for searches.
pub(super) struct DeformedSurface<'a> {
    surface: &'a JellySurface,
    points: Vec<DVec3>,
    tree: Tree<Box3>,
}

impl DeformedSurface<'_> {
    pub fn nearest(&self, point: DVec3, reach: f64) -> Option<Nearest> {
        let on = |triangle: usize| Nearest::on(triangle, gather(&self.points, self.surface.triangles[triangle]), point);
        self.tree.nearest(point, reach, |triangle| on(triangle).rank()).map(on)
    }

    /// The nearest crease that passes within `reach` of the inside of a segment, and how far along the segment it does.
    pub fn crossing(&self, [a, b]: [DVec3; 2], reach: f64) -> Option<([u32; 2], f64)> {
        let around = Box3::around([a, b]).inflated(reach);
        let mut least = reach;
        let mut found = None;
        let try_triangle = |triangle: usize| {
            for &crease in &self.surface.creases[triangle] {
                let [c, d] = gather(&self.points, crease);
                let (along, across) = between_segments([a, b, c, d]);
                let distance = a.lerp(b, along).distance(c.lerp(d, across));
                if 0.0 < along && along < 1.0 && distance < least {
                    least = distance;
                    found = Some((crease, along));
                }
            }
        };
        self.tree.for_each(|bounds| bounds.overlaps(&around), try_triangle);
        found
    }
}
