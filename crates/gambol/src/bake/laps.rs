//! The length of a bake whose scene gives none: long enough for its looped clips to end where they began.

use std::borrow::Cow;

use gambol_scene::Diagnostic;

use crate::clips::graph::StateGraph;
use crate::clips::layer::Overlay;
use crate::motion::Playback;
use crate::stage::{MAX_SECONDS, TIME};
use crate::{Result, Scene};

/// Seconds by which a lap may miss the end: under a tenth of a frame at 120 a second.
const SLACK: f64 = 5e-4;
/// How many more laps of the longest clip are tried, for a length that suits the others too.
const MORE_LAPS: usize = 4;

/// A clip that repeats at a steady speed.
struct Cycle<'a> {
    name: &'a str,
    start: f64,
    period: f64,
}

impl Cycle<'_> {
    fn ends_at(&self, time: f64) -> bool {
        let laps = (time - self.start) / self.period;
        (laps - laps.round()).abs() * self.period <= SLACK
    }
}

/// The scene, with its length rounded up to whole laps if it has no `seconds`.
pub(super) fn whole_laps<'a>(scene: &'a Scene, messages: &mut Vec<Diagnostic>) -> Result<Cow<'a, Scene>> {
    let cycles = cycles(scene);
    let longest = cycles.iter().max_by(|a, b| a.period.total_cmp(&b.period));
    let Some(longest) = longest.filter(|_| scene.script.seconds.is_none() && scene.chosen_statement().is_none()) else {
        return Ok(Cow::Borrowed(scene));
    };
    let least = scene.compile()?.duration();
    let laps = ((least - longest.start - SLACK) / longest.period).ceil().max(1.0);
    let end = |more: usize| longest.start + (laps + more as f64) * longest.period;
    let common = (0..=MORE_LAPS).map(end).find(|&end| cycles.iter().all(|cycle| cycle.ends_at(end)));
    let seconds = common.unwrap_or(end(0));
    if let Some(cut) = cycles.iter().find(|cycle| !cycle.ends_at(seconds)) {
        let note =
            format!("the bake lasts whole laps of \"{}\", which ends \"{}\" within a lap", longest.name, cut.name);
        messages.push(Diagnostic::note(note).with_help("give the timeline `seconds` to choose the length"));
    }
    if (seconds - least).abs() <= SLACK || seconds > MAX_SECONDS {
        return Ok(Cow::Borrowed(scene));
    }
    let mut scene = scene.clone();
    scene.script.seconds = Some(seconds);
    Ok(Cow::Owned(scene))
}

fn cycles(scene: &Scene) -> Vec<Cycle<'_>> {
    let script = &scene.script;
    let mut cycles = Vec::new();
    for graph in script.recipes::<StateGraph>() {
        // A graph of one state plays it for good, as a queue does its last.
        let start = graph.last_start.or(graph.transitions.is_empty().then_some(0.0));
        let state = if graph.last_start.is_some() { graph.states.last() } else { graph.states.first() };
        if let (Some(start), Some(state)) = (start, state)
            && let ([(clip, _)], Some(speed), true) = (&state.clips[..], state.speed.as_constant(), state.looped)
        {
            cycles.push(Cycle { name: &clip.name, start, period: clip.duration / speed.abs() });
        }
    }
    let mut inputs: Vec<f64> =
        [0.0].into_iter().chain(script.variables.iter().map(|variable| variable.initial)).collect();
    for playback in script.recipes::<Playback>().filter(|playback| playback.looped) {
        // Its clock is an expression, which is taken for steady if it lies on one line at these times.
        let times = [0.0, 1.0, 2.7, 61.3];
        let clock = times.map(|time| {
            inputs[TIME] = time;
            playback.time.eval(&inputs)
        });
        let speed = clock[1] - clock[0];
        if times.iter().zip(clock).all(|(time, reading)| (clock[0] + speed * time - reading).abs() < 1e-6) {
            cycles.push(Cycle { name: &playback.clip.name, start: 0.0, period: playback.clip.duration / speed.abs() });
        }
    }
    let layers = script.recipes::<Overlay>().filter(|layer| layer.looped);
    cycles.extend(layers.map(|layer| Cycle { name: &layer.clip.name, start: layer.at, period: layer.clip.duration }));
    cycles.retain(|cycle| cycle.period.is_normal());
    cycles
}
