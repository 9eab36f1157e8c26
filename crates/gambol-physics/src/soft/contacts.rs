//! Finds what each probe is near, and measures how it is touching.
//!
//! Pairs of probes are kept in a Verlet list, made again only when a probe has used up its slack.

use glam::DVec3;

use super::faces::FaceContact;
use super::{Bodies, Masses, Probe, Remedy};
use crate::Scenery;
use crate::collision::{Box3, Mover, Tree};
use crate::penalty::{Anchor, Law};
use crate::scenery::Support;

/// The share of its reach that a probe may move before its neighbours are looked up again.
const SLACK: f64 = 0.3;
/// How many probes of jelly are taken to lean on one rigid body at once.
const JELLY_CROWD: f64 = 16.0;
/// A contact with a light body is softened, to keep the step long. But joints can hold that body up under a grain's whole
/// weight, so there it keeps this share of its stiffness: the grain then sinks by 2% of its radius.
const LEAST_STIFFNESS: f64 = 0.1;
/// The share of a contact's mass and stiffness that one pair of probes takes, where either is jelly.
const JELLY_SHARE: f64 = 0.3;
/// Probes of one jelly that rest within this many reaches never touch: they may be the two sides of a thin wall.
const OWN_NEIGHBORHOOD: f64 = 4.0;
/// The acceleration that the event queue expects probes to stay under, in metres a second squared.
const EXPECTED_ACCELERATION: f64 = 30.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Other {
    Solid(Support),
    /// With the normal, if either is jelly.
    Probe(usize, Option<DVec3>),
    /// Something on a face of the jelly, whose first probe stands for it. The `name` outlasts the step.
    Face {
        index: usize,
        name: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Contact {
    pub probe: usize,
    pub other: Other,
    pub law: Law,
    pub mass: f64,
    pub restitution: f64,
    /// The longest step that follows its spring well.
    pub short_step: f64,
    pub anchor: Anchor,
    /// The fastest approach since it was last apart.
    pub arrival: f64,
}

/// How a contact stands at one instant.
#[derive(Clone, Copy, Debug)]
pub(super) struct ContactState {
    /// Negative while apart.
    pub depth: f64,
    /// Towards the probe.
    pub normal: DVec3,
    /// Of the probe, relative to the other.
    pub velocity: DVec3,
}

/// Where the probes are and how they move.
pub(super) struct ProbeStates {
    pub positions: Vec<DVec3>,
    pub velocities: Vec<DVec3>,
}

/// How far a thing of some speed may go in a step. Half as far again, and a metre a second more, allows for what the step
/// may add.
pub(super) fn travel(speed: f64, scenery: &Scenery) -> f64 {
    (1.5 * speed + 1.0) * scenery.seconds()
}

impl Contact {
    pub fn face_key(probe: usize, name: u64) -> (usize, u8, u64) {
        (probe, 2, name)
    }

    pub fn key(&self) -> (usize, u8, u64) {
        match self.other {
            Other::Solid(support) => (self.probe, 0, support.solid as u64),
            Other::Probe(other, _) => (self.probe, 1, other as u64),
            Other::Face { name, .. } => Self::face_key(self.probe, name),
        }
    }

    /// A probe that has sunk past a thin surface is nearest to its far side, but still belongs on the near one.
    fn keep_side(&mut self, old: &Self) {
        if let (Other::Solid(now), Other::Solid(before)) = (&mut self.other, &old.other)
            && now.normal.dot(before.normal) < -0.5
        {
            now.normal = -now.normal;
        }
    }

    /// The `faces` must have been measured already.
    #[inline]
    pub fn measure(
        &mut self,
        bodies: &Bodies,
        probed: &ProbeStates,
        faces: &[FaceContact],
        scenery: &Scenery,
        time: f64,
    ) -> ContactState {
        let position = probed.positions[self.probe];
        let velocity = probed.velocities[self.probe];
        let own = bodies.owner(self.probe);
        match &mut self.other {
            Other::Solid(support) => {
                scenery.refresh(support, position, time, 0.5 * own.reach);
                let velocity = velocity - scenery.velocity(support, position);
                ContactState {
                    depth: own.radius - scenery.gap(support, position, time),
                    normal: support.normal,
                    velocity,
                }
            }
            &mut Other::Face { index, .. } => faces[index].state,
            &mut Other::Probe(other, normal) => {
                let offset = position - probed.positions[other];
                let theirs = bodies.owner(other);
                let normal = normal.unwrap_or_else(|| offset.normalize_or(DVec3::Y));
                let is_near = offset.length_squared() < (own.reach + theirs.reach) * (own.reach + theirs.reach);
                let depth = own.radius + theirs.radius - offset.dot(normal);
                ContactState {
                    depth: if is_near { depth } else { -depth.abs() },
                    normal,
                    velocity: velocity - probed.velocities[other],
                }
            }
        }
    }
}

impl Bodies {
    pub(super) fn owner(&self, probe: usize) -> &super::SoftBody {
        &self.bodies[self.probes[probe].body]
    }

    pub(super) fn probed(&self, masses: &Masses) -> ProbeStates {
        let sample = |values: &[DVec3]| self.probes.iter().map(|probe| probe.sample(values)).collect();
        ProbeStates { positions: sample(&masses.positions), velocities: sample(&masses.velocities) }
    }

    /// Whether any probe has moved so far since `listed` that it may have new neighbours.
    pub(super) fn needs_new_neighbors(&self, listed: &[DVec3], now: &[DVec3]) -> bool {
        let has_moved = |body: &super::SoftBody| {
            body.probes
                .clone()
                .any(|k| listed[k].distance_squared(now[k]) > (SLACK * body.reach) * (SLACK * body.reach))
        };
        self.bodies.iter().any(has_moved)
    }

    /// The contacts that the probes could make with solids during a step.
    pub(super) fn near_solids(&self, probed: &ProbeStates, scenery: &Scenery) -> Vec<Contact> {
        let mut contacts = Vec::new();
        for (index, probe) in self.probes.iter().enumerate() {
            let own = self.owner(index);
            let reach = own.reach + travel(probed.velocities[index].length(), scenery);
            scenery.for_each_near(probed.positions[index], reach, |support| {
                let solid = &scenery.solids()[support.solid];
                // The faces bear a fine solid. A probe would see it as a whole plane, and trip it as it rolls by.
                if probe.facing.is_some() && solid.shape.is_finer_than(own.spacing()) {
                    return;
                }
                // Many probes of jelly may lean on one body, which must not seem light to all of them at once.
                let crowd = if probe.facing.is_some() { JELLY_CROWD } else { 1.0 };
                let mass = 1.0
                    / (1.0 / probe.mass
                        + crowd * scenery.inverse_mass(&support, probed.positions[index], support.normal));
                let mut stiffness = probe.stiffness * mass / probe.mass;
                if probe.facing.is_none() && solid.membership.is_some() && self.remedy == Remedy::Adapt {
                    stiffness = stiffness.max(LEAST_STIFFNESS * probe.stiffness);
                }
                contacts.push(self.contact(index, Other::Solid(support), mass, stiffness, solid.friction));
            });
        }
        contacts
    }

    /// Replaces the contacts with some against solids and faces, and all between probes. Those that go on keep their memory.
    /// `folded` marks the cells that may touch their own body.
    pub(super) fn relist(
        &self,
        masses: &mut Masses,
        probed: &ProbeStates,
        mut contacts: Vec<Contact>,
        folded: &[bool],
        time: f64,
    ) {
        let listed = self.probes_near_others(probed, folded);
        let mover = |&k: &usize| {
            let radius = (1.0 + SLACK) * self.owner(k).reach;
            Mover {
                center: probed.positions[k],
                radius,
                velocity: probed.velocities[k],
                max_acceleration: EXPECTED_ACCELERATION,
            }
        };
        let pairs = masses.finder.pairs(&listed.iter().map(mover).collect::<Vec<_>>(), masses.time + time);
        let pairs = pairs.into_iter().map(|pair| pair.map(|k| listed[k as usize]));
        contacts.extend(pairs.filter_map(|[a, b]| self.between(a, b, &masses.positions, folded)));
        contacts.sort_by_key(Contact::key);
        for contact in &mut contacts {
            if let Ok(old) = masses.contacts.binary_search_by_key(&contact.key(), Contact::key) {
                contact.anchor = masses.contacts[old].anchor;
                contact.arrival = masses.contacts[old].arrival;
                contact.keep_side(&masses.contacts[old]);
            }
        }
        masses.contacts = contacts;
    }

    /// Every grain, and the probes of jelly that are in a fold or within the bounds of another body.
    fn probes_near_others(&self, probed: &ProbeStates, folded: &[bool]) -> Vec<usize> {
        if self.cells.is_empty() {
            return (0..self.probes.len()).collect();
        }
        let around = |probe: usize| Box3::ball(probed.positions[probe], (1.0 + SLACK) * self.owner(probe).reach);
        let bounds = |body: &super::SoftBody| body.probes.clone().map(around).fold(Box3::EMPTY, Box3::union);
        let tree = Tree::of_boxes(&self.bodies.iter().map(bounds).collect::<Vec<_>>());
        let is_near_another = |&probe: &usize| {
            let mut found = self.probes[probe].facing.is_none() || self.probes[probe].is_among(folded);
            let near = around(probe);
            tree.for_each(|bounds| bounds.overlaps(&near), |body| found |= body != self.probes[probe].body);
            found
        };
        (0..self.probes.len()).filter(is_near_another).collect()
    }

    fn between(&self, a: usize, b: usize, positions: &[DVec3], folded: &[bool]) -> Option<Contact> {
        let (first, second) = (&self.probes[a], &self.probes[b]);
        let is_fold = || {
            let apart = || first.sample(&self.rest).distance(second.sample(&self.rest));
            first.is_among(folded) && second.is_among(folded) && apart() > OWN_NEIGHBORHOOD * self.owner(a).reach
        };
        if first.body == second.body && !is_fold() {
            return None;
        }
        if self.owner(a).is_finer_than(self.owner(b)) || self.owner(b).is_finer_than(self.owner(a)) {
            return None;
        }
        let normal_of = |probe: &Probe| probe.facing.map(|(cell, rest)| self.cells[cell].normal(positions, rest));
        // A probe of jelly meets several of the other body's at once, and each takes a share.
        let (normal, share) = match (normal_of(first), normal_of(second)) {
            (None, None) => (None, 1.0),
            (Some(own), Some(theirs)) if own.dot(theirs) > -0.1 => return None,
            (own, theirs) => ((theirs.unwrap_or_default() - own.unwrap_or_default()).try_normalize(), JELLY_SHARE),
        };
        let series = |a: f64, b: f64| share * a * b / (a + b);
        let mass = series(first.mass, second.mass);
        let stiffness = series(first.stiffness, second.stiffness);
        Some(self.contact(a, Other::Probe(b, normal), mass, stiffness, self.owner(b).material.friction))
    }

    pub(super) fn contact(&self, probe: usize, other: Other, mass: f64, stiffness: f64, friction: f64) -> Contact {
        let own = self.owner(probe);
        let damped = Law::damped(stiffness, mass, own.damping_ratio, own.material.friction.min(friction));
        Contact {
            probe,
            other,
            law: Law { viscosity: own.material.viscosity * mass, ..damped },
            mass,
            restitution: own.material.restitution,
            short_step: own.resolution * (mass / stiffness).sqrt() / (2.0 * own.damping_ratio).max(1.0),
            anchor: Anchor::default(),
            arrival: 0.0,
        }
    }
}
