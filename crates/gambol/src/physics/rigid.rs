//! Plays the rigid bodies: hears orders, steers bodies to their targets, fires contact events and poses nodes.

use std::ops::Range;

use gambol_physics::display::{Obstacle, Outline};
use gambol_physics::solid::Solid;
use gambol_physics::{Placement, Twist};
use gambol_rigid::{Mode, World};
use gambol_scene::{Diagnostic, Hierarchy, Local, Pose};
use glam::Affine3A;

use super::body::Kind;
use super::joint::Link;
use super::units::{Roll, Units};
use super::world::diverged;
use super::{Matter, Settings, not_negative};
use crate::events::Actions;
use crate::stage::{Compiler, Moment, Signal, Tick};

/// Jointed bodies gain energy in whole ticks, and need this many parts.
const SUBSTEPS: usize = 4;

/// A contact event: the nodes on each side, the least speed, and what to do.
struct Alarm {
    own: usize,
    other: Range<usize>,
    speed: f64,
    actions: Actions,
}

pub(super) struct Rigid {
    pub(super) units: Units,
    pub(super) links: Vec<Link>,
    alarms: Vec<Alarm>,
    /// Of each collider of each piece of scenery, by unit; empty unless there is a display copy.
    outlines: Vec<Vec<Outline>>,
    /// The posed units, parents first.
    posed: Vec<usize>,
    /// For each unit, the simulated body that its target rides on.
    carriers: Vec<Option<usize>>,
    settings: Settings,
    seconds: f64,
}

#[derive(Clone)]
pub(super) struct RigidState {
    pub(super) world: World,
    /// Each body's place and mode at the tick before.
    before: Vec<(Placement, Mode)>,
    /// The last target of each body that had one.
    targets: Vec<Option<Placement>>,
    /// For each ragdoll that is limp, the locals of its passengers.
    frozen: Vec<Option<Vec<Local>>>,
}

impl Rigid {
    pub(super) fn new<'a>(roll: &Roll<'a>, compiler: &Compiler<'a>, settings: &Settings) -> Result<Self, Diagnostic> {
        let mut units = Units::new(roll, compiler)?;
        let hierarchy = compiler.hierarchy;
        let mut links = Vec::new();
        let mut alarms = Vec::new();
        for member in &roll.members {
            let locate = |fault| member.origin.locate(fault);
            match member.matter {
                Matter::Joint(joint) => {
                    links.push(Link::new(compiler, &units, member.node, member.origin, joint).map_err(locate)?)
                }
                Matter::Body(body) => {
                    for hit in &body.hits {
                        not_negative(&[("speed", Some(hit.speed))]).map_err(locate)?;
                        let other = hit.other.as_ref().map(|other| other.index(compiler)).transpose()?;
                        let other = other.map_or(0..hierarchy.len(), |node| hierarchy.subtree(node));
                        if !units.list.iter().any(|unit| other.contains(&unit.node)) {
                            return Err(member
                                .origin
                                .error(format!("\"{}\" is not a body or a solid", compiler.path(other.start))));
                        }
                        alarms.push(Alarm {
                            own: member.node,
                            other,
                            speed: hit.speed,
                            actions: Actions::compile(&hit.actions, compiler)?,
                        });
                    }
                }
                _ => {}
            }
        }
        links.iter().for_each(|link| units.list[link.bodies.1].body.is_linked = true);
        let list = &units.list;
        let has_copy = list.iter().any(|unit| unit.copy.is_some());
        let outline = |unit: &super::units::Unit| {
            unit.body
                .colliders
                .iter()
                .filter(|_| has_copy && !unit.is_posed())
                .map(|(_, shape)| Outline::of(shape))
                .collect()
        };
        let carrier = |unit: &super::units::Unit| {
            units.above(hierarchy, unit.node).find(|&k| list[k].is_posed() && list[k].top != unit.top)
        };
        let mut posed: Vec<usize> = (0..list.len()).filter(|&index| list[index].is_posed()).collect();
        posed.sort_by_key(|&index| list[index].node);
        let outlines = list.iter().map(outline).collect();
        let carriers = list.iter().map(carrier).collect();
        Ok(Self {
            units,
            links,
            alarms,
            outlines,
            posed,
            carriers,
            settings: settings.clone(),
            seconds: compiler.tick_seconds,
        })
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = usize> + '_ {
        self.units
            .list
            .iter()
            .map(|unit| unit.node)
            .chain(self.links.iter().flat_map(Link::nodes))
            .chain(self.passengers())
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = usize> + '_ {
        self.posed.iter().map(|&index| self.units.list[index].node).chain(self.passengers())
    }

    fn passengers(&self) -> impl Iterator<Item = usize> + '_ {
        self.units.ragdolls.iter().flat_map(|ragdoll| ragdoll.passengers.iter().copied())
    }

    /// The simulated body that a node rides on.
    pub(super) fn carrier_of(&self, hierarchy: &Hierarchy, node: usize) -> Option<usize> {
        self.units.above(hierarchy, node).find(|&index| self.units.list[index].is_posed())
    }

    /// Where a node really is. The pose knows only where animation would put it, and its carrier.
    pub(super) fn carried(&self, world: &World, pose: &Pose, node: usize, carrier: Option<usize>) -> Affine3A {
        carrier.map_or(pose.worlds[node], |index| {
            let unit = &self.units.list[index];
            let center = world.center(index);
            let arm = world.placement(index).position - center;
            let twist = world.twist(index);
            let ahead = world.placement(index).advanced(Twist { linear: twist.at(arm), ..twist }, self.seconds);
            ahead.matrix() * unit.residual * pose.worlds[unit.node].inverse() * pose.worlds[node]
        })
    }

    /// The world with every body where a pose has its node, and no joints.
    pub(super) fn bare_world(units: &Units, settings: &Settings, seconds: f64, pose: &Pose) -> World {
        let size = |unit: &super::units::Unit| {
            unit.body.colliders.iter().map(|(_, shape)| shape.bounds().size().max_element()).fold(0.0, f64::max)
        };
        let mut sizes: Vec<f64> = units.list.iter().filter(|unit| unit.is_posed()).map(size).collect();
        sizes.sort_by(f64::total_cmp);
        let usual = sizes.get(sizes.len() / 2).map_or(1.0, |size| size.clamp(0.05, 100.0));
        let needed = if units.list.iter().any(|unit| unit.body.is_linked) { SUBSTEPS } else { 1 };
        let mut world = World::new(settings.gravity, seconds, settings.substeps.unwrap_or(needed), usual);
        for unit in &units.list {
            world.add(unit.body.clone(), unit.mode, Placement::of(&pose.worlds[unit.node]));
        }
        world
    }

    pub(super) fn start(&self, pose: &Pose) -> Result<RigidState, Diagnostic> {
        let mut world = Self::bare_world(&self.units, &self.settings, self.seconds, pose);
        for (index, unit) in self.units.list.iter().enumerate().filter(|(_, unit)| unit.twist != Twist::default()) {
            world.set_twist(index, unit.twist);
        }
        for link in &self.links {
            world.join(link.placed(&world, pose));
        }
        for ragdoll in &self.units.ragdolls {
            ragdoll.joints.iter().for_each(|joint| _ = world.join(joint.clone()));
        }
        self.units.ragdolls.iter().flat_map(|ragdoll| &ragdoll.exempt).for_each(|&[a, b]| world.exempt(a, b));
        let before: Vec<_> = (0..world.len()).map(|body| (world.placement(body), world.mode(body))).collect();
        let targets = before.iter().map(|entry| Some(entry.0)).collect();
        let mut state = RigidState { world, before, targets, frozen: vec![None; self.units.ragdolls.len()] };
        (0..self.units.ragdolls.len()).for_each(|ragdoll| self.settle_ragdoll(&mut state, ragdoll, pose));
        self.refuse_stuck_copies(&state.world).map(|()| state)
    }

    fn refuse_stuck_copies(&self, world: &World) -> Result<(), Diagnostic> {
        for (index, unit) in self.units.list.iter().enumerate() {
            let Some(copy) = &unit.copy else { continue };
            let solids = world.solids();
            let obstacles = self.obstacles(&solids, index);
            if let Some(other) = copy.stuck_in(&world.placement(index), &obstacles).and_then(|k| obstacles[k].0.body) {
                let message = format!("\"{}\" starts in or on \"{}\"", unit.name, self.units.list[other].name);
                return Err(unit.origin.error(message).with_help("a display copy must start clear of all scenery"));
            }
        }
        Ok(())
    }

    /// The scenery that stops a display copy.
    fn obstacles<'a>(&'a self, solids: &'a [Solid], copy: usize) -> Vec<Obstacle<'a>> {
        let by_unit = solids.chunk_by(|a, b| a.body == b.body).zip(&self.outlines).zip(&self.carriers);
        by_unit
            .filter(|(_, carrier)| **carrier != Some(copy))
            .flat_map(|((solids, outlines), _)| solids.iter().zip(outlines))
            .collect()
    }

    /// Readies a ragdoll for the mode that it has just been put in.
    fn settle_ragdoll(&self, state: &mut RigidState, index: usize, pose: &Pose) {
        let ragdoll = &self.units.ragdolls[index];
        let first = self.links.len() + self.units.ragdolls[..index].iter().map(|it| it.joints.len()).sum::<usize>();
        (first..first + ragdoll.joints.len()).for_each(|joint| state.world.reseat(joint));
        let is_limp = state.world.mode(ragdoll.units.start) == Mode::Dynamic;
        state.frozen[index] = is_limp.then(|| ragdoll.passengers.iter().map(|&node| pose.locals[node]).collect());
    }

    fn hear(&self, state: &mut RigidState, signal: &Signal, hierarchy: &Hierarchy, pose: &Pose) {
        let body_at = |node| self.units.at_or_above(hierarchy, node);
        match *signal {
            Signal::SetMode { node, mode } => {
                if let Some(body) = body_at(node).filter(|&body| state.world.mode(body) != mode) {
                    self.set_mode(state, body, mode, pose);
                }
            }
            Signal::Impulse { node, point, impulse } => {
                if let Some(body) = body_at(node) {
                    state.world.push(body, point, impulse);
                }
            }
            Signal::LocalImpulse { node, point, impulse } => {
                let Some(body) = body_at(node) else { return };
                let unit = &self.units.list[body];
                let body_from_node =
                    (unit.residual * pose.worlds[unit.node].inverse() * pose.worlds[node]).as_daffine3();
                let point = match point {
                    Some(point) => state.world.placement(body).point(body_from_node.transform_point3(point)),
                    None => state.world.center(body),
                };
                state.world.push(body, point, impulse);
            }
            Signal::Release { node } => {
                for link in (0..self.links.len()).filter(|&link| self.links[link].node == node) {
                    state.world.release(link);
                }
            }
            _ => {}
        }
    }

    /// Sets the mode of a body, or of the whole ragdoll that it is part of.
    fn set_mode(&self, state: &mut RigidState, body: usize, mode: Mode, pose: &Pose) {
        match self.units.ragdolls.iter().position(|ragdoll| ragdoll.units.contains(&body)) {
            Some(ragdoll) => {
                self.units.ragdolls[ragdoll].units.clone().for_each(|part| state.world.set_mode(part, mode));
                self.settle_ragdoll(state, ragdoll, pose);
            }
            None => state.world.set_mode(body, mode),
        }
    }

    /// Sets every body going for a step. Gives the places where the kinematic ones that move must end.
    pub(super) fn prepare(
        &self,
        state: &mut RigidState,
        tick: &Tick<'_>,
        pose: &Pose,
    ) -> Result<Vec<(usize, Placement)>, Diagnostic> {
        state
            .before
            .iter_mut()
            .enumerate()
            .for_each(|(body, before)| *before = (state.world.placement(body), state.world.mode(body)));
        // Modes first, so that a blow struck at the moment of letting go is felt.
        for wants_modes in [true, false] {
            let signals = tick.signals.iter().filter(|signal| matches!(signal, Signal::SetMode { .. }) == wants_modes);
            signals.for_each(|signal| self.hear(state, signal, tick.now.hierarchy, pose));
        }
        for (index, link) in self.links.iter().enumerate() {
            link.drive(tick.now.inputs)?.into_iter().for_each(|(drive, force)| state.world.drive(index, drive, force));
        }
        let mut arrivals = Vec::new();
        let (copies, others): (Vec<usize>, Vec<usize>) =
            (0..self.units.list.len()).partition(|&k| self.units.list[k].copy.is_some());
        for body in others.into_iter().chain(copies) {
            let unit = &self.units.list[body];
            let world = &mut state.world;
            if world.mode(body) == Mode::Dynamic {
                state.targets[body] = None;
                continue;
            }
            let mut target = Placement::of(&self.carried(world, pose, unit.node, self.carriers[body]));
            if let Some(copy) = &unit.copy {
                target =
                    copy.follow(world.placement(body), &target, &self.obstacles(&world.solids(), body), self.seconds);
            }
            let from = state.targets[body].replace(target);
            if world.mode(body) == Mode::Motor {
                world.steer(body, &from.unwrap_or(target), &target);
            } else if from != Some(target) {
                world.set_mode(body, Mode::Kinematic);
                world.steer(body, &target, &target);
                arrivals.push((body, target));
            } else if world.twist(body) != Twist::default() {
                world.set_twist(body, Twist::default());
            }
        }
        Ok(arrivals)
    }

    pub(super) fn step(
        &self,
        state: &mut RigidState,
        arrivals: &[(usize, Placement)],
        tick: &mut Tick<'_>,
    ) -> Result<(), Diagnostic> {
        let list = &self.units.list;
        state.world.step().map_err(|body| {
            let help = format!(
                "try physics substeps={}, or less extreme masses, springs and motors",
                4 * self.settings.substeps.unwrap_or(SUBSTEPS)
            );
            diverged(&list[body].origin, &list[body].name, tick.now.time, help)
        })?;
        arrivals.iter().for_each(|&(body, placement)| state.world.place(body, placement));
        for alarm in &self.alarms {
            let is_between = |own: usize, other: usize| {
                list[own].top == alarm.own && list[other].top != alarm.own && alarm.other.contains(&list[other].node)
            };
            let rings = |hit: &gambol_rigid::Hit| {
                let [a, b] = hit.bodies;
                hit.speed >= alarm.speed && (is_between(a, b) || is_between(b, a))
            };
            if state.world.hits().iter().any(rings) {
                alarm.actions.fire(tick)?;
            }
        }
        Ok(())
    }

    pub(super) fn apply(&self, state: &RigidState, now: &Moment<'_>, pose: &mut Pose) {
        for (ragdoll, locals) in self.units.ragdolls.iter().zip(&state.frozen) {
            ragdoll
                .passengers
                .iter()
                .zip(locals.iter().flatten())
                .for_each(|(&node, &local)| pose.locals[node] = local);
        }
        for &body in &self.posed {
            let unit = &self.units.list[body];
            let (before, mode) = state.before[body];
            // A body that follows its animation shows the animation itself, which is exact between ticks.
            if unit.kind == Kind::DisplayCopy || [mode, state.world.mode(body)] != [Mode::Kinematic; 2] {
                now.set_world(
                    pose,
                    unit.node,
                    before.lerp(&state.world.placement(body), now.blend.into()).matrix() * unit.residual,
                );
            }
        }
    }
}
