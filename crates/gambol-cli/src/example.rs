//! `gambol example`: the scenes of the `examples` folder, built into the command.

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use crate::console::{self, Exit, Outcome};

type File = (&'static str, &'static [u8]);

/// Each file's path within the folder, and its contents.
const FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

const EXAMPLES: &str = "\
Examples:
  gambol example
  gambol example ocean -o scenes";

/// List the built-in examples, or save one as NAME.kdl
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The example to save, with any files that it needs
    #[arg(value_parser = PossibleValuesParser::new(examples().map(|(name, _)| name)), hide_possible_values = true)]
    name: Option<String>,
    /// The file or folder to save it in, or - for standard output
    #[arg(short, long, value_name = "OUT", requires = "name")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Outcome {
    let Some((_, scene)) = examples().find(|(name, _)| Some(*name) == args.name.as_deref()) else {
        let width = examples().map(|(name, _)| name.len()).max().unwrap_or(0);
        console::write(|out| {
            examples().try_for_each(|(name, file)| writeln!(out, "{name:width$}  {}", summary(file)))
        })?;
        return Ok(Exit::Success);
    };
    let path = match &args.output {
        Some(dash) if dash == Path::new("-") => {
            console::write(|out| out.write_all(scene.1))?;
            return Ok(Exit::Success);
        }
        Some(file) if file.extension().is_some() && !file.is_dir() => file.clone(),
        folder => folder.clone().unwrap_or_default().join(scene.0),
    };
    let beside = needed_by(scene).into_iter().map(|(name, bytes)| (path.with_file_name(name), bytes));
    let files: Vec<(PathBuf, &[u8])> = beside.chain([(path.clone(), scene.1)]).collect();
    let differs = |(path, bytes): &&(PathBuf, &[u8])| fs::read(path).is_ok_and(|old| !old.is_empty() && old != *bytes);
    // Nothing is written if that would replace someone's work.
    if let Some((path, _)) = files.iter().find(differs) {
        let help = "remove it, or choose another place with -o";
        console::report([format!("error: {} already exists, and differs\n  = help: {help}", path.display())]);
        return Ok(Exit::Failure);
    }
    for (path, bytes) in &files {
        gambol_formats::output::write(path, &[], bytes).map_err(gambol::Error::from)?;
    }
    console::report([format!("saved {0}; next: gambol render {0} -o out.mp4", path.display())]);
    Ok(Exit::Success)
}

/// The scene files at the top of the folder, other than those that only serve another.
fn examples() -> impl Iterator<Item = (&'static str, File)> {
    let scenes = FILES.iter().filter_map(|&file| Some((file.0.strip_suffix(".kdl")?, file)));
    scenes.filter(|&(name, file)| !name.contains('/') && !FILES.iter().any(|&other| names(other, file)))
}

/// Whether one file names another, in quotes.
fn names(file: File, other: File) -> bool {
    file.0 != other.0 && str::from_utf8(file.1).is_ok_and(|text| text.contains(&format!("\"{}\"", other.0)))
}

fn needed_by(scene: File) -> Vec<File> {
    let mut needed = vec![scene];
    while let Some(&next) = FILES.iter().find(|it| !needed.contains(it) && needed.iter().any(|&by| names(by, **it))) {
        needed.push(next);
    }
    needed.split_off(1)
}

/// The first sentence of its opening comment.
fn summary(file: File) -> String {
    let lines = str::from_utf8(file.1).unwrap_or_default().lines().skip_while(|line| !line.starts_with("//"));
    let comment = lines.map_while(|line| line.strip_prefix("//")).map(str::trim).collect::<Vec<_>>().join(" ");
    comment.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned()
}
