//! Half-space rasterisation (Pineda): setting up sixteen triangles at once, and filling them quad by quad. Unlike scan
//! lines, it tests all of a quad's samples in one vector.
//!
//! Edge functions are exact integers with a top-left rule, so triangles that share an edge cover
//! each sample on it once.

use fearless_simd::i16x32;

use super::{QUADS, Raster, SUBPIXELS, Span, Viewport};
use crate::wide::*;

/// Vertices lie within this many pixels of the tile's centre, so that edges fit 16 bits and edge functions 32.
pub const GUARD: f32 = 255.0;

const QUAD_SIDE: i32 = 2 * SUBPIXELS;
/// Triangles within this many quads each way are listed quad by quad, with no branch to mispredict.
const SMALL: i32 = 3;

/// Which way round a triangle's corners must go, on a screen with Y down, for it to be drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Winding {
    Clockwise,
    Anticlockwise,
    Either,
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub winding: Winding,
    /// Keep what is covered as [`Span`]s, and write nothing.
    pub as_spans: bool,
}

/// Sixteen triangles. Positions are subpixels from the tile's centre, `y << 16 | x`.
pub struct Triangles<'a, S: Simd> {
    pub positions: [I<S>; 3],
    pub depths: Depths<'a, S>,
    pub ids: I<S>,
    pub live: Mask<S>,
}

/// Most packets draw nothing, so their depths are fetched late.
pub enum Depths<'a, S: Simd> {
    OfCorners(&'a [Floats; 3]),
    /// With each triangle's vertices, a byte each.
    OfVertices(&'a Plane, I<S>),
}

/// Edge `k` faces corner `k`, and its function `a * x + b * y + c` is not negative inside.
struct Setup {
    /// `b << 16 | a`.
    slopes: [Ints; 3],
    offsets: [Ints; 3],
    /// The depth at corner 0, and its change with edge functions 1 and 2.
    depth: [Floats; 3],
    ids: Ints,
}

/// Two 16-bit numbers in each lane.
#[inline(always)]
pub fn pair<S: Simd>(low: I<S>, high: I<S>) -> I<S> {
    (high << 16) | (low & 0xffff)
}

/// `a * x + b * y` for pairs `(a, b)` and `(x, y)`.
#[inline(always)]
fn dot<S: Simd>(slopes: I<S>, positions: I<S>) -> I<S> {
    slopes.bitcast::<i16x32<S>>().pairwise_dot_product(positions.bitcast::<i16x32<S>>())
}

/// Returns whether any sample was covered.
#[inline(always)]
pub fn draw<S: Simd>(raster: &mut Raster, viewport: &Viewport, fill: Fill, triangles: &Triangles<'_, S>) -> bool {
    let simd = triangles.ids.token();
    let (mut x, mut y) = (triangles.positions, triangles.positions);
    for k in 0..3 {
        // From here on positions count from the tile's corner.
        x[k] = ((x[k] << 16) >> 16) + QUADS as i32 * SUBPIXELS;
        y[k] = (y[k] >> 16) + QUADS as i32 * SUBPIXELS;
    }
    let area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]);
    let faces = match fill.winding {
        Winding::Clockwise => area.simd_gt(0),
        Winding::Anticlockwise => area.simd_lt(0),
        Winding::Either => !area.simd_eq(0),
    };
    let (left, right, spans_x) = quad_range(x, viewport.samples.spacing_bits, viewport.size.x);
    let (top, bottom, spans_y) = quad_range(y, viewport.samples.spacing_bits, viewport.size.y);
    let live = triangles.live & faces & spans_x & spans_y;
    if !live.any_true() {
        return false;
    }

    let setup = Setup::new(x, y, area, triangles);
    let samples = pair(I::load_array(simd, viewport.samples.x), I::load_array(simd, viewport.samples.y));
    let (width, height) = (right - left, bottom - top);
    let small = live & width.max(height).simd_lt(SMALL);
    let mut covered = Mask::splat(simd, false);
    if small.any_true() {
        let mut list = std::mem::take(&mut raster.small);
        list.reset(LANES * (SMALL * SMALL) as usize);
        let first = (lane_numbers(simd) << 10) | (top * QUADS as i32 + left);
        let side = if (small & width.max(height).simd_ge(SMALL - 1)).any_true() { SMALL } else { SMALL - 1 };
        for down in 0..side {
            for across in 0..side {
                list.push(first + (down * QUADS as i32 + across), small & width.simd_ge(across) & height.simd_ge(down));
            }
        }
        for &entry in list.as_slice() {
            let lane = (entry >> 10) as usize % LANES;
            let quad = entry as usize % (QUADS * QUADS);
            covered |= setup.cover(raster, fill, lane, quad, samples);
        }
        raster.small = list;
    }
    for lane in Bits((live & !small).to_bitmask()) {
        let lane = lane % LANES;
        let columns = (2 << right[lane]) - (1_u64 << left[lane]);
        for row in top[lane]..=bottom[lane] {
            let mut touched = setup.touches(lane, lane_numbers(simd) + left[lane], row) << left[lane];
            if width[lane] >= LANES as i32 {
                touched |= setup.touches(lane, lane_numbers(simd) + LANES as i32, row) << LANES;
            }
            for column in Bits(touched & columns) {
                covered |= setup.cover(raster, fill, lane, (row as usize * QUADS + column) % (QUADS * QUADS), samples);
            }
        }
    }
    covered.any_true()
}

/// Along one axis, the first and last quad with a sample between the corners, and whether there is any.
#[inline(always)]
fn quad_range<S: Simd>([a, b, c]: [I<S>; 3], spacing_bits: u32, pixels: i32) -> (I<S>, I<S>, Mask<S>) {
    let half = 1 << (spacing_bits - 1);
    let first = ((a.min(b).min(c) + (half - 1)) >> spacing_bits).max(0);
    let last = ((a.max(b).max(c) - half) >> spacing_bits).min(((pixels * SUBPIXELS) >> spacing_bits) - 1);
    let per_quad = QUAD_SIDE.ilog2() - spacing_bits;
    (first >> per_quad, last >> per_quad, first.simd_le(last))
}

impl Setup {
    #[inline(always)]
    fn new<S: Simd>(x: [I<S>; 3], y: [I<S>; 3], area: I<S>, triangles: &Triangles<'_, S>) -> Self {
        let mut slopes = [Ints::default(); 3];
        let mut offsets = [Ints::default(); 3];
        let reversed = area.simd_lt(0);
        for k in 0..3 {
            let (from, to) = ((k + 1) % 3, (k + 2) % 3);
            let (a, b) = (y[from] - y[to], x[to] - x[from]);
            let (a, b) = (reversed.select(-a, a), reversed.select(-b, b));
            let slope = pair(a, b);
            let owns_its_samples = a.simd_gt(0) | (a.simd_eq(0) & b.simd_gt(0));
            let offset = -dot(slope, pair(x[from], y[from]));
            slopes[k] = Ints::of(slope);
            offsets[k] = Ints::of(owns_its_samples.select(offset, offset - 1));
        }
        let simd = area.token();
        let per_area = 1.0 / float(area.abs());
        let [d0, d1, d2] = match triangles.depths {
            Depths::OfCorners([a, b, c]) => [a.load(simd), b.load(simd), c.load(simd)],
            Depths::OfVertices(plane, at) => [lookup(plane, at), lookup(plane, at >> 8), lookup(plane, at >> 16)],
        };
        let depth = [Floats::of(d0), Floats::of((d1 - d0) * per_area), Floats::of((d2 - d0) * per_area)];
        Self { slopes, offsets, depth, ids: Ints::of(triangles.ids) }
    }

    #[inline(always)]
    fn edge<S: Simd>(&self, k: usize, lane: usize, positions: I<S>) -> I<S> {
        dot(I::splat(positions.token(), self.slopes[k].0[lane]), positions) + self.offsets[k].0[lane]
    }

    /// Which of sixteen quads in a row have their most favourable corner inside all three edges.
    #[inline(always)]
    fn touches<S: Simd>(&self, lane: usize, columns: I<S>, row: i32) -> u64 {
        let corners = columns * QUAD_SIDE + ((row * QUAD_SIDE) << 16);
        let mut signs = I::splat(columns.token(), 0);
        for k in 0..3 {
            let slopes = self.slopes[k].0[lane];
            let reach = (i32::from(slopes as i16).max(0) + (slopes >> 16).max(0)) * QUAD_SIDE;
            signs |= self.edge(k, lane, corners) + reach;
        }
        signs.simd_ge(0).to_bitmask()
    }

    #[inline(always)]
    fn cover<S: Simd>(&self, raster: &mut Raster, fill: Fill, lane: usize, quad: usize, samples: I<S>) -> Mask<S> {
        let positions = samples + (((quad / QUADS) << 16) + quad % QUADS) as i32 * QUAD_SIDE;
        let e0 = self.edge(0, lane, positions);
        let e1 = self.edge(1, lane, positions);
        let e2 = self.edge(2, lane, positions);
        let inside = (e0 | e1 | e2).simd_ge(0);
        let depth = float(e1) * self.depth[1].0[lane] + float(e2) * self.depth[2].0[lane] + self.depth[0].0[lane];
        let id = self.ids.0[lane];
        if !fill.as_spans {
            return raster.write(quad, inside, depth, id);
        }
        let nearer = inside & depth.simd_gt(raster.depth[quad].load(samples.token()));
        if nearer.any_true() {
            raster.spans.push(Span {
                depth: depth.to_array(),
                id,
                quad: quad as u16,
                covered: nearer.to_bitmask() as u16,
            });
        }
        nearer
    }
}
