//! A file for each frame.

use std::io::Write;
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;

use super::Sink;
use crate::output::{Closed, Output};

/// A path whose file name holds `%d`, or `%04d` for at least four digits.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered {
    folder: PathBuf,
    before: String,
    digits: usize,
    after: String,
}

impl Numbered {
    pub fn parse(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        name.rmatch_indices('%').find_map(|(at, _)| {
            let (digits, after) = name[at + 1..].split_once('d')?;
            let digits = if digits.is_empty() { 0 } else { usize::from(digits.parse::<u8>().ok()?) };
            Some(Self {
                folder: path.with_file_name(""),
                before: name[..at].to_owned(),
                digits,
                after: after.to_owned(),
            })
        })
    }

    pub fn path(&self, frame: u64) -> PathBuf {
        self.folder.join(format!("{}{frame:0digits$}{}", self.before, self.after, digits = self.digits))
    }
}

/// The files take their names together, at the end, so that old and new frames are never mixed.
pub struct Files<P> {
    paths: P,
    inputs: Vec<PathBuf>,
    written: Vec<Closed>,
}

impl<P> Files<P> {
    pub fn new(paths: P, inputs: &[PathBuf]) -> Self {
        Self { paths, inputs: inputs.to_vec(), written: Vec::new() }
    }
}

impl<P: Iterator<Item = PathBuf> + Send> Sink for Files<P> {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic> {
        let mut output = Output::create(&self.paths.next().expect("a path for every frame"), &self.inputs)?;
        output.write_all(&packed).map_err(|error| output.failure(&error))?;
        self.written.push(output.close()?);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        // The first goes last, so that a batch can tell by it that all are there.
        self.written.into_iter().rev().try_for_each(Closed::commit)
    }
}
