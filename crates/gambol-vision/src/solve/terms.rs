//! What a take is asked to agree with: the picture, the network's depths, human habit, smoothness and the floor.
//!
//! Each residual is divided by the error that is expected of it, in one frame at 30 a second. Those that can be wholly
//! wrong have Cauchy's loss, and so are given up when they are far off. `tests/capture/check.py` shows what a change of
//! these figures does.

use glam::DVec3;

use super::Stretch;
use super::body::{self, BODY, Placed, ROOT, Segment, UNKNOWNS};
use super::contacts::SOLES;
use super::evidence::Evidence;
use super::setting::{ELEVATION, PITCH, ROLL, SHARED, Setting, depth_of};
use super::system::{BEFORE, NOW, Row, Shared, Sum};
use crate::landmarks::{ANKLE, EAR, ELBOW, HEEL, HIP, INDEX, KNEE, NOSE, PINKY, SHOULDER, TOE, WRIST};

const RATE: f64 = 30.0;

/// The error that is expected of a residual, and how many times that it may be before its loss flattens.
#[derive(Clone, Copy)]
struct Noise(f64, f64);

const NEVER: f64 = f64::INFINITY;

/// Metres, across the line of sight, of a landmark whose heat map has a full peak.
const LANDMARK: Noise = Noise(0.014, 2.5);
/// That error grows as this power of a lower peak, down to the least one.
const BLUR: (f64, f64) = (-1.7, 0.25);

/// A bone on the left, or one across the body. With it go the error of its direction along the line of sight, and the
/// share of its depth that is believed: the network overstates the depth of arms, and most of all the trunk's lean.
type Bone = (usize, usize, f64, f64);
const LIMBS: [Bone; 8] = [
    (HIP, SHOULDER, 0.08, 0.45),
    (SHOULDER, ELBOW, 0.18, 0.75),
    (ELBOW, WRIST, 0.25, 0.75),
    (WRIST, INDEX, 0.4, 0.75),
    (WRIST, PINKY, 0.4, 0.75),
    (HIP, KNEE, 0.25, 1.0),
    (KNEE, ANKLE, 0.3, 1.0),
    (HEEL, TOE, 0.3, 1.0),
];
const ACROSS: [Bone; 5] = [
    (HIP, HIP + 1, 0.15, 0.85),
    (SHOULDER, SHOULDER + 1, 0.15, 0.85),
    (EAR, EAR + 1, 0.25, 0.85),
    (EAR, NOSE, 0.4, 0.75),
    (EAR + 1, NOSE, 0.4, 0.75),
];
/// How many times that error a direction has across the line of sight, where the picture says more.
const SIDEWAYS: f64 = 2.5;

/// Radians by which a joint gives at its limit.
const LIMIT: Noise = Noise(0.02, NEVER);
/// Accelerations of the hips, in m/s² and rad/s². In depth there is little to go on but the body's apparent size.
const ROOT_ACCELERATIONS: [f64; ROOT] = [4.0, 4.0, 0.8, 15.0, 15.0, 15.0];
/// A blow or a landing is this many times the usual acceleration.
const JOLT: f64 = 6.0;
/// Seconds in which the usual acceleration reaches the usual speed.
const RUN_UP: f64 = 0.4;

/// Metres by which the lowest point is over the floor while no foot is planted.
const GROUNDED: Noise = Noise(0.04, 1.0);
/// Metres by which the wrist of a hand that seems to rest on the floor is over it.
const RESTING_HAND: Noise = Noise(0.03, 10.0);
/// Metres by which the centre of mass is not over the feet, and the shoulders not over the hips.
const BALANCED: Noise = Noise(0.06, 1.5);
const ERECT: Noise = Noise(0.06, 1.5);
/// Metres above the floor at which a foot has no say in where the support is.
const LIFTED: f64 = 0.25;
/// Metres by which a foot that swings clears the floor, and the seconds that it takes to rise so far.
const SWING: (f64, f64) = (0.05, 0.045);

/// What is asked of the floor.
#[derive(Clone, Copy, PartialEq)]
pub enum Floor {
    Unknown,
    /// Contacts give way to the picture, since some of them are false.
    Tentative,
    Firm,
}

impl Floor {
    /// Of a contact's height in metres, and of its speed in metres a second.
    fn noises(self) -> (Noise, Noise) {
        match self {
            Self::Firm => (Noise(0.006, NEVER), Noise(0.02, NEVER)),
            _ => (Noise(0.015, 3.0), Noise(0.1, 3.0)),
        }
    }
}

struct Terms<'a, S> {
    sum: &'a mut S,
    setting: &'a Setting,
    frame: usize,
    /// The frame's duration, in frames at [`RATE`].
    share: f64,
    /// Metres from the floor up to what is stood on.
    ground: f64,
    placed: &'a [Placed],
}

pub fn add(sum: &mut impl Sum, stretch: &Stretch, setting: &Setting, floor: Floor) {
    let mut before = Vec::new();
    for (frame, pose) in stretch.poses.iter().enumerate() {
        let placed = body::place(pose, setting.scales());
        let share = stretch.duration_of(frame) * RATE;
        let mut terms = Terms { sum, setting, frame, share, ground: stretch.grounds[frame], placed: &placed };
        if let Some(seen) = &stretch.evidence[frame] {
            terms.reprojection(seen);
            terms.directions(seen);
        }
        terms.habit(&pose.angles);
        terms.smoothness(stretch);
        if floor != Floor::Unknown {
            terms.contacts(stretch, &before, floor);
            for side in (0..2).filter(|&side| stretch.resting_hands[frame][side]) {
                terms.touch(BODY.at(WRIST + side), RESTING_HAND);
            }
            terms.support(stretch.planted[frame].contains(&true), floor);
        }
        if floor == Floor::Firm {
            terms.clearance(stretch);
        }
        before = placed;
    }
}

impl<S: Sum> Terms<'_, S> {
    /// Counts the loss of a residual whose length is the root of `square`, and gives its weight in this iteration.
    fn weigh(&mut self, square: f64, Noise(error, tolerance): Noise) -> f64 {
        let ratio = square / (error * error);
        let excess = ratio / (tolerance * tolerance);
        self.sum.count(|| {
            0.5 * self.share * if tolerance == NEVER { ratio } else { tolerance * tolerance * libm::log1p(excess) }
        });
        self.share / (error * error * (1.0 + excess))
    }

    fn scalar(&mut self, residual: f64, noise: Noise, fill: impl FnOnce(&mut Row)) {
        let weight = self.weigh(residual * residual, noise);
        self.sum.linearise(self.frame, residual, weight, fill);
    }

    /// `fill` is given each axis in turn.
    fn vector(&mut self, residual: DVec3, noise: Noise, fill: impl Fn(&mut Row, DVec3)) {
        let weight = self.weigh(residual.length_squared(), noise);
        for axis in DVec3::AXES {
            self.sum.linearise(self.frame, residual.dot(axis), weight, |row| fill(row, axis));
        }
    }

    fn linear(&mut self, unknown: usize, factors: &[f64], residual: f64, noise: Noise) {
        let weight = self.weigh(residual * residual, noise);
        self.sum.linear(self.frame, unknown, factors, residual, weight);
    }

    fn reprojection(&mut self, seen: &Evidence) {
        let (setting, placed) = (self.setting, self.placed);
        for (index, (mark, joint)) in seen.marks.iter().zip(BODY.marked).enumerate() {
            let Some(joint) = joint else { continue };
            // Faces and fingers are not where the template has them on everyone.
            let fit = if index < SHOULDER || (PINKY..HIP).contains(&index) { 1.5 } else { 1.0 };
            let blur = libm::pow(mark.sharpness.max(BLUR.1), BLUR.0);
            let point = placed[joint].at;
            let spot = setting.project(point);
            let miss = spot - mark.spot;
            let weight = self.weigh(miss.length_squared(), Noise(LANDMARK.0 * fit * blur * seen.metre, LANDMARK.1));
            for (axis, across) in [DVec3::X, DVec3::Y].into_iter().enumerate() {
                let gradient = (across * setting.focal + DVec3::Z * spot[axis]) / depth_of(point);
                self.sum.linearise(self.frame, miss[axis], weight, |row| row.along(NOW, placed, joint, gradient));
            }
        }
    }

    /// How far each bone points towards the camera, which the picture leaves open.
    fn directions(&mut self, seen: &Evidence) {
        let placed = self.placed;
        let camera_from_network = self.setting.camera_from_network(seen.hips());
        let right = LIMBS.map(|(from, to, error, belief)| (from + 1, to + 1, error, belief));
        for (from, to, error, belief) in LIMBS.into_iter().chain(right).chain(ACROSS) {
            let (start, end) = (seen.marks[from], seen.marks[to]);
            let told =
                camera_from_network * ((end.place - start.place) * DVec3::new(1.0, 1.0, belief)).normalize_or_zero();
            // This is 1 for a typical landmark in plain view, and over 2 for one that is guessed.
            let doubt = 2.3 - 0.5 * end.visibility - end.sharpness;
            let (from, to) = (BODY.at(from), BODY.at(to));
            let (direction, length) = (placed[to].at - placed[from].at).normalize_and_length();
            for (axis, error) in DVec3::AXES.into_iter().zip([error * SIDEWAYS, error * SIDEWAYS, error]) {
                let axis = camera_from_network * axis;
                self.scalar((direction - told).dot(axis), Noise(error * doubt, 2.0), |row| {
                    let gradient = axis.reject_from_normalized(direction) / length.max(0.01);
                    row.along(NOW, placed, to, gradient);
                    row.along(NOW, placed, from, -gradient);
                });
            }
        }
    }

    /// Joint limits, and a weak pull towards the usual posture.
    fn habit(&mut self, angles: &[f64]) {
        for (index, (&angle, range)) in angles.iter().zip(&BODY.angles).enumerate() {
            self.linear(ROOT + index, &[1.0], angle - range.usual, Noise(range.spread, 2.0));
            let excess = angle - angle.clamp(range.least, range.most);
            if excess != 0.0 {
                self.linear(ROOT + index, &[1.0], excess, LIMIT);
            }
        }
    }

    /// Small accelerations; and small speeds of turning, so that a hidden limb stays where it was.
    fn smoothness(&mut self, stretch: &Stretch) {
        let change = |frame: usize| {
            let last = frame.checked_sub(1)?;
            Some((stretch.poses[frame].since(&stretch.poses[last]), 1.0 / (stretch.times[frame] - stretch.times[last])))
        };
        let Some((step, rate)) = change(self.frame) else { return };
        let earlier = change(self.frame - 1);
        for unknown in 0..UNKNOWNS {
            let usual =
                ROOT_ACCELERATIONS.get(unknown).copied().unwrap_or_else(|| BODY.angles[unknown - ROOT].acceleration);
            if unknown >= 3 {
                self.linear(unknown, &[-rate, rate], step[unknown] * rate, Noise(usual * RUN_UP, NEVER));
            }
            if let Some((last_step, last_rate)) = &earlier {
                // The second difference, for frames that may be unevenly spaced.
                let mean_rate = 2.0 * rate * last_rate / (rate + last_rate);
                let factors = [*last_rate, -last_rate - rate, rate].map(|it| it * mean_rate);
                let residual = (step[unknown] * rate - last_step[unknown] * last_rate) * mean_rate;
                self.linear(unknown, &factors, residual, Noise(usual, JOLT));
            }
        }
    }

    /// From the ground up to the flesh around a joint.
    fn gap(&self, joint: usize) -> f64 {
        self.setting.gap(joint, self.placed[joint].at) - self.ground
    }

    fn touch(&mut self, joint: usize, noise: Noise) {
        self.hold(joint, 0.0, noise);
    }

    fn hold(&mut self, joint: usize, height: f64, noise: Noise) {
        let (setting, placed) = (self.setting, self.placed);
        self.scalar(self.gap(joint) - height, noise, |row| {
            row.along(NOW, placed, joint, setting.up());
            row.shared[ELEVATION] += 1.0;
            setting.up_slopes().into_iter().for_each(|(k, slope)| row.shared[k] += slope.dot(placed[joint].at));
        });
    }

    /// A heel or a toe that is planted is on the floor, and does not slide.
    fn contacts(&mut self, stretch: &Stretch, before: &[Placed], floor: Floor) {
        let (frame, placed) = (self.frame, self.placed);
        let (height, speed) = floor.noises();
        for (sole, joint) in SOLES.map(|mark| BODY.at(mark)).into_iter().enumerate() {
            if !stretch.planted[frame][sole] {
                continue;
            }
            self.touch(joint, height);
            if frame > 0 && stretch.planted[frame - 1][sole] {
                let rate = 1.0 / (stretch.times[frame] - stretch.times[frame - 1]);
                self.vector((placed[joint].at - before[joint].at) * rate, speed, |row, axis| {
                    row.along(NOW, placed, joint, axis * rate);
                    row.along(BEFORE, before, joint, -axis * rate);
                });
            }
        }
    }

    /// A foot that is not planted is lifted. The picture cannot tell that from one that is dragged a little further off.
    fn clearance(&mut self, stretch: &Stretch) {
        let (times, now) = (stretch.times, stretch.times[self.frame]);
        let (clearance, ramp) = SWING;
        let near = times.partition_point(|it| *it < now - ramp)..times.partition_point(|it| *it <= now + ramp);
        for side in 0..2 {
            let is_down = |&frame: &usize| stretch.planted[frame][side] || stretch.planted[frame][side + 2];
            let aloft = near.clone().filter(is_down).map(|frame| (times[frame] - now).abs()).fold(ramp, f64::min);
            let height = clearance * aloft / ramp;
            for joint in [HEEL + side, TOE + side].map(|mark| BODY.at(mark)) {
                if aloft > 0.0 && self.gap(joint) < height {
                    self.hold(joint, height, Floor::Firm.noises().0);
                }
            }
        }
    }

    /// Nothing is under the floor, and something is usually on it. Whoever stands is usually upright over their feet,
    /// which shows the floor's tilt even if they never take a step.
    fn support(&mut self, is_standing: bool, floor: Floor) {
        let joints = 0..self.placed.len();
        for joint in joints.clone() {
            if self.gap(joint) < 0.0 {
                self.touch(joint, floor.noises().0);
            }
        }
        if !is_standing {
            let lowest = joints.min_by(|&a, &b| self.gap(a).total_cmp(&self.gap(b)));
            return self.touch(lowest.unwrap_or_default(), GROUNDED);
        }
        let both = |left: usize, share: f64| [left, left + 1].map(|mark| (BODY.at(mark), share / 2.0));
        self.vertical([both(SHOULDER, 1.0), both(HIP, -1.0)].as_flattened(), ERECT);
        // The centre of mass is about a third of the way up the trunk, and the heels bear more than the toes.
        let load = |mark: usize| {
            let lift = self.gap(BODY.at(mark)) / LIFTED;
            (libm::exp(-lift * lift) + 1e-6) * if mark < TOE { 0.6 } else { 0.4 }
        };
        let total: f64 = SOLES.map(load).iter().sum();
        let feet = SOLES.map(|mark| (BODY.at(mark), -load(mark) / total));
        self.vertical(&[&both(SHOULDER, 0.3)[..], &both(HIP, 0.7), &feet].concat(), BALANCED);
    }

    /// A weighted sum of joints' places, whose weights add up to nothing, points straight up.
    fn vertical(&mut self, parts: &[(usize, f64)], noise: Noise) {
        let (setting, placed) = (self.setting, self.placed);
        let vector: DVec3 = parts.iter().map(|&(joint, share)| placed[joint].at * share).sum();
        self.vector(vector.cross(setting.up()), noise, |row, axis| {
            parts.iter().for_each(|&(joint, share)| row.along(NOW, placed, joint, setting.up().cross(axis) * share));
            setting.up_slopes().into_iter().for_each(|(k, slope)| row.shared[k] += vector.cross(slope).dot(axis));
        });
    }
}

/// What is expected of the shared unknowns, and its cost. The network's errors do not average out over a take, so these
/// weigh in by its length in `seconds`.
pub fn priors(setting: &Setting, seconds: f64) -> (Shared, f64) {
    let mut shared = Shared::default();
    let mut cost = 0.0;
    let mut expect = |row: [f64; SHARED], mean: f64, error: f64| {
        let residual = row.iter().zip(setting.unknowns).map(|(factor, value)| factor * value).sum::<f64>() - mean;
        let weight = (seconds * RATE).max(1.0) / (error * error);
        shared.add(&row, residual, weight);
        cost += 0.5 * weight * residual * residual;
    };
    let only = |unknown: usize| std::array::from_fn(|k| f64::from(k == unknown));
    for segment in 0..body::SEGMENTS {
        let is_width = [Segment::Pelvis as usize, Segment::Collar as usize].contains(&segment);
        expect(only(segment), 1.0, if is_width { 0.2 } else { 0.12 });
    }
    // The stature is the unit, since one camera cannot tell size from distance.
    let mut stature = [0.0; SHARED];
    for joint in BODY.chain(BODY.at(HEEL)).chain(BODY.chain(BODY.at(NOSE))).map(|joint| &BODY.joints[joint]) {
        joint.segment.into_iter().for_each(|segment| stature[segment as usize] += joint.offset.y.abs());
    }
    expect(stature, stature.iter().sum(), 0.002);
    // Cameras are held level, and mostly look a little down.
    expect(only(ROLL), 0.0, 0.1);
    expect(only(PITCH), 0.1, 1.0);
    (shared, cost)
}
