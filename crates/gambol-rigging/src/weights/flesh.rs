//! Simple shapes that are fitted to the solid about the bones, to tell which part of the body a point is nearest to.
//!
//! Distances are in a part's own radii, so 1 is on its skin. A plain distance would give the ribs to the arm.

use glam::Vec3;

use crate::curve::{median, share_along};
use crate::joints::between;
use crate::solid::Solid;
use crate::{Joint, Joints, Side};

/// Slices of the trunk, from the hip joints to the shoulders'.
const SLICES: usize = 12;
/// A hand is as long as this share of its arm at most and at least, and as thick as this share of its own length.
const HAND_LENGTH: (f32, f32) = (0.25, 0.6);
const HAND_RADIUS: f32 = 0.3;

/// A round cone along a bone.
#[derive(Clone, Copy)]
pub(super) struct Capsule {
    pub ends: [Vec3; 2],
    pub radii: [f32; 2],
}

impl Capsule {
    fn fit(solid: &Solid, from: Vec3, to: Vec3) -> Self {
        let radius = |shares: [f32; 3]| median(shares.map(|share| solid.radius(from.lerp(to, share), to - from)));
        let far = radius([0.6, 0.75, 0.9]);
        // The near end of a limb may be deep in the trunk.
        Self { ends: [from, to], radii: [radius([0.25, 0.35, 0.45]).min(1.6 * far), far] }
    }

    pub fn direction(&self) -> Vec3 {
        (self.ends[1] - self.ends[0]).normalize_or(Vec3::NEG_Y)
    }

    pub fn length(&self) -> f32 {
        self.ends[0].distance(self.ends[1])
    }

    pub fn distance(&self, point: Vec3) -> f32 {
        let [from, to] = self.ends;
        let share = share_along(from, to, point);
        point.distance(from.lerp(to, share)) / (self.radii[0] + (self.radii[1] - self.radii[0]) * share)
    }
}

/// An arm or a leg: its two long bones, and its hand or foot.
pub(super) struct Limb(pub [Capsule; 3]);

impl Limb {
    pub fn distance(&self, point: Vec3) -> f32 {
        self.0.iter().map(|bone| bone.distance(point)).fold(f32::INFINITY, f32::min)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ellipsoid {
    pub centre: Vec3,
    pub radii: Vec3,
}

impl Ellipsoid {
    pub fn distance(&self, point: Vec3) -> f32 {
        ((point - self.centre) / self.radii).length()
    }
}

pub(super) struct Flesh {
    pub arms: [Limb; 2],
    pub legs: [Limb; 2],
    pub neck: Capsule,
    pub skull: Ellipsoid,
    trunk: Vec<Ellipsoid>,
}

impl Flesh {
    pub fn fit(solid: &Solid, joints: &Joints) -> Self {
        let arms = Side::BOTH.map(|side| {
            let [shoulder, elbow, wrist] = Joint::arm(side).map(|joint| joints[&joint]);
            let forearm = Capsule::fit(solid, elbow, wrist);
            let arm_length = shoulder.distance(elbow) + forearm.length();
            let length =
                solid.reach(wrist, forearm.direction()).clamp(HAND_LENGTH.0 * arm_length, HAND_LENGTH.1 * arm_length);
            let radii = [forearm.radii[1], forearm.radii[1].max(HAND_RADIUS * length)];
            let hand = Capsule { ends: [wrist, wrist + forearm.direction() * length], radii };
            Limb([Capsule::fit(solid, shoulder, elbow), forearm, hand])
        });
        let legs = Side::BOTH.map(|side| {
            let [hip, knee, ankle] = Joint::leg(side).map(|joint| joints[&joint]);
            let shin = Capsule::fit(solid, knee, ankle);
            let foot = Capsule { ends: [ankle, joints[&Joint::ToeBase(side)]], radii: [shin.radii[1]; 2] };
            Limb([Capsule::fit(solid, hip, knee), shin, foot])
        });

        let hips = between(joints, Joint::UpLeg);
        let chest = between(joints, Joint::Arm);
        let shoulders = 0.5 * joints[&Joint::Arm(Side::Left)].distance(joints[&Joint::Arm(Side::Right)]);
        let upper_arm = arms[0].0[0].radii[0].midpoint(arms[1].0[0].radii[0]);
        let slice = |number: usize| {
            let at = hips.lerp(chest, number as f32 / SLICES as f32);
            let [left, right, front, back] = [Vec3::X, -Vec3::X, Vec3::Z, -Vec3::Z].map(|ray| solid.reach(at, ray));
            // A ray may run on into an arm: at the shoulders, or all down the side if the arm lies against it.
            let ray = (0..).map(|k| k as f32 * solid.step).take_while(|&x| x < left.min(right));
            let is_clear = |&x: &f32| x < shoulders || arms[0].distance(at + Vec3::X * x) > 1.0;
            let width = ray.take_while(is_clear).last().unwrap_or(0.0);
            let width = if chest.y - at.y < 1.5 * upper_arm { width.min(shoulders) } else { width };
            let height = (1.5 * upper_arm).max(2.0 * hips.distance(chest) / SLICES as f32);
            let radii = Vec3::new(width, height, 0.5 * (front + back)).max(Vec3::splat(upper_arm));
            Ellipsoid { centre: at + Vec3::Z * 0.5 * (front - back), radii }
        };
        let trunk = (0..=SLICES).map(slice).collect();

        let [base, head] = [Joint::Neck, Joint::Head].map(|joint| joints[&joint]);
        let radii = [0.0, 0.25, 0.5, 0.75].map(|share| solid.radius(base.lerp(head, share), Vec3::Y));
        let radius = radii.into_iter().fold(0.6 * shoulders, f32::min).max(solid.step);
        let neck = Capsule { ends: [base, head], radii: [radius; 2] };
        let crown = solid.reach(head, Vec3::Y).max(radius);
        let middle = head + Vec3::Y * 0.4 * crown;
        let [left, right, front, back] = [Vec3::X, -Vec3::X, Vec3::Z, -Vec3::Z].map(|ray| solid.reach(middle, ray));
        let radii = Vec3::new(left.min(right), 0.6 * crown, 0.5 * (front + back)).max(Vec3::splat(radius));
        let skull = Ellipsoid { centre: middle + Vec3::Z * 0.5 * (front - back), radii };
        Self { arms, legs, neck, skull, trunk }
    }

    pub fn trunk_distance(&self, point: Vec3) -> f32 {
        self.trunk.iter().map(|slice| slice.distance(point)).fold(f32::INFINITY, f32::min)
    }
}
