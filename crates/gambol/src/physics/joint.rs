//! Joints between rigid bodies: their description, and placing one in the world.

use gambol_physics::Placement;
use gambol_rigid::{Drive, JointKind};
use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Diagnostic, Pose};
use glam::{DQuat, DVec3};

use super::bindings::BodyBindings;
use super::{double, not_negative, place, positive, within};
use crate::stage::{Compiler, Expression, Target};
use crate::syntax::Origin;
use crate::{NodeId, Point, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Weld,
    Hinge,
    Slide,
    Ball,
    Rope,
    Spring,
}

/// A joint from one body to another, or to the world. Its point and its axis are in the space of the node that it
/// is added to, and its angle or its travel is 0 at the start.
#[derive(Clone, Debug)]
pub struct Joint {
    pub(crate) kind: Kind,
    pub(crate) to: Option<Target>,
    pub(crate) point: DVec3,
    pub(crate) end: Option<DVec3>,
    pub(crate) axis: DVec3,
    pub(crate) min: Option<f64>,
    pub(crate) max: Option<f64>,
    pub(crate) speed: Option<Expression>,
    pub(crate) target: Option<Expression>,
    pub(crate) strength: Option<f64>,
    pub(crate) length: Option<f64>,
    pub(crate) stiffness: Option<f64>,
    pub(crate) damping: Option<f64>,
}

fn formula(value: impl Into<crate::Formula>) -> Option<Expression> {
    Some(Expression::Text(value.into().text()))
}

impl Joint {
    pub(crate) fn of(kind: Kind, axis: DVec3) -> Self {
        let to = None;
        let point = DVec3::ZERO;
        let end = None;
        let speed = None;
        let target = None;
        let [min, max, strength, length, stiffness, damping] = [None; 6];
        Self { kind, to, point, end, axis, min, max, speed, target, strength, length, stiffness, damping }
    }

    /// Allows no motion.
    pub fn weld() -> Self {
        Self::of(Kind::Weld, DVec3::X)
    }

    /// Allows turning about an axis.
    pub fn hinge(axis: impl Into<Vector>) -> Self {
        Self::of(Kind::Hinge, double(axis))
    }

    /// Allows travel along an axis.
    pub fn slide(axis: impl Into<Vector>) -> Self {
        Self::of(Kind::Slide, double(axis))
    }

    /// Allows any turning.
    pub fn ball() -> Self {
        Self::of(Kind::Ball, DVec3::X)
    }

    /// Keeps two points no further apart than its length.
    pub fn rope() -> Self {
        Self::of(Kind::Rope, DVec3::X)
    }

    /// Draws two points to its length apart, with so many newtons a metre.
    pub fn spring(stiffness: f64) -> Self {
        Self { stiffness: Some(stiffness), ..Self::of(Kind::Spring, DVec3::X) }
    }

    setters! {
        /// The other body; the world by default.
        to: NodeId => |it| Some(Target::Id(it));
        /// Where the joint is.
        point: impl Into<Point> => place;
        /// The far end of a rope or a spring, in the other node's space or the world's; its origin by default.
        end: impl Into<Point> => |it| Some(place(it));
        /// The least angle or travel.
        min: f64 => Some;
        /// The greatest angle or travel.
        max: f64 => Some;
        /// Drives a hinge or a slide at a speed: an expression of `t` and the variables.
        speed: impl Into<crate::Formula> => formula;
        /// Drives a hinge or a slide to an angle or a travel: an expression of `t` and the variables.
        target: impl Into<crate::Formula> => formula;
        /// The most force or torque that the motor has.
        strength: f64 => Some;
        /// Of a rope or a spring; by default the distance between its ends at the start.
        length: f64 => Some;
        /// Newtons for each metre a second in a spring; in a hinge, a slide or a ball, how fast their motion dies, per second.
        damping: f64 => Some;
    }

    fn check(&self) -> Result<(), Diagnostic> {
        let has_axis = matches!(self.kind, Kind::Hinge | Kind::Slide);
        let is_line = matches!(self.kind, Kind::Rope | Kind::Spring);
        let faults = [
            (!has_axis && (self.speed.is_some() || self.target.is_some()), "only a hinge or a slide has a motor"),
            (self.speed.is_some() && self.target.is_some(), "a motor has a speed or a target, but not both"),
            (
                self.strength.is_some() && self.speed.is_none() && self.target.is_none(),
                "strength needs a speed or a target",
            ),
            (!has_axis && self.kind != Kind::Ball && self.min.or(self.max).is_some(), "this joint has no limits"),
            (
                !is_line && (self.length.is_some() || self.end.is_some()),
                "only a rope or a spring has a length and an end",
            ),
            ((self.kind == Kind::Spring) != self.stiffness.is_some(), "a spring, and only a spring, has a stiffness"),
            (matches!(self.kind, Kind::Weld | Kind::Rope) && self.damping.is_some(), "a weld or a rope has no damping"),
            (self.min.zip(self.max).is_some_and(|(min, max)| min > max), "min is more than max"),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(Diagnostic::error(fault.1)))?;
        positive(&[("strength", self.strength), ("length", self.length), ("stiffness", self.stiffness)])?;
        positive(&[("the length of the axis", Some(self.axis.length()))])?;
        not_negative(&[
            ("damping", self.damping),
            ("point", Some(self.point.length())),
            ("end", self.end.map(DVec3::length)),
        ])?;
        within(-self.widest(), self.widest(), &[("min", self.min), ("max", self.max)])
    }

    fn widest(&self) -> f64 {
        if self.kind == Kind::Slide { 1e6 } else { 180.0 }
    }

    /// Radians or metres in one of its units.
    fn unit(&self) -> f64 {
        if self.kind == Kind::Slide { 1.0 } else { 1.0_f64.to_radians() }
    }
}

/// A joint whose nodes and formulas are resolved.
pub(super) struct JointBinding {
    pub(super) node: usize,
    other_node: Option<usize>,
    pub(super) bodies: (Option<usize>, usize),
    joint: Joint,
    motor: Option<Expr>,
    pub(super) origin: Origin,
}

impl JointBinding {
    /// Whether it lets its bodies come apart, and collide.
    pub(super) fn is_slack(&self) -> bool {
        matches!(self.joint.kind, Kind::Rope | Kind::Spring)
    }

    pub(super) fn new(
        compiler: &Compiler<'_>,
        bindings: &BodyBindings,
        node: usize,
        origin: &Origin,
        joint: &Joint,
    ) -> Result<Self, Diagnostic> {
        joint.check()?;
        let body_at = |node| {
            let fault = || {
                Diagnostic::error(format!("\"{}\" is not a body", compiler.path(node))).with_help("give it a body line")
            };
            bindings.at_or_above(compiler.hierarchy, node).ok_or_else(fault)
        };
        let other_node = joint.to.as_ref().map(|target| target.index(compiler)).transpose()?;
        let bodies = (other_node.map(body_at).transpose()?, body_at(node)?);
        if bodies.0 == Some(bodies.1) {
            return Err(Diagnostic::error("a joint cannot join a body to itself"));
        }
        let motor =
            joint.speed.as_ref().or(joint.target.as_ref()).map(|it| it.resolve(compiler, Type::Number)).transpose()?;
        Ok(Self { node, other_node, bodies, joint: joint.clone(), motor, origin: origin.clone() })
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = usize> {
        self.other_node.into_iter().chain([self.node])
    }

    /// The joint between its bodies as they stand.
    pub(super) fn placed(&self, world: &gambol_rigid::World, pose: &Pose) -> gambol_rigid::JointDesc {
        let joint = &self.joint;
        let space = pose.worlds[self.node].as_daffine3();
        // A mirror reverses the sense of a turn.
        let sense = if joint.kind == Kind::Slide { 1.0 } else { space.matrix3.determinant().signum() };
        let axis = (space.transform_vector3(joint.axis) * sense).normalize_or(DVec3::X);
        let rotation = DQuat::from_rotation_arc(DVec3::X, axis);
        let near = Placement { position: space.transform_point3(joint.point), rotation };
        let end = joint.end.unwrap_or_default();
        let end = self.other_node.map_or(end, |other| pose.worlds[other].as_daffine3().transform_point3(end));
        let length = joint.length.unwrap_or(end.distance(near.position));
        let damping = joint.damping.unwrap_or(0.0);
        let (kind, far, drag) = match joint.kind {
            Kind::Weld => (JointKind::Weld, near, 0.0),
            Kind::Hinge => (JointKind::Hinge, near, damping),
            Kind::Slide => (JointKind::Slide, near, damping),
            Kind::Ball => (JointKind::Ball, near, damping),
            Kind::Rope => (JointKind::Rope { length }, Placement::at(end), 0.0),
            Kind::Spring => (
                JointKind::Spring { length, stiffness: joint.stiffness.unwrap_or(0.0), damping },
                Placement::at(end),
                0.0,
            ),
        };
        let range = [joint.min.unwrap_or(-joint.widest()), joint.max.unwrap_or(joint.widest())]
            .map(|limit| limit * joint.unit());
        let first = self.bodies.0.map_or(Placement::IDENTITY, |body| world.placement(body));
        let frames = [first.inverse() * far, world.placement(self.bodies.1).inverse() * near];
        gambol_rigid::JointDesc {
            kind,
            bodies: self.bodies,
            frames,
            limits: [joint.min.or(joint.max).map(|_| range); 3],
            drag,
        }
    }

    /// What its motor is to do, and with how much strength at most.
    pub(super) fn drive(&self, inputs: &[f64]) -> Result<Option<(Drive, f64)>, Diagnostic> {
        let Some(value) = self.motor.as_ref().map(|motor| motor.eval(inputs) * self.joint.unit()) else {
            return Ok(None);
        };
        if !value.is_finite() {
            return Err(self.origin.error(format!("the motor is set to {value} at {:.3} s", inputs[0])));
        }
        let drive = if self.joint.speed.is_some() { Drive::Speed(value) } else { Drive::Position(value) };
        Ok(Some((drive, self.joint.strength.unwrap_or(1e12))))
    }
}
