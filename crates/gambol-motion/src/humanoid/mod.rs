//! Which nodes of a rig are a human body's bones, and which way up and how large a motion file is.

mod axes;
mod bone;
mod by_name;
mod by_shape;
pub(crate) mod names;
mod trunk;

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::Diagnostic;
use glam::{Affine3A, Vec3};

pub use axes::Axes;
pub use bone::{Bone, FINGERS, Side};

use crate::Rig;

/// A bone map, in indices of the rig's hierarchy. One that [`Humanoid::find`] returns has every required bone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Humanoid {
    bones: BTreeMap<Bone, usize>,
    /// From above the hips to the joint that carries the arms.
    pub spine: Vec<usize>,
    /// From above the spine to below the head.
    pub neck: Vec<usize>,
    /// Whether the names said too little, so that the skeleton's shape decided.
    pub from_shape: bool,
}

/// Why a rig is not a humanoid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmapped {
    /// What was found, which lacks some required bones.
    Partial(Humanoid),
    Quadruped,
}

impl Unmapped {
    /// `what` names the rig, as in "the character".
    pub fn diagnostic(&self, what: &str) -> Diagnostic {
        Diagnostic::error(match self {
            Self::Quadruped => format!("{what} is not a humanoid: it stands on four legs"),
            Self::Partial(found) => {
                let missing: Vec<String> = found.missing().map(|bone| bone.to_string()).collect();
                format!("{what} cannot be mapped as a humanoid: no joint was found for {}", missing.join(", "))
            }
        })
    }
}

impl Humanoid {
    /// The first body in a rig, from its names or else from its shape.
    pub fn find(rig: &Rig) -> Result<Self, Unmapped> {
        Self::find_among(rig, 0..rig.hierarchy.len())
    }

    /// As [`Humanoid::find`], within one subtree.
    pub fn find_among(rig: &Rig, nodes: Range<usize>) -> Result<Self, Unmapped> {
        let (names, branches) = (by_name::Names::new(rig, nodes.clone()), by_shape::Branches::new(rig, nodes));
        let complete = |mut body: Self| {
            trunk::find(rig, &names, &branches, &mut body);
            body
        };
        let named = complete(names.limbs());
        let body = match named.is_complete(rig) {
            true => named,
            false => {
                let shaped = branches.limbs().map(complete).filter(|body| body.is_complete(rig));
                Self { from_shape: true, ..shaped.ok_or(Unmapped::Partial(named))? }
            }
        };
        if body.is_on_all_fours(rig) { Err(Unmapped::Quadruped) } else { Ok(body) }
    }

    /// Finds the hips, the spine, the neck and the head afresh, from the limbs that it has.
    pub fn find_trunk(&mut self, rig: &Rig) {
        let nodes = 0..rig.hierarchy.len();
        trunk::find(rig, &by_name::Names::new(rig, nodes.clone()), &by_shape::Branches::new(rig, nodes), self);
    }

    pub fn get(&self, bone: Bone) -> Option<usize> {
        self.bones.get(&bone).copied()
    }

    /// The node of a bone for which [`Bone::is_required`] holds.
    pub fn required(&self, bone: Bone) -> usize {
        self.bones[&bone]
    }

    pub fn set(&mut self, bone: Bone, node: Option<usize>) {
        match node {
            Some(node) => self.bones.insert(bone, node),
            None => self.bones.remove(&bone),
        };
    }

    /// The bones that it has, each after those that carry it.
    pub fn bones(&self) -> impl Iterator<Item = (Bone, usize)> + '_ {
        Bone::all().filter_map(|bone| Some((bone, self.get(bone)?)))
    }

    /// Every mapped node, the spine and the neck included.
    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.bones.values().chain(&self.spine).chain(&self.neck).copied()
    }

    /// The required bones that it lacks.
    pub fn missing(&self) -> impl Iterator<Item = Bone> + '_ {
        Bone::all().filter(|bone| bone.is_required() && self.get(*bone).is_none())
    }

    /// The shoulder, elbow and wrist.
    pub fn arm(&self, side: Side) -> [usize; 3] {
        Bone::arm(side).map(|bone| self.required(bone))
    }

    /// The hip, knee and ankle.
    pub fn leg(&self, side: Side) -> [usize; 3] {
        Bone::leg(side).map(|bone| self.required(bone))
    }

    /// Thigh plus shin, averaged over both legs.
    pub fn leg_length(&self, worlds: &[Affine3A]) -> f32 {
        let length = |side| {
            let [hip, knee, ankle] = self.leg(side).map(|node| worlds[node].translation);
            hip.distance(knee) + knee.distance(ankle)
        };
        0.5 * (length(Side::Left) + length(Side::Right))
    }

    /// The point midway between a left joint and a right one.
    pub fn between(&self, bone: fn(Side) -> Bone, worlds: &[Affine3A]) -> Vec3 {
        let [left, right] = Side::BOTH.map(|side| worlds[self.required(bone(side))].translation);
        left.midpoint(right).into()
    }

    /// From a right joint to the left one.
    pub fn across(&self, bone: fn(Side) -> Bone, worlds: &[Affine3A]) -> Vec3 {
        let [left, right] = Side::BOTH.map(|side| worlds[self.required(bone(side))].translation);
        (left - right).into()
    }

    fn is_complete(&self, rig: &Rig) -> bool {
        let mut nodes: Vec<usize> = self.nodes().collect();
        nodes.sort_unstable();
        self.missing().next().is_none()
            && nodes.windows(2).all(|pair| pair[0] != pair[1])
            && self.leg_length(&rig.bind).is_finite()
    }

    /// Four parallel limbs, square to the trunk.
    fn is_on_all_fours(&self, rig: &Rig) -> bool {
        let direction = |from, to| (self.between(to, &rig.bind) - self.between(from, &rig.bind)).normalize_or_zero();
        let (trunk, legs) = (direction(Bone::UpperLeg, Bone::UpperArm), direction(Bone::UpperLeg, Bone::Foot));
        let hangs = |side| {
            let [shoulder, _, wrist] = self.arm(side).map(|node| rig.position(node));
            (wrist - shoulder).normalize_or_zero().dot(legs) > 0.8
        };
        trunk.dot(legs).abs() < 0.45 && Side::BOTH.into_iter().all(hangs)
    }
}
