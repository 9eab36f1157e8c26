//! Notices when files are saved, by their times and sizes, which works for editors that replace a file too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A file written this recently may be only half written.
const SETTLING: Duration = Duration::from_millis(80);

/// `None` for a file that is missing.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Debug, Default)]
pub(super) struct Watch(BTreeMap<PathBuf, Stamp>);

impl Watch {
    pub(super) fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            self.0.entry(path.as_ref().to_owned()).or_insert_with_key(|path| stamp(path));
        }
    }

    /// Takes the files as they are now. Call it before reading them, so that no change is missed.
    pub(super) fn accept(&mut self) {
        self.0.iter_mut().for_each(|(path, known)| *known = stamp(path));
    }

    pub(super) fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, known)| {
            let now = stamp(path);
            now != *known && !now.is_some_and(|(time, _)| time.elapsed().is_ok_and(|age| age < SETTLING))
        })
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}
