//! Turns a joint so that a ray fixed in it passes through a point.

use glam::{DQuat, DVec3};

/// The turn about `pivot`, of at most `limit` radians, that sends the ray from `eye` along the unit
/// vector `gaze` through `target`. The eye need not be at the pivot, as a head's is not at the neck.
pub fn aim(pivot: DVec3, eye: DVec3, gaze: DVec3, target: DVec3, limit: f64) -> DQuat {
    let offset = eye - pivot;
    let wanted = target - pivot;
    // The ray's point at the target's distance from the pivot is the one that must land on it.
    let miss = offset.reject_from_normalized(gaze);
    let along = (wanted.length_squared() - miss.length_squared()).max(0.0).sqrt();
    let (Some(from), Some(to)) = ((miss + gaze * along).try_normalize(), wanted.try_normalize()) else {
        return DQuat::IDENTITY;
    };
    let axis = from.cross(to);
    let angle = libm::atan2(axis.length(), from.dot(to));
    DQuat::from_axis_angle(axis.normalize_or(from.any_orthonormal_vector()), angle.min(limit))
}
