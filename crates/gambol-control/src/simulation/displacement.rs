//! Displacement constraints (Gascuel and Gascuel): links move as independent bodies, are shifted and turned
//! in proportion to their inverse inertias until every constraint holds, and take their velocities from that.
//!
//! It is a forerunner of position-based dynamics, in maximal coordinates: it needs no mass matrix, but leaves a small
//! gap at the joints.

use gambol_physics::{Placement, Twist};
use glam::{DMat3, DQuat, DVec3};

use super::constraints::separation_speed;
use super::contacts::Contacts;
use super::state::{ImplicitForce, State};
use crate::articulated::{Axis, JointModel, Kinematics, rotation_vector};
use crate::figure::{Drive, Figure};

#[derive(Clone, Debug)]
struct FreeLink {
    /// Of its centre of mass, now and at the start of the step.
    placement: Placement,
    before: Placement,
    twist: Twist,
    center: DVec3,
    inverse_mass: f64,
    /// In world axes.
    inverse_inertia: DMat3,
}

impl FreeLink {
    const WORLD: Self = Self {
        placement: Placement::IDENTITY,
        before: Placement::IDENTITY,
        twist: Twist { linear: DVec3::ZERO, angular: DVec3::ZERO },
        center: DVec3::ZERO,
        inverse_mass: 0.0,
        inverse_inertia: DMat3::ZERO,
    };

    fn frame(&self) -> Placement {
        Placement { position: self.placement.point(-self.center), ..self.placement }
    }

    /// How a point moves for each unit of a push there.
    fn mobility(&self, point: DVec3) -> DMat3 {
        let arm = point - self.placement.position;
        let [x, y, z] =
            DVec3::AXES.map(|axis| axis * self.inverse_mass + (self.inverse_inertia * arm.cross(axis)).cross(arm));
        DMat3::from_cols(x, y, z)
    }

    /// The motion that a push at a point and a torque give.
    fn response(&self, point: DVec3, push: DVec3, torque: DVec3) -> Twist {
        let angular = self.inverse_inertia * (torque + (point - self.placement.position).cross(push));
        Twist { linear: push * self.inverse_mass, angular }
    }

    fn displace(&mut self, point: DVec3, push: DVec3, torque: DVec3) {
        self.placement = self.placement.advanced(self.response(point, push, torque), 1.0);
    }

    fn kick(&mut self, point: DVec3, push: DVec3, torque: DVec3) {
        let Twist { linear, angular } = self.response(point, push, torque);
        self.twist = Twist { linear: self.twist.linear + linear, angular: self.twist.angular + angular };
    }
}

/// A pair of equal and opposite loads, along one line or about one axis.
struct ForcePair {
    bodies: [usize; 2],
    point: DVec3,
    push: DVec3,
    torque: DVec3,
}

#[derive(Clone, Debug)]
pub(super) struct Displacement {
    /// One for each link, and then the world.
    bodies: Vec<FreeLink>,
    before: Vec<f64>,
    /// The displacement impulse so far on each joint (push, torque), on each string, and at each contact.
    joint_loads: Vec<[DVec3; 2]>,
    tensions: Vec<f64>,
    pressures: Vec<DVec3>,
    pub gap: f64,
}

impl Displacement {
    /// The most Gauss-Seidel sweeps in a step. A long chain needs many, as a correction travels one link a sweep.
    const SWEEPS: usize = 400;
    /// Sweeping stops once no correction is larger than this, in metres or radians.
    const TOLERANCE: f64 = 2e-7;

    pub fn new(figure: &Figure, at: &Kinematics) -> Self {
        let links = figure.mechanism.links();
        let bodies = links.iter().zip(&at.frames).enumerate().map(|(index, (link, frame))| {
            let placement = Placement { position: frame.point(link.center), ..*frame };
            let twist =
                Twist { linear: at.velocity_at(index, placement.position), angular: at.velocities[index].angular };
            FreeLink { placement, twist, center: link.center, inverse_mass: 1.0 / link.mass, ..FreeLink::WORLD }
        });
        Self {
            bodies: bodies.chain([FreeLink::WORLD]).collect(),
            before: figure.start.clone(),
            joint_loads: vec![[DVec3::ZERO; 2]; links.len()],
            tensions: vec![0.0; figure.tethers.len()],
            pressures: Vec::new(),
            gap: 0.0,
        }
    }

    pub fn step(&mut self, figure: &Figure, state: &mut State, contacts: &mut Contacts, seconds: f64) {
        let mechanism = &figure.mechanism;
        self.move_freely(figure, state, seconds);
        self.before.copy_from_slice(&state.q);
        self.joint_loads.fill([DVec3::ZERO; 2]);
        self.tensions.fill(0.0);
        self.pressures.clear();
        self.pressures.resize(if figure.penalty.is_none() { contacts.list.len() } else { 0 }, DVec3::ZERO);
        for _ in 0..Self::SWEEPS {
            let outside = self.correct_contacts(contacts, seconds).max(self.correct_tethers(figure, state));
            let links = 0..mechanism.links().len();
            self.gap = links.map(|link| self.correct_joint(figure, state, link)).fold(0.0, f64::max);
            if self.gap.max(outside) < Self::TOLERANCE {
                break;
            }
        }
        self.bodies.iter_mut().for_each(|body| body.twist = body.before.twist_to(&body.placement, seconds));
        for (contact, pressure) in contacts.list.iter_mut().zip(&self.pressures) {
            contact.impulse = pressure / seconds;
        }
        for (k, dof) in mechanism.dofs().iter().enumerate().filter(|&(k, _)| state.drives[k] == Drive::Imposed) {
            let axis = state.kinematics.axes[k];
            let [push, torque] = self.joint_loads[dof.link];
            let load = if dof.axis.turns() { torque.dot(axis.angular) } else { push.dot(axis.linear) };
            state.forces[k] = load / (seconds * seconds);
        }
        mechanism.velocity_between(&self.before, &state.q, seconds, &mut state.v);
        state.kinematics.place(mechanism, &state.q);
        state.kinematics.set_velocity(mechanism, &state.v);
    }

    fn parent(&self, figure: &Figure, link: usize) -> usize {
        figure.mechanism.links()[link].parent.unwrap_or(self.bodies.len() - 1)
    }

    fn move_freely(&mut self, figure: &Figure, state: &mut State, seconds: f64) {
        let mechanism = &figure.mechanism;
        for ((body, link), applied) in self.bodies.iter_mut().zip(mechanism.links()).zip(&state.applied) {
            let rotation = DMat3::from_quat(body.placement.rotation);
            let inertia = rotation * link.inertia * rotation.transpose();
            body.inverse_inertia = inertia.inverse();
            let gyroscopic = body.twist.angular.cross(inertia * body.twist.angular);
            body.kick(state.kinematics.origin, applied.linear * seconds, (applied.angular - gyroscopic) * seconds);
            body.twist.linear += figure.gravity * seconds;
        }
        for (k, dof) in mechanism.dofs().iter().enumerate() {
            let axis = state.kinematics.axes[k];
            let push = if dof.axis.turns() { DVec3::ZERO } else { axis.linear };
            let torque = axis.angular;
            let point = self.bodies[dof.link].frame().position;
            let couple = ForcePair { bodies: [self.parent(figure, dof.link), dof.link], point, push, torque };
            self.exert(&couple, state.passive(figure, k, seconds), f64::INFINITY, seconds);
            state.forces[k] = match state.drives[k] {
                Drive::Motor => self.exert(&couple, state.servo(k, seconds), figure.freedoms[k].strength, seconds),
                _ => 0.0,
            };
        }
        for (index, muscle) in figure.muscles.iter().enumerate() {
            let (ends, push, law) = state.muscle(figure, index, seconds);
            let couple =
                ForcePair { bodies: muscle.ends.map(|end| end.link), point: ends[0], push, torque: DVec3::ZERO };
            let force = self.exert(&couple, law, muscle.strength, seconds);
            state.forces[state.q.len() + index] = -force;
            state.add_muscle_work(figure, index, force * seconds, seconds);
        }
        for body in &mut self.bodies {
            body.before = body.placement;
            body.placement = body.placement.advanced(body.twist, seconds);
        }
    }

    /// Applies a spring or a servo between two bodies, and gives its force.
    fn exert(&mut self, couple: &ForcePair, law: ImplicitForce, limit: f64, seconds: f64) -> f64 {
        let &ForcePair { bodies, point, push, torque } = couple;
        let rate = |body: &FreeLink, twist: Twist| {
            twist.at(point - body.placement.position).dot(push) + twist.angular.dot(torque)
        };
        let [a, b] = bodies.map(|body| &self.bodies[body]);
        let mobility = rate(a, a.response(point, push, torque)) + rate(b, b.response(point, push, torque));
        let force = law.at(rate(b, b.twist) - rate(a, a.twist)) / (1.0 + seconds * law.resistance * mobility);
        let impulse = force.clamp(-limit, limit) * seconds;
        self.bodies[bodies[0]].kick(point, push * -impulse, torque * -impulse);
        self.bodies[bodies[1]].kick(point, push * impulse, torque * impulse);
        impulse / seconds
    }

    /// Turns and then shifts a link and its parent into agreement, and gives how far apart they were.
    fn correct_joint(&mut self, figure: &Figure, state: &mut State, link: usize) -> f64 {
        let mechanism = &figure.mechanism;
        let parent = self.parent(figure, link);
        let details = &mechanism.links()[link];
        let dofs = mechanism.dofs_of(link);
        let base = self.bodies[parent].frame();
        mechanism.measure(link, &(base.inverse() * self.bodies[link].frame()), &mut state.q);
        // The axes, by kind, along which the joint is free to give.
        let mut slides = [DVec3::ZERO; 3];
        let mut turns = [DVec3::ZERO; 3];
        let mut rotation = (base * details.rest).rotation;
        for (place, (dof, &axis)) in dofs.zip(details.joint.axes()).enumerate() {
            let (low, high) = match state.drives[dof] {
                Drive::Imposed => (state.commands[dof].target, state.commands[dof].target),
                _ => figure.freedoms[dof].limits.unwrap_or((f64::NEG_INFINITY, f64::INFINITY)),
            };
            if state.q[dof] > low && state.q[dof] < high {
                (if axis.turns() { &mut turns } else { &mut slides })[place % 3] = rotation * axis.direction();
            }
            state.q[dof] = state.q[dof].max(low).min(high);
            if let (Axis::Turn(about), JointModel::Axes(_)) = (axis, &details.joint) {
                rotation *= DQuat::from_axis_angle(about, state.q[dof]);
            }
        }
        let local = mechanism.local(link, &state.q);
        let turn = rotation_vector((base * local).rotation * self.bodies[link].placement.rotation.conjugate());
        let torque = closing(self.bodies[parent].inverse_inertia + self.bodies[link].inverse_inertia, turn, turns);
        self.bodies[parent].displace(DVec3::ZERO, DVec3::ZERO, -torque);
        self.bodies[link].displace(DVec3::ZERO, DVec3::ZERO, torque);

        let point = self.bodies[link].frame().position;
        let shift = self.bodies[parent].frame().point(local.position) - point;
        let push = closing(self.bodies[parent].mobility(point) + self.bodies[link].mobility(point), shift, slides);
        self.bodies[parent].displace(point, -push, DVec3::ZERO);
        self.bodies[link].displace(point, push, DVec3::ZERO);
        self.joint_loads[link] = [self.joint_loads[link][0] + push, self.joint_loads[link][1] + torque];
        turn.length().max(shift.length())
    }

    fn correct_tethers(&mut self, figure: &Figure, state: &State) -> f64 {
        let mut largest: f64 = 0.0;
        for (index, (tether, tension)) in figure.tethers.iter().zip(&mut self.tensions).enumerate() {
            let body = &mut self.bodies[tether.site.link];
            let point = body.frame().point(tether.site.point);
            let offset = state.anchor(index)[1] - point;
            let mobility = body.mobility(point);
            let push = tether.string.map_or(mobility.inverse() * offset, |length| {
                let (up, distance) = offset.normalize_and_length();
                let extra = ((distance - length) / up.dot(mobility * up)).max(-*tension);
                *tension += extra;
                up * extra
            });
            body.displace(point, push, DVec3::ZERO);
            largest = largest.max((mobility * push).length());
        }
        largest
    }

    fn correct_contacts(&mut self, contacts: &mut Contacts, seconds: f64) -> f64 {
        let neighbors = &mut contacts.neighbors;
        let mut largest = neighbors.settle() * seconds;
        for (contact, pressure) in contacts.list.iter().zip(&mut self.pressures) {
            let body = &mut self.bodies[contact.link];
            let point = body.placement.point(body.before.local_point(contact.point));
            let normal = contact.normal;
            let yielding = neighbors.list[contact.neighbor].solid.mobility(contact.point, normal);
            let moved = point - contact.point - neighbors.velocity_at(contact.neighbor, contact.point) * seconds;
            let mobility = body.mobility(point) + DMat3::from_diagonal(DVec3::splat(yielding));
            let short = separation_speed(contact.gap, seconds) * seconds - moved.dot(normal);
            let load = (pressure.dot(normal) + short / normal.dot(mobility * normal)).max(0.0);
            let trace = mobility.x_axis.x + mobility.y_axis.y + mobility.z_axis.z;
            let friction = (*pressure - moved / trace).reject_from_normalized(normal);
            let extra = normal * load + friction.clamp_length_max(contact.grip.sideways * load) - *pressure;
            *pressure = if load > 0.0 { *pressure + extra } else { DVec3::ZERO };
            body.displace(point, extra, DVec3::ZERO);
            neighbors.push(contact.neighbor, contact.point, -extra / seconds);
            largest = largest.max((mobility * extra).length());
        }
        largest
    }
}

/// The load that closes an error, given the mobility, while doing no work along any of the free axes.
fn closing(mobility: DMat3, mut error: DVec3, mut free: [DVec3; 3]) -> DVec3 {
    let mass = mobility.inverse();
    for k in 0..3 {
        let axis = free[k];
        let weight = free[k].dot(mass * free[k]);
        if axis.length_squared() > 1e-12 {
            let without = |vector: DVec3| vector - axis * (axis.dot(mass * vector) / weight);
            free = free.map(without);
            error = without(error);
        }
    }
    mass * error
}
