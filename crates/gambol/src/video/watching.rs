//! One pass over a video, which keeps only the landmarks of each picture.

use std::path::Path;

use gambol_formats::footage::{Footage, Pictures};
use gambol_formats::rate;

use gambol_scene::{Diagnostic, Image};
use gambol_vision::{Background, Follower, Frame, PoseModel, Take, median};
use glam::Vec2;

use super::Outcome;

/// Frames a second of a folder of pictures.
const USUAL_RATE: f64 = 30.0;
/// Pictures that follow the last one sooner than this many seconds are passed over.
const LEAST_STEP: f64 = 1e-3;
/// Seconds for which a person must be seen, and how clearly. Anything less is likelier a shape that passed for one.
const LEAST_SEEN: f64 = 0.25;
const LEAST_CLARITY: f32 = 0.33;
/// The clarity at which a take begins, if it is ever reached.
const FIRST_CLARITY: f32 = 0.45;

/// A video that has been opened.
pub(super) struct Reel<'a> {
    path: &'a Path,
    pub size: [u32; 2],
    pub times: Vec<f64>,
    first: Image,
    rest: Pictures,
}

pub(super) struct Watched {
    /// From the first sighting to the last.
    pub take: Take,
    /// Of every picture.
    pub times: Vec<f64>,
    /// The even rate of the motion that is written, and its frames.
    pub rate: f64,
    pub frames: usize,
    pub background: Background,
}

impl<'a> Reel<'a> {
    pub fn open(path: &'a Path, rate: Option<f64>, messages: &mut Vec<Diagnostic>) -> Outcome<Self> {
        let Footage { times, count, mut pictures } = Footage::open(path)?;
        if times.is_none() && rate.is_none() {
            let assumed = format!("the pictures are taken to be {USUAL_RATE} a second");
            messages.push(Diagnostic::note(assumed).with_help("give another rate with --rate"));
        }
        let even = || (0..count).map(|frame| frame as f64 / rate.unwrap_or(USUAL_RATE)).collect();
        let times = times.filter(|_| rate.is_none()).unwrap_or_else(even);
        let first = pictures
            .next()
            .filter(|_| count > 0)
            .unwrap_or_else(|| Err(Diagnostic::error("the video has no pictures")));
        let first = first.map_err(|fault| fault.in_file(path))?;
        Ok(Self { path, size: [first.width, first.height], times, first, rest: pictures })
    }

    pub fn watch(
        self,
        model: PoseModel,
        person: Option<usize>,
        fov: f64,
        messages: &mut Vec<Diagnostic>,
        advance: impl Fn(u64) -> Outcome<()> + Sync,
    ) -> Outcome<Watched> {
        let Self { path, size, mut times, first, mut rest } = self;
        let in_video = |fault: Diagnostic| fault.in_file(path);
        let rate = even_rate(&times);
        let listed = times.len();
        let mut follower = Follower::new(model, person);
        let mut background = Background::default();
        let mut frames: Vec<Frame> = Vec::new();
        let mut next = Some(first);
        let mut count = 0;
        while let Some(picture) = next {
            if count == times.len() {
                times.push(times[count - 1] + 1.0 / rate);
            }
            let time = times[count];
            if [picture.width, picture.height] != size {
                let sizes = format!("from {}x{} to {}x{}", size[0], size[1], picture.width, picture.height);
                return Err(in_video(Diagnostic::error(format!("at {time:.1} s the pictures change size, {sizes}"))));
            }
            let look = || {
                if frames.last().is_none_or(|last| time - last.time >= LEAST_STEP) {
                    let sighting = follower.follow(&picture, time);
                    frames.push(Frame { time, shift: background.shift(&picture, time, sighting.as_ref()), sighting });
                }
            };
            // The next picture is decoded while the network looks at this one.
            next = rayon::join(look, || rest.next()).1.transpose().map_err(in_video)?;
            count += 1;
            advance(count as u64)?;
        }
        if count != listed {
            let text = format!("the video lists {listed} frames but holds {count}, so the motion's timing may be off");
            messages.push(Diagnostic::warning(text));
            times.truncate(count);
        }

        messages.extend(chosen(&follower, person).map_err(in_video)?);
        let since = follower.choice.map_or(0.0, |choice| choice.since);
        // What was followed before anyone was seen well may have been furniture, from which the crop slid over to them.
        let is_clear =
            |frame: &&Frame| frame.time >= since && frame.sighting.is_some_and(|it| it.clarity() > FIRST_CLARITY);
        let since = frames.iter().find(is_clear).map_or(since, |first| first.time);
        let is_seen = |frame: &Frame| frame.sighting.is_some() && frame.time >= since;
        frames.truncate(frames.iter().rposition(is_seen).map_or(0, |last| last + 1));
        frames.drain(..frames.iter().position(is_seen).unwrap_or_default());
        let duration = times[count - 1];
        let is_body = |frame: &&Frame| frame.sighting.is_some_and(|seen| seen.clarity() > LEAST_CLARITY);
        if (frames.iter().filter(is_body).count() as f64) < (LEAST_SEEN * rate).min(count as f64 / 2.0) {
            return Err(in_video(nobody()));
        }
        let size = Vec2::new(size[0] as f32, size[1] as f32);
        let focal = f64::from(size.min_element() / size.max_element()) / (2.0 * libm::tan(fov.to_radians() / 2.0));
        let take = Take { size, frames, focal };
        Ok(Watched { take, times, rate, frames: (duration * rate).round() as usize + 1, background })
    }
}

/// The rate that the frames keep when none is dropped. A phone's times waver, and slow down in poor light.
fn even_rate(times: &[f64]) -> f64 {
    let steps = || times.array_windows().map(|[from, to]| to - from).filter(|&step| step >= LEAST_STEP);
    let usual = median(steps());
    let (sum, count) = steps()
        .filter(|step| (step - usual).abs() < 0.25 * usual)
        .fold((0.0, 0.0), |(sum, count), step| (sum + step, count + 1.0));
    if count > 0.0 { rate::from_frame_time(sum / count) } else { USUAL_RATE }
}

fn nobody() -> Diagnostic {
    Diagnostic::error("no person was found in the video").with_help(
        "the whole body should be in view and well lit, at least a fifth of the picture tall, and show its head",
    )
}

/// Says who is followed, if there was a choice.
fn chosen(follower: &Follower, wanted: Option<usize>) -> Outcome<Option<Diagnostic>> {
    match (follower.choice, wanted) {
        (Some(choice), _) if choice.people > 1 => {
            let (people, time, person) = (choice.people, choice.time, choice.person);
            let text = format!(
                "{people} people are in view at {time:.1} s; person {person} is followed, counting from 0 at the left"
            );
            Ok(Some(Diagnostic::note(text).with_help("--person N picks another, and --overlay shows who it is")))
        }
        (Some(_), _) => Ok(None),
        (None, Some(person)) if follower.most_people > 0 => {
            Err(Diagnostic::error(format!("there is no person {person}"))
                .with_help(format!("the most in view at once is {}, counted from 0", follower.most_people)))
        }
        (None, _) => Err(nobody()),
    }
}
