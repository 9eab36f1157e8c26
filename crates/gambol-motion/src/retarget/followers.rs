//! Finds the joints that belong with a humanoid's bone although the rig's tree does not hang them from it.
//!
//! An authoring tool moves them by constraints, which no exported file keeps: the bones of a coat with its own copy of
//! the skeleton, Rigify's face and breasts, a thumb beside the palm, and the `ik_` bones that a game engine reads.

use std::ops::Range;

use glam::Vec3A;

use super::figure::Figure;
use crate::Rig;
use crate::humanoid::names::{Name, without_namespace};
use crate::humanoid::{Bone, Side};
use crate::surface::Surface;

/// Leg lengths within which a joint is a copy of a bone: under the same name, a like one, or any.
const SAME_NAME_DISTANCE: f32 = 0.25;
const LIKE_NAME_DISTANCE: f32 = 0.05;
const ANY_NAME_DISTANCE: f32 = 0.01;
/// A mesh more than this many leg lengths from the body is not part of it.
const FARTHEST_PART: f32 = 0.3;
/// A joint above the hips that is within this many leg lengths of them belongs with them, and is no root on the floor.
const NEAR_HIPS: f32 = 0.6;
/// The most vertices of the body that are searched for the nearest to a stray part.
const SEARCHED_VERTICES: usize = 4000;
const HAND_PARTS: [&str; 8] = ["palm", "thumb", "finger", "fingers", "index", "middle", "ring", "pinky"];

/// By node: the joint of the figure that it must be moved with. Only `nodes` are considered.
pub(super) fn find(rig: &Rig, figure: &Figure, nodes: Range<usize>, leg: f32) -> Vec<Option<usize>> {
    let count = rig.hierarchy.len();
    let mut own_joint = vec![None; count];
    for (joint, &node) in figure.nodes.iter().enumerate() {
        own_joint[node] = Some(joint);
    }
    // Whether a node moves some mesh other than through a mapped bone.
    let mut moves_more = vec![false; count];
    for node in (0..count).rev().filter(|&node| own_joint[node].is_none()) {
        moves_more[node] |= rig.deforms[node] || rig.has_rigid_mesh(node);
        if let Some(parent) = rig.hierarchy.parent(node).filter(|&parent| own_joint[parent].is_none()) {
            moves_more[parent] |= moves_more[node];
        }
    }
    let matcher =
        Matcher { rig, figure, leg, names: figure.nodes.iter().map(|&node| Name::parse(rig.name(node))).collect() };
    let mut leaders = vec![None; count];
    let mut carriers = own_joint.clone();
    let mut hangs_from_body = vec![false; count];
    for node in nodes.clone() {
        let parent = rig.hierarchy.parent(node);
        let inherited = parent.and_then(|parent| carriers[parent]);
        hangs_from_body[node] = own_joint[node].is_some() || parent.is_some_and(|parent| hangs_from_body[parent]);
        if own_joint[node].is_some() {
            continue;
        }
        if rig.is_joint(node) || rig.name(node).starts_with("ik_") {
            let name = Name::parse(rig.name(node));
            let any_name = rig.deforms[node] && !hangs_from_body[node];
            let copied = || moves_more[node].then(|| matcher.original(node, &name, any_name)).flatten();
            let leader = matcher.ik_target(node, &name).or_else(|| matcher.hand_beside(node, &name)).or_else(copied);
            leaders[node] = leader.filter(|&leader| Some(leader) != inherited);
        }
        carriers[node] = leaders[node].or(inherited);
    }
    adopt_strays(rig, figure, nodes, leg, &carriers, &mut leaders);
    leaders
}

struct Matcher<'a> {
    rig: &'a Rig<'a>,
    figure: &'a Figure,
    leg: f32,
    /// By joint of the figure.
    names: Vec<Name>,
}

impl Matcher<'_> {
    fn distance(&self, node: usize, joint: usize) -> f32 {
        self.rig.position(node).distance(self.rig.position(self.figure.nodes[joint])) / self.leg
    }

    /// The bone that a node is a copy of.
    fn original(&self, node: usize, name: &Name, any_name: bool) -> Option<usize> {
        let fit = |(joint, theirs): (usize, &Name)| {
            let own_name = without_namespace(self.rig.name(node));
            let is_same =
                !own_name.is_empty() && own_name == without_namespace(self.rig.name(self.figure.nodes[joint]));
            let is_like = !name.is_helper && name.side == theirs.side && name.words.last() == theirs.words.last();
            let tiers = [(is_same, SAME_NAME_DISTANCE), (is_like, LIKE_NAME_DISTANCE), (any_name, ANY_NAME_DISTANCE)];
            let distance = self.distance(node, joint);
            Some((tiers.iter().position(|&(fits, limit)| fits && distance < limit)?, distance, joint))
        };
        let best = self.names.iter().enumerate().filter_map(fit).min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        best.map(|(.., joint)| joint)
    }

    /// The hand or the foot that an IK bone marks. An engine that reads it would else pin the limb to the rest pose.
    fn ik_target(&self, node: usize, name: &Name) -> Option<usize> {
        let words: Vec<&str> = name.words.iter().map(String::as_str).collect();
        let joint = match (&words[..], name.side) {
            (["ik", "hand", "gun"], None) => self.figure.arm(Side::Right)[2],
            (["ik", "hand"], Some(side)) => self.figure.arm(side)[2],
            (["ik", "foot"], Some(side)) => self.figure.leg(side)[2],
            _ => return None,
        };
        // One that the limb itself hangs from is the rig's own way of moving it.
        (!self.rig.is_above(node, self.figure.nodes[joint])).then_some(joint)
    }

    /// The hand, for a thumb or a second palm bone that hangs from the forearm beside it.
    fn hand_beside(&self, node: usize, name: &Name) -> Option<usize> {
        let parent = self.rig.hierarchy.parent(node)?;
        let [.., wrist] =
            Side::BOTH.map(|side| self.figure.arm(side)).into_iter().find(|arm| self.figure.nodes[arm[1]] == parent)?;
        // Where there is no hand, the forearm is all that such a joint can belong with.
        let hand = self.figure.nodes[wrist];
        let is_beside = !self.rig.is_above(node, hand) && !self.rig.is_stand_in(hand);
        (is_beside && HAND_PARTS.iter().any(|word| name.mentions(word))).then_some(wrist)
    }
}

/// Gives a leader to each joint of the same armature that moves a mesh and that nothing moves: the bone that it
/// shares most skin weight with, or else the one that has the nearest vertex.
fn adopt_strays(
    rig: &Rig,
    figure: &Figure,
    nodes: Range<usize>,
    leg: f32,
    carriers: &[Option<usize>],
    leaders: &mut [Option<usize>],
) {
    let hips = figure.nodes[0];
    let top = rig.lineage(hips).take_while(|&above| above == hips || rig.is_joint(above)).last().unwrap_or(hips);
    let armature = rig.hierarchy.parent(top).map_or(0..carriers.len(), |armature| rig.hierarchy.subtree(armature));
    let mut strays: Vec<usize> = Vec::new();
    // By node: which of the strays it hangs from.
    let mut stray_of: Vec<Option<usize>> = vec![None; carriers.len()];
    for node in nodes.filter(|node| armature.contains(node) && carriers[*node].is_none()) {
        let holds_mesh = |child: usize| !rig.is_joint(child) && rig.moves_mesh[child] && carriers[child].is_none();
        stray_of[node] = rig.hierarchy.parent(node).and_then(|parent| stray_of[parent]);
        if stray_of[node].is_some()
            || !rig.is_joint(node)
            || !(rig.deforms[node] || rig.hierarchy.children(node).any(holds_mesh))
        {
            continue;
        }
        if !figure.nodes.iter().any(|&mapped| rig.is_above(node, mapped)) {
            stray_of[node] = Some(strays.len());
            strays.push(node);
        } else if rig.position(node).distance(rig.position(hips)) < NEAR_HIPS * leg {
            leaders[node] = Some(0);
        }
    }
    if strays.is_empty() {
        return;
    }
    let surface = Surface::new(rig, |node| carriers[node].is_some() || stray_of[node].is_some());
    let mut shared = vec![vec![0.0; figure.nodes.len()]; strays.len()];
    let mut centroids = vec![(Vec3A::ZERO, 0.0); strays.len()];
    let mut body: Vec<(Vec3A, usize)> = Vec::new();
    for (vertex, position) in surface.positions(&rig.bind).into_iter().enumerate() {
        let influences = surface.influences(vertex);
        for own in influences {
            let Some(stray) = stray_of[own.node] else { continue };
            centroids[stray].0 += position * own.weight;
            centroids[stray].1 += own.weight;
            for other in influences {
                if let Some(joint) = carriers[other.node] {
                    shared[stray][joint] += own.weight * other.weight;
                }
            }
        }
        body.extend(carriers[surface.owner(vertex)].map(|joint| (position, joint)));
    }
    let stride = body.len().div_ceil(SEARCHED_VERTICES).max(1);
    for ((stray, shared), (sum, weight)) in strays.into_iter().zip(shared).zip(centroids) {
        let most_shared =
            shared.into_iter().enumerate().filter(|share| share.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        let nearest = || {
            let distances =
                body.iter().step_by(stride).map(|&(position, joint)| (joint, position.distance(sum / weight)));
            distances.filter(|near| near.1 < FARTHEST_PART * leg).min_by(|a, b| a.1.total_cmp(&b.1))
        };
        // A palm bone shares its skin with a finger, but must not curl with it.
        leaders[stray] = most_shared.or_else(nearest).map(|(joint, _)| match figure.bone(joint) {
            Some(Bone::Finger(side, ..)) => figure.arm(side)[2],
            _ => joint,
        });
    }
}
