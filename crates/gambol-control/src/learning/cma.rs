//! The covariance matrix adaptation evolution strategy (CMA-ES). It learns which genes must change together, which
//! suits gaits, and needs no gradient, which contacts would spoil. Sampling through a Cholesky factor spares an
//! eigendecomposition.
//!
//! The learning rates are Hansen's defaults. Samples are unbounded, and are folded into genomes.

use gambol_scene::numerics::{BandMatrix, Random};

use super::genome::fold;

#[derive(Clone, Debug)]
pub(super) struct Cma {
    mean: Vec<f64>,
    spread: f64,
    covariance: BandMatrix,
    spread_path: Vec<f64>,
    shape_path: Vec<f64>,
    generation: i32,
    /// Each sample's standard normal draw, and the step that the covariance made of it.
    draws: Vec<(Vec<f64>, Vec<f64>)>,
}

impl Cma {
    pub fn new(mean: Vec<f64>, spread: f64) -> Self {
        let n = mean.len();
        let mut covariance = BandMatrix::new(n, n);
        (0..n).for_each(|k| covariance.add(k, k, 1.0));
        let spread_path = vec![0.0; n];
        let shape_path = vec![0.0; n];
        Self { mean, spread, covariance, spread_path, shape_path, generation: 0, draws: Vec::new() }
    }

    pub fn sample(&mut self, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
        let mut factor = self.covariance.clone();
        factor.factorize();
        let mut draw = || {
            let normal: Vec<f64> = self.mean.iter().map(|_| random.normal()).collect();
            let step = (0..normal.len()).map(|i| (0..=i).map(|j| factor.get(i, j) * normal[j]).sum()).collect();
            (normal, step)
        };
        self.draws = (0..count).map(|_| draw()).collect();
        let genome = |step: &[f64]| self.mean.iter().zip(step).map(|(mean, y)| fold(mean + self.spread * y)).collect();
        self.draws.iter().map(|(_, step)| genome(step)).collect()
    }

    pub fn update(&mut self, scores: &[f64]) {
        let mut ranking: Vec<usize> = (0..scores.len()).collect();
        ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let parents = scores.len() / 2;
        let raw = (1..=parents).map(|rank| libm::log((parents as f64 + 0.5) / rank as f64));
        let total: f64 = raw.clone().sum();
        let chosen: Vec<_> = raw.zip(ranking).map(|(weight, k)| (weight / total, &self.draws[k])).collect();
        let n = self.mean.len() as f64;
        let mass = 1.0 / chosen.iter().map(|(weight, _)| weight * weight).sum::<f64>();

        // In Hansen's notation: c_σ, c_c, c_1, c_μ and d_σ, from the variance-effective selection mass μ_eff.
        let spread_rate = (mass + 2.0) / (n + mass + 5.0);
        let shape_rate = (4.0 + mass / n) / (n + 4.0 + 2.0 * mass / n);
        let rank_one = 2.0 / ((n + 1.3) * (n + 1.3) + mass);
        let rank_many = (2.0 * (mass - 2.0 + 1.0 / mass) / ((n + 2.0) * (n + 2.0) + mass)).clamp(0.0, 1.0 - rank_one);
        let damping = 1.0 + spread_rate + 2.0 * (((mass - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        let gain = |rate: f64| (rate * (2.0 - rate) * mass).sqrt();

        for (k, path) in self.spread_path.iter_mut().enumerate() {
            let normal: f64 = chosen.iter().map(|(weight, (normal, _))| weight * normal[k]).sum();
            *path = (1.0 - spread_rate) * *path + gain(spread_rate) * normal;
        }
        self.generation += 1;
        // Cumulative step-size adaptation compares the path with the expected length of a standard normal vector.
        let expected = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let length = self.spread_path.iter().map(|x| x * x).sum::<f64>().sqrt() / expected;
        let warmed = (1.0 - libm::pow(1.0 - spread_rate, f64::from(2 * self.generation))).sqrt();
        // h_σ stalls the rank-one update while the step size is growing fast.
        let steady = f64::from(length / warmed < 1.4 + 2.0 / (n + 1.0));

        for (k, (mean, path)) in self.mean.iter_mut().zip(&mut self.shape_path).enumerate() {
            let step: f64 = chosen.iter().map(|(weight, (_, step))| weight * step[k]).sum();
            *mean += self.spread * step;
            *path = (1.0 - shape_rate) * *path + steady * gain(shape_rate) * step;
        }
        for i in 0..self.mean.len() {
            for j in 0..=i {
                let many: f64 = chosen.iter().map(|(weight, (_, step))| weight * step[i] * step[j]).sum();
                let learnt = rank_one * self.shape_path[i] * self.shape_path[j] + rank_many * many;
                self.covariance.add(i, j, learnt - (rank_one + rank_many) * self.covariance.get(i, j));
            }
        }
        self.spread = (self.spread * libm::exp(spread_rate / damping * (length - 1.0))).min(1.0);
    }
}
