//! A uniform grid: points sorted into cells, so that all those near a place lie in a few contiguous runs. Members all
//! see equally far, which suits a grid better than a tree.
//!
//! Cells are one search radius tall and deep, and a quarter of that along X, so a run holds little
//! more than it must. Where a dense table would be too large, an axis folds back on itself: far
//! points then share a cell, which costs time but never a neighbour.

use std::ops::Range;

use gambol_scene::Aabb;
use glam::Vec3;
use rayon::prelude::*;

const CELLS_PER_RADIUS: [usize; 3] = [4, 1, 1];

/// In double precision, so that one far point does not blur the cells of the rest.
#[derive(Clone, Copy, Debug, Default)]
struct Axis {
    origin: f64,
    cells_per_metre: f64,
    count: usize,
    folded: bool,
}

impl Axis {
    #[inline(always)]
    fn cell(&self, coordinate: f32) -> usize {
        let cell = ((f64::from(coordinate) - self.origin) * self.cells_per_metre) as i64;
        (if cell < self.count as i64 { cell.max(0) } else { cell % self.count as i64 }) as usize
    }

    /// The cells within `margin` of those from `first` to `last`, as two ranges because they may fold.
    #[inline(always)]
    fn around(&self, first: usize, last: usize, margin: usize) -> [Range<usize>; 2] {
        let end = last + margin + 1;
        let plain = first.saturating_sub(margin)..end.min(self.count);
        if !self.folded || plain.len() == end + margin - first {
            [plain, 0..0]
        } else if end + margin - first >= self.count {
            [0..self.count, 0..0]
        } else if first < margin {
            [plain, self.count + first - margin..self.count]
        } else {
            [plain, 0..end - self.count]
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    axes: [Axis; 3],
    /// Cell `c` holds the sorted points `starts[c]..starts[c + 1]`.
    starts: Vec<u32>,
    cells: Vec<u32>,
    order: Vec<u32>,
}

impl Grid {
    /// Sorts items that lie in `extent`, which repeats without end if it is `periodic`.
    pub fn sort<T: Sync>(
        &mut self,
        items: &[T],
        position: impl Fn(&T) -> Vec3 + Sync,
        radius: f32,
        extent: Aabb,
        periodic: bool,
    ) {
        self.axes = lay_out(extent, radius, periodic, 4 * items.len() + 64);
        let axes = self.axes;
        let cell_of = |item: &T| {
            let point = position(item);
            (0..3).rev().fold(0, |cell, k| cell * axes[k].count + axes[k].cell(point[k]))
        };
        items.par_iter().with_min_len(4096).map(|item| cell_of(item) as u32).collect_into_vec(&mut self.cells);

        // A counting sort. Counts go in two places late, so that placing the items leaves the starts behind.
        self.starts.clear();
        self.starts.resize(axes.iter().map(|axis| axis.count).product::<usize>() + 2, 0);
        self.cells.iter().for_each(|&cell| self.starts[cell as usize + 2] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.order.resize(items.len(), 0);
        for (item, &cell) in (0..).zip(&self.cells) {
            let next = &mut self.starts[cell as usize + 1];
            self.order[*next as usize] = item;
            *next += 1;
        }
    }

    /// The index that each sorted item had before.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Takes as many of the sorted items in `places` as lie in one row with the first, and returns how many.
    /// `runs` becomes ranges of sorted items that hold, once each, all those within the radius of any taken.
    #[inline(always)]
    pub fn gather_row(&self, places: Range<usize>, runs: &mut Vec<Range<usize>>) -> usize {
        let [columns, rows, layers] = self.axes;
        let cell_at = |place: usize| self.cells[self.order[place] as usize] as usize;
        let first = cell_at(places.start);
        let row = first / columns.count;
        let end = places.end.min(self.starts[(row + 1) * columns.count] as usize);
        let spans = columns.around(first % columns.count, cell_at(end - 1) % columns.count, CELLS_PER_RADIUS[0]);
        let (y, z) = (row % rows.count, row / rows.count);
        runs.clear();
        for z in layers.around(z, z, CELLS_PER_RADIUS[2]).into_iter().flatten() {
            for y in rows.around(y, y, CELLS_PER_RADIUS[1]).into_iter().flatten() {
                let starts = &self.starts[(z * rows.count + y) * columns.count..];
                for span in spans.iter().filter(|span| !span.is_empty()) {
                    runs.push(starts[span.start] as usize..starts[span.end] as usize);
                }
            }
        }
        end - places.start
    }
}

/// Chooses axes with at most `budget` cells between them.
fn lay_out(extent: Aabb, radius: f32, periodic: bool, budget: usize) -> [Axis; 3] {
    let size = extent.max.as_dvec3() - extent.min.as_dvec3();
    let mut axes: [Axis; 3] = std::array::from_fn(|k| {
        // Cells are a little large, so that no rounding of a distance reaches past them.
        let slack = 1e-5 * radius + if periodic { 1e-6 * (extent.min[k].abs() + extent.max[k].abs()) } else { 0.0 };
        let cells_per_metre = CELLS_PER_RADIUS[k] as f64 / f64::from(radius + slack);
        let whole_cells = ((size[k] * cells_per_metre) as u32) as usize;
        let count = if periodic { whole_cells.max(1) } else { whole_cells + 1 };
        Axis { origin: extent.min[k].into(), cells_per_metre, count, folded: periodic }
    });
    while axes.iter().map(|axis| axis.count as f64).product::<f64>() > budget as f64 {
        let lengths = Vec3::from_array([0, 1, 2].map(|k| (axes[k].count - 1) as f32 / CELLS_PER_RADIUS[k] as f32));
        let longest = &mut axes[lengths.max_position()];
        longest.count = longest.count.div_ceil(2);
        longest.folded = true;
    }
    if periodic {
        for (axis, period) in axes.iter_mut().zip(size.to_array()) {
            axis.cells_per_metre = if period > 0.0 { axis.count as f64 / period } else { 0.0 };
        }
    }
    axes
}
