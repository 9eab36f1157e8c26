//! What both solvers read and write, and the law of a joint's servo and springs.

use glam::DVec3;

use crate::articulated::{Kinematics, Spatial};
use crate::control::{Command, Senses};
use crate::figure::{Drive, Figure};

#[derive(Clone, Debug)]
pub(super) struct State {
    pub time: f64,
    pub q: Vec<f64>,
    pub v: Vec<f64>,
    /// Always true to `q` and `v`.
    pub kinematics: Kinematics,
    pub loads: Vec<f64>,
    /// Of each actuator in the last step.
    pub forces: Vec<f64>,
    pub work: f64,
    pub variables: Vec<f64>,
    /// Targets and then anchors, at the end and at the start of the step.
    pub goal: Vec<f64>,
    pub last_goal: Vec<f64>,
    pub drives: Vec<Drive>,
    pub commands: Vec<Command>,
    /// From each position to its command's target.
    pub errors: Vec<f64>,
    /// Outside forces on each link, about the kinematics' origin.
    pub applied: Vec<Spatial>,
    targets: Vec<f64>,
}

/// A force that is `at_rest - resistance · speed`, where the speed is the one at the step's end.
/// Springs and dampers taken in this form are stable however stiff they are.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ImplicitForce {
    pub at_rest: f64,
    pub resistance: f64,
}

impl ImplicitForce {
    pub fn at(self, speed: f64) -> f64 {
        self.at_rest - self.resistance * speed
    }
}

impl State {
    pub fn new(figure: &Figure, goal: &[f64]) -> Self {
        let links = figure.mechanism.links().len();
        let dofs = figure.freedoms.len();
        Self {
            time: 0.0,
            q: figure.start.clone(),
            v: figure.start_velocity.clone(),
            kinematics: figure.at_start(),
            loads: vec![0.0; links],
            forces: vec![0.0; figure.actuator_count()],
            work: 0.0,
            variables: figure.variables.clone(),
            goal: goal.to_vec(),
            last_goal: goal.to_vec(),
            drives: vec![Drive::Passive; dofs],
            commands: vec![Command::default(); figure.actuator_count()],
            errors: vec![0.0; dofs],
            applied: vec![Spatial::ZERO; links],
            targets: vec![0.0; dofs],
        }
    }

    pub fn senses<'a>(&'a self, figure: &'a Figure, trial: f64) -> Senses<'a> {
        let Self { q, v, kinematics, loads, forces, variables, .. } = self;
        let time = self.time;
        let work = self.work;
        Senses {
            figure,
            q,
            v,
            kinematics,
            loads,
            forces,
            variables,
            time,
            elapsed: time,
            trial,
            work,
            skill: 0,
            mirrored: false,
            keeps_signs: false,
        }
    }

    pub fn apply(&mut self, link: usize, point: DVec3, force: DVec3) {
        self.applied[link] += Spatial::force_at(point - self.kinematics.origin, force);
    }

    pub fn find_errors(&mut self, figure: &Figure) {
        self.targets.iter_mut().zip(&self.commands).for_each(|(target, command)| *target = command.target);
        figure.mechanism.velocity_between(&self.q, &self.targets, 1.0, &mut self.errors);
    }

    /// Where a tether's anchor is at the start of the step, and at its end.
    pub fn anchor(&self, tether: usize) -> [DVec3; 2] {
        [&self.last_goal, &self.goal].map(|goal| DVec3::from_slice(&goal[self.q.len() + 3 * tether..]))
    }

    /// What a motor would give if it had no limit: a stable PD controller, which acts on the error at the step's end.
    #[inline]
    pub fn servo(&self, dof: usize, seconds: f64) -> ImplicitForce {
        let Command { speed, stiffness, damping, force, .. } = self.commands[dof];
        let at_rest = force + stiffness * self.errors[dof] + damping * speed;
        ImplicitForce { at_rest, resistance: damping + seconds * stiffness }
    }

    #[inline]
    pub fn passive(&self, figure: &Figure, dof: usize, seconds: f64) -> ImplicitForce {
        let freedom = &figure.freedoms[dof];
        let at_rest = freedom.spring * (figure.start[dof] - self.q[dof]);
        ImplicitForce { at_rest, resistance: freedom.drag + seconds * freedom.spring }
    }

    /// A muscle's ends, the direction from the first to the second, and the force that parts them.
    pub fn muscle(&self, figure: &Figure, index: usize, seconds: f64) -> ([DVec3; 2], DVec3, ImplicitForce) {
        let muscle = &figure.muscles[index];
        let command = &self.commands[self.q.len() + index];
        let ends = muscle.ends.map(|end| end.place(&self.kinematics));
        let (direction, length) = (ends[1] - ends[0]).normalize_and_length();
        let at_rest = command.stiffness * (muscle.length * (1.0 - command.target) - length);
        (ends, direction, ImplicitForce { at_rest, resistance: command.damping + seconds * command.stiffness })
    }

    /// Counts the work of a muscle's impulse, at the speeds with which the step began.
    pub fn add_muscle_work(&mut self, figure: &Figure, index: usize, impulse: f64, seconds: f64) {
        let muscle = &figure.muscles[index];
        let (ends, direction, _) = self.muscle(figure, index, seconds);
        let [a, b] = [0, 1].map(|end| self.kinematics.velocity_at(muscle.ends[end].link, ends[end]));
        self.work += (impulse * (b - a).dot(direction)).abs();
    }
}
