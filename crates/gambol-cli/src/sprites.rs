//! `gambol sprites`: a sprite atlas for a 2D game.

use std::path::PathBuf;

use gambol::Sprites;

use crate::console::{self, Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol sprites hero.glb --clip Walk -o walk.png
  gambol sprites hero.glb run.bvh --directions 4 --cell 64x96 --elevation 0 --scale 45 -o run.png";

/// Draw a clip from several directions on one transparent sheet, with a JSON index
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The .png to write; its index goes beside it, as .json
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// How many directions, starting from the front
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=360))]
    directions: u32,
    /// The size of one frame in pixels, as 64 or 64x96
    #[arg(long, value_name = "WxH", default_value = "128", value_parser = cell)]
    cell: (u32, u32),
    /// Frames a second
    #[arg(long, value_name = "N", default_value_t = 12.0, value_parser = crate::input::rate)]
    fps: f64,
    /// Degrees above the horizon to look from
    #[arg(long, value_name = "DEGREES", default_value_t = 30.0, allow_hyphen_values = true)]
    elevation: f64,
    /// Pixels to a metre, so that several sheets match [default: as large as fits]
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    scale: Option<f64>,
    #[command(flatten)]
    pub input: Input,
}

pub fn run(args: &Args) -> Outcome {
    console::check_destination(&args.output)?;
    let (width, height) = args.cell;
    let mut sprites =
        Sprites::new().directions(args.directions).cell(width, height).fps(args.fps).elevation(args.elevation);
    if let Some(scale) = args.scale {
        sprites = sprites.scale(scale);
    }
    console::report(sprites.write(&args.input.open()?, &args.output)?);
    Ok(Exit::Success)
}

fn cell(text: &str) -> Result<(u32, u32), String> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    width.parse().ok().zip(height.parse().ok()).ok_or("give pixels, as 64 or 64x96".to_owned())
}
