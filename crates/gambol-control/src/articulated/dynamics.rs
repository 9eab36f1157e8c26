//! The equation of motion `M(q) a + bias(q, v) = τ`, solved for whichever parts are unknown.
//!
//! The bias comes from the recursive Newton-Euler algorithm. The mass matrix is formed and factorised, where the
//! articulated-body algorithm would skip it, because constraints and imposed joints solve with it many times a step.

use glam::DVec3;

use super::{Kinematics, MassMatrix, Mechanism, Spatial};

/// The terms of the equation at one state. After it is made, nothing here allocates.
#[derive(Clone, Debug)]
pub struct Dynamics {
    pub mass: MassMatrix,
    /// Gravity, Coriolis and centrifugal terms, less the applied forces.
    pub bias: Vec<f64>,
    accelerations: Vec<Spatial>,
    forces: Vec<Spatial>,
    diagonal: Vec<f64>,
    unknown: Vec<f64>,
}

impl Dynamics {
    pub fn new(mechanism: &Mechanism) -> Self {
        let links = vec![Spatial::ZERO; mechanism.links().len()];
        let dofs = vec![0.0; mechanism.dofs().len()];
        Self {
            mass: MassMatrix::new(mechanism),
            bias: dofs.clone(),
            accelerations: links.clone(),
            forces: links,
            diagonal: dofs.clone(),
            unknown: dofs,
        }
    }

    /// Finds both terms. `applied` is empty, or has a force on each link about the kinematics' origin.
    pub fn update(&mut self, mechanism: &Mechanism, at: &Kinematics, v: &[f64], gravity: DVec3, applied: &[Spatial]) {
        self.mass.update(mechanism, at);
        // Recursive Newton-Euler at zero acceleration. Accelerating the world upwards stands for gravity.
        let world = (Spatial::ZERO, Spatial { angular: DVec3::ZERO, linear: -gravity });
        for (index, link) in mechanism.links().iter().enumerate() {
            let (mut carried, mut acceleration) =
                link.parent.map_or(world, |parent| (at.velocities[parent], self.accelerations[parent]));
            for (place, dof) in mechanism.dofs_of(index).enumerate() {
                let own = at.axes[dof] * v[dof];
                acceleration += carried.cross_motion(&own);
                // The three turns of a rotation vector happen at once, so none carries the others.
                if link.joint.rotation_start().is_none_or(|start| place < start) {
                    carried += own;
                }
            }
            let inertia = &at.inertias[index];
            let velocity = &at.velocities[index];
            self.accelerations[index] = acceleration;
            self.forces[index] = inertia.momentum(&acceleration) + velocity.cross_force(&inertia.momentum(velocity))
                - applied.get(index).copied().unwrap_or_default();
        }
        // Back from the leaves, each joint carries the force of all that hangs from it.
        for (index, link) in mechanism.links().iter().enumerate().rev() {
            let force = self.forces[index];
            mechanism.dofs_of(index).for_each(|dof| self.bias[dof] = at.axes[dof].dot(&force));
            if let Some(parent) = link.parent {
                self.forces[parent] += force;
            }
        }
    }

    /// The forces that give an acceleration.
    pub fn inverse(&self, mechanism: &Mechanism, acceleration: &[f64], force: &mut [f64]) {
        force.copy_from_slice(&self.bias);
        self.mass.add_product(mechanism, 1.0, acceleration, force);
    }

    /// The acceleration that forces give.
    pub fn forward(&mut self, mechanism: &Mechanism, force: &[f64], acceleration: &mut [f64]) {
        self.diagonal.fill(0.0);
        acceleration.fill(0.0);
        self.solve(mechanism, force, acceleration);
    }

    /// Completes both vectors, from the accelerations of the `imposed` entries and the forces on the rest.
    pub fn hybrid(&mut self, mechanism: &Mechanism, imposed: &[bool], acceleration: &mut [f64], force: &mut [f64]) {
        for (k, &imposed) in imposed.iter().enumerate() {
            (self.diagonal[k], acceleration[k]) = if imposed { (f64::INFINITY, acceleration[k]) } else { (0.0, 0.0) };
        }
        self.solve(mechanism, force, acceleration);
        self.inverse(mechanism, acceleration, force);
    }

    /// Adds the unknown accelerations to the known ones.
    fn solve(&mut self, mechanism: &Mechanism, force: &[f64], acceleration: &mut [f64]) {
        self.unknown.iter_mut().zip(force.iter().zip(&self.bias)).for_each(|(net, (force, bias))| *net = force - bias);
        self.mass.add_product(mechanism, -1.0, acceleration, &mut self.unknown);
        self.mass.factorize(mechanism, &self.diagonal);
        self.mass.whiten(mechanism, &mut self.unknown);
        self.mass.unwhiten(mechanism, &mut self.unknown);
        acceleration.iter_mut().zip(&self.unknown).for_each(|(known, found)| *known += found);
    }
}
