//! The sound of a render: which scene is heard and for how long, and the sound of frames that are joined.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gambol_formats::sound::Soundtrack;
use gambol_formats::video::FrameSound;
use gambol_scene::Diagnostic;

use super::studio::Studio;
use crate::sound::Performance;
use crate::{Player, Result};

/// Full scale is 1, and this is half of the least step of 16 bits.
const INAUDIBLE: f32 = 0.5 / 32768.0;
/// Half a decibel over full scale. Resampling a recording that was mastered to its limit gives less.
const NOTED_PEAK: f32 = 1.06;
/// Frames may be joined at a rate that is off by this share, as 29.97 is, if they also end within half a frame.
const MOST_RATE_ERROR: f64 = 0.002;

/// Whether a name asks for the sound alone.
pub(super) fn is_wav(path: &Path) -> bool {
    gambol_formats::files::extension(path) == "wav"
}

/// The timing of the frames that sound is wanted for.
pub(super) struct Excerpt {
    pub(super) frames: Range<u64>,
    pub(super) rate: f64,
    /// How many frames the whole film has.
    pub(super) count: u64,
}

/// What the microphone hears, or else the camera that the studio shows the scene through.
pub(super) fn hear(
    player: &mut Player<'_>,
    studio: &Studio,
    excerpt: &Excerpt,
    messages: &mut Vec<Diagnostic>,
) -> Result<Soundtrack> {
    let Excerpt { frames, rate, count } = excerpt;
    // Looking ahead stops at the scene's end, past which its formulas and scripts need not hold.
    let wanted = frames.end as f64 / rate + gambol_sound::LOOKAHEAD;
    let seconds = if frames.end <= *count { wanted.min(player.stage.duration()) } else { wanted };
    Soundtrack::check_length(frames.end as f64 / rate)?;
    let performance =
        Performance::record(player, seconds, studio.world_from_file(), |now| studio.world_from_view(now))?;
    let (soundtrack, peak) = performance.mix(Soundtrack::span(frames.clone(), *rate))?;
    if peak > NOTED_PEAK {
        let decibels = 20.0 * libm::log10f(peak);
        let note = format!("the sound would clip by up to {decibels:.1} dB, so it is turned down where it is loudest");
        messages.push(Diagnostic::note(note).with_help("lower the volumes to keep its dynamics"));
    } else if peak < INAUDIBLE && *frames == (0..*count) {
        let help = "no sound is played before the scene ends, or each is too far off or too quiet to be heard";
        messages.push(Diagnostic::warning("the sound is silent throughout").with_help(help));
    }
    Ok(soundtrack)
}

/// The sound that frames carry, for playing them at `rate`. Nothing if they have none that can keep in step.
pub(super) fn of_frames(frames: &[PathBuf], rate: f64, messages: &mut Vec<Diagnostic>) -> Result<Option<Soundtrack>> {
    let sounds = frames.iter().map(|file| FrameSound::read(file)).collect::<std::result::Result<Vec<_>, _>>()?;
    let silent: Vec<&PathBuf> = frames.iter().zip(&sounds).filter(|it| it.1.is_none()).map(|it| it.0).collect();
    if silent.len() == frames.len() {
        return Ok(None);
    }
    let keeps_step = |own_rate: f64| (rate / own_rate - 1.0).abs() <= MOST_RATE_ERROR.min(0.5 / frames.len() as f64);
    if let Some(own_rate) = sounds.iter().flatten().map(|sound| sound.frame_rate).find(|&own| !keeps_step(own)) {
        let cause = format!("the sound is left out, since it is for {own_rate} frames a second and not for {rate}");
        let help = format!("join with --fps {own_rate}, or render again with --fps {rate}");
        messages.push(Diagnostic::warning(cause).with_help(help));
        return Ok(None);
    }
    if let Some(first) = silent.first() {
        let cause = format!("{} of the {} frames, this among them, carry no sound", silent.len(), frames.len());
        messages.push(Diagnostic::warning(cause).in_file(first).with_help("they are silent in the video"));
    }
    Soundtrack::check_length(frames.len() as f64 / rate)?;
    let mut soundtrack = Soundtrack::default();
    for (place, sound) in (0..).zip(sounds) {
        let silence = || vec![[0; 2]; Soundtrack::span(place..place + 1, rate).count()];
        soundtrack.0.extend(sound.map_or_else(silence, |sound| sound.samples));
    }
    Ok(Some(soundtrack))
}
