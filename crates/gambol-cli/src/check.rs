//! `gambol check`: the faults that a valid file can still have.

use gambol::{Check, Fault, Scene};
use serde_json::{Value, json};

use crate::console::{self, Exit, Outcome, plain};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol check hero.glb
  gambol check hero.glb walk.bvh --loop --json
  gambol check --each samples/*.npy";

/// Find sliding feet, pops, loop seams, bad weights and other faults; exits with 1 if there are any
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Look for interpenetration among all meshes, not only the physical ones
    #[arg(long)]
    overlaps: bool,
    /// The clips are meant to loop, so each must end as it starts
    #[arg(long = "loop")]
    looping: bool,
    /// Check every input on its own, and not the first with the others as its motions
    #[arg(long)]
    each: bool,
    #[command(flatten)]
    pub input: Input,
}

/// All that has been found.
#[derive(Default)]
struct Findings {
    /// Each with the file that it is in, unless it is in a character and its motions together.
    faults: Vec<(Option<String>, Fault)>,
    notes: Vec<String>,
    clips: usize,
    failed: Vec<String>,
}

impl Findings {
    fn add(&mut self, check: &Check, scene: &Scene, file: Option<String>) -> gambol::Result<()> {
        let report = check.run(scene)?;
        console::report(report.notes());
        self.notes.extend(report.notes().iter().map(|note| note.text().to_owned()));
        self.faults.extend(report.faults().iter().map(|fault| (file.clone(), fault.clone())));
        self.clips += report.clip_count();
        Ok(())
    }

    /// Checks each input on its own, and each sample of a batch, and goes on past those that cannot be read.
    fn add_each(&mut self, check: &Check, input: &Input) {
        for item in input.items() {
            let name = item.called(&item.path.to_string_lossy());
            let checked = input.open_item(None, &item).and_then(|scene| self.add(check, &scene, Some(name.clone())));
            if let Err(error) = checked {
                crate::signals::obey();
                console::report([error]);
                self.failed.push(name);
            }
        }
    }

    fn is_clean(&self) -> bool {
        self.faults.is_empty() && self.failed.is_empty()
    }
}

pub fn run(args: &Args) -> Outcome {
    let check = Check::new().looped(args.looping);
    let check = if args.overlaps { check.overlaps(gambol::physics::Query::new()) } else { check };
    let paths = &args.input.paths;
    let mut findings = Findings::default();
    if args.each {
        findings.add_each(&check, &args.input);
    } else {
        let scene = args.input.open()?;
        let only = if let [only] = &paths[..] { Some(only.to_string_lossy().into_owned()) } else { None };
        findings.add(&check, &scene, only)?;
        // Retargeting drops the first input's motion and plants the others' feet, so `check *.npy` would see nothing.
        if paths.len() > 1 && scene.summary().meshes == 0 {
            let first = plain(&paths[0].to_string_lossy());
            console::report([format!(
                "note: {first} has no mesh, so besides taking it for a character, every input is checked on its own\n  \
                 = help: give --each to do only that"
            )]);
            findings.add_each(&check, &args.input.without_retargeting());
        }
    }
    if args.json {
        let Findings { notes, clips, failed, .. } = &findings;
        let faults: Vec<Value> = findings.faults.iter().map(|(file, fault)| as_json(file.as_deref(), fault)).collect();
        console::print(
            json!({"ok": findings.is_clean(), "clips": clips, "faults": faults, "notes": notes, "failed": failed}),
        )?;
    } else {
        let counted = |count: usize, thing: &str| format!("{count} {thing}{}", if count == 1 { "" } else { "s" });
        console::write(|out| {
            for (file, fault) in &findings.faults {
                match file.as_deref().filter(|_| paths.len() > 1 || args.each) {
                    Some(file) => writeln!(out, "{}: {fault}", plain(file))?,
                    None => writeln!(out, "{fault}")?,
                }
            }
            write!(out, "{} in {}", counted(findings.faults.len(), "fault"), counted(findings.clips, "clip"))?;
            match findings.failed.len() {
                0 => writeln!(out),
                count => writeln!(out, "; {} could not be checked", counted(count, "file")),
            }
        })?;
    }
    Ok(if findings.is_clean() { Exit::Success } else { Exit::Failure })
}

fn as_json(file: Option<&str>, fault: &Fault) -> Value {
    let (start, end) = fault.time.unzip();
    json!({
        "kind": fault.kind, "file": file, "clip": fault.clip, "joint": fault.joint,
        "start": start, "end": end, "amount": fault.amount, "text": fault.text,
    })
}
