//! Contacts between solids and the inside of a triangle or of an edge: a marble between the vertices, or a table's corner.
//!
//! The point of a triangle that is nearest a solid is found by alternating projection between the two, which converges
//! for a convex solid. It becomes a contact only where it is clearly nearer than the triangle's corners.

use glam::DVec3;

use super::Fabric;
use super::pinch::{Backing, Site};
use super::relax::{LEAST_LEVERAGE, escape_speed, reach_of};
use crate::Scenery;
use crate::collision::Box3;
use crate::collision::closest::{blend, on_triangle};
use crate::mesh::gather;
use crate::ridges::Ridge;
use crate::scenery::Support;
use crate::solid::{Shape, Solid};

const PROJECTIONS: usize = 4;
/// A mesh is tested against faces only if it is under this many edges across. Its distances are costly, and the
/// vertices serve well on a larger one.
const SMALL_MESH: f64 = 4.0;
/// The feet of a solid are at least this share of its radius apart, which bounds their number.
const FOOT_SPACING: f64 = 0.3;

/// A point within a triangle that is near a solid.
pub(super) struct FaceContact {
    pub(super) corners: [u32; 3],
    weights: [f64; 3],
    pub(super) support: Support,
    first_gap: f64,
    escape_speed: f64,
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
        let own = &scenery.solids()[solid];
        let reach = reach + own.top_speed() * scenery.seconds();
        let feet = if is_small_load(fabric, own) { feet(fabric, own) } else { Vec::new() };
        for &corners in &fabric.rest.triangles {
            let triangle = gather(positions, corners);
            if Box3::around(triangle).overlaps(&bounds) {
                contacts.extend(FaceContact::between(fabric, corners, triangle, scenery, solid, reach));
                let under = |foot: &Ridge| FaceContact::under(fabric, corners, triangle, scenery, solid, foot, reach);
                contacts.extend(feet.iter().filter_map(under));
            }
        }
    }
    contacts
}

/// Whether a solid can be pushed, and is so small that the vertices alone would not hold it steady.
pub(super) fn is_small_load(fabric: &Fabric, solid: &Solid) -> bool {
    solid.inverse_mass > 0.0 && solid.shape.bounds().size().max_element() < SMALL_MESH * fabric.short_edge
}

/// The corners that a solid may stand on, as balls in the world. On its nearest point alone it would rock for ever.
fn feet(fabric: &Fabric, solid: &Solid) -> Vec<Ridge> {
    let mut feet: Vec<Ridge> = Vec::new();
    solid.shape.for_each_ridge(&solid.shape.bounds().inflated(fabric.thickness), fabric.short_edge, |ridge| {
        for end in ridge.ends.map(|end| solid.placement.point(end)) {
            if feet.iter().all(|foot| foot.ends[0].distance(end) > FOOT_SPACING * solid.shape.radius()) {
                feet.push(Ridge::ball(end, ridge.radius));
            }
        }
    });
    feet
}

impl FaceContact {
    /// The point of a triangle that is squarely under a foot of a solid, if that foot is what it would meet.
    fn under(
        fabric: &Fabric,
        corners: [u32; 3],
        triangle: [DVec3; 3],
        scenery: &Scenery,
        solid: usize,
        foot: &Ridge,
        reach: f64,
    ) -> Option<Self> {
        let weights = on_triangle(foot.ends[0], triangle);
        let point = blend(triangle, weights);
        let gap = point.distance(foot.ends[0]) - foot.radius;
        if weights.contains(&0.0) || gap > reach {
            return None;
        }
        Self::at(fabric, Site { corners, weights }, point, scenery, solid)
            .filter(|it| gap < it.first_gap + 0.5 * fabric.thickness)
    }

    fn at(
        fabric: &Fabric,
        Site { corners, weights }: Site,
        point: DVec3,
        scenery: &Scenery,
        solid: usize,
    ) -> Option<Self> {
        let support = scenery.support(solid, point, 0.0, f64::INFINITY)?;
        let first_gap = scenery.gap(&support, point, 0.0);
        Some(Self {
            corners,
            weights,
            support,
            first_gap,
            escape_speed: escape_speed(fabric, scenery, solid, first_gap),
            friction: fabric.frictions[corners[0] as usize].min(scenery.solids()[solid].friction),
            backing: None,
        })
    }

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
        // A small load would sink into the faces beside a vertex, and be thrown out when it had left that.
        let is_left_to_corners = if is_small_load(fabric, &scenery.solids()[solid]) {
            weights.contains(&1.0)
        } else {
            triangle.iter().any(|&corner| touch(corner, clearly_nearer).is_some())
        };
        if nearest.distance > reach || is_left_to_corners {
            return None;
        }
        Self::at(fabric, Site { corners, weights }, blend(triangle, weights), scenery, solid)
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
        let mut wanted = fabric.thickness.min(self.first_gap + self.escape_speed * time);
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
