//! Points sorted into cells, so that all those near a place lie in a few contiguous runs.
//!
//! Cells are one search radius tall and deep, and a quarter of that along X, so a run holds little
//! more than it must. Where a dense table would be too large, an axis folds back on itself: far
//! points then share a cell, which costs time but never a neighbour.

use std::ops::Range;

use gambol_scene::Aabb;
use glam::Vec3;
use rayon::prelude::*;

const CELLS_PER_RADIUS: [f32; 3] = [4.0, 1.0, 1.0];

/// Cell numbers are clamped to this, so that their differences cannot overflow.
const FURTHEST_CELL: f32 = 5e8;

#[derive(Clone, Copy, Debug, Default)]
struct Axis {
    origin: f32,
    cells_per_metre: f32,
    count: i32,
    folded: bool,
    /// The search radius, with room for rounding.
    reach: f32,
}

impl Axis {
    /// Never falls as the coordinate rises, which is what makes the search exact.
    #[inline(always)]
    fn unfolded(&self, coordinate: f32) -> i32 {
        ((coordinate - self.origin) * self.cells_per_metre).clamp(-FURTHEST_CELL, FURTHEST_CELL).floor() as i32
    }

    #[inline(always)]
    fn fold(&self, cell: i32) -> usize {
        if self.folded { cell.rem_euclid(self.count) as usize } else { cell.clamp(0, self.count - 1) as usize }
    }

    /// The first cell within reach of a coordinate, and how many there are; they may run past the end and fold.
    #[inline(always)]
    fn near(&self, coordinate: f32) -> (usize, usize) {
        let (low, high) = (self.unfolded(coordinate - self.reach), self.unfolded(coordinate + self.reach));
        let first = self.fold(low);
        (first, if self.folded { (high - low + 1).min(self.count) as usize } else { self.fold(high) + 1 - first })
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
            (0..3).rev().fold(0, |cell, k| cell * axes[k].count as usize + axes[k].fold(axes[k].unfolded(point[k])))
        };
        items.par_iter().with_min_len(4096).map(|item| cell_of(item) as u32).collect_into_vec(&mut self.cells);

        // A counting sort. Counts go in two places late, so that placing the items leaves the starts behind.
        self.starts.clear();
        self.starts.resize(axes.iter().map(|axis| axis.count as usize).product::<usize>() + 2, 0);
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

    /// Replaces `runs` with ranges of sorted items that hold, once each, all those within the radius of a point.
    #[inline(always)]
    pub fn runs_near(&self, point: Vec3, runs: &mut Vec<Range<u32>>) {
        let [columns, rows, layers] = self.axes.map(|axis| axis.count as usize);
        let (column, width) = self.axes[0].near(point.x);
        let (row, height) = self.axes[1].near(point.y);
        let (layer, depth) = self.axes[2].near(point.z);
        let wrapped = |cell: usize, count: usize| if cell < count { cell } else { cell - count };
        runs.clear();
        for z in layer..layer + depth {
            for y in row..row + height {
                let base = (wrapped(z, layers) * rows + wrapped(y, rows)) * columns;
                runs.push(self.starts[base + column]..self.starts[base + columns.min(column + width)]);
                if column + width > columns {
                    runs.push(self.starts[base]..self.starts[base + column + width - columns]);
                }
            }
        }
    }
}

/// Chooses axes with at most `budget` cells between them.
fn lay_out(extent: Aabb, radius: f32, periodic: bool, budget: usize) -> [Axis; 3] {
    let size = extent.size();
    let mut axes: [Axis; 3] = std::array::from_fn(|k| {
        let cells_per_metre = CELLS_PER_RADIUS[k] / radius;
        let whole_cells = (size[k] * cells_per_metre).min(FURTHEST_CELL) as i32;
        let rounding = if periodic { 1e-6 * (extent.min[k].abs() + extent.max[k].abs()) } else { 0.0 };
        Axis {
            origin: extent.min[k],
            cells_per_metre,
            count: if periodic { whole_cells.max(1) } else { whole_cells + 1 },
            folded: periodic,
            reach: radius * 1.000_01 + rounding,
        }
    });
    while axes.iter().map(|axis| f64::from(axis.count)).product::<f64>() > budget as f64 {
        let longest = Vec3::from_array([0, 1, 2].map(|k| (axes[k].count - 1) as f32 / CELLS_PER_RADIUS[k]));
        let axis = &mut axes[longest.max_position()];
        (axis.count, axis.folded) = ((axis.count + 1) / 2, true);
    }
    if periodic {
        for (axis, period) in axes.iter_mut().zip(size.to_array()) {
            axis.cells_per_metre = if period > 0.0 { axis.count as f32 / period } else { 0.0 };
        }
    }
    axes
}
