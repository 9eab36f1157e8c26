//! Impulses for contacts, limits, muscles, tethers and imposed motion, by projected block Gauss-Seidel, warm-started
//! from the last step. Solving for velocities makes contact rigid at a step for which a penalty spring would be
//! unstable.
//!
//! Everything is kept whitened by the mass matrix's factor, where the response of one constraint to another
//! is a dot product over the few degrees of freedom that they share. Equalities are one block, solved directly.

use std::ops::Range;

use gambol_scene::numerics::{BandMatrix, dot};
use glam::{DMat2, DMat3, DVec2, DVec3, Vec3Swizzles};

use super::contacts::Contacts;
use crate::articulated::{Kinematics, MassMatrix, Mechanism};
use crate::figure::Friction;

/// Metres or radians of overlap that are left alone, so that a resting contact does not come and go.
const SLACK: f64 = 1e-4;
/// The time constant of Baumgarte stabilisation, with which overlap is removed.
pub const RECOVERY_SECONDS: f64 = 0.04;
/// The most speed that removing overlap may give, in metres or radians a second.
pub const FASTEST_RECOVERY: f64 = 0.5;

/// Asks that `speed + softness · impulse` be `wanted`, as far as the impulse's bounds allow.
#[derive(Clone, Copy, Debug)]
pub(super) struct VelocityConstraint {
    /// Where its impulse is kept from step to step.
    pub slot: usize,
    pub wanted: f64,
    pub softness: f64,
    pub bounds: (f64, f64),
}

impl VelocityConstraint {
    pub fn exactly(slot: usize, wanted: f64) -> Self {
        Self { slot, wanted, softness: 0.0, bounds: (f64::NEG_INFINITY, f64::INFINITY) }
    }

    /// Keeps a gap from closing within a step, and opens one that is negative.
    pub fn apart(slot: usize, gap: f64, seconds: f64) -> Self {
        Self { slot, wanted: separation_speed(gap, seconds), softness: 0.0, bounds: (0.0, f64::INFINITY) }
    }
}

/// The least speed at which a gap must open. Overlap goes slowly, so that removing it adds little energy.
pub(super) fn separation_speed(gap: f64, seconds: f64) -> f64 {
    if gap > 0.0 {
        -gap / seconds
    } else {
        ((-gap - SLACK).max(0.0) / RECOVERY_SECONDS.max(seconds)).min(FASTEST_RECOVERY)
    }
}

#[derive(Clone, Debug)]
struct Row {
    constraint: VelocityConstraint,
    entries: Range<usize>,
    /// The speed before any change, less the one wanted.
    excess: f64,
    mobility: f64,
    impulse: f64,
}

/// One contact, in its own axes: the normal, then along the link's X, then across.
#[derive(Clone, Debug)]
struct ContactBlock {
    entries: Range<usize>,
    axes: DMat3,
    excess: DVec3,
    /// The change in velocity for each unit of impulse.
    mobility: DMat3,
    /// The inverses of its normal part, of its tangential part, and of the largest tangential entry.
    normal_mass: f64,
    tangent_mass: DMat2,
    sliding_mass: f64,
    impulse: DVec3,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Constraints {
    /// The equalities come first.
    rows: Vec<Row>,
    row_entries: Vec<(usize, f64)>,
    blocks: Vec<ContactBlock>,
    block_entries: Vec<DVec3>,
    equalities: BandMatrix,
    residuals: Vec<f64>,
    /// The next row's Jacobian, which [`Constraints::add`] consumes.
    pub jacobian: Vec<f64>,
    /// By slot, from the last solve.
    pub impulses: Vec<f64>,
}

impl Constraints {
    /// The most sweeps in a step. What is left unsolved carries over, through the warm start.
    const SWEEPS: usize = 40;
    /// Sweeping stops once no acceleration changes by more than this, in metres or radians a second squared.
    const TOLERANCE: f64 = 0.01;
    /// A constraint that moves less than this for a unit impulse acts only on imposed motion.
    const IMMOBILE: f64 = 1e-10;

    pub fn new(dofs: usize, slots: usize) -> Self {
        Self { jacobian: vec![0.0; dofs], impulses: vec![0.0; slots], ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.row_entries.clear();
        self.blocks.clear();
        self.block_entries.clear();
    }

    /// Adds to the Jacobian the speed of a link's point along a direction.
    pub fn involve(&mut self, mechanism: &Mechanism, at: &Kinematics, link: usize, point: DVec3, direction: DVec3) {
        for &dof in mechanism.chain(link) {
            self.jacobian[dof as usize] += at.axes[dof as usize].at(point - at.origin).dot(direction);
        }
    }

    pub fn add(&mut self, mechanism: &Mechanism, mass: &MassMatrix, v: &[f64], constraint: VelocityConstraint) {
        let excess = dot(&self.jacobian, v) - constraint.wanted;
        mass.whiten(mechanism, &mut self.jacobian);
        let start = self.row_entries.len();
        self.row_entries.extend(self.jacobian.iter().copied().enumerate().filter(|&(_, entry)| entry != 0.0));
        self.jacobian.fill(0.0);
        let mobility =
            self.row_entries[start..].iter().map(|(_, entry)| entry * entry).sum::<f64>() + constraint.softness;
        if mobility > Self::IMMOBILE {
            let impulse = self.impulses[constraint.slot].clamp(constraint.bounds.0, constraint.bounds.1);
            self.rows.push(Row { constraint, entries: start..self.row_entries.len(), excess, mobility, impulse });
        }
    }

    pub fn add_contacts(
        &mut self,
        (mechanism, mass, at): (&Mechanism, &MassMatrix, &Kinematics),
        v: &[f64],
        contacts: &Contacts,
        seconds: f64,
    ) {
        for contact in &contacts.list {
            let chain = mechanism.chain(contact.link);
            let normal = contact.normal;
            let start = self.block_entries.len();
            let along = (at.frames[contact.link].rotation * DVec3::X).reject_from_normalized(normal);
            let along = if along.length_squared() > 1e-6 { along.normalize() } else { normal.any_orthonormal_vector() };
            let axes = DMat3::from_cols(normal, along, normal.cross(along));
            let into_axes = axes.transpose();
            let arm = contact.point - at.origin;
            self.block_entries.extend(chain.iter().map(|&dof| into_axes * at.axes[dof as usize].at(arm)));
            let entries = &mut self.block_entries[start..];
            let velocity: DVec3 = entries.iter().zip(chain).map(|(entry, &dof)| entry * v[dof as usize]).sum();
            mass.whiten_chain(mechanism, chain, entries);
            let mut mobility = DMat3::ZERO;
            entries.iter().for_each(|&y| mobility += DMat3::from_cols(y * y.x, y * y.y, y * y.z));
            let mut excess = velocity - DVec3::X * separation_speed(contact.gap, seconds);
            if contacts.neighbors.gives_way(contact.neighbor) {
                mobility += contacts.neighbors.mobility(contact.neighbor, contact.point, &axes);
            } else {
                excess -= into_axes * contacts.neighbors.velocity_at(contact.neighbor, contact.point);
            }
            let inverse = |mobility: f64| if mobility > Self::IMMOBILE { 1.0 / mobility } else { 0.0 };
            let largest = mobility.y_axis.y.max(mobility.z_axis.z);
            let padding = DMat2::from_diagonal(DVec2::splat(1e-6 * largest + Self::IMMOBILE));
            let normal_mass = inverse(mobility.x_axis.x);
            self.blocks.push(ContactBlock {
                entries: start..self.block_entries.len(),
                axes,
                excess,
                mobility,
                normal_mass,
                tangent_mass: (DMat2::from_cols(mobility.y_axis.yz(), mobility.z_axis.yz()) + padding).inverse(),
                sliding_mass: inverse(largest),
                impulse: if normal_mass > 0.0 { into_axes * contact.impulse } else { DVec3::ZERO },
            });
        }
    }

    /// Adds the constraints' effect to `change`, the whitened change in velocity, and records the impulses.
    pub fn solve(&mut self, mechanism: &Mechanism, change: &mut [f64], contacts: &mut Contacts, seconds: f64) {
        let equalities = self.rows.iter().take_while(|row| row.constraint.bounds.0 == f64::NEG_INFINITY);
        let equalities = equalities.take_while(|row| row.constraint.softness == 0.0).count();
        self.factorize_equalities(equalities);
        self.rows.iter().for_each(|row| row.push(&self.row_entries, row.impulse, change));
        for (index, block) in self.blocks.iter().enumerate() {
            block.push((mechanism, &self.block_entries), contacts, index, block.impulse, change);
        }
        for _ in 0..Self::SWEEPS {
            let mut largest = contacts.neighbors.settle();
            for row in &mut self.rows[equalities..] {
                let (low, high) = row.constraint.bounds;
                let impulse = (row.impulse - row.residual(&self.row_entries, change) / row.mobility).clamp(low, high);
                row.push(&self.row_entries, impulse - row.impulse, change);
                largest = largest.max((impulse - row.impulse).abs() * row.mobility);
                row.impulse = impulse;
            }
            for (index, block) in self.blocks.iter_mut().enumerate().filter(|(_, block)| block.normal_mass > 0.0) {
                let velocity = block.velocity((mechanism, &self.block_entries), contacts, index, change);
                let extra = block.relaxed(velocity, contacts.list[index].grip) - block.impulse;
                if extra != DVec3::ZERO {
                    block.push((mechanism, &self.block_entries), contacts, index, extra, change);
                    block.impulse += extra;
                    largest = largest.max((block.mobility * extra).abs().max_element());
                }
            }
            if largest.max(self.solve_equalities(equalities, change)) < Self::TOLERANCE * seconds {
                break;
            }
        }
        self.impulses.fill(0.0);
        self.rows.iter().for_each(|row| self.impulses[row.constraint.slot] = row.impulse);
        for (block, contact) in self.blocks.iter().zip(&mut contacts.list) {
            contact.impulse = if block.impulse.x > 1e-12 { block.axes * block.impulse } else { DVec3::ZERO };
        }
    }

    /// Takes back what the last solve did to solids that give way.
    pub fn retract(&self, contacts: &mut Contacts) {
        for (block, contact) in self.blocks.iter().zip(&contacts.list) {
            contacts.neighbors.push(contact.neighbor, contact.point, block.axes * block.impulse);
        }
    }

    fn factorize_equalities(&mut self, count: usize) {
        self.equalities.reset(count, count);
        for (i, row) in self.rows[..count].iter().enumerate() {
            row.push(&self.row_entries, 1.0, &mut self.jacobian);
            for (j, other) in self.rows[..=i].iter().enumerate() {
                self.equalities.add(i, j, other.response(&self.row_entries, &self.jacobian));
            }
            self.equalities.add(i, i, 1e-12 * row.mobility);
            self.jacobian.fill(0.0);
        }
        self.equalities.factorize();
    }

    /// Gives the largest error that it removed.
    fn solve_equalities(&mut self, count: usize, change: &mut [f64]) -> f64 {
        self.residuals.clear();
        self.residuals.extend(self.rows[..count].iter().map(|row| -row.residual(&self.row_entries, change)));
        let largest = self.residuals.iter().fold(0.0, |largest, residual| residual.abs().max(largest));
        self.equalities.solve(&mut self.residuals);
        for (row, &extra) in self.rows.iter_mut().zip(&self.residuals) {
            row.push(&self.row_entries, extra, change);
            row.impulse += extra;
        }
        largest
    }
}

impl Row {
    fn response(&self, entries: &[(usize, f64)], change: &[f64]) -> f64 {
        entries[self.entries.clone()].iter().map(|&(dof, entry)| entry * change[dof]).sum()
    }

    fn residual(&self, entries: &[(usize, f64)], change: &[f64]) -> f64 {
        self.excess + self.response(entries, change) + self.constraint.softness * self.impulse
    }

    fn push(&self, entries: &[(usize, f64)], impulse: f64, change: &mut [f64]) {
        entries[self.entries.clone()].iter().for_each(|&(dof, entry)| change[dof] += entry * impulse);
    }
}

impl ContactBlock {
    #[inline]
    fn velocity(&self, tables: (&Mechanism, &[DVec3]), contacts: &Contacts, index: usize, change: &[f64]) -> DVec3 {
        let contact = &contacts.list[index];
        let entries = tables.1[self.entries.clone()].iter().zip(tables.0.chain(contact.link));
        let own = entries.fold(self.excess, |sum, (entry, &dof)| sum + entry * change[dof as usize]);
        match contacts.neighbors.gives_way(contact.neighbor) {
            true => own - self.axes.transpose() * contacts.neighbors.velocity_at(contact.neighbor, contact.point),
            false => own,
        }
    }

    #[inline]
    fn push(
        &self,
        tables: (&Mechanism, &[DVec3]),
        contacts: &mut Contacts,
        index: usize,
        by: DVec3,
        change: &mut [f64],
    ) {
        let contact = &contacts.list[index];
        for (entry, &dof) in tables.1[self.entries.clone()].iter().zip(tables.0.chain(contact.link)) {
            change[dof as usize] += entry.dot(by);
        }
        if contacts.neighbors.gives_way(contact.neighbor) {
            contacts.neighbors.push(contact.neighbor, contact.point, self.axes * -by);
        }
    }

    /// The impulse that obeys Coulomb's law while all others are held.
    #[inline]
    fn relaxed(&self, velocity: DVec3, grip: Friction) -> DVec3 {
        let normal = (self.impulse.x - velocity.x * self.normal_mass).max(0.0);
        if normal == 0.0 {
            return DVec3::ZERO;
        }
        let slip = velocity.yz() + self.mobility.x_axis.yz() * (normal - self.impulse.x);
        let stuck = self.impulse.yz() - self.tangent_mass * slip;
        let sliding = self.impulse.yz() - slip * self.sliding_mass;
        let within = |impulse: DVec2| match grip == Friction::even(grip.sideways) {
            true => impulse.clamp_length_max(grip.sideways * normal),
            false => {
                let (low, high) = (DVec2::new(grip.forward, grip.sideways), DVec2::new(grip.backward, grip.sideways));
                impulse.max(low * -normal).min(high * normal)
            }
        };
        let friction = if within(stuck) == stuck { stuck } else { within(sliding) };
        DVec3::new(normal, friction.x, friction.y)
    }
}
