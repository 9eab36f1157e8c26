//! The joints that follow from the limbs': the spine, the neck and head, the collarbones and the toes.

use glam::Vec3;

use crate::curve::least_by;
use crate::joints::between;
use crate::solid::Solid;
use crate::{Joint, Joints, Side};

/// Places from the middle of the hip joints to the middle of the shoulder joints.
const SPINE: [(Joint, f32); 4] =
    [(Joint::Hips, 0.05), (Joint::Spine(0), 0.25), (Joint::Spine(1), 0.49), (Joint::Spine(2), 0.75)];
/// How far above the shoulder joints the neck is sought, as shares of their height.
const NECKS: std::ops::Range<f32> = 0.03..0.3;
/// The skull turns this far above and ahead of the narrowest part of the neck, and the neck starts this far below, in the same unit.
const SKULL_ABOVE: f32 = 0.018;
const NECK_BELOW: f32 = 0.045;
/// A collarbone starts this share of the way from the spine to the shoulder, and this share of the stature ahead.
const COLLARBONE: f32 = 0.3;
const COLLARBONE_AHEAD: f32 = 0.015;
/// The ball of the foot is this share of the way from the ankle to the tips of the toes.
const BALL: f32 = 0.62;

/// Adds those that are missing. The essential joints must be there, in the body's frame.
pub(super) fn add_missing(solid: &Solid, joints: &mut Joints) {
    let hips = between(joints, Joint::UpLeg);
    let chest = between(joints, Joint::Arm);
    let ankles = between(joints, Joint::Foot);
    let stature = chest.y - ankles.y;
    let mut found: Vec<(Joint, Vec3)> = SPINE.map(|(joint, share)| (joint, hips.lerp(chest, share))).to_vec();

    let throat = narrowest(solid, chest, stature);
    let rise = throat.y - chest.y;
    found.push((Joint::Neck, chest.lerp(throat, (1.0 - NECK_BELOW * stature / rise).max(0.5))));
    found.push((Joint::Head, throat + Vec3::new(0.0, 1.0, 0.7) * SKULL_ABOVE * stature));

    for side in Side::BOTH {
        let collarbone = chest.lerp(joints[&Joint::Arm(side)], COLLARBONE);
        found.push((Joint::Shoulder(side), collarbone + Vec3::Z * COLLARBONE_AHEAD * stature));
        let ankle = joints[&Joint::Foot(side)];
        let sole = ankle - Vec3::Y * 0.7 * solid.reach(ankle, Vec3::NEG_Y);
        // Feet may be turned out, so the toes are at the end of the longest ray.
        let rays = (-4..=4).map(|turn| Vec3::new(0.15 * turn as f32, 0.0, 1.0).normalize());
        let toes =
            least_by(rays.map(|ray| ray * solid.reach(sole, ray)), |ray| -ray.z - ray.length()).unwrap_or_default();
        found.push((Joint::ToeBase(side), sole + BALL * toes.with_z(toes.z.max(0.03 * stature))));
    }
    for (joint, at) in found {
        joints.entry(joint).or_insert(at);
    }
}

/// The middle of the neck where it is thinnest. Where hair or a hood hides it, that is at the usual height.
fn narrowest(solid: &Solid, chest: Vec3, stature: f32) -> Vec3 {
    /// An adult's, as a share of the stature; and how far from it a neck must be half as thick.
    const USUAL: f32 = 0.08;
    const DOUBT: f32 = 0.12;
    let usual = chest + Vec3::Y * USUAL * stature;
    let heights = (0..).map(|k| NECKS.start + k as f32 * solid.step / stature).take_while(|it| NECKS.contains(it));
    // The top of the head is narrow too.
    let highest = 0.55 * solid.reach(chest, Vec3::Y).max(0.2 * stature) / stature;
    let slices = heights.take(solid.counts.y as usize).filter(|&height| height < highest).filter_map(|height| {
        let at = chest + Vec3::Y * height * stature;
        let [left, right, front, back] = [Vec3::X, -Vec3::X, Vec3::Z, -Vec3::Z].map(|ray| solid.reach(at, ray));
        let doubt = 1.0 + ((height - USUAL) / DOUBT).powi(2);
        // Hair behind or a chin in front would pull the middle far off the spine.
        let shift = (0.5 * (front - back)).clamp(-0.02 * stature, 0.02 * stature);
        solid.contains(at).then_some((at + Vec3::Z * shift, (left + right + 0.5 * (front + back)) * doubt))
    });
    least_by(slices, |slice| slice.1).map_or(usual, |slice| slice.0)
}
