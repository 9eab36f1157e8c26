//! Measuring motions.

use std::path::PathBuf;
use std::sync::Arc;

use gambol::{Measurements, Message, OpenOptions, Trajectories};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::messages::{Remarks, Result, remarks};
use crate::options::{self, Keywords};
use crate::scene::Scene;
use crate::work::{self, Flag};

/// File, clip, sample, person, frames, frames a second, and each measure by name.
type Row = (Option<PathBuf>, String, Option<usize>, Option<usize>, usize, f64, Vec<(&'static str, Option<f64>)>);

/// A motion as Python gives it.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Scene(PyRef<'py, Scene>),
    File(PathBuf),
}

enum Source {
    Scene(Arc<gambol::Scene>),
    File(PathBuf),
}

impl From<Given<'_>> for Source {
    fn from(given: Given<'_>) -> Self {
        match given {
            Given::Scene(scene) => Self::Scene(scene.get()),
            Given::File(path) => Self::File(path),
        }
    }
}

impl Source {
    fn open(&self, options: &OpenOptions) -> gambol::Result<Trajectories> {
        match self {
            Self::Scene(scene) => Trajectories::of(scene),
            Self::File(path) => options.open_trajectories(path),
        }
    }
}

/// `references` holds none, one for all the sources, or one for each.
#[pyfunction]
pub fn measure(
    py: Python<'_>,
    sources: Vec<Given<'_>>,
    references: Vec<Given<'_>>,
    output: Option<PathBuf>,
    keywords: &Keywords,
) -> Result<(Vec<Row>, Remarks)> {
    let options = options::opening(keywords)?;
    if let Some(output) = &output {
        gambol_formats::output::check_table_destination(output).map_err(gambol::Error::from)?;
    }
    let [sources, references] = [sources, references].map(|all| all.into_iter().map(Source::from).collect::<Vec<_>>());
    work::run(py, &Flag::default(), move |pool| {
        let open = |all: &[Source], options: &gambol::OpenOptions| -> gambol::Result<Vec<Trajectories>> {
            // Gathered in order, so that the error is that of the first bad file.
            let opened: Vec<_> = pool.install(|| all.par_iter().map(|source| source.open(options)).collect());
            opened.into_iter().collect()
        };
        let motions = open(&sources, &options)?;
        let references = open(&references, &options.clone().for_reference())?;
        let mut table = Measurements::default();
        for (index, motion) in motions.iter().enumerate() {
            table.append(motion.measure(references.get(index).or(references.first()))?);
        }
        if let Some(output) = output {
            table.write(output)?;
        }
        let read = motions.iter().chain(&references).flat_map(Trajectories::messages);
        let messages: Vec<Message> = read.chain(table.messages()).cloned().collect();
        let rows = table.rows().iter();
        let rows =
            rows.map(|it| (it.file.clone(), it.clip.clone(), it.sample, it.person, it.frames, it.fps, it.values()));
        Ok((rows.collect(), remarks(&messages)))
    })
}
