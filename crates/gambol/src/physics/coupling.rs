//! The solids that cloth, grains and jelly move among for a step, and handing each push back to its owner.

use std::collections::BTreeMap;

use gambol_physics::linkage::{MemberId, Wrench};
use gambol_physics::solid::Solid;
use gambol_physics::{Bearings, CreepCorrection, Scenery, Stance};
use gambol_rigid::{Layer, Mode, World};
use glam::DVec3;

use super::Collide;
use crate::stage::{Command, Published, Signal, SolidKind, Tick};

/// The share of a steady load that a figure gets as a blow, if it gets the load a tick late. On time, the load would have
/// moved it 1.5 ticks' worth by the end of that tick. A late blow moves it 2, and a late load a half.
const LATE_BLOW: f64 = 2.0 / 3.0;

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
    /// `firm_below` meets jointed bodies and grounded figures as linkages, and a standing body or link under that many
    /// kilograms does not give way where it is pressed into the ground.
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
            let linkages = world.sprung_linkages();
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
        let published = || tick.solids.chunk_by(|a, b| (a.kind, a.node) == (b.kind, b.node));
        let jointed = published().filter(|link| link[0].kind == SolidKind::JointedLink && firm_below.is_some());
        let jointed: BTreeMap<usize, &[Published]> = jointed.map(|link| (link[0].node, link)).collect();
        for link in published() {
            if link[0].kind == SolidKind::Link && collide == Collide::Everything {
                let link = jointed.get(&link[0].node).copied().unwrap_or(link);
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

    /// Tells the scenery what weighs on each body and what it stands on, for cloth that is pinched between two.
    pub(super) fn weigh(&mut self, world: &World, gravity: DVec3) {
        let seconds = self.scenery.seconds();
        let stance = |(weight, footprint): (Wrench, _)| Stance { burden: weight.scaled(seconds), footprint };
        let mut stances: Vec<Stance> =
            world.stacked_weights().into_iter().zip(world.footprints()).map(stance).collect();
        // A link is published with its fall, and so needs no burden.
        stances.resize(world.len() + self.owners.len(), Stance::default());
        for solid in self.scenery.solids() {
            if let Some(body) = solid.body.filter(|&body| body >= world.len())
                && let Owner::SoftBody(_) = self.owners[body - world.len()]
            {
                // It takes all its load at the start, so it stays in place if that stops its mean velocity.
                stances[body].burden.linear = gravity * (0.5 * seconds / solid.inverse_mass);
            }
        }
        self.scenery.set_stances(stances);
    }

    /// Holds up the bodies and links that have been bearing a load.
    pub(super) fn hold(&mut self, world: &World, tick: &Tick<'_>, bearings: &Bearings) {
        let owners = &self.owners;
        bearings.apply(&mut self.scenery, |body, load| {
            let Some(&Owner::Link(link, _)) = body.checked_sub(world.len()).and_then(|other| owners.get(other)) else {
                return false;
            };
            let is_load = |signal: &Signal| match *signal {
                Signal::Reaction { node, impulse, is_blow, .. } => node == link && impulse == load && !is_blow,
                _ => false,
            };
            tick.signals.iter().any(is_load)
        });
    }

    /// Notes where the step has taken the bodies and links that it touched, for the next step to compare.
    pub(super) fn record(&self, world: &World, creep: &mut CreepCorrection) {
        creep.record(&self.scenery, |body| match body.checked_sub(world.len()) {
            Some(other) => matches!(self.owners[other], Owner::Link(..)),
            // Scenery and kinematic bodies go exactly where they say.
            None => matches!(world.mode(body), Mode::Dynamic | Mode::Motor),
        });
    }

    /// Gives each owner what the step did to it. `kick` takes a soft body, an impulse and an angular impulse.
    /// Returns those that rigid bodies are still to get once they have moved.
    pub(super) fn react(
        self,
        world: &mut World,
        tick: &mut Tick<'_>,
        bearings: &Bearings,
        mut kick: impl FnMut(usize, DVec3, DVec3),
    ) -> Vec<(usize, DVec3, DVec3)> {
        let mut late = Vec::new();
        for (body, reaction) in self.scenery.reactions() {
            let impulse = reaction.impulse;
            let angular = reaction.angular_impulse;
            let Wrench { linear: pressure, angular: angular_pressure } = reaction.pressure;
            let owner = body.checked_sub(world.len()).map(|other| self.owners[other]);
            if owner.is_none() {
                world.press(body, pressure, angular_pressure);
            }
            match owner {
                None if self.scenery.is_linked(body) => world.press(body, impulse, angular),
                None => match self.scenery.early_reaction(body) {
                    Some([early, early_angular]) => {
                        world.kick(body, early, early_angular);
                        late.push((body, impulse - early, angular - early_angular));
                    }
                    None => world.kick(body, impulse, angular),
                },
                Some(Owner::Link(node, point)) if self.scenery.is_linked(body) => {
                    let signal = Signal::Reaction { node, point, impulse, angular, is_blow: false, is_linked: true };
                    tick.commands.push(Command::Signal(signal));
                }
                Some(Owner::Link(node, point)) => {
                    // A reaction that is heard as a signal is one that its figure could not take in the same tick.
                    let is_late =
                        tick.signals.iter().any(|it| matches!(it, Signal::Reaction { node: to, .. } if *to == node));
                    let struck = if is_late { LATE_BLOW } else { 0.0 };
                    let Wrench { linear: load, angular: angular_load } = bearings.sustained(body);
                    let blow =
                        (impulse - load + pressure * struck, angular - angular_load + angular_pressure * struck, true);
                    let steady =
                        (load + pressure * (1.0 - struck), angular_load + angular_pressure * (1.0 - struck), false);
                    for (impulse, angular, is_blow) in [blow, steady] {
                        if [impulse, angular] != [DVec3::ZERO; 2] {
                            let signal = Signal::Reaction { node, point, impulse, angular, is_blow, is_linked: false };
                            tick.commands.push(Command::Signal(signal));
                        }
                    }
                }
                Some(Owner::SoftBody(body)) => kick(body, impulse + pressure, angular + angular_pressure),
            }
        }
        late
    }
}

/// The pushes on figures' linkages that were sent in the last tick, and that those are only getting in this one.
pub(super) fn pending_pushes(tick: &Tick<'_>) -> BTreeMap<MemberId, Wrench> {
    let push = |signal: &Signal| match *signal {
        Signal::Reaction { node, impulse, angular, is_linked: true, .. } => {
            Some((MemberId::Link(node), Wrench { linear: impulse, angular }))
        }
        _ => None,
    };
    tick.signals.iter().filter_map(push).collect()
}
