//! Foot IK: fits a walk made for a level floor to uneven ground, a tick at a time.
//!
//! Each foot keeps the height that the animation gives it, above the ground under it and just ahead of it.
//! The hips follow the feet, and a planted foot is held still. Y is up.

use gambol_scene::{Hierarchy, Pose};
use glam::{DQuat, DVec3, Quat, Vec3};

use super::{Bend, Limb, posing};
use crate::retarget::series::ease;

/// Seconds of travel that a swinging foot looks ahead.
const LOOK_AHEAD: [f32; 4] = [0.0, 0.05, 0.1, 0.15];
/// Seconds for the feet, and for the hips, to settle.
const FOOT_LAG: f32 = 0.045;
const HIP_LAG: f32 = 0.09;
/// In leg lengths: a planted foot's speed and height, how far it is held back, and the highest step.
const PLANTED_SPEED: f32 = 0.3;
const PLANTED_HEIGHT: f32 = 0.06;
const LEASH: f32 = 0.15;
const HIGHEST_STEP: f32 = 0.7;
/// The cosine of the steepest slope that a foot tilts to, about 45°. It stays level on anything steeper.
const STEEPEST: f32 = 0.7;
/// The share of its slack that a leg may use up before the hips sink. With all of it the knee would snap straight.
const EXTENSION: f32 = 0.8;

#[derive(Clone, Debug)]
pub struct Leg {
    /// The hip, the knee and the ankle.
    pub joints: [usize; 3],
    /// The back and the front of the sole, in the ankle's space.
    pub sole: [Vec3; 2],
    /// The way that the knee bends, in the hip's space.
    pub knee: Vec3,
}

#[derive(Clone, Debug)]
pub struct Walker {
    /// Its origin, or else the world's, is on the level floor that the animation was made for.
    pub base: Option<usize>,
    /// The node that is raised and lowered, unless a joint forbids it.
    pub hips: Option<usize>,
    /// Joints that rise with the hips although they do not hang from them, as the spine of Rigify and of MMD does.
    pub companions: Vec<usize>,
    pub legs: Vec<Leg>,
}

/// The height and the normal of the first ground below a point.
pub type Ground<'a> = &'a dyn Fn(Vec3) -> Option<(f32, Vec3)>;

#[derive(Clone, Copy, Debug, Default)]
struct Foot {
    /// The animated sole.
    sole: [Vec3; 2],
    /// From the animated place to the planted one.
    offset: Vec3,
    /// `offset.y`, before it is smoothed a second time.
    rising: f32,
    slope: Vec3,
}

/// Where an ankle should be, and how it should be turned, in the world.
#[derive(Clone, Copy, Debug)]
pub struct AnkleGoal {
    pub position: DVec3,
    pub rotation: DQuat,
}

/// The corrections at one moment.
#[derive(Clone, Debug, Default)]
pub struct Footing {
    feet: Vec<Foot>,
    /// The hips' rise, smoothed once and twice.
    rise: [f32; 2],
}

impl Walker {
    pub fn floor(&self, pose: &Pose) -> f32 {
        self.base.map_or(0.0, |base| pose.worlds[base].translation.y)
    }

    /// The corrections after `seconds` more. With none before, they are settled at once.
    pub fn step(&self, before: Option<&Footing>, pose: &Pose, ground: Ground, seconds: f32) -> Footing {
        let tick = Tick { pose, ground, floor: self.floor(pose), seconds, is_first: before.is_none() };
        let step = |(k, leg): (usize, &Leg)| tick.step(leg, before.map(|before| before.feet[k]));
        let feet: Vec<Foot> = self.legs.iter().enumerate().map(step).collect();
        // Halfway from the mean foot to the lowest, which the leg has still to reach.
        let heights = || feet.iter().map(|foot| foot.offset.y);
        let wanted = 0.5 * (heights().sum::<f32>() / feet.len() as f32 + heights().fold(f32::MAX, f32::min));
        let [mut once, mut twice] = before.map_or([0.0; 2], |before| before.rise);
        once += (wanted - once) * tick.follow(0.5 * HIP_LAG);
        twice += (once - twice) * tick.follow(HIP_LAG);
        Footing { feet, rise: [once, twice] }
    }

    /// Fits one pose to the ground, with no memory of any other: for a crowd, whose members keep no pose.
    pub fn settle(&self, hierarchy: &Hierarchy, pose: &mut Pose, ground: Ground) {
        let footing = self.step(None, pose, ground, 1.0);
        for (leg, goal) in self.legs.iter().zip(self.place_hips([&footing; 2], 1.0, hierarchy, pose)) {
            leg.reach(&goal, hierarchy, pose);
        }
    }

    /// Moves the hips by the corrections that lie `blend` of the way between two moments, and returns a goal for each leg.
    pub fn place_hips(
        &self,
        [before, after]: [&Footing; 2],
        blend: f32,
        hierarchy: &Hierarchy,
        pose: &mut Pose,
    ) -> Vec<AnkleGoal> {
        let floor = self.floor(pose);
        let mut rise = before.rise[1] + (after.rise[1] - before.rise[1]) * blend;
        let mut goals = Vec::with_capacity(self.legs.len());
        for (leg, (before, after)) in self.legs.iter().zip(before.feet.iter().zip(&after.feet)) {
            let [hip, _, ankle] = leg.joints.map(|joint| Vec3::from(pose.worlds[joint].translation));
            let sole = leg.sole_in_world(pose);
            let tilt = Quat::from_rotation_arc(Vec3::Y, before.slope.lerp(after.slope, blend).normalize());
            let pivot = sole[0].midpoint(sole[1]);
            let target = pivot + tilt * (ankle - pivot) + before.offset.lerp(after.offset, blend);
            // The hips sink until a foot that bears weight is within reach.
            let length = leg.length(pose);
            let span = hip.distance(ankle);
            let longest = span + EXTENSION * (length - span);
            let highest =
                target.y - hip.y + (longest * longest - (target - hip).with_y(0.0).length_squared()).max(0.0).sqrt();
            let bearing = ease(1.0 - (sole[0].y.min(sole[1].y) - floor) / (2.0 * PLANTED_HEIGHT * length));
            rise -= (rise - highest).max(0.0) * bearing;
            let rotation = tilt.as_dquat() * posing::rotation(pose, leg.joints[2]);
            goals.push(AnkleGoal { position: target.as_dvec3(), rotation });
        }
        for &node in self.hips.iter().chain(&self.companions) {
            posing::shift(hierarchy, pose, node, Vec3::Y * rise);
        }
        goals
    }
}

/// What one step of the filters works from.
struct Tick<'a> {
    pose: &'a Pose,
    ground: Ground<'a>,
    floor: f32,
    seconds: f32,
    is_first: bool,
}

impl Tick<'_> {
    /// The share of the way to its input that a first-order low-pass filter goes.
    fn follow(&self, lag: f32) -> f32 {
        if self.is_first { 1.0 } else { 1.0 - libm::expf(-self.seconds / lag) }
    }

    fn step(&self, leg: &Leg, before: Option<Foot>) -> Foot {
        let sole = leg.sole_in_world(self.pose);
        let length = leg.length(self.pose);
        let foot = before.unwrap_or(Foot { sole, slope: Vec3::Y, ..Foot::default() });
        // A foot that rolls is still planted, so the slower of its two ends counts.
        let [heel, toe] = [0, 1].map(|end| (sole[end] - foot.sole[end]).with_y(0.0));
        let slide = if heel.length() < toe.length() { heel } else { toe };
        let clearance = (sole[0].y.min(sole[1].y) - self.floor).max(0.0);
        let is_planted = slide.length() < PLANTED_SPEED * length * self.seconds && clearance < PLANTED_HEIGHT * length;
        let held = if is_planted { foot.offset - slide } else { foot.offset * (1.0 - self.follow(HIP_LAG)) };
        let held = held.with_y(0.0).clamp_length_max(LEASH * length);

        let top = self.floor + foot.offset.y + HIGHEST_STEP * length;
        let under = |point: Vec3| {
            (self.ground)((point + held).with_y(top)).map(|(height, normal)| (height - self.floor, normal))
        };
        let middle = sole[0].midpoint(sole[1]);
        // On a slope the foot tilts, so each end needs only the height that this leaves for its middle.
        let needs = |ahead: Vec3| {
            let each = [sole[0], middle, sole[1]].into_iter().filter_map(|point| {
                let (height, normal) = under(point + ahead)?;
                Some(height + (point + ahead - middle).with_y(0.0).dot(normal) / normal.y.max(STEEPEST))
            });
            each.reduce(f32::max)
        };
        let velocity = if is_planted { Vec3::ZERO } else { slide / self.seconds };
        let looks = if velocity == Vec3::ZERO { &LOOK_AHEAD[..1] } else { &LOOK_AHEAD[..] };
        let wanted = looks.iter().filter_map(|&ahead| needs(velocity * ahead)).reduce(f32::max).unwrap_or(0.0);
        let rising = foot.rising + (wanted - foot.rising) * self.follow(0.5 * FOOT_LAG);
        let height = foot.offset.y + (rising - foot.offset.y) * self.follow(FOOT_LAG);
        let normal = under(middle).map(|hit| hit.1).filter(|normal| normal.y > STEEPEST).unwrap_or(Vec3::Y);
        // However the filters lag, the sole stays out of the ground.
        let least = needs(Vec3::ZERO).map_or(f32::MIN, |needed| needed - clearance);
        Foot {
            sole,
            offset: held.with_y(height.max(least)),
            rising,
            slope: foot.slope.lerp(normal, self.follow(FOOT_LAG)),
        }
    }
}

impl Leg {
    /// Meets a goal by two-bone IK.
    pub fn reach(&self, goal: &AnkleGoal, hierarchy: &Hierarchy, pose: &mut Pose) {
        let [hip, knee, ankle] = self.joints;
        let [root, middle, end] = self.joints.map(|joint| posing::position(pose, joint));
        let limb = Limb { root, middle, end, hint: pose.worlds[hip].transform_vector3(self.knee).as_dvec3() };
        posing::reach(hierarchy, pose, [hip, knee], &limb, goal.position, Bend::default());
        posing::orient(hierarchy, pose, ankle, goal.rotation);
    }

    fn sole_in_world(&self, pose: &Pose) -> [Vec3; 2] {
        self.sole.map(|point| pose.worlds[self.joints[2]].transform_point3(point))
    }

    fn length(&self, pose: &Pose) -> f32 {
        let [hip, knee, ankle] = self.joints.map(|joint| pose.worlds[joint].translation);
        hip.distance(knee) + knee.distance(ankle)
    }
}
