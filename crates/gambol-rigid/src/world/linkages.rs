//! Each island of jointed bodies, with what it touches, as a [`Linkage`] for other solvers to push.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use gambol_physics::Placement;
use gambol_physics::linkage::{Joints, Linkage, Lock, Member, MemberId, Membership, Row, Spring, Stop, Wrench};
use glam::DVec3;
use rapier3d::prelude::{GenericJoint, JointMotor};

use super::support::Touching;
use super::{Mode, World};
use crate::convert::{from_pose, from_vector};
use crate::joint::is_driven;
use crate::{JointDesc, JointKind};

/// The most bodies in a linkage. The cost of its joints grows as the cube of their number.
const MOST_MEMBERS: usize = 96;

/// The constraints of one island, as they are gathered.
struct Island<'a> {
    world: &'a World,
    /// In rising order.
    bodies: Vec<usize>,
    members: Vec<Member>,
    locks: Vec<Lock>,
    stops: Vec<Stop>,
    /// None if springs are taken for the step as a whole.
    springs: Option<Vec<Spring>>,
}

/// A relative speed of two bodies, as the wrench that measures it on each.
type Coordinate = [(usize, Wrench); 2];

impl World {
    /// For each body that is in a linkage, the least body of that linkage. Loose bodies that touch one belong to it, unless
    /// they are too many.
    pub fn linkage_islands(&self) -> Vec<Option<usize>> {
        let joints: Vec<[usize; 2]> = self.jointed().collect();
        let mut found = vec![None; self.len()];
        if joints.is_empty() {
            return found;
        }
        let with_contacts = self.touching().iter().map(|it| it.bodies).chain(joints.iter().copied()).collect();
        for pairs in [&joints, &with_contacts] {
            let islands = self.islands(pairs);
            let mut sizes = vec![0; self.len()];
            islands.iter().for_each(|&island| sizes[island] += 1);
            let mut is_jointed = vec![false; self.len()];
            for &body in joints.iter().flatten().filter(|&&body| self.is_free(body)) {
                is_jointed[islands[body]] = true;
            }
            for (body, &island) in islands.iter().enumerate() {
                if is_jointed[island] && sizes[island] <= MOST_MEMBERS {
                    found[body] = Some(island);
                }
            }
        }
        found
    }

    /// For each body, its place in a linkage for the coming step, if it has one. Each spring is one implicit step, which
    /// suits a solver whose contacts are impulses.
    pub fn linkages(&self) -> Vec<Option<Membership>> {
        self.gather_linkages(false)
    }

    /// As [`World::linkages`], with springs that stretch from substep to substep, as penalty contacts need them.
    pub fn sprung_linkages(&self) -> Vec<Option<Membership>> {
        self.gather_linkages(true)
    }

    fn gather_linkages(&self, keeps_springs: bool) -> Vec<Option<Membership>> {
        let islands = self.linkage_islands();
        let mut found = vec![None; self.len()];
        let firsts: Vec<usize> = (0..self.len()).filter(|&body| islands[body] == Some(body)).collect();
        let touching = if firsts.is_empty() { Vec::new() } else { self.touching() };
        for first in firsts {
            let bodies: Vec<usize> = (first..self.len()).filter(|&body| islands[body] == Some(first)).collect();
            let members = bodies.iter().map(|&body| self.member(body)).collect();
            let springs = keeps_springs.then(Vec::new);
            let mut island = Island { world: self, bodies, members, locks: Vec::new(), stops: Vec::new(), springs };
            for (desc, handle) in self.joints.iter() {
                if let Some(joint) = self.inner.impulse_joints.get(*handle) {
                    island.add_joint(desc, &joint.data);
                }
            }
            touching.iter().for_each(|contact| island.add_contact(contact));
            let springs = island.springs.unwrap_or_default();
            let linkage = Arc::new(Linkage::new(island.members, Joints::Locks(island.locks), island.stops, springs));
            for (member, body) in island.bodies.into_iter().enumerate() {
                found[body] = Some(Membership { linkage: linkage.clone(), member });
            }
        }
        found
    }

    fn member(&self, body: usize) -> Member {
        let held = self.held(body);
        let solid = self.point_mass(body);
        let pressure = self.states[body].pressure;
        let weight = from_vector(self.inner.gravity) * f64::from(held.mass_properties().local_mprops.mass());
        let load = Wrench {
            linear: weight + from_vector(held.user_force()) + pressure.linear,
            angular: from_vector(held.user_torque()) + pressure.angular,
        };
        Member {
            id: MemberId::Body(body),
            placement: Placement { position: solid.center, ..self.placement(body) },
            twist: solid.twist,
            inverse_mass: solid.inverse_mass,
            inverse_inertia: solid.inverse_inertia,
            load,
        }
    }
}

impl Island<'_> {
    /// Whether a constraint between two bodies acts on this island, and on nothing else that could give way.
    fn holds(&self, bodies: [usize; 2]) -> bool {
        let is_member = |body: &usize| self.bodies.binary_search(body).is_ok();
        let is_firm =
            |&body: &usize| body == self.world.len() || matches!(self.world.mode(body), Mode::Fixed | Mode::Kinematic);
        bodies.iter().any(is_member) && bodies.iter().all(|body| is_member(body) || is_firm(body))
    }

    /// How fast a point of the second body moves along a direction, relative to a point of the first.
    fn sliding(&self, bodies: [usize; 2], points: [DVec3; 2], direction: DVec3) -> Coordinate {
        let arm = |side: usize| {
            let is_world = bodies[side] == self.world.len();
            if is_world { DVec3::ZERO } else { points[side] - self.world.center(bodies[side]) }
        };
        [(bodies[0], Wrench::at(arm(0), -direction)), (bodies[1], Wrench::at(arm(1), direction))]
    }

    fn row(&self, coordinate: Coordinate) -> Row {
        coordinate.map(|(body, wrench)| Some((self.bodies.binary_search(&body).ok()?, wrench)))
    }

    fn speed(&self, coordinate: Coordinate) -> f64 {
        let moving = coordinate.iter().filter(|(body, _)| *body < self.world.len());
        moving.map(|(body, wrench)| wrench.power(&self.world.twist(*body))).sum()
    }

    /// Keeps a gap, of which the coordinate is the rate, from closing within the step.
    fn add_gap(&mut self, coordinate: Coordinate, gap: f64) {
        self.stops.push(Stop::gap(self.row(coordinate), gap, self.speed(coordinate), self.world.seconds));
    }

    fn add_contact(&mut self, &Touching { bodies, point, normal, gap }: &Touching) {
        if self.holds(bodies) {
            self.add_gap(self.sliding(bodies, [point; 2], normal), gap);
        }
    }

    fn add_joint(&mut self, desc: &JointDesc, joint: &GenericJoint) {
        let world = self.world;
        let bodies = [desc.bodies.0.unwrap_or(world.len()), desc.bodies.1];
        if !self.holds(bodies) {
            return;
        }
        let first = desc.bodies.0.map_or(Placement::IDENTITY, |body| world.placement(body));
        let frames =
            [first * from_pose(&joint.local_frame1), world.placement(bodies[1]) * from_pose(&joint.local_frame2)];
        let ends = frames.map(|frame| frame.position);
        let (along, span) = (ends[1] - ends[0]).normalize_and_length();
        match desc.kind {
            JointKind::Rope { length } => self.add_gap(self.sliding(bodies, ends, -along), length - span),
            JointKind::Spring { length, stiffness, damping } => {
                let stretching = self.sliding(bodies, ends, along);
                let row = self.row(stretching);
                let speed = self.speed(stretching);
                if let Some(springs) = &mut self.springs {
                    let force = stiffness * (length - span) - damping * speed;
                    return springs.push(Spring { row, force, speed, stiffness, damping, strength: f64::INFINITY });
                }
                // Backward Euler: the force of the present motion, and a soft lock for what the step changes in that.
                let drag = damping + world.seconds * stiffness;
                let force = stiffness * (length - span) - drag * speed;
                for (member, wrench) in row.into_iter().flatten() {
                    self.members[member].load += wrench.scaled(force);
                }
                let resistance = world.seconds * drag;
                self.locks.extend((resistance > 0.0).then(|| Lock { row, compliance: resistance.recip() }));
            }
            _ => self.add_axes(bodies, &frames, joint),
        }
    }

    /// Each of a joint's three slides and three turns is locked, or else may be limited and driven.
    fn add_axes(&mut self, bodies: [usize; 2], frames: &[Placement; 2], joint: &GenericJoint) {
        let relative = frames[0].inverse() * frames[1];
        for axis in 0..6 {
            let direction = frames[0].rotation * DVec3::AXES[axis % 3];
            let coordinate = |sign: f64| match axis < 3 {
                true => self.sliding(bodies, [frames[1].position; 2], direction * sign),
                false => {
                    [(bodies[0], Wrench::couple(direction * -sign)), (bodies[1], Wrench::couple(direction * sign))]
                }
            };
            let [rising, falling] = [1.0, -1.0].map(coordinate);
            if joint.locked_axes.bits() & 1 << axis != 0 {
                self.locks.push(Lock { row: self.row(rising), compliance: 0.0 });
                continue;
            }
            // An angle is taken within half a turn of some other.
            let value_near = |other: f64| {
                if axis < 3 {
                    return relative.position[axis];
                }
                let angle = 2.0 * libm::atan2(relative.rotation.xyz()[axis - 3], relative.rotation.w);
                other + (angle - other + PI).rem_euclid(TAU) - PI
            };
            if joint.limit_axes.bits() & 1 << axis != 0 {
                let [low, high] = [joint.limits[axis].min, joint.limits[axis].max].map(f64::from);
                let value = value_near(0.5 * (low + high));
                self.add_gap(rising, value - low);
                self.add_gap(falling, high - value);
            }
            let motor = &joint.motors[axis];
            if is_driven(motor) {
                let target = f64::from(motor.target_pos);
                self.add_motor(rising, motor, target - value_near(target));
            }
        }
    }

    /// A servo is a spring, if those are kept, and is `error` short of its target. Any other motor holds its present speed.
    fn add_motor(&mut self, coordinate: Coordinate, motor: &JointMotor, error: f64) {
        let row = self.row(coordinate);
        let speed = self.speed(coordinate);
        let strength = f64::from(motor.max_force);
        let Some(springs) = self.springs.as_mut().filter(|_| motor.stiffness > 0.0) else {
            return self.stops.push(Stop::brake(row, 0.0, strength));
        };
        // Rapier's gains are accelerations of the two bodies, as if those were free.
        let mobility = |(member, Wrench { linear, angular }): (usize, Wrench)| {
            let Member { inverse_mass, inverse_inertia, .. } = self.members[member];
            inverse_mass * linear.length_squared() + angular.dot(inverse_inertia * angular)
        };
        let mobility: f64 = row.into_iter().flatten().map(mobility).sum();
        let [stiffness, damping] = [motor.stiffness, motor.damping].map(|gain| f64::from(gain) / mobility);
        springs.push(Spring { row, force: stiffness * error - damping * speed, speed, stiffness, damping, strength });
    }
}
