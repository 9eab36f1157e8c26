//! Puts a character's feet on the floor, and holds them still while the performer's are planted: footskate cleanup.
//!
//! Copied angles make feet slide and float, because proportions differ. So each ankle gets a corrected path, the hips
//! rise or sink to suit, and the legs reach for it by two-bone IK. Corrections are blended in and out around each
//! contact, so nothing pops. Lengths are in leg lengths, and speeds in leg lengths a second.

use std::ops::Range;

use glam::{Quat, Vec3};

use super::character::Character;
use super::figure::{Figure, Stance, swung};
use super::performance::Performance;
use super::series::{self, ease};
use super::sole::Sole;
use crate::humanoid::{Bone, Side};
use crate::ik::{Bend, Limb};

/// A foot slower than the first speed is held still; one faster than the second is not planted.
const STILL: [f32; 2] = [0.13, 0.33];
/// A planted sole that is nearer than this to the floor is meant to be on it.
const NEAR_FLOOR: f32 = 0.08;
const SHORTEST_CONTACT_SECONDS: f32 = 0.06;
/// Seconds over which a correction comes and goes.
const FADE_SECONDS: f32 = 0.3;
const SMOOTHING_SECONDS: f32 = 0.12;
/// The farthest that a foot is held from where the copied angles would put it. Past that it slides.
const FARTHEST_HOLD: f32 = 0.25;
/// The share of the hips' speed that a planted foot may have too: a capture of a run is noisier than one of a walk.
const SLIP_WITH_PACE: f32 = 0.05;
/// The cosine, of 37°, within which a still foot is under the hips and bears weight at any height, as on a stair.
const UNDER_HIPS: f32 = 0.8;

/// The share of the frames in which the body is lower than its floor is taken to be: noise, and heels that sink.
const BELOW_FLOOR_SHARE: f32 = 0.1;
/// The flesh between the floor and a joint of the trunk, a knee or an elbow, and a wrist, when they rest on it.
const TRUNK_FLESH: f32 = 0.1;
const KNEE_FLESH: f32 = 0.04;
const WRIST_FLESH: f32 = 0.015;
/// In a file that states its floor, a body that stays higher than this is taken to stand on something, and not to fly.
const HIGHEST_FLIGHT: f32 = 1.5;
/// A performer that goes deeper than this under its floor is reported.
const NOTICEABLE_SINK: f32 = 0.15;

/// A foot with this clearance has a quarter of the weight of a planted one in setting the height of the hips.
const WEIGHTING_CLEARANCE: f32 = 0.02;
/// Below this clearance a foot keeps the performer's exactly. Above it, it moves with the hips...
const FREE_CLEARANCE: f32 = 0.15;
/// ...but gives up no more than this share of the performer's clearance.
const CLEARANCE_GIVEN_UP: f32 = 0.7;
/// The hips sink so that a foot can reach its target only while its clearance is below this.
const BEARING_CLEARANCE: f32 = 0.05;
/// The share of its remaining bend that a knee may give up to reach. The hips sink for the rest, or it would snap straight.
const KNEE_STRAIGHTENING: f32 = 0.7;
/// Soft IK: past the first share a knee straightens ever more slowly, and never passes the second, so it does not lock.
const SOFT_REACH: [f32; 2] = [0.45, 0.8];

/// The length of a foot that needs no allowance.
const HUMAN_FOOT: f32 = 0.3;
/// A longer foot is flattened in full below this clearance, and not at all above twice as much.
const FLATTENING_CLEARANCE: f32 = 0.25;
/// It is flattened in full while the Y of its up axis is above the second, and left alone when upside down, below the first.
const UPSIDE_DOWN: [f32; 2] = [-0.6, -0.1];
/// The most radians that toes bend up from their foot.
const TOE_BEND: f32 = 1.0;
/// Seconds each way over which the toes' bend is averaged. Short toes would else follow every tremor of the clearance.
const TOE_SECONDS: f32 = 0.07;

/// Hips are steadied if the performer's are less than this share of their width.
const NARROW_HIPS: f32 = 0.8;
/// What the hips do within this many seconds is sway, of which at most so many radians are left out.
const SWAY_SECONDS: f32 = 0.6;
const HIP_SWAY: f32 = 0.25;

/// What one of the performer's feet does.
struct Steps {
    ankles: Vec<Vec3>,
    balls: Vec<Vec3>,
    ankle_speeds: Vec<f32>,
    ball_speeds: Vec<f32>,
    /// Of the sole above the floor.
    clearances: Vec<f32>,
    contacts: Vec<Range<usize>>,
}

/// `frames` hold the copied pose, with the hips where the performer's are.
pub(super) fn plant(performance: &Performance, character: &Character, frames: &mut [Stance]) {
    let Character { figure, soles, .. } = character;
    let rate = performance.rate;
    let floor = floor(performance);
    let reach = (SMOOTHING_SECONDS * rate) as usize;
    let steps = [0, 1].map(|foot| Steps::new(performance, &performance.soles[foot], floor));
    steady_hips(performance, character, frames);
    for (foot, (steps, sole)) in steps.iter().zip(soles).enumerate() {
        let theirs = performance.soles[foot].length(&performance.frames[0]).max(HUMAN_FOOT);
        let keep = (theirs / sole.length(&frames[0])).min(1.0);
        let share = |(stance, clearance): (&Stance, &f32)| {
            let joints = std::iter::once(sole.ankle).chain(sole.toes);
            let upright = joints.map(|joint| uprightness(stance.rotations[joint])).fold(1.0, f32::min);
            (1.0 - keep) * ease(2.0 - clearance / FLATTENING_CLEARANCE) * upright
        };
        // A foot that turns over, as in falling to the knees, would else give all its tilt back in a frame or two.
        let shares =
            series::smoothed_below(&frames.iter().zip(&steps.clearances).map(share).collect::<Vec<_>>(), reach);
        for (stance, share) in frames.iter_mut().zip(shares) {
            flatten(sole, stance, share);
            character.connect(stance);
        }
        bend_toes(sole, frames, &steps.clearances, rate);
    }
    // How far each foot must rise to clear the floor as the performer's does. The hips follow the lower one.
    let lift = |foot: usize, k: usize| steps[foot].clearances[k] - soles[foot].lowest(&frames[k]);
    let shared = |k: usize| {
        let weights =
            steps.each_ref().map(|steps| WEIGHTING_CLEARANCE + steps.clearances[k]).map(|gap| gap.recip() / gap);
        (weights[0] * lift(0, k) + weights[1] * lift(1, k)) / (weights[0] + weights[1])
    };
    let rises = series::smoothed(&(0..frames.len()).map(shared).collect::<Vec<_>>(), reach);

    let targets = [0, 1].map(|foot| {
        let slips = steps[foot].holds(&soles[foot], frames, rate);
        let target = |k: usize| {
            let clearance = steps[foot].clearances[k];
            let free = rises[k].max(lift(foot, k) - CLEARANCE_GIVEN_UP * clearance);
            let up = lift(foot, k) + (free - lift(foot, k)) * ease(clearance / FREE_CLEARANCE);
            frames[k].positions[soles[foot].ankle] + slips[k].with_y(up)
        };
        (0..frames.len()).map(target).collect::<Vec<_>>()
    });
    let sink = |k: usize| {
        let needs = [0, 1].map(|foot| {
            let shortfall = shortfall(&frames[k], figure.leg(Side::BOTH[foot]), targets[foot][k] - Vec3::Y * rises[k]);
            shortfall.min(FARTHEST_HOLD) * ease(1.0 - steps[foot].clearances[k] / BEARING_CLEARANCE)
        });
        -needs[0].max(needs[1])
    };
    let sinks = series::smoothed_below(&(0..frames.len()).map(sink).collect::<Vec<_>>(), reach);
    for (k, stance) in frames.iter_mut().enumerate() {
        stance.shift(Vec3::Y * (rises[k] + sinks[k]));
        for (side, targets) in Side::BOTH.into_iter().zip(&targets) {
            let target = softened(stance, figure.leg(side), targets[k]);
            reach_for(stance, figure.leg(side), target);
        }
    }
}

/// The deepest that a performer goes under its floor. The character does not follow it there.
#[derive(Clone, Copy, Debug)]
pub struct Sink {
    /// In metres, and in seconds.
    pub depth: f32,
    pub time: f32,
}

/// Nothing unless it is deeper than a capture's noise. A floor that the file states counts before one that is measured.
pub(super) fn sink(performance: &Performance) -> Option<Sink> {
    let floor = if performance.knows_its_floor { floor(performance).max(0.0) } else { floor(performance) };
    let (frame, lowest) = lowest_points(performance).enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let leg_in_metres = performance.leg * performance.axes.metres_per_unit;
    let sink = Sink { depth: (floor - lowest) * leg_in_metres, time: frame as f32 / performance.rate };
    (floor - lowest > NOTICEABLE_SINK).then_some(sink)
}

/// The height that the performer keeps coming down to, on foot or otherwise.
pub(super) fn floor(performance: &Performance) -> f32 {
    let floor = series::quantile(lowest_points(performance), BELOW_FLOOR_SHARE);
    let is_airborne = performance.knows_its_floor && (NEAR_FLOOR..HIGHEST_FLIGHT).contains(&floor);
    if is_airborne || floor < -NEAR_FLOOR && stands_on_zero(performance) {
        return 0.0;
    }
    // A cartoon's head or long arms go through the floor in a roll that was made for a person. Its feet still show
    // where that floor is, unless the file puts it under the hands, and the feet on a step.
    let is_stated = performance.knows_its_floor && floor > -NEAR_FLOOR;
    standing_level(performance).filter(|&level| !is_stated && level > floor + NOTICEABLE_SINK).unwrap_or(floor)
}

/// The height that the soles keep coming down to, if the performer stands there and they never go much lower.
fn standing_level(Performance { frames, soles, .. }: &Performance) -> Option<f32> {
    let lower_sole = |stance: &Stance| soles[0].lowest(stance).min(soles[1].lowest(stance));
    let level = series::quantile(frames.iter().map(lower_sole), BELOW_FLOOR_SHARE);
    let stands = |stance: &Stance| {
        let is_under_hips = |sole: &Sole| stance.between(sole.ankle, 0).normalize_or_zero().y > UNDER_HIPS;
        soles.iter().any(|sole| sole.lowest(stance) < level + NEAR_FLOOR && is_under_hips(sole))
    };
    let is_lowest = frames.iter().all(|stance| lower_sole(stance) > level - NOTICEABLE_SINK);
    (is_lowest && frames.iter().any(stands)).then_some(level)
}

/// Whether its mesh was bound standing on the file's zero, and is on that at some time in the clip. What goes under it
/// is then the animator's licence, as when a cartoon sits down into the floor.
fn stands_on_zero(performance: &Performance) -> bool {
    let Performance { knows_its_floor, is_skinned, soles, bind, .. } = performance;
    let is_near = |height: f32| height.abs() < NEAR_FLOOR;
    *knows_its_floor && *is_skinned && is_near(soles[0].lowest(bind)) && lowest_points(performance).any(is_near)
}

/// The height of the performer's lowest flesh, in each frame.
fn lowest_points(performance: &Performance) -> impl Iterator<Item = f32> {
    let Performance { frames, soles, figure, .. } = performance;
    let mut fleshed: Vec<(usize, f32)> =
        figure.spine.iter().chain(&figure.neck).map(|&joint| (joint, TRUNK_FLESH)).collect();
    for side in Side::BOTH {
        let [_, elbow, wrist] = figure.arm(side);
        fleshed.extend([(figure.leg(side)[1], KNEE_FLESH), (elbow, KNEE_FLESH), (wrist, WRIST_FLESH)]);
    }
    frames.iter().map(move |stance| {
        let joints = fleshed.iter().map(|&(joint, flesh)| stance.positions[joint].y - flesh);
        joints.chain(soles.iter().map(|sole| sole.lowest(stance))).fold(f32::MAX, f32::min)
    })
}

impl Steps {
    fn new(Performance { frames, rate, .. }: &Performance, sole: &Sole, floor: f32) -> Self {
        let path = |point: &dyn Fn(&Stance) -> Vec3| frames.iter().map(point).collect::<Vec<_>>();
        let ankles = path(&|stance| stance.positions[sole.ankle]);
        let balls = path(&|stance| sole.ball(stance));
        let speeds = |path: &[Vec3]| series::speeds(&path.iter().map(|at| at.with_y(0.0)).collect::<Vec<_>>(), *rate);
        let ankle_speeds = speeds(&ankles);
        let ball_speeds = speeds(&balls);
        let pace = speeds(&path(&|stance| stance.positions[0]));
        let heights = path(&|stance| Vec3::Y * (sole.lowest(stance) - floor));
        let climbs = series::speeds(&heights, *rate);
        let is_planted = |k: usize| {
            let bears_weight =
                heights[k].y < NEAR_FLOOR || frames[k].between(sole.ankle, 0).normalize_or_zero().y > UNDER_HIPS;
            bears_weight && ankle_speeds[k].min(ball_speeds[k]).max(climbs[k]) < STILL[1] + SLIP_WITH_PACE * pace[k]
        };
        let shortest = ((SHORTEST_CONTACT_SECONDS * rate).round() as usize).max(2).min(frames.len());
        let contacts = series::runs((0..frames.len()).map(is_planted), shortest);
        // A capture's floor is never quite level, so whatever height a planted foot has near it counts as none.
        let mut errors: Vec<Vec3> =
            heights.iter().map(|&height| height * ease(3.0 - 2.0 * height.y / NEAR_FLOOR)).collect();
        series::bridge(&mut errors, &contacts, FADE_SECONDS * rate);
        let clearances = heights.iter().zip(errors).map(|(height, error)| (height.y - error.y).max(0.0)).collect();
        Self { ankles, balls, ankle_speeds, ball_speeds, clearances, contacts }
    }

    /// The level offset from each copied ankle that stops it sliding: it stays put, or rolls over the ball.
    fn holds(&self, sole: &Sole, frames: &[Stance], rate: f32) -> Vec<Vec3> {
        let moving = |speed: f32| ease((speed - STILL[0]) / (STILL[1] - STILL[0]));
        let ankle = |k: usize| frames[k].positions[sole.ankle];
        let mut holds = vec![Vec3::ZERO; frames.len()];
        for contact in &self.contacts {
            for k in contact.start + 1..contact.end {
                let heel_speed = self.ankle_speeds[k].min(self.ankle_speeds[k - 1]);
                let ball_speed = self.ball_speeds[k];
                let flat = (self.ankles[k] - self.ankles[k - 1]) * moving(heel_speed);
                let roll = (sole.ball(&frames[k]) - ankle(k)) - (sole.ball(&frames[k - 1]) - ankle(k - 1));
                let rolling = (self.balls[k] - self.balls[k - 1]) * moving(ball_speed) - roll;
                let step = flat.lerp(rolling, moving(heel_speed) * ease((heel_speed - ball_speed) / STILL[0]));
                holds[k] =
                    (holds[k - 1] + step - (ankle(k) - ankle(k - 1))).with_y(0.0).clamp_length_max(2.0 * FARTHEST_HOLD);
            }
            let mean = holds[contact.clone()].iter().sum::<Vec3>() / contact.len() as f32;
            holds[contact.clone()].iter_mut().for_each(|hold| *hold = (*hold - mean).clamp_length_max(FARTHEST_HOLD));
        }
        series::bridge(&mut holds, &self.contacts, FADE_SECONDS * rate);
        holds
    }
}

/// Hips that are wide for their legs sway less, or the legs would have to make up for it.
fn steady_hips(performance: &Performance, character: &Character, frames: &mut [Stance]) {
    let width = |figure: &Figure, stance: &Stance| {
        stance.between(figure.leg(Side::Left)[0], figure.leg(Side::Right)[0]).length()
    };
    let keep = width(&performance.figure, &performance.frames[0]) / width(&character.figure, &frames[0]);
    if keep < NARROW_HIPS {
        let lefts: Vec<Vec3> = frames.iter().map(|stance| stance.rotations[0] * Vec3::X).collect();
        let means = series::smoothed_path(&lefts, (SWAY_SECONDS * performance.rate) as usize);
        for ((stance, left), mean) in frames.iter_mut().zip(&lefts).zip(means) {
            let sway =
                ((left - mean.with_y(0.0)).reject_from_normalized(*left) * (1.0 - keep)).clamp_length_max(HIP_SWAY);
            let seat = character.figure.middle(stance, Bone::UpperLeg);
            stance.rotations[0] = swung(stance.rotations[0], Vec3::X, left - sway);
            character.connect(stance);
            stance.shift(seat - character.figure.middle(stance, Bone::UpperLeg));
        }
    }
}

/// Takes away a share of a foot's tilt. A long foot that tilted as a short one does would hoist the whole leg.
fn flatten(sole: &Sole, stance: &mut Stance, share: f32) {
    for joint in std::iter::once(sole.ankle).chain(sole.toes) {
        let rotation = stance.rotations[joint];
        stance.rotations[joint] = rotation.slerp(swung(rotation, Vec3::Y, Vec3::Y), share).normalize();
    }
}

/// 0 for a foot with its sole up, and 1 for one that stands or is on tiptoe.
fn uprightness(foot: Quat) -> f32 {
    ease(((foot * Vec3::Y).y - UPSIDE_DOWN[0]) / (UPSIDE_DOWN[1] - UPSIDE_DOWN[0]))
}

/// Toes that would dig into the floor bend up.
fn bend_toes(sole: &Sole, frames: &mut [Stance], clearances: &[f32], rate: f32) {
    let Some(toes) = sole.toes.filter(|_| sole.toe_length() > 0.0) else { return };
    let bend = |stance: &Stance| {
        let ahead = stance.rotations[sole.ankle].conjugate() * stance.rotations[toes] * Vec3::Z;
        libm::asinf(ahead.y.clamp(-1.0, 1.0))
    };
    let wanted = |(stance, clearance): (&Stance, &f32)| {
        let dip = libm::asinf((-(stance.rotations[toes] * Vec3::Z).y).clamp(-1.0, 1.0));
        let excess = dip - libm::asinf((clearance / sole.toe_length()).min(1.0));
        let own = bend(stance);
        own + excess.min(TOE_BEND - own).max(0.0) * uprightness(stance.rotations[sole.ankle])
    };
    let bends: Vec<f32> = frames.iter().zip(clearances).map(wanted).collect();
    for (stance, smooth) in frames.iter_mut().zip(series::smoothed(&bends, (TOE_SECONDS * rate) as usize)) {
        let turn = Quat::from_rotation_x(bend(stance) - smooth);
        stance.rotations[toes] *= turn;
    }
}

/// How far the hip must sink to reach a target without the knee snapping straight.
fn shortfall(stance: &Stance, [hip, knee, ankle]: [usize; 3], target: Vec3) -> f32 {
    let span = stance.between(hip, ankle).length();
    let length = stance.between(hip, knee).length() + stance.between(knee, ankle).length();
    let longest = span + KNEE_STRAIGHTENING * (length - span);
    let offset = stance.positions[hip] - target;
    (offset.y - (longest * longest - offset.with_y(0.0).length_squared()).max(0.0).sqrt()).max(0.0)
}

/// The target, drawn in towards the hip where the knee would have to lock to reach it.
fn softened(stance: &Stance, [hip, knee, ankle]: [usize; 3], target: Vec3) -> Vec3 {
    let span = stance.between(hip, ankle).length();
    let slack = stance.between(hip, knee).length() + stance.between(knee, ankle).length() - span;
    let [onset, longest] = SOFT_REACH.map(|share| span + share * slack);
    let offset = target - stance.positions[hip];
    if offset.length() <= onset || longest <= onset {
        return target;
    }
    let length = onset + (longest - onset) * libm::tanhf((offset.length() - onset) / (longest - onset));
    stance.positions[hip] + offset.normalize() * length
}

/// Turns the thigh and the shin, and leaves the positions to the caller.
pub(super) fn reach_for(stance: &mut Stance, [hip, knee, ankle]: [usize; 3], target: Vec3) {
    let [root, middle, end] = [hip, knee, ankle].map(|joint| stance.positions[joint].as_dvec3());
    let limb = Limb { root, middle, end, hint: (stance.rotations[hip] * Vec3::Z).as_dvec3() };
    let solved = limb.reach(target.as_dvec3(), Bend::default());
    stance.rotations[hip] = solved.upper.as_quat() * stance.rotations[hip];
    stance.rotations[knee] = solved.lower.as_quat() * stance.rotations[knee];
}
