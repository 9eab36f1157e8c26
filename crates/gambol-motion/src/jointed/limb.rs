//! Reads a chain of hinges as an arm or a leg: which hinge is the elbow or the knee, and where the three joints are.
//!
//! A robot's hip is several hinges that need not meet, and their nodes may be anywhere along their axes. So only the
//! axes are used, as lines.

use glam::{Affine3A, DMat3, DVec3, Vec3};

use super::hull;
use crate::Rig;
use crate::ik::DeclaredJoints;

/// The first hinge that folds the limb by this share of the most that any does is its middle joint. A wrist can
/// rival an elbow where the hand is long.
const FOLDS: f64 = 0.7;
/// The most hinges in a wrist or an ankle. Any more are fingers or toes.
const END_HINGES: usize = 3;
/// A middle joint whose range is lopsided by more than this many radians shows which way it is meant to fold.
pub(super) const LOPSIDED: f64 = 0.5;

/// In the world.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hinge {
    pub node: usize,
    pub anchor: DVec3,
    pub axis: DVec3,
    /// Radians from the pose that it was measured in.
    pub range: [f64; 2],
}

impl Hinge {
    /// Those of some nodes, in order. `worlds` is the pose that the mechanism was drawn in.
    pub fn all(nodes: &[usize], joints: &DeclaredJoints, worlds: &[Affine3A]) -> Vec<Self> {
        let mut hinges = Vec::new();
        for &node in nodes {
            let world = worlds[node].as_daffine3();
            let Some(joint) = joints.get(&node) else { continue };
            hinges.extend(joint.axes.iter().filter(|axis| !axis.slides).map(|axis| Self {
                node,
                anchor: world.translation,
                axis: world.transform_vector3(axis.axis).normalize_or(DVec3::X) * world.matrix3.determinant().signum(),
                range: axis.limits.map(|limit| limit - axis.drawn),
            }));
        }
        hinges
    }

    fn distance(&self, point: DVec3) -> f64 {
        (point - self.anchor).reject_from_normalized(self.axis).length()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct JointedLimb {
    /// The node of its first hinge.
    pub top: usize,
    /// The nodes that move as the upper bone, the lower bone, and the hand or the foot. The last two may be one.
    pub nodes: [usize; 3],
    /// The shoulder, elbow and wrist, or the hip, knee and ankle, in the plane that the limb folds in.
    pub points: [DVec3; 3],
    /// Of the middle joint.
    pub axis: DVec3,
    /// By how many radians it folds farther about `axis` than the other way.
    pub bias: f64,
}

impl JointedLimb {
    /// `tip` is the middle of the hand or of the sole.
    pub fn new(hinges: &[Hinge], tip: DVec3) -> Option<Self> {
        let first = hinges.first()?;
        // A hinge folds the limb as far as the shorter of its two levers allows. One that twists it has none.
        let fold = |k: usize| {
            let has_own_node = hinges[k].node != hinges[k - 1].node;
            if has_own_node { hinges[k].distance(first.anchor).min(hinges[k].distance(tip)) } else { 0.0 }
        };
        let most = (1..hinges.len()).map(fold).fold(0.0, f64::max);
        let middle = (1..hinges.len()).find(|&k| fold(k) >= FOLDS * most && fold(k) > 0.0)?;
        let above = &hinges[..middle];
        let knee = hinges[middle];
        let below = &hinges[middle + 1..];
        let below = &below[..below.len().min(END_HINGES)];

        let end = nearest_point(below, tip);
        let in_plane = |point: DVec3| point + knee.axis * (end - point).dot(knee.axis);
        let root = in_plane(nearest_point(above, above[middle - 1].anchor));
        let points = [root, in_plane(knee.anchor), end];
        let upper = (points[1] - points[0]).try_normalize()?;
        let lower = (points[2] - points[1]).try_normalize()?;
        let bent = libm::atan2(upper.cross(lower).dot(knee.axis), upper.dot(lower));
        let [min, max] = knee.range.map(|limit| (bent + limit).clamp(-std::f64::consts::PI, std::f64::consts::PI));
        Some(Self {
            top: first.node,
            nodes: [above[middle - 1].node, knee.node, below.last().map_or(knee.node, |hinge| hinge.node)],
            points,
            axis: knee.axis,
            bias: min + max,
        })
    }

    pub fn lengths(&self) -> [f64; 2] {
        [self.points[0].distance(self.points[1]), self.points[1].distance(self.points[2])]
    }

    pub fn length(&self) -> f64 {
        self.lengths().iter().sum()
    }

    /// The shorter bone's length over the longer's.
    pub fn evenness(&self) -> f64 {
        let [upper, lower] = self.lengths();
        upper.min(lower) / upper.max(lower)
    }

    pub fn has_end_joint(&self) -> bool {
        self.nodes[2] != self.nodes[1]
    }

    /// Makes `axis` point to the side of a direction.
    pub fn turn_axis_towards(&mut self, direction: DVec3) {
        if self.axis.dot(direction) < 0.0 {
            self.axis = -self.axis;
            self.bias = -self.bias;
        }
    }
}

/// A leg that is all hinges, in the rig's rest pose.
#[derive(Clone, Copy, Debug)]
pub struct HingedLeg {
    pub hip: usize,
    pub knee: usize,
    /// The way that the knee sticks out when it bends, in the world.
    pub bend: Vec3,
    /// The height of the lowest point of the foot, if it has a shape.
    pub sole: Option<f32>,
}

impl HingedLeg {
    /// The leg from below `pelvis` to `ankle`, if every bone of it has a declared joint.
    pub fn find(rig: &Rig, joints: &DeclaredJoints, pelvis: usize, ankle: usize) -> Option<Self> {
        let mut chain: Vec<usize> = rig.lineage(ankle).take_while(|&node| node != pelvis).collect();
        chain.reverse();
        if chain.iter().any(|&node| node != ankle && rig.is_joint(node) && !joints.contains_key(&node)) {
            return None;
        }
        let worlds = &rig.rest.worlds;
        let limb = JointedLimb::new(&Hinge::all(&chain, joints, worlds), worlds[ankle].translation.as_dvec3())?;
        // Where the limits do not show which way it folds, figures face along a positive axis.
        let out = (limb.points[1] - limb.points[0]).cross(limb.axis);
        let bend = out * if limb.bias.abs() > LOPSIDED { limb.bias } else { out.x + out.z }.signum();
        let foot = hull::gathered(&hull::of_nodes(rig, worlds), worlds, rig.hierarchy.subtree(ankle));
        let sole = foot.iter().map(|at| at.y).reduce(f32::min);
        Some(Self { hip: limb.top, knee: limb.nodes[1], bend: bend.normalize_or_zero().as_vec3(), sole })
    }
}

/// The point nearest to some axes, by least squares. Along any direction that they leave open it is nearest to `near`.
fn nearest_point(hinges: &[Hinge], near: DVec3) -> DVec3 {
    /// The say of `near`, where each axis has 1.
    const TIE_BREAK: f64 = 1e-3;
    let mut matrix = DMat3::IDENTITY * TIE_BREAK;
    let mut sum = near * TIE_BREAK;
    for Hinge { anchor, axis, .. } in hinges {
        let across = DMat3::IDENTITY - DMat3::from_cols(*axis * axis.x, *axis * axis.y, *axis * axis.z);
        matrix += across;
        sum += across * *anchor;
    }
    matrix.inverse() * sum
}
