//! Fits keys to a clip's span.

use gambol_scene::{Channel, Interpolation, Keys};

/// Keys that play the same from 0 to `duration`, with strictly rising times and none outside that span.
pub(crate) fn trimmed(keys: &Keys, channel: Channel, duration: f32) -> Keys {
    let inside = |time: &f32| (0.0..=duration + 1e-4).contains(time);
    let mut keys = keys.clone();
    if !keys.times.iter().all(inside) {
        keys = cut(&keys, channel, duration);
    }
    if !keys.times.is_sorted_by(|a, b| a < b) {
        let mut least = 0.0_f32;
        let parted = keys.times.iter().map(|time| {
            let time = time.max(least);
            least = time.next_up().max(1e-6);
            time
        });
        keys.times = parted.collect();
    }
    keys
}

fn cut(keys: &Keys, channel: Channel, duration: f32) -> Keys {
    /// Straight pieces that stand in for one cubic span.
    const PIECES: usize = 16;
    let is_cubic = keys.interpolation == Interpolation::Cubic;
    let pieces = if is_cubic { PIECES } else { 1 };
    let starts = keys
        .times
        .windows(2)
        .flat_map(|span| (0..pieces).map(move |k| span[0] + (span[1] - span[0]) * k as f32 / pieces as f32));
    let within = starts.chain(keys.times.last().copied()).filter(|&time| time > 0.0 && time < duration);
    let times: Vec<f32> = std::iter::once(0.0).chain(within).chain((duration > 0.0).then_some(duration)).collect();
    let mut values = vec![0.0; times.len() * keys.width()];
    for (&time, row) in times.iter().zip(values.chunks_exact_mut(keys.width())) {
        if channel == Channel::Rotation { keys.sample_quat(time).write_to_slice(row) } else { keys.sample(time, row) }
    }
    Keys {
        interpolation: if is_cubic { Interpolation::Linear } else { keys.interpolation },
        times: times.into(),
        values: values.into(),
    }
}
