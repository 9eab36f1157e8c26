//! Maps a bare skeleton that does not stand at rest, as a capture's whose zero pose has every bone along one axis.
//!
//! No one frame can be trusted: the animal may never stand still, and its toes, which had no markers, point anywhere.
//! So the frames only vote on which four chains are legs. Each is then divided by its bones' lengths, which are the
//! same on both sides and in every clip. The standing pose is a mean of the frames that come nearest to standing.

use std::collections::BTreeMap;

use gambol_scene::{Clip, Trs};
use glam::{Affine3A, Quat, Vec3, Vec4};

use super::Quadruped;
use super::performance::centre;
use super::shape::{LONG_BONES, Leg, Search, uprightings};
use crate::Rig;

/// Frames that are looked at, spread over the clip, and one in how many of them votes.
const SAMPLES: usize = 120;
const VOTE_EVERY: usize = 5;
/// The share of them that a standing pose is the mean of.
const STANDING_SHARE: f32 = 0.2;
/// A bone at the top of a leg that is shorter than this share of the next is a collarbone or a pelvis.
const GIRDLE: f32 = 0.6;
/// The paw is the first bone that is shorter than this share of the leg above it.
const PAW: f32 = 0.18;
/// A bone that is shorter than this share of its chain is only a second joint in one place.
const NO_LENGTH: f32 = 0.01;

/// Each node's transform to the world, at `count` times that are spread evenly over a clip.
pub(super) fn sampled(rig: &Rig, clip: &Clip, count: usize) -> Vec<Vec<Affine3A>> {
    let bound = rig.hierarchy.bind(clip);
    let mut pose = rig.rest.clone();
    let frame = |k: usize| {
        bound.sample(clip.duration * (k as f64 + 0.5) / count as f64, &mut pose);
        rig.hierarchy.update(&mut pose);
        pose.worlds.clone()
    };
    (0..count).map(frame).collect()
}

/// Nothing if the rig has a mesh, or is on four legs in no frame.
pub(super) fn find(rig: &Rig, clip: &Clip, axes_unknown: bool) -> Option<Quadruped> {
    if !Search::new(rig, &rig.rest.worlds, Quat::IDENTITY).is_bare() {
        return None;
    }
    let frames = sampled(rig, clip, SAMPLES);
    let elected = uprightings(axes_unknown).filter_map(|up| Some((up, elect_legs(rig, &frames, up)?)));
    // Of equals the first is wanted, and `max_by_key` gives the last.
    let (up, (tops, _)) = elected.min_by_key(|(_, (_, votes))| std::cmp::Reverse(*votes))?;
    let first = Search::new(rig, &frames[0], up);
    let [a, b, c, d] = tops.map(|top| Limb::below(&first, top));
    let limbs = [a?, b?, c?, d?];

    let standing = standing_pose(rig, &frames, up, &limbs);
    let mut search = Search::new(rig, &standing, up);
    search.is_averaged = true;
    let legs = limbs.each_ref().map(|limb| limb.leg(&search));
    search.with_legs(legs, limbs.each_ref().map(|limb| limb.tip))
}

/// The first node of each leg, twins together, as most frames have them; and how many votes that had.
fn elect_legs(rig: &Rig, frames: &[Vec<Affine3A>], up: Quat) -> Option<([usize; 4], usize)> {
    let mut votes: BTreeMap<[[usize; 2]; 2], usize> = BTreeMap::new();
    for worlds in frames.iter().step_by(VOTE_EVERY) {
        let mut search = Search::new(rig, worlds, up);
        // A toe that points up or down hides a foot, so each frame votes again without the tips of its chains.
        for _ in 0..2 {
            if let Some(pairs) = search.feet() {
                let mut tops = pairs.map(|[one, other]| {
                    let top = |(end, twin)| search.branch(end, twin).first().copied().unwrap_or(end);
                    let [one, other] = [(one, other), (other, one)].map(top);
                    [one.min(other), one.max(other)]
                });
                tops.sort_unstable();
                *votes.entry(tops).or_default() += 1;
            }
            let is_tip = |node: usize| search.children(node).all(|child| search.at(child) == search.at(node));
            search.is_bone = (0..worlds.len()).map(|node| search.is_bone[node] && !is_tip(node)).collect();
        }
    }
    let ([[a, b], [c, d]], count) = votes.into_iter().max_by_key(|&(_, count)| count)?;
    Some(([a, b, c, d], count))
}

/// A leg, as its bones' lengths divide it.
struct Limb {
    fork: usize,
    /// The long bones.
    bones: Vec<usize>,
    paw: Option<usize>,
    /// The joint that it stands on, at the end of its paw or else of its last bone. Toes beyond that are left out.
    tip: usize,
}

impl Limb {
    /// Nothing if no bone below `top` has a length.
    fn below(search: &Search, top: usize) -> Option<Self> {
        let chain = longest_chain(search, top);
        let least = NO_LENGTH * search.length(&chain);
        // Each bone is its own joint and the next.
        let mut bones: Vec<&[usize]> = chain.windows(2).filter(|bone| search.length(bone) > least).collect();
        if bones.len() > 2 && search.length(bones[0]) < GIRDLE * search.length(bones[1]) {
            bones.remove(0);
        }
        let above = |k: usize| bones[..k].iter().map(|bone| search.length(bone)).sum::<f32>();
        let paw = (2..bones.len()).find(|&k| search.length(bones[k]) < PAW * above(k));
        let long = &bones[..paw.unwrap_or(bones.len())];
        Some(Self {
            fork: search.lineage(top).nth(1)?,
            bones: long[usize::from(long.len() > LONG_BONES)..].iter().map(|bone| bone[0]).collect(),
            paw: paw.map(|k| bones[k][0]),
            tip: paw.map(|k| &bones[k]).or(long.last())?[1],
        })
    }

    fn leg(&self, standing: &Search) -> Leg {
        let carrier = self.paw.unwrap_or(self.bones[self.bones.len() - 1]);
        Leg {
            fork: self.fork,
            bones: self.bones.clone(),
            paw: self.paw.into_iter().collect(),
            is_loose: false,
            sole: (carrier, standing.at(self.tip)),
        }
    }
}

/// From `top` to the end that is furthest from it along the bones.
fn longest_chain(search: &Search, top: usize) -> Vec<usize> {
    let mut longest = Vec::new();
    let mut pending = vec![top];
    while let Some(node) = pending.pop() {
        pending.extend(search.children(node));
        let mut chain: Vec<usize> = search.lineage(node).take_while(|&above| above >= top).collect();
        chain.reverse();
        if search.length(&chain) > search.length(&longest) {
            longest = chain;
        }
    }
    longest
}

/// The mean pose, where the clip starts and facing as it does there. Each leg's is taken over the frames in which that
/// leg stands best, since in a gait they take turns, and the body's over those in which all four do.
fn standing_pose(rig: &Rig, frames: &[Vec<Affine3A>], up: Quat, limbs: &[Limb; 4]) -> Vec<Affine3A> {
    let at = |frame: usize, node: usize| up * Vec3::from(frames[frame][node].translation);
    let hips = |frame: usize| limbs.each_ref().map(|limb| at(frame, limb.bones[0]));
    let heading = |frame: usize| {
        let [a, b, c, d] = hips(frame);
        let along = a + b - c - d;
        up.conjugate() * Quat::from_rotation_y(libm::atan2f(along.x, along.z)) * up
    };
    // A leg stands well if its foot is low, and far and straight below its hip.
    let cost = |limb: &Limb, frame: usize| {
        let foot = at(frame, limb.tip);
        let to_hip = at(frame, limb.bones[0]) - foot;
        foot.y + (foot.y - to_hip.y) + to_hip.with_y(0.0).length()
    };
    let best = |limbs: &[Limb]| {
        let total = |frame: usize| limbs.iter().map(|limb| cost(limb, frame)).sum::<f32>();
        let mut order: Vec<usize> = (0..frames.len()).collect();
        order.sort_by(|&a, &b| total(a).total_cmp(&total(b)));
        order.truncate((STANDING_SHARE * frames.len() as f32) as usize);
        order
    };
    let of_body = best(limbs);
    let of_legs = limbs.each_ref().map(|limb| best(std::slice::from_ref(limb)));

    let mut standing: Vec<Affine3A> = Vec::new();
    for node in 0..rig.hierarchy.len() {
        let leg = limbs.iter().position(|limb| rig.hierarchy.subtree(limb.bones[0]).contains(&node));
        let chosen = leg.map_or(&of_body, |leg| &of_legs[leg]);
        let turned = |&frame: &usize| heading(frame).conjugate() * Trs::nearest(&frames[frame][node]).rotation;
        let mut own = Trs::nearest(&frames[chosen[0]][node]);
        own.rotation = heading(0) * mean_rotation(chosen.iter().map(turned));
        if let Some(parent) = rig.hierarchy.parent(node) {
            let offset = frames[chosen[0]][parent].inverse().transform_point3(own.translation);
            own.translation = standing[parent].transform_point3(offset);
        }
        standing.push(Affine3A::from_scale_rotation_translation(own.scale, own.rotation, own.translation));
    }
    let middle = |pose: &[Affine3A]| centre(limbs.each_ref().map(|limb| pose[limb.bones[0]].translation.into()));
    let to_start = Affine3A::from_translation(middle(&frames[0]) - middle(&standing));
    standing.into_iter().map(|world| to_start * world).collect()
}

/// The normalised sum of quaternions in one hemisphere, which is near their true mean while they are near each other.
fn mean_rotation(rotations: impl Iterator<Item = Quat>) -> Quat {
    let sum = rotations.map(Vec4::from).fold(Vec4::ZERO, |sum, next| sum + next * sum.dot(next).signum());
    sum.try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4)
}
