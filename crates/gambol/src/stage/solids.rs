//! What is solid now. At the start of each tick the simulations publish their shapes, for the others to meet.
//!
//! Whoever meets a solid that can be pushed sends its owner the opposite impulse as a [`Signal`](super::Signal). An owner
//! that runs later in the tick takes it at once, and one that has already run takes it in the next.

use std::ops::Range;

use gambol_physics::Twist;
use gambol_physics::linkage::Wrench;
use gambol_physics::solid::Solid;

use super::Signal;

/// What a published solid is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SolidKind {
    /// A rigid body that is no scenery, at its node.
    Body,
    /// A link of a simulated figure, at the link's node.
    Link,
    /// The same link as a member of a linkage, if the world holds its figure. It is published after all the figure's links.
    JointedLink,
    /// The surface of cloth, jelly or a grain, at the node that was made so.
    Surface,
    /// A member of a flock, at the flock's node.
    Member,
    /// Something that pushes and cannot be pushed: a `solid` member, or a link of a figure whose motion is planned.
    Kinematic,
}

#[derive(Clone, Debug)]
pub(crate) struct Published {
    pub(crate) kind: SolidKind,
    pub(crate) node: usize,
    pub(crate) solid: Solid,
}

impl Published {
    /// Counts the pushes that are on their way to it as felt, or whoever gave them would give them again. A blow
    /// has had a tick to move it too.
    pub(crate) fn with_pending(mut self, signals: &[Signal], tick_seconds: f64) -> Self {
        for signal in signals {
            if let Signal::Reaction { node, point, impulse, angular, is_blow, .. } = *signal
                && node == self.node
                && self.solid.membership.is_none()
            {
                let angular = angular + (point - self.solid.center).cross(impulse);
                let Solid { placement, center, twist: before, .. } = self.solid;
                self.solid.kick(Wrench { linear: impulse, angular });
                if is_blow {
                    let after = self.solid.twist;
                    let gained =
                        Twist { linear: after.linear - before.linear, angular: after.angular - before.angular };
                    self.solid.placement = placement.advanced(gained, tick_seconds);
                    self.solid.center += gained.at(center - placement.position) * tick_seconds;
                }
            }
        }
        self
    }
}

/// The solids that some task of a stage asks for. No others are published, so a scene pays only for what it uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wanted(pub(super) Vec<(SolidKind, Range<usize>)>);

impl Wanted {
    /// Whether any solid of a kind is wanted from among some nodes.
    pub(crate) fn any(&self, kind: SolidKind, nodes: Range<usize>) -> bool {
        self.0.iter().any(|(wanted, range)| *wanted == kind && range.start < nodes.end && nodes.start < range.end)
    }
}
