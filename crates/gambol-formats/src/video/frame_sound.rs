//! The sound that is heard during a numbered frame, in a private PNG chunk, so that joining needs only the frames.
//!
//! The chunk holds a version byte, the frame rate as a double, and 16-bit stereo at 48 kHz, all big-endian.

use std::io::{self, BufReader, Read};
use std::path::Path;

use gambol_scene::Diagnostic;

use super::stamp::HEADER_BYTES;
use crate::sound::Soundtrack;

/// The cases of its letters make it ancillary, private, and safe for an editor to copy.
const CHUNK_TYPE: [u8; 4] = *b"gaSn";
const VERSION: u8 = 1;
const SIGNATURE: [u8; 8] = *b"\x89PNG\r\n\x1a\n";
const CHECKSUM_BYTES: usize = 4;

pub struct FrameSound {
    /// Frames a second in the render that it is from.
    pub frame_rate: f64,
    pub samples: Vec<[i16; 2]>,
}

impl FrameSound {
    /// Nothing if the file has none.
    pub fn read(path: &Path) -> Result<Option<Self>, Diagnostic> {
        // A file that is no whole PNG is reported when its picture is read.
        let Ok(Some(chunk)) = find_chunk(BufReader::new(crate::files::open(path)?)) else { return Ok(None) };
        let damaged = || Diagnostic::error("the sound in this frame is damaged").with_help("render the frame again");
        Self::parse(&chunk).map(Some).ok_or_else(|| damaged().in_file(path))
    }

    fn parse(chunk: &[u8]) -> Option<Self> {
        let (body, stored) = chunk.split_last_chunk::<CHECKSUM_BYTES>()?;
        let (rate, samples) = body.strip_prefix(&[VERSION])?.split_first_chunk()?;
        let (samples, []) = samples.as_chunks::<{ Soundtrack::SAMPLE_BYTES }>() else { return None };
        let samples = samples.iter().map(|&[a, b, c, d]| [[a, b], [c, d]].map(i16::from_be_bytes)).collect();
        (*stored == checksum(body)).then_some(Self { frame_rate: f64::from_be_bytes(*rate), samples })
    }

    pub(super) fn insert_into(&self, png: &mut Vec<u8>) {
        let mut body = vec![VERSION];
        body.extend(self.frame_rate.to_be_bytes());
        body.extend(self.samples.as_flattened().iter().flat_map(|value| value.to_be_bytes()));
        let chunk = [&(body.len() as u32).to_be_bytes()[..], &CHUNK_TYPE, &body, &checksum(&body)].concat();
        png.splice(HEADER_BYTES..HEADER_BYTES, chunk);
    }
}

fn checksum(body: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut crc = flate2::Crc::new();
    crc.update(&CHUNK_TYPE);
    crc.update(body);
    crc.sum().to_be_bytes()
}

/// The chunk's body and checksum. An editor must keep it before the pixels, so those are never read.
fn find_chunk(mut file: BufReader<std::fs::File>) -> io::Result<Option<Vec<u8>>> {
    let mut header = [0; 8];
    file.read_exact(&mut header)?;
    if header != SIGNATURE {
        return Ok(None);
    }
    loop {
        file.read_exact(&mut header)?;
        let [a, b, c, d, kind @ ..] = header;
        let length = u64::from(u32::from_be_bytes([a, b, c, d])) + CHECKSUM_BYTES as u64;
        match &kind {
            b"IDAT" => return Ok(None),
            &CHUNK_TYPE => {
                let mut chunk = Vec::new();
                file.take(length).read_to_end(&mut chunk)?;
                return Ok(Some(chunk));
            }
            _ => file.seek_relative(length as i64)?,
        }
    }
}
