//! The moment between two ticks, at which scripts run.
//!
//! The tick before is finished, so all of it can be read with no order and no cycle. The next has not begun, so what
//! is commanded here takes effect in it, with no tick of delay.

use std::any::Any;

use gambol_scene::{Diagnostic, Pose};

use super::compiler::Work;
use super::operator::state_of;
use super::state::State;
use super::{Command, Moment, Simulation, Stage};

pub(crate) struct Prelude<'a> {
    pub(crate) stage: &'a Stage,
    /// The finished pose of the tick before.
    pub(crate) previous: &'a Pose,
    /// `t` at the end of the coming tick, and the variables with all that events have set for it.
    pub(crate) inputs: Vec<f64>,
    state: &'a State,
}

impl Prelude<'_> {
    /// The other simulations of one type, with their states at the tick before.
    pub(crate) fn simulations<S: Simulation>(&self) -> impl Iterator<Item = (&S, &S::State)> {
        self.stage.schedule.tasks.iter().filter_map(|task| {
            let Work::Simulated(simulation, index) = &task.work else { return None };
            Some(((&**simulation as &dyn Any).downcast_ref()?, state_of::<S>(self.state.held(*index)?)))
        })
    }

    /// One at which those states are read as they stand, with no blending.
    pub(crate) fn moment(&self) -> Moment<'_> {
        self.stage.moment(&self.inputs, 1.0)
    }
}

impl Stage {
    /// Gives the simulations that lead their turn before the state's tick is run, and returns their commands.
    pub(super) fn run_prelude(&self, state: &mut State, previous: &Pose) -> Result<Vec<Command>, Diagnostic> {
        let mut commands = Vec::new();
        for task in self.schedule.tasks.iter().filter(|task| task.access.leads) {
            let Work::Simulated(simulation, index) = &task.work else { continue };
            // After a reset it has no state, and starts afresh in this tick as the others do.
            let Some(mut own) = state.simulations[*index].take() else { continue };
            let inputs = self.inputs_at(state, state.tick as f64 / self.tick_rate, 1.0, Vec::new());
            let outcome = simulation.lead(&mut *own, &Prelude { stage: self, previous, inputs, state });
            state.simulations[*index] = Some(own);
            commands.extend(outcome?);
        }
        Ok(commands)
    }
}
