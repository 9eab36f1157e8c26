//! A motion read into anatomical frames: Y up, facing roughly +Z, and one leg length a unit.

use gambol_scene::Clip;
use glam::{Affine3A, Quat, Vec3};

use super::figure::{DISAGREEMENT, Figure, Stance};
use super::sole::Sole;
use super::{Actor, series, standing};
use crate::humanoid::{Axes, Bone, Side};
use crate::rig::nearest_axis;

pub(super) struct Performance {
    pub figure: Figure,
    pub frames: Vec<Stance>,
    /// Frames a second.
    pub rate: f32,
    pub soles: [Sole; 2],
    pub axes: Axes,
    /// The frames at the start that held a calibration pose, and now repeat the first real one.
    pub calibration_frames: usize,
    /// Whether the file's own zero is meant as the floor.
    pub knows_its_floor: bool,
    /// The length of its legs in the file.
    pub leg: f32,
    pub space_from_world: Affine3A,
    pub bind: Stance,
    /// Whether it has a skin that was bound in a neutral pose, and so shows its shape and its bone axes.
    pub is_skinned: bool,
}

/// Leg lengths within which every joint of a cycle ends where it starts. Few that are meant to loop close exactly.
const CYCLE_SEAM: f32 = 0.12;
/// A calibration pose ends in a jump of this many leg lengths a joint, and so many times any of the next few steps.
const CALIBRATION_JUMP: f32 = 0.1;
const CALIBRATION_CONTRAST: f32 = 5.0;
/// The sine of the mean bend, 9°, from which an elbow or a knee shows its hinge.
const CLEAR_BEND: f32 = 0.15;
/// The sine of the most, 25°, that one bends backwards or sideways, as a locked knee does. Such a bend shows no hinge.
const PAST_SLACK: f32 = 0.42;
/// A foot is flat if it is within this many leg lengths of its lowest, slower than so many a second, and under the
/// hip to within this cosine.
const FLAT_FOOT_HEIGHT: f32 = 0.02;
const FLAT_FOOT_SPEED: f32 = 0.15;
const UNDER_HIP: f32 = 0.9;

impl Performance {
    /// `axes` are those of the file, with the direction that is to become +Z.
    pub fn with_axes(actor: &Actor, clip: &Clip, times: &[f32], axes: Axes) -> Self {
        let Actor { rig, body, axes_unknown } = *actor;
        let figure = Figure::new(rig, body);
        let bound = rig.hierarchy.bind(clip);
        let mut pose = rig.rest.clone();
        let mut worlds = |time: f32| {
            bound.sample(time.into(), &mut pose);
            rig.hierarchy.update(&mut pose);
            pose.worlds.clone()
        };
        let heading = nearest_axis(axes.rotation() * axes.facing);
        let turn = Quat::from_rotation_y(-libm::atan2f(heading.x, heading.z)) * axes.rotation();
        let leg = body.leg_length(&worlds(times[times.len() / 2]));
        let space = Affine3A::from_scale_rotation_translation(Vec3::splat(leg.recip()), turn, Vec3::ZERO);
        let mut frames: Vec<Stance> = times.iter().map(|&time| figure.stance(&worlds(time), &space)).collect();
        let rate = if times.len() > 1 { (times.len() - 1) as f32 / times[times.len() - 1] } else { 30.0 };

        let calibration_frames = calibration_frames(&frames);
        let bind = figure.stance(&rig.bind, &space);
        let is_neutral = figure.is_neutral(&bind);
        let mut calibration = match is_neutral {
            true => figure.calibration(&bind),
            false => figure.calibration_when_posed(figure.straightest(&frames).unwrap_or(&bind)),
        };
        let first = frames[calibration_frames].clone();
        frames[..calibration_frames].fill(first);
        let is_skinned = is_neutral && rig.deforms.contains(&true);
        // A bare skeleton's rest pose says little of its twists, unless it is a VRM animation's.
        let is_trusted = is_skinned || (is_neutral && body.is_declared(rig));
        for side in Side::BOTH.into_iter().filter(|_| !is_trusted) {
            find_hinge(&frames, figure.arm(side), Vec3::X * side.sign(), Vec3::NEG_Y * side.sign(), &mut calibration);
            find_hinge(&frames, figure.leg(side), Vec3::NEG_Y, Vec3::X, &mut calibration);
            find_flat_foot(&figure, &frames, rate, side, is_neutral.then_some(&bind), &mut calibration);
        }
        let mut frames: Vec<Stance> = frames.into_iter().map(|stance| stance.calibrated(&calibration)).collect();
        for side in Side::BOTH.into_iter().filter(|_| !is_trusted) {
            untwist_leg(&figure, side, &mut frames, rate);
            frames.iter_mut().for_each(|stance| limit_foot(&figure, side, stance));
        }
        if rig.is_stand_in(body.leg(Side::Left)[0]) {
            standing::stand(&figure, &mut frames, rate);
        }
        let bind = bind.calibrated(&calibration);
        let soles = Side::BOTH.map(|side| match is_skinned {
            true => Sole::new(rig, &figure, side, &bind, &space),
            false => Sole::of_bones(&figure, side, &frames[0]),
        });
        let knows_its_floor = !axes_unknown;
        Self {
            figure,
            frames,
            rate,
            soles,
            axes,
            calibration_frames,
            knows_its_floor,
            leg,
            space_from_world: space,
            bind,
            is_skinned,
        }
    }

    /// Whether it ends in the pose that it starts in, or nearly.
    pub fn is_cycle(&self) -> bool {
        let (first, last) = (&self.frames[0], &self.frames[self.frames.len() - 1]);
        let travel = (last.positions[0] - first.positions[0]).with_y(0.0);
        self.frames.len() > 3
            && first.positions.iter().zip(&last.positions).all(|(a, b)| (*a + travel).distance(*b) < CYCLE_SEAM)
    }
}

/// Counts leading frames that end in a jump far beyond anything in the frames after it.
fn calibration_frames(frames: &[Stance]) -> usize {
    let step = |k: usize| {
        let moves = frames[k].positions.iter().zip(&frames[k + 1].positions).map(|(a, b)| a.distance(*b));
        moves.sum::<f32>() / frames[k].positions.len() as f32
    };
    frames_before_jump(frames.len(), step)
}

/// As [`calibration_frames`], given the joints' mean step from each frame to the next, in leg lengths.
pub(crate) fn frames_before_jump(count: usize, step: impl Fn(usize) -> f32) -> usize {
    let is_jump = |&k: &usize| {
        count > k + 6
            && step(k) > CALIBRATION_JUMP
            && (k + 1..k + 6).all(|later| step(k) > CALIBRATION_CONTRAST * step(later))
    };
    (0..3).rev().find(is_jump).map_or(0, |k| k + 1)
}

/// Rolls both bones of a limb so that the axis it is seen to bend about is the anatomical `hinge`.
fn find_hinge(frames: &[Stance], [root, middle, end]: [usize; 3], along: Vec3, hinge: Vec3, calibration: &mut [Quat]) {
    let bends = frames.iter().map(|stance| {
        let normal =
            stance.between(root, middle).normalize_or_zero().cross(stance.between(middle, end).normalize_or_zero());
        (stance.rotations[root] * calibration[root]).conjugate() * normal
    });
    let mean = bends.clone().sum::<Vec3>() / frames.len() as f32;
    let seen: Vec3 = bends.filter(|bend| bend.length() > PAST_SLACK).sum();
    let roll = libm::atan2f(hinge.cross(seen).dot(along), hinge.dot(seen));
    if mean.length() > CLEAR_BEND && seen != Vec3::ZERO && roll.abs() > DISAGREEMENT {
        [root, middle].into_iter().for_each(|joint| calibration[joint] *= Quat::from_axis_angle(along, roll));
    }
}

/// A foot that is at its lowest and still is flat on the floor, which a skeleton's rest pose often is not.
fn find_flat_foot(
    figure: &Figure,
    frames: &[Stance],
    rate: f32,
    side: Side,
    rest: Option<&Stance>,
    calibration: &mut [Quat],
) {
    let [hip, _, ankle] = figure.leg(side);
    let path: Vec<Vec3> = frames.iter().map(|stance| stance.positions[ankle]).collect();
    let speeds = series::speeds(&path, rate);
    let low = series::quantile(path.iter().map(|at| at.y), 0.1);
    let is_flat = |&k: &usize| {
        let is_underneath = frames[k].between(hip, ankle).normalize_or_zero().y < -UNDER_HIP;
        path[k].y < low + FLAT_FOOT_HEIGHT && is_underneath && (rest.is_none() || speeds[k] < FLAT_FOOT_SPEED)
    };
    let flat: Vec<usize> = (0..frames.len()).filter(is_flat).collect();
    for joint in [Some(ankle), figure.get(Bone::Toes(side))].into_iter().flatten() {
        let guess = calibration[joint];
        let measured = flat.iter().map(|&k| {
            let level =
                figure.foot_frame(&frames[k], side, Vec3::Y, frames[k].rotations[ankle] * calibration[ankle] * Vec3::Z);
            let own = frames[k].rotations[joint].conjugate() * level;
            glam::Vec4::from(own) * own.dot(guess).signum()
        });
        let measured = measured.sum::<glam::Vec4>().try_normalize().map(Quat::from_vec4);
        calibration[joint] = match (measured, rest) {
            (Some(measured), None) => measured,
            (Some(measured), Some(_)) if measured.angle_between(guess) < 2.0 * DISAGREEMENT => measured,
            // Where the legs are spread at rest, the feet are tilted with them.
            (_, Some(rest)) => {
                let leg = (rest.rotations[joint] * guess).conjugate() * rest.between(hip, ankle);
                let spread = libm::atan2f(leg.x, -leg.y);
                if spread.abs() > DISAGREEMENT { guess * Quat::from_rotation_z(spread) } else { guess }
            }
            (None, None) => guess,
        };
    }
}

/// A capture that takes a thigh's twist from the plane of the knee spins it half round when the knee is nearly straight.
/// Across such a spin the twist at the hip is interpolated. The bones point as they did.
fn untwist_leg(figure: &Figure, side: Side, frames: &mut [Stance], rate: f32) {
    /// Radians by which a thigh twists from one frame to the next when it spins, and the most that a hip twists at all.
    const SPIN: f32 = 1.0;
    const WIDEST_TWIST: f32 = 1.6;
    /// Seconds each way for which its twist is distrusted.
    const DOUBT_SECONDS: f32 = 0.05;
    /// The cosine of the knee's bend, 60°, from which its plane is sure.
    const BENT: f32 = 0.5;
    /// The cosine between a thigh and the trunk, of 37°, within which a high kick has no twist to measure.
    const RAISED: f32 = 0.8;
    /// The cosine between the ways that a foot and its knee face, past which no ankle goes.
    const BACKWARDS: f32 = -0.3;
    let [hip, knee, ankle] = figure.leg(side);
    let toes = figure.get(Bone::Toes(side));
    let twists: Vec<f32> = frames.iter().map(|at| twist(Vec3::Y, at.rotations[0], at.rotations[hip])).collect();
    let is_unsure = |stance: &Stance| {
        let [thigh, shin] = [stance.between(hip, knee), stance.between(knee, ankle)].map(Vec3::normalize_or_zero);
        thigh.dot(shin) > BENT && thigh.dot(stance.rotations[0] * Vec3::Y) < RAISED
    };
    let spins: Vec<usize> = (1..frames.len())
        .filter(|&k| {
            libm::cosf(twists[k] - twists[k - 1]) < libm::cosf(SPIN) && frames[k - 1..=k].iter().all(is_unsure)
        })
        .collect();
    let reach = ((DOUBT_SECONDS * rate) as usize).max(1);
    let is_doubted = |k: usize| {
        let nearest = spins.get(spins.partition_point(|&spin| spin + reach <= k));
        is_unsure(&frames[k]) && (twists[k].abs() > WIDEST_TWIST || nearest.is_some_and(|&spin| spin <= k + reach))
    };
    for run in series::runs((0..frames.len()).map(is_doubted), 1) {
        // A twist that is wide, but was come to smoothly, is the animator's.
        if !spins.iter().any(|spin| run.contains(spin)) {
            continue;
        }
        let before = run.start.checked_sub(1).map(|k| twists[k]);
        let after = twists.get(run.end).copied();
        let [from, to] = [before.or(after), after.or(before)].map(|twist| twist.unwrap_or(0.0));
        for k in run.clone() {
            let share = (k + 1 - run.start) as f32 / (run.len() + 1) as f32;
            let roll = Quat::from_rotation_y(from + (to - from) * share - twists[k]);
            let rotations = &mut frames[k].rotations;
            let in_space = rotations[knee] * roll * rotations[knee].conjugate();
            rotations[hip] *= roll;
            rotations[knee] *= roll;
            // A foot that spun with its leg now points backwards.
            if (rotations[ankle] * Vec3::Z).dot(rotations[knee] * Vec3::Z) < BACKWARDS {
                for joint in std::iter::once(ankle).chain(toes) {
                    rotations[joint] = in_space * rotations[joint];
                }
            }
        }
    }
}

/// Radians by which one frame is turned from another about an axis of theirs, by a swing-twist decomposition.
fn twist(axis: Vec3, from: Quat, to: Quat) -> f32 {
    let turn = from.conjugate() * to;
    2.0 * libm::atan2f(turn.xyz().dot(axis) * turn.w.signum(), turn.w.abs())
}

/// A capture with too few markers on a foot can roll it, and turn its toes, in ways that no foot goes.
fn limit_foot(figure: &Figure, side: Side, stance: &mut Stance) {
    /// Radians: the most that a foot rolls either way, and that its toes bend up and down.
    const ROLL: f32 = 0.4;
    const TOES: [f32; 2] = [-1.0, 0.15];
    let [_, knee, ankle] = figure.leg(side);
    let foot = stance.rotations[ankle];
    let roll = twist(Vec3::Z, stance.rotations[knee], foot);
    // Past a quarter turn the markers have been swapped. Folding the angle back leaves no jump at half a turn.
    let folded = libm::asinf(libm::sinf(roll));
    stance.rotations[ankle] *= Quat::from_rotation_z(folded.clamp(-ROLL, ROLL) - roll);
    if let Some(toes) = figure.get(Bone::Toes(side)) {
        let pitch = twist(Vec3::X, foot, stance.rotations[toes]).clamp(TOES[0], TOES[1]);
        stance.rotations[toes] = stance.rotations[ankle] * Quat::from_rotation_x(pitch);
    }
}
