//! Finds the hips, the spine, the neck and the head between limbs that are already known.

use super::by_name::Names;
use super::by_shape::Branches;
use super::{Bone, Humanoid, Side};
use crate::Rig;

pub(super) fn find(rig: &Rig, names: &Names, branches: &Branches, body: &mut Humanoid) -> Option<()> {
    let both = |bone: fn(Side) -> Bone| Some([body.get(bone(Side::Left))?, body.get(bone(Side::Right))?]);
    let (arms, legs) = (both(Bone::UpperArm)?, both(Bone::UpperLeg)?);
    let middle = |[a, b]: [usize; 2]| rig.position(a).midpoint(rig.position(b));
    let (seat, collar) = (middle(legs), middle(arms));
    let arms_fork = rig.common_ancestor(arms[0], arms[1])?;
    let is_in_limb = |node: usize| body.bones().any(|(_, bone)| bone == node || rig.is_above(bone, node));
    let is_past_the_arms = |node| rig.is_above(arms_fork, node) && !is_in_limb(node) && !rig.is_above(node, arms[0]);
    let head = names.head(is_past_the_arms).or_else(|| {
        let rise = |node: usize| (rig.position(node) - collar).dot((collar - seat).normalize_or_zero());
        head_by_shape(rig, branches, arms_fork, is_past_the_arms, rise)
    });

    let mut path: Vec<usize> = rig.lineage(head.unwrap_or(arms_fork)).collect();
    path.reverse();
    let carries = |node: usize, limbs: [usize; 2]| limbs.iter().all(|&limb| rig.is_above(node, limb));
    let (from_seat, trunk_length) = (|k: &usize| rig.position(path[*k]).distance(seat), seat.distance(collar));
    // Where the limbs hang from a root on the floor, as in a rig stripped of its controls, position decides.
    let fork = path.iter().rposition(|&node| carries(node, legs)).filter(|k| from_seat(k) < 0.6 * trunk_length);
    let fork = fork.or_else(|| (0..path.len()).min_by(|a, b| from_seat(a).total_cmp(&from_seat(b))))?;
    let is_pelvis =
        |k: &usize| names.is(path[*k], None, &["hips", "hip", "pelvis"]) && from_seat(k) < 0.6 * trunk_length;
    let hips = path[(0..=fork).rev().find(is_pelvis).unwrap_or(fork)];

    let above = &path[fork + 1..path.len() - usize::from(head.is_some() && path.len() > fork + 1)];
    let is_spine = |&node: &usize| {
        let is_below_collar = (rig.position(node) - collar).dot(collar - seat) < 0.0;
        let by_place = if rig.is_above(hips, arms_fork) { carries(node, arms) } else { is_below_collar };
        by_place && !names.is(node, None, &["neck"])
    };
    let (spine, neck) = above.split_at(above.iter().take_while(|node| is_spine(node)).count());
    (body.spine, body.neck) = (spine.to_vec(), neck.to_vec());
    body.set(Bone::Hips, Some(hips));
    body.set(Bone::Head, head.filter(|&head| head != hips));
    Some(())
}

/// The last joint of the highest branch from the chest, before it ends in a tip or fans out into a face.
fn head_by_shape(
    rig: &Rig,
    branches: &Branches,
    chest: usize,
    allowed: impl Fn(usize) -> bool,
    rise: impl Fn(usize) -> f32,
) -> Option<usize> {
    let chains =
        branches.children(chest).into_iter().filter(|child| allowed(child.1)).map(|child| branches.chain(child.1));
    let height = |chain: &[usize]| chain.iter().map(|&node| rise(node)).fold(f32::MIN, f32::max);
    let mut chain = chains.max_by(|a, b| height(a).total_cmp(&height(b)))?;
    if let Some(face) = chain.iter().position(|&node| branches.children(node).len() > 1) {
        chain.truncate(face + 1);
    } else if chain.len() > 1 && chain.last().is_some_and(|&tip| !rig.deforms[tip]) {
        chain.pop();
    }
    chain.last().copied()
}
