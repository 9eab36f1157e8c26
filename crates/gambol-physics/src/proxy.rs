//! Keeps the linkages that grains and jelly push where those have left them, from one step to the next.
//!
//! The linkage's owner gets a step's push as one steady force, perhaps a tick late, and so moves it a little otherwise. A
//! light plate on a spring lags by half a tick's travel. Were it put there for the next step, a stiff contact would turn
//! that overlap into a blow, and the blow into a greater lag. So the soft bodies touch a proxy, as a hand does in haptic
//! rendering: it never jumps, its springs pull from where it is, and it is eased towards the real thing. At rest they agree.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::creep::JUMP_SPEED;
use crate::linkage::{Linkage, LinkageMotion, Member, MemberId, Wrench};
use crate::{Placement, Scenery, Twist};

/// The share of its lead that a proxy gives up in a step. A free joint under a heavy load would overshoot above a third.
const EASING: f64 = 0.25;
/// A lead of over this many steps' travel is a jump of the real member, which its proxy takes too.
const LONGEST_LEAD: f64 = 4.0;
/// The steps that a proxy outlasts the last touch. By then its lead has been eased to under a thousandth.
const LIFETIME: u32 = 24;
/// The share of a proxy's extra speed that it keeps for the next step. The loss clears what the prediction gets wrong.
const KEPT_SPEED: f64 = 0.95;
/// The parts of a step in which the real linkage's answer to a late push is predicted: those of a figure at its usual rate.
const PREDICTION_STEPS: u32 = 8;

/// A member lags its proxy by half a step's travel, or one and a half if it is pushed late. This many is more than either.
const LONGEST_LAG: f64 = 2.0;
/// Metres beyond that at which a load is seen to hover or to sink.
const ASTRAY: f64 = 0.02;
/// The seconds in all for which that is put up with. A hard landing takes less.
const PATIENCE: f64 = 0.25;

/// What one solver remembers of the linkages that it has touched.
#[derive(Clone, Debug, Default)]
pub struct Proxies {
    members: BTreeMap<MemberId, Proxy>,
    /// The seconds for which each member has been astray from its proxy, under a load.
    astray: BTreeMap<MemberId, f64>,
}

#[derive(Clone, Copy, Debug)]
struct Proxy {
    placement: Placement,
    /// How much faster it moves than the real member will, if that gets its pushes a tick late.
    extra_speed: Twist,
    /// Whether a push of the step before was still on its way during the last step.
    was_late: bool,
    /// Steps since its linkage was touched.
    age: u32,
}

impl Proxy {
    /// Whether it starts a step further from the real member than lagging can explain. It ends the step at `next`.
    fn is_astray(&self, member: &Member, next: Placement, seconds: f64) -> bool {
        let stride = self.placement.position.distance(next.position).min(member.twist.linear.length() * seconds);
        self.placement.position.distance(member.placement.position) > ASTRAY + LONGEST_LAG * stride
    }
}

impl Proxies {
    /// The members that have not kept with their proxies, and so with their loads.
    pub fn strays(&self) -> impl Iterator<Item = MemberId> + '_ {
        self.astray.iter().filter(|&(_, &seconds)| seconds > PATIENCE).map(|(&member, _)| member)
    }

    /// Puts the proxies in place of the real solids. This must come before anything else is done to the scenery. `pending`
    /// holds the pushes of the last step that their owners are only now getting.
    pub fn apply(&self, scenery: &mut Scenery, pending: &BTreeMap<MemberId, Wrench>) {
        if self.members.is_empty() {
            return;
        }
        let seconds = scenery.seconds();
        let mut solids = scenery.solids().to_vec();
        let mut motions = Vec::new();
        for solid in &mut solids {
            let Some(membership) = &solid.membership else { continue };
            let linkage = &membership.linkage;
            let member = &linkage.members()[membership.member];
            if !self.members.contains_key(&member.id) {
                continue;
            }
            if !motions.iter().any(|motion: &LinkageMotion| Arc::ptr_eq(motion.linkage(), linkage)) {
                motions.push(self.motion_of(linkage, pending, seconds));
            }
            let lead = self.lead(member, seconds);
            let moved = member.placement.advanced(lead, 1.0);
            // The solid's twist is about its own origin, and the member's about its centre of mass.
            let twist = member.twist + lead * (-EASING / seconds);
            solid.placement = moved * member.placement.inverse() * solid.placement;
            solid.center = moved.position;
            solid.twist = Twist { linear: twist.at(solid.placement.position - solid.center), ..twist };
        }
        *scenery = Scenery::new(solids, seconds);
        motions.into_iter().for_each(|motion| scenery.add_linkage(motion));
    }

    /// The shift and the turn from a real member to its proxy.
    fn lead(&self, member: &Member, seconds: f64) -> Twist {
        let longest = LONGEST_LEAD * seconds * (JUMP_SPEED + member.twist.linear.length());
        let lead = self.members.get(&member.id).map(|proxy| member.placement.twist_to(&proxy.placement, 1.0));
        lead.filter(|lead| lead.linear.length() < longest).unwrap_or_default()
    }

    fn motion_of(&self, linkage: &Arc<Linkage>, pending: &BTreeMap<MemberId, Wrench>, seconds: f64) -> LinkageMotion {
        let is_late = is_pending(linkage, pending);
        let gained = |member: &Member| {
            let late = self.members.get(&member.id).filter(|proxy| is_late || proxy.was_late);
            late.map(|proxy| proxy.extra_speed).unwrap_or_default()
        };
        let leads = linkage.members().iter().map(|member| self.lead(member, seconds)).collect();
        let gained = linkage.members().iter().map(gained).collect();
        LinkageMotion::new(linkage.clone()).displaced(leads, gained, EASING, seconds)
    }

    /// Notes where a step has taken the linkages. `pending` is as it was before the step.
    pub fn record(&mut self, scenery: &Scenery, pending: &BTreeMap<MemberId, Wrench>) {
        let earlier = std::mem::take(&mut self.members);
        for (motion, is_touched) in scenery.linkages() {
            let linkage = motion.linkage();
            let youngest = linkage.members().iter().filter_map(|member| Some(earlier.get(&member.id)?.age)).min();
            let age = if is_touched { 0 } else { youngest.map_or(LIFETIME, |age| age + 1) };
            if age >= LIFETIME {
                continue;
            }
            let real = predicted(linkage, pending, scenery.seconds());
            let was_late = is_pending(linkage, pending);
            for (index, member) in linkage.members().iter().enumerate() {
                let placement = motion.placement(index, scenery.seconds());
                let extra_speed = (motion.gained()[index] + real.gained()[index] * -1.0) * KEPT_SPEED;
                if is_touched
                    && earlier
                        .get(&member.id)
                        .is_some_and(|proxy| proxy.is_astray(member, placement, scenery.seconds()))
                {
                    *self.astray.entry(member.id).or_default() += scenery.seconds();
                }
                self.members.insert(member.id, Proxy { placement, extra_speed, was_late, age });
            }
        }
    }
}

fn is_pending(linkage: &Linkage, pending: &BTreeMap<MemberId, Wrench>) -> bool {
    linkage.members().iter().any(|member| pending.contains_key(&member.id))
}

/// What the real linkage does in a step, under the pushes that it gets late. This is Smith's predictor for a dead time.
fn predicted(linkage: &Arc<Linkage>, pending: &BTreeMap<MemberId, Wrench>, seconds: f64) -> LinkageMotion {
    let share = f64::from(PREDICTION_STEPS).recip();
    let mut motion = LinkageMotion::new(linkage.clone());
    for _ in 0..PREDICTION_STEPS {
        for (index, member) in linkage.members().iter().enumerate() {
            if let Some(push) = pending.get(&member.id) {
                motion.push(index, push.scaled(share));
            }
        }
        motion.begin(seconds * share);
        motion.settle();
        motion.advance();
    }
    motion
}
