//! Plays the rigid bodies: takes signals, steers bodies to their targets, fires contact events and poses nodes.

use std::ops::Range;

use gambol_physics::display::{Obstacle, Outline};
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::{Placement, Twist};
use gambol_rigid::{Mode, RigidBodyDesc, World};
use gambol_scene::{Diagnostic, Hierarchy, Local, Pose};
use glam::Affine3A;

use super::bindings::{BodyBinding, BodyBindings, ComponentList};
use super::body::Kind;
use super::cuts::is_cut;
use super::holding::{Grip, Holding};
use super::joint::JointBinding;
use super::resumption::Resumption;
use super::riding::Riding;
use super::world::diverged;
use super::{PhysicsComponent, Settings, not_negative};
use crate::events::Actions;
use crate::stage::{Compiler, Moment, Published, Signal, SolidKind, Tick};

/// Jointed bodies gain energy in whole ticks, and need this many parts.
const SUBSTEPS: usize = 4;
/// The solver's tolerances scale with the median body's size, which is held between these many metres.
const LENGTH_UNITS: (f64, f64) = (0.05, 100.0);

/// A contact event: the nodes on each side, the least speed, and what to do.
struct ContactTrigger {
    own: usize,
    other: Range<usize>,
    speed: f64,
    actions: Actions,
}

pub(super) struct RigidSimulation {
    pub(super) bindings: BodyBindings,
    pub(super) links: Vec<JointBinding>,
    triggers: Vec<ContactTrigger>,
    /// Of each collider of each piece of scenery, by binding; empty unless there is a display copy.
    outlines: Vec<Vec<Outline>>,
    /// The posed bindings, parents first.
    posed: Vec<usize>,
    /// For each binding, the simulated body that its target rides on.
    carriers: Vec<Option<usize>>,
    holdings: Vec<Holding>,
    riding: Riding,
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
    /// The speed of each body's target in the last step; unbounded where that is not known.
    target_speeds: Vec<f64>,
    /// For each ragdoll that is limp, the locals of its joints that have no body.
    frozen: Vec<Option<Vec<Local>>>,
    /// For each ragdoll that has been limp, and has taken up its animation again.
    resumptions: Vec<Option<Resumption>>,
    /// One for each holding.
    grips: Vec<Grip>,
    /// The time of each body's last launch.
    thrown: Vec<f64>,
    /// Each body that has been struck while it was kinematic, with the first such time.
    unfelt_blows: Vec<(usize, f64)>,
}

impl RigidSimulation {
    pub(super) fn new<'a>(
        components: &ComponentList<'a>,
        compiler: &Compiler<'a>,
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        let mut bindings = BodyBindings::new(components, compiler)?;
        let hierarchy = compiler.hierarchy;
        let mut links = Vec::new();
        let mut triggers = Vec::new();
        for member in &components.members {
            let locate = |fault| member.origin.locate(fault);
            match member.component {
                PhysicsComponent::Joint(joint) => links
                    .push(JointBinding::new(compiler, &bindings, member.node, member.origin, joint).map_err(locate)?),
                PhysicsComponent::Body(body) => {
                    for hit in &body.hits {
                        not_negative(&[("speed", Some(hit.speed))]).map_err(locate)?;
                        let other = hit.other.as_ref().map(|other| other.index(compiler)).transpose()?;
                        let other = other.map_or(0..hierarchy.len(), |node| hierarchy.subtree(node));
                        if !bindings.list.iter().any(|binding| other.contains(&binding.node)) {
                            return Err(member
                                .origin
                                .error(format!("\"{}\" is not a body or a solid", compiler.path(other.start))));
                        }
                        triggers.push(ContactTrigger {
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
        links.iter().for_each(|link| bindings.list[link.bodies.1].body.is_linked = true);
        let list = &bindings.list;
        let has_copy = list.iter().any(|binding| binding.copy.is_some());
        let outline = |binding: &BodyBinding| {
            binding
                .body
                .colliders
                .iter()
                .filter(|_| has_copy && !binding.is_posed())
                .map(|(_, shape)| Outline::of(shape))
                .collect()
        };
        let carrier = |binding: &BodyBinding| {
            bindings.above(hierarchy, binding.node).find(|&k| list[k].is_posed() && list[k].top != binding.top)
        };
        let mut posed: Vec<usize> = (0..list.len()).filter(|&index| list[index].is_posed()).collect();
        posed.sort_by_key(|&index| list[index].node);
        let outlines = list.iter().map(outline).collect();
        let carriers = list.iter().map(carrier).collect();
        Ok(Self {
            holdings: Holding::all(compiler, &bindings),
            riding: Riding::new(compiler, &bindings),
            bindings,
            links,
            triggers,
            outlines,
            posed,
            carriers,
            settings: settings.clone(),
            seconds: compiler.tick_seconds,
        })
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = usize> + '_ {
        self.bindings
            .list
            .iter()
            .map(|binding| binding.node)
            .chain(self.links.iter().flat_map(JointBinding::nodes))
            .chain(self.unsimulated_joints())
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = usize> + '_ {
        self.posed.iter().map(|&index| self.bindings.list[index].node).chain(self.unsimulated_joints())
    }

    fn unsimulated_joints(&self) -> impl Iterator<Item = usize> + '_ {
        self.bindings.ragdolls.iter().flat_map(|ragdoll| ragdoll.unsimulated_joints.iter().copied())
    }

    /// The simulated body that a node rides on.
    pub(super) fn carrier_of(&self, hierarchy: &Hierarchy, node: usize) -> Option<usize> {
        self.bindings.above(hierarchy, node).find(|&index| self.bindings.list[index].is_posed())
    }

    /// Where a node really is. The pose knows only where animation would put it, and its carrier.
    pub(super) fn carried(&self, world: &World, pose: &Pose, node: usize, carrier: Option<usize>) -> Affine3A {
        carrier.map_or(pose.worlds[node], |index| {
            let binding = &self.bindings.list[index];
            let ahead = world.placement_ahead(index);
            ahead.matrix() * binding.residual * pose.worlds[binding.node].inverse() * pose.worlds[node]
        })
    }

    /// The world with every body where a pose has its node, and no joints.
    pub(super) fn bare_world(bindings: &BodyBindings, settings: &Settings, seconds: f64, pose: &Pose) -> World {
        let size = |binding: &BodyBinding| {
            binding.body.colliders.iter().map(|(_, shape)| shape.bounds().size().max_element()).fold(0.0, f64::max)
        };
        let mut sizes: Vec<f64> = bindings.list.iter().filter(|binding| binding.is_posed()).map(size).collect();
        sizes.sort_by(f64::total_cmp);
        let usual = sizes.get(sizes.len() / 2).map_or(1.0, |size| size.clamp(LENGTH_UNITS.0, LENGTH_UNITS.1));
        let needed = if bindings.list.iter().any(|binding| binding.body.is_linked) { SUBSTEPS } else { 1 };
        let mut world = World::new(settings.gravity, seconds, settings.substeps.unwrap_or(needed), usual);
        for binding in &bindings.list {
            world.add(binding.body.clone(), binding.mode, Placement::of(&pose.worlds[binding.node]));
        }
        world
    }

    pub(super) fn start(&self, pose: &Pose) -> Result<RigidState, Diagnostic> {
        let mut world = Self::bare_world(&self.bindings, &self.settings, self.seconds, pose);
        for (index, binding) in
            self.bindings.list.iter().enumerate().filter(|(_, binding)| binding.twist != Twist::default())
        {
            world.set_twist(index, binding.twist);
        }
        self.riding.assemble(&mut world, &self.bindings, &self.links);
        for link in &self.links {
            world.join(link.placed(&world, pose));
        }
        for ragdoll in &self.bindings.ragdolls {
            ragdoll.joints.iter().for_each(|joint| _ = world.join(joint.clone()));
        }
        self.bindings.ragdolls.iter().flat_map(|ragdoll| &ragdoll.exempt).for_each(|&[a, b]| world.exempt(a, b));
        let before: Vec<_> = (0..world.len()).map(|body| (world.placement(body), world.mode(body))).collect();
        let targets = before.iter().map(|entry| Some(entry.0)).collect();
        let frozen = vec![None; self.bindings.ragdolls.len()];
        let grips = vec![Grip::default(); self.holdings.len()];
        let resumptions = vec![None; frozen.len()];
        let thrown = vec![f64::NEG_INFINITY; world.len()];
        let unfelt_blows = Vec::new();
        let target_speeds = vec![f64::INFINITY; world.len()];
        let mut state =
            RigidState { world, before, targets, target_speeds, frozen, resumptions, grips, thrown, unfelt_blows };
        (0..self.bindings.ragdolls.len()).for_each(|ragdoll| self.settle_ragdoll(&mut state, ragdoll, pose));
        self.refuse_stuck_copies(&state.world).map(|()| state)
    }

    fn refuse_stuck_copies(&self, world: &World) -> Result<(), Diagnostic> {
        for (index, binding) in self.bindings.list.iter().enumerate() {
            let Some(copy) = &binding.copy else { continue };
            let solids = world.solids();
            let obstacles = self.obstacles(&solids, index);
            if let Some(other) = copy.stuck_in(&world.placement(index), &obstacles).and_then(|k| obstacles[k].0.body) {
                let message = format!("\"{}\" starts in or on \"{}\"", binding.name, self.bindings.list[other].name);
                return Err(binding.origin.error(message).with_help("a display copy must start clear of all scenery"));
            }
        }
        Ok(())
    }

    /// The scenery that stops a display copy.
    fn obstacles<'a>(&'a self, solids: &'a [Solid], copy: usize) -> Vec<Obstacle<'a>> {
        let by_body = solids.chunk_by(|a, b| a.body == b.body).zip(&self.outlines).zip(&self.carriers);
        by_body
            .filter(|(_, carrier)| **carrier != Some(copy))
            .flat_map(|((solids, outlines), _)| solids.iter().zip(outlines))
            .collect()
    }

    /// Readies a ragdoll for the mode that it has just been put in.
    fn settle_ragdoll(&self, state: &mut RigidState, index: usize, pose: &Pose) {
        let ragdoll = &self.bindings.ragdolls[index];
        let first = self.links.len() + self.bindings.ragdolls[..index].iter().map(|it| it.joints.len()).sum::<usize>();
        (first..first + ragdoll.joints.len()).for_each(|joint| state.world.reseat(joint));
        let is_limp = state.world.mode(ragdoll.bindings.start) == Mode::Dynamic;
        state.frozen[index] =
            is_limp.then(|| ragdoll.unsimulated_joints.iter().map(|&node| pose.locals[node]).collect());
    }

    fn receive(&self, state: &mut RigidState, signal: &Signal, now: &Moment<'_>, pose: &Pose) {
        let body_at = |node| self.bindings.at_or_above(now.hierarchy, node);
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
                let binding = &self.bindings.list[body];
                if state.world.mode(body) == Mode::Kinematic && state.unfelt_blows.iter().all(|blow| blow.0 != body) {
                    state.unfelt_blows.push((body, now.time));
                }
                let body_from_node =
                    (binding.residual * pose.worlds[binding.node].inverse() * pose.worlds[node]).as_daffine3();
                let point = match point {
                    Some(point) => state.world.placement(body).point(body_from_node.transform_point3(point)),
                    None => state.world.center(body),
                };
                state.world.push(body, point, impulse);
            }
            Signal::Throw { node, velocity } => {
                let Some(body) = body_at(node) else { return };
                self.set_mode(state, body, Mode::Dynamic, pose);
                for part in self.bindings.whole(body) {
                    state.thrown[part] = now.time;
                    state.world.set_twist(part, Twist { linear: velocity, ..state.world.twist(part) });
                }
            }
            Signal::Release { node } => {
                for link in (0..self.links.len()).filter(|&link| self.links[link].node == node) {
                    state.world.release(link);
                }
            }
            _ => {}
        }
    }

    /// Applies the pushes of the other solvers: those left from the last tick, and those of this one so far.
    fn take_reactions(&self, world: &mut World, tick: &mut Tick<'_>) {
        let own_body = |node| self.bindings.at(node).filter(|&body| self.bindings.list[body].is_posed());
        let just_sent = tick.take_reactions(|node| own_body(node).is_some());
        let mut islands = None;
        for signal in tick.signals.iter().chain(&just_sent) {
            if let Signal::Reaction { node, point, impulse, angular, .. } = *signal
                && let Some(body) = own_body(node)
            {
                let angular = angular + (point - world.center(body)).cross(impulse);
                match islands.get_or_insert_with(|| world.linkage_islands())[body] {
                    Some(_) => world.press(body, impulse, angular),
                    None => world.kick(body, impulse, angular),
                }
            }
        }
    }

    fn holding_of(&self, body: usize) -> Option<usize> {
        self.holdings.binary_search_by_key(&body, |holding| holding.body).ok()
    }

    fn ragdoll_of(&self, body: usize) -> Option<usize> {
        self.bindings.ragdolls.iter().position(|ragdoll| ragdoll.bindings.contains(&body))
    }

    /// What a body's animation is moved by, if it is part of a ragdoll that has got up somewhere else.
    fn shift(&self, resumptions: &[Option<Resumption>], body: usize) -> Option<Placement> {
        Some(resumptions[self.ragdoll_of(body)?].as_ref()?.shift)
    }

    /// Sets the mode of a body, or of the whole ragdoll that it is part of.
    fn set_mode(&self, state: &mut RigidState, body: usize, mode: Mode, pose: &Pose) {
        if let Some(holding) = self.holding_of(body) {
            state.grips[holding].let_go();
        }
        match self.ragdoll_of(body) {
            Some(ragdoll) => {
                if state.world.mode(body) == Mode::Dynamic && mode != Mode::Dynamic {
                    let bodies = self.bindings.ragdolls[ragdoll].bindings.clone();
                    let lying = bodies.map(|part| state.world.placement(part).position).collect();
                    state.resumptions[ragdoll] = Some(Resumption::new(lying));
                }
                self.bindings.ragdolls[ragdoll].bindings.clone().for_each(|part| state.world.set_mode(part, mode));
                self.settle_ragdoll(state, ragdoll, pose);
            }
            None => state.world.set_mode(body, mode),
        }
    }

    /// Sets every body going for a step. Gives the places where the kinematic ones that move must end.
    pub(super) fn prepare(
        &self,
        state: &mut RigidState,
        tick: &mut Tick<'_>,
        pose: &Pose,
    ) -> Result<Vec<(usize, Placement)>, Diagnostic> {
        for (body, mesh) in &self.bindings.changing {
            if let Shape::Mesh(mut surface) = state.world.colliders(*body)[0].1.clone()
                && mesh.update(&mut surface, tick.now.inputs, pose)
            {
                state.world.reshape(*body, surface);
            }
        }
        state
            .before
            .iter_mut()
            .enumerate()
            .for_each(|(body, before)| *before = (state.world.placement(body), state.world.mode(body)));
        for (holding, grip) in self.holdings.iter().zip(&mut state.grips) {
            let node = self.bindings.list[holding.body].node;
            holding.hand_over(grip, &mut state.world, tick.now.time, &Placement::of(&pose.worlds[node]));
        }
        // Modes first, so that a blow struck at the moment of letting go is felt.
        let sets_mode = |signal: &Signal| matches!(signal, Signal::SetMode { .. } | Signal::Throw { .. });
        for wants_modes in [true, false] {
            let signals = tick.signals.iter().filter(|signal| sets_mode(signal) == wants_modes);
            signals.for_each(|signal| self.receive(state, signal, &tick.now, pose));
        }
        self.riding.update(&mut state.world, &self.bindings, tick.now.hierarchy, (tick.now.time, &state.thrown));
        for (ragdoll, resumption) in self.bindings.ragdolls.iter().zip(&mut state.resumptions) {
            let joint = |part: usize| pose.worlds[self.bindings.list[part].node].translation.as_dvec3();
            if resumption.as_mut().is_some_and(|it| it.follow(ragdoll.bindings.clone().map(joint), self.seconds)) {
                // A change in the shift is no motion of the animation's, for the motors to keep up with.
                state.targets[ragdoll.bindings.clone()].fill(None);
            }
        }
        self.take_reactions(&mut state.world, tick);
        for (index, link) in self.links.iter().enumerate() {
            link.drive(tick.now.inputs)?.into_iter().for_each(|(drive, force)| state.world.drive(index, drive, force));
        }
        let mut arrivals = Vec::new();
        let (copies, others): (Vec<usize>, Vec<usize>) =
            (0..self.bindings.list.len()).partition(|&k| self.bindings.list[k].copy.is_some());
        for body in others.into_iter().chain(copies) {
            let binding = &self.bindings.list[body];
            let world = &mut state.world;
            if world.mode(body) == Mode::Dynamic {
                state.targets[body] = None;
                continue;
            }
            let mut target = Placement::of(&self.carried(world, pose, binding.node, self.carriers[body]));
            if let Some(shift) = self.shift(&state.resumptions, body) {
                target = shift * target;
            }
            if let Some(holding) = self.holding_of(body) {
                target = state.grips[holding].place(&target);
            }
            if let Some(copy) = &binding.copy {
                target =
                    copy.follow(world.placement(body), &target, &self.obstacles(&world.solids(), body), self.seconds);
            }
            let from = state.targets[body].replace(target);
            let speed = from.map_or(f64::INFINITY, |from| from.position.distance(target.position) / self.seconds);
            let speed_before = std::mem::replace(&mut state.target_speeds[body], speed);
            if from.is_some() && is_cut(speed, speed_before) && world.mode(body) != Mode::Motor {
                world.set_mode(body, Mode::Kinematic);
                world.place(body, target);
                world.set_twist(body, Twist::default());
            } else if world.mode(body) == Mode::Motor {
                world.steer(body, &from.unwrap_or(target), &target);
            } else if from != Some(target) {
                world.set_mode(body, Mode::Kinematic);
                world.steer(body, &target, &target);
                arrivals.push((body, target));
            } else if world.twist(body) != Twist::default() {
                world.set_twist(body, Twist::default());
            }
        }
        self.steer_members(&mut state.world, tick);
        Ok(arrivals)
    }

    pub(super) fn publish(&self, state: &RigidState, signals: &[Signal], solids: &mut Vec<Published>) {
        let footprints = state.world.footprints();
        let falls = state.world.falls();
        let linkages = state.world.linkages();
        for mut solid in state.world.solids() {
            solid.membership = solid.body.and_then(|body| linkages[body].clone());
            if let Some(body) = solid.body.filter(|_| solid.membership.is_none()) {
                solid.footprint = footprints[body].clone();
                solid.twist.linear += falls[body];
            }
            if let Some(binding) = solid.body.and_then(|body| self.bindings.list.get(body)).filter(|it| it.is_shared())
            {
                solids.push(
                    Published { kind: SolidKind::Body, node: binding.node, solid }.with_pending(signals, self.seconds),
                );
            }
        }
    }

    /// Each published kinematic solid is a body, numbered after those that are bound to nodes.
    fn steer_members(&self, world: &mut World, tick: &Tick<'_>) {
        let members = tick.solids.iter().filter(|published| published.kind == SolidKind::Kinematic);
        for (body, Published { solid, .. }) in (self.bindings.list.len()..).zip(members) {
            if body == world.len() {
                let desc = RigidBodyDesc::new(vec![(Placement::IDENTITY, solid.shape.clone())]);
                world.add(desc, Mode::Kinematic, solid.placement);
            }
            world.place(body, solid.placement);
            world.set_twist(body, solid.twist);
        }
    }

    pub(super) fn step(
        &self,
        state: &mut RigidState,
        arrivals: &[(usize, Placement)],
        tick: &mut Tick<'_>,
    ) -> Result<(), Diagnostic> {
        let list = &self.bindings.list;
        state.world.step().map_err(|body| {
            let help = format!(
                "try physics substeps={}, or less extreme masses, springs and motors",
                4 * self.settings.substeps.unwrap_or(SUBSTEPS)
            );
            let binding = &list[body.min(list.len() - 1)];
            diverged(&binding.origin, &binding.name, tick.now.time, help)
        })?;
        arrivals.iter().for_each(|&(body, placement)| state.world.place(body, placement));
        for trigger in &self.triggers {
            let is_between = |own: usize, other: usize| {
                list[own].top == trigger.own
                    && list[other].top != trigger.own
                    && trigger.other.contains(&list[other].node)
            };
            let fires = |hit: &&gambol_rigid::Hit| {
                let [a, b] = hit.bodies;
                // A member of a flock has no node, and so fires only the triggers that name none.
                let is_wanted = match b < list.len() {
                    true => is_between(a, b) || is_between(b, a),
                    false => {
                        a < list.len() && list[a].top == trigger.own && trigger.other.len() == tick.now.hierarchy.len()
                    }
                };
                hit.speed >= trigger.speed && is_wanted
            };
            if let Some(speed) = state.world.hits().iter().filter(fires).map(|hit| hit.speed).reduce(f64::max) {
                trigger.actions.fire_on_hit(tick, speed)?;
            }
        }
        Ok(())
    }

    pub(super) fn messages<'a>(&'a self, state: &'a RigidState) -> impl Iterator<Item = Diagnostic> + 'a {
        state.unfelt_blows.iter().map(|&(body, time)| {
            let BodyBinding { name, origin, .. } = &self.bindings.list[body];
            let cause = format!("the impulse at {time:.2} s did nothing, since \"{name}\" was kinematic or held");
            origin.locate(Diagnostic::warning(cause).with_help("make it dynamic, or detach it, by that time"))
        })
    }

    pub(super) fn apply(&self, state: &RigidState, now: &Moment<'_>, pose: &mut Pose) {
        for (ragdoll, locals) in self.bindings.ragdolls.iter().zip(&state.frozen) {
            ragdoll
                .unsimulated_joints
                .iter()
                .zip(locals.iter().flatten())
                .for_each(|(&node, &local)| pose.locals[node] = local);
        }
        for &body in &self.posed {
            let binding = &self.bindings.list[body];
            let (before, mode) = state.before[body];
            // A body that follows its animation shows the animation itself, which is exact between ticks.
            let is_placed_here = binding.kind == Kind::DisplayCopy
                || self.holding_of(body).is_some()
                || self.shift(&state.resumptions, body).is_some();
            if is_placed_here || [mode, state.world.mode(body)] != [Mode::Kinematic; 2] {
                now.set_world(
                    pose,
                    binding.node,
                    before.lerp(&state.world.placement(body), now.blend.into()).matrix() * binding.residual,
                );
            }
        }
    }
}
