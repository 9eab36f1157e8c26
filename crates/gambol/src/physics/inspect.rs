//! What the viewer shows of the rigid bodies, and takes hold of.

use gambol_physics::solid::Solid;
use glam::DVec3;

use super::world::World;
use crate::Player;

impl Player<'_> {
    /// Every collider, as it stands at the first tick from now on.
    pub(crate) fn colliders(&self) -> Vec<Solid> {
        self.simulations::<World>().flat_map(|(_, state)| state.rigid.world.solids()).collect()
    }

    /// The points at which bodies touch, each with its normal.
    pub(crate) fn contacts(&self) -> Vec<(DVec3, DVec3)> {
        self.simulations::<World>().flat_map(|(_, state)| state.rigid.world.contacts()).collect()
    }

    /// A collider of the body that carries a node, if an impulse would move that body.
    pub(crate) fn free_body(&self, node: usize) -> Option<Solid> {
        self.simulations::<World>().find_map(|(world, state)| {
            let body = world.rigid.bindings.at_or_above(&self.stage.hierarchy, node)?;
            state.rigid.world.solids().into_iter().find(|solid| solid.body == Some(body) && solid.inverse_mass > 0.0)
        })
    }
}
