//! A soundtrack as AAC-LC packets, for an MP4 file.

use rusty_aac::encode::WindowShape;
use rusty_aac::{AacEncoder, AacEncoderConfig};

use crate::sound::Soundtrack;

/// Twice the usual rate. The encoder has no threshold of hearing, so between tones it spends bits on rounding noise.
pub const BITS_A_SECOND: u32 = 384_000;
pub const PACKET_SAMPLES: u32 = 1024;
const CHANNELS: u16 = 2;

#[derive(Default)]
pub struct Track {
    pub packets: Vec<Vec<u8>>,
    /// How many samples a decoder gives before the first true one.
    pub priming: u64,
}

pub fn encode(sound: &Soundtrack) -> Result<Track, rusty_aac::Error> {
    // The Kaiser-Bessel window leaks less of a tone into far bands than the sine window does.
    let settings =
        AacEncoderConfig { bitrate_bps: BITS_A_SECOND, window_shape: WindowShape::Kbd, ..Default::default() };
    let mut encoder = AacEncoder::new(settings);
    // Decoders skip what an edit list cuts from the start, but ffmpeg plays the last packet whole. So the silence that
    // fills up the packets goes first.
    let padding = sound.0.len().next_multiple_of(PACKET_SAMPLES as usize) - sound.0.len();
    encoder.push_pcm(&vec![0.0; padding * usize::from(CHANNELS)], CHANNELS, Soundtrack::RATE)?;
    for second in sound.0.chunks(Soundtrack::RATE as usize) {
        let values: Vec<f32> = second.as_flattened().iter().map(|&value| f32::from(value) / 32768.0).collect();
        encoder.push_pcm(&values, CHANNELS, Soundtrack::RATE)?;
    }
    encoder.finish();
    let packets = std::iter::from_fn(|| encoder.next_packet().ok()).map(|packet| packet.data).collect();
    // Each packet overlaps the one before, which delays all by one more.
    Ok(Track { packets, priming: u64::from(PACKET_SAMPLES) + padding as u64 })
}

/// The `AudioSpecificConfig` that a decoder needs.
pub fn configuration() -> Vec<u8> {
    rusty_aac::audio_specific_config_bytes(Soundtrack::RATE, CHANNELS)
}
