//! Point masses under penalty contact: grains, which are single masses, and jelly, which is a lattice of them.
//!
//! Bodies touch through probes: a grain is one, and jelly has many over its surface, each carried by the eight
//! masses around it. What could pass between those meets the faces and edges of the jelly's surface.
//!
//! Jelly is a mass-spring system, stepped explicitly. Contacts are penalty springs, so that any number of them act at
//! once with no system to solve; the price is a short step, which [`Remedy`] deals with.

mod contacts;
mod face_search;
mod faces;
mod folds;
mod lattice;
mod rigid_view;
mod stepping;
mod surface;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;

pub use lattice::{Embedded, Jelly};

use crate::collision::{BroadPhase, PairFinder};

/// How far a resting grain sinks by default, as a share of its radius. Less needs shorter steps.
const GRAIN_SINK: f64 = 0.002;
/// Radians of a grain's contact oscillation in one shortened step. Less gives a truer bounce, and takes longer.
const GRAIN_RESOLUTION: f64 = 0.25;
/// A grain could slip between a jelly's probes if its radius is under this many of their reaches.
const FINE_GRAIN: f64 = 2.0;
/// Likewise another jelly, by the reach of its own probes.
const FINE_JELLY: f64 = 0.6;

/// What to do about a step so long that a contact overshoots, and its spring throws the body back too hard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Remedy {
    None,
    /// Go back to the time of each impact, and bounce there.
    Rewind,
    /// Move what has sunk in back out, and take away its inward speed.
    Project,
    /// Limit the force so that nothing leaves with more energy than it should.
    Cap,
    /// Shorten the step while anything touches, or is about to.
    #[default]
    Adapt,
}

/// How a body's surface meets things.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactMaterial {
    /// Newtons a metre at each probe; by default enough to hide the overlap.
    pub stiffness: Option<f64>,
    /// The share of its speed that it rebounds with.
    pub restitution: f64,
    pub friction: f64,
    /// Viscous friction, per second.
    pub viscosity: f64,
}

impl Default for ContactMaterial {
    fn default() -> Self {
        Self { stiffness: None, restitution: 0.3, friction: 0.5, viscosity: 0.0 }
    }
}

impl ContactMaterial {
    /// The damping ratio at which a spring and damper that never pull give the restitution.
    fn damping_ratio(&self) -> f64 {
        // Restitution falls as the ratio rises, so bisection finds it.
        let (mut low, mut high) = (0.0_f64, 1.0);
        for _ in 0..40 {
            let ratio = 0.5 * (low + high);
            let restitution = libm::exp(-2.0 * ratio * libm::acos(ratio) / (1.0 - ratio * ratio).sqrt());
            if restitution > self.restitution {
                low = ratio;
            } else {
                high = ratio;
            }
        }
        low
    }
}

#[derive(Clone, Debug)]
struct Probe {
    body: usize,
    /// Masses and their weights.
    carriers: Vec<(u32, f64)>,
    /// The mass that a contact here is taken to stop.
    mass: f64,
    stiffness: f64,
    /// For jelly: the cell that it is in, and the rest normal of the surface there.
    facing: Option<(usize, DVec3)>,
}

#[derive(Clone, Debug)]
struct SoftBody {
    masses: Range<usize>,
    probes: Range<usize>,
    /// The cells that hold probes, in order.
    surface_cells: Vec<usize>,
    /// Of jelly.
    surface: Option<Arc<surface::JellySurface>>,
    material: ContactMaterial,
    damping_ratio: f64,
    /// Of a grain; zero for jelly.
    radius: f64,
    /// How far around itself a probe answers for the surface.
    reach: f64,
    /// Radians of a contact's oscillation that one shortened step may cover.
    resolution: f64,
}

/// All about the bodies that never changes. They are numbered in the order that they are added.
#[derive(Clone, Debug, Default)]
pub struct Bodies {
    pub remedy: Remedy,
    pub broad_phase: BroadPhase,
    /// Substeps in each step, before any remedy; by default as many as jelly needs, and at least four.
    pub substeps: Option<usize>,
    rest: Vec<DVec3>,
    inverse_masses: Vec<f64>,
    springs: Vec<lattice::Spring>,
    cells: Vec<lattice::Cell>,
    probes: Vec<Probe>,
    bodies: Vec<SoftBody>,
    /// Substeps a second that the stiffest jelly needs.
    rate: f64,
}

/// Where the masses are and how they move, with what their contacts remember.
#[derive(Clone, Debug)]
pub struct Masses {
    pub positions: Vec<DVec3>,
    pub velocities: Vec<DVec3>,
    /// For each jelly whose lattice a solid has folded, when that first happened.
    pub cuts: BTreeMap<usize, f64>,
    contacts: Vec<contacts::Contact>,
    /// Those that the contacts name.
    faces: Vec<faces::FaceContact>,
    finder: PairFinder,
    time: f64,
}

impl Bodies {
    /// Adds a sphere that slides but does not spin.
    pub fn add_grain(&mut self, center: DVec3, radius: f64, mass: f64, material: ContactMaterial) -> usize {
        let stiffness = material.stiffness.unwrap_or(mass * 9.81 / (GRAIN_SINK * radius));
        let body = self.bodies.len();
        let first = self.rest.len();
        let probe = self.probes.len();
        self.probes.push(Probe { body, carriers: vec![(first as u32, 1.0)], mass, stiffness, facing: None });
        self.rest.push(center);
        self.inverse_masses.push(1.0 / mass);
        let masses = first..first + 1;
        let probes = probe..probe + 1;
        let damping_ratio = material.damping_ratio();
        self.bodies.push(SoftBody {
            masses,
            probes,
            surface_cells: Vec::new(),
            surface: None,
            material,
            damping_ratio,
            radius,
            reach: radius,
            resolution: GRAIN_RESOLUTION,
        });
        body
    }

    /// Which masses are a body's.
    pub fn masses(&self, body: usize) -> Range<usize> {
        self.bodies[body].masses.clone()
    }

    /// The mean of some quantity over a body, by mass.
    pub fn mean(&self, body: usize, values: &[DVec3]) -> DVec3 {
        self.masses(body).map(|k| values[k] / self.inverse_masses[k]).sum::<DVec3>() / self.mass(body)
    }

    pub fn mass(&self, body: usize) -> f64 {
        self.masses(body).map(|k| 1.0 / self.inverse_masses[k]).sum()
    }

    /// Every body at rest, where it was added.
    pub fn start(&self) -> Masses {
        let positions = self.rest.clone();
        let velocities = vec![DVec3::ZERO; self.rest.len()];
        Masses {
            positions,
            velocities,
            cuts: BTreeMap::new(),
            contacts: Vec::new(),
            faces: Vec::new(),
            finder: PairFinder::new(self.broad_phase),
            time: 0.0,
        }
    }
}

impl SoftBody {
    /// How far apart a jelly's probes are.
    fn spacing(&self) -> f64 {
        self.reach * (lattice::PROBE_SPACING / lattice::PROBE_REACH)
    }

    /// Whether it meets the faces of another body, and not its probes.
    fn is_finer_than(&self, other: &Self) -> bool {
        let limit = if self.surface.is_some() { FINE_JELLY } else { FINE_GRAIN };
        other.surface.is_some() && self.reach < limit * other.reach
    }
}

impl Probe {
    /// Whether its cell is one of those marked.
    fn is_among(&self, cells: &[bool]) -> bool {
        self.facing.is_some_and(|(cell, _)| cells.get(cell) == Some(&true))
    }

    /// A quantity of the masses, at the probe.
    #[inline]
    fn sample(&self, values: &[DVec3]) -> DVec3 {
        self.carriers.iter().map(|&(mass, weight)| values[mass as usize] * weight).sum()
    }

    /// Shares an impulse among the masses, as changes of velocity; or likewise a mass times a distance.
    #[inline]
    fn spread(&self, values: &mut [DVec3], inverse_masses: &[f64], amount: DVec3) {
        for &(mass, weight) in &self.carriers {
            values[mass as usize] += amount * (weight * inverse_masses[mass as usize]);
        }
    }
}
