//! What holds for the whole take: the body's proportions, the floor and the lens.

use glam::{DQuat, DVec2, DVec3};

use super::body::{BODY, SEGMENTS};

/// The X and the Z of the floor's normal, over its Y: the tangents of the camera's roll and pitch.
pub const ROLL: usize = SEGMENTS;
pub const PITCH: usize = SEGMENTS + 1;
/// Metres from the floor up to the camera.
pub const ELEVATION: usize = SEGMENTS + 2;
pub const SHARED: usize = SEGMENTS + 3;

#[derive(Clone, Copy)]
pub struct Setting {
    /// The segments' scales come first.
    pub unknowns: [f64; SHARED],
    /// In lengths of the picture's longer side. It is not solved for: that came out worse than assuming a usual lens.
    pub focal: f64,
}

impl Setting {
    pub fn new(focal: f64) -> Self {
        Self { unknowns: std::array::from_fn(|k| f64::from(k < SEGMENTS)), focal }
    }

    pub fn scales(&self) -> &[f64] {
        &self.unknowns[..SEGMENTS]
    }

    fn normal(&self) -> DVec3 {
        DVec3::new(self.unknowns[ROLL], 1.0, self.unknowns[PITCH])
    }

    pub fn up(&self) -> DVec3 {
        self.normal().normalize()
    }

    /// The derivatives of [`Self::up`] by the roll and by the pitch.
    pub fn up_slopes(&self) -> [(usize, DVec3); 2] {
        [(ROLL, DVec3::X), (PITCH, DVec3::Z)]
            .map(|(k, axis)| (k, axis.reject_from(self.normal()) / self.normal().length()))
    }

    pub fn height_of(&self, point: DVec3) -> f64 {
        self.up().dot(point) + self.unknowns[ELEVATION]
    }

    /// From the floor up to the flesh around a joint that is `at` some place.
    pub fn gap(&self, joint: usize, at: DVec3) -> f64 {
        self.height_of(at) - BODY.flesh(joint, self.scales())
    }

    /// Where a point is in the picture: from its centre, with Y up, in lengths of its longer side.
    pub fn project(&self, point: DVec3) -> DVec2 {
        point.truncate() * self.focal / depth_of(point)
    }

    /// From the network's space, whose Z runs back along the line of sight to a spot of the picture, to the camera's.
    pub fn camera_from_network(&self, spot: DVec2) -> DQuat {
        DQuat::from_rotation_arc(DVec3::Z, (-spot).extend(self.focal).normalize())
    }
}

/// Kept in front of the camera, so that a wild step cannot divide by zero.
pub fn depth_of(point: DVec3) -> f64 {
    (-point.z).max(0.05)
}
