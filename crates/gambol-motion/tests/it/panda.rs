//! The Franka Emika Panda, from its maker's modified Denavit-Hartenberg table and joint limits.

use gambol_motion::ik::{Goal, Linkage, Motion};
use glam::{DAffine3, DQuat, DVec3};

/// `a` and `d` in metres, `alpha` in degrees, and the limits in radians.
const JOINTS: [(f64, f64, f64, [f64; 2]); 7] = [
    (0.0, 0.333, 0.0, [-2.8973, 2.8973]),
    (0.0, 0.0, -90.0, [-1.7628, 1.7628]),
    (0.0, 0.316, 90.0, [-2.8973, 2.8973]),
    (0.0825, 0.0, 90.0, [-3.0718, -0.0698]),
    (-0.0825, 0.384, -90.0, [-2.8973, 2.8973]),
    (0.0, 0.0, 90.0, [-0.0175, 3.7525]),
    (0.088, 0.0, 90.0, [-2.8973, 2.8973]),
];
const FLANGE: DVec3 = DVec3::new(0.0, 0.0, 0.107);

pub fn linkage() -> Linkage {
    let (mut arm, mut parent) = (Linkage::default(), None);
    for (a, d, alpha, limits) in JOINTS {
        let fixed = DAffine3::from_rotation_x(alpha.to_radians()) * DAffine3::from_translation(DVec3::new(a, 0.0, d));
        parent = Some(arm.add(parent, fixed, Motion::Turn(DVec3::Z), Some(limits)));
    }
    arm
}

pub fn middle(arm: &Linkage) -> Vec<f64> {
    arm.freedoms().iter().map(|range| 0.5 * (range.min + range.max)).collect()
}

/// The flange's pose for joint angles drawn evenly from their ranges.
pub fn goals(arm: &Linkage) -> impl Iterator<Item = Goal> {
    let mut state = 1_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    std::iter::repeat_with(move || {
        let values: Vec<f64> =
            arm.freedoms().iter().map(|range| range.min + (range.max - range.min) * random()).collect();
        let (position, rotation) = flange(arm, &values);
        Goal { link: 6, point: FLANGE, position: Some(position), rotation: Some(rotation), weight: 1.0 }
    })
}

pub fn flange(arm: &Linkage, values: &[f64]) -> (DVec3, DQuat) {
    let last = arm.transforms(values)[6];
    (last.transform_point3(FLANGE), DQuat::from_mat3(&last.matrix3))
}

/// The larger of the miss in metres and in radians; infinite if a limit is broken.
pub fn error(arm: &Linkage, values: &[f64], goal: &Goal) -> f64 {
    let (position, rotation) = flange(arm, values);
    let turn = 2.0 * (goal.rotation.unwrap() * rotation.conjugate()).xyz().length();
    let is_legal = values.iter().zip(JOINTS).all(|(value, (.., [min, max]))| (min..=max).contains(value));
    if is_legal { position.distance(goal.position.unwrap()).max(turn) } else { f64::INFINITY }
}
