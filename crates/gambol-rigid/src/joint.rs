//! Joints between bodies. A joint's axis is the X axis of its frames.

use gambol_physics::Placement;
use glam::{DQuat, DVec3};
use rapier3d::prelude::{
    GenericJoint, JointAxesMask, JointAxis, JointMotor, MotorModel, RopeJointBuilder, SpringJointBuilder,
};

use crate::convert;

/// A speed motor's gain, per second: so high that only its greatest force limits it.
const SPEED_GAIN: f32 = 1e4;
/// A position motor's stiffness, per second squared.
const SERVO_STIFFNESS: f32 = 1e5;
/// Its damping, per second, which is more than critical so that it does not overshoot.
const SERVO_DAMPING: f32 = 1e3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JointKind {
    Weld,
    Hinge,
    Slide,
    Ball,
    /// Keeps the frames' origins no further apart than its length.
    Rope {
        length: f64,
    },
    Spring {
        length: f64,
        stiffness: f64,
        damping: f64,
    },
}

/// What a joint is made from.
#[derive(Clone, Debug)]
pub struct JointDesc {
    pub kind: JointKind,
    /// The first is the world if it is `None`.
    pub bodies: (Option<usize>, usize),
    /// In each body's space.
    pub frames: [Placement; 2],
    /// About X, Y and Z in radians; for a slide, the first is along X in metres.
    pub limits: [Option<[f64; 2]>; 3],
    /// Resists turning, per second.
    pub drag: f64,
}

/// What the motor of a hinge or a slide aims for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    Speed(f64),
    Position(f64),
}

const TURNS: [JointAxis; 3] = [JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ];

/// Whether a motor was set by a [`Drive`], and is not just a joint's drag.
pub(crate) fn is_driven(motor: &JointMotor) -> bool {
    motor.damping >= SERVO_DAMPING
}

impl JointDesc {
    fn free_axes(&self) -> &'static [JointAxis] {
        match self.kind {
            JointKind::Hinge => &TURNS[..1],
            JointKind::Slide => &[JointAxis::LinX],
            JointKind::Ball => &TURNS,
            _ => &[],
        }
    }

    pub(crate) fn build(&self) -> GenericJoint {
        let mut joint = match self.kind {
            JointKind::Weld => GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES),
            JointKind::Hinge => GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES),
            JointKind::Slide => GenericJoint::new(JointAxesMask::LOCKED_PRISMATIC_AXES),
            JointKind::Ball => GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
            JointKind::Rope { length } => RopeJointBuilder::new(length as f32).into(),
            JointKind::Spring { length, stiffness, damping } => {
                SpringJointBuilder::new(length as f32, stiffness as f32, damping as f32).into()
            }
        };
        joint.set_local_frame1(convert::pose(&self.frames[0])).set_local_frame2(convert::pose(&self.frames[1]));
        joint.set_contacts_enabled(matches!(self.kind, JointKind::Rope { .. } | JointKind::Spring { .. }));
        for (&axis, limits) in self.free_axes().iter().zip(self.limits) {
            if let Some(limits) = limits {
                joint.set_limits(axis, limits.map(|limit| limit as f32));
            }
            if self.drag > 0.0 {
                joint.set_motor_velocity(axis, 0.0, self.drag as f32);
            }
        }
        joint
    }

    pub(crate) fn drive(&self, joint: &mut GenericJoint, drive: Drive, max_force: f64) {
        let Some(&axis) = self.free_axes().first() else { return };
        joint.set_motor_model(axis, MotorModel::AccelerationBased).set_motor_max_force(axis, max_force as f32);
        match drive {
            Drive::Speed(speed) => joint.set_motor(axis, 0.0, speed as f32, 0.0, SPEED_GAIN),
            Drive::Position(position) => joint.set_motor(axis, position as f32, 0.0, SERVO_STIFFNESS, SERVO_DAMPING),
        };
    }

    /// The same ball joint or hinge, moved and loosened just enough that bodies so placed do not strain it.
    pub(crate) fn reseated(&self, first: &Placement, second: &Placement) -> Self {
        let mut joint = self.clone();
        let held = first.inverse() * *second * self.frames[1];
        joint.frames[0].position = held.position;
        if self.kind == JointKind::Hinge {
            let [from, to] = [self.frames[0].rotation, held.rotation].map(|frame| frame * DVec3::X);
            joint.frames[0].rotation = DQuat::from_rotation_arc(from, to) * self.frames[0].rotation;
        }
        let turn = joint.frames[0].rotation.conjugate() * held.rotation;
        for (limits, sine) in joint.limits.iter_mut().zip((turn.xyz() * turn.w.signum()).to_array()) {
            let angle = 2.0 * libm::asin(sine.clamp(-1.0, 1.0));
            *limits = limits.map(|[low, high]| [low.min(angle), high.max(angle)]);
        }
        joint
    }
}
