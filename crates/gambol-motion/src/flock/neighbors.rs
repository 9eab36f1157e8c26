//! Sums over each member's exact neighbours, sixteen candidates at a time.
//!
//! The width is fixed and nothing is fused, so every SIMD level gives the same bits.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3;
use rayon::prelude::*;

use super::Member;

const LANES: usize = 16;

/// Positions and velocities in cell order, one array a component, padded so that a load may overrun.
#[derive(Debug, Default)]
pub(super) struct Columns([Vec<f32>; 6]);

impl Columns {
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

    #[inline(always)]
    pub fn around<S: Simd>(&self, simd: S, member: &Member, columns: &Columns, runs: &[Range<u32>]) -> Neighborhood {
        let zero = f32x16::splat(simd, 0.0);
        let (mut offsets, mut velocities, mut push) = ([zero; 3], [zero; 3], [zero; 3]);
        let (mut count, mut touching) = (0, 0);
        let per_spacing_squared = 1.0 / (self.spacing * self.spacing);
        for run in runs {
            let mut first = run.start as usize;
            while first < run.end as usize {
                let lanes = first..first + LANES;
                let mut offset = [zero; 3];
                for (k, offset) in offset.iter_mut().enumerate() {
                    *offset = f32x16::from_slice(simd, &columns.0[k][lanes.clone()]) - member.position[k];
                    if let Some(period) = self.period {
                        *offset -= (*offset / period[k].max(f32::MIN_POSITIVE)).round_ties_even() * period[k];
                    }
                }
                let squared = offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2];
                let in_run = mask32x16::from_bitmask(simd, (1 << (run.end as usize - first).min(LANES)) - 1);
                let near = squared.simd_lt(self.radius * self.radius) & in_run;
                let relative = squared * per_spacing_squared;
                let overlap = (f32x16::splat(simd, 1.0) - relative).max(zero);
                let strength = near.select(overlap * overlap / (relative + Self::SOFTENING), zero);
                for k in 0..3 {
                    offsets[k] += near.select(offset[k], zero);
                    velocities[k] += near.select(f32x16::from_slice(simd, &columns.0[3 + k][lanes.clone()]), zero);
                    push[k] -= offset[k] * strength;
                }
                count += near.to_bitmask().count_ones();
                touching += (relative.simd_lt(1e-4) & in_run).to_bitmask().count_ones();
                first += LANES;
            }
        }
        // The member has met itself along the way.
        Neighborhood {
            count: count.saturating_sub(1),
            offsets: total(offsets),
            velocities: total(velocities) - member.velocity,
            push: total(push) / self.spacing,
            coincident: touching > 1,
        }
    }
}

#[inline(always)]
fn total<S: Simd>([x, y, z]: [f32x16<S>; 3]) -> Vec3 {
    Vec3::new(x.reduce_sum(), y.reduce_sum(), z.reduce_sum())
}
