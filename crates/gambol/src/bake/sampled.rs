//! A stage's skeleton, sampled at a steady rate and reduced to what BVH and arrays can hold: joints with
//! no rest rotation and no scale.

use gambol_formats::capture::MOST_VALUES;
use gambol_motion::Rig;
use gambol_motion::mocap::{Motion, Path, SkeletonJoint};
use gambol_scene::{Diagnostic, Trs};
use glam::{Quat, Vec3};

use crate::{Result, Stage};

/// The rate of a stage that has none of its own.
const USUAL_RATE: f64 = 30.0;

pub(super) struct Sampled {
    /// Depth first.
    pub joints: Vec<SkeletonJoint>,
    /// Each joint's index in the stage's hierarchy.
    pub nodes: Vec<usize>,
    pub rate: f64,
    pub paths: Vec<Path>,
    /// In the world, from the rest pose.
    pub turns: Vec<Vec<Quat>>,
    /// Whether any joint's scale changes.
    pub scales: bool,
    /// Of what happened as it played.
    pub messages: Vec<Diagnostic>,
}

impl Sampled {
    /// Takes the joints, or every node if there are none.
    pub fn new(stage: &Stage, rate: Option<f64>) -> Result<Self> {
        let rig = Rig::new(&stage.content.graph);
        let has_joints = (0..rig.hierarchy.len()).any(|node| rig.is_joint(node));
        let nodes: Vec<usize> = (0..rig.hierarchy.len()).filter(|&node| rig.is_joint(node) || !has_joints).collect();
        let rate = checked_rate(rate.or(stage.fps()).unwrap_or(USUAL_RATE))?;
        // Files round their frame time, so a duration may fall a little short of its last frame.
        let frames = (stage.duration() * rate + (0.01 + 2e-4 * stage.duration() * rate).min(0.5)).floor() + 1.0;
        if nodes.is_empty() {
            return Err(Diagnostic::error("the scene has no joints or nodes to write").into());
        } else if frames * nodes.len() as f64 * 3.0 > MOST_VALUES as f64 {
            let cause =
                format!("{frames} frames of {} joints are over the limit of {MOST_VALUES} numbers", nodes.len());
            return Err(Diagnostic::error(cause).with_help("lower --fps").into());
        }
        let joint = |&node: &usize| {
            let parent = rig.lineage(node).skip(1).find_map(|above| nodes.binary_search(&above).ok());
            let offset = rig.position(node) - parent.map_or(Vec3::ZERO, |parent| rig.position(nodes[parent]));
            SkeletonJoint { name: rig.name(node).to_owned(), parent, offset, ..SkeletonJoint::default() }
        };
        let paths = vec![Path::new(); nodes.len()];
        let turns = vec![Vec::new(); nodes.len()];
        let joints = nodes.iter().map(joint).collect();
        let mut sampled = Self { joints, nodes, rate, paths, turns, scales: false, messages: Vec::new() };
        let rest: Vec<Trs> = sampled.nodes.iter().map(|&node| Trs::nearest(&rig.bind[node])).collect();
        let mut player = stage.player()?;
        for frame in 0..frames as usize {
            player.seek((frame as f64 / rate).min(stage.duration()))?;
            for (joint, (&node, rest)) in sampled.nodes.iter().zip(&rest).enumerate() {
                let now = Trs::nearest(&player.pose.worlds[node]);
                sampled.paths[joint].push(now.translation);
                sampled.turns[joint].push(now.rotation * rest.rotation.inverse());
                sampled.scales |= now.scale.distance(rest.scale) > 0.01 * rest.scale.length();
            }
        }
        sampled.messages = player.remarks();
        sampled.find_slides_and_hinges();
        Ok(sampled)
    }

    /// A joint's path as its parent sees it.
    fn local(&self, joint: usize) -> impl Iterator<Item = Vec3> + '_ {
        self.paths[joint].iter().enumerate().map(move |(frame, &point)| match self.joints[joint].parent {
            Some(parent) => self.turns[parent][frame].inverse() * (point - self.paths[parent][frame]),
            None => point,
        })
    }

    fn find_slides_and_hinges(&mut self) {
        let size = self
            .joints
            .iter()
            .filter(|joint| joint.parent.is_some())
            .map(|joint| joint.offset.length())
            .fold(0.0, f32::max);
        for joint in (0..self.joints.len()).filter(|&joint| self.joints[joint].parent.is_some()).collect::<Vec<_>>() {
            let first = self.local(joint).next().unwrap_or_default();
            let slides = self.local(joint).any(|at| at.distance(first) > 1e-3 * size);
            let own = &mut self.joints[joint];
            own.slides = slides;
            if !slides && first.distance(own.offset) > 1e-3 * size {
                own.offset = first;
            }
        }
        let mut longest: Vec<Option<usize>> = vec![None; self.joints.len()];
        for (index, joint) in self.joints.iter().enumerate().filter(|(_, joint)| !joint.slides) {
            let is_longer =
                |best: Option<usize>| best.is_none_or(|best| joint.offset.length() > self.joints[best].offset.length());
            if let Some(parent) = joint.parent.filter(|&parent| is_longer(longest[parent])) {
                longest[parent] = Some(index);
            }
        }
        for upper in 0..self.joints.len() {
            let Some((middle, end)) = longest[upper].and_then(|middle| Some((middle, longest[middle]?))) else {
                continue;
            };
            let bone = self.joints[middle].offset.normalize_or_zero();
            let lower = |frame: usize| {
                self.turns[upper][frame].inverse() * (self.paths[end][frame] - self.paths[middle][frame])
            };
            let bends = (0..self.paths[end].len()).map(|frame| bone.cross(lower(frame).normalize_or_zero()));
            let (sum, total, most) = bends.fold((Vec3::ZERO, 0.0, 0.0_f32), |(sum, total, most), bend| {
                (sum + bend * bend.length(), total + bend.length_squared(), most.max(bend.length()))
            });
            self.joints[upper].hinge = (most > 0.3 && sum.length() > 0.98 * total).then(|| sum.normalize());
        }
    }

    /// With one root, which is added if there are several.
    pub fn motion(&self) -> Motion {
        let frames = self.paths[0].len();
        let mut motion =
            Motion { joints: Vec::new(), rate: self.rate, rotations: Vec::new(), translations: Vec::new() };
        let added = usize::from(self.joints.iter().filter(|joint| joint.parent.is_none()).count() > 1);
        if added == 1 {
            motion.joints.push(SkeletonJoint { name: "Origin".to_owned(), ..SkeletonJoint::default() });
            motion.rotations.push(vec![Quat::IDENTITY; frames]);
            motion.translations.push(vec![Vec3::ZERO; frames]);
        }
        for (index, joint) in self.joints.iter().enumerate() {
            let undo = |frame: usize| joint.parent.map_or(Quat::IDENTITY, |parent| self.turns[parent][frame].inverse());
            let parent = joint.parent.map_or(added.checked_sub(1), |parent| Some(parent + added));
            motion.joints.push(SkeletonJoint { parent, ..joint.clone() });
            motion.rotations.push((0..frames).map(|frame| undo(frame) * self.turns[index][frame]).collect());
            motion.translations.push(if joint.slides || joint.parent.is_none() {
                self.local(index).collect()
            } else {
                Path::new()
            });
        }
        motion
    }
}

/// A capture's frames a second, which the readers hold to the same range as the writers.
pub(crate) fn checked_rate(rate: f64) -> std::result::Result<f64, Diagnostic> {
    crate::stage::range::within("the frames a second", rate, 0.1, 1e4)
}
