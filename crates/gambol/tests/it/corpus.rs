//! The files that tests read: the project's own samples, and real ones.

use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// One of the project's own files, which other programs exported.
pub fn sample(name: &str) -> PathBuf {
    repository().join("tests/samples").join(name)
}

/// A real file or a folder of them, for a test that is named `real_…` and is ignored unless it is asked for.
pub fn corpus(relative: &str) -> PathBuf {
    let shared = std::env::var_os("GAMBOL_SHARED").map_or_else(|| repository().join("../shared"), PathBuf::from);
    let path = shared.join("corpus").join(relative);
    assert!(path.exists(), "{} is missing; tests/corpus/download.py gets the real files", path.display());
    path
}

/// In order, those of a folder's entries that have one of the extensions, or all if none is given.
pub fn files(folder: impl AsRef<Path>, extensions: &[&str]) -> Vec<PathBuf> {
    let paths = folder.as_ref().read_dir().unwrap().map(|it| it.unwrap().path());
    let fits = |path: &PathBuf| extensions.iter().any(|&wanted| path.extension().is_some_and(|found| found == wanted));
    let mut paths: Vec<PathBuf> = paths.filter(|path| extensions.is_empty() || fits(path)).collect();
    paths.sort();
    paths
}
