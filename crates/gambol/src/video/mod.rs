//! Motion capture from a video: watching it, solving the take, and saying how far the result can be trusted.

mod doubts;
mod overlay;
mod watching;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_formats::{files, output, pose_model};
use gambol_scene::Diagnostic;
use gambol_vision::PoseModel;

use self::overlay::Overlay;
use crate::bake::checked_rate;
use crate::render::Progress;
use crate::stage::{Stop, range};
use crate::{Bake, Message, Result, Scene};

type Outcome<T> = std::result::Result<T, Diagnostic>;

/// Metres.
const USUAL_HEIGHT: f64 = 1.7;
/// Degrees: the main camera of a phone filming in 16:9, and gambol's own.
const USUAL_FOV: f64 = 40.0;
const OUTPUTS: [&str; 7] = ["bvh", "glb", "gltf", "fbx", "vrma", "npy", "npz"];
const WHERE_TO_GET: &str = "get Google's BlazePose, and give the .whl file with --model. This gets it: \
    pip download mediapipe==0.10.21 --no-deps --python-version 3.11 --platform manylinux_2_28_x86_64";

/// Captures a person's motion from the video of a still camera.
///
/// ```no_run
/// let take = gambol::Capture::new().model("mediapipe.whl").height(1.82).open("me.mp4")?;
/// gambol::Bake::new().write(&take, "take.bvh")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Capture {
    model: Option<PathBuf>,
    height: Option<f64>,
    person: Option<usize>,
    rate: Option<f64>,
    fov: Option<f64>,
    overlay: Option<PathBuf>,
    progress: Option<Progress>,
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").field("model", &self.model).finish_non_exhaustive()
    }
}

impl Capture {
    /// The defaults: the model that was last given, and the largest person, who is 1.7 m tall.
    pub fn new() -> Self {
        Self::default()
    }

    /// Google's BlazePose as it is downloaded: a wheel, an npm package, a `.task` bundle, a `.tflite` file or a folder.
    /// Its path is remembered in the user's folder for configuration.
    #[must_use]
    pub fn model(mut self, path: impl Into<PathBuf>) -> Self {
        self.model = Some(path.into());
        self
    }

    /// The person's height in metres, which gives the motion its scale.
    #[must_use]
    pub fn height(mut self, metres: f64) -> Self {
        self.height = Some(metres);
        self
    }

    /// Follows one of several people, counting from 0 at the left of the first picture that shows enough of them.
    #[must_use]
    pub fn person(mut self, index: usize) -> Self {
        self.person = Some(index);
        self
    }

    /// The frames a second at which it was filmed, for a folder of pictures or for slow motion.
    #[must_use]
    pub fn rate(mut self, frames_per_second: f64) -> Self {
        self.rate = Some(frames_per_second);
        self
    }

    /// The camera's angle of view across the picture's shorter side, in degrees. By default it is 40.
    #[must_use]
    pub fn fov(mut self, degrees: f64) -> Self {
        self.fov = Some(degrees);
        self
    }

    /// Also writes the footage with the solved skeleton drawn over it, in any format that a render can have.
    #[must_use]
    pub fn overlay(mut self, path: impl Into<PathBuf>) -> Self {
        self.overlay = Some(path.into());
        self
    }

    /// Calls a function with the pictures done and the total, after each. If it returns `false`, the work stops with an
    /// error.
    #[must_use]
    pub fn on_progress(mut self, progress: impl Fn(u64, u64) -> bool + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(progress));
        self
    }

    /// Captures a video, or a folder of pictures, as a skeleton with one clip. Its messages say what is in doubt.
    pub fn open(&self, video: impl AsRef<Path>) -> Result<Scene> {
        let video = video.as_ref();
        let height = range::within("the height in metres", self.height.unwrap_or(USUAL_HEIGHT), 0.5, 3.0)?;
        let fov = range::within("the angle of view", self.fov.unwrap_or(USUAL_FOV), 5.0, 120.0)?;
        self.rate.map(checked_rate).transpose()?;
        let inputs: Vec<PathBuf> = video.canonicalize().into_iter().collect();
        let mut messages = Vec::new();
        let reel = watching::Reel::open(video, self.rate, &mut messages)?;
        let overlay = self.overlay.as_deref().map(|path| Overlay::new(path, &inputs, reel.size)).transpose()?;
        let model = self.read_model(&mut messages)?;

        // The overlay goes over the pictures a second time, and the solve counts as one more.
        let count = reel.times.len() as u64;
        let total = count * (1 + u64::from(overlay.is_some())) + 1;
        let advance = |done: u64| match &self.progress {
            Some(progress) if !progress(done, total) => Err(Stop::fault()),
            _ => Ok(()),
        };
        let in_video = |fault: Diagnostic| fault.in_file(video);
        let watched = reel.watch(model, self.person, fov, &mut messages, |done| advance(done.min(count)))?;
        doubts::check_legs(&watched.take).map_err(in_video)?;
        let solved = gambol_vision::solve(&watched.take);
        advance(count + 1)?;
        if let Some(overlay) = overlay {
            overlay
                .write(video, &watched, &solved, |done| advance(count + 1 + done * count / watched.frames as u64))?;
        }
        messages.extend(doubts::of(&watched, &solved, height));
        messages.extend(self.assumptions());
        let content = solved.motion(height, watched.rate, watched.frames).into_scene(&files::stem(video));
        let messages = messages.into_iter().map(in_video).map(Message).collect();
        Ok(Scene { content, messages, inputs, ..Scene::default() })
    }

    /// Captures a video and bakes it, as `.bvh`, `.glb` or another format for a skeleton. Returns the messages of both.
    pub fn write(&self, video: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<Vec<Message>> {
        let path = path.as_ref();
        if !OUTPUTS.contains(&files::extension(path).as_str()) {
            let help = format!("use .{}; --overlay writes a video", OUTPUTS.join(", ."));
            return Err(Diagnostic::error("a capture cannot be written in this format")
                .in_file(path)
                .with_help(help)
                .into());
        }
        output::check_destination(path, &[])?;
        let scene = self.open(video)?;
        Ok([scene.messages(), &Bake::new().write(&scene, path)?].concat())
    }

    fn read_model(&self, messages: &mut Vec<Diagnostic>) -> Outcome<PoseModel> {
        let mut read = || {
            let Some(path) = self.model.clone().map_or_else(pose_model::remembered, |path| Ok(Some(path)))? else {
                return Err(Diagnostic::error("capturing needs a pose model, and none has been given yet"));
            };
            let model = PoseModel::among(&pose_model::networks(&path)?).map_err(|fault| fault.in_file(&path))?;
            if let Err(fault) = pose_model::remember(&path) {
                let text = format!("the model is not remembered: {}", fault.message());
                messages.push(Diagnostic::note(text).in_file(fault.file().unwrap_or(&path)));
            }
            Ok(model)
        };
        read().map_err(|fault| fault.with_help(WHERE_TO_GET))
    }

    fn assumptions(&self) -> Option<Diagnostic> {
        let height = self.height.is_none().then(|| format!("a height of {USUAL_HEIGHT} m (--height)"));
        let lens = self.fov.is_none().then(|| format!("a lens that sees {USUAL_FOV}° across the shorter side (--fov)"));
        let assumed: Vec<String> = height.into_iter().chain(lens).collect();
        (!assumed.is_empty()).then(|| Diagnostic::note(format!("distances assume {}", assumed.join(" and "))))
    }
}
