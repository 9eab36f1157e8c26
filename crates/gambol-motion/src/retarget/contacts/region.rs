//! The parts into which every body is divided, so that a place on one body has its like on another.

use std::fmt;

use glam::Vec3;

use crate::humanoid::Side;
use crate::retarget::figure::{Figure, Stance};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Region {
    Pelvis,
    Belly,
    Chest,
    Neck,
    Head,
    UpperArm(Side),
    Forearm(Side),
    Hand(Side),
    Thigh(Side),
    Shin(Side),
    Foot(Side),
}

/// Where the pelvis, the belly and the chest begin and end, from the hip joints (0) to the shoulder joints (1).
pub(super) const TRUNK_LEVELS: [f32; 4] = [-0.18, 0.27, 0.6, 1.08];

impl Region {
    pub const ALL: [Self; 17] = {
        use Side::{Left, Right};
        [
            Self::Pelvis,
            Self::Belly,
            Self::Chest,
            Self::Neck,
            Self::Head,
            Self::UpperArm(Left),
            Self::UpperArm(Right),
            Self::Forearm(Left),
            Self::Forearm(Right),
            Self::Hand(Left),
            Self::Hand(Right),
            Self::Thigh(Left),
            Self::Thigh(Right),
            Self::Shin(Left),
            Self::Shin(Right),
            Self::Foot(Left),
            Self::Foot(Right),
        ]
    };

    /// Its place in [`Region::ALL`].
    pub fn index(self) -> usize {
        match self {
            Self::Pelvis => 0,
            Self::Belly => 1,
            Self::Chest => 2,
            Self::Neck => 3,
            Self::Head => 4,
            Self::UpperArm(side) => 5 + side as usize,
            Self::Forearm(side) => 7 + side as usize,
            Self::Hand(side) => 9 + side as usize,
            Self::Thigh(side) => 11 + side as usize,
            Self::Shin(side) => 13 + side as usize,
            Self::Foot(side) => 15 + side as usize,
        }
    }

    pub fn is_trunk(self) -> bool {
        matches!(self, Self::Pelvis | Self::Belly | Self::Chest)
    }

    /// The side of the arm that it is part of.
    pub fn arm(self) -> Option<Side> {
        match self {
            Self::UpperArm(side) | Self::Forearm(side) | Self::Hand(side) => Some(side),
            _ => None,
        }
    }

    /// The joints at the two ends of a long bone.
    pub fn bone(self, figure: &Figure) -> Option<[usize; 2]> {
        let (limb, first) = match self {
            Self::UpperArm(side) => (figure.arm(side), 0),
            Self::Forearm(side) => (figure.arm(side), 1),
            Self::Thigh(side) => (figure.leg(side), 0),
            Self::Shin(side) => (figure.leg(side), 1),
            _ => return None,
        };
        Some([limb[first], limb[first + 1]])
    }

    /// The joint in whose frame it is measured.
    pub fn joint(self, figure: &Figure, t_pose: &Stance) -> usize {
        match self {
            Self::Pelvis => 0,
            Self::Belly | Self::Chest => {
                let level = TRUNK_LEVELS[self.index()].midpoint(TRUNK_LEVELS[self.index() + 1]);
                spine_joint(figure, t_pose, level)
            }
            Self::Neck => figure.neck[1.min(figure.neck.len() - 1)],
            Self::Head => figure.neck[figure.neck.len() - 1],
            Self::UpperArm(side) => figure.arm(side)[0],
            Self::Forearm(side) => figure.arm(side)[1],
            Self::Hand(side) => figure.arm(side)[2],
            Self::Thigh(side) => figure.leg(side)[0],
            Self::Shin(side) => figure.leg(side)[1],
            Self::Foot(side) => figure.leg(side)[2],
        }
    }

    /// The region that each joint moves. All of the trunk's joints say `Chest`, since height divides the trunk.
    pub fn by_joint(figure: &Figure) -> Vec<Self> {
        let mut regions = vec![None; figure.nodes.len()];
        for (k, &joint) in figure.neck.iter().enumerate().skip(1) {
            regions[joint] = Some(if k + 1 == figure.neck.len() { Self::Head } else { Self::Neck });
        }
        for side in Side::BOTH {
            let parts = [Self::UpperArm, Self::Forearm, Self::Hand, Self::Thigh, Self::Shin, Self::Foot];
            for (joint, part) in figure.arm(side).into_iter().chain(figure.leg(side)).zip(parts) {
                regions[joint] = Some(part(side));
            }
        }
        let mut inherited: Vec<Self> = Vec::new();
        for (own, &parent) in regions.into_iter().zip(&figure.parents) {
            inherited.push(own.or(inherited.get(parent).copied()).unwrap_or(Self::Chest));
        }
        inherited
    }
}

/// The point on the line from between the hip joints (0) to between the shoulder joints (1).
pub(super) fn trunk_point(figure: &Figure, stance: &Stance, level: f32) -> Vec3 {
    use crate::humanoid::Bone;
    figure.middle(stance, Bone::UpperLeg).lerp(figure.middle(stance, Bone::UpperArm), level)
}

/// The highest joint of the spine that is below a level of the trunk, or else the hips.
pub(super) fn spine_joint(figure: &Figure, t_pose: &Stance, level: f32) -> usize {
    let height = trunk_point(figure, t_pose, level).y;
    figure.spine.iter().copied().rfind(|&joint| t_pose.positions[joint].y <= height).unwrap_or(0)
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (side, part) = match *self {
            Self::Pelvis => return f.write_str("hips"),
            Self::Belly => return f.write_str("belly"),
            Self::Chest => return f.write_str("chest"),
            Self::Neck => return f.write_str("neck"),
            Self::Head => return f.write_str("head"),
            Self::UpperArm(side) => (side, "upper arm"),
            Self::Forearm(side) => (side, "forearm"),
            Self::Hand(side) => (side, "hand"),
            Self::Thigh(side) => (side, "thigh"),
            Self::Shin(side) => (side, "shin"),
            Self::Foot(side) => (side, "foot"),
        };
        write!(f, "{} {part}", side.word())
    }
}

/// A part that a body may rest on, besides its feet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Support {
    Hand(Side),
    Elbow(Side),
    Knee(Side),
    Seat,
    /// The upper back, or the chest for one who lies prone.
    Trunk,
    Head,
}

impl Support {
    pub const ALL: [Self; 9] = [
        Self::Hand(Side::Left),
        Self::Hand(Side::Right),
        Self::Elbow(Side::Left),
        Self::Elbow(Side::Right),
        Self::Knee(Side::Left),
        Self::Knee(Side::Right),
        Self::Seat,
        Self::Trunk,
        Self::Head,
    ];

    /// The joint that stays put while it bears weight, for the parts that a body crawls on.
    pub fn pivot(self, figure: &Figure) -> Option<usize> {
        match self {
            Self::Hand(side) => Some(figure.arm(side)[2]),
            Self::Elbow(side) => Some(figure.arm(side)[1]),
            Self::Knee(side) => Some(figure.leg(side)[1]),
            _ => None,
        }
    }

    /// Whether a point of a region belongs to it. `along` runs from 0 to 1 down a long bone.
    pub fn includes(self, region: Region, along: f32) -> bool {
        /// The share of a long bone that counts as the joint at its end.
        const END: f32 = 0.3;
        match (self, region) {
            (Self::Hand(own), Region::Hand(side)) => own == side,
            (Self::Elbow(own), Region::UpperArm(side)) | (Self::Knee(own), Region::Thigh(side)) => {
                own == side && along > 1.0 - END
            }
            (Self::Elbow(own), Region::Forearm(side)) | (Self::Knee(own), Region::Shin(side)) => {
                own == side && along < END
            }
            (Self::Seat, Region::Thigh(_)) => along < END,
            (Self::Seat, Region::Pelvis) | (Self::Trunk, Region::Chest) | (Self::Head, Region::Head) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Hand(side) => write!(f, "{} hand", side.word()),
            Self::Elbow(side) => write!(f, "{} elbow", side.word()),
            Self::Knee(side) => write!(f, "{} knee", side.word()),
            Self::Seat => f.write_str("seat"),
            Self::Trunk => f.write_str("trunk"),
            Self::Head => f.write_str("head"),
        }
    }
}
