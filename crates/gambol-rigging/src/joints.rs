//! The skeleton that every rig has, under the names that Mixamo and MotionBuilder use.

use std::collections::BTreeMap;
use std::fmt;

use glam::Vec3;

/// The position of each joint. Their order puts every joint after its parent.
pub type Joints = BTreeMap<Joint, Vec3>;

pub(crate) const FINGERS: [&str; 5] = ["Thumb", "Index", "Middle", "Ring", "Pinky"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// The sign of X on this side of a body that faces +Z.
    pub fn sign(self) -> f32 {
        if self == Self::Left { 1.0 } else { -1.0 }
    }

    /// A point of the left side on this one, or of this one on the left.
    pub(crate) fn reflect(self, point: Vec3) -> Vec3 {
        point.with_x(point.x * self.sign())
    }
}

/// A joint is named for the bone that starts at it: `Arm` is at the shoulder, and `Leg` at the knee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Joint {
    Hips,
    /// From 0 to 2, upwards.
    Spine(u8),
    Neck,
    Head,
    /// The collarbone.
    Shoulder(Side),
    Arm(Side),
    ForeArm(Side),
    Hand(Side),
    /// The finger, from 0 for the thumb, and its segment, from 0 to 2.
    Finger(Side, u8, u8),
    UpLeg(Side),
    Leg(Side),
    Foot(Side),
    ToeBase(Side),
}

impl Joint {
    pub fn all() -> impl Iterator<Item = Self> {
        let trunk = [Self::Hips, Self::Spine(0), Self::Spine(1), Self::Spine(2), Self::Neck, Self::Head];
        let limbs = Side::BOTH.into_iter().flat_map(|side| {
            let arm = [Self::Shoulder(side)].into_iter().chain(Self::arm(side));
            let fingers = (0..FINGERS.len() as u8).flat_map(move |finger| Self::finger(side, finger));
            arm.chain(fingers).chain(Self::leg(side)).chain([Self::ToeBase(side)])
        });
        trunk.into_iter().chain(limbs)
    }

    /// The twelve joints of the limbs, from which the rest of a body can be worked out.
    pub fn essential() -> impl Iterator<Item = Self> {
        Side::BOTH.into_iter().flat_map(|side| Self::arm(side).into_iter().chain(Self::leg(side)))
    }

    pub fn arm(side: Side) -> [Self; 3] {
        [Self::Arm(side), Self::ForeArm(side), Self::Hand(side)]
    }

    pub fn leg(side: Side) -> [Self; 3] {
        [Self::UpLeg(side), Self::Leg(side), Self::Foot(side)]
    }

    pub fn finger(side: Side, finger: u8) -> [Self; 3] {
        [0, 1, 2].map(|segment| Self::Finger(side, finger, segment))
    }

    pub fn parent(self) -> Option<Self> {
        Some(match self {
            Self::Hips => return None,
            Self::Spine(0) | Self::UpLeg(_) => Self::Hips,
            Self::Spine(level) => Self::Spine(level - 1),
            Self::Neck | Self::Shoulder(_) => Self::Spine(2),
            Self::Head => Self::Neck,
            Self::Arm(side) => Self::Shoulder(side),
            Self::ForeArm(side) => Self::Arm(side),
            Self::Hand(side) => Self::ForeArm(side),
            Self::Finger(side, _, 0) => Self::Hand(side),
            Self::Finger(side, finger, segment) => Self::Finger(side, finger, segment - 1),
            Self::Leg(side) => Self::UpLeg(side),
            Self::Foot(side) => Self::Leg(side),
            Self::ToeBase(side) => Self::Foot(side),
        })
    }
}

impl fmt::Display for Joint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Hips => f.write_str("Hips"),
            Self::Spine(0) => f.write_str("Spine"),
            Self::Spine(level) => write!(f, "Spine{level}"),
            Self::Neck => f.write_str("Neck"),
            Self::Head => f.write_str("Head"),
            Self::Shoulder(side) => write!(f, "{side:?}Shoulder"),
            Self::Arm(side) => write!(f, "{side:?}Arm"),
            Self::ForeArm(side) => write!(f, "{side:?}ForeArm"),
            Self::Hand(side) => write!(f, "{side:?}Hand"),
            Self::Finger(side, finger, segment) => write!(f, "{side:?}Hand{}{}", FINGERS[finger as usize], segment + 1),
            Self::UpLeg(side) => write!(f, "{side:?}UpLeg"),
            Self::Leg(side) => write!(f, "{side:?}Leg"),
            Self::Foot(side) => write!(f, "{side:?}Foot"),
            Self::ToeBase(side) => write!(f, "{side:?}ToeBase"),
        }
    }
}

/// Halfway between a left joint and its right one.
pub(crate) fn between(joints: &Joints, joint: fn(Side) -> Joint) -> Vec3 {
    joints[&joint(Side::Left)].midpoint(joints[&joint(Side::Right)])
}
