//! `gambol check`: the faults that a valid file can still have.

use gambol::{Check, Fault};
use serde_json::{Value, json};

use crate::console::{self, Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol check hero.glb
  gambol check hero.glb walk.bvh --loop --json";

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
    #[command(flatten)]
    pub input: Input,
}

pub fn run(args: &Args) -> Outcome {
    let check = Check::new().looped(args.looping);
    let check = if args.overlaps { check.overlaps(gambol::physics::Query::new()) } else { check };
    let report = check.run(&args.input.open()?)?;
    let faults = report.faults();
    console::report(report.notes());
    if args.json {
        let notes: Vec<&str> = report.notes().iter().map(|note| note.text()).collect();
        let faults: Vec<Value> = faults.iter().map(as_json).collect();
        console::print(
            json!({"ok": faults.is_empty(), "clips": report.clip_count(), "faults": faults, "notes": notes}),
        )?;
    } else {
        let counted = |count: usize, thing: &str| format!("{count} {thing}{}", if count == 1 { "" } else { "s" });
        console::write(|out| {
            faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
            writeln!(out, "{} in {}", counted(faults.len(), "fault"), counted(report.clip_count(), "clip"))
        })?;
    }
    Ok(if faults.is_empty() { Exit::Success } else { Exit::Failure })
}

fn as_json(fault: &Fault) -> Value {
    let (start, end) = fault.time.unzip();
    json!({"kind": fault.kind, "clip": fault.clip, "joint": fault.joint, "start": start, "end": end, "amount": fault.amount, "text": fault.text})
}
