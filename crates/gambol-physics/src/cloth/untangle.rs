//! Works crossings out of cloth from its positions alone, by global intersection analysis (Baraff, Witkin and Kass) and
//! intersection contour minimisation (Volino and Magnenat-Thalmann). Neither needs a history, which cloth that starts
//! crossed lacks.
//!
//! Crossings link up into contours, along which two sheets cut each other. Where a contour fences off part of a
//! sheet, the smaller part is on the wrong side, and is pushed back through. Where it fences off nothing, the
//! sheets slide the way that shortens the whole contour fastest. Collisions are off nearby, or they would keep
//! the tangle.

use std::collections::{BTreeSet, VecDeque};

use glam::DVec3;

use super::Fabric;
use super::fabric::apex;
use super::relax::Contact;
use crate::collision::closest::blend;
use crate::collision::{Box3, edge_crossing};
use crate::mesh::{NO_TRIANGLE, area_normal, gather};

/// How fast sheets are drawn through each other, in edge lengths a second.
const SPEED: f64 = 8.0;
/// The most that sheets are drawn in one step, in edge lengths, so that a long step does not overshoot.
const LONGEST_PULL: f64 = 0.3;
/// The least sine of the angle between an edge and the triangle that it crosses. It bounds the gradient at a graze.
const LEAST_STEEPNESS: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    edge: usize,
    triangle: u32,
    weights: [f64; 3],
}

pub(super) fn crossings(fabric: &Fabric, positions: &[DVec3]) -> Vec<Crossing> {
    let corners = |triangle: usize| gather(positions, fabric.rest.triangles[triangle]);
    let mut found = Vec::new();
    let tree = fabric.tree.refitted(|triangle| Box3::around(corners(triangle)), Box3::union);
    tree.for_each_pair(0, 0, &Box3::overlaps, &mut |a, b| {
        for (owner, triangle) in [(a, b), (b, a)] {
            let is_apart = |(ends, _): &&([u32; 2], u32)| {
                !fabric.rest.triangles[triangle].iter().any(|corner| ends.contains(corner))
            };
            for &(ends, edge) in fabric.owned[owner].edges.iter().filter(is_apart) {
                let [p, q] = gather(positions, ends);
                // In a flat sheet that is not square to the axes, rounding alone puts edges to both sides.
                let is_real =
                    |_: &_| (q - p).dot(area_normal(corners(triangle)).normalize()).abs() > 1e-5 * fabric.short_edge;
                let crossing = |(_, weights)| Crossing { edge: edge as usize, triangle: triangle as u32, weights };
                found.extend(edge_crossing(p, q, corners(triangle)).filter(is_real).map(crossing));
            }
        }
    });
    found
}

/// What to do about the crossings during one step.
pub(super) struct Tangle {
    /// The vertices near crossings.
    pub loose: Vec<bool>,
    pub pushes: Vec<Contact>,
}

/// Crossings, each with 1 or -1 for which of the two sheets its edge is in.
type Contour = Vec<(Crossing, f64)>;

impl Tangle {
    pub fn find(fabric: &Fabric, positions: &[DVec3], seconds: f64) -> Option<Self> {
        let found = crossings(fabric, positions);
        if found.is_empty() {
            return None;
        }
        let sheets = Sheets { fabric, positions };
        let mut tangle = Self { loose: vec![false; positions.len()], pushes: Vec::new() };
        for contour in contours(fabric, &found) {
            let wrong_sides = [1.0, -1.0].map(|sheet| sheets.wrong_side(&contour, sheet));
            let slide = contour.iter().map(|(crossing, sheet)| sheets.shortening(crossing) * *sheet).sum::<DVec3>();
            for (crossing, sheet) in &contour {
                let direction = match wrong_sides {
                    [None, None] => slide * *sheet,
                    _ => wrong_sides[usize::from(*sheet < 0.0)]
                        .map_or(DVec3::ZERO, |side| -side * sheets.normal(crossing.triangle)),
                };
                let speed = fabric.short_edge * SPEED.min(LONGEST_PULL / seconds);
                tangle.pushes.extend(
                    direction.try_normalize().into_iter().flat_map(|normal| sheets.pushes(crossing, normal, speed)),
                );
            }
        }
        for crossing in &found {
            for &vertex in
                fabric.edges[crossing.edge].ends.iter().chain(&fabric.rest.triangles[crossing.triangle as usize])
            {
                fabric.neighbors[vertex as usize].iter().for_each(|&near| tangle.loose[near as usize] = true);
            }
        }
        Some(tangle)
    }
}

/// Two crossings are linked when they end the line along which one pair of triangles cut each other.
fn contours(fabric: &Fabric, found: &[Crossing]) -> Vec<Contour> {
    let mut ends = Vec::new();
    for (index, crossing) in found.iter().enumerate() {
        for own in fabric.edges[crossing.edge].triangles.into_iter().filter(|&own| own != NO_TRIANGLE) {
            ends.push(([own.min(crossing.triangle), own.max(crossing.triangle)], own < crossing.triangle, index));
        }
    }
    ends.sort_unstable();
    let mut links = vec![Vec::new(); found.len()];
    for pair in ends.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        let same_sheet = if pair[0].1 == pair[1].1 { 1.0 } else { -1.0 };
        links[pair[0].2].push((pair[1].2, same_sheet));
        links[pair[1].2].push((pair[0].2, same_sheet));
    }
    let mut seen = vec![false; found.len()];
    let trace = |first: usize| {
        let mut contour = Contour::new();
        let mut open = vec![(first, 1.0)];
        while let Some((index, sheet)) = open.pop() {
            if !std::mem::replace(&mut seen[index], true) {
                contour.push((found[index], sheet));
                open.extend(links[index].iter().map(|&(next, same_sheet)| (next, sheet * same_sheet)));
            }
        }
        contour
    };
    (0..found.len()).map(trace).filter(|contour| !contour.is_empty()).collect()
}

struct Sheets<'a> {
    fabric: &'a Fabric,
    positions: &'a [DVec3],
}

impl Sheets<'_> {
    fn corners(&self, triangle: u32) -> [DVec3; 3] {
        gather(self.positions, self.fabric.rest.triangles[triangle as usize])
    }

    fn normal(&self, triangle: u32) -> DVec3 {
        area_normal(self.corners(triangle)).normalize_or_zero()
    }

    /// Floods one sheet from both sides of a contour at the same pace. If the floods never meet, the first to run
    /// dry is the smaller part: the answer is 1 if that is in front of the other sheet, and -1 if it is behind.
    fn wrong_side(&self, contour: &Contour, sheet: f64) -> Option<f64> {
        let mut fence = BTreeSet::new();
        let mut floods = [VecDeque::new(), VecDeque::new()];
        for (crossing, _) in contour.iter().filter(|entry| entry.1 == sheet) {
            let [a, b] = self.fabric.edges[crossing.edge].ends;
            // An edge that is cut twice has both ends on one side.
            if !fence.insert([a, b]) {
                fence.remove(&[a, b]);
            }
            for end in [a, b] {
                let height = self
                    .normal(crossing.triangle)
                    .dot(self.positions[end as usize] - self.corners(crossing.triangle)[0]);
                floods[usize::from(height < 0.0)].push_back(end);
            }
        }
        let mut owners = vec![None; self.positions.len()];
        for side in [0, 1].into_iter().cycle().take_while(|_| !fence.is_empty()) {
            let vertex = loop {
                let Some(vertex) = floods[side].pop_front() else { return Some(if side == 0 { 1.0 } else { -1.0 }) };
                match owners[vertex as usize].replace(side) {
                    None => break vertex,
                    Some(owner) if owner != side => return None,
                    Some(_) => {}
                }
            };
            let is_open = |&&next: &&u32| !fence.contains(&[vertex.min(next), vertex.max(next)]);
            floods[side].extend(self.fabric.neighbors[vertex as usize].iter().filter(is_open));
        }
        None
    }

    /// The way to move a crossing's edge, relative to its triangle, that shortens the contour fastest.
    fn shortening(&self, crossing: &Crossing) -> DVec3 {
        let edge = &self.fabric.edges[crossing.edge];
        let normal = self.normal(crossing.triangle);
        let [p, q] = gather(self.positions, edge.ends);
        let along = (q - p).normalize_or_zero();
        let steepness = along.dot(normal).abs().max(LEAST_STEEPNESS).copysign(along.dot(normal));
        let in_triangle = |own: u32| {
            let inwards =
                (self.positions[apex(&self.fabric.rest, edge, own) as usize] - p).reject_from_normalized(along);
            let line = normal.cross(self.normal(own)).normalize_or_zero();
            let line = line * line.dot(inwards).signum();
            line - normal * (along.dot(line) / steepness)
        };
        edge.triangles.into_iter().filter(|&own| own != NO_TRIANGLE).map(in_triangle).sum()
    }

    /// Draws the ends of a crossing's edge along `normal`, relative to its triangle.
    fn pushes(&self, crossing: &Crossing, normal: DVec3, speed: f64) -> [Contact; 2] {
        let [a, b, c] = self.fabric.rest.triangles[crossing.triangle as usize];
        let [u, v, w] = crossing.weights;
        self.fabric.edges[crossing.edge].ends.map(|end| {
            let vertices = [end, a, b, c];
            let weights = [1.0, -u, -v, -w];
            let first_gap = normal.dot(blend(gather(self.positions, vertices), weights));
            Contact { vertices, weights, normal, first_gap, gap: f64::INFINITY, speed, friction: 0.0 }
        })
    }
}
