//! Expanding the wildcards that a shell left alone, as those of Windows always do.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

/// Replaces each pattern by its matches, in order. As in a shell, one with no match stays, and is then not found.
pub fn expand(paths: &mut Vec<PathBuf>) {
    *paths = paths.drain(..).flat_map(|path| matches(&path).unwrap_or_else(|| vec![path])).collect();
}

fn matches(path: &Path) -> Option<Vec<PathBuf>> {
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && path.symlink_metadata().is_err())?;
    // Brackets are more often part of a name, as in `takes [old]/*.bvh`, than a set of characters.
    search(&pattern.replace('[', &Pattern::escape("["))).or_else(|| search(pattern))
}

fn search(pattern: &str) -> Option<Vec<PathBuf>> {
    // Hidden names are left out below, since the library's own option for that panics on a name that is not UTF-8.
    let options = MatchOptions { case_sensitive: !cfg!(windows), ..MatchOptions::new() };
    let hidden_parts = |path: &Path| {
        let is_hidden = |part: &&std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".") && *part != ".";
        path.iter().filter(is_hidden).count()
    };
    let asked = hidden_parts(Path::new(pattern));
    // A folder that cannot be read stays in the list, where it fails with its cause.
    let found = glob::glob_with(pattern, options).ok()?.map(|entry| entry.unwrap_or_else(|it| it.path().to_owned()));
    let found: Vec<PathBuf> = found.filter(|path| hidden_parts(path) <= asked).collect();
    (!found.is_empty()).then_some(found)
}
