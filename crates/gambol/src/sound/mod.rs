//! Sounds on nodes: describing them, and gathering what the mixer in `gambol-sound` needs by playing the stage.
//!
//! A sound changes nothing in a scene, so it has no simulation. What it does is read off a player, from time 0.

mod actions;
mod import;
mod performance;
mod speakers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use actions::SoundAction;
use gambol_formats::Files;
use gambol_formats::sound::Recording;
use gambol_scene::Diagnostic;
pub(crate) use import::ImportedSounds;
pub(crate) use performance::Performance;
use speakers::{PlacedSound, SoundsRecipe};
pub(crate) use speakers::{has_sound, left_out, scene_has_sound};

use crate::scene::merge;
use crate::stage::Expression;
use crate::stage::range::within;
use crate::syntax::Origin;
use crate::{Formula, NodeId, Result, Scene};

/// In hertz. Half the sample rate is the most that can be held.
const TONES: (f64, f64) = (1.0, 22_000.0);
/// Of a length or a decay in seconds, a distance in metres and a speed in metres a second.
const SIZES: (f64, f64) = (0.001, 1e6);

/// A tone or a recording, for [`Scene::add_sound`]. It plays from the start, unless an [action](crate::effects::Action::play) plays it.
///
/// ```
/// use gambol::effects::{Action, Trigger};
/// let mut scene = gambol::Scene::new();
/// let bell = scene.add(None, "bell")?;
/// scene.add_sound(bell, &gambol::Sound::tone(880.0).decay(1.5))?;
/// scene.on(Trigger::at(1.0, None), [Action::play(bell)]);
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sound {
    pub(crate) content: Content,
    pub(crate) volume: Expression,
    pub(crate) pitch: Expression,
    pub(crate) from: Option<f64>,
    pub(crate) seconds: Option<f64>,
    pub(crate) decay: Option<f64>,
    pub(crate) is_looped: bool,
    pub(crate) impact: Option<f64>,
    pub(crate) near: Option<f64>,
    pub(crate) is_spatial: Option<bool>,
    /// The file that it was read from, which an output must not replace.
    files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// In hertz.
    Tone(f64),
    Recording(Arc<Recording>),
}

impl Sound {
    pub(crate) fn of(content: Content) -> Self {
        Self {
            content,
            volume: 1.0.into(),
            pitch: 1.0.into(),
            from: None,
            seconds: None,
            decay: None,
            is_looped: false,
            impact: None,
            near: None,
            is_spatial: None,
            files: Vec::new(),
        }
    }

    /// A sine wave at full scale, which goes on until it is stopped.
    pub fn tone(hertz: f64) -> Self {
        Self::of(Content::Tone(hertz))
    }

    /// Reads a WAV file; or, with ffmpeg, MP3, Ogg, FLAC, AIFF or M4A.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut files = Files::default();
        let recording = Recording::read(&mut files, path.as_ref())?;
        Ok(Self { files: files.inputs().to_vec(), ..Self::of(Content::Recording(recording.into())) })
    }

    /// A recording of one channel, with so many samples a second. Full scale is 1.
    pub fn from_samples(rate: u32, samples: &[f32]) -> Result<Self> {
        let recording = Recording::new(rate, samples.iter().map(|&value| [value; 2]).collect())?;
        Ok(Self::of(Content::Recording(recording.into())))
    }

    /// Multiplies its amplitude.
    #[must_use]
    pub fn volume(self, volume: impl Into<Formula>) -> Self {
        Self { volume: Expression::Text(volume.into().text()), ..self }
    }

    /// Multiplies its frequency and its speed: 2 is an octave up.
    #[must_use]
    pub fn pitch(self, pitch: impl Into<Formula>) -> Self {
        Self { pitch: Expression::Text(pitch.into().text()), ..self }
    }

    /// Plays it at a time, whether or not an action plays it too.
    #[must_use]
    pub fn from(self, time: f64) -> Self {
        Self { from: Some(time), ..self }
    }

    /// Ends it this long after each start.
    #[must_use]
    pub fn seconds(self, seconds: f64) -> Self {
        Self { seconds: Some(seconds), ..self }
    }

    /// Makes it die away as a struck thing does, by 60 dB in so many seconds.
    #[must_use]
    pub fn decay(self, seconds: f64) -> Self {
        Self { decay: Some(seconds), ..self }
    }

    /// Repeats a recording with no gap.
    #[must_use]
    pub fn looped(self, looped: bool) -> Self {
        Self { is_looped: looped, ..self }
    }

    /// The speed at which a hit plays it at its full volume. Slower hits are quieter in proportion.
    #[must_use]
    pub fn impact(self, speed: f64) -> Self {
        Self { impact: Some(speed), ..self }
    }

    /// The distance within which it is at its full volume; 1 m by default. It halves with each doubling past that.
    #[must_use]
    pub fn near(self, metres: f64) -> Self {
        Self { near: Some(metres), ..self }
    }

    /// With `false` it is heard as it is from anywhere, in its own stereo, as music is.
    #[must_use]
    pub fn spatial(self, spatial: bool) -> Self {
        Self { is_spatial: Some(spatial), ..self }
    }

    fn check(&self, has_node: bool) -> std::result::Result<(), Diagnostic> {
        if let Content::Tone(hertz) = self.content {
            within("tone", hertz, TONES.0, TONES.1)?;
        }
        let sizes = [("seconds", self.seconds), ("decay", self.decay), ("impact", self.impact), ("near", self.near)];
        for (name, size) in sizes {
            size.map(|size| within(name, size, SIZES.0, SIZES.1)).transpose()?;
        }
        within("from", self.from.unwrap_or(0.0), 0.0, crate::stage::MAX_SECONDS)?;
        let (cause, help) = if self.is_looped && matches!(self.content, Content::Tone(_)) {
            ("only a recording can loop", "a tone goes on by itself; to repeat a short one, play it from an event")
        } else if !has_node && (self.near.is_some() || self.impact.is_some() || self.is_spatial == Some(true)) {
            ("a sound with no node has no place, and nothing can hit it", "put it in a node's block")
        } else if self.near.is_some() && self.is_spatial == Some(false) {
            ("near does nothing to a sound that is not spatial", "set its volume")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(cause).with_help(help))
    }
}

impl Scene {
    /// Makes a node a speaker. It may have several sounds. With no node, the sound is not [spatial](Sound::spatial).
    ///
    /// The first marker of the kind `"microphone"` hears it, or else the camera. [`Render`](crate::Render) writes that
    /// to a `.wav` file, or with a video.
    pub fn add_sound(&mut self, node: impl Into<Option<NodeId>>, sound: &Sound) -> Result<()> {
        let node = self.resolve_parent(node.into())?;
        self.place_sound(node, sound.clone(), Origin::default())?;
        merge(&mut self.inputs, &sound.files);
        Ok(())
    }

    pub(crate) fn place_sound(
        &mut self,
        node: Option<gambol_scene::NodeId>,
        sound: Sound,
        origin: Origin,
    ) -> std::result::Result<(), Diagnostic> {
        sound.check(node.is_some())?;
        self.script.shared::<SoundsRecipe>().0.push(PlacedSound { node, sound, origin, imported: None });
        Ok(())
    }
}
