//! Keeps static friction from creeping on a solid that does not go where it was expected to.
//!
//! Within a step a solid is taken to move steadily, and to give way as a free body. Its own solver then moves it
//! otherwise: it accelerates, or a motor or the ground holds it. Whatever stuck to it has slipped by the difference, in
//! every step. So each solid's surface runs as a conveyor belt at the speed of that error, which pays the slip back. This
//! is Baumgarte stabilization of the friction constraint. Along the normal, depth already corrects itself.

use std::collections::BTreeMap;

use crate::{Placement, Scenery, Twist};

/// The share of the slip so far that a step pays back. Much more would set a heavy load on a light solid swinging.
const GAIN: f64 = 0.25;
/// Metres a second over which an error is a jump or a crash, and is not paid back.
pub(crate) const JUMP_SPEED: f64 = 3.0;
/// Metres a second under which the belt of a solid that nothing touches is stopped.
const IDLE_SPEED: f64 = 1e-6;

/// What one solver remembers of the solids that it has touched.
#[derive(Clone, Debug, Default)]
pub struct CreepCorrection {
    /// How many solids there were. They are known by their places in the list.
    count: usize,
    belts: BTreeMap<usize, Belt>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Belt {
    /// Where the solid should be now, if it was touched in the last step.
    expected: Option<Placement>,
    last_error: Twist,
    motion: Twist,
}

impl CreepCorrection {
    /// Sets the belts going, before a step.
    pub fn apply(&mut self, scenery: &mut Scenery) {
        let solids = scenery.solids();
        if std::mem::replace(&mut self.count, solids.len()) != solids.len() {
            self.belts.clear();
        }
        self.belts.retain(|&index, belt| {
            let radius = solids[index].shape.radius();
            let error = belt.expected.take().map(|it| it.twist_to(&solids[index].placement, scenery.seconds()));
            let error = error.filter(|error| error.top_speed(radius) < JUMP_SPEED).unwrap_or_default();
            // A figure may answer a push a step late. The mean of two errors keeps that from ringing.
            belt.motion.linear = belt.motion.linear.lerp(error.linear.midpoint(belt.last_error.linear), GAIN);
            belt.motion.angular = belt.motion.angular.lerp(error.angular.midpoint(belt.last_error.angular), GAIN);
            belt.last_error = error;
            belt.motion.top_speed(radius) > IDLE_SPEED
        });
        scenery.set_belts(self.belts.iter().map(|(&solid, belt)| (solid, belt.motion)));
    }

    /// Notes, after a step, where each solid that was touched should come to, if its body `is_followed`.
    pub fn record(&mut self, scenery: &Scenery, is_followed: impl Fn(usize) -> bool) {
        for (index, solid) in scenery.solids().iter().enumerate() {
            // A linkage is met as its proxy, which never jumps, and so nothing slips on it.
            if solid.membership.is_none()
                && solid.body.is_some_and(|body| scenery.was_touched(body) && is_followed(body))
            {
                self.belts.entry(index).or_default().expected = Some(scenery.final_placement_from_place(index));
            }
        }
    }
}
