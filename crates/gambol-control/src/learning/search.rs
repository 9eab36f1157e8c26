//! One interface to the searches: ask for a generation, score it anywhere, tell the scores.

use gambol_scene::numerics::Random;

use super::cma::Cma;
use super::evolution::Elite;
use super::genome::{self, fold};

/// The share of the generations for which a random search samples before it refines.
const EXPLORING: f64 = 0.25;
/// The first step size of CMA-ES when it starts from nothing, as a share of a gene's range.
const FIRST_SPREAD: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Samples at random for a quarter of the generations, then refines the best by small changes.
    Random,
    Genetic,
    Cma,
}

#[derive(Clone, Debug)]
pub struct Search {
    method: Method,
    generations: usize,
    generation: usize,
    /// Genes that belong together, and that crossover keeps together.
    block: usize,
    /// A genome to improve, and how far from it to look; without one the search starts from nothing.
    start: Option<(Vec<f64>, f64)>,
    random: Random,
    candidates: Vec<Vec<f64>>,
    elite: Elite,
    cma: Option<Cma>,
}

impl Search {
    /// The genome has `length` genes, at least one, and a generation has at least two candidates.
    pub fn new(method: Method, [length, block]: [usize; 2], [population, generations]: [usize; 2], seed: u64) -> Self {
        let mut random = Random::from_state(seed);
        let candidates = (0..population).map(|_| genome::random(length, &mut random)).collect();
        let elite = Elite::default();
        Self { method, generations, generation: 0, block, start: None, random, candidates, elite, cma: None }
    }

    /// Looks around a known genome, with steps of about `spread`. The result is never worse than it.
    pub fn starting_from(mut self, genome: Vec<f64>, spread: f64) -> Self {
        self.start = Some((genome.clone(), spread));
        self.candidates = (0..self.candidates.len()).map(|_| self.explore()).collect();
        self.candidates[0] = genome;
        self
    }

    /// The generation that awaits its scores.
    pub fn ask(&self) -> &[Vec<f64>] {
        &self.candidates
    }

    /// Takes one score for each candidate, higher being better, and makes the next generation.
    /// A score that is not a finite number is the worst.
    pub fn tell(&mut self, scores: &[f64]) {
        let scores: Vec<f64> = scores.iter().map(|&it| if it.is_finite() { it } else { f64::NEG_INFINITY }).collect();
        let count = self.candidates.len();
        self.elite.admit(&self.candidates, &scores, count);
        self.generation += 1;
        let refining = (self.generation as f64 / self.generations as f64 - EXPLORING) / (1.0 - EXPLORING);
        self.candidates = match self.method {
            Method::Random if refining < 0.0 => (0..count).map(|_| self.explore()).collect(),
            Method::Random => (0..count).map(|_| self.elite.refine(refining.min(1.0), &mut self.random)).collect(),
            Method::Genetic => (0..count).map(|_| self.elite.breed(self.block, &mut self.random)).collect(),
            Method::Cma => {
                if let Some(cma) = &mut self.cma {
                    cma.update(&scores);
                }
                let spread = self.start.as_ref().map_or(FIRST_SPREAD, |&(_, spread)| spread);
                let cma = self.cma.get_or_insert_with(|| Cma::new(self.elite.0[0].1.clone(), spread));
                cma.sample(count, &mut self.random)
            }
        };
    }

    /// The highest score so far, with its genome.
    pub fn best(&self) -> Option<(f64, &[f64])> {
        self.elite.0.first().map(|(score, genome)| (*score, genome.as_slice()))
    }

    fn explore(&mut self) -> Vec<f64> {
        match &self.start {
            Some((genome, spread)) => genome.iter().map(|gene| fold(gene + spread * self.random.normal())).collect(),
            None => genome::random(self.candidates[0].len(), &mut self.random),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(method: Method, score: impl Fn(&[f64]) -> f64) -> f64 {
        let mut search = Search::new(method, [10, 2], [24, 400], 1);
        for _ in 0..400 {
            let scores: Vec<f64> = search.ask().iter().map(|genome| score(genome)).collect();
            search.tell(&scores);
        }
        search.best().unwrap().0
    }

    #[test]
    fn every_method_climbs_a_bowl_with_holes_in_it() {
        let bowl =
            |x: &[f64]| if x[0] > 0.6 { f64::NAN } else { -x.iter().map(|x| (x - 0.3) * (x - 0.3)).sum::<f64>() };
        for method in [Method::Random, Method::Genetic, Method::Cma] {
            assert!(best(method, bowl) > -1e-3, "{method:?}");
        }
    }

    #[test]
    fn cma_learns_the_shape_of_a_narrow_slanting_valley() {
        let valley = |x: &[f64]| {
            let across: f64 = x.windows(2).map(|pair| (pair[0] - pair[1]) * (pair[0] - pair[1])).sum();
            -1e3 * across - (x[0] - 0.3) * (x[0] - 0.3)
        };
        assert!(best(Method::Cma, valley) > -1e-12);
    }
}
