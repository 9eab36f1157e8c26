//! Feature maps, stored pixel by pixel (NHWC) with each pixel's channels padded to whole vectors.

pub const LANES: usize = 16;

/// Sixteen channels, on a cache line of their own.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

/// A tensor of fewer than four axes has a height of 1, and one of fewer than three a width of 1 too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn count(self) -> usize {
        self.pixels() * self.channels
    }

    /// Blocks in a pixel.
    pub fn blocks(self) -> usize {
        self.channels.div_ceil(LANES)
    }
}

#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    pub shape: Shape,
    /// Numbers from one pixel to the next. Only the network's input has no padding.
    pitch: usize,
    values: &'a [f32],
}

impl<'a> Tensor<'a> {
    pub(super) fn padded(shape: Shape, blocks: &'a [Block]) -> Self {
        let values = bytemuck::cast_slice(&blocks[..shape.pixels() * shape.blocks()]);
        Self { shape, pitch: shape.blocks() * LANES, values }
    }

    pub(super) fn packed(shape: Shape, values: &'a [f32]) -> Self {
        Self { shape, pitch: shape.channels, values: &values[..shape.count()] }
    }

    /// The channels of a pixel, counted along the rows.
    #[inline(always)]
    pub fn pixel(&self, index: usize) -> &'a [f32] {
        &self.values[index * self.pitch..][..self.shape.channels]
    }

    /// Every number, in row-major order.
    pub fn values(self) -> impl Iterator<Item = f32> + 'a {
        (0..self.shape.pixels()).flat_map(move |index| self.pixel(index)).copied()
    }

    /// Not for the network's input.
    #[inline(always)]
    pub(super) fn blocks(&self) -> &'a [Block] {
        bytemuck::cast_slice(self.values)
    }
}
