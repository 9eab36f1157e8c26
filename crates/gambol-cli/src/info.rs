//! `gambol info`: what a file holds.

use std::io::{self, Write};

use gambol::{Bounds, Summary};
use serde_json::{Value, json};

use crate::console::{self, Exit, Outcome, plain};
use crate::input::Input;
use crate::pose::{bounds_json, bounds_text};

const EXAMPLES: &str = "\
Examples:
  gambol info hero.glb
  gambol info car.kdl --why car";

/// Say what a file holds: its nodes, meshes, cameras and clips
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Say what drives the node with this name or path
    #[arg(long, value_name = "PATH")]
    why: Option<String>,
    #[command(flatten)]
    pub input: Input,
}

pub fn run(args: &Args) -> Outcome {
    let scene = args.input.open()?;
    let stage = scene.compile()?;
    console::report(stage.messages());
    if let Some(path) = &args.why {
        let lines: Vec<String> = stage.why(path)?.lines().map(plain).collect();
        console::print(if args.json { json!({ "why": lines }).to_string() } else { lines.join("\n") })?;
        return Ok(Exit::Success);
    }
    let summary = scene.summary();
    let bounds = stage.player()?.bounds();
    if args.json {
        let mut report = as_json(&summary);
        report["duration"] = json!(stage.duration());
        report["fps"] = json!(stage.fps());
        report["bounds"] = bounds_json(bounds);
        report["warnings"] = scene.messages().iter().filter(|m| !m.is_note()).map(|m| m.text()).collect();
        console::print(report)?;
    } else {
        console::write(|out| as_text(out, &summary, bounds, &length(stage.duration(), stage.fps())))?;
    }
    Ok(Exit::Success)
}

fn counts(summary: &Summary) -> [(&'static str, u64); 11] {
    [
        ("nodes", summary.nodes as u64),
        ("joints", summary.joints as u64),
        ("meshes", summary.meshes as u64),
        ("vertices", summary.vertices as u64),
        ("triangles", summary.triangles as u64),
        ("placed_primitives", summary.placed_primitives),
        ("materials", summary.materials as u64),
        ("textures", summary.textures as u64),
        ("skins", summary.skins as u64),
        ("morphs", summary.morphs as u64),
        ("lights", summary.lights as u64),
    ]
}

fn as_json(summary: &Summary) -> Value {
    let clips = summary.clips.iter().enumerate().map(|(index, clip)| {
        json!({"index": index, "name": clip.name, "duration": clip.duration, "fps": clip.fps, "tracks": clip.tracks})
    });
    let mut report: Value = counts(summary).into_iter().collect();
    report["cameras"] = json!(summary.cameras);
    report["clips"] = clips.collect();
    report
}

fn as_text(out: &mut dyn Write, summary: &Summary, bounds: Option<Bounds>, whole: &str) -> io::Result<()> {
    for (label, count) in counts(summary) {
        match label {
            "placed_primitives" if count == summary.triangles as u64 => {}
            "placed_primitives" => writeln!(out, "{:<10} {count} triangles, lines and points", "placed")?,
            _ if count == 0 && label != "nodes" => {}
            _ => writeln!(out, "{label:<10} {count}")?,
        }
    }
    if !summary.cameras.is_empty() {
        writeln!(out, "{:<10} {}", "cameras", plain(&summary.cameras.join(", ")))?;
    }
    if let Some(bounds) = bounds {
        writeln!(out, "{:<10} {}", "bounds", bounds_text(bounds))?;
    }
    if summary.clips.is_empty() {
        return writeln!(out, "{:<10} {whole}", "length");
    }
    writeln!(out, "{:<10} {}", "clips", summary.clips.len())?;
    let width = summary.clips.iter().map(|clip| clip.name.chars().count()).max().unwrap_or(0).min(48);
    for (index, clip) in summary.clips.iter().enumerate() {
        writeln!(out, "{index:>5}  {:<width$}  {}", plain(&clip.name), length(clip.duration, clip.fps))?;
    }
    Ok(())
}

fn length(seconds: f64, rate: Option<f64>) -> String {
    match rate {
        _ if seconds == 0.0 => "still".to_owned(),
        Some(rate) => format!("{seconds:.3} s at {} fps", (rate * 1000.0).round() / 1000.0),
        None => format!("{seconds:.3} s"),
    }
}
