//! Filters for values sampled at an even rate.

use std::ops::Range;

use glam::Vec3;

/// The speed at each sample, taken over a fifteenth of a second so that a capture's noise does not count.
pub(crate) fn speeds(path: &[Vec3], rate: f32) -> Vec<f32> {
    let speed = |k: usize| {
        let span = around(k, ((rate / 30.0) as usize).max(1), path.len());
        path[span.start].distance(path[span.end - 1]) * rate / (span.len() - 1).max(1) as f32
    };
    (0..path.len()).map(speed).collect()
}

/// The value that this fraction of them, of which there is at least one, lie below.
pub(crate) fn quantile(values: impl Iterator<Item = f32>, fraction: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let rank = ((values.len() - 1) as f32 * fraction) as usize;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// A bell-weighted mean of the samples within `reach` of each.
pub(crate) fn smoothed(values: &[f32], reach: usize) -> Vec<f32> {
    let mean = |k: usize| {
        let weight = |j: usize| ease(1.0 - j.abs_diff(k) as f32 / (reach + 1) as f32);
        let span = around(k, reach, values.len());
        span.clone().map(|j| weight(j) * values[j]).sum::<f32>() / span.map(weight).sum::<f32>()
    };
    (0..values.len()).map(mean).collect()
}

/// A smooth curve that is nowhere above the values.
pub(crate) fn smoothed_below(values: &[f32], reach: usize) -> Vec<f32> {
    let least = |k: usize| values[around(k, reach, values.len())].iter().copied().fold(f32::MAX, f32::min);
    smoothed(&(0..values.len()).map(least).collect::<Vec<_>>(), reach)
}

/// A smooth curve that is nowhere below the values.
pub(crate) fn smoothed_above(values: &[f32], reach: usize) -> Vec<f32> {
    let negated: Vec<f32> = values.iter().map(|value| -value).collect();
    smoothed_below(&negated, reach).into_iter().map(|value| -value).collect()
}

/// A smooth curve that keeps the height of every peak and the depth of every trough, where a mean would flatten them.
pub(crate) fn envelope(values: &[f32], reach: usize) -> Vec<f32> {
    let peaks = smoothed_above(&values.iter().map(|value| value.max(0.0)).collect::<Vec<_>>(), reach);
    let troughs = smoothed_below(&values.iter().map(|value| value.min(0.0)).collect::<Vec<_>>(), reach);
    peaks.into_iter().zip(troughs).map(|(peak, trough)| peak + trough).collect()
}

/// [`smoothed`], along each axis.
pub(crate) fn smoothed_path(path: &[Vec3], reach: usize) -> Vec<Vec3> {
    let [x, y, z] = [0, 1, 2].map(|axis| smoothed(&path.iter().map(|at| at[axis]).collect::<Vec<_>>(), reach));
    (0..path.len()).map(|k| Vec3::new(x[k], y[k], z[k])).collect()
}

/// The stretches where the flags hold, with gaps shorter than `shortest` closed, and then stretches so short dropped.
pub(crate) fn runs(flags: impl Iterator<Item = bool>, shortest: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (k, _) in flags.enumerate().filter(|&(_, flag)| flag) {
        match runs.last_mut() {
            Some(run) if k - run.end < shortest.max(1) => run.end = k + 1,
            _ => runs.push(k..k + 1),
        }
    }
    runs.retain(|run| run.len() >= shortest);
    runs
}

/// Fills the samples outside the runs, fading from each run's nearest value to nothing over `fade` samples.
pub(crate) fn bridge(values: &mut [Vec3], runs: &[Range<usize>], fade: f32) {
    for gap in 0..=runs.len() {
        let before = gap.checked_sub(1).map(|run| runs[run].end - 1);
        let after = runs.get(gap).map(|run| run.start);
        let fade = before.zip(after).map_or(fade, |(before, after)| fade.min((after - before) as f32));
        for k in before.map_or(0, |before| before + 1)..after.unwrap_or(values.len()) {
            let share = |edge: usize| values[edge] * ease(1.0 - k.abs_diff(edge) as f32 / fade);
            values[k] = before.into_iter().chain(after).map(share).sum();
        }
    }
}

/// Smoothstep: from 0 at 0 to 1 at 1, level at both ends and beyond them.
pub(crate) fn ease(x: f32) -> f32 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}

fn around(k: usize, reach: usize, count: usize) -> Range<usize> {
    k.saturating_sub(reach)..(k + reach + 1).min(count)
}
