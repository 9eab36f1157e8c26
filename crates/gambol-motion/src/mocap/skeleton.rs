//! A skeleton and its motion, as fitting makes them. Parents come before children, and no joint is
//! turned in the rest pose.

use std::sync::Arc;

use gambol_scene::{Channel, Clip, Graph, Keys, Node, NodeId, Scene, Track, Trs};
use glam::{Quat, Vec3};

use super::{Path, Up};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkeletonJoint {
    pub name: String,
    pub parent: Option<usize>,
    /// From the parent, in the rest pose.
    pub offset: Vec3,
    /// The axis about which the next joint bends, in the rest pose: a thigh holds its knee's.
    pub hinge: Option<Vec3>,
    /// The cosines between that axis and the limb's two bones, in the paths that are fitted. SMPL's legs are bowed.
    pub leans: [f32; 2],
    /// Whether it moves relative to its parent. Roots always do.
    pub slides: bool,
}

impl SkeletonJoint {
    pub(super) fn is_free(&self) -> bool {
        self.slides || self.parent.is_none()
    }
}

/// How far fitted points lie from measured ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Residual {
    pub mean: f32,
    pub worst: f32,
    pub worst_point: usize,
    pub worst_frame: usize,
}

impl Residual {
    /// Compares paths one by one, wherever both are known.
    pub(super) fn between<'a>(pairs: impl IntoIterator<Item = (usize, &'a Path, &'a Path)>) -> Self {
        let mut residual = Self::default();
        let mut sum = 0.0;
        let mut count = 0.0_f64;
        for (point, a, b) in pairs {
            let errors = a.iter().zip(b).map(|(a, b)| a.distance(*b)).enumerate();
            for (frame, error) in errors.filter(|(_, error)| error.is_finite()) {
                sum += f64::from(error);
                count += 1.0;
                if error > residual.worst {
                    residual = Self { mean: 0.0, worst: error, worst_point: point, worst_frame: frame };
                }
            }
        }
        Self { mean: (sum / count.max(1.0)) as f32, ..residual }
    }
}

/// A skeleton with at least one joint, and at least one frame of its motion.
#[derive(Clone, Debug)]
pub struct Motion {
    pub joints: Vec<SkeletonJoint>,
    /// Frames a second.
    pub rate: f64,
    /// For each joint, its rotation from its parent in every frame.
    pub rotations: Vec<Vec<Quat>>,
    /// For each joint, its place in its parent in every frame; empty where that is its offset.
    pub translations: Vec<Path>,
}

impl Motion {
    pub fn frame_count(&self) -> usize {
        self.rotations[0].len()
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.joints.iter().position(|joint| joint.name == name)
    }

    /// Every joint's path and rotations in the world.
    pub fn world(&self) -> (Vec<Path>, Vec<Vec<Quat>>) {
        let mut paths = Vec::<Path>::new();
        let mut turns = Vec::<Vec<Quat>>::new();
        for (index, joint) in self.joints.iter().enumerate() {
            let placed = (0..self.frame_count()).map(|frame| {
                let offset = self.translations[index].get(frame).copied().unwrap_or(joint.offset);
                let (origin, turn) =
                    joint.parent.map_or((Vec3::ZERO, Quat::IDENTITY), |p| (paths[p][frame], turns[p][frame]));
                (origin + turn * offset, turn * self.rotations[index][frame])
            });
            let (path, turn) = placed.unzip();
            paths.push(path);
            turns.push(turn);
        }
        (paths, turns)
    }

    /// How far the joints lie from the paths that they were fitted to.
    pub fn residual(&self, paths: &[Path]) -> Residual {
        Residual::between(self.world().0.iter().zip(paths).enumerate().map(|(joint, (a, b))| (joint, a, b)))
    }

    /// Turns the motion of a skeleton with one root so that `up` becomes Y. If it does not `travel`, the root is
    /// put where it is at rest.
    pub fn stand_up(&mut self, up: Up, travels: bool) {
        let ours_from_theirs = up.to_y();
        let turn = Quat::from_mat3(&ours_from_theirs);
        let standing = self.joints[0].offset;
        self.rotations[0].iter_mut().for_each(|rotation| *rotation = turn * *rotation);
        self.translations[0].iter_mut().for_each(|at| *at = if travels { ours_from_theirs * *at } else { standing });
    }

    /// Drops the joints from `count` on.
    pub(super) fn truncate(&mut self, count: usize) {
        self.joints.truncate(count);
        self.rotations.truncate(count);
        self.translations.truncate(count);
    }

    /// The skeleton as nodes, with the motion as their one clip.
    pub fn into_scene(self, clip_name: &str) -> Scene {
        scene_of_people(vec![(String::new(), self)], clip_name)
    }

    /// Adds the skeleton to a graph, and its keys to a clip.
    fn add_to(self, graph: &mut Graph, top: Option<NodeId>, clip: &mut Clip) {
        let frames = self.frame_count();
        let times: Arc<[f32]> = (0..frames).map(|frame| (frame as f64 / self.rate) as f32).collect();
        let mut ids = Vec::<NodeId>::new();
        for ((joint, mut rotations), translations) in self.joints.into_iter().zip(self.rotations).zip(self.translations)
        {
            let local = Trs::from_translation(joint.offset).into();
            let node = Node { local, is_joint: true, ..Node::named(joint.name) };
            let node = graph.add(joint.parent.map(|parent| ids[parent]).or(top), node);
            ids.push(node);
            let mut key = |channel, values: Vec<f32>| {
                clip.tracks.push(Track { node, channel, keys: Keys::linear(times.clone(), values) });
            };
            if !translations.is_empty() {
                key(Channel::Translation, translations.iter().flat_map(Vec3::to_array).collect());
            }
            // q and -q are one rotation; neighbours on the same side interpolate the short way in any player.
            for frame in 1..frames {
                if rotations[frame].dot(rotations[frame - 1]) < 0.0 {
                    rotations[frame] = -rotations[frame];
                }
            }
            if rotations.iter().any(|rotation| rotation.xyz().length() > 1e-6) {
                key(Channel::Rotation, rotations.iter().flat_map(|rotation| rotation.to_array()).collect());
            }
        }
        clip.duration = clip.duration.max((frames - 1) as f64 / self.rate);
        clip.rate = Some(self.rate);
    }
}

/// Several bodies in one space, with one clip. Each hangs from a node of its name, unless it is the only one.
pub fn scene_of_people(people: Vec<(String, Motion)>, clip_name: &str) -> Scene {
    let mut scene = Scene::default();
    let mut clip = Clip { name: clip_name.to_owned(), ..Clip::default() };
    let are_several = people.len() > 1;
    for (name, motion) in people {
        let top = are_several.then(|| scene.graph.add(None, Node::named(name)));
        motion.add_to(&mut scene.graph, top, &mut clip);
    }
    scene.clips.push(clip);
    scene
}
