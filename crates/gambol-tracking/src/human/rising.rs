//! Standing, lying and getting up: key poses, each fitted to the body's own proportions.
//!
//! From its back a body rolls over. From its front it pushes up to all fours, sits back, rocks onto its feet and stands.
//! The keys only show the way, and the planner finds the torques.

use gambol_control::articulated::Kinematics;
use gambol_motion::humanoid::{Bone, Side};
use gambol_motion::retarget::SegmentKind;
use gambol_physics::Placement;
use glam::{DQuat, DVec3};

use super::Human;
use crate::posture::ease;
use crate::{Performer, Posture};

/// Degrees of pitch in the world, from standing at ease: positive tips the top of a bone forwards. For one side: the
/// thigh, shin, foot and toes, and then the upper arm, forearm and hand.
type Limbs = [f64; 7];

#[derive(Clone, Copy, Debug)]
struct Key {
    /// From the key before, on an adult.
    seconds: f64,
    pelvis: f64,
    /// The chest's pitch from the pelvis.
    bend: f64,
    /// Degrees about its own spine, from face down. At 90 its left is up.
    roll: f64,
    /// Degrees by which the forearms turn the palms from the thighs to the floor.
    pronation: f64,
    /// Left, then right.
    limbs: [Limbs; 2],
}

/// What decides a key's pitch of the pelvis.
#[derive(Clone, Copy)]
enum Support {
    /// It is as written.
    Given,
    /// The hands reach the floor that the legs are on.
    Hands,
    /// The centre of mass is over the feet.
    Feet,
}

const fn key(seconds: f64, pelvis: f64, bend: f64, pronation: f64, limbs: Limbs) -> Key {
    Key { seconds, pelvis, bend, roll: 0.0, pronation, limbs: [limbs; 2] }
}

const STANDING: Key = key(0.4, 0.0, 0.0, 0.0, [-6.0, 7.0, 0.0, 0.0, 2.0, -14.0, -14.0]);
const LYING: Key = key(0.3, 90.0, 0.0, 0.0, [90.0, 94.0, 110.0, 110.0, 90.0, 82.0, 82.0]);
const FROM_THE_FRONT: [(Key, Support); 7] = [
    (key(0.7, 88.0, -18.0, 90.0, [88.0, 102.0, 75.0, 15.0, 105.0, -25.0, -90.0]), Support::Given),
    (key(0.9, 80.0, 0.0, 90.0, [8.0, 104.0, 72.0, 8.0, -14.0, -24.0, -90.0]), Support::Hands),
    (key(0.8, 65.0, 15.0, 90.0, [-42.0, 102.0, 65.0, 3.0, 14.0, 6.0, -65.0]), Support::Hands),
    (key(0.7, 70.0, 22.0, 90.0, [-78.0, 62.0, 22.0, 0.0, -8.0, -14.0, -60.0]), Support::Hands),
    (key(0.5, 50.0, 18.0, 40.0, [-68.0, 38.0, 0.0, 0.0, -22.0, -40.0, -45.0]), Support::Feet),
    (Key { seconds: 0.9, ..STANDING }, Support::Given),
    (STANDING, Support::Given),
];
/// The limbs of the upper side in a roll: the foot planted to push, and then the leg and the arm thrown across.
const PUSHING: Limbs = [35.0, 140.0, 170.0, 170.0, 10.0, -20.0, -20.0];
const CROSSING: Limbs = [45.0, 100.0, 110.0, 110.0, 35.0, -35.0, -60.0];
/// Degrees of roll from which a body is on its back, and up to which it is on its front.
const SUPINE: f64 = 120.0;
const PRONE: f64 = 45.0;
/// The radius on which a body rolls, in leg lengths.
const ROLLING_RADIUS: f64 = 0.16;
/// Seconds in which the body goes from how it lay to the first key.
const SETTLING_SECONDS: f64 = 0.4;

#[derive(Debug)]
pub(crate) struct KeyedGetUp {
    /// Each with its time.
    keys: Vec<(f64, Key)>,
    /// Where it is done: the floor under the first key's root, and the way that the head points.
    world_from_floor: Placement,
    /// Where the toes stay, along the floor's Z.
    anchor: f64,
    lay: Posture,
    human: Human,
}

impl Human {
    /// Standing at ease over the origin, on a floor at height 0.
    pub fn standing(&self, performer: &Performer) -> Posture {
        self.on_floor(performer, &STANDING).0
    }

    pub(crate) fn lying(&self, performer: &Performer) -> Posture {
        self.posture(performer, &LYING)
    }

    /// The way up from how it lies on a floor at some height.
    pub(crate) fn get_up(&self, performer: &Performer, lay: Posture, floor: f64) -> KeyedGetUp {
        let [left, spine, front] = DVec3::AXES.map(|axis| lay.root.rotation * axis);
        let roll = libm::atan2(left.y, -front.y).to_degrees();
        let rolling = |seconds: f64, roll_to: f64, upper: Limbs| {
            let limbs = if roll > 0.0 { [upper, LYING.limbs[0]] } else { [LYING.limbs[0], upper] };
            Key { seconds, roll: roll_to.copysign(roll), limbs, ..LYING }
        };
        let mut keys = vec![Key { seconds: 0.0, roll, ..LYING }];
        if roll.abs() > SUPINE {
            keys.push(rolling(0.5, roll.abs() - 10.0, PUSHING));
        }
        if roll.abs() > PRONE {
            keys.push(rolling(0.6, roll.abs().min(80.0), CROSSING));
        }
        keys.extend(FROM_THE_FRONT.iter().map(|&(key, support)| self.fitted(performer, key, support)));
        // A larger body takes longer, as a longer pendulum does.
        let pace = performer.size.sqrt().max(1.0);
        let mut time = 0.0;
        let timed = |key: Key| {
            time += pace * key.seconds;
            (time, key)
        };
        let rotation = DQuat::from_rotation_y(libm::atan2(spine.x, spine.z));
        KeyedGetUp {
            anchor: self.toes(&self.on_floor(performer, &keys[0]).1),
            keys: keys.into_iter().map(timed).collect(),
            world_from_floor: Placement { position: lay.root.position.with_y(floor), rotation },
            lay,
            human: self.clone(),
        }
    }

    /// The key, with the pitch of the pelvis that gives it its support, by bisection.
    fn fitted(&self, performer: &Performer, key: Key, support: Support) -> Key {
        /// Degrees by which the pitch may differ from that written.
        const MOST: f64 = 35.0;
        /// The share of the way from the ankles to the toes over which a body balances.
        const ALONG_THE_FOOT: f64 = 0.45;
        let is_leg = |&link: &usize| {
            use Bone::{Foot, LowerLeg, Toes, UpperLeg};
            matches!(self.kinds[link], SegmentKind::Bone(UpperLeg(_) | LowerLeg(_) | Foot(_) | Toes(_)))
        };
        let links = 0..self.kinds.len();
        let mut range = [key.pelvis - MOST, key.pelvis + MOST];
        for _ in 0..12 {
            let pelvis = range[0].midpoint(range[1]);
            let (_, at) = self.on_floor(performer, &Key { pelvis, ..key });
            let is_too_far = match support {
                Support::Given => return key,
                Support::Hands => {
                    let front = performer.lowest(links.clone().skip(1).filter(|link| !is_leg(link)), &at);
                    front < performer.lowest(links.clone().filter(is_leg), &at)
                }
                Support::Feet => {
                    let ankle = at.frames[performer.legs[0].foot].position.z;
                    performer.center(&at).z > ankle + ALONG_THE_FOOT * (self.toes(&at) - ankle)
                }
            };
            range[usize::from(is_too_far)] = pelvis;
        }
        Key { pelvis: range[0], ..key }
    }

    /// How far along Z the ball of a foot is.
    fn toes(&self, at: &Kinematics) -> f64 {
        /// Leg lengths from an ankle, where there is no toe joint.
        const BALL: DVec3 = DVec3::new(0.0, -0.06, 0.16);
        let ball = |side| match (self.link(Bone::Toes(side)), self.link(Bone::Foot(side))) {
            (Some(toes), _) => at.frames[toes].position.z,
            (None, foot) => at.frames[foot.unwrap_or(0)].point(BALL * self.leg_length).z,
        };
        ball(Side::Left).min(ball(Side::Right))
    }

    /// A key over the origin, with its lowest point at height 0, and its links' frames.
    fn on_floor(&self, performer: &Performer, key: &Key) -> (Posture, Kinematics) {
        let mechanism = &performer.figure.mechanism;
        let mut posture = self.posture(performer, key);
        let mut at = Kinematics::new(mechanism);
        posture.place(mechanism, &mut at);
        posture.root.position.y = -performer.lowest(0..self.kinds.len(), &at);
        (posture, at)
    }

    /// With its root at the origin.
    fn posture(&self, performer: &Performer, key: &Key) -> Posture {
        /// Radians by which the legs are set apart.
        const STRADDLE: f64 = 0.04;
        let mechanism = &performer.figure.mechanism;
        let pitch = |degrees: f64| DQuat::from_rotation_x(degrees.to_radians());
        let vertebrae = self.kinds.iter().filter(|&&kind| kind == SegmentKind::Spine).count();
        let mut angles = vec![0.0; mechanism.dofs().len()];
        let mut worlds = vec![pitch(key.pelvis)];
        for (index, link) in mechanism.links().iter().enumerate().skip(1) {
            let parent = worlds[link.parent.unwrap_or(0)];
            let limb = |side: Side, place: usize| pitch(key.limbs[side as usize][place]);
            let leg = |side: Side, place| limb(side, place) * DQuat::from_rotation_z(STRADDLE * f64::from(side.sign()));
            let arm = |side: Side, place, twist: f64| {
                let lowered = (self.arm_spread - std::f64::consts::FRAC_PI_2) * f64::from(side.sign());
                limb(side, place) * DQuat::from_rotation_z(lowered) * pitch(twist * key.pronation)
            };
            let world = match self.kinds[index] {
                SegmentKind::Spine => pitch(key.bend / vertebrae as f64) * parent,
                SegmentKind::Bone(Bone::Head) => pitch(-0.25 * key.pelvis * (key.pronation / 90.0)) * parent,
                SegmentKind::Bone(Bone::UpperLeg(side)) => leg(side, 0),
                SegmentKind::Bone(Bone::LowerLeg(side)) => leg(side, 1),
                SegmentKind::Bone(Bone::Foot(side)) => limb(side, 2),
                SegmentKind::Bone(Bone::Toes(side)) => limb(side, 3),
                SegmentKind::Bone(Bone::UpperArm(side)) => arm(side, 4, 0.0),
                SegmentKind::Bone(Bone::LowerArm(side)) => arm(side, 5, 0.4),
                SegmentKind::Bone(Bone::Hand(side)) => arm(side, 6, 1.0),
                _ => parent,
            };
            mechanism.measure(index, &Placement { rotation: parent.conjugate() * world, ..link.rest }, &mut angles);
            worlds.push(world);
        }
        let rotation = worlds[0] * DQuat::from_rotation_y(key.roll.to_radians());
        let mut posture = Posture { root: Placement { position: DVec3::ZERO, rotation }, angles };
        posture.keep_within_limits(&performer.figure);
        posture
    }
}

impl KeyedGetUp {
    pub fn seconds(&self) -> f64 {
        self.keys[self.keys.len() - 1].0
    }

    pub fn at(&self, performer: &Performer, time: f64) -> Posture {
        let human = &self.human;
        let next = self.keys.partition_point(|key| key.0 <= time).clamp(1, self.keys.len() - 1);
        let ((from, a), (to, b)) = (self.keys[next - 1], self.keys[next]);
        let share = ease((time - from) / (to - from));
        let mix = |a: f64, b: f64| a + share * (b - a);
        let key = Key {
            seconds: 0.0,
            pelvis: mix(a.pelvis, b.pelvis),
            bend: mix(a.bend, b.bend),
            roll: mix(a.roll, b.roll),
            pronation: mix(a.pronation, b.pronation),
            limbs: [0, 1].map(|side| std::array::from_fn(|k| mix(a.limbs[side][k], b.limbs[side][k]))),
        };
        let (mut posture, at) = human.on_floor(performer, &key);
        posture.root.position.x = (self.keys[0].1.roll - key.roll).to_radians() * ROLLING_RADIUS * human.leg_length;
        posture.root.position.z = self.anchor - human.toes(&at);
        posture.root = self.world_from_floor * posture.root;
        posture.blend(&self.lay, 1.0 - ease(time / SETTLING_SECONDS));
        posture
    }
}
