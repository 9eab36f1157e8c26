//! A figure that the world holds, as a [`Linkage`] for other solvers to push during one tick.
//!
//! Its joints are the modes of its mass matrix, its springs, servos and muscles are linear about the present state, and its
//! limits and contacts are stops. Centrifugal forces are left out.

use gambol_physics::linkage::{Joints, Linkage, Member, MemberId, Row, Spring, Stop, Wrench};
use gambol_physics::solid::Footprint;
use gambol_physics::{Placement, Twist};
use glam::{DMat3, DVec3};

use super::contacts::Contact;
use super::{Simulation, self_contact};
use crate::articulated::{Inertia, Kinematics, MassMatrix, Spatial};
use crate::control::Command;
use crate::figure::Drive;

/// Contacts are looked for this many ticks ahead, as whoever pushes the linkage may have it a tick further on.
const FORESIGHT: f64 = 2.0;
/// A joint's axis that is within this squared sine of the others has lined up with them, and has no force of its own.
const GIMBAL_LOCK: f64 = 1e-6;
/// A body that presses on a link with over this many times its own weight is bearing something else.
const BURDENED: f64 = 3.0;

/// The linkage, as it is gathered.
struct Linearization<'a> {
    simulation: &'a Simulation,
    seconds: f64,
    /// With the bodies that lie on the links counted in their masses.
    laden: Kinematics,
    members: Vec<Member>,
    stops: Vec<Stop>,
    springs: Vec<Spring>,
}

impl Simulation {
    /// Whether the world holds it, so that its joints can bear up a load: it is fixed, driven or jointed there, or it is a machine
    /// with springs or motors whose root stands on the ground. What walks or is planned changes too quickly to linearise.
    pub fn is_grounded(&self) -> bool {
        let figure = &*self.figure;
        let mut joints = figure.freedoms.iter().skip(figure.mechanism.dofs_of(0).end);
        let is_machine = figure.controller.skills.is_empty()
            && joints.any(|freedom| freedom.spring > 0.0 || freedom.drive(self.time()) == Drive::Motor);
        let is_driven =
            figure.mechanism.dofs_of(0).all(|dof| figure.freedoms[dof].drive(self.time()) != Drive::Passive);
        let is_held = !figure.floats() || is_driven || is_machine && self.footprint(0).is_some();
        is_held && self.setpoints.commands.is_empty() && figure.fluid.is_none()
    }

    /// For the coming tick of `seconds`. Each link is a member, with the id and the outside load that are given for it.
    pub fn linkage(&self, links: impl Iterator<Item = (MemberId, Wrench)>, seconds: f64) -> Linkage {
        let mut it = Linearization {
            simulation: self,
            seconds,
            laden: self.state.kinematics.clone(),
            members: links.enumerate().map(|(link, (id, load))| self.member(link, id, load)).collect(),
            stops: Vec::new(),
            springs: Vec::new(),
        };
        it.add_shoves();
        it.add_joints();
        it.add_muscles_and_tethers();
        it.add_contacts();
        let modes = it.modes();
        Linkage::new(it.members, Joints::Modes(modes), it.stops, it.springs)
    }

    fn member(&self, link: usize, id: MemberId, mut load: Wrench) -> Member {
        let own = &self.figure.mechanism.links()[link];
        let at = &self.state.kinematics;
        let placement = Placement { position: at.frames[link].point(own.center), ..at.frames[link] };
        let twist = Twist { linear: at.velocity_at(link, placement.position), angular: at.velocities[link].angular };
        let turn = DMat3::from_quat(placement.rotation);
        let inverse_inertia = (turn * own.inertia * turn.transpose()).inverse();
        load.linear += self.figure.gravity * own.mass;
        Member { id, placement, twist, inverse_mass: own.mass.recip(), inverse_inertia, load }
    }
}

impl Linearization<'_> {
    /// A force at a point of a link.
    fn force_at(&self, link: usize, point: DVec3, force: DVec3) -> (usize, Wrench) {
        (link, Wrench::at(point - self.members[link].placement.position, force))
    }

    fn load(&mut self, link: usize, point: DVec3, force: DVec3) {
        let (_, wrench) = self.force_at(link, point, force);
        self.members[link].load += wrench;
    }

    fn speed(&self, row: &Row) -> f64 {
        row.iter().flatten().map(|(link, wrench)| wrench.power(&self.members[*link].twist)).sum()
    }

    /// Keeps a gap, which opens at `speed`, from closing within the tick.
    fn add_gap(&mut self, row: Row, gap: f64, speed: f64) {
        self.stops.push(Stop::gap(row, gap, speed, self.seconds));
    }

    /// The pushes that last through the middle of the tick.
    fn add_shoves(&mut self) {
        let Simulation { shoves, pushes, state, .. } = self.simulation;
        let middle = state.time + 0.5 * self.seconds;
        for push in shoves.iter().chain(pushes).filter(|push| (push.start..push.start + push.seconds).contains(&middle))
        {
            self.load(push.site.link, push.site.place(&state.kinematics), push.force);
            self.members[push.site.link].load.angular += push.torque;
        }
    }

    /// The wrenches on a link and its parent that drive one of their joint's axes and none of the others. They are its
    /// vector of the dual basis, found by Gram-Schmidt.
    fn joint_row(&self, dof: usize, sign: f64) -> Option<Row> {
        let mechanism = &self.simulation.figure.mechanism;
        let link = mechanism.dofs()[dof].link;
        let center = self.members[link].placement.position;
        let axis = |dof: usize| {
            let axis = self.laden.axes[dof];
            Spatial { linear: axis.at(center - self.laden.origin), ..axis }
        };
        let mut others: Vec<Spatial> = Vec::new();
        let rejected = |axis: Spatial, others: &[Spatial]| {
            let rest = others.iter().fold(axis, |rest, other| rest - *other * (rest.dot(other) / other.dot(other)));
            (rest.dot(&rest) > GIMBAL_LOCK * axis.dot(&axis)).then_some(rest)
        };
        for other in mechanism.dofs_of(link).filter(|&other| other != dof) {
            others.extend(rejected(axis(other), &others));
        }
        let own = rejected(axis(dof), &others)?;
        let Spatial { linear, angular } = own * (sign / own.dot(&own));
        let on_parent = mechanism.links()[link].parent.map(|parent| {
            let (_, force) = self.force_at(parent, center, -linear);
            (parent, Wrench { angular: force.angular - angular, ..force })
        });
        Some([Some((link, Wrench { linear, angular })), on_parent])
    }

    /// Each joint's spring, servo and limits.
    fn add_joints(&mut self) {
        let Simulation { figure, state, ticks, .. } = self.simulation;
        let targets: Vec<f64> = state.commands[..state.q.len()].iter().map(|command| command.target).collect();
        let mut errors = vec![0.0; targets.len()];
        if *ticks > 0 {
            figure.mechanism.velocity_between(&state.q, &targets, 1.0, &mut errors);
        }
        for (dof, freedom) in figure.freedoms.iter().enumerate() {
            let drive = freedom.drive(state.time);
            let Some(row) = self.joint_row(dof, 1.0).filter(|_| drive != Drive::Imposed) else { continue };
            let (position, speed) = (state.q[dof], state.v[dof]);
            if freedom.spring > 0.0 || freedom.drag > 0.0 {
                let (stiffness, damping) = (freedom.spring, freedom.drag);
                let force = stiffness * (figure.start[dof] - position) - damping * speed;
                self.springs.push(Spring { row, force, speed, stiffness, damping, strength: f64::INFINITY });
            }
            if drive == Drive::Motor {
                // No command has been given before the first tick.
                let first = Command { stiffness: freedom.stiffness, damping: freedom.damping, ..Command::default() };
                let command = if *ticks > 0 { state.commands[dof] } else { first };
                let Command { stiffness, damping, .. } = command;
                let speed = speed - command.speed;
                let force = command.force + stiffness * errors[dof] - damping * speed;
                self.springs.push(Spring { row, force, speed, stiffness, damping, strength: freedom.strength });
            }
            if let Some((low, high)) = freedom.limits
                && let Some(opposite) = self.joint_row(dof, -1.0)
            {
                self.add_gap(row, position - low, speed);
                self.add_gap(opposite, high - position, -speed);
            }
        }
    }

    fn add_muscles_and_tethers(&mut self) {
        let Simulation { figure, state, .. } = self.simulation;
        for (index, muscle) in figure.muscles.iter().enumerate() {
            let (ends, direction, law) = state.muscle(figure, index, 0.0);
            let row = [(0, -direction), (1, direction)]
                .map(|(end, direction)| Some(self.force_at(muscle.ends[end].link, ends[end], direction)));
            let speed = self.speed(&row);
            let Command { stiffness, damping, .. } = state.commands[state.q.len() + index];
            self.springs.push(Spring {
                row,
                force: law.at(speed),
                speed,
                stiffness,
                damping,
                strength: muscle.strength,
            });
        }
        for (index, tether) in figure.tethers.iter().enumerate() {
            let point = tether.site.place(&state.kinematics);
            let (up, distance) = (state.anchor(index)[1] - point).normalize_and_length();
            // The anchor is taken to move as the site does.
            if let Some(length) = tether.string {
                self.add_gap([Some(self.force_at(tether.site.link, point, up)), None], length - distance, 0.0);
            } else {
                for direction in DVec3::AXES {
                    let row = [Some(self.force_at(tether.site.link, point, direction)), None];
                    self.stops.push(Stop::brake(row, 0.0, f64::INFINITY));
                }
            }
        }
    }

    /// Those of the last step, with their impulses, and those that the tick may make.
    fn add_contacts(&mut self) {
        let Simulation { figure, state, contacts, .. } = self.simulation;
        let step = self.seconds / self.simulation.steps_in(self.seconds);
        let up = -figure.gravity.normalize_or_zero();
        let mut ahead = contacts.clone();
        ahead.find(figure, &state.kinematics, FORESIGHT * self.seconds);
        for patch in ahead.list.chunk_by(|a, b| (a.link, a.neighbor) == (b.link, b.neighbor)) {
            let is_ground =
                !contacts.neighbors.gives_way(patch[0].neighbor) || patch[0].normal.dot(up) > Footprint::LEVEL;
            if is_ground {
                patch.iter().for_each(|contact| self.add_support(contact, step));
            } else {
                self.add_passenger(patch, step);
            }
        }
        let mut own = Vec::new();
        self_contact::find(figure, &state.kinematics, self.seconds, &mut own);
        for contact in own {
            let row = [(0, contact.normal), (1, -contact.normal)]
                .map(|(side, normal)| Some(self.force_at(contact.links[side], contact.point, normal)));
            self.add_gap(row, contact.gap, self.speed(&row));
        }
    }

    /// A contact with what a link stands on. Its friction is bounded by the pressure of the last `step`.
    fn add_support(&mut self, contact: &Contact, step: f64) {
        let theirs = self.simulation.contacts.neighbors.velocity_at(contact.neighbor, contact.point);
        let velocity = self.simulation.state.kinematics.velocity_at(contact.link, contact.point) - theirs;
        let (first, second) = contact.normal.any_orthonormal_pair();
        let [normal, rows @ ..] = [contact.normal, first, second]
            .map(|direction| [Some(self.force_at(contact.link, contact.point, direction)), None]);
        self.add_gap(normal, contact.gap, velocity.dot(contact.normal));
        let most = contact.grip.sideways * contact.impulse.dot(contact.normal) / step;
        for (row, direction) in rows.into_iter().zip([first, second]).filter(|_| most > 0.0) {
            self.stops.push(Stop::brake(row, velocity.dot(direction), most));
        }
    }

    /// The contacts of a link with a body that can be pushed. One that lies on it is taken to be part of it. Its force of the
    /// last `step` would not do: that includes its inertia, and fed back a tick late, a heavy body's grows.
    fn add_passenger(&mut self, patch: &[Contact], step: f64) {
        let Simulation { figure, contacts, .. } = self.simulation;
        let link = patch[0].link;
        let body = &contacts.neighbors.list[patch[0].neighbor].solid;
        let force = patch.iter().map(|contact| contact.impulse).sum::<DVec3>() / step;
        let weight = figure.gravity / body.inverse_mass;
        let is_carried = force.normalize_or_zero().dot(weight) > Footprint::LEVEL * weight.length()
            && body.footprint.is_none()
            && body.membership.is_none();
        if is_carried {
            let inertia = Inertia::new(body.inverse_mass.recip(), body.center - self.laden.origin, DMat3::ZERO);
            for carrier in std::iter::successors(Some(link), |&link| figure.mechanism.links()[link].parent) {
                self.laden.composites[carrier] += inertia;
            }
        }
        if is_carried && force.length() < BURDENED * weight.length() {
            self.load(link, body.center, weight);
        } else {
            patch.iter().for_each(|contact| self.load(link, contact.point, contact.impulse / step));
        }
    }

    /// The columns of `L⁻¹ D^-½`, where the mass matrix is `Lᵀ D L`, as motions of the links. Imposed joints have none.
    fn modes(&self) -> Vec<Vec<Twist>> {
        let Simulation { figure, state, .. } = self.simulation;
        let mechanism = &figure.mechanism;
        let is_imposed = |dof: usize| figure.freedoms[dof].drive(state.time) == Drive::Imposed;
        let dofs = 0..figure.freedoms.len();
        let held: Vec<f64> = dofs.clone().map(|dof| if is_imposed(dof) { f64::INFINITY } else { 0.0 }).collect();
        let mut mass = MassMatrix::new(mechanism);
        mass.update(mechanism, &self.laden);
        mass.factorize(mechanism, &held);
        let mut at = self.laden.clone();
        let mode = |dof: usize| {
            let mut speeds = vec![0.0; held.len()];
            speeds[dof] = 1.0;
            mass.unwhiten(mechanism, &mut speeds);
            at.set_velocity(mechanism, &speeds);
            let twist = |(link, member): (usize, &Member)| Twist {
                linear: at.velocity_at(link, member.placement.position),
                angular: at.velocities[link].angular,
            };
            self.members.iter().enumerate().map(twist).collect()
        };
        dofs.filter(|&dof| !is_imposed(dof)).map(mode).collect()
    }
}
