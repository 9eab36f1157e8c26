//! The body's own axes.

use glam::Vec3;

use crate::joints::between;
use crate::{Joint, Joints, Side, Surface};

/// An axis of a body within 12° of one of its file's is taken to be that: bodies lean, but files are seldom tilted.
const SNAP_COSINE: f32 = 0.978;

/// Right-handed axes about a point of the plane that divides left from right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub origin: Vec3,
    pub left: Vec3,
    pub up: Vec3,
}

impl Frame {
    /// The frame that the essential joints show, given in the caller's space. Nothing if they span no plane.
    pub fn of(surface: &Surface, joints: &Joints) -> Option<Self> {
        let (up, forward) = up_and_forward(joints)?;
        let origin = between(joints, Joint::UpLeg).midpoint(between(joints, Joint::Arm));
        Some(Self { origin: surface.to_unit(origin), left: up.cross(forward), up })
    }

    pub fn forward(&self) -> Vec3 {
        self.left.cross(self.up)
    }

    pub fn to_body(self, point: Vec3) -> Vec3 {
        let offset = point - self.origin;
        Vec3::new(offset.dot(self.left), offset.dot(self.up), offset.dot(self.forward()))
    }

    pub fn to_surface(self, point: Vec3) -> Vec3 {
        self.origin + self.left * point.x + self.up * point.y + self.forward() * point.z
    }

    pub fn points(&self, surface: &Surface) -> Vec<Vec3> {
        surface.points.iter().map(|&point| self.to_body(point)).collect()
    }

    /// Joints that are in the caller's space, in this frame.
    pub fn joints(&self, surface: &Surface, joints: &Joints) -> Joints {
        joints.iter().map(|(&joint, &at)| (joint, self.to_body(surface.to_unit(at)))).collect()
    }
}

/// Which way a body stands and faces, from its essential joints. Nothing if they span no plane.
pub fn up_and_forward(joints: &Joints) -> Option<(Vec3, Vec3)> {
    let across = |joint: fn(Side) -> Joint| joints[&joint(Side::Left)] - joints[&joint(Side::Right)];
    let left = snapped((across(Joint::Arm) + across(Joint::UpLeg)).try_normalize()?);
    let rise = (between(joints, Joint::Arm) - between(joints, Joint::Foot)).try_normalize()?;
    let forward = left.cross(rise).try_normalize()?;
    let up = snapped(forward.cross(left));
    Some((up, left.cross(up).try_normalize()?))
}

/// The coordinate axis, with its sign, that is nearest to a direction.
pub(crate) fn nearest_axis(direction: Vec3) -> Vec3 {
    let axis = Vec3::AXES[direction.abs().max_position()];
    axis * axis.dot(direction).signum()
}

fn snapped(direction: Vec3) -> Vec3 {
    let axis = nearest_axis(direction);
    if axis.dot(direction) > SNAP_COSINE { axis } else { direction }
}
