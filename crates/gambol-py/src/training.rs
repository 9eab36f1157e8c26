//! Training, with the scoring of each generation left to Python.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pyo3::prelude::*;
use rayon::prelude::*;

use crate::messages::{Failure, Remarks, Result, remarks};
use crate::options::{self, Keywords};
use crate::scene::Scene;
use crate::work::{self, Flag};

/// A search at its start.
#[pyclass(frozen)]
pub struct Training(Arc<gambol::figures::Training>);

#[pymethods]
impl Training {
    #[new]
    fn new(py: Python<'_>, scene: &Scene, keywords: &Keywords) -> Result<Self> {
        let options = options::training(keywords)?;
        scene.compute(py, move |scene, _| Ok(Self(Arc::new(options.start(&scene)?))))
    }

    fn messages(&self) -> Remarks {
        remarks(self.0.messages())
    }

    fn score(&self, py: Python<'_>, candidates: Vec<Vec<f64>>) -> Result<Vec<f64>> {
        let training = self.0.clone();
        let stop = Flag::default();
        work::run(py, &stop.clone(), move |pool| {
            let wanted = candidates.par_iter().with_max_len(1).filter(|_| !stop.load(Ordering::Relaxed));
            Ok(pool.install(|| wanted.map(|candidate| training.evaluate(candidate)).collect::<gambol::Result<_>>())?)
        })
    }

    /// `score` is given the generations done, their total, and the candidates.
    fn write(&self, py: Python<'_>, path: PathBuf, score: Py<PyAny>) -> Result<Option<f64>> {
        let mut training = (*self.0).clone();
        py.detach(|| {
            training.write_with(path, |now| {
                let question = (now.generation(), now.generations(), now.ask());
                let scores: Vec<f64> = Python::attach(|py| score.call1(py, question)?.extract(py))?;
                now.tell(&scores).map_err(Failure::from)
            })
        })?;
        Ok(training.best_score())
    }
}
