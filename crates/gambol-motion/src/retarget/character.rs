//! The rig that receives a motion: posing its figure, and turning those poses into tracks on its own nodes.

use gambol_scene::{Channel, Pose, Trs};
use glam::{Affine3A, Mat3A, Quat, Vec3};

use super::Actor;
use super::figure::{Figure, Stance, frame, swung};
use super::sole::Sole;
use crate::Rig;
use crate::humanoid::names::Name;
use crate::humanoid::{Axes, Bone, Side};
use crate::rig::nearest_axis;

/// Its figure works in a space with Y up, the character facing +Z at the origin, and one leg length a unit.
pub(super) struct Character<'a> {
    rig: &'a Rig<'a>,
    pub figure: Figure,
    pub soles: [Sole; 2],
    world_from_space: Affine3A,
    rest: Stance,
    /// From each joint's parent, in the parent's anatomical frame.
    offsets: Vec<Vec3>,
    /// By node: what moves it.
    drives: Vec<Option<Drive>>,
}

#[derive(Clone, Copy)]
enum Drive {
    /// Its position is set too where the rig's own tree would not carry it along.
    Joint { joint: usize, is_placed: bool },
    /// A helper along the forearm, which takes a share of the wrist's twist.
    Twist { elbow: usize, wrist: usize, share: f32 },
}

impl<'a> Character<'a> {
    pub fn new(&Actor { rig, body, axes_unknown }: &Actor<'a>) -> Self {
        let figure = Figure::new(rig, body);
        let up = Axes::of_rig(rig, Some(body), None, axes_unknown).up;
        let left = nearest_axis(body.across(Bone::UpperLeg, &rig.bind).reject_from_normalized(up));
        let leg = body.leg_length(&rig.rest.worlds);
        let home = Some(body.between(Bone::UpperLeg, &rig.rest.worlds).reject_from_normalized(up));
        let home = home.filter(|home| home.length() > 0.3 * leg).unwrap_or_default();
        let world_from_space = Affine3A::from_scale_rotation_translation(Vec3::splat(leg), frame(up, left), home);
        let space = world_from_space.inverse();
        let calibration = figure.calibration(&figure.stance(&rig.bind, &space));
        let [bind, rest] =
            [&rig.bind, &rig.rest.worlds].map(|worlds| figure.stance(worlds, &space).calibrated(&calibration));

        let (mut drives, mut offsets) = (vec![None; rig.hierarchy.len()], Vec::new());
        for (joint, (&node, &parent)) in figure.nodes.iter().zip(&figure.parents).enumerate() {
            let carrier = rig.lineage(node).skip(1).find(|above| figure.nodes.contains(above));
            let is_placed = carrier != Some(figure.nodes[parent]);
            let stance = if is_placed { &bind } else { &rest };
            offsets.push(stance.rotations[parent].conjugate() * stance.between(parent, joint));
            drives[node] = Some(Drive::Joint { joint, is_placed });
        }
        let is_bare = !rig.deforms.contains(&true);
        for [_, elbow, wrist] in Side::BOTH.map(|side| figure.arm(side)) {
            let (start, forearm) = (rest.positions[elbow], rest.between(elbow, wrist));
            for node in rig.hierarchy.children(figure.nodes[elbow]).filter(|&node| is_bare || rig.deforms[node]) {
                let (name, offset) = (
                    Name::parse(rig.name(node)),
                    space.transform_point3(rig.rest.worlds[node].translation.into()) - start,
                );
                let is_on_axis =
                    offset.reject_from(forearm).length() < 1e-3 || !rig.is_above(node, figure.nodes[wrist]);
                if is_on_axis && ["twist", "roll", "forearm"].iter().any(|word| name.mentions(word)) {
                    let share = (offset.dot(forearm) / forearm.length_squared()).clamp(0.0, 1.0);
                    drives[node].get_or_insert(Drive::Twist { elbow, wrist, share });
                }
            }
        }
        let soles = Side::BOTH.map(|side| Sole::new(rig, &figure, side, &bind, &space));
        Self { rig, figure, soles, world_from_space, rest, offsets, drives }
    }

    /// Takes the performer's frames, and puts the point between the hip joints where theirs is.
    pub fn imitate(&self, performer: &Figure, theirs: &Stance) -> Stance {
        let figure = &self.figure;
        let mut rotations = vec![theirs.rotations[0]; figure.nodes.len()];
        for (chain, their_chain) in [(&figure.spine, &performer.spine), (&figure.neck, &performer.neck)] {
            for (k, &joint) in chain.iter().enumerate().skip(1) {
                let place = (k * (their_chain.len() - 1)) as f32 / (chain.len() - 1) as f32;
                let [below, above] = [place.floor(), place.ceil()].map(|k| theirs.rotations[their_chain[k as usize]]);
                rotations[joint] = below.slerp(above, place.fract()).normalize();
            }
        }
        for (&bone, &joint) in figure.bones.iter().filter(|&(_, &joint)| joint != 0) {
            let parent = figure.parents[joint];
            // A finger of one bone is a marker of the hand's direction, and says nothing of a grip.
            let is_stub =
                matches!(bone, Bone::Finger(side, finger, _) if performer.get(Bone::Finger(side, finger, 1)).is_none());
            rotations[joint] =
                match (performer.get(bone).filter(|_| !is_stub), figure.tip(bone).zip(performer.tip(bone))) {
                    (Some(same), Some((tip, their_tip))) => {
                        swung(theirs.rotations[same], self.offsets[tip], theirs.between(same, their_tip))
                    }
                    (Some(same), None) => theirs.rotations[same],
                    (None, _) if matches!(bone, Bone::Finger(..)) => {
                        rotations[parent] * self.rest.rotations[parent].conjugate() * self.rest.rotations[joint]
                    }
                    (None, _) => rotations[parent],
                };
        }
        let mut stance = Stance { positions: vec![Vec3::ZERO; rotations.len()], rotations };
        self.connect(&mut stance);
        let shift = performer.middle(theirs, Bone::UpperLeg) - figure.middle(&stance, Bone::UpperLeg);
        stance.positions.iter_mut().for_each(|position| *position += shift);
        stance
    }

    /// Places every joint but the hips at the end of its bone.
    pub fn connect(&self, stance: &mut Stance) {
        for (joint, &parent) in self.figure.parents.iter().enumerate().skip(1) {
            stance.positions[joint] = stance.positions[parent] + stance.rotations[parent] * self.offsets[joint];
        }
    }

    /// The channels that [`Character::pose`] sets.
    pub fn channels(&self) -> impl Iterator<Item = (usize, Channel)> + '_ {
        self.drives.iter().enumerate().flat_map(|(node, drive)| {
            let is_placed = matches!(drive, Some(Drive::Joint { is_placed: true, .. }));
            [is_placed.then_some((node, Channel::Translation)), drive.map(|_| (node, Channel::Rotation))]
                .into_iter()
                .flatten()
        })
    }

    /// Sets the rig's own nodes to a stance of its figure.
    pub fn pose(&self, stance: &Stance, pose: &mut Pose) {
        let (rig, axes) = (self.rig, Trs::nearest(&self.world_from_space).rotation);
        let moved = |joint: usize| stance.rotations[joint] * self.rest.rotations[joint].conjugate();
        for (node, drive) in self.drives.iter().enumerate() {
            if let Some(drive) = *drive {
                let (turn, place) = match drive {
                    Drive::Joint { joint, is_placed } => (moved(joint), is_placed.then_some(stance.positions[joint])),
                    Drive::Twist { elbow, wrist, share } => {
                        let (relative, axis) =
                            (moved(wrist) * moved(elbow).conjugate(), stance.between(elbow, wrist).normalize());
                        let twist = 2.0 * libm::atanf(relative.xyz().dot(axis) / relative.w);
                        (
                            Quat::from_axis_angle(axis, if twist.is_nan() { 0.0 } else { twist * share })
                                * moved(elbow),
                            None,
                        )
                    }
                };
                let turn = Mat3A::from_quat(axes * turn * axes.conjugate());
                let place = place.map(|place| self.world_from_space.transform_point3(place));
                set_world(rig, pose, node, turn * rig.rest.worlds[node].matrix3, place);
            }
            rig.hierarchy.update_range(pose, node..node + 1);
        }
    }
}

/// Sets a node's rotation, and its position if one is given, to give these axes in the world. It keeps its scale.
pub(crate) fn set_world(rig: &Rig, pose: &mut Pose, node: usize, axes: Mat3A, position: Option<Vec3>) {
    let parent_from_world =
        rig.hierarchy.parent(node).map_or(Affine3A::IDENTITY, |parent| pose.worlds[parent].inverse());
    let local = pose.locals[node].trs_mut();
    let unscaled = parent_from_world.matrix3 * axes * Mat3A::from_diagonal(local.scale.signum());
    if parent_from_world.is_finite() {
        local.rotation = Trs::nearest(&Affine3A { matrix3: unscaled, ..Affine3A::IDENTITY }).rotation;
        local.translation = position.map_or(local.translation, |position| parent_from_world.transform_point3(position));
    }
}
