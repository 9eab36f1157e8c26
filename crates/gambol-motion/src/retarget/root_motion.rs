//! Keeps travel on the root bone, where a motion has it there and the character has such a bone: game engines read it.

use gambol_scene::{Clip, Pose, Trs};
use glam::{Mat3A, Quat, Vec3};

use super::character::{Character, set_world};
use super::performance::Performance;
use crate::Rig;
use crate::humanoid::names::without_namespace;

/// A root is at least this many leg lengths below the hips. Biped's and MikuMikuDance's centre bones are not.
const BELOW_HIPS: f32 = 0.6;
/// A root that goes less far than this, in leg lengths and in radians, carries nothing.
const LEAST_TRAVEL: f32 = 0.02;

pub(super) struct RootMotion {
    /// The character's.
    pub node: usize,
    /// In each frame: its shift from rest in the figure's space, and its turn about the vertical.
    pub path: Vec<(Vec3, Quat)>,
}

impl RootMotion {
    pub fn find(
        theirs: &Rig,
        performance: &Performance,
        character: &Character,
        clip: &Clip,
        times: &[f32],
    ) -> Option<Self> {
        let hips = performance.figure.nodes[0];
        let above: Vec<usize> = theirs.lineage(hips).skip(1).collect();
        let is_above = |id| theirs.hierarchy.index_of(id).is_some_and(|node| above.contains(&node));
        let own = Clip {
            tracks: clip.tracks.iter().filter(|track| is_above(track.node)).cloned().collect(),
            ..Clip::default()
        };
        let in_space =
            |pose: &[glam::Affine3A], node: usize| Trs::nearest(&(performance.space_from_world * pose[node]));
        let is_low = |&&node: &&usize| {
            let drop = in_space(&theirs.bind, hips).translation - in_space(&theirs.bind, node).translation;
            drop.length() > BELOW_HIPS && own.tracks.iter().any(|track| track.node == theirs.hierarchy.ids()[node])
        };
        // The lowest has the motion of all those above it.
        let root = *above.iter().find(is_low)?;

        let ours = character.rig;
        let our_hips = character.figure.nodes[0];
        let is_root =
            |&node: &usize| ours.position(node).distance(ours.position(our_hips)) > BELOW_HIPS * character.leg;
        let candidates =
            || ours.lineage(our_hips).skip(1).filter(|&node| character.nodes.contains(&node)).filter(is_root);
        let namesake = candidates().find(|&node| {
            without_namespace(ours.name(node)).eq_ignore_ascii_case(without_namespace(theirs.name(root)))
        });
        let node = namesake.or_else(|| candidates().filter(|&node| ours.is_joint(node)).last())?;

        let bound = theirs.hierarchy.bind(&own);
        let mut pose = theirs.rest.clone();
        let mut places = Vec::new();
        for &time in times {
            bound.sample(time.into(), &mut pose);
            theirs.hierarchy.update_range(&mut pose, 0..root + 1);
            places.push(in_space(&pose.worlds, root));
        }
        let first = places[0];
        let step = |place: &Trs| {
            let turn = place.rotation * first.rotation.conjugate();
            let yaw = Quat::from_vec4(glam::Vec4::new(0.0, turn.y, 0.0, turn.w).normalize_or(glam::Vec4::W));
            (place.translation - Vec3::Y * first.translation.y, yaw)
        };
        let path: Vec<(Vec3, Quat)> = places.iter().map(step).collect();
        let travels = path.iter().any(|(shift, yaw)| shift.distance(path[0].0).max(2.0 * yaw.y.abs()) > LEAST_TRAVEL);
        travels.then_some(Self { node, path })
    }

    /// Sets the root. The hips are placed in the world afterwards, so they keep only what is left.
    pub fn apply(&self, character: &Character, frame: usize, pose: &mut Pose) {
        let (shift, yaw) = self.path[frame];
        let rest = character.rig.rest.worlds[self.node];
        let axes = Trs::nearest(&character.world_from_space).rotation;
        let turn = Mat3A::from_quat(axes * yaw * axes.conjugate());
        let up = axes * Vec3::Y;
        let position = character.world_from_space.transform_point3(shift)
            + Vec3::from(rest.translation).project_onto_normalized(up);
        set_world(character.rig, pose, self.node, turn * rest.matrix3, Some(position));
    }
}
