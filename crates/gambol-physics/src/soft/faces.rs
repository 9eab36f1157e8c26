//! Contacts on the faces and edges of a jelly, with what could pass between its probes: a marble, a blade, a grain.
//!
//! These are the vertex-face and edge-edge contacts that the probes, as vertices, leave out. Each is a point of the other
//! thing against the signed distance of the jelly's surface. Cloth takes its normal from the solid, as it keeps a gap. A
//! penalty contact overlaps, perhaps by more than a blade is thick, so here the normal is the jelly's.

use glam::DVec3;

use super::Bodies;
use super::contacts::{ContactState, ProbeStates};
use super::surface::{JellySurface, Nearest};
use crate::Scenery;
use crate::collision::closest::{between_segments, blend};
use crate::ridges::Ridge;
use crate::scenery::Support;

/// The share of a probe's reach that a touching point may move before its neighbouring triangles are tried again.
const SEARCH_TRAVEL: f64 = 0.003;
/// Two edges give a contact its normal if the sine between them, and its cosine to the face's normal, are over this.
const CROSSWISE: f64 = 0.3;
/// A cell has folded when a corner is inside out by this share of its volume. A deep dent that holds turns it less.
const FOLDED: f64 = -0.5;

/// What presses on the surface.
#[derive(Clone, Copy, Debug)]
pub(super) enum Indenter {
    /// A grain, or a probe of a finer jelly.
    Probe(usize),
    Ridge(RidgePoint),
}

/// A point on a ridge of a solid.
#[derive(Clone, Copy, Debug)]
pub(super) struct RidgePoint {
    /// Its velocity is only that of the solid's change of shape.
    pub support: Support,
    pub ridge: Ridge,
    pub along: f64,
    /// An edge of the jelly that the ridge crosses. The point then slides along the ridge to stay nearest to that.
    pub crease: Option<[u32; 2]>,
}

#[derive(Clone, Debug)]
pub(super) struct FaceContact {
    pub jelly: usize,
    pub indenter: Indenter,
    pub radius: f64,
    pub nearest: Nearest,
    /// As it was last measured. Its normal is into the jelly.
    pub state: ContactState,
    /// Where it pushes a solid.
    pub point: DVec3,
    /// The indenter's place from a corner of its triangle when the neighbours were last tried.
    searched_at: DVec3,
}

impl FaceContact {
    /// At the start of a step, when the indenter's centre is at `center`.
    pub fn new(jelly: usize, indenter: Indenter, radius: f64, center: DVec3, nearest: Nearest) -> Self {
        let (distance, outwards) = nearest.signed();
        let state = ContactState { depth: radius - distance, normal: -outwards, velocity: DVec3::ZERO };
        let point = center - outwards * radius;
        Self { jelly, indenter, radius, nearest, state, point, searched_at: DVec3::INFINITY }
    }

    pub fn measure(
        &mut self,
        bodies: &Bodies,
        [positions, velocities]: [&[DVec3]; 2],
        probed: &ProbeStates,
        scenery: &Scenery,
        time: f64,
    ) {
        let body = &bodies.bodies[self.jelly];
        let Some(surface) = &body.surface else { return };
        let tolerance = SEARCH_TRAVEL * body.reach;
        let (distance, outwards, velocity) = match self.indenter {
            Indenter::Probe(probe) => {
                let (distance, outwards) = self.follow(surface, probed.positions[probe], positions, tolerance);
                (distance, outwards, probed.velocities[probe])
            }
            Indenter::Ridge(RidgePoint { support, ridge, mut along, crease }) => {
                let solid = &scenery.solids()[support.solid];
                let placement = solid.placement.advanced(solid.twist, time);
                let unpushed = ridge.ends.map(|end| placement.point(end) + support.velocity * time);
                let [a, b] = unpushed.map(|end| end + scenery.given(&support, end));
                let mut across = DVec3::ZERO;
                if let Some([c, d]) = crease.map(|crease| surface.sample(crease, positions)) {
                    along = between_segments([a, b, c, d]).0;
                    across = (b - a).normalize_or_zero().cross((d - c).normalize_or_zero());
                }
                let (distance, mut outwards) = self.follow(surface, a.lerp(b, along), positions, tolerance);
                // Just inside an edge either face may be the nearer, but the way out is across both edges.
                let agreement = across.normalize_or_zero().dot(outwards);
                if distance < 0.0 && across.length() > CROSSWISE && agreement.abs() > CROSSWISE {
                    outwards = across.normalize() * agreement.signum();
                }
                let touching = unpushed[0].lerp(unpushed[1], along) - outwards * self.radius;
                self.point = touching;
                let belt = scenery.belt_velocity(support.solid, touching, outwards);
                let pushed = scenery.velocity(&support, touching);
                (distance, outwards, solid.twist.at(touching - placement.position) + pushed + belt)
            }
        };
        let own = blend(surface.sample(surface.triangles[self.nearest.triangle], velocities), self.nearest.weights);
        self.state = ContactState { depth: self.radius - distance, normal: -outwards, velocity: own - velocity };
    }

    /// Keeps up with the indenter's centre, and gives its signed distance and the way out.
    fn follow(&mut self, surface: &JellySurface, center: DVec3, positions: &[DVec3], tolerance: f64) -> (f64, DVec3) {
        let from_corner =
            |nearest: &Nearest| center - surface.sample([surface.triangles[nearest.triangle][0]], positions)[0];
        let earlier = self.nearest;
        self.nearest = surface.nearest_on(self.nearest.triangle, center, positions);
        // No other triangle can have come into contact before it has covered a good part of its gap.
        let slack = tolerance.max(-0.3 * self.state.depth);
        if self.nearest.is_doubtful() || from_corner(&self.nearest).distance(self.searched_at) > slack {
            self.nearest = surface.descend(self.nearest, center, positions);
            self.searched_at = from_corner(&self.nearest);
        }
        // Another jelly's probes make no sharp notch, and holding them would draw the two into each other.
        if matches!(self.indenter, Indenter::Ridge(_)) {
            self.nearest = self.nearest.after(&earlier);
        }
        self.nearest.signed()
    }

    /// Whether a solid presses here so sharply that it has folded the cell. The surface then crosses itself, and may let go.
    pub fn is_cutting(&self, bodies: &Bodies, positions: &[DVec3]) -> bool {
        let Some(surface) = &bodies.bodies[self.jelly].surface else { return false };
        let mut cells =
            surface.triangles[self.nearest.triangle].iter().map(|&corner| surface.points[corner as usize].cell);
        matches!(self.indenter, Indenter::Ridge(_))
            && self.state.depth > 0.0
            && cells.any(|cell| bodies.cells[cell].least_jacobian(positions) < FOLDED)
    }

    /// Gives the jelly an impulse, and the indenter its opposite.
    pub fn deliver(&self, bodies: &Bodies, values: &mut [DVec3], scenery: Option<&mut Scenery>, impulse: DVec3) {
        let Some(surface) = &bodies.bodies[self.jelly].surface else { return };
        for (corner, weight) in surface.triangles[self.nearest.triangle].into_iter().zip(self.nearest.weights) {
            surface.points[corner as usize].at.spread(values, &bodies.inverse_masses, impulse * weight);
        }
        match (&self.indenter, scenery) {
            (&Indenter::Probe(probe), _) => {
                bodies.probes[probe].spread(values, &bodies.inverse_masses, -impulse);
            }
            (Indenter::Ridge(ridge), Some(scenery)) => scenery.push(&ridge.support, self.point, -impulse, 0.0),
            (Indenter::Ridge(_), None) => {}
        }
    }
}
