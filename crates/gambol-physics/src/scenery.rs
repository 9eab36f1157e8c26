//! The solids around a soft body during one step, seen from each point as a few moving planes.
//!
//! A plane stays between its point and a convex solid however fast either moves, so nothing tunnels. A solid that
//! can be pushed gives way within the step, and the push is handed back for its own solver to apply.

use std::sync::Arc;

use glam::{DQuat, DVec3};

use crate::collision::{Box3, Tree};
use crate::linkage::{LinkageMotion, Wrench};
use crate::solid::{Footprint, Solid};
use crate::{Placement, Twist};

/// A load of up to this many times a body's weight is steady. Whatever is more is a blow.
const STEADY_LOAD: f64 = 2.0;
/// A ball lies on the ground if the gap between them is under this share of its radius.
const LYING_GAP: f64 = 0.05;

/// The plane that touches a solid where it is nearest to some point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Support {
    pub solid: usize,
    pub normal: DVec3,
    pub velocity: DVec3,
    /// Where it would have touched at the start of the step.
    origin: DVec3,
    /// Whether a push here goes through the solid into the ground that it stands on. It then does not give way, or a
    /// heavy soft body would sink into a light one: this is shock propagation.
    is_firm: bool,
}

/// All that a step did to one rigid body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reaction {
    pub impulse: DVec3,
    /// About its centre of mass.
    pub angular_impulse: DVec3,
    /// A further impulse, which is to be spread over the step as its weight is.
    pub pressure: Wrench,
    /// What that and its weight together add to its motion, or what has held it up so far.
    sinking: Twist,
    /// What holds it up adds this to its motion in a whole step.
    lift: Twist,
    /// How far from its place it started the step.
    offset: Twist,
    shift: DVec3,
    turn: DVec3,
}

/// What weighs on a rigid body, and what it stands on.
#[derive(Clone, Debug, Default)]
pub struct Stance {
    /// The impulse of its weight and of what it carries during the step, as far as its solids' velocity leaves that out.
    /// Cloth under it must bear this, or it would sink in every step.
    pub burden: Wrench,
    pub footprint: Option<Arc<Footprint>>,
}

/// A solid that cloth is fastened to.
#[derive(Clone, Copy, Debug)]
pub struct Holder(usize);

pub struct Scenery {
    solids: Vec<Solid>,
    /// How many of them can be touched. The rest only hold things.
    tangible: usize,
    /// Of the space that each solid sweeps.
    tree: Tree<Box3>,
    speeds: Vec<f64>,
    seconds: f64,
    /// By rigid body.
    reactions: Vec<Reaction>,
    /// One solid of each body that has been pushed.
    pushed: Vec<usize>,
    /// The linkages that have been pushed.
    linkages: Vec<LinkageMotion>,
    /// By rigid body, its linkage among those, and its place in that.
    members: Vec<Option<(usize, usize)>>,
    /// By rigid body; may be empty.
    stances: Vec<Stance>,
    /// By rigid body, whether anything has pressed on it.
    touched: Vec<bool>,
    /// By solid, how its surface runs along itself to undo creep; may be empty.
    belts: Vec<Twist>,
    /// How long the solids have moved, for the lever arms of pushes. It stays 0 for points that are taken at the start.
    elapsed: f64,
}

impl Scenery {
    /// Solids as they are at the start of a step of `seconds`.
    pub fn new(solids: Vec<Solid>, seconds: f64) -> Self {
        let speeds: Vec<f64> = solids.iter().map(Solid::top_speed).collect();
        let swept = |(solid, speed): (&Solid, &f64)| solid.bounds().inflated(speed * seconds);
        let tree = Tree::of_boxes(&solids.iter().zip(&speeds).map(swept).collect::<Vec<_>>());
        let bodies = solids.iter().filter_map(|solid| solid.body).max().map_or(0, |last| last + 1);
        Self {
            tangible: solids.len(),
            solids,
            tree,
            speeds,
            seconds,
            reactions: vec![Reaction::default(); bodies],
            pushed: Vec::new(),
            linkages: Vec::new(),
            members: vec![None; bodies],
            stances: Vec::new(),
            touched: vec![false; bodies],
            belts: Vec::new(),
            elapsed: 0.0,
        }
    }

    /// Says how each rigid body stands, which only cloth that is pinched needs to know.
    pub fn set_stances(&mut self, stances: Vec<Stance>) {
        self.stances = stances;
    }

    pub(crate) fn set_belts(&mut self, belts: impl Iterator<Item = (usize, Twist)>) {
        for (solid, motion) in belts {
            self.belts.resize(self.tangible, Twist::default());
            self.belts[solid] = motion;
        }
    }

    /// The velocity of a solid's belt at a point of its surface. It lies across the `normal`.
    #[inline]
    pub(crate) fn belt_velocity(&self, solid: usize, point: DVec3, normal: DVec3) -> DVec3 {
        let Some(belt) = self.belts.get(solid) else { return DVec3::ZERO };
        let solid = &self.solids[solid];
        belt.at(self.arm(solid, point) + solid.center - solid.placement.position).reject_from_normalized(normal)
    }

    /// Gives a free body impulses that are not handed back to its solver: one at once, and one spread over the step.
    pub(crate) fn hold(&mut self, body: usize, at_once: Wrench, spread: Wrench) {
        let solids = self.solids.iter_mut().enumerate();
        for (index, solid) in solids.filter(|(_, solid)| solid.body == Some(body) && solid.membership.is_none()) {
            solid.kick(at_once);
            let lift = solid.response(spread);
            if self.reactions[body] == Reaction::default() && lift != Twist::default() {
                self.reactions[body].lift = lift;
                self.pushed.push(index);
            }
        }
    }

    /// Has a free body that is held start the step `offset` from its place, and come back to that by the end.
    pub(crate) fn ease_in(&mut self, body: usize, offset: Twist) {
        let reaction = &mut self.reactions[body];
        if reaction.lift != Twist::default() {
            reaction.offset = offset;
            reaction.shift = offset.linear;
            reaction.turn = offset.angular;
            reaction.sinking = Twist { linear: -offset.linear / self.seconds, angular: -offset.angular / self.seconds };
        }
    }

    /// Says how far into the step the points are that will be asked about. A small solid soon moves by more than its size.
    pub(crate) fn set_elapsed(&mut self, seconds: f64) {
        self.elapsed = seconds;
    }

    /// From where a solid's centre of mass has come to, to a point.
    #[inline]
    fn arm(&self, solid: &Solid, point: DVec3) -> DVec3 {
        if self.elapsed == 0.0 {
            return point - solid.center;
        }
        point - solid.center - solid.twist.at(solid.center - solid.placement.position) * self.elapsed
    }

    pub(crate) fn was_touched(&self, body: usize) -> bool {
        self.touched[body]
    }

    /// Where the step has taken a solid, with all that it gave to pushes.
    pub(crate) fn final_placement(&self, solid: usize) -> Placement {
        let Reaction { shift, turn, .. } = self.reaction_on(solid);
        self.moved(solid, shift, turn)
    }

    /// Where the same motion would have taken a solid from its own place, had it not been eased in.
    pub(crate) fn final_placement_from_place(&self, solid: usize) -> Placement {
        let Reaction { shift, turn, offset, .. } = self.reaction_on(solid);
        self.moved(solid, shift - offset.linear, turn - offset.angular)
    }

    fn reaction_on(&self, solid: usize) -> Reaction {
        self.solids[solid].body.map(|body| self.reactions[body]).unwrap_or_default()
    }

    fn moved(&self, solid: usize, shift: DVec3, turn: DVec3) -> Placement {
        let solid = &self.solids[solid];
        let unpushed = solid.placement.advanced(solid.twist, self.seconds);
        Placement {
            position: unpushed.position + shift + turn.cross(solid.placement.position - solid.center),
            rotation: DQuat::from_scaled_axis(turn) * unpushed.rotation,
        }
    }

    fn stance(&self, support: &Support) -> Option<&Stance> {
        self.stances.get(self.solids[support.solid].body?)
    }

    /// What its burden would add to the motion of a solid's centre of mass in the step.
    pub(crate) fn fall(&self, support: &Support) -> Twist {
        self.stance(support).map_or(Twist::default(), |stance| self.solids[support.solid].response(stance.burden))
    }

    /// The same plane, but firm if a load on it goes through its solid into the ground.
    pub(crate) fn grounded(&self, support: Support) -> Support {
        let footprint = self.stance(&support).and_then(|stance| stance.footprint.as_ref());
        Support { is_firm: footprint.is_some_and(|it| it.bears(support.origin, support.normal)), ..support }
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    pub fn solids(&self) -> &[Solid] {
        &self.solids[..self.tangible]
    }

    /// Adds a solid that is not touched, but can be pulled by what is fastened to it.
    pub fn add_holder(&mut self, solid: Solid) -> Holder {
        let bodies = solid.body.map_or(0, |body| body + 1).max(self.reactions.len());
        self.reactions.resize(bodies, Reaction::default());
        self.members.resize(bodies, None);
        self.touched.resize(bodies, false);
        self.solids.push(solid);
        Holder(self.solids.len() - 1)
    }

    /// For a body that holds something: the impulse and the angular impulse that, given at the start of the step, take
    /// it to where it has been pulled. The rest of its reaction belongs at the end. Given all at once, a stiff pull
    /// would overshoot and grow.
    pub fn early_reaction(&self, body: usize) -> Option<[DVec3; 2]> {
        let solid = self.solids[self.tangible..].iter().find(|solid| solid.body == Some(body))?;
        let Reaction { shift, turn, .. } = self.reactions[body];
        let early = [shift / solid.inverse_mass, solid.inverse_inertia.inverse() * turn].map(|it| it / self.seconds);
        early.iter().all(|part| part.is_finite()).then_some(early)
    }

    pub(crate) fn holder(&self, holder: Holder) -> &Solid {
        &self.solids[holder.0]
    }

    /// Draws a point, of some inverse mass, and a holder together in a substep. `anchor` is where the holder would have
    /// the point if nothing had pushed it.
    pub(crate) fn fasten(&mut self, holder: Holder, anchor: DVec3, point: &mut DVec3, inverse_mass: f64, step: f64) {
        let zero = DVec3::ZERO;
        let support = Support { solid: holder.0, normal: zero, velocity: zero, origin: anchor, is_firm: false };
        let shift = anchor + self.given(&support, anchor) - *point;
        let mass = 1.0 / (inverse_mass + self.inverse_mass(&support, anchor, shift.normalize_or_zero()));
        *point += shift * (mass * inverse_mass);
        self.push(&support, anchor, shift * (-mass / step), step);
    }

    /// Each body that was pushed, and how.
    pub fn reactions(&self) -> impl Iterator<Item = (usize, Reaction)> + '_ {
        let is_felt = |it: &Reaction| [it.impulse, it.angular_impulse, it.pressure.linear] != [DVec3::ZERO; 3];
        self.reactions.iter().copied().enumerate().filter(move |(_, reaction)| is_felt(reaction))
    }

    /// Whether a body that was pushed gave way as part of a linkage.
    pub fn is_linked(&self, body: usize) -> bool {
        self.members[body].is_some()
    }

    /// The space that a solid sweeps in the step.
    pub(crate) fn swept_bounds(&self, solid: usize) -> Box3 {
        self.solids[solid].bounds().inflated(self.speeds[solid] * self.seconds)
    }

    /// Visits the planes that a point could come to, if it goes no further than `reach`.
    pub(crate) fn for_each_near(&self, point: DVec3, reach: f64, mut visit: impl FnMut(Support)) {
        let around = Box3::ball(point, reach);
        let mut try_solid = |solid: usize| {
            if let Some(support) = self.support(solid, point, 0.0, reach + self.speeds[solid] * self.seconds) {
                visit(support);
            }
        };
        self.tree.for_each(|bounds| bounds.overlaps(&around), &mut try_solid);
    }

    /// Visits the solids that may come into a box during the step.
    pub(crate) fn for_each_solid_in(&self, around: &Box3, visit: impl FnMut(usize)) {
        self.tree.for_each(|bounds| bounds.overlaps(around), visit);
    }

    /// The plane with some outward `normal` on a ball within a solid. Its velocity is only that of a change of shape.
    /// A ball or a rod has no footprint, but if it `is_light` it is firm too where it is pressed against the ground.
    pub(crate) fn ridge_support(
        &self,
        solid: usize,
        center: DVec3,
        radius: f64,
        normal: DVec3,
        is_light: bool,
    ) -> Support {
        let own = &self.solids[solid];
        let origin = center + normal * radius;
        let mut is_firm = own.footprint.as_ref().is_some_and(|it| it.bears(origin, normal));
        if is_light && radius > 0.0 && own.membership.is_none() {
            self.for_each_near(center, (1.0 + LYING_GAP) * radius, |ground| {
                is_firm |= !self.gives_way(&ground)
                    && ground.solid != solid
                    && ground.normal.dot(normal) > Footprint::LEVEL
                    && self.gap(&ground, center, 0.0) < (1.0 + LYING_GAP) * radius;
            });
        }
        Support { solid, normal, velocity: own.deformation_velocity(origin), origin, is_firm }
    }

    pub(crate) fn support(&self, solid: usize, point: DVec3, time: f64, reach: f64) -> Option<Support> {
        let mut touch = self.solids[solid].touch_after(time, point, reach)?;
        touch.velocity += self.belt_velocity(solid, point - touch.normal * touch.distance, touch.normal);
        let origin = point - touch.normal * touch.distance - touch.velocity * time;
        let is_firm = self.solids[solid].footprint.as_ref().is_some_and(|it| it.bears(origin, touch.normal));
        Some(Support { solid, normal: touch.normal, velocity: touch.velocity, origin, is_firm })
    }

    /// Takes the plane afresh if a point in front of it has moved more than `tolerance` along it.
    #[inline]
    pub(crate) fn refresh(&self, support: &mut Support, point: DVec3, time: f64, tolerance: f64) {
        // Planes are kept for the solid as it would have moved unpushed. A ball that a net has stopped would be through it.
        let point = point - self.given(support, point);
        let offset = point - support.origin - support.velocity * time;
        let height = offset.dot(support.normal);
        if offset.length_squared() - height * height > tolerance * tolerance && height > -tolerance {
            let fresh = self.support(support.solid, point, time, f64::INFINITY);
            // A point that has sunk past a thin surface must not be pushed on out of its far side.
            *support = fresh.filter(|fresh| height > 0.0 || fresh.normal.dot(support.normal) > 0.0).unwrap_or(*support);
        }
    }

    /// Takes the plane afresh where a point has come to, if that is more than `tolerance` along it and outside the solid.
    pub(crate) fn retake(&self, support: &mut Support, point: DVec3, time: f64, tolerance: f64) {
        let point = point - self.given(support, point);
        let offset = point - support.origin - support.velocity * time;
        if offset.reject_from_normalized(support.normal).length_squared() > tolerance * tolerance
            && let Some(fresh) = self.support(support.solid, point, time, f64::INFINITY)
            && fresh.normal.dot(point - fresh.origin - fresh.velocity * time) > 0.0
            // The point may have gone round an edge, but not through to the far side.
            && fresh.normal.dot(support.normal) > -0.5
        {
            *support = fresh;
        }
    }

    /// How far a point is in front of a plane, `time` into the step.
    #[inline]
    pub(crate) fn gap(&self, support: &Support, point: DVec3, time: f64) -> f64 {
        support.normal.dot(point - support.origin - support.velocity * time - self.given(support, point))
    }

    /// How far pushing has moved the solid at a point.
    #[inline]
    pub(crate) fn given(&self, support: &Support, point: DVec3) -> DVec3 {
        self.yielding(support)
            .map_or(DVec3::ZERO, |(solid, pushed)| pushed.shift + pushed.turn.cross(self.arm(solid, point)))
    }

    /// The velocity of the solid at a point, with what pushing has added to it.
    #[inline]
    pub(crate) fn velocity(&self, support: &Support, point: DVec3) -> DVec3 {
        self.yielding(support).map_or(support.velocity, |(solid, pushed)| {
            let arm = self.arm(solid, point);
            if solid.membership.is_some() {
                let member = solid.body.and_then(|body| self.members[body]);
                let gained = member.map(|(linkage, member)| self.linkages[linkage].gained()[member]);
                return support.velocity + gained.unwrap_or_default().at(arm);
            }
            let spin = solid.inverse_inertia * pushed.angular_impulse;
            let sinking = pushed.sinking.at(arm);
            support.velocity + pushed.impulse * solid.inverse_mass + spin.cross(arm) + sinking
        })
    }

    /// The inverse of the mass that the solid seems to have, pushed at a point in a direction.
    #[inline]
    pub(crate) fn inverse_mass(&self, support: &Support, point: DVec3, direction: DVec3) -> f64 {
        self.yielding(support).map_or(0.0, |(solid, _)| solid.mobility(point, direction))
    }

    /// Gives the solid an impulse, which has already had `elapsed` seconds to move it.
    #[inline]
    pub(crate) fn push(&mut self, support: &Support, point: DVec3, impulse: DVec3, elapsed: f64) {
        let solid = &self.solids[support.solid];
        let Some(body) = solid.body.filter(|_| impulse != DVec3::ZERO) else { return };
        self.touched[body] = true;
        if solid.inverse_mass == 0.0 || support.is_firm {
            return;
        }
        let angular = self.arm(solid, point).cross(impulse);
        let pushed = &mut self.reactions[body];
        if let Some(membership) = &solid.membership {
            pushed.impulse += impulse;
            pushed.angular_impulse += angular;
            let linkage = LinkageMotion::place_in(&mut self.linkages, &membership.linkage);
            self.linkages[linkage].push(membership.member, Wrench { linear: impulse, angular });
            if self.members[body].is_none() {
                self.enrol(linkage);
            }
            return;
        }
        if *pushed == Reaction::default() {
            self.pushed.push(support.solid);
        }
        pushed.impulse += impulse;
        pushed.angular_impulse += angular;
        pushed.shift += impulse * (solid.inverse_mass * elapsed);
        pushed.turn += solid.inverse_inertia * angular * elapsed;
    }

    /// Gives a free body, at the start of the step, all that it bears through pinched cloth. If it `is_borne`, that
    /// holds it against its fall; if not, whatever it stands on is taken to bear the steady part.
    pub(crate) fn load(&mut self, support: &Support, impulse: Wrench, gravity: DVec3, is_borne: bool) {
        let solid = &self.solids[support.solid];
        let Some(body) = solid.body.filter(|_| self.gives_way(support) && impulse.linear != DVec3::ZERO) else {
            return;
        };
        self.touched[body] = true;
        let fall = self.fall(support);
        let weight = fall.linear.length().max(gravity.length() * self.seconds) / solid.inverse_mass;
        let steady = (STEADY_LOAD * weight / impulse.linear.length()).min(1.0);
        let pushed = &mut self.reactions[body];
        if *pushed == Reaction::default() {
            self.pushed.push(support.solid);
        }
        pushed.pressure = impulse.scaled(steady);
        pushed.impulse += impulse.linear - pushed.pressure.linear;
        pushed.angular_impulse += impulse.angular - pushed.pressure.angular;
        if is_borne {
            pushed.sinking = fall + solid.response(pushed.pressure);
        }
    }

    /// Stops the spin of a free body that has been pushed, with a moment of at most that push at an `arm` of some metres.
    pub(crate) fn resist_rolling(&mut self, solid: usize, arm: f64) {
        let solid = &self.solids[solid];
        let Some(pushed) = solid.body.map(|body| &mut self.reactions[body]) else { return };
        let spin = solid.twist.angular + solid.inverse_inertia * pushed.angular_impulse;
        let moment = solid.inverse_inertia.inverse() * -spin;
        if moment.is_finite() {
            pushed.angular_impulse += moment.clamp_length_max(arm * pushed.impulse.length());
        }
    }

    /// Has a linkage move from the start of the step, before anything has pushed it.
    pub(crate) fn add_linkage(&mut self, motion: LinkageMotion) {
        self.linkages.push(motion);
        self.enrol(self.linkages.len() - 1);
    }

    /// The linkages that have moved, each with whether anything has pressed on it.
    pub(crate) fn linkages(&self) -> impl Iterator<Item = (&LinkageMotion, bool)> {
        self.linkages.iter().enumerate().map(|(index, motion)| {
            let mut bodies = self.members.iter().zip(&self.touched);
            (motion, bodies.any(|(member, &is_touched)| is_touched && member.is_some_and(|it| it.0 == index)))
        })
    }

    /// Notes where every body of a linkage is.
    fn enrol(&mut self, linkage: usize) {
        for (body, other) in self.solids.iter().filter_map(|solid| solid.body.zip(solid.membership.as_ref())) {
            if Arc::ptr_eq(&other.linkage, self.linkages[linkage].linkage()) {
                self.members[body] = Some((linkage, other.member));
            }
        }
    }

    /// Lets the pushed solids move on.
    pub(crate) fn drift(&mut self, seconds: f64) {
        for linkage in &mut self.linkages {
            linkage.begin(seconds);
            linkage.settle();
            linkage.advance();
        }
        for (member, moved) in self.members.iter().zip(&mut self.reactions).filter(|_| !self.linkages.is_empty()) {
            if let Some((linkage, member)) = *member {
                let gained = self.linkages[linkage].gained()[member];
                moved.shift += gained.linear * seconds;
                moved.turn += gained.angular * seconds;
            }
        }
        for solid in self.pushed.iter().map(|&solid| &self.solids[solid]) {
            if let Some(pushed) = solid.body.map(|body| &mut self.reactions[body]) {
                pushed.sinking.linear += pushed.lift.linear * (seconds / self.seconds);
                pushed.sinking.angular += pushed.lift.angular * (seconds / self.seconds);
                pushed.shift += pushed.impulse * (solid.inverse_mass * seconds) + pushed.sinking.linear * seconds;
                pushed.turn += (solid.inverse_inertia * pushed.angular_impulse + pushed.sinking.angular) * seconds;
            }
        }
    }

    /// Whether a push at a plane moves its solid.
    pub(crate) fn gives_way(&self, support: &Support) -> bool {
        self.yielding(support).is_some()
    }

    #[inline]
    fn yielding(&self, support: &Support) -> Option<(&Solid, &Reaction)> {
        let solid = &self.solids[support.solid];
        Some((solid, &self.reactions[solid.body.filter(|_| solid.inverse_mass > 0.0 && !support.is_firm)?]))
    }
}
