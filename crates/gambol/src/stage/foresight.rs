//! Looking ahead at a simulation's own animation, as a body that plans its moves must.
//!
//! Only what that simulation reads is played on. Anything physical stays as it is now, and so do the variables that
//! have no keys, so neither a push nor an event can be foreseen.

use gambol_scene::{Diagnostic, Pose};

use super::compiler::Work;
use super::operator::AnyState;
use super::state::State;
use super::{Moment, Published, Role, Stage, Tick};

/// The stage at a tick, as the task whose turn it is may look ahead from it.
#[derive(Clone, Copy)]
pub(crate) struct Foresight<'a> {
    pub(super) stage: &'a Stage,
    pub(super) state: &'a State,
    pub(super) task: usize,
    pub(super) solids: &'a [Published],
    pub(super) previous: &'a Pose,
}

/// How far a look ahead has got.
#[derive(Clone)]
pub(crate) struct Forecast {
    tick: u64,
    /// By task: the state of each simulation that is played on.
    states: Vec<Option<Box<dyn AnyState>>>,
}

impl Foresight<'_> {
    /// One that stands at this tick.
    pub(crate) fn forecast(&self) -> Forecast {
        let states = self.stage.schedule.tasks[..self.task].iter().map(|task| match task.work {
            Work::Simulated(_, index) if task.is_foreseen && task.access.role < Role::Physics => {
                self.state.held(index).map(AnyState::clone_state)
            }
            _ => None,
        });
        Forecast { tick: self.state.tick, states: states.collect() }
    }

    /// The stage's length in seconds.
    pub(crate) fn duration(&self) -> f64 {
        self.stage.duration()
    }

    /// Moves a forecast on by a tick, and reads the pose as the task will find it then. `pose` is scratch, and may be empty.
    pub(crate) fn advance<T>(
        &self,
        forecast: &mut Forecast,
        pose: &mut Pose,
        read: impl FnOnce(&Moment<'_>, &Pose) -> T,
    ) -> Result<T, Diagnostic> {
        let Self { stage, state, solids, previous, .. } = *self;
        stage.stop.check()?;
        if pose.locals.is_empty() {
            pose.clone_from(&stage.rest);
        }
        forecast.tick += 1;
        let seconds = 1.0 / stage.tick_rate;
        let inputs = stage.inputs_at(state, forecast.tick as f64 / stage.tick_rate, 1.0, Vec::new());
        let now = stage.moment(&inputs, 1.0);
        stage.return_to_rest(pose);
        for (task, own) in stage.schedule.tasks.iter().zip(&mut forecast.states).filter(|(task, _)| task.is_foreseen) {
            stage.refresh(task, state, &now, pose);
            let (Work::Simulated(simulation, _), Some(own)) = (&task.work, own) else {
                stage.apply(task, state, &now, pose)?;
                continue;
            };
            let commands = &mut Vec::new();
            let mut tick = Tick { now, number: forecast.tick, seconds, signals: &[], solids, previous, commands };
            simulation.step(&mut **own, &mut tick, pose).map_err(|fault| task.origin.locate(fault))?;
            simulation.apply(&**own, &now, pose);
        }
        stage.refresh(&stage.schedule.tasks[self.task], state, &now, pose);
        Ok(read(&now, pose))
    }
}
