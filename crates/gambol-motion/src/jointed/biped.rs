//! Finds a robot's legs, arms and head from its tree of joints and its shapes. No name is read.
//!
//! The feet are the two lowest ends of separate chains, the hands are the ends of the longest other chains on either
//! side, and a head is a chain that rises between the arms. The robot stands with Y up.

use glam::{Affine3A, DMat3, DVec3, Vec3};

use super::hull;
use super::limb::{Hinge, JointedLimb, LOPSIDED};
use crate::Rig;
use crate::ik::DeclaredJoints;
use crate::rig::nearest_axis;

/// The fewest hinges in a leg, and in an arm. A steered wheel has two.
const LEG_HINGES: usize = 3;
const ARM_HINGES: usize = 2;
/// As shares of the robot's height: how level the feet are, the shortest leg, and how far to the side a hand is.
const LEVEL_FEET: f32 = 0.08;
const SHORTEST_LEG: f64 = 0.2;
const ASIDE: f64 = 0.04;
/// The least share of its length that a leg comes down by, in a robot that is drawn crouching.
const LEAST_DROP: f64 = 0.3;
/// The share of an arm's length from which a chain is a limb, and not a neck.
const OTHER_LIMB: f64 = 0.25;
/// From the middle of a forearm to its wrist, as a share of the way from its elbow to that middle.
const TO_WRIST: f64 = 0.6;
/// A hinge parallel to the ankle's is a toe's if that ankle is within this share of the height from the floor.
const LOW_ANKLE: f64 = 0.1;
/// The say that each sign has in which way a robot faces, and the share of a leg by which toes lead to have all theirs.
const TOES_VOTE: f64 = 1.5;
const KNEE_VOTE: f64 = 1.4;
const AXIS_VOTE: f64 = 1.2;
const CLEAR_TOES: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotBiped {
    FourLegs,
    NoLimbs,
}

/// A robot of roughly human build. It has legs, arms or both. Pairs are left, then right.
#[derive(Clone, Debug)]
pub struct Biped {
    /// The pose that it was drawn in, which all else here is measured in.
    pub(super) worlds: Vec<Affine3A>,
    pub(super) hulls: Vec<Vec<Vec3>>,
    /// Its left, up and forward.
    pub(super) frame: DMat3,
    /// The node with its free joint.
    pub(super) base: Option<usize>,
    pub(super) pelvis: usize,
    pub(super) chest: usize,
    pub(super) head: Option<usize>,
    /// Each knee's axis points left, and each elbow's the way that it folds about.
    pub(super) legs: Option<[JointedLimb; 2]>,
    pub(super) arms: Option<[JointedLimb; 2]>,
}

/// The pose that a mechanism was drawn in.
pub(crate) fn drawn_pose(rig: &Rig, joints: &DeclaredJoints) -> Vec<Affine3A> {
    let mut pose = rig.rest.clone();
    for (&node, joint) in joints.iter().filter(|(_, joint)| joint.axes.iter().any(|axis| axis.drawn != 0.0)) {
        let motion = joint.rest_from_moved(joint.axes.iter().map(|axis| axis.drawn)).as_affine3a();
        pose.locals[node] = gambol_scene::Local::from_matrix(pose.locals[node].matrix() * motion);
    }
    rig.hierarchy.update(&mut pose);
    pose.worlds
}

impl Biped {
    pub fn find(rig: &Rig, joints: &DeclaredJoints) -> Result<Self, NotBiped> {
        let worlds = drawn_pose(rig, joints);
        let hulls = hull::of_nodes(rig, &worlds);
        let search = Search::new(rig, joints, &worlds, &hulls).ok_or(NotBiped::NoLimbs)?;
        let mut legs = search.legs()?;
        let frame = match &mut legs {
            Some(legs) => search.orient(legs),
            // Robots face along X.
            None => DMat3::from_cols(DVec3::NEG_Z, DVec3::Y, DVec3::X),
        };
        let arms = search.arms(legs.as_ref(), &frame);
        if legs.is_none() && arms.as_ref().is_some_and(|arms| search.lies_down(arms)) {
            return Err(NotBiped::NoLimbs);
        }
        let fork = |limbs: &[JointedLimb; 2]| rig.common_ancestor(limbs[0].top, limbs[1].top);
        let chest = arms.as_ref().or(legs.as_ref()).and_then(fork).ok_or(NotBiped::NoLimbs)?;
        // Without legs, the pelvis is whatever the trunk's first joint stands on.
        let mount =
            || search.chain(None, chest).first().and_then(|&first| rig.hierarchy.parent(first)).unwrap_or(chest);
        let pelvis = legs.as_ref().and_then(fork).unwrap_or_else(mount);
        let head = arms.as_ref().and_then(|arms| search.head(arms, chest, &frame));
        let base = search.base;
        Ok(Self { worlds, hulls, frame, base, pelvis, chest, head, legs, arms })
    }

    /// The nodes of its feet, left then right.
    pub fn feet(&self) -> Option<[usize; 2]> {
        self.legs.as_ref().map(|legs| legs.each_ref().map(|leg| leg.nodes[2]))
    }

    /// What was found, a line for each part.
    pub fn outline(&self, rig: &Rig) -> Vec<String> {
        let mut lines =
            vec![format!("pelvis: {}", rig.label(self.pelvis)), format!("chest: {}", rig.label(self.chest))];
        lines.extend(self.head.map(|head| format!("head: {}", rig.label(head))));
        for (kind, pair) in [("arm", &self.arms), ("leg", &self.legs)] {
            for (side, limb) in ["left", "right"].into_iter().zip(pair.iter().flatten()) {
                let count = if limb.has_end_joint() { 3 } else { 2 };
                let names: Vec<String> = limb.nodes[..count].iter().map(|&node| rig.label(node)).collect();
                lines.push(format!("{side} {kind}: {}", names.join(", ")));
            }
        }
        lines
    }
}

struct Search<'a> {
    rig: &'a Rig<'a>,
    joints: &'a DeclaredJoints,
    worlds: &'a [Affine3A],
    hulls: &'a [Vec<Vec3>],
    base: Option<usize>,
    /// The jointed nodes below the base, each with the lowest height of what it carries; the lowest first.
    links: Vec<(usize, f32)>,
    height: f64,
}

impl<'a> Search<'a> {
    /// Of several free bodies, the robot is the one with most joints.
    fn new(
        rig: &'a Rig<'a>,
        joints: &'a DeclaredJoints,
        worlds: &'a [Affine3A],
        hulls: &'a [Vec<Vec3>],
    ) -> Option<Self> {
        let base_of = |node: usize| rig.lineage(node).find(|above| joints.get(above).is_some_and(|it| it.is_free()));
        let moving: Vec<(usize, Option<usize>)> =
            joints.iter().filter(|(_, joint)| !joint.is_free()).map(|(&node, _)| (node, base_of(node))).collect();
        let &(_, base) =
            moving.iter().max_by_key(|(_, base)| moving.iter().filter(|other| other.1 == *base).count())?;
        let mut search = Self { rig, joints, worlds, hulls, base, links: Vec::new(), height: 0.0 };
        let mut top = f32::MIN;
        for &(node, _) in moving.iter().filter(|link| link.1 == base) {
            let is_own = |&below: &usize| rig.lineage(below).find(|above| joints.contains_key(above)) == Some(node);
            let points = search.points(rig.hierarchy.subtree(node).filter(is_own));
            search.links.push((node, points.iter().map(|at| at.y).fold(f32::MAX, f32::min)));
            top = top.max(worlds[node].translation.y);
        }
        search.links.sort_by(|a, b| a.1.total_cmp(&b.1));
        search.height = f64::from(top - search.links[0].1);
        Some(search)
    }

    /// The outermost points of some nodes' shapes; or their origins, if they have none.
    fn points(&self, nodes: impl Iterator<Item = usize> + Clone) -> Vec<Vec3> {
        let points = hull::gathered(self.hulls, self.worlds, nodes.clone());
        if points.is_empty() { nodes.map(|node| self.worlds[node].translation.into()).collect() } else { points }
    }

    /// The jointed nodes from below `fork`, or below the base, down to `end`.
    fn chain(&self, fork: Option<usize>, end: usize) -> Vec<usize> {
        let lineage = self.rig.lineage(end).take_while(|&node| Some(node) != fork && Some(node) != self.base);
        let mut chain: Vec<usize> = lineage.filter(|node| self.joints.contains_key(node)).collect();
        chain.reverse();
        chain
    }

    /// The hinges that move one end and not another.
    fn branch(&self, end: usize, other: usize) -> Vec<Hinge> {
        Hinge::all(&self.chain(self.rig.common_ancestor(end, other), end), self.joints, self.worlds)
    }

    fn legs(&self) -> Result<Option<[JointedLimb; 2]>, NotBiped> {
        let floor = self.links[0].1;
        let mut feet: Vec<usize> = Vec::new();
        for &(link, _) in self.links.iter().take_while(|link| link.1 <= floor + LEVEL_FEET * self.height as f32) {
            let is_apart =
                |&foot: &usize| self.branch(link, foot).len().min(self.branch(foot, link).len()) >= LEG_HINGES;
            if feet.iter().all(is_apart) {
                feet.push(link);
            }
        }
        let leg = |foot: usize, other: usize| {
            let mut hinges = self.branch(foot, other);
            self.drop_toes(&mut hinges, floor.into());
            let sole = gambol_scene::Aabb::of(self.points(self.rig.hierarchy.subtree(hinges.last()?.node)));
            let tip = sole.min.midpoint(sole.max).with_y(sole.min.y).as_dvec3();
            let mut limb = JointedLimb::new(&hinges, tip)?;
            if !limb.has_end_joint() {
                // A shin's own box says little of where it ends.
                let points = self.points(self.rig.hierarchy.subtree(limb.nodes[2]));
                limb = JointedLimb::new(&hinges, points.into_iter().min_by(|a, b| a.y.total_cmp(&b.y))?.as_dvec3())?;
            }
            let stands = limb.points[0].y - limb.points[2].y > LEAST_DROP * limb.length();
            (stands && limb.length() > SHORTEST_LEG * self.height).then_some(limb)
        };
        match feet[..] {
            [a, b] => Ok(leg(a, b).zip(leg(b, a)).map(Into::into)),
            [a, b, _, _, ..] if leg(a, b).is_some() => Err(NotBiped::FourLegs),
            _ => Ok(None),
        }
    }

    fn drop_toes(&self, hinges: &mut Vec<Hinge>, floor: f64) {
        let is_toe = |k: usize| {
            hinges[..k].iter().any(|ankle| {
                let is_low = ankle.anchor.y - floor < LOW_ANKLE * self.height;
                is_low && ankle.axis.dot(hinges[k].axis).abs() > 0.95 && ankle.axis.y.abs() < 0.5
            })
        };
        if let Some(toe) = (0..hinges.len()).find(|&k| is_toe(k)) {
            hinges.truncate(toe);
        }
    }

    /// Finds which way the robot faces, and puts the left leg first.
    fn orient(&self, legs: &mut [JointedLimb; 2]) -> DMat3 {
        let apart = (legs[0].points[2] - legs[1].points[2]).with_y(0.0);
        let across = if apart.length() > ASIDE * self.height { apart } else { legs[0].axis.with_y(0.0) };
        let mut left = nearest_axis(across.as_vec3()).as_dvec3();
        legs[0].turn_axis_towards(left);
        // Three votes: toes are ahead of the ankle, a knee folds backwards, and robots face along a positive axis.
        let forward = left.cross(DVec3::Y);
        let sole = gambol_scene::Aabb::of(self.points(self.rig.hierarchy.subtree(legs[0].nodes[2])));
        let toes =
            (sole.min.midpoint(sole.max).as_dvec3() - legs[0].points[2]).dot(forward) / (CLEAR_TOES * legs[0].length());
        let knee = (legs[0].bias / LOPSIDED).clamp(-1.0, 1.0);
        // A leg with no foot is as often built like a bird's, so its knee alone does not outvote the convention.
        let shape = if legs[0].has_end_joint() { TOES_VOTE * toes.clamp(-1.0, 1.0) + KNEE_VOTE * knee } else { knee };
        if shape + AXIS_VOTE * forward.element_sum() < 0.0 {
            left = -left;
        }
        if apart.dot(left) < 0.0 {
            legs.swap(0, 1);
        }
        legs.iter_mut().for_each(|leg| leg.turn_axis_towards(left));
        DMat3::from_cols(left, DVec3::Y, left.cross(DVec3::Y))
    }

    fn arms(&self, legs: Option<&[JointedLimb; 2]>, frame: &DMat3) -> Option<[JointedLimb; 2]> {
        let place = |node: usize| self.worlds[node].translation.as_dvec3();
        let is_in_leg =
            |node| legs.into_iter().flatten().any(|leg| self.rig.hierarchy.subtree(leg.top).contains(&node));
        let middle = match legs {
            Some([left, right]) => left.points[0].midpoint(right.points[0]),
            None => self.links.iter().map(|link| place(link.0)).sum::<DVec3>() / self.links.len() as f64,
        };
        // The way along a chain, which is longest for a hand however the arm is folded.
        let length = |end: usize| {
            self.chain(None, end).windows(2).map(|pair| place(pair[0]).distance(place(pair[1]))).sum::<f64>()
        };
        let [left, right] = [1.0, -1.0].map(|side| {
            let is_aside = |node: usize| side * (place(node) - middle).dot(frame.x_axis) > ASIDE * self.height;
            let ends = self.links.iter().map(|link| link.0).filter(|&node| is_aside(node) && !is_in_leg(node));
            ends.max_by(|&a, &b| length(a).total_cmp(&length(b)).then(a.cmp(&b)))
        });
        Some([self.arm(left?, right?, frame)?, self.arm(right?, left?, frame)?])
    }

    fn arm(&self, end: usize, other: usize, frame: &DMat3) -> Option<JointedLimb> {
        let mut hinges = self.branch(end, other);
        // The palm is where the chain forks into fingers.
        if let Some(palm) = (LEG_HINGES..hinges.len()).find(|&k| self.forks(hinges[k].node)) {
            let node = hinges[palm].node;
            hinges.retain(|hinge| hinge.node <= node);
        }
        let last = hinges.last().filter(|_| hinges.len() >= ARM_HINGES)?;
        let hand = gambol_scene::Aabb::of(self.points(self.rig.hierarchy.subtree(last.node)));
        let tip = hand.min.midpoint(hand.max).as_dvec3();
        let mut arm = JointedLimb::new(&hinges, tip)?;
        // If the last link is a forearm, that was its middle, and the wrist is most of the way to its end.
        let ending_in_forearm = |elbow: DVec3| JointedLimb::new(&hinges, tip + TO_WRIST * (tip - elbow));
        if !arm.has_end_joint() {
            arm = ending_in_forearm(arm.points[1])?;
        } else if let Some(other) = ending_in_forearm(last.anchor) {
            // Half a forearm is a short lever, which a shoulder's hinge can rival if it stands off from the first.
            // An upper arm and a forearm are of about one length, and that decides.
            if !other.has_end_joint() && other.evenness() > arm.evenness() {
                arm = other;
            }
        }
        // Unless its limits say otherwise, an elbow brings the hand forwards, or up if it points forwards already.
        let swing = arm.axis.cross(arm.points[2] - arm.points[1]);
        let folds = if arm.bias.abs() > LOPSIDED { arm.bias } else { swing.dot(frame.z_axis + 0.5 * frame.y_axis) };
        arm.turn_axis_towards(arm.axis * folds);
        Some(arm)
    }

    /// Whether a robot that showed no legs has two more long limbs besides what were taken for its arms. It was then
    /// drawn lying down, or with Y up, and those may be any two of its limbs.
    fn lies_down(&self, arms: &[JointedLimb; 2]) -> bool {
        let length =
            |hinges: &[Hinge]| hinges.windows(2).map(|pair| pair[0].anchor.distance(pair[1].anchor)).sum::<f64>();
        let shortest = OTHER_LIMB * arms[0].length().min(arms[1].length());
        let mut ends: Vec<usize> = arms.iter().map(|arm| arm.nodes[2]).collect();
        let is_finger = |link: usize| {
            let place = self.worlds[link].translation.as_dvec3();
            arms.iter().any(|arm| self.rig.is_above(arm.nodes[2], link) && place.distance(arm.points[2]) < arm.length())
        };
        for &(link, _) in self.links.iter().filter(|link| !is_finger(link.0)) {
            let is_apart = |&end: &usize| {
                let hinges = self.branch(link, end);
                hinges.len() >= LEG_HINGES && length(&hinges) > shortest
            };
            if ends.iter().all(is_apart) {
                ends.push(link);
            }
        }
        ends.len() >= 4
    }

    /// Whether more than one joint hangs straight from a jointed node.
    fn forks(&self, node: usize) -> bool {
        let carrier = |link: usize| self.rig.lineage(link).skip(1).find(|above| self.joints.contains_key(above));
        self.links.iter().filter(|link| carrier(link.0) == Some(node)).count() > 1
    }

    fn head(&self, arms: &[JointedLimb; 2], chest: usize, frame: &DMat3) -> Option<usize> {
        let shoulders = arms[0].points[0].midpoint(arms[1].points[0]);
        let width = arms[0].points[0].distance(arms[1].points[0]);
        let is_in_neck = |&node: &usize| {
            let offset = self.worlds[node].translation.as_dvec3() - shoulders;
            let is_in_arm = arms.iter().any(|arm| self.rig.hierarchy.subtree(arm.top).contains(&node));
            self.rig.is_above(chest, node)
                && !is_in_arm
                && offset.y > -0.25 * width
                && offset.dot(frame.x_axis).abs() < 0.25 * width
        };
        let last = self
            .links
            .iter()
            .map(|link| link.0)
            .filter(is_in_neck)
            .max_by_key(|&node| self.chain(Some(chest), node).len())?;
        // Past a fork come the eyes and the jaw.
        self.chain(Some(chest), last).into_iter().find(|&node| self.forks(node)).or(Some(last))
    }
}
