//! Scenery whose mesh changes its shape, such as heaving ground.
//!
//! Rapier's colliders are rigid, and would only shove a body out after the ground had risen into it, or past it. So a
//! body that meets such ground takes its step in the frame that moves with the ground there. By Galilean invariance
//! its free flight is unchanged, while contact, friction and bounce all see the true relative velocity.

use std::sync::Arc;

use gambol_physics::solid::{Deformation, Shape, Solid, Surface};
use gambol_physics::{Placement, Twist};
use glam::{DQuat, DVec3};

use super::support::Touching;
use super::{Layer, TOUCHING, World};
use crate::convert::{self, pose};

/// Steps ahead that a body is looked for on its way to the ground.
const FORESIGHT: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Reshaping {
    pub body: usize,
    next: Arc<Surface>,
    pub deformation: Arc<Deformation>,
}

impl World {
    /// Has scenery whose one collider is a mesh reach another shape, with the same points, in the next step.
    pub fn reshape(&mut self, body: usize, next: Arc<Surface>) {
        if let [(_, Shape::Mesh(surface))] = self.colliders(body) {
            let deformation = Deformation::between(surface, &next, self.seconds);
            self.reshapings.push(Reshaping { body, next, deformation });
        }
    }

    /// The bodies that changing ground carries in the next step, each with the velocity of the ground under it.
    pub(super) fn carried_bodies(&self) -> Vec<(usize, DVec3)> {
        if self.reshapings.is_empty() {
            return Vec::new();
        }
        let touching = self.touching();
        let mut velocities: Vec<Vec<DVec3>> = vec![Vec::new(); self.len()];
        for ground in self.solids().iter().filter(|solid| solid.deformation.is_some()) {
            for &Touching { bodies: [first, second], point, .. } in &touching {
                let pair = [(first, second), (second, first)].into_iter().find(|pair| Some(pair.0) == ground.body);
                if let Some((_, body)) = pair {
                    velocities[body].push(ground.deformation_velocity(point));
                }
            }
            for (body, found) in velocities.iter_mut().enumerate().filter(|(_, found)| found.is_empty()) {
                if self.is_free(body) && self.layer(body) != Layer::Ghost && self.is_arriving(body, ground) {
                    found.push(ground.deformation_velocity(self.center(body)));
                }
            }
        }
        // What lies on a carried body, or is jointed to it, must share its frame.
        let pairs: Vec<[usize; 2]> = touching.iter().map(|it| it.bodies).chain(self.jointed()).collect();
        let islands = self.islands(&pairs);
        let mut shared: Vec<Vec<DVec3>> = vec![Vec::new(); self.len()];
        for (own, &island) in velocities.iter().zip(&islands) {
            shared[island].extend(own);
        }
        let anchored: Vec<usize> = self.jointed().filter(|pair| !self.is_free(pair[0])).map(|pair| pair[1]).collect();
        let carried = |body: usize| {
            let found = if velocities[body].is_empty() { &shared[islands[body]] } else { &velocities[body] };
            (!found.is_empty()).then(|| (body, found.iter().sum::<DVec3>() / found.len() as f64))
        };
        (0..self.len()).filter(|body| self.is_free(*body) && !anchored.contains(body)).filter_map(carried).collect()
    }

    /// Whether a body could meet the ground within the next steps.
    fn is_arriving(&self, body: usize, ground: &Solid) -> bool {
        let center = self.center(body);
        let fall = f64::from(self.inner.gravity.length()) * self.seconds;
        let speed = self.twist(body).linear.length() + fall + ground.top_speed();
        let margin = f64::from(TOUCHING) + FORESIGHT * speed * self.seconds;
        let reach = self.colliders(body).iter().map(|(place, shape)| place.position.length() + shape.radius());
        let Some(touch) = ground.touch(center, 2.0 * reach.fold(0.0, f64::max) + margin) else { return false };
        // In a frame about the centre whose Y is the ground's normal, the colliders' bounds give their lowest point.
        let world_from_frame =
            Placement { position: center, rotation: DQuat::from_rotation_arc(DVec3::Y, touch.normal) };
        let frame_from_body = pose(&(world_from_frame.inverse() * self.placement(body)));
        let lowest = self.held(body).colliders().iter().map(|&handle| {
            let collider = &self.inner.colliders[handle];
            let body_from_collider = collider.position_wrt_parent().copied().unwrap_or_default();
            f64::from(collider.shape().compute_aabb(&(frame_from_body * body_from_collider)).mins.y)
        });
        touch.distance + lowest.fold(0.0, f64::min) < margin
    }

    /// Gives the scenery its next shapes, and moves each carried body with the ground, keeping its velocity over it.
    pub(super) fn enter_frames(&mut self, carried: &[(usize, DVec3)]) {
        for Reshaping { body, next, .. } in std::mem::take(&mut self.reshapings) {
            let shape = Shape::Mesh(next);
            if let (&[collider], Some(converted)) = (self.held(body).colliders(), convert::shape(&shape)) {
                self.inner.colliders[collider].set_shape(converted);
                Arc::make_mut(&mut self.bodies)[body].colliders[0].1 = shape;
            }
        }
        for &(body, velocity) in carried {
            self.place(body, Placement::at(velocity * self.seconds) * self.placement(body));
            self.add_velocity(body, -velocity);
        }
    }

    pub(super) fn leave_frames(&mut self, carried: &[(usize, DVec3)]) {
        for &(body, velocity) in carried {
            self.add_velocity(body, velocity);
        }
    }

    fn add_velocity(&mut self, body: usize, velocity: DVec3) {
        let twist = self.twist(body);
        self.set_twist(body, Twist { linear: twist.linear + velocity, ..twist });
    }
}
