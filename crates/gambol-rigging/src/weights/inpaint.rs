//! Harmonic inpainting: values that are in doubt are filled in smoothly, along the surface, from those that are sure.
//! Since nothing crosses the air, one leg takes nothing from the other, while a skirt blends between them.

use glam::Vec3;

/// A doubtful value still draws on its own guess, over about this distance. That settles shells with no sure value.
const GUESS_REACH: f64 = 0.3;
/// Cotangents are kept in this range: a negative one would let values overshoot, and a sliver's would stall the solver.
const COTANGENTS: (f32, f32) = (0.02, 20.0);
const MOST_ITERATIONS: usize = 1000;
/// The share of the first squared residual at which the solver stops.
const TOLERANCE: f64 = 1e-9;

/// A value at a point.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub value: f32,
    pub is_sure: bool,
}

impl Guess {
    pub fn sure(value: f32) -> Self {
        Self { value, is_sure: true }
    }
}

/// The cotangent Laplacian of a surface.
pub(super) struct Laplacian {
    /// Each triangle's part in each of its edges.
    edges: Vec<(u32, u32, f32)>,
    areas: Vec<f32>,
}

impl Laplacian {
    pub fn new(points: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        let mut edges = Vec::with_capacity(3 * triangles.len());
        let mut areas = vec![0.0; points.len()];
        for &[a, b, c] in triangles {
            for [apex, from, to] in [[a, b, c], [b, c, a], [c, a, b]] {
                let [u, v] = [from, to].map(|corner| points[corner as usize] - points[apex as usize]);
                let twice_area = u.cross(v).length();
                areas[apex as usize] += twice_area / 6.0;
                let cotangent = u.dot(v) / twice_area.max(f32::MIN_POSITIVE);
                edges.push((from, to, 0.5 * cotangent.clamp(COTANGENTS.0, COTANGENTS.1)));
            }
        }
        Self { edges, areas }
    }

    /// Solves `(L + H) x = H guess` for the doubtful points, where `H` ties each weakly to its guess.
    pub fn inpaint(&self, guesses: &[Guess]) -> Vec<f32> {
        let doubtful: Vec<usize> = (0..guesses.len()).filter(|&point| !guesses[point].is_sure).collect();
        let mut rows = vec![None; guesses.len()];
        (0..).zip(&doubtful).for_each(|(row, &point)| rows[point] = Some(row));
        let tie = |&point: &usize| (f64::from(self.areas[point]) / (GUESS_REACH * GUESS_REACH)).max(1e-9);
        let mut system = System { diagonal: doubtful.iter().map(tie).collect(), edges: Vec::new() };
        let start: Vec<f64> = doubtful.iter().map(|&point| f64::from(guesses[point].value)).collect();
        let mut load: Vec<f64> = start.iter().zip(&system.diagonal).map(|(guess, tie)| guess * tie).collect();
        for &(from, to, weight) in &self.edges {
            let weight = f64::from(weight);
            for (own, other) in [(from as usize, to as usize), (to as usize, from as usize)] {
                let Some(row) = rows[own] else { continue };
                system.diagonal[row] += weight;
                match rows[other] {
                    Some(column) if row < column => system.edges.push((row, column, weight)),
                    Some(_) => {}
                    None => load[row] += weight * f64::from(guesses[other].value),
                }
            }
        }
        let mut values: Vec<f32> = guesses.iter().map(|guess| guess.value).collect();
        for (point, value) in doubtful.into_iter().zip(system.solve(&load, start)) {
            values[point] = (value as f32).clamp(0.0, 1.0);
        }
        values
    }
}

/// A symmetric positive definite matrix: a diagonal, less the weight of each edge.
struct System {
    diagonal: Vec<f64>,
    edges: Vec<(usize, usize, f64)>,
}

impl System {
    fn times(&self, x: &[f64]) -> Vec<f64> {
        let mut product: Vec<f64> = x.iter().zip(&self.diagonal).map(|(x, diagonal)| x * diagonal).collect();
        for &(row, column, weight) in &self.edges {
            product[row] -= weight * x[column];
            product[column] -= weight * x[row];
        }
        product
    }

    /// Conjugate gradients, with Jacobi's preconditioner.
    fn solve(&self, load: &[f64], mut x: Vec<f64>) -> Vec<f64> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let scaled = |residual: &[f64]| residual.iter().zip(&self.diagonal).map(|(r, d)| r / d).collect::<Vec<_>>();
        let mut residual: Vec<f64> = load.iter().zip(self.times(&x)).map(|(load, product)| load - product).collect();
        let mut direction = scaled(&residual);
        let mut error = dot(&residual, &direction);
        let enough = (TOLERANCE * error).max(1e-20);
        for _ in 0..MOST_ITERATIONS {
            if error <= enough {
                break;
            }
            let product = self.times(&direction);
            let step = error / dot(&direction, &product);
            for k in 0..x.len() {
                x[k] += step * direction[k];
                residual[k] -= step * product[k];
            }
            let steepest = scaled(&residual);
            let previous = std::mem::replace(&mut error, dot(&residual, &steepest));
            direction.iter_mut().zip(steepest).for_each(|(own, steepest)| *own = steepest + *own * error / previous);
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strip_between_two_sure_ends_is_filled_in_linearly() {
        const COLUMNS: u32 = 21;
        let points: Vec<Vec3> =
            (0..2 * COLUMNS).map(|k| Vec3::new((k / 2) as f32, (k % 2) as f32, 0.0) * 0.001).collect();
        let triangles: Vec<[u32; 3]> = (0..2 * COLUMNS - 2).map(|k| [k, k + 1, k + 2]).collect();
        let guess =
            |k: u32| Guess { value: f32::from(k / 2 == COLUMNS - 1), is_sure: (k / 2).is_multiple_of(COLUMNS - 1) };
        let values = Laplacian::new(&points, &triangles).inpaint(&(0..2 * COLUMNS).map(guess).collect::<Vec<_>>());
        for (point, value) in points.iter().zip(values) {
            assert!((value - point.x / 0.02).abs() < 0.005, "{value} at {point}");
        }
    }
}
