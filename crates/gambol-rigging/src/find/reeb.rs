//! The Reeb graph of a solid: how the level sets of the distance from one of its points run, split and end.
//! Their centres trace a limb's axis, and their ends are hands and fingertips.

use glam::Vec3;

use crate::curve::mean;
use crate::solid::Solid;
use crate::surface::DisjointSets;

/// The length of a step along none, one, two or three axes, in tenths of a voxel: a chamfer metric.
const CHAMFER: [u32; 4] = [0, 10, 14, 17];
const UNREACHED: u32 = u32::MAX;

/// Distances through a solid.
pub(super) struct Distances<'a> {
    solid: &'a Solid,
    tenths: Vec<u32>,
    /// The voxels that were reached, nearest first.
    order: Vec<usize>,
}

/// A part of the solid that sticks out.
pub(super) struct Branch {
    pub tip: usize,
    /// The distance at which it first meets another branch, or 0.
    pub fork: f32,
}

/// A slice across a limb.
#[derive(Clone, Copy)]
pub(super) struct Section {
    pub distance: f32,
    pub centre: Vec3,
    /// That of a disc of its area.
    pub radius: f32,
    /// That of a disc that is as widely spread. It is much the greater for a palm, or for a slice of a sheet.
    pub span: f32,
}

impl<'a> Distances<'a> {
    /// Dijkstra's algorithm with Dial's buckets, which ends at the first voxel that `stops`.
    pub fn new(solid: &'a Solid, start: usize, stops: impl Fn(usize) -> bool) -> Self {
        let steps = solid.neighbour_steps();
        let mut this = Self { solid, tenths: vec![UNREACHED; solid.voxels.len()], order: Vec::new() };
        let mut buckets = vec![vec![start]];
        this.tenths[start] = 0;
        let mut distance = 0;
        while let Some(bucket) = buckets.get_mut(distance as usize).map(std::mem::take) {
            if !bucket.is_empty() {
                buckets.resize((distance + CHAMFER[3]) as usize + 1, Vec::new());
            }
            for voxel in bucket {
                if this.tenths[voxel] != distance {
                    continue;
                }
                if stops(voxel) {
                    return this;
                }
                this.order.push(voxel);
                for &(step, axes) in &steps {
                    let next = voxel.wrapping_add_signed(step);
                    let further = distance + CHAMFER[axes];
                    if solid.is_filled(next) && further < this.tenths[next] {
                        this.tenths[next] = further;
                        buckets[further as usize].push(next);
                    }
                }
            }
            distance += 1;
        }
        this
    }

    pub fn of(&self, voxel: usize) -> f32 {
        self.tenths[voxel] as f32 * self.solid.step / CHAMFER[1] as f32
    }

    pub fn reached(&self) -> &[usize] {
        &self.order
    }

    /// The branches that are at least `shortest` long, farthest first: the persistent maxima of the distance.
    pub fn branches(&self, shortest: f32) -> Vec<Branch> {
        let steps = self.solid.neighbour_steps();
        let falling: Vec<usize> = self.order.iter().rev().copied().collect();
        let mut ranks = vec![UNREACHED; self.tenths.len()];
        // A set is named by its least rank, which is its tip's.
        let mut sets = DisjointSets::new(falling.len());
        let mut forks = vec![None; falling.len()];
        for (rank, &voxel) in (0..).zip(&falling) {
            ranks[voxel] = rank;
            let level = self.of(voxel);
            for &(step, _) in &steps {
                let other = ranks[voxel.wrapping_add_signed(step)];
                if other == UNREACHED {
                    continue;
                }
                let tips = [sets.find(rank), sets.find(other)].map(|tip| tip as usize);
                if tips[0] != tips[1] && tips.iter().all(|&tip| self.of(falling[tip]) - level >= shortest) {
                    tips.iter().for_each(|&tip| _ = forks[tip].get_or_insert(level));
                }
                sets.join(rank, other);
            }
        }
        if let Some(farthest) = forks.first_mut() {
            farthest.get_or_insert(0.0);
        }
        falling.into_iter().zip(forks).filter_map(|(tip, fork)| Some(Branch { tip, fork: fork? })).collect()
    }

    /// Slices of some voxels, which are in order of distance, each `thickness` voxels thick.
    pub fn sections(&self, voxels: &[usize], thickness: u32) -> Vec<Section> {
        let slice_of = |voxel: usize| self.tenths[voxel] / (thickness * CHAMFER[1]);
        let section = |slice: &[usize]| {
            let points = || slice.iter().map(|&voxel| self.solid.centre(voxel));
            let centre = mean(points())?;
            let count = slice.len() as f32;
            let radius = (count / thickness as f32 / std::f32::consts::PI).sqrt() * self.solid.step;
            // The mean squared distance from the centre of a disc is half its squared radius.
            let spread = points().map(|point| point.distance_squared(centre)).sum::<f32>() / count;
            Some(Section { distance: self.of(slice[slice.len() / 2]), centre, radius, span: (2.0 * spread).sqrt() })
        };
        voxels.chunk_by(|&a, &b| slice_of(a) == slice_of(b)).filter_map(section).collect()
    }
}
