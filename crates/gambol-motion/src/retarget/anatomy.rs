//! A humanoid as the rigid segments of a body: their tree, their anatomical frames, and the skin that each carries.

use std::ops::Range;

use gambol_scene::{Clip, Trs};
use glam::{Quat, Vec3};

use super::character::Character;
use super::dangling;
use super::performance::Performance;
use super::{Actor, followers};
use crate::clips::frame_times;
use crate::humanoid::{Axes, Bone};

/// Leg lengths ahead of the ankle from which a toe joint is one that a foot rolls over.
const SHORTEST_FOOT: f32 = 0.06;
/// Frames a second at which a bare skeleton's clip is searched for its hinges and its flat feet.
const CALIBRATION_RATE: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SegmentKind {
    Spine,
    Neck,
    Bone(Bone),
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub node: usize,
    /// An earlier segment. The hips come first, and are their own parent.
    pub parent: usize,
    pub kind: SegmentKind,
    /// Its anatomical frame, in its node's axes.
    pub frame: Quat,
    /// Its joint and its skin, in a T-pose that faces +Z with the hips at the origin, in leg lengths.
    pub joint: Vec3,
    pub skin: Vec<Vec3>,
}

/// Fingers belong to their hands. Hair, tails and what the character holds give no skin.
#[derive(Clone, Debug)]
pub struct Anatomy {
    pub segments: Vec<Segment>,
    /// The nodes that must move with a segment although they do not hang from it, each with that segment.
    pub followers: Vec<(usize, usize)>,
    /// In the world.
    pub leg_length: f32,
}

impl Anatomy {
    /// `nodes` are those that may be the actor's. A skeleton with no skin shows its bones' axes only in a `clip`.
    pub fn new(actor: &Actor, nodes: Range<usize>, clip: Option<&Clip>) -> Self {
        let rig = actor.rig;
        let character = Character::among(actor, nodes.clone(), false);
        let figure = &character.figure;
        let surface = character.surface();
        let is_bare = !figure.nodes.iter().any(|&node| rig.deforms[node]) && surface.len() == 0;
        let performance = clip.filter(|_| is_bare).and_then(|clip| {
            let times = frame_times(clip.duration, Some(CALIBRATION_RATE), figure.nodes.len()).ok()?;
            let axes = Axes::of_rig(rig, Some(actor.body), Some(clip), actor.axes_unknown);
            Some(Performance::with_axes(actor, clip, &times, axes))
        });
        let (bind, space_from_world) = match &performance {
            Some(performance) => (&performance.bind, performance.space_from_world),
            None => (&character.bind, character.world_from_space.inverse()),
        };
        let t_pose = figure.t_pose(bind);

        let mut skins = vec![Vec::new(); figure.nodes.len()];
        let mut props = skins.clone();
        let dangles = dangling::find(&character, &surface).0;
        for vertex in (0..surface.len()).filter(|&vertex| !dangles[surface.owner(vertex)]) {
            let Some(joint) = character.carriers[surface.owner(vertex)] else { continue };
            let bound = space_from_world.transform_point3(surface.position(vertex, &rig.bind).into());
            let held = if surface.is_rigid[vertex] { &mut props } else { &mut skins };
            held[joint]
                .push(t_pose.positions[joint] + bind.rotations[joint].conjugate() * (bound - bind.positions[joint]));
        }

        let mut segments: Vec<Segment> = Vec::new();
        let mut segment_of = vec![0; figure.nodes.len()];
        for (joint, (skin, prop)) in skins.into_iter().zip(props).enumerate() {
            let node = figure.nodes[joint];
            let parent = figure.parents[joint];
            let skin = if rig.deforms[node] || !skin.is_empty() { skin } else { prop };
            let kind = match figure.bone(joint) {
                Some(bone) => SegmentKind::Bone(bone),
                None if figure.spine.contains(&joint) => SegmentKind::Spine,
                None if figure.neck.last() == Some(&joint) => SegmentKind::Bone(Bone::Head),
                None => SegmentKind::Neck,
            };
            let is_merged = match kind {
                SegmentKind::Bone(Bone::Finger(..)) => true,
                SegmentKind::Bone(Bone::Toes(_)) => {
                    skin.is_empty() && !is_bare || t_pose.between(parent, joint).z < SHORTEST_FOOT
                }
                _ => false,
            };
            segment_of[joint] = if is_merged { segment_of[parent] } else { segments.len() };
            if is_merged {
                segments[segment_of[joint]].skin.extend(skin);
                continue;
            }
            let own = Trs::nearest(&(space_from_world * rig.bind[node])).rotation;
            let frame = (own.conjugate() * bind.rotations[joint]).normalize();
            segments.push(Segment {
                node,
                parent: segment_of[parent],
                kind,
                frame,
                joint: t_pose.positions[joint],
                skin,
            });
        }
        let leaders = followers::find(rig, figure, nodes, character.leg).into_iter().enumerate();
        let followers = leaders.filter_map(|(node, leader)| Some((node, segment_of[leader?]))).collect();
        Self { segments, followers, leg_length: space_from_world.inverse().transform_vector3(Vec3::X).length() }
    }
}
