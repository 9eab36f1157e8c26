//! Playing a stage from its start, and noting all that bears on its sound.
//!
//! What is heard now set out earlier, and a voice's phase depends on every pitch that it has had, so there is no
//! shorter way to a later range. Places and levels are noted at the mixer's knots, and actions at every tick.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_formats::limits;
use gambol_formats::sound::Soundtrack;
use gambol_scene::Diagnostic;
use gambol_sound::{CONTROL_RATE, Emitter, Levels, Listener, Path, Source, Voice, Waveform};
use glam::{Affine3A, Vec3};

use super::Content;
use super::speakers::{Speaker, speakers};
use crate::flock::FlockSimulation;
use crate::motion::front_as_turned;
use crate::stage::{Command, Signal};
use crate::{Player, Result, Stage};

/// Metres within which a speaker is at its full volume, unless it says otherwise.
const DEFAULT_NEAR: f64 = 1.0;
/// What is kept of one sound at one knot: its place, its stretch and its levels.
const KNOT_BYTES: u64 = 32;
/// Samples that are mixed between two looks at the flag that stops the work.
const SLICE: u64 = 2 * Soundtrack::RATE as u64;

/// What a scene did to one of its sounds.
#[derive(Clone, Debug, Default)]
pub(super) struct Take {
    pub(super) levels: Levels,
    /// Each with its time.
    cues: Vec<(f64, Cue)>,
}

impl Take {
    pub(super) fn has_cues(&self) -> bool {
        !self.cues.is_empty()
    }
}

#[derive(Clone, Copy, Debug)]
enum Cue {
    /// Its own start, which no action gave.
    Start,
    Play {
        gain: f64,
    },
    Stop,
    /// Stops what actions have started.
    Reset,
}

/// One sound, or one member's copy of it.
pub(super) struct Part<'a> {
    pub(super) speaker: &'a Speaker,
    pub(super) take: Take,
    places: Vec<Vec3>,
}

pub(crate) struct Performance<'a> {
    stage: &'a Stage,
    /// The stage's own sounds in their order, and then those of each member of each flock.
    pub(super) parts: Vec<Part<'a>>,
    listener_places: Vec<Vec3>,
    listener_rights: Vec<Vec3>,
}

impl<'a> Performance<'a> {
    /// Plays up to a time. `camera` gives the place of the camera, in a space that `heard_from_world` leads to.
    pub(crate) fn record(
        player: &mut Player<'a>,
        seconds: f64,
        heard_from_world: Affine3A,
        camera: impl Fn(&Player<'_>) -> Affine3A,
    ) -> Result<Self> {
        let stage = player.stage;
        Soundtrack::check_length(seconds)?;
        let knots = (seconds * CONTROL_RATE) as usize + 1;
        let mut performance = Self::silent(stage, knots)?;
        let mut by_node = BTreeMap::<usize, Vec<usize>>::new();
        for (index, node) in speakers(stage).iter().enumerate().filter_map(|(index, it)| Some((index, it.node?))) {
            by_node.entry(node).or_default().push(index);
        }
        // A microphone faces -Z as a camera does, unless something turns another of its axes to the front.
        let front = stage.microphone.and_then(|node| front_as_turned(stage, node)).unwrap_or(Vec3::NEG_Z);
        let right = front.cross(Vec3::Y).normalize_or(Vec3::X);
        let mut tick = 0;
        for knot in 0..knots {
            let time = knot as f64 / CONTROL_RATE;
            while stage.is_simulated() && (tick as f64) < time * stage.tick_rate {
                tick += 1;
                player.commands_due(tick)?.iter().for_each(|command| performance.cue(command, tick, &by_node));
            }
            player.seek(time)?;
            performance.note_sounds(player, knot, &heard_from_world)?;
            let listener = match stage.microphone {
                Some(node) => heard_from_world * player.pose.worlds[node],
                None => camera(player),
            };
            performance.listener_places.push(listener.translation.into());
            performance.listener_rights.push(listener.transform_vector3(right).normalize_or(Vec3::X));
        }
        Ok(performance)
    }

    fn silent(stage: &'a Stage, knots: usize) -> Result<Self> {
        let members = stage.simulators::<FlockSimulation>().flat_map(|flock| {
            let kinds = flock.kinds.iter().map(|kind| speakers(&kind.stage));
            kinds.cycle().take(flock.count as usize).flatten()
        });
        let all: Vec<&Speaker> = speakers(stage).iter().chain(members).collect();
        if all.len() as u64 * knots as u64 * KNOT_BYTES > limits::DECODED_BYTES {
            let limit = limits::DECODED_BYTES >> 20;
            let cause = format!("following {} sounds would take more than the limit of {limit} MiB", all.len());
            return Err(Diagnostic::error(cause).with_help("shorten the timeline, or use fewer sounds").into());
        }
        let part = |speaker: &'a Speaker| {
            let cues = speaker.placed.imported.as_ref().map(|imported| imported.take.cues.clone()).unwrap_or_default();
            Part { speaker, take: Take { levels: Levels::default(), cues }, places: Vec::new() }
        };
        let parts = all.into_iter().map(part).collect();
        Ok(Self { stage, parts, listener_places: Vec::new(), listener_rights: Vec::new() })
    }

    /// Notes a command that is carried out in a tick. `by_node` has the parts of each speaker.
    fn cue(&mut self, command: &Command, tick: u64, by_node: &BTreeMap<usize, Vec<usize>>) {
        let time_of = |tick: u64| tick as f64 / self.stage.tick_rate;
        let parts_of = |node: &usize| by_node.get(node).into_iter().flatten().copied();
        match command {
            Command::Signal(Signal::Play { node, impact }) => {
                // An event shows at its tick, but a hit has shown at the tick before, in which it was found.
                let time = time_of(tick - u64::from(impact.is_some()));
                for index in parts_of(node) {
                    let part = &mut self.parts[index];
                    let speeds = impact.zip(part.speaker.placed.sound.impact);
                    let gain = speeds.map_or(1.0, |(speed, full)| (speed / full).min(1.0));
                    part.take.cues.push((time, Cue::Play { gain }));
                }
            }
            Command::Signal(Signal::Silence { node }) => {
                parts_of(node).for_each(|index| self.parts[index].take.cues.push((time_of(tick), Cue::Stop)));
            }
            Command::Reset => self.parts.iter_mut().for_each(|part| part.take.cues.push((time_of(tick), Cue::Reset))),
            _ => {}
        }
    }

    fn note_sounds(&mut self, player: &Player<'_>, knot: usize, heard_from_world: &Affine3A) -> Result<()> {
        let mut parts = self.parts.iter_mut();
        let mut note = |posed: &Player<'_>, heard_from_posed: Affine3A| {
            parts
                .by_ref()
                .take(speakers(posed.stage).len())
                .try_for_each(|part| part.note(posed, knot, heard_from_posed))
        };
        note(player, *heard_from_world)?;
        let now = player.moment();
        for (flock, state) in player.simulations::<FlockSimulation>() {
            if flock.kinds.iter().all(|kind| speakers(&kind.stage).is_empty()) {
                continue;
            }
            let mut players: Vec<Player<'_>> = flock.kinds.iter().map(|kind| kind.player()).collect();
            for (member, member_pose) in flock.member_poses(state, &now).iter().enumerate() {
                let kind = member % players.len();
                flock.kinds[kind].pose(&mut players[kind], member_pose, now.inputs, None)?;
                note(&players[kind], *heard_from_world * member_pose.world_from_member)?;
            }
        }
        Ok(())
    }

    /// What is heard in a range of samples, and the largest value of that before the limiter.
    pub(crate) fn mix(self, samples: Range<u64>) -> Result<(Soundtrack, f32)> {
        let listener = Listener { path: Path::new(self.listener_places), rights: self.listener_rights };
        let sources: Vec<Source<'_>> = self.parts.into_iter().map(Part::into_source).collect();
        let mut soundtrack = Soundtrack::default();
        let mut peak = 0.0_f32;
        for start in samples.clone().step_by(SLICE as usize) {
            self.stage.check_stop()?;
            let mix = gambol_sound::mix(&sources, &listener, start..samples.end.min(start + SLICE));
            soundtrack.extend(&mix.samples);
            peak = peak.max(mix.peak);
        }
        Ok((soundtrack, peak))
    }
}

impl<'a> Part<'a> {
    /// `posed` shows the scene that the sound belongs to.
    fn note(&mut self, posed: &Player<'_>, knot: usize, heard_from_posed: Affine3A) -> Result<()> {
        let (volume, pitch) = self.speaker.levels(knot, posed.moment().inputs)?;
        self.take.levels.push(volume, pitch);
        self.places.extend(self.speaker.place(&posed.pose).map(|place| heard_from_posed.transform_point3(place)));
        Ok(())
    }

    fn into_source(self) -> Source<'a> {
        let Self { speaker, take, places } = self;
        let sound = &speaker.placed.sound;
        Source {
            waveform: match &sound.content {
                &Content::Tone(hertz) => Waveform::Sine { hertz },
                Content::Recording(recording) => Waveform::Recording {
                    samples: recording.samples(),
                    rate: recording.rate().into(),
                    is_looped: sound.is_looped,
                },
            },
            envelope: speaker.envelope(),
            levels: take.levels,
            voices: voices(speaker, take.cues),
            emitter: speaker
                .is_spatial()
                .then(|| Emitter { path: Path::new(places), near: sound.near.unwrap_or(DEFAULT_NEAR) }),
        }
    }
}

fn voices(speaker: &Speaker, mut cues: Vec<(f64, Cue)>) -> Vec<Voice> {
    cues.splice(..0, speaker.start.map(|time| (time, Cue::Start)));
    cues.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut voices: Vec<Voice> = Vec::new();
    // The voices that nothing has stopped, and whether an action started each.
    let mut playing: Vec<(usize, bool)> = Vec::new();
    for (time, cue) in cues {
        match cue {
            Cue::Start | Cue::Play { .. } if speaker.is_endless() && !playing.is_empty() => {}
            Cue::Start | Cue::Play { .. } => {
                let played = if let Cue::Play { gain } = cue { Some(gain) } else { None };
                playing.push((voices.len(), played.is_some()));
                voices.push(Voice { start: time, stop: f64::INFINITY, gain: played.unwrap_or(1.0) });
            }
            Cue::Stop | Cue::Reset => {
                let stopped = playing.extract_if(.., |&mut (_, is_played)| is_played || matches!(cue, Cue::Stop));
                stopped.for_each(|(voice, _)| voices[voice].stop = time);
            }
        }
    }
    voices
}
