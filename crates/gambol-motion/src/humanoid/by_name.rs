//! Finds limbs and fingers from their names.
//!
//! Conventions disagree: `Shoulder` is the collarbone or the upper arm, `Leg` the thigh or the shin,
//! and `Foot` the ankle or the toes. So the unambiguous joints, elbows and knees, are found first, and
//! their neighbours are chosen by where they stand in the tree.

use std::cmp::Reverse;
use std::ops::Range;

use super::names::Name;
use super::{Bone, Humanoid, Side};
use crate::Rig;

const ELBOW: &[&str] = &["forearm", "lowerarm", "lowarm", "loarm", "armlower", "elbow", "radius"];
const ANKLE: &[&str] = &["ankle", "foot"];
/// With this many names marked `DEF`, enough for four limbs, the unmarked ones are Rigify's controls.
const DEFORM_SKELETON: usize = 12;
/// With this many joints a rig has a skeleton, and the meshes that hang from it are not its bones.
const SKELETON: usize = 8;

/// The names of the nodes that may belong to one body.
pub(super) struct Names<'a> {
    rig: &'a Rig<'a>,
    entries: Vec<(usize, Name)>,
}

impl<'a> Names<'a> {
    pub fn new(rig: &'a Rig<'a>, nodes: Range<usize>) -> Self {
        let mut names = Self::with_controls(rig, nodes);
        if names.entries.iter().filter(|(_, name)| name.is_deform).count() >= DEFORM_SKELETON {
            names.entries.retain(|(node, name)| name.is_deform || rig.is_stand_in(*node));
        }
        names
    }

    /// Every node but the meshes on a skeleton, which are often named after their bones.
    pub fn with_controls(rig: &'a Rig<'a>, nodes: Range<usize>) -> Self {
        let joints: Vec<usize> = nodes.clone().filter(|&node| rig.is_joint(node)).collect();
        let mut entries = Vec::new();
        let mut node = nodes.start;
        while node < nodes.end {
            let subtree = rig.hierarchy.subtree(node);
            let next_joint = joints.get(joints.partition_point(|&joint| joint < node));
            let has_joints = next_joint.is_some_and(|joint| subtree.contains(joint));
            let hangs_from_joint = rig.hierarchy.parent(node).is_some_and(|parent| rig.is_joint(parent));
            let is_mesh =
                rig.graph[rig.hierarchy.ids()[node]].skin.is_some() || rig.moves_mesh[node] && hangs_from_joint;
            if is_mesh && !has_joints && joints.len() >= SKELETON {
                node = subtree.end;
            } else {
                entries.push((node, Name::parse(rig.name(node))));
                node += 1;
            }
        }
        Self { rig, entries }
    }

    pub fn elbows(&self, side: Side) -> Vec<usize> {
        self.all(side, ELBOW)
    }

    pub fn ankles(&self, side: Side) -> Vec<usize> {
        self.all(side, ANKLE)
    }

    fn all(&self, side: Side, words: &[&str]) -> Vec<usize> {
        let matches = self.entries.iter().filter(|(_, name)| words.iter().any(|word| name.is(Some(side), word)));
        matches.map(|entry| entry.0).collect()
    }

    pub fn of(&self, node: usize) -> Option<&Name> {
        self.entries.binary_search_by_key(&node, |entry| entry.0).ok().map(|k| &self.entries[k].1)
    }

    pub fn is(&self, node: usize, side: Option<Side>, words: &[&str]) -> bool {
        self.of(node).is_some_and(|name| words.iter().any(|word| name.is(side, word)))
    }

    /// The best of the `allowed` nodes: a joint, then one that moves a mesh in any way, then the earliest word, then
    /// one with weights of its own, then the highest.
    pub fn best(&self, side: Option<Side>, words: &[&str], allowed: impl Fn(usize) -> bool) -> Option<usize> {
        let matches = self.entries.iter().filter_map(|(node, name)| {
            let rank = words.iter().position(|word| name.is(side, word)).filter(|_| allowed(*node))?;
            let rig = self.rig;
            Some((!rig.is_joint(*node), !rig.moves_mesh[*node], rank, name.is_spacer, !rig.has_skin(*node), *node))
        });
        matches.min().map(|(.., node)| node)
    }

    /// The best ancestor of a node, or failing that the best joint outside its subtree.
    fn above(&self, below: usize, side: Side, words: &[&str]) -> Option<usize> {
        let outside = |node| self.rig.is_joint(node) && !self.rig.hierarchy.subtree(below).contains(&node);
        self.best(Some(side), words, |node| self.rig.is_above(node, below))
            .or_else(|| self.best(Some(side), words, outside))
    }

    /// The best descendant of a node, or failing that the best joint elsewhere: some rigs hang their feet from the root.
    fn below(&self, above: usize, side: Side, words: &[&str]) -> Option<usize> {
        let elsewhere = |node| self.rig.is_joint(node) && node != above && !self.rig.is_above(node, above);
        let beneath = self.best(Some(side), words, |node| self.rig.is_above(above, node));
        let candidates = [beneath, self.best(Some(side), words, elsewhere)];
        candidates.into_iter().flatten().min_by_key(|&node| !self.rig.moves_mesh[node])
    }

    pub fn limbs(&self) -> Humanoid {
        let mut body = Humanoid::default();
        for side in Side::BOTH {
            self.arm(side, &mut body);
            self.leg(side, &mut body);
        }
        body
    }

    fn arm(&self, side: Side, body: &mut Humanoid) {
        const UPPER: &[&str] = &["upperarm", "uparm", "armupper", "shldr", "humerus", "bicep", "arm", "shoulder"];
        let Some(lower) = self.best(Some(side), ELBOW, |_| true) else { return };
        let upper = self.above(lower, side, UPPER);
        let shoulder = upper.and_then(|upper| self.above(upper, side, &["clavicle", "collar", "shoulder", "scapula"]));
        let unnamed = || self.continuation(lower).filter(|_| knuckles(self.rig, lower).is_empty());
        let hand = self.below(lower, side, &["wrist", "hand", "palm"]).or_else(unnamed);
        // In Acclaim's naming, `wrist` is a bone that only twists, and `hand` below it is what bends.
        let is_acclaim = self.best(Some(side), &["radius"], |node| node == lower).is_some();
        let bends = |node| is_acclaim && hand.is_some_and(|wrist| self.rig.hierarchy.parent(node) == Some(wrist));
        let hand = self.best(Some(side), &["hand"], bends).or(hand);
        // In a chain of `Palm`, `MiddleHand` and `Fingers`, the wrist is at the first.
        let carries_hand = |node| self.rig.is_above(lower, node) && hand.is_some_and(|it| self.rig.is_above(node, it));
        let hand = self.best(Some(side), &["palm"], carries_hand).or(hand);
        body.set(Bone::Shoulder(side), shoulder);
        body.set(Bone::UpperArm(side), upper);
        body.set(Bone::LowerArm(side), Some(lower));
        body.set(Bone::Hand(side), hand);
        if let Some(hand) = hand {
            self.fingers(side, hand, body);
        }
    }

    fn leg(&self, side: Side, body: &mut Humanoid) {
        const UPPER: &[&str] = &["upperleg", "upleg", "legupper", "thigh", "femur", "leg", "hip"];
        const LOWER: &[&str] = &["lowerleg", "lowleg", "loleg", "leglower", "shin", "calf", "knee", "tibia", "crus"];
        let has_thigh = |lower| self.rig.lineage(lower).skip(1).any(|above| self.is(above, Some(side), UPPER));
        let plain_leg = |node| !self.is(node, Some(side), &UPPER[..2]) && has_thigh(node);
        let knee = |allowed: &dyn Fn(usize) -> bool| {
            self.best(Some(side), LOWER, |node| allowed(node) && has_thigh(node))
                .or_else(|| self.best(Some(side), &["leg"], |node| allowed(node) && plain_leg(node)))
        };
        // A marker that hangs beside the ankle may bear the shin's anatomical name, so what carries the ankle comes
        // first, unless it is a control that moves no skin.
        let ankles = self.ankles(side);
        let is_bare = !self.rig.deforms.contains(&true);
        let carries_ankle =
            |node| (is_bare || self.rig.has_skin(node)) && ankles.iter().any(|&ankle| self.rig.is_above(node, ankle));
        let named = knee(&carries_ankle).or_else(|| knee(&|_| true));
        let Some(lower) = named.or_else(|| self.best(Some(side), LOWER, |_| true)) else { return };
        let foot = self.below(lower, side, ANKLE).or_else(|| self.continuation(lower));
        let toes = foot.and_then(|foot| {
            // A "foot" below the ankle is the toes, but one below another foot is only its mesh or a helper.
            let words = ["toebase", "toes", "toe", "ball", "foot"];
            let words = if self.is(foot, Some(side), &["foot"]) { &words[..4] } else { &words[..] };
            self.best(Some(side), words, |node| self.rig.is_above(foot, node)).or_else(|| self.continuation(foot))
        });
        body.set(Bone::UpperLeg(side), self.above(lower, side, UPPER));
        body.set(Bone::LowerLeg(side), Some(lower));
        body.set(Bone::Foot(side), foot);
        body.set(Bone::Toes(side), toes);
    }

    /// The farthest child joint, for a limb whose last bone has no telling name.
    fn continuation(&self, node: usize) -> Option<usize> {
        let reach = |child: usize| self.rig.position(child).distance(self.rig.position(node));
        let joints =
            self.rig.children_past_helpers(node).filter(|&child| self.rig.is_joint(child) && reach(child) > 0.0);
        joints.max_by(|&a, &b| reach(a).total_cmp(&reach(b)))
    }

    fn fingers(&self, side: Side, hand: usize, body: &mut Humanoid) {
        const WORDS: [&[&str]; 5] =
            [&["thumb"], &["index"], &["middle", "mid"], &["ring"], &["pinky", "little", "pinkie"]];
        let finger_of = |name: &Name| {
            let numbered = name.number.as_ref().filter(|_| name.mentions("finger"));
            let named = WORDS.iter().rposition(|words| words.iter().any(|word| name.mentions(word)));
            named.or_else(|| Some(numbered?.chars().next()?.to_digit(5)? as usize))
        };
        let mut chains: [Vec<usize>; 5] = Default::default();
        // A rig stripped of its controls may have its fingers at its root.
        let is_bare = self.rig.hierarchy.subtree(hand).len() == 1;
        let forearm = self.rig.hierarchy.parent(hand).filter(|_| self.rig.is_stand_in(hand));
        let is_astray = |node: usize, name: &Name| {
            is_bare && name.is_deform && name.side == Some(side) && self.rig.deforms[node]
                || forearm.is_some_and(|forearm| self.rig.is_above(forearm, node))
        };
        for (node, name) in
            self.entries.iter().filter(|(node, name)| self.rig.is_above(hand, *node) || is_astray(*node, name))
        {
            // A thumb's metacarpal moves like a finger's first segment; the others lie still in the palm.
            let is_thumb_base = name.mentions("thumb") && name.mentions("metacarpal");
            let Some(chain) = finger_of(name).filter(|_| is_thumb_base || !name.is_helper).map(|k| &mut chains[k])
            else {
                continue;
            };
            // Some exporters hang a copy of each joint on it, with no length.
            let is_copy = |&last: &usize| {
                let hand_size = self.rig.position(last).distance(self.rig.position(hand));
                self.rig.hierarchy.subtree(*node).len() == 1
                    && self.rig.position(*node).distance(self.rig.position(last)) < 1e-3 * hand_size
            };
            if chain.last().is_some_and(is_copy) {
                continue;
            }
            if !name.mentions("in") && chain.last().is_none_or(|&last| self.rig.is_above(last, *node)) {
                chain.push(*node);
            }
        }
        for (finger, chain) in (0..).zip(&chains) {
            for (segment, &node) in (0..3).zip(chain) {
                body.set(Bone::Finger(side, finger, segment), Some(node));
            }
        }
    }

    /// The head; in Rigify it is the last of the numbered spine bones.
    pub fn head(&self, is_past_the_arms: impl Fn(usize) -> bool) -> Option<usize> {
        let is_bone = |node| {
            self.rig.is_joint(node) || self.rig.hierarchy.parent(node).is_some_and(|above| !self.rig.is_joint(above))
        };
        let in_trunk = |node| is_bone(node) && is_past_the_arms(node);
        let spines = self.entries.iter().filter(|(node, name)| name.is(None, "spine") && in_trunk(*node));
        self.best(None, &["head", "skull"], in_trunk)
            .or_else(|| spines.map(|entry| entry.0).min_by_key(|&node| Reverse(node)))
    }
}

/// The fingers that hang straight from a forearm, if there are several. None of them is the hand.
pub(super) fn knuckles(rig: &Rig, forearm: usize) -> Vec<usize> {
    let is_finger = |&node: &usize| rig.is_joint(node) && Name::parse(rig.name(node)).is_finger();
    let fingers: Vec<usize> = rig.hierarchy.children(forearm).filter(is_finger).collect();
    if fingers.len() > 1 { fingers } else { Vec::new() }
}
