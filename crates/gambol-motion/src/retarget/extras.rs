//! Carries the joints outside the humanoid, such as a tail, a jaw or wings, to their namesakes on the character.
//!
//! Each turns and slides from its bind pose as its namesake does, in the anatomical frame of the bone that it hangs
//! from, so that bone axes, units and an A- or a T-pose make no difference.

use std::collections::BTreeMap;

use gambol_scene::{Channel, Clip, Keys, Role, Track, Trs};
use glam::{Affine3A, Quat, Vec3};

use super::character::Character;
use super::performance::Performance;
use crate::Rig;
use crate::humanoid::Bone;
use crate::humanoid::names::{Name, without_namespace};

/// A change of less than this, in radians, in leg lengths or as a share of a scale, is no motion.
const LEAST_MOTION: f32 = 1e-3;
/// A joint that turns less than this many radians is not worth a warning when it is left out.
const NOTICEABLE_TURN: f32 = 0.035;

/// The tracks for the character's nodes. Marks in `is_carried` each of the performer's nodes whose motion arrives.
pub(super) fn carry(
    theirs: &Rig,
    performance: &Performance,
    character: &Character,
    clip: &Clip,
    times: &[f32],
    is_carried: &mut [bool],
) -> Vec<Track> {
    let ours = character.rig;
    for (joint, &node) in performance.figure.nodes.iter().enumerate() {
        is_carried[node] |= match performance.figure.bone(joint) {
            Some(bone @ Bone::Finger(..)) if performance.figure.is_stub(bone) => true,
            Some(Bone::Hand(side)) if (0..5).any(|k| character.figure.get(Bone::Finger(side, k, 0)).is_some()) => true,
            Some(bone @ (Bone::Finger(..) | Bone::Toes(_) | Bone::Hand(_))) => {
                character.figure.get(bone).is_some_and(|own| !ours.is_stand_in(character.figure.nodes[own]))
            }
            _ => true,
        };
    }
    // What lies between two mapped bones is part of the lower one's motion.
    let mut is_in_skeleton = vec![false; theirs.hierarchy.len()];
    for above in performance.figure.nodes.iter().flat_map(|&node| theirs.lineage(node)) {
        is_in_skeleton[above] = true;
        is_carried[above] |= !performance.figure.nodes.contains(&above);
    }
    let mut namesakes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for node in (0..ours.hierarchy.len()).filter(|&node| character.is_free(node)) {
        for key in keys(ours, node) {
            namesakes.entry(key).or_default().push(node);
        }
    }
    let their_carriers = performance.figure.carriers(theirs);
    let mut tracks: Vec<Track> = Vec::new();
    for track in clip.tracks.iter().filter(|track| track.channel != Channel::Weights) {
        let Some(node) = theirs.hierarchy.index_of(track.node).filter(|&node| !is_in_skeleton[node]) else { continue };
        let Some(their_joint) = their_carriers[node] else { continue };
        for &twin in keys(theirs, node).iter().find_map(|key| namesakes.get(key)).into_iter().flatten() {
            is_carried[node] = true;
            let id = ours.hierarchy.ids()[twin];
            let Some(joint) = character.carriers[twin] else { continue };
            if tracks.iter().any(|known| (known.node, known.channel) == (id, track.channel)) {
                continue;
            }
            let (our_parent, our_local) = bind_split(ours, twin);
            let (their_parent, their_local) = bind_split(theirs, node);
            let our_frame = character.world_from_space * Affine3A::from_quat(character.bind.rotations[joint]);
            let their_frame =
                Affine3A::from_quat(performance.bind.rotations[their_joint].conjugate()) * performance.space_from_world;
            let ours_from_theirs = our_parent.inverse() * our_frame * their_frame * their_parent;
            let axes = Trs::nearest(&ours_from_theirs).rotation;
            let mut values = Vec::new();
            let mut motion = 0_f32;
            for &time in times {
                match track.channel {
                    Channel::Rotation => {
                        let turn = track.keys.sample_quat(time) * their_local.rotation.conjugate();
                        let rotation = (axes * turn * axes.conjugate() * our_local.rotation).normalize();
                        let flips = values.last_chunk().is_some_and(|&last| Quat::from_array(last).dot(rotation) < 0.0);
                        values.extend((if flips { -rotation } else { rotation }).to_array());
                        motion = motion.max(2.0 * turn.xyz().length());
                    }
                    Channel::Translation => {
                        let shift = track.keys.sample_vec3(time) - their_local.translation;
                        values.extend((our_local.translation + ours_from_theirs.transform_vector3(shift)).to_array());
                        motion = motion.max(their_parent.transform_vector3(shift).length() / performance.leg);
                    }
                    _ => {
                        let growth = track.keys.sample_vec3(time) / their_local.scale;
                        values.extend((our_local.scale * growth).to_array());
                        motion = motion.max((growth - Vec3::ONE).abs().max_element());
                    }
                }
            }
            if motion > LEAST_MOTION && values.iter().all(|value| value.is_finite()) {
                tracks.push(Track { node: id, channel: track.channel, keys: Keys::linear(times, values) });
            }
        }
    }
    tracks
}

/// The nodes that visibly move in a clip and were not carried. Controls and helpers only serve other bones.
pub(super) fn left_out(rig: &Rig, clip: &Clip, is_carried: &[bool]) -> Vec<usize> {
    let moves = |track: &&Track| {
        let Keys { times, .. } = &track.keys;
        match track.channel {
            Channel::Rotation => {
                let first = track.keys.sample_quat(0.0);
                times.iter().any(|&time| track.keys.sample_quat(time).angle_between(first) > NOTICEABLE_TURN)
            }
            Channel::Translation | Channel::Scale => super::by_name::varies(track),
            Channel::Weights => false,
        }
    };
    let is_skinned = rig.deforms.contains(&true);
    let matters = |track: &&Track| {
        rig.hierarchy.index_of(track.node).is_some_and(|node| {
            let is_seen = rig.moves_mesh[node] || !is_skinned;
            let is_expression = matches!(rig.role(node), Some(Role::Expression(_)));
            let is_helper = rig.is_helper(node) || Name::parse(rig.name(node)).is_helper;
            !is_carried[node] && is_seen && !is_expression && !is_helper
        })
    };
    let tracks = clip.tracks.iter().filter(matters).filter(moves);
    let mut nodes: Vec<usize> = tracks.filter_map(|track| rig.hierarchy.index_of(track.node)).collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

/// What a node answers to: the bone that its file declares it to be, and then its name.
fn keys(rig: &Rig, node: usize) -> Vec<String> {
    let mut keys = Vec::new();
    if let Some(Role::Bone(bone)) = rig.role(node) {
        keys.push(bone.to_lowercase());
    }
    keys.push(without_namespace(rig.name(node)).to_lowercase());
    keys.retain(|key| !key.is_empty());
    keys
}

/// In the bind pose: the world transform of a node's parent, and its own from there.
fn bind_split(rig: &Rig, node: usize) -> (Affine3A, Trs) {
    let parent = rig.hierarchy.parent(node).map_or(Affine3A::IDENTITY, |parent| rig.bind[parent]);
    (parent, Trs::nearest(&(parent.inverse() * rig.bind[node])))
}
