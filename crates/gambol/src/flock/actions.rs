//! What events can do to a flock.

use gambol_scene::Diagnostic;

use super::FlockRecipe;
use crate::NodeId;
use crate::events::{Action, FeatureAction};
use crate::stage::range::positive;
use crate::stage::{Compiler, Signal, Target};

#[derive(Debug)]
pub(crate) struct ScatterAction {
    pub(crate) flock: Target,
    pub(crate) seconds: f32,
}

impl Action {
    /// Makes the flock at a node run outwards for so many seconds.
    pub fn scatter(flock: NodeId, seconds: f32) -> Self {
        Self::of(ScatterAction { flock: Target::Id(flock), seconds })
    }
}

impl FeatureAction for ScatterAction {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic> {
        let seconds = positive("seconds", self.seconds)?;
        let flock = self.flock.index(compiler)?;
        let id = compiler.hierarchy.ids()[flock];
        if !compiler.scene.script.recipes::<FlockRecipe>().any(|recipe| recipe.node == id) {
            return Err(Diagnostic::error(format!("\"{}\" is not a flock", compiler.path(flock))));
        }
        Ok(Signal::Scatter { flock, seconds })
    }
}
