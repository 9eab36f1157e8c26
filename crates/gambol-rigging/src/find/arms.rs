//! An arm: traced from a fingertip to the armpit, and then carried on into the shoulder.

use glam::{Vec2, Vec3};

use super::reeb::{Distances, Section};
use super::silhouette::Silhouette;
use crate::Side;
use crate::curve::{Curve, least_by, mean, median};
use crate::solid::Solid;

/// Sections are this many voxels apart.
const SLICE: u32 = 2;
/// The armpit is under the arm's axis, or under the highest point of it within this distance further out.
const ARMPIT_SEARCH: f32 = 0.04;
/// What is free of the body is at least this many of its own radii long, and this share of the height.
const LEAST_SLENDERNESS: f32 = 3.0;
const LEAST_LENGTH: f32 = 0.12;
/// A section of a wing or a cape spans more than this many times the radius that its area would give.
const MOST_FLATNESS: f32 = 1.5;
/// The least share of an arm's length that lies between its ends. A spider's leg is more bent.
const LEAST_STRAIGHTNESS: f32 = 0.72;
/// The sines of the most that an arm may point up, and forwards or back.
const MOST_RAISED: f32 = 0.65;
const MOST_FORWARD: f32 = 0.7;
/// The shoulder joint is this many of the arm's radii under the top of the shoulder.
const UNDER_ACROMION: f32 = 1.2;
/// The most radians between the upper arm and the whole arm, as seen from the front.
const MOST_BEND: f32 = 0.25;
/// An arm hangs if the sine of its slope is more than this.
const HANGING: f32 = 0.4;
/// An adult's hand is this share of the length from shoulder to fingertip. The wrist is sought within the range.
const HAND: f32 = 0.26;
const HANDS: std::ops::Range<f32> = 0.18..0.42;
/// This share of that length from the fingertip is in the forearm.
const FOREARM: f32 = 0.5;
/// A section that is this far from the usual place must be half as thick to be taken for the wrist.
const WRIST_DOUBT: f32 = 0.2;
/// The elbow's place from the wrist to the shoulder.
const ELBOW: f32 = 0.49;

#[derive(Clone, Copy)]
pub(super) struct Arm {
    /// The shoulder, the elbow and the wrist.
    pub joints: [Vec3; 3],
    pub tip: Vec3,
    pub armpit_y: f32,
    pub length: f32,
}

impl Arm {
    /// The arm that ends at `tip`, if what ends there is like one.
    pub fn trace(solid: &Solid, silhouette: &Silhouette, side: Side, tip: usize, crotch: i32) -> Option<Self> {
        let distances = Distances::new(solid, tip, |voxel| solid.coordinates(voxel).x == 0);
        // All that follows is written for the left arm.
        let mut sections = distances.sections(distances.reached(), SLICE);
        sections.iter_mut().for_each(|section| section.centre = side.reflect(section.centre));
        let armpit = armpit(silhouette, side, &sections, crotch, solid.step)?;
        let from_armpit = |voxel: &&usize| side.reflect(solid.centre(**voxel)).truncate().distance(armpit);
        let beside = distances.reached().iter().find(|voxel| from_armpit(voxel) < 2.0 * solid.step)?;
        sections.retain(|section| section.distance < distances.of(*beside));

        let free_length = sections.last()?.distance;
        let upper = &sections[sections.len() * 3 / 5..];
        let radius = median(upper.iter().map(|section| section.radius));
        let is_long =
            free_length > (LEAST_SLENDERNESS * radius).max(LEAST_LENGTH * silhouette.height() as f32 * solid.step);
        if !is_long || median(sections.iter().map(|section| section.span / section.radius)) > MOST_FLATNESS {
            return None;
        }
        let tip = side.reflect(solid.centre(tip));
        let shoulder = shoulder(solid, side, upper, tip, armpit, radius)?;
        let direction = (tip - shoulder).try_normalize()?;
        if direction.x <= 0.0 || direction.y > MOST_RAISED || direction.z.abs() > MOST_FORWARD {
            return None;
        }

        let length = free_length + shoulder.distance(sections.last()?.centre);
        if tip.distance(shoulder) < LEAST_STRAIGHTNESS * length {
            return None;
        }
        let forearm = sections.iter().take_while(|section| section.distance < FOREARM * length).last()?;
        let lower = distances.reached().iter().take_while(|&&voxel| distances.of(voxel) < forearm.distance);
        let lower: Vec<Vec3> = lower.map(|&voxel| side.reflect(solid.centre(voxel))).collect();
        let wrist = wrist(&lower, tip, forearm.centre, length, solid.step)?;
        let above = sections.iter().filter(|section| section.distance >= forearm.distance).step_by(2);
        let axis = Curve([wrist].into_iter().chain(above.map(|section| section.centre)).chain([shoulder]).collect());
        let joints = [shoulder, axis.at(ELBOW), wrist].map(|joint| side.reflect(joint));
        Some(Self { joints, tip: side.reflect(tip), armpit_y: armpit.y, length })
    }

    pub fn mirrored(&self) -> Self {
        let reflect = |point| Side::Right.reflect(point);
        Self { joints: self.joints.map(reflect), tip: reflect(self.tip), ..*self }
    }
}

/// The middle of the narrowest slice above the widest part of the hand. The slices are flat, since by distance through
/// the hand the tip of the thumb is level with the wrist.
fn wrist(points: &[Vec3], tip: Vec3, forearm: Vec3, length: f32, step: f32) -> Option<Vec3> {
    let axis = (forearm - tip).try_normalize()?;
    let shares = (0..).map(|k| k as f32 * 0.5 * step / length).take_while(|&share| share < HANDS.end);
    let slice = |share: f32| {
        let within = || points.iter().copied().filter(|&point| ((point - tip).dot(axis) - share * length).abs() < step);
        let centre = mean(within())?;
        let spread: f32 = within().map(|point| (point - centre).reject_from_normalized(axis).length_squared()).sum();
        Some((share, centre, (spread / within().count() as f32).sqrt()))
    };
    let slices: Vec<(f32, Vec3, f32)> = shares.filter_map(slice).collect();
    let widest = least_by(slices.iter().filter(|slice| slice.0 < 0.8 * HAND), |slice| -slice.2)?.0;
    let above = slices.iter().filter(|slice| slice.0 > widest.max(HANDS.start));
    Some(least_by(above, |(share, _, width)| width * (1.0 + ((share - HAND) / WRIST_DOUBT).powi(2)))?.1)
}

/// The apex of the empty wedge between the arm and the trunk: its point that is furthest up and in.
fn armpit(silhouette: &Silhouette, side: Side, sections: &[Section], crotch: i32, step: f32) -> Option<Vec2> {
    let sign = side.sign() as i32;
    let innermost = sections.last()?.centre.x;
    let highest_gap = |x: i32| {
        let from = (x as f32 * step).max(innermost);
        let near = sections.iter().filter(|section| (from..from + ARMPIT_SEARCH).contains(&section.centre.x));
        let ceiling = near.map(|section| (section.centre.y / step) as i32).max()?;
        let is_gap =
            |&y: &i32| !silhouette.is_body(sign * x, y) && (0..x).any(|inner| silhouette.is_body(sign * inner, y));
        Some(Vec2::new(x as f32, (crotch..ceiling).rev().find(is_gap)? as f32) * step)
    };
    least_by((2..silhouette.half_width).filter_map(highest_gap), |gap| gap.x - gap.y)
}

/// Follows the upper arm's axis until it is above the armpit. If the arm hangs, where that is depends too much on how
/// far down a sleeve touches the side, so the height is taken from the top of the shoulder.
fn shoulder(solid: &Solid, side: Side, upper: &[Section], tip: Vec3, armpit: Vec2, radius: f32) -> Option<Vec3> {
    let (outer, inner) = upper.split_at(upper.len() / 2);
    let [outer, inner] = [outer, inner].map(|half| mean(half.iter().map(|section| section.centre)));
    // A bent elbow is among the sections, and would send the axis out through the back.
    let local = (inner? - outer?).with_z(0.0).try_normalize()?;
    let last = upper.last()?.centre;
    // A short arm has few sections here, and a big head may draw them upwards.
    let whole = (last - tip).with_z(0.0).try_normalize()?;
    let inwards = (whole + (local - whole).clamp_length_max(MOST_BEND)).normalize();
    let mut shoulder = (inner? + inwards * (last - inner?).dot(inwards)).with_z(last.z);
    let stride = 0.5 * solid.step;
    for _ in 0..(6.0 * radius / stride) as usize {
        let is_covered = solid.reach(side.reflect(shoulder), Vec3::Y) > UNDER_ACROMION * radius;
        let is_outside = shoulder.x > armpit.x;
        if inwards.y <= HANGING && is_outside {
            shoulder += inwards * stride;
        } else if inwards.y > HANGING && is_covered && shoulder.x > 0.85 * armpit.x {
            shoulder += stride * if is_outside { inwards } else { (inwards + Vec3::Y).normalize() };
        } else if inwards.y > HANGING && is_outside {
            shoulder.x -= stride;
        } else {
            break;
        }
    }
    Some(shoulder)
}
