//! The ways in which a figure can fail to follow its animation, which are all reported.

use gambol_control::simulation::Simulation;
use glam::{DVec3, Vec3};

use crate::Performer;
use crate::goal::{Goal, GoalFrame, clearance};
use crate::ground::Ground;

/// A body has lost its goal if its root is off by this many leg lengths in height, or by this many radians in tilt.
pub(crate) const LOST_HEIGHT: f64 = 0.35;
const LOST_TILT: f64 = 1.05;
/// Leg lengths: the mean error of the joints about the root at which it has strayed, and how far it may fall behind.
const STRAYED: f64 = 0.24;
const BEHIND: f64 = 1.2;
/// The same from an animation that stays where it is, at under so many leg lengths a second.
const ASTRAY: (f64, f64) = (0.55, 0.3);
/// An animation flies if it is this many leg lengths off the ground for so many seconds. No jump lasts as long.
const ALOFT: f64 = 0.1;
const LONGEST_FLIGHT: f64 = 1.2;
/// Leg lengths: the clearance at which a flight begins, and the least of a leap. Then the share of that which a body must reach.
const AIRBORNE: f64 = 0.02;
const LEAP: (f64, f64) = (0.15, 0.25);
/// Seconds for which a dancer may sweep a foot along the floor, without walking on the spot.
const LONGEST_SHUFFLE: f64 = 0.45;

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
    /// The animation walks on the spot, its planted feet sliding back as on a treadmill.
    InPlace,
    /// It stays up, in another pose.
    Strayed,
    /// It is far from where the animation has gone.
    Behind,
    /// The animation's root leaps along the ground, as when it is set somewhere else.
    Jumps,
    /// It starts inside a solid that it cannot be lifted out of, such as a wall.
    Embedded,
    /// The animation leaps, and it hardly leaves the ground.
    Earthbound,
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
    /// The time at which its animation last did anything but walk on the spot.
    travelled: f64,
    /// The greatest clearances, in metres, of its animation and of itself in the present flight.
    peaks: [f64; 2],
}

impl Verdict {
    /// That of a figure which has no goal at a time.
    pub fn at_ease(time: f64) -> Self {
        Self { grounded: time, travelled: time, ..Self::default() }
    }

    /// The next, for a figure that should have reached frame `reached` of its goal, and whose animation is `lead` metres
    /// away along the ground, unless it is getting up.
    pub fn next(
        &self,
        performer: &Performer,
        simulation: &Simulation,
        ground: &Ground,
        (goal, reached): (&Goal, usize),
        lead: Option<f64>,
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

        let floats = performer.figure.fluid.is_some();
        let is_aloft = |frame: &GoalFrame| !floats && frame.clearance.is_none_or(|gap| gap > ALOFT * leg);
        let grounded = if is_aloft(&goal.frames[reached]) { self.grounded } else { simulation.time() };
        let flies =
            simulation.time() - grounded > LONGEST_FLIGHT || is_lost && goal.frames[reached..].iter().all(is_aloft);
        let is_slow = |frame: &GoalFrame| f64::from(frame.center_velocity.with_y(0.0).length()) < ASTRAY.1 * leg;
        let is_stationary = goal.frames[reached..].iter().all(is_slow);
        let is_treading = lead.is_some() && is_in_place(performer, goal);
        let travelled = if is_treading { self.travelled } else { simulation.time() };
        let height = goal.frames[reached].clearance.filter(|&gap| gap > AIRBORNE * leg && !floats);
        let has_missed_leap =
            height.is_none() && self.peaks[0] > LEAP.0 * leg && self.peaks[1] < LEAP.1 * self.peaks[0];
        let peaks = height.map_or([0.0; 2], |height| {
            [self.peaks[0].max(height), self.peaks[1].max(clearance(performer, ground, at).unwrap_or(leg))]
        });
        let troubles = [
            (Cause::NoGround, flies && sink > 0.0 && clearance(performer, ground, at).is_none()),
            (Cause::Flies, flies),
            (Cause::Unbalanced, is_lost),
            (Cause::InPlace, simulation.time() - travelled > LONGEST_SHUFFLE),
            (Cause::Strayed, error > STRAYED * leg * wanted.len() as f64),
            (Cause::Earthbound, has_missed_leap),
            (Cause::Behind, lead.is_some_and(|lead| lead > if is_stationary { ASTRAY.0 } else { BEHIND } * leg)),
        ];
        let trouble = troubles.into_iter().find(|trouble| trouble.1).map(|trouble| trouble.0);
        Self { trouble, is_lost, grounded, travelled, peaks }
    }
}

/// Whether the lower foot of an upright goal keeps sliding one way, while its root stays where it is.
fn is_in_place(performer: &Performer, goal: &Goal) -> bool {
    /// Leg lengths: the most clearance of a body on the ground, and the least height of an upright root over its foot.
    const GROUNDED: f64 = 0.03;
    const UPRIGHT: f32 = 0.6;
    /// The least share of the frames that must show it, and the least mean speed of the foot, in leg lengths a second.
    const FRAMES: f32 = 0.3;
    const SLIDING: f32 = 0.7;
    /// The most speed of the root, as a share of the foot's.
    const STILL: f32 = 0.2;
    let leg = performer.leg_length as f32;
    let mut slide = Vec3::ZERO;
    let mut travel = Vec3::ZERO;
    let mut count = 0.0;
    for frame in goal.frames.iter().filter(|it| it.clearance.is_some_and(|gap| gap < GROUNDED * performer.leg_length)) {
        let feet = performer.legs.iter().map(|leg| &frame.links[leg.foot]);
        let lower = feet.min_by(|a, b| a.position.y.total_cmp(&b.position.y));
        if let Some(foot) = lower.filter(|foot| frame.links[0].position.y - foot.position.y > UPRIGHT * leg) {
            slide += foot.velocity.with_y(0.0);
            travel += frame.links[0].velocity.with_y(0.0);
            count += 1.0;
        }
    }
    count > FRAMES * goal.frames.len() as f32
        && slide.length() > SLIDING * leg * count
        && travel.length() < STILL * slide.length()
}
