//! The planes in which a mesh is nearly its own mirror image, by iterated closest points from several starts.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use gambol_scene::numerics::symmetric_eigen;
use glam::{IVec3, Mat3, Vec3};
use rayon::prelude::*;

use crate::curve::{mean, median};
use crate::frame::nearest_axis;
use crate::surface::Sample;

/// The table of nearest samples has this many cells to the unit, and looks this many cells away.
const CELLS: i32 = 56;
const SEARCH: i32 = 2;
/// One sample in this many is matched with its image.
const STRIDE: usize = 12;
const ITERATIONS: usize = 24;
/// Starts between each two principal axes, which are arbitrary where a body is as wide as it is tall.
const TURNS: usize = 6;
/// A sample whose image is this far from the surface has no match.
const TOLERANCE: f32 = 0.012;
/// Planes within 2° of a coordinate plane are taken to be parallel to it.
const SNAP_COSINE: f32 = 0.9994;
/// Planes within 15° of each other are one.
const SAME_COSINE: f32 = 0.966;
/// A shell is a prop if less than this share of it has a mirror image.
const PROP_SYMMETRY: f32 = 0.4;
/// A smaller share of the surface than this hides no joint.
const SMALLEST_PROP: f32 = 0.004;
/// The least ratio of the areas of two shells that are a pair.
const TWINS: f32 = 0.8;

#[derive(Clone, Copy)]
pub(super) struct Mirror {
    pub normal: Vec3,
    pub offset: f32,
    /// The share of the surface that matches its image.
    pub symmetry: f32,
}

impl Mirror {
    fn reflect(&self, point: Vec3) -> Vec3 {
        point - self.normal * (2.0 * (point.dot(self.normal) - self.offset))
    }
}

/// Samples of a surface, with a table of the nearest one to each cell of the space around them.
pub(super) struct Cloud {
    pub samples: Vec<Sample>,
    nearest: Vec<Option<u16>>,
}

impl Cloud {
    const SIDE: i32 = CELLS + 2 * SEARCH + 1;

    /// There may be 65,536 samples.
    pub fn new(samples: Vec<Sample>) -> Self {
        let mut nearest = vec![None; Self::SIDE.pow(3) as usize];
        let mut gaps = vec![f32::INFINITY; nearest.len()];
        let width = 2 * SEARCH + 1;
        let offsets: Vec<IVec3> =
            (0..width.pow(3)).map(|k| IVec3::new(k % width, k / width % width, k / width / width) - SEARCH).collect();
        for (number, sample) in samples.iter().enumerate() {
            let at = sample.position * CELLS as f32;
            let own = at.round().as_ivec3();
            for cell in offsets.iter().map(|&offset| own + offset) {
                let gap = cell.as_vec3().distance_squared(at);
                if let Some(index) = Self::index(cell).filter(|&index| gap < gaps[index]) {
                    gaps[index] = gap;
                    nearest[index] = Some(number as u16);
                }
            }
        }
        Self { samples, nearest }
    }

    fn index(cell: IVec3) -> Option<usize> {
        let at = cell.saturating_add(IVec3::splat(Self::SIDE / 2));
        let is_within = at.min_element() >= 0 && at.max_element() < Self::SIDE;
        is_within.then(|| (at.x + Self::SIDE * (at.y + Self::SIDE * at.z)) as usize)
    }

    /// A point's projection on a small disc of the surface about the nearest sample, if there is one nearby.
    fn project(&self, point: Vec3) -> Option<Vec3> {
        let number = self.nearest[Self::index((point * CELLS as f32).round().as_ivec3())?]?;
        let sample = self.samples[usize::from(number)];
        let along = (point - sample.position).reject_from_normalized(sample.normal);
        Some(sample.position + along.clamp_length_max(1.0 / CELLS as f32))
    }

    /// From 1 if a point's image is on the surface, to 0.
    fn agreement(&self, mirror: &Mirror, point: Vec3) -> f32 {
        let image = mirror.reflect(point);
        self.project(image).map_or(0.0, |on| (1.0 - on.distance_squared(image) / (TOLERANCE * TOLERANCE)).max(0.0))
    }

    fn probes(&self) -> impl Iterator<Item = Vec3> + '_ {
        self.samples.iter().step_by(STRIDE).map(|sample| sample.position)
    }

    /// The distinct planes, the most symmetric first.
    pub fn mirrors(&self, file_origin: Vec3) -> Vec<Mirror> {
        let principal = principal_axes(self.samples.iter().map(|sample| (sample.position, sample.position)));
        let mut starts = Vec3::AXES.to_vec();
        for (axis, turn) in (0..3).flat_map(|axis| (0..TURNS).map(move |turn| (axis, turn))) {
            let (sine, cosine) = libm::sincosf(turn as f32 / TURNS as f32 * PI);
            starts.push(principal[axis] * cosine + principal[(axis + 1) % 3] * sine);
        }
        let mut mirrors: Vec<Mirror> = starts.par_iter().map(|&normal| self.refine(normal)).collect();
        // Large props can lead every start astray, but most characters are modelled about their file's origin.
        let modelled = Vec3::AXES.map(|normal| Mirror { normal, offset: file_origin.dot(normal), symmetry: 0.0 });
        mirrors.extend(modelled.map(|mirror| self.judged(mirror)));
        mirrors.sort_by(|a, b| b.symmetry.total_cmp(&a.symmetry));
        let mut distinct: Vec<Mirror> = Vec::new();
        for mirror in mirrors {
            if distinct.iter().all(|known| known.normal.dot(mirror.normal).abs() < SAME_COSINE) {
                distinct.push(mirror);
            }
        }
        distinct
    }

    fn refine(&self, normal: Vec3) -> Mirror {
        let mut mirror = Mirror { normal, offset: median(self.probes().map(|point| point.dot(normal))), symmetry: 0.0 };
        for iteration in 0..ITERATIONS {
            // Pairs that are far apart guide the first steps, and would bias the last.
            let limit = if 2 * iteration < ITERATIONS { f32::INFINITY } else { 0.5 * TOLERANCE };
            let matched = |point: Vec3| {
                let image = mirror.reflect(point);
                self.project(image).filter(|on| on.distance(image) < limit).map(|on| (point, on))
            };
            let pairs: Vec<(Vec3, Vec3)> = self.probes().filter_map(matched).collect();
            let Some(middle) = mean(pairs.iter().map(|(a, b)| a.midpoint(*b))) else { break };
            // The least-squares reflection is across the axis along which the pairs are most opposed.
            mirror.normal = principal_axes(pairs.iter().copied())[2];
            let axis = nearest_axis(mirror.normal);
            if axis.dot(mirror.normal) > SNAP_COSINE {
                mirror.normal = axis;
            }
            mirror.offset = middle.dot(mirror.normal);
        }
        self.judged(mirror)
    }

    fn judged(&self, mirror: Mirror) -> Mirror {
        let total: f32 = self.probes().map(|point| self.agreement(&mirror, point)).sum();
        Mirror { symmetry: total / self.probes().count() as f32, ..mirror }
    }

    /// The shells that have no mirror image, such as a sword or a satchel, in order.
    pub fn props(&self, mirror: &Mirror) -> Vec<u32> {
        #[derive(Default)]
        struct Tally {
            samples: f32,
            matched: f32,
            /// The sum of the samples' signed distances from the mirror.
            side: f32,
        }
        let mut shells: BTreeMap<u32, Tally> = BTreeMap::new();
        for sample in &self.samples {
            let tally = shells.entry(sample.shell).or_default();
            tally.samples += 1.0;
            tally.matched += self.agreement(mirror, sample.position);
            tally.side += sample.position.dot(mirror.normal) - mirror.offset;
        }
        let least = SMALLEST_PROP * self.samples.len() as f32;
        shells.retain(|_, shell| shell.matched < PROP_SYMMETRY * shell.samples && shell.samples > least);
        // Two of a size on opposite sides are sleeves or gloves, on arms that are held differently.
        let are_twins =
            |a: &Tally, b: &Tally| a.side * b.side < 0.0 && a.samples.min(b.samples) > TWINS * a.samples.max(b.samples);
        let single = shells.iter().filter(|(_, shell)| !shells.values().any(|other| are_twins(shell, other)));
        single.map(|(&shell, _)| shell).collect()
    }
}

/// The eigenvectors of the symmetric part of the pairs' covariance, from the greatest eigenvalue to the least.
pub(super) fn principal_axes(pairs: impl Iterator<Item = (Vec3, Vec3)> + Clone) -> [Vec3; 3] {
    let centre = mean(pairs.clone().map(|(a, b)| a.midpoint(b))).unwrap_or_default();
    let outer = |a: Vec3, b: Vec3| Mat3::from_cols(a * b.x, a * b.y, a * b.z);
    let sum = pairs.fold(Mat3::ZERO, |sum, (a, b)| sum + outer(a - centre, b - centre));
    let mut eigen = symmetric_eigen((sum + sum.transpose()).as_dmat3().to_cols_array_2d());
    eigen.sort_by(|a, b| b.0.total_cmp(&a.0));
    eigen.map(|(_, vector)| glam::DVec3::from_array(vector).as_vec3())
}
