//! A solved take: as a skeleton's motion on a level floor, and as bones in the picture.

use gambol_motion::mocap::{Motion, SkeletonJoint};
use glam::{DQuat, DVec2, DVec3, Vec2};

use super::Take;
use super::body::{self, BODY, Pose, STATURE, Segment};
use super::evidence::{Evidence, flickers};
use super::setting::{ELEVATION, Setting};
use crate::landmarks::{ANKLE, ELBOW, HEEL, HIP, KNEE, SHOULDER, WRIST};

/// Metres between a joint and its landmark past which the two disagree.
const DISAGREEMENT: f64 = 0.12;
/// The clarity under which the landmarks are guesses, so that agreeing with them counts for nothing.
const LEAST_CLARITY: f32 = 0.42;

pub struct Solved {
    times: Vec<f64>,
    poses: Vec<Pose>,
    setting: Setting,
    size: Vec2,
    /// For each frame of the take, the share of the limbs' joints that were seen where they are solved to be.
    pub agreement: Vec<f32>,
    /// And whether a foot is planted.
    pub is_planted: Vec<bool>,
    /// And how far over the floor the ground is, as a share of the person's height.
    pub grounds: Vec<f64>,
}

impl Solved {
    pub(super) fn new(
        take: &Take,
        evidence: &[Option<Evidence>],
        poses: Vec<Pose>,
        setting: Setting,
        is_planted: Vec<bool>,
        grounds: Vec<f64>,
    ) -> Self {
        let agreement = |(pose, seen): (&Pose, &Option<Evidence>)| {
            let Some(seen) = seen.as_ref().filter(|seen| seen.clarity >= LEAST_CLARITY) else { return 0.0 };
            let placed = body::place(pose, setting.scales());
            let agrees = |&index: &usize| {
                let mark = seen.marks[index];
                mark.is_shown
                    && setting.project(placed[BODY.at(index)].at).distance(mark.spot) < DISAGREEMENT * seen.metre
            };
            let limbs = [SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE].into_iter().flat_map(|left| [left, left + 1]);
            limbs.filter(agrees).count() as f32 / 12.0
        };
        let times: Vec<f64> = take.frames.iter().map(|frame| frame.time).collect();
        let agreement = poses.iter().zip(evidence).map(agreement).zip(flickers(&times, evidence));
        let agreement = agreement.map(|(share, flickers)| if flickers { 0.0 } else { share }).collect();
        Self {
            times,
            poses,
            setting,
            size: take.size,
            agreement,
            is_planted,
            grounds: grounds.into_iter().map(|ground| ground / STATURE).collect(),
        }
    }

    /// The nearest pose holds before and after the take.
    fn pose_at(&self, time: f64) -> Pose {
        let after = self.times.partition_point(|&it| it <= time);
        let before = after.saturating_sub(1);
        match self.times.get(after) {
            Some(next) if after > 0 => {
                self.poses[before].lerp(&self.poses[after], (time - self.times[before]) / (next - self.times[before]))
            }
            _ => self.poses[before],
        }
    }

    /// For a person of some `stature`. It starts over the origin, and the camera looks along -Z.
    pub fn motion(&self, stature: f64, rate: f64, frames: usize) -> Motion {
        let scale = stature / STATURE;
        let scales = self.setting.scales();
        let level_from_camera = DQuat::from_rotation_arc(self.setting.up(), DVec3::Y);
        let start = (level_from_camera * self.poses[0].place).with_y(-self.setting.unknowns[ELEVATION]);
        let poses: Vec<Pose> = (0..frames).map(|frame| self.pose_at(frame as f64 / rate)).collect();
        let heel = BODY.at(HEEL);
        let standing =
            BODY.flesh(heel, scales) - BODY.chain(heel).map(|it| BODY.joints[it].scaled_offset(scales).y).sum::<f64>();

        let mut motion = Motion { joints: Vec::new(), rate, rotations: Vec::new(), translations: Vec::new() };
        for joint in BODY.joints.iter().filter(|joint| joint.is_joint) {
            let parent = joint.parent.and_then(|parent| motion.index_of(&BODY.joints[parent].name));
            let offset = if parent.is_some() { joint.scaled_offset(scales) } else { DVec3::Y * standing };
            let offset = (offset * scale).as_vec3();
            motion.joints.push(SkeletonJoint { name: joint.name.clone(), parent, offset, ..SkeletonJoint::default() });
            let rotation = |pose: &Pose| match parent {
                Some(_) => joint.rotation(&std::array::from_fn(|k| {
                    pose.angles[k].clamp(BODY.angles[k].least, BODY.angles[k].most)
                })),
                None => level_from_camera * pose.turn,
            };
            motion.rotations.push(poses.iter().map(|pose| rotation(pose).as_quat()).collect());
            let place = |pose: &Pose| ((level_from_camera * pose.place - start) * scale).as_vec3();
            motion.translations.push(if parent.is_some() { Vec::new() } else { poses.iter().map(place).collect() });
        }
        motion
    }

    /// The pixels at the ends of each bone, and which side it is on: 1 for the left, -1 for the right, and else 0.
    pub fn bones_at(&self, time: f64) -> Vec<([Vec2; 2], i32)> {
        let placed = body::place(&self.pose_at(time), self.setting.scales());
        let pixel = |joint: usize| {
            (self.setting.project(placed[joint].at) * DVec2::new(1.0, -1.0)).as_vec2() * self.size.max_element()
                + self.size / 2.0
        };
        let side = |joint: usize| {
            BODY.chain(joint).map(|it| BODY.joints[it].offset.x).find(|&x| x != 0.0).map_or(0.0, f64::signum)
        };
        let drawn = BODY
            .joints
            .iter()
            .enumerate()
            .filter(|(_, joint)| joint.is_joint || joint.name == "Nose" || joint.segment == Some(Segment::Foot));
        drawn.filter_map(|(index, joint)| Some(([pixel(joint.parent?), pixel(index)], side(index) as i32))).collect()
    }
}
