//! Writing pictures as they are drawn: PNG, numbered PNG frames, APNG, GIF, MP4, and the rest through ffmpeg.
//!
//! A frame goes through two steps. [`Format::pack`] depends on that frame alone, so several can run
//! at once; a [`Sink`] then takes the packed frames in order. Nothing takes its final name before
//! [`Sink::finish`].

#[cfg(feature = "mp4")]
mod aac;
mod ffmpeg;
mod frame_sound;
mod gif;
#[cfg(feature = "mp4")]
mod h264;
#[cfg(feature = "mp4")]
mod mp4;
mod numbered;
mod png;
mod stamp;

use std::path::{Path, PathBuf};

pub use frame_sound::FrameSound;
use gambol_scene::Diagnostic;
pub use numbered::Numbered;
pub use stamp::Stamp;

use crate::sound::Soundtrack;

/// What a video will hold. Its pictures are sRGB with straight alpha, in rows from the top.
#[derive(Clone, Debug)]
pub struct Reel {
    pub width: usize,
    pub height: usize,
    pub rate: f64,
    /// The frames' numbers.
    pub frames: std::ops::Range<u64>,
    pub is_transparent: bool,
}

impl Reel {
    fn count(&self) -> u64 {
        self.frames.end - self.frames.start
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    Png,
    Frames(Numbered),
    Apng,
    Gif,
    Mp4,
    /// A container that ffmpeg writes, by its extension.
    Ffmpeg(&'static str),
}

/// Takes packed frames in order.
pub trait Sink: Send {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic>;
    fn finish(self: Box<Self>) -> Result<(), Diagnostic>;
}

impl Format {
    /// The format that a file name asks for.
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        let extension = crate::files::extension(path);
        Ok(match extension.as_str() {
            "png" => Numbered::parse(path).map_or(Self::Png, Self::Frames),
            "apng" => Self::Apng,
            "gif" => Self::Gif,
            "mp4" if cfg!(feature = "mp4") => Self::Mp4,
            other => Self::Ffmpeg(ffmpeg::CONTAINERS.into_iter().find(|&known| known == other).ok_or_else(|| {
                let others = ffmpeg::CONTAINERS[1..].join(", .");
                Diagnostic::error(format!("cannot render to a file whose name ends in \".{other}\""))
                    .in_file(path)
                    .with_help(format!("use .mp4, .gif, .apng, .png, DIR/%04d.png or .wav; or, with ffmpeg, .{others}"))
            })?),
        })
    }

    /// The highest rate that players show at its true speed.
    pub fn fastest_rate(&self) -> f64 {
        if *self == Self::Gif { gif::FASTEST_RATE } else { f64::INFINITY }
    }

    pub fn holds_transparency(&self) -> bool {
        match self {
            Self::Mp4 => false,
            Self::Ffmpeg(container) => ffmpeg::holds_transparency(container),
            _ => true,
        }
    }

    pub fn holds_sound(&self) -> bool {
        match self {
            Self::Mp4 | Self::Frames(_) => true,
            Self::Ffmpeg(container) => ffmpeg::holds_sound(container),
            Self::Png | Self::Apng | Self::Gif => false,
        }
    }

    /// Whether its colour is stored for blocks of 2 by 2 pixels.
    pub fn needs_even_size(&self) -> bool {
        matches!(self, Self::Mp4 | Self::Ffmpeg(_))
    }

    /// Refuses, before any work, what [`Format::create`] would: a size, a missing encoder or a place.
    pub fn check(&self, path: &Path, inputs: &[PathBuf], size: (usize, usize), first: u64) -> Result<(), Diagnostic> {
        let mut file = path.to_owned();
        match self {
            Self::Frames(pattern) => file = pattern.path(first),
            Self::Mp4 => check_mp4_size(path, size)?,
            Self::Ffmpeg(container) => ffmpeg::check_installed(container, path)?,
            Self::Png | Self::Apng | Self::Gif => {}
        }
        crate::output::check_destination(&file, inputs).map(drop)
    }

    pub fn pack(&self, reel: &Reel, pixels: &[[u8; 4]]) -> Vec<u8> {
        match self {
            Self::Png => png::encode(reel, pixels, png::STILL),
            Self::Frames(_) => png::encode(reel, pixels, png::FRAME),
            Self::Apng => png::samples(reel, pixels).into_owned(),
            Self::Gif => gif::pack(reel, pixels),
            #[cfg(feature = "mp4")]
            Self::Mp4 => h264::planes(reel, pixels),
            _ => pixels.as_flattened().to_vec(),
        }
    }

    /// Starts the output. `inputs` are the files that it must not replace.
    pub fn create(&self, path: &Path, inputs: &[PathBuf], reel: &Reel) -> Result<Box<dyn Sink>, Diagnostic> {
        self.create_with_sound(path, inputs, reel, None)
    }

    /// As [`Format::create`]. Sound may be given to a format that [holds it](Format::holds_sound).
    pub fn create_with_sound(
        &self,
        path: &Path,
        inputs: &[PathBuf],
        reel: &Reel,
        sound: Option<Soundtrack>,
    ) -> Result<Box<dyn Sink>, Diagnostic> {
        Ok(match self {
            Self::Png => Box::new(numbered::Files::new(std::iter::once((path.to_owned(), None, None)), inputs)),
            Self::Frames(pattern) => pattern.create(reel, sound, inputs)?,
            Self::Apng => Box::new(png::Animated::new(path, inputs, reel)?),
            Self::Gif => Box::new(gif::Gif::new(path, inputs, reel)?),
            #[cfg(feature = "mp4")]
            Self::Mp4 => Box::new(h264::Video::new(path, inputs, reel, sound)?),
            #[cfg(not(feature = "mp4"))]
            Self::Mp4 => Box::new(ffmpeg::Pipe::new("mp4", path, inputs, reel, sound)?),
            Self::Ffmpeg(container) => Box::new(ffmpeg::Pipe::new(container, path, inputs, reel, sound)?),
        })
    }
}

/// The built-in encoder's limits.
fn check_mp4_size(path: &Path, (width, height): (usize, usize)) -> Result<(), Diagnostic> {
    if !(16..=2160).contains(&width.min(height)) || width.max(height) > 3840 {
        return Err(Diagnostic::error(format!("an MP4 cannot be {width}x{height}"))
            .in_file(path)
            .with_help("it may be from 16x16 to 3840x2160; PNG frames may be any size"));
    }
    Ok(())
}

/// The fraction nearest a number among those whose terms are both at most `limit`.
fn fraction(value: f64, limit: u32) -> (u32, u32) {
    let mut best = (1_u64, 0_u64);
    let mut before = (0, 1);
    let mut rest = value;
    loop {
        let whole = (rest as u64).min(u64::from(limit) + 1);
        let next = (whole * best.0 + before.0, whole * best.1 + before.1);
        if next.0.max(next.1) > u64::from(limit) {
            return if best.1 == 0 { (limit, 1) } else { (best.0 as u32, best.1 as u32) };
        }
        before = best;
        best = next;
        rest = 1.0 / rest.fract();
        if (best.0 as f64 / best.1 as f64 - value).abs() <= 1e-9 * value {
            return (best.0 as u32, best.1 as u32);
        }
    }
}

#[test]
fn rates_become_their_usual_fractions() {
    assert_eq!(fraction(30000.0 / 1001.0, 65535), (30000, 1001));
    assert_eq!(fraction(1.0 / 24.0, 65535), (1, 24));
    assert_eq!(fraction(12.5, 65535), (25, 2));
    assert_eq!(fraction(std::f64::consts::PI, 400), (355, 113));
}
