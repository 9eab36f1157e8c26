//! Decides when each heel and each toe is planted, and makes a first estimate of the floor.

use glam::{DVec2, DVec3};

use super::Stretch;
use super::body::{self, BODY};
use super::setting::{ELEVATION, PITCH, ROLL, Setting};
use super::terms::Floor;
use crate::landmarks::{ANKLE, HEEL, HIP, SHOULDER, TOE};
use crate::median;

/// The landmarks that can be planted.
pub const SOLES: [usize; 4] = [HEEL, HEEL + 1, TOE, TOE + 1];

/// Seconds either way over which a speed is taken.
const WINDOW: f64 = 0.05;
/// Metres a second across the picture at which a point is no longer planted.
const DRIFT: f64 = 0.55;
/// The same for its speed in space, and metres for its height: over the lowest foot at first, and then over the floor.
const FIRST_LIMITS: (f64, f64) = (1.2, 0.12);
const LIMITS: (f64, f64) = (0.9, 0.07);
/// The price of landing or lifting, in seconds of a sure contact.
const FLUTTER: f64 = 0.02;

/// Takes the way up to be that from the feet to the shoulders, on the whole, and puts the floor under the feet.
pub fn level(stretches: &[Stretch], setting: &mut Setting) {
    let poses = || stretches.iter().flat_map(|stretch| &stretch.poses).map(|pose| body::place(pose, setting.scales()));
    let both = |placed: &[body::Placed], left: usize| placed[BODY.at(left)].at + placed[BODY.at(left + 1)].at;
    let ways: Vec<DVec3> =
        poses().map(|it| (both(&it, SHOULDER) + both(&it, HIP) - both(&it, ANKLE) * 2.0).normalize_or_zero()).collect();
    // Someone who lies down shows nothing of it.
    let standing = || ways.iter().filter(|way| way.y > 0.7);
    let normal = DVec3::new(0.0, 1.0, median(standing().map(|way| way.z / way.y)));
    let lowest =
        |placed: Vec<body::Placed>| placed.iter().map(|it| it.at.dot(normal.normalize())).fold(f64::MAX, f64::min);
    let elevation = -median(poses().map(lowest));
    [setting.unknowns[ROLL], setting.unknowns[PITCH], setting.unknowns[ELEVATION]] = [normal.x, normal.z, elevation];
}

/// A point is planted while it is still in the picture, still in space, and low. Each is weighed against its limit, and
/// a change of mind has a price, so that noise does not make a foot flutter.
pub fn planted(stretch: &Stretch, setting: &Setting, floor: Floor) -> Vec<[bool; 4]> {
    let soles = SOLES.map(|mark| BODY.at(mark));
    let points: Vec<[DVec3; 4]> = stretch
        .poses
        .iter()
        .map(|pose| body::place(pose, setting.scales()))
        .map(|placed| soles.map(|it| placed[it].at))
        .collect();
    let gap =
        |frame: usize, sole: usize| setting.height_of(points[frame][sole]) - BODY.flesh(soles[sole], setting.scales());
    let times = stretch.times;
    let unlikeness = |frame: usize, sole: usize| {
        let first = times.partition_point(|it| *it < times[frame] - WINDOW).min(frame.saturating_sub(1));
        let last = (times.partition_point(|it| *it <= times[frame] + WINDOW) - 1).max((frame + 1).min(times.len() - 1));
        let elapsed = (times[last] - times[first]).max(1e-3);
        let velocity = (points[last][sole] - points[first][sole]) / elapsed;
        let seen = |frame: usize| stretch.evidence[frame].as_ref().filter(|it| it.marks[SOLES[sole]].is_shown);
        let drift = seen(first)
            .zip(seen(last))
            .map(|(a, b)| (b.marks[SOLES[sole]].spot - a.marks[SOLES[sole]].spot) / (a.metre * elapsed));
        // The landmarks jitter, and the fit smooths a short contact away, so each has half the say.
        let drift: DVec2 = drift.unwrap_or(velocity.truncate()).midpoint(velocity.truncate());
        let lowest = (0..4).map(|sole| gap(frame, sole)).fold(f64::MAX, f64::min);
        let (speed, height) = match floor {
            Floor::Unknown => (velocity.length() / FIRST_LIMITS.0, (gap(frame, sole) - lowest) / FIRST_LIMITS.1),
            _ => (velocity.length() / LIMITS.0, gap(frame, sole).max(0.0) / LIMITS.1),
        };
        (drift.length_squared() / (DRIFT * DRIFT) + speed * speed + height * height).min(3.0)
    };
    let each = [0, 1, 2, 3].map(|sole| {
        let costs: Vec<f64> =
            (0..times.len()).map(|frame| (unlikeness(frame, sole) - 1.0) * stretch.duration_of(frame)).collect();
        super::viterbi::cheapest::<2>(times.len(), |frame, from, to| {
            to as f64 * costs[frame] + f64::from(from != to) * FLUTTER
        })
    });
    (0..times.len()).map(|frame| each.each_ref().map(|states| states[frame] == 1)).collect()
}
