//! What events can do to a body. Each action reaches the physical world as a signal.

use gambol_scene::Diagnostic;
use glam::DVec3;

use super::{Mode, PhysicsComponent, PhysicsRecipe, double, not_negative};
use crate::events::{Action, FeatureAction};
use crate::stage::{Compiler, Signal, Target};
use crate::{NodeId, Point, Vector};

#[derive(Debug)]
pub(crate) enum BodyCommand {
    Mode(Mode),
    /// An impulse in the world, and perhaps a point in the node's space.
    Impulse(DVec3, Option<DVec3>),
    Release,
}

#[derive(Debug)]
pub(crate) struct BodyAction {
    pub(crate) target: Target,
    pub(crate) command: BodyCommand,
}

impl Action {
    /// Changes the mode of a body or a ragdoll, which keeps its velocity.
    pub fn mode(body: NodeId, mode: Mode) -> Self {
        Self::of(BodyAction { target: Target::Id(body), command: BodyCommand::Mode(mode) })
    }

    /// Strikes a body, or a ragdoll's or a figure's bone, with so many newton seconds along world axes. The blow falls at a point
    /// in the node's space, or else at the centre of mass.
    pub fn impulse(body: NodeId, impulse: impl Into<Vector>, point: Option<Point>) -> Self {
        Self::of(BodyAction {
            target: Target::Id(body),
            command: BodyCommand::Impulse(double(impulse), point.map(super::place)),
        })
    }

    /// Breaks the joints that were added to a node.
    pub fn release(node: NodeId) -> Self {
        Self::of(BodyAction { target: Target::Id(node), command: BodyCommand::Release })
    }
}

impl FeatureAction for BodyAction {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic> {
        let Self { target, command } = self;
        let node = target.index(compiler)?;
        let id = compiler.hierarchy.ids()[node];
        let takes_it = |member: &super::Member| match (command, &member.component) {
            (BodyCommand::Release, PhysicsComponent::Joint(_)) => member.node == id,
            (BodyCommand::Mode(_), PhysicsComponent::Body(body)) => body.can_fall() && member.node == id,
            (BodyCommand::Impulse(..), PhysicsComponent::Body(body)) => {
                body.can_fall() && (member.node == id || compiler.graph.ancestors(id).any(|above| above == member.node))
            }
            _ => false,
        };
        let script = &compiler.scene.script;
        let mut upwards = std::iter::once(id).chain(compiler.graph.ancestors(id));
        let strikes_a_figure =
            matches!(command, BodyCommand::Impulse(..)) && upwards.any(|it| script.figures.contains(&it));
        if !strikes_a_figure && !script.recipes::<PhysicsRecipe>().flat_map(|setup| &setup.members).any(takes_it) {
            let lack = if matches!(command, BodyCommand::Release) {
                "has no joint to release"
            } else {
                "is not a body or a ragdoll"
            };
            return Err(target.blame(Diagnostic::error(format!("\"{}\" {lack}", compiler.path(node)))));
        }
        Ok(match *command {
            BodyCommand::Mode(mode) => Signal::SetMode { node, mode: mode.inner() },
            BodyCommand::Impulse(impulse, point) => {
                not_negative(&[("the impulse", Some(impulse.length())), ("at", point.map(DVec3::length))])?;
                Signal::LocalImpulse { node, point, impulse }
            }
            BodyCommand::Release => Signal::Release { node },
        })
    }
}
