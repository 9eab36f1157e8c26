//! Reading WAV files as their writers leave them, built here byte by byte from the specification.

use gambol_formats::Files;
use gambol_formats::sound::Recording;

const INTEGERS: u16 = 1;
const FLOATS: u16 = 3;
/// Half of full scale, and then a quarter of it below zero, in 16 bits.
const TWO_SAMPLES: [u8; 4] = [0, 0x40, 0, 0xe0];
const THEIR_VALUES: [[f32; 2]; 2] = [[0.5; 2], [-0.25; 2]];

fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [name, &(body.len() as u32).to_le_bytes(), body].concat()
}

fn format(tag: u16, channels: u16, width: u16, bits: u16) -> Vec<u8> {
    let rates = [8000, 8000 * u32::from(channels * width)].map(u32::to_le_bytes);
    let sizes = [channels * width, bits].map(u16::to_le_bytes);
    [[tag, channels].map(u16::to_le_bytes).as_flattened(), rates.as_flattened(), sizes.as_flattened()].concat()
}

fn riff(chunks: &[&[u8]]) -> Vec<u8> {
    chunk(b"RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

fn plain(format: &[u8], data: &[u8]) -> Vec<u8> {
    riff(&[&chunk(b"fmt ", format), &chunk(b"data", data)])
}

fn read(bytes: &[u8]) -> Result<Vec<[f32; 2]>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let recording = Recording::read(&mut Files::default(), file.path()).map_err(|fault| fault.to_string())?;
    assert_eq!(recording.rate(), 8000);
    Ok(recording.samples().to_vec())
}

#[test]
fn every_kind_of_sample_has_full_scale_at_one() {
    for (format, data) in [
        (format(INTEGERS, 1, 1, 8), vec![192, 96]),
        (format(INTEGERS, 1, 2, 12), TWO_SAMPLES.to_vec()),
        (format(INTEGERS, 1, 3, 24), vec![0, 0, 0x40, 0, 0, 0xe0]),
        (format(INTEGERS, 1, 4, 32), vec![0, 0, 0, 0x40, 0, 0, 0, 0xe0]),
        (format(INTEGERS, 1, 4, 24), vec![0, 0, 0, 0x40, 0, 0, 0, 0xe0]),
        (format(FLOATS, 1, 4, 32), [0.5, -0.25].map(f32::to_le_bytes).concat()),
        (format(FLOATS, 1, 8, 64), [0.5, -0.25].map(f64::to_le_bytes).concat()),
    ] {
        assert_eq!(read(&plain(&format, &data)).unwrap(), THEIR_VALUES, "{format:?}");
    }
    let from_alsa = plain(&format(INTEGERS, 1, 4, 24), &[1, 0, 0x40, 0, 0, 0, 0xe0, 0xff]);
    assert_eq!(read(&from_alsa).unwrap(), [[0.5 + 1.0 / 8_388_608.0; 2], [-0.25; 2]]);
    // G.711's largest magnitudes are 4032 of 4096 and 8031 of 8192.
    assert_eq!(read(&plain(&format(6, 1, 1, 8), &[0xaa])).unwrap(), [[4032.0 / 4096.0; 2]]);
    assert_eq!(read(&plain(&format(7, 1, 1, 8), &[0x00])).unwrap(), [[-8031.0 / 8192.0; 2]]);
}

#[test]
fn headers_are_read_as_real_writers_leave_them() {
    let format = chunk(b"fmt ", &format(INTEGERS, 1, 2, 16));
    let data = chunk(b"data", &TWO_SAMPLES);
    let odd = chunk(b"LIST", b"odd");
    let unsized_data = |length: u32| [b"data", &length.to_le_bytes(), &TWO_SAMPLES[..]].concat();
    let lengths = chunk(b"ds64", &[0, 4, 2].map(u64::to_le_bytes).concat());
    let rf64 = [b"RF64\xff\xff\xff\xffWAVE", &lengths[..], &format, &unsized_data(u32::MAX), &odd].concat();
    let big_endian =
        b"RIFX\0\0\0\x28WAVEfmt \0\0\0\x10\0\x01\0\x01\0\0\x1f\x40\0\0\x3e\x80\0\x02\0\x10data\0\0\0\x04\x40\0\xe0\0";
    for (name, bytes) in [
        ("padded tags", riff(&[&odd, &[0], &format, &data, &odd])),
        ("unpadded tags", riff(&[&format, &odd, &data])),
        ("samples first", riff(&[&data, &format])),
        ("piped", riff(&[&format, &unsized_data(u32::MAX)])),
        ("piped by SoX", riff(&[&format, &unsized_data(0x7fff_f000)])),
        ("never closed", riff(&[&format, &unsized_data(0)])),
        ("rf64", rf64),
        ("big-endian", big_endian.to_vec()),
    ] {
        assert_eq!(read(&bytes), Ok(THEIR_VALUES.to_vec()), "{name}");
    }
}

#[test]
fn surround_channels_go_to_their_own_sides() {
    // Front left, front right, side left and side right; and then the start of the integers' GUID.
    let extension = [&[22, 0, 16, 0][..], &0x603_u32.to_le_bytes(), &[1, 0], &[0; 14]].concat();
    let format = [format(0xfffe, 4, 2, 16), extension].concat();
    let data = [16384, 0, 16384, 0, 0, 16384, 0, 16384].map(i16::to_le_bytes).concat();
    let heard = read(&plain(&format, &data)).unwrap().concat();
    assert!(heard.iter().zip([0.5, 0.0, 0.0, 0.5]).all(|(found, expected)| (found - expected).abs() < 1e-6));
}

#[test]
fn damage_is_refused_with_its_cause() {
    let whole = plain(&format(INTEGERS, 1, 2, 16), &TWO_SAMPLES);
    assert!((0..whole.len()).all(|length| read(&whole[..length]).is_err()));
    for (bytes, cause) in [
        (plain(&format(INTEGERS, 1, 2, 16), &[]), "no samples"),
        (plain(&format(INTEGERS, 0, 2, 16), &TWO_SAMPLES), "0 channels"),
        (plain(&format(INTEGERS, 1, 1, 16), &TWO_SAMPLES), "do not make blocks"),
        (plain(&format(FLOATS, 1, 4, 32), &f32::NAN.to_le_bytes()), "sample 0 is NaN"),
        (plain(&format(0x1234, 1, 2, 16), &TWO_SAMPLES), "format 0x1234"),
    ] {
        assert!(read(&bytes).unwrap_err().contains(cause), "{cause}");
    }
}
