//! What particles are born with, what acts on them, and where they are born.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::Vec3;

use crate::{Random, Span};

/// Where in its own space an emitter gives birth.
#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    Point,
    /// Inside an ellipsoid with these radii; a disc or a line where some are 0.
    Ball(Vec3),
    /// Inside a box with these half extents.
    Box(Vec3),
    /// On triangles, evenly by area. Particles leave along the normal.
    Surface(Arc<Surface>),
}

/// Triangles that can be drawn from by area.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    triangles: Vec<[Vec3; 3]>,
    /// Twice the area up to and including each triangle.
    areas: Vec<f64>,
}

impl Surface {
    /// `None` if the triangles have no area.
    pub fn new(triangles: Vec<[Vec3; 3]>) -> Option<Self> {
        let mut total = 0.0;
        let running = triangles.iter().map(|&[a, b, c]| {
            total += f64::from((b - a).cross(c - a).length());
            total
        });
        let areas = running.collect();
        (total > 0.0).then_some(Self { triangles, areas })
    }

    /// A point and its normal.
    fn sample(&self, random: &mut Random) -> (Vec3, Vec3) {
        let wanted = f64::from(random.unit()) * self.areas[self.areas.len() - 1];
        let [a, b, c] = self.triangles[self.areas.partition_point(|&area| area <= wanted)];
        let (u, v) = (random.unit(), random.unit());
        let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
        (a + (b - a) * u + (c - a) * v, (b - a).cross(c - a).normalize_or(Vec3::Y))
    }
}

/// What makes a particle give birth to others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// So many when it dies.
    Death(u32),
    /// So many each time it bounces.
    Bounce(u32),
    /// So many a second, all its life.
    Trail(f32),
}

/// A swirling, divergence-free acceleration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turbulence {
    /// Its typical size, in metres a second squared.
    pub strength: f32,
    /// The width of an eddy, in metres.
    pub scale: f32,
}

/// The constants of one kind of particle, and of the kinds that it gives birth to.
#[derive(Clone, Debug, PartialEq)]
pub struct Emitter {
    pub random: Random,
    pub region: Region,
    /// A unit vector in the emitter's space.
    pub direction: Vec3,
    /// Radians from the direction that a particle may leave at; π is every way.
    pub spread: f32,
    pub speed: Span,
    /// Seconds; above 0.
    pub life: Span,
    /// The share of its source's velocity that a particle starts with.
    pub inherit: f32,
    pub gravity: Vec3,
    /// How quickly a particle takes on the wind's velocity, each second.
    pub drag: f32,
    pub wind: Vec3,
    pub turbulence: Option<Turbulence>,
    /// The height of a level floor to bounce on.
    pub floor: Option<f32>,
    /// The share of its speed into a surface that a particle leaves with.
    pub restitution: f32,
    /// Coulomb's coefficient.
    pub friction: f32,
    pub children: Vec<(Trigger, Emitter)>,
}

impl Default for Emitter {
    /// Particles that rise from a point at a metre a second, for a second, with nothing acting on them.
    fn default() -> Self {
        Self {
            random: Random::new(0),
            region: Region::Point,
            direction: Vec3::Y,
            spread: 0.0,
            speed: Span::exactly(1.0),
            life: Span::exactly(1.0),
            inherit: 0.0,
            gravity: Vec3::ZERO,
            drag: 0.0,
            wind: Vec3::ZERO,
            turbulence: None,
            floor: None,
            restitution: 0.4,
            friction: 0.3,
            children: Vec::new(),
        }
    }
}

impl Emitter {
    /// A new particle's position and unit direction, in the emitter's space.
    pub(super) fn launch(&self, random: &mut Random) -> (Vec3, Vec3) {
        let (position, axis) = match &self.region {
            Region::Point => (Vec3::ZERO, self.direction),
            Region::Ball(radii) => {
                let axes = Vec3::select(radii.cmpgt(Vec3::ZERO), Vec3::ONE, Vec3::ZERO);
                (random.in_ball(axes) * *radii, self.direction)
            }
            Region::Box(half_extents) => (random.in_cube() * *half_extents, self.direction),
            Region::Surface(surface) => surface.sample(random),
        };
        let cosine = 1.0 - random.unit() * (1.0 - libm::cosf(self.spread));
        let (across, along) = libm::sincosf(random.unit() * TAU);
        let (u, v) = axis.any_orthonormal_pair();
        (position, axis * cosine + (u * along + v * across) * (1.0 - cosine * cosine).max(0.0).sqrt())
    }
}
