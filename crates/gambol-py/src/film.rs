//! Pictures in memory, and joining those in files.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use gambol::{FrameOrder, Stage};
use gambol_formats::video::Format;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::messages::{Remarks, Result, remarks};
use crate::options::{self, Keywords};
use crate::scene::{Scene, bytes};
use crate::work::{self, Flag, lock};

type Borrowing<'a> = gambol::Film<'a>;

self_cell::self_cell!(
    struct Staged {
        owner: Stage,
        #[not_covariant]
        dependent: Borrowing,
    }
);

#[pyclass(frozen)]
pub struct Film {
    staged: Arc<Mutex<Staged>>,
    stop: Flag,
    #[pyo3(get)]
    size: (u32, u32),
    #[pyo3(get)]
    fps: f64,
    #[pyo3(get)]
    frame_count: u64,
    #[pyo3(get)]
    messages: Remarks,
}

pub fn stage(mut scene: gambol::Scene, camera: Option<String>) -> gambol::Result<Stage> {
    camera.iter().try_for_each(|name| scene.select_camera(name))?;
    scene.compile()
}

#[pymethods]
impl Film {
    /// With a path, it has the size and the rate that writing that file would use.
    #[new]
    fn new(py: Python<'_>, scene: &Scene, keywords: &Keywords, path: Option<PathBuf>) -> Result<Self> {
        let (render, camera) = options::look(keywords)?;
        scene.compute(py, move |scene, stop| {
            let staged = Staged::try_new(stage(scene, camera)?, |stage| match path {
                Some(path) => render.film_for(stage, path),
                None => render.film(stage),
            })?;
            let (size, fps, frame_count, messages) = staged.with_dependent(|stage, film| {
                (film.size(), film.fps(), film.frame_count(), remarks(&[stage.messages(), film.messages()].concat()))
            });
            Ok(Self { staged: Arc::new(Mutex::new(staged)), stop: stop.clone(), size, fps, frame_count, messages })
        })
    }

    fn picture<'py>(&self, py: Python<'py>, time: f64) -> Result<Bound<'py, PyByteArray>> {
        let staged = self.staged.clone();
        let picture = work::run(py, &self.stop, move |pool| {
            let staged = &mut *lock(&staged);
            Ok(pool.install(|| staged.with_dependent_mut(|_, film| film.picture(time)))?)
        })?;
        Ok(bytes(py, picture.pixels()))
    }
}

#[pyfunction]
pub fn join(py: Python<'_>, frames: Vec<PathBuf>, path: PathBuf, fps: f64, as_given: bool) -> Result<Remarks> {
    let stop = Flag::default();
    let stopped = stop.clone();
    let order = if as_given { FrameOrder::AsGiven } else { FrameOrder::Numbered };
    let render = gambol::Render::new().fps(fps).on_progress(move |_, _| !stopped.load(Ordering::Relaxed));
    work::run(py, &stop, move |pool| Ok(remarks(&pool.install(|| render.join_in(order, frames, path))?)))
}

/// The file of one frame, if the name is one such as `%04d.png`.
#[pyfunction]
pub fn numbered(pattern: PathBuf, frame: u64) -> Option<PathBuf> {
    match Format::of(&pattern) {
        Ok(Format::Frames(pattern)) => Some(pattern.path(frame)),
        _ => None,
    }
}
