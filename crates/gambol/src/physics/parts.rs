//! What a checker needs to know of the physical world: which nodes are physical things, and how they are joined.

use gambol_physics::Placement;
use glam::DVec3;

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

    /// Where a body's node is; or a ragdoll's centre of mass, which flies smoothly however its limbs flail.
    pub(crate) fn flying_point(&self, node: usize) -> DVec3 {
        let worlds = &self.pose.worlds;
        for (world, state) in self.simulations::<World>() {
            let bindings = &world.rigid.bindings;
            let Some(ragdoll) = bindings.ragdolls.iter().find(|it| bindings.list[it.bindings.start].top == node) else {
                continue;
            };
            let bodies = &state.rigid.world;
            let mut moment = DVec3::ZERO;
            let mut total = 0.0;
            for body in ragdoll.bindings.clone() {
                let center = bodies.placement(body).local_point(bodies.center(body));
                let mass = bodies.mass_and_inertia(body).0;
                moment += Placement::of(&worlds[bindings.list[body].node]).point(center) * mass;
                total += mass;
            }
            return moment / total;
        }
        worlds[node].translation.as_dvec3()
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
