//! The visibility buffer of one tile of 64 by 64 pixels, with four-sample multisampling (MSAA).
//!
//! There is no binning pass: a tile walks the world's hierarchy itself, nearest first, skipping
//! whatever lies outside it or behind what it has drawn. Its buffers stay in the processor's cache.
//! One vector holds a quad: the sixteen samples of 2 by 2 pixels.

mod cluster;
mod lens;
mod triangles;
mod walk;

use glam::{IVec2, Vec3};
pub use lens::{FAR, Lens, Rays};
pub use walk::{Pass, VisibleList, recycled};

use crate::wide::*;

/// Pixels along a tile's side.
pub const TILE: usize = 64;
/// Quads along a tile's side.
pub const QUADS: usize = TILE / 2;
/// Vertices snap to this many steps a pixel.
const SUBPIXELS: i32 = 64;
/// The id of a sample that nothing covers. Others are `meshlet << PRIMITIVE_BITS | primitive`.
pub const NOTHING: i32 = -1;
pub const PRIMITIVE_BITS: u32 = 7;

/// Where a quad's samples lie, in subpixels from its corner. Both coordinates are odd multiples of
/// half the spacing `1 << spacing_bits`.
pub struct Samples {
    pub x: [i32; LANES],
    pub y: [i32; LANES],
    spacing_bits: u32,
}

impl Samples {
    /// Four lanes to a pixel, on a rotated grid: near-level and near-upright edges get four shades.
    pub const ROTATED: Self = Self {
        x: [24, 56, 8, 40, 88, 120, 72, 104, 24, 56, 8, 40, 88, 120, 72, 104],
        y: [8, 24, 40, 56, 8, 24, 40, 56, 72, 88, 104, 120, 72, 88, 104, 120],
        spacing_bits: 4,
    };

    /// Four rows of four, for shadow maps, in which each sample is a texel.
    pub const SQUARE: Self = Self {
        x: [16, 48, 80, 112, 16, 48, 80, 112, 16, 48, 80, 112, 16, 48, 80, 112],
        y: [16, 16, 16, 16, 48, 48, 48, 48, 80, 80, 80, 80, 112, 112, 112, 112],
        spacing_bits: 5,
    };

    /// A quad's sample positions, in pixels from the tile's centre.
    #[inline(always)]
    pub fn positions<S: Simd>(&self, simd: S, quad: usize) -> (F<S>, F<S>) {
        let (left, top) = ((quad % QUADS * 2) as f32 - QUADS as f32, (quad / QUADS * 2) as f32 - QUADS as f32);
        let (x, y) = (float(I::load_array(simd, self.x)), float(I::load_array(simd, self.y)));
        (x * (1.0 / SUBPIXELS as f32) + left, y * (1.0 / SUBPIXELS as f32) + top)
    }
}

/// The samples of one quad at which a primitive is in front, kept aside and not yet written.
#[derive(Clone, Copy)]
pub struct Span {
    pub depth: [f32; LANES],
    pub id: i32,
    pub quad: u16,
    pub covered: u16,
}

/// What a tile looks through.
#[derive(Clone, Copy)]
pub struct Viewport {
    /// Centred on the tile.
    pub lens: Lens,
    pub samples: &'static Samples,
    /// The pixels that lie inside the picture.
    pub size: IVec2,
    /// Half the width of lines, in pixels; 0 to leave out lines and points.
    pub line_radius: f32,
    /// The depth of a floor that hides what is below it, as from [`Lens::level_plane`].
    pub floor: Option<Vec3>,
}

/// A tile's visibility buffer. It is cleared and summarised in 64 blocks of 8 by 8 pixels, which a
/// `u64` names, a row to a byte.
pub struct Raster {
    pub depth: Box<[Floats; QUADS * QUADS]>,
    pub ids: Box<[Ints; QUADS * QUADS]>,
    /// The blocks that have been cleared. The others hold nothing meaningful.
    pub cleared: u64,
    pub spans: Vec<Span>,
    /// No sample of a block lies deeper than this.
    farthest: [f32; 64],
    /// The blocks whose `farthest` may have risen.
    stale: u64,
    small: Packed,
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            depth: bytemuck::zeroed_box(),
            ids: bytemuck::zeroed_box(),
            cleared: 0,
            spans: Vec::new(),
            farthest: [0.0; 64],
            stale: 0,
            small: Packed::default(),
        }
    }
}

/// Quad `k` of a block's sixteen.
#[inline(always)]
pub fn quad_of_block(block: usize, k: usize) -> usize {
    ((block / 8 * 4 + k / 4) * QUADS + block % 8 * 4 + k % 4) % (QUADS * QUADS)
}

impl Raster {
    fn begin(&mut self, viewport: &Viewport) {
        self.cleared = 0;
        self.stale = 0;
        self.farthest.fill(viewport.lens.depth(viewport.lens.far));
    }

    /// Clears those of the blocks that are not cleared yet.
    #[inline(always)]
    pub fn clear<S: Simd>(&mut self, simd: S, viewport: &Viewport, blocks: u64) {
        let far = F::splat(simd, viewport.lens.depth(viewport.lens.far));
        for block in Bits(blocks & !self.cleared) {
            for k in 0..16 {
                let quad = quad_of_block(block, k);
                self.ids[quad] = Ints([NOTHING; LANES]);
                self.depth[quad] = Floats::of(match viewport.floor {
                    Some(plane) => {
                        let (x, y) = viewport.samples.positions(simd, quad);
                        (x * plane.x + y * plane.y + plane.z).max(far)
                    }
                    None => far,
                });
            }
        }
        self.cleared |= blocks;
    }

    /// Whether something at this depth could show in any of the blocks.
    #[inline(always)]
    fn may_show<S: Simd>(&mut self, simd: S, blocks: u64, depth: f32) -> bool {
        if blocks & !self.cleared != 0 {
            return true;
        }
        for block in Bits(blocks) {
            if self.farthest[block] < depth && self.stale & (1 << block) != 0 {
                let mut farthest = F::splat(simd, f32::INFINITY);
                for k in 0..16 {
                    farthest = farthest.min(self.depth[quad_of_block(block, k)].load(simd));
                }
                self.farthest[block] = farthest.reduce_min();
                self.stale &= !(1 << block);
            }
            if self.farthest[block] < depth {
                return true;
            }
        }
        false
    }

    /// Writes the chosen samples of a quad where they are nearer than what is there, and says which were.
    #[inline(always)]
    fn write<S: Simd>(&mut self, quad: usize, chosen: Mask<S>, depth: F<S>, id: i32) -> Mask<S> {
        let simd = depth.token();
        let old = self.depth[quad].load(simd);
        let nearer = chosen & depth.simd_gt(old);
        // A maximum, not a selection: that would become a masked store, which the next load must wait for.
        self.depth[quad] = Floats::of(chosen.select(depth, F::splat(simd, f32::NEG_INFINITY)).max(old));
        self.ids[quad] = Ints::of(nearer.select(I::splat(simd, id), self.ids[quad].load(simd)));
        nearer
    }
}
