//! The animation as a body could be asked to follow it: smooth, with no jumps, and never stopping dead.
//!
//! It is sampled at each tick, some way ahead of the present.

use std::collections::VecDeque;
use std::sync::Arc;

use gambol_control::articulated::Kinematics;
use gambol_physics::Placement;
use gambol_scene::Diagnostic;
use glam::{DQuat, DVec3};

use crate::posture::ease;
use crate::window::Span;
use crate::{Animation, Performer, Posture};

/// The deviation of the Gaussian that smooths it, in seconds. That halves motion of 7 Hz and keeps 94% at 2 Hz,
/// which leaves room for the jolts that real footfalls add.
const SMOOTHING_SECONDS: f64 = 0.028;
/// Leg lengths a second beyond which a root has not moved but jumped, as a loop that starts over does.
const FASTEST: f64 = 20.0;
/// Leg lengths a second at which a body that freezes must first come to a stand, and the seconds that this takes.
const STRIDING: f64 = 0.35;
const HALTING_SECONDS: f64 = 0.6;
/// The cosine of the most that a body may lean and still come to a stand.
const UPRIGHT: f64 = 0.8;

#[derive(Debug)]
struct Sample {
    /// As it was animated.
    raw: Posture,
    posture: Posture,
    /// From the animated root to this one: the jumps that were left out, and the ways that it has coasted.
    shift: DVec3,
    /// The root's level velocity, lately.
    velocity: DVec3,
    is_frozen: bool,
    /// Whether the animated root has just jumped.
    has_jumped: bool,
    /// From 0 while the animation moves, to 1 once it stands in place of a frozen stride.
    halt: f64,
}

#[derive(Clone, Debug)]
pub struct Reference {
    tick_seconds: f64,
    /// The tick of the first sample.
    first: i64,
    samples: VecDeque<Arc<Sample>>,
}

impl Reference {
    /// From the postures of the first few ticks. Ticks before 0 continue their motion backwards.
    pub fn new(performer: &Performer, tick_seconds: f64, opening: &[Posture]) -> Self {
        /// A first pose is one of calibration if the step from it is this many times the next, and over so many radians.
        const CONTRAST: f64 = 5.0;
        const JUMP: f64 = 0.1;
        let mut reference = Self { tick_seconds, first: 0, samples: VecDeque::new() };
        reference.first = -reference.reach() - 1;
        let step = |k: usize| opening[k].distance(&opening[k + 1]);
        let is_jump = |&k: &usize| step(k) > (CONTRAST * step(k + 1)).max(JUMP);
        let sound = (0..opening.len().saturating_sub(2)).rev().find(is_jump).map_or(0, |k| k + 1);
        for tick in reference.first..opening.len() as i64 {
            let raw = &opening[tick.max(0) as usize];
            let mut posture = opening[(tick.max(0) as usize).max(sound)].clone();
            if tick < sound as i64 {
                posture.blend(&opening[sound + 1], (tick - sound as i64) as f64);
            }
            reference.add(performer, raw.clone(), posture);
        }
        reference
    }

    /// The tick after its last sample.
    fn end(&self) -> i64 {
        self.first + self.samples.len() as i64
    }

    /// The ticks on each side of a moment that bear on it.
    fn reach(&self) -> i64 {
        (3.0 * self.deviation() / self.tick_seconds).ceil() as i64
    }

    fn deviation(&self) -> f64 {
        SMOOTHING_SECONDS.max(0.8 * self.tick_seconds)
    }

    /// Adds the next tick's posture.
    pub fn push(&mut self, performer: &Performer, raw: Posture) {
        self.add(performer, raw.clone(), raw);
    }

    fn add(&mut self, performer: &Performer, raw: Posture, mut posture: Posture) {
        let seconds = self.tick_seconds;
        let mut shift = DVec3::ZERO;
        let mut velocity = DVec3::ZERO;
        let mut halt = 0.0;
        let mut has_jumped = false;
        let is_frozen = self.samples.back().is_some_and(|last| last.raw == raw);
        if let Some(last) = self.samples.back() {
            let moved = (posture.root.position + last.shift - last.posture.root.position).with_y(0.0);
            let is_striding = last.velocity.length() > STRIDING * performer.leg_length;
            let is_upright = performer.stance.as_ref().is_some_and(|it| it.uprightness(raw.root.rotation) > UPRIGHT);
            let is_halting = is_frozen
                && self.end() > 0
                && is_upright
                && (last.halt > 0.0 || !last.is_frozen && (is_striding || topples(performer, &raw)));
            halt = (last.halt + if is_halting { seconds } else { -seconds } / HALTING_SECONDS).clamp(0.0, 1.0);
            shift = last.shift;
            velocity = last.velocity;
            if is_halting {
                shift += velocity * (seconds * (1.0 - ease(halt)));
            } else if moved.length() > FASTEST * performer.leg_length * seconds {
                shift += velocity * seconds - moved;
                has_jumped = true;
            } else {
                // The last step before a freeze is cut short, so the velocity is a running mean.
                velocity = velocity.lerp(moved / seconds, (seconds / (2.0 * SMOOTHING_SECONDS)).min(1.0));
            }
        }
        posture.root.position += shift;
        posture.keep_within_limits(&performer.figure);
        if let Some(stance) = performer.stance.as_ref().filter(|_| halt > 0.0) {
            posture.blend(&stance.in_place_of(performer, &posture), ease(halt));
        }
        self.samples.push_back(Arc::new(Sample { raw, posture, shift, velocity, is_frozen, has_jumped, halt }));
    }

    /// The posture that was animated at a tick.
    pub fn raw(&self, tick: i64) -> &Posture {
        &self.sample(tick).raw
    }

    /// Whether a jump of the animated root was left out at a tick.
    pub fn jumps(&self, tick: i64) -> bool {
        self.sample(tick).has_jumped
    }

    fn sample(&self, tick: i64) -> &Sample {
        &self.samples[(tick.clamp(self.first, self.end() - 1) - self.first) as usize]
    }

    /// Samples the animation as far as a span needs.
    pub fn extend(
        &mut self,
        performer: &Performer,
        animation: &mut dyn Animation,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let last = ((span.time + span.count as f64 * span.step) / self.tick_seconds).ceil() as i64 + self.reach();
        while self.end() <= last {
            self.push(performer, animation.next()?);
        }
        Ok(())
    }

    /// Drops what no longer bears on a tick or those after it.
    pub fn forget_before(&mut self, tick: i64) {
        while self.first < tick - self.reach() - 1 && self.samples.len() > 1 {
            self.samples.pop_front();
            self.first += 1;
        }
    }

    pub fn forget_from(&mut self, tick: i64) {
        self.samples.truncate((tick - self.first).max(1) as usize);
    }

    pub fn at(&self, time: f64) -> Posture {
        let nearest = (time / self.tick_seconds).round() as i64;
        let middle = &self.sample(nearest).posture;
        let mut angles = vec![0.0; middle.angles.len()];
        let mut position = DVec3::ZERO;
        let mut rotation = DQuat::from_xyzw(0.0, 0.0, 0.0, 0.0);
        let mut total = 0.0;
        for tick in nearest - self.reach()..=nearest + self.reach() {
            let distance = (tick as f64 * self.tick_seconds - time) / self.deviation();
            let weight = libm::exp(-0.5 * distance * distance);
            let sample = &self.sample(tick).posture;
            angles.iter_mut().zip(&sample.angles).for_each(|(sum, angle)| *sum += weight * angle);
            position += sample.root.position * weight;
            rotation += sample.root.rotation * weight.copysign(sample.root.rotation.dot(middle.root.rotation));
            total += weight;
        }
        angles.iter_mut().for_each(|angle| *angle /= total);
        Posture { root: Placement { position: position / total, rotation: rotation.normalize() }, angles }
    }
}

/// Whether a standing posture cannot be held, as its centre of mass is not over its feet.
fn topples(performer: &Performer, posture: &Posture) -> bool {
    /// Leg lengths: the height within which a point bears weight, how far inside those the centre must be, and the height
    /// of the centre from which the body is standing.
    const BEARING: f64 = 0.04;
    const MARGIN: f64 = 0.02;
    const STANDING: f64 = 0.7;
    let mut at = Kinematics::new(&performer.figure.mechanism);
    posture.place(&performer.figure.mechanism, &mut at);
    let links = 0..at.frames.len();
    let top = performer.lowest(links.clone(), &at) + BEARING * performer.leg_length;
    let center = performer.center(&at);
    let bearing = links.flat_map(|link| performer.points(link, &at)).filter(|(point, radius)| point.y - radius < top);
    let arms: Vec<DVec3> = bearing.map(|(point, _)| (point - center).with_y(0.0)).collect();
    // It is outside their hull if they all lie beyond it in some direction.
    let is_beyond = |turn: u32| {
        let direction = DQuat::from_rotation_y(f64::from(turn) * std::f64::consts::TAU / 16.0) * DVec3::X;
        arms.iter().all(|arm| arm.dot(direction) > -MARGIN * performer.leg_length)
    };
    center.y - top > STANDING * performer.leg_length && (0..16).any(is_beyond)
}
