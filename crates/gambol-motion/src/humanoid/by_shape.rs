//! Finds limbs from a skeleton's shape alone: two pairs of matching branches, the arms farther from
//! the root than the legs, each cut into bones by how well they fit human proportions.

use std::ops::Range;

use gambol_scene::Aabb;
use glam::Vec3;

use super::names::Name;
use super::{Bone, Humanoid, Side};
use crate::Rig;
use crate::retarget::sole::vertices_below;

/// No limb has more joints than this, which also bounds the search along it.
const LONGEST_LIMB: usize = 16;
/// The longest children of a joint, and the longest pairs of all, that are considered.
const CANDIDATES: usize = 12;

/// The shorter limb of a pair is at least this share of the longer, and has at most so many joints more or fewer.
const PAIR_LENGTH: f32 = 0.85;
const PAIR_JOINTS: usize = 3;
/// The shortest trunk and the shortest arm, in lengths of a leg.
const SHORTEST_TRUNK: f32 = 0.15;
const SHORTEST_ARM: f32 = 0.3;
/// By how much of a limb its upper bone is usually longer than its lower one.
const UPPER_BONE_EXCESS: f32 = 0.03;
/// What each joint that a cut passes over adds to its misfit: enough to break ties only.
const SKIPPED_JOINT: f32 = 0.01;
/// A cut with this misfit, a weighted sum of squared errors in limb lengths, is no limb.
const WORST_MISFIT: f32 = 1.0;

/// A limb's parts as fractions of its two long bones together.
struct Proportions {
    /// From the body's middle to the limb's first joint.
    half_width: f32,
    /// Past the wrist or the ankle.
    extremity: f32,
    /// What its third joint may be called.
    end_words: [&'static str; 2],
}

const ARM: Proportions = Proportions { half_width: 0.33, extremity: 0.22, end_words: ["wrist", "hand"] };
const LEG: Proportions = Proportions { half_width: 0.12, extremity: 0.2, end_words: ["ankle", "foot"] };

/// The joints that shape the body, with the longest way down from each.
pub(super) struct Branches<'a> {
    rig: &'a Rig<'a>,
    nodes: Range<usize>,
    /// Along the longest way down, and the child that it takes; `None` outside the body.
    reach: Vec<Option<(f32, Option<usize>)>>,
}

#[derive(Clone, Copy)]
struct Pair {
    fork: usize,
    tops: [usize; 2],
    length: f32,
}

impl<'a> Branches<'a> {
    pub fn new(rig: &'a Rig<'a>, nodes: Range<usize>) -> Self {
        let is_skinned = nodes.clone().any(|node| rig.deforms[node]);
        let counts = |node: usize| {
            let is_tip = rig.children_past_helpers(node).next().is_none()
                && rig.hierarchy.parent(node).is_some_and(|parent| rig.has_skin(parent));
            rig.has_skin(node) || rig.is_joint(node) && (!is_skinned || is_tip)
        };
        let mut branches = Self { rig, nodes: nodes.clone(), reach: vec![None; rig.hierarchy.len()] };
        for node in nodes.rev().filter(|&node| !rig.is_helper(node)) {
            let longest = branches.children(node).first().map(|&(length, child)| (length, Some(child)));
            branches.reach[node] = longest.or(counts(node).then_some((0.0, None)));
        }
        branches
    }

    /// The children that are part of the body, longest branch first.
    pub fn children(&self, node: usize) -> Vec<(f32, usize)> {
        let length = |child: usize| Some((self.reach[child]?.0 + self.distance(node, child), child));
        let mut children: Vec<(f32, usize)> = self.rig.children_past_helpers(node).filter_map(length).collect();
        children.sort_by(|a, b| b.0.total_cmp(&a.0));
        children.truncate(CANDIDATES);
        children
    }

    /// The longest way down from a node, starting with it.
    pub fn chain(&self, top: usize) -> Vec<usize> {
        std::iter::successors(Some(top), |&node| self.reach[node]?.1).take(LONGEST_LIMB).collect()
    }

    fn distance(&self, a: usize, b: usize) -> f32 {
        self.rig.position(a).distance(self.rig.position(b))
    }

    fn pairs(&self) -> Vec<Pair> {
        let mut pairs = Vec::new();
        for fork in self.nodes.clone().filter(|&node| !self.rig.is_helper(node)) {
            let mut limbs = self.children(fork);
            limbs.retain(|&(_, top)| self.chain(top).len() >= 3);
            for (k, &(length, a)) in limbs.iter().enumerate() {
                let size =
                    |top: usize| self.rig.hierarchy.subtree(top).filter(|&node| self.reach[node].is_some()).count();
                let alike = |&&(other, b): &&(f32, usize)| {
                    other > PAIR_LENGTH * length
                        && self.chain(a).len().abs_diff(self.chain(b).len()) <= 1
                        && size(a).abs_diff(size(b)) <= PAIR_JOINTS
                };
                pairs.extend(limbs[k + 1..].iter().filter(alike).map(|&(_, b)| Pair { fork, tops: [a, b], length }));
            }
        }
        pairs.sort_by(|a, b| b.length.total_cmp(&a.length));
        pairs.truncate(CANDIDATES);
        pairs
    }

    /// Arms and legs, if the skeleton has two pairs of limbs with a trunk between them.
    pub fn limbs(&self) -> Option<Humanoid> {
        let pairs = self.pairs();
        let fits = |legs: &Pair, arms: &Pair| {
            let inside =
                |pair: &Pair, node| pair.tops.iter().any(|&top| self.rig.hierarchy.subtree(top).contains(&node));
            let trunk = self.distance(legs.fork, arms.fork);
            let root = self.rig.common_ancestor(legs.fork, arms.fork);
            !inside(legs, arms.fork)
                && !inside(arms, legs.fork)
                && trunk > SHORTEST_TRUNK * legs.length
                && arms.length > SHORTEST_ARM * legs.length
                && root.is_some_and(|root| self.distance(root, legs.fork) < self.distance(root, arms.fork))
        };
        let bodies =
            pairs.iter().flat_map(|legs| pairs.iter().filter(|arms| fits(legs, arms)).map(move |arms| (legs, arms)));
        let (legs, arms) = bodies.min_by(|a, b| (b.0.length + b.1.length).total_cmp(&(a.0.length + a.1.length)))?;
        let leg_joints = self.cut(legs, &LEG)?;
        let arm_joints = self.cut(arms, &ARM)?;
        let up = (self.rig.position(arms.fork) - self.rig.position(legs.fork)).normalize_or_zero();
        // Names that say too little for a map may still say the sides, and those outrank a guess.
        let named_left = self.named_left(&leg_joints).or_else(|| self.named_left(&arm_joints));
        let left = named_left.unwrap_or_else(|| up.cross(self.forward(&leg_joints, up)));
        let mut body = Humanoid::default();
        for (side, [_, upper, lower, foot, toes]) in self.sided(leg_joints, left) {
            Bone::leg(side).into_iter().zip([upper, lower, foot]).for_each(|(bone, node)| body.set(bone, node));
            body.set(Bone::Toes(side), toes);
        }
        for (side, [shoulder, upper, lower, hand, _]) in self.sided(arm_joints, left) {
            Bone::arm(side).into_iter().zip([upper, lower, hand]).for_each(|(bone, node)| body.set(bone, node));
            body.set(Bone::Shoulder(side), shoulder);
        }
        Some(if named_left.is_some() && body.has_its_sides_misnamed(self.rig) { body.mirrored() } else { body })
    }

    /// For each limb of a pair: the joint before it, its three joints, and the one after it.
    fn cut(&self, pair: &Pair, ideal: &Proportions) -> Option<[Limb; 2]> {
        let chains = pair.tops.map(|top| self.chain(top));
        let count = chains[0].len().min(chains[1].len());
        let span = |from: usize, to: usize| self.distance(chains[0][from], chains[0][to]);
        let cuts = (0..count).flat_map(|a| (a + 1..count).flat_map(move |b| (b + 1..count).map(move |c| [a, b, c])));
        // A name outranks the proportions, though the other joints' names said too little.
        let is_called = |k: usize, word: &str| {
            let name = Name::parse(self.rig.name(chains[0][k]));
            name.is(name.side, word)
        };
        let named_end = ideal.end_words.iter().find_map(|word| (2..count).find(|&k| is_called(k, word)));
        let cuts = cuts.filter(|cut| named_end.is_none_or(|end| cut[2] == end));
        let misfit = |[a, b, c]: [usize; 3]| {
            let length = span(a, b) + span(b, c);
            let width = self.distance(chains[0][a], chains[1][a]) / (2.0 * length) - ideal.half_width;
            let extremity = span(c, chains[0].len() - 1) / length - ideal.extremity;
            let balance = (span(a, b) - span(b, c)) / length - UPPER_BONE_EXCESS;
            let lead = self.distance(pair.fork, chains[0][a]) / length - ideal.half_width;
            // Fingers fan out at the wrist, or past it.
            let fans = (a + 1..c).filter(|&k| {
                self.children(chains[0][k]).iter().filter(|child| self.chain(child.1).len() > 1).count() > 2
            });
            // Of joints in one place the first carries the others.
            let late = [a, b, c].iter().filter(|&&k| k > 0 && span(k - 1, k) < 1e-3 * length).count();
            let penalties = SKIPPED_JOINT * (c - a - 2 + late) as f32 + fans.count() as f32;
            width * width + 0.5 * lead * lead + extremity * extremity + 2.0 * balance * balance + penalties
        };
        let (_, [a, b, c]) = cuts
            .map(|cut| (misfit(cut), cut))
            .filter(|(misfit, _)| *misfit < WORST_MISFIT)
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(chains.map(|chain| {
            [chain[..a].first(), chain.get(a), chain.get(b), chain.get(c), chain.get(c + 1)].map(|node| node.copied())
        }))
    }

    /// Toes and knees point forwards, and so does the skin of a foot that has no toes. Where none does, glTF's convention
    /// decides.
    fn forward(&self, legs: &[Limb; 2], up: Vec3) -> Vec3 {
        /// The share of a leg's length, from its sole up, that is its foot.
        const FOOT: f32 = 0.12;
        let cues = legs.iter().map(|leg| {
            let [_, hip, knee, ankle, toes] = leg.map(|node| node.map(|node| self.rig.position(node)));
            let (Some(hip), Some(knee), Some(ankle), Some(top)) = (hip, knee, ankle, leg[1]) else { return Vec3::ZERO };
            let middle_of_foot = || {
                let skin: Vec<Vec3> = vertices_below(self.rig, top).into_iter().map(|(_, at)| at).collect();
                let sole = skin.iter().map(|at| at.dot(up)).reduce(f32::min)?;
                Some(Aabb::of(skin.into_iter().filter(|at| at.dot(up) <= sole + FOOT * hip.distance(ankle))).center())
            };
            let cue = toes.or_else(middle_of_foot).map_or(Vec3::ZERO, |ahead| ahead - ankle);
            (cue + (knee - hip).reject_from(ankle - hip)) / hip.distance(ankle)
        });
        (cues.sum::<Vec3>() + 0.01 * (Vec3::Z - Vec3::Y)).reject_from_normalized(up)
    }

    /// The way from the right limb of a pair to the left, if their names say which is which.
    fn named_left(&self, limbs: &[Limb; 2]) -> Option<Vec3> {
        let [a, b] = [limbs[0][1]?, limbs[1][1]?];
        let [own, other] = [a, b].map(|node| Name::parse(self.rig.name(node)).side);
        (own? != other?).then_some((self.rig.position(a) - self.rig.position(b)) * own?.sign())
    }

    fn sided(&self, [a, b]: [Limb; 2], left: Vec3) -> [(Side, Limb); 2] {
        let leftness = |limb: &Limb| limb[1].map_or(0.0, |node| self.rig.position(node).dot(left));
        if leftness(&a) > leftness(&b) {
            [(Side::Left, a), (Side::Right, b)]
        } else {
            [(Side::Left, b), (Side::Right, a)]
        }
    }
}

type Limb = [Option<usize>; 5];
