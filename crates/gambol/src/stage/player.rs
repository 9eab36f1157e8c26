//! One moment of a stage: seeking to it, acting on it, and drawing it.

use std::any::Any;
use std::fmt;

use gambol_render::{Draw, Frame, PlacedLight, View};
use gambol_scene::deform::extend_palette;
use gambol_scene::{Diagnostic, Pose};

use super::checkpoints::Checkpoints;
use super::compiler::Work;
use super::operator::state_of;
use super::state::State;
use super::{Command, Moment, Shown, Simulation, Stage};
use crate::{Message, Result};

/// The furthest that a simulation is stepped: over three days at the default rate.
const MAX_TICKS: u64 = 1 << 24;

/// One moment of a [`Stage`].
#[derive(Clone)]
pub struct Player<'a> {
    pub(crate) stage: &'a Stage,
    pub(crate) pose: Pose,
    pub(crate) shown: Shown,
    /// Live input, each with the tick that it takes effect on, in order.
    pub(crate) log: Vec<(u64, Command)>,
    inputs: Vec<f64>,
    blend: f32,
    state: State,
    checkpoints: Checkpoints,
    previous: Pose,
    camera: Option<usize>,
}

impl fmt::Debug for Player<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Player").field("time", &self.time()).finish_non_exhaustive()
    }
}

impl Stage {
    /// A player, standing at time 0.
    pub fn player(&self) -> Result<Player<'_>> {
        self.player_with(false)
    }

    /// With a GPU, emitters that have opted in leave their particles to it, and out of the player's frames.
    pub(crate) fn player_with(&self, has_gpu: bool) -> Result<Player<'_>> {
        let mut pose = self.rest.clone();
        let state = self.start(&mut pose, has_gpu)?;
        let mut player = Player {
            stage: self,
            pose,
            shown: Shown::default(),
            log: self.replayed.clone(),
            inputs: Vec::new(),
            blend: 1.0,
            checkpoints: Checkpoints::new(state.clone(), self.tick_rate as u64),
            state,
            previous: Pose::default(),
            camera: self.camera,
        };
        player.seek(0.0)?;
        Ok(player)
    }
}

impl Player<'_> {
    /// Seconds from the start.
    pub fn time(&self) -> f64 {
        self.moment().time
    }

    /// Goes to a time in seconds. The result does not depend on where the player was before.
    pub fn seek(&mut self, time: f64) -> Result<()> {
        if !time.is_finite() {
            return Err(Diagnostic::error(format!("{time} is not a time")).into());
        }
        self.stage.stop.check()?;
        let (tick, blend) = self.tick_at(time);
        if self.stage.simulations > 0 || !self.log.is_empty() {
            self.advance_to(tick)?;
        }
        self.inputs = self.stage.inputs_at(&self.state, time, blend, std::mem::take(&mut self.inputs));
        self.blend = blend;
        Ok(self.evaluate()?)
    }

    /// For a stage with no simulations: goes to a time with some input slots overridden, and logs nothing.
    pub(crate) fn show_at(
        &mut self,
        time: f64,
        overrides: impl Iterator<Item = (usize, f64)>,
    ) -> std::result::Result<(), Diagnostic> {
        self.inputs = self.stage.inputs_at(&self.state, time, 1.0, std::mem::take(&mut self.inputs));
        overrides.for_each(|(slot, value)| self.inputs[slot] = value);
        self.evaluate()
    }

    fn evaluate(&mut self) -> std::result::Result<(), Diagnostic> {
        let stage = self.stage;
        let now = stage.moment(&self.inputs, self.blend);
        stage.evaluate(&self.state, &now, &mut self.pose)?;
        self.shown.clear();
        for task in &stage.schedule.tasks {
            match &task.work {
                Work::Pure(operator) => {
                    operator.show(&now, &self.pose, &mut self.shown).map_err(|fault| task.origin.locate(fault))?;
                }
                Work::Simulated(simulation, index) => {
                    simulation.show(self.state.of(*index), &now, &self.pose, &mut self.shown);
                }
            }
        }
        self.shown.models.sort_by_key(|entry| entry.0);
        self.shown.lights.sort_by_key(|entry| entry.0);
        self.shown.cameras.sort_by_key(|entry| entry.0);
        Ok(())
    }

    /// Warnings and notes of what has happened up to now, such as a simulated character losing its animation.
    pub fn messages(&self) -> Vec<Message> {
        self.remarks().into_iter().map(Message).collect()
    }

    pub(crate) fn remarks(&self) -> Vec<Diagnostic> {
        let mut messages = Vec::new();
        for task in &self.stage.schedule.tasks {
            if let Work::Simulated(simulation, index) = &task.work {
                let own = simulation.messages(self.state.of(*index));
                messages.extend(own.into_iter().map(|message| task.origin.locate(message)));
            }
        }
        messages
    }

    /// The value of a variable now.
    pub fn variable(&self, name: &str) -> Option<f64> {
        self.stage.variables.iter().position(|variable| variable.name == name).map(|index| self.inputs[index + 1])
    }

    /// Sets a variable from the next tick on. The change is logged, so seeking back and playing repeats it.
    pub fn set_variable(&mut self, name: &str, value: f64) -> Result<()> {
        let slot = super::settable(&self.stage.variables, name)?;
        if !value.is_finite() {
            return Err(Diagnostic::error(format!("\"{name}\" cannot be set to {value}")).into());
        }
        self.send(Command::Set(slot, value));
        Ok(())
    }

    /// Presses one of [`Stage::keys`] on the next tick. The press is logged, so seeking back and playing repeats it.
    pub fn press(&mut self, key: &str) -> Result<()> {
        self.send(super::key_press(&self.stage.keys(), key)?);
        Ok(())
    }

    /// Looks through the camera at a path, or with `None` follows the scene's cuts.
    pub fn select_camera(&mut self, path: Option<&str>) -> Result<()> {
        let stage = self.stage;
        let graph = &self.stage.content.graph;
        let found = path.map(|path| super::find_camera(graph, stage.paths(), path)).transpose()?;
        self.camera = found.and_then(|id| stage.hierarchy.index_of(id));
        Ok(())
    }

    /// Logs live input for the next tick.
    pub(crate) fn send(&mut self, command: Command) {
        self.send_at(self.tick_at(self.time()).0 + 1, command);
    }

    /// Logs input for a tick from 1 on. It shows from the next seek.
    pub(crate) fn send_at(&mut self, tick: u64, command: Command) {
        let tick = tick.max(1);
        self.log.insert(self.log.partition_point(|entry| entry.0 <= tick), (tick, command));
        self.checkpoints.forget_after(tick - 1);
        if self.state.tick >= tick {
            self.state = self.checkpoints.latest(tick - 1).clone();
        }
    }

    /// What events and live input command for a tick from 1 on. The pose is not to be read until the next seek.
    pub(crate) fn commands_due(&mut self, tick: u64) -> std::result::Result<Vec<Command>, Diagnostic> {
        self.advance_to(tick - 1)?;
        Ok(self.state.pending.iter().cloned().chain(logged_for(&self.log, tick)).collect())
    }

    pub(crate) fn moment(&self) -> Moment<'_> {
        self.stage.moment(&self.inputs, self.blend)
    }

    /// The simulations of one type, with their states.
    pub(crate) fn simulations<S: Simulation>(&self) -> impl Iterator<Item = (&S, &S::State)> {
        self.stage.schedule.tasks.iter().filter_map(|task| {
            let Work::Simulated(simulation, index) = &task.work else { return None };
            Some(((&**simulation as &dyn Any).downcast_ref()?, state_of::<S>(self.state.of(*index))))
        })
    }

    /// Replaces a frame's contents with all that there is to draw now.
    pub(crate) fn fill(&self, frame: &mut Frame) {
        let Stage { content, hierarchy, .. } = self.stage;
        let shown = &self.shown;
        frame.clear();
        frame.environment = content.environment.clone();
        frame.weights.extend_from_slice(&self.pose.weights);
        for &index in &self.stage.drawn {
            let node = &content.graph[hierarchy.ids()[index]];
            let world = self.pose.worlds[index];
            if let Some(model) = stand_in(&shown.models, index).or(node.model.as_ref()) {
                let mut draw = Draw { weights: hierarchy.weights(index), ..Draw::rigid(model.clone(), world) };
                if let Some(skin) = &node.skin {
                    let start = frame.palettes.len();
                    extend_palette(&mut frame.palettes, skin, hierarchy, &self.pose);
                    draw.palette = start..frame.palettes.len();
                    draw.skinning = skin.method;
                }
                frame.draws.push(draw);
            }
        }
        for &index in &self.stage.lit {
            let node = &content.graph[hierarchy.ids()[index]];
            let world = self.pose.worlds[index];
            let light = stand_in(&shown.lights, index).or(node.light.as_deref());
            frame.lights.extend(light.map(|&light| PlacedLight { light, world_from_light: world }));
        }
        frame.view = self.view();
        let now = self.moment();
        for task in &self.stage.schedule.tasks {
            match &task.work {
                Work::Pure(operator) => operator.draw(&now, &self.pose, frame),
                Work::Simulated(simulation, index) => simulation.draw(self.state.of(*index), &now, &self.pose, frame),
            }
        }
    }

    /// The scene's own camera now, if it has one.
    pub(crate) fn view(&self) -> Option<View> {
        let cuts = &self.stage.cuts;
        let cut = cuts.get(cuts.partition_point(|cut| cut.0 <= self.time()).saturating_sub(1));
        let index = self.camera.or(cut.map(|cut| cut.1))?;
        let own = self.stage.content.graph[self.stage.hierarchy.ids()[index]].camera.as_deref();
        let camera = *stand_in(&self.shown.cameras, index).or(own)?;
        Some(View { camera, world_from_view: self.pose.worlds[index] })
    }

    /// The first tick that is not before a time, and the blend towards it.
    fn tick_at(&self, time: f64) -> (u64, f32) {
        let ticks = time.max(0.0) * self.stage.tick_rate;
        // A frame's time is rarely exact in binary, and must not miss its tick by rounding.
        if (ticks - ticks.round()).abs() < 1e-6 {
            return (ticks.round() as u64, 1.0);
        }
        (ticks.ceil() as u64, ticks.fract() as f32)
    }

    fn advance_to(&mut self, tick: u64) -> std::result::Result<(), Diagnostic> {
        if tick > MAX_TICKS {
            return Err(Diagnostic::error(format!("that time is past the limit of {MAX_TICKS} simulation ticks")));
        }
        let saved = self.checkpoints.latest(tick);
        if self.state.tick > tick || self.state.tick < saved.tick {
            self.state = saved.clone();
        }
        while self.state.tick < tick {
            self.stage.stop.check()?;
            let next = self.state.tick + 1;
            let logged = logged_for(&self.log, next);
            if let Err(fault) = self.stage.step(&mut self.state, logged, &mut self.pose, &mut self.previous) {
                // A step that fails leaves the state half done.
                self.state = self.checkpoints.latest(next - 1).clone();
                return Err(fault);
            }
            self.checkpoints.offer(&self.state, || self.stage.state_bytes(&self.state));
        }
        Ok(())
    }
}

impl Shown {
    fn clear(&mut self) {
        self.members.clear();
        self.models.clear();
        self.lights.clear();
        self.cameras.clear();
    }
}

fn logged_for(log: &[(u64, Command)], tick: u64) -> impl Iterator<Item = Command> {
    let later = log[log.partition_point(|entry| entry.0 < tick)..].iter();
    later.take_while(move |entry| entry.0 == tick).map(|entry| entry.1.clone())
}

/// The last entry for a node, in a list sorted by node.
fn stand_in<T>(entries: &[(usize, T)], node: usize) -> Option<&T> {
    let (found, value) = entries[..entries.partition_point(|entry| entry.0 <= node)].last()?;
    (*found == node).then_some(value)
}
