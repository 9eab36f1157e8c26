//! From a film to a file: choosing the frames, and overlapping their drawing with their encoding.
//!
//! Only a few frames are in memory at once, however long the video is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use gambol_formats::output;
use gambol_formats::video::{Format, Reel, Sink};
use gambol_scene::Diagnostic;
use rayon::prelude::*;

use super::caption::Corner;
use super::film::Film;
use super::picture::Grid;
use super::{Background, Picture, Render, caption, film, soundtrack};
use crate::{Message, Result, Stage, sound};

const MOST_FRAMES: u64 = 10_000_000;
/// Frames that wait to be packed take at most this much memory, unless one alone is larger.
const BATCH_BYTES: usize = 64 << 20;

/// What a render did.
#[derive(Clone, Debug)]
pub struct Rendered {
    frames: u64,
    animating: Duration,
    drawing: Duration,
    writing: Duration,
    messages: Vec<Message>,
}

impl Rendered {
    /// How many moments were drawn.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The wall time spent posing and simulating.
    pub fn animate_time(&self) -> Duration {
        self.animating
    }

    /// The wall time spent drawing.
    pub fn draw_time(&self) -> Duration {
        self.drawing
    }

    /// The wall time spent encoding and writing, where that held up the rest.
    pub fn write_time(&self) -> Duration {
        self.writing
    }

    /// Warnings, and notes of what staging assumed.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

/// Stages made ready for one format, which may bend the size and the rate.
pub(super) struct Plan<'a> {
    pub(super) film: Film<'a>,
    size: (u32, u32),
    sheet: Option<Grid>,
}

impl<'a> Plan<'a> {
    pub(super) fn for_file(render: &Render, stages: &[(&str, &'a Stage)], path: &Path) -> Result<(Self, Format)> {
        let (format, size) = check(render, path, &inputs(stages))?;
        let sheet = render.sheet.map(|(columns, rows)| Grid { columns, rows, size });
        let mut film = Film::new(render, stages, sheet.map_or(size, |sheet| sheet.cell()), format.fastest_rate())?;
        if size != render.size {
            let evened = format!("this video needs an even size, so it is {}x{}", size.0, size.1);
            film.messages.insert(0, Message(Diagnostic::warning(evened)));
        }
        Ok((Self { film, size, sheet }, format))
    }
}

/// Refuses all that can be known to fail without a scene. Returns the format, and the size that it will have.
pub(super) fn check(render: &Render, path: &Path, inputs: &[PathBuf]) -> Result<(Format, (u32, u32))> {
    let format = Format::of(path)?;
    check_request(render, &format).map_err(|fault| fault.in_file(path))?;
    let even = (render.size.0.next_multiple_of(2), render.size.1.next_multiple_of(2));
    let size = if format.needs_even_size() { even } else { render.size };
    if let Some((columns, rows)) = render.sheet {
        film::check_cells(&Grid { columns, rows, size })?;
    }
    if let Some(fps) = render.fps {
        film::check_rate(fps)?;
    }
    let frames = render.frames.clone().unwrap_or(0..1);
    check_range(&frames)?;
    format.check(path, inputs, (size.0 as usize, size.1 as usize), frames.start)?;
    Ok((format, size))
}

fn check_range(frames: &Range<u64>) -> std::result::Result<(), Diagnostic> {
    if frames.is_empty() || frames.end - frames.start > MOST_FRAMES {
        let fault = format!("frames {frames:?} cannot be rendered: a range holds from 1 to {MOST_FRAMES}");
        return Err(Diagnostic::error(fault));
    }
    Ok(())
}

/// The same for all parts of one render, on any machine, and different if a file or a setting is.
fn fingerprint(render: &Render, stages: &[(&str, &Stage)], film: &Film) -> u64 {
    let mut hasher = DefaultHasher::new();
    let settings = (film.size(), film.fps(), film.frame_count(), render.quality, &render.studio_options);
    format!("{settings:?}").hash(&mut hasher);
    for (_, stage) in stages {
        (&stage.overrides, stage.clip().map(|clip| &clip.name), format!("{:?}", stage.cuts)).hash(&mut hasher);
    }
    // By content, since machines may see one file under different paths and times.
    for file in inputs(stages) {
        std::fs::read(file).ok().hash(&mut hasher);
    }
    hasher.finish()
}

fn inputs(stages: &[(&str, &Stage)]) -> Vec<PathBuf> {
    stages.iter().flat_map(|(_, stage)| stage.inputs.iter().cloned()).collect()
}

/// As [`check`], for the sound alone.
pub(super) fn check_wav(render: &Render, path: &Path, inputs: &[PathBuf]) -> Result<()> {
    if render.time.is_some() || render.sheet.is_some() {
        let fault = Diagnostic::error("a .wav holds sound, which has no single moment and no contact sheet");
        return Err(fault.in_file(path).with_help("for a part of it, give a range of frames").into());
    }
    render.fps.map(film::check_rate).transpose()?;
    render.frames.as_ref().map(check_range).transpose()?;
    output::check_destination(path, inputs)?;
    Ok(())
}

/// The sound that a video of the same frames would carry.
fn write_wav(render: &Render, stages: &[(&str, &Stage)], path: &Path) -> Result<Rendered> {
    check_wav(render, path, &inputs(stages))?;
    let start = Instant::now();
    let mut film = Film::new(render, stages, render.size, f64::INFINITY)?;
    let frames = render.frames.clone().unwrap_or(0..film.frame_count());
    let count = frames.end - frames.start;
    let mut messages: Vec<Message> =
        (frames.end > film.frame_count()).then(|| past_the_end(stages, &film)).into_iter().collect();
    let Some(sound) = film.hear(frames, &mut messages)? else {
        let fault = Diagnostic::error("the scene has no sound to write").in_file(path);
        return Err(fault.with_help("give a node a line such as sound tone=440").into());
    };
    messages.extend(film.happenings());
    let animating = start.elapsed();
    render.report(count, count)?;
    sound.write(path, &inputs(stages))?;
    Ok(Rendered { frames: count, animating, drawing: Duration::ZERO, writing: start.elapsed() - animating, messages })
}

fn past_the_end(stages: &[(&str, &Stage)], film: &Film) -> Message {
    let seconds = stages.iter().map(|(_, stage)| stage.duration()).fold(0.0, f64::max);
    let last = film.frame_count() - 1;
    Message(Diagnostic::warning(format!(
        "what was asked for goes past the scene's end, at {seconds:.3} s and frame {last}"
    )))
}

pub(super) fn write(render: &Render, stages: &[(&str, &Stage)], path: &Path) -> Result<Rendered> {
    if soundtrack::is_wav(path) {
        return write_wav(render, stages, path);
    }
    let (Plan { mut film, size, sheet }, mut format) = Plan::for_file(render, stages, path)?;
    let mut messages = std::mem::take(&mut film.messages);

    let whole = if format == Format::Png && sheet.is_none() { 0..1 } else { 0..film.frame_count() };
    let frames = render.frames.clone().unwrap_or(whole);
    check_range(&frames)?;
    let count = film.frame_count();
    let rate = film.fps();
    if frames.end > count || render.time.is_some_and(|time| time > count as f64 / rate) {
        messages.push(past_the_end(stages, &film));
    }
    if let Format::Frames(pattern) = &mut format {
        pattern.stamp(fingerprint(render, stages, &film), count);
        let beyond = pattern.path(count.max(frames.end));
        if render.frames.is_none() && beyond.exists() {
            let stale = Diagnostic::warning("this frame, and any after it, are left from an earlier and longer render");
            messages.push(Message(stale.in_file(&beyond).with_help("remove them before you join the frames")));
        }
    }
    let is_transparent = render.studio_options.background == Some(Background::Transparent);
    let mut sound = None;
    if format.holds_sound() {
        sound = film.hear(frames.clone(), &mut messages)?;
    } else if stages.iter().any(|(_, stage)| sound::has_sound(stage)) {
        messages.push(Message(match format {
            Format::Png => Diagnostic::note("a still picture leaves out the scene's sound"),
            _ => sound::left_out("this format"),
        }));
    }
    let reel = Reel { width: size.0 as usize, height: size.1 as usize, rate, frames, is_transparent };
    let sink = format.create_with_sound(path, &inputs(stages), &reel, sound)?;

    let pool = film.pool();
    let start = Instant::now();
    let mut job = Job { render, film, format, reel, done: 0, drawing: Duration::ZERO };
    film::on(pool.as_deref(), || match sheet {
        Some(sheet) => job.write_sheet(sheet, sink),
        None => job.write_frames(sink),
    })?;
    messages.extend(job.film.empty_panels().chain(job.film.happenings()));
    let animating = job.film.animating;
    let writing = start.elapsed().saturating_sub(job.drawing);
    Ok(Rendered { frames: job.done, animating, drawing: job.drawing.saturating_sub(animating), writing, messages })
}

/// Refuses settings that the format would have to ignore.
fn check_request(render: &Render, format: &Format) -> std::result::Result<(), Diagnostic> {
    film::check_size(render.size)?;
    let is_single = *format == Format::Png;
    let several = render.frames.as_ref().is_some_and(|frames| frames.end.saturating_sub(frames.start) > 1);
    let (fault, help) = if render.time.is_some_and(|time| !(time.is_finite() && time >= 0.0)) {
        ("the time must be a number of seconds from 0", "leave it out for the start")
    } else if render.time.is_some() && (!is_single || render.sheet.is_some() || render.frames.is_some()) {
        ("a time chooses the moment for a single .png", "to render part of a video or a sheet, give a range of frames")
    } else if render.sheet.is_some() && !is_single {
        ("a contact sheet is a single picture", "write it to a .png")
    } else if is_single && several && render.sheet.is_none() {
        (
            "a .png holds one frame, and the range has more",
            "for a file a frame, write to a name such as frames/%04d.png",
        )
    } else if render.studio_options.background == Some(Background::Transparent) && !format.holds_transparency() {
        ("this format cannot hold a transparent background", "use .png, .apng or .gif; or, with ffmpeg, .webm or .mov")
    } else if render.fps.is_some_and(|fps| fps > format.fastest_rate()) {
        ("a GIF cannot play faster than 50 frames a second", "lower the rate, or use .mp4 or .apng")
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(fault).with_help(help))
}

struct Job<'a> {
    render: &'a Render,
    film: Film<'a>,
    format: Format,
    reel: Reel,
    done: u64,
    /// With the animating.
    drawing: Duration,
}

impl Job<'_> {
    fn draw(&mut self, time: f64, picture: &mut Picture, total: u64) -> Result<()> {
        let start = Instant::now();
        self.film.draw(time, picture)?;
        self.drawing += start.elapsed();
        self.done += 1;
        self.render.report(self.done, total)
    }

    fn write_sheet(&mut self, sheet: Grid, mut sink: Box<dyn Sink>) -> Result<()> {
        let mut picture = Picture::new(sheet.size);
        let mut cell = Picture::new(sheet.cell());
        picture.pixels.fill(Grid::LINE_COLOR);
        let cells = sheet.columns * sheet.rows;
        let first = self.reel.frames.start as f64;
        let last = (self.reel.frames.end - 1) as f64;
        for index in 0..cells {
            let time = (first + (last - first) * f64::from(index) / f64::from((cells - 1).max(1))) / self.reel.rate;
            self.draw(time, &mut cell, cells.into())?;
            caption::write(&mut cell, &format!("{time:.2} s"), Corner::BottomLeft);
            picture.paste(&cell, sheet.corner(index as usize));
        }
        sink.push(self.format.pack(&self.reel, &picture.pixels))?;
        Ok(sink.finish()?)
    }

    fn write_frames(&mut self, sink: Box<dyn Sink>) -> Result<()> {
        let format = self.format.clone();
        let reel = self.reel.clone();
        let total = reel.frames.end - reel.frames.start;
        stream(&format, &reel, sink, |frame, picture| {
            self.draw(self.render.time.unwrap_or(frame as f64 / reel.rate), picture, total)
        })
    }
}

/// Every thread draws each frame, then each packs one of a batch; the sink works beside them.
pub(super) fn stream(
    format: &Format,
    reel: &Reel,
    mut sink: Box<dyn Sink>,
    mut draw: impl FnMut(u64, &mut Picture) -> Result<()>,
) -> Result<()> {
    let mut frames = reel.frames.clone();
    let batch = rayon::current_num_threads()
        .min(BATCH_BYTES / (4 * reel.width * reel.height))
        .min((frames.end - frames.start) as usize)
        .max(1);
    let mut pictures = vec![Picture::new((reel.width as u32, reel.height as u32)); batch];
    let sink = std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(2 * batch);
        let writer = scope.spawn(move || receiver.into_iter().try_for_each(|packed| sink.push(packed)).map(|()| sink));
        while !frames.is_empty() {
            let mut drawn = 0;
            for (picture, frame) in pictures.iter_mut().zip(&mut frames) {
                draw(frame, picture)?;
                drawn += 1;
            }
            let packed: Vec<Vec<u8>> =
                pictures[..drawn].par_iter().map(|picture| format.pack(reel, &picture.pixels)).collect();
            // The writer hangs up only when it has failed, and it says why below.
            if packed.into_iter().any(|packed| sender.send(packed).is_err()) {
                break;
            }
        }
        drop(sender);
        Result::Ok(writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })?;
    Ok(sink.finish()?)
}
