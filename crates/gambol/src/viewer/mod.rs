//! The live viewer. Everything outside `window` is free of the toolkit, and is tested without a display.
//!
//! A [`source::Source`] reads files into versions of a scene, a [`session::Session`] plays the current
//! version, and an edit makes a new one: by changing the scene's text where it can, so that what
//! shows is what would be saved.

mod brush;
mod editor;
mod edits;
mod gestures;
mod gizmo;
mod mechanics;
mod overlays;
mod painted;
mod picking;
mod projection;
mod rewrite;
mod rig;
mod session;
mod source;
#[cfg(test)]
mod tests;
mod trails;
mod watch;
mod weights;
mod window;

use std::fmt;
use std::path::PathBuf;

use crate::{Backend, OpenOptions, Result, Scene};
use source::Source;

/// A window that plays a scene, reloads it when its files are saved, and edits it. It needs the `view` feature.
///
/// ```no_run
/// gambol::Viewer::new(["robot.kdl"]).size(1600, 900).run()?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[must_use]
pub struct Viewer {
    source: Source,
    settings: window::Settings,
}

impl fmt::Debug for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Viewer").field("paths", &self.source.paths).finish_non_exhaustive()
    }
}

impl Viewer {
    /// For one file, or for a character followed by motions.
    pub fn new<P: Into<PathBuf>>(paths: impl IntoIterator<Item = P>) -> Self {
        let settings = window::Settings { size: (1280, 800), backend: None, paused_at: None, status: None };
        Self { source: Source::new(paths.into_iter().map(Into::into).collect()), settings }
    }

    /// How to open the files.
    pub fn options(mut self, options: OpenOptions) -> Self {
        self.source.options = options;
        self
    }

    /// Changes the scene each time that the files have been read.
    pub fn prepare(mut self, prepare: impl Fn(&mut Scene) -> Result<()> + 'static) -> Self {
        self.source.prepare = Some(std::rc::Rc::new(prepare));
        self
    }

    /// The size of the window as it opens.
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.settings.size = (width, height);
        self
    }

    /// Chooses what draws. By default the GPU does, unless the only adapter is a software one.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.settings.backend = Some(backend);
        self
    }

    /// Starts paused, at a time in seconds.
    pub fn time(mut self, seconds: f64) -> Self {
        self.settings.paused_at = Some(seconds);
        self
    }

    /// Keeps a JSON file up to date with what the window shows, for scripts.
    pub fn status(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.status = Some(path.into());
        self
    }

    /// Opens the window, and returns once it is closed. Call it on the main thread.
    ///
    /// Input that cannot be opened is an error. Later faults show in the window.
    pub fn run(self) -> Result<()> {
        window::run(session::Session::open(self.source)?, self.settings)
    }
}
