//! The performer in each frame, in its own space, and the height of each of its feet above the floor.
//!
//! Lengths in the constants are in heights of the performer's leg, and speeds in those a second.

use gambol_scene::{Clip, Diagnostic, Trs};
use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A};

use super::Quadruped;
use super::shape::Leg;
use crate::Rig;
use crate::jointed::hull;
use crate::retarget::performance::frames_before_jump;
use crate::retarget::series;

/// The share of the frames in which a foot is lower than the floor is taken to be: noise, and toes that dig in.
const BELOW_FLOOR_SHARE: f32 = 0.1;
/// A captured foot that keeps coming down to within this of the floor is meant to touch it. Higher, it is held up.
const NEAR_FLOOR: f32 = 0.15;
/// A foot is still below this speed, plus this share of the trunk's: a paw rolls over as the body passes it.
const STILL: f32 = 0.4;
const SLIP_WITH_PACE: f32 = 0.3;
/// A foot that is still for less than this many seconds is only turning back.
const SHORTEST_CONTACT_SECONDS: f32 = 0.03;
/// Seconds over which the correction of a planted foot's height comes and goes.
const FADE_SECONDS: f32 = 0.15;
/// The fastest that a captured bone turns, in radians a second. It is about a paw's in a gallop.
const TOP_SPEED: f32 = 24.0;

pub(super) struct Performance<'a> {
    pub performer: &'a Quadruped,
    pub frames: Vec<Vec<Affine3A>>,
    /// Frames a second.
    pub rate: f32,
    /// By leg and frame: the height of the foot's lowest point.
    pub clearances: [Vec<f32>; 4],
    /// Whether the floor was worked out from the feet.
    pub is_floor_measured: bool,
}

impl<'a> Performance<'a> {
    pub fn new(
        rig: &Rig,
        performer: &'a Quadruped,
        knows_its_floor: bool,
        clip: &Clip,
        times: &[f32],
    ) -> Result<Self, Diagnostic> {
        let bound = rig.hierarchy.bind(clip);
        let mut pose = rig.rest.clone();
        let mut frames: Vec<Vec<Affine3A>> = Vec::new();
        for (frame, &time) in times.iter().enumerate() {
            bound.sample(time.into(), &mut pose);
            rig.hierarchy.update(&mut pose);
            if !pose.worlds.iter().all(Affine3A::is_finite) {
                return Err(Diagnostic::error("a joint is not at a finite position").at(format!("frame {frame}")));
            }
            frames.push(pose.worlds.iter().map(|world| performer.space_from_world * *world).collect());
        }
        let rate = if times.len() > 1 { (times.len() - 1) as f32 / times[times.len() - 1] } else { 1.0 };
        let is_floor_measured = !knows_its_floor || performer.is_averaged;
        let mut performance = Self { performer, frames, rate, clearances: Default::default(), is_floor_measured };
        if is_floor_measured {
            performance.skip_calibration();
            performance.move_to_origin();
        }
        if performer.is_averaged {
            performance.limit_turns();
        }
        performance.clearances = performer.legs.each_ref().map(|leg| {
            let heights = performance.frames.iter().map(|pose| lowest(performer, leg, pose)).collect();
            if performer.is_averaged { performance.settled(leg, heights) } else { heights }
        });
        Ok(performance)
    }

    /// The mean height of its legs.
    pub fn leg(&self) -> f32 {
        self.performer.legs.iter().map(|leg| self.performer.height(leg)).sum::<f32>() / 4.0
    }

    /// By frame: whether a foot stays where it is, at whatever height.
    pub fn stillness(&self, leg: &Leg) -> Vec<bool> {
        let soles: Vec<Vec3> = self.frames.iter().map(|pose| self.performer.sole(leg, pose)).collect();
        let trunk: Vec<Vec3> = self.frames.iter().map(|pose| centre(self.performer.hips(pose)).with_y(0.0)).collect();
        let speeds = series::speeds(&soles, self.rate).into_iter().zip(series::speeds(&trunk, self.rate));
        speeds.map(|(speed, pace)| speed < STILL * self.leg() + SLIP_WITH_PACE * pace).collect()
    }

    /// Replaces a calibration pose at the start by the first real one.
    fn skip_calibration(&mut self) {
        let step = |k: usize| {
            let joints = self.frames[k].iter().zip(&self.frames[k + 1]);
            let moved: f32 = joints.map(|(from, to)| from.translation.distance(to.translation)).sum();
            moved / self.frames[k].len() as f32 / self.leg()
        };
        let count = frames_before_jump(self.frames.len(), step);
        let first = self.frames[count].clone();
        self.frames[..count].fill(first);
    }

    /// A slew-rate limit on each bone's rotation. A capture flips a paw over in one frame when it loses a marker, and
    /// mostly flips it back soon after. The joints keep their places.
    fn limit_turns(&mut self) {
        let step = TOP_SPEED / self.rate;
        for node in 0..self.frames[0].len() {
            let given: Vec<Quat> = self.frames.iter().map(|pose| Trs::nearest(&pose[node]).rotation).collect();
            let mut turns = given.clone();
            // A looser pass backwards starts each turn early, by about as much as the pass forwards ends it late.
            for k in (1..turns.len()).rev() {
                turns[k - 1] = towards(turns[k], turns[k - 1], 2.0 * step);
            }
            for k in 1..turns.len() {
                turns[k] = towards(turns[k - 1], turns[k], step);
            }
            for (pose, (turn, given)) in self.frames.iter_mut().zip(turns.into_iter().zip(given)) {
                pose[node].matrix3 = Mat3A::from_quat((turn * given.conjugate()).normalize()) * pose[node].matrix3;
            }
        }
    }

    /// A capture starts anywhere in its room, and its floor is where the feet keep coming down to.
    fn move_to_origin(&mut self) {
        let performer = self.performer;
        let lowest_foot = |pose: &Vec<Affine3A>| {
            performer.legs.iter().map(|leg| lowest(performer, leg, pose)).fold(f32::MAX, f32::min)
        };
        let floor = series::quantile(self.frames.iter().map(lowest_foot), BELOW_FLOOR_SHARE);
        let start = centre(performer.hips(&self.frames[0])).with_y(floor);
        self.frames.iter_mut().flatten().for_each(|world| world.translation -= Vec3A::from(start));
    }

    /// A captured foot's heights, less their error. Its last joint is some way inside the paw, by another amount in each
    /// leg and each step, so whatever height it has while it is still and near the floor counts as none.
    fn settled(&self, leg: &Leg, mut heights: Vec<f32>) -> Vec<f32> {
        let near = NEAR_FLOOR * self.leg();
        let own_floor = series::quantile(heights.iter().copied(), BELOW_FLOOR_SHARE);
        if own_floor < near {
            heights.iter_mut().for_each(|height| *height -= own_floor);
        }
        let planted =
            self.stillness(leg).into_iter().zip(&heights).map(|(is_still, &height)| is_still && height < near);
        let contacts = series::runs(planted, (SHORTEST_CONTACT_SECONDS * self.rate).ceil() as usize);
        // The correction dies away towards `near`, so a foot that is lifted slowly does not stick and then jump.
        let error = |&height: &f32| Vec3::Y * height * series::ease(2.0 - 2.0 * height / near);
        let mut errors: Vec<Vec3> = heights.iter().map(error).collect();
        series::bridge(&mut errors, &contacts, FADE_SECONDS * self.rate);
        heights.iter().zip(errors).map(|(height, error)| (height - error.y).max(0.0)).collect()
    }
}

/// At most so many radians of the way from one rotation to another.
fn towards(from: Quat, to: Quat, radians: f32) -> Quat {
    let angle = 2.0 * libm::acosf(from.dot(to).abs().min(1.0));
    if angle > radians { from.slerp(to, radians / angle).normalize() } else { to }
}

/// The height of a foot's lowest point, in a pose.
fn lowest(performer: &Quadruped, leg: &Leg, pose: &[Affine3A]) -> f32 {
    let points = hull::gathered(&performer.hulls, pose, leg.paw.iter().copied());
    points.iter().map(|at| at.y).fold(performer.sole(leg, pose).y, f32::min)
}

pub(super) fn centre(hips: [Vec3; 4]) -> Vec3 {
    hips.iter().sum::<Vec3>() / 4.0
}
