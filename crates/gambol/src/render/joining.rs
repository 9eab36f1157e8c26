//! Frames that were rendered apart, as one video.

use std::path::{Path, PathBuf};

use gambol_formats::video::{Format, Reel};
use gambol_formats::{Files, picture};
use gambol_scene::{Diagnostic, Image};

use super::{Background, Render, film, sequence, soundtrack, writing};
use crate::error::Optionally;
use crate::{Message, Result};

/// Where a PNG file gives its colour type, and the bit of that which means alpha.
const PNG_COLOR_TYPE: (usize, u8) = (25, 4);

/// How [`Render::join_in`] orders its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrameOrder {
    /// By the numbers in their names, where a shell has put 10 before 2. Missing and stale frames are looked for.
    Numbered,
    /// Exactly as they are listed.
    AsGiven,
}

pub(super) fn join(render: &Render, order: FrameOrder, frames: Vec<PathBuf>, path: &Path) -> Result<Vec<Message>> {
    let (frames, mut warnings) = match order {
        FrameOrder::Numbered => sequence::arrange(&frames)?,
        FrameOrder::AsGiven => (frames, Vec::new()),
    };
    if soundtrack::is_wav(path) {
        write_wav(render, &frames, path, &mut warnings)?;
    } else {
        write(render, &frames, path, &mut warnings)?;
    }
    Ok(warnings.into_iter().map(Message).collect())
}

fn write_wav(render: &Render, frames: &[PathBuf], path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    let rate = render.fps.unwrap_or(film::DEFAULT_RATE);
    writing::check_wav(&Render::new().fps(rate), path, frames)?;
    let earlier = warnings.len();
    let Some(sound) = soundtrack::of_frames(frames, rate, warnings)? else {
        let fault = Diagnostic::error("the frames have no sound at this frame rate").in_file(path);
        return Err(fault.maybe_with_help(warnings.get(earlier).and_then(Diagnostic::help)).into());
    };
    Ok(sound.write(path, frames)?)
}

fn write(render: &Render, frames: &[PathBuf], path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    let format = Format::of(path)?;
    let (first, has_alpha) = read(frames.first().ok_or_else(|| Diagnostic::error("there are no frames to join"))?)?;
    let size = (first.width, first.height);
    let rate = render.fps.unwrap_or(film::DEFAULT_RATE);
    let mut whole = Render::new().size(size.0, size.1).fps(rate).frames(0..frames.len() as u64);
    whole.studio_options.background = (has_alpha && format.holds_transparency()).then_some(Background::Transparent);
    writing::check(&whole, path, frames)?;
    if format.needs_even_size() && (size.0 % 2 == 1 || size.1 % 2 == 1) {
        let odd = format!("this video needs an even size, and the frames are {}x{}", size.0, size.1);
        return Err(Diagnostic::error(odd).in_file(path).into());
    }
    let total = frames.len() as u64;
    let is_transparent = whole.studio_options.background.is_some();
    let reel = Reel { width: size.0 as usize, height: size.1 as usize, rate, frames: 0..total, is_transparent };
    let mut sound = soundtrack::of_frames(frames, rate, warnings)?;
    if sound.take_if(|_| !format.holds_sound()).is_some() {
        let lost = Diagnostic::warning("this format cannot carry sound, so that of the frames is left out");
        warnings.push(lost.with_help("join them to .mp4, or for the sound alone to .wav"));
    }
    writing::stream(&format, &reel, format.create_with_sound(path, frames, &reel, sound)?, |frame, picture| {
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
