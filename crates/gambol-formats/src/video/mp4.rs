//! An MP4 file with an H.264 track, and perhaps an AAC one, written as the frames arrive.
//!
//! The muxing libraries hold every frame in memory until the end. Here the number of frames is known
//! beforehand, so room is left for the index at the front, where web players need it.

use std::io::{Seek, SeekFrom, Write};

use gambol_scene::Diagnostic;

use super::{Reel, aac, fraction};
use crate::output::Output;
use crate::sound::Soundtrack;

const SEQUENCE_PARAMETERS: u8 = 7;
const PICTURE_PARAMETERS: u8 = 8;
/// The size of the header of the media's box, with a 64-bit length.
const MEDIA_HEADER: u64 = 16;
const UNIT_MATRIX: [u32; 9] = [1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30];
/// Room for the boxes of one track, apart from its tables.
const TRACK_BYTES: u64 = 1024;
/// What a chunk takes in the index: its offset, and its run of samples.
const CHUNK_BYTES: u64 = 8 + 12;
/// Sound goes between the pictures this many packets at a time, about half a second, so a download plays as it comes.
const PACKETS_A_CHUNK: usize = 24;

pub struct Muxer {
    output: Output,
    reel: Reel,
    /// Where the media's box starts.
    reserved: u64,
    /// Where the next sample goes.
    position: u64,
    sequence_parameters: Vec<u8>,
    picture_parameters: Vec<u8>,
    pictures: Samples,
    /// Counted from 1.
    key_frames: Vec<u32>,
    /// Empty for a silent video.
    packets: Vec<Vec<u8>>,
    /// Samples at their start that are not played.
    priming: u64,
    sound: Samples,
}

/// Where the samples of a track are, which are its frames or its packets. A chunk is a run of them with no gap.
#[derive(Default)]
struct Samples {
    sizes: Vec<u32>,
    /// The offset of each, and how many samples it has.
    chunks: Vec<(u64, u32)>,
    end: u64,
}

impl Samples {
    /// Notes one that was written at `position`, and moves that past it.
    fn add(&mut self, position: &mut u64, size: u32) {
        match self.chunks.last_mut() {
            Some((_, count)) if self.end == *position => *count += 1,
            _ => self.chunks.push((*position, 1)),
        }
        self.sizes.push(size);
        *position += u64::from(size);
        self.end = *position;
    }

    fn tables(&self) -> Vec<u8> {
        let count = self.chunks.len() as u32;
        let runs: Vec<u32> = self.chunks.iter().zip(1..).flat_map(|(chunk, number)| [number, chunk.1, 1]).collect();
        let offsets: Vec<u8> = self.chunks.iter().flat_map(|chunk| chunk.0.to_be_bytes()).collect();
        [
            boxed(b"stsc", &[&words(&[0, count]), &words(&runs)]),
            boxed(b"stsz", &[&words(&[0, 0, self.sizes.len() as u32]), &words(&self.sizes)]),
            boxed(b"co64", &[&words(&[0, count]), &offsets]),
        ]
        .concat()
    }
}

impl Muxer {
    pub fn new(mut output: Output, reel: &Reel, sound: Option<Soundtrack>) -> Result<Self, Diagnostic> {
        let track = sound.as_ref().map(aac::encode).transpose().map_err(|error| output.failure(&error))?;
        let aac::Track { packets, priming } = track.unwrap_or_default();
        // Each frame has a size, and may be a key frame.
        let mut reserved = TRACK_BYTES + 8 * reel.count();
        if !packets.is_empty() {
            // Each chunk of sound also starts a chunk of pictures.
            let chunks = 2 * packets.len().div_ceil(PACKETS_A_CHUNK) as u64;
            reserved += TRACK_BYTES + 4 * packets.len() as u64 + CHUNK_BYTES * chunks;
        }
        let position = reserved + MEDIA_HEADER;
        output.seek(SeekFrom::Start(position)).map_err(|error| output.failure(&error))?;
        Ok(Self {
            output,
            reel: reel.clone(),
            reserved,
            position,
            sequence_parameters: Vec::new(),
            picture_parameters: Vec::new(),
            pictures: Samples::default(),
            key_frames: Vec::new(),
            packets,
            priming,
            sound: Samples::default(),
        })
    }

    pub fn failure(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        self.output.failure(cause)
    }

    /// Appends one frame's NAL units, without their start codes.
    pub fn push(&mut self, units: &[Vec<u8>], is_key: bool) -> Result<(), Diagnostic> {
        let frame = self.pictures.sizes.len();
        self.write_sound_until((frame + 1) as f64 / self.reel.rate)?;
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
            return Err(self.failure(&format!("the encoder dropped frame {frame}")));
        }
        self.pictures.add(&mut self.position, size);
        self.key_frames.extend(is_key.then_some(frame as u32 + 1));
        Ok(())
    }

    /// Appends the chunks of sound that start before a time in seconds.
    fn write_sound_until(&mut self, time: f64) -> Result<(), Diagnostic> {
        let due = time * f64::from(Soundtrack::RATE) / f64::from(aac::PACKET_SAMPLES);
        let end = ((due / PACKETS_A_CHUNK as f64).ceil() as usize).saturating_mul(PACKETS_A_CHUNK);
        for packet in self.packets.iter().take(end).skip(self.sound.sizes.len()) {
            self.output.write_all(packet).map_err(|error| self.output.failure(&error))?;
            self.sound.add(&mut self.position, packet.len() as u32);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Diagnostic> {
        self.write_sound_until(f64::INFINITY)?;
        let mut front = [boxed(b"ftyp", &[b"isom", &words(&[512]), b"isomiso2avc1mp41"]), self.movie()].concat();
        front.extend(boxed(b"free", &[&vec![0; self.reserved as usize - front.len() - 8]]));
        let media_size = self.position - self.reserved;
        front.extend([&words(&[1])[..], b"mdat", &media_size.to_be_bytes()].concat());
        self.output
            .rewind()
            .and_then(|()| self.output.write_all(&front))
            .map_err(|error| self.output.failure(&error))?;
        self.output.commit()
    }

    /// Version 1 of each header, whose times have 64 bits. The movie counts time in the pictures' ticks.
    fn movie(&self) -> Vec<u8> {
        let (ticks_a_second, ticks_a_frame) = fraction(self.reel.rate, 90_000);
        let duration = self.pictures.sizes.len() as u64 * u64::from(ticks_a_frame);
        let timing = timing(ticks_a_second, duration);
        let mut tracks = vec![self.picture_track(&timing, duration, ticks_a_frame)];
        tracks.extend((!self.packets.is_empty()).then(|| self.sound_track(duration)));
        let next_track = words(&[tracks.len() as u32 + 1]);
        let header =
            boxed(b"mvhd", &[&timing, &words(&[1 << 16, 1 << 24, 0, 0]), &words(&UNIT_MATRIX), &[0; 24], &next_track]);
        boxed(b"moov", &[&header, &tracks.concat()])
    }

    fn picture_track(&self, timing: &[u8], duration: u64, ticks_a_frame: u32) -> Vec<u8> {
        let tables = [
            boxed(b"stsd", &[&words(&[0, 1]), &self.picture_description()]),
            boxed(b"stts", &[&words(&[0, 1, self.pictures.sizes.len() as u32, ticks_a_frame])]),
            boxed(b"stss", &[&words(&[0, self.key_frames.len() as u32]), &words(&self.key_frames)]),
            self.pictures.tables(),
        ];
        let header = track_header(1, duration, 0, [self.reel.width as u32, self.reel.height as u32]);
        let media = media(timing, b"vide", &boxed(b"vmhd", &[&words(&[1, 0, 0])]), &tables.concat());
        boxed(b"trak", &[&header, &media])
    }

    fn sound_track(&self, duration: u64) -> Vec<u8> {
        let count = self.packets.len() as u32;
        let tables = [
            boxed(b"stsd", &[&words(&[0, 1]), &sound_description()]),
            boxed(b"stts", &[&words(&[0, 1, count, aac::PACKET_SAMPLES])]),
            self.sound.tables(),
            // Every packet needs the one before it: a roll distance of -1. Without this, Apple's players assume a
            // priming of their own.
            boxed(b"sgpd", &[&words(&[1 << 24]), b"roll", &words(&[2, 1]), &(-1_i16).to_be_bytes()]),
            boxed(b"sbgp", &[&words(&[0]), b"roll", &words(&[1, count, 1])]),
        ];
        // The edit list skips the priming and ends with the pictures, which keeps the two in step to the sample.
        let skipped = self.priming.to_be_bytes();
        let edit = boxed(b"elst", &[&words(&[1 << 24, 1]), &duration.to_be_bytes(), &skipped, &words(&[1 << 16])]);
        let timing = timing(Soundtrack::RATE, u64::from(count) * u64::from(aac::PACKET_SAMPLES));
        let media = media(&timing, b"soun", &boxed(b"smhd", &[&[0; 8]]), &tables.concat());
        boxed(b"trak", &[&track_header(2, duration, 1, [0; 2]), &boxed(b"edts", &[&edit]), &media])
    }

    fn picture_description(&self) -> Vec<u8> {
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

fn sound_description() -> Vec<u8> {
    // MPEG-4's descriptors nest as boxes do, but with a byte for the tag and one for the length.
    let descriptor = |tag: u8, parts: &[&[u8]]| [&[tag, parts.concat().len() as u8], &parts.concat()[..]].concat();
    // MPEG-4 audio, in an audio stream, with a buffer for the largest stereo packet; then the peak and mean rates.
    let rates = words(&[aac::BITS_A_SECOND; 2]);
    let decoder = descriptor(4, &[&[0x40, 0x15, 0, 6, 0], &rates, &descriptor(5, &[&aac::configuration()])]);
    let stream = descriptor(3, &[&[0; 3], &decoder, &descriptor(6, &[&[2]])]);
    // Two channels of 16 bits.
    let fields = words(&[0, 1, 0, 0, 2 << 16 | 16, 0, Soundtrack::RATE << 16]);
    boxed(b"mp4a", &[&fields, &boxed(b"esds", &[&[0; 4], &stream])])
}

/// How the headers of a movie and of a track's media both start.
fn timing(ticks_a_second: u32, duration: u64) -> Vec<u8> {
    [&words(&[1 << 24, 0, 0, 0, 0, ticks_a_second])[..], &duration.to_be_bytes()].concat()
}

/// `volume` is 1 for sound and 0 for pictures.
fn track_header(number: u32, duration: u64, volume: u32, size: [u32; 2]) -> Vec<u8> {
    let start = words(&[1 << 24 | 3, 0, 0, 0, 0, number, 0]);
    let size = words(&size.map(|side| side << 16));
    boxed(b"tkhd", &[&start, &duration.to_be_bytes(), &words(&[0, 0, 0, volume << 24]), &words(&UNIT_MATRIX), &size])
}

fn media(timing: &[u8], handler: &[u8; 4], header: &[u8], tables: &[u8]) -> Vec<u8> {
    let in_this_file = boxed(b"dinf", &[&boxed(b"dref", &[&words(&[0, 1]), &boxed(b"url ", &[&words(&[1])])])]);
    let parts = [
        // The language is "und".
        boxed(b"mdhd", &[timing, &words(&[0x55c4 << 16])]),
        boxed(b"hdlr", &[&[0; 8], handler, &[0; 13]]),
        boxed(b"minf", &[header, &in_this_file, &boxed(b"stbl", &[tables])]),
    ];
    boxed(b"mdia", &[&parts.concat()])
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn boxed(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&words(&[8 + body.len() as u32])[..], kind, &body].concat()
}
