//! Removes the keys that interpolation between their neighbours supplies, by Douglas and Peucker's method.

use gambol_scene::{Channel, Interpolation, Keys, Track};
use glam::{Quat, Vec3, Vec4};

/// The cosine of half of 120°. Two keys that turn further apart are never neighbours: near half a turn, players may
/// disagree on which way is the short one.
pub const WIDEST_TURN: f32 = 0.5;
/// A span is split no nearer to either end than one part in this many, which keeps the work near n log n.
const SPLIT_MARGIN: usize = 32;

pub fn is_reducible(keys: &Keys) -> bool {
    keys.interpolation == Interpolation::Linear && keys.width() > 0 && keys.times.is_sorted_by(|a, b| a < b)
}

/// A track's values. A quaternion and its negative are one rotation, and keys on one side show how far a span turns.
pub fn continuous(track: &Track) -> Vec<f32> {
    let mut values = track.keys.values.to_vec();
    if track.channel == Channel::Rotation {
        let mut before = Quat::IDENTITY;
        for value in values.chunks_mut(4) {
            let rotation = Quat::from_slice(value);
            before = if rotation.dot(before) < 0.0 { -rotation } else { rotation };
            before.write_to_slice(value);
        }
    }
    values
}

/// Linear keys within `tolerance` of every sample, or all the samples if there is none.
pub fn reduce(times: &[f32], values: &[f32], channel: Channel, tolerance: Option<f32>) -> Keys {
    let Some(tolerance) = tolerance else { return Keys::linear(times, values) };
    let width = values.len() / times.len();
    let row = |key: usize| &values[key * width..][..width];
    let last = times.len() - 1;
    if (1..=last).all(|key| error(channel, row(0), row(0), 0.0, row(key)) <= tolerance) {
        return Keys::linear(&times[..1], row(0));
    }
    let mut kept = vec![0];
    let mut spans = vec![(0, last)];
    while let Some((from, to)) = spans.pop() {
        let miss = |key: usize| {
            error(channel, row(from), row(to), (times[key] - times[from]) / (times[to] - times[from]), row(key))
        };
        let worst = (from + 1..to).map(|key| (miss(key), key)).max_by(|a, b| a.0.total_cmp(&b.0));
        let is_wide =
            channel == Channel::Rotation && Quat::from_slice(row(from)).dot(Quat::from_slice(row(to))) < WIDEST_TURN;
        match worst {
            Some((miss, key)) if miss > tolerance && !is_wide => {
                let margin = (to - from) / SPLIT_MARGIN;
                let key = key.clamp(from + margin, to - margin);
                spans.extend([(key, to), (from, key)]);
            }
            Some(_) if is_wide => spans.extend([(from.midpoint(to), to), (from, from.midpoint(to))]),
            _ => kept.push(to),
        }
    }
    Keys::linear(
        kept.iter().map(|&key| times[key]).collect::<Vec<_>>(),
        kept.iter().flat_map(|&key| row(key)).copied().collect::<Vec<_>>(),
    )
}

/// The linear keys, at or near some of the samples' times, that pass closest to all the samples, by least squares. On a curve they
/// lie outside it, and so miss by less than keys that lie on it. The first and last stay, so that a loop still closes.
pub fn refit(times: &[f32], values: &[f32], channel: Channel, kept: &[f32]) -> Keys {
    let width = values.len() / times.len();
    let last = kept.len() - 1;
    // The normal equations are tridiagonal: `beside[key]` joins a key to the next.
    let mut diagonal = vec![0.0_f64; kept.len()];
    let mut beside = vec![0.0_f64; kept.len()];
    let mut rows = vec![0.0_f64; kept.len() * width];
    let mut key = 0;
    for (&time, sample) in times.iter().zip(values.chunks(width)).take(times.len() - 1) {
        key += usize::from(time >= kept[key + 1]);
        let amount = f64::from((time - kept[key]) / (kept[key + 1] - kept[key]));
        beside[key] += amount * (1.0 - amount);
        for (key, weight) in [(key, 1.0 - amount), (key + 1, amount)] {
            diagonal[key] += weight * weight;
            rows[key * width..].iter_mut().zip(sample).for_each(|(sum, &value)| *sum += weight * f64::from(value));
        }
    }
    for (key, sample) in [(0, 0), (last, times.len() - 1)] {
        rows[key * width..]
            .iter_mut()
            .zip(&values[sample * width..][..width])
            .for_each(|(row, &own)| *row = own.into());
    }
    // Thomas's algorithm. `beside` becomes the multiple of the next key that each row is still to lose.
    let mut before = std::mem::take(&mut beside[0]);
    for key in 1..last {
        let pivot = diagonal[key] - before * beside[key - 1];
        for at in key * width..(key + 1) * width {
            rows[at] = (rows[at] - before * rows[at - width]) / pivot;
        }
        before = beside[key];
        beside[key] /= pivot;
    }
    for at in (width..last * width).rev() {
        rows[at] -= beside[at / width] * rows[at + width];
    }
    let mut fitted: Vec<f32> = rows.into_iter().map(|value| value as f32).collect();
    if channel == Channel::Rotation {
        fitted.chunks_mut(4).for_each(|key| Vec4::from_slice(key).normalize_or(Vec4::W).write_to_slice(key));
    }
    Keys::linear(kept, fitted)
}

/// How far `actual` is from a blend of two keys: a distance, an angle in radians, or the largest difference.
pub fn error(channel: Channel, from: &[f32], to: &[f32], amount: f32, actual: &[f32]) -> f32 {
    match channel {
        Channel::Translation => {
            Vec3::from_slice(from).lerp(Vec3::from_slice(to), amount).distance(Vec3::from_slice(actual))
        }
        Channel::Rotation => {
            let blended = Quat::from_slice(from).slerp(Quat::from_slice(to), amount).normalize();
            // The sine of half the angle keeps its precision where the cosine would round to 1.
            2.0 * (blended.conjugate() * Quat::from_slice(actual)).xyz().length()
        }
        Channel::Scale | Channel::Weights => {
            let misses = from
                .iter()
                .zip(to)
                .zip(actual)
                .map(|((from, to), actual)| (from + amount * (to - from) - actual).abs());
            misses.fold(0.0, f32::max)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames() -> Vec<f32> {
        (0..=300).map(|frame| frame as f32 / 60.0).collect()
    }

    #[test]
    fn a_curve_keeps_to_the_tolerance_with_fewer_keys_and_a_line_with_two() {
        let reduced = |path: &dyn Fn(f32) -> Vec3| {
            let values: Vec<f32> = frames().iter().flat_map(|&time| path(time).to_array()).collect();
            let keys = reduce(&frames(), &values, Channel::Translation, Some(0.001));
            assert!(frames().iter().all(|&time| keys.sample_vec3(time).distance(path(time)) <= 0.001 + 1e-6));
            keys.times.len()
        };
        assert_eq!(reduced(&|_| Vec3::ONE), 1);
        assert_eq!(reduced(&|time| Vec3::new(3.0 * time, 1.0, -time)), 2);
        assert!(reduced(&|time| Vec3::new(time, libm::sinf(time), 0.0)) < 80);
    }

    #[test]
    fn refitted_keys_on_a_parabola_lie_two_thirds_of_its_sag_outside_it() {
        // A chord of t² over a span of 1/2 sags by 1/16 at its middle, and by two thirds of that on average.
        let values: Vec<f32> = frames().iter().map(|time| time * time).collect();
        let kept: Vec<f32> = frames().into_iter().step_by(30).collect();
        let keys = refit(&frames(), &values, Channel::Weights, &kept);
        assert_eq!([keys.values[0], keys.values[10]], [0.0, 25.0]);
        assert!((keys.values[5] - (6.25 - 1.0 / 24.0)).abs() < 5e-4, "{}", keys.values[5]);
    }

    #[test]
    fn a_wheel_keeps_every_turn_even_between_frames() {
        let wheel = |time: f32| Quat::from_rotation_z(std::f32::consts::TAU * time);
        let values: Vec<f32> = frames().iter().flat_map(|&time| wheel(time).to_array()).collect();
        let keys = reduce(&frames(), &values, Channel::Rotation, Some(0.0005));
        assert!(keys.times.len() < 40);
        for time in (0..500).map(|step| step as f32 / 100.0) {
            assert!((keys.sample_quat(time) * Vec3::X).distance(wheel(time) * Vec3::X) < 0.001, "at {time} s");
        }
    }
}
