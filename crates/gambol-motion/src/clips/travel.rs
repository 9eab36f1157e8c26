//! Root motion: which nodes carry a clip across the floor, and the path that they take.

use gambol_scene::{Aabb, Channel, Clip, Pose, Trs};
use glam::{Affine3A, Quat, Vec3};

use super::seam;
use crate::Rig;
use crate::humanoid::{Axes, Bone, Humanoid};
use crate::retarget::character::set_world;

/// A smaller change of heading, in radians, is the hips' sway and not a turn.
const LEAST_TURN: f32 = 0.35;
/// As shares of the rig's size: how far above its lowest joint a foot may be, and how far a planted one may stray.
const FOOT_HEIGHT: f32 = 0.1;
const PLANTED: f32 = 0.02;
/// A root bone is lower than this share of the hips' height.
const ROOT_HEIGHT: f32 = 0.25;

#[derive(Clone, Debug)]
pub(super) struct Travel {
    pub up: Vec3,
    /// The node whose path is the clip's: the hips, or whatever carries most of the rig.
    pub probe: Option<usize>,
    /// The highest nodes that the clip positions. Moving them all moves the whole rig.
    pub tops: Vec<usize>,
    /// The nodes whose translation changes.
    pub moving: Vec<usize>,
    /// A bone on the floor, above the probe, that travels.
    pub root: Option<usize>,
    /// The highest node that the clips give a position.
    pub(super) first_placed: Option<usize>,
}

impl Travel {
    pub fn new(rig: &Rig, clips: &[&Clip], axes_unknown: bool) -> Self {
        let tracks = clips.iter().flat_map(|clip| &clip.tracks).filter(|track| track.channel == Channel::Translation);
        let mut placed: Vec<(usize, bool)> = tracks
            .filter_map(|track| {
                let varies =
                    track.keys.times.iter().any(|&time| track.keys.sample_vec3(time) != track.keys.sample_vec3(0.0));
                Some((rig.hierarchy.index_of(track.node)?, varies))
            })
            .collect();
        placed.sort_unstable();
        let size = |node: usize| rig.hierarchy.subtree(node).len();
        let moving: Vec<usize> = placed.iter().filter(|entry| entry.1).map(|entry| entry.0).collect();
        let largest = moving.iter().copied().min_by_key(|&node| std::cmp::Reverse(size(node)));
        let body = largest.and_then(|node| {
            let top = rig.lineage(node).take_while(|&above| above == node || rig.is_joint(above)).last()?;
            let among = |top: usize| Humanoid::find_among(rig, rig.hierarchy.subtree(top)).ok();
            let travels = |body: &Humanoid| rig.lineage(body.required(Bone::Hips)).any(|it| moving.contains(&it));
            // Rigify has many top joints. Its body is spread over several, and the controls under one stand still.
            match among(top) {
                Some(body) if travels(&body) => Some(body),
                own => rig.hierarchy.parent(top).filter(|_| rig.is_joint(top)).and_then(among).filter(travels).or(own),
            }
        });
        let probe = body.as_ref().map(|body| body.required(Bone::Hips)).or(largest);
        let mut tops: Vec<usize> = Vec::new();
        for &(node, varies) in placed.iter().filter(|_| probe.is_some()) {
            let is_still_root = !varies && probe.is_some_and(|probe| rig.is_above(node, probe));
            if !is_still_root && !tops.last().is_some_and(|&top| rig.hierarchy.subtree(top).contains(&node)) {
                tops.push(node);
            }
        }
        let up = if axes_unknown { Axes::of_rig(rig, body.as_ref(), clips.first().copied(), true).up } else { Vec3::Y };
        let is_root = |&top: &usize| {
            let height = |node: usize| rig.position(node).dot(up);
            moving.contains(&top)
                && probe
                    .is_some_and(|probe| rig.is_above(top, probe) && height(top).abs() < ROOT_HEIGHT * height(probe))
        };
        let root = tops.iter().copied().find(is_root);
        Self { up, probe, tops, moving, root, first_placed: placed.first().map(|entry| entry.0) }
    }

    /// Where on the floor a pose stands.
    pub fn place(&self, pose: &Pose) -> Vec3 {
        self.probe
            .map_or(Vec3::ZERO, |probe| Vec3::from(pose.worlds[probe].translation).reject_from_normalized(self.up))
    }

    /// How far a cycle climbs or descends in a lap, as on stairs. A clip that ends higher in another pose has only jumped
    /// or stood up.
    pub fn climb(&self, rig: &Rig, clip: &Clip) -> Vec3 {
        /// Radians within which every joint ends as it starts, and the least share of the body's size that is a step.
        const ALIKE: f32 = 0.35;
        const STEP: f32 = 0.05;
        let Some(probe) = self.probe.filter(|_| seam(clip) < ALIKE) else { return Vec3::ZERO };
        let bound = rig.hierarchy.bind(clip);
        let [first, last] = [0.0, clip.duration].map(|time| {
            let mut pose = rig.rest.clone();
            bound.sample(time, &mut pose);
            rig.hierarchy.update(&mut pose);
            pose.worlds[probe].translation.dot(self.up.into())
        });
        let body = Aabb::of(rig.hierarchy.subtree(probe).map(|node| rig.position(node)));
        let is_jointed = rig.is_joint(probe) && rig.hierarchy.subtree(probe).len() > 1;
        let is_step = is_jointed && (last - first).abs() > STEP * body.size().max_element();
        if is_step { self.up * (last - first) } else { Vec3::ZERO }
    }

    /// Where on the floor its root bone is; the origin if it has none.
    pub fn root_place(&self, pose: &Pose) -> Vec3 {
        self.root.map_or(Vec3::ZERO, |root| Vec3::from(pose.worlds[root].translation).reject_from_normalized(self.up))
    }

    /// Slides the root bone to a place on the floor, and leaves all below it where it is.
    pub fn put_root(&self, rig: &Rig, pose: &mut Pose, place: Vec3) {
        let Some(root) = self.root else { return };
        let by = place - self.root_place(pose);
        let before = pose.worlds[root];
        set_world(rig, pose, root, before.matrix3, Some(Vec3::from(before.translation) + by));
        let back = before.inverse().transform_vector3(-by);
        rig.hierarchy.children(root).for_each(|child| pose.locals[child].trs_mut().translation += back);
        rig.hierarchy.update_range(pose, rig.hierarchy.subtree(root));
    }

    /// Whether one of the lowest joints of the first pose stays where it is in all the others.
    pub fn keeps_a_foot_planted(&self, rig: &Rig, mut poses: impl Iterator<Item = Pose>) -> bool {
        let (Some(probe), Some(first)) = (self.probe, poses.next()) else { return false };
        // A root bone and an unused control stay on the floor wherever the body goes.
        let is_flesh = |node: usize| {
            !rig.is_above(node, probe) && (rig.deforms[node] || rig.is_joint(node) && rig.is_above(probe, node))
        };
        let place = |pose: &Pose, node: usize| Vec3::from(pose.worlds[node].translation);
        let mut feet: Vec<usize> = (0..rig.hierarchy.len()).filter(|&node| is_flesh(node)).collect();
        let size = Aabb::of(feet.iter().map(|&node| place(&first, node))).size().max_element();
        let lowest = feet.iter().map(|&node| place(&first, node).dot(self.up)).fold(f32::MAX, f32::min);
        feet.retain(|&node| place(&first, node).dot(self.up) < lowest + FOOT_HEIGHT * size);
        poses.all(|pose| {
            feet.retain(|&node| place(&pose, node).distance(place(&first, node)) < PLANTED * size);
            !feet.is_empty()
        })
    }

    /// The move along the floor, with any turn, that takes one pose to where another stands.
    pub fn between(&self, from: &Pose, to: &Pose) -> Affine3A {
        let turn = self.probe.map_or(Quat::IDENTITY, |probe| {
            Trs::nearest(&to.worlds[probe]).rotation * Trs::nearest(&from.worlds[probe]).rotation.conjugate()
        });
        let yaw = 2.0 * libm::atanf(turn.xyz().dot(self.up) / turn.w);
        let turn = if yaw.abs() > LEAST_TURN { Quat::from_axis_angle(self.up, yaw) } else { Quat::IDENTITY };
        Affine3A::from_rotation_translation(turn, self.place(to) - turn * self.place(from))
    }

    /// Moves a whole pose, and leaves its world transforms up to date.
    pub fn carry(&self, rig: &Rig, pose: &mut Pose, by: &Affine3A) {
        Self::shift(&self.tops, rig, pose, by);
    }

    /// Raises the body, also in clips that hold one pose and so have no travel.
    pub fn lift(&self, rig: &Rig, pose: &mut Pose, height: f32) {
        let tops = if self.tops.is_empty() { self.first_placed.as_slice() } else { &self.tops };
        Self::shift(tops, rig, pose, &Affine3A::from_translation(Vec3::Y * height));
    }

    fn shift(tops: &[usize], rig: &Rig, pose: &mut Pose, by: &Affine3A) {
        for &top in tops {
            let world = *by * pose.worlds[top];
            set_world(rig, pose, top, world.matrix3, Some(world.translation.into()));
            rig.hierarchy.update_range(pose, rig.hierarchy.subtree(top));
        }
    }
}
