//! The ways in which a figure can fail to follow its animation, which are all reported.

use gambol_control::simulation::Simulation;
use glam::DVec3;

use crate::Performer;
use crate::goal::{Goal, GoalFrame, clearance};
use crate::ground::Ground;

/// A body has lost its goal if its root is off by this many leg lengths in height, or by this many radians in tilt.
pub(crate) const LOST_HEIGHT: f64 = 0.35;
const LOST_TILT: f64 = 1.05;
/// Leg lengths: the mean error of the joints about the root at which it has strayed, and how far it may fall behind.
const STRAYED: f64 = 0.24;
const BEHIND: f64 = 1.2;
/// An animation flies if it is this many leg lengths off the ground for so many seconds. No jump lasts as long.
const ALOFT: f64 = 0.1;
const LONGEST_FLIGHT: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Something that was not foreseen knocked it over.
    Pushed,
    /// There is nothing under it.
    NoGround,
    /// The animation stays in the air.
    Flies,
    /// No torques were found that keep it up.
    Unbalanced,
    /// It stays up, in another pose.
    Strayed,
    /// It is far from where the animation has gone.
    Behind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lapse {
    /// Seconds from the figure's start.
    pub time: f64,
    pub cause: Cause,
}

/// How well a figure is doing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Verdict {
    pub trouble: Option<Cause>,
    /// Whether its root is nowhere near its goal's height or attitude.
    pub is_lost: bool,
    /// The time at which its animation last touched the ground.
    grounded: f64,
}

impl Verdict {
    /// That of a figure which has no goal at a time.
    pub fn at_ease(time: f64) -> Self {
        Self { grounded: time, ..Self::default() }
    }

    /// The next, for a figure that should have reached frame `reached` of its goal, and whose animation is `lead` metres
    /// away along the ground.
    pub fn next(
        &self,
        performer: &Performer,
        simulation: &Simulation,
        ground: &Ground,
        (goal, reached): (&Goal, usize),
        lead: f64,
    ) -> Self {
        let leg = performer.usual_leg();
        let at = simulation.kinematics();
        let root = at.frames[0];
        let wanted = &goal.frames[reached].links;
        let sink = f64::from(wanted[0].position.y) + ground.origin.y - root.position.y;
        let up_in_root = wanted[0].rotation.as_dquat().conjugate() * DVec3::Y;
        let tilt = libm::acos((root.rotation * up_in_root).y.clamp(-1.0, 1.0));
        let is_lost = sink.abs() > LOST_HEIGHT * leg || tilt > LOST_TILT;
        let mut error = 0.0;
        for (frame, link) in at.frames.iter().zip(wanted) {
            error += (frame.position - root.position).distance((link.position - wanted[0].position).as_dvec3());
        }

        let is_aloft = |frame: &GoalFrame| frame.clearance.is_none_or(|gap| gap > ALOFT * leg);
        let grounded = if is_aloft(&goal.frames[reached]) { self.grounded } else { simulation.time() };
        let flies =
            simulation.time() - grounded > LONGEST_FLIGHT || is_lost && goal.frames[reached..].iter().all(is_aloft);
        let troubles = [
            (Cause::NoGround, flies && sink > 0.0 && clearance(performer, ground, at).is_none()),
            (Cause::Flies, flies),
            (Cause::Unbalanced, is_lost),
            (Cause::Strayed, error > STRAYED * leg * wanted.len() as f64),
            (Cause::Behind, lead > BEHIND * leg),
        ];
        Self { trouble: troubles.into_iter().find(|trouble| trouble.1).map(|trouble| trouble.0), is_lost, grounded }
    }
}
