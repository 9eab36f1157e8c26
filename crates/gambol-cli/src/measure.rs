//! `gambol measure`: the literature's measures of motion, with a row for each clip.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gambol::{Measurements, Message, Metrics, OpenOptions, Trajectories};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::console::{self, Exit, Outcome, plain};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol measure samples/*.npy -o table.csv
  gambol measure samples/*.npy --against truth/{name}.npy --json";

/// Measure skating, floating, penetration, smoothness and joint error, with a row for each clip of each input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("paths", |paths| paths.help("Motions, each of which is measured on its own")))]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write the table to a .csv file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The true motion, for joint errors; {name} stands for each input's name
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
}

/// One input's rows, and the messages from reading it.
type Measured = gambol::Result<(Measurements, Vec<Message>)>;

impl Args {
    fn open(&self, options: &OpenOptions, path: &Path) -> gambol::Result<Trajectories> {
        if !self.input.changes_what_plays() {
            return options.open_trajectories(path);
        }
        let mut scene = options.open(path)?;
        console::report(scene.messages());
        self.input.prepare(&mut scene)?;
        Trajectories::of(&scene)
    }

    fn open_reference(&self, path: &Path) -> gambol::Result<Trajectories> {
        self.open(&self.input.options().for_reference(), path)
    }

    /// The reference of one input, if each has its own.
    fn own_reference(&self, path: &Path) -> Option<PathBuf> {
        let pattern = self.against.as_ref()?.to_str().filter(|pattern| pattern.contains("{name}"))?;
        Some(pattern.replace("{name}", &path.file_stem().unwrap_or_default().to_string_lossy()).into())
    }

    fn measure(&self, path: &Path, shared: Option<&Trajectories>) -> Measured {
        let motion = self.open(&self.input.options(), path)?;
        let own = self.own_reference(path).map(|reference| self.open_reference(&reference)).transpose()?;
        let messages = motion.messages().iter().chain(own.iter().flat_map(Trajectories::messages)).cloned().collect();
        Ok((motion.measure(own.as_ref().or(shared))?, messages))
    }
}

pub fn run(args: &Args) -> Outcome {
    let paths = &args.input.paths;
    if let Some(output) = &args.output {
        gambol_formats::output::check_table_destination(output).map_err(gambol::Error::from)?;
    }
    let shared = args.against.as_deref().filter(|_| args.own_reference(&paths[0]).is_none());
    let shared = shared.map(|reference| args.open_reference(reference)).transpose()?;
    console::report(shared.iter().flat_map(Trajectories::messages));
    let results: Vec<Measured> = paths.par_iter().map(|path| args.measure(path, shared.as_ref())).collect();

    let mut table = Measurements::default();
    let mut failed = Vec::new();
    let mut has_hidden_notes = false;
    for (path, result) in paths.iter().zip(results) {
        match result {
            Ok((rows, messages)) => {
                // A thousand files would bury their warnings under a thousand notes of much the same words.
                let is_first = table.rows().is_empty();
                let messages = || messages.iter().chain(rows.messages());
                console::report(messages().filter(|message| is_first || !message.is_note()));
                has_hidden_notes |= !is_first && messages().any(Message::is_note);
                table.append(rows);
            }
            Err(error) => {
                console::report([error]);
                failed.push(path.to_string_lossy().into_owned());
            }
        }
    }
    if has_hidden_notes {
        console::report(["note: only the first file's notes are shown; `gambol info FILE` gives another's"]);
    }
    if !failed.is_empty() {
        let names: Vec<String> = failed.iter().map(|name| plain(name)).collect();
        console::report([format!("error: {} of {} files failed: {}", failed.len(), paths.len(), names.join(", "))]);
    }
    if let Some(output) = args.output.as_ref().filter(|_| !table.rows().is_empty()) {
        table.write(output)?;
    }
    if args.json {
        console::print(json!({"rows": table.rows().iter().map(as_json).collect::<Vec<_>>(), "failed": failed}))?;
    } else if args.output.is_none() && !table.rows().is_empty() {
        console::write(|out| print_table(out, table.rows()))?;
    }
    Ok(if failed.is_empty() { Exit::Success } else { Exit::Failure })
}

fn as_json(row: &Metrics) -> Value {
    let Metrics { file, clip, sample, person, frames, fps, .. } = row;
    let file = file.as_deref().map(Path::to_string_lossy);
    let labels = [
        ("file", json!(file)),
        ("clip", json!(clip)),
        ("sample", json!(sample)),
        ("person", json!(person)),
        ("frames", json!(frames)),
        ("fps", json!(fps)),
    ];
    let values = row.values().into_iter().map(|(name, value)| (name, json!(value)));
    labels.into_iter().chain(values).map(|(name, value)| (name.to_owned(), value)).collect::<Map<_, _>>().into()
}

/// What tells a row from the others.
fn label(row: &Metrics) -> String {
    let file = row.file.as_deref().unwrap_or(Path::new(""));
    let mut label = file.to_string_lossy().into_owned();
    if file.file_stem().is_none_or(|stem| *stem != *row.clip) && !row.clip.is_empty() {
        label += &format!(" \"{}\"", row.clip);
    }
    for (what, index) in [("sample", row.sample), ("person", row.person)] {
        label.extend(index.map(|index| format!(" {what} {index}")));
    }
    plain(&label)
}

/// Aligned columns, without those that no row has, and with their means under several rows.
fn print_table(out: &mut dyn Write, rows: &[Metrics]) -> io::Result<()> {
    let mut labels: Vec<String> = rows.iter().map(label).collect();
    let mut columns = vec![("frames", Vec::new()), ("fps", Vec::new())];
    for row in rows {
        columns[0].1.push(row.frames.to_string());
        columns[1].1.push(format!("{}", (row.fps * 100.0).round() / 100.0));
    }
    let values: Vec<_> = rows.iter().map(Metrics::values).collect();
    for (column, &(name, _)) in values[0].iter().enumerate() {
        let known: Vec<f64> = values.iter().filter_map(|row| row[column].1).collect();
        if known.is_empty() {
            continue;
        }
        let mean = known.iter().sum::<f64>() / known.len() as f64;
        let cells = values.iter().map(|row| row[column].1).chain([Some(mean)]);
        columns.push((name, cells.map(|value| value.map_or("-".to_owned(), |value| format!("{value:.3}"))).collect()));
    }
    labels.extend((rows.len() > 1).then(|| "mean".to_owned()));
    let label_width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> =
        columns.iter().map(|(name, cells)| cells.iter().map(String::len).fold(name.len(), usize::max)).collect();
    write!(out, "{:label_width$}", "")?;
    for ((name, _), &width) in columns.iter().zip(&widths) {
        write!(out, "  {name:>width$}")?;
    }
    for (line, label) in labels.iter().enumerate() {
        write!(out, "\n{label:label_width$}")?;
        for ((_, cells), &width) in columns.iter().zip(&widths) {
            write!(out, "  {:>width$}", cells.get(line).map_or("", String::as_str))?;
        }
    }
    writeln!(out)
}
