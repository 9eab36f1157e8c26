//! Trying plans on a model of the figure, eight at a time.
//!
//! A plan is a table of offsets to the servos' targets, with a row for each knot and linear between them. Beside it
//! acts the balance feedback of the goal, which keeps nearby plans on nearby paths and so makes the search easier.

mod batch;
mod contacts;
mod cost;
mod fluid;
mod inertia;
mod lanes;
mod model;

use batch::Batch;
use fearless_simd::Level;
use gambol_control::articulated::JointModel;
use gambol_control::simulation::Simulation;
use glam::{DQuat, DVec3, Quat, Vec3};
pub use lanes::LANES;
use lanes::*;
pub(crate) use model::{Model, Rim};

use crate::Performer;
use crate::goal::{Goal, GoalFrame};
use crate::ground::Ground;

/// The steps from one measurement of the cost to the next.
pub const STEPS_A_MEASUREMENT: usize = 6;

/// The figure's true state, about the ground's origin.
#[derive(Debug)]
pub struct Start {
    position: Vec3,
    velocity: Vec3,
    spin: Vec3,
    /// By link: the root's rotation in the world, and each ball's own.
    turns: Vec<Quat>,
    angles: Vec<f32>,
    speeds: Vec<f32>,
}

impl Start {
    pub fn of(simulation: &Simulation, origin: DVec3) -> Self {
        let mechanism = &simulation.figure().mechanism;
        let at = simulation.kinematics();
        let q = simulation.position();
        let turn = |(index, link): (usize, &gambol_control::articulated::Link)| match link.joint {
            JointModel::Free => at.frames[index].rotation,
            JointModel::Ball => link.joint.displacement(&q[mechanism.dofs_of(index)]).rotation,
            JointModel::Axes(_) => DQuat::IDENTITY,
        };
        Self {
            position: (at.frames[0].position - origin).as_vec3(),
            velocity: at.velocity_at(0, at.frames[0].position).as_vec3(),
            spin: at.velocities[0].angular.as_vec3(),
            turns: mechanism.links().iter().enumerate().map(turn).map(DQuat::as_quat).collect(),
            angles: q.iter().map(|&angle| angle as f32).collect(),
            speeds: simulation.velocity().iter().map(|&speed| speed as f32).collect(),
        }
    }
}

/// All that the rollouts of one search share.
pub struct Problem<'a> {
    pub performer: &'a Performer,
    pub ground: &'a Ground,
    pub goal: &'a Goal,
    pub start: Start,
    pub steps_a_knot: usize,
}

#[derive(Default)]
struct Outcome {
    residuals: Vec<[f32; LANES]>,
    offsets: Vec<f32>,
}

impl Problem<'_> {
    /// Rolls up to eight plans out to the end of the goal, and gives their residuals.
    pub fn roll(&self, plans: &[Vec<f32>]) -> Vec<[f32; LANES]> {
        self.dispatch(plans, self.goal.frames.len() - 1, false).residuals
    }

    /// Rolls a plan out to its second knot. Gives the whole offset, in radians, of each degree of freedom in each step.
    pub fn trace(&self, plan: &[f32]) -> Vec<f32> {
        self.dispatch(&[plan.to_vec()], self.steps_a_knot, true).offsets
    }

    fn dispatch(&self, plans: &[Vec<f32>], steps: usize, is_traced: bool) -> Outcome {
        let level = Level::new();
        cfg_select! {
            // Eight lanes gain nothing from the other instruction sets, each of which would be compiled too.
            target_arch = "x86_64" => match level.as_avx2() {
                Some(simd) => run(simd, self, plans, steps, is_traced),
                None => run(level.as_sse2().expect("every x86-64 processor has SSE2"), self, plans, steps, is_traced),
            },
            _ => fearless_simd::dispatch!(level, simd => run(simd, self, plans, steps, is_traced)),
        }
    }
}

#[simd]
fn run<S: Simd>(simd: S, problem: &Problem, plans: &[Vec<f32>], steps: usize, is_traced: bool) -> Outcome {
    let Problem { performer, ground, goal, steps_a_knot, .. } = *problem;
    let controls = &performer.controls;
    let mut knots = Vec::with_capacity(plans[0].len());
    for entry in 0..plans[0].len() {
        let lanes = std::array::from_fn(|lane| plans[lane.min(plans.len() - 1)][entry]);
        knots.push(Number::load_array(simd, lanes) * controls[entry % controls.len()].spread);
    }
    let mut batch = Batch::new(simd, &performer.model, ground, &problem.start, goal.step as f32);
    let mut offsets = vec![Number::splat(simd, 0.0); batch.dofs.len()];
    let mut outcome = Outcome::default();
    for step in 0..steps {
        offsets.fill(Number::splat(simd, 0.0));
        let (before, after) = knots[step / steps_a_knot * controls.len()..].split_at(controls.len());
        let share = (step % steps_a_knot + 1) as f32 / steps_a_knot as f32;
        for (control, (&before, &after)) in controls.iter().zip(before.iter().zip(after)) {
            offsets[control.dof] = before + (after - before) * share;
        }
        balance(simd, &batch, &goal.frames[step], &mut offsets);
        if is_traced {
            outcome.offsets.extend(offsets.iter().map(|offset| offset[0]));
        }
        let next = &goal.frames[step + 1];
        command(simd, &mut batch, next, &offsets);
        batch.step(simd);
        if (step + 1).is_multiple_of(STEPS_A_MEASUREMENT) && !is_traced {
            cost::measure(simd, &batch, performer, (next, goal.homing), &mut outcome.residuals);
        }
    }
    outcome
}

/// Adds the feedback of each link whose goal has any, up to a radian.
#[inline(always)]
fn balance<S: Simd>(simd: S, batch: &Batch<S>, goal: &GoalFrame, offsets: &mut [Number<S>]) {
    let tilt = (batch.links[0].rotation * Rotation::splat(simd, goal.links[0].rotation.conjugate())).vector();
    // A turn about this axis swings a hanging leg the way that the body is going too fast.
    let stumble =
        (batch.center_velocity - Vector::splat(simd, goal.center_velocity)).cross(Vector::splat(simd, Vec3::Y));
    for feedback in &goal.feedback {
        let turn = tilt * feedback.tilt + stumble * feedback.stumble;
        for dof in batch.model.links[feedback.link].dofs.clone() {
            offsets[dof] += batch.dofs[dof].axis.dot(turn).max(-1.0).min(1.0);
        }
    }
}

/// Sets each servo's demand, for a step that should end at the goal.
#[simd]
fn command<S: Simd>(simd: S, batch: &mut Batch<S>, goal: &GoalFrame, offsets: &[Number<S>]) {
    let model = batch.model;
    for ((link, constants), wanted) in batch.links.iter().zip(&model.links).zip(&goal.links) {
        let ball = (link.turn.inverse() * Rotation::splat(simd, wanted.turn)).vector().parts();
        for (place, k) in constants.dofs.clone().enumerate() {
            let dof = &mut batch.dofs[k];
            let error = if constants.is_ball { ball[place] } else { goal.angles[k] as f32 - dof.angle };
            dof.demand = (error + offsets[k]) * model.dofs[k].stiffness + model.dofs[k].damping * goal.speeds[k] as f32;
        }
    }
}

/// The least speed at which a gap must open in a step, as the true simulation has it: none may close, and an overlap
/// goes slowly.
#[inline(always)]
fn recovery_speed<S: Simd>(gap: Number<S>, seconds: f32) -> Number<S> {
    use gambol_control::simulation::{FASTEST_RECOVERY, RECOVERY_SECONDS};
    let recovering = (gap * (-1.0 / RECOVERY_SECONDS) as f32).min(FASTEST_RECOVERY as f32);
    gap.simd_gt(0.0).select(gap * (-1.0 / seconds), recovering)
}
