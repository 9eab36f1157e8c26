//! The path of one point, sampled at a steady rate, and the statistics and gap filling of such paths.

use glam::Vec3;

/// A point's position in every frame; [`UNKNOWN`] where it was not seen. Arithmetic on unknown
/// positions gives unknown positions, so derived paths need no bookkeeping.
pub type Path = Vec<Vec3>;

pub const UNKNOWN: Vec3 = Vec3::NAN;

/// Combines two paths frame by frame.
pub(super) fn zip(a: &[Vec3], b: &[Vec3], combine: impl Fn(Vec3, Vec3) -> Vec3) -> Path {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}

pub(super) fn between(a: &[Vec3], b: &[Vec3], amount: f32) -> Path {
    zip(a, b, |a, b| a.lerp(b, amount))
}

/// The centre of several paths; unknown wherever one of them is.
pub(super) fn centre(paths: &[&Path]) -> Option<Path> {
    let frames = paths.first()?.len();
    Some((0..frames).map(|frame| paths.iter().map(|path| path[frame]).sum::<Vec3>() / paths.len() as f32).collect())
}

/// The value that a share of the finite values lie below.
pub(crate) fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().filter(|value| value.is_finite()).collect();
    let rank = (values.len().checked_sub(1)? as f32 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

pub(crate) fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

/// The mean of the known points.
pub(super) fn mean(points: impl IntoIterator<Item = Vec3>) -> Option<Vec3> {
    let known = points.into_iter().filter(|point| point.is_finite());
    let (sum, count) = known.fold((glam::DVec3::ZERO, 0.0), |(sum, count), p| (sum + p.as_dvec3(), count + 1.0));
    (count > 0.0).then(|| (sum / count).as_vec3())
}

/// The median distance between two points, or 0 if they are never seen together.
pub(super) fn distance(a: &[Vec3], b: &[Vec3]) -> f32 {
    median(a.iter().zip(b).map(|(a, b)| a.distance(*b))).unwrap_or(0.0)
}

/// Fills gaps of up to `longest` frames that have a known position on both sides, with a cubic that
/// meets the velocity at each. Returns how many frames it filled.
pub fn bridge_gaps(path: &mut [Vec3], longest: usize) -> usize {
    /// Velocities say little about a point this many frames later, so longer gaps tend to a straight line.
    const MEMORY: f32 = 16.0;
    let known: Vec<usize> = (0..path.len()).filter(|&frame| path[frame].is_finite()).collect();
    let mut filled = 0;
    for (k, pair) in known.windows(2).enumerate() {
        let from = pair[0];
        let to = pair[1];
        let span = (pair[1] - pair[0]) as f32;
        if to - from == 1 || to - from - 1 > longest {
            continue;
        }
        let slope = |a: usize, b: usize| (path[b] - path[a]) / (b - a) as f32;
        let chord = slope(from, to);
        let before = k.checked_sub(1).map_or(chord, |k| slope(known[k], from));
        let after = known.get(k + 2).map_or(chord, |&next| slope(to, next));
        for frame in from + 1..to {
            let u = (frame - from) as f32 / span;
            let bulge = ((before - chord) * (1.0 - u) - (after - chord) * u) * u * (1.0 - u) * span.min(MEMORY);
            path[frame] = path[from].lerp(path[to], u) + bulge;
        }
        filled += to - from - 1;
    }
    filled
}

/// Extends the first and last known positions to the ends. Returns how many frames it filled.
pub fn hold_ends(path: &mut [Vec3]) -> usize {
    let (Some(first), Some(last)) = (path.iter().position(|p| p.is_finite()), path.iter().rposition(|p| p.is_finite()))
    else {
        return 0;
    };
    let (start, end) = (path[first], path[last]);
    path[..first].fill(start);
    path[last..].fill(end);
    first + path.len() - 1 - last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_in_a_thrown_point_is_bridged_along_its_parabola() {
        let thrown = |frame: usize| {
            let t = frame as f32 / 100.0;
            Vec3::new(2.0 * t, 3.0 * t - 4.9 * t * t, 0.0)
        };
        let mut path: Path =
            (0..40).map(|frame| if (10..20).contains(&frame) { UNKNOWN } else { thrown(frame) }).collect();
        assert_eq!(bridge_gaps(&mut path.clone(), 9), 0);
        assert_eq!(bridge_gaps(&mut path, 10), 10);
        assert!((0..40).all(|frame| path[frame].distance(thrown(frame)) < 0.002));
    }
}
