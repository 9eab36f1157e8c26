//! What events can do to an emitter of particles.

use gambol_motion::particles::MAX_PARTICLES;
use gambol_scene::Diagnostic;

use super::ParticleRecipe;
use crate::NodeId;
use crate::events::{Action, FeatureAction};
use crate::stage::range::within;
use crate::stage::{Compiler, Signal, Target};

#[derive(Debug)]
pub(crate) struct BurstAction {
    pub(crate) emitter: Target,
    pub(crate) count: u32,
}

impl Action {
    /// Makes the emitter at a node give birth to so many particles.
    pub fn burst(emitter: NodeId, count: u32) -> Self {
        Self::of(BurstAction { emitter: Target::Id(emitter), count })
    }
}

impl FeatureAction for BurstAction {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic> {
        let count = within("the count", self.count, 0, MAX_PARTICLES as u32)?;
        let emitter = self.emitter.index(compiler)?;
        let id = compiler.hierarchy.ids()[emitter];
        if !compiler.scene.script.recipes::<ParticleRecipe>().any(|recipe| recipe.node == id) {
            return Err(Diagnostic::error(format!("\"{}\" is not an emitter of particles", compiler.path(emitter))));
        }
        Ok(Signal::Burst { emitter, count })
    }
}
