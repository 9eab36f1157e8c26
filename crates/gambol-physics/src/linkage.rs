//! Jointed rigid bodies as another solver must see them: linearised for one tick.
//!
//! Met as a free body, a light deck gives way under a heavy figure although its joints hold it still, and the figure falls
//! through. Here a push moves all the members as their joints allow. The joints are eliminated exactly, through the
//! Cholesky factor of their Delassus matrix `J M⁻¹ Jᵀ`, or already by a figure's reduced coordinates. What holds only one
//! way or with limited force (a contact, a limit, a rope, a motor) is relaxed by projected Gauss-Seidel, in turn with the
//! contacts of whoever pushes. So are springs, each stepped by backward Euler.

use std::sync::{Arc, OnceLock};

use gambol_scene::numerics::BandMatrix;
use glam::{DMat3, DVec3};

use crate::{Placement, Twist};

/// The share of its own mobility that is left to a joint. Without it, rounding would jam a door that has two hinges.
const PLAY: f64 = 1e-5;
/// The share of its own mobility that rounding may leave to a joint in reduced coordinates.
const ROUNDING: f64 = 1e-12;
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

    pub fn scaled(self, factor: f64) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }

    pub(crate) fn lerp(self, other: Self, amount: f64) -> Self {
        Self { linear: self.linear.lerp(other.linear, amount), angular: self.angular.lerp(other.angular, amount) }
    }

    pub fn power(&self, twist: &Twist) -> f64 {
        self.linear.dot(twist.linear) + self.angular.dot(twist.angular)
    }
}

impl std::ops::AddAssign for Wrench {
    fn add_assign(&mut self, other: Self) {
        self.linear += other.linear;
        self.angular += other.angular;
    }
}

/// What a member is known by from tick to tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemberId {
    Body(usize),
    /// A link of a figure, by its node.
    Link(usize),
}

/// One rigid body of a linkage.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub id: MemberId,
    /// Its centre of mass, and how it is turned.
    pub placement: Placement,
    pub twist: Twist,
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
    /// If it keeps a gap from closing: the part of the slack that would close it in the tick.
    pub closing: Option<f64>,
    /// Its least and greatest force.
    pub bounds: [f64; 2],
}

impl Stop {
    /// Keeps a gap, which opens at `speed`, from closing within a tick of `seconds`.
    pub fn gap(row: Row, gap: f64, speed: f64, seconds: f64) -> Self {
        let closing = gap.max(0.0) / seconds;
        Self { row, slack: speed + closing, closing: Some(closing), bounds: [0.0, f64::INFINITY] }
    }

    /// Takes `slack` off the speed along a row, and holds it there, with a force of up to `most` either way.
    pub fn brake(row: Row, slack: f64, most: f64) -> Self {
        Self { row, slack, closing: None, bounds: [-most, most] }
    }
}

/// A spring and damper, or a servo. It is linear about its state at the start of the tick.
#[derive(Clone, Copy, Debug)]
pub struct Spring {
    pub row: Row,
    /// Along the row, at the start. It is not yet cut to the `strength`.
    pub force: f64,
    /// How fast it is being stretched, at the start.
    pub speed: f64,
    pub stiffness: f64,
    pub damping: f64,
    pub strength: f64,
}

/// How the joints let the members move.
#[derive(Debug)]
pub enum Joints {
    /// In maximal coordinates: what they forbid.
    Locks(Vec<Lock>),
    /// In reduced coordinates: what they allow, as motions of all the members that are orthonormal under the mass matrix.
    Modes(Vec<Vec<Twist>>),
}

#[derive(Debug)]
pub struct Linkage {
    members: Vec<Member>,
    joints: Joints,
    stops: Vec<Stop>,
    springs: Vec<Spring>,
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
    pub fn new(members: Vec<Member>, joints: Joints, stops: Vec<Stop>, springs: Vec<Spring>) -> Self {
        let responses = members.iter().map(|_| OnceLock::new()).collect();
        Self { members, joints, stops, springs, factor: OnceLock::new(), responses }
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    /// How the members would move for some impulses, were there no joints.
    fn add_free_motion(&self, twists: &mut [Twist], impulses: impl Iterator<Item = (usize, Wrench)>, scale: f64) {
        for (index, wrench) in impulses {
            let member = &self.members[index];
            twists[index].linear += wrench.linear * (member.inverse_mass * scale);
            twists[index].angular += member.inverse_inertia * wrench.angular * scale;
        }
    }

    fn factorize(&self, locks: &[Lock]) -> BandMatrix {
        let count = locks.len();
        let mut delassus = BandMatrix::new(count, count);
        let mut twists = vec![Twist::default(); self.members.len()];
        for (i, lock) in locks.iter().enumerate() {
            twists.fill(Twist::default());
            self.add_free_motion(&mut twists, lock.row.into_iter().flatten(), 1.0);
            for (j, other) in locks[..=i].iter().enumerate() {
                delassus.add(i, j, speed_along(&other.row, &twists));
            }
            delassus.add(i, i, PLAY * delassus.get(i, i) + lock.compliance);
        }
        delassus.factorize();
        delassus
    }

    /// How the members move for some impulses, as the joints allow and without the stops.
    fn respond(&self, impulses: impl Iterator<Item = (usize, Wrench)> + Clone) -> Vec<Twist> {
        let mut twists = vec![Twist::default(); self.members.len()];
        match &self.joints {
            Joints::Locks(locks) => {
                self.add_free_motion(&mut twists, impulses, 1.0);
                let mut multipliers: Vec<f64> = locks.iter().map(|lock| -speed_along(&lock.row, &twists)).collect();
                self.factor.get_or_init(|| self.factorize(locks)).solve(&mut multipliers);
                for (lock, multiplier) in locks.iter().zip(multipliers) {
                    self.add_free_motion(&mut twists, lock.row.into_iter().flatten(), multiplier);
                }
            }
            Joints::Modes(modes) => {
                for mode in modes {
                    let amplitude = impulses.clone().map(|(member, wrench)| wrench.power(&mode[member])).sum();
                    add_scaled(&mut twists, mode, amplitude);
                }
            }
        }
        twists
    }

    /// What a stop or a spring does to the members, before it has pushed.
    fn row_state(&self, row: &Row) -> RowState {
        let response = self.respond(row.iter().copied().flatten());
        let mobility = speed_along(row, &response);
        let mut free = vec![Twist::default(); self.members.len()];
        self.add_free_motion(&mut free, row.iter().copied().flatten(), 1.0);
        let play = match self.joints {
            Joints::Locks(_) => 10.0 * PLAY,
            Joints::Modes(_) => ROUNDING,
        };
        let is_needed = mobility > play * speed_along(row, &free);
        RowState { response, mass: if is_needed { mobility.recip() } else { 0.0 }, impulse: 0.0 }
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

/// A stop or a spring, with what it does to the members.
#[derive(Clone, Debug)]
struct RowState {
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
    /// How far each member is from where its velocity at the start would have taken it from its owner's place.
    leads: Vec<Twist>,
    /// A velocity that takes each member back towards its owner's place.
    easing: Vec<Twist>,
    stops: Vec<RowState>,
    /// Of each stop, allowing for the leads at the start.
    slacks: Vec<f64>,
    springs: Vec<RowState>,
    /// Of the present step.
    seconds: f64,
    /// Before the present step.
    elapsed: f64,
}

impl LinkageMotion {
    pub fn new(linkage: Arc<Linkage>) -> Self {
        let still = vec![Twist::default(); linkage.members.len()];
        let stops = linkage.stops.iter().map(|stop| linkage.row_state(&stop.row)).collect();
        let springs = linkage.springs.iter().map(|spring| linkage.row_state(&spring.row)).collect();
        let accelerations = linkage.respond(linkage.members.iter().map(|member| member.load).enumerate());
        let [gained, leads, easing] = [still.clone(), still.clone(), still];
        let slacks = linkage.stops.iter().map(|stop| stop.slack).collect();
        Self { linkage, gained, accelerations, leads, easing, stops, slacks, springs, seconds: 0.0, elapsed: 0.0 }
    }

    pub(crate) fn linkage(&self) -> &Arc<Linkage> {
        &self.linkage
    }

    /// With the members starting at `leads` from their owners' places, and faster by `gained`. They give up a `share` of
    /// those leads in the tick of `seconds`.
    pub(crate) fn displaced(mut self, leads: Vec<Twist>, gained: Vec<Twist>, share: f64, seconds: f64) -> Self {
        for (stop, slack) in self.linkage.stops.iter().zip(&mut self.slacks) {
            let Some(closing) = stop.closing else { continue };
            // The gap is measured from the lead. One that has closed opens again as slowly as the lead is given up.
            let lead = speed_along(&stop.row, &leads) / seconds;
            let left = closing + lead;
            *slack += left.max(share * left) - closing - share * lead;
        }
        let easing = leads.iter().map(|&lead| lead * (-share / seconds)).collect();
        Self { leads, gained, easing, ..self }
    }

    /// Where a member has come to, `seconds` into the tick.
    pub(crate) fn placement(&self, member: usize, seconds: f64) -> Placement {
        let Member { placement, twist, .. } = self.linkage.members[member];
        placement.advanced(twist * seconds + self.leads[member], 1.0)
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

    /// Starts a step of `seconds`: the loads act, and the stops and springs push as hard as they did in the last step.
    pub fn begin(&mut self, seconds: f64) {
        add_scaled(&mut self.gained, &self.accelerations, seconds);
        for stop in self.stops.iter_mut().chain(&mut self.springs).filter(|stop| stop.impulse != 0.0) {
            stop.impulse *= seconds / self.seconds;
            add_scaled(&mut self.gained, &stop.response, stop.impulse);
        }
        self.seconds = seconds;
    }

    /// Ends a step, by moving the members on. Only springs and proxies need that.
    pub(crate) fn advance(&mut self) {
        add_scaled(&mut self.leads, &self.gained, self.seconds);
        add_scaled(&mut self.leads, &self.easing, self.seconds);
        self.elapsed += self.seconds;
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
            let mut largest = self.relax_springs();
            for ((stop, state), slack) in self.linkage.stops.iter().zip(&mut self.stops).zip(&self.slacks) {
                let [least, most] = stop.bounds.map(|force| force * self.seconds);
                let error = slack + speed_along(&stop.row, &self.gained);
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

    /// One sweep over the springs, which gives the largest change of speed.
    fn relax_springs(&mut self) -> f64 {
        let step = self.seconds;
        let mut largest: f64 = 0.0;
        for (spring, state) in self.linkage.springs.iter().zip(&mut self.springs).filter(|it| it.1.mass > 0.0) {
            // Backward Euler: the force is that of the stretch and the speed at the end of the step.
            let stretch = spring.speed * (self.elapsed + step) + speed_along(&spring.row, &self.leads);
            let gained = speed_along(&spring.row, &self.gained) + speed_along(&spring.row, &self.easing);
            let resistance = spring.damping + step * spring.stiffness;
            let force = spring.force - spring.stiffness * stretch - resistance * gained;
            let wanted = state.impulse + (force * step - state.impulse) / (1.0 + step * resistance / state.mass);
            let most = spring.strength * step;
            let extra = wanted.max(-most).min(most) - state.impulse;
            add_scaled(&mut self.gained, &state.response, extra);
            state.impulse += extra;
            largest = largest.max(extra.abs() / state.mass);
        }
        largest
    }
}

fn speed_along(row: &Row, twists: &[Twist]) -> f64 {
    row.iter().flatten().map(|(member, wrench)| wrench.power(&twists[*member])).sum()
}

fn add_scaled(sums: &mut [Twist], twists: &[Twist], scale: f64) {
    for (sum, twist) in sums.iter_mut().zip(twists) {
        *sum = *sum + *twist * scale;
    }
}
