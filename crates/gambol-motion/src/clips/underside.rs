//! How low a character's skin comes in a pose, from the hulls of its bones, so that an edit does not sink it into the floor.

use gambol_scene::{Aabb, Pose};
use glam::Vec3;

use crate::Rig;
use crate::jointed::hull;

/// Shares of its size: how near to zero a character is when it is on the floor, and how far an edit may sink it.
const ON_FLOOR: f32 = 0.05;
const SLACK: f32 = 0.004;

pub(super) struct Underside {
    hulls: Vec<Vec<Vec3>>,
    size: f32,
}

impl Underside {
    /// Nothing unless the character has a skin, which is on the floor at zero in some poses.
    pub fn on_floor(rig: &Rig, poses: [&Pose; 2]) -> Option<Self> {
        let mut hulls = hull::of_nodes(rig, &rig.bind);
        hulls.iter_mut().zip(&rig.deforms).filter(|(_, deforms)| !**deforms).for_each(|(hull, _)| hull.clear());
        let size = Aabb::of(hull::gathered(&hulls, &rig.bind, 0..hulls.len())).size().max_element();
        let underside = Self { hulls, size };
        poses.iter().all(|pose| underside.lowest(pose).abs() < ON_FLOOR * size).then_some(underside)
    }

    pub fn lowest(&self, pose: &Pose) -> f32 {
        hull::gathered(&self.hulls, &pose.worlds, 0..self.hulls.len()).iter().map(|at| at.y).fold(f32::MAX, f32::min)
    }

    /// The lowest that an edit of a pose may go.
    pub fn allowed(&self, pose: &Pose) -> f32 {
        self.lowest(pose).min(0.0) - SLACK * self.size
    }
}
