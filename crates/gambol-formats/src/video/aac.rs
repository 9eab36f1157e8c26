//! A soundtrack as AAC-LC packets, for an MP4 file.

use rusty_aac::{AacEncoder, AacEncoderConfig};

use crate::sound::Soundtrack;

pub const BITS_A_SECOND: u32 = 192_000;
pub const PACKET_SAMPLES: u32 = 1024;
/// Each packet overlaps the one before, so a decoder gives this many samples before the first true one.
pub const PRIMING_SAMPLES: u32 = PACKET_SAMPLES;
const CHANNELS: u16 = 2;

pub fn encode(sound: &Soundtrack) -> Result<Vec<Vec<u8>>, rusty_aac::Error> {
    let mut encoder = AacEncoder::new(AacEncoderConfig { bitrate_bps: BITS_A_SECOND, ..AacEncoderConfig::default() });
    for second in sound.0.chunks(Soundtrack::RATE as usize) {
        let values: Vec<f32> = second.as_flattened().iter().map(|&value| f32::from(value) / 32768.0).collect();
        encoder.push_pcm(&values, CHANNELS, Soundtrack::RATE)?;
    }
    encoder.finish();
    Ok(std::iter::from_fn(|| encoder.next_packet().ok()).map(|packet| packet.data).collect())
}

/// The `AudioSpecificConfig` that a decoder needs.
pub fn configuration() -> Vec<u8> {
    rusty_aac::audio_specific_config_bytes(Soundtrack::RATE, CHANNELS)
}
