//! Keys, times and conditions that set variables and fire actions.
//!
//! Actions become [`Command`]s, which take effect on the tick after they are fired. A timed event
//! therefore fires one tick early, and lands on its time.

use std::fmt::Debug;
use std::sync::Arc;

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use crate::Scene;
use crate::stage::range::{not_negative, within};
use crate::stage::{
    Access, Command, Compiler, Expression, Moment, Recipe, Role, Signal, Simulation, Tick, key_name, key_press,
    settable,
};
use crate::syntax::Origin;

/// When something is to happen.
#[derive(Clone, Debug)]
pub struct Trigger(pub(crate) Cause<Expression>);

#[derive(Clone, Debug)]
pub(crate) enum Cause<Condition> {
    Key(String),
    /// A time, and the seconds until it comes again, which may be infinite.
    Time(f64, f64),
    Condition(Condition),
}

impl Trigger {
    /// When a key is pressed: a character such as `"r"`, or a name such as `"space"`. Case does not matter.
    pub fn key(key: &str) -> Self {
        Self(Cause::Key(key_name(key)))
    }

    /// At a time, and again every so many seconds if that is given.
    pub fn at(time: f64, every: Option<f64>) -> Self {
        Self(Cause::Time(time, every.unwrap_or(f64::INFINITY)))
    }

    /// Each time that a condition of `t` and the variables becomes true.
    pub fn when(condition: &str) -> Self {
        Self(Cause::Condition(Expression::Text(condition.to_owned())))
    }
}

/// Something that an event does.
#[derive(Clone, Debug)]
pub struct Action {
    pub(crate) kind: ActionKind,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum ActionKind {
    Set(String, Expression),
    Press(String),
    Reset,
    Feature(Arc<dyn FeatureAction>),
}

/// An action that a feature supplies, such as scattering a flock. Firing it sends that feature's simulation a signal.
pub(crate) trait FeatureAction: Debug + Send + Sync {
    /// Checks the action against the scene, and gives the signal to send.
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Signal, Diagnostic>;
}

impl<T: FeatureAction + 'static> From<T> for ActionKind {
    fn from(action: T) -> Self {
        Self::Feature(Arc::new(action))
    }
}

impl Action {
    pub(crate) fn of(kind: impl Into<ActionKind>) -> Self {
        Self { kind: kind.into(), origin: Origin::default() }
    }

    /// Sets a variable to a number, or to an expression of `t` and the variables as they were.
    pub fn set(variable: &str, value: impl Into<crate::Formula>) -> Self {
        Self::of(ActionKind::Set(variable.to_owned(), Expression::Text(value.into().text())))
    }

    /// Does what pressing a key does.
    pub fn press(key: &str) -> Self {
        Self::of(ActionKind::Press(key_name(key)))
    }

    /// Starts every simulation and variable afresh. Time goes on.
    pub fn reset() -> Self {
        Self::of(ActionKind::Reset)
    }
}

/// Compiled actions, which any simulation can fire.
#[derive(Clone, Debug, Default)]
pub(crate) struct Actions(Vec<Effect>);

#[derive(Clone, Debug)]
enum Effect {
    Set(usize, Expr, Origin),
    Fixed(Command),
}

impl Actions {
    pub(crate) fn compile(actions: &[Action], compiler: &Compiler<'_>) -> Result<Self, Diagnostic> {
        let effect = |action: &Action| action.compile(compiler).map_err(|fault| action.origin.locate(fault));
        let effects: Vec<Effect> = actions.iter().map(effect).collect::<Result<_, _>>()?;
        for effect in &effects {
            if let Effect::Fixed(command) = effect {
                compiler.may_send(command.clone());
            }
        }
        Ok(Self(effects))
    }

    pub(crate) fn fire(&self, tick: &mut Tick<'_>) -> Result<(), Diagnostic> {
        for effect in &self.0 {
            tick.commands.push(match effect {
                Effect::Fixed(command) => command.clone(),
                Effect::Set(slot, value, origin) => match value.eval(tick.now.inputs) {
                    value if value.is_finite() => Command::Set(*slot, value),
                    value => return Err(origin.error(format!("the value is {value} at {:.3} s", tick.now.time))),
                },
            });
        }
        Ok(())
    }

    /// As [`Actions::fire`], for a hit at a speed, which sets the loudness of any sound that it plays.
    pub(crate) fn fire_on_hit(&self, tick: &mut Tick<'_>, speed: f64) -> Result<(), Diagnostic> {
        let first = tick.commands.len();
        self.fire(tick)?;
        for command in &mut tick.commands[first..] {
            if let Command::Signal(Signal::Play { impact, .. }) = command {
                *impact = Some(speed);
            }
        }
        Ok(())
    }
}

impl Action {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Effect, Diagnostic> {
        let script = &compiler.scene.script;
        Ok(Effect::Fixed(match &self.kind {
            ActionKind::Set(name, value) => {
                let slot = settable(&script.variables, name)?;
                let value = value.resolve(compiler, script.variables[slot - 1].kind)?;
                return Ok(Effect::Set(slot, value, self.origin.clone()));
            }
            ActionKind::Press(key) => {
                let keys = script.recipes::<EventRecipe>().filter_map(|event| event.trigger.0.key());
                key_press(&keys.collect::<Vec<_>>(), key)?
            }
            ActionKind::Feature(action) => Command::Signal(action.compile(compiler)?),
            ActionKind::Reset => Command::Reset,
        }))
    }
}

impl<Condition> Cause<Condition> {
    fn key(&self) -> Option<&str> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct EventRecipe {
    pub(crate) trigger: Trigger,
    pub(crate) actions: Vec<Action>,
}

impl Recipe for EventRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let cause = match &self.trigger.0 {
            Cause::Key(key) if key.is_empty() || key.contains(char::is_whitespace) => {
                return Err(Diagnostic::error(format!("\"{key}\" is not the name of a key")));
            }
            Cause::Key(key) => {
                compiler.answers_to(key);
                Cause::Key(key.clone())
            }
            &Cause::Time(time, every) => {
                not_negative("the time", time as f32)?;
                within("every", every as f32, compiler.tick_seconds as f32, f32::INFINITY)?;
                compiler.lasts_until(time + 1.0);
                Cause::Time(time, every)
            }
            Cause::Condition(condition) => Cause::Condition(condition.resolve(compiler, Type::Condition)?),
        };
        let event = Event { cause, actions: Actions::compile(&self.actions, compiler)? };
        compiler.simulation(Access::new(Role::Source, "an event"), event);
        Ok(())
    }
}

struct Event {
    cause: Cause<Expr>,
    actions: Actions,
}

impl Simulation for Event {
    /// Whether its condition held at the last tick.
    type State = bool;

    fn start(&self, now: &Moment<'_>, _pose: &gambol_scene::Pose) -> Result<bool, Diagnostic> {
        Ok(matches!(&self.cause, Cause::Condition(condition) if condition.holds(now.inputs)))
    }

    fn step(&self, held: &mut bool, tick: &mut Tick<'_>, _pose: &gambol_scene::Pose) -> Result<(), Diagnostic> {
        let times = match &self.cause {
            Cause::Key(key) => {
                tick.signals.iter().filter(|signal| matches!(signal, Signal::Key(pressed) if pressed == key)).count()
            }
            &Cause::Time(time, every) => {
                let passed_by = |number: u64| {
                    let late = (number as f64 + 1e-6) * tick.seconds - time;
                    if late < 0.0 || number < 2 { 0 } else { (late / every) as usize + 1 }
                };
                passed_by(tick.number + 1) - passed_by(tick.number)
            }
            Cause::Condition(condition) => {
                let before = std::mem::replace(held, condition.holds(tick.now.inputs));
                usize::from(*held && !before)
            }
        };
        // Twice in one tick would do no more than once, and keys that press each other would multiply.
        if times > 0 { self.actions.fire(tick) } else { Ok(()) }
    }

    fn bytes(&self, _held: &bool) -> usize {
        1
    }
}

impl Scene {
    /// Does some actions whenever a trigger fires.
    pub fn on(&mut self, trigger: Trigger, actions: impl IntoIterator<Item = Action>) {
        self.script.add(None, Origin::default(), EventRecipe { trigger, actions: actions.into_iter().collect() });
    }
}
