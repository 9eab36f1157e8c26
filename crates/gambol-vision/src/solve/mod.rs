//! Fits one skeleton, one camera and one floor to a whole take, by sparse Levenberg-Marquardt.
//!
//! The poses are first fitted to the picture alone. The feet that are then still show where the floor is, and the fit is
//! made again with those planted, which gives the depth, the travel, and the camera's tilt.

mod body;
mod contacts;
mod evidence;
mod guess;
mod levels;
mod result;
mod setting;
mod system;
mod terms;
mod viterbi;

use std::ops::Range;

use glam::Vec2;
use rayon::prelude::*;
pub use result::Solved;

use self::body::{Pose, UNKNOWNS};
use self::evidence::Evidence;
use self::setting::Setting;
use self::system::System;
use self::terms::Floor;
use crate::landmarks::Sighting;

/// Frames in a stretch, without its overlaps, and seconds by which it reaches into each neighbour. A long take is solved
/// in stretches that share the setting, so that only a few large matrices are held at once.
const STRETCH: usize = 300;
const OVERLAP: f64 = 1.0;
/// The most steps of one descent, and the share of the cost that a step must save for another to follow.
const STEPS: usize = 6;
const SETTLED: f64 = 0.002;

pub struct Frame {
    /// Seconds, later than the last frame's.
    pub time: f64,
    pub sighting: Option<Sighting>,
    /// Pixels by which the camera's shake has moved the picture.
    pub shift: Vec2,
}

pub struct Take {
    /// The picture's, in pixels.
    pub size: Vec2,
    /// The first and the last have sightings.
    pub frames: Vec<Frame>,
    /// In lengths of the picture's longer side.
    pub focal: f64,
}

#[derive(Clone)]
struct Stretch<'a> {
    /// Those of the take.
    frames: Range<usize>,
    times: &'a [f64],
    evidence: &'a [Option<Evidence>],
    poses: Vec<Pose>,
    planted: Vec<[bool; 4]>,
    resting_hands: Vec<[bool; 2]>,
    /// Metres from the floor up to what is stood on.
    grounds: Vec<f64>,
}

impl Stretch<'_> {
    fn duration_of(&self, frame: usize) -> f64 {
        let (first, last) = (frame.saturating_sub(1), (frame + 1).min(self.times.len() - 1));
        if first == last { 1.0 / 30.0 } else { (self.times[last] - self.times[first]) / (last - first) as f64 }
    }
}

struct Fit<'a> {
    stretches: Vec<Stretch<'a>>,
    setting: Setting,
}

pub fn solve(take: &Take) -> Solved {
    let times: Vec<f64> = take.frames.iter().map(|frame| frame.time).collect();
    let evidence = evidence::gather(take);
    let setting = Setting::new(take.focal);
    let poses = guess::poses(&times, &evidence, &setting);
    let count = times.len().div_ceil(STRETCH);
    let stretch = |k: usize| {
        let [from, to] = [k * times.len() / count, (k + 1) * times.len() / count - 1];
        let frames = times.partition_point(|it| *it < times[from] - OVERLAP)
            ..times.partition_point(|it| *it <= times[to] + OVERLAP);
        let (times, evidence, poses) =
            (&times[frames.clone()], &evidence[frames.clone()], poses[frames.clone()].to_vec());
        Stretch {
            times,
            evidence,
            poses,
            resting_hands: contacts::resting_hands(times, evidence),
            planted: vec![[false; 4]; frames.len()],
            grounds: vec![0.0; frames.len()],
            frames,
        }
    };
    let mut fit = Fit { stretches: (0..count).map(stretch).collect(), setting };

    fit.descend(Floor::Unknown);
    contacts::level(&fit.stretches, &mut fit.setting);
    fit.plant(Floor::Unknown);
    let grounds = levels::grounds(&times, &fit.joined(), &fit.is_planted(), &mut fit.setting);
    fit.stretches.iter_mut().for_each(|stretch| stretch.grounds = grounds[stretch.frames.clone()].to_vec());
    fit.descend(Floor::Tentative);
    for floor in [Floor::Tentative, Floor::Firm, Floor::Firm] {
        fit.plant(floor);
        fit.descend(floor);
    }
    Solved::new(take, &evidence, without_flicker(&fit.joined(), &times), fit.setting, fit.is_planted(), grounds)
}

/// Takes out what alternates from frame to frame, which `check` would call jitter. The filter is [-1, 4, 10, 4, -1] / 16:
/// it has a zero at half the frame rate, and keeps 94% at a sixth of it, so a stronger smoothness term would blur more.
fn without_flicker(poses: &[Pose], times: &[f64]) -> Vec<Pose> {
    /// Seconds between frames past which a limb can really turn back in each.
    const COARSE: f64 = 0.05;
    let mut filtered = poses.to_vec();
    for (first, (five, times)) in poses.array_windows::<5>().zip(times.array_windows::<5>()).enumerate() {
        let usual = (times[4] - times[0]) / 4.0;
        if usual < COARSE && times.array_windows().all(|[from, to]| (to - from - usual).abs() < 0.1 * usual) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|k| five[k + 1].since(&five[k]));
            let change: [f64; UNKNOWNS] = std::array::from_fn(|k| (a[k] - 3.0 * (b[k] - c[k]) - d[k]) / 16.0);
            filtered[first + 2] = five[2].moved(&change);
        }
    }
    filtered
}

impl Fit<'_> {
    fn plant(&mut self, floor: Floor) {
        self.stretches
            .par_iter_mut()
            .for_each(|stretch| stretch.planted = contacts::planted(stretch, &self.setting, floor));
    }

    /// For each frame of the take, whether any sole is.
    fn is_planted(&self) -> Vec<bool> {
        let mut is_planted = vec![false; self.stretches[self.stretches.len() - 1].frames.end];
        for stretch in &self.stretches {
            let frames = is_planted[stretch.frames.clone()].iter_mut().zip(&stretch.planted);
            frames.for_each(|(any, soles)| *any |= soles.contains(&true));
        }
        is_planted
    }

    fn priors(&self, setting: &Setting) -> (system::Shared, f64) {
        let seconds = self.stretches.iter().map(|it| it.times[it.times.len() - 1] - it.times[0]).sum();
        terms::priors(setting, seconds)
    }

    fn cost(&self, stretches: &[Stretch], setting: &Setting, floor: Floor) -> f64 {
        let cost = |stretch| {
            let mut cost = 0.0;
            terms::add(&mut cost, stretch, setting, floor);
            cost
        };
        stretches.par_iter().map(cost).collect::<Vec<f64>>().iter().sum::<f64>() + self.priors(setting).1
    }

    /// Damped Gauss-Newton steps, each cut back until it lowers the cost.
    fn descend(&mut self, floor: Floor) {
        let mut damping = 1.0;
        let mut cost = self.cost(&self.stretches, &self.setting, floor);
        for _ in 0..STEPS {
            let eliminate = |stretch: &Stretch| {
                let mut system = System::new(stretch.poses.len());
                terms::add(&mut system, stretch, &self.setting, floor);
                system.eliminate(damping)
            };
            let parts: Vec<_> = self.stretches.par_iter().map(eliminate).collect();
            let mut shared = self.priors(&self.setting).0;
            parts.iter().for_each(|part| shared.merge(&part.shared));
            let shared = shared.step(damping);
            let own: Vec<Vec<f64>> = parts.into_iter().map(|part| part.step(&shared)).collect();
            let before = cost;
            let mut taken = 0.0;
            for share in [1.0, 0.5, 0.2, 0.05] {
                let setting = Setting {
                    unknowns: std::array::from_fn(|k| self.setting.unknowns[k] + share * shared[k]),
                    ..self.setting
                };
                let mut stretches = self.stretches.clone();
                for (stretch, steps) in stretches.iter_mut().zip(&own) {
                    for (pose, step) in stretch.poses.iter_mut().zip(steps.as_chunks::<UNKNOWNS>().0) {
                        *pose = pose.moved(&step.map(|it| it * share));
                    }
                }
                let tried = self.cost(&stretches, &setting, floor);
                if tried < cost && setting.scales().iter().all(|&length| length > 0.2) {
                    (self.stretches, self.setting, cost, taken) = (stretches, setting, tried, share);
                    break;
                }
            }
            damping *= if taken == 1.0 {
                0.3
            } else if taken == 0.5 {
                1.5
            } else {
                10.0
            };
            if taken == 1.0 && before - cost < SETTLED * cost {
                break;
            }
        }
    }

    /// The take's poses. Neighbouring stretches agree in the middle of their overlap, and are cross-faded there.
    fn joined(&self) -> Vec<Pose> {
        let mut poses: Vec<Pose> = Vec::new();
        for stretch in &self.stretches {
            let overlap = poses.len() - stretch.frames.start;
            for (k, (earlier, later)) in poses[stretch.frames.start..].iter_mut().zip(&stretch.poses).enumerate() {
                *earlier = earlier.lerp(later, (2.0 * (k as f64 + 0.5) / overlap as f64 - 0.5).clamp(0.0, 1.0));
            }
            poses.extend(&stretch.poses[overlap..]);
        }
        poses
    }
}
