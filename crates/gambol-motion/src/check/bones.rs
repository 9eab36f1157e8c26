//! Bones that change their length, and limbs that a retargeted motion never reached.

use gambol_scene::Trs;

use super::{Finding, Kind, Observed, degrees_between};
use crate::humanoid::{Bone, Side};
use crate::retarget::series::runs;

/// The share of its length by which a bone may change.
const STRETCH: f32 = 0.03;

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
    let judge = |(from, to): (usize, usize)| {
        let rest = motion.upright.transform_vector3(motion.rig.position(to) - motion.rig.position(from)).length();
        let change = |frame: usize| motion.position(frame, from).distance(motion.position(frame, to)) / rest - 1.0;
        let changes: Vec<f32> = (0..motion.worlds.len()).filter(|_| rest > 0.05 * motion.leg).map(change).collect();
        let spans = runs(changes.iter().map(|change| change.abs() > STRETCH), 1);
        let amount = 100.0 * changes.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
        let text =
            format!("is up to {:.0}% {} than at rest", amount.abs(), if amount > 0.0 { "longer" } else { "shorter" });
        Some(Finding {
            kind: Kind::BoneStretch,
            node: Some(from),
            frames: spans.first()?.start..spans.last()?.end,
            amount,
            text,
        })
    };
    bones.into_iter().filter_map(judge).collect()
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
    let is_lively = bones.iter().filter(|&&(.., range)| range > 10.0).count() >= 4;
    let text = || "never leaves its rest pose while the other limbs move".to_owned();
    let still = bones.iter().filter(|&&(_, from_rest, _)| is_lively && from_rest < 0.02);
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
