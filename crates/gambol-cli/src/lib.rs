//! The `gambol` command: a thin shell over the library, with one file for each subcommand.
//!
//! It exits with 0 on success, 1 on bad input and 2 on bad usage. Results go to standard output,
//! and progress and warnings to standard error.

mod bake;
mod batch;
mod capture;
mod check;
mod completions;
mod console;
mod example;
mod info;
mod input;
mod join;
mod measure;
mod pose;
mod progress;
mod render;
mod rig;
mod signals;
mod sprites;
mod train;
mod view;
mod wildcards;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
pub use progress::bar as progress_bar;

const EXAMPLES: &str = "\
Examples:
  gambol render walk.bvh -o walk.mp4
  gambol bake hero.glb walk.bvh -o hero-walk.glb
  gambol example car && gambol render car.kdl -o car.gif";

/// Render, inspect and bake 3D animation, with no GPU and no set-up.
#[derive(Parser)]
#[command(name = "gambol", bin_name = "gambol", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use; the result is the same with any number [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Args),
    Join(join::Args),
    Bake(bake::Args),
    Sprites(sprites::Args),
    Rig(rig::Args),
    Capture(capture::Args),
    View(view::Args),
    Example(example::Args),
    Info(info::Args),
    Pose(pose::Args),
    Check(check::Args),
    Measure(measure::Args),
    Train(train::Args),
    Completions(completions::Args),
}

impl Command {
    /// The files that it reads, among which there may be wildcards.
    fn inputs(&mut self) -> Option<&mut Vec<PathBuf>> {
        match self {
            Self::Render(args) => Some(&mut args.input.paths),
            Self::Join(args) => Some(&mut args.frames),
            Self::Bake(args) => Some(&mut args.input.paths),
            Self::Sprites(args) => Some(&mut args.input.paths),
            Self::View(args) => Some(&mut args.input.paths),
            Self::Info(args) => Some(&mut args.input.paths),
            Self::Pose(args) => Some(&mut args.input.paths),
            Self::Check(args) => Some(&mut args.input.paths),
            Self::Measure(args) => Some(&mut args.input.paths),
            Self::Train(args) => Some(&mut args.input.paths),
            Self::Rig(_) | Self::Capture(_) | Self::Example(_) | Self::Completions(_) => None,
        }
    }
}

/// Runs a command line, whose first word is the program, and returns its exit code.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { mut command, threads } = Cli::parse_from(words);
    signals::watch(matches!(command, Command::Render(_) | Command::Join(_)));
    if let Some(paths) = command.inputs() {
        wildcards::expand(paths);
    }
    if let Some(threads) = threads
        && let Err(error) = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()
    {
        console::report([format!("error: cannot start {threads} threads: {error}")]);
        return console::Exit::Failure as u8;
    }
    console::finish(match command {
        Command::Render(args) => render::run(&args),
        Command::Join(args) => join::run(&args),
        Command::Bake(args) => bake::run(&args),
        Command::Sprites(args) => sprites::run(&args),
        Command::Rig(args) => rig::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::View(args) => view::run(args),
        Command::Example(args) => example::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Measure(args) => measure::run(&args),
        Command::Pose(args) => pose::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Train(args) => train::run(&args),
    }) as u8
}
