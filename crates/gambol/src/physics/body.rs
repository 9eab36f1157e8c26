//! The description of a rigid body.

use gambol_scene::Diagnostic;
use glam::DVec3;

use super::{double, not_negative, positive, within};
use crate::events::Action;
use crate::stage::Target;
use crate::{NodeId, Vector};

/// How a body answers to its target, which is where animation alone would put its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It follows exactly, and pushes without being pushed.
    Kinematic,
    /// It is pulled towards the target, and still collides.
    Motor,
    /// It ignores the target.
    Dynamic,
}

impl Mode {
    pub(crate) const NAMED: [(&str, Self); 3] =
        [("kinematic", Self::Kinematic), ("motor", Self::Motor), ("dynamic", Self::Dynamic)];

    pub(super) fn inner(self) -> gambol_rigid::Mode {
        match self {
            Self::Kinematic => gambol_rigid::Mode::Kinematic,
            Self::Motor => gambol_rigid::Mode::Motor,
            Self::Dynamic => gambol_rigid::Mode::Dynamic,
        }
    }
}

/// What something physical touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Collide {
    /// All else that is physical, and water.
    #[default]
    Everything,
    /// Only what is `solid`.
    Scenery,
    /// Nothing else.
    Nothing,
}

impl Collide {
    pub(super) fn layer(self) -> gambol_rigid::Layer {
        match self {
            Self::Everything => gambol_rigid::Layer::Shared,
            Self::Scenery => gambol_rigid::Layer::Apart,
            Self::Nothing => gambol_rigid::Layer::Ghost,
        }
    }
}

/// The collider that stands for each of a body's meshes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fit {
    /// The primitive that the mesh is, or else the closest collider that suits the body.
    #[default]
    Auto,
    /// The box of its bounds.
    Box,
    /// A sphere as wide as its bounds.
    Sphere,
    /// A capsule along its longest side.
    Capsule,
    /// A cylinder in its bounds.
    Cylinder,
    /// Its convex hull.
    Hull,
    /// A convex decomposition of a closed mesh.
    Pieces,
    /// Its very triangles.
    Mesh,
}

impl Fit {
    pub(super) fn inner(self) -> gambol_rigid::Fit {
        use gambol_rigid::Fit as Inner;
        [
            Inner::Auto,
            Inner::Box,
            Inner::Sphere,
            Inner::Capsule,
            Inner::Cylinder,
            Inner::Hull,
            Inner::Pieces,
            Inner::Mesh,
        ][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Solid,
    Free,
    Ragdoll,
    DisplayCopy,
}

/// What to do when a body begins to touch something.
#[derive(Clone, Debug)]
pub(crate) struct OnHit {
    pub(crate) other: Option<Target>,
    pub(crate) speed: f64,
    pub(crate) actions: Vec<Action>,
}

/// A rigid body, a piece of scenery, a ragdoll or a display copy.
#[derive(Clone, Debug)]
pub struct Body {
    pub(crate) kind: Kind,
    pub(crate) mode: Mode,
    pub(crate) shape: Fit,
    pub(crate) collide: Collide,
    pub(crate) collider: Option<Target>,
    pub(crate) mass: Option<f64>,
    pub(crate) density: Option<f64>,
    pub(crate) friction: Option<f64>,
    pub(crate) restitution: Option<f64>,
    pub(crate) drag: Option<f64>,
    pub(crate) pull: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) velocity: DVec3,
    pub(crate) spin: DVec3,
    pub(crate) hits: Vec<OnHit>,
}

impl Body {
    pub(crate) fn of(kind: Kind) -> Self {
        Self {
            kind,
            mode: if matches!(kind, Kind::Free | Kind::Ragdoll) { Mode::Dynamic } else { Mode::Kinematic },
            shape: Fit::Auto,
            collide: Collide::Everything,
            collider: None,
            mass: None,
            density: None,
            friction: None,
            restitution: None,
            drag: None,
            pull: None,
            gap: None,
            velocity: DVec3::ZERO,
            spin: DVec3::ZERO,
            hits: Vec::new(),
        }
    }

    /// A body that falls and is pushed.
    pub fn dynamic() -> Self {
        Self::of(Kind::Free)
    }

    /// Scenery, still or animated. Each shape follows its own node, and a skinned mesh follows its joints.
    pub fn solid() -> Self {
        Self::of(Kind::Solid)
    }

    /// Bodies and joints for the humanoid rig below a node.
    pub fn ragdoll() -> Self {
        Self::of(Kind::Ragdoll)
    }

    /// A node that follows its animation as nearly as it can without entering scenery.
    pub fn display_copy() -> Self {
        Self::of(Kind::DisplayCopy)
    }

    setters! {
        /// The mode that a body or a ragdoll starts in. [`Action::mode`] changes it.
        mode: Mode => |it| it;
        /// How colliders are fitted.
        shape: Fit => |it| it;
        /// What a body or a ragdoll touches.
        collide: Collide => |it| it;
        /// Takes the colliders from another node's shapes, which are then not drawn.
        collider: NodeId => |it| Some(Target::Id(it));
        /// Kilograms, in place of a density.
        mass: f64 => Some;
        /// Kilograms a cubic metre; 1000 by default.
        density: f64 => Some;
        /// Of two that touch, the lower counts. It is 0.6 by default, and 2 for scenery.
        friction: f64 => Some;
        /// Restitution, from 0 to 1. Of two that touch, the higher counts.
        restitution: f64 => Some;
        /// Slows its motion and its spin, per second.
        drag: f64 => Some;
        /// How briskly [`Mode::Motor`] pulls, in radians a second; 20 by default.
        pull: f64 => Some;
        /// How far a display copy stays from things; a thousandth of its size by default.
        gap: f64 => Some;
        /// At the start, in world axes.
        velocity: impl Into<Vector> => double;
        /// At the start, in degrees a second about world axes.
        spin: impl Into<Vector> => double;
    }

    /// Does some actions whenever it begins to touch `other`, or any body, at `speed` or more.
    #[must_use]
    pub fn on_hit(mut self, other: Option<NodeId>, speed: f64, actions: impl IntoIterator<Item = Action>) -> Self {
        self.hits.push(OnHit { other: other.map(Target::Id), speed, actions: actions.into_iter().collect() });
        self
    }

    /// Whether anything but its animation can move it.
    pub(super) fn can_fall(&self) -> bool {
        matches!(self.kind, Kind::Free | Kind::Ragdoll)
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        if self.mass.is_some() && self.density.is_some() {
            return Err(Diagnostic::error("a body has a mass or a density, but not both"));
        }
        if !self.can_fall() && self.mode != Mode::Kinematic {
            return Err(Diagnostic::error("only a body or a ragdoll has a mode"));
        }
        if !self.can_fall() && self.collide != Collide::Everything {
            return Err(Diagnostic::error("only a body or a ragdoll can choose what it collides with"));
        }
        if self.collide == Collide::Nothing && !self.hits.is_empty() {
            return Err(Diagnostic::error("a body that collides with nothing is never hit"));
        }
        positive(&[("mass", self.mass), ("density", self.density), ("pull", self.pull), ("gap", self.gap)])?;
        not_negative(&[("friction", self.friction), ("drag", self.drag), ("spin", Some(self.spin.length()))])?;
        within(0.0, 1e4, &[("speed", Some(self.velocity.length()))])?;
        within(0.0, 1.0, &[("restitution", self.restitution)])
    }
}
