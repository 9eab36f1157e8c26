//! What a checker needs to know of the physical world: which nodes are physical things, and how they are joined.

use super::soft_bodies::SoftBodies;
use super::world::World;
use crate::Player;

impl Player<'_> {
    /// The top node of each physical thing, and whether the simulation moves it.
    pub(crate) fn physical_tops(&self) -> Vec<(usize, bool)> {
        let mut tops = Vec::new();
        for (world, _) in self.simulations::<World>() {
            tops.extend(world.rigid.bindings.list.iter().map(|binding| (binding.top, binding.is_posed())));
            tops.extend(world.sheets.iter().flat_map(|it| &it.sheets).map(|sheet| (sheet.skin.top, true)));
            tops.extend(world.masses.iter().flat_map(SoftBodies::nodes).map(|node| (node, true)));
        }
        tops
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
        let sheets = world.sheets.as_ref()?;
        Some((sheets.sheets[0].skin.top, state.sheets.as_ref()?.cloth.crossings(&sheets.fabric)))
    }
}
