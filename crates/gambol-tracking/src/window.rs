//! Planning the next tenth of a second, and playing that on a copy of the true simulation.

use gambol_control::control::Command;
use gambol_control::simulation::{Diverged, Setpoints, Simulation};
use gambol_physics::solid::Solid;
use gambol_scene::numerics::Random;
use glam::DVec3;

use crate::conduct::{Body, Conduct};
use crate::goal::Goal;
use crate::ground::Ground;
use crate::lapse::{Cause, Verdict};
use crate::memo::Fingerprint;
use crate::reference::Reference;
use crate::rollout::{LANES, Problem, STEPS_A_MEASUREMENT, Start};
use crate::search::{Budget, improve};
use crate::{Performer, Settings};

/// Seconds that a plan looks ahead on an adult, which span any jump from take-off to landing, and on a last attempt.
/// Further ahead, contact makes the cost too rough to search.
const HORIZONS: [f64; 3] = [0.7, 0.7, 0.9];
/// For each attempt, at an effort of 1.
const BUDGETS: [Budget; 3] = [
    Budget { samples: 56, rounds: [2, 8] },
    Budget { samples: 112, rounds: [3, 10] },
    Budget { samples: 168, rounds: [4, 14] },
];
/// A plan whose error is more than this, in metres on an adult, is in trouble.
const STRAIN: f32 = 0.12;
/// The share of its weight that a moment keeps once it is past the animation's end, where nobody will see it.
const UNSEEN: f32 = 0.3;
/// The share of their stiffness that the muscles of a fallen body keep.
const FALLEN_TONE: f64 = 0.15;
/// A new knot at the end of a plan has this share of the offsets before it.
const PERSISTENCE: f32 = 0.5;

/// The moments of one plan: `count` steps on from `time`, of which the first `committed` will be carried out.
#[derive(Clone, Copy)]
pub struct Span {
    pub time: f64,
    pub step: f64,
    pub count: usize,
    pub committed: usize,
}

impl Span {
    /// That which starts at a window. A large body falls slowly, and looks further ahead.
    pub fn new(performer: &Performer, settings: &Settings, window: u64, attempt: usize) -> Self {
        let seconds = settings.window_seconds();
        let committed = (seconds / performer.figure.step).round().max(1.0) as usize;
        let knots = (HORIZONS[attempt] * performer.size.sqrt().max(1.0) / seconds).round().max(2.0) as usize;
        Self { time: window as f64 * seconds, step: seconds / committed as f64, count: knots * committed, committed }
    }

    /// From the step before the present one, to the last.
    pub fn times(self) -> impl Iterator<Item = f64> {
        (0..self.count + 2).map(move |index| self.time + (index as f64 - 1.0) * self.step)
    }
}

/// All that one window hands on to the next.
#[derive(Clone)]
pub struct Situation {
    pub window: u64,
    pub simulation: Simulation,
    pub conduct: Conduct,
    pub verdict: Verdict,
    plan: Vec<f32>,
    error: f32,
}

/// One window, rehearsed.
pub struct Take {
    pub setpoints: Setpoints,
    pub end: Situation,
}

/// What planning a window needs, besides the situation at its start.
pub struct Window<'a> {
    pub performer: &'a Performer,
    /// The performer's.
    pub fingerprint: &'a Fingerprint,
    pub settings: &'a Settings,
    pub reference: &'a Reference,
    pub solids: &'a [Solid],
    /// How many times it has been taken back.
    pub attempt: usize,
    /// From 0 just after a push, when any place will do to stay up in, to 1 once it should be heading back to its animation.
    pub composure: f64,
}

impl Situation {
    pub fn new(performer: &Performer, simulation: Simulation, conduct: Conduct) -> Self {
        let plan = vec![0.0; performer.width()];
        Self { window: 0, simulation, conduct, verdict: Verdict::default(), plan, error: STRAIN }
    }

    pub fn is_strained(&self) -> bool {
        self.error > STRAIN && matches!(self.conduct, Conduct::Following(_))
    }
}

impl Window<'_> {
    pub fn take(&self, from: &Situation, span: Span) -> Result<Take, Diverged> {
        let Self { performer, settings, reference, solids, .. } = *self;
        let mut end = Situation { window: from.window + 1, ..from.clone() };
        let root = from.simulation.kinematics().frames[0].position;
        let center = performer.center(from.simulation.kinematics());
        let ground = Ground::around([root, center], performer.leg_length, solids);
        let body = Body { simulation: &from.simulation, ground: &ground, is_lost: from.verdict.is_lost };
        end.conduct.revise(performer, reference, &body, span.time);
        let is_fallen = matches!(end.conduct, Conduct::Fallen { .. });
        let span = if is_fallen { Span { count: span.committed, ..span } } else { span };
        let lead = end.conduct.lead(root).map(DVec3::length);
        let postures = end.conduct.postures(performer, reference, (root, self.composure), span);
        let mut goal = self.weighted(Goal::new(performer, &ground, postures, span.step), span);
        goal.perch(performer, &ground, from.simulation.kinematics());

        let width = performer.width();
        let length = width * (span.count / span.committed + 1);
        while end.plan.len() < length {
            end.plan.push(PERSISTENCE * end.plan[end.plan.len() - width]);
        }
        end.plan.truncate(length);
        let mut offsets = vec![0.0; span.committed * performer.figure.freedoms.len()];
        if is_fallen || from.verdict.trouble == Some(Cause::NoGround) || width == 0 {
            end.plan.fill(0.0);
        } else {
            let start = Start::of(&from.simulation, ground.origin);
            let problem = Problem { performer, ground: &ground, goal: &goal, start, steps_a_knot: span.committed };
            (end.plan, end.error) = self.search(&problem, from, end.plan);
            offsets = problem.trace(&end.plan);
        }
        end.plan.drain(..width);

        let setpoints = setpoints(performer, &goal, &offsets, span, if is_fallen { FALLEN_TONE } else { 1.0 });
        end.simulation.follow(setpoints.clone());
        for _ in 0..settings.ticks_a_window() {
            end.simulation.tick(settings.tick_seconds, &performer.figure.start, solids)?;
        }
        end.verdict = match is_fallen {
            true => Verdict::at_ease(end.simulation.time()),
            false => from.verdict.next(performer, &end.simulation, &ground, (&goal, span.committed), lead),
        };
        Ok(Take { setpoints, end })
    }

    /// A better plan and its error, which may have been found before.
    fn search(&self, problem: &Problem, from: &Situation, plan: Vec<f32>) -> (Vec<f32>, f32) {
        let budget = self.budget(from);
        let seed = self.settings.seed;
        let mut inputs = self.fingerprint.clone();
        inputs.text(&(seed, from.window, self.attempt, from.error, budget, problem.steps_a_knot, &problem.start));
        inputs.numbers(plan.iter().copied());
        problem.ground.mark(&mut inputs);
        problem.goal.mark(&mut inputs);
        self.settings.memo.recall_or(&inputs, || {
            let random = Random::new(seed).of(from.window).of(self.attempt as u64);
            let best = improve(problem, plan, from.error, budget, random);
            (best.plan, best.error)
        })
    }

    /// Makes the error of a plan the root mean square over its moments.
    fn weighted(&self, mut goal: Goal, span: Span) -> Goal {
        let measurements = (span.count / STEPS_A_MEASUREMENT).max(1) as f32;
        let end = self.settings.end;
        for (frame, time) in goal.frames.iter_mut().zip(span.times().skip(1)) {
            let is_unseen = span.time < end && time > end + self.settings.window_seconds();
            frame.weight = if is_unseen { UNSEEN } else { 1.0 } / measurements.sqrt();
        }
        Goal { homing: self.composure as f32, ..goal }
    }

    /// A figure in trouble gets more, even where it is too late to go back. One that is past saving gets the least.
    fn budget(&self, from: &Situation) -> Budget {
        let is_hopeless = from.verdict.is_lost || from.verdict.trouble == Some(Cause::Flies);
        // A push cannot be rehearsed, so the first attempt at catching it is also the last.
        let need = usize::from(from.is_strained()) * if self.composure == 0.0 { 2 } else { 1 };
        let level = if is_hopeless { 0 } else { self.attempt.max(need) };
        let Budget { samples, rounds: [least, most] } = BUDGETS[level];
        let samples = ((samples as f64 * self.settings.effort) as usize).next_multiple_of(LANES).max(2 * LANES);
        Budget { samples, rounds: [least, if is_hopeless { least } else { most }] }
    }
}

/// The servos' commands for the committed steps. `tone` is a factor on their gains.
fn setpoints(performer: &Performer, goal: &Goal, offsets: &[f32], span: Span, tone: f64) -> Setpoints {
    let freedoms = &performer.figure.freedoms;
    let mut commands = Vec::with_capacity(offsets.len());
    for (frame, offsets) in goal.frames[1..].iter().zip(offsets.chunks(freedoms.len())) {
        for (dof, freedom) in freedoms.iter().enumerate() {
            let stiffness = tone * freedom.stiffness;
            let damping = tone * freedom.damping;
            // A rollout that diverged leaves the servo to itself.
            let force = if offsets[dof].is_finite() { stiffness * f64::from(offsets[dof]) } else { 0.0 };
            commands.push(Command { target: frame.angles[dof], speed: frame.speeds[dof], stiffness, damping, force });
        }
    }
    Setpoints { start: span.time, step: span.step, commands: commands.into() }
}
