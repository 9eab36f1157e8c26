//! What rests on what, from the contacts of the last step. Other solvers need this to push a body as it will really move.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_physics::linkage::Wrench;
use gambol_physics::solid::Footprint;
use glam::DVec3;

use super::{Mode, TOUCHING, World};
use crate::convert::from_vector;

/// The share of a step's gain in velocity that counts towards its travel, with Rapier's four substeps.
const TRAVEL_SHARE: f64 = 0.625;
/// The cosine (60°) within which a contact's normal must be vertical for one body to be carrying the other.
const CARRYING: f64 = 0.5;

/// A point at which two bodies touch.
pub(super) struct Touching {
    pub bodies: [usize; 2],
    pub point: DVec3,
    /// From the first to the second.
    pub normal: DVec3,
    pub gap: f64,
}

impl World {
    pub(super) fn touching(&self) -> Vec<Touching> {
        let mut found = Vec::new();
        for pair in self.inner.contact_pairs() {
            let bodies = [pair.collider1, pair.collider2].map(|it| self.inner.colliders[it].user_data as usize);
            for data in pair.solver_manifolds().iter().map(|it| &it.data) {
                for contact in data.solver_contacts.iter().filter(|it| it.dist < TOUCHING) {
                    let point = from_vector(data.solver_contact_world_points(contact, &self.inner.bodies).0);
                    found.push(Touching { bodies, point, normal: from_vector(data.normal), gap: contact.dist.into() });
                }
            }
        }
        found
    }

    /// The pairs of bodies that touched in the last step, in order.
    pub fn touching_pairs(&self) -> Vec<[usize; 2]> {
        let is_tight = |it: &Touching| it.gap < 0.05 * f64::from(self.states[it.bodies[0]].half_width);
        let mut pairs: Vec<[usize; 2]> = self.touching().into_iter().filter(is_tight).map(|it| it.bodies).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// The bodies of each joint that still holds. The world is numbered after the last body.
    pub(super) fn jointed(&self) -> impl Iterator<Item = [usize; 2]> + '_ {
        let holding = self.joints.iter().filter(|(_, handle)| self.inner.impulse_joints.get(*handle).is_some());
        holding.map(|(joint, _)| [joint.bodies.0.unwrap_or(self.len()), joint.bodies.1])
    }

    fn up(&self) -> DVec3 {
        -from_vector(self.inner.gravity).normalize_or_zero()
    }

    pub(super) fn is_free(&self, body: usize) -> bool {
        body < self.len() && self.mode(body) == Mode::Dynamic
    }

    /// For each body, the least of those that some pairs link it to through free bodies: its island, by union-find.
    pub(super) fn islands(&self, pairs: &[[usize; 2]]) -> Vec<usize> {
        fn root(parents: &mut [usize], mut body: usize) -> usize {
            while parents[body] != body {
                parents[body] = parents[parents[body]];
                body = parents[body];
            }
            body
        }
        let mut parents: Vec<usize> = (0..self.len()).collect();
        for pair in pairs.iter().filter(|pair| pair.iter().all(|&body| self.is_free(body))) {
            let [a, b] = pair.map(|body| root(&mut parents, body));
            parents[a.max(b)] = a.min(b);
        }
        (0..self.len()).map(|body| root(&mut parents, body)).collect()
    }

    /// For each body, where it stands on scenery, or on a body that stands in turn.
    pub fn footprints(&self) -> Vec<Option<Arc<Footprint>>> {
        let up = self.up();
        let mut stands = self.touching();
        stands.retain(|it| {
            let grips = it.bodies.iter().all(|&body| self.bodies[body].friction >= Footprint::GRIP);
            grips && it.normal.dot(up).abs() > Footprint::LEVEL
        });
        stands.sort_by(|a, b| a.point.dot(up).total_cmp(&b.point.dot(up)));
        let mut footprints: Vec<Vec<DVec3>> = vec![Vec::new(); self.len()];
        for Touching { bodies: [first, second], point, normal, .. } in stands {
            let [above, below] = if normal.dot(up) > 0.0 { [second, first] } else { [first, second] };
            let is_borne = || Footprint::new(up, footprints[below].clone()).is_some_and(|it| it.bears(point, up));
            if !self.held(below).is_dynamic() || is_borne() {
                footprints[above].push(point);
            }
        }
        footprints.into_iter().map(|points| Footprint::new(up, points)).collect()
    }

    /// For each body, what its fall will add to its mean velocity over the next step; nothing if scenery or a joint
    /// holds its island up. A solver that stopped only its present velocity would let it sink by that much each step.
    pub fn falls(&self) -> Vec<DVec3> {
        let pairs: Vec<[usize; 2]> = self.touching().iter().map(|it| it.bodies).chain(self.jointed()).collect();
        let islands = self.islands(&pairs);
        let mut is_held = vec![false; self.len()];
        for pair in pairs.iter().filter(|pair| pair.iter().any(|&body| !self.is_free(body))) {
            pair.iter().filter(|&&body| self.is_free(body)).for_each(|&body| is_held[islands[body]] = true);
        }
        let fall = |body: usize| {
            if !self.is_free(body) || is_held[islands[body]] {
                return DVec3::ZERO;
            }
            let held = self.held(body);
            let acceleration = self.inner.gravity + held.user_force() * held.mass_properties().local_mprops.inv_mass;
            from_vector(acceleration) * (TRAVEL_SHARE * self.seconds)
        };
        (0..self.len()).map(fall).collect()
    }

    /// For each body, its weight with that of all that is stacked on it, and their moment about its centre of mass.
    pub fn stacked_weights(&self) -> Vec<Wrench> {
        let up = self.up();
        let gravity = from_vector(self.inner.gravity);
        let own = |body: usize| {
            let mass = if self.is_free(body) { self.held(body).mass_properties().local_mprops.mass() } else { 0.0 };
            Wrench::at(DVec3::ZERO, gravity * f64::from(mass))
        };
        let mut weights: Vec<Wrench> = (0..self.len()).map(own).collect();
        // For each body, those under it, and where they touch it.
        let mut stands: BTreeMap<usize, Vec<(usize, DVec3)>> = BTreeMap::new();
        for Touching { bodies: [first, second], point, normal, .. } in self.touching() {
            let [above, below] = if normal.dot(up) > 0.0 { [second, first] } else { [first, second] };
            if normal.dot(up).abs() > CARRYING && self.is_free(above) {
                stands.entry(above).or_default().push((below, point));
            }
        }
        let middle = |points: &[(usize, DVec3)]| points.iter().map(|it| it.1).sum::<DVec3>() / points.len() as f64;
        let mut stands: Vec<_> = stands.into_iter().map(|(body, points)| (body, middle(&points), points)).collect();
        stands.sort_by(|a, b| b.1.dot(up).total_cmp(&a.1.dot(up)));
        for (above, middle, points) in stands {
            let offset = self.center(above) - middle;
            let spread = points.iter().map(|it| it.1.distance(middle)).fold(f64::from(TOUCHING), f64::max);
            // One that only leans on them has its weight somewhere else.
            if offset.reject_from_normalized(up).length() <= spread {
                let share = (points.len() as f64).recip();
                let Wrench { linear, angular } = weights[above];
                for (below, point) in points {
                    let arm = point + offset - self.center(below);
                    weights[below].linear += linear * share;
                    weights[below].angular += (angular + arm.cross(linear)) * share;
                }
            }
        }
        weights
    }

    /// For each body, its mass with that of all that it carries, lies on or is jointed to, as far as they are free.
    pub fn laden_masses(&self) -> Vec<f64> {
        let up = self.up();
        let stacked = self.touching().into_iter().filter(|it| it.normal.dot(up).abs() > CARRYING);
        let islands = self.islands(&stacked.map(|it| it.bodies).chain(self.jointed()).collect::<Vec<_>>());
        let mut masses = vec![0.0; self.len()];
        for (body, &island) in islands.iter().enumerate() {
            masses[island] += f64::from(self.held(body).mass_properties().local_mprops.mass());
        }
        islands.into_iter().map(|island| masses[island]).collect()
    }
}
