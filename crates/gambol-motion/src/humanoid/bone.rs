//! The bones that every humanoid rig is described by.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    pub fn word(self) -> &'static str {
        if self == Self::Left { "left" } else { "right" }
    }

    /// The sign of X on this side of a body that faces +Z.
    pub fn sign(self) -> f32 {
        if self == Self::Left { 1.0 } else { -1.0 }
    }
}

/// The fingers, in the order that [`Bone::Finger`] counts them.
pub const FINGERS: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];

/// A bone starts at its joint: `LowerArm` at the elbow, `Hand` at the wrist, `Foot` at the ankle.
/// The spine and the neck are chains of any length, so they are not here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bone {
    Hips,
    Head,
    /// The collarbone.
    Shoulder(Side),
    UpperArm(Side),
    LowerArm(Side),
    Hand(Side),
    UpperLeg(Side),
    LowerLeg(Side),
    Foot(Side),
    Toes(Side),
    /// An index into [`FINGERS`], and the segment from 0 to 2.
    Finger(Side, u8, u8),
}

impl Bone {
    /// Every bone, each after those that carry it.
    pub fn all() -> impl Iterator<Item = Self> {
        let limbs = Side::BOTH.into_iter().flat_map(|side| {
            let arm = [Self::Shoulder, Self::UpperArm, Self::LowerArm, Self::Hand];
            let leg = [Self::UpperLeg, Self::LowerLeg, Self::Foot, Self::Toes];
            arm.into_iter().chain(leg).map(move |bone| bone(side))
        });
        let fingers = Side::BOTH.into_iter().flat_map(|side| (0..15).map(move |k| Self::Finger(side, k / 3, k % 3)));
        [Self::Hips, Self::Head].into_iter().chain(limbs).chain(fingers)
    }

    pub fn arm(side: Side) -> [Self; 3] {
        [Self::UpperArm(side), Self::LowerArm(side), Self::Hand(side)]
    }

    pub fn leg(side: Side) -> [Self; 3] {
        [Self::UpperLeg(side), Self::LowerLeg(side), Self::Foot(side)]
    }

    /// The same bone on the other side.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Hips | Self::Head => self,
            Self::Shoulder(side) => Self::Shoulder(side.other()),
            Self::UpperArm(side) => Self::UpperArm(side.other()),
            Self::LowerArm(side) => Self::LowerArm(side.other()),
            Self::Hand(side) => Self::Hand(side.other()),
            Self::UpperLeg(side) => Self::UpperLeg(side.other()),
            Self::LowerLeg(side) => Self::LowerLeg(side.other()),
            Self::Foot(side) => Self::Foot(side.other()),
            Self::Toes(side) => Self::Toes(side.other()),
            Self::Finger(side, finger, segment) => Self::Finger(side.other(), finger, segment),
        }
    }

    /// Whether a rig without it is no humanoid.
    pub fn is_required(self) -> bool {
        !matches!(self, Self::Head | Self::Shoulder(_) | Self::Toes(_) | Self::Finger(..))
    }
}

impl fmt::Display for Bone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (side, part) = match *self {
            Self::Hips => return f.write_str("hips"),
            Self::Head => return f.write_str("head"),
            Self::Shoulder(side) => (side, "shoulder"),
            Self::UpperArm(side) => (side, "upper-arm"),
            Self::LowerArm(side) => (side, "lower-arm"),
            Self::Hand(side) => (side, "hand"),
            Self::UpperLeg(side) => (side, "upper-leg"),
            Self::LowerLeg(side) => (side, "lower-leg"),
            Self::Foot(side) => (side, "foot"),
            Self::Toes(side) => (side, "toes"),
            Self::Finger(side, finger, _) => (side, FINGERS[finger as usize]),
        };
        write!(f, "{}-{part}", side.word())?;
        match self {
            Self::Finger(_, _, segment) => write!(f, "-{}", segment + 1),
            _ => Ok(()),
        }
    }
}
