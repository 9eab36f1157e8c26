//! A figure among the other simulations: publishing its links, meeting theirs, taking their pushes, and floating.
//!
//! To the others each link is a free body of its own mass. That is the least mass that it can seem to have, so they
//! never push it too hard. Only grains and jelly meet a figure that the world holds as a linkage. Of two figures, the
//! earlier in the scene resolves their contacts for both.

use std::ops::Range;
use std::sync::Arc;

use gambol_control::figure::{Drive, Figure, Site};
use gambol_control::simulation::{Push, Reaction, Simulation};
use gambol_physics::Twist;
use gambol_physics::buoyancy::{Displacement, Immersed};
use gambol_physics::linkage::{MemberId, Membership, Wrench};
use gambol_physics::solid::Solid;
use gambol_scene::{Diagnostic, Pose};
use glam::{DMat3, DVec3};

use super::assemble::Assembly;
use super::spec::FigureSpec;
use crate::deformers::Water;
use crate::stage::{Access, Command, Compiler, Published, Signal, SolidKind, Tick, Wanted};

pub(super) struct Coupling {
    /// The node of each link.
    nodes: Vec<usize>,
    /// All the nodes that are its own.
    own: Range<usize>,
    /// Whether it touches only scenery.
    is_apart: bool,
    waters: Vec<Water>,
    /// The space that each link fills; none if there is no water.
    displacements: Vec<Displacement>,
    tick_seconds: f64,
}

impl Coupling {
    pub fn new(assembly: &Assembly, is_apart: bool, compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let figure = &assembly.figure;
        let nodes: Vec<usize> = assembly.bindings.iter().map(|binding| binding.node).collect();
        // A figure that was given a fluid of its own swims in that.
        let waters = if figure.fluid.is_some() || is_apart { Vec::new() } else { crate::physics::waters(compiler)? };
        let displacement = |link: usize| {
            let parts = figure.parts.iter().filter(|part| part.link == link && part.collides);
            crate::physics::displacement(
                &parts.map(|part| (part.link_from_shape, part.shape.clone())).collect::<Vec<_>>(),
            )
        };
        let displacements = (0..nodes.len()).filter(|_| !waters.is_empty()).map(displacement).collect();
        Ok(Self {
            own: assembly.nodes.clone(),
            nodes,
            is_apart,
            waters,
            displacements,
            tick_seconds: compiler.tick_seconds,
        })
    }

    pub fn declare(&self, mut access: Access, compiler: &Compiler<'_>) -> Access {
        let count = compiler.hierarchy.len();
        // One statement may simulate several characters.
        let mut specs = compiler.scene.script.recipes::<FigureSpec>();
        if specs.next().is_some_and(|first| first.is_character) || specs.next().is_some() {
            access = access.reads_solids(SolidKind::Link, self.own.end..count);
        }
        access.reads_solids(SolidKind::Kinematic, 0..count).reads(self.waters.iter().map(|water| water.node))
    }

    /// The published solids that it meets.
    pub fn neighbors<'a>(&self, solids: &'a [Published]) -> Vec<&'a Published> {
        let is_met =
            |it: &&Published| it.kind == SolidKind::Kinematic || it.kind == SolidKind::Link && it.node >= self.own.end;
        solids.iter().filter(|it| !self.is_apart && is_met(it)).collect()
    }

    /// `loads` are those that [`Coupling::receive`] last gave, if it has.
    pub fn publish(
        &self,
        simulation: &Simulation,
        loads: &[Wrench],
        wanted: &Wanted,
        signals: &[Signal],
        solids: &mut Vec<Published>,
    ) {
        if self.is_apart || !wanted.any(SolidKind::Link, self.own.clone()) {
            return;
        }
        let figure = simulation.figure();
        // Whoever stopped only the present velocity of a falling figure would let it sink a little in each tick.
        let is_falling = simulation.is_falling() && self.waters.is_empty() && is_root_limp(figure, simulation.time());
        let fall = if is_falling { figure.gravity * self.tick_seconds } else { DVec3::ZERO };
        let is_jointed = wanted.any(SolidKind::JointedLink, self.own.clone()) && simulation.is_grounded();
        let linkage = is_jointed.then(|| {
            let loads = loads.iter().copied().chain(std::iter::repeat(Wrench::default()));
            Arc::new(
                simulation.linkage(self.nodes.iter().map(|&node| MemberId::Link(node)).zip(loads), self.tick_seconds),
            )
        });
        let mut jointed = Vec::new();
        for (link, &node) in self.nodes.iter().enumerate() {
            let Immersed { placement, center, twist, mass, inertia, .. } = link_as_body(simulation, link);
            let is_free = !is_imposed(figure, link, simulation.time());
            let inverse_mass = if is_free { mass.recip() } else { 0.0 };
            let inverse_inertia = if is_free { inertia.inverse() } else { DMat3::ZERO };
            let footprint = simulation.footprint(link);
            for part in figure.parts.iter().filter(|part| part.link == link && part.collides) {
                let placement = placement * part.link_from_shape;
                let twist = Twist { linear: twist.at(placement.position - center) + fall, ..twist };
                let shape = part.shape.clone();
                let friction = part.grip.sideways;
                let solid = Solid {
                    shape,
                    placement,
                    twist,
                    friction,
                    body: Some(link),
                    center,
                    inverse_mass,
                    inverse_inertia,
                    footprint: footprint.clone(),
                    membership: None,
                    deformation: None,
                };
                if let Some(linkage) = &linkage {
                    let membership = is_free.then(|| Membership { linkage: linkage.clone(), member: link });
                    let solid = Solid { membership, footprint: None, ..solid.clone() };
                    jointed.push(Published { kind: SolidKind::JointedLink, node, solid });
                }
                solids.push(Published { kind: SolidKind::Link, node, solid }.with_pending(signals, self.tick_seconds));
            }
        }
        solids.append(&mut jointed);
    }

    /// Turns the others' pushes, and the water, into forces for the coming step. Gives the steady load on each link from
    /// all but those who push the figure as a linkage.
    pub fn receive(&self, simulation: &mut Simulation, tick: &mut Tick<'_>, pose: &Pose) -> Vec<Wrench> {
        let mut others = vec![Wrench::default(); self.nodes.len()];
        let mut loads = others.clone();
        let just_sent = tick.take_reactions(|node| self.nodes.contains(&node));
        let late = tick.signals.iter().map(|signal| (signal, true));
        for (signal, is_late) in late.chain(just_sent.iter().map(|signal| (signal, false))) {
            if let Signal::Reaction { node, point, impulse, angular, is_blow, is_linked } = *signal
                && let Some(link) = self.nodes.iter().position(|&own| own == node)
            {
                // A linkage's proxy has kept its moments about the link's centre, wherever that has gone.
                let arm = if is_linked { DVec3::ZERO } else { point - link_as_body(simulation, link).center };
                let angular = angular + arm.cross(impulse);
                if !is_linked {
                    others[link] += Wrench { linear: impulse, angular }.scaled(tick.seconds.recip());
                }
                if is_blow {
                    strike(simulation, link, [impulse, angular], is_late, tick.seconds);
                } else {
                    loads[link] += Wrench { linear: impulse / tick.seconds, angular: angular / tick.seconds };
                }
            }
        }
        for (link, displacement) in self.displacements.iter().enumerate() {
            let body = link_as_body(simulation, link);
            let gravity = simulation.figure().gravity;
            let (linear, angular) =
                Water::load(&self.waters, displacement, &body, (tick.now.inputs, pose), gravity, tick.seconds);
            loads[link] += Wrench { linear, angular };
            others[link] += Wrench { linear, angular };
        }
        for (link, Wrench { linear: force, angular: torque }) in loads.into_iter().enumerate() {
            if force != DVec3::ZERO || torque != DVec3::ZERO {
                let site = Site { link, point: simulation.figure().mechanism.links()[link].center };
                simulation.push(Push { site, force, torque, start: simulation.time(), seconds: tick.seconds });
            }
        }
        others
    }
}

/// Carries out a shove or an impulse, if it is aimed at one of the figure's nodes.
pub(super) fn hear(signal: &Signal, assembly: &Assembly, simulation: &mut Simulation, tick: &Tick<'_>) {
    let (Signal::Shove { node, .. } | Signal::Impulse { node, .. } | Signal::LocalImpulse { node, .. }) = *signal
    else {
        return;
    };
    let Some(link) = assembly.carrier(tick.now.hierarchy, node) else { return };
    let body = link_as_body(simulation, link);
    let (point, impulse) = match *signal {
        Signal::Impulse { point, impulse, .. } => (point, impulse),
        Signal::LocalImpulse { point, impulse, .. } => {
            (point.map_or(body.center, |point| body.placement.point(assembly.in_link(node, point))), impulse)
        }
        Signal::Shove { force, seconds, .. } => {
            let site = Site { link, point: simulation.figure().mechanism.links()[link].center };
            return simulation.push(Push { site, force, torque: DVec3::ZERO, start: simulation.time(), seconds });
        }
        _ => return,
    };
    strike(simulation, link, [impulse, (point - body.center).cross(impulse)], false, tick.seconds);
}

/// Gives a link an impulse and an angular impulse at the start of a tick. One that is a tick late is doubled, and half of it
/// is taken back at the tick's end, which makes up the distance that the link would have gone.
fn strike(simulation: &mut Simulation, link: usize, [impulse, angular]: [DVec3; 2], is_late: bool, tick_seconds: f64) {
    /// The share of a tick that a blow lasts: less than any step.
    const INSTANT: f64 = 1e-4;
    let site = Site { link, point: simulation.figure().mechanism.links()[link].center };
    let seconds = INSTANT * tick_seconds;
    let blows: &[(f64, f64)] = if is_late { &[(2.0, 0.0), (-1.0, 1.0 - 2.0 * INSTANT)] } else { &[(1.0, 0.0)] };
    for &(share, when) in blows {
        let start = simulation.time() + when * tick_seconds;
        simulation.push(Push {
            site,
            force: impulse * (share / seconds),
            torque: angular * (share / seconds),
            start,
            seconds,
        });
    }
}

/// Sends the solids that can be pushed their share of the last step's contacts.
pub(super) fn react(
    simulation: &Simulation,
    solids: &[Solid],
    node_of: impl Fn(usize) -> usize,
    commands: &mut Vec<Command>,
) {
    for &Reaction { solid, point, impulse } in simulation.reactions() {
        if solids[solid].inverse_mass > 0.0 {
            commands.push(Command::Signal(Signal::Reaction {
                node: node_of(solid),
                point,
                impulse,
                angular: DVec3::ZERO,
                is_blow: false,
                is_linked: false,
            }));
        }
    }
}

fn link_as_body(simulation: &Simulation, link: usize) -> Immersed {
    let own = &simulation.figure().mechanism.links()[link];
    let at = simulation.kinematics();
    let placement = at.frames[link];
    let center = placement.point(own.center);
    let turn = DMat3::from_quat(placement.rotation);
    let twist = Twist { linear: at.velocity_at(link, center), angular: at.velocities[link].angular };
    let laden_mass = simulation.figure().mechanism.links().iter().map(|link| link.mass).sum();
    Immersed { placement, center, twist, mass: own.mass, laden_mass, inertia: turn * own.inertia * turn.transpose() }
}

/// Whether neither its animation nor a motor holds the root up.
pub(super) fn is_root_limp(figure: &Figure, time: f64) -> bool {
    figure.mechanism.dofs_of(0).all(|dof| figure.freedoms[dof].drive(time) == Drive::Passive)
}

/// Whether every joint between a link and the world follows its animation, so that nothing can push the link.
fn is_imposed(figure: &Figure, link: usize, time: f64) -> bool {
    figure.mechanism.chain(link).iter().all(|&dof| figure.freedoms[usize::from(dof)].drive(time) == Drive::Imposed)
}
