//! The steady load that a solid bears from the grains and jelly on it, and that something else must be holding up.
//!
//! Met as a free body, a light tray gives way under a heavy load in every step, though a motor or the ground holds it.
//! The load then rattles on it, and friction cannot hold what is in the air. So whatever has been pressed downwards for a
//! while is taken to be held by the opposite force. This is a disturbance observer, fed forward.

use std::collections::BTreeMap;

use glam::DVec3;

use crate::creep::JUMP_SPEED;
use crate::linkage::Wrench;
use crate::solid::Solid;
use crate::{Placement, Scenery, Twist};

/// The share of its error that the estimate of a load loses in a step, times the solid's share in the mass of both.
/// Over 1, the two would swing.
const GAIN: f64 = 0.3;
/// The share by which the usual size of a push follows the last one.
const FOLLOWING: f64 = 0.25;
/// A push of up to this many times the usual size is sustained. Whatever is more is a blow.
const SUSTAINED: f64 = 3.0;
/// The cosine (60°) within which a push is downwards.
const DOWNWARDS: f64 = 0.5;
/// The share of the estimate that is forgotten in a step with no such push.
const FORGETTING: f64 = 0.1;
/// A load is dropped when it would move its solid by under this many metres a second in a step.
const IDLE_SPEED: f64 = 1e-6;

/// What one solver remembers of the bodies that it has weighed on.
#[derive(Clone, Debug, Default)]
pub struct Bearings {
    /// By rigid body.
    loads: BTreeMap<usize, Load>,
}

/// Its sizes are those of impulses in one step.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    steady: Wrench,
    usual: f64,
    /// The sustained part of the last push.
    sustained: Wrench,
    /// Where the last push should have left the body's first solid, and which way was down.
    expected: Option<(Placement, DVec3)>,
}

impl Bearings {
    /// Holds the bodies up, before a step. A body that `is_owed` its last sustained push has been published as if that
    /// had sent it flying.
    pub fn apply(&self, scenery: &mut Scenery, is_owed: impl Fn(usize, DVec3) -> bool) {
        for (&body, load) in &self.loads {
            // The steady part will not move it. The rest may or may not, and half of that is stable either way.
            let unfelt = if is_owed(body, load.sustained.linear) {
                load.steady.lerp(load.sustained, 0.5)
            } else {
                Wrench::default()
            };
            scenery.hold(body, unfelt.scaled(-1.0), load.steady.scaled(-1.0));
            // A stiff contact would turn the least jump in the solid's height into a blow, and chatter.
            if let Some((expected, down)) = load.expected
                && let Some((_, solid)) = first_solid(scenery, body)
            {
                let error = solid.placement.twist_to(&expected, 1.0);
                let offset = Twist {
                    linear: error.at(solid.center - solid.placement.position).project_onto_normalized(down),
                    angular: error.angular.reject_from_normalized(down),
                };
                if offset.top_speed(solid.shape.radius()) < JUMP_SPEED * scenery.seconds() {
                    scenery.ease_in(body, offset);
                }
            }
        }
    }

    /// Learns from a step's pushes. `mass` is that of all that could weigh on a body.
    pub fn record(&mut self, scenery: &Scenery, gravity: DVec3, mass: f64) {
        let (down, fall) = (gravity * scenery.seconds()).normalize_and_length();
        let mut pushes = BTreeMap::new();
        for (body, reaction) in scenery.reactions().filter(|&(body, _)| !scenery.is_linked(body)) {
            if fall > 0.0 && reaction.impulse.dot(down) > DOWNWARDS * reaction.impulse.length() {
                pushes.insert(body, Wrench { linear: reaction.impulse, angular: reaction.angular_impulse });
                self.loads.entry(body).or_default();
            }
        }
        self.loads.retain(|&body, load| {
            let Some((index, solid)) = first_solid(scenery, body) else { return false };
            if let Some(&push) = pushes.get(&body) {
                load.expected = Some((scenery.final_placement(index), down));
                let size = push.linear.length();
                load.sustained = push.scaled((SUSTAINED * load.usual / size).min(1.0));
                load.usual += FOLLOWING * (size.min(SUSTAINED * mass * fall) - load.usual);
                // The load's mass over that which the solid seems to have where it is pushed.
                let ratio = load.usual / fall * push.power(&solid.response(push)) / (size * size);
                load.steady = load.steady.lerp(load.sustained, GAIN / (1.0 + ratio));
            } else {
                let kept = 1.0 - FORGETTING;
                *load = Load { steady: load.steady.scaled(kept), usual: load.usual * kept, ..Load::default() };
            }
            load.usual * solid.inverse_mass > IDLE_SPEED
        });
    }

    /// The part of the last step's push on a body that is a sustained load, and no blow.
    pub fn sustained(&self, body: usize) -> Wrench {
        self.loads.get(&body).map_or(Wrench::default(), |load| load.sustained)
    }
}

fn first_solid(scenery: &Scenery, body: usize) -> Option<(usize, &Solid)> {
    scenery.solids().iter().enumerate().find(|(_, solid)| solid.body == Some(body))
}
