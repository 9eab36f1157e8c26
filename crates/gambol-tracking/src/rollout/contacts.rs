//! Where eight copies of a figure touch the ground, and the weights that stand for those contacts in a step.
//!
//! A contact is a large mass that moves along the normal at the least speed allowed, and is dropped when it would pull.
//! Friction is a mass at rest, lessened until its impulse lies on Coulomb's cone.

use std::ops::Range;

use glam::{Mat3, Vec3};

use super::batch::LinkState;
use super::inertia::{ArticulatedInertia, Twist};
use super::lanes::*;
use super::model::Model;
use super::recovery_speed;
use crate::ground::{Form, Ground, Obstacle};

/// Metres within which a point is watched, besides the distance that a step can close.
const MARGIN: f32 = 0.004;
/// Metres within which a point is taken to bear weight at the start of a rollout.
const RESTING: f32 = 0.001;
/// The share of the true friction that a plan may count on, since reweighting is slow to find that a foot slips.
const GRIP_SHARE: f32 = 0.95;
/// The share of the normal weight with which friction starts, on a point that bears weight at the start of a rollout.
const FIRST_GRIP: f32 = 0.1;
/// Metres, or metres a second, that stand for no contact at all.
const FAR: f32 = 1e3;

#[derive(Clone, Copy)]
struct Contact<S: Simd> {
    point: usize,
    /// From the link's origin.
    arm: Vector<S>,
    normal: Vector<S>,
    least_speed: Number<S>,
    friction: Number<S>,
}

#[derive(Clone, Copy)]
struct Weights<S: Simd> {
    normal: Number<S>,
    tangent: Number<S>,
}

/// The ground near one link.
#[derive(Clone, Copy)]
enum Surface<'a, S: Simd> {
    Box {
        center: Vec3,
        axes: &'a Mat3,
        half: Vec3,
    },
    /// The tangent plane of any other shape, in each lane.
    Plane {
        normal: Vector<S>,
        level: Number<S>,
    },
}

pub struct Contacts<'a, S: Simd> {
    model: &'a Model,
    ground: &'a Ground,
    list: Vec<Contact<S>>,
    /// By link, its part of the list.
    ranges: Vec<Range<usize>>,
    /// By point. They carry over from step to step.
    weights: Vec<Weights<S>>,
    /// Each with its friction.
    near: Vec<(Surface<'a, S>, f32)>,
    is_cold: bool,
}

impl<'a, S: Simd> Contacts<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, model: &'a Model, ground: &'a Ground) -> Self {
        let zero = Number::splat(simd, 0.0);
        let weights = vec![Weights { normal: zero, tangent: zero }; model.points.len()];
        let ranges = vec![0..0; model.links.len()];
        Self { model, ground, list: Vec::new(), ranges, weights, near: Vec::new(), is_cold: true }
    }

    #[inline(always)]
    pub fn touches(&self, link: usize) -> bool {
        !self.ranges[link].is_empty()
    }

    #[inline(always)]
    pub fn find(&mut self, simd: S, links: &[LinkState<S>], seconds: f32) {
        find(simd, self, links, seconds);
    }

    #[inline(always)]
    pub fn add_to(&self, link: usize, inertia: &mut ArticulatedInertia<S>) {
        for contact in &self.list[self.ranges[link].clone()] {
            let Weights { normal, tangent } = self.weights[contact.point];
            if normal.simd_gt(0.0).any_true() {
                let row = Twist { angular: contact.arm.cross(contact.normal), linear: contact.normal };
                let weighted =
                    Twist { angular: row.angular * (normal - tangent), linear: row.linear * (normal - tangent) };
                inertia.add_point_mass(tangent, contact.arm);
                inertia.add_outer(&row, &weighted, normal * contact.least_speed);
            }
        }
    }

    /// What the contacts gave in the last solve, as a momentum about a point.
    #[inline(always)]
    pub fn impulse(&self, simd: S, links: &[LinkState<S>], about: Vector<S>) -> Twist<S> {
        let mut sum = Twist::zero(simd);
        for (link, range) in links.iter().zip(&self.ranges) {
            for contact in &self.list[range.clone()] {
                let Weights { normal, tangent } = self.weights[contact.point];
                let velocity = link.twist.at(contact.arm);
                let parting = velocity.dot(contact.normal);
                let impulse = contact.normal * (normal * (contact.least_speed - parting) + tangent * parting)
                    - velocity * tangent;
                sum.linear += impulse;
                sum.angular += (link.position + contact.arm - about).cross(impulse);
            }
        }
        sum
    }

    /// Sets the weights from the links' twists.
    #[inline(always)]
    pub fn reweigh(&mut self, simd: S, links: &[LinkState<S>]) {
        for (link, range) in links.iter().zip(&self.ranges) {
            for contact in &self.list[range.clone()] {
                self.weights[contact.point] = contact.weights(simd, &link.twist, self.model);
            }
        }
    }
}

impl<S: Simd> Contact<S> {
    #[inline(always)]
    fn weights(&self, simd: S, twist: &Twist<S>, model: &Model) -> Weights<S> {
        let mass = model.contact_mass;
        let velocity = twist.at(self.arm);
        let parting = velocity.dot(self.normal);
        let lack = (self.least_speed - parting).max(0.0);
        let slip = (velocity - self.normal * parting).length().max(1e-6);
        Weights {
            normal: lack.simd_gt(0.0).select(Number::splat(simd, mass), Number::splat(simd, 0.0)),
            tangent: (self.friction * lack / slip).min(1.0) * mass,
        }
    }
}

#[simd]
fn find<S: Simd>(simd: S, contacts: &mut Contacts<S>, links: &[LinkState<S>], seconds: f32) {
    let Contacts { model, ground, list, ranges, weights, near, is_cold } = contacts;
    let zero = Number::splat(simd, 0.0);
    list.clear();
    for ((link, constants), range) in links.iter().zip(&model.links).zip(ranges) {
        let first = list.len();
        let was_touching = range.end > range.start;
        near.clear();
        let speed = link.twist.linear.length() + link.twist.angular.length() * constants.reach;
        let margin = speed * (1.5 * seconds) + MARGIN;
        for obstacle in ground.obstacles.iter().filter(|_| !constants.points.is_empty()) {
            if let Some(surface) = Surface::near(simd, obstacle, link.position, margin + constants.reach) {
                near.push((surface, obstacle.friction));
            }
        }
        for index in constants.points.clone().filter(|_| was_touching || !near.is_empty()) {
            let point = &model.points[index];
            if !point.is_corner && near.len() < 2 {
                weights[index] = Weights { normal: zero, tangent: zero };
                continue;
            }
            let mut center = link.axes.times_shared(point.center);
            if let Some(rim) = point.rim {
                let axis = link.axes.times_shared(rim.axis);
                let (_, out, _) = nearest(simd, near, link.position + center);
                let down = axis * axis.dot(out) - out;
                center += down * (rim.radius / down.length().max(1e-3));
            }
            let (distance, normal, friction) = nearest(simd, near, link.position + center);
            let gap = distance - point.radius;
            let is_watched = gap.simd_lt(margin);
            if !is_watched.any_true() {
                weights[index] = Weights { normal: zero, tangent: zero };
                continue;
            }
            let contact = Contact {
                point: index,
                arm: center - normal * point.radius,
                normal,
                least_speed: is_watched.select(recovery_speed(gap, seconds), Number::splat(simd, -FAR)),
                friction: friction.min(point.friction) * GRIP_SHARE,
            };
            // A point that bore weight keeps its weights, and any other takes those of its present velocity.
            let mut kept = weights[index];
            if *is_cold {
                kept.normal = gap.simd_lt(RESTING).select(Number::splat(simd, model.contact_mass), zero);
                kept.tangent = kept.normal * contact.friction.min(1.0) * FIRST_GRIP;
            }
            let fresh = contact.weights(simd, &link.twist, model);
            let bore = kept.normal.simd_gt(0.0) & is_watched;
            weights[index] = Weights {
                normal: bore.select(kept.normal, fresh.normal),
                tangent: bore.select(kept.tangent, fresh.tangent),
            };
            list.push(contact);
        }
        *range = first..list.len();
    }
    *is_cold = false;
}

/// The signed distance to the nearest of some surfaces, the way out of that, and its friction.
#[inline(always)]
fn nearest<S: Simd>(simd: S, surfaces: &[(Surface<S>, f32)], point: Vector<S>) -> (Number<S>, Vector<S>, Number<S>) {
    let mut distance = Number::splat(simd, FAR);
    let mut normal = Vector::splat(simd, Vec3::Y);
    let mut friction = Number::splat(simd, 0.0);
    for (surface, grip) in surfaces {
        let (own, out) = surface.distance(simd, point);
        normal = normal.unless_below(own, distance, out);
        friction = own.simd_lt(distance).select(Number::splat(simd, *grip), friction);
        distance = distance.min(own);
    }
    (distance, normal, friction)
}

impl<'a, S: Simd> Surface<'a, S> {
    /// The obstacle, if it may be within `reach` of a point in any lane.
    #[inline(always)]
    fn near(simd: S, obstacle: &'a Obstacle, point: Vector<S>, reach: Number<S>) -> Option<Self> {
        let [low, high] = obstacle.bounds;
        let beyond = (low.x - point.x).max(point.x - high.x).max((low.z - point.z).max(point.z - high.z));
        if !beyond.max((low.y - point.y).max(point.y - high.y)).simd_lt(reach).any_true() {
            return None;
        }
        if let Form::Box { center, axes, half } = &obstacle.form {
            return Some(Self::Box { center: *center, axes, half: *half });
        }
        let mut planes = [[0.0; LANES], [1.0; LANES], [0.0; LANES], [-FAR; LANES]];
        for lane in 0..LANES {
            let at = Vec3::new(point.x[lane], point.y[lane], point.z[lane]);
            if let Some((distance, normal)) = obstacle.distance(at, reach[lane]) {
                for (part, value) in planes.iter_mut().zip(normal.extend(normal.dot(at) - distance).to_array()) {
                    part[lane] = value;
                }
            }
        }
        let [x, y, z, level] = planes;
        let normal =
            Vector { x: Number::load_array(simd, x), y: Number::load_array(simd, y), z: Number::load_array(simd, z) };
        Some(Self::Plane { normal, level: Number::load_array(simd, level) })
    }

    /// The signed distance, and the way out.
    #[inline(always)]
    fn distance(&self, simd: S, point: Vector<S>) -> (Number<S>, Vector<S>) {
        let (center, axes, half) = match *self {
            Self::Plane { normal, level } => return (normal.dot(point) - level, normal),
            Self::Box { center, axes, half } => (center, Matrix::splat(simd, axes), half),
        };
        let local = axes.transposed().times(point - Vector::splat(simd, center));
        let beyond = Vector { x: local.x.abs() - half.x, y: local.y.abs() - half.y, z: local.z.abs() - half.z };
        let most = beyond.x.max(beyond.y).max(beyond.z);
        // Inside, raising the largest excess to just over 0 leaves only the nearest face to give the direction.
        let depth = (most - 1e-5).min(0.0);
        let out = Vector {
            x: (beyond.x - depth).max(0.0).copysign(local.x),
            y: (beyond.y - depth).max(0.0).copysign(local.y),
            z: (beyond.z - depth).max(0.0).copysign(local.z),
        };
        let length = out.length().max(1e-12);
        (length + depth, axes.times(out * (1.0 / length)))
    }
}
