//! What events and hits can do to a node's sounds.

use gambol_scene::Diagnostic;

use super::SoundsRecipe;
use crate::NodeId;
use crate::events::{Action, FeatureAction};
use crate::stage::{Compiler, Signal, Target};

#[derive(Debug)]
pub(crate) struct SoundAction {
    pub(crate) speaker: Target,
    /// Or else it stops them.
    pub(crate) plays: bool,
}

impl Action {
    /// Starts a node's sounds. One that has an end overlaps itself; one that has none, and is playing, goes on.
    pub fn play(speaker: NodeId) -> Self {
        Self::of(SoundAction { speaker: Target::Id(speaker), plays: true })
    }

    /// Stops a node's sounds.
    pub fn stop(speaker: NodeId) -> Self {
        Self::of(SoundAction { speaker: Target::Id(speaker), plays: false })
    }
}

impl FeatureAction for SoundAction {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic> {
        let node = self.speaker.index(compiler)?;
        let id = compiler.hierarchy.ids()[node];
        let mut sounds = compiler.scene.script.recipes::<SoundsRecipe>().flat_map(|recipe| &recipe.0);
        if !sounds.any(|placed| placed.node == Some(id)) {
            let fault = Diagnostic::error(format!("\"{}\" has no sound of its own", compiler.path(node)));
            let help =
                "name the node whose block has the sound; those of a flock's members cannot be played or stopped";
            return Err(self.speaker.blame(fault.with_help(help)));
        }
        Ok(if self.plays { Signal::Play { node, impact: None } } else { Signal::Silence { node } })
    }
}
