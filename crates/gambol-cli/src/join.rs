//! `gambol join`: frames that were rendered apart, as one video.

use std::path::PathBuf;

use gambol::{FrameOrder, Render};

use crate::console::{self, Exit, Outcome};
use crate::progress;

/// Make one video of frames that were rendered in parts, with --frames
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol join frames/*.png --fps 30 -o film.mp4")]
pub struct Args {
    /// The pictures, in order; missing and stale frames are found by their numbers
    #[arg(required = true, value_name = "FRAME")]
    pub frames: Vec<PathBuf>,
    /// .mp4, .gif, .apng or .wav (the sound); with ffmpeg also .webm, .mov, .mkv and more
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Frames a second, which the pictures do not record
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    fps: f64,
    /// Join exactly these pictures in this order, whatever their numbers and whichever renders they are from
    #[arg(long)]
    as_given: bool,
}

pub fn run(args: &Args) -> Outcome {
    let order = if args.as_given { FrameOrder::AsGiven } else { FrameOrder::Numbered };
    let render = Render::new().fps(args.fps).on_progress(progress::bar(&args.output));
    console::report(render.join_in(order, &args.frames, &args.output)?);
    Ok(Exit::Success)
}
