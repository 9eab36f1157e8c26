//! Stabilised sequential quadratic programming, for least squares whose rows each read a short run of unknowns.
//!
//! Each step solves a quadratic programme: the costs' Gauss-Newton model under the linearised constraints, with
//! a proximal term on the step and another on the multipliers. Eliminating the multipliers leaves a band matrix,
//! so a step is linear in the number of frames, and redundant or contradictory constraints do no harm.
//! Steps are judged by the augmented Lagrangian.

use std::ops::Range;

use gambol_scene::numerics::{BandMatrix, dot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Its square is minimised.
    Cost,
    Zero,
    Positive,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row<Label> {
    pub role: Role,
    pub label: Label,
    /// In its own units; times `scale`, it is comparable with the others.
    pub value: f64,
    pub scale: f64,
}

impl<Label> Row<Label> {
    fn violation(&self) -> f64 {
        match self.role {
            Role::Cost => 0.0,
            _ if self.value.is_nan() => f64::INFINITY,
            Role::Zero => self.value.abs(),
            Role::Positive => (-self.value).max(0.0),
        }
    }
}

pub(super) trait Problem {
    type Label: Copy;

    fn blocks(&self) -> usize;

    /// The unknowns that a block reads, in rising order.
    fn reads(&self, block: usize) -> Vec<Range<usize>>;

    /// Appends a block's rows: always the same ones, in the same order.
    fn evaluate(&mut self, block: usize, x: &[f64], rows: &mut Vec<Row<Self::Label>>);
}

pub(super) struct Outcome<Label> {
    pub residual: f64,
    pub worst: Option<Label>,
    pub iterations: usize,
    pub converged: bool,
}

/// One row's gradient over a run of unknowns.
struct Gradient {
    row: usize,
    first: usize,
    entries: Range<usize>,
}

struct Solver<'a, P: Problem> {
    problem: &'a mut P,
    rows: Vec<Row<P::Label>>,
    gradients: Vec<Gradient>,
    entries: Vec<f64>,
    /// Each row's multiplier, divided by the penalty.
    shifts: Vec<f64>,
    penalty: f64,
    damping: f64,
    matrix: BandMatrix,
    width: usize,
}

const MAX_ITERATIONS: usize = 1500;
const MAX_PENALTY: f64 = 1e9;
/// An inequality with more room than this, once scaled, is left out of a step.
const FAR: f64 = 0.3;
/// The penalty at the start. It is low, so that the first steps lower the effort before the constraints stiffen.
const FIRST_PENALTY: f64 = 30.0;
/// The factor by which the penalty grows after a round that leaves more than [`ENOUGH_PROGRESS`] of the violation.
const PENALTY_GROWTH: f64 = 6.0;
const ENOUGH_PROGRESS: f64 = 0.2;
/// A round that leaves more than this share of the violation has stalled. Three in a row, at the greatest penalty,
/// mean that the request is infeasible.
const STALLED: f64 = 0.9;
/// The Levenberg-Marquardt damping with which a round starts, at most.
const FIRST_DAMPING: f64 = 1e-2;
/// The most steps between updates of the multipliers: in the first round, and in the others.
const FIRST_ROUND_STEPS: usize = 150;
const ROUND_STEPS: usize = 40;
/// A round ends once a step lowers the merit by less than this share.
const SETTLED: f64 = 1e-6;

/// Improves `x` until no constraint is broken by more than `tolerance`, or until that proves impossible.
pub(super) fn minimize<P: Problem>(problem: &mut P, x: &mut Vec<f64>, tolerance: f64) -> Outcome<P::Label> {
    let width = (0..problem.blocks()).map(|block| span(&problem.reads(block)).len()).max().unwrap_or(1);
    let rows = evaluate(problem, x);
    let gradients = Vec::new();
    let entries = Vec::new();
    let shifts = vec![0.0; rows.len()];
    let matrix = BandMatrix::default();
    let mut solver = Solver {
        problem,
        rows,
        gradients,
        entries,
        shifts,
        penalty: FIRST_PENALTY,
        damping: FIRST_DAMPING,
        matrix,
        width,
    };
    let mut iterations = 0;
    let mut before = f64::INFINITY;
    let mut stalls = 0;
    loop {
        let allowed = if iterations == 0 { FIRST_ROUND_STEPS } else { ROUND_STEPS };
        let mut settled = false;
        for _ in 0..allowed {
            iterations += 1;
            settled = solver.step(x) < SETTLED;
            if settled {
                break;
            }
        }
        let residual = solver.rows.iter().map(Row::violation).fold(0.0, f64::max);
        let strain = |row: &Row<P::Label>| row.violation() * row.scale;
        let worst = solver.rows.iter().max_by(|a, b| strain(a).total_cmp(&strain(b))).filter(|row| strain(row) > 0.0);
        let now = worst.map_or(0.0, strain);
        let worst = worst.map(|row| row.label);
        stalls = if now > STALLED * before { stalls + 1 } else { 0 };
        if residual < tolerance && settled
            || iterations >= MAX_ITERATIONS
            || stalls >= 3 && solver.penalty >= MAX_PENALTY
        {
            return Outcome { residual, worst, iterations, converged: settled };
        }
        let growth = if now > ENOUGH_PROGRESS * before && residual >= tolerance && solver.penalty < MAX_PENALTY {
            PENALTY_GROWTH
        } else {
            1.0
        };
        solver.update_multipliers(growth);
        before = now;
    }
}

fn span(ranges: &[Range<usize>]) -> Range<usize> {
    ranges[0].start..ranges[ranges.len() - 1].end
}

fn evaluate<P: Problem>(problem: &mut P, x: &[f64]) -> Vec<Row<P::Label>> {
    let mut rows = Vec::new();
    (0..problem.blocks()).for_each(|block| problem.evaluate(block, x, &mut rows));
    rows
}

impl<P: Problem> Solver<'_, P> {
    /// A row's shifted value, and the weight of its square: zero for an inequality that is slack.
    fn term(&self, row: usize, scaled: f64) -> (f64, f64) {
        let shifted = scaled + self.shifts[row];
        match self.rows[row].role {
            Role::Cost => (scaled, 1.0),
            Role::Positive if shifted > 0.0 => (shifted, 0.0),
            Role::Zero | Role::Positive => (shifted, self.penalty),
        }
    }

    fn scaled(&self, row: usize) -> f64 {
        self.rows[row].value * self.rows[row].scale
    }

    fn merit(&self, scaled: impl Iterator<Item = f64>) -> f64 {
        let terms = scaled.enumerate().map(|(row, scaled)| self.term(row, scaled));
        terms.map(|(value, weight)| weight * value * value).sum()
    }

    fn update_multipliers(&mut self, growth: f64) {
        for row in (0..self.rows.len()).filter(|&row| self.rows[row].role != Role::Cost) {
            let (shifted, weight) = self.term(row, self.scaled(row));
            self.shifts[row] = if weight > 0.0 { shifted / growth } else { 0.0 };
        }
        self.penalty *= growth;
        self.damping = self.damping.min(FIRST_DAMPING);
    }

    /// Differentiates every row that matters, by finite differences.
    fn linearize(&mut self, x: &mut [f64]) {
        const NUDGE: f64 = 1e-8;
        self.gradients.clear();
        self.entries.clear();
        let mut first_row = 0;
        let mut nudged = Vec::new();
        for block in 0..self.problem.blocks() {
            nudged.clear();
            self.problem.evaluate(block, x, &mut nudged);
            let reads = self.problem.reads(block);
            let known = self.gradients.len();
            let count = nudged.len();
            let run = span(&reads);
            for row in first_row..first_row + count {
                if self.rows[row].role != Role::Positive || self.scaled(row) + self.shifts[row] < FAR {
                    let entries = self.entries.len()..self.entries.len() + run.len();
                    self.entries.resize(entries.end, 0.0);
                    self.gradients.push(Gradient { row, first: run.start, entries });
                }
            }
            for unknown in reads.into_iter().flatten().filter(|_| self.gradients.len() > known) {
                let value = x[unknown];
                x[unknown] = value + NUDGE;
                nudged.clear();
                self.problem.evaluate(block, x, &mut nudged);
                x[unknown] = value;
                for Gradient { row, first, entries } in &self.gradients[known..] {
                    let Row { value, scale, .. } = self.rows[*row];
                    self.entries[entries.start + unknown - first] =
                        (nudged[row - first_row].value - value) * scale / NUDGE;
                }
            }
            first_row += count;
        }
    }

    /// Every row's scaled value after a step, to first order.
    fn predict(&self, step: &[f64]) -> Vec<f64> {
        let mut values: Vec<f64> = (0..self.rows.len()).map(|row| self.scaled(row)).collect();
        for Gradient { row, first, entries } in &self.gradients {
            values[*row] += dot(&self.entries[entries.clone()], &step[*first..]);
        }
        values
    }

    /// The step that best cancels an error in each row, under the weights that were factorised.
    fn cancel(&self, size: usize, weights: &[f64], error: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut step = vec![0.0; size];
        for (Gradient { row, first, entries }, &weight) in self.gradients.iter().zip(weights).filter(|it| *it.1 > 0.0) {
            let pull = weight * error(*row);
            step[*first..]
                .iter_mut()
                .zip(&self.entries[entries.clone()])
                .for_each(|(step, slope)| *step -= pull * slope);
        }
        self.matrix.solve(&mut step);
        step
    }

    /// Solves the quadratic programme by Newton's method on its active set, with a backtracking search.
    /// Gives the step, and the weights that the matrix is left factorised for.
    fn quadratic_step(&mut self, size: usize) -> (Vec<f64>, Vec<f64>) {
        let mut step = vec![0.0; size];
        let mut weights = Vec::new();
        let model = |solver: &Self, step: &[f64]| {
            solver.merit(solver.predict(step).into_iter()) + solver.damping * dot(step, step)
        };
        let mut whole = false;
        for _ in 0..8 {
            let values = self.predict(&step);
            let active: Vec<f64> = self.gradients.iter().map(|it| self.term(it.row, values[it.row]).1).collect();
            if whole && active == weights {
                break;
            }
            weights = active;
            self.matrix.reset(size, self.width);
            (0..size).for_each(|k| self.matrix.add(k, k, self.damping));
            for (gradient, &weight) in self.gradients.iter().zip(&weights).filter(|it| *it.1 > 0.0) {
                self.matrix.add_outer(gradient.first, &self.entries[gradient.entries.clone()], weight);
            }
            self.matrix.factorize();
            let mut target = self.cancel(size, &weights, |row| self.term(row, self.scaled(row)).0);
            let now = model(self, &step);
            let mut halvings = 0;
            while model(self, &target) > now && halvings < 20 {
                target.iter_mut().zip(&step).for_each(|(target, step)| *target = 0.5 * (*target + step));
                halvings += 1;
            }
            step = target;
            whole = halvings == 0;
        }
        (step, weights)
    }

    /// Takes one step, and gives the fraction by which it lowered the merit.
    fn step(&mut self, x: &mut Vec<f64>) -> f64 {
        self.linearize(x);
        let merit = self.merit((0..self.rows.len()).map(|row| self.scaled(row)));
        for _ in 0..12 {
            let (step, weights) = self.quadratic_step(x.len());
            let predicted = self.predict(&step);
            let hoped = merit - self.merit(predicted.iter().copied());
            let mut moved: Vec<f64> = x.iter().zip(&step).map(|(x, step)| x + step).collect();
            let mut rows = evaluate(self.problem, &moved);
            let gain = |solver: &Self, rows: &[Row<P::Label>]| {
                merit - solver.merit(rows.iter().map(|row| row.value * row.scale))
            };
            // Curved constraints spoil a long step at second order; the same factor gives the way back to them.
            for _ in 0..3 {
                if gain(self, &rows) > 0.75 * hoped {
                    break;
                }
                let back = self.cancel(x.len(), &weights, |row| rows[row].value * rows[row].scale - predicted[row]);
                let corrected: Vec<f64> = moved.iter().zip(&back).map(|(x, back)| x + back).collect();
                let corrected_rows = evaluate(self.problem, &corrected);
                if gain(self, &corrected_rows) <= gain(self, &rows) {
                    break;
                }
                moved = corrected;
                rows = corrected_rows;
            }
            let gained = gain(self, &rows);
            if gained > 0.0 {
                // As in a trust region: damp less where the model foretold the gain well, and more where it did not.
                self.damping *= if gained > 0.6 * hoped {
                    0.3
                } else if gained < 0.25 * hoped {
                    2.0
                } else {
                    1.0
                };
                self.damping = self.damping.max(1e-9);
                *x = moved;
                self.rows = rows;
                return gained / merit;
            }
            if hoped <= 1e-15 * merit {
                break;
            }
            self.damping = (self.damping * 6.0).max(1e-6);
        }
        0.0
    }
}
