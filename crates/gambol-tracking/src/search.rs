//! Improving a plan from samples around it, by Gauss-Newton steps in the span of those samples (ensemble Kalman
//! inversion).
//!
//! The cross-entropy method keeps one number from each rollout. Here the whole vector of residuals is kept, and the
//! combination of samples that best cancels the plan's own is solved for, which takes far fewer rollouts and gives
//! smoother motion. Where contact makes that linear picture wrong, the best sample or a mean of the best is kept instead.

use gambol_scene::numerics::{BandMatrix, Random};
use rayon::prelude::*;

use crate::rollout::{LANES, Problem};

/// The spread of the samples, in the plan's units, for each metre of error; and the least and the most.
const SPREAD: f32 = 8.0;
const SPREADS: [f32; 2] = [0.15, 1.0];
/// Of the noise, from one knot to the next.
const CORRELATION: f32 = 0.5;
/// Metres of error that a unit of offset costs, and a unit of change from knot to knot. These keep the motion calm.
const EFFORT: f32 = 0.003;
const HASTE: f32 = 0.01;
/// An error, in metres, that is not worth more rounds.
const GOOD: f32 = 0.05;
/// A round has stalled if it leaves this share of the error. The spread is then halved, down to the least share of itself,
/// and after a better round it grows again.
const STALL: f32 = 0.98;
const NARROWEST: f32 = 0.25;
const WIDENING: f32 = 1.3;

/// How much one search may spend.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub samples: usize,
    /// The rounds that it always takes, and the most.
    pub rounds: [usize; 2],
}

/// A plan, and how it fares.
#[derive(Clone)]
pub struct Trial {
    pub plan: Vec<f32>,
    /// The root of the sum of the squared residuals, or infinity if the rollout diverged.
    pub error: f32,
    residuals: Vec<f32>,
}

/// `expected` is the error that the plan had before, from which the first samples' spread is set.
pub fn improve(problem: &Problem, plan: Vec<f32>, expected: f32, budget: Budget, random: Random) -> Trial {
    let width = problem.performer.controls.len();
    let mut best = Trial { plan, error: expected, residuals: Vec::new() };
    let mut variation = 1.0;
    for round in 0..budget.rounds[1] {
        let spread = variation * (SPREAD * best.error).clamp(SPREADS[0], SPREADS[1]);
        let sample = |index: usize| match index {
            0 => best.plan.clone(),
            _ => perturbed(&best.plan, width, spread, random.of(round as u64).of(index as u64)),
        };
        let mut samples = try_all(problem, budget.samples, sample);
        let center = samples.swap_remove(0);
        samples.retain(|sample| sample.error.is_finite());
        samples.sort_by(|a, b| a.error.total_cmp(&b.error));
        let proposals = proposals(&center, &samples);
        let tried = try_all(problem, proposals.len(), |index| proposals[index].clone());
        let before = center.error;
        let rivals = tried.into_iter().chain(samples.into_iter().take(1));
        best = rivals.fold(center, |best, rival| if rival.error < best.error { rival } else { best });
        let has_stalled = best.error > STALL * before;
        let is_good = best.error < GOOD;
        if round + 1 >= budget.rounds[0] && (is_good || has_stalled && variation <= NARROWEST) {
            break;
        }
        variation = if has_stalled { (0.5 * variation).max(NARROWEST) } else { (WIDENING * variation).min(1.0) };
    }
    best
}

/// The plan plus noise that is correlated from knot to knot. The first knot is the present, and stays.
fn perturbed(plan: &[f32], width: usize, spread: f32, mut random: Random) -> Vec<f32> {
    // Two uniform numbers have a variance of a sixth.
    let scale = spread * (6.0 * (1.0 - CORRELATION * CORRELATION)).sqrt();
    let mut noise = vec![0.0; plan.len()];
    for entry in width..plan.len() {
        noise[entry] = CORRELATION * noise[entry - width] + scale * (random.unit() - random.unit());
    }
    plan.iter().zip(noise).map(|(offset, noise)| offset + noise).collect()
}

fn try_all(problem: &Problem, count: usize, plan: impl Fn(usize) -> Vec<f32> + Sync) -> Vec<Trial> {
    let width = problem.performer.controls.len();
    let batch = |first: usize| {
        let plans: Vec<Vec<f32>> = (first..count.min(first + LANES)).map(&plan).collect();
        let measured = problem.roll(&plans);
        let share = ((plans[0].len() / width - 1) as f32).sqrt().recip();
        plans.into_iter().enumerate().map(move |(lane, plan)| {
            let mut residuals: Vec<f32> = measured.iter().map(|lanes| lanes[lane]).collect();
            residuals.extend(plan[width..].iter().map(|offset| share * EFFORT * offset));
            residuals.extend(plan[width..].iter().zip(&plan).map(|(offset, before)| share * HASTE * (offset - before)));
            let error = dot(&residuals, &residuals).sqrt();
            Trial { plan, error: if error.is_nan() { f32::INFINITY } else { error }, residuals }
        })
    };
    (0..count.div_ceil(LANES)).into_par_iter().flat_map_iter(|index| batch(index * LANES)).collect()
}

/// The plans to try next, from samples in order of their error.
fn proposals(center: &Trial, samples: &[Trial]) -> Vec<Vec<f32>> {
    /// Marquardt's damping, as a share of each sample's own squared effect, with the share of the step to take.
    const STEPS: [(f64, f32); 6] = [(0.01, 1.0), (0.05, 0.6), (0.2, 1.0), (0.5, 0.5), (1.5, 1.0), (8.0, 1.0)];
    /// The sizes of the elites whose means are tried.
    const ELITES: [usize; 2] = [4, 12];
    let combined = |weights: &mut dyn Iterator<Item = f32>| {
        let mut plan = center.plan.clone();
        for (sample, weight) in samples.iter().zip(weights) {
            let steps = sample.plan.iter().zip(&center.plan);
            plan.iter_mut().zip(steps).for_each(|(sum, (own, center))| *sum += weight * (own - center));
        }
        plan
    };
    let mut plans: Vec<Vec<f32>> =
        ELITES.iter().map(|&count| combined(&mut std::iter::repeat_n(1.0 / count as f32, count))).collect();
    if !center.error.is_finite() || samples.is_empty() {
        return plans;
    }
    let effect =
        |sample: &Trial| sample.residuals.iter().zip(&center.residuals).map(|(own, base)| own - base).collect();
    let effects: Vec<Vec<f32>> = samples.par_iter().map(effect).collect();
    let row = |i: usize| effects[..=i].iter().map(|other| f64::from(dot(&effects[i], other))).collect();
    let gram: Vec<Vec<f64>> = (0..effects.len()).into_par_iter().map(row).collect();
    let descent: Vec<f64> = effects.iter().map(|effect| -f64::from(dot(effect, &center.residuals))).collect();
    // Every sample shares a second-order effect, which cancels if the weights sum to 0. This term holds them to that.
    let balance = gram.iter().enumerate().map(|(i, row)| row[i]).sum::<f64>() / gram.len() as f64;
    plans.par_extend(STEPS.par_iter().map(|&(damping, share)| {
        let mut matrix = BandMatrix::new(gram.len(), gram.len());
        for (i, row) in gram.iter().enumerate() {
            row.iter().enumerate().for_each(|(j, entry)| matrix.add(i, j, entry + balance));
            matrix.add(i, i, damping * row[i]);
        }
        matrix.factorize();
        let mut weights = descent.clone();
        matrix.solve(&mut weights);
        combined(&mut weights.iter().map(|&weight| share * weight as f32))
    }));
    plans
}

/// Sums in sixteen fixed lanes, which compilers vectorise and every machine rounds alike.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = a.as_chunks::<16>();
    let (b, b_rest) = b.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
