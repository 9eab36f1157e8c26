//! A first pose for each frame, read straight off the network's points in space.

use glam::{DMat3, DQuat, DVec3};

use super::body::{ANGLES, BODY, Pose, logarithm};
use super::evidence::Evidence;
use super::setting::Setting;
use crate::landmarks::{ANKLE, ELBOW, HIP, KNEE, SHOULDER, WRIST};

/// The sine of the bend under which a limb is too straight to show its hinge.
const STRAIGHT: f64 = 0.4;

/// Frames without evidence lie between their neighbours. The first and the last have some.
pub fn poses(times: &[f64], evidence: &[Option<Evidence>], setting: &Setting) -> Vec<Pose> {
    let mut poses: Vec<Pose> = Vec::new();
    for (frame, seen) in evidence.iter().enumerate() {
        let Some(seen) = seen else { continue };
        let next = pose(seen, setting);
        if let Some(&last) = poses.last() {
            let start = times[poses.len() - 1];
            let gap = times[poses.len()..frame].iter().map(|time| (time - start) / (times[frame] - start));
            poses.extend(gap.map(|share| last.lerp(&next, share)));
        }
        poses.push(next);
    }
    poses
}

/// The rotation that takes X along `first`, and Y towards `second`.
fn frame(first: DVec3, second: DVec3) -> DQuat {
    let x = first.normalize_or(DVec3::X);
    let y = second.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
    DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))).normalize()
}

fn pose(seen: &Evidence, setting: &Setting) -> Pose {
    let at = |mark: usize| seen.marks[mark].place;
    let across = at(HIP) - at(HIP + 1) + at(SHOULDER) - at(SHOULDER + 1);
    let upward = at(SHOULDER) + at(SHOULDER + 1) - at(HIP) - at(HIP + 1);
    let trunk = frame(upward, across) * frame(DVec3::Y, DVec3::X).inverse();
    let mut angles: [f64; ANGLES] = std::array::from_fn(|k| BODY.angles[k].usual);
    for limb in [[SHOULDER, ELBOW, WRIST], [HIP, KNEE, ANKLE]] {
        for [top, middle, end] in [limb, limb.map(|left| left + 1)] {
            let hinge = &BODY.joints[BODY.at(middle)];
            let ball = &BODY.joints[hinge.parent.unwrap_or_default()];
            let direction = |from, to| ((trunk * ball.neutral).inverse() * (at(to) - at(from))).normalize_or(DVec3::X);
            let (upper, lower) = (direction(top, middle), direction(middle, end));
            let (bone, (bend, axis)) = (hinge.offset.normalize(), hinge.axes[0]);
            let untwisted = DQuat::from_rotation_arc(bone, upper) * axis;
            let turn = frame(upper, upper.cross(lower) + untwisted * STRAIGHT) * frame(bone, axis).inverse();
            ball.axes.iter().for_each(|&(angle, axis)| angles[angle] = logarithm(turn).dot(axis));
            angles[bend] = upper.angle_between(lower);
        }
    }
    angles.iter_mut().zip(&BODY.angles).for_each(|(angle, range)| *angle = angle.clamp(range.least, range.most));
    let place = seen.hips().extend(-setting.focal) / seen.metre;
    Pose { place, turn: setting.camera_from_network(seen.hips()) * trunk, angles }
}
