//! The broad phase of self-collision: the vertex-face and edge-edge pairs that could meet during a step, from a
//! refitted hierarchy of swept boxes.
//!
//! The list is complete for any motion whose end is within a margin of the one that it was made for. Vertices that
//! stray further have their pairs looked up again.

use glam::DVec3;
use rayon::prelude::*;

use super::Fabric;
use super::relax::Contact;
use crate::collision::closest::{Features, blend};
use crate::collision::{Box3, first_approach};
use crate::mesh::gather;

/// How far a vertex may stray, and the least gap that sweeping keeps, as shares of the thickness.
const MARGIN: f64 = 0.7;
pub(super) const LEAST_GAP: f64 = 0.05;
/// Features that will come within this many thicknesses get a contact. More costs time; less leaves more to the sweep.
const CONTACT_RANGE: f64 = 1.3;
/// How fast features that are too near are parted, in thicknesses a second.
const RECOVERY_SPEED: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub features: Features,
    pub vertices: [u32; 4],
}

pub(super) struct Candidates<'a> {
    fabric: &'a Fabric,
    pub start: &'a [DVec3],
    end: Vec<DVec3>,
    /// Marks the vertices around crossings, which must be let through each other. Empty if there are none.
    loose: Vec<bool>,
    pub pairs: Vec<Pair>,
}

impl<'a> Candidates<'a> {
    pub fn new(fabric: &'a Fabric, start: &'a [DVec3], end: Vec<DVec3>, loose: Vec<bool>) -> Self {
        let mut candidates = Self { fabric, start, end, loose, pairs: Vec::new() };
        candidates.pairs = candidates.search(&vec![true; start.len()]);
        candidates
    }

    /// Makes the list complete for a motion that ends at `end`.
    pub fn follow(&mut self, end: &[DVec3]) {
        let margin = MARGIN * self.fabric.thickness;
        let strayed: Vec<bool> =
            end.iter().zip(&self.end).map(|(a, &b)| a.distance_squared(b) > margin * margin).collect();
        if strayed.contains(&true) {
            (0..end.len()).filter(|&vertex| strayed[vertex]).for_each(|vertex| self.end[vertex] = end[vertex]);
            self.pairs.retain(|pair| !gather(&strayed, pair.vertices).contains(&true));
            self.pairs.extend(self.search(&strayed));
        }
    }

    /// A constraint that keeps the thickness, for each pair that is expected to come near it.
    pub fn contacts(&self) -> Vec<Contact> {
        let Fabric { thickness, rest, frictions, .. } = self.fabric;
        let contact = |&Pair { features, vertices }: &Pair| {
            let start = gather(self.start, vertices);
            let near = first_approach(features, start, gather(&self.end, vertices), CONTACT_RANGE * thickness)?;
            // An edge's ends are vertices, which have contacts of their own.
            if features == Features::EdgeEdge && near.weights.contains(&0.0) || !near.normal.is_finite() {
                return None;
            }
            // Features that are near each other at rest must be allowed to stay so, or the sheet would wrinkle.
            let gap = (0.5 * features.distance(gather(&rest.points, vertices))).clamp(0.2 * thickness, *thickness);
            let friction = frictions[vertices[0] as usize].min(frictions[vertices[3] as usize]);
            let first_gap = near.normal.dot(blend(start, near.weights));
            let speed = RECOVERY_SPEED * thickness;
            Some(Contact { vertices, weights: near.weights, normal: near.normal, first_gap, gap, speed, friction })
        };
        self.pairs.par_iter().with_min_len(1024).filter_map(contact).collect()
    }

    /// The pairs that have a wanted vertex.
    fn search(&self, wanted: &[bool]) -> Vec<Pair> {
        let Fabric { rest, tree, owned, thickness, .. } = self.fabric;
        let reach = (2.0 * MARGIN + LEAST_GAP) * thickness;
        // Whether features meet does not depend on what motion they share, and without it their boxes are smaller.
        let drift =
            self.end.iter().zip(self.start).map(|(&end, &start)| end - start).sum::<DVec3>() / wanted.len() as f64;
        let sweep =
            |(&a, &b): (&DVec3, &DVec3)| Box3::new(a.min(b - drift) - 0.5 * reach, a.max(b - drift) + 0.5 * reach);
        let boxes: Vec<Box3> = self.start.iter().zip(&self.end).map(sweep).collect();
        let edge_box = |[a, b]: [u32; 2]| boxes[a as usize].union(boxes[b as usize]);
        let face_box = |[a, b, c]: [u32; 3]| edge_box([a, b]).union(boxes[c as usize]);
        let leaf = |face: usize| (face_box(rest.triangles[face]), gather(wanted, rest.triangles[face]).contains(&true));
        let tree = tree.refitted(leaf, |a, b| (a.0.union(b.0), a.1 | b.1));
        let meet = |a: &(Box3, bool), b: &(Box3, bool)| a.0.overlaps(&b.0) & (a.1 | b.1);

        let run = |&[left, right]: &[usize; 2]| {
            let mut faces = BranchlessList::default();
            let mut edges = BranchlessList::default();
            tree.for_each_pair(left, right, &meet, &mut |a, b| {
                for (own, corners) in [(&owned[a], rest.triangles[b]), (&owned[b], rest.triangles[a])] {
                    let [p, q, r] = corners;
                    for &v in &own.vertices {
                        faces.offer(
                            [v, p, q, r],
                            (v != p) & (v != q) & (v != r) & boxes[v as usize].overlaps(&face_box(corners)),
                        );
                    }
                }
                for &([p, q], _) in &owned[a].edges {
                    let first = edge_box([p, q]);
                    for &([r, s], _) in &owned[b].edges {
                        edges.offer(
                            [p, q, r, s],
                            (p != r) & (p != s) & (q != r) & (q != s) & first.overlaps(&edge_box([r, s])),
                        );
                    }
                }
            });
            let pairs = faces.pairs(Features::VertexFace).chain(edges.pairs(Features::EdgeEdge));
            pairs
                .filter(|pair| gather(wanted, pair.vertices).contains(&true) && self.may_meet(pair, reach))
                .collect::<Vec<_>>()
        };
        tree.pair_tasks(4).par_iter().flat_map_iter(run).collect()
    }

    #[inline]
    fn may_meet(&self, &Pair { features, vertices }: &Pair, reach: f64) -> bool {
        let is_loose = |(a, b): (usize, usize)| self.loose[vertices[a] as usize] && self.loose[vertices[b] as usize];
        if !self.loose.is_empty() && features.across().into_iter().any(is_loose) {
            return false;
        }
        let (start, end) = (gather(self.start, vertices), gather(&self.end, vertices));
        !stay_apart(features, &start, &end, reach) && first_approach(features, start, end, reach).is_some()
    }
}

/// Whether a plane square to the line between their middles keeps two features `reach` apart throughout.
/// It is cheap, and settles most neighbours in a smooth sheet.
#[inline]
fn stay_apart(features: Features, start: &[DVec3; 4], end: &[DVec3; 4], reach: f64) -> bool {
    let axis = match features {
        Features::VertexFace => start[0] * 3.0 - start[1] - start[2] - start[3],
        Features::EdgeEdge => start[0] + start[1] - start[2] - start[3],
    };
    let least = reach * axis.length_squared().sqrt();
    let mut is_clear = true;
    for (a, b) in features.across() {
        is_clear &= (axis.dot(start[a] - start[b]) > least) & (axis.dot(end[a] - end[b]) > least);
    }
    is_clear
}

/// A list that is added to without a branch, since what passes cannot be predicted.
#[derive(Default)]
struct BranchlessList {
    slots: Vec<[u32; 4]>,
    kept: usize,
}

impl BranchlessList {
    #[inline(always)]
    fn offer(&mut self, vertices: [u32; 4], keep: bool) {
        if self.kept == self.slots.len() {
            self.slots.resize(2 * self.kept + 64, vertices);
        }
        self.slots[self.kept] = vertices;
        self.kept += usize::from(keep);
    }

    fn pairs(&self, features: Features) -> impl Iterator<Item = Pair> + '_ {
        self.slots[..self.kept].iter().map(move |&vertices| Pair { features, vertices })
    }
}
