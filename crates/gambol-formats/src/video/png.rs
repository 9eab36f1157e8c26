//! PNG and animated PNG.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;
use png::{BitDepth, ColorType, DeflateCompression, Encoder, Filter, SrgbRenderingIntent, Writer};

use super::{Reel, Sink, fraction};
use crate::output::Output;

/// The bytes of each pixel, without alpha where there is no transparency.
pub fn samples<'a>(reel: &Reel, pixels: &'a [[u8; 4]]) -> Cow<'a, [u8]> {
    if reel.is_transparent {
        return pixels.as_flattened().into();
    }
    let mut rgb = vec![0; 3 * pixels.len()];
    let ((fours, rest), (twelves, tail)) = (pixels.as_chunks::<4>(), rgb.as_chunks_mut::<12>());
    for (four, twelve) in fours.iter().zip(twelves) {
        let [a, b, c, d] = four.map(|pixel| u32::from_le_bytes(pixel) & 0x00ff_ffff);
        *twelve = bytemuck::cast([a | b << 24, b >> 8 | c << 16, c >> 16 | d << 8].map(u32::to_le_bytes));
    }
    tail.chunks_mut(3).zip(rest).for_each(|(three, pixel)| three.copy_from_slice(&pixel[..3]));
    rgb.into()
}

/// How hard to compress.
pub type Effort = (DeflateCompression, Filter);

/// At the usual level, 6, a picture takes longer to compress than to draw.
pub const STILL: Effort = (DeflateCompression::Level(4), Filter::Adaptive);
pub const FRAME: Effort = (DeflateCompression::FdeflateUltraFast, Filter::Up);
const ANIMATED: Effort = (DeflateCompression::FdeflateUltraFast, Filter::Adaptive);

fn encoder<W: Write>(to: W, reel: &Reel, (compression, filter): Effort) -> Encoder<'static, W> {
    let mut encoder = Encoder::new(to, reel.width as u32, reel.height as u32);
    encoder.set_color(if reel.is_transparent { ColorType::Rgba } else { ColorType::Rgb });
    encoder.set_depth(BitDepth::Eight);
    encoder.set_source_srgb(SrgbRenderingIntent::Perceptual);
    encoder.set_deflate_compression(compression);
    encoder.set_filter(filter);
    encoder
}

pub fn encode(reel: &Reel, pixels: &[[u8; 4]], effort: Effort) -> Vec<u8> {
    let mut file = Vec::new();
    let written = encoder(&mut file, reel, effort).write_header().and_then(|mut writer| {
        writer.write_image_data(&samples(reel, pixels))?;
        writer.finish()
    });
    written.expect("the picture matches its reel, and memory takes any write");
    file
}

pub struct Animated {
    writer: Writer<File>,
    output: Output,
}

impl Animated {
    pub fn new(path: &Path, inputs: &[PathBuf], reel: &Reel) -> Result<Self, Diagnostic> {
        let output = Output::create(path, inputs)?;
        let mut encoder = encoder(output.handle()?, reel, ANIMATED);
        let (seconds, frames) = fraction(1.0 / reel.rate, u16::MAX.into());
        let writer = encoder
            .set_animated(reel.count() as u32, 0)
            .and_then(|()| encoder.set_frame_delay(seconds as u16, frames as u16))
            .and_then(|()| encoder.write_header());
        Ok(Self { writer: writer.map_err(|error| output.failure(&error))?, output })
    }
}

impl Sink for Animated {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic> {
        self.writer.write_image_data(&packed).map_err(|error| self.output.failure(&error))
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        self.writer.finish().map_err(|error| self.output.failure(&error))?;
        self.output.commit()
    }
}
