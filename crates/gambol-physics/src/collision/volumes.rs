//! The three bounding volumes: spheres, axis-aligned boxes and oriented boxes.

use gambol_scene::numerics::symmetric_eigen;
use glam::{DMat3, DVec3};

use super::Box3;
use crate::Placement;
use crate::mesh::area_normal;

pub trait Volume: Sized {
    /// A volume around some triangles; there is at least one.
    fn fit(triangles: &[[DVec3; 3]]) -> Self;

    /// False only if this is clear of `other`, which `placement` brings into this one's space.
    fn may_touch(&self, other: &Self, placement: &Placement) -> bool;

    /// Its greatest width, roughly; the larger of two volumes is opened first.
    fn width(&self) -> f64;
}

/// Covers the rounding in fitting and placing a volume, as a share of its size.
const SLACK: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub struct Sphere {
    pub center: DVec3,
    pub radius: f64,
}

impl Volume for Sphere {
    /// Bădoiu and Clarkson's iteration: the centre walks towards the farthest point in shrinking steps, and so tends to
    /// that of the least sphere.
    fn fit(triangles: &[[DVec3; 3]]) -> Self {
        let points = triangles.as_flattened();
        let mut center = Box3::around(points.iter().copied()).center();
        let mut best = Self { center, radius: f64::INFINITY };
        for step in 4..16 {
            let further =
                |a: DVec3, &b: &DVec3| if b.distance_squared(center) > a.distance_squared(center) { b } else { a };
            let farthest = points.iter().fold(center, further);
            let radius = farthest.distance(center) * (1.0 + SLACK);
            if radius < best.radius {
                best = Self { center, radius };
            }
            center = center.lerp(farthest, 0.5 / f64::from(step));
        }
        best
    }

    fn may_touch(&self, other: &Self, placement: &Placement) -> bool {
        self.center.distance(placement.point(other.center)) <= self.radius + other.radius
    }

    fn width(&self) -> f64 {
        2.0 * self.radius
    }
}

impl Volume for Box3 {
    fn fit(triangles: &[[DVec3; 3]]) -> Self {
        Self::around(triangles.as_flattened().iter().copied())
    }

    fn may_touch(&self, other: &Self, placement: &Placement) -> bool {
        self.overlaps(&other.placed(placement))
    }

    fn width(&self) -> f64 {
        self.size().max_element()
    }
}

/// An oriented box.
#[derive(Clone, Copy, Debug)]
pub struct Obb {
    pub center: DVec3,
    /// Unit axes, as columns.
    pub axes: DMat3,
    pub half: DVec3,
}

impl Volume for Obb {
    /// Takes its axes from the covariance of the surface, so that crowded vertices do not sway them.
    fn fit(triangles: &[[DVec3; 3]]) -> Self {
        let axes = principal_axes(surface_covariance(triangles));
        let turned = triangles.as_flattened().iter().map(|&point| axes.transpose() * point);
        let (low, high) =
            turned.fold((DVec3::INFINITY, DVec3::NEG_INFINITY), |(low, high), p| (low.min(p), high.max(p)));
        let half = (high - low) * 0.5;
        Self { center: axes * (low + half), axes, half: half + half.max_element() * SLACK }
    }

    /// The separating axis test: three faces of each box, and the nine pairs of edges.
    fn may_touch(&self, other: &Self, placement: &Placement) -> bool {
        let into_self = self.axes.transpose();
        let turn = into_self * DMat3::from_quat(placement.rotation) * other.axes;
        let offset = into_self * (placement.point(other.center) - self.center);
        // The slack keeps nearly parallel edges, whose cross product is noise, from separating the boxes.
        let spread = turn.abs() + DMat3::from_cols_array(&[SLACK; 9]);
        let (a, b) = (self.half, other.half);
        let edges_separate = |i: usize, j: usize| {
            let (i1, i2, j1, j2) = ((i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3);
            let own = a[i1] * spread.col(j)[i2] + a[i2] * spread.col(j)[i1];
            let others = b[j1] * spread.col(j2)[i] + b[j2] * spread.col(j1)[i];
            (offset[i2] * turn.col(j)[i1] - offset[i1] * turn.col(j)[i2]).abs() > own + others
        };
        offset.abs().cmple(a + spread * b).all()
            && (turn.transpose() * offset).abs().cmple(b + spread.transpose() * a).all()
            && !(0..9).any(|pair| edges_separate(pair / 3, pair % 3))
    }

    fn width(&self) -> f64 {
        2.0 * self.half.max_element()
    }
}

fn surface_covariance(triangles: &[[DVec3; 3]]) -> DMat3 {
    let square = |v: DVec3| DMat3::from_cols(v * v.x, v * v.y, v * v.z);
    let mut total = f64::MIN_POSITIVE;
    let mut first = DVec3::ZERO;
    let mut second = DMat3::ZERO;
    for corners in triangles {
        let [a, b, c] = corners.map(|corner| corner - triangles[0][0]);
        let area = area_normal(*corners).length();
        total += area;
        first += (a + b + c) * (area / 3.0);
        second += (square(a + b + c) + square(a) + square(b) + square(c)) * (area / 12.0);
    }
    second / total - square(first / total)
}

/// The eigenvectors of a covariance, as the columns of a rotation.
fn principal_axes(covariance: DMat3) -> DMat3 {
    let [x, y, _] = symmetric_eigen(covariance.to_cols_array_2d()).map(|(_, axis)| DVec3::from(axis));
    DMat3::from_cols(x, y, x.cross(y))
}
