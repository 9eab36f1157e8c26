//! What is wrong with the footage, and the spans of a capture that are guessed.

use gambol_scene::Diagnostic;
use gambol_vision::landmarks::{ANKLE, KNEE, SHOULDER, Sighting};
use gambol_vision::{Solved, Take};

use super::Outcome;
use super::watching::Watched;

/// The visibility under which a joint is hidden.
const HIDDEN: f32 = 0.35;
/// The share of the picture's height, at its bottom, in which an ankle leaves no room for its foot.
const EDGE: f32 = 0.035;
/// The share of the limbs' joints that must be seen where they are solved to be.
pub(super) const LEAST_AGREEMENT: f32 = 0.7;
/// Shares of the picture's longer side by which the camera may shift, which is undone, and move in other ways.
const SHAKE: f32 = 0.04;
const PARALLAX: f32 = 0.015;
/// Seconds of doubt that smoothing bridges well, and those of the longest jump.
const BRIEF: f64 = 0.2;
const FLIGHT: f64 = 1.2;
/// Frames a second under which a footfall can pass between two.
const LEAST_RATE: f64 = 14.0;
/// Spans that one message lists.
const LISTED: usize = 8;

fn hides_both(seen: &Sighting, left: usize) -> bool {
    seen.points[left].visibility.max(seen.points[left + 1].visibility) < HIDDEN
}

/// Whether the way from the ankles to the shoulders is within 60° of up the picture.
fn is_upright(seen: &Sighting) -> bool {
    (seen.between(SHOULDER) - seen.between(ANKLE)).normalize_or_zero().y < -0.5
}

pub(super) fn check_legs(take: &Take) -> Outcome<()> {
    let sightings = || take.frames.iter().filter_map(|frame| frame.sighting.as_ref());
    let legless = sightings().filter(|seen| hides_both(seen, KNEE) && hides_both(seen, ANKLE)).count();
    if 4 * legless > 3 * sightings().count() {
        return Err(Diagnostic::error("the person is cut off at the waist: their legs are out of view or hidden")
            .with_help("film the whole body, since the feet give the floor and the travel"));
    }
    Ok(())
}

pub(super) fn of(watched: &Watched, solved: &Solved, height: f64) -> Vec<Diagnostic> {
    let frames = &watched.take.frames;
    let spans = |least: f64, holds: &dyn Fn(usize) -> bool| {
        let indices: Vec<usize> = (0..frames.len()).filter(|&frame| holds(frame)).collect();
        // A frame or two of relief does not end a span.
        let runs = indices.chunk_by(|&a, &b| b == a + 1 || frames[b].time - frames[a].time < BRIEF / 2.0);
        let spans = runs.map(|run| [frames[run[0]].time, frames[run[run.len() - 1]].time + 1.0 / watched.rate]);
        spans.filter(|[from, to]| to - from >= least).collect::<Vec<_>>()
    };
    let mut warnings = Vec::new();
    let mut warn = |spans: Vec<[f64; 2]>, what: &str, help: &str| {
        if !spans.is_empty() {
            warnings.push(Diagnostic::warning(format!("{what} {}", listed(&spans))).with_help(help));
        }
    };
    let seen = |frame: usize| frames[frame].sighting.as_ref();
    let ends = [[0.0, frames[0].time], [frames[frames.len() - 1].time, watched.times[watched.times.len() - 1]]];
    let ends = ends.into_iter().filter(|[from, to]| to - from >= BRIEF / 2.0).collect();
    warn(ends, "the person is not seen", "their nearest pose is held there; `bake --trim` cuts it off");
    warn(spans(BRIEF, &|frame| seen(frame).is_none()), "the person is lost", "the motion is only bridged there");
    // The network draws a foot that is just out of view at the picture's edge, and is sure of it.
    let bottom = (1.0 - EDGE) * watched.take.size.y;
    let is_cropped = |seen: &Sighting| seen.points[ANKLE..ANKLE + 2].iter().any(|ankle| ankle.pixel.y > bottom);
    let is_footless = |frame: usize| seen(frame).is_some_and(|seen| hides_both(seen, ANKLE) || is_cropped(seen));
    warn(spans(BRIEF, &is_footless), "the feet are hidden", "the legs and the travel are guessed there");
    let is_unsure =
        |frame: usize| seen(frame).is_some() && !is_footless(frame) && solved.agreement[frame] < LEAST_AGREEMENT;
    warn(
        spans(BRIEF, &is_unsure),
        "confidence is low",
        "the limbs are unclear or out of view there; --overlay shows it",
    );

    let sightings = || frames.iter().filter_map(|frame| frame.sighting.as_ref());
    let mut turned = None;
    if 4 * sightings().filter(|seen| !is_upright(seen)).count() > 3 * sightings().count() {
        let text = "the person is sideways or upside down in most of the video, and so is captured lying down or on their head";
        let help = "if it is the picture that is turned, turn it upright first, as with ffmpeg -vf transpose";
        turned = Some(Diagnostic::warning(text).with_help(help));
    }

    let camera = &watched.background;
    if camera.greatest_shift > SHAKE || camera.parallax > PARALLAX {
        let text = "the camera moves, so the travel and the floor are wrong, and the feet may slide";
        warnings.push(Diagnostic::warning(text).with_help("film from a tripod or a shelf, without zooming"));
    } else {
        let is_aloft = |frame: usize| seen(frame).is_some() && !is_footless(frame) && !solved.is_planted[frame];
        let help = "the height and the travel are guessed there, as on a treadmill, on stairs or lying down";
        warn(spans(FLIGHT, &is_aloft), "no foot rests on the floor", help);
    }
    warnings.extend(turned);
    if watched.rate < LEAST_RATE {
        let text = format!("at {:.0} frames a second, quick steps are missed and the motion is jerky", watched.rate);
        warnings.push(Diagnostic::warning(text).with_help("film at 24 or more; --rate corrects a rate that is wrong"));
    }
    let highest = height * solved.grounds.iter().copied().fold(0.0, f64::max);
    if highest > 0.0 {
        let raised = listed(&spans(0.0, &|frame| solved.grounds[frame] > 0.0));
        let text = format!("the person stands on something up to {highest:.1} m over the floor {raised}");
        warnings
            .push(Diagnostic::note(text).with_help("that thing is not captured, so `check` will find them floating"));
    }
    warnings
}

fn listed(spans: &[[f64; 2]]) -> String {
    let shown: Vec<String> = spans.iter().take(LISTED).map(|[from, to]| format!("{from:.1} to {to:.1} s")).collect();
    let more = if spans.len() > LISTED { format!(", and {} more times", spans.len() - LISTED) } else { String::new() };
    format!("from {}{more}", shown.join(", "))
}
