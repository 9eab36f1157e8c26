//! A figure in motion. Playing and training both go through [`Simulation::tick`].
//!
//! Once its lists of contacts have grown, a step allocates nothing.

mod boxes;
mod constraints;
mod contacts;
mod displacement;
mod fluid;
mod linearized;
mod neighbors;
mod reduced;
mod self_contact;
mod state;

use std::sync::Arc;

use gambol_physics::collision::Box3;
use gambol_physics::solid::{Footprint, Solid};
use glam::DVec3;

use crate::articulated::{Kinematics, Spatial};
use crate::control::{Command, ControllerState, Senses};
use crate::figure::{Drive, ExternalForce, Figure, Method, Site};
pub use constraints::{FASTEST_RECOVERY, RECOVERY_SECONDS};
use contacts::{Contact, Contacts};
use displacement::Displacement;
pub use fluid::fluid_samples;
use reduced::Reduced;
use state::State;

/// Metres a second that a part may gain within a tick, beyond doubling its speed, and still find its contacts.
const SPARE_SPEED: f64 = 5.0;
/// Radians that a limp joint may turn in one step, and the most parts that a step is cut into to keep it so.
const MOST_TURN: f64 = 0.05;
const MOST_PARTS: f64 = 32.0;
/// Radians in one step beyond which a limp joint whips.
const WHIPPING_TURN: f64 = 0.01;
/// Radians a second beyond which any joint of a figure that follows setpoints whips. Only a blow turns one so fast.
const STRUCK_SPEED: f64 = 30.0;

/// The link that ran away, in a simulation that can no longer go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Diverged(pub usize);

/// A steady force and torque over a span of time, in world axes.
#[derive(Clone, Copy, Debug)]
pub struct Push {
    pub site: Site,
    pub force: DVec3,
    pub torque: DVec3,
    pub start: f64,
    pub seconds: f64,
}

/// An impulse that the figure gave to one of the solids around it.
#[derive(Clone, Copy, Debug)]
pub struct Reaction {
    pub solid: usize,
    pub point: DVec3,
    pub impulse: DVec3,
}

/// Commands for every degree of freedom, at even steps from a time on. The last hold once they have run out.
#[derive(Clone, Debug, Default)]
pub struct Setpoints {
    pub start: f64,
    pub step: f64,
    /// By step, and then by degree of freedom.
    pub commands: Arc<[Command]>,
}

#[derive(Clone, Debug)]
enum Solver {
    Reduced(Box<Reduced>),
    Displacement(Displacement),
}

#[derive(Clone, Debug)]
pub struct Simulation {
    figure: Arc<Figure>,
    state: State,
    controller_state: ControllerState,
    solver: Solver,
    contacts: Contacts,
    pushes: Vec<Push>,
    /// One for each of the figure's own, or none if it is spared them.
    shoves: Vec<Push>,
    setpoints: Setpoints,
    /// The goals of the last three ticks, the newest last.
    goals: [Vec<f64>; 3],
    ticks: u64,
    trial: f64,
    mean_forces: Vec<f64>,
}

impl Simulation {
    /// Faster than this, in metres or radians a second, a figure has diverged.
    const RUNAWAY: f64 = 1e4;

    /// `goal` is as for [`Simulation::tick`], at time 0. `trial` is what the sensor of that name reads.
    pub fn new(figure: Arc<Figure>, goal: &[f64], trial: usize) -> Self {
        let state = State::new(&figure, goal);
        let solver = match figure.method {
            Method::Hybrid | Method::Forces => Solver::Reduced(Box::new(Reduced::new(&figure))),
            Method::Displacement => Solver::Displacement(Displacement::new(&figure, &state.kinematics)),
        };
        let positions = figure.start.iter().copied().chain(figure.muscles.iter().map(|_| 0.0));
        let mut simulation = Self {
            controller_state: figure.controller.initial_state(positions.collect()),
            mean_forces: state.forces.clone(),
            state,
            solver,
            contacts: Contacts::default(),
            pushes: Vec::new(),
            shoves: Vec::new(),
            setpoints: Setpoints::default(),
            goals: [(); 3].map(|()| goal.to_vec()),
            ticks: 0,
            trial: trial as f64,
            figure,
        };
        simulation.shoves = simulation.scripted_shoves();
        simulation
    }

    pub fn figure(&self) -> &Arc<Figure> {
        &self.figure
    }

    pub fn time(&self) -> f64 {
        self.state.time
    }

    pub fn position(&self) -> &[f64] {
        &self.state.q
    }

    pub fn velocity(&self) -> &[f64] {
        &self.state.v
    }

    pub fn kinematics(&self) -> &Kinematics {
        &self.state.kinematics
    }

    /// What each motor, imposed joint and muscle exerted, on average over the last tick.
    pub fn forces(&self) -> &[f64] {
        &self.mean_forces
    }

    /// What the last tick's contacts did to the solids.
    pub fn reactions(&self) -> &[Reaction] {
        &self.contacts.reactions
    }

    /// Where a link stood on something that cannot give way, in the last step.
    pub fn footprint(&self, link: usize) -> Option<Arc<Footprint>> {
        let up = -self.figure.gravity.normalize_or_zero();
        let is_firm = |contact: &&Contact| {
            !self.contacts.neighbors.gives_way(contact.neighbor) && contact.grip.sideways >= Footprint::GRIP
        };
        let bearing = self.contacts.list.iter().filter(|it| it.link == link && it.normal.dot(up) > Footprint::LEVEL);
        Footprint::new(up, bearing.filter(is_firm).map(|contact| contact.point).collect())
    }

    /// Whether nothing but gravity and the others' pushes moved its centre of mass in the last step.
    pub fn is_falling(&self) -> bool {
        let figure = &self.figure;
        let is_held = !figure.floats() || !figure.tethers.is_empty() || figure.fluid.is_some();
        !is_held && self.contacts.list.iter().all(|contact| contact.impulse == DVec3::ZERO)
    }

    /// The widest gap left at a joint, in metres or radians. Only displacement constraints leave any.
    pub fn joint_gap(&self) -> f64 {
        if let Solver::Displacement(solver) = &self.solver { solver.gap } else { 0.0 }
    }

    /// How much the last step had to change the root's velocity to undo the integrator's drift in momentum.
    pub fn drift(&self) -> f64 {
        if let Solver::Reduced(solver) = &self.solver { solver.drift } else { 0.0 }
    }

    /// The controller's skill and state.
    pub fn doing(&self) -> Option<(&str, Option<&str>)> {
        self.figure.controller.doing(&self.controller_state)
    }

    pub fn senses(&self) -> Senses<'_> {
        let elapsed = self.state.time - self.controller_state.phase_entered;
        Senses { elapsed, skill: self.controller_state.skill, ..self.state.senses(&self.figure, self.trial) }
    }

    pub fn set_variables(&mut self, values: &[f64]) {
        self.state.variables.copy_from_slice(values);
    }

    fn scripted_shoves(&self) -> Vec<Push> {
        let senses = self.senses();
        let push = |shove: &ExternalForce| Push {
            site: shove.site,
            force: DVec3::from_array(shove.force.each_ref().map(|part| senses.eval(part))),
            torque: DVec3::ZERO,
            start: senses.eval(&shove.start),
            seconds: senses.eval(&shove.seconds),
        };
        self.figure.shoves.iter().map(push).collect()
    }

    pub fn push(&mut self, push: Push) {
        self.pushes.retain(|known| known.start + known.seconds > self.state.time);
        self.pushes.push(push);
    }

    /// A copy that nothing will push.
    pub fn unpushed(&self) -> Self {
        Self { pushes: Vec::new(), shoves: Vec::new(), ..self.clone() }
    }

    /// Has its motors take their commands from a table, and not from the goal.
    pub fn follow(&mut self, setpoints: Setpoints) {
        self.setpoints = setpoints;
        if let Solver::Reduced(solver) = &mut self.solver {
            solver.shares.get_or_insert_with(|| vec![1.0; self.figure.freedoms.len()]);
        }
    }

    /// Advances in equal steps, none longer than the figure's own.
    ///
    /// `goal` is where the animation is at the tick's end: a target for each degree of freedom, then the
    /// position of each tether's anchor. `solids` are as they stand at its start.
    pub fn tick(&mut self, seconds: f64, goal: &[f64], solids: &[Solid]) -> Result<(), Diverged> {
        self.remember(goal);
        if !self.shoves.is_empty() {
            self.shoves = self.scripted_shoves();
        }
        self.contacts.surround(solids, &self.bounds(seconds));
        self.mean_forces.fill(0.0);
        let steps = self.steps_in(seconds);
        for step in 1..=steps as usize {
            let turn = self.whip_speed() * seconds / steps;
            let parts = (turn / MOST_TURN).ceil().clamp(1.0, MOST_PARTS);
            if let Solver::Reduced(solver) = &mut self.solver {
                solver.is_whipping = turn > WHIPPING_TURN;
            }
            for part in 1..=parts as usize {
                self.aim(((step - 1) as f64 + part as f64 / parts) / steps, seconds / (steps * parts));
                self.step(seconds / (steps * parts));
                let forces = self.mean_forces.iter_mut().zip(&self.state.forces);
                forces.for_each(|(mean, force)| *mean += force / (steps * parts));
            }
            if let Some(dof) = self.state.v.iter().position(|speed| speed.is_nan() || speed.abs() > Self::RUNAWAY) {
                return Err(Diverged(self.figure.mechanism.dofs()[dof].link));
            }
        }
        self.ticks += 1;
        self.state.time = self.ticks as f64 * seconds;
        Ok(())
    }

    /// The whole number of steps that a tick of `seconds` is taken in.
    fn steps_in(&self, seconds: f64) -> f64 {
        (seconds / self.figure.step - 1e-6).ceil().max(1.0)
    }

    /// The speed of its fastest limp joint. It counts as 0 under a controller, which keeps the steps that it was tuned for.
    fn whip_speed(&self) -> f64 {
        if !self.figure.controller.skills.is_empty() || self.figure.method == Method::Displacement {
            return 0.0;
        }
        if !self.setpoints.commands.is_empty() {
            let fastest = self.state.v.iter().fold(0.0, |fastest, speed| speed.abs().max(fastest));
            return if fastest > STRUCK_SPEED { fastest } else { 0.0 };
        }
        let dofs = self.figure.mechanism.dofs().iter().zip(&self.state.drives).zip(&self.state.v);
        let limp = dofs.filter(|((dof, drive), _)| dof.link > 0 && dof.axis.turns() && **drive == Drive::Passive);
        limp.map(|(_, speed)| speed.abs()).fold(0.0, f64::max)
    }

    /// A box around wherever it can be within `seconds`.
    fn bounds(&self, seconds: f64) -> Box3 {
        let at = &self.state.kinematics;
        self.figure.parts.iter().fold(Box3::EMPTY, |bounds, part| {
            let center = at.frames[part.link].point(part.link_from_shape.position);
            let speed = SPARE_SPEED + 2.0 * at.velocity_at(part.link, center).length();
            bounds.union(Box3::ball(center, part.reach + speed * seconds))
        })
    }

    fn remember(&mut self, goal: &[f64]) {
        self.goals.rotate_left(1);
        let [oldest, middle, newest] = &mut self.goals;
        newest.copy_from_slice(goal);
        // A rotation vector flips at a half turn; the older ones are lengthened to stay on the newest's side.
        for ball in self.figure.mechanism.balls() {
            for older in [&mut *middle, &mut *oldest] {
                let known = DVec3::from_slice(&older[ball..]);
                let new = DVec3::from_slice(&newest[ball..]);
                let other = known - known.normalize_or_zero() * std::f64::consts::TAU;
                if other.distance(new) < known.distance(new) {
                    other.write_to_slice(&mut older[ball..]);
                }
            }
        }
        if self.ticks == 0 {
            oldest.iter_mut().zip(middle.iter().zip(goal)).for_each(|(oldest, (now, next))| *oldest = 2.0 * now - next);
        }
    }

    /// Sets the goal for a step's end, on the parabola through the last three, and the commands that follow it.
    fn aim(&mut self, fraction: f64, seconds: f64) {
        let figure = &*self.figure;
        let state = &mut self.state;
        std::mem::swap(&mut state.goal, &mut state.last_goal);
        let [oldest, middle, newest] = &self.goals;
        for (goal, ((a, b), c)) in state.goal.iter_mut().zip(oldest.iter().zip(middle).zip(newest)) {
            *goal = b + 0.5 * fraction * ((c - a) + fraction * ((c - b) - (b - a)));
        }
        let mut commands = std::mem::take(&mut state.commands);
        for (dof, freedom) in figure.freedoms.iter().enumerate() {
            state.drives[dof] = freedom.drive(state.time + 0.5 * seconds);
            let target = state.goal[dof];
            let speed = (state.goal[dof] - state.last_goal[dof]) / seconds;
            commands[dof] =
                Command { target, speed, stiffness: freedom.stiffness, damping: freedom.damping, force: 0.0 };
        }
        let Setpoints { start, step, commands: table } = &self.setpoints;
        let rows = table.chunks(figure.freedoms.len().max(1));
        if let Some(row) = rows.take(((state.time + 0.5 * seconds - start) / step).ceil() as usize).next_back() {
            commands[..row.len()].copy_from_slice(row);
        }
        let senses = state.senses(figure, self.trial);
        for (command, muscle) in commands[figure.freedoms.len()..].iter_mut().zip(&figure.muscles) {
            let stiffness = muscle.stiffness;
            let damping = muscle.damping;
            *command = Command { target: senses.eval(&muscle.contraction), stiffness, damping, ..Command::default() };
        }
        figure.controller.command(&mut self.controller_state, senses, seconds, &mut commands);
        state.commands = commands;
    }

    fn step(&mut self, seconds: f64) {
        let figure = &*self.figure;
        let state = &mut self.state;
        state.applied.fill(Spatial::ZERO);
        for push in self.shoves.iter().chain(&self.pushes) {
            let overlap = (state.time + seconds).min(push.start + push.seconds) - state.time.max(push.start);
            if overlap > 0.0 {
                state.apply(push.site.link, push.site.place(&state.kinematics), push.force * (overlap / seconds));
                state.applied[push.site.link].angular += push.torque * (overlap / seconds);
            }
        }
        if let Some(fluid) = &figure.fluid {
            fluid::apply(fluid, figure, state, seconds);
        }
        state.find_errors(figure);
        self.contacts.find(figure, &state.kinematics, seconds);
        if let Some(law) = figure.penalty {
            self.contacts.apply_penalty(law, state, seconds);
        }
        match &mut self.solver {
            Solver::Reduced(solver) => solver.step(figure, state, &mut self.contacts, seconds),
            Solver::Displacement(solver) => solver.step(figure, state, &mut self.contacts, seconds),
        }
        self.contacts.finish(&mut state.loads, seconds);
        let driven = (0..state.v.len()).filter(|&dof| state.drives[dof] != Drive::Passive);
        state.work += driven.map(|dof| (state.forces[dof] * state.v[dof]).abs()).sum::<f64>() * seconds;
        state.time += seconds;
    }
}
