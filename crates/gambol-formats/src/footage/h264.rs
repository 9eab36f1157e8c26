//! Decodes an H.264 track, and turns its frames into upright RGB.

use std::collections::VecDeque;

use gambol_scene::Image;
use rust_h264::decoder::{Frame, OrderedDecoder};
use rust_h264::error::DecodeError;
use rust_h264::nal::{parse_annex_b, parse_avcc, parse_sps_info};

use super::mp4::Track;
use super::{Footage, Outcome, Refusal};

pub fn open(track: Track) -> Result<Footage, Refusal> {
    let sets = track.setup.sps_list.iter().chain(&track.setup.pps_list);
    let sets: Vec<u8> = sets.flat_map(|set| [0, 0, 0, 1].iter().chain(set)).copied().collect();
    let sets = parse_annex_b(&sets);
    let sequence = sets.first().and_then(|set| parse_sps_info(set).ok());
    let sequence = sequence.ok_or_else(|| Refusal::Damaged("its H.264 parameters cannot be read".to_owned()))?;
    super::check_size(sequence.width, sequence.height).map_err(Refusal::Damaged)?;
    if sequence.chroma_format > 2 || sequence.profile == LOSSLESS_PROFILE || ![8, 10].contains(&sequence.bit_depth_luma)
    {
        return Err(Refusal::Foreign("H.264 in 4:4:4, lossless or over 10 bits".to_owned()));
    }
    let mut decoder = OrderedDecoder::new();
    for set in &sets {
        decoder.decode_nal_with_meta(set, false).map_err(|error| match error {
            DecodeError::Unsupported(_) => Refusal::Foreign(format!("this kind of H.264 ({error})")),
            _ => Refusal::Damaged(format!("its H.264 parameters cannot be read ({error})")),
        })?;
    }
    // ITU-T H.273's matrices. Players take an untagged video for BT.709 if it is high definition.
    let luma = match sequence.matrix {
        5 | 6 => BT_601,
        9 | 10 => BT_2020,
        2 if sequence.width.max(sequence.height) < 1280 => BT_601,
        _ => BT_709,
    };
    let times = track.samples.iter().filter(|sample| sample.is_shown).map(|sample| sample.time).collect();
    let colors = Colors { luma, is_full_range: sequence.full_range };
    Ok(Footage::timed(times, Box::new(Decoder { track, decoder, colors, next: 0, ready: VecDeque::new() })))
}

/// High 4:4:4 Predictive.
const LOSSLESS_PROFILE: u8 = 244;
/// The shares of red and of blue in luma.
const BT_601: [f32; 2] = [0.299, 0.114];
const BT_709: [f32; 2] = [0.2126, 0.0722];
const BT_2020: [f32; 2] = [0.2627, 0.0593];

struct Decoder {
    track: Track,
    /// Each frame carries whether it is shown.
    decoder: OrderedDecoder<bool>,
    colors: Colors,
    next: usize,
    ready: VecDeque<(Frame, bool)>,
}

impl Decoder {
    fn decode(&mut self, index: usize) -> Outcome<()> {
        let Some(sample) = self.track.samples.get(index) else {
            self.ready.extend(self.decoder.flush_with_meta());
            return Ok(());
        };
        let failed = |cause: &dyn std::fmt::Display| {
            super::damaged(&format!("its frame at {:.1} s cannot be decoded ({cause})", sample.time))
        };
        let bytes = sample.read(&mut self.track.file).map_err(|cause| failed(&cause))?;
        let units = parse_avcc(&bytes, usize::from(self.track.setup.length_size_minus_one.get()) + 1);
        if units.is_empty() {
            return Err(failed(&"it holds no H.264"));
        }
        for unit in units {
            self.ready
                .extend(self.decoder.decode_nal_with_meta(&unit, sample.is_shown).map_err(|cause| failed(&cause))?);
        }
        Ok(())
    }
}

impl Iterator for Decoder {
    type Item = Outcome<Image>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.ready.pop_front() {
                Some((frame, true)) => return Some(Ok(upright(self.colors.rgb(&frame), self.track.orientation))),
                Some(_) => {}
                None if self.next > self.track.samples.len() => return None,
                None => {
                    self.next += 1;
                    if let Err(fault) = self.decode(self.next - 1) {
                        return Some(Err(fault));
                    }
                }
            }
        }
    }
}

struct Colors {
    luma: [f32; 2],
    is_full_range: bool,
}

impl Colors {
    fn rgb(&self, frame: &Frame) -> Image {
        /// Bits after the point. With five, every sum fits in 16 bits, eight to an SSE2 register.
        const FRACTION: u32 = 5;
        let (width, height) = (frame.width as usize, frame.height as usize);
        let [y, cb, cr] = [&frame.y, &frame.u, &frame.v].map(|plane| match frame.bit_depth {
            8 => std::borrow::Cow::Borrowed(&plane[..]),
            _ => plane.as_chunks().0.iter().map(|&bytes| (u16::from_le_bytes(bytes) >> 2) as u8).collect(),
        });
        let (black, luma_gain, chroma_gain) =
            if self.is_full_range { (0, 1.0, 1.0) } else { (16, 255.0 / 219.0, 255.0 / 224.0) };
        let [red, blue] = self.luma;
        let green = 1.0 - red - blue;
        let (red_from_cr, blue_from_cb) = (2.0 * (1.0 - red) * chroma_gain, 2.0 * (1.0 - blue) * chroma_gain);
        let gains = [luma_gain, red_from_cr, -red_from_cr * red / green, -blue_from_cb * blue / green, blue_from_cb];
        let [luma_gain, red_from_cr, green_from_cr, green_from_cb, blue_from_cb] =
            gains.map(|gain| (gain * (1 << (FRACTION + 8)) as f32).round() as i16);
        // The high half of a product is one instruction.
        let scaled = |value: u8, zero: i16, gain: i16| {
            (((i32::from((i16::from(value) - zero) << 7) * i32::from(gain)) >> 16) as i16).wrapping_mul(2)
        };
        let byte = |sum: i16| (sum.wrapping_add(1 << (FRACTION - 1)) >> FRACTION).clamp(0, 255) as u8;

        let (chroma_width, chroma_height) = (frame.chroma_width() as usize, frame.chroma_height() as usize);
        let mut pixels = vec![[0; 4]; width * height];
        let mut doubled = [vec![[0; 2]; chroma_width], vec![[0; 2]; chroma_width]];
        for (row, (pixels, y)) in pixels.chunks_exact_mut(width).zip(y.chunks_exact(width)).enumerate() {
            for (doubled, plane) in doubled.iter_mut().zip([&cb, &cr]) {
                let samples = &plane[row * chroma_height / height * chroma_width..];
                doubled.iter_mut().zip(samples).for_each(|(pair, &sample)| *pair = [sample; 2]);
            }
            let chroma = doubled[0].as_flattened().iter().zip(doubled[1].as_flattened());
            for ((pixel, &y), (&cb, &cr)) in pixels.iter_mut().zip(y).zip(chroma) {
                let y = scaled(y, black, luma_gain);
                let r = byte(y.wrapping_add(scaled(cr, 128, red_from_cr)));
                let g =
                    byte(y.wrapping_add(scaled(cr, 128, green_from_cr)).wrapping_add(scaled(cb, 128, green_from_cb)));
                let b = byte(y.wrapping_add(scaled(cb, 128, blue_from_cb)));
                *pixel = (u32::from(r) | u32::from(g) << 8 | u32::from(b) << 16 | 255 << 24).to_le_bytes();
            }
        }
        super::image(width, height, pixels)
    }
}

/// Applies a track's matrix.
fn upright(stored: Image, [a, b, c, d]: [i32; 4]) -> Image {
    if [a, b, c, d] == [1, 0, 0, 1] {
        return stored;
    }
    let (across, down) = (stored.width as usize, stored.height as usize);
    let (width, height) = if a == 0 { (down, across) } else { (across, down) };
    let counted = |place: usize, length: usize, sign: i32| if sign < 0 { length - 1 - place } else { place };
    let mut pixels = Vec::with_capacity(width * height);
    for y in (0..height).map(|y| counted(y, height, b + d)) {
        let columns = (0..width).map(|x| counted(x, width, a + c));
        pixels.extend(columns.map(|x| stored.pixels[if a == 0 { x * across + y } else { y * across + x }]));
    }
    super::image(width, height, pixels)
}
