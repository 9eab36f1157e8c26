//! Searches that keep their best genomes: random search with refinement, and a genetic algorithm. Neither needs
//! a gradient or a smooth score, which contacts and falls do not give.

use gambol_scene::numerics::Random;

use super::genome::fold;

/// The standard deviation of the coarsest mutation, as a share of a gene's range.
const LARGEST_MUTATION: f64 = 0.3;
/// The natural logarithm of the coarsest mutation over the finest, which is so about a twelfth of it.
const MUTATION_SPAN: f64 = 2.5;
/// The chance that a gene mutates.
const MUTATION_RATE: f64 = 0.25;

/// Genomes with their scores, the best first.
#[derive(Clone, Debug, Default)]
pub(super) struct Elite(pub Vec<(f64, Vec<f64>)>);

impl Elite {
    /// Keeps the best `room`. Among equals the newer wins, so a search can drift across a plateau.
    pub fn admit(&mut self, genomes: &[Vec<f64>], scores: &[f64], room: usize) {
        self.0.splice(0..0, scores.iter().copied().zip(genomes.iter().cloned()));
        self.0.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.0.truncate(room);
    }

    /// A small change to one of the best few. As `progress` goes from 0 to 1, the few become one.
    pub fn refine(&self, progress: f64, random: &mut Random) -> Vec<f64> {
        let few = (1.0 + 7.0 * (1.0 - progress) * (1.0 - progress)) as usize;
        let mut genome = self.0[random.below(few.min(self.0.len()))].1.clone();
        mutate(&mut genome, random);
        genome
    }

    /// A child of two parents chosen by tournament, with each `block` of genes from one of them.
    pub fn breed(&self, block: usize, random: &mut Random) -> Vec<f64> {
        let mut parent = || &self.0[random.below(self.0.len()).min(random.below(self.0.len()))].1;
        let mut child = parent().clone();
        let other = parent();
        for (own, theirs) in child.chunks_mut(block).zip(other.chunks(block)) {
            if random.uniform() < 0.5 {
                own.copy_from_slice(theirs);
            }
        }
        mutate(&mut child, random);
        child
    }
}

/// Moves about a quarter of the genes, and at least one, by steps of a size drawn from fine to coarse.
fn mutate(genome: &mut [f64], random: &mut Random) {
    let size = LARGEST_MUTATION * libm::exp(-MUTATION_SPAN * random.uniform());
    let certain = random.below(genome.len());
    for (place, gene) in genome.iter_mut().enumerate() {
        if place == certain || random.uniform() < MUTATION_RATE {
            *gene = fold(*gene + size * random.normal());
        }
    }
}
