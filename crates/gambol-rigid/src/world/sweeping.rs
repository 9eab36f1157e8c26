//! Continuous collision detection: when to ask Rapier for it, and the two faults of its sweep that are put right.

use gambol_physics::solid::Shape;
use gambol_physics::{Placement, Twist};
use rapier3d::parry::query::ShapeCastOptions;
use rapier3d::prelude as rapier;

use super::World;
use super::hooks::Hooks;
use crate::convert::{from_pose, from_vector, pose, vector};

/// The share of its half-width by which a skimming body is lifted off its mesh, to look for what is really in its way.
const LIFT: f32 = 0.2;
/// A body whose velocity changed by more than this share in a substep has struck something.
const STEADY: f32 = 0.25;
/// The least share of a substep's travel that is worth giving back.
const LEAST_LOSS: f32 = 0.02;

/// A fast body as it began a substep.
pub(super) struct Departure {
    body: usize,
    center: rapier::Vector,
    velocity: rapier::Vector,
}

impl World {
    /// The bodies that may be swept against a triangle mesh in the coming substep.
    pub(super) fn departures(&self) -> Vec<Departure> {
        let departure = |body: usize| {
            let held = self.held(body);
            let velocity = held.linvel();
            (held.is_dynamic() && held.is_moving()).then(|| Departure { body, center: held.center_of_mass(), velocity })
        };
        if self.has_mesh { (0..self.len()).filter_map(departure).collect() } else { Vec::new() }
    }

    /// Rapier sweeps against each triangle of a mesh alone, so a body that rolls or slides over one "hits" the edge of
    /// each triangle that it comes to, and loses the rest of its substep. This gives that back, as far as the way is clear.
    pub(super) fn finish_skims(&mut self, departures: &[Departure]) {
        let seconds = self.inner.integration_parameters.dt;
        for &Departure { body, center, velocity } in departures {
            let held = self.held(body);
            if !held.is_ccd_active() || held.linvel().distance(velocity) > STEADY * velocity.length() {
                continue;
            }
            let travel = (velocity + held.linvel()) * (0.5 * seconds);
            let loss = 1.0 - (held.center_of_mass() - center).dot(travel) / travel.length_squared();
            let Some(normal) = (loss > LEAST_LOSS).then(|| self.skimmed_normal(body)).flatten() else { continue };
            let lift = normal * (LIFT * self.states[body].half_width);
            let share = self.clear_share(body, lift, travel, loss.min(1.0));
            let twist = Twist { linear: from_vector(travel / seconds), angular: from_vector(held.angvel()) };
            let center_in_body = Placement::at(from_vector(held.local_center_of_mass()));
            let center = (from_pose(held.position()) * center_in_body).advanced(twist, f64::from(share * seconds));
            self.inner.bodies[self.states[body].handle].set_position(pose(&(center * center_in_body.inverse())), false);
        }
    }

    /// The mean normal, towards a body, of the triangle meshes that it touches.
    fn skimmed_normal(&self, body: usize) -> Option<rapier::Vector> {
        let mut sum = rapier::Vector::ZERO;
        for &own in self.held(body).colliders() {
            for pair in self.inner.contact_pairs_with(own) {
                let (other, sign) = if pair.collider1 == own { (pair.collider2, -1.0) } else { (pair.collider1, 1.0) };
                if self.inner.colliders[other].shape().as_trimesh().is_some() {
                    let touching = pair.solver_manifolds().iter().filter(|it| !it.data.solver_contacts.is_empty());
                    sum += touching.map(|it| it.data.normal * sign).sum::<rapier::Vector>();
                }
            }
        }
        sum.try_normalize()
    }

    /// The share of some travel, up to `most`, that a body could make if it were moved by `lift` first.
    fn clear_share(&self, body: usize, lift: rapier::Vector, travel: rapier::Vector, most: f32) -> f32 {
        let is_met = self.meets(body);
        let filter = rapier::QueryFilter::exclude_dynamic().groups(self.bodies[body].layer.groups()).predicate(&is_met);
        let options = ShapeCastOptions { max_time_of_impact: most, stop_at_penetration: false, ..Default::default() };
        let held = self.held(body);
        let impacts = held.colliders().iter().filter_map(|&handle| {
            let collider = &self.inner.colliders[handle];
            let mut start = held.position() * collider.position_wrt_parent()?;
            start.translation += lift;
            Some(self.inner.cast_shape(&start, travel, collider.shape(), options, filter)?.1.time_of_impact)
        });
        impacts.fold(most, f32::min)
    }

    /// A query's filter that leaves out what a body rides on, and what rides on it.
    fn meets(&self, body: usize) -> impl Fn(rapier::ColliderHandle, &rapier::Collider) -> bool + '_ {
        move |_, other| Hooks(&self.states).touch(body, other.user_data as usize)
    }

    /// Rapier's sweep stops a pellet at a wall, but its soft contact leaves a little of a great speed, which is
    /// enough to carry a small body through. So one whose centre has crossed a standing surface is put back.
    pub(super) fn undo_tunnelling(&mut self, body: usize, before: &Placement) {
        let now = self.placement(body);
        let half_width = f64::from(self.states[body].half_width);
        if now.position.distance_squared(before.position) < 0.25 * half_width * half_width
            || !self.held(body).is_dynamic()
        {
            return;
        }
        let [(_, shape)] = &self.bodies[body].colliders[..] else { return };
        let local = from_vector(self.held(body).local_center_of_mass());
        let from = before.point(local);
        let path = now.point(local) - before.point(local);
        let ray = rapier::Ray::new(vector(from), vector(path));
        let is_met = self.meets(body);
        let filter = rapier::QueryFilter::exclude_dynamic().groups(self.bodies[body].layer.groups()).predicate(&is_met);
        let hit = self.inner.cast_ray_and_get_normal(&ray, 1.0, true, filter);
        drop(is_met);
        let Some((wall, hit)) = hit.filter(|hit| hit.1.time_of_impact > 0.0 && !matches!(shape, Shape::Mesh(_))) else {
            return;
        };
        let normal = from_vector(hit.normal) * -from_vector(hit.normal).dot(path).signum();
        let wall = self.held(self.inner.colliders[wall].user_data as usize);
        let point = from + path * f64::from(hit.time_of_impact);
        if from_vector(wall.velocity_at_point(vector(point))).dot(normal).abs() * self.seconds < 0.25 * half_width {
            let twist = self.twist(body);
            self.place(body, Placement { position: now.position + point + normal * half_width - (from + path), ..now });
            self.set_twist(body, Twist { linear: twist.linear - normal * twist.linear.dot(normal).min(0.0), ..twist });
        }
    }

    /// Rapier sweeps fast bodies against fixed ones unasked, and against moving ones on request.
    pub(super) fn sweep_if_fast(&mut self, body: usize) {
        let held = self.held(body);
        let is_fast =
            held.is_dynamic() && held.linvel().length() * self.seconds as f32 > 2.0 * self.states[body].half_width;
        if std::mem::replace(&mut self.states[body].is_swept, is_fast) != is_fast {
            self.inner.bodies[self.states[body].handle].enable_ccd(is_fast);
        }
    }
}
