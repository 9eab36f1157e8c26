//! A place at any time, from places at the knots.
//!
//! Pitch follows velocity, so straight lines between knots would be heard as steps. A Catmull-Rom spline has none.
//! Cuts and teleports are not motion, and must not shift the pitch, so they split the path into *stretches*.

use glam::{DVec3, Vec3};

use crate::CONTROL_RATE;

/// A step is a jump if it is this many times as long as those around it, and [`LEAST_JUMP`] more.
const JUMP_RATIO: f32 = 4.0;
/// In metres.
const LEAST_JUMP: f32 = 0.1;
/// How many knots away those others are. A simulation spreads a jump over a whole tick, which spans several knots.
const JUMP_SPREAD: usize = 4;
/// For how many knots past its end a path keeps its velocity, before it stands still.
const MOST_EXTRAPOLATED: f64 = 8.0;

pub struct Path {
    points: Vec<Vec3>,
    /// For each knot, how many jumps come before it.
    stretches: Vec<u32>,
}

impl Path {
    /// Takes one point for each knot, and at least one.
    pub fn new(points: Vec<Vec3>) -> Self {
        let steps: Vec<f32> = points.windows(2).map(|pair| pair[0].distance(pair[1])).collect();
        let mut stretches = vec![0];
        for (index, &step) in steps.iter().enumerate() {
            let earlier = index.checked_sub(JUMP_SPREAD).map(|earlier| steps[earlier]);
            let later = steps.get(index + JUMP_SPREAD).copied();
            let usual = earlier.into_iter().chain(later).reduce(f32::max);
            let is_jump = usual.is_some_and(|usual| step > JUMP_RATIO * usual + LEAST_JUMP);
            stretches.push(stretches[index] + u32::from(is_jump));
        }
        Self { points, stretches }
    }

    /// The last knot that is not after a time, and how far the time is past it, in knots.
    pub(crate) fn knot_before(&self, time: f64) -> (usize, f64) {
        let knots = (time * CONTROL_RATE).max(0.0);
        let knot = (knots as usize).min(self.points.len() - 1);
        (knot, knots - knot as f64)
    }

    /// Whether the path goes on from a knot to the next with no jump.
    pub(crate) fn continues_from(&self, knot: usize) -> bool {
        self.stretches.get(knot + 1) == Some(&self.stretches[knot])
    }

    pub(crate) fn stretch(&self, time: f64) -> u32 {
        self.stretches[self.knot_before(time).0]
    }

    pub(crate) fn at(&self, time: f64) -> DVec3 {
        let (knot, share) = self.knot_before(time);
        let start = self.points[knot].as_dvec3();
        let leaving = self.tangent(knot);
        if !self.continues_from(knot) {
            return start + leaving * share.min(MOST_EXTRAPOLATED);
        }
        // The cubic Hermite curve, in powers of the share.
        let chord = self.points[knot + 1].as_dvec3() - start;
        let arriving = self.tangent(knot + 1);
        let square = 3.0 * chord - 2.0 * leaving - arriving;
        let cube = leaving + arriving - 2.0 * chord;
        start + share * (leaving + share * (square + share * cube))
    }

    /// Roughly, in metres a second.
    pub(crate) fn velocity(&self, time: f64) -> DVec3 {
        if time < 0.0 { DVec3::ZERO } else { self.tangent(self.knot_before(time).0) * CONTROL_RATE }
    }

    /// The velocity in metres a knot: a central difference, or a one-sided one at the end of a stretch.
    fn tangent(&self, knot: usize) -> DVec3 {
        let first = if knot > 0 && self.continues_from(knot - 1) { knot - 1 } else { knot };
        let last = if self.continues_from(knot) { knot + 1 } else { knot };
        (self.points[last].as_dvec3() - self.points[first].as_dvec3()) / (last - first).max(1) as f64
    }
}
