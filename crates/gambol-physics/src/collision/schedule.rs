//! The event-queue broad phase: each pair sleeps until bounded acceleration could have closed its gap.
//!
//! A mover that breaks its bound, as after an impulse, has all its pairs looked at afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Mover;

/// The share of the earliest time of contact that a pair sleeps for: just under one over the root of two.
const WAIT_SHARE: f64 = 0.7;

/// Earliest time, in seconds, at which two bodies `gap` metres apart can touch.
///
/// `max_acceleration` must bound every surface point, spin included, or contacts are missed.
pub fn earliest_contact(gap: f64, closing_speed: f64, max_acceleration: f64) -> f64 {
    if gap <= 0.0 {
        return 0.0;
    }
    let root = (closing_speed * closing_speed + 2.0 * max_acceleration * gap).sqrt();
    // Each form of the root avoids the other's cancellation.
    match (closing_speed > 0.0, max_acceleration > 0.0) {
        (true, _) => 2.0 * gap / (root + closing_speed),
        (false, true) => (root - closing_speed) / max_acceleration,
        (false, false) => f64::INFINITY,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PairCheck {
    /// The bits of a time that is not negative, which sort as it does.
    due: u64,
    pair: [u32; 2],
    /// The call that set it.
    set_in: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Schedule {
    checks: BinaryHeap<Reverse<PairCheck>>,
    previous: Vec<Mover>,
    /// The call in which each mover last broke its bound; its earlier checks are stale.
    broke_bound_in: Vec<u64>,
    time: f64,
    call: u64,
}

impl Schedule {
    /// Visits every pair that could be touching at `time`.
    pub fn for_each_due(&mut self, movers: &[Mover], time: f64, visit: &mut impl FnMut(usize, usize)) {
        self.call += 1;
        let mut due = self.invalidated_pairs(movers, time);
        let is_fresh =
            |check: &PairCheck| check.pair.iter().all(|&mover| self.broke_bound_in[mover as usize] <= check.set_in);
        if self.checks.len() > movers.len() * movers.len() {
            self.checks.retain(|check| is_fresh(&check.0));
        }
        while self.checks.peek().is_some_and(|check| f64::from_bits(check.0.due) <= time) {
            due.extend(self.checks.pop().filter(|check| is_fresh(&check.0)).map(|check| check.0.pair));
        }
        for pair in due {
            let (a, b) = (&movers[pair[0] as usize], &movers[pair[1] as usize]);
            visit(pair[0] as usize, pair[1] as usize);
            let (towards, distance) = (b.center - a.center).normalize_and_length();
            let bound = a.max_acceleration + b.max_acceleration;
            let wait = earliest_contact(distance - a.radius - b.radius, (a.velocity - b.velocity).dot(towards), bound);
            // Stepped motion may run ahead of the parabola, by less than it would with twice the acceleration.
            let due = time + wait * WAIT_SHARE;
            self.checks.push(Reverse(PairCheck { due: due.max(0.0).to_bits(), pair, set_in: self.call }));
        }
        self.previous = movers.to_vec();
        self.time = time;
    }

    /// Marks the movers that have broken their bounds, and lists their pairs.
    fn invalidated_pairs(&mut self, movers: &[Mover], time: f64) -> Vec<[u32; 2]> {
        let elapsed = time - self.time;
        if movers.len() != self.previous.len() || elapsed < 0.0 {
            self.checks.clear();
            self.broke_bound_in = vec![self.call; movers.len()];
        }
        for ((now, before), broke_bound_in) in movers.iter().zip(&self.previous).zip(&mut self.broke_bound_in) {
            let allowed = before.max_acceleration * elapsed;
            let drift = now.center.distance(before.center + before.velocity * elapsed);
            let kept = now.velocity.distance(before.velocity) <= allowed && drift <= allowed * elapsed + 1e-12;
            if !kept || now.radius > before.radius || now.max_acceleration > before.max_acceleration {
                *broke_bound_in = self.call;
            }
        }
        let count = movers.len() as u32;
        let broke_bound = |mover: u32| self.broke_bound_in[mover as usize] == self.call;
        let partners =
            |a: u32| (0..count).filter(move |&b| b > a || !broke_bound(b)).map(move |b| [a.min(b), a.max(b)]);
        (0..count).filter(|&mover| broke_bound(mover)).flat_map(partners).collect()
    }
}
