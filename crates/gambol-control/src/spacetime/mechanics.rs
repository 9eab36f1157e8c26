//! Inverse dynamics from three poses in a row.
//!
//! Each link's force is the difference of its momenta over the two intervals, so in flight the linear and the
//! angular momentum are conserved exactly, and not only as the step shrinks.

use glam::DVec3;

use crate::articulated::{Kinematics, Spatial, rotation_vector};
use crate::figure::Figure;

pub(super) struct Mechanics<'a> {
    figure: &'a Figure,
    step: f64,
    /// Each with the pose that it was placed at, since differencing changes only one at a time.
    pub frames: [(Vec<f64>, Kinematics); 3],
    loads: Vec<Spatial>,
}

impl<'a> Mechanics<'a> {
    pub fn new(figure: &'a Figure, step: f64) -> Self {
        let frames = [(); 3].map(|()| (figure.start.clone(), figure.at_start()));
        Self { figure, step, frames, loads: vec![Spatial::ZERO; figure.mechanism.links().len()] }
    }

    /// Places the frame before (0), the frame itself (1) or the frame after (2).
    pub fn place(&mut self, slot: usize, q: &[f64]) -> &Kinematics {
        let (known, kinematics) = &mut self.frames[slot];
        if known != q {
            known.copy_from_slice(q);
            kinematics.place_frames(&self.figure.mechanism, q);
        }
        kinematics
    }

    /// What every degree of freedom needs at the middle frame, given forces on links at points of the world.
    pub fn needs(&mut self, outside: impl Iterator<Item = (usize, DVec3, DVec3)>, forces: &mut [f64]) {
        let mechanism = &self.figure.mechanism;
        let step = self.step;
        let [(q_before, before), (q, now), (q_after, after)] = &self.frames;
        for (index, link) in mechanism.links().iter().enumerate() {
            let [a, b, c] = [before, now, after].map(|at| at.frames[index]);
            let spin_momentum = |from: glam::DQuat, to: glam::DQuat| {
                let midway = (from + if from.dot(to) < 0.0 { -to } else { to }).normalize();
                midway * (link.inertia * rotation_vector(from.conjugate() * to)) / step
            };
            let torque = (spin_momentum(b.rotation, c.rotation) - spin_momentum(a.rotation, b.rotation)) / step;
            let [a, b, c] = [a, b, c].map(|frame| frame.point(link.center));
            let force = (((c - b) - (b - a)) / (step * step) - self.figure.gravity) * link.mass;
            self.loads[index] = Spatial { angular: torque + (b - now.origin).cross(force), linear: force };
        }
        outside.for_each(|(link, point, force)| self.loads[link] += Spatial::force_at(point - now.origin, -force));
        for (index, link) in mechanism.links().iter().enumerate().rev() {
            let load = self.loads[index];
            for dof in mechanism.dofs_of(index) {
                let freedom = &self.figure.freedoms[dof];
                let speed = (q_after[dof] - q_before[dof]) / (2.0 * step);
                let passive = freedom.spring * (self.figure.start[dof] - q[dof]) - freedom.drag * speed;
                forces[dof] = now.axes[dof].dot(&load) - passive;
            }
            if let Some(parent) = link.parent {
                self.loads[parent] += load;
            }
        }
    }
}
