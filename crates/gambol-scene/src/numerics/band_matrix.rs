//! Symmetric positive-definite band matrices, and their Cholesky factors. A full band is a dense matrix.

/// A pivot below this share of its diagonal entry is rounding error.
const LOST_PIVOT: f64 = 1e-14;

/// Only the lower triangle is stored, so a row is never less than a column.
#[derive(Clone, Debug, Default)]
pub struct BandMatrix {
    size: usize,
    /// Entries in a row, counting the diagonal, which is the last.
    width: usize,
    entries: Vec<f64>,
}

impl BandMatrix {
    pub fn new(size: usize, width: usize) -> Self {
        Self { size, width, entries: vec![0.0; size * width] }
    }

    /// Makes it a matrix of zeros, reusing its memory.
    pub fn reset(&mut self, size: usize, width: usize) {
        self.size = size;
        self.width = width;
        self.entries.clear();
        self.entries.resize(size * width, 0.0);
    }

    #[inline]
    fn place(&self, row: usize, column: usize) -> usize {
        (row + 1) * self.width - 1 - (row - column)
    }

    #[inline]
    fn first(&self, row: usize) -> usize {
        (row + 1).saturating_sub(self.width)
    }

    /// A row's entries from one column up to, but without, another.
    #[inline]
    fn span(&self, row: usize, from: usize, to: usize) -> &[f64] {
        &self.entries[self.place(row, from)..self.place(row, to)]
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.entries[self.place(row, column)]
    }

    #[inline]
    pub fn add(&mut self, row: usize, column: usize, value: f64) {
        let place = self.place(row, column);
        self.entries[place] += value;
    }

    /// Adds `weight · x xᵀ`, for a vector whose entries from index `start` on are `x`.
    pub fn add_outer(&mut self, start: usize, x: &[f64], weight: f64) {
        for (i, &factor) in x.iter().enumerate().filter(|&(_, &factor)| factor != 0.0) {
            let row = self.place(start + i, start);
            self.entries[row..=row + i].iter_mut().zip(x).for_each(|(entry, x)| *entry += weight * factor * x);
        }
    }

    /// Replaces it with `L`, where `L Lᵀ` is the matrix. An unknown whose pivot is lost to rounding, such
    /// as that of a redundant constraint, gets an infinite one, so a solve leaves it at zero.
    pub fn factorize(&mut self) {
        for row in 0..self.size {
            let first = self.first(row);
            for column in first..=row {
                let own = self.get(row, column);
                let rest = own - dot(self.span(row, first, column), self.span(column, first, column));
                let place = self.place(row, column);
                self.entries[place] = match column < row {
                    true => rest / self.get(column, column),
                    false if rest > LOST_PIVOT * own => rest.sqrt(),
                    false => f64::INFINITY,
                };
            }
        }
    }

    /// Solves in place, once factorised.
    pub fn solve(&self, x: &mut [f64]) {
        for row in 0..self.size {
            let first = self.first(row);
            x[row] = (x[row] - dot(self.span(row, first, row), &x[first..row])) / self.get(row, row);
        }
        for row in (0..self.size).rev() {
            x[row] /= self.get(row, row);
            let first = self.first(row);
            let own = x[row];
            x[first..row].iter_mut().zip(self.span(row, first, row)).for_each(|(x, entry)| *x -= entry * own);
        }
    }
}

/// Sums in four fixed lanes, which compilers vectorise and every machine rounds alike.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        (0..4).for_each(|k| lanes[k] += a[k] * b[k]);
    }
    a_rest.iter().zip(b_rest).fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, (a, b)| sum + a * b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loaded_string_hangs_in_a_parabola_at_any_bandwidth() {
        for width in [2, 9] {
            let mut matrix = BandMatrix::new(9, width);
            (0..9).for_each(|k| matrix.add(k, k, 2.0));
            (1..9).for_each(|k| matrix.add(k, k - 1, -1.0));
            matrix.factorize();
            let mut sag = [1.0; 9];
            matrix.solve(&mut sag);
            for (k, sag) in (1..).zip(sag) {
                assert!((sag - f64::from(k * (10 - k)) / 2.0).abs() < 1e-12);
            }
        }
    }
}
