//! Text on a picture.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::Picture;

const GLYPH_HEIGHT: usize = 32;
const GLYPH_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size32);
/// Each pixel is the mean of this many points of the glyph, each way.
const OVERSAMPLING: usize = 4;

pub(super) enum Corner {
    TopLeft,
    BottomLeft,
}

/// Writes white text on a dark strip. A long text keeps its end, which is where file names differ.
pub(super) fn write(picture: &mut Picture, text: &str, corner: Corner) {
    let (width, height) = (picture.width, picture.height() as usize);
    let line = (height / 24).clamp(14, 64);
    let advance = line * GLYPH_WIDTH / GLYPH_HEIGHT;
    let margin = line / 3;
    let room = (width.saturating_sub(2 * margin) / advance).saturating_sub(2);
    if height < line + 2 * margin || room < 2 || text.is_empty() {
        return;
    }
    let excess = text.chars().count().saturating_sub(room);
    let shown: Vec<char> =
        text.chars().skip(excess).enumerate().map(|(k, c)| if excess > 0 && k < 2 { '.' } else { c }).collect();
    let top = match corner {
        Corner::TopLeft => margin,
        Corner::BottomLeft => height - margin - line,
    };
    for (place, character) in [' '].into_iter().chain(shown).chain([' ']).enumerate() {
        let glyph = [character, '?'].into_iter().find_map(|c| get_raster(c, FontWeight::Regular, RasterHeight::Size32));
        for (x, y) in (0..line).flat_map(|y| (0..advance).map(move |x| (x, y))) {
            let ink = |point: usize| {
                let across = (x * OVERSAMPLING + point % OVERSAMPLING) * GLYPH_WIDTH / (advance * OVERSAMPLING);
                let down = (y * OVERSAMPLING + point / OVERSAMPLING) * GLYPH_HEIGHT / (line * OVERSAMPLING);
                glyph.as_ref().and_then(|glyph| glyph.pixel(across, down)).map_or(0, usize::from)
            };
            let ink = ((0..OVERSAMPLING.pow(2)).map(ink).sum::<usize>() * 5 / 4 / OVERSAMPLING.pow(2)).min(255);
            let pixel = &mut picture.pixels[(top + y) * width + margin + place * advance + x];
            let lit = |value: u8| (usize::from(value) * 2 / 5 * (255 - ink) / 255 + ink) as u8;
            *pixel = [lit(pixel[0]), lit(pixel[1]), lit(pixel[2]), pixel[3].max(170).max(ink as u8)];
        }
    }
}
