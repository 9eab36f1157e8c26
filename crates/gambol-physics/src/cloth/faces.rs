//! Contacts between solids and the inside of a triangle or of an edge: a marble between the vertices, or a table's corner.
//!
//! The point of a triangle that is nearest a solid is found by alternating projection between the two, which converges
//! for a convex solid. It becomes a contact only where it is clearly nearer than the triangle's corners.

use glam::DVec3;

use super::Fabric;
use super::pinch::{Backing, Site};
use super::relax::{ESCAPE_SPEED, LEAST_LEVERAGE, reach_of};
use crate::Scenery;
use crate::collision::Box3;
use crate::collision::closest::{blend, on_triangle};
use crate::mesh::gather;
use crate::scenery::Support;
use crate::solid::Shape;

const PROJECTIONS: usize = 4;
/// A mesh is tested against faces only if it is under this many edges across. Its distances are costly, and the
/// vertices serve well on a larger one.
const SMALL_MESH: f64 = 4.0;

/// A point within a triangle that is near a solid.
pub(super) struct FaceContact {
    pub(super) corners: [u32; 3],
    weights: [f64; 3],
    pub(super) support: Support,
    first_gap: f64,
    friction: f64,
    pub(super) backing: Option<Box<Backing>>,
}

pub(super) fn near_solids(
    fabric: &Fabric,
    positions: &[DVec3],
    velocities: &[DVec3],
    scenery: &Scenery,
) -> Vec<FaceContact> {
    let is_tested = |&solid: &usize| match &scenery.solids()[solid].shape {
        Shape::HalfSpace => false,
        shape @ (Shape::Hull(_) | Shape::Mesh(_)) => {
            shape.bounds().size().max_element() < SMALL_MESH * fabric.short_edge
        }
        _ => true,
    };
    let reach = reach_of(fabric, velocities.iter().map(|velocity| velocity.length()).fold(0.0, f64::max), scenery);
    let whole = Box3::around(positions.iter().copied()).inflated(reach);
    let solids = (0..scenery.solids().len()).filter(is_tested).map(|solid| (solid, scenery.swept_bounds(solid)));
    let mut contacts = Vec::new();
    for (solid, bounds) in solids.filter(|(_, bounds)| bounds.overlaps(&whole)) {
        let bounds = bounds.inflated(reach);
        let reach = reach + scenery.solids()[solid].top_speed() * scenery.seconds();
        for &corners in &fabric.rest.triangles {
            let triangle = gather(positions, corners);
            if Box3::around(triangle).overlaps(&bounds) {
                contacts.extend(FaceContact::between(fabric, corners, triangle, scenery, solid, reach));
            }
        }
    }
    contacts
}

impl FaceContact {
    fn between(
        fabric: &Fabric,
        corners: [u32; 3],
        triangle: [DVec3; 3],
        scenery: &Scenery,
        solid: usize,
        reach: f64,
    ) -> Option<Self> {
        let touch = |point: DVec3, reach: f64| scenery.solids()[solid].touch(point, reach);
        let mut weights = [1.0 / 3.0; 3];
        let middle = blend(triangle, weights);
        let radius = triangle.iter().map(|corner| corner.distance(middle)).fold(0.0, f64::max);
        let mut nearest = touch(middle, reach + radius)?;
        for _ in 0..PROJECTIONS {
            let next = on_triangle(blend(triangle, weights) - nearest.normal * nearest.distance, triangle);
            match touch(blend(triangle, next), nearest.distance).filter(|found| found.distance < nearest.distance) {
                Some(found) => (weights, nearest) = (next, found),
                None => break,
            }
        }
        let clearly_nearer = nearest.distance + 0.5 * fabric.thickness;
        if nearest.distance > reach || triangle.iter().any(|&corner| touch(corner, clearly_nearer).is_some()) {
            return None;
        }
        Some(Self {
            corners,
            weights,
            support: scenery.support(solid, blend(triangle, weights), 0.0, f64::INFINITY)?,
            first_gap: nearest.distance,
            friction: fabric.frictions[corners[0] as usize].min(scenery.solids()[solid].friction),
            backing: None,
        })
    }

    pub(super) fn site(&self) -> Site {
        Site { corners: self.corners, weights: self.weights }
    }

    /// As for a vertex, with the correction shared among the corners by their weights.
    pub(super) fn resolve(
        &mut self,
        fabric: &Fabric,
        positions: &mut [DVec3],
        before: &[DVec3],
        scenery: &mut Scenery,
        time: f64,
        step: f64,
    ) {
        let point = blend(gather(positions, self.corners), self.weights);
        let mut wanted = fabric.thickness.min(self.first_gap + ESCAPE_SPEED * time);
        let inverse = gather(&fabric.inverse_masses, self.corners);
        let lightest = inverse.into_iter().fold(0.0, f64::max);
        if scenery.gap(&self.support, point, time) >= wanted || lightest == 0.0 {
            return;
        }
        let earlier = blend(gather(before, self.corners), self.weights);
        scenery.refresh(&mut self.support, earlier, time - step, fabric.thickness);
        if let Some(backing) = &self.backing {
            wanted = wanted.min(backing.gap_left(fabric, &mut self.support, point, time, scenery));
        }
        let support = &self.support;
        let depth = (wanted - scenery.gap(support, point, time)).max(0.0);
        let slip = (point - earlier - scenery.velocity(support, point) * step).reject_from_normalized(support.normal);
        let shift = support.normal * depth - slip.clamp_length_max(self.friction * depth);
        let own = (0..3).map(|k| inverse[k] * self.weights[k] * self.weights[k]).sum::<f64>();
        let theirs = scenery.inverse_mass(support, point, shift.normalize_or_zero());
        let mass = 1.0 / (own.max(LEAST_LEVERAGE * lightest) + theirs);
        for ((corner, inverse), weight) in self.corners.into_iter().zip(inverse).zip(self.weights) {
            positions[corner as usize] += shift * (mass * inverse * weight);
        }
        scenery.push(support, point, shift * (-mass / step), step);
    }
}
