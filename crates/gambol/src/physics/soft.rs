//! The descriptions of cloth, jelly, grains and blobs.

use std::fmt;
use std::sync::Arc;

use gambol_physics::soft::ContactMaterial;
use gambol_scene::Diagnostic;
use glam::{DVec3, Vec3};

use super::{Collide, double, not_negative, positive, within};
use crate::stage::{Expression, Target};
use crate::syntax::Origin;
use crate::{NodeId, Point, Vector};

/// Holds some of a cloth's vertices to a node.
#[derive(Clone)]
pub(crate) struct Pin {
    /// Is asked about each vertex at rest, in the cloth node's space.
    pub(crate) selects: Arc<dyn Fn(Vec3) -> bool + Send + Sync>,
    /// The cloth's own node by default.
    pub(crate) to: Option<Target>,
    pub(crate) origin: Origin,
}

impl fmt::Debug for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pin").field("to", &self.to).finish_non_exhaustive()
    }
}

/// Cloth. It collides with bodies, scenery and all cloth, and works out any tangle that it starts with.
#[derive(Clone, Debug, Default)]
pub struct Cloth {
    pub(crate) spacing: Option<f64>,
    pub(crate) density: Option<f64>,
    pub(crate) stretch: Option<f64>,
    pub(crate) bend: Option<f64>,
    pub(crate) friction: Option<f64>,
    pub(crate) drag: Option<f64>,
    pub(crate) thickness: Option<f64>,
    pub(crate) gusts: Option<f64>,
    pub(crate) velocity: DVec3,
    pub(crate) wind: Option<[Expression; 3]>,
    pub(crate) pins: Vec<Pin>,
    pub(crate) material: Option<String>,
    pub(crate) collide: Collide,
}

impl Cloth {
    /// Light cotton.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Splits edges until none is longer than this.
        spacing: f64 => Some;
        /// Kilograms a square metre; 0.25 by default.
        density: f64 => Some;
        /// The share by which it may lengthen; 0 by default.
        stretch: f64 => Some;
        /// Its stiffness, as a bending length: 0.01 is silk, the default 0.04 cotton, and 0.2 card.
        bend: f64 => Some;
        /// It is 0.5 by default.
        friction: f64 => Some;
        /// Multiplies the force of the air.
        drag: f64 => Some;
        /// The gap that it keeps; by default a fifth of its shorter edges.
        thickness: f64 => Some;
        /// The share by which the wind varies over space and time; 0.3 by default.
        gusts: f64 => Some;
        /// At the start, in world axes.
        velocity: impl Into<Vector> => double;
        /// The air's velocity, as three expressions of `t` and the variables.
        wind: [impl Into<crate::Formula>; 3] => formulas;
        /// Takes only the parts that have the material of this name.
        material: &str => |name: &str| Some(name.to_owned());
        /// What it touches besides itself.
        collide: Collide => |it| it;
    }

    /// Holds the vertices that `selects` takes, by their places in the cloth node's space, to that node or another.
    /// Those of a skinned mesh are in the scene's space, with the character at rest, and by default follow their skin.
    #[must_use]
    pub fn pin(mut self, to: Option<NodeId>, selects: impl Fn(Point) -> bool + Send + Sync + 'static) -> Self {
        let selects = Arc::new(move |point| selects(Point::from_glam(point)));
        self.pins.push(Pin { selects, to: to.map(Target::Id), origin: Origin::default() });
        self
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        positive(&[("spacing", self.spacing), ("density", self.density), ("thickness", self.thickness)])?;
        not_negative(&[("bend", self.bend), ("friction", self.friction), ("drag", self.drag)])?;
        within(0.0, 10.0, &[("stretch", self.stretch), ("gusts", self.gusts)])?;
        within(0.0, 1e3, &[("speed", Some(self.velocity.length()))])
    }
}

/// The penalty contact of a grain or of jelly.
#[derive(Clone, Debug, Default)]
pub struct Contact {
    pub(crate) stiffness: Option<f64>,
    pub(crate) restitution: Option<f64>,
    pub(crate) friction: Option<f64>,
    pub(crate) viscosity: Option<f64>,
}

impl Contact {
    /// A contact stiff enough to hide its overlap.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Newtons a metre at each point of contact.
        stiffness: f64 => Some;
        /// Restitution, from 0 to 1; 0.3 by default.
        restitution: f64 => Some;
        /// Dry friction; 0.5 by default.
        friction: f64 => Some;
        /// Viscous friction, per second.
        viscosity: f64 => Some;
    }

    pub(super) fn skin(&self) -> Result<ContactMaterial, Diagnostic> {
        within(1e-9, 1e15, &[("stiffness", self.stiffness)])?;
        not_negative(&[("friction", self.friction), ("viscosity", self.viscosity)])?;
        within(0.0, 1.0, &[("restitution", self.restitution)])?;
        let usual = ContactMaterial::default();
        Ok(ContactMaterial {
            stiffness: self.stiffness,
            restitution: self.restitution.unwrap_or(usual.restitution),
            friction: self.friction.unwrap_or(usual.friction),
            viscosity: self.viscosity.unwrap_or(usual.viscosity),
        })
    }
}

/// A particle under penalty contact: a sphere as wide as its node's shapes, which slides but does not spin.
#[derive(Clone, Debug, Default)]
pub struct Grain {
    pub(crate) mass: Option<f64>,
    pub(crate) velocity: DVec3,
    pub(crate) contact: Contact,
    pub(crate) collide: Collide,
}

impl Grain {
    /// One as dense as water.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Kilograms.
        mass: f64 => Some;
        /// At the start, in world axes.
        velocity: impl Into<Vector> => double;
        /// How it meets things.
        contact: Contact => |it| it;
        /// What it touches.
        collide: Collide => |it| it;
    }
}

/// A soft body that keeps its volume.
#[derive(Clone, Debug, Default)]
pub struct Jelly {
    pub(crate) grain: Grain,
    pub(crate) softness: Option<f64>,
    pub(crate) damping: Option<f64>,
    pub(crate) resolution: Option<u32>,
}

impl Jelly {
    /// Jelly as dense as water.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The share of its size by which it sags under its own weight, roughly; 0.08 by default.
        softness: f64 => Some;
        /// The damping ratio of its wobble; 0.08 by default.
        damping: f64 => Some;
        /// Cells of the lattice along its longest side; 6 by default.
        resolution: u32 => Some;
    }

    /// Kilograms.
    #[must_use]
    pub fn mass(self, value: f64) -> Self {
        Self { grain: self.grain.mass(value), ..self }
    }

    /// At the start, in world axes.
    #[must_use]
    pub fn velocity(self, value: impl Into<Vector>) -> Self {
        Self { grain: self.grain.velocity(value), ..self }
    }

    /// How it meets things.
    #[must_use]
    pub fn contact(self, value: Contact) -> Self {
        Self { grain: self.grain.contact(value), ..self }
    }

    /// What it touches besides itself.
    #[must_use]
    pub fn collide(self, value: Collide) -> Self {
        Self { grain: self.grain.collide(value), ..self }
    }
}

/// A shape that flattens and bulges where it is pressed, and is not moved by that.
#[derive(Clone, Debug, Default)]
pub struct Blob {
    pub(crate) bulge: Option<f64>,
    pub(crate) spread: Option<f64>,
    pub(crate) stiffness: Option<f64>,
}

impl Blob {
    /// One that bulges by about what it loses.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The height of the bulge for each metre that it is pressed in; 0.5 by default.
        bulge: f64 => Some;
        /// How far the bulge reaches; by default 0.4 of the blob's width.
        spread: f64 => Some;
        /// Pascals for each metre pressed in, for [`Player::blob_force`](crate::Player::blob_force); 10000 by default.
        stiffness: f64 => Some;
    }
}

fn formulas(parts: [impl Into<crate::Formula>; 3]) -> Option<[Expression; 3]> {
    Some(parts.map(|part| Expression::Text(part.into().text())))
}
