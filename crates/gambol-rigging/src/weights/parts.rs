//! Which part of the body each point belongs to: an arm, the head, the left or the right leg, or a finger.
//!
//! A point is sure of its part if it is much nearer to that than to any other. The rest are inpainted.

use glam::Vec3;
use rayon::prelude::*;

use super::flesh::Flesh;
use super::inpaint::{Guess, Laplacian};
use crate::curve::{Curve, smoothstep};
use crate::joints::{FINGERS, between};
use crate::solid::Solid;
use crate::{Joint, Joints, Side, Surface};

/// A point is sure of a part if all others are this many times as far.
const MARGIN: f32 = 1.5;
const FINGER_MARGIN: f32 = 1.35;
/// Past this many radii from every part, a point is on a cape or a hat's brim, and follows what that hangs from.
const LOOSE: f32 = 2.2;
/// In a part's radii: the furthest that its skin may be, and the corners of a head that is a box.
const ON_SKIN: f32 = 1.2;
const BOX_CORNER: f32 = 1.6;
/// Within this many of the arm's radii of the shoulder joint, position alone decides, so that all layers move alike.
const SHOULDER_REGION: f32 = 2.4;
/// There, the arm's hold fades as its distance goes between these multiples of the trunk's.
const SHOULDER_FADE: (f32, f32) = (1.05, 2.1);
/// Where to try cutting an arm off, from 0 at the shoulder to 1 at the elbow and 2 at the wrist.
const CUTS: [f32; 5] = [0.5, 0.75, 1.0, 1.4, 1.8];
/// A point is sure of its leg if it is this share of the way out from the middle to that leg's axis.
const OWN_LEG: f32 = 0.75;

/// The legs' hold fades between these many radii of the thigh behind them.
const TAIL: (f32, f32) = (3.5, 6.0);
/// A shell that reaches further from the wrist than this share of the forearm and hand is held, and no finger bends it.
const HELD: f32 = 1.0;

/// Each field has a value from 0 to 1 for each point.
pub(super) struct Parts {
    pub arms: [Vec<f32>; 2],
    pub head: Vec<f32>,
    /// The most that the legs may have.
    pub legs: Vec<f32>,
    /// The left leg's share of what the legs have.
    pub left_leg: Vec<f32>,
    /// Each finger's share of what its hand has. Both hands are in one field.
    pub fingers: Vec<Vec<f32>>,
}

/// A body, in its own frame.
pub(super) struct Body<'a> {
    pub surface: &'a Surface,
    pub points: Vec<Vec3>,
    pub joints: Joints,
    pub solid: Solid,
    pub flesh: Flesh,
}

/// A point's distance from each part, in that part's radii.
#[derive(Clone, Copy)]
struct Nearness {
    arms: [f32; 2],
    head: f32,
    /// The trunk and the legs.
    rest: f32,
}

impl Body<'_> {
    pub fn parts(&self) -> Parts {
        let laplacian = Laplacian::new(&self.points, &self.surface.triangles);
        let flesh = &self.flesh;
        let nearness = |&point: &Vec3| Nearness {
            arms: [0, 1].map(|side| flesh.arms[side].distance(point)),
            head: flesh.skull.distance(point).min(flesh.neck.distance(point)),
            rest: flesh.legs.iter().map(|leg| leg.distance(point)).fold(flesh.trunk_distance(point), f32::min),
        };
        let nearness: Vec<Nearness> = self.points.par_iter().map(nearness).collect();
        let is_cape = self.capes();
        let arm = |side| laplacian.inpaint(&self.arm(side, &nearness, &is_cape));
        let ((left, right), (head, left_leg)) = rayon::join(
            || rayon::join(|| arm(Side::Left), || arm(Side::Right)),
            || rayon::join(|| laplacian.inpaint(&self.head(&nearness)), || laplacian.inpaint(&self.left_leg())),
        );
        let arms = [left, right];
        let fingers = self.fingers(&arms).par_iter().map(|guesses| laplacian.inpaint(guesses)).collect();
        Parts { arms, head, legs: self.legs(&is_cape), left_leg, fingers }
    }

    fn arm(&self, side: Side, nearness: &[Nearness], is_cape: &[bool]) -> Vec<Guess> {
        let upper = self.flesh.arms[side as usize].0[0];
        let severed = self.severed(side);
        let guess = |(&point, near): (&Vec3, &Nearness)| {
            let own = near.arms[side as usize];
            let other = near.rest.min(near.head).min(near.arms[1 - side as usize]);
            if let Some(severed) = &severed {
                let is_in = self.solid.locate(point).is_some_and(|voxel| severed.voxels[voxel]);
                if is_in || (point - severed.at).dot(severed.normal) > 2.0 * self.solid.step {
                    return Guess::sure(f32::from(is_in));
                }
            }
            if self.is_skull(point) {
                return Guess::sure(0.0);
            }
            if point.distance(upper.ends[0]) < SHOULDER_REGION * upper.radii[0] {
                return Guess::sure(smoothstep(SHOULDER_FADE.1, SHOULDER_FADE.0, own / other));
            }
            contest(own, other, MARGIN, LOOSE)
        };
        let mut guesses: Vec<Guess> = self.points.iter().zip(nearness).map(guess).collect();
        self.free_hair_and_capes(side, nearness, is_cape, &mut guesses);
        guesses
    }

    /// The lower part of an arm, if cutting through it parts that from the body. It takes along whatever it holds or wears.
    fn severed(&self, side: Side) -> Option<Severed> {
        let [upper, fore, _] = self.flesh.arms[side as usize].0;
        let wrist = self.solid.nearest(fore.ends[1]);
        CUTS.into_iter().find_map(|cut| {
            let (bone, share) = if cut <= 1.0 { (upper, cut) } else { (fore, cut - 1.0) };
            let at = bone.ends[0].lerp(bone.ends[1], share);
            let normal = bone.direction();
            // The cut is a disc, so that a staff may pass it by.
            let is_cut = |point: Vec3| {
                (-2.0 * self.solid.step..0.0).contains(&(point - at).dot(normal))
                    && point.distance(at) < 3.0 * bone.radii[0]
            };
            let reached = self.solid.flood(wrist, |voxel| !is_cut(self.solid.centre(voxel)));
            let is_in_body = |&voxel: &usize| {
                let point = self.solid.centre(voxel);
                self.flesh.trunk_distance(point) < 0.5 || self.flesh.legs[side as usize].distance(point) < 0.3
            };
            if reached.iter().any(is_in_body) {
                return None;
            }
            let mut voxels = vec![false; self.solid.voxels.len()];
            reached.into_iter().for_each(|voxel| voxels[voxel] = true);
            Some(Severed { voxels, at, normal })
        })
    }

    /// These may lie on an arm, but are not lifted by it unless they go round it. Hair is a shell that is on the skull.
    fn free_hair_and_capes(&self, side: Side, nearness: &[Nearness], is_cape: &[bool], guesses: &mut [Guess]) {
        let upper = self.flesh.arms[side as usize].0[0];
        let is_on_skull =
            self.shells_with(|number, point| nearness[number].head < MARGIN && point.y > self.flesh.skull.centre.y);
        // For each shell, the quarters of the arm's girth that it covers.
        let mut quarters = vec![0_u8; self.points.len()];
        let (u, v) = upper.direction().any_orthonormal_pair();
        for ((&point, near), &shell) in self.points.iter().zip(nearness).zip(&self.surface.shells) {
            let offset = point - upper.ends[0];
            if near.arms[side as usize] < LOOSE && offset.dot(upper.direction()) > 0.0 {
                quarters[shell as usize] |= 1 << (u8::from(offset.dot(u) > 0.0) + 2 * u8::from(offset.dot(v) > 0.0));
            }
        }
        for (guess, &shell) in guesses.iter_mut().zip(&self.surface.shells) {
            if (is_on_skull[shell as usize] || is_cape[shell as usize]) && quarters[shell as usize] != 0b1111 {
                *guess = Guess::sure(0.0);
            }
        }
    }

    /// The underside of a big head is nearer to the shoulders than to its own middle, so its height must tell.
    fn is_skull(&self, point: Vec3) -> bool {
        let Flesh { skull, neck, arms, .. } = &self.flesh;
        let upper = arms[0].0[0];
        let distance = skull.distance(point);
        (distance < BOX_CORNER && point.y > neck.ends[1].y - 0.4 * neck.length())
            || (distance < ON_SKIN && point.y > upper.ends[0].y + upper.radii[0])
    }

    fn head(&self, nearness: &[Nearness]) -> Vec<Guess> {
        let neck = self.flesh.neck;
        let guess = |(&point, near): (&Vec3, &Nearness)| {
            if self.is_skull(point)
                || neck.distance(point) < ON_SKIN
                || point.y > self.flesh.skull.centre.y && near.head < near.arms[0].min(near.arms[1])
            {
                return Guess::sure(1.0);
            }
            contest(near.head, near.rest.min(near.arms[0]).min(near.arms[1]), MARGIN, LOOSE)
        };
        self.points.iter().zip(nearness).map(guess).collect()
    }

    /// By shell: whether it hangs from the chest to the thighs, and has nothing in front of the legs.
    fn capes(&self) -> Vec<bool> {
        let hips = between(&self.joints, Joint::UpLeg);
        let chest = self.joints[&Joint::Spine(2)];
        let thigh = self.flesh.legs[0].0[0].radii[0];
        let is_high = self.shells_with(|_, point| point.y > chest.y);
        let is_low = self.shells_with(|_, point| point.y < hips.y - thigh);
        let is_in_front = self.shells_with(|_, point| point.y < hips.y && point.z > hips.z);
        (0..self.points.len()).map(|shell| is_high[shell] && is_low[shell] && !is_in_front[shell]).collect()
    }

    /// A skirt moves with the legs, but not a cape, or a tail that reaches far behind them.
    fn legs(&self, is_cape: &[bool]) -> Vec<f32> {
        let bones = self.flesh.legs[0].0;
        let back = bones.iter().map(|bone| bone.ends[0].z).fold(f32::INFINITY, f32::min);
        let share = |(point, &shell): (&Vec3, &u32)| match is_cape[shell as usize] {
            true => 0.0,
            false => smoothstep(TAIL.1, TAIL.0, (back - point.z) / bones[0].radii[0]),
        };
        self.points.iter().zip(&self.surface.shells).map(share).collect()
    }

    /// By shell: whether any of its points, given with its number, passes a test.
    fn shells_with(&self, test: impl Fn(usize, Vec3) -> bool) -> Vec<bool> {
        let mut found = vec![false; self.points.len()];
        for (number, (&point, &shell)) in self.points.iter().zip(&self.surface.shells).enumerate() {
            found[shell as usize] |= test(number, point);
        }
        found
    }

    fn left_leg(&self) -> Vec<Guess> {
        let axes = Side::BOTH.map(|side| Joint::leg(side).map(|joint| self.joints[&joint]));
        let x_at = |[hip, knee, ankle]: [Vec3; 3], y: f32| {
            let (upper, lower) = if y > knee.y { (hip, knee) } else { (knee, ankle) };
            lower.x + (upper.x - lower.x) * ((y - lower.y) / (upper.y - lower.y).max(1e-6)).clamp(0.0, 1.0)
        };
        let guess = |point: &Vec3| {
            let [left, right] = axes.map(|axis| x_at(axis, point.y));
            let out = (point.x - left.midpoint(right)) / (0.5 * (left - right)).max(1e-6);
            let is_above = point.y > axes[0][0].y;
            let value = if is_above { smoothstep(-OWN_LEG, OWN_LEG, out) } else { smoothstep(-0.1, 0.1, out) };
            Guess { value, is_sure: is_above || out.abs() > OWN_LEG }
        };
        self.points.iter().map(guess).collect()
    }

    /// A finger's line starts at the wrist, so the fingers share out the palm as well.
    fn fingers(&self, arms: &[Vec<f32>; 2]) -> Vec<Vec<Guess>> {
        if !self.joints.keys().any(|joint| matches!(joint, Joint::Finger(..))) {
            return Vec::new();
        }
        let mut fields = vec![vec![Guess::sure(0.0); self.points.len()]; FINGERS.len()];
        for side in Side::BOTH {
            let hand = self.flesh.arms[side as usize].0[2];
            let lines: Vec<Option<Curve>> =
                (0..FINGERS.len() as u8).map(|finger| self.finger_line(side, finger)).collect();
            let is_thumb_alone = lines[1..].iter().all(Option::is_none);
            let is_in_hand = |number: usize, point: Vec3| {
                (point - hand.ends[0]).dot(hand.direction()) > -0.3 * hand.length() && arms[side as usize][number] > 0.0
            };
            let is_held = self.shells_with(|number, point| {
                is_in_hand(number, point)
                    && arms[side as usize][number] > 0.9
                    && point.distance(hand.ends[0])
                        > HELD * (self.flesh.arms[side as usize].0[1].length() + hand.length())
            });
            for (number, &point) in self.points.iter().enumerate() {
                if !is_in_hand(number, point) || is_held[self.surface.shells[number] as usize] {
                    continue;
                }
                let gaps: [f32; FINGERS.len()] = std::array::from_fn(|finger| {
                    lines[finger].as_ref().map_or(f32::INFINITY, |line| line.distance(point))
                });
                let palm = if is_thumb_alone { Curve(hand.ends.to_vec()).distance(point) } else { f32::INFINITY };
                for (finger, field) in fields.iter_mut().enumerate().filter(|(finger, _)| gaps[*finger].is_finite()) {
                    let others = (0..gaps.len()).filter(|&other| other != finger).map(|other| gaps[other]);
                    field[number] = contest(gaps[finger], others.fold(palm, f32::min), FINGER_MARGIN, f32::INFINITY);
                }
            }
        }
        fields
    }

    /// The wrist, those of a finger's joints that there are, and its tip.
    pub fn finger_line(&self, side: Side, finger: u8) -> Option<Curve> {
        let mut line = vec![self.joints[&Joint::Hand(side)]];
        line.extend(Joint::finger(side, finger).iter().map_while(|joint| self.joints.get(joint)));
        let &[.., before, last] = &line[..] else { return None };
        line.push(last + (last - before) * 0.8);
        Some(Curve(line))
    }
}

struct Severed {
    voxels: Vec<bool>,
    /// The plane of the cut.
    at: Vec3,
    normal: Vec3,
}

fn contest(own: f32, other: f32, margin: f32, loose: f32) -> Guess {
    let is_clear = own.max(other) > margin * own.min(other);
    // A loose point is still sure that it is not on a part from which it is very far.
    Guess { value: f32::from(own < other), is_sure: is_clear && (own.min(other) < loose || own > 2.0 * margin * other) }
}
