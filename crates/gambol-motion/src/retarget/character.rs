//! The rig that receives a motion: posing its figure, and turning those poses into tracks on its own nodes.

use std::ops::Range;

use gambol_scene::{Channel, Pose, Trs};
use glam::{Affine3A, Mat3A, Quat, Vec3};

use super::figure::{Figure, Stance, frame, swung};
use super::sole::Sole;
use super::{Actor, followers, palm};
use crate::Rig;
use crate::humanoid::names::Name;
use crate::humanoid::{Axes, Bone, Side};
use crate::rig::nearest_axis;
use crate::surface::Surface;

/// A character that stands within this many leg lengths of the origin is meant to stand on it.
const AT_ORIGIN: f32 = 0.3;
/// A bone that the wrist hangs from may twist only if it is within this many leg lengths of the forearm's axis.
const ON_AXIS: f32 = 1e-3;

/// Its figure works in a space with Y up, the character facing +Z at the origin, and one leg length a unit.
pub(super) struct Character<'a> {
    pub rig: &'a Rig<'a>,
    /// The nodes that may be its own.
    pub nodes: Range<usize>,
    pub figure: Figure,
    pub soles: [Sole; 2],
    /// The length of its legs in the world.
    pub leg: f32,
    pub world_from_space: Affine3A,
    pub bind: Stance,
    /// By node: the joint of the figure that it moves with.
    pub carriers: Vec<Option<usize>>,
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
    /// It keeps its place in the frame of a joint that it does not hang from, as under a parent constraint.
    Follow { joint: usize, joint_from_node: Affine3A },
}

impl<'a> Character<'a> {
    /// Motions start where it stands and the way it faces if it is `at_home`, and are otherwise in the world's axes.
    pub fn among(&Actor { rig, body, axes_unknown }: &Actor<'a>, nodes: Range<usize>, at_home: bool) -> Self {
        let figure = Figure::new(rig, body);
        let up = Axes::of_rig(rig, Some(body), None, axes_unknown).up;
        let left = nearest_axis(body.across(Bone::UpperLeg, &rig.bind).reject_from_normalized(up));
        let leg = body.leg_length(&rig.rest.worlds);
        let home = body.between(Bone::UpperLeg, &rig.rest.worlds).reject_from_normalized(up);
        let home = if at_home && home.length() > AT_ORIGIN * leg { home } else { Vec3::ZERO };
        let axes = frame(up, if at_home { left } else { Vec3::X });
        let world_from_space = Affine3A::from_scale_rotation_translation(Vec3::splat(leg), axes, home);
        let space = world_from_space.inverse();
        let mut calibration = figure.calibration(&figure.stance(&rig.bind, &space));
        let as_if_palms_down = figure.stance(&rig.bind, &space).calibrated(&calibration);
        for side in Side::BOTH {
            if let Some(roll) = palm::roll(rig, &figure, side, &as_if_palms_down, &space) {
                calibration[figure.arm(side)[2]] *= Quat::from_rotation_x(roll);
            }
        }
        let [bind, rest] =
            [&rig.bind, &rig.rest.worlds].map(|worlds| figure.stance(worlds, &space).calibrated(&calibration));

        let leaders = followers::find(rig, &figure, nodes.clone(), leg);
        let bind_frames = bind.frames(1.0);
        let follow = |(node, leader): (usize, &Option<usize>)| {
            leader.map(|joint| Drive::Follow {
                joint,
                joint_from_node: bind_frames[joint].inverse() * space * rig.bind[node],
            })
        };
        let mut drives: Vec<Option<Drive>> = leaders.iter().enumerate().map(follow).collect();
        let mut offsets = Vec::new();
        for (joint, (&node, &parent)) in figure.nodes.iter().zip(&figure.parents).enumerate() {
            let carrier =
                rig.lineage(node).skip(1).find(|&above| figure.nodes.contains(&above) || leaders[above].is_some());
            // What hangs from a welded wrist in the figure hangs from the forearm in the rig.
            let bone = if figure.welded.contains(&parent) { figure.parents[parent] } else { parent };
            let is_placed = carrier != Some(figure.nodes[bone]);
            let stance = if is_placed { &bind } else { &rest };
            offsets.push(stance.rotations[parent].conjugate() * stance.between(parent, joint));
            drives[node] = Some(Drive::Joint { joint, is_placed });
        }
        let is_bare = !rig.deforms.contains(&true);
        for [_, elbow, wrist] in Side::BOTH.map(|side| figure.arm(side)) {
            let forearm = rest.between(elbow, wrist);
            for node in rig.hierarchy.children(figure.nodes[elbow]).filter(|&node| is_bare || rig.deforms[node]) {
                let name = Name::parse(rig.name(node));
                let offset = space.transform_point3(rig.rest.worlds[node].translation.into()) - rest.positions[elbow];
                let is_on_axis =
                    offset.reject_from(forearm).length() < ON_AXIS || !rig.is_above(node, figure.nodes[wrist]);
                if is_on_axis && ["twist", "roll", "forearm"].iter().any(|word| name.mentions(word)) {
                    let share = (offset.dot(forearm) / forearm.length_squared()).clamp(0.0, 1.0);
                    drives[node].get_or_insert(Drive::Twist { elbow, wrist, share });
                }
            }
        }
        let mut carriers: Vec<Option<usize>> = Vec::new();
        for (node, drive) in drives.iter().enumerate() {
            carriers.push(match *drive {
                // A stand-in moves no mesh.
                _ if rig.is_stand_in(node) => None,
                Some(Drive::Joint { joint, .. } | Drive::Follow { joint, .. } | Drive::Twist { elbow: joint, .. }) => {
                    Some(joint)
                }
                None => rig.hierarchy.parent(node).and_then(|parent| carriers[parent]),
            });
        }
        let soles = Side::BOTH.map(|side| Sole::new(rig, &figure, side, &bind, &space));
        Self { rig, nodes, figure, soles, leg, world_from_space, bind, carriers, rest, offsets, drives }
    }

    /// Whether a node hangs from the body and may be moved without moving any of the humanoid.
    pub fn is_free(&self, node: usize) -> bool {
        self.carriers[node].is_some() && self.drives[self.rig.hierarchy.subtree(node)].iter().all(Option::is_none)
    }

    /// All the meshes that move with it.
    pub fn surface(&self) -> Surface {
        Surface::new(self.rig, |node| self.carriers[node].is_some())
    }

    pub fn t_pose(&self) -> Stance {
        let count = self.figure.nodes.len();
        let mut stance = Stance { positions: vec![Vec3::ZERO; count], rotations: vec![Quat::IDENTITY; count] };
        self.connect(&mut stance);
        stance
    }

    /// The transform of every node of the rig in a stance, in the figure's space.
    pub fn nodes_in_space(&self, stance: &Stance) -> Vec<Affine3A> {
        let mut pose = self.rig.rest.clone();
        self.pose(stance, &mut pose);
        let space_from_world = self.world_from_space.inverse();
        pose.worlds.into_iter().map(|world| space_from_world * world).collect()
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
            rotations[joint] = match (
                performer.get(bone).filter(|_| !performer.is_stub(bone)),
                figure.tip(bone).zip(performer.tip(bone)),
            ) {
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
        self.straighten_welded_wrists(&mut rotations);
        let mut stance = Stance { positions: vec![Vec3::ZERO; rotations.len()], rotations };
        self.connect(&mut stance);
        stance.shift(performer.middle(theirs, Bone::UpperLeg) - figure.middle(&stance, Bone::UpperLeg));
        stance
    }

    /// Turns each such hand back to its rest pose on the forearm. Its fingers turn with it, and so keep their curl.
    fn straighten_welded_wrists(&self, rotations: &mut [Quat]) {
        let Self { figure, rest, .. } = self;
        for side in Side::BOTH {
            let [_, elbow, wrist] = figure.arm(side);
            if !figure.welded.contains(&wrist) {
                continue;
            }
            let straight = rotations[elbow] * rest.rotations[elbow].conjugate() * rest.rotations[wrist];
            let turn = straight * rotations[wrist].conjugate();
            for (&bone, &joint) in &figure.bones {
                if matches!(bone, Bone::Hand(own) | Bone::Finger(own, ..) if own == side) {
                    rotations[joint] = (turn * rotations[joint]).normalize();
                }
            }
        }
    }

    /// Places every joint but the hips at the end of its bone.
    pub fn connect(&self, stance: &mut Stance) {
        for (joint, &parent) in self.figure.parents.iter().enumerate().skip(1) {
            stance.positions[joint] = stance.positions[parent] + stance.rotations[parent] * self.offsets[joint];
        }
    }

    /// The channels that [`Character::pose`] sets.
    pub fn channels(&self) -> impl Iterator<Item = (usize, Channel)> + '_ {
        let drives = self.drives.iter().enumerate().filter(|&(node, _)| !self.rig.is_stand_in(node));
        drives.flat_map(|(node, drive)| {
            let channels: &[Channel] = match drive {
                None => &[],
                Some(Drive::Joint { is_placed: true, .. } | Drive::Follow { .. }) => {
                    &[Channel::Translation, Channel::Rotation]
                }
                Some(_) => &[Channel::Rotation],
            };
            channels.iter().map(move |&channel| (node, channel))
        })
    }

    /// Sets the rig's own nodes to a stance of its figure.
    pub fn pose(&self, stance: &Stance, pose: &mut Pose) {
        let rig = self.rig;
        let axes = Trs::nearest(&self.world_from_space).rotation;
        let moved = |joint: usize| stance.rotations[joint] * self.rest.rotations[joint].conjugate();
        let turned =
            |node: usize, turn: Quat| Mat3A::from_quat(axes * turn * axes.conjugate()) * rig.rest.worlds[node].matrix3;
        for (node, drive) in self.drives.iter().enumerate() {
            match *drive {
                None => {}
                Some(Drive::Joint { joint, is_placed }) => {
                    let place = is_placed.then(|| self.world_from_space.transform_point3(stance.positions[joint]));
                    set_world(rig, pose, node, turned(node, moved(joint)), place);
                }
                Some(Drive::Twist { elbow, wrist, share }) => {
                    // The twist of a swing-twist decomposition about the forearm.
                    let relative = moved(wrist) * moved(elbow).conjugate();
                    let axis = stance.between(elbow, wrist).normalize();
                    let twist = 2.0 * libm::atanf(relative.xyz().dot(axis) / relative.w);
                    let turn = Quat::from_axis_angle(axis, if twist.is_nan() { 0.0 } else { twist * share });
                    set_world(rig, pose, node, turned(node, turn * moved(elbow)), None);
                }
                Some(Drive::Follow { joint, joint_from_node }) => {
                    let space_from_joint =
                        Affine3A::from_rotation_translation(stance.rotations[joint], stance.positions[joint]);
                    let world = self.world_from_space * space_from_joint * joint_from_node;
                    set_world(rig, pose, node, world.matrix3, Some(world.translation.into()));
                }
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
