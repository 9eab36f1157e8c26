//! A look-ahead limiter, which turns down what would clip and leaves all else exactly as it is.
//!
//! The gain is a moving average of a moving minimum of what each block needs. Unlike the usual attack and release,
//! that forgets all beyond a fixed window, so parts that are mixed apart meet without a seam.

use crate::{BLOCK, Stereo};

/// Blocks on each side in either window: 25 ms, which is longer than a period of any audible tone's peaks.
const WINDOW: usize = 12;
/// The blocks at each end that are only read.
pub(crate) const MARGIN: usize = 2 * WINDOW;

pub(crate) fn peak(samples: &[Stereo]) -> f32 {
    samples.as_flattened().iter().fold(0.0, |peak, value| peak.max(value.abs()))
}

/// Brings all but the blocks of the margins within full scale.
pub(crate) fn limit(blocks: &mut [[Stereo; BLOCK]]) {
    let needs: Vec<f32> = blocks.iter().map(|block| 1.0 / peak(block).max(1.0)).collect();
    let least: Vec<f32> = needs.windows(2 * WINDOW + 1).map(|near| near.iter().copied().fold(1.0, f32::min)).collect();
    // One for each boundary. Every minimum in its average covers the blocks on both sides, so it is enough for both.
    let gains: Vec<f32> = least.windows(2 * WINDOW).map(|near| near.iter().sum::<f32>() / near.len() as f32).collect();
    for (block, ends) in blocks[MARGIN..].iter_mut().zip(gains.windows(2)) {
        for (index, sample) in block.iter_mut().enumerate() {
            let gain = ends[0] + (ends[1] - ends[0]) * index as f32 / BLOCK as f32;
            *sample = sample.map(|value| value * gain);
        }
    }
}
