//! Where every link is and how it moves.
//!
//! Spatial quantities are taken about the first link's origin, so they stay accurate far from the world's.

use gambol_physics::Placement;
use glam::{DMat3, DVec3};

use super::{Axis, Inertia, JointModel, Mechanism, Spatial};

#[derive(Clone, Debug)]
pub struct Kinematics {
    pub origin: DVec3,
    /// Each link's frame in the world.
    pub frames: Vec<Placement>,
    pub inertias: Vec<Inertia>,
    /// Of each link together with all below it.
    pub composites: Vec<Inertia>,
    /// The velocity that each degree of freedom gives at unit speed.
    pub axes: Vec<Spatial>,
    pub velocities: Vec<Spatial>,
}

impl Kinematics {
    pub fn new(mechanism: &Mechanism) -> Self {
        let links = mechanism.links().len();
        Self {
            origin: DVec3::ZERO,
            frames: vec![Placement::IDENTITY; links],
            inertias: vec![Inertia::ZERO; links],
            composites: vec![Inertia::ZERO; links],
            axes: vec![Spatial::ZERO; mechanism.dofs().len()],
            velocities: vec![Spatial::ZERO; links],
        }
    }

    /// Updates everything but the velocities.
    pub fn place(&mut self, mechanism: &Mechanism, q: &[f64]) {
        self.place_frames(mechanism, q);
        for (index, (link, frame)) in mechanism.links().iter().zip(&self.frames).enumerate() {
            let rotation = DMat3::from_quat(frame.rotation);
            let arm = frame.position - self.origin + rotation * link.center;
            self.inertias[index] = Inertia::new(link.mass, arm, rotation * link.inertia * rotation.transpose());
        }
        self.composites.copy_from_slice(&self.inertias);
        for (index, link) in mechanism.links().iter().enumerate().rev() {
            if let Some(parent) = link.parent {
                let below = self.composites[index];
                self.composites[parent] += below;
            }
        }
    }

    /// Updates only the frames and the axes.
    pub fn place_frames(&mut self, mechanism: &Mechanism, q: &[f64]) {
        for (index, link) in mechanism.links().iter().enumerate() {
            let mut frame = link.parent.map_or(link.rest, |parent| self.frames[parent] * link.rest);
            let dofs = mechanism.dofs_of(index);
            let q = &q[dofs.clone()];
            let axes = &mut self.axes[dofs];
            if let JointModel::Axes(joint) = &link.joint {
                for ((&axis, &q), out) in joint.iter().zip(q).zip(&mut *axes) {
                    let direction = frame.rotation * axis.direction();
                    if let Axis::Turn(about) = axis {
                        frame.rotation *= glam::DQuat::from_axis_angle(about, q);
                        *out = Spatial { angular: direction, linear: DVec3::ZERO };
                    } else {
                        frame.position += direction * q;
                        *out = Spatial { angular: DVec3::ZERO, linear: direction };
                    }
                }
            } else {
                let slides = DMat3::from_quat(frame.rotation);
                frame = frame * link.joint.displacement(q);
                let turns = DMat3::from_quat(frame.rotation);
                let (sliding, turning) = axes.split_at_mut(axes.len() - 3);
                for (k, axis) in sliding.iter_mut().enumerate() {
                    *axis = Spatial { angular: DVec3::ZERO, linear: slides.col(k) };
                }
                for (k, axis) in turning.iter_mut().enumerate() {
                    *axis = Spatial { angular: turns.col(k), linear: DVec3::ZERO };
                }
            }
            if index == 0 {
                self.origin = frame.position;
            }
            // Slides come first, so every turn is about the link's own origin.
            axes.iter_mut().for_each(|axis| axis.linear += (frame.position - self.origin).cross(axis.angular));
            self.frames[index] = frame;
        }
    }

    pub fn set_velocity(&mut self, mechanism: &Mechanism, v: &[f64]) {
        for (index, link) in mechanism.links().iter().enumerate() {
            let carried = link.parent.map_or(Spatial::ZERO, |parent| self.velocities[parent]);
            self.velocities[index] = mechanism.dofs_of(index).fold(carried, |sum, dof| sum + self.axes[dof] * v[dof]);
        }
    }

    /// The velocity of the point of a link that is at a place in the world.
    #[inline]
    pub fn velocity_at(&self, link: usize, point: DVec3) -> DVec3 {
        self.velocities[link].at(point - self.origin)
    }

    /// The centre of mass of the first link and all below it, in the world.
    #[inline]
    pub fn center(&self) -> DVec3 {
        self.origin + self.composites[0].center()
    }

    /// Linear momentum, and angular momentum about the centre of mass.
    pub fn momentum(&self) -> Spatial {
        let links = self.inertias.iter().zip(&self.velocities);
        let total = links.fold(Spatial::ZERO, |sum, (inertia, velocity)| sum + inertia.momentum(velocity));
        Spatial { angular: total.angular - self.composites[0].center().cross(total.linear), ..total }
    }

    pub fn kinetic_energy(&self) -> f64 {
        self.inertias.iter().zip(&self.velocities).map(|(inertia, v)| 0.5 * inertia.momentum(v).dot(v)).sum()
    }

    pub fn potential_energy(&self, gravity: DVec3) -> f64 {
        -self.composites[0].mass * gravity.dot(self.center())
    }
}
