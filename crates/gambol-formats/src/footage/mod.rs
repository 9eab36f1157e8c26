//! Reads a video frame by frame: H.264 in MP4 or MOV, a folder of pictures, and the rest through ffmpeg.

mod ffmpeg;
mod folder;
mod h264;
mod mp4;

use std::path::Path;

pub(crate) use ffmpeg::last_words;
use gambol_scene::{Diagnostic, Image};

use crate::{files, limits};

type Outcome<T> = Result<T, Diagnostic>;
pub type Pictures = Box<dyn Iterator<Item = Outcome<Image>> + Send>;

/// The pictures of a video, upright and in the order in which they are shown. One is held at a time.
pub struct Footage {
    /// Seconds from the first picture to each. A folder has none.
    pub times: Option<Vec<f64>>,
    pub count: usize,
    pub pictures: Pictures,
}

/// Why the built-in reader does not read a file.
enum Refusal {
    Damaged(String),
    /// What it is, where ffmpeg may read it.
    Foreign(String),
}

impl Footage {
    pub fn open(path: &Path) -> Outcome<Self> {
        if path.is_dir() {
            return folder::open(path);
        }
        Self::open_movie(path, ffmpeg::open)
    }

    /// For the fuzzer, which is after faults of gambol's own.
    pub fn open_without_ffmpeg(path: &Path) -> Outcome<Self> {
        Self::open_movie(path, |_, what| Err(Diagnostic::error(what)))
    }

    fn open_movie(path: &Path, open_foreign: fn(&Path, &str) -> Outcome<Self>) -> Outcome<Self> {
        let opened = match mp4::Track::open(files::open(path)?).and_then(h264::open) {
            Ok(footage) => Ok(footage),
            Err(Refusal::Damaged(cause)) => Err(damaged(&cause)),
            Err(Refusal::Foreign(what)) => open_foreign(path, &what),
        };
        opened.map_err(|fault| fault.in_file(path))
    }

    fn timed(mut times: Vec<f64>, pictures: Pictures) -> Self {
        times.sort_by(f64::total_cmp);
        let first = times.first().copied().unwrap_or_default();
        Self { count: times.len(), times: Some(times.into_iter().map(|time| time - first).collect()), pictures }
    }
}

fn damaged(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("the video is damaged: {cause}"))
}

fn check_size(width: u32, height: u32) -> Result<(), String> {
    let limit = limits::PICTURE_SIDE;
    let is_allowed = width.min(height) > 0 && width.max(height) <= limit;
    is_allowed.then_some(()).ok_or_else(|| format!("its frames are {width}x{height}, and the limit is {limit} a side"))
}

fn image(width: usize, height: usize, pixels: Vec<[u8; 4]>) -> Image {
    Image { name: String::new(), width: width as u32, height: height as u32, pixels, encoded: None }
}
