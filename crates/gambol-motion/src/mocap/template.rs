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

/// The left hand's fingers, as MANO's average hand has them: three joints and the tip, each from the wrist.
const FINGERS: [(&str, [[f32; 3]; 4]); 5] = [
    ("Thumb", [[0.04, -0.02, 0.026], [0.057, -0.019, 0.051], [0.077, -0.024, 0.066], [0.1, -0.028, 0.085]]),
    ("Index", [[0.101, -0.01, 0.02], [0.133, -0.008, 0.023], [0.156, -0.01, 0.023], [0.18, -0.011, 0.023]]),
    ("Middle", [[0.109, -0.008, -0.004], [0.139, -0.007, -0.008], [0.163, -0.009, -0.012], [0.188, -0.01, -0.015]]),
    ("Ring", [[0.097, -0.011, -0.027], [0.125, -0.009, -0.032], [0.147, -0.011, -0.039], [0.171, -0.012, -0.046]]),
    ("Pinky", [[0.083, -0.016, -0.043], [0.099, -0.017, -0.055], [0.114, -0.019, -0.067], [0.13, -0.02, -0.079]]),
];
const SEGMENTS: [&str; 4] = ["1", "2", "3", "Tip"];

/// Where MANO has a finger's landmark, such as `LeftHandIndex2`.
pub(super) fn finger_from_wrist(name: &str) -> Option<Vec3> {
    let (side, rest) = name.split_once("Hand")?;
    let (finger, places) = FINGERS.iter().find(|(finger, _)| rest.starts_with(finger))?;
    let place = places[SEGMENTS.iter().position(|&segment| segment == &rest[finger.len()..])?];
    Some(Vec3::from_array(place) * Vec3::new(if side == "Right" { -1.0 } else { 1.0 }, 1.0, 1.0))
}

/// Each side's name, and the sign of its X.
pub(super) const SIDES: [(&str, f32); 2] = [("Left", 1.0), ("Right", -1.0)];

/// Every landmark: parents before children, and joints before the rest.
pub(super) static LANDMARKS: LazyLock<Vec<Landmark>> = LazyLock::new(|| {
    let mut marks = Vec::new();
    let mut add = |name: &str, parent: &str, position: Vec3, smpl: Vec3, is_joint: bool| {
        for (side, sign) in SIDES.into_iter().take(if name.starts_with('*') { 2 } else { 1 }) {
            let mirror = Vec3::new(sign, 1.0, 1.0);
            let name = name.replace('*', side);
            let parent = parent.replace('*', side);
            marks.push(Landmark { name, parent, position: position * mirror, smpl: smpl * mirror, is_joint });
        }
    };
    for (name, parent, position, smpl) in JOINTS {
        add(name, parent, position.into(), smpl.into(), true);
    }
    // The middle knuckle is the one joint that many rigs have for a hand. The fingers are placed around it.
    let knuckle = JOINTS.iter().find(|row| row.0 == "*HandMiddle1").map_or(Vec3::ZERO, |row| row.2.into());
    let wrist = knuckle - finger_from_wrist("LeftHandMiddle1").unwrap_or_default();
    for (finger, places) in FINGERS {
        let mut parent = "*Hand".to_owned();
        for (segment, place) in SEGMENTS.into_iter().zip(places) {
            let name = format!("*Hand{finger}{segment}");
            let position = wrist + Vec3::from_array(place);
            if name != "*HandMiddle1" {
                add(&name, &parent, position, position, segment != "Tip");
            }
            parent = name;
        }
    }
    for (name, parent, position) in FEATURES {
        add(name, parent, position.into(), position.into(), false);
    }
    marks.sort_by_key(|mark| !mark.is_joint);
    marks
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
