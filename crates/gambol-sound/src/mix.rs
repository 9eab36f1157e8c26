//! The sum of all sources at the listener, a block at a time.

use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use crate::propagation::Arrival;
use crate::{BLOCK, BLOCK_SECONDS, Listener, Source, Stereo, limiter};

/// Blocks that one task mixes.
const CHUNK: usize = 48;
/// Doppler factors that are played as such. Past them, as in the shock of a supersonic source, sound is spliced.
const DOPPLER_FACTORS: RangeInclusive<f64> = 0.125..=8.0;
const SILENT: Stereo = [0.0; 2];

pub struct Mix {
    /// Within full scale, which is 1.
    pub samples: Vec<Stereo>,
    /// The largest value before the limiter.
    pub peak: f32,
}

/// What the listener hears in a range of samples.
pub fn mix(sources: &[Source<'_>], listener: &Listener, range: Range<u64>) -> Mix {
    let first_block = (range.start / BLOCK as u64) as i64 - limiter::MARGIN as i64;
    let end_block = range.end.div_ceil(BLOCK as u64) as i64 + limiter::MARGIN as i64;
    let mut blocks = vec![[SILENT; BLOCK]; (end_block - first_block) as usize];
    blocks.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, blocks)| {
        for source in sources.iter().filter(|source| !source.voices.is_empty()) {
            add(source, listener, first_block + (chunk * CHUNK) as i64, blocks);
        }
    });
    let skipped = (range.start as i64 - first_block * BLOCK as i64) as usize;
    let wanted = skipped..skipped + (range.end - range.start) as usize;
    let peak = limiter::peak(&blocks.as_flattened()[wanted.clone()]);
    limiter::limit(&mut blocks);
    Mix { samples: blocks.as_flattened()[wanted].to_vec(), peak }
}

fn add(source: &Source<'_>, listener: &Listener, first_block: i64, blocks: &mut [[Stereo; BLOCK]]) {
    let arrival = |block: i64| {
        let time = block as f64 * BLOCK_SECONDS;
        match &source.emitter {
            Some(emitter) => listener.hear(emitter, time),
            None => Some(Arrival { emitted: time, gains: [1.0; 2], stretches: [0; 2] }),
        }
    };
    let mut start = arrival(first_block);
    for (block, next) in blocks.iter_mut().zip(first_block + 1..) {
        let end = arrival(next);
        match (start, end) {
            (Some(start), Some(end)) if is_continuous(&start, &end) => {
                source.play([start.emitted, end.emitted], [start.gains, end.gains], block);
            }
            // A crossfade, in which both sides keep their own pitch.
            _ => {
                if let Some(Arrival { emitted, gains, .. }) = start {
                    source.play([emitted, emitted + BLOCK_SECONDS], [gains, SILENT], block);
                }
                if let Some(Arrival { emitted, gains, .. }) = end {
                    source.play([emitted - BLOCK_SECONDS, emitted], [SILENT, gains], block);
                }
            }
        }
        start = end;
    }
}

fn is_continuous(start: &Arrival, end: &Arrival) -> bool {
    start.stretches == end.stretches && DOPPLER_FACTORS.contains(&((end.emitted - start.emitted) / BLOCK_SECONDS))
}
