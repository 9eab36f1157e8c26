//! Sums over each member's exact neighbours, for sixteen members of a row at a time.
//!
//! The width is fixed and nothing is fused, so every SIMD level gives the same bits.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::Member;
use super::grid::Grid;

const LANES: usize = 16;

/// Positions and velocities in cell order, one array a component, padded so that a load may overrun.
#[derive(Debug, Default)]
pub(super) struct Columns([Vec<f32>; 6]);

impl Columns {
    #[inline(always)]
    fn vector(&self, first_column: usize, place: usize) -> Vec3 {
        Vec3::from_array([0, 1, 2].map(|k| self.0[first_column + k][place]))
    }

    pub fn gather(&mut self, members: &[Member], order: &[u32]) {
        const CHUNK: usize = 4096;
        self.0.iter_mut().for_each(|column| column.resize(order.len() + LANES, 0.0));
        let [x, y, z, u, v, w] = self.0.each_mut().map(|column| column.par_chunks_mut(CHUNK));
        (order.par_chunks(CHUNK), x, y, z, u, v, w).into_par_iter().for_each(|(order, x, y, z, u, v, w)| {
            for (k, &index) in order.iter().enumerate() {
                let member = &members[index as usize];
                [x[k], y[k], z[k]] = member.position.to_array();
                [u[k], v[k], w[k]] = member.velocity.to_array();
            }
        });
    }
}

/// What is the same for every member's search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    pub radius: f32,
    /// Members nearer than this push each other apart. At most `radius`.
    pub spacing: f32,
    /// The size of a world that repeats.
    pub period: Option<Vec3>,
}

/// Totals over the other members within the radius.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Neighborhood {
    pub count: u32,
    pub offsets: Vec3,
    pub velocities: Vec3,
    /// Away from those within the spacing `s`: about `(s / d) * (1 - d² / s²)²` for each at distance `d`.
    pub push: Vec3,
    /// Whether another is so near that the push has no direction.
    pub coincident: bool,
}

impl Search {
    /// Keeps the push finite, in units of the spacing squared.
    const SOFTENING: f32 = 0.02;

    /// The neighbourhoods of the members at some places in the sorted order.
    #[inline(always)]
    pub fn over<S: Simd>(&self, simd: S, grid: &Grid, columns: &Columns, places: Range<usize>) -> Vec<Neighborhood> {
        let (mut runs, mut crowding, mut found) = (Vec::new(), Vec::new(), Vec::with_capacity(places.len()));
        while found.len() < places.len() {
            let first = places.start + found.len();
            let taken = grid.gather_row(first..places.end.min(first + LANES), &mut runs);
            crowding.resize(crowding.len().max(runs.iter().map(Range::len).sum()), 0);
            let group = Group { simd, search: self, columns, first };
            let (sums, crowders) = match self.period {
                Some(_) => group.survey::<true>(&runs, &mut crowding),
                None => group.survey::<false>(&runs, &mut crowding),
            };
            let (push, touching) = group.push(&crowding[..crowders]);
            let vector = |vectors: &[f32x16<S>], lane: usize| Vec3::from_array([0, 1, 2].map(|k| vectors[k][lane]));
            for lane in 0..taken {
                // Each member has met itself along the way.
                found.push(Neighborhood {
                    count: (sums[6][lane] as u32).saturating_sub(1),
                    offsets: vector(&sums, lane),
                    velocities: vector(&sums[3..], lane) - columns.vector(3, first + lane),
                    push: vector(&push, lane),
                    coincident: touching[lane] > 1.0,
                });
            }
        }
        found
    }
}

/// The sixteen members from `first` on, one in each lane. Only those in the first one's row get true sums.
struct Group<'a, S: Simd> {
    simd: S,
    search: &'a Search,
    columns: &'a Columns,
    first: usize,
}

impl<S: Simd> Group<'_, S> {
    /// The sums of offsets (three), velocities (three) and ones over each member's neighbours. The few
    /// candidates that are within the spacing of any member are listed in `crowding`, and counted.
    #[inline(always)]
    fn survey<const PERIODIC: bool>(&self, runs: &[Range<usize>], crowding: &mut [u32]) -> ([f32x16<S>; 7], usize) {
        let Search { radius, spacing, period } = *self.search;
        let (own, period) = (self.positions(), period.filter(|_| PERIODIC));
        let (mut sums, mut crowders) = ([f32x16::splat(self.simd, 0.0); 7], 0);
        for run in runs {
            let [x, y, z, u, v, w] = self.columns.0.each_ref().map(|column| &column[run.clone()]);
            for k in 0..x.len() {
                let ([dx, dy, dz], squared) = offsets(own, Vec3::new(x[k], y[k], z[k]), period);
                let near = squared.simd_lt(radius * radius);
                let [a, b, c, d, e, f, count] = sums;
                sums = [
                    near.select(a + dx, a),
                    near.select(b + dy, b),
                    near.select(c + dz, c),
                    near.select(d + u[k], d),
                    near.select(e + v[k], e),
                    near.select(f + w[k], f),
                    near.select(count + 1.0, count),
                ];
                crowding[crowders] = (run.start + k) as u32;
                crowders += usize::from(squared.simd_lt(spacing * spacing).any_true());
            }
        }
        (sums, crowders)
    }

    /// Each member's push, and how many touch it.
    #[inline(always)]
    fn push(&self, crowding: &[u32]) -> ([f32x16<S>; 3], f32x16<S>) {
        let Search { spacing, period, .. } = *self.search;
        let (own, zero) = (self.positions(), f32x16::splat(self.simd, 0.0));
        let (mut push, mut touching) = ([zero; 3], zero);
        for &place in crowding {
            let (offset, squared) = offsets(own, self.columns.vector(0, place as usize), period);
            let relative = squared * (1.0 / (spacing * spacing));
            let overlap = -relative + 1.0;
            let strength = overlap * overlap / ((relative + Search::SOFTENING) * spacing);
            let strength = relative.simd_lt(1.0).select(strength, zero);
            for k in 0..3 {
                push[k] -= offset[k] * strength;
            }
            touching = relative.simd_lt(1e-4).select(touching + 1.0, touching);
        }
        (push, touching)
    }

    #[inline(always)]
    fn positions(&self) -> [f32x16<S>; 3] {
        let [x, y, z] = [0, 1, 2].map(|k| &self.columns.0[k][self.first..self.first + LANES]);
        [f32x16::from_slice(self.simd, x), f32x16::from_slice(self.simd, y), f32x16::from_slice(self.simd, z)]
    }
}

/// From each of sixteen points to another, by the shortest way, and the squares of the distances.
#[inline(always)]
fn offsets<S: Simd>(mut points: [f32x16<S>; 3], other: Vec3, period: Option<Vec3>) -> ([f32x16<S>; 3], f32x16<S>) {
    for (k, offset) in points.iter_mut().enumerate() {
        *offset = f32x16::splat(offset.simd, other[k]) - *offset;
        if let Some(period) = period {
            *offset -= (*offset / period[k].max(1e-20)).round_ties_even() * period[k];
        }
    }
    let [x, y, z] = points;
    (points, x * x + y * y + z * z)
}
