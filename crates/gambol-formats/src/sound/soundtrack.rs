//! The sound that goes with a run of frames, and writing it as WAV.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;

use crate::limits;
use crate::output::Output;

/// Left and right samples of 16 bits, from the time of a video's first frame to the end of its last.
#[derive(Clone, Default)]
pub struct Soundtrack(pub Vec<[i16; 2]>);

impl Soundtrack {
    /// Samples a second.
    pub const RATE: u32 = 48_000;
    pub(crate) const SAMPLE_BYTES: usize = 4;

    /// The samples that are heard while some frames show. Each end is rounded by itself, so ranges meet exactly.
    pub fn span(frames: Range<u64>, frame_rate: f64) -> Range<u64> {
        let sample = |frame: u64| (frame as f64 * f64::from(Self::RATE) / frame_rate).round() as u64;
        sample(frames.start)..sample(frames.end)
    }

    /// Refuses one that would last longer than memory is allowed for.
    pub fn check_length(seconds: f64) -> Result<(), Diagnostic> {
        if seconds > limits::SOUNDTRACK_SECONDS {
            let limit = limits::SOUNDTRACK_SECONDS;
            return Err(Diagnostic::error(format!("the sound would run to {seconds:.0} s, over the limit of {limit}")));
        }
        Ok(())
    }

    /// Adds samples whose full scale is 1.
    pub fn extend(&mut self, samples: &[[f32; 2]]) {
        self.0.extend(samples.iter().map(|sample| sample.map(|value| (value * 32768.0).round() as i16)));
    }

    /// Writes a whole WAV file, or nothing. `inputs` are the files that it must not replace.
    pub fn write(&self, path: &Path, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
        let mut output = Output::create(path, inputs)?;
        self.encode(&mut output).map_err(|error| output.failure(&error))?;
        output.commit()
    }

    pub(crate) fn encode(&self, to: &mut impl Write) -> io::Result<()> {
        let data_bytes = (self.0.len() * Self::SAMPLE_BYTES) as u32;
        let bytes_a_second = Self::RATE * Self::SAMPLE_BYTES as u32;
        // Integers in two channels; and after the rates, four bytes a block and 16 bits a sample.
        let format = [&[1, 0, 2, 0][..], &Self::RATE.to_le_bytes(), &bytes_a_second.to_le_bytes(), &[4, 0, 16, 0]];
        let chunks = [b"WAVEfmt ", &16_u32.to_le_bytes()[..], &format.concat(), b"data", &data_bytes.to_le_bytes()];
        let chunks = chunks.concat();
        to.write_all(&[b"RIFF", &(chunks.len() as u32 + data_bytes).to_le_bytes()[..], &chunks].concat())?;
        self.0.as_flattened().iter().try_for_each(|value| to.write_all(&value.to_le_bytes()))?;
        to.flush()
    }
}
