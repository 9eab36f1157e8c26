//! Skin weights: checked when given, and otherwise found by letting heat from each bone spread over
//! the surface (Baran and Popović's method), so that a limb does not pull on the one beside it.

use std::collections::HashMap;

use glam::Vec3;
use rayon::prelude::*;

use super::measure::{smooth_normals, weld};
use super::{MAX_VERTICES, Result, checks};
use crate::{Aabb, Geometry, Influences};

/// Joints kept for each vertex by the automatic method: as many as every glTF viewer supports.
const KEPT: usize = 4;
const MAX_JOINTS: usize = 1024;
/// [`auto_skinned`] splits edges that are longer than the mesh's diagonal divided by this.
const DIVISIONS: f32 = 32.0;

/// A line that a joint moves, in the mesh's space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bone {
    /// An index into the skin's joints.
    pub joint: usize,
    pub head: Vec3,
    pub tail: Vec3,
}

impl Bone {
    fn nearest_point(&self, point: Vec3) -> Vec3 {
        let line = self.tail - self.head;
        self.head + line * ((point - self.head).dot(line) / line.length_squared().max(1e-30)).clamp(0.0, 1.0)
    }
}

/// A skeleton's bones: from each joint to each of its children. The last joint of a chain carries on
/// in the same direction for half as far again.
pub fn bones(positions: &[Vec3], parents: &[Option<usize>]) -> Vec<Bone> {
    let mut has_child = vec![false; positions.len()];
    parents.iter().flatten().for_each(|&parent| has_child[parent] = true);
    let mut bones = Vec::new();
    for (joint, (&head, &parent)) in positions.iter().zip(parents).enumerate() {
        bones.extend(parent.map(|parent| Bone { joint: parent, head: positions[parent], tail: head }));
        let onwards = parent.map_or(Vec3::ZERO, |parent| (head - positions[parent]) / 2.0);
        bones.extend((!has_child[joint]).then_some(Bone { joint, head, tail: head + onwards }));
    }
    bones
}

/// Checks, sorts and normalises a list of `(joint, weight)` for each vertex.
pub fn given_weights(weights: &[Vec<(u32, f32)>], vertices: usize, joints: usize) -> Result<Influences> {
    checks::ensure(weights.len() == vertices, || {
        format!("there are weights for {} of {vertices} vertices", weights.len())
    })?;
    let per_vertex = weights.iter().map(Vec::len).max().unwrap_or(1);
    checks::count("the most joints on one vertex", per_vertex, 1..=64)?;
    for (vertex, list) in weights.iter().enumerate() {
        for &(joint, weight) in list {
            checks::ensure((joint as usize) < joints, || {
                format!("vertex {vertex} uses joint {joint}, but there are {joints}")
            })?;
            checks::not_negative(&format!("each weight of vertex {vertex}"), weight)?;
        }
        checks::positive(&format!("the sum of the weights of vertex {vertex}"), list.iter().map(|pair| pair.1).sum())?;
    }
    Ok(packed(weights.iter().cloned(), per_vertex))
}

/// A copy with automatic weights, and with its long edges split so that it can bend.
pub fn auto_skinned(geometry: &Geometry, bones: &[Bone]) -> Result<Geometry> {
    let mut fine = geometry.clone();
    split_long_edges(&mut fine, geometry.bounds().size().length() / DIVISIONS)?;
    fine.influences = Some(auto_weights(&fine, bones)?);
    Ok(fine)
}

/// Weights for the vertices as they are. Vertices at one position get the same weights, so seams stay shut.
pub fn auto_weights(geometry: &Geometry, bones: &[Bone]) -> Result<Influences> {
    let joints = bones.iter().map(|bone| bone.joint + 1).max().unwrap_or(0);
    checks::count("the number of joints for automatic weights", joints, 1..=MAX_JOINTS)?;
    checks::finite(bones, |bone| bone.head.is_finite() && bone.tail.is_finite())?;
    let (welded, points) = weld(&geometry.positions);
    let triangles: Vec<[u32; 3]> = geometry.triangles().iter().map(|t| t.map(|k| welded[k as usize])).collect();
    let normals = smooth_normals(&points, triangles.iter().copied());
    let sources: Vec<Source> = points.par_iter().zip(normals).map(|(&p, n)| Source::nearest(bones, p, n)).collect();
    let system = Diffusion::new(&points, &triangles, &sources, geometry.bounds().size().length());
    let warmed_by = |joint: usize| {
        let heat = system.solve(sources.iter().map(|source| source.share(joint)).collect());
        heat.into_iter().enumerate().filter(|&(_, weight)| weight > 1e-3).collect::<Vec<_>>()
    };
    let mut lists: Vec<Vec<(u32, f32)>> = vec![Vec::new(); points.len()];
    for (joint, warm) in (0..).zip((0..joints).into_par_iter().map(warmed_by).collect::<Vec<_>>()) {
        warm.into_iter().for_each(|(point, weight)| lists[point].push((joint, weight as f32)));
    }
    for (list, source) in lists.iter_mut().zip(&sources).filter(|(list, _)| list.is_empty()) {
        list.push((source.joints.first().map_or(0, |&joint| joint as u32), 1.0));
    }
    Ok(packed(welded.iter().map(|&point| lists[point as usize].clone()), KEPT))
}

fn packed(lists: impl Iterator<Item = Vec<(u32, f32)>>, per_vertex: usize) -> Influences {
    let mut influences = Influences { per_vertex, ..Influences::default() };
    for mut list in lists {
        list.sort_by(|a, b| b.1.total_cmp(&a.1));
        list.resize(per_vertex, (0, 0.0));
        let total: f32 = list.iter().map(|pair| pair.1).sum();
        influences.joints.extend(list.iter().map(|pair| pair.0));
        influences.weights.extend(list.iter().map(|pair| pair.1 / total));
    }
    influences
}

/// The joints whose bones tie for nearest to a point, and heat it.
struct Source {
    joints: Vec<usize>,
    distance: f32,
}

impl Source {
    /// A bone in front of the surface is outside the limb, so it counts as several times as far away.
    fn nearest(bones: &[Bone], point: Vec3, normal: Vec3) -> Self {
        let distance_to = |bone: &Bone| {
            let offset = point - bone.nearest_point(point);
            offset.length() * (1.0 + 8.0 * (-offset.normalize_or_zero().dot(normal)).max(0.0))
        };
        let distance = bones.iter().map(distance_to).fold(f32::INFINITY, f32::min);
        let tied = bones.iter().filter(|bone| distance_to(bone) <= distance * 1.0001);
        Self { joints: tied.map(|bone| bone.joint).collect(), distance }
    }

    fn share(&self, joint: usize) -> f64 {
        self.joints.iter().filter(|&&tied| tied == joint).count() as f64 / self.joints.len().max(1) as f64
    }
}

/// The system `(L + H) w = H p`: `L` is the cotangent Laplacian, and `H` ties each point to its source.
struct Diffusion {
    conductances: Vec<(u32, u32, f64)>,
    ties: Vec<f64>,
    diagonal: Vec<f64>,
}

impl Diffusion {
    fn new(points: &[Vec3], triangles: &[[u32; 3]], sources: &[Source], size: f32) -> Self {
        let mut areas = vec![0.0; points.len()];
        let mut conductances = Vec::new();
        for &[a, b, c] in triangles {
            // One floor for all three corners keeps a sliver's share of the matrix positive and bounded.
            let thinnest =
                1e-5 * f64::from(Aabb::of([a, b, c].map(|k| points[k as usize])).size().length_squared()) + 1e-30;
            for [apex, from, to] in [[a, b, c], [b, c, a], [c, a, b]] {
                let [u, v] = [from, to].map(|k| (points[k as usize] - points[apex as usize]).as_dvec3());
                let twice_area = u.cross(v).length();
                areas[apex as usize] += twice_area / 6.0;
                conductances.push((from.min(to), from.max(to), u.dot(v) / twice_area.max(thinnest) / 2.0));
            }
        }
        conductances.sort_by_key(|&(from, to, _)| (from, to));
        let edges = conductances.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let conductances: Vec<_> =
            edges.map(|edge| (edge[0].0, edge[0].1, edge.iter().map(|half| half.2).sum::<f64>())).collect();
        let tie =
            |(area, source): (&f64, &Source)| (area / f64::from(source.distance.max(1e-4 * size)).powi(2)).max(1e-9);
        let ties: Vec<f64> = areas.iter().zip(sources).map(tie).collect();
        let mut diagonal = ties.clone();
        for &(from, to, conductance) in &conductances {
            diagonal[from as usize] += conductance;
            diagonal[to as usize] += conductance;
        }
        Self { conductances, ties, diagonal }
    }

    fn apply(&self, heat: &[f64]) -> Vec<f64> {
        let mut flow: Vec<f64> = heat.iter().zip(&self.diagonal).map(|(heat, diagonal)| heat * diagonal).collect();
        for &(from, to, conductance) in &self.conductances {
            flow[from as usize] -= conductance * heat[to as usize];
            flow[to as usize] -= conductance * heat[from as usize];
        }
        flow
    }

    /// Conjugate gradients with a diagonal preconditioner, starting from the sources' own heat.
    fn solve(&self, mut heat: Vec<f64>) -> Vec<f64> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let scaled = |residual: &[f64]| residual.iter().zip(&self.diagonal).map(|(r, d)| r / d).collect::<Vec<_>>();
        let mut residual = self.apply(&heat);
        (0..heat.len()).for_each(|k| residual[k] = self.ties[k] * heat[k] - residual[k]);
        let mut direction = scaled(&residual);
        let mut error = dot(&residual, &direction);
        let enough = (1e-9 * error).max(1e-24);
        for _ in 0..2000 {
            if error <= enough {
                break;
            }
            let flow = self.apply(&direction);
            let step = error / dot(&direction, &flow);
            for k in 0..heat.len() {
                heat[k] += step * direction[k];
                residual[k] -= step * flow[k];
            }
            let steepest = scaled(&residual);
            let previous = std::mem::replace(&mut error, dot(&residual, &steepest));
            (0..heat.len()).for_each(|k| direction[k] = steepest[k] + direction[k] * error / previous);
        }
        heat
    }
}

/// Bisects each triangle's longest edge until none is over the limit. Both sides of an edge split it alike.
pub fn split_long_edges(geometry: &mut Geometry, limit: f32) -> Result<()> {
    if geometry.triangles().is_empty() || !limit.is_normal() {
        return Ok(());
    }
    // Far from the origin, a shorter edge might have no point between its ends.
    let limit = limit.max(1e-5 * geometry.bounds().center().abs().max_element());
    let mut pending = geometry.triangles().to_vec();
    let mut midpoints = HashMap::new();
    geometry.indices.clear();
    while let Some(mut triangle) = pending.pop() {
        let [a, b, c] = triangle.map(|corner| geometry.positions[corner as usize]);
        let lengths = Vec3::new(a.distance(b), b.distance(c), c.distance(a));
        if lengths.max_element() <= limit {
            geometry.indices.extend(triangle);
            continue;
        }
        triangle.rotate_left(lengths.max_position());
        let [a, b, c] = triangle;
        let middle = *midpoints.entry((a.min(b), a.max(b))).or_insert_with(|| add_midpoint(geometry, a, b));
        pending.extend([[a, middle, c], [middle, b, c]]);
        checks::ensure(midpoints.len() <= MAX_VERTICES, || {
            format!("splitting needs over {MAX_VERTICES} new vertices")
        })?;
    }
    geometry.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
    Ok(())
}

fn add_midpoint(geometry: &mut Geometry, a: u32, b: u32) -> u32 {
    fn push_mean<T: Copy + std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>>(
        list: &mut Vec<T>,
        a: u32,
        b: u32,
    ) {
        if !list.is_empty() {
            list.push((list[a as usize] + list[b as usize]) * 0.5);
        }
    }
    let offsets = geometry.morphs.iter_mut().flat_map(|morph| [&mut morph.positions, &mut morph.normals]);
    offsets.chain([&mut geometry.positions, &mut geometry.normals]).for_each(|list| push_mean(list, a, b));
    [&mut geometry.tangents, &mut geometry.colors].into_iter().for_each(|list| push_mean(list, a, b));
    geometry.uvs.iter_mut().for_each(|list| push_mean(list, a, b));
    for morph in &mut geometry.morphs {
        push_mean(&mut morph.tangents, a, b);
        push_mean(&mut morph.colors, a, b);
        morph.uvs.iter_mut().for_each(|list| push_mean(list, a, b));
    }
    if let Some(influences) = &mut geometry.influences {
        influences.push_mean(a as usize, b as usize);
    }
    geometry.positions.len() as u32 - 1
}
