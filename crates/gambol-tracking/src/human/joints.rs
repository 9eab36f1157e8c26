//! The joints of a fit adult: how far each turns, how strong and how stiff it is, and how widely it is searched.
//!
//! Knees and elbows are balls with little play, since no rig's bones lie exactly on their hinges.

use gambol_control::articulated::JointModel;
use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::SegmentKind;
use glam::{DQuat, DVec3};

pub(super) struct Joint {
    pub model: JointModel,
    /// Its rotation in the middle of its range, where its coordinates are 0. Limits on a rotation vector hold best there.
    pub neutral: DQuat,
    /// Degrees about X, Y and Z from there.
    pub ranges: [[f64; 2]; 3],
    /// Newton metres, and those for each radian, on an adult of 70 kg.
    pub strength: f64,
    pub stiffness: f64,
    /// Radians about X, Y and Z by which the search varies its target at the most.
    pub spreads: [f32; 3],
}

impl Joint {
    pub fn of(kind: SegmentKind) -> Self {
        let within = |degrees: [f64; 3]| degrees.map(|most| [-most, most]);
        let about = |axis: DVec3, degrees: f64| DQuat::from_axis_angle(axis, degrees.to_radians());
        let ball = |neutral, ranges, strength, stiffness, spreads| Self {
            model: JointModel::Ball,
            neutral,
            ranges,
            strength,
            stiffness,
            spreads,
        };
        let level = DQuat::IDENTITY;
        let sign = |side: Side| f64::from(side.sign());
        let bone = match kind {
            SegmentKind::Spine => return ball(level, within([75.0, 60.0, 50.0]), 300.0, 2000.0, [0.1, 0.08, 0.1]),
            SegmentKind::Neck => return ball(level, within([75.0, 80.0, 55.0]), 60.0, 300.0, [0.0; 3]),
            SegmentKind::Bone(bone) => bone,
        };
        match bone {
            Bone::Hips => Self { model: JointModel::Free, ..ball(level, within([0.0; 3]), 0.0, 0.0, [0.0; 3]) },
            Bone::Head => ball(level, within([75.0, 85.0, 55.0]), 60.0, 250.0, [0.0; 3]),
            Bone::Shoulder(_) => ball(level, within([60.0, 55.0, 60.0]), 150.0, 1000.0, [0.0; 3]),
            Bone::UpperArm(side) => {
                let neutral = about(DVec3::Y, -35.0 * sign(side)) * about(DVec3::Z, -25.0 * sign(side));
                ball(neutral, within([150.0, 140.0, 150.0]), 120.0, 350.0, [0.0, 0.15, 0.15])
            }
            Bone::LowerArm(side) => {
                ball(about(DVec3::Y, -70.0 * sign(side)), within([130.0, 90.0, 110.0]), 90.0, 250.0, [0.0, 0.12, 0.0])
            }
            Bone::Hand(_) | Bone::Finger(..) => ball(level, within([140.0, 90.0, 100.0]), 40.0, 80.0, [0.0; 3]),
            Bone::UpperLeg(_) => {
                ball(about(DVec3::X, -45.0), within([105.0, 90.0, 95.0]), 280.0, 900.0, [0.2, 0.1, 0.15])
            }
            Bone::LowerLeg(_) => ball(
                about(DVec3::X, 70.0),
                [[-82.0, 90.0], [-45.0, 45.0], [-45.0, 45.0]],
                260.0,
                800.0,
                [0.2, 0.0, 0.0],
            ),
            Bone::Foot(_) => ball(level, [[-55.0, 80.0], [-55.0, 55.0], [-45.0, 45.0]], 180.0, 500.0, [0.2, 0.0, 0.12]),
            Bone::Toes(_) => {
                Self { model: JointModel::hinge(DVec3::X), ..ball(level, [[-80.0, 35.0]; 3], 40.0, 60.0, [0.0; 3]) }
            }
        }
    }
}
