//! Skin weights for a humanoid's joints.
//!
//! First the surface is shared out among the [parts](parts) of the body. Within a part, weight then passes from bone to
//! bone across a plane at each joint, over a distance that follows the limb's thickness there. That depends only on
//! where a point is, so clothes bend exactly as the body under them does, however coarse either mesh is.

mod flesh;
mod inpaint;
mod parts;

use glam::Vec3;
use rayon::prelude::*;

use self::flesh::Flesh;
use self::parts::{Body, Parts};
use crate::curve::{Curve, smoothstep};
use crate::frame::Frame;
use crate::joints::{FINGERS, between};
use crate::solid::{BODY_VOXEL, Solid};
use crate::{Joint, Joints, Side, Surface};

/// The joints that move one vertex: as many as every glTF viewer supports.
pub const INFLUENCES: usize = 4;
const LEAST_WEIGHT: f32 = 0.005;
/// How far to either side of each joint the blend reaches, in the limb's radii.
const SHOULDER_BLEND: f32 = 1.1;
const ELBOW_BLEND: f32 = 1.1;
const WRIST_BLEND: f32 = 0.8;
const HIP_BLEND: f32 = 0.95;
const KNEE_BLEND: f32 = 1.0;
const ANKLE_BLEND: f32 = 0.8;
/// The same for the spine, the toes and the fingers, as a share of the bone's length.
const SPINE_BLEND: f32 = 0.9;
const DIGIT_BLEND: f32 = 0.3;
/// The crease of the groin rises by this much for each unit outwards.
const GROIN_SLOPE: f32 = 0.7;
/// The line of the jaw falls by this much for each unit forwards.
const JAW_SLOPE: f32 = 0.6;

/// A vertex's joints, by their places in the [`Joints`], heaviest first. The weights add up to 1; spare ones are 0.
pub type Weights = [(u32, f32); INFLUENCES];

/// For each vertex that the surface was made from. The joints must be [complete](crate::complete).
pub fn weights(surface: &Surface, joints: &Joints) -> Vec<Weights> {
    let frame = Frame::of(surface, joints).expect("complete joints have a frame");
    let points = frame.points(surface);
    let joints = frame.joints(surface, joints);
    let mut solid = Solid::new(&points, &surface.triangles, BODY_VOXEL);
    solid.bridge(solid.nearest(joints[&Joint::Spine(0)]), crate::find::WIDEST_GAP);
    let body = Body { surface, points, flesh: Flesh::fit(&solid, &joints), joints, solid };
    let parts = body.parts();
    let skeleton = Skeleton::new(&body);
    let by_point: Vec<Weights> =
        (0..body.points.len()).into_par_iter().map(|point| skeleton.weigh(&body, &parts, point)).collect();
    surface.point_of_vertex.iter().map(|&point| by_point[point as usize]).collect()
}

/// The plane across which weight passes to a joint from the one before.
#[derive(Clone, Copy)]
struct Blend {
    joint: u32,
    at: Vec3,
    normal: Vec3,
    reach: f32,
}

impl Blend {
    fn passed(&self, point: Vec3) -> f32 {
        smoothstep(-self.reach, self.reach, (point - self.at).dot(self.normal))
    }
}

/// The blends of each chain, from its root outwards.
struct Skeleton {
    /// From the hips to the chest.
    spine: [Blend; 4],
    neck: Blend,
    head: Blend,
    collarbones: [Blend; 2],
    arms: [[Blend; 3]; 2],
    legs: [[Blend; 4]; 2],
    fingers: [Vec<Vec<Blend>>; 2],
}

impl Skeleton {
    fn new(body: &Body) -> Self {
        let Body { joints, flesh, .. } = body;
        let blend = |joint: Joint, normal: Vec3, reach: f32| Blend {
            joint: joints.range(..joint).count() as u32,
            at: joints[&joint],
            normal: normal.normalize_or(Vec3::Y),
            reach,
        };
        let from_parent = |joint: Joint| joints[&joint] - joints[&joint.parent().unwrap_or(joint)];
        let up = between(joints, Joint::Arm) - between(joints, Joint::UpLeg);
        let spine = [Joint::Hips, Joint::Spine(0), Joint::Spine(1), Joint::Spine(2)];
        let arms = Side::BOTH.map(|side| {
            let [upper, fore, _] = flesh.arms[side as usize].0;
            // However the arm hangs, it joins the trunk in a nearly upright plane through the armpit.
            let out = 2.0 * side.sign() * Vec3::X + upper.direction();
            let elbow = (ELBOW_BLEND * upper.radii[1]).min(0.4 * upper.length());
            [
                blend(Joint::Arm(side), out, (SHOULDER_BLEND * upper.radii[0]).min(0.5 * upper.length())),
                blend(Joint::ForeArm(side), upper.direction() + fore.direction(), elbow),
                blend(Joint::Hand(side), fore.direction(), (WRIST_BLEND * fore.radii[1]).min(0.2 * fore.length())),
            ]
        });
        let legs = Side::BOTH.map(|side| {
            let [thigh, shin, foot] = flesh.legs[side as usize].0;
            let knee = (KNEE_BLEND * thigh.radii[1]).min(0.4 * shin.length());
            let ankle = (ANKLE_BLEND * shin.radii[1]).min(0.25 * shin.length());
            [
                blend(Joint::UpLeg(side), Vec3::NEG_Y, (HIP_BLEND * thigh.radii[0]).min(0.5 * thigh.length())),
                blend(Joint::Leg(side), thigh.direction() + shin.direction(), knee),
                // The blend is lifted so that the heel and the instep are wholly the foot's.
                Blend { at: foot.ends[0] + Vec3::Y * 0.6 * ankle, ..blend(Joint::Foot(side), Vec3::NEG_Y, ankle) },
                blend(Joint::ToeBase(side), foot.direction().with_y(0.0), DIGIT_BLEND * foot.length()),
            ]
        });
        let fingers = Side::BOTH.map(|side| {
            let chain = |finger: u8| {
                let line = body.finger_line(side, finger).map_or(Vec::new(), |Curve(line)| line);
                let bend = |(&[a, b, c], joint): (&[Vec3; 3], Joint)| {
                    blend(joint, (b - a).normalize_or_zero() + (c - b).normalize_or_zero(), DIGIT_BLEND * b.distance(c))
                };
                line.array_windows().zip(Joint::finger(side, finger)).map(bend).collect()
            };
            (0..FINGERS.len() as u8).map(chain).collect()
        });
        let neck_length = flesh.neck.length();
        Self {
            spine: spine.map(|joint| blend(joint, up, SPINE_BLEND * from_parent(joint).length())),
            neck: blend(Joint::Neck, Vec3::Y, 0.6 * neck_length),
            head: blend(Joint::Head, Vec3::Y, 0.4 * neck_length),
            collarbones: Side::BOTH.map(|side| {
                let bone = from_parent(Joint::Arm(side));
                let blend = blend(Joint::Shoulder(side), bone.with_y(0.0), 0.5 * bone.length());
                Blend { at: blend.at + 0.3 * bone, ..blend }
            }),
            arms,
            legs,
            fingers,
        }
    }

    /// Each part in turn takes its share of what the earlier ones have left.
    fn weigh(&self, body: &Body, parts: &Parts, number: usize) -> Weights {
        let point = body.points[number];
        let mut shares = Shares(Vec::new());
        let mut left = 1.0;
        for side in 0..2 {
            let arm = &self.arms[side];
            // What the arm carries past its elbow is its own, even where it swings back across the shoulder's plane.
            let share = left * parts.arms[side][number] * arm[0].passed(point).max(arm[1].passed(point));
            left -= share;
            let mut hand = shares.pass_along(arm, point, share);
            let total: f32 = parts.fingers.iter().map(|field| field[number]).sum();
            let whole = hand / total.max(1.0);
            for (chain, field) in self.fingers[side].iter().zip(&parts.fingers) {
                let Some(knuckle) = chain.first() else { continue };
                let share = whole * field[number] * knuckle.passed(point);
                hand -= share;
                shares.spread(chain, point, share);
            }
            shares.add(arm[2].joint, hand);
        }

        // The jaw hangs below the head's joint, and so may a big head's cheeks and hair: they are wide of the neck.
        let neck = body.flesh.neck;
        let jaw =
            point + Vec3::Y * JAW_SLOPE * (point.z - self.head.at.z).clamp(-0.3 * neck.radii[0], 2.0 * neck.radii[0]);
        let wide = smoothstep(1.4, 2.0, (point - self.head.at).with_y(0.0).length() / neck.radii[0]);
        let skull = (self.head.passed(jaw + Vec3::Y * 0.5 * self.head.reach)).max(wide);
        let share = left * parts.head[number] * self.neck.passed(point).max(skull);
        left -= share;
        shares.add(self.neck.joint, share * (1.0 - skull));
        shares.add(self.head.joint, share * skull);

        // This takes off the tail of the inpainting, which runs some way down the other thigh.
        let left_leg = smoothstep(0.0, 1.0, parts.left_leg[number]);
        let for_legs = left * parts.legs[number];
        for (side, own) in Side::BOTH.into_iter().zip([left_leg, 1.0 - left_leg]) {
            let leg = &self.legs[side as usize];
            let hip = leg[0].at;
            let out = ((point.x - hip.x) * side.sign()).clamp(-hip.x.abs(), 0.5 * leg[0].reach);
            let share = for_legs * own * leg[0].passed(point - Vec3::Y * GROIN_SLOPE * out);
            left -= share;
            shares.spread(leg, point, share);
        }

        for (collarbone, arm) in self.collarbones.iter().zip(&self.arms) {
            let drop = (arm[0].at.y - point.y) / arm[0].reach;
            let share = left * collarbone.passed(point) * smoothstep(2.5, 0.0, drop);
            left -= share;
            shares.add(collarbone.joint, share);
        }
        shares.spread(&self.spine, point, left);
        shares.heaviest()
    }
}

/// The weights of one point, as they are gathered.
struct Shares(Vec<(u32, f32)>);

impl Shares {
    fn add(&mut self, joint: u32, weight: f32) {
        if weight > LEAST_WEIGHT {
            self.0.push((joint, weight));
        }
    }

    /// Shares a weight along a chain, and returns the last joint's part without adding it.
    fn pass_along(&mut self, chain: &[Blend], point: Vec3, mut weight: f32) -> f32 {
        for [blend, next] in chain.array_windows() {
            let passed = weight * next.passed(point);
            self.add(blend.joint, weight - passed);
            weight = passed;
        }
        weight
    }

    fn spread(&mut self, chain: &[Blend], point: Vec3, weight: f32) {
        let rest = self.pass_along(chain, point, weight);
        self.add(chain[chain.len() - 1].joint, rest);
    }

    /// The weight of the first joint that is dropped comes off all that are kept, so that none jumps as ranks change.
    fn heaviest(mut self) -> Weights {
        self.0.sort_by(|a, b| b.1.total_cmp(&a.1));
        let dropped = self.0.get(INFLUENCES).map_or(0.0, |share| 0.999 * share.1);
        let kept: Weights = std::array::from_fn(|rank| self.0.get(rank).map_or((0, 0.0), |it| (it.0, it.1 - dropped)));
        let total: f32 = kept.iter().map(|share| share.1).sum();
        if total > 0.0 {
            kept.map(|(joint, weight)| (joint, weight / total))
        } else {
            std::array::from_fn(|rank| (0, f32::from(rank == 0)))
        }
    }
}
