//! Steps the masses by symplectic Euler, with the four remedies for contacts that overshoot. It takes one
//! evaluation of the forces a step and keeps a spring's energy, and contacts need short steps in any case.

use glam::DVec3;

use super::contacts::{Contact, ContactState, Other, ProbeStates};
use super::faces::FaceContact;
use super::{Bodies, Masses, Remedy};
use crate::Scenery;

/// Metres a second beyond which a body is taken to have diverged.
const RUNAWAY_SPEED: f64 = 1e4;
/// No remedy cuts a substep into more parts than this.
const MAX_PARTS: f64 = 256.0;
/// Metres a second below which a contact is resting, and is left to its spring. Going back to it would stall.
const RESTING_SPEED: f64 = 0.1;
/// The share of its reach that a probe may sink before it is projected out.
const SLOP: f64 = 0.01;
/// Under [`Remedy::Cap`], the share of a contact's depth that its spring may remove in one step.
const CAPPED_STIFFNESS: f64 = 0.2;
/// Under [`Remedy::Cap`], the share of a contact's sliding speed that its damper may remove in one step.
const CAPPED_DAMPING: f64 = 0.3;

impl Masses {
    /// Advances by the scenery's step. The error is a body that has diverged.
    pub fn step(&mut self, bodies: &Bodies, gravity: DVec3, scenery: &mut Scenery) -> Result<(), usize> {
        let seconds = scenery.seconds();
        let full = seconds / bodies.substeps.map_or((seconds * bodies.rate).ceil().max(4.0), |count| count as f64);
        let mut probed = bodies.probed(self);
        let mut listed = probed.positions.clone();
        let folded = bodies.folded_cells(self, seconds);
        let has_pairs = bodies.bodies.len() > 1 || !folded.is_empty();
        let mut contacts = bodies.near_solids(&probed, scenery);
        self.faces = bodies.near_faces(self, &probed, scenery, &mut contacts);
        bodies.relist(self, &probed, contacts, &folded, 0.0);
        let mut time = 0.0;
        while seconds - time > 1e-9 * seconds {
            if has_pairs && bodies.needs_new_neighbors(&listed, &probed.positions) {
                let lasting = self.contacts.iter().filter(|contact| !matches!(contact.other, Other::Probe(..)));
                bodies.relist(self, &probed, lasting.copied().collect(), &folded, time);
                listed.clone_from(&probed.positions);
            }
            time += self.substep(bodies, &probed, gravity, scenery, time, full.min(seconds - time));
            scenery.set_elapsed(time);
            let is_sound = |body: usize| {
                self.velocities[bodies.masses(body)].iter().all(|v| v.length_squared() < RUNAWAY_SPEED * RUNAWAY_SPEED)
            };
            (0..bodies.bodies.len()).find(|&body| !is_sound(body)).map_or(Ok(()), Err)?;
            probed = bodies.probed(self);
            if bodies.remedy == Remedy::Project {
                self.project(bodies, &probed, scenery, time);
                probed = bodies.probed(self);
            }
        }
        self.time += seconds;
        for face in &self.faces {
            if !self.cuts.contains_key(&face.jelly) && face.is_cutting(bodies, &self.positions) {
                self.cuts.insert(face.jelly, self.time);
            }
        }
        Ok(())
    }

    fn measure_faces(&mut self, bodies: &Bodies, probed: &ProbeStates, scenery: &Scenery, time: f64) {
        for face in &mut self.faces {
            face.measure(bodies, [&self.positions, &self.velocities], probed, scenery, time);
        }
    }

    /// Advances by up to `full` seconds, and says by how many.
    fn substep(
        &mut self,
        bodies: &Bodies,
        probed: &ProbeStates,
        gravity: DVec3,
        scenery: &mut Scenery,
        time: f64,
        full: f64,
    ) -> f64 {
        self.measure_faces(bodies, probed, scenery, time);
        let measures: Vec<ContactState> = self
            .contacts
            .iter_mut()
            .map(|contact| contact.measure(bodies, probed, &self.faces, scenery, time))
            .collect();
        let measured = || self.contacts.iter().zip(&measures);
        let wanted = match bodies.remedy {
            Remedy::Adapt => {
                measured().map(|(contact, now)| now.time_to_touch().max(contact.short_step)).fold(full, f64::min)
            }
            Remedy::Rewind => {
                measures.iter().filter(|now| now.is_arriving()).map(ContactState::time_to_touch).fold(full, f64::min)
            }
            _ => full,
        };
        let step = wanted.max(full / MAX_PARTS);
        let mut forces = vec![DVec3::ZERO; self.positions.len()];
        bodies.add_elastic_forces(&self.positions, &self.velocities, &mut forces);
        for ((velocity, force), inverse_mass) in self.velocities.iter_mut().zip(forces).zip(&bodies.inverse_masses) {
            *velocity += (force * *inverse_mass + gravity) * step;
        }
        for (contact, now) in self.contacts.iter_mut().zip(&measures) {
            let force = contact.force(now, bodies.remedy, step);
            contact.deliver(bodies, probed, &self.faces, &mut self.velocities, Some(scenery), force * step);
        }
        self.positions.iter_mut().zip(&self.velocities).for_each(|(position, &velocity)| *position += velocity * step);
        scenery.drift(step);
        if bodies.remedy == Remedy::Rewind {
            for (contact, now) in
                self.contacts.iter().zip(&measures).filter(|(_, now)| now.is_arriving() && now.time_to_touch() <= step)
            {
                let bounce = now.normal * (contact.mass * (1.0 + contact.restitution) * now.approach());
                contact.deliver(bodies, probed, &self.faces, &mut self.velocities, Some(scenery), bounce);
            }
        }
        step
    }

    /// Moving a body out without stopping it would let it keep its speed and gain height: free energy.
    fn project(&mut self, bodies: &Bodies, probed: &ProbeStates, scenery: &mut Scenery, time: f64) {
        self.measure_faces(bodies, probed, scenery, time);
        for contact in &mut self.contacts {
            let now = contact.measure(bodies, probed, &self.faces, scenery, time);
            let excess = now.depth - SLOP * bodies.owner(contact.probe).reach;
            if excess > 0.0 {
                // A grain may be in several contacts, each of which would move it all the way.
                let mass = contact.mass * if matches!(contact.other, Other::Solid(_)) { 1.0 } else { 0.5 };
                contact.deliver(bodies, probed, &self.faces, &mut self.positions, None, now.normal * (mass * excess));
                contact.deliver(
                    bodies,
                    probed,
                    &self.faces,
                    &mut self.velocities,
                    Some(scenery),
                    now.normal * (mass * now.approach().max(0.0)),
                );
            }
        }
    }
}

impl ContactState {
    fn approach(&self) -> f64 {
        -self.velocity.dot(self.normal)
    }

    fn is_arriving(&self) -> bool {
        self.depth < 0.0 && self.approach() > RESTING_SPEED
    }

    /// At its present speed; zero if it is touching.
    fn time_to_touch(&self) -> f64 {
        (-self.depth).max(0.0) / self.approach().max(1e-9)
    }
}

impl Contact {
    #[inline]
    fn force(&mut self, now: &ContactState, remedy: Remedy, step: f64) -> DVec3 {
        self.arrival = if now.depth > 0.0 { self.arrival.max(now.approach()) } else { 0.0 };
        let mut law = self.law;
        let mut pressure = self.law.pressure(now.depth, -now.approach());
        if remedy == Remedy::Cap && pressure > 0.0 {
            // Enough to rebound as it should, or at rest to act as the stiffest spring that this step can follow.
            let leaving = (self.restitution * self.arrival).max(CAPPED_STIFFNESS * now.depth / step);
            pressure = pressure.min((self.mass * (leaving + now.approach()) / step).max(0.0));
            law.stiffness = law.stiffness.min(CAPPED_STIFFNESS * self.mass / (step * step));
            law.damping = law.damping.min(CAPPED_DAMPING * self.mass / step);
            self.arrival *= if now.approach().abs() < 0.5 * leaving { 0.5 } else { 1.0 };
        }
        now.normal * pressure + law.drag(pressure, now.normal, now.velocity, &mut self.anchor, step)
    }

    /// Gives the probe an impulse, and the other its opposite.
    #[inline]
    fn deliver(
        &self,
        bodies: &Bodies,
        probed: &ProbeStates,
        faces: &[FaceContact],
        values: &mut [DVec3],
        scenery: Option<&mut Scenery>,
        impulse: DVec3,
    ) {
        if impulse == DVec3::ZERO {
            return;
        }
        if let Other::Face { index, .. } = self.other {
            return faces[index].deliver(bodies, values, scenery, impulse);
        }
        bodies.probes[self.probe].spread(values, &bodies.inverse_masses, impulse);
        match (&self.other, scenery) {
            (Other::Probe(other, _), _) => bodies.probes[*other].spread(values, &bodies.inverse_masses, -impulse),
            (Other::Solid(support), Some(scenery)) => {
                scenery.push(support, probed.positions[self.probe], -impulse, 0.0)
            }
            (Other::Solid(_), None) | (Other::Face { .. }, _) => {}
        }
    }
}
