//! Rendering a stage to pictures and video.

mod backend;
mod caption;
mod film;
mod joining;
mod picture;
mod sequence;
mod soundtrack;
mod sprites;
pub(crate) mod studio;
mod writing;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use backend::Backend;
pub use film::Film;
pub use joining::FrameOrder;
pub use picture::Picture;
pub use sprites::Sprites;
pub use writing::Rendered;

use crate::render::studio::StudioOptions;
use crate::stage::Stop;
use crate::{Color, Message, Result, Stage};

/// An automatic camera, which takes the place of the scene's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framing {
    /// Travels with the subject.
    Follow,
    /// Stands where it sees the whole motion.
    Fixed,
    /// Circles the subject.
    Turntable,
}

impl Framing {
    /// The one called `follow`, `fixed` or `turntable`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "follow" => Some(Self::Follow),
            "fixed" => Some(Self::Fixed),
            "turntable" => Some(Self::Turntable),
            _ => None,
        }
    }
}

/// What shows behind the scene, in place of its own background.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Background {
    /// One colour.
    Color(Color),
    /// Nothing but the shadows on the floor.
    Transparent,
}

/// `transparent`, or a colour.
impl std::str::FromStr for Background {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        if matches!(text, "transparent" | "none") { Ok(Self::Transparent) } else { text.parse().map(Self::Color) }
    }
}

/// How faithfully light is followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quality {
    /// Shadow maps; mirrors and glass show the sky or panorama.
    #[default]
    Standard,
    /// Shadows, reflections and refractions are ray-traced.
    High,
}

pub(crate) type Progress = Arc<dyn Fn(u64, u64) -> bool + Send + Sync>;

/// How to render. With no settings, whatever the scene lacks is supplied: light, a floor and a camera.
///
/// ```no_run
/// let stage = gambol::Scene::open("fox.glb")?.compile()?;
/// gambol::Render::new().size(640, 360).write(&stage, "fox.mp4")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone)]
pub struct Render {
    size: (u32, u32),
    fps: Option<f64>,
    frames: Option<Range<u64>>,
    time: Option<f64>,
    threads: Option<usize>,
    sheet: Option<(u32, u32)>,
    quality: Quality,
    backend: Backend,
    studio_options: StudioOptions,
    progress: Option<Progress>,
}

impl Default for Render {
    fn default() -> Self {
        Self {
            size: (1280, 720),
            fps: None,
            frames: None,
            time: None,
            threads: None,
            sheet: None,
            quality: Quality::Standard,
            backend: Backend::Cpu,
            studio_options: StudioOptions::default(),
            progress: None,
        }
    }
}

impl fmt::Debug for Render {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Render").field("size", &self.size).field("quality", &self.quality).finish_non_exhaustive()
    }
}

impl Render {
    /// The defaults: 1280x720, the whole clip at its own rate, on every core.
    pub fn new() -> Self {
        Self::default()
    }

    /// The picture's size in pixels.
    #[must_use]
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.size = (width, height);
        self
    }

    /// Frames a second. Frame `k` shows the time `k / fps`.
    #[must_use]
    pub fn fps(mut self, fps: f64) -> Self {
        self.fps = Some(fps);
        self
    }

    /// Only these frames, each exactly as it is in the whole.
    #[must_use]
    pub fn frames(mut self, frames: Range<u64>) -> Self {
        self.frames = Some(frames);
        self
    }

    /// The time, in seconds, that a single `.png` shows.
    #[must_use]
    pub fn time(mut self, seconds: f64) -> Self {
        self.time = Some(seconds);
        self
    }

    /// How many threads draw. The pixels are the same with any number.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Writes one `.png` with a grid of moments from start to end.
    #[must_use]
    pub fn sheet(mut self, columns: u32, rows: u32) -> Self {
        self.sheet = Some((columns, rows));
        self
    }

    /// Trades time for truer light.
    #[must_use]
    pub fn quality(mut self, quality: Quality) -> Self {
        self.quality = quality;
        self
    }

    /// Chooses what draws.
    #[must_use]
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Adds no floor, backdrop or shadow.
    #[must_use]
    pub fn plain(mut self, plain: bool) -> Self {
        self.studio_options.plain = plain;
        self
    }

    /// Draws the bones, and fades the meshes so that they show.
    #[must_use]
    pub fn skeleton(mut self, skeleton: bool) -> Self {
        self.studio_options.skeleton = skeleton;
        self
    }

    /// Uses an automatic camera even if the scene has its own. To choose among those, see
    /// [`Scene::select_camera`](crate::Scene::select_camera).
    #[must_use]
    pub fn camera(mut self, framing: Framing) -> Self {
        self.studio_options.framing = Some(framing);
        self
    }

    /// Replaces what shows behind the scene. A sky or panorama still lights it.
    #[must_use]
    pub fn background(mut self, background: Background) -> Self {
        self.studio_options.background = Some(background);
        self
    }

    /// Calls a function with the pictures done and the total, after each. If it returns `false`,
    /// writing stops with an error and leaves any earlier output as it was.
    #[must_use]
    pub fn on_progress(mut self, progress: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(progress));
        self
    }

    /// Writes `.mp4`, `.gif`, `.apng`, one `.png`, or numbered frames such as `out/%04d.png`; and
    /// `.webm`, `.mov` and others through ffmpeg. Videos and numbered frames carry the scene's
    /// [sound](crate::Scene::add_sound), and a `.wav` holds that alone.
    pub fn write(&self, stage: &Stage, path: impl AsRef<Path>) -> Result<Rendered> {
        writing::write(self, &[("", stage)], path.as_ref())
    }

    /// Refuses, with no scene yet, what [`Render::write`] would: a size, a setting, or a place that cannot be written.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if soundtrack::is_wav(path) {
            writing::check_wav(self, path, &[])
        } else {
            writing::check(self, path, &[]).map(drop)
        }
    }

    /// As [`Render::write`], with several stages side by side, each under its caption.
    pub fn compare(&self, stages: &[(&str, &Stage)], path: impl AsRef<Path>) -> Result<Rendered> {
        writing::write(self, stages, path.as_ref())
    }

    /// Stages the scene once, for drawing pictures of it in memory.
    pub fn film<'a>(&self, stage: &'a Stage) -> Result<Film<'a>> {
        Film::new(self, &[("", stage)], self.size, f64::INFINITY)
    }

    /// As [`Render::film`], at the size and the rate that writing to this file would use. Nothing is written.
    pub fn film_for<'a>(&self, stage: &'a Stage, path: impl AsRef<Path>) -> Result<Film<'a>> {
        if soundtrack::is_wav(path.as_ref()) {
            return self.film(stage);
        }
        Ok(writing::Plan::for_file(self, &[("", stage)], path.as_ref())?.0.film)
    }

    /// Writes picture files, in order, as one video with their sound: the very one that rendering them together would give.
    /// Of the settings, only the rate (30 by default) and the progress function are used.
    pub fn join<P: AsRef<Path>>(&self, frames: impl IntoIterator<Item = P>, path: impl AsRef<Path>) -> Result<()> {
        self.join_in(FrameOrder::Numbered, frames, path).map(drop)
    }

    /// As [`Render::join`], with a choice of order. It returns warnings, such as that the scene has more frames.
    pub fn join_in<P: AsRef<Path>>(
        &self,
        order: FrameOrder,
        frames: impl IntoIterator<Item = P>,
        path: impl AsRef<Path>,
    ) -> Result<Vec<Message>> {
        let frames = frames.into_iter().map(|frame| frame.as_ref().to_owned()).collect();
        joining::join(self, order, frames, path.as_ref())
    }

    fn report(&self, done: u64, total: u64) -> Result<()> {
        if self.progress.as_ref().is_none_or(|progress| progress(done, total)) {
            Ok(())
        } else {
            Err(Stop::fault().into())
        }
    }
}
