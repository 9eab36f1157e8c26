//! The real files that tests read in place.

use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A path in the corpus; nothing, outside CI, if the corpus is absent.
pub fn corpus(relative: &str) -> Option<PathBuf> {
    let shared = std::env::var_os("GAMBOL_SHARED").map_or_else(|| repository().join("../shared"), PathBuf::from);
    if !shared.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "there is no corpus in {}", shared.display());
        // Past the test harness, which hides what a passing test prints.
        std::io::Write::write_all(&mut std::io::stderr(), b"skipped a test: there is no corpus\n").unwrap();
        return None;
    }
    Some(shared.join("corpus").join(relative))
}

/// In order, those of a folder's entries that have one of the extensions, or all if none is given.
pub fn files(folder: impl Into<Option<PathBuf>>, extensions: &[&str]) -> Vec<PathBuf> {
    let paths = folder.into().into_iter().flat_map(|folder| folder.read_dir().unwrap()).map(|it| it.unwrap().path());
    let fits = |path: &PathBuf| extensions.iter().any(|&wanted| path.extension().is_some_and(|found| found == wanted));
    let mut paths: Vec<PathBuf> = paths.filter(|path| extensions.is_empty() || fits(path)).collect();
    paths.sort();
    paths
}
