//! Sums over each member's exact neighbours, for eight members of a row at a time.
//!
//! The width is fixed and nothing is fused, so every SIMD level gives the same bits.

use std::ops::Range;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::Member;
use super::grid::Grid;

/// Wider groups meet more candidates that are near none of them, and their sums spill out of AVX2's registers.
const LANES: usize = 8;

/// All that a search reads of a member.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    position: Vec3,
    velocity: Vec3,
}

/// Lists the members in cell order.
pub(super) fn gather(members: &[Member], order: &[u32], points: &mut Vec<Point>) {
    let point = |&index: &u32| {
        let Member { position, velocity, .. } = members[index as usize];
        Point { position, velocity }
    };
    order.par_iter().with_min_len(4096).map(point).collect_into_vec(points);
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
    pub fn over<S: Simd>(&self, simd: S, grid: &Grid, points: &[Point], places: Range<usize>) -> Vec<Neighborhood> {
        let mut runs = Vec::new();
        let mut crowding = Vec::new();
        let mut found = Vec::with_capacity(places.len());
        while found.len() < places.len() {
            let first = places.start + found.len();
            let taken = grid.gather_row(first..places.end.min(first + LANES), &mut runs);
            crowding.resize(crowding.len().max(runs.iter().map(Range::len).sum()), 0);
            let members = &points[first..first + taken];
            let group = Group::new(simd, self, points, members);
            let (sums, crowders) = match self.period {
                Some(_) => group.survey::<true>(&runs, &mut crowding),
                None => group.survey::<false>(&runs, &mut crowding),
            };
            let (push, touching) = group.push(&crowding[..crowders]);
            let vector = |parts: &[f32x8<S>], lane: usize| Vec3::new(parts[0][lane], parts[1][lane], parts[2][lane]);
            for (lane, member) in (0..LANES).zip(members) {
                // Each member has met itself along the way.
                found.push(Neighborhood {
                    count: (sums[6][lane] as u32).saturating_sub(1),
                    offsets: vector(&sums, lane),
                    velocities: vector(&sums[3..], lane) - member.velocity,
                    push: vector(&push, lane),
                    coincident: touching[lane] > 1.0,
                });
            }
        }
        found
    }
}

/// Up to eight members of one row, one in each lane.
struct Group<'a, S: Simd> {
    simd: S,
    search: &'a Search,
    points: &'a [Point],
    own: [f32x8<S>; 3],
}

impl<'a, S: Simd> Group<'a, S> {
    #[inline(always)]
    fn new(simd: S, search: &'a Search, points: &'a [Point], members: &[Point]) -> Self {
        let [mut x, mut y, mut z] = [[f32::INFINITY; LANES]; 3];
        for (lane, member) in (0..LANES).zip(members) {
            [x[lane], y[lane], z[lane]] = member.position.to_array();
        }
        let own = [f32x8::from_slice(simd, &x), f32x8::from_slice(simd, &y), f32x8::from_slice(simd, &z)];
        Self { simd, search, points, own }
    }

    /// The sums of offsets (three), velocities (three) and ones over each member's neighbours. The few
    /// candidates that are within the spacing of any member are listed in `crowding`, and counted.
    #[inline(always)]
    fn survey<const PERIODIC: bool>(&self, runs: &[Range<usize>], crowding: &mut [u32]) -> ([f32x8<S>; 7], usize) {
        let Search { radius, spacing, period } = *self.search;
        let own = self.own;
        let period = period.filter(|_| PERIODIC);
        let splat = |value| f32x8::splat(self.simd, value);
        let mut sums = [splat(0.0); 7];
        let mut crowders = 0;
        for run in runs {
            for (place, &Point { position, velocity }) in (run.start as u32..).zip(&self.points[run.clone()]) {
                let ([dx, dy, dz], squared) = offsets(own, position, period);
                let near = squared.simd_lt(radius * radius);
                let terms = [dx, dy, dz, splat(velocity.x), splat(velocity.y), splat(velocity.z), splat(1.0)];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += near.select(term, splat(0.0));
                }
                crowding[crowders] = place;
                crowders += usize::from(squared.simd_lt(spacing * spacing).any_true());
            }
        }
        (sums, crowders)
    }

    /// Each member's push, and how many touch it.
    #[inline(always)]
    fn push(&self, crowding: &[u32]) -> ([f32x8<S>; 3], f32x8<S>) {
        let Search { spacing, period, .. } = *self.search;
        let own = self.own;
        let zero = f32x8::splat(self.simd, 0.0);
        let mut push = [zero; 3];
        let mut touching = zero;
        for &place in crowding {
            let (offset, squared) = offsets(own, self.points[place as usize].position, period);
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
}

/// From each of eight points to another, by the shortest way, and the squares of the distances.
#[inline(always)]
fn offsets<S: Simd>(mut points: [f32x8<S>; 3], other: Vec3, period: Option<Vec3>) -> ([f32x8<S>; 3], f32x8<S>) {
    for (k, offset) in points.iter_mut().enumerate() {
        *offset = f32x8::splat(offset.simd, other[k]) - *offset;
        if let Some(period) = period {
            *offset -= (*offset / period[k].max(1e-20)).round_ties_even() * period[k];
        }
    }
    let [x, y, z] = points;
    (points, x * x + y * y + z * z)
}
