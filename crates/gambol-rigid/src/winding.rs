//! Limits for a hinge whose range is nearly a whole turn, or more.
//!
//! Rapier measures a hinge's angle modulo a turn, so such a hinge would step over the narrow gap between its limits.
//! Here the angle is unwrapped, and Rapier is shown only the part of the range that lies around it.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use rapier3d::prelude::{ImpulseJointHandle, JointAxis, PhysicsWorld};

use crate::convert::from_pose;
use crate::{JointDesc, JointKind};

/// Radians of range over which a hinge is followed.
const WIDE: f64 = 1.5 * PI;

#[derive(Clone, Copy)]
pub(crate) struct Winding {
    joint: ImpulseJointHandle,
    limits: [f64; 2],
    angle: f64,
}

impl Winding {
    pub(crate) fn of(desc: &JointDesc, joint: ImpulseJointHandle) -> Option<Self> {
        let limits = desc.limits[0].filter(|[low, high]| desc.kind == JointKind::Hinge && high - low > WIDE)?;
        Some(Self { joint, limits, angle: 0.0 })
    }

    /// Call before each substep.
    pub(crate) fn follow(&mut self, world: &mut PhysicsWorld) {
        let Some(joint) = world.impulse_joints.get_mut(self.joint, false) else { return };
        let first = from_pose(&(world.bodies[joint.body1()].position() * joint.data.local_frame1));
        let second = from_pose(&(world.bodies[joint.body2()].position() * joint.data.local_frame2));
        let turn = first.rotation.conjugate() * second.rotation;
        let wrapped = 2.0 * libm::atan2(turn.x, turn.w);
        self.angle += (wrapped - self.angle + PI).rem_euclid(TAU) - PI;
        let [low, high] = self.limits;
        let near = self.angle.clamp(low, high);
        let window = [low.max(near - FRAC_PI_2), high.min(near + FRAC_PI_2)];
        joint.data.set_limits(JointAxis::AngX, window.map(|limit| limit as f32));
    }
}
