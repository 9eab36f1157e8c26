//! Bones that change their length, and limbs that a retargeted motion never reached.

use std::ops::Range;

use gambol_scene::Trs;
use glam::Vec3;

use super::{Finding, Kind, Observed, degrees_between, spells};
use crate::humanoid::{Bone, Side};
use crate::retarget::series::{quantile, runs};

/// The share of its length by which a limb's bone may change, and any other bone of joint data.
const STRETCH: f32 = 0.03;
const TRUNK_STRETCH: f32 = 0.2;
/// Bones under this many leg lengths are not judged: a small error is a large share of them.
const SHORTEST: f32 = 0.05;
/// Degrees through which a limb that moves freely turns, and within which one that was left behind stays.
const LIVELY: f32 = 10.0;
const STILL: f32 = 0.02;

/// Of a humanoid only the limbs are judged: animators slide hips, spines and shoulders on purpose.
pub(super) fn stretched(motion: &Observed) -> Vec<Finding> {
    let bones: Vec<(usize, usize)> = match motion.body {
        Some(body) => {
            let limbs = Side::BOTH.into_iter().flat_map(|side| [body.arm(side), body.leg(side)]);
            limbs.flat_map(|[root, middle, end]| [(root, middle), (middle, end)]).collect()
        }
        None => {
            let pairs = motion.joints.iter().filter_map(|&node| Some((motion.parent(node)?, node)));
            pairs.filter(|&(parent, _)| motion.parent(parent).is_some()).collect()
        }
    };
    // In data, the other bones count too, but a tracker's points on the trunk are no joints, and move apart as it bends.
    let others = motion.measured.iter().filter_map(|&(node, parent)| Some((parent?, node)));
    let others = others.filter(|bone| !bones.contains(bone)).map(|bone| (bone, TRUNK_STRETCH));
    let judge = |((from, to), allowed): ((usize, usize), f32)| {
        let path = path(motion, from, to);
        let rest = match motion.measured.is_empty() {
            true => length(&path, |node| motion.upright.transform_point3(motion.rig.position(node))),
            false => usual_length(motion, from, to),
        };
        let change = |frame: usize| length(&path, |node| motion.position(frame, node)) / rest - 1.0;
        let changes: Vec<f32> = (0..motion.worlds.len()).filter(|_| rest > SHORTEST * motion.leg).map(change).collect();
        let usual = if motion.measured.is_empty() { "at rest" } else { "usual" };
        let finding = |(frames, how_often): (Range<usize>, String)| {
            let amount = 100.0 * changes[frames.clone()].iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
            let way = if amount > 0.0 { "longer" } else { "shorter" };
            let text = format!("is up to {:.0}% {way} than {usual}{how_often}", amount.abs());
            Some(Finding { kind: Kind::BoneStretch, node: Some(from), frames, amount, text })
        };
        let faulty = runs(changes.iter().map(|change| change.abs() > allowed), 1);
        spells(motion, faulty).into_iter().filter_map(finding).collect::<Vec<_>>()
    };
    bones.iter().map(|&bone| (bone, STRETCH)).chain(others).flat_map(judge).collect()
}

/// The nodes along which a bone is measured. There may be joints between its two ends, such as one that has no skin,
/// and a bend there shortens the straight line, though no bone.
fn path(motion: &Observed, from: usize, to: usize) -> Vec<usize> {
    let rig = motion.rig;
    if !motion.measured.is_empty() || !rig.is_above(from, to) {
        return vec![to, from];
    }
    // Within a humanoid's limb, a node that has no skin is a control, and may move off the bone.
    let between = rig.lineage(to).skip(1).take_while(|&node| node != from);
    let between = between.filter(|&node| motion.body.is_none() || rig.deforms[node]);
    [to].into_iter().chain(between).chain([from]).collect()
}

fn length(path: &[usize], position: impl Fn(usize) -> Vec3) -> f32 {
    path.array_windows().map(|&[a, b]| position(a).distance(position(b))).sum()
}

/// Data has no rest pose, so a bone's length there is its median.
fn usual_length(motion: &Observed, from: usize, to: usize) -> f32 {
    let length = |frame: usize| motion.position(frame, from).distance(motion.position(frame, to));
    quantile((0..motion.worlds.len()).map(length), 0.5)
}

/// A thigh, shin, upper arm or forearm that never leaves its rest pose while most of the others move freely.
pub(super) fn left_behind(motion: &Observed) -> Vec<Finding> {
    let Some(body) = motion.body else { return Vec::new() };
    let limbs = [Bone::UpperArm, Bone::LowerArm, Bone::UpperLeg, Bone::LowerLeg];
    let measure = |node: usize| {
        let rotation = |node: usize| Trs::nearest(&motion.rig.rest.worlds[node]).rotation;
        let rest = motion.parent(node).map(rotation).unwrap_or_default().inverse() * rotation(node);
        let turns = motion.turns(node);
        let furthest = |from| turns.iter().map(|&turn| degrees_between(from, turn)).fold(0.0, f32::max);
        (node, furthest(rest), furthest(turns[0]))
    };
    let bones: Vec<_> =
        limbs.into_iter().flat_map(|bone| Side::BOTH.map(|side| measure(body.required(bone(side))))).collect();
    let is_lively = bones.iter().filter(|&&(.., range)| range > LIVELY).count() >= 4;
    let text = || "never leaves its rest pose while the other limbs move".to_owned();
    let still = bones.iter().filter(|&&(_, from_rest, _)| is_lively && from_rest < STILL);
    still
        .map(|&(node, ..)| Finding {
            kind: Kind::UnmappedBone,
            node: Some(node),
            frames: 0..0,
            amount: 1.0,
            text: text(),
        })
        .collect()
}
