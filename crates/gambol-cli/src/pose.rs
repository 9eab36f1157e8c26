//! `gambol pose`: where every node is at one time.

use std::io::{self, Write};

use gambol::figures::Simulate;
use gambol::{Bounds, Player};
use serde_json::{Value, json};

use crate::console::{self, Exit, Outcome, plain};
use crate::input::{Input, seconds};

const EXAMPLES: &str = "\
Examples:
  gambol pose fox.glb --clip Run --time 0.5 --json";

/// Print every node's position and rotation in the world at one time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Seconds from the start of the clip or scene
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_negative_numbers = true)]
    time: f64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub input: Input,
}

pub fn run(args: &Args) -> Outcome {
    // The body is simulated as it plays, and not recorded first, so that it can be reported as a figure.
    let mut input = args.input.clone();
    let is_simulated = std::mem::take(&mut input.simulate);
    let mut scene = input.open()?;
    if is_simulated {
        console::report(scene.simulate_on_floor(&Simulate::new())?);
    }
    let stage = scene.compile()?;
    console::report(stage.messages());
    let mut player = stage.player()?;
    if stage.duration() > 0.0 && args.time > stage.duration() + 1e-3 {
        console::report([format!("warning: {} s is past the end, at {:.3} s", args.time, stage.duration())]);
    }
    player.seek(args.time)?;
    console::report(player.messages());
    console::write(|out| if args.json { as_json(out, &player) } else { as_text(out, &player) })?;
    Ok(Exit::Success)
}

/// Written node by node, so that a million of them take no memory.
fn as_json(out: &mut dyn Write, player: &Player) -> io::Result<()> {
    write!(out, "{{\"time\": {}, \"nodes\": [", json!(player.time()))?;
    for (index, node) in player.nodes().enumerate() {
        let name = json!(node.name());
        let path = json!(node.path());
        let position = numbers(node.position().into());
        let rotation = numbers(node.rotation().into());
        let comma = if index == 0 { "" } else { "," };
        write!(
            out,
            "{comma}\n  {{\"name\": {name}, \"path\": {path}, \"position\": {position}, \"rotation\": {rotation}}}"
        )?;
    }
    write!(out, "\n], \"bounds\": {}", bounds_json(player.bounds()))?;
    let figures: Vec<Value> = player.figures().iter().map(figure_json).collect();
    if !figures.is_empty() {
        write!(out, ", \"figures\": {}", json!(figures))?;
    }
    let residuals = player.residuals().into_iter();
    let residuals =
        residuals.map(|goal| json!({"effector": goal.effector, "distance": goal.distance, "degrees": goal.degrees}));
    match residuals.collect::<Vec<_>>() {
        residuals if residuals.is_empty() => writeln!(out, "}}"),
        residuals => writeln!(out, ", \"residuals\": {}}}", json!(residuals)),
    }
}

fn figure_json(figure: &gambol::figures::FigureState) -> Value {
    let torques: Value = figure.torques().collect();
    let path = figure.path();
    let center = numbers(figure.center_of_mass().into());
    json!({"path": path, "controller": figure.controller(), "state": figure.state(), "mass": figure.mass(),
        "center_of_mass": center, "load": figure.load(), "torques": torques})
}

fn as_text(out: &mut dyn Write, player: &Player) -> io::Result<()> {
    writeln!(out, "{:>35}   {:>31}   path", "position (x y z)", "rotation (x y z w)")?;
    for node in player.nodes() {
        let position = <[f32; 3]>::from(node.position()).map(|value| format!("{:11.4}", value + 0.0));
        let rotation = <[f32; 4]>::from(node.rotation()).map(|value| format!("{:7.4}", value + 0.0));
        writeln!(out, "{}   {}   {}", position.join(" "), rotation.join(" "), plain(node.path()))?;
    }
    for goal in player.residuals() {
        writeln!(out, "residual {:.6} m, {:.3} degrees   {}", goal.distance, goal.degrees, plain(&goal.effector))?;
    }
    player.bounds().iter().try_for_each(|&bounds| writeln!(out, "bounds {}", bounds_text(bounds)))
}

/// Each in the fewest digits that give the same single-precision number back.
fn numbers<const N: usize>(values: [f32; N]) -> Value {
    values.iter().map(|value| (value + 0.0).to_string().parse::<f64>().ok()).collect()
}

pub fn bounds_json(bounds: Option<Bounds>) -> Value {
    bounds
        .map_or(Value::Null, |bounds| json!({"min": numbers(bounds.min().into()), "max": numbers(bounds.max().into())}))
}

pub fn bounds_text(bounds: Bounds) -> String {
    let corner = |point: gambol::Point| format!("({:.3}, {:.3}, {:.3})", point.x, point.y, point.z);
    format!("{} to {}", corner(bounds.min()), corner(bounds.max()))
}
