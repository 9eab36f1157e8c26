//! Finds, at the start of a step, what could touch a jelly's faces and edges, and gives each contact its spring.
//!
//! A jelly pays for this only while a ridge or a finer soft body is within its bounds.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use glam::DVec3;

use super::contacts::{Contact, Other, ProbeStates};
use super::faces::{FaceContact, Indenter, RidgePoint};
use super::surface::{DeformedSurface, Nearest};
use super::{Bodies, Masses, SoftBody};
use crate::Scenery;
use crate::collision::Box3;
use crate::ridges::Ridge;
use crate::solid::Solid;

/// How many contacts, each with a probe's mass, one cell of the lattice bears and stays stable. More share that mass.
const CELL_CROWD: f64 = 3.0;
/// Likewise for a rigid body, with contacts that each have all of its mass.
const BODY_CROWD: f64 = 3.0;
/// No contact has more than this share of a rigid body's mass, which may be held by other things too.
const MOST_SHARE: f64 = 0.5;
/// A jelly that is this many times as heavy as a ball or a rod would press it into the ground, if it gave way.
const CRUSHING: f64 = 3.0;
/// A solid's points are thinned out on a grid with at least this many boxes across it, so a small die keeps its corners.
const LEAST_BOXES: f64 = 3.0;
/// A ridge faces a way if that leaves its solid at more than this sine (17°).
const FACING: f64 = 0.3;
/// That is tried over this share of the solid's radius, which is less than any wall of it is thick.
const TRIAL_STRIDE: f64 = 1e-4;
/// The bits that each of a box's three coordinates has in the name of a contact.
const BOX_BITS: u32 = 12;

/// The search around one jelly.
struct Search<'a, F> {
    bodies: &'a Bodies,
    jelly: usize,
    surface: LazyCell<DeformedSurface<'a>, F>,
    bounds: Box3,
    /// Of its fastest mass.
    speed: f64,
    mass: f64,
    /// With the contacts of the last step.
    masses: &'a Masses,
    scenery: &'a Scenery,
    /// By name, which stays the same from step to step.
    found: BTreeMap<u64, FaceContact>,
}

impl Bodies {
    /// Adds to the `contacts` of the probes with solids those of every jelly's faces, and gives the faces that they name.
    pub(super) fn near_faces(
        &self,
        masses: &Masses,
        probed: &ProbeStates,
        scenery: &Scenery,
        contacts: &mut Vec<Contact>,
    ) -> Vec<FaceContact> {
        let mut names = Vec::new();
        let mut faces = Vec::new();
        for (jelly, body) in self.bodies.iter().enumerate() {
            let Some(surface) = &body.surface else { continue };
            let speeds = masses.velocities[body.masses.clone()].iter().map(|velocity| velocity.length_squared());
            let mut search = Search {
                bodies: self,
                jelly,
                surface: LazyCell::new(|| surface.deformed(&masses.positions)),
                bounds: Box3::around(masses.positions[body.masses.clone()].iter().copied()),
                speed: speeds.fold(0.0, f64::max).sqrt(),
                mass: self.mass(jelly),
                masses,
                scenery,
                found: BTreeMap::new(),
            };
            search.visit_probes(probed);
            scenery.for_each_solid_in(&search.bounds.inflated(search.travel(0.0)), |solid| search.visit_solid(solid));
            names.extend(search.found.keys());
            faces.extend(search.found.into_values());
        }
        if !faces.is_empty() {
            self.add_springs(&faces, &names, scenery, contacts);
        }
        faces
    }

    /// Shares out the masses on both sides, so that the springs are stable even if all touch at once.
    fn add_springs(&self, faces: &[FaceContact], names: &[u64], scenery: &Scenery, contacts: &mut Vec<Contact>) {
        let of_probes = contacts.iter().filter_map(|contact| match &contact.other {
            Other::Solid(support) => Some(support.solid),
            _ => None,
        });
        let of_faces = faces.iter().filter_map(|face| match &face.indenter {
            Indenter::Ridge(point) => Some(point.support.solid),
            Indenter::Probe(_) => None,
        });
        let mut body_crowds = BTreeMap::new();
        for solid in of_probes.chain(of_faces) {
            *body_crowds.entry(scenery.solids()[solid].body).or_insert(0.0) += 1.0;
        }

        let mut cell_crowds = BTreeMap::new();
        let mut springs = Vec::with_capacity(faces.len());
        for (index, face) in faces.iter().enumerate() {
            let Some(surface) = &self.bodies[face.jelly].surface else { continue };
            let corner = DVec3::from_array(face.nearest.weights).max_position();
            let own = &surface.points[surface.triangles[face.nearest.triangle][corner] as usize];
            let (mass, stiffness, friction) = match &face.indenter {
                &Indenter::Probe(probe) => {
                    let series = |a: f64, b: f64| a * b / (a + b);
                    let other = &self.probes[probe];
                    let friction = self.owner(probe).material.friction;
                    (series(own.mass, other.mass), series(own.stiffness, other.stiffness), friction)
                }
                Indenter::Ridge(RidgePoint { support, .. }) => {
                    let solid = &scenery.solids()[support.solid];
                    // Friction has the same spring, and a body may be far easier to turn than to press.
                    let (first, second) = face.state.normal.any_orthonormal_pair();
                    let mobilities = [face.state.normal, first, second]
                        .map(|direction| scenery.inverse_mass(support, face.point, direction));
                    let share = MOST_SHARE.min(BODY_CROWD / body_crowds[&solid.body]);
                    let mass = 1.0 / (1.0 / own.mass + DVec3::from_array(mobilities).max_element() / share);
                    (mass, own.stiffness * mass / own.mass, solid.friction)
                }
            };
            *cell_crowds.entry(own.cell).or_insert(0.0) += mass / own.mass;
            springs.push((index, own.cell, mass, stiffness, friction));
        }
        for (index, cell, mass, stiffness, friction) in springs {
            let share = (CELL_CROWD / cell_crowds[&cell]).min(1.0);
            let probe = self.bodies[faces[index].jelly].probes.start;
            let other = Other::Face { index, name: names[index] };
            contacts.push(self.contact(probe, other, mass * share, stiffness * share, friction));
        }
    }
}

/// Whether a point on a sharp ridge of a solid faces a way, and so can push that way: the lower edge of a blade cannot lift.
fn can_push(solid: &Solid, point: DVec3, direction: DVec3) -> bool {
    let stride = TRIAL_STRIDE * solid.shape.radius();
    let beyond = solid.placement.local_point(point + direction * stride);
    solid.shape.distance(beyond, FACING * stride).is_none()
}

impl<'a, F: FnOnce() -> DeformedSurface<'a>> Search<'a, F> {
    fn body(&self) -> &'a SoftBody {
        &self.bodies.bodies[self.jelly]
    }

    /// How much nearer a thing of some speed may come in the step.
    fn travel(&self, speed: f64) -> f64 {
        super::contacts::travel(self.speed + speed, self.scenery)
    }

    /// The surface that is nearest to a ball's centre, if the ball could touch it.
    fn near(&self, name: u64, center: DVec3, radius: f64, travel: f64) -> Option<Nearest> {
        let reach = radius + travel;
        if self.bounds.distance_squared(center) > reach * reach {
            return None;
        }
        // What is deep inside, and did not come in through the surface, was modelled there. It would be shot out.
        let key = Contact::face_key(self.body().probes.start, name);
        let known = self.masses.contacts.binary_search_by_key(&key, Contact::key).ok();
        // A ridge that is pressed in stays with the part of the surface that it has dented, though another may now be nearer.
        if let Some(Other::Face { index, .. }) = known.map(|known| self.masses.contacts[known].other)
            && let earlier = &self.masses.faces[index]
            && matches!(earlier.indenter, Indenter::Ridge(_))
            && earlier.state.depth > 0.0
            && let Some(surface) = &self.body().surface
        {
            let start = surface.nearest_on(earlier.nearest.triangle, center, &self.masses.positions);
            return Some(surface.descend(start, center, &self.masses.positions).after(&earlier.nearest));
        }
        let deepest = if known.is_some() { f64::INFINITY } else { self.body().reach };
        let nearest = self.surface.nearest(center, reach.max(deepest))?;
        (-deepest..reach).contains(&nearest.signed().0).then_some(nearest)
    }

    fn visit_probes(&mut self, probed: &ProbeStates) {
        let jelly = self.body();
        for body in self.bodies.bodies.iter().filter(|body| body.is_finer_than(jelly)) {
            for probe in body.probes.clone() {
                let center = probed.positions[probe];
                let travel = self.travel(probed.velocities[probe].length());
                if let Some(nearest) = self.near(probe as u64, center, body.radius, travel) {
                    let face = FaceContact::new(self.jelly, Indenter::Probe(probe), body.radius, center, nearest);
                    self.found.insert(probe as u64, face);
                }
            }
        }
    }

    fn visit_solid(&mut self, index: usize) {
        let solid = &self.scenery.solids()[index];
        let travel = self.travel(solid.top_speed());
        let within = self.bounds.inflated(travel).placed(&solid.placement.inverse());
        let spacing = self.body().spacing();
        solid.shape.for_each_ridge(&within, spacing, |ridge| self.visit_ridge(index, ridge, &within, travel));
    }

    /// Tries points along a ridge as far apart as the probes, and those between them where it crosses a crease.
    fn visit_ridge(&mut self, solid: usize, ridge: Ridge, within: &Box3, travel: f64) {
        let (direction, length) = (ridge.ends[1] - ridge.ends[0]).normalize_and_length();
        if length == 0.0 {
            return self.visit_point(solid, ridge, 0.0, None, travel);
        }
        let pieces = (length / self.body().spacing()).ceil();
        // Only the stretch beside the jelly, of what may be a long rail.
        let middle = (within.center() - ridge.ends[0]).dot(direction);
        let half = 0.5 * within.size().dot(direction.abs()) + ridge.radius;
        let first = ((middle - half) / length * pieces).floor().clamp(0.0, pieces) as u64;
        let last = ((middle + half) / length * pieces).ceil().clamp(0.0, pieces) as u64;
        for piece in first..=last {
            self.visit_point(solid, ridge, piece as f64 / pieces, None, travel);
        }
        let placement = self.scenery.solids()[solid].placement;
        let reach = ridge.radius + travel;
        for piece in first..last {
            let ends = [piece, piece + 1].map(|end| placement.point(ridge.at(end as f64 / pieces)));
            if Box3::around(ends).inflated(reach).overlaps(&self.bounds)
                && let Some((crease, along)) = self.surface.crossing(ends, reach)
            {
                self.visit_point(solid, ridge, (piece as f64 + along) / pieces, Some(crease), travel);
            }
        }
    }

    /// Keeps a point of a ridge if it is the nearest so far in its box of the solid's grid.
    fn visit_point(&mut self, index: usize, ridge: Ridge, along: f64, crease: Option<[u32; 2]>, travel: f64) {
        let solid = &self.scenery.solids()[index];
        let bounds = solid.shape.bounds();
        let spacing = self.body().spacing();
        let size = (bounds.size() / LEAST_BOXES).clamp(DVec3::splat(1e-4 * spacing), DVec3::splat(spacing));
        let place = ((ridge.at(along) - bounds.center()) / size).floor().as_ivec3().to_array();
        // The names of probes lie below those of solid 0.
        let pack = |name: u64, part: i32| name << BOX_BITS | part.rem_euclid(1 << BOX_BITS) as u64;
        let name = place.into_iter().fold(index as u64 + 1, pack);

        let center = solid.placement.point(ridge.at(along));
        let Some(nearest) = self.near(name, center, ridge.radius, travel) else { return };
        let (distance, outwards) = nearest.signed();
        if ridge.radius == 0.0 && !can_push(solid, center, -outwards) {
            return;
        }
        if self.found.get(&name).is_none_or(|rival| ridge.radius - distance > rival.state.depth) {
            let is_light = solid.inverse_mass * self.mass > CRUSHING;
            let support = self.scenery.ridge_support(index, center, ridge.radius, -outwards, is_light);
            let indenter = Indenter::Ridge(RidgePoint { support, ridge, along, crease });
            self.found.insert(name, FaceContact::new(self.jelly, indenter, ridge.radius, center, nearest));
        }
    }
}
