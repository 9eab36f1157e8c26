//! A fragment is the part of one pixel that one primitive covers. It is shaded once, however many
//! samples it has.

use crate::raster::{NOTHING, PRIMITIVE_BITS, QUADS, Raster, Samples, Span, TILE, quad_of_block};
use crate::wide::*;

/// A tile's fragments, each `primitive << 16 | samples << 12 | pixel`, and grouped by meshlet.
#[derive(Default)]
pub struct Fragments {
    found: Packed,
    /// For each of `found`, its meshlet; or its depth, when they come from spans.
    keys: Packed,
    sorted: Vec<i32>,
    /// Where each meshlet's fragments end in `sorted`.
    ends: Vec<u32>,
}

/// Sixteen fragments, unpacked.
pub struct Batch<S: Simd> {
    pub primitives: I<S>,
    pub samples: I<S>,
    pub pixels: I<S>,
    pub count: usize,
}

/// Each lane's pixel, counted from its quad's first.
#[inline(always)]
fn pixel_of_lane<S: Simd>(simd: S, quad: usize) -> I<S> {
    let lane = lane_numbers(simd);
    ((lane >> 2) & 1) + (lane >> 3) * TILE as i32 + (quad / QUADS * 2 * TILE + quad % QUADS * 2) as i32
}

/// In each lane, the bits of all four lanes of its pixel.
#[inline(always)]
fn samples_of_pixel<S: Simd>(ids: I<S>) -> I<S> {
    let simd = ids.token();
    let bits = I::load_array(simd, [1, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8]);
    bits | (ids.slide_within_blocks::<1>(ids).simd_eq(ids).to_vector() & bits.slide_within_blocks::<1>(bits))
        | (ids.slide_within_blocks::<2>(ids).simd_eq(ids).to_vector() & bits.slide_within_blocks::<2>(bits))
        | (ids.slide_within_blocks::<3>(ids).simd_eq(ids).to_vector() & bits.slide_within_blocks::<3>(bits))
}

impl Fragments {
    #[inline(always)]
    fn push_quad<S: Simd>(&mut self, quad: usize, ids: I<S>, keys: I<S>) {
        let simd = ids.token();
        let samples = samples_of_pixel(ids);
        // A fragment is listed by its first sample: the one with no bits below its own.
        let below = I::load_array(simd, [0, 1, 3, 7, 0, 1, 3, 7, 0, 1, 3, 7, 0, 1, 3, 7]);
        let leads = (samples & below).simd_eq(0) & ids.simd_gt(NOTHING);
        self.found
            .push(((ids & ((1 << PRIMITIVE_BITS) - 1)) << 16) | (samples << 12) | pixel_of_lane(simd, quad), leads);
        self.keys.push(keys, leads);
    }

    /// Lists what a visibility buffer shows, and returns the least and greatest depth of it.
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, raster: &Raster, meshlets: usize) -> (f32, f32) {
        self.found.reset(QUADS * QUADS * LANES);
        self.keys.reset(QUADS * QUADS * LANES);
        let (mut least, mut greatest) = (F::splat(simd, f32::INFINITY), F::splat(simd, f32::NEG_INFINITY));
        for block in Bits(raster.cleared) {
            for k in 0..16 {
                let quad = quad_of_block(block, k);
                let ids = raster.ids[quad].load(simd);
                let depth = raster.depth[quad].load(simd);
                let covered = ids.simd_gt(NOTHING);
                if covered.any_true() {
                    self.push_quad(quad, ids, ids >> PRIMITIVE_BITS);
                    least = covered.select(least.min(depth), least);
                    greatest = covered.select(greatest.max(depth), greatest);
                }
            }
        }
        self.sort(meshlets);
        (least.reduce_min(), greatest.reduce_max())
    }

    fn sort(&mut self, meshlets: usize) {
        let found = self.found.as_slice();
        let keys = self.keys.as_slice();
        self.sorted.resize(QUADS * QUADS * LANES + LANES, 0);
        self.ends.clear();
        self.ends.resize(meshlets, 0);
        if let [end] = &mut self.ends[..] {
            self.sorted[..found.len()].copy_from_slice(found);
            return *end = found.len() as u32;
        }
        let ends = &mut self.ends[..];
        let sorted = &mut self.sorted[..];
        keys.iter().for_each(|&meshlet| ends[meshlet as usize] += 1);
        let mut start = 0;
        ends.iter_mut().for_each(|count| start += std::mem::replace(count, start));
        for (&fragment, &meshlet) in found.iter().zip(keys) {
            sorted[ends[meshlet as usize] as usize] = fragment;
            ends[meshlet as usize] += 1;
        }
    }

    /// Where a meshlet's fragments lie, after [`Fragments::find`].
    pub fn of_meshlet(&self, meshlet: usize) -> std::ops::Range<usize> {
        meshlet.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)..self.ends[meshlet] as usize
    }

    /// Lists the fragments of one meshlet's spans, and returns how many there are.
    #[inline(always)]
    pub fn find_in_spans<S: Simd>(&mut self, simd: S, spans: &[Span]) -> usize {
        self.found.reset(4 * spans.len());
        self.keys.reset(4 * spans.len());
        for span in spans {
            let ids =
                Mask::from_bitmask(simd, span.covered.into()).select(I::splat(simd, span.id), I::splat(simd, NOTHING));
            self.push_quad(span.quad.into(), ids, F::load_array(simd, span.depth).bitcast());
        }
        let found = self.found.as_slice();
        self.sorted.resize(self.sorted.len().max(found.len() + LANES), 0);
        self.sorted[..found.len()].copy_from_slice(found);
        found.len()
    }

    /// The depth of a fragment, after [`Fragments::find_in_spans`].
    pub fn depth(&self, index: usize) -> f32 {
        f32::from_bits(self.keys.as_slice()[index] as u32)
    }

    /// Up to sixteen fragments from `start`. Spare lanes repeat the first.
    #[inline(always)]
    pub fn batch<S: Simd>(&self, simd: S, start: usize, end: usize) -> Batch<S> {
        let count = (end - start).min(LANES);
        let packed = I::from_slice(simd, &self.sorted[start..start + LANES]);
        let packed = lane_numbers(simd).simd_lt(count as i32).select(packed, I::splat(simd, self.sorted[start]));
        Batch { primitives: packed >> 16, samples: (packed >> 12) & 15, pixels: packed & 0xfff, count }
    }
}

/// For each set of a pixel's samples, their mean position along one axis, in 1/768 of a pixel.
const fn centroids(positions: &[i32; LANES]) -> Ints {
    let mut table = [0; LANES];
    let mut set = 1_usize;
    while set < LANES {
        let mut sample = 0;
        while sample < 4 {
            table[set] += (set >> sample & 1) as i32 * positions[sample] * 12 / set.count_ones() as i32;
            sample += 1;
        }
        set += 1;
    }
    Ints(table)
}

impl<S: Simd> Batch<S> {
    /// Where to shade, in pixels from the tile's centre: amid the covered samples, so inside the primitive.
    #[inline(always)]
    pub fn positions(&self) -> (F<S>, F<S>) {
        let across = pick(&const { centroids(&Samples::ROTATED.x) }, self.samples);
        let down = pick(&const { centroids(&Samples::ROTATED.y) }, self.samples);
        let x = (self.pixels & (TILE as i32 - 1)) - QUADS as i32;
        let y = (self.pixels >> TILE.ilog2()) - QUADS as i32;
        (float(across) * (1.0 / 768.0) + float(x), float(down) * (1.0 / 768.0) + float(y))
    }

    /// The share of its pixel that each covers.
    #[inline(always)]
    pub fn coverage(&self) -> F<S> {
        float(pick(&Ints([0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]), self.samples)) * 0.25
    }
}
