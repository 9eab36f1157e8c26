//! Decodes PNG, JPEG, WebP, KTX2, BMP, TGA and Radiance HDR, telling them apart by content.

use std::io::Cursor;

use gambol_scene::color::linear_from_srgb;
use gambol_scene::{Diagnostic, Encoded, Image, Panorama};
use glam::Vec3;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};

use crate::{ktx2, limits};

/// Decodes a texture. A PNG or JPEG file is kept as well, for baking.
pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Image, Diagnostic> {
    let picture = unnamed(load(&bytes, 4)?);
    let mime = match format_of(&bytes) {
        ImageFormat::Png => Some("image/png"),
        ImageFormat::Jpeg => Some("image/jpeg"),
        _ => None,
    };
    Ok(Image { name: name.to_owned(), encoded: mime.map(|mime| Encoded { mime, bytes }), ..picture })
}

/// Decodes a photograph, turned as its EXIF data says. Textures are never turned.
pub(crate) fn decode_upright(bytes: &[u8]) -> Result<Image, Diagnostic> {
    let mut picture = load(bytes, 4)?;
    if let Ok(orientation) = reader(bytes).into_decoder().and_then(|mut decoder| decoder.orientation()) {
        picture.apply_orientation(orientation);
    }
    Ok(unnamed(picture))
}

fn unnamed(picture: DynamicImage) -> Image {
    let rgba = picture.into_rgba8();
    Image {
        name: String::new(),
        width: rgba.width(),
        height: rgba.height(),
        pixels: bytemuck::try_cast_vec(rgba.into_raw()).unwrap_or_else(|(_, raw)| raw.as_chunks().0.to_vec()),
        encoded: None,
    }
}

/// The media type of a picture, if it is of a kind that glTF or one of its extensions can hold.
pub(crate) fn mime_type(bytes: &[u8]) -> Option<&'static str> {
    if bytes.starts_with(ktx2::SIGNATURE) {
        return Some("image/ktx2");
    }
    match image::guess_format(bytes).ok()? {
        ImageFormat::Dds => Some("image/vnd-ms.dds"),
        format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP | ImageFormat::Avif) => {
            Some(format.to_mime_type())
        }
        _ => None,
    }
}

/// Encodes a picture as PNG.
pub fn png(image: &Image) -> Vec<u8> {
    let mut bytes = Vec::new();
    PngEncoder::new(&mut bytes)
        .write_image(image.pixels.as_flattened(), image.width, image.height, ExtendedColorType::Rgba8)
        .expect("an image is never empty, and memory takes any write");
    bytes
}

pub fn decode_panorama(bytes: &[u8]) -> Result<Panorama, Diagnostic> {
    // It is held in several forms at once while it is prepared.
    let rgb = load(bytes, 32)?.into_rgb32f();
    let is_linear = format_of(bytes) == ImageFormat::Hdr;
    let pixels =
        rgb.pixels().map(|pixel| Vec3::from_array(if is_linear { pixel.0 } else { pixel.0.map(linear_from_srgb) }));
    Ok(Panorama { width: rgb.width(), height: rgb.height(), pixels: pixels.collect() })
}

/// Width times height, from the header alone; 0 if that is unreadable.
pub(crate) fn pixel_count(bytes: &[u8]) -> u64 {
    dimensions(bytes).map_or(0, |(width, height)| u64::from(width) * u64::from(height))
}

/// Why a texture past the total of [`limits::PIXELS`] is not decoded.
pub(crate) fn over_budget() -> Diagnostic {
    Diagnostic::error(format!("the textures together pass the limit of {} million pixels", limits::PIXELS / 1_000_000))
}

/// TGA has no signature, so it is what remains.
fn format_of(bytes: &[u8]) -> ImageFormat {
    image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled).unwrap_or(ImageFormat::Tga)
}

fn reader(bytes: &[u8]) -> ImageReader<Cursor<&[u8]>> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format_of(bytes));
    let mut allowed = image::Limits::default();
    allowed.max_alloc = Some(limits::DECODED_BYTES);
    reader.limits(allowed);
    reader
}

fn damaged(bytes: &[u8], cause: &image::ImageError) -> Diagnostic {
    match format_of(bytes) {
        ImageFormat::Tga => {
            Diagnostic::error("the picture is not a readable PNG, JPEG, WebP, KTX2, BMP, TGA or HDR file")
        }
        _ => Diagnostic::error(format!("the picture is damaged: {}", cause.to_string().trim())),
    }
}

fn dimensions(bytes: &[u8]) -> Result<(u32, u32), Diagnostic> {
    if bytes.starts_with(ktx2::SIGNATURE) {
        return ktx2::dimensions(bytes);
    }
    reader(bytes).into_dimensions().map_err(|cause| damaged(bytes, &cause))
}

fn load(bytes: &[u8], bytes_per_pixel: u64) -> Result<DynamicImage, Diagnostic> {
    let (width, height) = dimensions(bytes)?;
    if width.min(height) == 0 {
        return Err(Diagnostic::error("the picture has no pixels"));
    }
    if width.max(height) > limits::PICTURE_SIDE || pixel_count(bytes) * bytes_per_pixel > limits::DECODED_BYTES {
        let side = limits::PICTURE_SIDE;
        let size = limits::DECODED_BYTES >> 20;
        let cause = format!("the picture is {width}x{height}, over the limit of {side} a side or {size} MiB unpacked");
        return Err(Diagnostic::error(cause));
    }
    if bytes.starts_with(ktx2::SIGNATURE) {
        return ktx2::decode(bytes).map(DynamicImage::from);
    }
    reader(bytes).decode().map_err(|cause| damaged(bytes, &cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        picture.into().write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    #[test]
    fn lossless_formats_give_their_pixels_top_row_first() {
        let pixels = [[255, 0, 0, 255], [0, 128, 255, 64]];
        let picture = image::RgbaImage::from_raw(1, 2, pixels.concat()).unwrap();
        for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Tga, ImageFormat::WebP] {
            assert_eq!(decode("", saved(picture.clone(), format)).unwrap().pixels, pixels, "{format:?}");
        }
    }

    #[test]
    fn a_panorama_keeps_light_brighter_than_white() {
        let picture = image::Rgb32FImage::from_raw(1, 1, vec![8.0, 4.0, 0.5]).unwrap();
        assert_eq!(decode_panorama(&saved(picture, ImageFormat::Hdr)).unwrap().pixels, [Vec3::new(8.0, 4.0, 0.5)]);
    }

    #[test]
    fn an_oversized_picture_is_refused_from_its_header() {
        let bytes = saved(image::GrayImage::new(limits::PICTURE_SIDE + 1, 1), ImageFormat::Png);
        assert!(decode("", bytes).unwrap_err().message().contains("limit"));
    }
}
