//! Eight copies of a figure, and one semi-implicit Euler step of them all.
//!
//! The step is that of `gambol_control`, solved another way so that lanes never branch apart. Contacts, friction,
//! limits and saturated motors are all stiff implicit dampers inside the articulated-body algorithm, and their weights
//! are found by iteratively reweighted least squares. The cost is linear in the links, however many contacts there are.

use glam::{Quat, Vec3};

use super::contacts::Contacts;
use super::inertia::{ArticulatedInertia, Elimination, Twist};
use super::lanes::*;
use super::model::{DofModel, Model};
use super::{Start, fluid, recovery_speed};
use crate::ground::Ground;

/// Solves in a step. Each starts from the weights of the one before, and the first from those of the last step. With fewer,
/// what is left unsolved roughens the cost enough to mislead the search.
const PASSES: usize = 5;
/// Radians from a limit within which it is watched, besides the turn of a step.
const LIMIT_MARGIN: f32 = 0.03;

#[derive(Clone, Copy)]
pub struct LinkState<S: Simd> {
    /// Its joint's rotation, if that is a ball.
    pub turn: Rotation<S>,
    pub rotation: Rotation<S>,
    pub axes: Matrix<S>,
    pub position: Vector<S>,
    pub twist: Twist<S>,
    /// From its parent's origin.
    arm: Vector<S>,
    /// The acceleration that it has while no joint accelerates, with gravity taken as the root's.
    bias: Twist<S>,
    own: ArticulatedInertia<S>,
    /// That of its whole subtree through its joint, about its parent's origin.
    passed: ArticulatedInertia<S>,
    /// Whether a weight has changed at or below it since `passed` was found.
    is_stale: bool,
}

impl<S: Simd> LinkState<S> {
    /// Gives it an impulse in the next step, at an arm from its origin.
    #[inline(always)]
    pub fn strike(&mut self, arm: Vector<S>, impulse: Vector<S>) {
        self.own.momentum.linear += impulse;
        self.own.momentum.angular += arm.cross(impulse);
    }
}

#[derive(Clone, Copy)]
pub struct DofState<S: Simd> {
    pub angle: Number<S>,
    pub speed: Number<S>,
    pub axis: Vector<S>,
    /// The torque that its servo would give at no speed, if it had no limit.
    pub demand: Number<S>,
    /// The share of its servo's torque that its strength allows.
    share: Number<S>,
    /// For a hinge: its rotation so far.
    turn: Rotation<S>,
    /// The direction away from its nearer limit, the least speed that way, and the weight with which that is enforced.
    limit: Option<[Number<S>; 3]>,
    elimination: Elimination<S>,
}

/// The momentum about the centre of mass, and that centre, as the impulses from outside make them. The integrator lets
/// both drift in a spin, which the true simulation does not, so the root is given what is missing in the next step.
struct Due<S: Simd> {
    momentum: Twist<S>,
    center: Vector<S>,
}

pub struct Batch<'a, S: Simd> {
    pub model: &'a Model,
    pub links: Vec<LinkState<S>>,
    pub dofs: Vec<DofState<S>>,
    pub center: Vector<S>,
    pub center_velocity: Vector<S>,
    due: Due<S>,
    contacts: Contacts<'a, S>,
    /// The height of the ground's origin.
    datum: f64,
    seconds: f32,
}

impl<'a, S: Simd> Batch<'a, S> {
    /// All lanes start alike. Each step lasts `seconds`.
    #[inline(always)]
    pub fn new(simd: S, model: &'a Model, ground: &'a Ground, start: &Start, seconds: f32) -> Self {
        let zero = Vector::splat(simd, Vec3::ZERO);
        let mut links = Vec::with_capacity(model.links.len());
        for &turn in &start.turns {
            links.push(LinkState {
                turn: Rotation::splat(simd, turn),
                rotation: Rotation::splat(simd, turn),
                axes: Matrix([zero; 3]),
                position: Vector::splat(simd, start.position),
                twist: Twist { angular: Vector::splat(simd, start.spin), linear: Vector::splat(simd, start.velocity) },
                arm: zero,
                bias: Twist { angular: zero, linear: Vector::splat(simd, -model.gravity) },
                own: ArticulatedInertia::zero(simd),
                passed: ArticulatedInertia::zero(simd),
                is_stale: true,
            });
        }
        let mut dofs = Vec::with_capacity(model.dofs.len());
        for (k, dof) in model.dofs.iter().enumerate() {
            dofs.push(DofState {
                angle: Number::splat(simd, start.angles[k]),
                speed: Number::splat(simd, start.speeds[k]),
                axis: zero,
                demand: zero.x,
                share: Number::splat(simd, 1.0),
                turn: Rotation::splat(simd, Quat::from_axis_angle(dof.axis, start.angles[k])),
                limit: None,
                elimination: Elimination { response: Twist::zero(simd), free: zero.x },
            });
        }
        let contacts = Contacts::new(simd, model, ground);
        let due = Due { momentum: Twist::zero(simd), center: zero };
        let datum = ground.origin.y;
        let mut batch = Self { model, links, dofs, center: zero, center_velocity: zero, due, contacts, datum, seconds };
        batch.due = Due { momentum: place(simd, &mut batch), center: batch.center };
        batch
    }

    /// Advances under the servos' `demand`.
    #[inline(always)]
    pub fn step(&mut self, simd: S) {
        if let Some(model) = &self.model.fluid {
            let given = fluid::soak(simd, model, &mut self.links, (self.center, self.datum), self.seconds);
            self.due.momentum.angular += given.angular;
            self.due.momentum.linear += given.linear;
        }
        self.contacts.find(simd, &self.links, self.seconds);
        watch_limits(simd, self);
        for pass in 0..PASSES {
            if pass > 0 {
                self.contacts.reweigh(simd, &self.links);
            }
            reduce(simd, self);
            propagate(simd, self);
        }
        let impulse = self.contacts.impulse(simd, &self.links, self.center);
        self.contacts.reweigh(simd, &self.links);
        let [mass, seconds] = [self.model.mass, self.seconds];
        let due = &mut self.due;
        due.momentum.angular += impulse.angular;
        due.momentum.linear += impulse.linear + Vector::splat(simd, self.model.gravity * (mass * seconds));
        self.links[0].position += due.center - self.center;
        due.center += due.momentum.linear * (seconds / mass);
        advance(simd, self);
        let momentum = place(simd, self);
        let missing = self.due.momentum.linear - momentum.linear;
        let root = &mut self.links[0];
        root.own.momentum.linear += missing;
        root.own.momentum.angular +=
            self.due.momentum.angular - momentum.angular + (self.center - root.position).cross(missing);
    }
}

/// Forward kinematics, and each link's own terms for the next step. Gives the whole momentum, about the centre of mass.
#[simd]
fn place<S: Simd>(simd: S, batch: &mut Batch<S>) -> Twist<S> {
    let Batch { model, links, dofs, seconds, .. } = batch;
    let mut moment = Vector::splat(simd, Vec3::ZERO);
    let mut momentum = Twist::zero(simd);
    for (index, constants) in model.links.iter().enumerate() {
        let (above, rest) = links.split_at_mut(index);
        let link = &mut rest[0];
        match above.get(constants.parent) {
            None => link.axes = link.rotation.matrix(),
            Some(parent) => {
                let spin = parent.twist.angular;
                link.arm = parent.axes.times_shared(constants.offset);
                link.position = parent.position + link.arm;
                link.twist = Twist { angular: spin, linear: parent.twist.at(link.arm) };
                link.bias =
                    Twist { linear: parent.bias.at(link.arm) + spin.cross(spin.cross(link.arm)), ..parent.bias };
                link.rotation = parent.rotation;
                if constants.rest != Quat::IDENTITY {
                    link.rotation = link.rotation * Rotation::splat(simd, constants.rest);
                }
                let own = &mut dofs[constants.dofs.clone()];
                if let (true, [x, y, z]) = (constants.is_ball, &mut *own) {
                    link.rotation = link.rotation * link.turn;
                    link.axes = link.rotation.matrix();
                    [x.axis, y.axis, z.axis] = link.axes.0;
                    [x.angle, y.angle, z.angle] = link.turn.vector().parts();
                    let relative = link.axes.times(Vector { x: x.speed, y: y.speed, z: z.speed });
                    link.bias.angular += spin.cross(relative);
                    link.twist.angular += relative;
                } else {
                    for (dof, constants) in own.iter_mut().zip(&model.dofs[constants.dofs.clone()]) {
                        dof.axis = link.rotation.matrix().times_shared(constants.axis);
                        link.rotation = link.rotation * dof.turn;
                        link.bias.angular += link.twist.angular.cross(dof.axis * dof.speed);
                        link.twist.angular += dof.axis * dof.speed;
                    }
                    link.axes = link.rotation.matrix();
                }
            }
        }
        let center = link.axes.times_shared(constants.center);
        let a = link.axes.times_shared(constants.anisotropic[0]);
        let b = link.axes.times_shared(constants.anisotropic[1]);
        let mut inertia = Symmetric::outer(a, a) + Symmetric::outer(b, b);
        inertia.diagonal += Vector::splat(simd, Vec3::splat(constants.isotropic));

        // Newton and Euler: its momentum now, less what the biases take from it in a step.
        let spin = link.twist.angular;
        let velocity = link.twist.at(center);
        let acceleration = link.bias.at(center) + spin.cross(spin.cross(center));
        let linear = (velocity - acceleration * *seconds) * constants.mass;
        let angular = inertia.times(spin - link.bias.angular * *seconds) - spin.cross(inertia.times(spin)) * *seconds;
        let mut own = ArticulatedInertia {
            angular: inertia,
            momentum: Twist { angular: angular + center.cross(linear), linear },
            ..ArticulatedInertia::zero(simd)
        };
        own.add_point_mass(Number::splat(simd, constants.mass), center);
        link.own = own;
        link.is_stale = true;
        moment += (link.position + center) * constants.mass;
        momentum.linear += velocity * constants.mass;
        momentum.angular += inertia.times(spin) + (link.position + center).cross(velocity * constants.mass);
    }
    batch.center = moment * batch.model.mass.recip();
    batch.center_velocity = momentum.linear * batch.model.mass.recip();
    Twist { angular: momentum.angular - batch.center.cross(momentum.linear), ..momentum }
}

#[simd]
fn watch_limits<S: Simd>(simd: S, batch: &mut Batch<S>) {
    let Batch { model, dofs, seconds, .. } = batch;
    let one = Number::splat(simd, 1.0);
    for (dof, &DofModel { limits: [low, high], .. }) in dofs.iter_mut().zip(&model.dofs) {
        let gap = (dof.angle - low).min(high - dof.angle);
        dof.limit = None;
        if gap.simd_lt(dof.speed.abs() * (2.0 * *seconds) + LIMIT_MARGIN).any_true() {
            let away = dof.angle.simd_lt(low.midpoint(high)).select(one, -one);
            let least = recovery_speed(gap, *seconds);
            dof.limit = Some([away, least, limit_weight(simd, model, away * dof.speed, least)]);
        }
    }
}

#[inline(always)]
fn limit_weight<S: Simd>(simd: S, model: &Model, speed: Number<S>, least: Number<S>) -> Number<S> {
    speed.simd_lt(least).select(Number::splat(simd, model.limit_inertia), Number::splat(simd, 0.0))
}

/// The inward pass, over the links that are stale. It ends with the root's next twist.
#[simd]
fn reduce<S: Simd>(_simd: S, batch: &mut Batch<S>) {
    let Batch { model, links, dofs, contacts, seconds, .. } = batch;
    let seconds = *seconds;
    for (index, constants) in model.links.iter().enumerate().rev() {
        if !(links[index].is_stale || contacts.touches(index) || index == 0) {
            continue;
        }
        let mut inertia = links[index].own;
        contacts.add_to(index, &mut inertia);
        for &child in &constants.children {
            inertia.add(&links[child].passed);
        }
        if index == 0 {
            links[0].twist = inertia.solve();
            break;
        }
        for k in constants.dofs.clone().rev() {
            let dof = &mut dofs[k];
            let DofModel { stiffness, damping, spring, drag, slack, .. } = model.dofs[k];
            let mut resistance =
                dof.share * (seconds * (damping + seconds * stiffness)) + seconds * (drag + seconds * spring);
            let mut push = (dof.share * dof.demand + (slack - dof.angle) * spring) * seconds;
            if let Some([away, least, weight]) = dof.limit {
                resistance += weight;
                push += weight * away * least;
            }
            dof.elimination = inertia.eliminate(dof.axis, resistance, push);
        }
        links[index].passed = inertia.shifted(links[index].arm);
        links[index].is_stale = false;
        links[constants.parent].is_stale = true;
    }
}

/// The outward pass, which finds the next speeds, and from them the next weights of motors and limits.
#[simd]
fn propagate<S: Simd>(simd: S, batch: &mut Batch<S>) {
    let Batch { model, links, dofs, seconds, .. } = batch;
    for (index, constants) in model.links.iter().enumerate().skip(1) {
        let carrier = &links[constants.parent].twist;
        let mut twist = Twist { angular: carrier.angular, linear: carrier.at(links[index].arm) };
        let mut is_stale = false;
        for k in constants.dofs.clone() {
            let dof = &mut dofs[k];
            let DofModel { stiffness, damping, strength, .. } = model.dofs[k];
            dof.speed = dof.elimination.speed(&twist);
            twist.angular += dof.axis * dof.speed;
            let wanted = (dof.demand - dof.speed * (damping + *seconds * stiffness)).abs();
            if (wanted.simd_gt(strength) | dof.share.simd_lt(1.0)).any_true() {
                dof.share = (strength / wanted.max(f32::MIN_POSITIVE)).min(1.0);
                is_stale = true;
            }
            if let Some([away, least, weight]) = &mut dof.limit {
                *weight = limit_weight(simd, model, *away * dof.speed, *least);
                is_stale = true;
            }
        }
        links[index].twist = twist;
        links[index].is_stale = is_stale;
    }
}

#[simd]
fn advance<S: Simd>(simd: S, batch: &mut Batch<S>) {
    let Batch { model, links, dofs, seconds, .. } = batch;
    let root = &mut links[0];
    root.position += root.twist.linear * *seconds;
    root.rotation = (Rotation::of_small(root.twist.angular * *seconds) * root.rotation).renormalized();
    for (link, constants) in links.iter_mut().zip(&model.links) {
        let own = &mut dofs[constants.dofs.clone()];
        if let (true, [x, y, z]) = (constants.is_ball, &*own) {
            let spin = Vector { x: x.speed, y: y.speed, z: z.speed };
            link.turn = (link.turn * Rotation::of_small(spin * *seconds)).renormalized();
            continue;
        }
        for (dof, constants) in own.iter_mut().zip(&model.dofs[constants.dofs.clone()]) {
            let turn = dof.speed * *seconds;
            dof.angle += turn;
            dof.turn = (dof.turn * Rotation::of_small(Vector::splat(simd, constants.axis) * turn)).renormalized();
        }
    }
}
