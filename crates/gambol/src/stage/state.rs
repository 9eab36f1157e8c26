//! All that is simulated, and the two things done with it: stepping a tick, and evaluating a moment.
//!
//! A pose is a pure function of a state and a time, and the next state of this one and the input log.

use gambol_scene::{Diagnostic, Local, Pose};

use super::compiler::{Task, Work};
use super::operator::AnyState;
use super::{Command, Foresight, Moment, Published, Signal, Stage, TIME, Tick};

#[derive(Clone)]
pub(super) struct State {
    pub(super) tick: u64,
    has_gpu: bool,
    /// By input slot.
    variables: Vec<f64>,
    /// As they were at the tick before, which holds until this one is reached.
    earlier_variables: Vec<f64>,
    /// Sent during this tick, for the next.
    pub(super) pending: Vec<Command>,
    /// `None` only until the simulation has started.
    pub(super) simulations: Vec<Option<Box<dyn AnyState>>>,
}

impl State {
    pub(super) fn of(&self, simulation: usize) -> &dyn AnyState {
        self.held(simulation).expect("simulations start with the state")
    }

    pub(super) fn held(&self, simulation: usize) -> Option<&dyn AnyState> {
        self.simulations[simulation].as_deref()
    }
}

impl Stage {
    /// The state at time 0. `pose` is scratch, as for [`Stage::step`].
    pub(super) fn start(&self, pose: &mut Pose, has_gpu: bool) -> Result<State, Diagnostic> {
        let variables = self.initial_variables();
        let mut state = State {
            tick: 0,
            has_gpu,
            earlier_variables: variables.clone(),
            variables,
            pending: Vec::new(),
            simulations: vec![None; self.simulations],
        };
        self.run_tick(&mut state, &[], pose, &Pose::default())?;
        Ok(state)
    }

    /// Advances one tick. The poses are scratch: `pose` must have begun as the rest pose.
    pub(super) fn step(
        &self,
        state: &mut State,
        logged: impl Iterator<Item = Command>,
        pose: &mut Pose,
        previous: &mut Pose,
    ) -> Result<(), Diagnostic> {
        if self.reads_previous {
            if previous.locals.is_empty() {
                previous.clone_from(&self.rest);
            }
            let time = state.tick as f64 / self.tick_rate;
            self.evaluate(state, &self.moment(&self.inputs_at(state, time, 1.0, Vec::new()), 1.0), previous)?;
        }
        state.tick += 1;
        state.earlier_variables.clone_from(&state.variables);
        let mut signals = Vec::new();
        let pending = std::mem::take(&mut state.pending);
        self.carry_out(state, pending.into_iter().chain(logged), &mut signals);
        let scripted = self.run_prelude(state, previous)?;
        self.carry_out(state, scripted.into_iter(), &mut signals);
        self.run_tick(state, &signals, pose, previous)
    }

    fn carry_out(&self, state: &mut State, commands: impl Iterator<Item = Command>, signals: &mut Vec<Signal>) {
        for command in commands {
            match command {
                Command::Set(slot, value) => state.variables[slot] = value,
                Command::Signal(signal) => signals.push(signal),
                Command::Reset => {
                    state.variables = self.initial_variables();
                    state.simulations.fill(None);
                }
            }
        }
    }

    /// Poses every node at a moment no later than the state's tick, and after the tick before.
    pub(super) fn evaluate(&self, state: &State, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        self.return_to_rest(pose);
        for task in &self.schedule.tasks {
            self.refresh(task, state, now, pose);
            self.apply(task, state, now, pose)?;
        }
        for range in &self.schedule.moving {
            self.hierarchy.update_range(pose, range.clone());
        }
        Ok(())
    }

    /// `t`, and then each variable. They replace the contents of `inputs`, whose memory is used again.
    pub(super) fn inputs_at(&self, state: &State, time: f64, blend: f32, mut inputs: Vec<f64>) -> Vec<f64> {
        inputs.clone_from(if blend < 1.0 { &state.earlier_variables } else { &state.variables });
        inputs[TIME] = time;
        for (input, variable) in inputs[TIME + 1..].iter_mut().zip(&self.variables) {
            if let Some(keys) = &variable.keys {
                *input = keys.sample(time);
            }
        }
        inputs
    }

    pub(super) fn moment<'a>(&'a self, inputs: &'a [f64], blend: f32) -> Moment<'a> {
        let Self { hierarchy, drawn, .. } = self;
        Moment { time: inputs[TIME], inputs, blend, hierarchy, drawn, has_gpu: false, foresight: None }
    }

    pub(super) fn state_bytes(&self, state: &State) -> usize {
        let simulated = self.schedule.tasks.iter().map(|task| match &task.work {
            Work::Simulated(simulation, index) => simulation.bytes(state.of(*index)),
            Work::Pure(_) => 0,
        });
        size_of::<State>() + 2 * size_of_val(&state.variables[..]) + simulated.sum::<usize>()
    }

    fn initial_variables(&self) -> Vec<f64> {
        [0.0].into_iter().chain(self.variables.iter().map(|variable| variable.initial)).collect()
    }

    /// Starts or steps each simulation, posing just enough for it to read.
    fn run_tick(
        &self,
        state: &mut State,
        signals: &[Signal],
        pose: &mut Pose,
        previous: &Pose,
    ) -> Result<(), Diagnostic> {
        if self.simulations == 0 {
            return Ok(());
        }
        let inputs = self.inputs_at(state, state.tick as f64 / self.tick_rate, 1.0, Vec::new());
        let now = Moment { has_gpu: state.has_gpu, ..self.moment(&inputs, 1.0) };
        let solids = &self.publish(state, signals);
        self.return_to_rest(pose);
        for (turn, task) in self.schedule.tasks.iter().enumerate().filter(|(_, task)| task.runs_each_tick) {
            self.refresh(task, state, &now, pose);
            if let Work::Simulated(simulation, index) = &task.work {
                let number = state.tick;
                let seconds = 1.0 / self.tick_rate;
                // What it changes is taken out, so that it can be shown the rest of the state.
                let mut commands = std::mem::take(&mut state.pending);
                let mut own = state.simulations[*index].take();
                let foresight = Foresight { stage: self, state, task: turn, solids, previous };
                let now = Moment { foresight: task.access.foresees.then_some(foresight), ..now };
                let mut tick = Tick { now, number, seconds, signals, solids, previous, commands: &mut commands };
                let outcome = match &mut own {
                    Some(held) => simulation.step(&mut **held, &mut tick, pose),
                    unstarted => simulation.start(&now, pose).map(|held| *unstarted = Some(held)),
                };
                state.pending = commands;
                state.simulations[*index] = own;
                outcome.map_err(|fault| task.origin.locate(fault))?;
            }
            self.apply(task, state, &now, pose)?;
        }
        Ok(())
    }

    pub(super) fn return_to_rest(&self, pose: &mut Pose) {
        self.schedule.written.iter().for_each(|&node| pose.locals[node] = self.rest.locals[node]);
        pose.weights.copy_from_slice(&self.rest.weights);
    }

    /// The wanted solids of every simulation that has started.
    fn publish(&self, state: &State, signals: &[Signal]) -> Vec<Published> {
        let mut solids = Vec::new();
        for task in self.schedule.tasks.iter().filter(|_| !self.wanted.0.is_empty()) {
            if let Work::Simulated(simulation, index) = &task.work
                && let Some(held) = &state.simulations[*index]
            {
                simulation.publish(&**held, &self.wanted, signals, &mut solids);
            }
        }
        solids
    }

    /// Brings the world transforms that a task reads up to date.
    pub(super) fn refresh(&self, task: &Task, state: &State, now: &Moment<'_>, pose: &mut Pose) {
        // A lagged simulation poses its nodes only for this, since it has yet to read their animation as its target.
        let mut animated = Vec::new();
        for lagged in &task.lagged {
            if let Some(held) = &state.simulations[lagged.state] {
                let before: Vec<Local> = lagged.written.iter().map(|&(node, _)| pose.locals[node]).collect();
                lagged.simulation.apply(&**held, now, pose);
                for (&(node, is_seen), local) in lagged.written.iter().zip(before) {
                    match is_seen {
                        true => animated.push((node, local)),
                        false => pose.locals[node] = local,
                    }
                }
            }
        }
        for &node in &task.refresh {
            self.hierarchy.update_range(pose, node as usize..node as usize + 1);
        }
        for (node, local) in animated {
            pose.locals[node] = local;
        }
    }

    pub(super) fn apply(
        &self,
        task: &Task,
        state: &State,
        now: &Moment<'_>,
        pose: &mut Pose,
    ) -> Result<(), Diagnostic> {
        match &task.work {
            Work::Pure(operator) => operator.apply(now, pose).map_err(|fault| task.origin.locate(fault))?,
            Work::Simulated(simulation, index) => simulation.apply(state.of(*index), now, pose),
        }
        match task.access.writes.iter().find(|&&(node, _)| !is_finite(&pose.locals[node])) {
            None => Ok(()),
            Some(&(node, _)) => {
                let label = &task.access.label;
                let path = self.path(node);
                let time = now.time;
                let message = format!("{label} gives \"{path}\" a value that is not a finite number at {time:.3} s");
                Err(task.origin.error(message).with_help("look for a division by 0, or the root of a negative number"))
            }
        }
    }
}

fn is_finite(local: &Local) -> bool {
    match local {
        Local::Trs(trs) => trs.translation.is_finite() && trs.rotation.is_finite() && trs.scale.is_finite(),
        Local::Matrix(matrix) => matrix.is_finite(),
    }
}
