//! The one simulation of all scripts: it keeps their state, calls them in turn, and reports their failures.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use gambol_scene::{Diagnostic, Pose};
use glam::Vec3A;

use super::placing::Placing;
use super::{Function, NodeScript, ScriptTick};
use crate::error::Optionally;
use crate::physics::{Handling, handling};
use crate::stage::{
    Access, Channels, Command, Compiler, Moment, Prelude, Recipe, Role, ScriptedPlace, Signal, Simulation, Tick,
};

/// Every script of a scene, in the order that they were added.
#[derive(Clone, Debug, Default)]
pub(super) struct ScriptsRecipe(pub(super) Vec<NodeScript>);

pub(super) struct Scripts {
    /// At least one.
    pub(super) list: Vec<Compiled>,
    /// For each node that some script may move, its index among the places.
    pub(super) slots: BTreeMap<usize, usize>,
    /// By node.
    pub(super) handling: Vec<Handling>,
    /// The nodes to which something adds a move of its own after the scripts' turn. A script reads where that has put
    /// them, so any move that it made would take the other twice.
    pub(super) offset: BTreeSet<usize>,
}

pub(super) struct Compiled {
    pub(super) node: usize,
    /// Its own node among them.
    pub(super) moves: BTreeSet<usize>,
    function: Arc<dyn Function>,
}

pub(super) struct State {
    functions: Vec<Box<dyn Function>>,
    places: Vec<ScriptedPlace>,
    /// Where every node was when the scripts last ran, for velocities. Empty until they have.
    positions: Vec<Vec3A>,
}

impl Clone for State {
    fn clone(&self) -> Self {
        let functions = self.functions.iter().map(|function| function.copy()).collect();
        Self { functions, places: self.places.clone(), positions: self.positions.clone() }
    }
}

impl Recipe for ScriptsRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let hierarchy = compiler.hierarchy;
        // A script lapses with its node. Another node that has gone is an error only if the script then uses it.
        let compile = |script: &NodeScript| {
            let node = hierarchy.index_of(script.node)?;
            let moves = script.moves.iter().filter_map(|&other| hierarchy.index_of(other)).chain([node]).collect();
            Some(Compiled { node, moves, function: script.function.clone() })
        };
        let list: Vec<Compiled> = self.0.iter().filter_map(compile).collect();
        if list.is_empty() {
            return Ok(());
        }
        let handling = handling(compiler);
        let movable = list.iter().flat_map(|script| &script.moves).filter(|&&node| !handling[node].is_always_simulated);
        let slots: BTreeMap<usize, usize> = movable.copied().collect::<BTreeSet<_>>().into_iter().zip(0..).collect();
        for (&node, &slot) in &slots {
            let access = Access::new(Role::Script, "a script").writes([node], Channels::TRANSFORM);
            compiler.simulation(access, Placing { node, slot });
        }
        let offset = compiler.offset_nodes().collect();
        compiler.simulation(Access::new(Role::Source, "a script").leads(), Scripts { list, slots, handling, offset });
        Ok(())
    }

    fn needs_commands(&self) -> bool {
        true
    }
}

impl Simulation for Scripts {
    type State = State;

    fn start(&self, _now: &Moment<'_>, _pose: &Pose) -> Result<State, Diagnostic> {
        Ok(State {
            functions: self.list.iter().map(|script| script.function.copy()).collect(),
            places: vec![ScriptedPlace::default(); self.slots.len()],
            positions: Vec::new(),
        })
    }

    fn lead(&self, state: &mut State, prelude: &Prelude<'_>) -> Result<Vec<Command>, Diagnostic> {
        let State { functions, places, positions } = state;
        let mut tick = ScriptTick::new(self, prelude, positions, places);
        for (script, function) in self.list.iter().zip(functions) {
            tick.script = script;
            // A panic may leave the state half changed, but the player goes back to a checkpoint after any failure.
            let called = catch_unwind(AssertUnwindSafe(|| function.call(&mut tick)));
            let outcome = called.unwrap_or_else(|panic| Err(panic_message(&*panic).into()));
            outcome.map_err(|cause| failure(&prelude.stage.path(script.node), tick.time(), &*cause))?;
        }
        let mut commands = tick.commands;
        commands.push(Command::Signal(Signal::Scripted(places.as_slice().into())));
        positions.clear();
        positions.extend(prelude.previous.worlds.iter().map(|world| world.translation));
        Ok(commands)
    }

    fn step(&self, _state: &mut State, _tick: &mut Tick<'_>, _pose: &Pose) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn bytes(&self, state: &State) -> usize {
        let captured: usize = state.functions.iter().map(|function| size_of_val(&**function)).sum();
        captured + size_of_val(&state.places[..]) + size_of_val(&state.positions[..])
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    text.map_or("it panicked".to_owned(), |text| format!("it panicked: {text}"))
}

/// The cause's first line joins the message, and any others, such as a traceback, are shown below it.
fn failure(path: &str, time: f64, cause: &(dyn Error + Send + Sync + 'static)) -> Diagnostic {
    let own = cause.downcast_ref::<crate::Error>().map(|error| &error.messages()[0]);
    let text = own.map_or_else(|| cause.to_string(), |message| message.text().to_owned());
    let mut lines = text.lines().map(str::to_owned);
    Diagnostic::error(format!("the script of \"{path}\" failed at {time:.3} s: {}", lines.next().unwrap_or_default()))
        .with_lines(lines.collect())
        .maybe_with_help(own.and_then(crate::Message::help))
}
