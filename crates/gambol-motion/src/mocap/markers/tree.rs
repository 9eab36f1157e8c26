//! Joins rigid segments into a tree by how well each pair shares a pivot (Kirk, O'Brien and Forsyth,
//! 2005), and recognises a human by the tree's shape.

use gambol_scene::Diagnostic;
use glam::Vec3;

use super::pivot::Pivot;
use super::segment::Segment;
use super::{Calibration, Figure, Subject, grouping};
use crate::mocap::path::{between, distance, mean, zip};
use crate::mocap::{BodyPaths, Path, SkeletonJoint};

/// Metres to which the gap between two segments' markers places their joint.
const DOUBT: f32 = 0.12;
/// Metres of play in a joint that count as much as a metre between it and its segments.
const NEARNESS: f32 = 0.02;

/// Segments, parents first, each with the path of the joint to its parent.
struct Tree<'a> {
    segments: Vec<&'a Segment>,
    parents: Vec<Option<usize>>,
    centres: Vec<Path>,
}

pub(super) fn calibrate(markers: &Subject, longest: usize) -> Result<Calibration, Diagnostic> {
    let groups = grouping::rigid_groups(markers);
    let segments: Vec<Segment> =
        groups.into_iter().filter_map(|group| Segment::new(group, &markers.paths, longest)).collect();
    let height = |segment: &Segment| mean(segment.origins.iter().copied()).map_or(0.0, |centre| centre.y);
    let top = segments.iter().max_by(|a, b| height(a).total_cmp(&height(b))).ok_or_else(|| {
        Diagnostic::error("the labels are not those of a known marker set, and no three markers move as a rigid segment")
            .with_help("label the pelvis, knees and ankles (as LASI, LPSI, LKNE, LANK and so on), or record three markers on each segment")
    })?;
    let hanging = Tree::grow(&segments, top, markers.rate);
    let mut ends: Vec<usize> = (0..hanging.parents.len()).filter(|&end| hanging.children(end).is_empty()).collect();
    ends.sort_by(|&a, &b| height(hanging.segments[a]).total_cmp(&height(hanging.segments[b])));
    let lineage = |from: usize| std::iter::successors(Some(from), |&segment| hanging.parents[segment]);
    let pelvis = ends.get(1).and_then(|&other| lineage(ends[0]).find(|&a| lineage(other).any(|b| a == b)));
    let tree = Tree::grow(&segments, hanging.segments[pelvis.unwrap_or(0)], markers.rate);
    let (figure, names) = tree.human(height).unwrap_or_else(|| tree.other());
    let carrier = |marker: usize| {
        let named = || names.iter().zip(tree.segments.iter().copied());
        let own = named().find(|(_, segment)| segment.markers.contains(&marker)).map(|(name, _)| name);
        own.or_else(|| grouping::host(named(), &markers.paths[marker])).cloned()
    };
    Ok((figure, (0..markers.paths.len()).map(carrier).collect()))
}

/// The cost of joining two segments, and the joint's path.
fn join(parent: &Segment, child: &Segment, rate: f64) -> Option<(f32, Path)> {
    let pivot = Pivot::new(parent, child, rate)?;
    let centre = pivot.centre(&between(&parent.origins, &child.origins, 0.5), DOUBT)?;
    let reach = parent.local(&centre)?.length() + child.local(&centre)?.length();
    Some((pivot.play() + NEARNESS * reach, centre))
}

impl<'a> Tree<'a> {
    /// Prim's minimum spanning tree.
    fn grow(all: &'a [Segment], root: &'a Segment, rate: f64) -> Self {
        let mut tree = Self { segments: vec![root], parents: vec![None], centres: vec![root.origins.clone()] };
        let mut offers: Vec<(f32, usize, &Segment)> = Vec::new();
        loop {
            let newest = tree.segments.len() - 1;
            let is_outside = |segment: &Segment| tree.segments.iter().all(|inside| inside.markers != segment.markers);
            let outside = all.iter().filter(|segment| is_outside(segment));
            offers
                .extend(outside.filter_map(|child| Some((join(tree.segments[newest], child, rate)?.0, newest, child))));
            offers.retain(|offer| is_outside(offer.2));
            let Some(&(_, parent, child)) = offers.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            let Some((_, centre)) = join(tree.segments[parent], child, rate) else { break };
            tree.segments.push(child);
            tree.parents.push(Some(parent));
            tree.centres.push(centre);
        }
        for joint in 0..tree.parents.len() {
            let Some(parent) = tree.parents[joint].filter(|&parent| parent != 0 && tree.children(parent).len() == 1)
            else {
                continue;
            };
            let mut centre = tree.centres[joint].clone();
            let neighbours: Vec<&Path> =
                tree.children(joint).into_iter().chain([parent]).map(|other| &tree.centres[other]).collect();
            if let Some(pivot) = Pivot::new(tree.segments[parent], tree.segments[joint], rate) {
                pivot.settle_hinge(&mut centre, &neighbours);
            }
            tree.centres[joint] = centre;
        }
        tree
    }

    fn children(&self, parent: usize) -> Vec<usize> {
        (0..self.parents.len()).filter(|&child| self.parents[child] == Some(parent)).collect()
    }

    /// A segment and those below it, up to the first that ends or branches.
    fn chain(&self, first: usize) -> Vec<usize> {
        let only_child = |&parent: &usize| if let [child] = self.children(parent)[..] { Some(child) } else { None };
        std::iter::successors(Some(first), only_child).collect()
    }

    /// The far end of a segment that has no child: beyond its markers, as seen from its joint.
    fn tip(&self, segment: usize, reach: f32) -> Path {
        between(&self.centres[segment], &self.segments[segment].origins, reach)
    }

    fn other(&self) -> (Figure, Vec<String>) {
        let names: Vec<String> = (1..=self.parents.len()).map(|number| format!("Segment{number}")).collect();
        let joints = names.iter().zip(&self.parents).map(|(name, &parent)| SkeletonJoint {
            name: name.clone(),
            parent,
            ..SkeletonJoint::default()
        });
        let guides = self.segments.iter().map(|segment| segment.turns.clone());
        (Figure::Other(joints.collect(), self.centres.clone(), guides.collect()), names)
    }

    /// The root is a pelvis if two legs of three or four segments hang from it.
    fn human(&self, height: impl Fn(&Segment) -> f32) -> Option<(Figure, Vec<String>)> {
        let mut branches: Vec<Vec<usize>> = self.children(0).into_iter().map(|first| self.chain(first)).collect();
        branches
            .sort_by(|a, b| height(self.segments[a[a.len() - 1]]).total_cmp(&height(self.segments[b[b.len() - 1]])));
        let mut upper = branches.split_off(branches.len().min(2));
        let [a, b] = &branches[..] else { return None };
        if !branches.iter().all(|leg| (3..=4).contains(&leg.len())) {
            return None;
        }
        let bone =
            |leg: &[usize], k: usize| zip(&self.centres[leg[k + 1]], &self.centres[leg[k]], |to, from| to - from);
        let b_to_a = zip(&self.centres[a[0]], &self.centres[b[0]], |a, b| (a - b).normalize());
        let along =
            |path: &Path| mean(zip(path, &b_to_a, |p, axis| Vec3::splat(p.dot(axis)))).map_or(0.0, |mean| mean.x);
        // Knees bend about the axis that points left.
        let sign =
            [a, b].map(|leg| along(&zip(&bone(leg, 0), &bone(leg, 1), Vec3::cross))).iter().sum::<f32>().signum();
        let hips = between(&self.centres[a[0]], &self.centres[b[0]], 0.5);
        let thigh = distance(&self.centres[a[0]], &self.centres[a[1]]);
        let leftwards = |path: &Path| sign * along(&zip(path, &hips, |point, hips| point - hips)) / thigh;
        let side = |segment: usize| if leftwards(&self.centres[segment]) > 0.0 { "Left" } else { "Right" };

        let mut names = vec![String::new(); self.parents.len()];
        let mut name = |chain: &[usize], side: &str, joints: &[&str]| {
            // Segments past the last name move with it.
            chain
                .iter()
                .enumerate()
                .for_each(|(k, &segment)| names[segment] = format!("{side}{}", joints[k.min(joints.len() - 1)]));
        };
        name(&[0], "", &["Hips"]);
        [a, b].into_iter().for_each(|leg| name(leg, side(leg[0]), &["UpLeg", "Leg", "Foot", "ToeBase"]));
        if let [spine] = &upper[..] {
            let limbs: Vec<Vec<usize>> =
                self.children(spine[spine.len() - 1]).into_iter().map(|first| self.chain(first)).collect();
            let joints: &[&str] = match (limbs.is_empty(), spine.len()) {
                (true, 2) => &["Spine", "Head"],
                (true, 3..) => &["Spine", "Spine1", "Head"],
                _ => &["Spine", "Spine1", "Spine2"],
            };
            name(spine, "", joints);
            upper = limbs;
        }
        for limb in &upper {
            let outer =
                limb.iter().position(|&joint| leftwards(&self.centres[joint]).abs() > 0.27).filter(|_| limb.len() > 1);
            match outer.filter(|&outer| outer + 2 <= limb.len()) {
                Some(0) if limb.len() < 4 => name(limb, side(limb[1]), &["Arm", "ForeArm", "Hand"]),
                Some(_) => name(limb, side(limb[1]), &["Shoulder", "Arm", "ForeArm", "Hand"]),
                None if limb.len() == 1 => name(limb, "", &["Head"]),
                None => name(limb, "", &["Neck", "Head"]),
            }
        }
        Some((Figure::Human(self.body(&names, &hips)?), names))
    }

    fn body(&self, names: &[String], hips: &Path) -> Option<BodyPaths> {
        let mut body = BodyPaths::default();
        for (segment, name) in names.iter().enumerate().rev().filter(|(_, name)| !name.is_empty()) {
            body.paths.insert(name.clone(), self.centres[segment].clone());
            body.guides.insert(name.clone(), self.segments[segment].turns.clone());
        }
        let find = |name: &str| names.iter().position(|found| found == name);
        for side in ["Left", "Right"] {
            for (last, end, reach) in [("Foot", "ToeBase", 1.6), ("ForeArm", "Hand", 1.8)] {
                if let Some(last) = find(&format!("{side}{last}")).filter(|_| body.get(side, end).is_none()) {
                    body.set(side, end, self.tip(last, reach));
                }
            }
        }
        if let Some(head) = find("Head").filter(|_| find("Neck").is_none()) {
            // A head with no neck turns about the neck's base or its top; either way the skull is above that.
            let base = body.middle("Arm").map_or(self.tip(head, -0.5), |arms| between(&arms, &self.centres[head], 0.5));
            body.set("", "Neck", base);
        }
        let above = body.get("", "Spine").map_or(hips.clone(), |spine| between(hips, spine, 0.4));
        body.set("", "Hips", self.segments[0].carry(self.segments[0].local(&above)?));
        ["Left", "Right"].iter().all(|side| body.get(side, "Foot").is_some()).then_some(body)
    }
}
