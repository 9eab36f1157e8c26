//! A grain or a jelly as one rigid body, which is how other solvers see it and push it.

use glam::{DMat3, DVec3};

use super::{Bodies, Masses};
use crate::solid::{Shape, Solid};
use crate::{Placement, Twist};

impl Masses {
    /// A body as a solid that has its momentum. A jelly needs its `surface`, about its centre of mass.
    pub fn solid(&self, bodies: &Bodies, body: usize, surface: Option<Shape>) -> Solid {
        let center = bodies.mean(body, &self.positions);
        let inverse_inertia = self.inverse_inertia(bodies, body, center);
        let moment = |k: usize| (self.positions[k] - center).cross(self.velocities[k]) / bodies.inverse_masses[k];
        let angular = inverse_inertia * bodies.masses(body).map(moment).sum::<DVec3>();
        Solid {
            shape: surface.unwrap_or(Shape::Sphere { radius: bodies.bodies[body].radius }),
            placement: Placement::at(center),
            twist: Twist { linear: bodies.mean(body, &self.velocities), angular },
            friction: bodies.bodies[body].material.friction,
            body: Some(body),
            center,
            inverse_mass: bodies.mass(body).recip(),
            inverse_inertia,
            footprint: None,
            membership: None,
            deformation: None,
        }
    }

    /// Adds to a body's momentum, and to its angular momentum about its centre, without deforming it.
    pub fn kick(&mut self, bodies: &Bodies, body: usize, impulse: DVec3, angular: DVec3) {
        let center = bodies.mean(body, &self.positions);
        let spin = self.inverse_inertia(bodies, body, center) * angular;
        let velocity = impulse / bodies.mass(body);
        for k in bodies.masses(body) {
            self.velocities[k] += velocity + spin.cross(self.positions[k] - center);
        }
    }

    /// Zero for a grain, which does not spin.
    fn inverse_inertia(&self, bodies: &Bodies, body: usize, center: DVec3) -> DMat3 {
        let of_mass = |k: usize| {
            let arm = self.positions[k] - center;
            let outer = DMat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z);
            (DMat3::IDENTITY * arm.length_squared() - outer) / bodies.inverse_masses[k]
        };
        if bodies.masses(body).len() > 1 {
            bodies.masses(body).map(of_mass).sum::<DMat3>().inverse()
        } else {
            DMat3::ZERO
        }
    }
}
