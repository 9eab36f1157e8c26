//! Sound files: reading recordings, and writing a soundtrack.

mod downmix;
mod ffmpeg;
mod framing;
mod soundtrack;
mod wav;

use std::fmt;
use std::path::Path;

use gambol_scene::Diagnostic;
pub use soundtrack::Soundtrack;

use crate::{Files, limits};

/// Samples a second that a recording may have.
const RATES: std::ops::RangeInclusive<u32> = 100..=768_000;

/// A recording, with at least one sample, and all of them finite.
#[derive(Clone)]
pub struct Recording {
    rate: u32,
    samples: Vec<[f32; 2]>,
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("rate", &self.rate).field("samples", &self.samples.len()).finish()
    }
}

impl Recording {
    /// The samples are left and right, with full scale at 1.
    pub fn new(rate: u32, samples: Vec<[f32; 2]>) -> Result<Self, Diagnostic> {
        if !RATES.contains(&rate) {
            let (least, most) = RATES.into_inner();
            return Err(Diagnostic::error(format!("the sample rate must be from {least} to {most}, but is {rate}")));
        }
        if samples.is_empty() {
            return Err(Diagnostic::error("the sound has no samples"));
        }
        let is_wild = |value: &f32| !(-limits::SOUND_PEAK..=limits::SOUND_PEAK).contains(value);
        if let Some(index) = samples.as_flattened().iter().position(is_wild) {
            let value = samples.as_flattened()[index];
            return Err(Diagnostic::error(format!("sample {} is {value:e}, where full scale is 1", index / 2)));
        }
        Ok(Self { rate, samples })
    }

    /// Reads a WAV file, or with ffmpeg a compressed one. Its contents say which it is, and its name does not.
    pub fn read(files: &mut Files, path: &Path) -> Result<Self, Diagnostic> {
        let bytes = files.read(path)?;
        let decoded = if wav::has_signature(&bytes) {
            wav::decode(&bytes).transpose().unwrap_or_else(|| ffmpeg::decode(path, "a compressed WAV file"))
        } else if let Some(kind) = ffmpeg::recognise(&bytes) {
            ffmpeg::decode(path, kind)
                .and_then(|recording| framing::check_whole(&bytes, &recording).map(|()| recording))
        } else {
            let cause = if bytes.is_empty() { "the file is empty" } else { "the file is in no known format of sound" };
            Err(Diagnostic::error(cause).with_help("use WAV; or, with ffmpeg, MP3, Ogg, FLAC, AIFF or M4A"))
        };
        decoded.map_err(|fault| fault.in_file(path))
    }

    pub fn rate(&self) -> u32 {
        self.rate
    }

    pub fn samples(&self) -> &[[f32; 2]] {
        &self.samples
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }
}

fn too_long() -> Diagnostic {
    Diagnostic::error(format!("the sound has more than the limit of {} samples", limits::SOUND_SAMPLES))
}
