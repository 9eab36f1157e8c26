//! Stopping long work from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gambol_scene::Diagnostic;

use super::Scene;

/// A flag that is read before each seek and each tick, which all long work is made of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stop(Option<Arc<AtomicBool>>);

impl Stop {
    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        match &self.0 {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Self::fault()),
            _ => Ok(()),
        }
    }

    pub(crate) fn fault() -> Diagnostic {
        Diagnostic::error("stopped; nothing was written")
    }
}

impl Scene {
    /// While the flag is set, playing, rendering, baking and checking this scene stop with an error, and leave any
    /// earlier output as it was. Stages that are compiled afterwards share the flag.
    pub fn stop_when(&mut self, flag: Arc<AtomicBool>) {
        self.stop = Stop(Some(flag));
    }
}
