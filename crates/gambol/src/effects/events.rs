//! Keys, times and conditions that set variables and fire actions.
//!
//! Actions become [`Command`]s, which take effect on the tick after they are fired. A timed event
//! therefore fires one tick early, and lands on its time.

use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use super::flock::{FlockRecipe, SCATTER};
use super::particles::{BURST, ParticleRecipe};
use super::settings::{Formula, Target, not_negative, positive, within};
use crate::stage::{Access, Command, Compiler, Moment, Origin, Recipe, Role, Signal, Simulation, Tick, Variable};
use crate::{NodeId, Player, Scene, Stage};

/// Starts the name of the signal that a key sends.
const KEY_PREFIX: &str = "key ";

/// When something is to happen.
#[derive(Clone, Debug)]
pub struct Trigger(pub(crate) Cause<Formula>);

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
        Self(Cause::Condition(Formula::Text(condition.to_owned())))
    }
}

/// Something that an event does.
#[derive(Clone, Debug)]
pub struct Action {
    pub(crate) deed: Deed,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Deed {
    Set(String, Formula),
    Scatter(Target, f32),
    Burst(Target, u32),
    Press(String),
    Physics(Target, crate::physics::order::Order),
    Reset,
}

impl Action {
    fn of(deed: Deed) -> Self {
        Self { deed, origin: Origin::default() }
    }

    /// Sets a variable to a number, or to an expression of `t` and the variables as they were.
    pub fn set(variable: &str, value: impl Into<crate::Formula>) -> Self {
        Self::of(Deed::Set(variable.to_owned(), Formula::Text(value.into().text())))
    }

    /// Makes the flock at a node run outwards for so many seconds.
    pub fn scatter(flock: NodeId, seconds: f32) -> Self {
        Self::of(Deed::Scatter(Target::Id(flock), seconds))
    }

    /// Makes the emitter at a node give birth to so many particles.
    pub fn burst(emitter: NodeId, count: u32) -> Self {
        Self::of(Deed::Burst(Target::Id(emitter), count))
    }

    /// Does what pressing a key does.
    pub fn press(key: &str) -> Self {
        Self::of(Deed::Press(key_name(key)))
    }

    /// Starts every simulation and variable afresh. Time goes on.
    pub fn reset() -> Self {
        Self::of(Deed::Reset)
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
        actions.iter().map(effect).collect::<Result<_, _>>().map(Self)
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
}

impl Action {
    fn compile(&self, compiler: &Compiler<'_>) -> Result<Effect, Diagnostic> {
        let script = &compiler.scene.script;
        let order = |name: &str, target: &Target, holders: Vec<gambol_scene::NodeId>, what: &str, value: f32| {
            let node = target.index(compiler)?;
            if !holders.contains(&compiler.hierarchy.ids()[node]) {
                return Err(Diagnostic::error(format!("\"{}\" is not {what}", compiler.path(node))));
            }
            Ok(Command::Signal(Signal { name: name.into(), nodes: vec![node], values: vec![value.into()] }))
        };
        Ok(Effect::Fixed(match &self.deed {
            Deed::Set(name, value) => {
                let slot = settable(&script.variables, name)?;
                let value = value.resolve(compiler, script.variables[slot - 1].kind)?;
                return Ok(Effect::Set(slot, value, self.origin.clone()));
            }
            Deed::Scatter(flock, seconds) => {
                let flocks = script.recipes::<FlockRecipe>().map(|recipe| recipe.node).collect();
                order(SCATTER, flock, flocks, "a flock", positive("seconds", *seconds)?)?
            }
            Deed::Burst(emitter, count) => {
                let emitters = script.recipes::<ParticleRecipe>().map(|recipe| recipe.node).collect();
                let count = within("the count", *count as f32, 0.0, gambol_motion::particles::MAX_PARTICLES as f32)?;
                order(BURST, emitter, emitters, "an emitter of particles", count)?
            }
            Deed::Press(key) => {
                let keys = script.recipes::<EventRecipe>().filter_map(|event| event.trigger.0.key());
                press(keys.collect(), key)?
            }
            Deed::Physics(target, order) => Command::Signal(order.signal(target, compiler)?),
            Deed::Reset => Command::Reset,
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
            Cause::Key(key) => Cause::Key(key.clone()),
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
            Cause::Key(key) => tick.signals.iter().filter(|signal| key_of(signal) == Some(key)).count(),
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

impl Stage {
    /// The keys that the scene answers to, in lower case and in order.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<&str> = self.simulators::<Event>().filter_map(|event| event.cause.key()).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl Player<'_> {
    /// Presses one of [`Stage::keys`] on the next tick. The press is logged, so seeking back and playing repeats it.
    pub fn press(&mut self, key: &str) -> crate::Result<()> {
        self.send(key_signal(self.stage, key)?);
        Ok(())
    }
}

fn key_name(key: &str) -> String {
    if key == " " { "space".to_owned() } else { key.to_lowercase() }
}

pub(crate) fn key_signal(stage: &Stage, key: &str) -> Result<Command, Diagnostic> {
    press(stage.keys(), &key_name(key))
}

fn press(known: Vec<&str>, key: &str) -> Result<Command, Diagnostic> {
    if !known.contains(&key) {
        let help = if known.is_empty() { "it has none".to_owned() } else { format!("it has {}", known.join(", ")) };
        return Err(Diagnostic::error(format!("the scene has no event for the key \"{key}\"")).with_help(help));
    }
    Ok(Command::Signal(Signal { name: format!("{KEY_PREFIX}{key}").into(), nodes: Vec::new(), values: Vec::new() }))
}

/// The key whose press a signal is, if any.
pub(super) fn key_of(signal: &Signal) -> Option<&str> {
    signal.name.strip_prefix(KEY_PREFIX)
}

/// The input slot of a variable that has no keys.
pub(crate) fn settable(variables: &[Variable], name: &str) -> Result<usize, Diagnostic> {
    let free = || variables.iter().zip(1..).filter(|(variable, _)| variable.keys.is_none());
    free().find(|(variable, _)| variable.name == name).map(|(_, slot)| slot).ok_or_else(|| {
        Diagnostic::error(format!("there is no variable \"{name}\" that can be set"))
            .with_help("declare it with var, not with let")
            .suggesting(name, free().map(|(variable, _)| variable.name.as_str()))
    })
}
