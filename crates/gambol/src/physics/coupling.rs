//! The solids that cloth, grains and jelly move among for a step, and handing each push back to its owner.

use gambol_physics::Scenery;
use gambol_physics::solid::Solid;
use gambol_rigid::{Layer, World};
use glam::DVec3;

use super::Collide;
use crate::stage::{Command, Published, Signal, SolidKind, Tick};

/// Who takes the reaction on a solid.
#[derive(Clone, Copy)]
enum Owner {
    /// A link of a figure, with its centre of mass.
    Link(usize, DVec3),
    SoftBody(usize),
}

pub(super) struct Surroundings {
    pub(super) scenery: Scenery,
    /// The owners of the bodies that are numbered after the rigid world's.
    owners: Vec<Owner>,
}

impl Surroundings {
    /// Those of these that are touched: the rigid bodies, the figures' links, some `unyielding` solids, and any grains
    /// and jelly, which are numbered as their bodies are. Cloth is light, and meets each as a free body. Whatever gives
    /// `firm_below` meets jointed bodies as linkages, and a standing body or link under that many kilograms does not
    /// give way where it is pressed into the ground.
    pub(super) fn new(
        world: &World,
        tick: &Tick<'_>,
        collide: Collide,
        unyielding: Vec<Solid>,
        soft_bodies: Vec<Solid>,
        firm_below: Option<f64>,
    ) -> Self {
        let is_touched = |solid: &Solid| match solid.body.map_or(Layer::Scenery, |body| world.layer(body)) {
            Layer::Scenery => collide != Collide::Nothing,
            Layer::Shared => collide == Collide::Everything,
            Layer::Apart | Layer::Ghost => false,
        };
        let mut solids: Vec<Solid> = world.solids().into_iter().chain(unyielding).filter(is_touched).collect();
        if firm_below.is_some() {
            let linkages = world.linkages();
            solids.iter_mut().for_each(|solid| solid.membership = solid.body.and_then(|body| linkages[body].clone()));
        }
        let is_light = |solid: &Solid| {
            solid.membership.is_none() && firm_below.is_some_and(|mass| solid.inverse_mass * mass > 1.0)
        };
        if solids.iter().any(is_light) {
            let footprints = world.footprints();
            for solid in solids.iter_mut().filter(|solid| is_light(solid)) {
                solid.footprint = solid.body.and_then(|body| footprints[body].clone());
            }
        }
        let mut owners = Vec::new();
        for link in tick.solids.chunk_by(|a, b| (a.kind, a.node) == (b.kind, b.node)) {
            if link[0].kind == SolidKind::Link && collide == Collide::Everything {
                for Published { solid, .. } in link {
                    let footprint = solid.footprint.clone().filter(|_| is_light(solid));
                    solids.push(Solid { body: Some(world.len() + owners.len()), footprint, ..solid.clone() });
                }
                owners.push(Owner::Link(link[0].node, link[0].solid.center));
            }
        }
        for (body, solid) in soft_bodies.into_iter().enumerate() {
            solids.push(Solid { body: Some(world.len() + owners.len()), ..solid });
            owners.push(Owner::SoftBody(body));
        }
        Self { scenery: Scenery::new(solids, tick.seconds), owners }
    }

    /// Gives each owner what the step did to it. `kick` takes a soft body, an impulse and an angular impulse.
    /// Returns those that rigid bodies are still to get once they have moved.
    pub(super) fn react(
        self,
        world: &mut World,
        tick: &mut Tick<'_>,
        mut kick: impl FnMut(usize, DVec3, DVec3),
    ) -> Vec<(usize, DVec3, DVec3)> {
        let mut late = Vec::new();
        for (body, reaction) in self.scenery.reactions() {
            let impulse = reaction.impulse;
            let angular = reaction.angular_impulse;
            match body.checked_sub(world.len()).map(|other| self.owners[other]) {
                None if self.scenery.is_linked(body) => world.press(body, impulse, angular),
                None => match self.scenery.early_reaction(body) {
                    Some([early, early_angular]) => {
                        world.kick(body, early, early_angular);
                        late.push((body, impulse - early, angular - early_angular));
                    }
                    None => world.kick(body, impulse, angular),
                },
                Some(Owner::Link(node, point)) => tick.commands.push(Command::Signal(Signal::Reaction {
                    node,
                    point,
                    impulse,
                    angular,
                    is_blow: true,
                })),
                Some(Owner::SoftBody(body)) => kick(body, impulse, angular),
            }
        }
        late
    }
}
