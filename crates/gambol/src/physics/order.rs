//! What events can tell a body to do. Each order reaches the physical world as a signal.

use gambol_scene::Diagnostic;
use glam::DVec3;

use super::{Matter, Mode, Setup, double, not_negative};
use crate::effects::events::Deed;
use crate::effects::{Action, Target};
use crate::stage::{Compiler, Origin, Signal};
use crate::{NodeId, Point, Vector};

/// Its value is the mode's place in [`Mode::NAMED`].
pub(super) const MODE: &str = "mode";
/// Its values are a point and an impulse, both in the world.
pub(super) const IMPULSE: &str = "impulse";
/// Its values are an impulse in the world, and then perhaps a point in the node's space.
pub(super) const STRIKE: &str = "strike";
pub(super) const RELEASE: &str = "release";

#[derive(Clone, Debug)]
pub(crate) enum Order {
    Mode(Mode),
    Impulse(DVec3, Option<DVec3>),
    Release,
}

impl Action {
    /// Changes the mode of a body or a ragdoll, which keeps its velocity.
    pub fn mode(body: NodeId, mode: Mode) -> Self {
        Self::order(body, Order::Mode(mode))
    }

    /// Strikes a body, or a ragdoll's bone, with so many newton seconds along world axes. The blow falls at a point
    /// in the node's space, or else at the centre of mass.
    pub fn impulse(body: NodeId, impulse: impl Into<Vector>, point: Option<Point>) -> Self {
        Self::order(body, Order::Impulse(double(impulse), point.map(super::place)))
    }

    /// Breaks the joints that were added to a node.
    pub fn release(node: NodeId) -> Self {
        Self::order(node, Order::Release)
    }

    fn order(node: NodeId, order: Order) -> Self {
        Self { deed: Deed::Physics(Target::Id(node), order), origin: Origin::default() }
    }
}

impl Order {
    pub(crate) fn signal(&self, target: &Target, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic> {
        let node = target.index(compiler)?;
        let id = compiler.hierarchy.ids()[node];
        let takes_it = |member: &super::Member| match (self, &member.matter) {
            (Self::Release, Matter::Joint(_)) => member.node == id,
            (Self::Mode(_), Matter::Body(body)) => body.can_fall() && member.node == id,
            (Self::Impulse(..), Matter::Body(body)) => {
                body.can_fall() && (member.node == id || compiler.graph.ancestors(id).any(|above| above == member.node))
            }
            _ => false,
        };
        if !compiler.scene.script.recipes::<Setup>().flat_map(|setup| &setup.members).any(takes_it) {
            let lack =
                if matches!(self, Self::Release) { "has no joint to release" } else { "is not a body or a ragdoll" };
            return Err(target.blame(Diagnostic::error(format!("\"{}\" {lack}", compiler.path(node)))));
        }
        let (name, values) = match *self {
            Self::Mode(mode) => (MODE, vec![f64::from(mode as u8)]),
            Self::Impulse(impulse, at) => {
                not_negative(&[("the impulse", Some(impulse.length())), ("at", at.map(DVec3::length))])?;
                (STRIKE, [impulse].into_iter().chain(at).flat_map(|vector| vector.to_array()).collect())
            }
            Self::Release => (RELEASE, Vec::new()),
        };
        Ok(Signal { name: name.into(), nodes: vec![node], values })
    }
}
