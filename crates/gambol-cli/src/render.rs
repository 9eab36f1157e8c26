//! `gambol render`: pictures and video.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gambol::{Backend, Background, Framing, Quality, Render, Rendered, Stage};
use serde_json::json;

use crate::batch::{self, Batch, Item};
use crate::console::{self, Exit, Outcome};
use crate::input::{Input, seconds};
use crate::progress;

const EXAMPLES: &str = "\
Examples:
  gambol render fox.glb --clip Run -o fox.mp4
  gambol render walk.bvh --sheet 4x3 -o walk.png
  gambol render hero.glb walk.bvh --background transparent -o frames/%04d.png
  gambol render --compare real.bvh generated.npy -o both.mp4
  gambol render --each takes/*.bvh -o videos/{name}.mp4";

/// Render a video, a picture, a contact sheet or the sound
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .mp4, .gif, .apng, .png (one frame), DIR/%04d.png or .wav (the sound); with ffmpeg also .webm, .mov, .mkv and more
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = pair)]
    size: (u32, u32),
    /// Frames a second; frame k is at k/N seconds [default: the clip's own, or 30]
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    fps: Option<f64>,
    /// Only frames A up to, but not including, B
    #[arg(long, value_name = "A..B", value_parser = range)]
    frames: Option<Range<u64>>,
    /// The moment that a single .png shows, in seconds
    #[arg(long, value_name = "T", value_parser = seconds, conflicts_with_all = ["frames", "sheet"], allow_negative_numbers = true)]
    time: Option<f64>,
    /// A contact sheet: one .png with a grid of moments, such as 4x3
    #[arg(long, value_name = "COLUMNSxROWS", value_parser = pair)]
    sheet: Option<(u32, u32)>,
    /// follow, fixed, turntable, or the name of a camera in the file [default: the file's, or else automatic]
    #[arg(long, value_name = "CAMERA")]
    camera: Option<String>,
    /// A colour, such as white or "#203040", or transparent
    #[arg(long, value_name = "COLOR", value_parser = background)]
    background: Option<Background>,
    /// Draw the bones, through faded meshes
    #[arg(long)]
    skeleton: bool,
    /// Add no floor, backdrop or shadow
    #[arg(long)]
    plain: bool,
    /// With high, shadows, reflections and refractions are ray-traced
    #[arg(long, value_name = "LEVEL", default_value = "standard")]
    quality: Level,
    /// What draws; gpu needs a build with the view feature
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    backend: Processor,
    /// Show the inputs side by side, with captions
    #[arg(long, conflicts_with = "each")]
    compare: bool,
    /// Render each input on its own, to the output with {name} replaced; go on past a bad file
    #[arg(long)]
    each: bool,
    /// With --compare or --each, put each input's motion on this character
    #[arg(long, value_name = "CHARACTER")]
    on: Option<PathBuf>,
    /// Print the time a frame took, as a line of JSON
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    Standard,
    High,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Processor {
    Cpu,
    Gpu,
}

impl From<Processor> for Backend {
    fn from(processor: Processor) -> Self {
        match processor {
            Processor::Cpu => Self::Cpu,
            Processor::Gpu => Self::Gpu,
        }
    }
}

pub fn run(args: &Args) -> Outcome {
    if args.on.is_some() && !args.each && !args.compare {
        console::bad_usage("--on goes with --compare or --each; for one motion, write the character before it");
    }
    let stage_of = |item: &Item| args.stage(args.input.open_item(args.on.as_deref(), item)?);
    if args.each {
        let batch = Batch::new(args.input.items(), &args.output);
        return batch.run(|item, output| {
            let render = args.settings(output);
            render.check_output(output)?;
            args.finish(&render.write(&stage_of(item)?, output)?)
        });
    }
    let render = args.settings(&args.output);
    render.check_output(&args.output)?;
    let rendered = if args.compare {
        let items = args.input.items();
        let stages = items.iter().map(stage_of).collect::<Result<Vec<_>, _>>()?;
        let captions = batch::captions(&items);
        let panels: Vec<(&str, &Stage)> = captions.iter().map(String::as_str).zip(&stages).collect();
        render.compare(&panels, &args.output)?
    } else {
        render.write(&args.stage(args.input.open()?)?, &args.output)?
    };
    args.finish(&rendered)
}

impl Args {
    fn framing(&self) -> Option<Framing> {
        self.camera.as_deref().and_then(Framing::named)
    }

    fn stage(&self, mut scene: gambol::Scene) -> gambol::Result<Stage> {
        if let (Some(name), None) = (&self.camera, self.framing()) {
            scene.select_camera(name)?;
        }
        let stage = scene.compile()?;
        console::report(stage.messages());
        Ok(stage)
    }

    fn settings(&self, output: &Path) -> Render {
        let mut render = Render::new().size(self.size.0, self.size.1).plain(self.plain).skeleton(self.skeleton);
        render = render.on_progress(progress::bar(output)).quality(match self.quality {
            Level::Standard => Quality::Standard,
            Level::High => Quality::High,
        });
        render = render.backend(self.backend.into());
        if let Some(fps) = self.fps {
            render = render.fps(fps);
        }
        if let Some(frames) = self.frames.clone() {
            render = render.frames(frames);
        }
        if let Some(time) = self.time {
            render = render.time(time);
        }
        if let Some((columns, rows)) = self.sheet {
            render = render.sheet(columns, rows);
        }
        if let Some(framing) = self.framing() {
            render = render.camera(framing);
        }
        if let Some(background) = self.background {
            render = render.background(background);
        }
        render
    }

    fn finish(&self, rendered: &Rendered) -> Outcome {
        console::report(rendered.messages());
        if self.stats {
            let each =
                |time: std::time::Duration| json!((time.as_secs_f64() * 1e6 / rendered.frames() as f64).round() / 1e3);
            let [animate, draw, write] =
                [rendered.animate_time(), rendered.draw_time(), rendered.write_time()].map(each);
            let times = format!("\"animate\": {animate}, \"draw\": {draw}, \"write\": {write}");
            console::print(format!("{{\"frames\": {}, \"ms_per_frame\": {{{times}}}}}", rendered.frames()))?;
        }
        Ok(Exit::Success)
    }
}

pub fn pair(text: &str) -> Result<(u32, u32), String> {
    let number = |text: &str| text.trim().parse().ok().filter(|&number| number > 0);
    let parsed = text.split_once(['x', 'X', '×']).and_then(|(a, b)| Some((number(a)?, number(b)?)));
    parsed.ok_or("write two whole numbers above 0, with an x between them".to_owned())
}

fn range(text: &str) -> Result<Range<u64>, String> {
    let (first, end) = text.split_once("..").ok_or("write it as A..B, such as 0..30")?;
    let number = |text: &str| {
        text.parse::<u64>().map_err(|_| format!("\"{text}\" is not a frame number; write it as A..B, such as 0..30"))
    };
    let range = if first.is_empty() { 0 } else { number(first)? }..number(end)?;
    if range.is_empty() { Err("the range leaves out B, so B must be greater than A".to_owned()) } else { Ok(range) }
}

fn background(text: &str) -> Result<Background, String> {
    text.parse().map_err(|error: gambol::Error| {
        let message = &error.messages()[0];
        message.help().map_or(message.text().to_owned(), |help| format!("{}; {help}", message.text()))
    })
}
