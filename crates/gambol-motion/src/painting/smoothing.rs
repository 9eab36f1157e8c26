//! Laplacian smoothing of all bones' weights at once: Jacobi steps of the umbrella operator on the welded surface.

use super::surface::Surface;
use super::weights::Weights;

/// At full strength, so many steps spread a sharp border over about two edges to each side.
const STEPS: usize = 8;
/// How far a step at full strength goes towards the neighbours' mean. Past a half, fine ripples would change sign and
/// not die away.
const RATE: f32 = 0.5;

/// The new weights of the vertices that change. Each moves by its own amount, and ends with at most `limit` bones.
pub(super) fn smoothed(weights: &[Weights], amounts: &[f32], surface: &Surface, limit: usize) -> Vec<Option<Weights>> {
    let is_brushed = |&site: &usize| surface.vertices_at(site).any(|vertex| amounts[vertex] > 0.0);
    let brushed: Vec<usize> =
        (0..surface.site_count()).filter(is_brushed).filter(|&site| !surface.neighbors(site).is_empty()).collect();
    let mut moved: Vec<Option<Weights>> = vec![None; weights.len()];
    for _ in 0..STEPS {
        let current = |vertex: usize| moved[vertex].as_ref().unwrap_or(&weights[vertex]);
        let mut step = Vec::new();
        for &site in &brushed {
            let neighbors = surface.neighbors(site);
            let mut mean = Weights::default();
            for &neighbor in neighbors {
                // A neighbour counts once, however many vertices a seam has split it into.
                let share = 1.0 / (neighbors.len() * surface.vertices_at(neighbor).len()) as f32;
                surface.vertices_at(neighbor).for_each(|vertex| mean.add_scaled(current(vertex), share));
            }
            for vertex in surface.vertices_at(site) {
                let rate = RATE * amounts[vertex];
                let mut blend = Weights::default();
                blend.add_scaled(current(vertex), 1.0 - rate);
                blend.add_scaled(&mean, rate);
                step.push((vertex, blend));
            }
        }
        step.into_iter().for_each(|(vertex, blend)| moved[vertex] = Some(blend));
    }
    moved.into_iter().zip(weights).map(|(new, old)| new?.settled(old, limit, |_| false)).collect()
}
