//! Doing one job for each of many files, and going on past those that fail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::console::{self, Exit, Failure, Outcome, plain};
use crate::progress;

const NAME: &str = "{name}";

/// Each input with its output.
pub struct Batch(Vec<(PathBuf, PathBuf)>);

impl Batch {
    /// Exits with bad usage unless every input gets an output of its own, which is none of the inputs.
    pub fn new(inputs: &[PathBuf], pattern: &Path) -> Self {
        let Some(pattern) = pattern.to_str().filter(|pattern| pattern.contains(NAME)) else {
            console::bad_usage("with --each, the output must hold {name}, which stands for each input's name");
        };
        let output = |input: &PathBuf| pattern.replace(NAME, &harmless_stem(input)).into();
        let jobs: Vec<(PathBuf, PathBuf)> = inputs.iter().map(|input| (input.clone(), output(input))).collect();
        let mut taken = BTreeMap::new();
        let sources: BTreeSet<PathBuf> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        for (input, output) in &jobs {
            if output.canonicalize().is_ok_and(|output| sources.contains(&output)) {
                console::bad_usage(&format!("{} would replace one of the inputs", plain(&output.to_string_lossy())));
            }
            if let Some(other) = taken.insert(output, input) {
                let [other, input, output] = [other, input, output].map(|path| plain(&path.to_string_lossy()));
                console::bad_usage(&format!("{other} and {input} would both be written to {output}"));
            }
        }
        Self(jobs)
    }

    pub fn run(&self, job: impl Fn(&Path, &Path) -> Outcome) -> Outcome {
        let mut failed = Vec::new();
        for (input, output) in &self.0 {
            match job(input, output) {
                Err(Failure::Input(error)) if !progress::is_interrupted() => {
                    console::report([error]);
                    failed.push(plain(&input.to_string_lossy()));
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

/// The files to open for one motion: the character, if there is one, comes first.
pub fn with_character(character: Option<&Path>, motion: &Path) -> Vec<PathBuf> {
    character.into_iter().chain([motion]).map(Path::to_owned).collect()
}

/// A file's name without its extension, changed where it would mean a folder or a frame number in an output's.
fn harmless_stem(input: &Path) -> String {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    if stem.trim_matches('.').is_empty() { stem.replace('.', "_") } else { stem.replace('%', "_") }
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
        let batch = Batch::new(&["...bvh".into(), "50%d.bvh".into()], Path::new("out/{name}/a.png"));
        let outputs: Vec<&Path> = batch.0.iter().map(|job| job.1.as_path()).collect();
        assert_eq!(outputs, ["out/__/a.png", "out/50_d/a.png"].map(Path::new));
    }
}
