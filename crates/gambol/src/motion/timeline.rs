//! The Rust builders for a scene's length, rates, variables and camera cuts.

use gambol_scene::Diagnostic;
use gambol_scene::expr::Type;

use super::Keys;
use crate::stage::range::within;
use crate::stage::{Cut, Keyed, MAX_FPS, MAX_SECONDS, MAX_TICK_RATE, Variable, check_name};
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// A scene's length, rates and seed. What is not given stays as it was.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Timeline {
    seconds: Option<f64>,
    fps: Option<f64>,
    ticks: Option<f64>,
    seed: Option<u64>,
}

impl Timeline {
    /// One that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The length. By default a scene lasts until its last key, and at least 5 s if some motion has no end.
    pub fn seconds(self, seconds: f64) -> Self {
        Self { seconds: Some(seconds), ..self }
    }

    /// Frames a second, for rendering and baking.
    pub fn fps(self, fps: f64) -> Self {
        Self { fps: Some(fps), ..self }
    }

    /// Simulation steps a second; 60 by default.
    pub fn ticks(self, ticks: f64) -> Self {
        Self { ticks: Some(ticks), ..self }
    }

    /// Seeds simulations, and `random` and `noise` in the formulas that are added afterwards.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }
}

pub(super) fn checked_time(seconds: f64) -> Result<f64> {
    Ok(within("a time in seconds", seconds, 0.0, MAX_SECONDS)?)
}

impl Scene {
    /// Sets the length, rates and seed. An error changes nothing.
    pub fn set_timeline(&mut self, timeline: Timeline) -> Result<()> {
        let seconds = timeline.seconds.map(checked_time).transpose()?;
        let fps = timeline.fps.map(|fps| within("fps", fps, 0.001, MAX_FPS)).transpose()?;
        let ticks = timeline.ticks.map(|ticks| within("ticks", ticks, 1.0, MAX_TICK_RATE)).transpose()?;
        let script = &mut self.script;
        script.seconds = seconds.or(script.seconds);
        script.fps = fps.or(script.fps);
        script.ticks = ticks.or(script.ticks);
        script.seed = timeline.seed.unwrap_or(script.seed);
        Ok(())
    }

    /// Adds a number that formulas can read, and that [`Player::set_variable`](crate::Player::set_variable) can change.
    pub fn add_variable(&mut self, name: &str, value: f64) -> Result<()> {
        self.declare(name, value, None)
    }

    /// Sets the range that is offered for a variable, such as the ends of its slider.
    pub fn set_variable_range(&mut self, name: &str, min: f64, max: f64) -> Result<()> {
        let unknown = || Diagnostic::error(format!("there is no variable \"{name}\""));
        let variable = self.script.variables.iter_mut().find(|it| it.name == name).ok_or_else(unknown)?;
        within("the width of a range", max - min, 0.0, f32::MAX.into())?;
        within(name, variable.initial, min, max)?;
        variable.range = Some([min, max]);
        Ok(())
    }

    /// Adds a number that formulas can read, and that follows keys.
    pub fn add_keyed_variable(&mut self, name: &str, keys: &Keys<f64>) -> Result<()> {
        let keys = keys.compile(|&value| value)?;
        self.declare(name, keys.sample(0.0), Some(keys))
    }

    /// Looks through a camera from a time on. Before the first cut, the scene's first camera is used.
    pub fn cut(&mut self, camera: NodeId, time: f64) -> Result<()> {
        let camera = self.resolve(camera)?;
        let time = checked_time(time)?;
        if self.content.graph[camera].camera.is_none() {
            return Err(Diagnostic::error(format!("\"{}\" is not a camera", self.content.graph[camera].name)).into());
        }
        self.script.cuts.push(Cut { time, camera: camera.into(), origin: Origin::default() });
        Ok(())
    }

    fn declare(&mut self, name: &str, initial: f64, keys: Option<Keyed<f64>>) -> Result<()> {
        check_name(name, &Origin::default())?;
        if self.script.slot(name).is_some() {
            return Err(Diagnostic::error(format!("there is already a variable \"{name}\"")).into());
        }
        if !initial.is_finite() {
            return Err(Diagnostic::error(format!("\"{name}\" cannot be {initial}")).into());
        }
        let name = name.to_owned();
        let origin = Origin::default();
        self.script.variables.push(Variable { name, kind: Type::Number, initial, range: None, keys, origin });
        Ok(())
    }
}
