//! Turns a foot to face as its knee does, for a leg with no hinge to yaw the ankle.
//!
//! Such a foot always points along the plane that the knee folds in. With the knee straight the hip can twist that plane
//! freely. With it bent, as in sitting, a foot's heading can be had only by swinging the knee aside, and the bones'
//! directions matter more. The turn is constant while the foot is down, so that it does not swivel.

use glam::{Affine3A, Quat, Vec3};

use crate::retarget::series::{self, ease};

/// Radians of a knee's bend, 35° and 70°, between which its plane comes to set the foot's heading. A walk bears its
/// weight below the first.
const BENT: [f32; 2] = [0.6, 1.2];
/// The Y of a foot's or a leg plane's up axis, between which it comes to have a heading: it is not on its side.
const UPRIGHT: [f32; 2] = [0.4, 0.7];
/// The most radians by which a foot is turned.
const WIDEST_TURN: f32 = 0.8;
/// A sole lower than this many leg lengths is down.
const DOWN: f32 = 0.03;
/// Seconds over which the turn of one contact gives way.
const FADE_SECONDS: f32 = 0.3;

/// One frame of a leg, with Y up.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// The hip, the knee and the ankle.
    pub joints: [Vec3; 3],
    /// The foot's anatomical frame.
    pub foot: Quat,
    /// Of its sole above the floor, in leg lengths.
    pub clearance: f32,
}

impl Sample {
    /// Radians about the vertical from the foot's heading to the knee's, as far as that counts.
    fn wanted_turn(&self) -> f32 {
        let [hip, knee, ankle] = self.joints;
        let [thigh, shin] = [knee - hip, ankle - knee].map(Vec3::normalize_or_zero);
        let hinge = thigh.cross(shin).normalize_or_zero().with_y(0.0);
        let across = (self.foot * Vec3::X).with_y(0.0);
        // A knee may fold either way.
        let hinge = hinge * hinge.dot(across).signum();
        let angle = libm::atan2f(across.cross(hinge).y, across.dot(hinge));
        let within = |value: f32, [from, to]: [f32; 2]| ease((value - from) / (to - from));
        let bend = libm::acosf(thigh.dot(shin).clamp(-1.0, 1.0));
        let share = within(bend, BENT) * within((self.foot * Vec3::Y).y.min(hinge.length()), UPRIGHT);
        share * angle.clamp(-WIDEST_TURN, WIDEST_TURN)
    }
}

/// For each frame, the motion in the world that turns the foot. A cycle is worked on between two copies of itself, so
/// that its ends still meet.
pub(super) fn turns(samples: &[Sample], rate: f32, is_cycle: bool) -> Vec<Affine3A> {
    let period = samples.len() - 1;
    if !is_cycle || period == 0 {
        return open_turns(samples, rate).into_iter().zip(samples).map(motion).collect();
    }
    let travel = (samples[period].joints[2] - samples[0].joints[2]).with_y(0.0);
    let moved = |sample: &Sample, by: Vec3| Sample { joints: sample.joints.map(|at| at + by), ..*sample };
    let before = samples[..period].iter().map(|sample| moved(sample, -travel));
    let after = samples[1..].iter().map(|sample| moved(sample, travel));
    let laps: Vec<Sample> = before.chain(samples.iter().copied()).chain(after).collect();
    open_turns(&laps, rate).into_iter().skip(period).zip(samples).map(motion).collect()
}

/// For each frame, the radians of the turn, and its pivot from the ankle.
fn open_turns(samples: &[Sample], rate: f32) -> Vec<(f32, Vec3)> {
    let contacts = series::runs(samples.iter().map(|sample| sample.clearance < DOWN), 1);
    let mut turns = vec![Vec3::ZERO; samples.len()];
    let mut pivots = vec![Vec3::ZERO; samples.len()];
    for contact in &contacts {
        let own = &samples[contact.clone()];
        let turn = own.iter().map(Sample::wanted_turn).sum::<f32>() / own.len() as f32;
        // The ankle moves as the heel lifts, so a turn about that would drag the toes.
        let place = own.iter().map(|sample| sample.joints[2]).sum::<Vec3>() / own.len() as f32;
        let is_in_place = |sample: &Sample| {
            let [_, knee, ankle] = sample.joints;
            ankle.distance(place) < ankle.distance(knee)
        };
        // A foot that shuffles along the floor has no one place.
        let has_place = own.iter().all(is_in_place);
        for frame in contact.clone() {
            turns[frame] = Vec3::Y * turn;
            pivots[frame] = if has_place { place - samples[frame].joints[2] } else { Vec3::ZERO };
        }
    }
    series::bridge(&mut turns, &contacts, FADE_SECONDS * rate);
    series::bridge(&mut pivots, &contacts, FADE_SECONDS * rate);
    turns.iter().map(|turn| turn.y).zip(pivots).collect()
}

fn motion(((turn, pivot), sample): ((f32, Vec3), &Sample)) -> Affine3A {
    let pivot = sample.joints[2] + pivot;
    Affine3A::from_translation(pivot) * Affine3A::from_rotation_y(turn) * Affine3A::from_translation(-pivot)
}
