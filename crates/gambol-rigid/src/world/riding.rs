//! Bodies that ride on others, and so pass through them.
//!
//! A rider goes wherever its carrier does, and nothing can push it. A contact between the two could never be resolved:
//! the carrier would be pushed away, take its rider along, and be pushed again.

use std::ops::Range;

use rapier3d::prelude as rapier;

use super::{BodyState, World};

impl World {
    /// Lets a body pass through some others, in place of those that it passed through before.
    pub fn set_carrier(&mut self, rider: usize, carrier: Range<usize>) {
        let ends = [carrier.start, carrier.end];
        if std::mem::replace(&mut self.states[rider].carrier, ends) != ends {
            // Rapier does not reuse the contacts of a collider that has a hook, so only riders get one.
            let hooks = if carrier.is_empty() {
                rapier::ActiveHooks::empty()
            } else {
                rapier::ActiveHooks::FILTER_CONTACT_PAIRS
            };
            for &collider in self.inner.bodies[self.states[rider].handle].colliders() {
                self.inner.colliders[collider].set_active_hooks(hooks);
            }
        }
    }
}

/// Rapier's filter for the pairs of a rider and its carrier.
pub(super) struct Riders<'a>(pub &'a [BodyState]);

impl Riders<'_> {
    pub(super) fn touch(&self, a: usize, b: usize) -> bool {
        let rides_on = |rider: usize, other: usize| {
            let [start, end] = self.0[rider].carrier;
            (start..end).contains(&other)
        };
        !rides_on(a, b) && !rides_on(b, a)
    }
}

impl rapier::PhysicsHooks for Riders<'_> {
    fn filter_contact_pair(&self, pair: &rapier::PairFilterContext) -> Option<rapier::SolverFlags> {
        let [a, b] = [pair.collider1, pair.collider2].map(|it| pair.colliders[it].user_data as usize);
        self.touch(a, b).then(rapier::SolverFlags::default)
    }
}
