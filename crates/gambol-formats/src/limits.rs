//! How much a file may ask for. Each limit is checked before the memory is taken; docs/formats.md lists them.

use std::cell::Cell;

use gambol_scene::Diagnostic;

/// Bytes in one file.
pub const FILE_BYTES: u64 = 1 << 30;
/// Bytes of vertices, indices and keys that one model may unpack to.
pub const DECODED_BYTES: u64 = 1 << 30;
/// Nodes in one file.
pub const NODES: usize = 4_000_000;
/// Pixels along one side of a picture.
pub const PICTURE_SIDE: u32 = 16_384;
/// Pixels in all the textures of one model.
pub const PIXELS: u64 = 3 << 27;
/// Frames in a video that is read: over nine hours at 30 a second.
pub const VIDEO_FRAMES: u64 = 1_000_000;
/// Bytes of networks in a pose model's package.
pub const POSE_MODEL_BYTES: u64 = 1 << 28;
/// Samples in a recording of sound: 46 minutes at 48 kHz.
pub const SOUND_SAMPLES: usize = 1 << 27;
/// The size of one sample, where full scale is 1. Floats may overshoot, but 60 dB more is damage or a wrong scale.
pub const SOUND_PEAK: f32 = 1000.0;
/// Seconds in a soundtrack, which is held in memory.
pub const SOUNDTRACK_SECONDS: f64 = 7200.0;
/// Seconds in a clip.
pub const CLIP_SECONDS: f64 = 1e6;

/// Counts what a model unpacks to, so that a small file cannot claim all memory.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    spent: Cell<u64>,
}

impl Budget {
    /// Accounts for `count` items of `size` bytes, before they are allocated.
    pub fn spend(&self, count: usize, size: usize) -> Result<(), Diagnostic> {
        self.spent.set(self.spent.get().saturating_add((count as u64).saturating_mul(size as u64)));
        if self.spent.get() > DECODED_BYTES {
            let limit = DECODED_BYTES >> 20;
            return Err(Diagnostic::error(format!("the model unpacks to more than the limit of {limit} MiB")));
        }
        Ok(())
    }
}
