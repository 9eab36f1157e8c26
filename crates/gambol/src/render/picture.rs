//! A picture in memory.

use std::fmt;

/// Eight-bit sRGB pixels with straight alpha.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    pub(crate) width: usize,
    pub(crate) pixels: Vec<[u8; 4]>,
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture({}x{})", self.width(), self.height())
    }
}

impl Picture {
    pub(crate) fn new((width, height): (u32, u32)) -> Self {
        Self { width: width as usize, pixels: vec![[0; 4]; width as usize * height as usize] }
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.width as u32
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        (self.pixels.len() / self.width) as u32
    }

    /// Red, green, blue and alpha, row by row from the top left.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// Copies another picture in, with its top left at this pixel.
    pub(crate) fn paste(&mut self, other: &Self, (left, top): (usize, usize)) {
        for (row, from) in
            self.pixels.chunks_exact_mut(self.width).skip(top).zip(other.pixels.chunks_exact(other.width))
        {
            row[left..][..other.width].copy_from_slice(from);
        }
    }
}

/// Equal cells with thin lines between them.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) columns: u32,
    pub(crate) rows: u32,
    pub(crate) size: (u32, u32),
}

impl Grid {
    pub(crate) const LINE_COLOR: [u8; 4] = [20, 22, 27, 255];
    const LINE: u32 = 2;

    /// The grid for this many cells in which something of this width over height is largest.
    pub(crate) fn for_count(count: u32, size: (u32, u32), aspect: f32) -> Self {
        let grids = (1..=count).map(|columns| Self { columns, rows: count.div_ceil(columns), size });
        let figure_height = |grid: &Self| grid.cell().1.min((grid.cell().0 as f32 / aspect) as u32);
        grids.rev().max_by_key(figure_height).unwrap_or(Self { columns: 1, rows: 1, size })
    }

    /// May be zero, if the picture is too small.
    pub(crate) fn cell(&self) -> (u32, u32) {
        let side = |total: u32, count: u32| ((total + Self::LINE) / count).saturating_sub(Self::LINE);
        (side(self.size.0, self.columns), side(self.size.1, self.rows))
    }

    pub(crate) fn corner(&self, index: usize) -> (usize, usize) {
        let (width, height) = self.cell();
        let columns = self.columns as usize;
        (index % columns * (width + Self::LINE) as usize, index / columns * (height + Self::LINE) as usize)
    }
}
