//! The named places on a human body, and where they lie on an average adult in a T-pose: in metres,
//! facing +Z, with the left side at +X.

use std::sync::LazyLock;

use glam::Vec3;

#[derive(Clone, Debug)]
pub struct Landmark {
    pub name: String,
    /// The joint that carries it; empty for the hips.
    pub parent: String,
    pub position: Vec3,
    /// Whether it becomes a joint. The others only show how their parent is turned.
    pub is_joint: bool,
    /// Where SMPL, whose spine is curved, has it.
    pub(super) smpl: Vec3,
}

type Row = (&'static str, &'static str, [f32; 3], [f32; 3]);

/// A `*` stands for each side.
const JOINTS: [Row; 15] = [
    ("Hips", "", [0.0, 0.95, 0.0], [0.0, 0.94, 0.03]),
    ("Spine", "Hips", [0.0, 1.05, 0.0], [0.0, 1.05, 0.0]),
    ("Spine1", "Spine", [0.0, 1.17, 0.0], [0.0, 1.185, 0.0]),
    ("Spine2", "Spine1", [0.0, 1.28, 0.0], [0.0, 1.24, 0.025]),
    ("Neck", "Spine2", [0.0, 1.47, 0.0], [0.0, 1.45, -0.015]),
    ("Head", "Neck", [0.0, 1.58, 0.0], [0.0, 1.515, 0.035]),
    ("*Shoulder", "Spine2", [0.05, 1.43, 0.0], [0.08, 1.36, -0.005]),
    ("*Arm", "*Shoulder", [0.18, 1.43, 0.0], [0.175, 1.39, -0.015]),
    ("*ForeArm", "*Arm", [0.46, 1.43, 0.0], [0.43, 1.375, -0.04]),
    ("*Hand", "*ForeArm", [0.71, 1.43, 0.0], [0.68, 1.385, -0.045]),
    ("*HandMiddle1", "*Hand", [0.8, 1.43, 0.0], [0.765, 1.375, -0.06]),
    ("*UpLeg", "Hips", [0.09, 0.88, 0.0], [0.07, 0.85, 0.02]),
    ("*Leg", "*UpLeg", [0.09, 0.47, 0.0], [0.105, 0.47, 0.015]),
    ("*Foot", "*Leg", [0.09, 0.07, 0.0], [0.09, 0.075, -0.03]),
    ("*ToeBase", "*Foot", [0.09, 0.02, 0.13], [0.115, 0.02, 0.095]),
];

const FEATURES: [(&str, &str, [f32; 3]); 6] = [
    ("HeadTop", "Head", [0.0, 1.72, 0.0]),
    ("Nose", "Head", [0.0, 1.57, 0.11]),
    ("*Eye", "Head", [0.033, 1.605, 0.085]),
    ("*Ear", "Head", [0.075, 1.58, 0.0]),
    ("*Index", "*Hand", [0.8, 1.43, 0.025]),
    ("*Pinky", "*Hand", [0.79, 1.43, -0.03]),
];

/// Each side's name, and the sign of its X.
pub(super) const SIDES: [(&str, f32); 2] = [("Left", 1.0), ("Right", -1.0)];

/// Every landmark: parents before children, and joints before the rest.
pub(super) static LANDMARKS: LazyLock<Vec<Landmark>> = LazyLock::new(|| {
    let features = FEATURES.map(|(name, parent, position)| ((name, parent, position, position), false));
    let rows = JOINTS.map(|row| (row, true)).into_iter().chain(features);
    let sided = rows.flat_map(|((name, parent, position, smpl), is_joint)| {
        SIDES.into_iter().take(if name.starts_with('*') { 2 } else { 1 }).map(move |(side, sign)| Landmark {
            name: name.replace('*', side),
            parent: parent.replace('*', side),
            position: Vec3::from_array(position) * Vec3::new(sign, 1.0, 1.0),
            smpl: Vec3::from_array(smpl) * Vec3::new(sign, 1.0, 1.0),
            is_joint,
        })
    });
    sided.collect()
});

/// From hip to ankle.
pub(super) const LEG_LENGTH: f32 = 0.81;

pub fn landmark(name: &str) -> Option<&'static Landmark> {
    LANDMARKS.iter().find(|landmark| landmark.name == name)
}

impl Landmark {
    /// The joint that carries it, the one that carries that, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = &'static Self> + use<> {
        std::iter::successors(landmark(&self.parent), |above| landmark(&above.parent))
    }

    /// For a thigh or an upper arm, the axis about which the knee bends back or the elbow forward.
    pub(super) fn hinge(&self) -> Option<Vec3> {
        match self.name.as_str() {
            "LeftUpLeg" | "RightUpLeg" => Some(Vec3::X),
            "LeftArm" => Some(Vec3::NEG_Y),
            "RightArm" => Some(Vec3::Y),
            _ => None,
        }
    }
}
