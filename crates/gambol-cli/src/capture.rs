//! `gambol capture`: a person's motion from a video.

use std::path::PathBuf;

use gambol::Capture;

use crate::console::{self, Exit, Outcome};
use crate::progress;

const EXAMPLES: &str = "\
Examples:
  gambol capture me.mp4 --model mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl -o take.bvh
  gambol capture me.mp4 --height 1.82 --overlay check.mp4 -o take.bvh
  gambol capture frames/ --rate 25 --person 1 -o take.glb";

/// Capture a person's motion from the video of a still camera
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// H.264 in .mp4 or .mov, or a folder of pictures; with ffmpeg, any video
    #[arg(value_name = "VIDEO")]
    video: PathBuf,
    /// The motion to write: .bvh, .glb, .gltf, .fbx, .vrma, .npy or .npz
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Google's BlazePose, as a .whl, .tgz, .task or .tflite file or a folder [default: the one last given]
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    /// The person's height, which gives the scale [default: 1.7]
    #[arg(long, value_name = "METRES")]
    height: Option<f64>,
    /// Follow one of several people, counting from 0 at the left [default: the largest]
    #[arg(long, value_name = "N")]
    person: Option<usize>,
    /// The frames a second at which it was filmed [default: the video's own times; 30 for a folder]
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    rate: Option<f64>,
    /// The camera's angle of view across the picture's shorter side [default: 40]
    #[arg(long, value_name = "DEGREES")]
    fov: Option<f64>,
    /// Also write the footage with the solved skeleton drawn over it, such as to an .mp4
    #[arg(long, value_name = "VIDEO")]
    overlay: Option<PathBuf>,
}

pub fn run(args: &Args) -> Outcome {
    let mut capture = Capture::new().on_progress(progress::bar(&args.output));
    if let Some(model) = &args.model {
        capture = capture.model(model);
    }
    if let Some(height) = args.height {
        capture = capture.height(height);
    }
    if let Some(person) = args.person {
        capture = capture.person(person);
    }
    if let Some(rate) = args.rate {
        capture = capture.rate(rate);
    }
    if let Some(fov) = args.fov {
        capture = capture.fov(fov);
    }
    if let Some(overlay) = &args.overlay {
        capture = capture.overlay(overlay);
    }
    console::report(capture.write(&args.video, &args.output)?);
    Ok(Exit::Success)
}
