//! `gambol join`: frames that were rendered apart, as one video.

use std::path::PathBuf;

use gambol::Render;

use crate::console::{Exit, Outcome};
use crate::progress::Progress;

/// Make one video of frames that were rendered in parts, with --frames
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol join frames/*.png --fps 30 -o film.mp4")]
pub struct Args {
    /// The pictures, in order
    #[arg(required = true, value_name = "FRAME")]
    frames: Vec<PathBuf>,
    /// .mp4, .gif or .apng; with ffmpeg also .webm, .mov, .mkv and more
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Frames a second, which the pictures do not record
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    fps: f64,
}

pub fn run(args: &Args) -> Outcome {
    let progress = Progress::new(&args.output);
    let render = Render::new().fps(args.fps).on_progress(move |done, total| progress.report(done, total));
    render.join(&args.frames, &args.output)?;
    Ok(Exit::Success)
}
