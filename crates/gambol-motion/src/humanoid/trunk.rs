//! Finds the hips, the spine, the neck and the head between limbs that are already known.

use super::by_name::Names;
use super::by_shape::Branches;
use super::{Bone, Humanoid, Side};
use crate::Rig;

/// The farthest that the hips may be from the middle of the hip joints, in lengths of the trunk.
const HIPS_FROM_SEAT: f32 = 0.6;
const PELVIS: &[&str] = &["hips", "hip", "pelvis"];

pub(super) fn find(rig: &Rig, names: &Names, branches: &Branches, body: &mut Humanoid) -> Option<()> {
    let both = |bone: fn(Side) -> Bone| Some([body.get(bone(Side::Left))?, body.get(bone(Side::Right))?]);
    let arms = both(Bone::UpperArm)?;
    let legs = both(Bone::UpperLeg)?;
    let middle = |[a, b]: [usize; 2]| rig.position(a).midpoint(rig.position(b));
    let seat = middle(legs);
    let collar = middle(arms);
    let arms_fork = rig.bone_of(rig.common_ancestor(arms[0], arms[1])?);
    let rise = |node: usize| (rig.position(node) - collar).dot((collar - seat).normalize_or_zero());

    let is_in_limb = |node: usize| body.bones().any(|(_, bone)| bone == node || rig.is_above(bone, node));
    let is_past_the_arms = |node| rig.is_above(arms_fork, node) && !is_in_limb(node) && !rig.is_above(node, arms[0]);
    // Rigify hangs the limbs from its controls, and the spine that moves the skin from its root.
    let is_on_another_branch =
        |node: usize| rig.has_skin(node) && rise(node) > 0.0 && !is_in_limb(node) && !rig.is_above(node, arms[0]);
    let named_heads = [names.head(is_past_the_arms), names.head(is_on_another_branch)];
    let named_head = named_heads.into_iter().flatten().min_by_key(|&head| !rig.moves_mesh[head]);
    let head = named_head.or_else(|| head_by_shape(rig, branches, arms_fork, is_past_the_arms, rise));

    let mut path: Vec<usize> = rig.lineage(head.unwrap_or(arms_fork)).filter(|&node| !rig.is_helper(node)).collect();
    path.reverse();
    let carries = |node: usize, limbs: [usize; 2]| limbs.iter().all(|&limb| rig.is_above(node, limb));
    let from_seat = |node: usize| rig.position(node).distance(seat);
    let is_near_seat = |node: usize| from_seat(node) < HIPS_FROM_SEAT * seat.distance(collar);
    let is_pelvis = |&node: &usize| names.is(node, None, PELVIS) && is_near_seat(node);
    let legs_fork = path.iter().rposition(|&node| carries(node, legs));
    // MikuMikuDance's pelvis is no ancestor of the spine, but its sibling.
    let split_pelvis = rig.lineage(legs[0]).find(|node| is_pelvis(node) && carries(*node, legs));
    let split_pelvis = split_pelvis.filter(|_| !path.iter().any(is_pelvis));
    let (hips, first_above) = match split_pelvis.zip(legs_fork) {
        Some((pelvis, fork)) => (pelvis, fork + 1),
        None => {
            // Where the limbs hang from a root on the floor, as in a rig stripped of its controls, position decides.
            let nearest = || (0..path.len()).min_by(|&a, &b| from_seat(path[a]).total_cmp(&from_seat(path[b])));
            let fork = legs_fork.filter(|&k| is_near_seat(path[k])).or_else(nearest)?;
            let pelvis = path[..=fork].iter().rposition(is_pelvis).unwrap_or(fork);
            // Biped hangs the thighs from the first bone of the spine.
            let first_spine = (pelvis + 1..=fork).find(|&k| names.is(path[k], None, &["spine"]));
            (path[pelvis], first_spine.unwrap_or(fork + 1))
        }
    };

    let above = &path[first_above..path.len() - usize::from(head.is_some() && path.len() > first_above)];
    let is_spine = |&node: &usize| {
        let by_place = if above.contains(&arms_fork) || rig.is_above(hips, arms_fork) {
            carries(node, arms)
        } else {
            rise(node) < 0.0
        };
        by_place && !names.is(node, None, &["neck"])
    };
    let (spine, neck) = above.split_at(above.iter().take_while(|node| is_spine(node)).count());
    body.spine = spine.to_vec();
    body.neck = neck.to_vec();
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
    } else if chain.len() > 1 && chain.last().is_some_and(|&tip| !rig.has_skin(tip)) {
        chain.pop();
    }
    chain.last().copied()
}
