//! Joints whose axes and limits are declared, and the way back from a node's transform to their values.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec3};

use super::{Goal, Linkage, Motion, Solver};

/// By the index of their node.
pub type DeclaredJoints = BTreeMap<usize, DeclaredJoint>;

/// A node's local transform is its rest transform, followed by the motion along each axis in order.
#[derive(Clone, Debug, Default)]
pub struct DeclaredJoint {
    pub axes: Vec<JointAxis>,
}

/// One degree of freedom, in radians or in the node's units.
#[derive(Clone, Copy, Debug)]
pub struct JointAxis {
    pub slides: bool,
    pub axis: DVec3,
    /// They may be infinite.
    pub limits: [f64; 2],
    /// What the scene adds on top of any clip.
    pub own: f64,
    /// The value in the pose that the mechanism was drawn in, which its limits may not allow.
    pub drawn: f64,
    pub coupling: Option<Coupling>,
}

/// An axis whose value is `offset + factor * leader`, where the leader is the first axis of another node.
#[derive(Clone, Copy, Debug)]
pub struct Coupling {
    pub leader: usize,
    pub offset: f64,
    pub factor: f64,
}

impl JointAxis {
    pub fn new(slides: bool, axis: DVec3, limits: [f64; 2]) -> Self {
        Self { slides, axis, limits, own: 0.0, drawn: 0.0, coupling: None }
    }

    pub fn motion(&self) -> Motion {
        if self.slides { Motion::Slide(self.axis) } else { Motion::Turn(self.axis) }
    }

    /// Of the angles a whole turn apart, the one least outside the limits, and then nearest to `near`.
    fn unwrapped(&self, angle: f64, near: f64) -> f64 {
        /// Radians outside a limit that are put down to rounding.
        const SLACK: f64 = 1e-4;
        let [min, max] = self.limits;
        let near = near.clamp(min, max);
        let nearest = angle + TAU * ((near - angle) / TAU).round();
        let excess = |angle: f64| ((angle - angle.clamp(min, max)).abs() - SLACK).max(0.0);
        let other = nearest + TAU.copysign(near - nearest);
        if excess(other) < excess(nearest) { other } else { nearest }
    }
}

impl DeclaredJoint {
    /// Whether it places its node anywhere and any way round.
    pub fn is_free(&self) -> bool {
        self.axes.len() == 6 && self.axes.iter().all(|axis| axis.limits.iter().all(|limit| limit.is_infinite()))
    }

    /// The motion for one value on each axis.
    pub fn rest_from_moved(&self, values: impl IntoIterator<Item = f64>) -> DAffine3 {
        let mut offset = DVec3::ZERO;
        let mut turn = DQuat::IDENTITY;
        for (axis, value) in self.axes.iter().zip(values) {
            if axis.slides {
                offset += turn * axis.axis * value;
            } else {
                turn *= DQuat::from_axis_angle(axis.axis, value);
            }
        }
        DAffine3::from_rotation_translation(turn, offset)
    }

    /// Replaces `values` with the nearest ones that give a motion, or that come closest to it. They may be out of limits.
    pub fn measure(&self, rest_from_moved: &DAffine3, values: &mut [f64]) {
        let (_, turn, offset) = rest_from_moved.to_scale_rotation_translation();
        match self.axes[..] {
            [] => {}
            [only] if only.slides => values[0] = offset.dot(only.axis),
            // The twist of a swing-twist decomposition.
            [only] => values[0] = 2.0 * libm::atan2(turn.xyz().dot(only.axis), turn.w),
            _ => {
                let mut linkage = Linkage::default();
                for (link, axis) in self.axes.iter().enumerate() {
                    linkage.add(link.checked_sub(1), DAffine3::IDENTITY, axis.motion(), None);
                }
                let position = self.axes.iter().any(|axis| axis.slides).then_some(offset);
                let link = self.axes.len() - 1;
                let goal = Goal { link, point: DVec3::ZERO, position, rotation: Some(turn.normalize()), weight: 1.0 };
                Solver::local().solve(&linkage, &[goal], values);
            }
        }
    }

    /// As [`DeclaredJoint::measure`], with each angle on the turn that its limits and its last value suggest.
    pub fn follow(&self, rest_from_moved: &DAffine3, values: &mut [f64]) {
        let before = values.to_vec();
        self.measure(rest_from_moved, values);
        for ((axis, value), before) in self.axes.iter().zip(values).zip(before).filter(|((axis, _), _)| !axis.slides) {
            *value = axis.unwrapped(*value, before);
        }
    }
}
