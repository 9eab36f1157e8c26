//! The path of one of the character's feet: the performer's, at the character's size and under its own hip.
//!
//! The two paths differ by an offset that follows the body. It is held still while the foot is down, so the character's
//! foot slides no more than the performer's, and a walk on the spot stays one.

use glam::Vec3;

use crate::retarget::series::{self, ease};

// Lengths are in heights of the character's leg.
/// A foot that keeps coming down to within this of the floor is meant to touch it.
const NEAR_FLOOR: f32 = 0.08;
/// A foot lower than this is down.
const DOWN: f32 = 0.04;
/// The farthest that a foot is held from under its hip.
const LEASH: f32 = 0.3;
/// A foot this high keeps its place relative to the body, and no longer its height above the floor.
const ALOFT: f32 = 0.6;
/// Seconds over which a hold comes and goes.
const FADE_SECONDS: f32 = 0.25;

/// One frame of one foot, in the character's space and at its size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The middle of the performer's sole, and the height of its lowest point.
    pub sole: Vec3,
    pub clearance: f32,
    /// Where the character's sole would be if it kept the same place relative to its hip.
    pub under_hip: Vec3,
}

/// As [`path`], for a cycle. It is worked on between two copies of itself, so that its ends still meet.
pub(super) fn closed_path(samples: &[Sample], leg: f32, rate: f32) -> Vec<Vec3> {
    let period = samples.len() - 1;
    let travel = (samples[period].under_hip - samples[0].under_hip).with_y(0.0);
    let moved =
        |sample: &Sample, by: Vec3| Sample { sole: sample.sole + by, under_hip: sample.under_hip + by, ..*sample };
    let before = samples[..period].iter().map(|sample| moved(sample, -travel));
    let after = samples[1..].iter().map(|sample| moved(sample, travel));
    let laps: Vec<Sample> = before.chain(samples.iter().copied()).chain(after).collect();
    path(&laps, leg, rate)[period..=2 * period].to_vec()
}

/// For each frame, where the middle of the sole is over the floor, and the height of the foot's lowest point.
pub(super) fn path(samples: &[Sample], leg: f32, rate: f32) -> Vec<Vec3> {
    let low = series::quantile(samples.iter().map(|it| it.clearance), 0.1);
    let low = if low.abs() < NEAR_FLOOR * leg { low } else { 0.0 };
    let clearance = |sample: &Sample| (sample.clearance - low).max(0.0);
    let contacts = series::runs(samples.iter().map(|it| clearance(it) < DOWN * leg), 1);
    let offset = |k: usize| (samples[k].under_hip - samples[k].sole).with_y(0.0);
    let mut holds = vec![Vec3::ZERO; samples.len()];
    for contact in &contacts {
        let mean = contact.clone().map(offset).sum::<Vec3>() / contact.len() as f32;
        for k in contact.clone() {
            holds[k] = (mean - offset(k)).clamp_length_max(LEASH * leg);
        }
    }
    series::bridge(&mut holds, &contacts, FADE_SECONDS * rate);
    let place = |(sample, hold): (&Sample, Vec3)| {
        let height = clearance(sample);
        let with_body = (height + sample.under_hip.y - sample.sole.y).max(0.0);
        (sample.under_hip + hold).with_y(height + (with_body - height) * ease(height / (ALOFT * leg)))
    };
    samples.iter().zip(holds).map(place).collect()
}
