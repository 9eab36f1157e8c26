//! Fingers: the branches of a hand, in a finer solid of its own.

use glam::Vec3;

use super::arms::Arm;
use super::reeb::{Branch, Distances};
use crate::curve::{Curve, least_by, mean, median};
use crate::joints::FINGERS;
use crate::solid::Solid;
use crate::{Joint, Side};

/// Voxels to a hand's length, which makes them about 2 mm on an adult.
const VOXELS: f32 = 90.0;
const MOST_EROSIONS: usize = 1;
/// A branch that is this many times as wide as the narrowest finger is two fingers that touch.
const DOUBLE_WIDTH: f32 = 1.5;
/// These are shares of the hand's length: how far it reaches from its middle, the widest gap between the pieces of a
/// finger, the shortest finger, and the furthest that a knuckle may be from the wrist.
const EXTENT: f32 = 0.85;
const WIDEST_GAP: f32 = 0.06;
const SHORTEST: f32 = 0.11;
const FURTHEST_KNUCKLE: f32 = 0.55;
/// The knuckle is inside the palm, by this share of the part of the finger that is free.
const BURIED: f32 = 0.3;
/// The second and third joints' places from the knuckle to the tip.
const PHALANGES: [f32; 2] = [0.42, 0.72];
/// The thumb's first joint, from the wrist to where it comes free; and its third, from there to its tip.
const THUMB: [f32; 2] = [0.4, 0.45];
/// A longer way than this from the wrist to a tip, in lengths of the hand, is along something that it holds.
const LONGEST_HAND: f32 = 1.35;
/// A thumb's tip is between these shares of the longest finger's distance from the wrist.
const SHORTEST_THUMB: f32 = 0.45;
const LONGEST_THUMB: f32 = 0.9;

/// The joints of a hand's fingers; none unless it has a thumb and one to four more. A mitten has a thumb and an index.
pub(super) fn find(points: &[Vec3], triangles: &[[u32; 3]], side: Side, arm: &Arm) -> Option<Vec<(Joint, Vec3)>> {
    let wrist = arm.joints[2];
    let length = wrist.distance(arm.tip);
    let middle = wrist.midpoint(arm.tip);
    let along = (arm.tip - wrist).try_normalize()?;
    let is_in_hand =
        |point: Vec3| point.distance(middle) < EXTENT * length && (point - wrist).dot(along) > -0.2 * length;
    let in_hand = |triangle: &&[u32; 3]| triangle.iter().all(|&corner| is_in_hand(points[corner as usize]));
    let triangles: Vec<[u32; 3]> = triangles.iter().filter(in_hand).copied().collect();
    if triangles.is_empty() {
        return None;
    }
    // Fingers that touch come apart as the solid is worn down.
    let solids = std::iter::successors(Some(Solid::new(points, &triangles, length / VOXELS)), Solid::eroded);
    let mut best = Vec::new();
    for solid in solids.take(MOST_EROSIONS + 1) {
        let chains = chains(solid, wrist, along, length).unwrap_or_default();
        if chains.len() > best.len() {
            best = chains;
        }
        // Wearing down a thin mitten would leave shreds.
        if best.len() == FINGERS.len() || best.len() <= 2 {
            break;
        }
    }
    Some((0..).zip(best).flat_map(|(finger, chain)| Joint::finger(side, finger).into_iter().zip(chain)).collect())
}

/// The joints of each finger, from the thumb.
fn chains(mut solid: Solid, wrist: Vec3, along: Vec3, length: f32) -> Option<Vec<[Vec3; 3]>> {
    let start = solid.nearest(wrist + along * 0.1 * length);
    solid.bridge(start, WIDEST_GAP * length);
    let distances = Distances::new(&solid, start, |_| false);
    let mut branches = distances.branches(SHORTEST * length);
    // The edge of a cuff sticks out too.
    branches.retain(|branch| (solid.centre(branch.tip) - wrist).dot(along) > 0.2 * length);
    let longest = distances.of(branches.first()?.tip);
    branches.retain(|branch| distances.of(branch.tip) > SHORTEST_THUMB * longest);
    if !(2..=FINGERS.len()).contains(&branches.len()) || longest > LONGEST_HAND * length {
        return None;
    }
    let nearness = |&number: &usize| branches[number].fork + distances.of(branches[number].tip);
    let thumb = branches.remove(least_by(0..branches.len(), nearness)?);
    if distances.of(thumb.tip) > LONGEST_THUMB * longest {
        return None;
    }
    let (thumb, _) = axis(&solid, &distances, &thumb)?;
    let (mut fingers, spans): (Vec<Curve>, Vec<f32>) =
        branches.iter().filter_map(|branch| axis(&solid, &distances, branch)).unzip();
    let across = (thumb.at(0.5) - mean(fingers.iter().map(|it| it.at(0.0)))?).reject_from_normalized(along);
    // The thumb may be in front of the palm, so the row of the fingers gives the line, and the thumb only its sense.
    let bases = || fingers.iter().map(|finger| finger.at(0.3).reject_from_normalized(along));
    let row = super::symmetry::principal_axes(bases().map(|base| (base, base)))[0];
    let row = row * row.dot(across).signum();
    let narrowest = spans.iter().copied().fold(f32::INFINITY, f32::min);
    for (number, span) in spans.into_iter().enumerate() {
        if span > DOUBLE_WIDTH * narrowest && fingers.len() + 1 < FINGERS.len() {
            let [first, second] =
                [0.6, -0.6].map(|shift| fingers[number].0.iter().map(|&at| at + row * shift * span).collect());
            fingers[number] = Curve(first);
            fingers.push(Curve(second));
        }
    }
    fingers.sort_by(|a, b| b.at(0.3).dot(row).total_cmp(&a.at(0.3).dot(row)));

    let mut chains = vec![[wrist.lerp(thumb.at(0.0), THUMB[0]), thumb.at(0.0).lerp(wrist, 0.1), thumb.at(THUMB[1])]];
    for mut finger in fingers {
        let base = finger.at(0.0);
        let outwards =
            ((finger.at(0.5) - base).normalize_or(along) + (base - wrist).normalize_or(along)).normalize_or(along);
        let buried = (BURIED * finger.length()).max(base.distance(wrist) - FURTHEST_KNUCKLE * length);
        finger.0.insert(0, base - outwards * buried);
        chains.push([finger.at(0.0), finger.at(PHALANGES[0]), finger.at(PHALANGES[1])]);
    }
    Some(chains)
}

/// The line through the middle of a branch, from its fork to its tip, and the usual span of its sections.
fn axis(solid: &Solid, distances: &Distances, branch: &Branch) -> Option<(Curve, f32)> {
    let mut voxels = solid.flood(branch.tip, |voxel| distances.of(voxel) > branch.fork);
    voxels.sort_by(|&a, &b| distances.of(a).total_cmp(&distances.of(b)));
    let sections = distances.sections(&voxels, 3);
    let span = median(sections.iter().map(|section| section.span));
    (sections.len() > 1).then(|| (Curve(sections.iter().map(|section| section.centre).collect()), span))
}
