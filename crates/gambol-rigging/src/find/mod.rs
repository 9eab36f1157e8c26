//! Finding the joints.
//!
//! Each plane of symmetry gives a few ways in which the mesh might stand. In each, its solid is searched for a cleft
//! between two legs and for an arm on either side, and the most humanlike result is kept. Joints that the shape does
//! not show, such as a straight elbow, are placed by an adult's proportions between those that it does.

mod arms;
mod fingers;
mod legs;
mod reeb;
mod silhouette;
mod stance;
mod symmetry;
mod trunk;

use std::fmt;

use gambol_scene::Aabb;
use glam::Vec3;
use rayon::prelude::*;

use self::arms::Arm;
use self::legs::{Cleft, Leg};
use self::reeb::Distances;
use self::silhouette::Silhouette;
use self::symmetry::{Cloud, Mirror};
use crate::curve::least_by;
use crate::frame::Frame;
use crate::solid::{BODY_VOXEL, Solid};
use crate::{Joint, Joints, Side, Surface};

const SAMPLES: usize = 8000;
/// The least share of a body that matches its mirror image; and the least of the best plane's, for another to be tried.
const LEAST_SYMMETRY: f32 = 0.35;
const RIVAL_SYMMETRY: f32 = 0.8;
const MOST_MIRRORS: usize = 3;
/// Pieces this far apart are still one body.
pub(crate) const WIDEST_GAP: f32 = 0.06;
/// A hand sticks out at least this far. Of the tips within the second distance, only the furthest is tried.
const SHORTEST_BRANCH: f32 = 0.03;
const HAND_SIZE: f32 = 0.1;
const MOST_TIPS: usize = 4;
/// One arm is at least this share of the other's length. If not, the longer holds something.
const ARM_RATIO: f32 = 0.88;
/// As a share of the height. Anything wider is a slab with corners, and no body.
const WIDEST_WAIST: f32 = 0.58;
/// Joints that are this near to each other's image are made symmetric.
const SYMMETRIC: f32 = 0.015;
/// To overrule the way that files usually face, feet must lead the shins by this share of the legs' length.
const LEAST_TOE_LEAD: f32 = 0.035;

/// The knee joint is ahead of the middle of the leg by this share of the leg's length.
const KNEE_LEAD: f32 = 0.015;
/// The cosine of the angle within which a body stands along an axis of its file.
const SQUARE: f32 = 0.99;

/// Why no joints were found. A later one got further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Asymmetric,
    NoLegs,
    NoArms,
    UnequalArms,
    Proportions,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Asymmetric => "it has no left and right that mirror each other",
            Self::NoLegs => "it has no two legs that can be told apart",
            Self::NoArms => "it has no two arms that are held away from its sides",
            Self::UnequalArms => "its arms differ too much in length",
            Self::Proportions => "its limbs are not set on a trunk as a person's are",
        })
    }
}

/// The limbs of a body that stands in one frame, though it may be facing backwards there.
struct Body {
    frame: Frame,
    arms: [Arm; 2],
    legs: [[Vec3; 3]; 2],
    toe_lead: f32,
    merit: f32,
}

/// The essential joints and the fingers', in the caller's space.
pub fn find_joints(surface: &Surface) -> Result<Joints, Refusal> {
    let cloud = Cloud::new(surface.samples(SAMPLES));
    let mut mirrors = cloud.mirrors(surface.to_unit(Vec3::ZERO));
    let least = LEAST_SYMMETRY.max(RIVAL_SYMMETRY * mirrors[0].symmetry);
    mirrors.retain(|mirror| mirror.symmetry >= least);
    let mut refusal = Refusal::Asymmetric;
    let mut bodies = Vec::new();
    for mirror in mirrors.iter().take(MOST_MIRRORS) {
        let props = cloud.props(mirror);
        let is_kept = |triangle: &&[u32; 3]| props.binary_search(&surface.shells[triangle[0] as usize]).is_err();
        let without_props: Vec<[u32; 3]> = surface.triangles.iter().filter(is_kept).copied().collect();
        // What looks like a prop may be a limb of its own shell that is posed unlike the other.
        let choices = [
            (!without_props.is_empty()).then_some(without_props),
            (!props.is_empty()).then(|| surface.triangles.clone()),
        ];
        for triangles in choices.into_iter().flatten() {
            match best_stance(surface, &triangles, &cloud, mirror) {
                Ok(body) => {
                    bodies.push((body, triangles));
                    break;
                }
                Err(why) => refusal = refusal.max(why),
            }
        }
    }
    let (body, triangles) = least_by(bodies, |(body, _)| -body.merit).ok_or(refusal)?;
    Ok(body.facing_forward().joints(surface, &triangles))
}

fn best_stance(surface: &Surface, triangles: &[[u32; 3]], cloud: &Cloud, mirror: &Mirror) -> Result<Body, Refusal> {
    let frames = stance::frames(cloud, mirror, &surface.points);
    let tried: Vec<_> = frames.par_iter().map(|&frame| Body::find(surface, triangles, frame)).collect();
    let refusal = tried.iter().filter_map(|body| body.as_ref().err()).max().copied().unwrap_or(Refusal::NoLegs);
    let body = least_by(tried.into_iter().flatten(), |body| -body.merit).ok_or(refusal)?;
    Ok(Body { merit: body.merit + mirror.symmetry, ..body })
}

impl Body {
    fn find(surface: &Surface, triangles: &[[u32; 3]], frame: Frame) -> Result<Self, Refusal> {
        let mut solid = Solid::new(&frame.points(surface), triangles, BODY_VOXEL);
        let silhouette = Silhouette::new(&solid);
        let cleft = Cleft::find(&silhouette).ok_or(Refusal::NoLegs)?;
        let top = *silhouette.rows.end();
        let crotch_y = cleft.crotch as f32 * solid.step;
        let [Some(left), Some(right)] = Side::BOTH.map(|side| Leg::trace(&solid, cleft.soles..=top, side)) else {
            return Err(Refusal::NoLegs);
        };
        let legs = [left, right];
        let height = silhouette.height() as f32 * solid.step;
        let floor = cleft.soles as f32 * solid.step;

        let belly = solid.nearest(Vec3::Y * (crotch_y + 0.1 * height));
        solid.bridge(belly, WIDEST_GAP);
        let arms = find_arms(&solid, &silhouette, belly, cleft.crotch)?;
        let shoulder_y = arms[0].joints[0].y.midpoint(arms[1].joints[0].y);
        let hip_y = legs::hip_height(&silhouette, &legs, crotch_y, arms[0].armpit_y.min(arms[1].armpit_y), shoulder_y);
        let toe_lead = legs[0].toe_lead(hip_y).midpoint(legs[1].toe_lead(hip_y));
        let sole = legs[0].sole(hip_y).min(legs[1].sole(hip_y));
        let legs = legs.map(|leg| leg.joints(hip_y, crotch_y));

        let crown = (cleft.crotch..=top).rev().find(|&y| silhouette.is_body(0, y)).unwrap_or(cleft.crotch);
        let waist = silhouette.middle_width((hip_y.midpoint(arms[0].armpit_y) / solid.step) as i32) as f32 * solid.step;
        if waist > WIDEST_WAIST * height || !has_proportions(&arms, &legs, floor, crown as f32 * solid.step, height) {
            return Err(Refusal::Proportions);
        }
        // Long legs, and feet, tell a body from one that stands on its ears. Most files have Y up.
        let lowered = (arms[0].joints[0].y - arms[0].tip.y) / arms[0].length;
        let merit = cleft.rows as f32 / silhouette.height() as f32
            + 3.0 * toe_lead.abs().min(0.08)
            + 12.0 * (sole / height).min(0.04)
            + 0.5 * lowered.min(0.2)
            + 0.3 * (shoulder_y - floor) / height
            + if frame.up.y > SQUARE { 0.4 } else { 0.0 };
        Ok(Self { frame, arms, legs, toe_lead, merit })
    }

    /// Turned about, if its toes point backwards. Without toes, it faces +Z or else -Y, as files mostly do.
    fn facing_forward(self) -> Self {
        let usual =
            [(Vec3::Y, Vec3::Z), (Vec3::Z, Vec3::NEG_Y)].into_iter().find(|(up, _)| self.frame.up.dot(*up) > SQUARE);
        let custom = usual.map_or(0.0, |(_, forward)| self.frame.forward().dot(forward));
        if self.toe_lead + LEAST_TOE_LEAD * custom >= 0.0 {
            return self;
        }
        let turn = |point: Vec3| point * Vec3::new(-1.0, 1.0, -1.0);
        let turned = |arm: Arm| Arm { joints: arm.joints.map(turn), tip: turn(arm.tip), ..arm };
        Self {
            frame: Frame { left: -self.frame.left, ..self.frame },
            arms: [self.arms[1], self.arms[0]].map(turned),
            legs: [self.legs[1], self.legs[0]].map(|leg| leg.map(turn)),
            toe_lead: -self.toe_lead,
            merit: self.merit,
        }
    }

    fn joints(mut self, surface: &Surface, triangles: &[[u32; 3]]) -> Joints {
        let [left_arm, right_arm] = &mut self.arms;
        symmetrise(&mut left_arm.joints, &mut right_arm.joints);
        // A knee that is a little bent tells inverse kinematics which way to bend it further.
        for [hip, knee, ankle] in &mut self.legs {
            knee.z += KNEE_LEAD * hip.distance(*ankle);
        }
        let [left_leg, right_leg] = &mut self.legs;
        symmetrise(left_leg, right_leg);
        let points = self.frame.points(surface);
        let hand = |side: Side| fingers::find(&points, triangles, side, &self.arms[side as usize]).unwrap_or_default();
        let (left_hand, right_hand) = rayon::join(|| hand(Side::Left), || hand(Side::Right));
        let mut joints: Joints = left_hand.into_iter().chain(right_hand).collect();
        for side in Side::BOTH {
            joints.extend(Joint::arm(side).into_iter().zip(self.arms[side as usize].joints));
            joints.extend(Joint::leg(side).into_iter().zip(self.legs[side as usize]));
        }
        joints.values_mut().for_each(|at| *at = surface.to_world(self.frame.to_surface(*at)));
        joints
    }
}

/// Whether limbs are set as on a biped. The bounds are wide, for cartoons and robots, and are shares of the height.
fn has_proportions(arms: &[Arm; 2], legs: &[[Vec3; 3]; 2], floor: f32, crown: f32, height: f32) -> bool {
    const SHORTEST_TRUNK: f32 = 0.1;
    const SHORTEST_HEAD: f32 = 0.04;
    const LOWEST_SHOULDERS: f32 = 0.3;
    const WIDEST_SHOULDERS: f32 = 0.5;
    const WIDEST_HIPS: f32 = 0.36;
    const LONGEST_ARM: f32 = 0.9;
    /// The tangent of the most that the trunk or a leg may lean.
    const MOST_LEAN: f32 = 0.65;
    let [left, right] = arms.map(|arm| arm.joints[0]);
    let chest = left.midpoint(right);
    let trunk = chest - legs[0][0].midpoint(legs[1][0]);
    let is_upright = |bone: Vec3| bone.with_y(0.0).length() < MOST_LEAN * bone.y;
    is_upright(trunk)
        && legs.iter().all(|[hip, _, ankle]| is_upright(hip - ankle))
        && trunk.y > SHORTEST_TRUNK * height
        && crown - chest.y > SHORTEST_HEAD * height
        && chest.y - floor > LOWEST_SHOULDERS * height
        && left.distance(right) < WIDEST_SHOULDERS * height
        && legs[0][0].distance(legs[1][0]) < WIDEST_HIPS * height
        && arms.iter().all(|arm| arm.length < LONGEST_ARM * height)
}

/// Of the tips on each side, the one furthest out that has an arm behind it.
fn find_arms(solid: &Solid, silhouette: &Silhouette, belly: usize, crotch: i32) -> Result<[Arm; 2], Refusal> {
    let floor = *silhouette.rows.start();
    let lowest = floor + ((crotch - floor) / 2).max(silhouette.height() / 10);
    let mut tips: Vec<usize> = Vec::new();
    for branch in Distances::new(solid, belly, |_| false).branches(SHORTEST_BRANCH) {
        let is_new = tips.iter().all(|&tip| solid.centre(tip).distance(solid.centre(branch.tip)) > HAND_SIZE);
        if is_new && solid.coordinates(branch.tip).y > lowest {
            tips.push(branch.tip);
        }
    }
    let arms = Side::BOTH.map(|side| {
        let out = |tip: &usize| solid.coordinates(*tip).x * side.sign() as i32;
        let mut own: Vec<usize> = tips.iter().copied().filter(|tip| out(tip) > 0).collect();
        own.sort_by_key(|tip| -out(tip));
        own.into_iter().take(MOST_TIPS).find_map(|tip| Arm::trace(solid, silhouette, side, tip, crotch))
    });
    // An arm that is hidden by what it holds is where the other's image is, if that is in the body.
    let image = |arm: &Arm| Some(arm.mirrored()).filter(|image| image.joints[1..].iter().all(|&at| solid.contains(at)));
    match arms {
        [Some(left), Some(right)] if left.length.min(right.length) > ARM_RATIO * left.length.max(right.length) => {
            Ok([left, right])
        }
        [None, None] => Err(Refusal::NoArms),
        [left, right] => {
            let pairs =
                [left.and_then(|arm| Some([arm, image(&arm)?])), right.and_then(|arm| Some([image(&arm)?, arm]))];
            let refusal = if left.and(right).is_some() { Refusal::UnequalArms } else { Refusal::NoArms };
            least_by(pairs.into_iter().flatten(), |pair| pair[0].length).ok_or(refusal)
        }
    }
}

fn symmetrise(left: &mut [Vec3; 3], right: &mut [Vec3; 3]) {
    for (left, right) in left.iter_mut().zip(right) {
        let image = Side::Right.reflect(*right);
        if left.distance(image) < SYMMETRIC {
            *left = left.midpoint(image);
            *right = Side::Right.reflect(*left);
        }
    }
}

/// Adds the trunk's joints and the toes' to the essential ones, where they are missing. Those given are left exactly as
/// they are. Nothing if the essential joints show no left and right, or no up.
pub fn complete(surface: &Surface, given: &Joints) -> Option<Joints> {
    let frame = Frame::of(surface, given)?;
    let mut joints = frame.joints(surface, given);
    trunk::add_missing(&Solid::new(&frame.points(surface), &surface.triangles, BODY_VOXEL), &mut joints);
    joints.values_mut().for_each(|at| *at = surface.to_world(frame.to_surface(*at)));
    joints.extend(given);
    Some(joints)
}

/// The essential joints of an adult in a T-pose who is as tall as the mesh, with Y up: a start for someone to correct.
pub fn template(surface: &Surface) -> Joints {
    /// To the left of the middle and above the floor, as shares of the height.
    const ARM: [(f32, f32); 3] = [(0.1, 0.81), (0.26, 0.81), (0.41, 0.81)];
    const LEG: [(f32, f32); 3] = [(0.05, 0.52), (0.05, 0.28), (0.05, 0.045)];
    let bounds = Aabb::of(surface.points.iter().copied());
    let floor = bounds.center().with_y(bounds.min.y);
    let mut joints = Joints::new();
    for side in Side::BOTH {
        for (joint, (x, y)) in Joint::arm(side).into_iter().zip(ARM).chain(Joint::leg(side).into_iter().zip(LEG)) {
            joints.insert(joint, surface.to_world(floor + Vec3::new(x * side.sign(), y, 0.0) * bounds.size().y));
        }
    }
    joints
}
