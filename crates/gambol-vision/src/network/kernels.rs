//! Computes some rows of one operator's output.
//!
//! Every sum is taken in a fixed order with no fused multiply-add, so all instruction sets give the same bits.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use fearless_simd_macros::simd;

use super::operator::{Activation, Filter, Operator, Window};
use super::tensor::{Block, LANES, Shape, Tensor};

/// Pixels that a convolution works on at once. Each weight that is loaded serves them all.
const TILE: usize = 4;

/// Whole rows of an output, from `first` on.
pub struct Rows<'a> {
    pub shape: Shape,
    pub first: usize,
    pub blocks: &'a mut [Block],
}

impl Rows<'_> {
    /// Each pixel's row, column and channels.
    #[inline(always)]
    fn pixels(&mut self) -> impl Iterator<Item = (usize, usize, &mut [Block])> {
        let (width, blocks) = (self.shape.width, self.shape.blocks());
        let rows = self.blocks.chunks_exact_mut(width * blocks).zip(self.first..);
        rows.flat_map(move |(row, y)| row.chunks_exact_mut(blocks).enumerate().map(move |(x, pixel)| (y, x, pixel)))
    }
}

pub fn compute(level: Level, operator: &Operator, inputs: &[Tensor], mut out: Rows) {
    let input = inputs[0];
    let channels = out.shape.channels;
    match operator {
        Operator::Convolution(filter) => fearless_simd::dispatch!(level, simd => convolve(simd, filter, input, out)),
        Operator::Depthwise(filter) => fearless_simd::dispatch!(level, simd => depthwise(simd, filter, input, out)),
        Operator::Add(activation) => fearless_simd::dispatch!(level, simd => add(simd, *activation, inputs, out)),
        Operator::Resize => fearless_simd::dispatch!(level, simd => resize(simd, input, out)),
        Operator::MaxPool(window, activation) => max_pool(window, *activation, input, out),
        Operator::Pad([[top, _], [left, _], [front, _]]) => {
            for (y, x, pixel) in out.pixels() {
                pixel.fill(Block::default());
                let (y, x) = (y.wrapping_sub(*top), x.wrapping_sub(*left));
                if y < input.shape.height && x < input.shape.width {
                    let source = input.pixel(y * input.shape.width + x);
                    numbers(pixel)[*front..][..source.len()].copy_from_slice(source);
                }
            }
        }
        Operator::DepthToSpace(side) => {
            for (y, x, pixel) in out.pixels() {
                let source = input.pixel(y / side * input.shape.width + x / side);
                let first = (y % side * side + x % side) * channels;
                numbers(pixel)[..channels].copy_from_slice(&source[first..first + channels]);
            }
        }
        Operator::Flatten | Operator::Logistic => {
            let mut values =
                inputs.iter().flat_map(|input| input.values()).skip(out.first * out.shape.width * channels);
            for (_, _, pixel) in out.pixels() {
                for (out, value) in numbers(pixel)[..channels].iter_mut().zip(&mut values) {
                    *out = if matches!(operator, Operator::Logistic) { super::logistic(value) } else { value };
                }
            }
        }
    }
}

fn numbers(pixel: &mut [Block]) -> &mut [f32] {
    bytemuck::cast_slice_mut(pixel)
}

#[inline(always)]
fn load<S: Simd>(simd: S, block: &Block) -> f32x16<S> {
    f32x16::load_array(simd, block.0)
}

#[inline(always)]
fn activated<S: Simd>(simd: S, value: f32x16<S>, Activation(least, most): Activation) -> Block {
    Block(value.max(f32x16::splat(simd, least)).min(f32x16::splat(simd, most)).to_array())
}

/// How many blocks of channels fit in the registers at once, for each pixel of a tile.
#[inline(always)]
fn is_wide<S: Simd>(simd: S) -> bool {
    cfg_select! {
        target_arch = "x86_64" => simd.level().as_avx512().is_some(),
        _ => { let _ = simd; false }
    }
}

/// A matrix product of the pixels' windows (im2col) with the weights.
#[simd]
fn convolve<S: Simd>(simd: S, filter: &Filter, input: Tensor, out: Rows) {
    let blocks = out.shape.blocks();
    let depth = filter.window.taps() * input.shape.channels;
    let is_pointwise = filter.window.is_pointwise();
    let mut windows = vec![0.0; if is_pointwise { 0 } else { TILE * depth }];
    for (tile, first) in out.blocks.chunks_mut(TILE * blocks).zip((out.first * out.shape.width..).step_by(TILE)) {
        // A short tile repeats its last pixel.
        let last = tile.len() / blocks - 1;
        let places: [usize; TILE] = std::array::from_fn(|k| first + k.min(last));
        for (window, place) in windows.chunks_exact_mut(depth).zip(places) {
            gather(&filter.window, input, [place / out.shape.width, place % out.shape.width], window);
        }
        let sources: [&[f32]; TILE] =
            std::array::from_fn(|k| if is_pointwise { input.pixel(places[k]) } else { &windows[k * depth..][..depth] });
        let mut block = 0;
        while block < blocks {
            block += match blocks - block {
                3 | 5.. if is_wide(simd) => multiply::<S, 3>(simd, filter, sources, block, tile),
                2.. if is_wide(simd) => multiply::<S, 2>(simd, filter, sources, block, tile),
                _ => multiply::<S, 1>(simd, filter, sources, block, tile),
            };
        }
    }
}

/// Copies the window of an output pixel, with zeros where it overhangs.
#[inline(always)]
fn gather(window: &Window, input: Tensor, [y, x]: [usize; 2], out: &mut [f32]) {
    let (rows, top) = window.inside(0, y, input.shape.height);
    let (columns, left) = window.inside(1, x, input.shape.width);
    let channels = input.shape.channels;
    if rows.len() * columns.len() < window.taps() {
        out.fill(0.0);
    }
    for (row, y) in rows.zip(top..) {
        for (column, x) in columns.clone().zip(left..) {
            let tap = &mut out[(row * window.size[1] + column) * channels..][..channels];
            // A colour is too short to be worth a call to `memcpy`.
            match (tap, input.pixel(y * input.shape.width + x)) {
                ([r, g, b], &[red, green, blue]) => [*r, *g, *b] = [red, green, blue],
                (tap, pixel) => tap.copy_from_slice(pixel),
            }
        }
    }
}

/// `N` blocks of output channels for one tile, summed in registers. Returns `N`.
#[inline(always)]
fn multiply<S: Simd, const N: usize>(
    simd: S,
    filter: &Filter,
    sources: [&[f32]; TILE],
    first: usize,
    tile: &mut [Block],
) -> usize {
    let depth = sources[0].len();
    let sources = [&sources[0][..depth], &sources[1][..depth], &sources[2][..depth], &sources[3][..depth]];
    let mut weights = [&filter.weights[..depth]; N];
    let mut sums = [[f32x16::splat(simd, 0.0); N]; TILE];
    for n in 0..N {
        weights[n] = &filter.weights[(first + n) * depth..][..depth];
        for sum in &mut sums {
            sum[n] = load(simd, &filter.bias[first + n]);
        }
    }
    for k in 0..depth {
        for n in 0..N {
            let weight = load(simd, &weights[n][k]);
            for (sum, source) in sums.iter_mut().zip(sources) {
                sum[n] += weight * f32x16::splat(simd, source[k]);
            }
        }
    }
    let blocks = filter.bias.len();
    for (m, sum) in sums.into_iter().enumerate() {
        if let Some(out) = tile.get_mut(m * blocks + first..).and_then(<[Block]>::first_chunk_mut::<N>) {
            for n in 0..N {
                out[n] = activated(simd, sum[n], filter.activation);
            }
        }
    }
    N
}

#[simd]
fn depthwise<S: Simd>(simd: S, filter: &Filter, input: Tensor, out: Rows) {
    let blocks = out.shape.blocks();
    let window = &filter.window;
    // For each tap that falls on the map, where its weights and its pixel start.
    let mut taps = Vec::with_capacity(window.taps());
    for (line, y) in out.blocks.chunks_exact_mut(out.shape.width * blocks).zip(out.first..) {
        let (rows, top) = window.inside(0, y, input.shape.height);
        let mut listed = None;
        for (x, pixel) in line.chunks_exact_mut(blocks).enumerate() {
            let (columns, left) = window.inside(1, x, input.shape.width);
            // They change only near the ends of a row.
            if listed.as_ref() != Some(&columns) {
                taps.clear();
                for (row, down) in rows.clone().zip(0..) {
                    for (column, across) in columns.clone().zip(0..) {
                        taps.push(
                            [row * window.size[1] + column, down * input.shape.width + across].map(|at| at * blocks),
                        );
                    }
                }
                listed = Some(columns);
            }
            let corner = input.blocks().get((top * input.shape.width + left) * blocks..).unwrap_or_default();
            let mut block = 0;
            while block < blocks {
                block += match blocks - block {
                    4.. => weigh::<S, 4>(simd, filter, &taps, corner, block, pixel),
                    2.. => weigh::<S, 2>(simd, filter, &taps, corner, block, pixel),
                    _ => weigh::<S, 1>(simd, filter, &taps, corner, block, pixel),
                };
            }
        }
    }
}

/// `N` blocks of one pixel of a depthwise convolution. Returns `N`.
#[inline(always)]
fn weigh<S: Simd, const N: usize>(
    simd: S,
    filter: &Filter,
    taps: &[[usize; 2]],
    corner: &[Block],
    first: usize,
    pixel: &mut [Block],
) -> usize {
    let mut sums = [f32x16::splat(simd, 0.0); N];
    for (sum, bias) in sums.iter_mut().zip(&filter.bias[first..first + N]) {
        *sum = load(simd, bias);
    }
    for &[weight, source] in taps {
        let weights = &filter.weights[weight + first..][..N];
        let sources = &corner[source + first..][..N];
        for n in 0..N {
            sums[n] += load(simd, &weights[n]) * load(simd, &sources[n]);
        }
    }
    for (out, sum) in pixel[first..first + N].iter_mut().zip(sums) {
        *out = activated(simd, sum, filter.activation);
    }
    N
}

#[simd]
fn add<S: Simd>(simd: S, activation: Activation, inputs: &[Tensor], out: Rows) {
    let start = out.first * out.shape.width * out.shape.blocks();
    let terms = inputs[0].blocks()[start..].iter().zip(&inputs[1].blocks()[start..]);
    for (out, (a, b)) in out.blocks.iter_mut().zip(terms) {
        *out = activated(simd, load(simd, a) + load(simd, b), activation);
    }
}

#[simd]
fn resize<S: Simd>(simd: S, input: Tensor, mut out: Rows) {
    /// The two input pixels either side of an output pixel's centre, and the share of the second.
    fn between(place: usize, from: usize, to: usize) -> (usize, usize, f32) {
        let centre = ((place as f32 + 0.5) * from as f32 / to as f32 - 0.5).max(0.0);
        let before = (centre as usize).min(from - 1);
        (before, (before + 1).min(from - 1), centre - before as f32)
    }
    let (shape, blocks) = (out.shape, out.shape.blocks());
    for (y, x, pixel) in out.pixels() {
        let (top, bottom, down) = between(y, input.shape.height, shape.height);
        let (left, right, across) = between(x, input.shape.width, shape.width);
        let corners = [(top, left), (top, right), (bottom, left), (bottom, right)];
        let [a, b, c, d] = corners.map(|(y, x)| &input.blocks()[(y * input.shape.width + x) * blocks..][..blocks]);
        for (k, out) in pixel.iter_mut().enumerate() {
            let upper = load(simd, &a[k]) * (1.0 - across) + load(simd, &b[k]) * across;
            let lower = load(simd, &c[k]) * (1.0 - across) + load(simd, &d[k]) * across;
            *out = Block((upper * (1.0 - down) + lower * down).to_array());
        }
    }
}

fn max_pool(window: &Window, Activation(least, most): Activation, input: Tensor, mut out: Rows) {
    for (y, x, pixel) in out.pixels() {
        pixel.fill(Block([least; LANES]));
        let (rows, top) = window.inside(0, y, input.shape.height);
        let (columns, left) = window.inside(1, x, input.shape.width);
        for y in top..top + rows.len() {
            for x in left..left + columns.len() {
                for (out, value) in numbers(pixel).iter_mut().zip(input.pixel(y * input.shape.width + x)) {
                    *out = out.max(value.min(most));
                }
            }
        }
    }
}
