//! Compresses a sequence of meshes to a few morph targets: its principal components, found one at a
//! time by power iteration until no vertex of any frame is further out than the tolerance.
//!
//! Sums run in a fixed order, so the result is the same at any thread count.

use gambol_formats::gltf::{BYTE_STEPS, SHORT_STEPS, are_many, rounded};
use glam::Vec3;
use rayon::prelude::*;

/// A component need not be exact, since the next one takes up what it misses.
const POWER_ITERATIONS: usize = 3;
/// Vertices in one parallel job.
const CHUNK: usize = 2048;
/// Offsets are rounded to 16 bits where the tolerance spans this many of their steps.
const LEAST_STEPS: f32 = 50.0;

/// Once under this share of the vertices is still out, later targets leave the others alone, and so are sparse.
const SPARSE_BELOW: f32 = 0.75;

/// Frame `f` is `base + Σ weights[f][k] * targets[k]`. Every weight is between 0 and 1, since Blender clamps others.
pub struct Basis {
    /// The first frame. Blender derives every frame's normals from how the base's lie on its surface.
    pub base: Vec<Vec3>,
    pub targets: Vec<Vec<Vec3>>,
    /// Frame after frame, one for each target.
    pub weights: Vec<f32>,
}

impl Basis {
    /// One target for each frame after the first.
    pub fn exact(mut frames: Vec<Vec<Vec3>>) -> Self {
        let base = frames.remove(0);
        frames.iter_mut().for_each(|frame| subtract(frame, &base, 1.0));
        let count = frames.len();
        let weights = (0..=count).flat_map(|frame| (1..=count).map(move |target| f32::from(frame == target)));
        Self { base, weights: weights.collect(), targets: frames }
    }

    /// The first `positions` vectors of each frame decide the components and the error. The rest,
    /// which are normals, follow the same weights as closely as they can, and keep only their directions.
    pub fn principal(mut frames: Vec<Vec<Vec3>>, positions: usize, tolerance: f32) -> Self {
        let count = frames.len();
        let base = frames[0].clone();
        let mut mean = combine(&frames, &vec![1.0 / count as f32; count], base.len());
        frames.par_iter_mut().for_each(|frame| subtract(frame, &mean, 1.0));
        let may_quantise = are_many(count * positions);
        let mut targets = Vec::new();
        let mut columns = Vec::new();
        while targets.len() < count {
            let misses = misses(&frames, positions);
            let unfinished: Vec<bool> = misses.iter().map(|&(miss, _)| miss > tolerance).collect();
            let Some(&(_, worst)) =
                misses.iter().filter(|(miss, _)| *miss > tolerance).max_by(|a, b| a.0.total_cmp(&b.0))
            else {
                break;
            };
            if (unfinished.iter().filter(|&&it| it).count() as f32) < SPARSE_BELOW * positions as f32 {
                frames.par_iter_mut().for_each(|frame| forget(frame, &unfinished));
            }
            let mut shares = project(&frames, &frames[worst][..positions]);
            for _ in 0..POWER_ITERATIONS {
                shares = project(&frames, &combine(&frames, &shares, positions));
            }
            let range = shares.iter().fold(f32::MIN_POSITIVE, |most, &share| most.max(share)) - least(&shares);
            let mut target = combine(&frames, &shares, base.len());
            target.iter_mut().for_each(|offset| *offset *= range);
            if may_quantise && tolerance * SHORT_STEPS > LEAST_STEPS {
                target[..positions].iter_mut().for_each(|offset| *offset = rounded(*offset, SHORT_STEPS));
            }
            let column: Vec<f32> = shares.iter().map(|share| share / range).collect();
            frames.par_iter_mut().zip(&column).for_each(|(frame, &weight)| subtract(frame, &target, weight));
            targets.push(target);
            columns.push(column);
        }
        if targets.is_empty() {
            return Self { base, targets, weights: Vec::new() };
        }
        if are_many((targets.len() + 1) * positions) {
            round_normals(&mut targets, &mut mean[positions..]);
        }
        // Components swing both ways about the mean. One more target, always on, takes the mesh to where each is least.
        let lows: Vec<f32> = columns.iter().map(|column| least(column)).collect();
        let mut shift = combine(&targets, &lows, base.len());
        subtract(&mut mean, &base, 1.0);
        subtract(&mut shift, &mean, -1.0);
        targets.push(shift);
        let row = |frame: usize| columns.iter().zip(&lows).map(move |(column, low)| (column[frame] - low).min(1.0));
        Self { base, targets, weights: (0..count).flat_map(|frame| row(frame).chain([1.0])).collect() }
    }
}

fn least(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::min)
}

/// Puts the offsets of normals on the grid of bytes. That reaches only 1, so a normal that swings widely is shortened.
fn round_normals(targets: &mut [Vec<Vec3>], means: &mut [Vec3]) {
    let first = targets[0].len() - means.len();
    for (index, mean) in (first..).zip(means) {
        let widest = targets.iter().fold(1.0_f32, |most, target| most.max(target[index].abs().max_element()));
        targets.iter_mut().for_each(|target| target[index] = rounded(target[index] / widest, BYTE_STEPS));
        *mean /= widest;
    }
}

/// For each vertex, the furthest that it is out, and in which frame.
fn misses(frames: &[Vec<Vec3>], positions: usize) -> Vec<(f32, usize)> {
    let mut worst = vec![(0.0, 0); positions];
    worst.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, worst)| {
        for (index, frame) in frames.iter().enumerate() {
            let pairs =
                worst.iter_mut().zip(&frame[chunk * CHUNK..]).map(|(worst, miss)| (worst, miss.length_squared()));
            pairs.filter(|(worst, miss)| *miss > worst.0).for_each(|(worst, miss)| *worst = (miss, index));
        }
        worst.iter_mut().for_each(|worst| worst.0 = worst.0.sqrt());
    });
    worst
}

/// Clears what is left of the finished vertices, and of their normals if every vertex has one.
fn forget(frame: &mut [Vec3], unfinished: &[bool]) {
    for vectors in frame.chunks_exact_mut(unfinished.len()) {
        vectors.iter_mut().zip(unfinished).filter(|(_, keep)| !**keep).for_each(|(vector, _)| *vector = Vec3::ZERO);
    }
}

pub fn longest(vectors: &[Vec3]) -> f32 {
    vectors.iter().fold(0.0_f32, |most, vector| most.max(vector.length_squared())).sqrt()
}

fn subtract(frame: &mut [Vec3], other: &[Vec3], amount: f32) {
    frame.iter_mut().zip(other).for_each(|(vector, &other)| *vector -= other * amount);
}

/// How much of a direction each frame holds, as a unit vector over the frames.
fn project(frames: &[Vec<Vec3>], direction: &[Vec3]) -> Vec<f32> {
    let dot = |frame: &Vec<Vec3>| frame.iter().zip(direction).map(|(a, b)| f64::from(a.dot(*b))).sum();
    let shares: Vec<f64> = frames.par_iter().map(dot).collect();
    let length = shares.iter().map(|share| share * share).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
    shares.iter().map(|share| (share / length) as f32).collect()
}

/// The first `length` vectors of a weighted sum of the frames.
fn combine(frames: &[Vec<Vec3>], shares: &[f32], length: usize) -> Vec<Vec3> {
    let mut sum = vec![Vec3::ZERO; length];
    sum.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, sum)| {
        frames.iter().zip(shares).for_each(|(frame, &share)| subtract(sum, &frame[chunk * CHUNK..], -share));
    });
    sum
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    /// A sum of travelling waves, each of which has rank 2.
    fn waves(count: usize) -> Vec<Vec<Vec3>> {
        let height = |x: f32, t: f32| (1..=count).map(|k| libm::sinf(k as f32 * (2.3 * x - 1.7 * t)) / k as f32).sum();
        let frame = |t: f32| (0..200).map(|k| k as f32 / 20.0).map(|x| Vec3::new(x, height(x, t), 0.0)).collect();
        (0..90).map(|k| frame(k as f32 / 15.0)).collect()
    }

    fn worst_miss(basis: &Basis, frames: &[Vec<Vec3>]) -> f32 {
        let misses = frames.iter().zip(basis.weights.chunks(basis.targets.len())).flat_map(|(frame, weights)| {
            let rebuilt =
                move |k: usize| basis.base[k] + basis.targets.iter().zip(weights).map(|(t, &w)| t[k] * w).sum::<Vec3>();
            frame.iter().enumerate().map(move |(k, vertex)| vertex.distance(rebuilt(k)))
        });
        misses.fold(0.0, f32::max)
    }

    #[test]
    fn travelling_waves_need_two_targets_each_and_one_to_keep_weights_from_0_to_1() {
        for count in 1..=3 {
            let basis = Basis::principal(waves(count), 200, 0.001);
            assert_eq!(basis.targets.len(), 2 * count + 1);
            assert!(basis.weights.iter().all(|weight| (0.0..=1.0).contains(weight)));
            assert!(worst_miss(&basis, &waves(count)) < 0.001);
        }
    }

    #[test]
    fn normals_that_swing_widely_fit_in_bytes_and_keep_their_directions() {
        // A quarter of a ring spins half a turn, with normals that point out from it.
        let count = 70_000;
        let ring =
            |frame: usize| (0..count).map(move |k| Vec2::from_angle(0.1 * frame as f32 + 2e-5 * k as f32).extend(0.0));
        let basis =
            Basis::principal((0..32).map(|frame| ring(frame).chain(ring(frame)).collect()).collect(), count, 0.01);
        let fits = |offset: &Vec3| offset.abs().max_element() <= 1.0 && rounded(*offset, BYTE_STEPS) == *offset;
        assert!(basis.targets.len() == 3 && basis.targets[..2].iter().all(|target| target[count..].iter().all(fits)));
        for (frame, weights) in basis.weights.chunks(3).enumerate() {
            let offsets = combine(&basis.targets, weights, 2 * count);
            let normals = offsets.iter().zip(&basis.base).skip(count).map(|(offset, base)| (offset + base).normalize());
            assert!(normals.zip(ring(frame)).all(|(found, expected)| found.distance(expected) < 0.02));
        }
    }

    #[test]
    fn an_exact_basis_gives_every_frame_back() {
        assert!(worst_miss(&Basis::exact(waves(2)), &waves(2)) < 1e-6);
    }
}
