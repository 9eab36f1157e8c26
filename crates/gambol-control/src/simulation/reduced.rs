//! One semi-implicit Euler step in reduced coordinates.
//!
//! Servos and springs are implicit. A motor that would pass its limit is held there, and the step is solved
//! again. Such a step lets a floating figure's momentum drift at second order, which learning would exploit,
//! so the drift is removed: momentum changes by exactly the impulses from outside.

use glam::DVec3;

use super::constraints::{Constraints, VelocityConstraint};
use super::contacts::Contacts;
use super::self_contact::{self, SelfContact};
use super::state::{ImplicitForce, State};
use crate::articulated::{Dynamics, JointModel, Spatial};
use crate::figure::{Drive, Figure, Method};

#[derive(Clone, Debug)]
pub(super) struct Reduced {
    dynamics: Dynamics,
    constraints: Constraints,
    /// For each motor: 0 within its limit, or the sign of the limit at which it is held.
    saturation: Vec<f64>,
    /// If motors are weakened in place of being held: the share of its servo's force that each gives. A light link that is
    /// held at a full torque has no damping left, which the long steps of a planned figure cannot bear.
    pub shares: Option<Vec<f64>>,
    diagonal: Vec<f64>,
    /// The velocity, with imposed entries already at their next values; then the rest of its change.
    known: Vec<f64>,
    change: Vec<f64>,
    self_contacts: Vec<SelfContact>,
    /// Whether centrifugal and Coriolis forces are taken at the velocity halfway through the step, extrapolated from the
    /// last. Taken at its start, they feed a whipping chain energy until it diverges.
    pub is_whipping: bool,
    acceleration: Vec<f64>,
    floats: bool,
    pub drift: f64,
}

/// Constraint slots: one for each degree of freedom, then one for each muscle, then three for each tether.
/// Those of self-contacts follow.
fn tether_slot(figure: &Figure, tether: usize) -> usize {
    figure.actuator_count() + 3 * tether
}

impl Reduced {
    /// A limit is watched from this far away, besides the distance that a step covers.
    const LIMIT_MARGIN: f64 = 0.03;

    pub fn new(figure: &Figure) -> Self {
        let zeros = vec![0.0; figure.freedoms.len()];
        let unsprung = |dof: usize| {
            let freedom = &figure.freedoms[dof];
            freedom.limits.is_none() && freedom.spring == 0.0 && freedom.drag == 0.0
        };
        Self {
            dynamics: Dynamics::new(&figure.mechanism),
            constraints: Constraints::new(zeros.len(), tether_slot(figure, figure.tethers.len())),
            saturation: zeros.clone(),
            shares: None,
            diagonal: zeros.clone(),
            known: zeros.clone(),
            acceleration: zeros.clone(),
            change: zeros,
            is_whipping: false,
            self_contacts: Vec::new(),
            floats: figure.floats() && figure.mechanism.dofs_of(0).all(unsprung),
            drift: 0.0,
        }
    }

    pub fn step(&mut self, figure: &Figure, state: &mut State, contacts: &mut Contacts, seconds: f64) {
        let mechanism = &figure.mechanism;
        if self.is_whipping {
            let halfway = &mut self.known;
            for (out, (speed, acceleration)) in halfway.iter_mut().zip(state.v.iter().zip(&self.acceleration)) {
                *out = speed + 0.5 * seconds * acceleration;
            }
            state.kinematics.set_velocity(mechanism, halfway);
            self.dynamics.update(mechanism, &state.kinematics, halfway, figure.gravity, &state.applied);
            state.kinematics.set_velocity(mechanism, &state.v);
        } else {
            self.dynamics.update(mechanism, &state.kinematics, &state.v, figure.gravity, &state.applied);
        }
        self_contact::find(figure, &state.kinematics, seconds, &mut self.self_contacts);
        self.constraints.impulses.resize(tether_slot(figure, figure.tethers.len()) + self.self_contacts.len(), 0.0);
        for round in 0.. {
            self.solve(figure, state, contacts, seconds);
            // After the first rounds motors are only ever added to those held, or weakened further, so this ends.
            let is_revised = match self.shares {
                Some(_) => self.revise_shares(figure, state, round, seconds),
                None => self.revise_saturation(figure, state, round < 2, seconds),
            };
            if !is_revised {
                break;
            }
            self.constraints.retract(contacts);
        }
        self.report_forces(figure, state, contacts, seconds);
        let floats = self.floats && mechanism.dofs_of(0).all(|dof| state.drives[dof] == Drive::Passive);
        let expected =
            floats.then(|| (state.kinematics.center(), self.next_momentum(figure, state, contacts, seconds)));
        for (dof, speed) in state.v.iter_mut().enumerate() {
            let next = self.known[dof] + self.change[dof];
            self.acceleration[dof] = (next - *speed) / seconds;
            *speed = next;
        }
        mechanism.advance(&mut state.q, &state.v, seconds);
        state.kinematics.place(mechanism, &state.q);
        state.kinematics.set_velocity(mechanism, &state.v);
        if let Some((center, momentum)) = expected {
            let center = center + momentum.linear * (seconds / state.kinematics.composites[0].mass);
            self.drift = remove_drift(figure, state, center, momentum);
        }
    }

    fn motor(&self, figure: &Figure, state: &State, dof: usize, seconds: f64) -> ImplicitForce {
        match state.drives[dof] {
            Drive::Motor if self.saturation[dof] == 0.0 => {
                let share = self.shares.as_ref().map_or(1.0, |shares| shares[dof]);
                let servo = state.servo(dof, seconds);
                ImplicitForce { at_rest: share * servo.at_rest, resistance: share * servo.resistance }
            }
            Drive::Motor => {
                ImplicitForce { at_rest: self.saturation[dof] * figure.freedoms[dof].strength, resistance: 0.0 }
            }
            _ => ImplicitForce::default(),
        }
    }

    fn solve(&mut self, figure: &Figure, state: &State, contacts: &mut Contacts, seconds: f64) {
        let mechanism = &figure.mechanism;
        let mut any_held = false;
        for (dof, &speed) in state.v.iter().enumerate() {
            let motor = self.motor(figure, state, dof, seconds);
            let passive = state.passive(figure, dof, seconds);
            let held = state.drives[dof] == Drive::Imposed && figure.method == Method::Hybrid;
            any_held |= held;
            self.change[dof] = seconds * (motor.at(speed) + passive.at(speed) - self.dynamics.bias[dof]);
            self.diagonal[dof] = if held { f64::INFINITY } else { seconds * (motor.resistance + passive.resistance) };
            self.known[dof] = if held { state.errors[dof] / seconds - speed } else { 0.0 };
        }
        if any_held {
            self.dynamics.mass.add_product(mechanism, -1.0, &self.known, &mut self.change);
        }
        self.known.iter_mut().zip(&state.v).for_each(|(known, speed)| *known += speed);
        self.dynamics.mass.factorize(mechanism, &self.diagonal);
        self.dynamics.mass.whiten(mechanism, &mut self.change);
        self.gather(figure, state, seconds);
        if figure.penalty.is_none() {
            let terms = (mechanism, &self.dynamics.mass, &state.kinematics);
            self.constraints.add_contacts(terms, &self.known, contacts, seconds);
        }
        self.constraints.solve(mechanism, &mut self.change, contacts, seconds);
        self.dynamics.mass.unwhiten(mechanism, &mut self.change);
    }

    /// Lists every constraint but the contacts, with the equalities first.
    fn gather(&mut self, figure: &Figure, state: &State, seconds: f64) {
        let mechanism = &figure.mechanism;
        let at = &state.kinematics;
        let rows = &mut self.constraints;
        let add =
            |rows: &mut Constraints, constraint| rows.add(mechanism, &self.dynamics.mass, &self.known, constraint);
        rows.clear();
        if figure.method == Method::Forces {
            for dof in (0..state.q.len()).filter(|&dof| state.drives[dof] == Drive::Imposed) {
                rows.jacobian[dof] = 1.0;
                add(rows, VelocityConstraint::exactly(dof, state.errors[dof] / seconds));
            }
        }
        let tethers = figure.tethers.iter().enumerate();
        for (index, tether) in tethers.clone().filter(|(_, tether)| tether.string.is_none()) {
            let point = tether.site.place(at);
            let [before, after] = state.anchor(index);
            let wanted = (after - before + ((before - point) * 0.5).clamp_length_max(seconds)) / seconds;
            for (axis, direction) in DVec3::AXES.into_iter().enumerate() {
                rows.involve(mechanism, at, tether.site.link, point, direction);
                add(rows, VelocityConstraint::exactly(tether_slot(figure, index) + axis, wanted[axis]));
            }
        }
        for (index, tether) in tethers {
            let Some(length) = tether.string else { continue };
            let point = tether.site.place(at);
            let [before, after] = state.anchor(index);
            let (up, distance) = (before - point).normalize_and_length();
            let constraint = VelocityConstraint::apart(tether_slot(figure, index), length - distance, seconds);
            rows.involve(mechanism, at, tether.site.link, point, up);
            add(
                rows,
                VelocityConstraint { wanted: constraint.wanted + up.dot(after - before) / seconds, ..constraint },
            );
        }
        for (index, muscle) in figure.muscles.iter().enumerate() {
            let (ends, direction, ImplicitForce { at_rest, resistance }) = state.muscle(figure, index, seconds);
            if resistance > 0.0 {
                rows.involve(mechanism, at, muscle.ends[0].link, ends[0], -direction);
                rows.involve(mechanism, at, muscle.ends[1].link, ends[1], direction);
                let slot = state.q.len() + index;
                let most = muscle.strength * seconds;
                let softness = 1.0 / (resistance * seconds);
                add(rows, VelocityConstraint { slot, wanted: at_rest / resistance, softness, bounds: (-most, most) });
            }
        }
        for (dof, freedom) in figure.freedoms.iter().enumerate() {
            let Some((low, high)) = freedom.limits.filter(|_| state.drives[dof] != Drive::Imposed) else { continue };
            let (gap, sign) = nearer_limit(state.q[dof], low, high);
            if gap < Self::LIMIT_MARGIN - 2.0 * seconds * (sign * state.v[dof]).min(0.0) {
                rows.jacobian[dof] = sign;
                add(rows, VelocityConstraint::apart(dof, gap, seconds));
            }
        }
        for (slot, contact) in (tether_slot(figure, figure.tethers.len())..).zip(&self.self_contacts) {
            rows.involve(mechanism, at, contact.links[0], contact.point, contact.normal);
            rows.involve(mechanism, at, contact.links[1], contact.point, -contact.normal);
            add(rows, VelocityConstraint::apart(slot, contact.gap, seconds));
        }
    }

    /// Holds motors that passed their limits, frees those that need less, and says whether any changed.
    fn revise_saturation(&mut self, figure: &Figure, state: &State, may_free: bool, seconds: f64) -> bool {
        let mut changed = false;
        for dof in (0..state.q.len()).filter(|&dof| state.drives[dof] == Drive::Motor) {
            let wanted = state.servo(dof, seconds).at(self.known[dof] + self.change[dof]);
            let strength = figure.freedoms[dof].strength;
            let held = &mut self.saturation[dof];
            if *held == 0.0 && wanted.abs() > strength {
                *held = wanted.signum();
                changed = true;
            } else if *held != 0.0 && may_free && (wanted.is_nan() || wanted * *held < strength) {
                *held = 0.0;
                changed = true;
            }
        }
        changed
    }

    /// Weakens the motors that passed their limits, at first also restores those that need less, and says whether any changed.
    fn revise_shares(&mut self, figure: &Figure, state: &State, round: u32, seconds: f64) -> bool {
        /// A weakened servo lags more, and so asks for more. It is aimed this much lower in each round, to end them soon.
        const MARGIN: f64 = 0.98;
        let Some(shares) = &mut self.shares else { return false };
        let mut changed = false;
        for dof in (0..state.q.len()).filter(|&dof| state.drives[dof] == Drive::Motor) {
            let wanted = state.servo(dof, seconds).at(self.known[dof] + self.change[dof]).abs();
            let allowed = figure.freedoms[dof].strength / wanted;
            if shares[dof] > allowed || round < 2 && shares[dof] < 1.0 {
                shares[dof] = (allowed * libm::pow(MARGIN, f64::from(round * round))).min(1.0);
                changed = true;
            }
        }
        changed
    }

    fn report_forces(&mut self, figure: &Figure, state: &mut State, contacts: &Contacts, seconds: f64) {
        let dofs = state.q.len();
        state.forces.fill(0.0);
        if figure.method == Method::Hybrid && state.drives.contains(&Drive::Imposed) {
            self.inverse_dynamics(figure, state, contacts, seconds);
        }
        for dof in 0..dofs {
            let speed = self.known[dof] + self.change[dof];
            state.forces[dof] = match (state.drives[dof], figure.method) {
                (Drive::Imposed, Method::Hybrid) => state.forces[dof] - state.passive(figure, dof, seconds).at(speed),
                (Drive::Imposed, _) => self.constraints.impulses[dof] / seconds,
                _ => self.motor(figure, state, dof, seconds).at(speed),
            };
        }
        for index in 0..figure.muscles.len() {
            let impulse = self.constraints.impulses[dofs + index];
            state.forces[dofs + index] = -impulse / seconds;
            state.add_muscle_work(figure, index, impulse, seconds);
        }
    }

    /// Leaves in the state's forces what every degree of freedom needs for this step's motion.
    fn inverse_dynamics(&mut self, figure: &Figure, state: &mut State, contacts: &Contacts, seconds: f64) {
        let mechanism = &figure.mechanism;
        let dofs = state.q.len();
        for dof in 0..dofs {
            self.diagonal[dof] = (self.known[dof] + self.change[dof] - state.v[dof]) / seconds;
        }
        let mut forces = std::mem::take(&mut state.forces);
        self.dynamics.inverse(mechanism, &self.diagonal, &mut forces[..dofs]);
        let at = &state.kinematics;
        let mut relieve = |link: usize, point: DVec3, impulse: DVec3| {
            for &dof in mechanism.chain(link) {
                forces[dof as usize] -= at.axes[dof as usize].at(point - at.origin).dot(impulse) / seconds;
            }
        };
        self.outside_impulses(figure, state, contacts, &mut relieve);
        for (index, muscle) in figure.muscles.iter().enumerate() {
            let (ends, direction, _) = state.muscle(figure, index, seconds);
            let impulse = direction * self.constraints.impulses[dofs + index];
            relieve(muscle.ends[0].link, ends[0], -impulse);
            relieve(muscle.ends[1].link, ends[1], impulse);
        }
        for (slot, contact) in (tether_slot(figure, figure.tethers.len())..).zip(&self.self_contacts) {
            let impulse = contact.normal * self.constraints.impulses[slot];
            relieve(contact.links[0], contact.point, impulse);
            relieve(contact.links[1], contact.point, -impulse);
        }
        state.forces = forces;
    }

    /// Visits the impulse of each contact and tether, with its link and point.
    fn outside_impulses(
        &self,
        figure: &Figure,
        state: &State,
        contacts: &Contacts,
        visit: &mut impl FnMut(usize, DVec3, DVec3),
    ) {
        if figure.penalty.is_none() {
            contacts.list.iter().for_each(|contact| visit(contact.link, contact.point, contact.impulse));
        }
        for (index, tether) in figure.tethers.iter().enumerate() {
            let point = tether.site.place(&state.kinematics);
            let impulse = DVec3::from_slice(&self.constraints.impulses[tether_slot(figure, index)..]);
            let up = (state.anchor(index)[0] - point).normalize_or_zero();
            visit(tether.site.link, point, if tether.string.is_some() { up * impulse.x } else { impulse });
        }
    }

    /// The momentum about the centre of mass, after this step's impulses from outside.
    fn next_momentum(&self, figure: &Figure, state: &State, contacts: &Contacts, seconds: f64) -> Spatial {
        let at = &state.kinematics;
        let mut impulse = state.applied.iter().fold(Spatial::ZERO, |sum, &force| sum + force) * seconds;
        self.outside_impulses(figure, state, contacts, &mut |_, point, own| {
            impulse += Spatial::force_at(point - at.origin, own);
        });
        let whole = &at.composites[0];
        let angular = impulse.angular - whole.center().cross(impulse.linear);
        at.momentum() + Spatial { angular, linear: impulse.linear + figure.gravity * (whole.mass * seconds) }
    }
}

/// The gap to the nearer limit, and the direction that opens it.
fn nearer_limit(q: f64, low: f64, high: f64) -> (f64, f64) {
    if q - low < high - q { (q - low, 1.0) } else { (high - q, -1.0) }
}

/// Moves the whole figure rigidly to the centre and the momentum that it must have, and gives the change in speed.
fn remove_drift(figure: &Figure, state: &mut State, center: DVec3, momentum: Spatial) -> f64 {
    let mechanism = &figure.mechanism;
    let at = &mut state.kinematics;
    let whole = at.composites[0];
    let missing = momentum - at.momentum();
    let angular = if matches!(mechanism.links()[0].joint, JointModel::Free) {
        whole.central().inverse() * missing.angular
    } else {
        let normal = at.axes[2].angular;
        normal * (normal.dot(missing.angular) / normal.dot(whole.central() * normal))
    };
    let twist = Spatial { angular, linear: missing.linear / whole.mass - angular.cross(whole.center()) };
    let error = center - at.center();
    let mut shift = DVec3::ZERO;
    let mut added = Spatial::ZERO;
    for dof in mechanism.dofs_of(0) {
        let axis = at.axes[dof];
        let distance = at.axes[dof].linear.dot(error);
        state.q[dof] += distance;
        state.v[dof] += axis.dot(&twist);
        shift += axis.linear * distance;
        added += axis * axis.dot(&twist);
    }
    at.origin += shift;
    at.frames.iter_mut().for_each(|frame| frame.position += shift);
    at.velocities.iter_mut().for_each(|velocity| *velocity += added);
    added.dot(&added).sqrt()
}
