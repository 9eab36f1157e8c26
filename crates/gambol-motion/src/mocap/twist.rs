//! The twist of a thigh or an upper arm, which positions show only while the knee or elbow is bent.
//!
//! Each frame votes for the hinge's axis with the confidence it has. The votes are smoothed in a frame
//! that is carried along with the bone without twisting, so a straight limb keeps the twist it had.

use glam::{Quat, Vec2, Vec3};

use super::rigid::swing;

/// Seconds over which a confident vote is smoothed.
const SMOOTHING: f32 = 0.02;
/// Confidence in "no twist", which a limb returns to if it stays straight.
const RELAXED: f32 = 0.004;
/// Confidence in the way the foot points.
const FOOT: f32 = 0.05;

/// The sines of the bend at which a hinge's axis starts to count, and counts in full: about 7° and 25°.
const BENT: (f32, f32) = (0.12, 0.42);
/// A limb that is within 30° of straight, and bends within 60° of the wrong way, is overstretched and not twisted
/// half round. These are the cosines.
const NEARLY_STRAIGHT: f32 = 0.87;
const WRONG_WAY: f32 = -0.5;

/// One frame of a limb, in the space of its parent.
pub(super) struct Limb {
    pub upper: Vec3,
    pub lower: Vec3,
    /// The hinge's axis as the foot suggests it, no longer than 1; zero if there is no foot.
    pub hint: Vec3,
}

/// The axis of the hinge between two bones, times the sine of its bend. Turning about an axis keeps each bone's cosine
/// with it, so the axis is `a upper + b lower + c (upper × lower)`, where the two `leans` give a and b, and its unit
/// length gives c. Without leans, that is the cross product.
fn bend_axis(upper: Vec3, lower: Vec3, leans: [f32; 2]) -> Vec3 {
    let normal = upper.cross(lower);
    if leans == [0.0; 2] {
        return normal;
    }
    let cosine = upper.dot(lower);
    let in_plane = (upper * (leans[0] - leans[1] * cosine) + lower * (leans[1] - leans[0] * cosine))
        / normal.length_squared().max(f32::MIN_POSITIVE);
    let across = (1.0 - in_plane.length_squared()).max(0.0).sqrt();
    if across > 0.0 { (in_plane + normal.normalize() * across) * across * normal.length() } else { Vec3::ZERO }
}

/// Rotations that take `bone` onto each frame's upper bone, and `hinge` onto the axis of its bend. `leans` are the
/// cosines between that axis and each of the performer's two bones.
pub(super) fn steady(bone: Vec3, hinge: Vec3, leans: [f32; 2], frames: &[Limb], rate: f64) -> Vec<Quat> {
    let bone = bone.normalize();
    let hinge = hinge.reject_from_normalized(bone).normalize_or(bone.any_orthonormal_vector());
    let across = bone.cross(hinge);
    let mut carried = Quat::IDENTITY;
    let mut carriers = Vec::new();
    let mut votes = Vec::new();
    for Limb { upper, lower, hint } in frames {
        carried = (swing(carried * bone, *upper) * carried).normalize();
        let upper = carried * bone;
        let lower = lower.normalize_or_zero();
        let relaxed = swing(bone, upper) * hinge;
        let bend = bend_axis(upper, lower, leans);
        let overstretched = upper.dot(lower) > NEARLY_STRAIGHT && bend.normalize_or_zero().dot(relaxed) < WRONG_WAY;
        let bent = if overstretched { 0.0 } else { ((bend.length() - BENT.0) / (BENT.1 - BENT.0)).clamp(0.0, 1.0) };
        let axes = [
            (bend, bent * bent),
            (*hint, FOOT * hint.length_squared() * (1.0 - bent)),
            (relaxed, RELAXED * (1.01 + upper.dot(bone))),
        ];
        votes.push(axes.into_iter().fold((Vec2::ZERO, 0.0), |(sum, total), (axis, confidence)| {
            let axis = carried.inverse() * axis;
            (sum + Vec2::new(axis.dot(hinge), axis.dot(across)).normalize_or_zero() * confidence, total + confidence)
        }));
        carriers.push(carried);
    }
    let reach = SMOOTHING * rate as f32;
    let twists = smooth(&votes, reach * reach).into_iter().map(|axis| libm::atan2f(axis.y, axis.x));
    carriers.into_iter().zip(twists).map(|(carried, twist)| carried * Quat::from_axis_angle(bone, twist)).collect()
}

/// Minimises `Σ weight |x - vote|² + stiffness |x' - x|²`, given each frame's weighted vote and weight. The
/// system is tridiagonal, and this is the Thomas algorithm: one sweep forwards and one back.
fn smooth(votes: &[(Vec2, f32)], stiffness: f32) -> Vec<Vec2> {
    let mut gathered = votes.to_vec();
    for frame in 1..votes.len() {
        let (sum, weight) = gathered[frame - 1];
        let passed = stiffness / (stiffness + weight);
        gathered[frame] = (votes[frame].0 + sum * passed, votes[frame].1 + weight * passed);
    }
    let mut next = None;
    let solve = |&(sum, weight): &(Vec2, f32)| {
        *next.insert(next.map_or(sum / weight, |next: Vec2| (sum + next * stiffness) / (weight + stiffness)))
    };
    let mut smoothed: Vec<Vec2> = gathered.iter().rev().map(solve).collect();
    smoothed.reverse();
    smoothed
}

#[cfg(test)]
mod tests {
    use super::super::rigid::rotation_vector;
    use super::*;

    #[test]
    fn a_knee_that_straightens_and_trembles_keeps_its_twist() {
        let turned_out = Quat::from_rotation_y(0.7);
        let limb = |frame: i32| {
            let bend = if (20..30).contains(&frame) { 0.03 * (frame % 3 - 1) as f32 } else { 0.8 };
            let tremor = Quat::from_rotation_z(0.02 * (frame % 2) as f32);
            let lower = turned_out * Quat::from_rotation_x(bend) * tremor * Vec3::NEG_Y;
            Limb { upper: Vec3::NEG_Y, lower, hint: Vec3::ZERO }
        };
        let frames: Vec<Limb> = (0..50).map(limb).collect();
        for rotation in steady(Vec3::NEG_Y, Vec3::X, [0.0; 2], &frames, 60.0) {
            assert!(rotation_vector(rotation * turned_out.inverse()).length() < 0.1);
        }
    }

    #[test]
    fn a_bowed_leg_is_not_taken_for_one_that_is_turned_out() {
        let [thigh, shin] = [0.12, -0.06].map(|lean| Vec3::new(lean, -1.0, 0.0).normalize());
        for bend in [0.05, 0.3, 0.6, 1.5, 2.5] {
            let limb = Limb { upper: thigh, lower: Quat::from_rotation_x(bend) * shin, hint: Vec3::ZERO };
            let rotation = steady(Vec3::NEG_Y, Vec3::X, [thigh.x, shin.x], &[limb], 30.0)[0];
            assert!((rotation * Vec3::Z).angle_between(Vec3::Z) < 0.01, "{bend}");
        }
    }
}
