//! Decides when each heel, toe and hand is planted, and makes a first estimate of the floor.

use glam::{DVec2, DVec3};

use super::Stretch;
use super::body::{self, BODY};
use super::evidence::Evidence;
use super::setting::{ELEVATION, PITCH, ROLL, Setting};
use super::terms::Floor;
use crate::landmarks::{ANKLE, HEEL, HIP, KNEE, SHOULDER, TOE, WRIST};
use crate::median;

/// The landmarks that can be planted.
pub const SOLES: [usize; 4] = [HEEL, HEEL + 1, TOE, TOE + 1];

/// Seconds either way over which a speed is taken.
const WINDOW: f64 = 0.05;
/// Metres a second across the picture at which a point is no longer planted.
const DRIFT: f64 = 0.55;
/// The same for its speed in space, and metres for its height: over the lowest foot at first, and then over the floor.
const FIRST_LIMITS: (f64, f64) = (1.2, 0.12);
const LIMITS: (f64, f64) = (1.4, 0.1);
/// The price of landing or lifting, in seconds of a sure contact.
const FLUTTER: f64 = 0.02;
/// The price of a second in which nothing holds the body up, in the same unit.
const UNSUPPORTED: f64 = 1.5;
/// The hips' downward accelerations, in m/s², between which a body comes to be in flight. The fit smooths much of a
/// short flight's 9.81 away.
const FALLING: (f64, f64) = (1.0, 4.0);
/// Seconds either way over which that is taken.
const FALL_WINDOW: f64 = 0.1;
/// Metres over the feet within which another part of the body may bear its weight.
const RESTING: f64 = 0.15;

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
/// a change of mind has a price, so that noise does not make a foot flutter. So has a body that hangs in the air.
pub fn planted(stretch: &Stretch, setting: &Setting, floor: Floor) -> Vec<[bool; 4]> {
    let soles = SOLES.map(|mark| BODY.at(mark));
    let points: Vec<[DVec3; 4]> = stretch
        .poses
        .iter()
        .map(|pose| body::place(pose, setting.scales()))
        .map(|placed| soles.map(|it| placed[it].at))
        .collect();
    let gap = |frame: usize, sole: usize| setting.gap(soles[sole], points[frame][sole]) - stretch.grounds[frame];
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
        let height = if is_prop(stretch, setting, &points, frame, sole) { 0.0 } else { height };
        (drift.length_squared() / (DRIFT * DRIFT) + speed * speed + height * height).min(3.0)
    };
    // A state has a bit for each sole.
    let prices = |frame: usize| {
        let each = [0, 1, 2, 3].map(|sole| unlikeness(frame, sole) - 1.0);
        let price = |state: usize| match state {
            0 => UNSUPPORTED * need_of_feet(stretch, frame, setting),
            _ => (0..4).filter(|sole| state >> sole & 1 == 1).map(|sole| each[sole]).sum(),
        };
        std::array::from_fn(|state| price(state) * stretch.duration_of(frame))
    };
    let prices: Vec<[f64; 16]> = (0..times.len()).map(prices).collect();
    let states = super::viterbi::cheapest::<16>(times.len(), |frame, from, to| {
        prices[frame][to] + f64::from((from ^ to).count_ones()) * FLUTTER
    });
    states.into_iter().map(|state| std::array::from_fn(|sole| state >> sole & 1 == 1)).collect()
}

/// For each frame, whether each hand is on the floor: it is held still, and is no higher in the picture than the ankles.
pub fn resting_hands(times: &[f64], evidence: &[Option<Evidence>]) -> Vec<[bool; 2]> {
    /// Seconds either way, and metres: the most that the wrist moves in those, and the most that it is over the ankles.
    const HELD: f64 = 0.15;
    const STILL: f64 = 0.08;
    const OVER: f64 = 0.05;
    let rests = |frame: usize, wrist: usize| {
        let Some(seen) = evidence[frame].as_ref().filter(|seen| seen.marks[wrist].is_shown) else { return false };
        let spot = seen.marks[wrist].spot;
        let near = times.partition_point(|it| *it < times[frame] - HELD)
            ..times.partition_point(|it| *it <= times[frame] + HELD);
        let stays = |other: &Evidence| other.marks[wrist].spot.distance(spot) < STILL * seen.metre;
        let lower_ankle = seen.marks[ANKLE].spot.y.min(seen.marks[ANKLE + 1].spot.y);
        // Someone who lies on their back, with their head towards the camera, may hold a hand up and still have it so low.
        let is_hanging = spot.y < seen.marks[wrist - WRIST + SHOULDER].spot.y - 0.3 * seen.metre;
        spot.y < lower_ankle + OVER * seen.metre && is_hanging && evidence[near].iter().flatten().all(stays)
    };
    (0..times.len()).map(|frame| [rests(frame, WRIST), rests(frame, WRIST + 1)]).collect()
}

/// Whether a sole must be bearing weight, wherever the floor is thought to be: it is held still and low for a while, and
/// the hips are not over the other foot. In a long lunge towards the camera, nothing else shows the floor's tilt.
fn is_prop(stretch: &Stretch, setting: &Setting, points: &[[DVec3; 4]], frame: usize, sole: usize) -> bool {
    /// Seconds either way, and the metres across the picture within which the sole stays for that long.
    const HELD: (f64, f64) = (0.4, 0.08);
    /// Metres: how far the hips are to the side of the other foot at the least, and how far over this one.
    const OVERHANG: f64 = 0.18;
    const BELOW: f64 = 0.35;
    let times = stretch.times;
    let first = times.partition_point(|it| *it < times[frame] - HELD.0);
    let end = times.partition_point(|it| *it <= times[frame] + HELD.0);
    let own = points[frame][sole];
    let is_held = points[first..end].iter().all(|it| it[sole].truncate().distance(own.truncate()) < HELD.1);
    let hips = stretch.poses[frame].place;
    let other_side = 1 - sole % 2;
    let other_foot = points[frame][other_side].midpoint(points[frame][other_side + 2]);
    let overhang = (hips - other_foot).reject_from_normalized(setting.up());
    is_held && overhang.length() > OVERHANG && (own - other_foot).dot(overhang) > 0.0 && (hips - own).y > BELOW
}

/// From 1 down to 0 for a body that is falling, or may be since it is not seen, or that rests on its hands, knees or trunk.
fn need_of_feet(stretch: &Stretch, frame: usize, setting: &Setting) -> f64 {
    let placed = body::place(&stretch.poses[frame], setting.scales());
    let lowest = |lefts: &[usize]| {
        let marks = lefts.iter().flat_map(|&left| [left, left + 1]);
        marks.map(|mark| setting.height_of(placed[BODY.at(mark)].at)).fold(f64::MAX, f64::min)
    };
    let times = stretch.times;
    let middle = times[frame].min(times[times.len() - 1] - FALL_WINDOW).max(times[0] + FALL_WINDOW);
    let [before, now, after] = [-FALL_WINDOW, 0.0, FALL_WINDOW]
        .map(|offset| times.partition_point(|it| *it < middle + offset - 1e-3).min(times.len() - 1));
    let is_resting = lowest(&[WRIST, KNEE, HIP, SHOULDER]) - lowest(&[HEEL, TOE]) < RESTING;
    if is_resting || [before, now, after].iter().any(|&frame| stretch.evidence[frame].is_none()) {
        return 0.0;
    }
    let elapsed = |from: usize, to: usize| (times[to] - times[from]).max(1e-3);
    let rise = |from: usize, to: usize| {
        setting.up().dot(stretch.poses[to].place - stretch.poses[from].place) / elapsed(from, to)
    };
    let fall = (rise(before, now) - rise(now, after)) / (elapsed(before, after) / 2.0);
    ((FALLING.1 - fall) / (FALLING.1 - FALLING.0)).clamp(0.0, 1.0)
}
