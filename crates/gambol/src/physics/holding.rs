//! Catching a body: `attach` takes one that is dynamic out of the simulation where it is, and `detach` lets it fly on.

use gambol_physics::{Placement, Twist};
use gambol_rigid::{Mode, World};

use super::bindings::BodyBindings;
use super::body::Kind;
use crate::motion::{Attachment, Handover};
use crate::stage::Compiler;

/// A body whose node is handed from one carrier to another.
pub(super) struct Holding {
    pub(super) body: usize,
    handovers: Vec<Handover>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Grip {
    /// How many hand-overs have happened.
    done: usize,
    /// While it is held: its place in the frame of its animation, which knows nothing of where it had flown to.
    animated_from_body: Option<Placement>,
}

impl Holding {
    /// In the order of their bodies.
    pub(super) fn all(compiler: &Compiler<'_>, bindings: &BodyBindings) -> Vec<Self> {
        let holding = |attachment: &Attachment| {
            let body = bindings.at(compiler.hierarchy.index_of(attachment.node)?)?;
            // One that is only attached from the start is just placed in that node's space.
            let is_handed_over = attachment.handovers.iter().any(|handover| handover.time > 0.0);
            (bindings.list[body].kind == Kind::Free && is_handed_over)
                .then(|| Self { body, handovers: attachment.handovers.clone() })
        };
        let mut holdings: Vec<Self> = compiler.scene.script.recipes().filter_map(holding).collect();
        holdings.sort_by_key(|holding| holding.body);
        holdings
    }

    /// Carries out the hand-overs that are due at the end of a step, when its animation has it at `animated`.
    pub(super) fn hand_over(&self, grip: &mut Grip, world: &mut World, time: f64, animated: &Placement) {
        while let Some(handover) = self.handovers.get(grip.done).filter(|next| next.is_due(time)) {
            grip.done += 1;
            let is_held = grip.animated_from_body.is_some();
            if handover.carrier.is_none() {
                if is_held {
                    grip.let_go();
                    world.set_mode(self.body, Mode::Dynamic);
                }
            } else if is_held || world.mode(self.body) == Mode::Dynamic {
                world.set_mode(self.body, Mode::Kinematic);
                if !handover.keep {
                    world.place(self.body, *animated);
                    world.set_twist(self.body, Twist::default());
                    grip.animated_from_body = Some(Placement::IDENTITY);
                } else if !is_held {
                    grip.animated_from_body = Some(animated.inverse() * world.placement_ahead(self.body));
                }
            }
        }
    }
}

impl Grip {
    /// Where the body belongs, when its animation is at some place.
    pub(super) fn place(&self, animated: &Placement) -> Placement {
        self.animated_from_body.map_or(*animated, |offset| *animated * offset)
    }

    pub(super) fn let_go(&mut self) {
        self.animated_from_body = None;
    }
}
