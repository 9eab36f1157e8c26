//! What a figure should do at each step of one plan: postures fitted to the ground, with their velocities and the gains
//! of balance feedback.

use gambol_control::articulated::{JointModel, Kinematics};
use gambol_control::figure::Figure;
use glam::{DVec3, Quat, Vec3};

use crate::ground::Ground;
use crate::memo::Fingerprint;
use crate::posture::ease;
use crate::{Performer, Posture};

/// Leg lengths by which an animation may hover and be brought down to the ground. Any higher, it is meant to fly.
const HOVER: f64 = 0.15;
/// The ground is looked for under every so many postures.
const STRIDE: usize = 6;
/// Leg lengths over which each of these goes from false to true: the body is off the ground, its root is high enough for it
/// to stand, its feet are over something else that bears it, and a foot is raised. Then a foot's speed, a second.
const AIRBORNE: [f64; 2] = [0.0, 0.04];
const UPRIGHT: [f64; 2] = [0.4, 0.7];
const OFF_FEET: [f64; 2] = [0.075, 0.225];
const SWING_HEIGHT: [f64; 2] = [0.03, 0.11];
const SWING_SPEED: [f64; 2] = [0.4, 1.2];
/// Leg lengths a second: the speeds of the centre of mass over which a body on one foot goes from balancing to walking.
const POISED: [f64; 2] = [0.25, 0.5];
/// A standing ankle's answer to a stumble, as a share of a swinging hip's.
const BRAKING: f64 = 0.5;

#[derive(Clone, Copy, Default)]
pub struct LinkGoal {
    /// About the ground's origin.
    pub position: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    /// Its joint's rotation, if that is a ball.
    pub turn: Quat,
    /// For a foot: from 0 as it swings, to 1 where it is planted.
    pub stance: f32,
}

/// Radians added to a link's targets for each radian that the root is off its attitude, and for each metre a second that
/// the centre of mass is off its velocity.
#[derive(Clone, Copy)]
pub struct Feedback {
    pub link: usize,
    pub tilt: f32,
    pub stumble: f32,
}

/// Velocities are those of the step that leads here, as a semi-implicit integrator has them.
pub struct GoalFrame {
    pub angles: Vec<f64>,
    pub speeds: Vec<f64>,
    pub links: Vec<LinkGoal>,
    pub center: Vec3,
    pub center_velocity: Vec3,
    /// From 0 to 1, how far it is balancing on one foot; and then the middle of what that foot stands on.
    pub poise: f32,
    pub support: Vec3,
    pub feedback: Vec<Feedback>,
    /// The factor on its residuals.
    pub weight: f32,
    /// From its lowest surface to the ground, if that is within a leg's length.
    pub clearance: Option<f64>,
}

pub struct Goal {
    /// The first is the present.
    pub frames: Vec<GoalFrame>,
    /// Seconds.
    pub step: f64,
    /// A factor on the cost of drifting away from it.
    pub homing: f32,
}

impl Goal {
    /// `postures` are a step apart, from the one before the present on.
    pub fn new(performer: &Performer, ground: &Ground, mut postures: Vec<Posture>, step: f64) -> Self {
        let mechanism = &performer.figure.mechanism;
        let clearances = fit_to_ground(performer, ground, &mut postures);
        let mut at = Kinematics::new(mechanism);
        let mut frames: Vec<GoalFrame> = Vec::with_capacity(postures.len());
        for (index, posture) in postures.iter().enumerate() {
            let angles = posture.coordinates(mechanism);
            at.place_frames(mechanism, &angles);
            let link = |(index, frame): (usize, &gambol_physics::Placement)| {
                let joint = &mechanism.links()[index].joint;
                let turn = (*joint == JointModel::Ball).then(|| joint.displacement(&angles[mechanism.dofs_of(index)]));
                LinkGoal {
                    position: (frame.position - ground.origin).as_vec3(),
                    rotation: frame.rotation.as_quat(),
                    turn: turn.unwrap_or_default().rotation.as_quat(),
                    ..LinkGoal::default()
                }
            };
            let mut frame = GoalFrame {
                links: at.frames.iter().enumerate().map(link).collect(),
                speeds: vec![0.0; angles.len()],
                center: (performer.center(&at) - ground.origin).as_vec3(),
                center_velocity: Vec3::ZERO,
                poise: 0.0,
                support: Vec3::ZERO,
                feedback: Vec::new(),
                weight: 1.0,
                clearance: clearances[index / STRIDE],
                angles,
            };
            if let Some(before) = frames.last() {
                mechanism.velocity_between(&before.angles, &frame.angles, step, &mut frame.speeds);
                frame.center_velocity = (frame.center - before.center) / step as f32;
                for (link, before) in frame.links.iter_mut().zip(&before.links) {
                    link.velocity = (link.position - before.position) / step as f32;
                }
                frame.add_feedback(performer, &at);
            }
            frames.push(frame);
        }
        frames.remove(0);
        Self { frames, step, homing: 1.0 }
    }

    /// For as long as it balances on one foot, refers that balance to the foot of the body, which is `at`. A body that is
    /// a little out of place cannot come nearer without a step, and would only lean off its support.
    pub fn perch(&mut self, performer: &Performer, ground: &Ground, at: &Kinematics) {
        for leg in &performer.legs {
            let foot = (at.frames[leg.foot].position - ground.origin).as_vec3();
            let offset = (foot - self.frames[0].links[leg.foot].position).with_y(0.0);
            let support = (support(performer, at) - ground.origin).as_vec3();
            let mut share: f32 = 1.0;
            for frame in &mut self.frames {
                let others = performer.legs.iter().filter(|other| other.foot != leg.foot);
                let relief = others.map(|other| frame.links[other.foot].stance).fold(0.0, f32::max);
                let speed = f64::from(frame.center_velocity.with_y(0.0).length()) / performer.leg_length;
                let stillness = 1.0 - ease((speed - POISED[0]) / (POISED[1] - POISED[0])) as f32;
                share = share.min(frame.links[leg.foot].stance * (1.0 - relief) * stillness);
                frame.center += offset * share;
                if share > frame.poise {
                    frame.poise = share;
                    frame.support = support;
                }
            }
        }
    }

    /// The rest of a frame follows from these, the performer and the body's state.
    pub(crate) fn mark(&self, fingerprint: &mut Fingerprint) {
        fingerprint.numbers([self.step, self.homing.into()]);
        for frame in &self.frames {
            fingerprint.numbers(frame.angles.iter().chain(&frame.speeds).copied());
            fingerprint.numbers(frame.links[0].position.to_array());
            fingerprint.numbers([frame.weight.into(), frame.clearance.unwrap_or(f64::INFINITY)]);
        }
    }
}

impl GoalFrame {
    /// SIMBICON's feedback, for a body on its feet. A swinging leg keeps its direction in the world and reaches towards
    /// the capture point; a standing one turns the pelvis back, and brakes with its ankle.
    fn add_feedback(&mut self, performer: &Performer, at: &Kinematics) {
        let leg_length = performer.leg_length;
        let within = |value: f64, [from, to]: [f64; 2]| ease((value / leg_length - from) / (to - from));
        let floor = performer.lowest(0..at.frames.len(), at);
        let is_airborne = self.clearance.map_or(1.0, |clearance| within(clearance, AIRBORNE));
        let feet = performer.lowest(performer.legs.iter().map(|leg| leg.foot), at);
        let on_feet = within(at.frames[0].position.y - floor, UPRIGHT) * (1.0 - within(feet - floor, OFF_FEET));
        // The capture point lies ahead by the excess velocity times an inverted pendulum's time constant.
        let capture = (performer.usual_leg() / Figure::GRAVITY.length()).sqrt() / leg_length;
        for leg in &performer.legs {
            let rise = within(performer.lowest([leg.foot], at) - floor, SWING_HEIGHT);
            let swing = within(self.links[leg.foot].velocity.length().into(), SWING_SPEED).max(rise).max(is_airborne);
            let stance = 1.0 - swing;
            self.links[leg.foot].stance = stance as f32;
            for (links, tilt, stumble) in
                [(&leg.hip, stance - swing, swing), (&leg.ankle, 0.0, -swing - BRAKING * stance)]
            {
                let tilt = (on_feet * tilt) as f32;
                let stumble = (on_feet * stumble * capture) as f32;
                self.feedback.extend(links.iter().map(|&link| Feedback { link, tilt, stumble }));
            }
        }
    }
}

/// The middle of the points of a body that are low enough to bear its weight.
fn support(performer: &Performer, at: &Kinematics) -> DVec3 {
    const BEARING: f64 = 0.03;
    let links = 0..at.frames.len();
    let top = performer.lowest(links.clone(), at) + BEARING * performer.leg_length;
    let bearing = links.flat_map(|link| performer.points(link, at)).filter(|(point, radius)| point.y - radius < top);
    let (sum, count) = bearing.fold((DVec3::ZERO, 0.0), |(sum, count), (point, _)| (sum + point, count + 1.0));
    sum / count
}

/// The least gap between any part of a posture and the solids around it, or 0 if it is clear of them.
pub fn deepest(performer: &Performer, ground: &Ground, at: &Kinematics) -> f64 {
    let points = (0..at.frames.len()).flat_map(|link| performer.points(link, at));
    points
        .filter_map(|(center, radius)| Some(ground.clearance(center, performer.leg_length)? - radius))
        .fold(0.0, f64::min)
}

/// From a posture's lowest surface to the ground.
pub fn clearance(performer: &Performer, ground: &Ground, at: &Kinematics) -> Option<f64> {
    /// Leg lengths above the lowest point within which another may still be nearer to the ground, as on stairs.
    const BAND: f64 = 0.4;
    let links = 0..at.frames.len();
    let top = performer.lowest(links.clone(), at) + BAND * performer.leg_length;
    let low = links.flat_map(|link| performer.points(link, at)).filter(|(center, radius)| center.y - radius < top);
    let gap = |(center, radius): (DVec3, f64)| Some(ground.clearance(center, performer.leg_length)? - radius);
    low.filter_map(gap).reduce(f64::min)
}

/// Lifts each posture out of the ground, and lowers them all if none reaches it. Gives the clearance that is left to
/// every [`STRIDE`]th.
fn fit_to_ground(performer: &Performer, ground: &Ground, postures: &mut [Posture]) -> Vec<Option<f64>> {
    let mechanism = &performer.figure.mechanism;
    let mut at = Kinematics::new(mechanism);
    let measure = |posture: &Posture| {
        posture.place(mechanism, &mut at);
        clearance(performer, ground, &at)
    };
    let clearances: Vec<Option<f64>> = postures.iter().step_by(STRIDE).map(measure).collect();
    let least = clearances.iter().flatten().fold(f64::INFINITY, |least, &own| least.min(own));
    let hover = if least < HOVER * performer.leg_length { least.max(0.0) } else { 0.0 };
    let lifts: Vec<f64> = clearances.iter().map(|own| -own.unwrap_or(0.0).min(0.0) - hover).collect();
    let smoothed = |k: usize| {
        let lift = |k: usize| lifts[k.min(lifts.len() - 1)];
        0.25 * (lift(k.saturating_sub(1)) + 2.0 * lift(k) + lift(k + 1))
    };
    for (index, posture) in postures.iter_mut().enumerate() {
        let share = (index % STRIDE) as f64 / STRIDE as f64;
        posture.root.position.y += (1.0 - share) * smoothed(index / STRIDE) + share * smoothed(index / STRIDE + 1);
    }
    clearances.iter().zip(&lifts).map(|(own, lift)| own.map(|own| own + lift)).collect()
}
