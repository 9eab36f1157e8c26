//! The scene that is open: its current version, its clock, its live input, and reloading and saving it.
//!
//! A version that fails to read, compile or start never replaces the one that shows.

mod clock;
mod input;
mod versions;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::edits::Subject;
use super::painted::Painted;
use super::source::{Source, Version};
use super::watch::Watch;
use crate::render::studio::{Studio, StudioOptions};
use crate::stage::Command;
use crate::{Error, Message, Player, Result, Stage};

/// The shape of picture that the automatic camera frames.
pub(super) const FRAMED_ASPECT: f32 = 1.3;

self_cell::self_cell!(
    struct Playing {
        owner: Stage,
        #[covariant]
        dependent: Player,
    }
);

pub(super) struct Session {
    pub(super) source: Source,
    pub(super) version: Rc<Version>,
    pub(super) staging: Studio,
    pub(super) is_playing: bool,
    pub(super) speed: f64,
    pub(super) loops: bool,
    /// Why the last reading, edit or seek failed.
    pub(super) fault: Option<Error>,
    /// What has just happened, for the user.
    pub(super) notice: Option<String>,
    /// Grows whenever the picture may have changed.
    pub(super) revision: u64,
    /// Grows whenever the stage is replaced, or its past changes.
    pub(super) generation: u64,
    pub(super) watch: Arc<Mutex<Watch>>,
    /// The part of a tick that has passed but not been played, while a body is held.
    pub(super) owed_ticks: f64,
    playing: Playing,
    /// How long it took to simulate as far as `reached`.
    stepping: Duration,
    /// Where the player is going.
    time: f64,
    /// How far the checkpoints are known to go.
    reached: f64,
    is_stale: bool,
    /// Whether emitters that ask for it leave their particles to the GPU.
    has_gpu: bool,
    clip: Option<usize>,
    camera: Option<String>,
    /// The variables that sliders have set since the last save.
    tuned: BTreeMap<String, f64>,
    /// The text that the scene file holds.
    stored: Option<String>,
    /// The painted weights that were last saved.
    saved_weights: Vec<Rc<Painted>>,
    undos: Vec<Rc<Version>>,
}

impl Session {
    pub(super) fn open(source: Source) -> Result<Self> {
        let mut watch = Watch::default();
        watch.add(&source.paths);
        let version = source.read(None, &[])?;
        watch.add(&version.scene.inputs);
        let playing = Playing::try_new(version.scene.compile()?, |stage| stage.player())?;
        Ok(Self {
            staging: stage(playing.borrow_owner(), &[])?,
            is_playing: !playing.borrow_owner().is_still(),
            stored: version.text().map(str::to_owned),
            version: Rc::new(version),
            watch: Arc::new(Mutex::new(watch)),
            source,
            playing,
            speed: 1.0,
            owed_ticks: 0.0,
            stepping: Duration::ZERO,
            loops: true,
            fault: None,
            notice: None,
            revision: 0,
            generation: 0,
            time: 0.0,
            reached: 0.0,
            is_stale: true,
            has_gpu: false,
            clip: None,
            camera: None,
            tuned: BTreeMap::new(),
            saved_weights: Vec::new(),
            undos: Vec::new(),
        })
    }

    pub(super) fn stage(&self) -> &Stage {
        self.playing.borrow_owner()
    }

    pub(super) fn player(&self) -> &Player<'_> {
        self.playing.borrow_dependent()
    }

    pub(super) fn with_player<T>(&mut self, work: impl FnOnce(&mut Player<'_>) -> T) -> T {
        self.playing.with_dependent_mut(|_, player| work(player))
    }

    pub(super) fn find(&self, path: &str) -> Option<usize> {
        let stage = self.stage();
        stage.hierarchy.index_of(stage.paths().find(&stage.content.graph, path).ok()?)
    }

    pub(super) fn subject(&self, node: usize) -> Subject {
        Subject::new(self.player(), node, &self.version.scene)
    }

    /// Warnings and notes from reading, compiling and staging.
    pub(super) fn messages(&self) -> Vec<Message> {
        let own = self.version.scene.messages().iter().chain(self.stage().messages()).cloned();
        let unheard = crate::sound::has_sound(self.stage()).then(|| crate::sound::left_out("the viewer"));
        own.chain(self.staging.messages.iter().cloned().chain(unheard).map(Message)).collect()
    }

    /// Shows a fault, if there is one.
    pub(super) fn report<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|fault| self.fault = Some(fault)).ok()
    }
}

/// Studio has to see every particle, so it has a player of its own.
fn stage(stage: &Stage, log: &[(u64, Command)]) -> Result<Studio> {
    let mut player = stage.player()?;
    player.log = log.to_vec();
    Studio::new(&mut player, &StudioOptions::default(), FRAMED_ASPECT, stage.duration())
}

fn sets(command: &Command, slot: usize) -> bool {
    matches!(*command, Command::Set(own, _) if own == slot)
}
