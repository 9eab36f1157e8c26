//! `gambol._native`, which the Python package wraps. It is no public API: `python/gambol/_native.pyi` gives its types.
//!
//! Arrays cross as bytes, so that one build serves every version of Python and of NumPy.

mod capturing;
mod film;
mod measuring;
mod messages;
mod options;
mod scene;
mod scripting;
mod training;
mod work;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use gambol_formats::kinds::EXTENSIONS;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        capturing::capture,
        film::{Film, join, numbered},
        measuring::measure,
        scene::Scene,
        scripting::Tick,
        training::Training,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The suffix of each kind of input, and whether it is that of an array or of markers.
    #[pyfunction]
    fn suffixes() -> Vec<(String, bool)> {
        EXTENSIONS.iter().map(|&(extension, kind)| (format!(".{extension}"), kind.is_capture())).collect()
    }

    /// Runs the command.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| gambol_cli::run(words))
    }
}
