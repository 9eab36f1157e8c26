//! Which of the performer's bones each of the character's takes its turn from.

use glam::{Affine3A, Quat, Vec3};

use super::Quadruped;
use super::shape::Leg;

/// In matching the bones of two legs, a radian of slant counts as this much of the leg's height. It keeps a bone that
/// slants back from being matched with one that slants forwards, which would fold the leg the wrong way.
const SLANT: f32 = 0.4;

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// A share of the way from one bone's turn to another's.
    Between(usize, usize, f32),
    /// The turn of the trunk as a whole.
    Trunk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Spine,
    /// The neck or the tail.
    Appendage,
    Leg,
    Paw,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Counterpart {
    pub node: usize,
    pub part: Part,
    pub source: Source,
}

/// In the order of the spine, the neck, the tail and the legs, so each comes after those that carry it.
pub(super) fn find(character: &Quadruped, performer: &Quadruped) -> Vec<Counterpart> {
    let mut found = Vec::new();
    let theirs = along_spine(performer);
    let ours = along_spine(character);
    for &node in &character.spine {
        let place = ours.iter().find(|it| it.0 == node).map(|it| it.1);
        let source = place.and_then(|place| sample(&theirs, place)).unwrap_or(Source::Trunk);
        found.push(Counterpart { node, part: Part::Spine, source });
    }
    for (ours, theirs) in [(&character.neck, &performer.neck), (&character.tail, &performer.tail)] {
        let theirs = along_chain(performer, theirs);
        for (node, place) in along_chain(character, ours) {
            found.extend(sample(&theirs, place).map(|source| Counterpart { node, part: Part::Appendage, source }));
        }
    }
    for (ours, theirs) in character.legs.iter().zip(&performer.legs) {
        let candidates = slants(performer, theirs);
        for (node, height, slant) in slants(character, ours) {
            let cost = |it: &&(usize, f32, f32)| (it.1 - height).abs() + SLANT * (it.2 - slant).abs();
            let best = candidates.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
            found.extend(best.map(|best| Counterpart {
                node,
                part: Part::Leg,
                source: Source::Between(best.0, best.0, 0.0),
            }));
        }
        // A performer with no paw says nothing of one, which then stays as level as the trunk.
        let sole = theirs.sole.0;
        let source = if theirs.paw.contains(&sole) { Source::Between(sole, sole, 0.0) } else { Source::Trunk };
        found.extend(ours.paw.first().map(|&node| Counterpart { node, part: Part::Paw, source }));
    }
    found
}

impl Source {
    /// `pose` is the performer's, in its own space.
    pub fn turn(self, performer: &Quadruped, pose: &[Affine3A]) -> Quat {
        match self {
            Self::Between(from, to, share) => performer.turn(from, pose).slerp(performer.turn(to, pose), share),
            Self::Trunk => {
                trunk_frame(performer.hips(pose)) * trunk_frame(performer.hips(&performer.standing)).conjugate()
            }
        }
    }

    pub fn nodes(self) -> Vec<usize> {
        match self {
            Self::Between(from, to, _) => vec![from, to],
            Self::Trunk => Vec::new(),
        }
    }
}

fn trunk_frame([front_left, front_right, hind_left, hind_right]: [Vec3; 4]) -> Quat {
    let forward = (front_left + front_right - hind_left - hind_right).normalize_or(Vec3::Z);
    let left = (front_left + hind_left - front_right - hind_right).reject_from_normalized(forward);
    let left = left.normalize_or(forward.any_orthonormal_vector());
    Quat::from_rotation_axes(left, forward.cross(left), forward).normalize()
}

/// The bones of the back, each with its place from 0 at the hips to 1 at the shoulders, in that order. A node that
/// carries both girdles, or the whole back, has no one place.
fn along_spine(animal: &Quadruped) -> Vec<(usize, f32)> {
    let [front, _, hind, _] = animal.hips(&animal.standing).map(|hip| hip.z);
    let forks = [animal.legs[2].fork, animal.legs[0].fork];
    let first = forks[0].min(forks[1]);
    let place = |node: usize| match node {
        _ if node == forks[0] => 0.0,
        _ if node == forks[1] => 1.0,
        _ => ((animal.position(node).z - hind) / (front - hind)).clamp(0.01, 0.99),
    };
    let bones = animal.spine.iter().filter(|&&node| node > first || node == first && forks[0] != forks[1]);
    let mut bones: Vec<(usize, f32)> = bones.map(|&node| (node, place(node))).collect();
    bones.sort_by(|a, b| a.1.total_cmp(&b.1));
    bones
}

/// Each bone with its share of the way along the chain, which is 1 for the last.
fn along_chain(animal: &Quadruped, chain: &[usize]) -> Vec<(usize, f32)> {
    let mut way = 0.0;
    let mut bones = Vec::new();
    for (k, &node) in chain.iter().enumerate() {
        way += animal.position(node).distance(animal.position(chain[k.saturating_sub(1)]));
        bones.push((node, way));
    }
    bones.into_iter().map(|(node, at)| (node, if way > 0.0 { at / way } else { 1.0 })).collect()
}

fn sample(bones: &[(usize, f32)], place: f32) -> Option<Source> {
    let after = bones.partition_point(|bone| bone.1 < place).min(bones.len().checked_sub(1)?);
    let [from, to] = [bones[after.saturating_sub(1)], bones[after]];
    let share = if to.1 > from.1 { ((place - from.1) / (to.1 - from.1)).clamp(0.0, 1.0) } else { 1.0 };
    Some(Source::Between(from.0, to.0, share))
}

/// Each bone with the height of its middle, as a share of the leg's, and the radians by which it slants forwards.
fn slants(animal: &Quadruped, leg: &Leg) -> Vec<(usize, f32, f32)> {
    let ankle = leg.paw.first().map_or(leg.sole.1, |&ankle| animal.position(ankle));
    let ends = leg.bones[1..].iter().map(|&node| animal.position(node)).chain([ankle]);
    let measure = |(&node, end): (&usize, Vec3)| {
        let start = animal.position(node);
        (node, start.midpoint(end).y / animal.height(leg), libm::atan2f(end.z - start.z, start.y - end.y))
    };
    leg.bones.iter().zip(ends).map(measure).collect()
}
