//! Motion capture from a video.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use pyo3::prelude::*;

use crate::messages::{Remarks, Result, remarks};
use crate::options::{self, Keywords};
use crate::work::{self, Flag};

#[pyfunction]
pub fn capture(py: Python<'_>, video: PathBuf, output: PathBuf, keywords: &Keywords) -> Result<Remarks> {
    let stop = Flag::default();
    let stopped = stop.clone();
    let bar = gambol_cli::progress_bar(&output);
    let capture = options::capturing(keywords)?;
    let capture = capture.on_progress(move |done, total| bar(done, total) && !stopped.load(Ordering::Relaxed));
    work::run(py, &stop, move |pool| Ok(remarks(&pool.install(|| capture.write(video, output))?)))
}
