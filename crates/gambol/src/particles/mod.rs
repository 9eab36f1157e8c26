//! The description of particles. `recipe` compiles it.

mod actions;
mod baking;
mod look;
mod recipe;
mod simulation;
mod surfaces;
#[cfg(feature = "view")]
mod swarms;

use std::ops::RangeInclusive;

use gambol_motion::particles::{Emitter, Turbulence};
use glam::Vec3;

pub(crate) use actions::BurstAction;
pub(crate) use baking::add_baked_pools;
pub(crate) use look::Look;
pub(crate) use recipe::ParticleRecipe;
pub(crate) use simulation::{Burst, Kind, ParticleSimulation};

use crate::stage::range::span;
use crate::stage::{Expression, Target};
use crate::syntax::Origin;
use crate::{Color, NodeId, Result, Scene, Vector};

/// Where particles are born, about their emitter's node.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Region {
    /// At its origin.
    Point,
    /// Inside an ellipsoid with these radii: a disc if one is 0, and a line if two are.
    Ball(Vector),
    /// Inside a box of this size.
    Box(Vector),
    /// On the shapes at and below a node as they are at rest, evenly by area, leaving along the normal.
    Surface(NodeId),
}

/// How a particle is drawn, unless it is a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// A disc that fades to its rim, and covers what is behind it.
    Soft,
    /// A billowing, lit disc, for smoke and cloud.
    Puff,
    /// A disc that adds its light, for flames.
    Glow,
    /// A glow stretched along its motion, for sparks.
    Streak,
}

/// When a particle gives birth to others.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Spawn {
    /// So many when it dies.
    Death(u32),
    /// So many each time it bounces.
    Bounce(u32),
    /// So many a second, all its life.
    Trail(f32),
}

/// An emitter, and what becomes of its particles. They live in the world's space, so moving the
/// emitter leaves old ones where they are.
///
/// A range is drawn from for each particle. A curve is a list of values spread evenly from birth to death.
#[derive(Clone, Debug)]
#[must_use]
pub struct Particles {
    /// With its spread in degrees, its direction of any length, and no children or random stream yet.
    pub(crate) emitter: Emitter,
    pub(crate) surface: Option<Target>,
    pub(crate) rate: Option<Expression>,
    pub(crate) bursts: Vec<Burst>,
    pub(crate) head_start: f32,
    pub(crate) gpu: bool,
    pub(crate) collide: bool,
    pub(crate) obstacles: Vec<(Target, Option<f32>)>,
    /// With its spin in degrees.
    pub(crate) look: Look,
    pub(crate) mesh: Option<Scene>,
    pub(crate) children: Vec<(Spawn, Particles)>,
    pub(crate) origin: Origin,
}

impl Default for Particles {
    fn default() -> Self {
        Self::new()
    }
}

impl Particles {
    /// White dots that rise at a metre a second and live a second. It needs a rate, a burst or an event.
    pub fn new() -> Self {
        Self {
            emitter: Emitter::default(),
            surface: None,
            rate: None,
            bursts: Vec::new(),
            head_start: 0.0,
            gpu: false,
            collide: true,
            obstacles: Vec::new(),
            look: Look::default(),
            mesh: None,
            children: Vec::new(),
            origin: Origin::default(),
        }
    }

    /// Births a second: a number, or an expression of `t` and the variables.
    pub fn rate(self, rate: impl Into<crate::Formula>) -> Self {
        Self { rate: Some(Expression::Text(rate.into().text())), ..self }
    }

    /// So many births at a time, and again every so many seconds if that is given.
    pub fn burst(mut self, count: u32, at: f64, every: Option<f64>) -> Self {
        self.bursts.push(Burst { count, at, every: every.unwrap_or(f64::INFINITY) });
        self
    }

    /// Starts the scene as if the emitter had been running for so many seconds.
    pub fn head_start(self, seconds: f32) -> Self {
        Self { head_start: seconds, ..self }
    }

    /// Simulates them in a compute shader whenever a GPU draws them. They must be sprites that spawn
    /// no others and are not born on a surface.
    pub fn gpu(self, gpu: bool) -> Self {
        Self { gpu, ..self }
    }

    /// Where they are born.
    pub fn from(mut self, region: Region) -> Self {
        use gambol_motion::particles::Region as Kernel;
        (self.emitter.region, self.surface) = match region {
            Region::Point => (Kernel::Point, None),
            Region::Ball(radii) => (Kernel::Ball(radii.glam()), None),
            Region::Box(size) => (Kernel::Box(size.glam() * 0.5), None),
            Region::Surface(node) => (Kernel::Point, Some(Target::Id(node))),
        };
        self
    }

    /// The way they leave, in the emitter's space; +Y by default.
    pub fn direction(mut self, direction: impl Into<Vector>) -> Self {
        self.emitter.direction = direction.into().glam();
        self
    }

    /// How many degrees from that they may leave at; 180 is every way.
    pub fn spread(mut self, degrees: f32) -> Self {
        self.emitter.spread = degrees;
        self
    }

    /// The speed that they leave at.
    pub fn speed(mut self, speed: RangeInclusive<f32>) -> Self {
        self.emitter.speed = span(speed);
        self
    }

    /// How long they live.
    pub fn life(mut self, seconds: RangeInclusive<f32>) -> Self {
        self.emitter.life = span(seconds);
        self
    }

    /// The share of their emitter's or parent's velocity that they start with; 0 by default.
    pub fn inherit(mut self, share: f32) -> Self {
        self.emitter.inherit = share;
        self
    }

    /// Their downward acceleration: 9.81 on Earth, and negative for what floats up. By default there is none.
    pub fn gravity(mut self, gravity: f32) -> Self {
        self.emitter.gravity = Vec3::NEG_Y * gravity;
        self
    }

    /// How quickly they take on the velocity of the air, each second.
    pub fn drag(mut self, drag: f32) -> Self {
        self.emitter.drag = drag;
        self
    }

    /// The velocity of the air. It acts through the drag.
    pub fn wind(mut self, wind: impl Into<Vector>) -> Self {
        self.emitter.wind = wind.into().glam();
        self
    }

    /// A swirling acceleration, in eddies of about the given width.
    pub fn turbulence(mut self, strength: f32, eddy: f32) -> Self {
        self.emitter.turbulence = Some(Turbulence { strength, scale: eddy });
        self
    }

    /// The height of a level floor that they bounce on.
    pub fn floor(mut self, height: f32) -> Self {
        self.emitter.floor = Some(height);
        self
    }

    /// They and their descendants bounce off each shape at and below a node, or off a sphere of the given radius.
    pub fn bounce(mut self, node: NodeId, radius: Option<f32>) -> Self {
        self.obstacles.push((Target::Id(node), radius));
        self
    }

    /// Whether they bounce off all that is physical, as they do by default, besides what [`Particles::bounce`] names.
    pub fn collide(self, collide: bool) -> Self {
        Self { collide, ..self }
    }

    /// The share of their speed into a surface that they leave it with; 0.4 by default.
    pub fn restitution(mut self, restitution: f32) -> Self {
        self.emitter.restitution = restitution;
        self
    }

    /// Their coefficient of friction; 0.3 by default.
    pub fn friction(mut self, friction: f32) -> Self {
        self.emitter.friction = friction;
        self
    }

    /// How they are drawn.
    pub fn sprite(mut self, style: Style) -> Self {
        self.look.style = style;
        self
    }

    /// Draws each as a scene, whose `t` is the particle's age.
    pub fn mesh(self, scene: Scene) -> Self {
        Self { mesh: Some(scene), ..self }
    }

    /// The curve of a sprite's diameter, 0.1 by default, or of a mesh's scale.
    pub fn size(mut self, curve: impl IntoIterator<Item = f32>) -> Self {
        self.look.size = curve.into_iter().collect();
        self
    }

    /// Multiplies the size.
    pub fn scale(mut self, scale: RangeInclusive<f32>) -> Self {
        self.look.scale = span(scale);
        self
    }

    /// The curve of their colour.
    pub fn color(mut self, curve: impl IntoIterator<Item = Color>) -> Self {
        self.look.color = curve.into_iter().map(|color| color.to_linear().into()).collect();
        self
    }

    /// Each takes one of these, which multiplies its colour. Its descendants take the same place in their own palettes.
    pub fn palette(mut self, colors: impl IntoIterator<Item = Color>) -> Self {
        self.look.palette = colors.into_iter().map(|color| color.to_linear().into()).collect();
        self
    }

    /// Multiplies the colour, past white if need be.
    pub fn brightness(mut self, brightness: f32) -> Self {
        self.look.brightness = brightness;
        self
    }

    /// The curve of their opacity.
    pub fn opacity(mut self, curve: impl IntoIterator<Item = f32>) -> Self {
        self.look.opacity = curve.into_iter().collect();
        self
    }

    /// Degrees a second. Meshes that spin tumble; the others face the way they go.
    pub fn spin(mut self, spin: RangeInclusive<f32>) -> Self {
        self.look.spin = span(spin);
        self
    }

    /// A streak is as long as its particle moves in this many seconds; 0.05 by default.
    pub fn exposure(mut self, seconds: f32) -> Self {
        self.look.exposure = seconds;
        self
    }

    /// Makes each particle an emitter of others, which take no rate or burst of their own.
    pub fn spawn(mut self, when: Spawn, particles: Self) -> Self {
        self.children.push((when, particles));
        self
    }
}

impl Scene {
    /// Makes a node an emitter.
    pub fn add_particles(&mut self, node: NodeId, particles: Particles) -> Result<()> {
        let node = node.resolve(&self.content.graph)?;
        self.inputs.extend(particles.mesh.iter().flat_map(|scene| scene.inputs.iter().cloned()));
        self.script.add(Some(node), Origin::default(), ParticleRecipe { node, particles, pooled: false });
        Ok(())
    }
}
