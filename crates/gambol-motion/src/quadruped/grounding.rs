//! Finds where the character hovers over the floor, or sinks into it, though the performer is on it.
//!
//! A floor that was measured may be wrong, and the whole result with it. So there a foot that stays still counts as
//! standing, whatever height it was taken to have. Lengths are in heights of a leg.

use super::performance::Performance;
use crate::retarget::series;

/// A performer's foot within this of the floor is on it.
const ON_FLOOR: f32 = 0.03;
/// A still foot that is higher than this stands on something else.
const HIGHEST_STEP: f32 = 0.5;
/// The character is off the floor if it is further from it than this, for so many seconds on end.
const NOTICEABLE: f32 = 0.08;
const SECONDS: f32 = 0.1;

/// A gap between the character and the floor that the transfer has made.
#[derive(Clone, Copy, Debug)]
pub struct OffFloor {
    /// Of its lowest point, as a share of a leg's height. It is negative under the floor.
    pub height: f32,
    pub time: f32,
}

/// `heights` are those of the character's lowest point, at each of `times`.
pub(super) fn farthest(heights: &[f32], performance: &Performance, times: &[f32]) -> Option<OffFloor> {
    let stillness = performance.performer.legs.each_ref().map(|leg| performance.stillness(leg));
    let clearance = |leg: usize, frame: usize| performance.clearances[leg][frame] / performance.leg();
    let stands = |leg: usize, frame: usize| {
        let is_still = performance.is_floor_measured && stillness[leg][frame];
        clearance(leg, frame) < if is_still { HIGHEST_STEP } else { ON_FLOOR }
    };
    let is_off = |frame: usize| {
        let hovers = heights[frame] > NOTICEABLE && (0..4).any(|leg| stands(leg, frame));
        let sinks = heights[frame] < -NOTICEABLE && (0..4).all(|leg| clearance(leg, frame) > -NOTICEABLE);
        hovers || sinks
    };
    let shortest = ((SECONDS * performance.rate).ceil() as usize).min(times.len());
    let lasting = series::runs((0..times.len()).map(is_off), 1).into_iter().filter(|run| run.len() >= shortest);
    let worst = lasting.flatten().max_by(|&a, &b| heights[a].abs().total_cmp(&heights[b].abs()))?;
    Some(OffFloor { height: heights[worst], time: times[worst] })
}
