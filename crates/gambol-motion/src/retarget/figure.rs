//! A humanoid as a skeleton of its mapped bones alone, and the anatomical frame of each bone.
//!
//! In a T-pose that faces +Z, with the palms down, every anatomical frame is the identity. So two rigs
//! are in the same pose when their frames are equal, whatever their bone axes and bind poses.

use std::collections::BTreeMap;

use gambol_scene::Trs;
use glam::{Affine3A, Quat, Vec3};

use crate::Rig;
use crate::humanoid::{Bone, Humanoid, Side};
use crate::rig::nearest_axis;

/// Joints are numbered so that each comes after the one that carries it, even where the rig's own
/// tree is arranged otherwise. The hips are joint 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Figure {
    pub nodes: Vec<usize>,
    pub parents: Vec<usize>,
    /// The hips, then the spine.
    pub spine: Vec<usize>,
    /// The top of the spine, the neck, then the head.
    pub neck: Vec<usize>,
    pub bones: BTreeMap<Bone, usize>,
    /// The wrists that cannot bend: stand-ins on a forearm that has the fingers' sockets in its own mesh.
    pub welded: Vec<usize>,
}

/// Where each joint of a figure is, and how it is turned.
#[derive(Clone, Debug, Default)]
pub(super) struct Stance {
    pub positions: Vec<Vec3>,
    pub rotations: Vec<Quat>,
}

/// A measurement overrules the T-pose convention only if they differ by more than this many radians.
pub(super) const DISAGREEMENT: f32 = 0.3;
/// The cosine of the angle, 18°, within which a body is taken to stand along a coordinate axis.
const NEARLY_UPRIGHT: f32 = 0.95;
/// Feet that are at least this many leg lengths below the hips are on straight legs.
const STRAIGHT_LEGS: f32 = 0.9;
/// Leg lengths from standing straight within which a pose is a T-pose, an A-pose or the like.
const NEUTRAL: f32 = 0.1;
/// How much feet that are ahead of the hips or behind them count against a neutral pose, beside asymmetry.
const LEAN_WEIGHT: f32 = 0.3;
/// Toes show a foot's heading only if the sine of their angle from the vertical is over this.
const LEVEL_TOES: f32 = 0.3;
/// The cosine of the angle, 18°, within which a bone lies along one of its own axes.
const ALONG_AXIS: f32 = 0.95;
/// Radians, 75°, within which two joints of the trunk have like axes and are bent, rather than unlike ones.
const WIDEST_NOD: f32 = 1.3;

impl Figure {
    pub fn new(rig: &Rig, body: &Humanoid) -> Self {
        let mut figure = Self { spine: vec![0], ..Self::default() };
        let mut last = figure.push(body.required(Bone::Hips), 0);
        figure.bones.insert(Bone::Hips, last);
        for &node in &body.spine {
            last = figure.push(node, last);
            figure.spine.push(last);
        }
        let chest = last;
        figure.neck.push(chest);
        for node in body.neck.iter().copied().chain(body.get(Bone::Head)) {
            last = figure.push(node, last);
            figure.neck.push(last);
        }
        let trunk = figure.nodes.clone();
        for (bone, node) in body.bones().filter(|(bone, _)| !matches!(bone, Bone::Hips | Bone::Head)) {
            // Biped hangs the collarbones from the neck and the thighs from the spine, but neither turns with those.
            let in_trunk = || rig.lineage(node).find_map(|above| trunk.iter().position(|&joint| joint == above));
            // Arms that hang from the hips' own bone still sit on the chest.
            let usual = || match bone {
                Bone::UpperLeg(_) => 0,
                _ => in_trunk().filter(|&joint| joint > 0).map_or(chest, |joint| joint.min(chest)),
            };
            let carrier = std::iter::successors(before(bone), |&bone| before(bone)).find_map(|bone| figure.get(bone));
            let joint = figure.push(node, carrier.unwrap_or_else(usual));
            figure.bones.insert(bone, joint);
        }
        for (&bone, &finger) in &figure.bones {
            let Bone::Finger(side, ..) = bone else { continue };
            let [_, elbow, wrist] = figure.arm(side);
            let is_on_forearm = rig.is_above(figure.nodes[elbow], figure.nodes[finger]);
            if is_on_forearm && rig.is_stand_in(figure.nodes[wrist]) && !figure.welded.contains(&wrist) {
                figure.welded.push(wrist);
            }
        }
        figure
    }

    fn push(&mut self, node: usize, parent: usize) -> usize {
        self.nodes.push(node);
        self.parents.push(parent);
        self.nodes.len() - 1
    }

    pub fn get(&self, bone: Bone) -> Option<usize> {
        self.bones.get(&bone).copied()
    }

    /// The bone that a joint is, unless it is in the spine, the neck or the head.
    pub fn bone(&self, joint: usize) -> Option<Bone> {
        self.bones.iter().find(|entry| *entry.1 == joint).map(|entry| *entry.0)
    }

    /// Whether it is a finger of one bone: a marker of the hand's direction, which says nothing of a grip.
    pub fn is_stub(&self, bone: Bone) -> bool {
        matches!(bone, Bone::Finger(side, finger, _) if self.get(Bone::Finger(side, finger, 1)).is_none())
    }

    /// By node of the rig: the joint that it is, or that it hangs from.
    pub fn carriers(&self, rig: &Rig) -> Vec<Option<usize>> {
        let mut carriers = vec![None; rig.hierarchy.len()];
        for (joint, &node) in self.nodes.iter().enumerate() {
            carriers[node] = Some(joint);
        }
        for node in 0..carriers.len() {
            carriers[node] = carriers[node].or_else(|| carriers[rig.hierarchy.parent(node)?]);
        }
        carriers
    }

    /// The T-pose, with the bone lengths of a calibrated stance and the hips at the origin.
    pub fn t_pose(&self, stance: &Stance) -> Stance {
        let mut positions = vec![Vec3::ZERO; self.nodes.len()];
        for (joint, &parent) in self.parents.iter().enumerate().skip(1) {
            positions[joint] = positions[parent] + stance.rotations[parent].conjugate() * stance.between(parent, joint);
        }
        Stance { rotations: vec![Quat::IDENTITY; positions.len()], positions }
    }

    pub fn leg(&self, side: Side) -> [usize; 3] {
        Bone::leg(side).map(|bone| self.bones[&bone])
    }

    pub fn arm(&self, side: Side) -> [usize; 3] {
        Bone::arm(side).map(|bone| self.bones[&bone])
    }

    /// The joint that a long bone points at.
    pub fn tip(&self, bone: Bone) -> Option<usize> {
        self.get(match bone {
            Bone::UpperArm(side) => Bone::LowerArm(side),
            Bone::LowerArm(side) => Bone::Hand(side),
            Bone::UpperLeg(side) => Bone::LowerLeg(side),
            Bone::LowerLeg(side) => Bone::Foot(side),
            Bone::Finger(side, finger, segment) => Bone::Finger(side, finger, segment + 1),
            _ => return None,
        })
    }

    /// The nodes' own rotations, which [`Stance::calibrated`] makes anatomical.
    pub fn stance(&self, worlds: &[Affine3A], space_from_world: &Affine3A) -> Stance {
        let parts = self.nodes.iter().map(|&node| Trs::nearest(&(*space_from_world * worlds[node])));
        let (positions, rotations) = parts.map(|trs| (trs.translation, trs.rotation)).unzip();
        Stance { positions, rotations }
    }

    pub fn middle(&self, stance: &Stance, bone: fn(Side) -> Bone) -> Vec3 {
        let [left, right] = Side::BOTH.map(|side| stance.positions[self.bones[&bone(side)]]);
        left.midpoint(right)
    }

    pub fn leg_length(&self, stance: &Stance) -> f32 {
        let lengths = Side::BOTH
            .map(|side| self.leg(side))
            .map(|[hip, knee, ankle]| stance.between(hip, knee).length() + stance.between(knee, ankle).length());
        lengths[0].midpoint(lengths[1])
    }

    /// The frame of the whole body. One that stands nearly along an axis is taken to stand on it.
    pub fn body_frame(&self, stance: &Stance) -> Quat {
        let up = (self.middle(stance, Bone::UpperArm) - self.middle(stance, Bone::Foot)).normalize_or(Vec3::Y);
        let up = if up.dot(nearest_axis(up)) > NEARLY_UPRIGHT { nearest_axis(up) } else { up };
        frame(up, stance.between(self.leg(Side::Right)[0], self.leg(Side::Left)[0]))
    }

    /// How far a stance is from standing straight and symmetrical, in leg lengths.
    pub fn distance_from_neutral(&self, stance: &Stance) -> f32 {
        let level = self.body_frame(stance).conjugate();
        let seat = self.middle(stance, Bone::UpperLeg);
        let at = |joint: usize| level * (stance.positions[joint] - seat);
        let limbs = |side| self.leg(side).into_iter().chain(self.arm(side));
        let lopsided = limbs(Side::Left).zip(limbs(Side::Right)).map(|(a, b)| at(a).distance(at(b).with_x(-at(b).x)));
        let leg = self.leg_length(stance);
        let feet = level * (self.middle(stance, Bone::Foot) - seat);
        // A zero pose with every bone along one axis, as LaFAN1's, has straight legs too, with its trunk between them.
        let folded = (level * (seat - self.middle(stance, Bone::UpperArm))).y;
        let slumped = (STRAIGHT_LEGS * leg + feet.y).max(0.0) + folded.max(0.0);
        (lopsided.sum::<f32>() / 6.0 + slumped + LEAN_WEIGHT * feet.z.abs()) / leg
    }

    /// The frame of a clip that best stands in for a bind pose. A stoop in it would be taken out of every frame, so
    /// the chest and the head must be over the hips too.
    pub fn straightest<'a>(&self, frames: &'a [Stance]) -> Option<&'a Stance> {
        let cost = |stance: &Stance| {
            let (up, seat) = (self.body_frame(stance) * Vec3::Y, self.middle(stance, Bone::UpperLeg));
            let aside = |&joint: &usize| (stance.positions[joint] - seat).reject_from_normalized(up).length();
            let stoop = self.neck.iter().map(aside).fold(0.0, f32::max);
            self.distance_from_neutral(stance) + stoop / self.leg_length(stance)
        };
        frames.iter().map(|stance| (cost(stance), stance)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    pub fn is_neutral(&self, stance: &Stance) -> bool {
        self.distance_from_neutral(stance) < NEUTRAL
    }

    /// For each joint, its anatomical frame in the axes of its own node, judged from a standing pose.
    pub fn calibration(&self, stance: &Stance) -> Vec<Quat> {
        self.calibration_from(stance, vec![self.body_frame(stance); self.nodes.len()])
    }

    /// As [`Figure::calibration`], from a pose whose trunk may be bent, such as a crouch. Taking that for upright would
    /// take the bend out of every frame, so where the spine's bones lie along their own axes, those show the trunk.
    pub fn calibration_when_posed(&self, stance: &Stance) -> Vec<Quat> {
        let body = self.body_frame(stance);
        let mut frames = vec![body; self.nodes.len()];
        let trunk: Vec<usize> = self.spine.iter().chain(&self.neck[1..]).copied().collect();
        for (k, &joint) in trunk.iter().enumerate() {
            let own = stance.rotations[joint];
            let parent = self.parents[joint];
            // The head has no bone to show its axes, and may be far from in line. They are usually those of the neck.
            let is_like_parent = joint > 0 && own.angle_between(stance.rotations[parent]) < WIDEST_NOD;
            let below = if is_like_parent { stance.rotations[parent] } else { own }.conjugate() * frames[parent];
            let bone =
                trunk.get(k + 1).and_then(|&next| (own.conjugate() * stance.between(joint, next)).try_normalize());
            let up = nearest_axis(bone.unwrap_or(below * Vec3::Y));
            if k + 1 < self.spine.len() && bone.is_some_and(|bone| bone.dot(up) < ALONG_AXIS) {
                return self.calibration(stance);
            }
            frames[joint] = own * frame(up, nearest_axis((below * Vec3::X).reject_from_normalized(up)));
        }
        let is_bent =
            self.spine.iter().any(|&joint| (frames[joint] * Vec3::Y).angle_between(body * Vec3::Y) > DISAGREEMENT);
        if is_bent { self.calibration_from(stance, frames) } else { self.calibration(stance) }
    }

    /// `frames` holds those of the trunk, in the stance's space.
    fn calibration_from(&self, stance: &Stance, mut frames: Vec<Quat>) -> Vec<Quat> {
        let body = self.body_frame(stance);
        for (&bone, &joint) in &self.bones {
            let carried = frames[self.parents[joint]];
            let along = |axis| self.tip(bone).map_or(carried, |tip| swung(carried, axis, stance.between(joint, tip)));
            frames[joint] = match bone {
                Bone::UpperArm(side) | Bone::LowerArm(side) | Bone::Finger(side, ..) => along(Vec3::X * side.sign()),
                Bone::UpperLeg(_) | Bone::LowerLeg(_) => along(Vec3::NEG_Y),
                Bone::Hand(side) => self
                    .palm(stance, side)
                    .filter(|palm| palm.angle_between(carried) > 1.5 * DISAGREEMENT)
                    .unwrap_or(carried),
                Bone::Foot(side) => self.foot_frame(stance, side, body * Vec3::Y, body * Vec3::Z),
                _ => carried,
            };
        }
        stance.rotations.iter().zip(frames).map(|(own, frame)| own.conjugate() * frame).collect()
    }

    /// A flat foot, heading for its toes.
    pub fn foot_frame(&self, stance: &Stance, side: Side, up: Vec3, forward: Vec3) -> Quat {
        let toes = self.get(Bone::Toes(side)).map(|toes| stance.between(self.leg(side)[2], toes).normalize_or_zero());
        let heading = toes.map(|toes| toes.reject_from_normalized(up)).filter(|heading| heading.length() > LEVEL_TOES);
        frame(up, up.cross(heading.unwrap_or(forward)))
    }

    /// The hand's frame from its knuckles, if it has two besides the thumb's.
    fn palm(&self, stance: &Stance, side: Side) -> Option<Quat> {
        let knuckles: Vec<usize> = (1..5).filter_map(|finger| self.get(Bone::Finger(side, finger, 0))).collect();
        let &index = knuckles.first()?;
        let &little = knuckles.last()?;
        let wrist = self.arm(side)[2];
        let x = (stance.between(wrist, index) + stance.between(wrist, little)).try_normalize()? * side.sign();
        Some(frame(stance.between(little, index).cross(x).try_normalize()?, x))
    }
}

impl Stance {
    pub fn between(&self, from: usize, to: usize) -> Vec3 {
        self.positions[to] - self.positions[from]
    }

    pub fn shift(&mut self, by: Vec3) {
        self.positions.iter_mut().for_each(|position| *position += by);
    }

    /// The transform of each joint, in a space that is `scale` times as large.
    pub fn frames(&self, scale: f32) -> Vec<Affine3A> {
        let frame = |(&rotation, &position): (&Quat, &Vec3)| {
            Affine3A::from_scale_rotation_translation(Vec3::splat(scale), rotation, position * scale)
        };
        self.rotations.iter().zip(&self.positions).map(frame).collect()
    }

    pub fn calibrated(mut self, calibration: &[Quat]) -> Self {
        self.rotations.iter_mut().zip(calibration).for_each(|(own, &frame)| *own = (*own * frame).normalize());
        self
    }
}

/// The bone that carries another, within a limb.
fn before(bone: Bone) -> Option<Bone> {
    Some(match bone {
        Bone::UpperArm(side) => Bone::Shoulder(side),
        Bone::LowerArm(side) => Bone::UpperArm(side),
        Bone::Hand(side) => Bone::LowerArm(side),
        Bone::Finger(side, _, 0) => Bone::Hand(side),
        Bone::Finger(side, finger, segment) => Bone::Finger(side, finger, segment - 1),
        Bone::LowerLeg(side) => Bone::UpperLeg(side),
        Bone::Foot(side) => Bone::LowerLeg(side),
        Bone::Toes(side) => Bone::Foot(side),
        Bone::Hips | Bone::Head | Bone::Shoulder(_) | Bone::UpperLeg(_) => return None,
    })
}

/// The frame whose Y is the unit vector `y`, and whose X is nearest to `x`.
pub(super) fn frame(y: Vec3, x: Vec3) -> Quat {
    let x = x.reject_from_normalized(y).normalize_or(y.any_orthonormal_vector());
    Quat::from_rotation_axes(x, y, x.cross(y)).normalize()
}

/// A frame, turned as little as possible so that its own `axis` lies along `direction`.
pub(super) fn swung(frame: Quat, axis: Vec3, direction: Vec3) -> Quat {
    match ((frame * axis).as_dvec3().try_normalize(), direction.as_dvec3().try_normalize()) {
        (Some(from), Some(to)) => (glam::DQuat::from_rotation_arc(from, to).as_quat() * frame).normalize(),
        _ => frame,
    }
}
