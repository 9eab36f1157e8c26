//! Where Rapier's contacts are dropped or corrected: between a rider and its carrier, and on the side of a cylinder.
//!
//! Rapier does not reuse the contacts of a collider that has a hook, so only those that need one get it.

use rapier3d::prelude::{self as rapier, ActiveHooks};

use super::{BodyState, World};

/// The cosine of the angle from a cylinder's axis within which a normal belongs to one of its ends.
const END_ON: f32 = 0.7;
/// The most radii by which a contact is moved round a cylinder. One further off is a true contact with something else.
const STALE: f32 = 0.05;

impl World {
    /// Makes a body part of an assembly, which is numbered as one of its bodies is. Each starts as its own.
    pub fn set_assembly(&mut self, body: usize, assembly: usize) {
        self.states[body].assembly = assembly;
    }

    /// Lets a body pass through the assembly of another, or through none.
    ///
    /// A rider goes wherever its carrier does, and nothing can push it. A contact between the two could never be resolved:
    /// the carrier would be pushed away, take its rider along, and be pushed again.
    pub fn set_carrier(&mut self, rider: usize, carrier: Option<usize>) {
        let assembly = carrier.map(|body| self.states[body].assembly);
        if std::mem::replace(&mut self.states[rider].carrier, assembly) != assembly {
            for &handle in self.inner.bodies[self.states[rider].handle].colliders() {
                let collider = &mut self.inner.colliders[handle];
                let mut hooks = collider.active_hooks();
                hooks.set(ActiveHooks::FILTER_CONTACT_PAIRS, carrier.is_some());
                collider.set_active_hooks(hooks);
            }
        }
    }
}

/// Those that a collider of some shape starts with.
pub(super) fn needed(shape: &rapier::SharedShape, can_move: bool) -> ActiveHooks {
    if can_move && shape.as_cylinder().is_some() { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() }
}

pub(super) struct Hooks<'a>(pub &'a [BodyState]);

impl Hooks<'_> {
    /// Whether neither of two bodies rides on the other.
    pub(super) fn touch(&self, a: usize, b: usize) -> bool {
        let [a, b] = [&self.0[a], &self.0[b]];
        a.carrier != Some(b.assembly) && b.carrier != Some(a.assembly)
    }
}

impl rapier::PhysicsHooks for Hooks<'_> {
    fn filter_contact_pair(&self, pair: &rapier::PairFilterContext) -> Option<rapier::SolverFlags> {
        let [a, b] = [pair.collider1, pair.collider2].map(|it| pair.colliders[it].user_data as usize);
        self.touch(a, b).then(rapier::SolverFlags::default)
    }

    /// Parry keeps a contact point on a cylinder until that has turned by a degree. The point then trails the lowest line, so
    /// the floor's push has a torque, and a barrel at rest rolls away ever faster. This puts it back under the axis.
    fn modify_solver_contacts(&self, pair: &mut rapier::ContactModificationContext) {
        let rapier::ModifiableContacts::Rigid(manifold) = &mut pair.contacts else { return };
        for (handle, is_first) in [(pair.collider1, true), (pair.collider2, false)] {
            let collider = &pair.colliders[handle];
            let Some(cylinder) = collider.shape().as_cylinder() else { continue };
            let axis = collider.position().rotation * rapier::Vector::Y;
            if manifold.normal.dot(axis).abs() > END_ON {
                continue;
            }
            let around = axis.cross(*manifold.normal).normalize();
            for contact in manifold.solver_contacts.iter_mut() {
                let own = if is_first { contact.anchor1 } else { contact.anchor2 };
                let lag = (own - collider.position().translation).dot(around);
                if lag.abs() < STALE * cylinder.radius {
                    contact.anchor1 -= around * lag;
                    contact.anchor2 -= around * lag;
                }
            }
        }
    }
}
