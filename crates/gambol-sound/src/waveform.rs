//! What a source plays, read at any position and speed without aliasing.
//!
//! Recordings are read by band-limited interpolation: a windowed sinc from a table, stretched when they are sped up.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use crate::{SAMPLE_RATE, Stereo};

/// Of the sinc, on each side.
const ZERO_CROSSINGS: usize = 16;
const ENTRIES_A_CROSSING: usize = 512;
/// The sinc is widened by no more than this, which bounds the work for a sample. Faster playing may alias.
const MOST_STRETCH: f64 = 16.0;

/// One wing of the sinc, under a Blackman window, with zeros after its end.
static SINC: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let entry = |index: usize| {
        let angle = PI * index as f64 / ENTRIES_A_CROSSING as f64;
        let along = angle / ZERO_CROSSINGS as f64;
        let window = 0.42 + 0.5 * libm::cos(along) + 0.08 * libm::cos(2.0 * along);
        if index == 0 { 1.0 } else { (window * libm::sin(angle) / angle) as f32 }
    };
    (0..ZERO_CROSSINGS * ENTRIES_A_CROSSING).map(entry).chain([0.0; 3]).collect()
});

#[derive(Clone, Copy)]
pub enum Waveform<'a> {
    Sine {
        hertz: f64,
    },
    /// It has at least one sample.
    Recording {
        samples: &'a [Stereo],
        rate: f64,
        is_looped: bool,
    },
}

impl Waveform<'_> {
    /// Whether nothing is left of it, so many of its own seconds from its start.
    pub(crate) fn is_over(&self, position: f64) -> bool {
        matches!(*self, Self::Recording { samples, rate, is_looped: false } if position * rate > samples.len() as f64)
    }

    /// Its value so many of its own seconds from its start, when those pass at `speed` times the listener's.
    pub(crate) fn at(&self, position: f64, speed: f64) -> Stereo {
        match *self {
            Self::Sine { hertz } if hertz * speed >= SAMPLE_RATE / 2.0 => [0.0; 2],
            Self::Sine { hertz } => [libm::sinf((TAU * (hertz * position).fract()) as f32); 2],
            Self::Recording { samples, rate, is_looped } => {
                interpolate(samples, is_looped, position * rate, (speed * rate / SAMPLE_RATE).clamp(1.0, MOST_STRETCH))
            }
        }
    }
}

/// Stretching the sinc lowers its cutoff from the recording's Nyquist frequency to the output's.
fn interpolate(samples: &[Stereo], is_looped: bool, position: f64, stretch: f64) -> Stereo {
    let sinc = &**SINC;
    let count = samples.len() as i64;
    let reach = ZERO_CROSSINGS as f64 * stretch;
    let mut first = (position - reach).ceil() as i64;
    let mut last = (position + reach).floor() as i64;
    if !is_looped {
        first = first.max(0);
        last = last.min(count - 1);
    }
    let entries_a_sample = ENTRIES_A_CROSSING as f64 / stretch;
    let mut index = first.rem_euclid(count) as usize;
    let mut sum = [0.0; 2];
    for tap in first..=last {
        let place = (tap as f64 - position).abs() * entries_a_sample;
        let entry = place as usize;
        let weight = sinc[entry] + (sinc[entry + 1] - sinc[entry]) * (place - entry as f64) as f32;
        sum[0] += weight * samples[index][0];
        sum[1] += weight * samples[index][1];
        index = if index + 1 == samples.len() { 0 } else { index + 1 };
    }
    sum.map(|value| value / stretch as f32)
}
