//! Times of impact, by conservative advancement: each stride is too short for anything to meet within it.

use std::ops::Range;

use glam::DVec3;

use super::closest::{Features, blend};

/// The first time in `span` at which `gap(time)` is within `tolerance`, along any trajectories.
///
/// `top_speed` must bound how fast the gap can close, spin included, or contacts are missed.
pub fn time_of_impact(
    span: Range<f64>,
    top_speed: f64,
    tolerance: f64,
    mut gap: impl FnMut(f64) -> f64,
) -> Option<f64> {
    let mut time = span.start;
    loop {
        let distance = gap(time);
        if distance <= tolerance {
            return Some(time);
        }
        let next = time + (distance - 0.5 * tolerance) / top_speed;
        if !(next > time && next <= span.end) {
            return None;
        }
        time = next;
    }
}

/// How two features lie as they meet.
#[derive(Clone, Copy, Debug)]
pub struct Impact {
    /// From 0 at the start of the motion to 1 at its end.
    pub time: f64,
    /// As from [`Features::weights`].
    pub weights: [f64; 4],
    /// From the second feature to the first.
    pub normal: DVec3,
}

/// When two features, whose points move straight from `start` to `end`, first come within `gap`.
///
/// The plane between the closest points separates the features until some pair of their points closes on it,
/// so that time can be skipped. No cubic is solved, and so coplanar and parallel motions need no special care.
/// A search that does not settle reports an impact: it errs only that way.
pub fn first_approach(features: Features, start: [DVec3; 4], end: [DVec3; 4], gap: f64) -> Option<Impact> {
    const STRIDES: usize = 48;
    let travel = [end[0] - start[0], end[1] - start[1], end[2] - start[2], end[3] - start[3]];
    let mut impact = Impact { time: 0.0, weights: [0.0; 4], normal: DVec3::ZERO };
    for _ in 0..STRIDES {
        let at = |k: usize| start[k] + travel[k] * impact.time;
        let points = [at(0), at(1), at(2), at(3)];
        impact.weights = features.weights(points);
        let offset = blend(points, impact.weights);
        let distance = offset.length_squared().sqrt();
        let normal = if distance > 0.0 { offset * (1.0 / distance) } else { DVec3::X };
        impact.normal = normal;
        if distance <= gap {
            break;
        }
        // No point has less room than the closest, though rounding in the normal can make a far one seem to.
        let safe_time = |(a, b): (usize, usize)| {
            let room = normal.dot(points[a] - points[b]) - (1.0 - 1e-6) * gap;
            let closing = normal.dot(travel[b] - travel[a]);
            if closing > 0.0 { room.max(distance - gap) / closing } else { f64::INFINITY }
        };
        impact.time += features.across().into_iter().map(safe_time).fold(f64::INFINITY, f64::min);
        if impact.time >= 1.0 {
            return None;
        }
    }
    Some(impact)
}
