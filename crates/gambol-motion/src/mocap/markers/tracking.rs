//! Poses a whole skeleton on the markers seen in each frame, by Gauss–Newton.
//!
//! Bones cannot part, so a segment with one marker or none is still placed by its neighbours. Frames
//! that have no first guess start from the frame beside them.

use std::ops::Range;

use gambol_scene::numerics::BandMatrix;
use glam::{Quat, Vec3};

use crate::mocap::path::mean;
use crate::mocap::rigid::rotation_vector;
use crate::mocap::{Motion, Path, SkeletonJoint};

/// How hard a joint holds to its guess, as the length in metres of a lever with a marker on it.
const HOLD: f32 = 0.025;
/// Seconds either way over which poses are smoothed.
const SMOOTHING: f64 = 0.035;

pub(super) struct Tracked {
    pub motion: Motion,
    /// The frames of the recording that the motion covers.
    pub frames: Range<usize>,
    /// Each marker that was used, and its path as the skeleton carries it.
    pub markers: Vec<(usize, Path)>,
}

#[derive(Clone)]
struct Pose {
    root: Vec3,
    turns: Vec<Quat>,
}

struct Attached {
    marker: usize,
    place: Vec3,
    /// The joint that carries it, then each one above.
    lineage: Vec<usize>,
}

/// `start` holds a guess for each of `guessed`, which are frames of `paths` in rising order.
pub(super) fn track(start: &Motion, guessed: &[usize], carriers: &[Option<usize>], paths: &[Path]) -> Tracked {
    let (joints, (origins, turns)) = (&start.joints, start.world());
    let attach = |(marker, carrier): (usize, &Option<usize>)| {
        let joint = (*carrier)?;
        let local =
            |(k, &frame): (usize, &usize)| turns[joint][k].conjugate() * (paths[marker][frame] - origins[joint][k]);
        let lineage = std::iter::successors(Some(joint), |&joint| joints[joint].parent).collect();
        Some(Attached { marker, place: mean(guessed.iter().enumerate().map(local))?, lineage })
    };
    let attached: Vec<Attached> = carriers.iter().enumerate().filter_map(attach).collect();
    let seen = |frame: usize| attached.iter().filter(move |on| paths[on.marker][frame].is_finite());
    let is_usable = |&frame: &usize| {
        let shows = |limb| start.index_of(limb).is_none_or(|limb| seen(frame).any(|on| on.lineage.contains(&limb)));
        5 * seen(frame).count() >= attached.len() && shows("LeftLeg") && shows("RightLeg")
    };
    let first = (0..guessed[0]).rev().take_while(is_usable).last().unwrap_or(guessed[0]);
    let last = guessed[guessed.len() - 1];
    let frames = first..(last + 1..paths[0].len()).take_while(is_usable).last().unwrap_or(last) + 1;

    let guess = |k: usize| Pose {
        root: start.translations[0][k],
        turns: start.rotations.iter().map(|turns| turns[k]).collect(),
    };
    let (mut poses, mut anchor) = (vec![guess(0); frames.len()], guess(0));
    for frame in (guessed[0]..frames.end).chain((first..guessed[0]).rev()) {
        let targets: Vec<(&Attached, Vec3)> = seen(frame).map(|on| (on, paths[on.marker][frame])).collect();
        poses[frame - first] = match guessed.binary_search(&frame) {
            Ok(k) => {
                anchor = guess(k);
                solve(joints, &targets, &anchor, None)
            }
            Err(0) => solve(joints, &targets, &poses[frame + 1 - first], Some(&guess(0))),
            Err(_) => solve(joints, &targets, &poses[frame - 1 - first], Some(&anchor)),
        };
    }
    let mut motion = start.clone();
    let reach = (SMOOTHING * start.rate) as usize;
    motion.translations[0] = poses.iter().map(|pose| pose.root).collect();
    for (joint, rotations) in motion.rotations.iter_mut().enumerate() {
        *rotations = smoothed(&poses.iter().map(|pose| pose.turns[joint]).collect::<Vec<_>>(), reach);
    }
    let (origins, turns) = motion.world();
    let carried = |on: &Attached| {
        let joint = on.lineage[0];
        (on.marker, origins[joint].iter().zip(&turns[joint]).map(|(&origin, &turn)| origin + turn * on.place).collect())
    };
    Tracked { markers: attached.iter().map(carried).collect(), motion, frames }
}

/// How hard each axis of a joint holds to the last well-measured pose while markers are few: legs swing
/// freely forwards and back, and little else does.
fn posture(joint: &SkeletonJoint) -> Vec3 {
    match joint.name.trim_start_matches("Left").trim_start_matches("Right") {
        "Leg" => Vec3::new(0.002, 0.2, 0.3),
        "UpLeg" => Vec3::new(0.002, 0.06, 0.02),
        "Foot" => Vec3::new(0.02, 0.06, 0.06),
        "Hips" | "Spine" | "Spine1" | "Spine2" => Vec3::splat(0.1),
        _ => Vec3::splat(0.01),
    }
}

/// The pose near `guess` that brings the markers closest to their targets. The unknowns are a turn of
/// each joint about its own axes, and then the root's shift.
fn solve(joints: &[SkeletonJoint], targets: &[(&Attached, Vec3)], guess: &Pose, anchor: Option<&Pose>) -> Pose {
    let mut pose = guess.clone();
    let size = 3 * joints.len() + 3;
    for _ in 0..if anchor.is_some() { 4 } else { 2 } {
        let mut world: Vec<(Vec3, Quat)> = Vec::with_capacity(joints.len());
        for (joint, &turn) in joints.iter().zip(&pose.turns) {
            let above = joint.parent.map(|parent| world[parent]);
            world.push(above.map_or((pose.root, turn), |(at, above)| (at + above * joint.offset, above * turn)));
        }
        let (mut normal, mut step) = (BandMatrix::new(size, size), vec![0.0_f64; size]);
        (size - 3..size).for_each(|k| normal.add(k, k, 1e-4));
        for (index, joint) in joints.iter().enumerate() {
            for (towards, lever) in [(Some(guess), Vec3::splat(HOLD)), (anchor, posture(joint))] {
                let Some(towards) = towards else { continue };
                let error = rotation_vector(pose.turns[index].conjugate() * towards.turns[index]);
                for (axis, row) in (3 * index..3 * index + 3).enumerate() {
                    normal.add(row, row, f64::from(lever[axis] * lever[axis]));
                    step[row] += f64::from(lever[axis] * lever[axis] * error[axis]);
                }
            }
        }
        for (on, target) in targets {
            let point = world[on.lineage[0]].0 + world[on.lineage[0]].1 * on.place;
            let turning = |&joint: &usize| {
                [0, 1, 2].map(|k| (3 * joint + k, (world[joint].1 * Vec3::AXES[k]).cross(point - world[joint].0)))
            };
            let shifting = [0, 1, 2].map(|k| (size - 3 + k, Vec3::AXES[k]));
            let columns: Vec<(usize, Vec3)> = on.lineage.iter().rev().flat_map(turning).chain(shifting).collect();
            for (k, &(row, motion)) in columns.iter().enumerate() {
                step[row] += f64::from(motion.dot(target - point));
                columns[..=k].iter().for_each(|&(column, other)| normal.add(row, column, f64::from(motion.dot(other))));
            }
        }
        normal.factorize();
        normal.solve(&mut step);
        let part = |k: usize| glam::DVec3::from_slice(&step[3 * k..]).as_vec3();
        pose.root += part(joints.len());
        for (index, turn) in pose.turns.iter_mut().enumerate() {
            *turn = (*turn * Quat::from_scaled_axis(part(index).clamp_length_max(0.4))).normalize();
        }
    }
    pose
}

/// A Savitzky–Golay quadratic over `reach` frames either way, which takes out jitter and keeps peaks.
/// Anything larger than jitter is left as it is.
fn smoothed(turns: &[Quat], reach: usize) -> Vec<Quat> {
    let smooth = |frame: usize| {
        let n = reach.min(frame).min(turns.len() - 1 - frame);
        let weight = |other: usize| (3 * n * (n + 1)) as f32 - 1.0 - 5.0 * (other.abs_diff(frame) as f32).powi(2);
        let away = |other: usize| rotation_vector(turns[frame].conjugate() * turns[other]) * weight(other);
        let change = (frame - n..=frame + n).map(away).sum::<Vec3>() / (frame - n..=frame + n).map(weight).sum::<f32>();
        turns[frame] * Quat::from_scaled_axis(if change.length() < 0.05 { change } else { Vec3::ZERO })
    };
    (0..turns.len()).map(smooth).collect()
}
