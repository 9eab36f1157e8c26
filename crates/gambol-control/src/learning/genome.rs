//! Genomes: lists of numbers from 0 to 1.

use gambol_scene::numerics::Random;

pub(super) fn random(length: usize, random: &mut Random) -> Vec<f64> {
    (0..length).map(|_| random.uniform()).collect()
}

/// Reflects a number into the range from 0 to 1.
pub(super) fn fold(value: f64) -> f64 {
    1.0 - (value.rem_euclid(2.0) - 1.0).abs()
}
