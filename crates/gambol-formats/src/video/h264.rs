//! H.264 video through OpenH264, at a constant quality.

use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;
use openh264::OpenH264API;
use openh264::encoder::{
    BitRate, Complexity, Encoder, EncoderConfig, FrameRate, FrameType, IntraFramePeriod, MatrixCoefficients, QpRange,
    RateControlMode, VuiConfig,
};
use openh264::formats::YUVSlices;

use super::mp4::Muxer;
use super::{Reel, Sink};
use crate::output::Output;
use crate::sound::Soundtrack;

/// The quantiser. At 18 the loss is hard to see, even in flat colour.
const QUANTISER: u8 = 18;

/// Limited-range Y, Cb and Cr planes, the last two at half size. The matrix is BT.601, and tagged so:
/// then players that read the tag, and libraries that assume it, both get the colours right.
pub fn planes(reel: &Reel, pixels: &[[u8; 4]]) -> Vec<u8> {
    let mut planes = vec![0; pixels.len() * 3 / 2];
    let (luma, chroma) = planes.split_at_mut(pixels.len());
    let (blue, red) = chroma.split_at_mut(pixels.len() / 4);
    for (luma, &pixel) in luma.iter_mut().zip(pixels) {
        let pixel = u32::from_le_bytes(pixel);
        let (r, g, b) = (f32::from(pixel as u8), f32::from((pixel >> 8) as u8), f32::from((pixel >> 16) as u8));
        *luma = byte(16.0 + 0.256_788 * r + 0.504_129 * g + 0.097_906 * b);
    }
    let halves = blue.chunks_exact_mut(reel.width / 2).zip(red.chunks_exact_mut(reel.width / 2));
    for (rows, (blue, red)) in pixels.chunks_exact(2 * reel.width).zip(halves) {
        let (upper, lower) = rows.as_chunks::<2>().0.split_at(reel.width / 2);
        for ((upper, lower), (blue, red)) in upper.iter().zip(lower).zip(blue.iter_mut().zip(red)) {
            let block = [upper[0], upper[1], lower[0], lower[1]].map(u32::from_le_bytes);
            let sum = |shift: u32| block.iter().map(|pixel| (pixel >> shift & 255) as i32).sum::<i32>() as f32 / 4.0;
            let (r, g, b) = (sum(0), sum(8), sum(16));
            *blue = byte(128.0 - 0.148_223 * r - 0.290_993 * g + 0.439_216 * b);
            *red = byte(128.0 + 0.439_216 * r - 0.367_788 * g - 0.071_427 * b);
        }
    }
    planes
}

/// Rounds a number between 0 and 255 by pushing its fraction out of the mantissa, which vectorises.
fn byte(value: f32) -> u8 {
    (value + 8_388_608.0).to_bits() as u8
}

pub struct Video {
    encoder: Encoder,
    muxer: Muxer,
    size: (usize, usize),
}

impl Video {
    pub fn new(path: &Path, inputs: &[PathBuf], reel: &Reel, sound: Option<Soundtrack>) -> Result<Self, Diagnostic> {
        super::check_mp4_size(path, (reel.width, reel.height))?;
        let config = EncoderConfig::new()
            .skip_frames(false)
            // The one mode that holds a quantiser without warning that it cannot hold a bit rate.
            .rate_control_mode(RateControlMode::Bufferbased)
            .bitrate(BitRate::from_bps(20_000_000))
            .max_frame_rate(FrameRate::from_hz(reel.rate.clamp(1.0, 60.0) as f32))
            .qp(QpRange::new(QUANTISER, QUANTISER))
            .complexity(Complexity::Low)
            .adaptive_quantization(false)
            .background_detection(false)
            .intra_frame_period(IntraFramePeriod::from_num_frames((2.0 * reel.rate).max(30.0) as u32))
            .vui(VuiConfig::srgb().matrix_coefficients(MatrixCoefficients::Smpte170M).full_range(false));
        let output = Output::create(path, inputs)?;
        let encoder =
            Encoder::with_api_config(OpenH264API::from_source(), config).map_err(|error| output.failure(&error))?;
        Ok(Self { encoder, muxer: Muxer::new(output, reel, sound)?, size: (reel.width, reel.height) })
    }
}

impl Sink for Video {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic> {
        let (width, height) = self.size;
        let (luma, chroma) = packed.split_at(width * height);
        let (blue, red) = chroma.split_at(chroma.len() / 2);
        let picture = YUVSlices::new((luma, blue, red), self.size, (width, width / 2, width / 2));
        let stream = self.encoder.encode(&picture).map_err(|error| self.muxer.failure(&error))?;
        let mut units = Vec::new();
        for layer in (0..stream.num_layers()).filter_map(|index| stream.layer(index)) {
            let with_start_codes = (0..layer.nal_count()).filter_map(|index| layer.nal_unit(index));
            units.extend(
                with_start_codes.filter_map(|unit| Some(unit[unit.iter().position(|&byte| byte == 1)? + 1..].to_vec())),
            );
        }
        self.muxer.push(&units, stream.frame_type() == FrameType::IDR)
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        self.muxer.finish()
    }
}
