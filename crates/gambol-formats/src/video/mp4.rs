//! An MP4 file with one H.264 track, written as the frames arrive.
//!
//! The muxing libraries hold every frame in memory until the end. Here the number of frames is known
//! beforehand, so room is left for the index at the front, where web players need it.

use std::io::{Seek, SeekFrom, Write};

use gambol_scene::Diagnostic;

use super::{Reel, fraction};
use crate::output::Output;

const SEQUENCE_PARAMETERS: u8 = 7;
const PICTURE_PARAMETERS: u8 = 8;
/// The size of the header of the media's box, with a 64-bit length.
const MEDIA_HEADER: u64 = 16;
const UNIT_MATRIX: [u32; 9] = [1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30];

pub struct Muxer {
    output: Output,
    reel: Reel,
    /// Where the media's box starts.
    reserved: u64,
    sequence_parameters: Vec<u8>,
    picture_parameters: Vec<u8>,
    sizes: Vec<u32>,
    /// Counted from 1.
    key_frames: Vec<u32>,
}

impl Muxer {
    pub fn new(mut output: Output, reel: &Reel) -> Result<Self, Diagnostic> {
        // Each frame has a size, and may be a key frame.
        let reserved = 1024 + 8 * reel.count();
        output.seek(SeekFrom::Start(reserved + MEDIA_HEADER)).map_err(|error| output.failure(&error))?;
        let (sequence_parameters, picture_parameters, sizes, key_frames) = Default::default();
        Ok(Self { output, reel: reel.clone(), reserved, sequence_parameters, picture_parameters, sizes, key_frames })
    }

    pub fn failure(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        self.output.failure(cause)
    }

    /// Appends one frame's NAL units, without their start codes.
    pub fn push(&mut self, units: &[Vec<u8>], is_key: bool) -> Result<(), Diagnostic> {
        let mut size = 0;
        for unit in units {
            match unit.first().map(|header| header & 31) {
                Some(SEQUENCE_PARAMETERS) => self.sequence_parameters.clone_from(unit),
                Some(PICTURE_PARAMETERS) => self.picture_parameters.clone_from(unit),
                _ => {
                    let written =
                        self.output.write_all(&words(&[unit.len() as u32])).and_then(|()| self.output.write_all(unit));
                    written.map_err(|error| self.output.failure(&error))?;
                    size += 4 + unit.len() as u32;
                }
            }
        }
        if size == 0 || self.sequence_parameters.len() < 4 {
            return Err(self.failure(&format!("the encoder dropped frame {}", self.sizes.len())));
        }
        self.sizes.push(size);
        self.key_frames.extend(is_key.then_some(self.sizes.len() as u32));
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Diagnostic> {
        let mut front = [boxed(b"ftyp", &[b"isom", &words(&[512]), b"isomiso2avc1mp41"]), self.movie()].concat();
        front.extend(boxed(b"free", &[&vec![0; self.reserved as usize - front.len() - 8]]));
        let media_size = MEDIA_HEADER + self.sizes.iter().map(|&size| u64::from(size)).sum::<u64>();
        front.extend([&words(&[1])[..], b"mdat", &media_size.to_be_bytes()].concat());
        self.output
            .rewind()
            .and_then(|()| self.output.write_all(&front))
            .map_err(|error| self.output.failure(&error))?;
        self.output.commit()
    }

    /// Version 1 of each header, whose times have 64 bits.
    fn movie(&self) -> Vec<u8> {
        let (ticks_a_second, ticks_a_frame) = fraction(self.reel.rate, 90_000);
        let count = self.sizes.len() as u32;
        let width = self.reel.width as u32;
        let height = self.reel.height as u32;
        let duration = (u64::from(count) * u64::from(ticks_a_frame)).to_be_bytes();
        let (timing, matrix) = (words(&[1 << 24, 0, 0, 0, 0, ticks_a_second]), words(&UNIT_MATRIX));
        let samples = [
            boxed(b"stsd", &[&words(&[0, 1]), &self.description()]),
            boxed(b"stts", &[&words(&[0, 1, count, ticks_a_frame])]),
            boxed(b"stss", &[&words(&[0, self.key_frames.len() as u32]), &words(&self.key_frames)]),
            boxed(b"stsc", &[&words(&[0, 1, 1, count, 1])]),
            boxed(b"stsz", &[&words(&[0, 0, count]), &words(&self.sizes)]),
            boxed(b"co64", &[&words(&[0, 1]), &(self.reserved + MEDIA_HEADER).to_be_bytes()]),
        ];
        let information = [
            boxed(b"vmhd", &[&words(&[1, 0, 0])]),
            boxed(b"dinf", &[&boxed(b"dref", &[&words(&[0, 1]), &boxed(b"url ", &[&words(&[1])])])]),
            boxed(b"stbl", &[&samples.concat()]),
        ];
        let media = [
            // The language is "und".
            boxed(b"mdhd", &[&timing, &duration, &words(&[0x55c4 << 16])]),
            boxed(b"hdlr", &[&[0; 8], b"vide", &[0; 13]]),
            boxed(b"minf", &[&information.concat()]),
        ];
        let size = words(&[width << 16, height << 16]);
        let track_header =
            boxed(b"tkhd", &[&words(&[1 << 24 | 3, 0, 0, 0, 0, 1, 0]), &duration, &[0; 16], &matrix, &size]);
        let header =
            boxed(b"mvhd", &[&timing, &duration, &words(&[1 << 16, 1 << 24, 0, 0]), &matrix, &[0; 24], &words(&[2])]);
        boxed(b"moov", &[&header, &boxed(b"trak", &[&track_header, &boxed(b"mdia", &[&media.concat()])])])
    }

    fn description(&self) -> Vec<u8> {
        let counted = |set: &[u8]| [&(set.len() as u16).to_be_bytes(), set].concat();
        let sequence = &self.sequence_parameters;
        let picture = &self.picture_parameters;
        // Version, profile and level; then four-byte lengths, and one set of each kind of parameter.
        let setup =
            boxed(b"avcC", &[&[1], &sequence[1..4], &[0xff, 0xe1], &counted(sequence), &[1], &counted(picture)]);
        // BT.709 primaries, the sRGB curve, the BT.601 matrix and limited range, as in the stream.
        let color = boxed(b"colr", &[b"nclx", &[0, 1, 0, 13, 0, 6, 0]]);
        let size = (self.reel.width << 16 | self.reel.height) as u32;
        let fields = words(&[0, 1, 0, 0, 0, 0, size, 72 << 16, 72 << 16, 0]);
        boxed(b"avc1", &[&fields, &[0, 1], &[0; 32], &[0, 24, 0xff, 0xff], &setup, &color])
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn boxed(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&words(&[8 + body.len() as u32])[..], kind, &body].concat()
}
