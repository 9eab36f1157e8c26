//! Frames that were rendered apart, as one video.

use std::path::{Path, PathBuf};

use gambol_formats::video::{Format, Reel};
use gambol_formats::{Files, picture};
use gambol_scene::{Diagnostic, Image};

use super::{Background, Render, film, writing};
use crate::Result;

/// Where a PNG file gives its colour type, and the bit of that which means alpha.
const PNG_COLOR_TYPE: (usize, u8) = (25, 4);

pub(super) fn join(render: &Render, frames: &[PathBuf], path: &Path) -> Result<()> {
    let format = Format::of(path)?;
    let (first, has_alpha) = read(frames.first().ok_or_else(|| Diagnostic::error("there are no frames to join"))?)?;
    check_numbers(frames)?;
    let size = (first.width, first.height);
    let rate = render.fps.unwrap_or(film::DEFAULT_RATE);
    film::check_rate(rate)?;
    let mut whole = Render::new().size(size.0, size.1).fps(rate).frames(0..frames.len() as u64);
    whole.studio_options.background = (has_alpha && format.holds_transparency()).then_some(Background::Transparent);
    writing::check_request(&whole, &format).map_err(|fault| fault.in_file(path))?;
    if format.needs_even_size() && (size.0 % 2 == 1 || size.1 % 2 == 1) {
        let odd = format!("this video needs an even size, and the frames are {}x{}", size.0, size.1);
        return Err(Diagnostic::error(odd).in_file(path).into());
    }
    let total = frames.len() as u64;
    let is_transparent = whole.studio_options.background.is_some();
    let reel = Reel { width: size.0 as usize, height: size.1 as usize, rate, frames: 0..total, is_transparent };
    writing::stream(&format, &reel, format.create(path, frames, &reel)?, |frame, picture| {
        let file = &frames[frame as usize];
        let (Image { width, height, pixels, .. }, _) = read(file)?;
        let fault = if (width, height) != size {
            format!("it is {width}x{height}, and the first frame is {}x{}", size.0, size.1)
        } else if !is_transparent && pixels.iter().any(|pixel| pixel[3] < u8::MAX) {
            "it is partly transparent, and the video is not".to_owned()
        } else {
            picture.pixels = pixels;
            return render.report(frame + 1, total);
        };
        Err(Diagnostic::error(fault).in_file(file).into())
    })
}

fn read(path: &Path) -> Result<(Image, bool)> {
    let bytes = Files::default().read(path)?;
    let (at, alpha) = PNG_COLOR_TYPE;
    let has_alpha = bytes.starts_with(b"\x89PNG") && bytes.get(at).is_some_and(|kind| kind & alpha != 0);
    Ok((picture::decode("", bytes).map_err(|fault| fault.in_file(path))?, has_alpha))
}

/// Where the names start out counting by one, a break in the count is a part that failed, or a shell's sorting.
fn check_numbers(frames: &[PathBuf]) -> std::result::Result<(), Diagnostic> {
    let number = |path: &PathBuf| {
        let stem = gambol_formats::files::stem(path);
        stem[stem.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse::<u64>().ok()
    };
    let numbers: Vec<u64> = frames.iter().map(number).collect::<Option<_>>().unwrap_or_default();
    match numbers.windows(2).position(|pair| pair[0].checked_add(1) != Some(pair[1])) {
        None | Some(0) => Ok(()),
        Some(at) => Err(Diagnostic::error(format!("frame {} comes after frame {}", numbers[at + 1], numbers[at]))
            .in_file(&frames[at + 1])
            .with_help("render the frames that are missing, or pad the numbers with zeros so that they sort")),
    }
}
