//! What a checker needs to know of the physical world: which nodes are physical things, and how they are joined.

use super::Collide;
use super::soft_bodies::SoftBodies;
use super::world::World;
use crate::Player;

impl Player<'_> {
    /// The top node of each physical thing that touches the others, and whether the simulation moves it.
    pub(crate) fn physical_tops(&self) -> Vec<(usize, bool)> {
        let mut tops = Vec::new();
        for (world, _) in self.simulations::<World>() {
            let bindings =
                world.rigid.bindings.list.iter().filter(|binding| binding.is_shared() || !binding.is_posed());
            let sheets = world.sheets.iter().filter(|it| it.collide == Collide::Everything).flat_map(|it| &it.sheets);
            let masses = world.masses.iter().filter(|it| it.collide == Collide::Everything);
            tops.extend(bindings.map(|binding| (binding.top, binding.is_posed())));
            tops.extend(sheets.map(|sheet| (sheet.skin.top, true)));
            tops.extend(masses.flat_map(SoftBodies::nodes).map(|node| (node, true)));
        }
        tops
    }

    /// The node that the simulation moves for a body: its own, or a ragdoll's hips.
    pub(super) fn moving_part(&self, node: usize) -> usize {
        let of_world = |world: &World| {
            Some(world.rigid.bindings.list[world.rigid.bindings.at_or_above(&self.stage.hierarchy, node)?].node)
        };
        self.simulations::<World>().find_map(|(world, _)| of_world(world)).unwrap_or(node)
    }

    /// The top nodes of each pair of bodies that a joint holds together.
    pub(crate) fn jointed_tops(&self) -> impl Iterator<Item = [usize; 2]> {
        self.simulations::<World>().flat_map(|(world, _)| {
            let bindings = &world.rigid.bindings.list;
            world
                .rigid
                .links
                .iter()
                .filter_map(|link| Some([bindings[link.bodies.0?].top, bindings[link.bodies.1].top]))
        })
    }

    /// If there is cloth: the node of the first sheet, and how many edges of all the cloth pass through cloth now.
    pub(crate) fn cloth_crossings(&self) -> Option<(usize, usize)> {
        let (world, state) = self.simulations::<World>().next()?;
        let crossings = world.sheets.iter().zip(&state.sheets).map(|(sheets, own)| own.cloth.crossings(&sheets.fabric));
        Some((world.sheets.first()?.sheets[0].skin.top, crossings.sum()))
    }
}
