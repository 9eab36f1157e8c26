//! Which nodes of a rig are a human body's bones, and which way up and how large a motion file is.

mod axes;
mod bone;
mod by_name;
mod by_shape;
mod declared;
pub(crate) mod names;
mod several;
mod stand_ins;
mod trunk;

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::Diagnostic;
use glam::{Affine3A, Vec3};

pub use axes::Axes;
pub use bone::{Bone, FINGERS, Side};

use crate::Rig;
use crate::retarget::sole::vertices_below;

/// Leg lengths by which both feet must point backwards for left and right to count as misnamed.
const BACKWARD_FEET: f32 = 0.03;
/// Leg lengths by which a knee must be ahead of its hip and ankle to overrule the feet.
const FORWARD_KNEES: f32 = 0.06;
/// Leg lengths from the ankle within which a joint is no toe.
const SHORTEST_FOOT: f32 = 0.005;
/// A quadruped's trunk is at least 63° from its legs, and its arms hang within 37° of them. As cosines.
const TRUNK_ACROSS_LEGS: f32 = 0.45;
const ARMS_ALONG_LEGS: f32 = 0.8;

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
    /// Whether its joints' names were taken to have left and right the wrong way round.
    pub is_misnamed: bool,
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
    /// A rig's body: as its file declares it, or from its names, or else from its shape. Of several, it is the
    /// first of those in which most joints move a skin.
    pub fn find(rig: &Rig) -> Result<Self, Unmapped> {
        let deforming = |body: &Self| body.nodes().filter(|&node| rig.deforms[node]).count();
        let bodies = Self::several(rig).into_iter().map(|(_, body)| body);
        match bodies.min_by_key(|body| std::cmp::Reverse(deforming(body))) {
            Some(body) => Ok(body),
            None => Self::find_among(rig, 0..rig.hierarchy.len()),
        }
    }

    /// Each body with its subtree, if the rig has more than one skeleton, and otherwise nothing.
    pub fn several(rig: &Rig) -> Vec<(Range<usize>, Self)> {
        let subtrees = several::subtrees(rig).into_iter();
        subtrees.filter_map(|nodes| Some((nodes.clone(), Self::find_among(rig, nodes).ok()?))).collect()
    }

    /// As [`Humanoid::find`], within one subtree.
    pub fn find_among(rig: &Rig, nodes: Range<usize>) -> Result<Self, Unmapped> {
        let declared = declared::map(rig, nodes.clone());
        if declared.is_complete(rig) {
            return Ok(declared);
        }
        let names = by_name::Names::new(rig, nodes.clone());
        let branches = by_shape::Branches::new(rig, nodes);
        let with_trunk = |mut body: Self| {
            trunk::find(rig, &names, &branches, &mut body);
            body
        };
        let mut named = with_trunk(names.limbs());
        let body = if named.is_complete(rig) {
            named.forget_toes_at_ankles(rig);
            if named.has_its_sides_misnamed(rig) { named.mirrored() } else { named }
        } else if named.lacks_only_extremities() && named.missing().next().is_some() {
            // By shape, the elbow of an arm without a hand would be taken for its wrist.
            return Err(Unmapped::Partial(named));
        } else {
            let shaped = branches.limbs().map(with_trunk).filter(|body| body.is_complete(rig));
            Self { from_shape: true, ..shaped.ok_or(Unmapped::Partial(named))? }
        };
        if body.is_on_all_fours(rig) { Err(Unmapped::Quadruped) } else { Ok(body) }
    }

    /// Whether only its shape made it a humanoid, and its trunk leans far from its legs, as a bird's or a dinosaur's does,
    /// or much of its skin lies outside that humanoid, as the hind quarters do when forelegs were taken for legs.
    pub fn is_creature(&self, rig: &Rig) -> bool {
        /// The cosine of 25°.
        const ERECT: f32 = 0.9;
        let [feet, hips, shoulders] =
            [Bone::Foot, Bone::UpperLeg, Bone::UpperArm].map(|bone| self.between(bone, &rig.bind));
        /// The share of the joints that move its skin.
        const OUTSIDE: f32 = 0.15;
        let leans = (shoulders - hips).normalize_or_zero().dot((hips - feet).normalize_or_zero()) < ERECT;
        let deforming = |nodes: Range<usize>| nodes.filter(|&node| rig.deforms[node]).count() as f32;
        let inside = deforming(rig.hierarchy.subtree(self.required(Bone::Hips)));
        self.from_shape && (leans || inside < (1.0 - OUTSIDE) * deforming(0..rig.hierarchy.len()))
    }

    /// Whether its file names its bones as VRM does, and so states that it rests in a T pose.
    pub fn is_declared(&self, rig: &Rig) -> bool {
        matches!(self.get(Bone::Hips).and_then(|hips| rig.role(hips)), Some(gambol_scene::Role::Bone(_)))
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

    /// The same map for a copy of the skeleton whose nodes come `offset` later in the hierarchy.
    pub fn shifted(&self, offset: usize) -> Self {
        let mut copy = self.clone();
        copy.bones.values_mut().chain(&mut copy.spine).chain(&mut copy.neck).for_each(|node| *node += offset);
        copy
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

    /// Toes that lie at their ankle, as an End Site of no length does, show no direction.
    fn forget_toes_at_ankles(&mut self, rig: &Rig) {
        let least = SHORTEST_FOOT * self.leg_length(&rig.bind);
        for side in Side::BOTH {
            let ankle = rig.position(self.required(Bone::Foot(side)));
            self.set(
                Bone::Toes(side),
                self.get(Bone::Toes(side)).filter(|&toes| rig.position(toes).distance(ankle) > least),
            );
        }
    }

    /// Some riggers name the sides as the viewer sees them. Taken at their word, the feet point backwards, and the
    /// knees do not bend forwards.
    fn has_its_sides_misnamed(&self, rig: &Rig) -> bool {
        let up = self.between(Bone::UpperLeg, &rig.bind) - self.between(Bone::Foot, &rig.bind);
        let forward = self.across(Bone::UpperLeg, &rig.bind).cross(up).normalize_or_zero();
        let limit = -BACKWARD_FEET * self.leg_length(&rig.bind);
        let points_backwards = |side| {
            let ankle = self.required(Bone::Foot(side));
            let ahead = |position: Vec3| (position - rig.position(ankle)).dot(forward);
            let [hip, knee, _] = self.leg(side).map(|node| rig.position(node));
            let bend = (knee - hip).reject_from(rig.position(ankle) - hip).dot(forward);
            if !rig.moves_mesh[ankle] || bend > FORWARD_KNEES * self.leg_length(&rig.bind) {
                return false;
            }
            if let Some(toes) = self.get(Bone::Toes(side)) {
                return ahead(rig.position(toes)) < limit;
            }
            let along: Vec<f32> = vertices_below(rig, ankle).into_iter().map(|(_, position)| ahead(position)).collect();
            along.iter().copied().fold(0.0, f32::min).midpoint(along.iter().copied().fold(0.0, f32::max)) < limit
        };
        Side::BOTH.into_iter().all(points_backwards)
    }

    fn mirrored(self) -> Self {
        Self {
            bones: self.bones.iter().map(|(bone, &node)| (bone.mirrored(), node)).collect(),
            is_misnamed: true,
            ..self
        }
    }

    /// Four parallel limbs, square to the trunk.
    fn is_on_all_fours(&self, rig: &Rig) -> bool {
        let direction = |from, to| (self.between(to, &rig.bind) - self.between(from, &rig.bind)).normalize_or_zero();
        let trunk = direction(Bone::UpperLeg, Bone::UpperArm);
        let legs = direction(Bone::UpperLeg, Bone::Foot);
        let hangs = |side| {
            let [shoulder, _, wrist] = self.arm(side).map(|node| rig.position(node));
            (wrist - shoulder).normalize_or_zero().dot(legs) > ARMS_ALONG_LEGS
        };
        trunk.dot(legs).abs() < TRUNK_ACROSS_LEGS && Side::BOTH.into_iter().all(hangs)
    }
}
