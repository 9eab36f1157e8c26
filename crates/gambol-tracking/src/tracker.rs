//! Driving a figure from a rehearsal that runs ahead of it and can be taken back.
//!
//! The rehearsal is a copy of the true simulation that nobody pushes. Where it gets into trouble, the tracker goes back and
//! tries again with more samples, and the figure itself never makes that mistake. While the figure is where the rehearsal
//! was, it is given the same commands. Once anything unforeseen has moved it, the rehearsal starts afresh from there.

use std::collections::VecDeque;
use std::sync::Arc;

use gambol_control::figure::Figure;
use gambol_control::simulation::{Diverged, Setpoints, Simulation};
use gambol_physics::solid::Solid;
use gambol_scene::Diagnostic;
use glam::DVec3;

use crate::conduct::Conduct;
use crate::goal::{Goal, clearance, deepest};
use crate::ground::Ground;
use crate::memo::Fingerprint;
use crate::posture::ease;
use crate::reference::Reference;
use crate::window::{Situation, Span, Take, Window};
use crate::{Cause, Lapse, Memo, Performer, Posture};

/// Seconds from one plan to the next, and from one knot to the next, as nearly as whole ticks allow.
const WINDOW_SECONDS: f64 = 0.1;
/// The most windows by which the rehearsal leads the figure.
const LONGEST_LEAD: usize = 16;
/// The windows that are taken back for each further attempt. With fewer than the least, it is too late to try again.
const TAKEN_BACK: [usize; 2] = [10, 16];
const LEAST_TAKEN_BACK: usize = 5;
/// The windows after the last trouble for which an attempt's greater effort lasts.
const CARE: u64 = 3;
/// Metres, or radians, by which the figure or its animation may differ from what was rehearsed.
const UNFORESEEN: f64 = 1e-5;
/// Leg lengths a second by which its velocity must differ from that for it to have been pushed, and not just touched.
const PUSH: f64 = 0.1;
/// Metres a second, on an adult, of the blow that fells a humanoid outright. The planner can sometimes catch one, but only by
/// lunging as no person could.
const FELLING: f64 = 2.2;
/// Seconds after a push: when it starts to head back to its animation, and when the push is no longer to blame for a fall.
const AFTERMATH: [f64; 2] = [1.0, 2.5];
/// Leg lengths by which a body that has been pushed may trail its animation. No push that it stays up in takes it so far.
const FAR_BEHIND: f64 = 3.0;
/// Leg lengths by which a body may start inside a solid, once it has been lifted out of the ground.
const EMBEDDED: f64 = 0.02;
/// The cosine of the lean past which an animation is lying down, so that there is nothing to fell.
const LYING: f64 = 0.5;
/// Seconds within which a lapse of the same cause is the same lapse.
const SAME_LAPSE: f64 = 3.0;

#[derive(Clone, Debug)]
pub struct Settings {
    pub tick_seconds: f64,
    pub seed: u64,
    /// A factor on the number of samples.
    pub effort: f64,
    /// Seconds after which the animation is not shown, so that little is given up for what follows.
    pub end: f64,
    pub memo: Memo,
}

impl Settings {
    pub(crate) fn ticks_a_window(&self) -> u64 {
        (WINDOW_SECONDS / self.tick_seconds).round().max(1.0) as u64
    }

    pub(crate) fn window_seconds(&self) -> f64 {
        self.ticks_a_window() as f64 * self.tick_seconds
    }
}

/// What a figure is to follow.
pub trait Animation {
    /// The posture at the tick after the last that was asked for, as far as it can be foreseen.
    fn next(&mut self) -> Result<Posture, Diagnostic>;

    /// Forgets what it has foreseen, so that the next posture is that of the tick after the present one.
    fn restart(&mut self);
}

/// A stretch that is being tried again: how many times so far, and the window until which that lasts.
#[derive(Clone, Copy, Default)]
struct Retry {
    attempt: usize,
    until: u64,
}

#[derive(Clone)]
pub struct Tracker {
    performer: Arc<Performer>,
    fingerprint: Fingerprint,
    settings: Settings,
    reference: Reference,
    /// The window that is being played.
    present: Arc<Take>,
    rehearsed: VecDeque<Arc<Take>>,
    lead: usize,
    retry: Retry,
    /// The time at which it was last pushed.
    pushed: f64,
    lapses: Vec<Lapse>,
}

impl Tracker {
    /// Also gives the figure's simulation, which starts on the ground in the animation's first posture and at its speed.
    pub fn start(
        performer: Arc<Performer>,
        settings: Settings,
        first: Posture,
        animation: &mut dyn Animation,
        solids: &[Solid],
    ) -> Result<(Self, Simulation), Diagnostic> {
        let opening = [first, animation.next()?, animation.next()?, animation.next()?];
        let mut reference = Reference::new(&performer, settings.tick_seconds, &opening);
        let span = Span::new(&performer, &settings, 0, 0);
        reference.extend(&performer, animation, span)?;
        let conduct = Conduct::at_start(&reference, span.step);
        let root = reference.at(0.0).root.position;
        let ground =
            Ground::around([root, performer.center(&performer.figure.at_start())], performer.leg_length, solids);
        let postures = conduct.clone().postures(&performer, &reference, (root, 1.0), span);
        let frame = Goal::new(&performer, &ground, postures, span.step).frames.swap_remove(0);
        let mut figure = Figure { start: frame.angles, start_velocity: frame.speeds, ..(*performer.figure).clone() };
        let mut posture = Posture::of(&figure.mechanism, &figure.start);
        posture.root.position.y -= clearance(&performer, &ground, &figure.at_start()).unwrap_or(0.0).min(0.0);
        figure.start = posture.coordinates(&figure.mechanism);
        let depth = -deepest(&performer, &ground, &figure.at_start());
        let embedded = (depth > EMBEDDED * performer.leg_length).then_some(Lapse { time: 0.0, cause: Cause::Embedded });
        let simulation = Simulation::new(Arc::new(figure), &posture.angles, 0);
        let end = Situation::new(&performer, simulation.unpushed(), conduct);
        let tracker = Self {
            fingerprint: performer.fingerprint(),
            performer,
            settings,
            reference,
            present: Arc::new(Take { setpoints: Setpoints::default(), end }),
            rehearsed: VecDeque::new(),
            lead: LONGEST_LEAD,
            retry: Retry::default(),
            pushed: f64::NEG_INFINITY,
            lapses: embedded.into_iter().collect(),
        };
        Ok((tracker, simulation))
    }

    /// Whether it is following its animation, has fallen or is rising.
    pub fn doing(&self) -> &'static str {
        self.present.end.conduct.name()
    }

    /// How far along the ground it has taken up its animation from where that really is; nothing while it is down.
    pub fn displacement(&self) -> Option<DVec3> {
        let end = &self.present.end;
        let tick = (end.window * self.settings.ticks_a_window()) as i64;
        end.conduct.lead(self.reference.raw(tick).root.position)
    }

    /// Each time so far that it has failed its animation.
    pub fn lapses(&self) -> &[Lapse] {
        &self.lapses
    }

    /// Roughly how much memory its rehearsal holds.
    pub fn bytes(&self) -> usize {
        let figure = &self.performer.figure;
        (self.rehearsed.len() + 1) * (4096 * figure.mechanism.links().len() + 1024 * figure.freedoms.len())
    }

    /// Call this before each tick of the simulation, with the animation's posture at that tick's end and the solids that
    /// can be stood on. It gives the motors their commands.
    pub fn command(
        &mut self,
        simulation: &mut Simulation,
        animated: &Posture,
        animation: &mut dyn Animation,
        solids: &[Solid],
    ) -> Result<(), Diagnostic> {
        let tick = (simulation.time() / self.settings.tick_seconds).round() as i64;
        if !(tick as u64).is_multiple_of(self.settings.ticks_a_window()) {
            return Ok(());
        }
        self.reference.forget_before(tick);
        let is_redirected = self.reference.raw(tick + 1).distance(animated) > UNFORESEEN;
        if is_redirected {
            self.reference.forget_from(tick + 1);
            self.reference.push(&self.performer, animated.clone());
            animation.restart();
        }
        let blow = self.unforeseen_speed(simulation);
        if blow.is_some() || is_redirected {
            let mut end = self.present.end.clone();
            let time = simulation.time();
            if blow.is_some_and(|speed| speed > PUSH * self.performer.leg_length) {
                self.pushed = time;
            }
            let stance = self.performer.stance.as_ref();
            let is_standing = stance.is_some_and(|it| it.uprightness(animated.root.rotation) > LYING);
            if blow.is_some_and(|speed| speed > FELLING * self.performer.size.sqrt()) && is_standing {
                end.conduct = Conduct::Fallen {
                    since: time,
                    posture: Posture::of(&simulation.figure().mechanism, simulation.position()),
                };
                self.report(Lapse { time, cause: Cause::Pushed });
            }
            end.simulation = simulation.unpushed();
            self.present = Arc::new(Take { setpoints: Setpoints::default(), end });
            self.rehearsed.clear();
            self.retry = Retry::default();
            self.lead = 0;
        }
        let left = ((self.settings.end - simulation.time()) / self.settings.window_seconds()).max(0.0) as usize;
        while self.rehearsed.len() <= self.lead.min(left) {
            self.rehearse(animation, solids)?;
        }
        // Each quiet window earns a longer lead, so a figure that is touched all the time wastes no rehearsal.
        self.lead = (self.lead + 1).min(LONGEST_LEAD);
        if let Some(take) = self.rehearsed.pop_front() {
            if let Some(cause) =
                take.end.verdict.trouble.filter(|&cause| self.present.end.verdict.trouble != Some(cause))
            {
                self.report(Lapse { time: take.end.simulation.time(), cause });
            }
            simulation.follow(take.setpoints.clone());
            let was_far = self.is_far_behind();
            self.present = take;
            let time = simulation.time();
            if self.pushed.is_finite() && !was_far && self.is_far_behind() {
                self.note(Lapse { time, cause: Cause::Behind });
            }
            let mut ticks = (1..=self.settings.ticks_a_window() as i64).map(|ahead| tick + ahead);
            if ticks.any(|tick| self.reference.jumps(tick)) {
                self.report(Lapse { time, cause: Cause::Jumps });
            }
        }
        Ok(())
    }

    fn is_far_behind(&self) -> bool {
        let end = &self.present.end;
        let lead = end.conduct.lead(end.simulation.kinematics().frames[0].position);
        lead.is_some_and(|lead| lead.length() > FAR_BEHIND * self.performer.leg_length)
    }

    /// If the figure is not where the rehearsal had it, the level speed that its centre of mass has been given.
    fn unforeseen_speed(&self, simulation: &Simulation) -> Option<f64> {
        let rehearsed = &self.present.end.simulation;
        let differ = |a: &[f64], b: &[f64]| a.iter().zip(b).any(|(a, b)| (a - b).abs() > UNFORESEEN);
        let is_disturbed =
            differ(simulation.position(), rehearsed.position()) || differ(simulation.velocity(), rehearsed.velocity());
        let [momentum, expected] = [simulation, rehearsed].map(|it| it.kinematics().momentum().linear);
        is_disturbed.then(|| (momentum - expected).with_y(0.0).length() / simulation.figure().mechanism.mass())
    }

    fn report(&mut self, Lapse { time, cause }: Lapse) {
        let is_reeling = time - self.pushed < AFTERMATH[1];
        let cause = match cause {
            Cause::Unbalanced if is_reeling => Cause::Pushed,
            // Staggering, and ending up somewhere else, are what a push is for.
            Cause::Strayed | Cause::Earthbound if is_reeling => return,
            Cause::Behind if self.pushed.is_finite() => return,
            Cause::InPlace | Cause::Jumps if self.lapses.iter().any(|known| known.cause == cause) => return,
            cause => cause,
        };
        if self.lapses.last().is_some_and(|last| last.cause == Cause::Strayed && time - last.time < AFTERMATH[0]) {
            self.lapses.pop();
        }
        self.note(Lapse { time, cause });
    }

    fn note(&mut self, lapse: Lapse) {
        if !self.lapses.iter().any(|known| known.cause == lapse.cause && lapse.time - known.time < SAME_LAPSE) {
            self.lapses.push(lapse);
        }
    }

    /// Adds a window to the rehearsal, or takes some back.
    fn rehearse(&mut self, animation: &mut dyn Animation, solids: &[Solid]) -> Result<(), Diagnostic> {
        let from = self.rehearsed.back().unwrap_or(&self.present).clone();
        let from = &from.end;
        if from.window >= self.retry.until {
            self.retry = Retry::default();
        }
        let attempt = self.retry.attempt;
        let span = Span::new(&self.performer, &self.settings, from.window, attempt);
        self.reference.extend(&self.performer, animation, span)?;
        let composure = ease((span.time - self.pushed - AFTERMATH[0]) / (AFTERMATH[1] - AFTERMATH[0]));
        let Self { performer, fingerprint, settings, reference, .. } = self;
        let window = Window { performer, fingerprint, settings, reference, solids, attempt, composure };
        let take = window.take(from, span).map_err(|Diverged(link)| {
            let link = &performer.figure.mechanism.links()[link].name;
            Diagnostic::error(format!("the simulated body diverged at {:.3} s, in its link \"{link}\"", span.time))
                .with_help("look for a solid that crushes it, or that it starts inside")
        })?;

        let has_failed = take.end.verdict.trouble == Some(Cause::Unbalanced);
        let is_strained = take.end.is_strained();
        let may_mend = from.verdict.trouble.is_none_or(|cause| matches!(cause, Cause::Strayed | Cause::Earthbound))
            && self.rehearsed.len() >= LEAST_TAKEN_BACK
            && (has_failed || is_strained && attempt == 0);
        match TAKEN_BACK.get(attempt).filter(|_| may_mend) {
            Some(&count) => {
                self.rehearsed.truncate(self.rehearsed.len().saturating_sub(count));
                self.retry.attempt += 1;
            }
            None => self.rehearsed.push_back(Arc::new(take)),
        }
        if has_failed || is_strained {
            self.retry.until = self.retry.until.max(from.window + CARE);
        }
        Ok(())
    }
}
