//! Finds the spans in which the person stands on something over the floor, having jumped up to it or before jumping down.

use super::body::{self, BODY, Pose};
use super::contacts::SOLES;
use super::setting::{ELEVATION, Setting};
use crate::median;

/// Metres by which a landing must differ from its take-off. Errors of depth and of tilt can account for less.
const LEAST_STEP: f64 = 0.6;
/// Seconds of a fall from that height, less what the contacts may be off by.
const LEAST_FLIGHT: f64 = 0.25;
/// Seconds either side of a flight over which the feet's height is taken.
const WINDOW: f64 = 0.5;

/// The height of the ground in each frame, from poses that were fitted to the picture alone. The floor is moved to the
/// lowest level, and a flight has the lower of its two.
pub fn grounds(times: &[f64], poses: &[Pose], is_planted: &[bool], setting: &mut Setting) -> Vec<f64> {
    let feet = |pose: &Pose| {
        let placed = body::place(pose, setting.scales());
        let gap = |joint: usize| setting.gap(joint, placed[joint].at);
        SOLES.map(|mark| gap(BODY.at(mark))).into_iter().fold(f64::MAX, f64::min)
    };
    let heights: Vec<f64> = poses.iter().map(feet).collect();
    let standing: Vec<usize> = (0..times.len()).filter(|&frame| is_planted[frame]).collect();
    let height_within = |from: f64, to: f64| {
        let [from, to] = [from, to].map(|time| standing.partition_point(|&frame| times[frame] < time));
        median(standing[from..to].iter().map(|&frame| heights[frame]))
    };
    let is_same_level = |&a: &usize, &b: &usize| {
        let middle = times[a].midpoint(times[b]);
        times[b] - times[a] < LEAST_FLIGHT
            || (height_within(times[a] - WINDOW, middle) - height_within(middle, times[b] + WINDOW)).abs() < LEAST_STEP
    };
    let levels: Vec<(&[usize], f64)> = standing
        .chunk_by(is_same_level)
        .map(|frames| (frames, median(frames.iter().map(|&frame| heights[frame]))))
        .collect();
    let mut grounds = vec![0.0; times.len()];
    if levels.len() < 2 {
        return grounds;
    }
    let floor = levels.iter().map(|&(_, height)| height).fold(f64::MAX, f64::min);
    setting.unknowns[ELEVATION] -= floor;
    let mut earlier = f64::MAX;
    let mut done = 0;
    for (frames, height) in levels {
        let ground = if height - floor < LEAST_STEP / 2.0 { 0.0 } else { height - floor };
        grounds[done..frames[0]].fill(ground.min(earlier));
        grounds[frames[0]..].fill(ground);
        done = frames[frames.len() - 1] + 1;
        earlier = ground;
    }
    grounds
}
