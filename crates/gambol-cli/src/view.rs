//! `gambol view`, which needs the `view` feature, and without it says how to get that.

use std::path::PathBuf;

use crate::console::{Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol view robot-and-bunnies.kdl
  gambol view hero.glb walk.bvh";

/// Play and edit a scene in a window, which reloads when its files are saved
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The window's size
    #[arg(long, value_name = "WxH", default_value = "1280x800", value_parser = crate::render::pair)]
    size: (u32, u32),
    /// What draws [default: gpu, unless the only adapter is a software one]
    #[arg(long, value_name = "NAME")]
    backend: Option<crate::render::Processor>,
    /// Start paused, at this time in seconds
    #[arg(long, value_name = "T", value_parser = crate::input::seconds)]
    time: Option<f64>,
    /// Keep a JSON file up to date with what the window shows
    #[arg(long, value_name = "FILE")]
    status: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
}

#[cfg(feature = "view")]
pub fn run(Args { size: (width, height), backend, time, status, input }: Args) -> Outcome {
    let mut viewer = gambol::Viewer::new(&input.paths).options(input.options()).size(width, height);
    if let Some(backend) = backend {
        viewer = viewer.backend(backend.into());
    }
    if let Some(time) = time {
        viewer = viewer.time(time);
    }
    if let Some(status) = status {
        viewer = viewer.status(status);
    }
    viewer.prepare(move |scene| input.prepare(scene)).run()?;
    Ok(Exit::Success)
}

#[cfg(not(feature = "view"))]
pub fn run(_args: Args) -> Outcome {
    crate::console::report([
        "error: this gambol was built without the viewer",
        "  = help: in gambol's source folder, run: cargo install --locked --path crates/gambol-cli --features view",
    ]);
    Ok(Exit::Failure)
}
