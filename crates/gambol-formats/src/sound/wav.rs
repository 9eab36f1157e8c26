//! Reading WAV: integers, floats, A-law and µ-law, in RIFF, its big-endian twin RIFX, and RF64.
//!
//! Programs that write to a pipe, or that crash, leave the lengths in the header unset, so those are trusted only where
//! they say something. A file that ends before a length that it does state has been cut short, and is refused.

use gambol_scene::Diagnostic;

use super::{Recording, downmix, too_long};
use crate::limits;

const INTEGERS: u64 = 1;
const FLOATS: u64 = 3;
const A_LAW: u64 = 6;
const MU_LAW: u64 = 7;
/// The true format follows, at the start of a GUID.
const EXTENSIBLE: u64 = 0xfffe;
/// Microsoft's and IMA's ADPCM, GSM, and MPEG audio, which ffmpeg decodes.
const COMPRESSED: [u64; 5] = [0x02, 0x11, 0x31, 0x50, 0x55];
/// A length from this up stands for "unknown": each writer has its own, near 2 or 4 GiB.
const UNKNOWN_LENGTH: usize = 0x7fff_0000;
const CHUNK_HEADER: usize = 8;
const FILE_HEADER: usize = 12;

type Outcome<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy)]
struct ByteOrder {
    is_big_endian: bool,
}

impl ByteOrder {
    fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }
}

/// What the `fmt ` chunk says.
struct Layout {
    format: u64,
    channels: usize,
    rate: u32,
    bytes_a_second: u64,
    block_bytes: usize,
    bits: usize,
    channel_mask: u32,
}

pub(super) fn has_signature(bytes: &[u8]) -> bool {
    [b"RIFF", b"RIFX", b"RF64", b"BW64"].iter().any(|&signature| bytes.starts_with(signature))
        && bytes.get(8..FILE_HEADER).is_none_or(|form| form == b"WAVE")
}

/// Nothing if the samples are compressed.
pub(super) fn decode(bytes: &[u8]) -> Outcome<Option<Recording>> {
    let order = ByteOrder { is_big_endian: bytes.starts_with(b"RIFX") };
    let (layout, data) = chunks(bytes, order)?;
    if COMPRESSED.contains(&layout.format) {
        return Ok(None);
    }
    let width = layout.sample_bytes()?;
    let sample: fn(u64, usize) -> f32 = match (layout.format, width) {
        // Only 8-bit samples are unsigned.
        (INTEGERS, 1) => |bits, _| (bits as f32 - 128.0) / 128.0,
        // ALSA keeps 24 bits in the bottom three of four bytes, which shows as a lowest byte that is not padding.
        (INTEGERS, 4) if layout.bits == 24 && data.chunks_exact(4).any(|bytes| order.number(bytes) & 0xff != 0) => {
            |bits, _| (bits << 40) as i64 as f32 / -(i64::MIN as f32)
        }
        // Otherwise samples fill their bytes from the top, so the width alone gives the scale.
        (INTEGERS, 2..=8) => |bits, width| (bits << (64 - 8 * width)) as i64 as f32 / -(i64::MIN as f32),
        (FLOATS, 4) => |bits, _| f32::from_bits(bits as u32),
        (FLOATS, 8) => |bits, _| f64::from_bits(bits) as f32,
        (A_LAW, 1) => |bits, _| expand_a_law(bits as u8),
        (MU_LAW, 1) => |bits, _| expand_mu_law(bits as u8),
        (format, _) => {
            let cause = format!("the WAV format {format:#x} with {}-bit samples cannot be read", layout.bits);
            return Err(Diagnostic::error(cause).with_help("save it as 16-bit PCM"));
        }
    };
    let blocks = data.chunks_exact(width * layout.channels);
    if blocks.len() > limits::SOUND_SAMPLES {
        return Err(too_long());
    }
    let weights = downmix::weights(layout.channels, layout.channel_mask);
    let stereo = |block: &[u8]| {
        let values = block.chunks_exact(width).map(|bytes| sample(order.number(bytes), width));
        values.zip(&weights).fold([0.0; 2], |sum, (value, weight)| [0, 1].map(|side| sum[side] + value * weight[side]))
    };
    Recording::new(layout.rate, blocks.map(stereo).collect()).map(Some)
}

/// The format and the bytes of the samples. All other chunks are skipped.
fn chunks(bytes: &[u8], order: ByteOrder) -> Outcome<(Layout, &[u8])> {
    let mut layout = None;
    let mut data = None;
    let mut long_length = None;
    let mut at = FILE_HEADER;
    while (layout.is_none() || data.is_none())
        && let Some((header, rest)) = bytes.get(at..).and_then(<[u8]>::split_first_chunk::<CHUNK_HEADER>)
    {
        let (name, length) = header.split_at(4);
        let mut length = order.number(length) as usize;
        if name == b"data" && (length >= UNKNOWN_LENGTH || length == 0 && !starts_with_chunk(rest, order)) {
            length = long_length.filter(|&length| length > 0).unwrap_or(rest.len());
        }
        let Some(body) = rest.get(..length) else {
            let name = name.escape_ascii();
            let cause = format!("the file is cut short: its \"{name}\" chunk has {} of {length} bytes", rest.len());
            return Err(Diagnostic::error(cause));
        };
        match name {
            b"fmt " => layout = Some(Layout::read(body, order)?),
            b"data" => data = Some(body),
            // RF64's own lengths: of the file, and then of the samples.
            b"ds64" => long_length = body.get(8..16).map(|length| order.number(length) as usize),
            _ => {}
        }
        // A chunk of odd length is followed by a byte of padding, which some writers forget.
        let is_padded = length % 2 == 1 && !starts_with_chunk(&rest[length..], order);
        at += CHUNK_HEADER + length + usize::from(is_padded);
    }
    let lacks = |name: &str| Diagnostic::error(format!("the file is damaged or cut short: it has no \"{name}\" chunk"));
    Ok((layout.ok_or_else(|| lacks("fmt "))?, data.ok_or_else(|| lacks("data"))?))
}

/// Whether bytes start with a name, and a length that fits them.
fn starts_with_chunk(bytes: &[u8], order: ByteOrder) -> bool {
    bytes.split_first_chunk::<CHUNK_HEADER>().is_some_and(|(header, rest)| {
        let (name, length) = header.split_at(4);
        name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b' ')
            && order.number(length) <= rest.len() as u64
    })
}

impl Layout {
    fn read(body: &[u8], order: ByteOrder) -> Outcome<Self> {
        let field = |at: usize, length: usize| {
            let short = || Diagnostic::error(format!("the file is damaged: its format has only {} bytes", body.len()));
            body.get(at..at + length).map(|bytes| order.number(bytes)).ok_or_else(short)
        };
        let is_extensible = field(0, 2)? == EXTENSIBLE;
        Ok(Self {
            format: if is_extensible { field(24, 4)? } else { field(0, 2)? },
            channels: field(2, 2)? as usize,
            rate: field(4, 4)? as u32,
            bytes_a_second: field(8, 4)?,
            block_bytes: field(12, 2)? as usize,
            bits: field(14, 2)? as usize,
            channel_mask: if is_extensible { field(20, 4)? as u32 } else { 0 },
        })
    }

    /// The header says this three times over. Writers get one of them wrong, so two that agree are believed.
    fn sample_bytes(&self) -> Outcome<usize> {
        let Self { channels, rate, bytes_a_second, block_bytes, bits, .. } = *self;
        let fits_block = |width: usize| block_bytes == width * channels;
        let fits_rate = |width: usize| bytes_a_second == (width * channels) as u64 * u64::from(rate);
        let least = bits.div_ceil(8);
        if channels > 0 && (fits_block(least) || fits_rate(least)) {
            return Ok(least);
        }
        // 20 or 24 bits may be kept in four bytes.
        if channels > 0 && least == 3 && fits_block(4) && fits_rate(4) {
            return Ok(4);
        }
        Err(Diagnostic::error(format!(
            "the file is damaged: {channels} channels of {bits} bits do not make blocks of {block_bytes} bytes"
        )))
    }
}

/// G.711's companding is a tiny float: a sign, three bits of exponent and four of mantissa.
fn g711_parts(byte: u8) -> (bool, i32, i32) {
    (byte & 0x80 != 0, i32::from(byte >> 4 & 7), i32::from(byte & 15))
}

fn expand_a_law(byte: u8) -> f32 {
    // Every second bit is inverted.
    let (is_positive, exponent, mantissa) = g711_parts(byte ^ 0x55);
    let magnitude = if exponent == 0 { 16 * mantissa + 8 } else { (16 * mantissa + 264) << (exponent - 1) };
    (if is_positive { magnitude } else { -magnitude }) as f32 / 32768.0
}

fn expand_mu_law(byte: u8) -> f32 {
    const BIAS: i32 = 132;
    let (is_negative, exponent, mantissa) = g711_parts(!byte);
    let magnitude = ((8 * mantissa + BIAS) << exponent) - BIAS;
    (if is_negative { -magnitude } else { magnitude }) as f32 / 32768.0
}
