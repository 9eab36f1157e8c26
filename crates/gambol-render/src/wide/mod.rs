//! Sixteen lanes of everything. The width is the same on every processor and no operation is fused
//! or approximated by the hardware, so every instruction set computes the same bits.

mod gather;
mod math;
mod vector;

use bytemuck::{Pod, Zeroable};
pub use fearless_simd::prelude::*;
pub use fearless_simd_macros::simd;
pub use gather::{gather_floats, gather_pairs, lookup, pick};
pub use math::*;
pub use vector::V3;

pub type F<S> = fearless_simd::f32x16<S>;
pub type I<S> = fearless_simd::i32x16<S>;
pub type Mask<S> = fearless_simd::mask32x16<S>;

pub const LANES: usize = 16;

/// One vector's worth of numbers in memory.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Floats(pub [f32; LANES]);

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Ints(pub [i32; LANES]);

/// One attribute of a cluster's 64 vertices, or one channel of a tile's row.
pub type Plane = [Floats; 4];

impl Floats {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> F<S> {
        F::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn of<S: Simd>(value: F<S>) -> Self {
        Self(value.to_array())
    }
}

impl Ints {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> I<S> {
        I::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn of<S: Simd>(value: I<S>) -> Self {
        Self(value.to_array())
    }
}

/// 0, 1, ... 15.
#[inline(always)]
pub fn lane_numbers<S: Simd>(simd: S) -> I<S> {
    I::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

/// Reads sixteen groups of four numbers, as a vector for each place in a group.
#[inline(always)]
pub fn load_fours<S: Simd>(simd: S, from: &[f32]) -> [F<S>; 4] {
    let (a, b) = F::from_slice(simd, &from[..16]).deinterleave(F::from_slice(simd, &from[16..32]));
    let (c, d) = F::from_slice(simd, &from[32..48]).deinterleave(F::from_slice(simd, &from[48..64]));
    let (first, third) = a.deinterleave(c);
    let (second, fourth) = b.deinterleave(d);
    [first, second, third, fourth]
}

/// The inverse of [`load_fours`].
#[inline(always)]
pub fn store_fours<S: Simd>([first, second, third, fourth]: [F<S>; 4], to: &mut [f32]) {
    let (a, c) = first.interleave(third);
    let (b, d) = second.interleave(fourth);
    let (p, q) = a.interleave(b);
    let (r, s) = c.interleave(d);
    for (vector, to) in [p, q, r, s].iter().zip(to.chunks_exact_mut(LANES)) {
        vector.store_slice(to);
    }
}

/// The sum of each of sixteen vectors, in its own lane.
#[inline(always)]
pub fn sum_each<S: Simd>(mut vectors: [F<S>; LANES]) -> F<S> {
    for count in [8, 4, 2, 1] {
        for k in 0..count {
            let (even, odd) = vectors[2 * k].deinterleave(vectors[2 * k + 1]);
            vectors[k] = even + odd;
        }
    }
    vectors[0]
}

/// The positions of the set bits, lowest first.
#[derive(Clone, Copy)]
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        (self.0 != 0).then(|| {
            let position = self.0.trailing_zeros() as usize;
            self.0 &= self.0 - 1;
            position
        })
    }
}

/// A list that takes the chosen lanes of vectors without branching. Past its end lies a vector's
/// worth of slack, so it can be read in whole vectors too.
#[derive(Default)]
pub struct Packed {
    items: Vec<i32>,
    len: usize,
}

impl Packed {
    /// Empties it, and makes room for this many items.
    pub fn reset(&mut self, capacity: usize) {
        self.len = 0;
        if self.items.len() < capacity + LANES {
            self.items.resize(capacity + LANES, 0);
        }
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, values: I<S>, chosen: Mask<S>) {
        let room = &mut self.items[self.len..self.len + LANES];
        let bits = chosen.to_bitmask();
        self.len += bits.count_ones() as usize;
        #[cfg(target_arch = "x86_64")]
        if values.token().level().as_avx512().is_some() {
            return values.compress(chosen).store_slice(room);
        }
        // Narrower processors would branch to join the halves in a register.
        let (low, high) = values.split();
        let masks = values.token().split_mask32x16(chosen);
        low.compress(masks.0).store_slice(&mut room[..LANES / 2]);
        high.compress(masks.1).store_slice(&mut room[(bits as u8).count_ones() as usize..][..LANES / 2]);
    }

    pub fn as_slice(&self) -> &[i32] {
        &self.items[..self.len]
    }
}

/// Runs `$model` with `$simd` bound to the best of the instruction sets that the renderer is built for.
macro_rules! widest {
    ($level:expr, $simd:ident => $model:expr) => {{
        let level: fearless_simd::Level = $level;
        cfg_select! {
            target_arch = "x86_64" => {
                if let Some($simd) = level.as_avx512() {
                    $model
                } else if let Some($simd) = level.as_avx2() {
                    $model
                } else {
                    let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                    $model
                }
            }
            _ => { fearless_simd::dispatch!(level, $simd => $model) }
        }
    }};
}
pub(crate) use widest;
