//! Removes the keys that interpolation between their neighbours supplies, by Douglas and Peucker's method.

use gambol_scene::{Channel, Keys};
use glam::{Quat, Vec3};

/// The cosine of half of 120°. Two keys that turn further apart are never neighbours: near half a turn, players may
/// disagree on which way is the short one.
pub const WIDEST_TURN: f32 = 0.5;
/// A span is split no nearer to either end than one part in this many, which keeps the work near n log n.
const SPLIT_MARGIN: usize = 32;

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
