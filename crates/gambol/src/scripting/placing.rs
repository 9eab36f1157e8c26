//! Shows a node where scripts have put it, going smoothly from one tick to the next.

use gambol_scene::{Diagnostic, Local, Pose};

use crate::stage::{Moment, ScriptedPlace, Signal, Simulation, Tick};

pub(super) struct Placing {
    pub(super) node: usize,
    /// Its index in [`Signal::Scripted`].
    pub(super) slot: usize,
}

impl Simulation for Placing {
    /// At the tick before, and at this one.
    type State = [ScriptedPlace; 2];

    fn start(&self, _now: &Moment<'_>, _pose: &Pose) -> Result<Self::State, Diagnostic> {
        Ok(Default::default())
    }

    fn step(&self, places: &mut Self::State, tick: &mut Tick<'_>, _pose: &Pose) -> Result<(), Diagnostic> {
        let sent = tick.signals.iter().rev().find_map(|signal| match signal {
            Signal::Scripted(places) => Some(places[self.slot]),
            _ => None,
        });
        *places = [places[1], sent.unwrap_or(places[1])];
        Ok(())
    }

    fn bytes(&self, places: &Self::State) -> usize {
        size_of_val(places)
    }

    fn apply(&self, [before, after]: &Self::State, now: &Moment<'_>, pose: &mut Pose) {
        let local = &mut pose.locals[self.node];
        if now.blend == 1.0 {
            return overlay(after, local);
        }
        // A channel that has only just been set comes from where its animation has it.
        overlay(before, local);
        let from = local.trs();
        let between = ScriptedPlace {
            translation: after.translation.map(|to| from.translation.lerp(to, now.blend)),
            rotation: after.rotation.map(|to| from.rotation.slerp(to, now.blend)),
            scale: after.scale.map(|to| from.scale.lerp(to, now.blend)),
        };
        overlay(&between, local);
    }
}

/// Replaces the channels that have been set. A sheared node that is only translated keeps its shear.
pub(super) fn overlay(place: &ScriptedPlace, local: &mut Local) {
    match (place.translation, &mut *local) {
        (Some(translation), Local::Trs(trs)) => trs.translation = translation,
        (Some(translation), Local::Matrix(matrix)) => matrix.translation = translation.into(),
        (None, _) => {}
    }
    if let Some(rotation) = place.rotation {
        local.trs_mut().rotation = rotation;
    }
    if let Some(scale) = place.scale {
        local.trs_mut().scale = scale;
    }
}
