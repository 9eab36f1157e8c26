//! Finds what is wrong with a motion or a skin. Each test is a function from an [`Observed`] motion to
//! findings, and distances are judged in leg lengths, so that rigs of any size and unit are treated alike.

mod bones;
mod continuity;
mod floor;
mod names;
mod skin;
mod synthesis;
mod weights;
mod winding;

use std::ops::Range;

pub use continuity::calibration_frames;
use gambol_scene::{Pose, Trs};
use glam::{Affine3A, Quat, Vec3};
pub use weights::stray_weights;

use crate::Rig;
use crate::humanoid::{Axes, Bone, Humanoid};
use crate::mocap::{Floor, JointData};

/// Leg lengths within which a body that ends where it began has stayed in place.
const IN_PLACE: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    FootSlide,
    FloorPenetration,
    Floating,
    LimbInside,
    LeftBehind,
    Pop,
    LoopSeam,
    BoneStretch,
    BadWeights,
    UnmappedBone,
    Jitter,
    PinnedRoot,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: Kind,
    /// An index of the rig's hierarchy.
    pub node: Option<usize>,
    /// Empty for a fault that has no time.
    pub frames: Range<usize>,
    /// Metres, degrees, a percentage or a count, as `text` says.
    pub amount: f32,
    pub text: String,
}

/// A rig's motion, in metres with Y up.
pub struct Observed<'a> {
    rig: &'a Rig<'a>,
    body: Option<&'a Humanoid>,
    /// The clip's name, which often says what it is meant to be.
    name: String,
    rate: f32,
    upright: Affine3A,
    /// The joints that matter, parents first.
    joints: Vec<usize>,
    /// By frame, then by node.
    worlds: Vec<Vec<Affine3A>>,
    /// The length of a leg on a person of this height, or half the skeleton's size.
    leg: f32,
    /// Frames before the motion proper: a calibration pose.
    start: usize,
    /// The joints whose positions are a file's own, with the joint that each hangs from there. Empty for a skeleton.
    measured: Vec<(usize, Option<usize>)>,
    /// What the file's kind says of height 0.
    floor: Floor,
}

impl<'a> Observed<'a> {
    pub fn new(rig: &'a Rig<'a>, body: Option<&'a Humanoid>, axes: &Axes, name: &str, rate: f32) -> Self {
        let upright = Axes { floor: 0.0, ..*axes }.upright_from_file();
        let is_skinned = rig.deforms.contains(&true);
        let mut joints: Vec<usize> = match body {
            Some(body) => {
                let limbs = body.bones().filter(|(bone, _)| !matches!(bone, Bone::Finger(..))).map(|(_, node)| node);
                limbs.chain(body.spine.iter().chain(&body.neck).copied()).collect()
            }
            None => (0..rig.hierarchy.len())
                .filter(|&node| if is_skinned { rig.deforms[node] } else { rig.is_joint(node) })
                .collect(),
        };
        joints.sort_unstable();
        let size = gambol_scene::Aabb::of(joints.iter().map(|&node| rig.position(node))).size().max_element();
        // Legs are 0.6 of the way from the ankles to the shoulders on an average adult. Going by the whole of that
        // keeps the limits fair to a character with very short legs.
        let average_leg = |body: &Humanoid| {
            let trunk = body.between(Bone::UpperArm, &rig.bind).distance(body.between(Bone::UpperLeg, &rig.bind));
            0.6 * (body.leg_length(&rig.bind) + trunk)
        };
        let leg = body.map_or(size / 2.0, average_leg) * axes.metres_per_unit;
        Self {
            rig,
            body,
            name: name.to_owned(),
            rate,
            upright,
            joints,
            worlds: Vec::new(),
            leg,
            start: 0,
            measured: Vec::new(),
            floor: Floor::Unstated,
        }
    }

    /// Adds the next frame.
    pub fn push(&mut self, pose: &Pose) {
        self.worlds.push(pose.worlds.iter().map(|&world| self.upright * world).collect());
    }

    /// Puts the joints where the data that the skeleton was fitted to has them, once every frame has been pushed.
    /// A fit has bones of fixed lengths, and so hides some of the data's faults.
    pub fn use_data(&mut self, data: &JointData) {
        let node_of = |joint: usize| self.joints.iter().copied().find(|&node| self.rig.name(node) == data.names[joint]);
        let nodes: Vec<Option<usize>> = (0..data.names.len()).map(node_of).collect();
        for (joint, path) in data.paths.iter().enumerate() {
            let Some(node) = nodes[joint] else { continue };
            self.measured.push((node, data.parents[joint].and_then(|parent| nodes[parent])));
            for (frame, worlds) in self.worlds.iter_mut().enumerate() {
                let nearest = (frame as f64 * data.rate / f64::from(self.rate)).round() as usize;
                worlds[node].translation = self.upright.transform_point3(path[nearest.min(path.len() - 1)]).into();
            }
        }
        self.floor = data.floor;
    }

    /// The faults, and what was assumed in looking for them. `loops` says that the clip is meant to loop.
    pub fn findings(mut self, loops: bool) -> (Vec<Finding>, Vec<String>) {
        let mut findings = Vec::new();
        let mut notes = Vec::new();
        if self.joints.is_empty() || self.worlds.len() < 2 {
            return (findings, notes);
        }
        if continuity::opens_with_calibration(&self) {
            self.worlds.remove(0);
            self.start = 1;
            notes.push("the first frame is a calibration pose, and was passed over".to_owned());
        }
        findings.extend(floor::findings(&self, &mut notes));
        findings.extend(synthesis::pinned_root(&self));
        findings.extend(synthesis::jitter(&self));
        findings.extend(continuity::pops(&self));
        findings.extend(continuity::seam(&self, loops));
        findings.extend(bones::stretched(&self));
        findings.extend(bones::left_behind(&self));
        findings.extend(skin::findings(&self));
        for finding in findings.iter_mut().filter(|finding| !finding.frames.is_empty()) {
            finding.frames = finding.frames.start + self.start..finding.frames.end + self.start;
        }
        (findings, notes)
    }

    fn position(&self, frame: usize, node: usize) -> Vec3 {
        self.worlds[frame][node].translation.into()
    }

    /// The nearest joint that matters above another.
    fn parent(&self, node: usize) -> Option<usize> {
        self.rig.lineage(node).skip(1).find(|above| self.joints.binary_search(above).is_ok())
    }

    /// A joint's rotation from its parent's, in every frame.
    fn turns(&self, node: usize) -> Vec<Quat> {
        let parent = self.parent(node);
        let turn = |worlds: &Vec<Affine3A>| {
            let rotation = |node: usize| Trs::nearest(&worlds[node]).rotation;
            parent.map_or(Quat::IDENTITY, rotation).inverse() * rotation(node)
        };
        self.worlds.iter().map(turn).collect()
    }

    /// Whether the body ends about where it began.
    fn is_in_place(&self) -> bool {
        let travel = self.position(self.worlds.len() - 1, self.joints[0]) - self.position(0, self.joints[0]);
        travel.with_y(0.0).length() < IN_PLACE * self.leg
    }

    fn frames_in(&self, seconds: f32) -> usize {
        ((seconds * self.rate).round() as usize).max(1)
    }
}

/// The spells of a fault, each in words that follow its own. Many spells are given as one, that says how many.
fn spells(motion: &Observed, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<(Range<usize>, String)> {
    /// Seconds of calm that part two spells.
    const CALM: f32 = 0.25;
    const MOST: usize = 3;
    let mut spells: Vec<Range<usize>> = Vec::new();
    for run in runs {
        match spells.last_mut() {
            Some(last) if run.start < last.end + motion.frames_in(CALM) => last.end = run.end,
            _ => spells.push(run),
        }
    }
    match &spells[..] {
        [first, .., last] if spells.len() > MOST => {
            vec![(first.start..last.end, format!(", in {} spells", spells.len()))]
        }
        _ => spells.into_iter().map(|frames| (frames, String::new())).collect(),
    }
}

fn degrees_between(a: Quat, b: Quat) -> f32 {
    crate::mocap::rigid::rotation_vector(a.inverse() * b).length().to_degrees()
}
