//! The normal equations of a stretch of frames.
//!
//! A frame's unknowns meet only those of the two frames either side, so their matrix is a band. The few shared unknowns
//! meet them all, and are solved for through the Schur complement, as in bundle adjustment.

use gambol_scene::numerics::{BandMatrix, dot};
use glam::DVec3;

use super::body::{BODY, Placed, ROOT, UNKNOWNS};
use super::setting::SHARED;

/// The derivatives of one residual: by the unknowns of the frame before, by its own frame's, and by the shared ones.
#[derive(Clone)]
pub struct Row {
    pub frames: [[f64; UNKNOWNS]; 2],
    pub shared: [f64; SHARED],
}

pub const BEFORE: usize = 0;
pub const NOW: usize = 1;

impl Row {
    /// Adds the derivatives of `gradient · p`, where `p` is a joint's place in one of the two frames.
    pub fn along(&mut self, frame: usize, placed: &[Placed], joint: usize, gradient: DVec3) {
        let row = &mut self.frames[frame];
        let point = placed[joint].at;
        for link in BODY.chain(joint) {
            let own = &BODY.joints[link];
            let moment = (point - placed[link].at).cross(gradient);
            for (&(angle, _), spin) in own.axes.iter().zip(placed[link].spins) {
                row[ROOT + angle] += spin.dot(moment);
            }
            match (own.parent, own.segment) {
                (Some(parent), Some(segment)) => {
                    self.shared[segment as usize] += (placed[parent].turn * own.offset).dot(gradient)
                }
                (Some(_), None) => {}
                (None, _) => row
                    .iter_mut()
                    .zip([gradient, moment].iter().flat_map(DVec3::to_array))
                    .for_each(|(sum, term)| *sum += term),
            }
        }
    }
}

/// The shared unknowns' own equations.
#[derive(Clone, Copy, Default)]
pub struct Shared {
    matrix: [[f64; SHARED]; SHARED],
    gradient: [f64; SHARED],
}

impl Shared {
    pub fn add(&mut self, row: &[f64; SHARED], residual: f64, weight: f64) {
        for (i, &factor) in row.iter().enumerate().filter(|it| *it.1 != 0.0) {
            self.gradient[i] += weight * factor * residual;
            self.matrix[i].iter_mut().zip(row).for_each(|(sum, term)| *sum += weight * factor * term);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let sums = self.matrix.as_flattened_mut().iter_mut().chain(&mut self.gradient);
        sums.zip(other.matrix.as_flattened().iter().chain(&other.gradient)).for_each(|(sum, term)| *sum += term);
    }

    /// The Gauss-Newton step, shortened by some `damping`.
    pub fn step(&self, damping: f64) -> [f64; SHARED] {
        let mut matrix = BandMatrix::new(SHARED, SHARED);
        for (i, row) in self.matrix.iter().enumerate() {
            (0..=i).for_each(|j| matrix.add(i, j, row[j] + if i == j { damping } else { 0.0 }));
        }
        matrix.factorize();
        let mut step = self.gradient.map(|it| -it);
        matrix.solve(&mut step);
        step
    }
}

/// What residuals are added to.
pub trait Sum {
    /// Half the sum of their weighted squares, or of their robust losses.
    fn count(&mut self, _cost: impl FnOnce() -> f64) {}
    /// A residual of a frame, and perhaps of the one before, whose derivatives `fill` adds to a row of zeros.
    fn linearise(&mut self, _frame: usize, _residual: f64, _weight: f64, _fill: impl FnOnce(&mut Row)) {}
    /// One that is linear in a single unknown of the frames that end with this one.
    fn linear(&mut self, _frame: usize, _unknown: usize, _factors: &[f64], _residual: f64, _weight: f64) {}
}

/// The cost alone.
impl Sum for f64 {
    fn count(&mut self, cost: impl FnOnce() -> f64) {
        *self += cost();
    }
}

pub struct System {
    band: BandMatrix,
    gradient: Vec<f64>,
    /// For each shared unknown, its coupling with each of the frames'.
    couplings: [Vec<f64>; SHARED],
    shared: Shared,
}

impl Sum for System {
    fn linearise(&mut self, frame: usize, residual: f64, weight: f64, fill: impl FnOnce(&mut Row)) {
        let mut row = Row { frames: [[0.0; UNKNOWNS]; 2], shared: [0.0; SHARED] };
        fill(&mut row);
        self.shared.add(&row.shared, residual, weight);
        let all = row.frames.as_flattened();
        let Some(first) = all.iter().position(|&it| it != 0.0) else { return };
        let (start, terms) = (frame * UNKNOWNS + first - UNKNOWNS, &all[first..]);
        self.band.add_outer(start, terms, weight);
        let sums = self.couplings.iter_mut().zip(row.shared).chain([(&mut self.gradient, residual)]);
        for (sums, factor) in sums.filter(|it| it.1 != 0.0) {
            sums[start..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * factor * term);
        }
    }

    fn linear(&mut self, frame: usize, unknown: usize, factors: &[f64], residual: f64, weight: f64) {
        let index = |k: usize| (frame + 1 + k - factors.len()) * UNKNOWNS + unknown;
        for (i, factor) in factors.iter().enumerate() {
            self.gradient[index(i)] += weight * factor * residual;
            (0..=i).for_each(|j| self.band.add(index(i), index(j), weight * factor * factors[j]));
        }
    }
}

/// A stretch's step as a function of the shared step.
pub struct Eliminated {
    pub shared: Shared,
    own: Vec<f64>,
    answers: [Vec<f64>; SHARED],
}

impl System {
    pub fn new(frames: usize) -> Self {
        let size = frames * UNKNOWNS;
        let couplings = std::array::from_fn(|_| vec![0.0; size]);
        Self {
            band: BandMatrix::new(size, 2 * UNKNOWNS + 1),
            gradient: vec![0.0; size],
            couplings,
            shared: Shared::default(),
        }
    }

    pub fn eliminate(mut self, damping: f64) -> Eliminated {
        (0..self.gradient.len()).for_each(|k| self.band.add(k, k, damping));
        self.band.factorize();
        let solved = |column: &Vec<f64>| {
            let mut column = column.clone();
            self.band.solve(&mut column);
            column
        };
        let (own, answers) = (solved(&self.gradient), self.couplings.each_ref().map(solved));
        let mut shared = self.shared;
        for (i, coupling) in self.couplings.iter().enumerate() {
            shared.gradient[i] -= dot(coupling, &own);
            (0..=i).for_each(|j| shared.matrix[i][j] -= dot(coupling, &answers[j]));
        }
        Eliminated { shared, own, answers }
    }
}

impl Eliminated {
    pub fn step(&self, shared: &[f64; SHARED]) -> Vec<f64> {
        let answer = |k: usize| self.answers.iter().zip(shared).map(|(answers, step)| answers[k] * step).sum::<f64>();
        self.own.iter().enumerate().map(|(k, own)| -own - answer(k)).collect()
    }
}
