//! Poses of the SMPL family of body models, put on an average body of the right model. No model file is needed.

use std::fmt;

use glam::{Quat, Vec3};

use super::rigid::rotation_vector;
use super::template::{LANDMARKS, finger_from_wrist};
use super::{Form, Motion, Path, Preset, SkeletonJoint, landmark};

/// The joints that SMPL, SMPL-H and SMPL-X share.
pub const JOINTS: usize = 22;
/// Those and the fingers.
const WITH_FINGERS: usize = 52;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Smpl,
    SmplH,
    SmplX,
}

/// Where SMPL's and SMPL-H's pelvis is when the translation is zero.
const PELVIS: Vec3 = Vec3::new(0.0, -0.22, 0.03);
/// SMPL-X's joints when the translation is zero, to 5 mm and made symmetric. It gives the left of each pair.
const SMPL_X: [(&str, [f32; 3]); 14] = [
    ("Hips", [0.0, -0.35, 0.01]),
    ("Spine", [0.0, -0.24, -0.015]),
    ("Spine1", [0.0, -0.11, -0.02]),
    ("Spine2", [0.0, -0.055, 0.005]),
    ("Neck", [0.0, 0.11, -0.025]),
    ("Head", [0.0, 0.27, -0.005]),
    ("Shoulder", [0.045, 0.025, -0.005]),
    ("Arm", [0.16, 0.085, -0.015]),
    ("ForeArm", [0.42, 0.03, -0.05]),
    ("Hand", [0.67, 0.04, -0.06]),
    ("UpLeg", [0.06, -0.45, -0.01]),
    ("Leg", [0.11, -0.82, -0.025]),
    ("Foot", [0.08, -1.225, -0.05]),
    ("ToeBase", [0.125, -1.285, 0.07]),
];
/// Metres from the lowest joint at rest, which is a toe's, down to the sole.
const SOLE: f32 = 0.02;

impl Model {
    /// The model that `--rig` means.
    pub fn named(rig: &str) -> Option<Self> {
        match rig.to_ascii_lowercase().as_str() {
            "smpl" | "smpl22" | "smpl24" => Some(Self::Smpl),
            "smplh" => Some(Self::SmplH),
            "smplx" => Some(Self::SmplX),
            _ => None,
        }
    }

    /// The landmark of each of its joints; an empty name for one that the skeleton leaves out.
    pub fn landmarks(self) -> Vec<String> {
        let own = Preset::ALL.iter().find(|preset| preset.form == Form::Rotations(Some(self)));
        own.map(Preset::landmarks).unwrap_or_default()
    }

    /// An average body's joints, in the model's order and its own space. Those that are left out are at the origin.
    pub fn rest_joints(self) -> Vec<Vec3> {
        self.landmarks().iter().map(|name| self.rest(name).unwrap_or_default()).collect()
    }

    fn rest(self, name: &str) -> Option<Vec3> {
        let side = if name.starts_with("Right") { "Right" } else { "Left" };
        // The models with fingers share MANO's hand.
        if let Some(offset) = finger_from_wrist(name) {
            return Some(self.rest(&format!("{side}Hand"))? + offset);
        } else if self != Self::SmplX {
            return Some(landmark(name)?.smpl - landmark("Hips")?.smpl + PELVIS);
        }
        let (_, [x, y, z]) = SMPL_X.into_iter().find(|row| row.0 == name.trim_start_matches(side))?;
        Some(Vec3::new(if side == "Right" { -x } else { x }, y, z))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Smpl => "SMPL",
            Self::SmplH => "SMPL-H",
            Self::SmplX => "SMPL-X",
        })
    }
}

/// What a translation says.
#[derive(Clone, Debug, Default)]
pub enum Anchor {
    /// SMPL's own meaning: the root turns about the pelvis, and then the whole model is moved by this much.
    #[default]
    Model,
    /// The pelvis is here.
    Pelvis,
    /// EasyMocap's: the whole model is turned about its origin by each of these, and then moved.
    Origin(Vec<Quat>),
}

/// One person's parameters, in the file's own axes.
#[derive(Clone, Debug)]
pub struct Poses {
    pub model: Model,
    /// For each joint in the model's order, its rotation in every frame. Those after the first [`JOINTS`] may be absent.
    pub rotations: Vec<Vec<Quat>>,
    /// In metres, for every frame; or empty.
    pub translations: Path,
    pub anchor: Anchor,
    /// The coefficients of the body's shape, which only the model's own file can apply.
    pub betas: Vec<f32>,
}

impl Poses {
    /// Puts rotations that came in another model's order into this one's.
    pub fn new(model: Model, mut rotations: Vec<Vec<Quat>>) -> Self {
        /// SMPL-X has a jaw and two eyes before its fingers.
        const FACE: usize = 3;
        let at_rest = vec![Quat::IDENTITY; rotations[0].len()];
        match (model, rotations.len()) {
            (Model::SmplX, WITH_FINGERS) => _ = rotations.splice(JOINTS..JOINTS, vec![at_rest; FACE]),
            (Model::SmplH, 55) => _ = rotations.drain(JOINTS..JOINTS + FACE),
            (Model::Smpl, 24) | (Model::SmplH, WITH_FINGERS) | (Model::SmplX, 55) => {}
            _ => rotations.truncate(JOINTS),
        }
        Self { model, rotations, translations: Path::new(), anchor: Anchor::Model, betas: Vec::new() }
    }

    pub fn has_fingers(&self) -> bool {
        self.rotations.len() >= WITH_FINGERS
    }

    /// Whether it has fingers, and none of them ever leaves the flat hand.
    pub fn has_blank_fingers(&self) -> bool {
        let mut fingers = self.rotations.iter().rev().take(WITH_FINGERS - JOINTS).flatten();
        self.has_fingers() && fingers.all(|rotation| rotation.is_near_identity())
    }

    /// The poses on a body with these `rest` joints, as [`Model::rest_joints`] gives. It is still in the file's axes,
    /// but its rest pose stands on the floor with Y up. Without translations, the pelvis stays at the origin.
    pub fn motion(&self, rest: &[Vec3], rate: f64) -> Motion {
        let order = self.model.landmarks();
        let index_of = |name: &str| order.iter().take(self.rotations.len()).position(|known| known == name);
        let mut motion = Motion { joints: Vec::new(), rate, rotations: Vec::new(), translations: Vec::new() };
        let standing = Vec3::Y * (rest[0].y + SOLE - rest[..JOINTS].iter().map(|joint| joint.y).fold(0.0, f32::min));
        for mark in LANDMARKS.iter() {
            let Some(index) = index_of(&mark.name) else { continue };
            let parent = motion.index_of(&mark.parent);
            let above = parent.and_then(|_| index_of(&mark.parent));
            let offset = above.map_or(standing, |above| rest[index] - rest[above]);
            motion.joints.push(SkeletonJoint { name: mark.name.clone(), parent, offset, ..SkeletonJoint::default() });
            motion.rotations.push(self.rotations[index].clone());
            motion.translations.push(Path::new());
        }
        let pelvis = |frame: usize| match (&self.anchor, self.translations.get(frame)) {
            (_, None) => Vec3::ZERO,
            (Anchor::Model, Some(&translation)) => rest[0] + translation,
            (Anchor::Pelvis, Some(&translation)) => translation,
            (Anchor::Origin(turns), Some(&translation)) => turns[frame] * rest[0] + translation,
        };
        motion.translations[0] = (0..self.rotations[0].len()).map(pelvis).collect();
        if let Anchor::Origin(turns) = &self.anchor {
            motion.rotations[0].iter_mut().zip(turns).for_each(|(root, &turn)| *root = turn * *root);
        }
        motion
    }
}

/// How far one frame's rotations, of at least [`JOINTS`] joints, are past a person's ranges; and how far the knees
/// and elbows are bent the way that they go. Both are in radians, summed over the joints.
pub fn strain_and_flexion(rotations: &[Quat]) -> (f32, f32) {
    /// The spine, toes, neck and collar bones, and the most that they turn.
    const STIFF: ([usize; 8], f32) = ([3, 6, 9, 10, 11, 12, 13, 14], 0.8);
    /// Each knee and elbow, with the axis that it bends about.
    const HINGES: [(usize, Vec3); 4] = [(4, Vec3::X), (5, Vec3::X), (18, Vec3::NEG_Y), (19, Vec3::Y)];
    /// How far a hinge goes the wrong way, and how far a knee turns about its other axes.
    const OVERSTRETCH: f32 = 0.2;
    const KNEE_PLAY: f32 = 0.7;
    let turn = |joint: usize| rotation_vector(rotations[joint]);
    let mut strain: f32 = STIFF.0.iter().map(|&joint| (turn(joint).length() - STIFF.1).max(0.0)).sum();
    let mut flexion = 0.0;
    for (joint, axis) in HINGES {
        let bend = turn(joint).dot(axis);
        flexion += bend;
        strain += (-bend - OVERSTRETCH).max(0.0);
        if axis == Vec3::X {
            strain += ((turn(joint) - axis * bend).length() - KNEE_PLAY).max(0.0);
        }
    }
    (strain, flexion)
}
