//! Jointed rigid bodies as another solver must see them: linearised for one tick.
//!
//! Met as a free body, a light deck gives way under a heavy figure although its joints hold it still, and the figure falls
//! through. Here a push moves all the members as their joints allow. The joints are eliminated exactly, through the
//! Cholesky factor of their Delassus matrix `J M⁻¹ Jᵀ`. What holds only one way or with limited force (a contact, a limit,
//! a rope, a motor) is relaxed by projected Gauss-Seidel, in turn with the contacts of whoever pushes.

use std::sync::{Arc, OnceLock};

use gambol_scene::numerics::BandMatrix;
use glam::{DMat3, DVec3};

use crate::Twist;

/// The share of its own mobility that is left to a joint. Without it, rounding would jam a door that has two hinges.
const PLAY: f64 = 1e-5;
/// The most sweeps over the stops at one time.
const SWEEPS: usize = 16;
/// Metres or radians a second under which a stop is satisfied.
const TOLERANCE: f64 = 1e-6;

/// A force or an impulse, with its moment about a member's centre of mass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wrench {
    pub linear: DVec3,
    pub angular: DVec3,
}

impl Wrench {
    pub fn at(arm: DVec3, linear: DVec3) -> Self {
        Self { linear, angular: arm.cross(linear) }
    }

    pub fn couple(angular: DVec3) -> Self {
        Self { linear: DVec3::ZERO, angular }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }

    pub(crate) fn lerp(self, other: Self, amount: f64) -> Self {
        Self { linear: self.linear.lerp(other.linear, amount), angular: self.angular.lerp(other.angular, amount) }
    }

    pub fn power(&self, twist: &Twist) -> f64 {
        self.linear.dot(twist.linear) + self.angular.dot(twist.angular)
    }
}

/// One rigid body of a linkage.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub inverse_mass: f64,
    /// About the centre of mass, in world axes.
    pub inverse_inertia: DMat3,
    /// Its weight, and all else that acts on it throughout the tick.
    pub load: Wrench,
}

/// A row of the Jacobian: what a unit of a constraint's impulse does to each of the one or two members that it joins.
pub type Row = [Option<(usize, Wrench)>; 2];

/// A constraint that holds both ways with any force.
#[derive(Clone, Copy, Debug)]
pub struct Lock {
    pub row: Row,
    /// The speed at which it gives for each unit of impulse. Only a spring has any.
    pub compliance: f64,
}

/// A constraint whose force is bounded.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub row: Row,
    /// The speed along the row that the members may lose before it acts.
    pub slack: f64,
    /// Its least and greatest force.
    pub bounds: [f64; 2],
}

#[derive(Debug)]
pub struct Linkage {
    members: Vec<Member>,
    locks: Vec<Lock>,
    stops: Vec<Stop>,
    /// The rest is worked out when first needed, as most linkages are not touched in most ticks.
    factor: OnceLock<BandMatrix>,
    /// For each member, how all move for a unit impulse on it along each axis, and then about each.
    responses: Vec<OnceLock<[Vec<Twist>; 6]>>,
}

/// A solid's place in a linkage.
#[derive(Clone, Debug)]
pub struct Membership {
    pub linkage: Arc<Linkage>,
    pub member: usize,
}

impl Linkage {
    pub fn new(members: Vec<Member>, locks: Vec<Lock>, stops: Vec<Stop>) -> Self {
        let responses = members.iter().map(|_| OnceLock::new()).collect();
        Self { members, locks, stops, factor: OnceLock::new(), responses }
    }

    /// How the members would move for some impulses, were there no joints.
    fn add_free_motion(&self, twists: &mut [Twist], impulses: impl Iterator<Item = (usize, Wrench)>, scale: f64) {
        for (index, wrench) in impulses {
            let member = &self.members[index];
            twists[index].linear += wrench.linear * (member.inverse_mass * scale);
            twists[index].angular += member.inverse_inertia * wrench.angular * scale;
        }
    }

    fn factorize(&self) -> BandMatrix {
        let count = self.locks.len();
        let mut delassus = BandMatrix::new(count, count);
        let mut twists = vec![Twist::default(); self.members.len()];
        for (i, lock) in self.locks.iter().enumerate() {
            twists.fill(Twist::default());
            self.add_free_motion(&mut twists, lock.row.into_iter().flatten(), 1.0);
            for (j, other) in self.locks[..=i].iter().enumerate() {
                delassus.add(i, j, speed_along(&other.row, &twists));
            }
            delassus.add(i, i, PLAY * delassus.get(i, i) + lock.compliance);
        }
        delassus.factorize();
        delassus
    }

    /// How the members move for some impulses, as the joints allow and without the stops.
    fn respond(&self, impulses: impl Iterator<Item = (usize, Wrench)>) -> Vec<Twist> {
        let mut twists = vec![Twist::default(); self.members.len()];
        self.add_free_motion(&mut twists, impulses, 1.0);
        let mut multipliers: Vec<f64> = self.locks.iter().map(|lock| -speed_along(&lock.row, &twists)).collect();
        self.factor.get_or_init(|| self.factorize()).solve(&mut multipliers);
        for (lock, multiplier) in self.locks.iter().zip(multipliers) {
            self.add_free_motion(&mut twists, lock.row.into_iter().flatten(), multiplier);
        }
        twists
    }

    /// The motion of every member for a unit of each part of an impulse on one, each with the size of that part.
    fn columns(&self, member: usize, impulse: Wrench) -> impl Iterator<Item = (&Vec<Twist>, f64)> {
        let columns = self.responses[member].get_or_init(|| {
            std::array::from_fn(|part| {
                let axis = DVec3::AXES[part % 3];
                let unit = if part < 3 { Wrench::at(DVec3::ZERO, axis) } else { Wrench::couple(axis) };
                self.respond([(member, unit)].into_iter())
            })
        });
        columns.iter().zip(impulse.linear.to_array().into_iter().chain(impulse.angular.to_array()))
    }
}

impl Membership {
    /// The change in the velocity of the point at `arm` from the centre of mass, for an impulse there.
    pub fn response(&self, arm: DVec3, impulse: DVec3) -> DVec3 {
        let columns = self.linkage.columns(self.member, Wrench::at(arm, impulse));
        columns.map(|(twists, size)| twists[self.member].at(arm) * size).sum()
    }
}

/// A stop, with what it does to the members.
#[derive(Clone, Debug)]
struct StopState {
    response: Vec<Twist>,
    /// The inverse of its mobility; zero if the joints already hold what it would.
    mass: f64,
    /// In the present step.
    impulse: f64,
}

/// What has become of a linkage since the start of the tick, as one solver has pushed it.
#[derive(Clone, Debug)]
pub struct LinkageMotion {
    linkage: Arc<Linkage>,
    /// The velocity that each member's centre of mass has gained.
    gained: Vec<Twist>,
    /// From their loads alone.
    accelerations: Vec<Twist>,
    stops: Vec<StopState>,
    seconds: f64,
}

impl LinkageMotion {
    pub fn new(linkage: Arc<Linkage>) -> Self {
        let still = vec![Twist::default(); linkage.members.len()];
        let state = |stop: &Stop| {
            let response = linkage.respond(stop.row.into_iter().flatten());
            let mobility = speed_along(&stop.row, &response);
            let mut free = still.clone();
            linkage.add_free_motion(&mut free, stop.row.into_iter().flatten(), 1.0);
            let is_needed = mobility > 10.0 * PLAY * speed_along(&stop.row, &free);
            StopState { response, mass: if is_needed { mobility.recip() } else { 0.0 }, impulse: 0.0 }
        };
        let stops = linkage.stops.iter().map(state).collect();
        let accelerations = linkage.respond(linkage.members.iter().map(|member| member.load).enumerate());
        Self { linkage, gained: still, accelerations, stops, seconds: 0.0 }
    }

    /// The place of a linkage's motion in a list, to which it is added if it is new.
    pub fn place_in(motions: &mut Vec<Self>, linkage: &Arc<Linkage>) -> usize {
        motions.iter().position(|motion| Arc::ptr_eq(&motion.linkage, linkage)).unwrap_or_else(|| {
            motions.push(Self::new(linkage.clone()));
            motions.len() - 1
        })
    }

    pub fn gained(&self) -> &[Twist] {
        &self.gained
    }

    /// Starts a step of `seconds`: the loads act, and the stops push as hard as they did in the last step.
    pub fn begin(&mut self, seconds: f64) {
        add_scaled(&mut self.gained, &self.accelerations, seconds);
        for stop in self.stops.iter_mut().filter(|stop| stop.impulse != 0.0) {
            stop.impulse *= seconds / self.seconds;
            add_scaled(&mut self.gained, &stop.response, stop.impulse);
        }
        self.seconds = seconds;
    }

    pub fn push(&mut self, member: usize, impulse: Wrench) {
        for (twists, size) in self.linkage.columns(member, impulse) {
            add_scaled(&mut self.gained, twists, size);
        }
    }

    /// Lets the stops answer the pushes so far, and gives the largest error of speed that they had.
    pub fn settle(&mut self) -> f64 {
        let mut worst: f64 = 0.0;
        for _ in 0..SWEEPS {
            let mut largest: f64 = 0.0;
            for (stop, state) in self.linkage.stops.iter().zip(&mut self.stops) {
                let [least, most] = stop.bounds.map(|force| force * self.seconds);
                let error = stop.slack + speed_along(&stop.row, &self.gained);
                let extra = (state.impulse - error * state.mass).max(least).min(most) - state.impulse;
                if extra != 0.0 {
                    add_scaled(&mut self.gained, &state.response, extra);
                    state.impulse += extra;
                    largest = largest.max(extra.abs() / state.mass);
                }
            }
            worst = worst.max(largest);
            if largest < TOLERANCE {
                break;
            }
        }
        worst
    }
}

fn speed_along(row: &Row, twists: &[Twist]) -> f64 {
    row.iter().flatten().map(|(member, wrench)| wrench.power(&twists[*member])).sum()
}

fn add_scaled(sums: &mut [Twist], twists: &[Twist], scale: f64) {
    for (sum, twist) in sums.iter_mut().zip(twists) {
        sum.linear += twist.linear * scale;
        sum.angular += twist.angular * scale;
    }
}
