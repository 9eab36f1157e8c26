//! Decodes the KTX2 textures that glTF's `KHR_texture_basisu` allows: one flat picture in Basis Universal's ETC1S or
//! UASTC. Only the finest level is read, since the renderers make their own mipmaps.

use basisu::{DecodeFlags, SourceFormat, TargetFormat, Transcoder};
use gambol_scene::Diagnostic;
use image::RgbaImage;
use image::imageops::{flip_horizontal_in_place, flip_vertical_in_place};

pub const SIGNATURE: &[u8] = b"\xabKTX 20\xbb";

// Where the header has its fields, in bytes.
const VULKAN_FORMAT: usize = 12;
const WIDTH: usize = 20;
const HEIGHT: usize = 24;
const DEPTH: usize = 28;
const LAYERS: usize = 32;
const FACES: usize = 36;
const METADATA_START: usize = 56;
const METADATA_LENGTH: usize = 60;
const CODEBOOKS_START: usize = 64;
const LEVEL_START: usize = 80;
const LEVEL_LENGTH: usize = 88;
const LEVEL_UNPACKED_LENGTH: usize = 96;

/// UASTC has a byte for each texel of whole blocks, which are this many texels a side.
const BLOCK_SIDE: u64 = 4;

pub fn dimensions(bytes: &[u8]) -> Result<(u32, u32), Diagnostic> {
    Ok((word(bytes, WIDTH)?, word(bytes, HEIGHT)?))
}

/// The caller has held [`dimensions`] to its limits.
pub fn decode(bytes: &[u8]) -> Result<RgbaImage, Diagnostic> {
    check_header(bytes)?;
    let transcoder = Transcoder::new(bytes).map_err(|_| damaged())?;
    if !matches!(transcoder.source_format(), SourceFormat::Etc1s | SourceFormat::UastcLdr) {
        return Err(other_codec(&format!("{:?}", transcoder.source_format())));
    }
    let pixels = transcoder.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE).map_err(|_| damaged())?;
    let (width, height) = dimensions(bytes)?;
    let mut picture = RgbaImage::from_raw(width, height, pixels).ok_or_else(damaged)?;
    if let Some([across, down]) = orientation(bytes) {
        if across == b'l' {
            flip_horizontal_in_place(&mut picture);
        }
        if down == b'u' {
            flip_vertical_in_place(&mut picture);
        }
    }
    Ok(picture)
}

/// The transcoder trusts the header's offsets and lengths, so they are checked here.
fn check_header(bytes: &[u8]) -> Result<(), Diagnostic> {
    let format = word(bytes, VULKAN_FORMAT)?;
    if format != 0 {
        return Err(other_codec(&format!("Vulkan format {format}")));
    }
    if word(bytes, DEPTH)? > 0 || word(bytes, LAYERS)? > 1 || word(bytes, FACES)? > 1 {
        return Err(Diagnostic::error("the KTX2 file is a volume, an array or a cube map, not one picture"));
    }
    for field in [CODEBOOKS_START, LEVEL_START, LEVEL_LENGTH] {
        if long(bytes, field)? > bytes.len() as u64 {
            return Err(damaged());
        }
    }
    let (width, height) = dimensions(bytes)?;
    let texels = u64::from(width).next_multiple_of(BLOCK_SIDE) * u64::from(height).next_multiple_of(BLOCK_SIDE);
    if long(bytes, LEVEL_UNPACKED_LENGTH)? > texels {
        return Err(damaged());
    }
    Ok(())
}

/// The ways that the columns and the rows run, if stated: `r` or `l`, and `d` or `u`.
fn orientation(bytes: &[u8]) -> Option<[u8; 2]> {
    const KEY: &[u8] = b"KTXorientation\0";
    let start = word(bytes, METADATA_START).ok()? as usize;
    let length = word(bytes, METADATA_LENGTH).ok()? as usize;
    let metadata = bytes.get(start..)?.get(..length)?;
    metadata.windows(KEY.len() + 2).find_map(|entry| entry.strip_prefix(KEY)?.first_chunk().copied())
}

fn word(bytes: &[u8], at: usize) -> Result<u32, Diagnostic> {
    Ok(u32::from_le_bytes(*bytes.get(at..).and_then(<[u8]>::first_chunk).ok_or_else(damaged)?))
}

fn long(bytes: &[u8], at: usize) -> Result<u64, Diagnostic> {
    Ok(u64::from(word(bytes, at)?) | u64::from(word(bytes, at + 4)?) << 32)
}

fn damaged() -> Diagnostic {
    Diagnostic::error("the KTX2 picture is damaged or cut short")
}

fn other_codec(name: &str) -> Diagnostic {
    Diagnostic::error(format!("the KTX2 picture is in {name}, and only ETC1S and UASTC are read"))
}
