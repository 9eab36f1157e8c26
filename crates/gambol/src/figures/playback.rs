//! A figure as one of a stage's simulations. The pose that the animation gives its nodes is its goal: the target of its
//! motors, and the path of its kinematic joints. The dynamics are those of `gambol_control::simulation`.

use std::sync::Arc;

use gambol_control::figure::{Figure, Method};
use gambol_control::simulation::{self as kernel, Diverged};
use gambol_physics::Placement;
use gambol_physics::solid::Solid;
use gambol_scene::{Diagnostic, Pose};
use glam::{Affine3A, DVec3, Quat, Vec3};

use super::assemble::Assembly;
use super::coupling::{self, Coupling};
use super::spec::FigureSpec;
use super::tracking::{self, GetUpClip, Tracked, Tracking};
use super::{character, robot};
use crate::motion::Carriers;
use crate::physics::Scenery;
use crate::stage::{
    Access, Channels, Command, Compiler, Moment, Published, Recipe, Role, Signal, Simulation, Tick, Wanted,
};

impl Recipe for FigureSpec {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let top = compiler.index(&self.node)?;
        let mut robots = Vec::new();
        let mut people = Vec::new();
        if self.is_character {
            let nodes = compiler.hierarchy.ids()[compiler.hierarchy.subtree(top)].iter().copied();
            robots = robot::bases(compiler.graph, &compiler.scene.script, nodes.clone())?;
            if !robots.is_empty() && nodes.clone().any(|id| compiler.graph[id].skin.is_some()) {
                return Err(Diagnostic::error("there are both robots and skinned characters here")
                    .with_help("give each its own simulate"));
            }
            people = if robots.is_empty() { character::several(top, compiler) } else { robots.clone() };
        }
        if people.len() > 1 {
            if let Some(shove) = self.shoves.first() {
                let fault =
                    shove.spot.node.origin.error("several characters are simulated here, and a shove is for one");
                return Err(fault.with_help("give each its own simulate, in a node block"));
            }
            return people.into_iter().try_for_each(|top| Self { node: top.into(), ..self.clone() }.compile(compiler));
        }
        let mut assembly = match (self.simulate.as_ref().filter(|_| self.is_character), robots.first()) {
            (Some(simulate), Some(&base)) => Assembly::of_robot(self, compiler.index(base)?, simulate, compiler)?,
            (Some(simulate), None) => Assembly::of_character(self, simulate, compiler)?,
            (None, _) => Assembly::new(self, compiler)?,
        };
        assembly.wire(self)?;
        if self.simulate.is_some() {
            tracking::check(self, &assembly.figure)?;
        }
        self.warn_of_idle_settings(&assembly, compiler);
        if self.touches_itself {
            if self.method == Method::Displacement || self.spacetime.is_some() {
                return Err(Diagnostic::error("self-collide works with neither impose=displacement nor spacetime"));
            }
            let mut start = assembly.figure.start.clone();
            assembly.joint_values(&compiler.first_inputs(), &mut start);
            assembly.figure.start = start;
            assembly.figure.enable_self_contact();
        }
        let own = assembly.nodes.clone();
        let root = own.start;
        let path = compiler.path(root);
        let is_apart = self.touches_only_scenery;
        let scenery = Scenery::new(compiler, |node, is_body| !(own.contains(&node) || is_body && is_apart))?;
        if self.simulate.is_some() {
            self.warn_of_hollow_ground(&assembly, &scenery, compiler);
        }
        let posed = assembly.posed_nodes();
        let mut access =
            Access::new(Role::Physics, format!("figure \"{path}\"")).writes(posed.clone(), Channels::TRANSFORM);
        if self.simulate.is_some() {
            access = access.reads(posed).foresees();
        } else {
            let followed = (!self.has_free_root(&assembly)).then_some(assembly.bindings[0].node);
            compiler.always_simulated.extend(posed.into_iter().filter(|&node| Some(node) != followed));
        }
        if let Some(request) = &self.spacetime {
            return super::plan::compile(request, assembly, &scenery, is_apart, access, compiler);
        }
        let mut anchors = Vec::new();
        for tether in &self.tethers {
            let anchor = compiler.index(&tether.anchor)?;
            if compiler.hierarchy.subtree(root).contains(&anchor) {
                return Err(tether.spot.node.origin.error("the other end must be a node outside the figure"));
            }
            anchors.push((anchor, tether.string.map(|(node, _)| compiler.index(node)).transpose()?));
        }
        let access = (access.writes(anchors.iter().filter_map(|&(_, string)| string), Channels::TRANSFORM))
            .reads(anchors.iter().map(|&(anchor, _)| anchor).chain([root]));
        let coupling = Coupling::new(&assembly, is_apart, compiler)?;
        let access = coupling.declare(scenery.declare(access), compiler);
        let motion = [self.velocity, self.spin];
        let rest = compiler.rest.locals[assembly.bindings[0].node].matrix();
        let tracking = self.simulate.as_ref().map(|simulate| Tracking {
            tick_seconds: compiler.tick_seconds,
            seed: compiler.seed(root).into(),
            effort: simulate.effort.unwrap_or(1.0),
            is_robot: !robots.is_empty(),
            get_ups: self.get_ups.iter().map(|(clip, origin)| GetUpClip::new(clip, origin, compiler)).collect(),
            memo: self.memo.clone(),
            progress: compiler.scene.script.planning.clone(),
        });
        compiler.simulation(
            access,
            FigureSimulation {
                path,
                assembly,
                scenery,
                carriers: Carriers::new(compiler),
                coupling,
                anchors,
                motion,
                rest,
                is_goal_only: self.is_goal_only,
                tracking,
                floor: self.studio.map(|_| tracking::floor()),
            },
        );
        Ok(())
    }
}

pub(super) struct FigureSimulation {
    pub path: String,
    pub assembly: Assembly,
    pub scenery: Scenery,
    carriers: Carriers,
    coupling: Coupling,
    /// For each tether: the node that holds it, and the one that shows its string.
    anchors: Vec<(usize, Option<usize>)>,
    /// Velocity and spin at the start.
    motion: [DVec3; 2],
    /// The root's place in its parent.
    rest: Affine3A,
    is_goal_only: bool,
    tracking: Option<Tracking>,
    /// One of its own, if it is in no scene.
    floor: Option<Solid>,
}

#[derive(Clone)]
pub(super) struct SimulatedFigure {
    pub simulation: kernel::Simulation,
    pub goal: Vec<f64>,
    pub solids: Vec<Solid>,
    /// The position at the tick before.
    before: Vec<f64>,
    /// What the other simulations put on each link in the last tick.
    loads: Vec<gambol_physics::linkage::Wrench>,
    pub tracked: Option<Tracked>,
}

impl FigureSimulation {
    fn find_goal(&self, figure: &Figure, now: &Moment<'_>, pose: &Pose, goal: &mut [f64]) -> Result<(), Diagnostic> {
        let (targets, anchors) = goal.split_at_mut(figure.freedoms.len());
        self.assembly.measure(&figure.mechanism, now, pose, targets);
        for (out, &(anchor, _)) in anchors.chunks_mut(3).zip(&self.anchors) {
            pose.worlds[anchor].translation.as_dvec3().write_to_slice(out);
        }
        let root = &figure.mechanism.links()[0];
        let mount = self.mount(now, pose);
        let has_moved = mount.position.distance(root.rest.position) > 1e-4
            || mount.rotation.dot(root.rest.rotation).abs() < 1.0 - 1e-8;
        if has_moved && !figure.floats() {
            let message = format!("figure \"{}\" is jointed to a parent that moves, at {:.3} s", self.path, now.time);
            return Err(
                Diagnostic::error(message).with_help("give it `root fixed`, and put the joint on a link inside it")
            );
        }
        Ok(())
    }

    /// Removes the solids, with their nodes, that it carries, and any body that its root is held by. Each of those moves
    /// with the figure whatever the figure does, so a contact between them would push for ever.
    fn leave_out_riders(&self, figure: &Figure, now: &Moment<'_>, nodes: &mut Vec<usize>, solids: &mut Vec<Solid>) {
        let own = &self.assembly.nodes;
        let chain = |node: usize| self.carriers.chain(now.hierarchy, node, now.time);
        let is_held = !figure.floats() || !coupling::is_root_limp(figure, now.time);
        let holders: Vec<usize> = chain(own.start).filter(|_| is_held).collect();
        let is_met = |(node, solid): &(usize, Solid)| match solid.inverse_mass > 0.0 {
            true => !holders.contains(node),
            false => self.carriers.is_empty() || !chain(*node).any(|carrier| own.contains(&carrier)),
        };
        (*nodes, *solids) = nodes.drain(..).zip(solids.drain(..)).filter(is_met).unzip();
    }

    /// Where the root is while its joint is at zero.
    fn mount(&self, now: &Moment<'_>, pose: &Pose) -> Placement {
        Placement::of(&(now.parent_world(pose, self.assembly.bindings[0].node) * self.rest))
    }

    fn diverged(&self, Diverged(link): Diverged, time: f64) -> Diagnostic {
        let figure = &self.assembly.figure;
        let path = &self.path;
        let link = &figure.mechanism.links()[link].name;
        let rate = (4.0 / figure.step).round();
        let help = match self.assembly.character {
            Some(_) => "look for a solid that crushes it or starts inside it, or for an enormous force".to_owned(),
            None => format!("try rate={rate}, a little drag on light links, or look for a controller's division by 0"),
        };
        Diagnostic::error(format!("figure \"{path}\" diverged at {time:.3} s, in its link \"{link}\"")).with_help(help)
    }
}

impl Simulation for FigureSimulation {
    type State = SimulatedFigure;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<SimulatedFigure, Diagnostic> {
        let mut figure = self.assembly.figure.clone();
        match &self.assembly.character {
            Some(character) => figure.mechanism = character.fitted(&figure.mechanism, pose),
            None => figure.mechanism.set_root_rest(self.mount(now, pose)),
        }
        let dofs = figure.freedoms.len();
        let mut goal = vec![0.0; dofs + 3 * self.anchors.len()];
        self.assembly.joint_values(now.inputs, &mut goal);
        self.find_goal(&figure, now, pose, &mut goal)?;
        figure.start.copy_from_slice(&goal[..dofs]);
        figure.variables.copy_from_slice(&now.inputs[1..]);
        let at = figure.at_start();
        for dof in figure.mechanism.dofs_of(0) {
            let axis = at.axes[dof];
            let turns = figure.mechanism.dofs()[dof].axis.turns();
            figure.start_velocity[dof] =
                if turns { axis.angular.dot(self.motion[1]) } else { axis.linear.dot(self.motion[0]) };
        }
        for muscle in &mut figure.muscles {
            muscle.length = muscle.ends[0].place(&at).distance(muscle.ends[1].place(&at));
        }
        for (tether, anchor) in figure.tethers.iter_mut().zip(goal[dofs..].chunks(3)) {
            let taut = tether.site.place(&at).distance(DVec3::from_slice(anchor));
            tether.string = tether.string.map(|length| if length > 0.0 { length } else { taut });
        }
        let solids = self.scenery.placed(pose);
        let (tracked, simulation) = match &self.tracking {
            Some(tracking) => {
                let mut around = solids.clone();
                self.leave_out_riders(&figure, now, &mut self.scenery.nodes().collect(), &mut around);
                around.extend(self.floor.clone());
                tracking.start(&self.assembly, figure, (now, pose), &around).map(|(tracked, it)| (Some(tracked), it))?
            }
            None => (None, kernel::Simulation::new(Arc::new(figure), &goal, 0)),
        };
        Ok(SimulatedFigure {
            before: simulation.position().to_vec(),
            loads: Vec::new(),
            simulation,
            goal,
            solids,
            tracked,
        })
    }

    fn step(&self, simulated: &mut SimulatedFigure, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let SimulatedFigure { simulation, goal, solids, before, loads, tracked } = simulated;
        self.find_goal(simulation.figure(), &tick.now, pose, goal)?;
        if self.is_goal_only {
            return Ok(());
        }
        tick.signals.iter().for_each(|signal| coupling::hear(signal, &self.assembly, simulation, tick));
        before.copy_from_slice(simulation.position());
        simulation.set_variables(&tick.now.inputs[1..]);
        *loads = self.coupling.receive(simulation, tick, pose);
        let mut around = self.scenery.during(solids, tick, pose);
        let mut nodes: Vec<usize> = self.scenery.nodes().collect();
        self.leave_out_riders(simulation.figure(), &tick.now, &mut nodes, &mut around);
        let neighbors = self.coupling.neighbors(tick.solids);
        around.extend(neighbors.iter().map(|neighbor| neighbor.solid.clone()));
        nodes.extend(neighbors.iter().map(|neighbor| neighbor.node));
        around.extend(self.floor.clone());
        if let Some((tracked, tracking)) = tracked.as_mut().zip(self.tracking.as_ref()) {
            tracked.command(&self.assembly, simulation, (&tick.now, goal), &around)?;
            tick.commands.extend(tracked.news(self.assembly.bindings[0].node).map(Command::Signal));
            tracking.report(tick);
        }
        simulation.tick(tick.seconds, goal, &around).map_err(|fault| self.diverged(fault, tick.now.time))?;
        coupling::react(simulation, &around, |solid| nodes[solid], tick.commands);
        Ok(())
    }

    fn bytes(&self, simulated: &SimulatedFigure) -> usize {
        let mechanism = &simulated.simulation.figure().mechanism;
        let chains: usize = (0..mechanism.links().len()).map(|link| mechanism.chain(link).len()).sum();
        let rehearsal = simulated.tracked.as_ref().map_or(0, |tracked| tracked.tracker.bytes());
        4096 + 1024 * mechanism.links().len() + 64 * chains + size_of_val(&simulated.solids[..]) + rehearsal
    }

    fn messages(&self, simulated: &SimulatedFigure) -> Vec<Diagnostic> {
        simulated.tracked.as_ref().map_or_else(Vec::new, |tracked| tracked.messages(&self.path))
    }

    fn publish(&self, simulated: &SimulatedFigure, wanted: &Wanted, signals: &[Signal], solids: &mut Vec<Published>) {
        self.coupling.publish(&simulated.simulation, &simulated.loads, wanted, signals, solids);
    }

    fn apply(&self, simulated: &SimulatedFigure, now: &Moment<'_>, pose: &mut Pose) {
        let figure = simulated.simulation.figure();
        let after = simulated.simulation.position();
        let mut q = after.to_vec();
        if now.blend < 1.0 {
            let mut back = q.clone();
            figure.mechanism.velocity_between(after, &simulated.before, 1.0, &mut back);
            figure.mechanism.advance(&mut q, &back, f64::from(1.0 - now.blend));
        }
        self.assembly.show(&figure.mechanism, &q, now, pose);
        for (tether, &(anchor, string)) in figure.tethers.iter().zip(&self.anchors) {
            let (Some(string), mut end, mut link) = (string, tether.site.point, Some(tether.site.link)) else {
                continue;
            };
            while let Some(own) = link {
                end = figure.mechanism.local(own, &q).point(end);
                link = figure.mechanism.links()[own].parent;
            }
            now.set_world(pose, string, stretched(end.as_vec3(), pose.worlds[anchor].translation.into()));
        }
    }
}

/// Places a shape that is one unit long in Y, so that it spans two points.
fn stretched(from: Vec3, to: Vec3) -> Affine3A {
    let length = from.distance(to);
    let turn = Quat::from_rotation_arc(Vec3::Y, (to - from).normalize_or(Vec3::Y));
    Affine3A::from_scale_rotation_translation(Vec3::new(1.0, length.max(1e-6), 1.0), turn, from.midpoint(to))
}
