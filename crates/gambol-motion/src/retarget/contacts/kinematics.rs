//! The corrections that may be made to a pose, what each costs, and how points on the body move with them.

use std::ops::Range;

use glam::{Mat3A, Quat, Vec3, Vec3A};

use crate::humanoid::{Bone, Side};
use crate::retarget::figure::{Figure, Stance};

/// The hips' shift, in body sizes, and then a rotation vector or a hinge angle for each joint, in radians.
pub(super) type Correction = [f32; FREEDOMS];
pub(super) const FREEDOMS: usize = 46;

/// Where each group starts. The spine and the neck each spread one rotation over all their joints.
const SHIFT: usize = 0;
const HIPS: usize = 3;
const SPINE: usize = 6;
const NECK: usize = 9;
/// A collarbone, a shoulder, an elbow and a wrist.
const ARMS: [usize; 2] = [12, 22];
/// A hip, a knee and an ankle.
const LEGS: [usize; 2] = [32, 39];

pub(super) const WHOLE_BODY: Range<usize> = 0..FREEDOMS;
pub(super) const UPPER_BODY: Range<usize> = SPINE..LEGS[0];
pub(super) const BOTH_LEGS: Range<usize> = LEGS[0]..FREEDOMS;

/// How a freedom resists: like a spring at first, and steeply more past its comfortable range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resistance {
    /// Relative to a shoulder's, so a joint with 10 turns a tenth as far under the same torque.
    pub stiffness: f32,
    /// In radians, or in body sizes.
    pub range: f32,
}

impl Resistance {
    pub fn of(freedom: usize) -> Self {
        let (stiffness, range) = match freedom {
            // The hips rise and sink freely, but keep to their path.
            1 => (2.0, 3.0),
            SHIFT..HIPS => (12.0, 1.0),
            HIPS..SPINE => (5.0, 1.2),
            SPINE..NECK => (12.0, 0.6),
            _ if freedom < ARMS[0] => (2.0, 0.7),
            _ if freedom < LEGS[0] => match (freedom - ARMS[0]) % (ARMS[1] - ARMS[0]) {
                0..3 => (6.0, 0.35), // collarbone
                3..6 => (1.0, 1.8),  // shoulder
                6 => (0.6, 2.5),     // elbow
                _ => (0.4, 0.8),     // wrist
            },
            _ => match (freedom - LEGS[0]) % (LEGS[1] - LEGS[0]) {
                0..3 => (1.5, 1.5), // hip
                3 => (1.0, 2.0),    // knee
                _ => (0.6, 0.9),    // ankle
            },
        };
        Self { stiffness, range }
    }
}

/// Radians: an elbow or a knee is straightened no further than the first, and folded no further than the second.
const BEND: [f32; 2] = [0.02, 2.6];

#[derive(Clone, Copy, Debug)]
enum Control {
    Fixed,
    /// Its rotation vector is in the axes of the joint `reference`. A straight limb's own axes may spin about it from one
    /// frame to the next, so a shoulder or a hip takes the trunk's, in which a steady correction can be filtered.
    Ball {
        first: usize,
        share: f32,
        reference: usize,
    },
    /// The axis is in the joint's own frame.
    Hinge {
        freedom: usize,
        axis: Vec3,
        bend: f32,
    },
}

/// One frame's pose, with a correction applied.
pub(super) struct Kinematics<'a> {
    figure: &'a Figure,
    pub base: &'a Stance,
    size: f32,
    controls: Vec<Control>,
    pub stance: Stance,
    /// By joint: the axes in space about which its freedoms turn it, each as long as its rate.
    axes: Vec<Mat3A>,
}

impl<'a> Kinematics<'a> {
    pub fn new(figure: &'a Figure, base: &'a Stance, size: f32) -> Self {
        let ball = |first, reference| Control::Ball { first, share: 1.0, reference };
        let mut controls = vec![Control::Fixed; figure.nodes.len()];
        controls[0] = ball(HIPS, 0);
        for (chain, first) in [(&figure.spine, SPINE), (&figure.neck, NECK)] {
            for &joint in &chain[1..] {
                controls[joint] = Control::Ball { first, share: 1.0 / (chain.len() - 1) as f32, reference: joint };
            }
        }
        for (side, (arm, leg)) in Side::BOTH.into_iter().zip(ARMS.into_iter().zip(LEGS)) {
            if let Some(collarbone) = figure.get(Bone::Shoulder(side)) {
                controls[collarbone] = ball(arm, figure.parents[collarbone]);
            }
            for (joints, first, usual) in
                [(figure.arm(side), arm + 3, Vec3::NEG_Y * side.sign()), (figure.leg(side), leg, Vec3::X)]
            {
                controls[joints[0]] = ball(first, figure.parents[joints[0]]);
                controls[joints[1]] = hinge(base, joints, first + 3, usual);
                controls[joints[2]] = ball(first + 4, joints[2]);
            }
        }
        for &wrist in &figure.welded {
            controls[wrist] = Control::Fixed;
        }
        Self { figure, base, size, axes: vec![Mat3A::ZERO; controls.len()], controls, stance: base.clone() }
    }

    pub fn correct(&mut self, correction: &Correction) {
        let Self { base, stance, .. } = self;
        for (joint, (&parent, control)) in self.figure.parents.iter().zip(&self.controls).enumerate() {
            let mut rotation = base.rotations[joint];
            if joint == 0 {
                stance.positions[0] = base.positions[0] + Vec3::from_slice(&correction[SHIFT..]) * self.size;
            } else {
                let carried = stance.rotations[parent] * base.rotations[parent].conjugate();
                stance.positions[joint] = stance.positions[parent] + carried * base.between(parent, joint);
                rotation = carried * rotation;
            }
            match *control {
                Control::Fixed => {}
                Control::Ball { first, share, reference } => {
                    let turn = Vec3::from_slice(&correction[first..]) * share;
                    let own = base.rotations[reference].conjugate() * base.rotations[joint];
                    let frame = rotation * own.conjugate() * Quat::from_scaled_axis(turn);
                    self.axes[joint] = Mat3A::from_quat(frame) * right_jacobian(turn.into()) * share;
                    rotation = frame * own;
                }
                Control::Hinge { freedom, axis, .. } => {
                    rotation *= Quat::from_axis_angle(axis, correction[freedom]);
                    self.axes[joint].x_axis = (rotation * axis).into();
                }
            }
            stance.rotations[joint] = rotation.normalize();
        }
    }

    /// Adds how fast a point that moves with a joint goes along `direction`, in body sizes, with each freedom.
    pub fn add_gradient(&self, gradient: &mut Correction, joint: usize, point: Vec3A, direction: Vec3A) {
        for axis in 0..3 {
            gradient[SHIFT + axis] += direction[axis];
        }
        self.add_torques(gradient, joint, |pivot| (point - pivot).cross(direction) / self.size);
    }

    /// Adds how fast a joint turns about an axis with each freedom.
    pub fn add_turn_gradient(&self, gradient: &mut Correction, joint: usize, axis: Vec3A) {
        self.add_torques(gradient, joint, |_| axis);
    }

    fn add_torques(&self, gradient: &mut Correction, mut joint: usize, torque_about: impl Fn(Vec3A) -> Vec3A) {
        loop {
            let torque = torque_about(self.stance.positions[joint].into());
            match self.controls[joint] {
                Control::Fixed => {}
                Control::Ball { first, .. } => {
                    for axis in 0..3 {
                        gradient[first + axis] += self.axes[joint].col(axis).dot(torque);
                    }
                }
                Control::Hinge { freedom, .. } => gradient[freedom] += self.axes[joint].x_axis.dot(torque),
            }
            if joint == 0 {
                return;
            }
            joint = self.figure.parents[joint];
        }
    }

    /// The freedom of each elbow and knee, with the least and the most that it may be.
    pub fn hinge_limits(&self) -> impl Iterator<Item = (usize, [f32; 2])> + '_ {
        self.controls.iter().filter_map(|control| match *control {
            Control::Hinge { freedom, bend, .. } => {
                Some((freedom, [(BEND[0] - bend).min(0.0), (BEND[1] - bend).max(0.0)]))
            }
            _ => None,
        })
    }

    /// The correction that raises the whole body by so many body sizes.
    pub fn rise(height: f32) -> Correction {
        let mut correction = [0.0; FREEDOMS];
        correction[SHIFT + 1] = height;
        correction
    }

    pub fn elbow_freedom(side: Side) -> usize {
        ARMS[side as usize] + 6
    }
}

/// A limb bends further in the plane that it is bent in, or about its `usual` axis where it is nearly straight.
fn hinge(base: &Stance, [root, middle, end]: [usize; 3], freedom: usize, usual: Vec3) -> Control {
    /// The sine of the bend at which the two have an equal say.
    const NEARLY_STRAIGHT: f32 = 0.25;
    let upper = base.between(root, middle).normalize_or_zero();
    let lower = base.between(middle, end).normalize_or_zero();
    let seen = upper.cross(lower) / NEARLY_STRAIGHT;
    let usual = base.rotations[root] * usual;
    let axis = (seen * seen.length() + usual).normalize_or(usual);
    let bend = libm::atan2f(upper.cross(lower).dot(axis), upper.dot(lower));
    Control::Hinge { freedom, axis: base.rotations[middle].conjugate() * axis, bend }
}

/// The right Jacobian of the exponential map, to second order: how a rotation turns as its vector changes.
fn right_jacobian(turn: Vec3A) -> Mat3A {
    let cross = Mat3A::from_cols(turn.cross(Vec3A::X), turn.cross(Vec3A::Y), turn.cross(Vec3A::Z));
    Mat3A::IDENTITY - cross * 0.5 + cross * cross * (1.0 / 6.0)
}
