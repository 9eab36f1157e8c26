//! Doing one job for each of many files, and going on past those that fail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::console::{self, Exit, Failure, Outcome, plain};
use crate::signals;

const NAME: &str = "{name}";

/// One motion to work on: a file, or one sample of a file that is a batch.
pub struct Item {
    pub path: PathBuf,
    index: usize,
    /// How many samples its file holds.
    of: usize,
}

impl Item {
    pub fn all(path: &Path, count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| Self { path: path.to_owned(), index, of: count })
    }

    pub fn sample(&self) -> Option<usize> {
        (self.of > 1).then_some(self.index)
    }

    /// A name for its file, followed by its sample's number if it has one.
    pub fn called(&self, file: &str) -> String {
        self.sample().map_or(file.to_owned(), |sample| format!("{file}, sample {sample}"))
    }

    /// What `{name}` stands for. Numbers are padded, so that the outputs sort in order.
    fn stem(&self) -> String {
        let stem = harmless_stem(&self.path);
        let width = (self.of - 1).to_string().len();
        self.sample().map_or(stem.clone(), |sample| format!("{stem}-{sample:0width$}"))
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.called(&plain(&self.path.to_string_lossy())))
    }
}

/// Each item with its output.
pub struct Batch(Vec<(Item, PathBuf)>);

impl Batch {
    /// Exits with bad usage unless every item gets an output of its own, which is none of the inputs.
    pub fn new(items: Vec<Item>, pattern: &Path) -> Self {
        let Some(pattern) = pattern.to_str().filter(|pattern| pattern.contains(NAME)) else {
            console::bad_usage("with --each, the output must hold {name}, which stands for each input's name");
        };
        let outputs: Vec<PathBuf> = items.iter().map(|item| pattern.replace(NAME, &item.stem()).into()).collect();
        let jobs: Vec<(Item, PathBuf)> = items.into_iter().zip(outputs).collect();
        let mut taken = BTreeMap::new();
        let sources: BTreeSet<PathBuf> = jobs.iter().filter_map(|(item, _)| item.path.canonicalize().ok()).collect();
        for (input, output) in &jobs {
            if output.canonicalize().is_ok_and(|output| sources.contains(&output)) {
                console::bad_usage(&format!("{} would replace one of the inputs", plain(&output.to_string_lossy())));
            }
            if let Some(other) = taken.insert(output, input) {
                let output = plain(&output.to_string_lossy());
                console::bad_usage(&format!("{other} and {input} would both be written to {output}"));
            }
        }
        Self(jobs)
    }

    pub fn run(&self, job: impl Fn(&Item, &Path) -> Outcome) -> Outcome {
        let mut failed = Vec::new();
        for (input, output) in &self.0 {
            match job(input, output) {
                Err(Failure::Input(error)) => {
                    signals::obey();
                    console::report([error]);
                    failed.push(input.to_string());
                }
                other => _ = other?,
            }
        }
        if failed.is_empty() {
            return Ok(Exit::Success);
        }
        console::report([format!("error: {} of {} files failed: {}", failed.len(), self.0.len(), failed.join(", "))]);
        Ok(Exit::Failure)
    }
}

/// A file's name without its extension, changed where it would mean a folder or a frame number in an output's.
fn harmless_stem(input: &Path) -> String {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    if stem.trim_matches('.').is_empty() { stem.replace('.', "_") } else { stem.replace('%', "_") }
}

/// For each item, the fewest last parts of its path that tell the files apart, and its sample.
pub fn captions(items: &[Item]) -> Vec<String> {
    let paths: Vec<PathBuf> = items.iter().filter(|item| item.index == 0).map(|item| item.path.clone()).collect();
    let mut names = distinct_names(&paths).into_iter();
    let mut name = String::new();
    let caption = |item: &Item| {
        if item.index == 0 {
            name = names.next().unwrap_or_default();
        }
        item.called(&name)
    };
    items.iter().map(caption).collect()
}

/// The fewest last parts of the paths that tell them apart.
pub fn distinct_names(paths: &[PathBuf]) -> Vec<String> {
    let tails = |parts: usize| -> Vec<String> {
        let tail = |path: &PathBuf| path.iter().skip(path.iter().count().saturating_sub(parts)).collect::<PathBuf>();
        paths.iter().map(|path| tail(path).to_string_lossy().into_owned()).collect()
    };
    let are_distinct = |names: &Vec<String>| names.iter().enumerate().all(|(k, name)| !names[..k].contains(name));
    (1..8).map(tails).find(are_distinct).unwrap_or_else(|| tails(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inputs_name_never_moves_or_numbers_its_output() {
        let items = ["...bvh", "50%d.bvh"].into_iter().flat_map(|path| Item::all(Path::new(path), 1));
        let batch = Batch::new(items.collect(), Path::new("out/{name}/a.png"));
        let outputs: Vec<&Path> = batch.0.iter().map(|job| job.1.as_path()).collect();
        assert_eq!(outputs, ["out/__/a.png", "out/50_d/a.png"].map(Path::new));
    }
}
