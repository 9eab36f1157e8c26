//! Jumps in a motion: from one frame to the next, and from its end to its start.

use std::ops::Range;

use gambol_scene::Aabb;
use glam::Vec3;

use super::names::word_among;
use super::{Finding, Kind, Observed, degrees_between};
use crate::mocap::JointData;
use crate::mocap::rigid::{rotation_vector, swing};
use crate::retarget::performance::frames_before_jump;

/// Degrees, and leg lengths, that a joint may jump in a frame whatever happens around it.
const POP: (f32, f32) = (20.0, 0.08);
/// Metres that are no jump even for a skeleton with no size.
const LEAST_JUMP: f32 = 0.002;
/// How many times the changes around it a step must be to be a jump, and not a fast move.
const SUDDEN: f32 = 4.0;
/// Degrees between the ends of a loop that go unnoticed, beyond a frame's own movement.
const SEAM: f32 = 5.0;
/// Degrees through which a joint must turn to count as moving.
const MOVING: f32 = 2.0;
/// A joint ends as it began if the gap is under this share of its range.
const CLOSED: f32 = 0.01;

/// The frames either side of each jump, and its size. A jump is a step that the steps around it do not lead
/// up to or away from, or two such steps, there and back.
fn jumps(steps: &[Vec3], least: f32) -> impl Iterator<Item = (Range<usize>, f32)> + '_ {
    let jump = move |k: usize, length: usize| {
        let own = steps.get(k..k + length)?;
        let before = steps[..k].iter().rev().take(2);
        let around: Vec<Vec3> = before.chain(steps[k + length..].iter().take(2)).copied().collect();
        let usual = around.iter().sum::<Vec3>() / around.len() as f32;
        let unrest = around.iter().map(|step| 2.0 * step.distance(usual)).fold(0.5 * usual.length(), f32::max);
        let size = own.iter().map(|step| step.distance(usual)).fold(f32::MAX, f32::min);
        let returns = length == 1 || (own[0] + own[1] - 2.0 * usual).length() < 0.5 * size;
        let is_faster = own.iter().any(|step| step.length() > usual.length());
        (around.len() >= 2 && returns && is_faster && size > least.max(SUDDEN * unrest / length as f32))
            .then_some((k..k + length + 1, size))
    };
    (0..steps.len()).filter_map(move |k| jump(k, 1).or_else(|| jump(k, 2)))
}

/// Each frame's turn to the next, as an axis times degrees.
fn turning(motion: &Observed, node: usize) -> Vec<Vec3> {
    motion
        .turns(node)
        .windows(2)
        .map(|pair| rotation_vector(pair[1] * pair[0].inverse()).map(f32::to_degrees))
        .collect()
}

/// Whether several joints jump at once after the first frame.
pub(super) fn opens_with_calibration(motion: &Observed) -> bool {
    several_jump_first(motion.joints.iter().map(|&node| turning(motion, node)))
}

fn several_jump_first(turnings: impl Iterator<Item = Vec<Vec3>>) -> bool {
    let jumps_first = |steps: &Vec<Vec3>| jumps(steps, POP.0 / 2.0).next().is_some_and(|(frames, _)| frames == (0..2));
    turnings.filter(jumps_first).count() >= 3
}

/// How many frames of a calibration pose some joints' paths open with: by the test that retargeting makes, or else by
/// the one above, on the directions of the bones.
pub fn calibration_frames(data: &JointData) -> usize {
    /// Neither test looks further than this many frames.
    const OPENING: usize = 10;
    let paths = &data.paths;
    let count = paths[0].len().min(OPENING);
    if count < 2 {
        return 0;
    }
    // Half of a body's extent is about a leg's length, and needs no names.
    let leg = 0.5 * Aabb::of(paths.iter().map(|path| path[count - 1])).size().length();
    let step = |k: usize| paths.iter().map(|path| path[k].distance(path[k + 1])).sum::<f32>() / paths.len() as f32;
    let leaping = if leg.is_normal() { frames_before_jump(count, |k| step(k) / leg) } else { 0 };
    let turning = |(path, parent): (&Vec<Vec3>, &Option<usize>)| {
        let above = &paths[(*parent)?];
        let bones: Vec<Vec3> = (0..count).map(|k| path[k] - above[k]).collect();
        let turn = |[from, to]: &[Vec3; 2]| rotation_vector(swing(*from, *to)).map(f32::to_degrees);
        bones.iter().all(|bone| bone.length() > LEAST_JUMP).then(|| bones.array_windows().map(turn).collect())
    };
    leaping.max(usize::from(several_jump_first(paths.iter().zip(&data.parents).filter_map(turning))))
}

pub(super) fn pops(motion: &Observed) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &node in &motion.joints {
        let pop = |frames, amount, text| Finding { kind: Kind::Pop, node: Some(node), frames, amount, text };
        let steps = turning(motion, node);
        findings.extend(
            jumps(&steps, POP.0).map(|(frames, turn)| pop(frames, turn, format!("turns {turn:.0}° in one frame"))),
        );
        if motion.parent(node).is_none() {
            let steps: Vec<Vec3> =
                (1..motion.worlds.len()).map(|f| motion.position(f, node) - motion.position(f - 1, node)).collect();
            let found = jumps(&steps, (POP.1 * motion.leg).max(LEAST_JUMP));
            findings.extend(
                found.map(|(frames, step)| pop(frames, step, format!("moves {:.1} cm in one frame", step * 100.0))),
            );
        }
    }
    findings
}

/// A clip is taken to loop if its name says so, or if most of its moving joints end exactly as they began.
pub(super) fn seam(motion: &Observed, loops: bool) -> Option<Finding> {
    let last = motion.worlds.len() - 1;
    let ends = motion.joints.iter().map(|&node| {
        let turns = motion.turns(node);
        let between = |a: usize, b: usize| degrees_between(turns[a], turns[b]);
        let range = (0..=last).map(|frame| between(0, frame)).fold(0.0, f32::max);
        (node, between(0, last), between(0, 1).max(between(last - 1, last)), range)
    });
    let moving: Vec<_> = ends.filter(|&(.., range)| range > MOVING).collect();
    let closed = moving.iter().filter(|&&(_, gap, _, range)| gap < CLOSED * range).count();
    let is_loop = loops
        || word_among(&motion.name, &["loop", "cycle"]).is_some()
        || closed >= 2 && 3 * closed >= 2 * moving.len();
    let open = moving.into_iter().filter(|&(_, gap, step, _)| is_loop && gap > SEAM + 1.5 * step);
    let (node, amount, ..) = open.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let text = format!("ends {amount:.0}° from where it starts, in a clip that loops");
    Some(Finding { kind: Kind::LoopSeam, node: Some(node), frames: last..last + 1, amount, text })
}
