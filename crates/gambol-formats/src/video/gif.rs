//! Looping GIF, with a dithered palette for each frame.

use std::fs::File;
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;
use gif::{DisposalMethod, Encoder, Frame, Repeat};
use quantette::deps::palette::Srgb;
use quantette::{ImageRef, PaletteSize, Pipeline};

use super::{Reel, Sink};
use crate::output::Output;

/// Delays are in hundredths of a second, and browsers slow down any under two.
pub const FASTEST_RATE: f64 = 50.0;

const PALETTE_BYTES: usize = 3 * 256;
const TRANSPARENT: u8 = 255;

/// The palette, followed by the compressed indices.
pub fn pack(reel: &Reel, pixels: &[[u8; 4]]) -> Vec<u8> {
    let colors: Vec<Srgb<u8>> = pixels.iter().map(|&[red, green, blue, _]| Srgb::new(red, green, blue)).collect();
    let image =
        ImageRef::new(reel.width as u32, reel.height as u32, &colors[..]).expect("the picture matches its reel");
    let pipeline = Pipeline::new().palette_size(PaletteSize::from_u16_clamped(TRANSPARENT.into()));
    let (palette, mut indices) = pipeline.input_image(image).output_srgb8_indexed_image().into_parts();
    indices.iter_mut().zip(pixels).filter(|(_, pixel)| pixel[3] < 128).for_each(|(index, _)| *index = TRANSPARENT);
    let mut frame =
        Frame { width: reel.width as u16, height: reel.height as u16, buffer: indices.into(), ..Frame::default() };
    frame.make_lzw_pre_encoded();
    let mut packed: Vec<u8> = palette.iter().flat_map(|color| [color.red, color.green, color.blue]).collect();
    packed.resize(PALETTE_BYTES, 0);
    packed.extend_from_slice(&frame.buffer);
    packed
}

pub struct Gif {
    encoder: Encoder<std::io::BufWriter<File>>,
    output: Output,
    reel: Reel,
    written: u64,
}

impl Gif {
    pub fn new(path: &Path, inputs: &[PathBuf], reel: &Reel) -> Result<Self, Diagnostic> {
        let output = Output::create(path, inputs)?;
        let encoder =
            Encoder::new(std::io::BufWriter::new(output.handle()?), reel.width as u16, reel.height as u16, &[]);
        let encoder = encoder.and_then(|mut encoder| encoder.set_repeat(Repeat::Infinite).map(|()| encoder));
        Ok(Self { encoder: encoder.map_err(|error| output.failure(&error))?, output, reel: reel.clone(), written: 0 })
    }
}

impl Sink for Gif {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic> {
        // Each frame starts at the hundredth nearest its true time, so the length does not drift.
        let start = |frame: u64| (frame as f64 * 100.0 / self.reel.rate).round();
        let frame = Frame {
            delay: (start(self.written + 1) - start(self.written)) as u16,
            dispose: if self.reel.is_transparent { DisposalMethod::Background } else { DisposalMethod::Keep },
            transparent: self.reel.is_transparent.then_some(TRANSPARENT),
            width: self.reel.width as u16,
            height: self.reel.height as u16,
            palette: Some(packed[..PALETTE_BYTES].to_vec()),
            buffer: packed[PALETTE_BYTES..].into(),
            ..Frame::default()
        };
        self.written += 1;
        self.encoder.write_lzw_pre_encoded_frame(&frame).map_err(|error| self.output.failure(&error))
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        let buffer = self.encoder.into_inner().map_err(|error| self.output.failure(&error))?;
        buffer.into_inner().map_err(|error| self.output.failure(&error))?;
        self.output.commit()
    }
}
