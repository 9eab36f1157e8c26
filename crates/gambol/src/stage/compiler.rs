//! Turns a scene's recipes into operators and simulations.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gambol_scene::expr::{Expr, Scope, hash};
use gambol_scene::{BoundClip, Diagnostic, Graph, Hierarchy, Pose};

use super::operator::AnySimulation;
use super::{Access, Channels, Command, Moment, NodeRef, Operator, Role, Scene, Simulation, TIME};
use crate::paths::Paths;
use crate::syntax::Origin;

#[derive(Clone)]
pub(super) enum Work {
    Pure(Arc<dyn Operator>),
    /// With the index of its state.
    Simulated(Arc<dyn AnySimulation>, usize),
}

/// One operator or simulation of a stage.
#[derive(Clone)]
pub(super) struct Task {
    pub(super) work: Work,
    pub(super) access: Access,
    pub(super) origin: Origin,
    /// The moving nodes whose world transforms it needs, parents first.
    pub(super) refresh: Vec<u32>,
    /// The simulations that it reads but that need it in turn. It sees them as they stood at the tick before.
    pub(super) lagged: Vec<Lagged>,
    /// Whether it is a simulation, or one depends on it.
    pub(super) runs_each_tick: bool,
    /// Whether a simulation that looks ahead depends on it.
    pub(super) is_foreseen: bool,
}

/// A simulation as a task sees it before its turn.
#[derive(Clone)]
pub(super) struct Lagged {
    pub(super) simulation: Arc<dyn AnySimulation>,
    /// The index of its state.
    pub(super) state: usize,
    /// The nodes that it poses, each with whether the task sees that. Otherwise it sees their animation.
    pub(super) written: Vec<(usize, bool)>,
}

/// What a [`Recipe`](super::Recipe) sees of the scene, and where it puts its work.
pub(crate) struct Compiler<'a> {
    pub(crate) scene: &'a Scene,
    pub(crate) graph: &'a Graph,
    pub(crate) hierarchy: &'a Hierarchy,
    pub(crate) rest: &'a Pose,
    /// The length of a tick.
    pub(crate) tick_seconds: f64,
    /// Where the recipe being compiled was written. Its errors, now and while playing, point there.
    pub(crate) origin: Origin,
    /// Warnings and notes for the user.
    pub(crate) messages: Vec<Diagnostic>,
    pub(super) paths: &'a std::sync::OnceLock<Paths>,
    pub(super) tasks: Vec<Task>,
    pub(super) simulations: usize,
    pub(super) hidden: Vec<bool>,
    pub(super) keys: BTreeSet<String>,
    /// Set by a recipe that makes a node scenery.
    pub(crate) has_scenery: bool,
    /// The links of figures that take no notice of their nodes' animation.
    pub(crate) always_simulated: Vec<usize>,
    pub(super) end: Option<f64>,
    pub(super) endless: bool,
    pub(super) totals: RefCell<BTreeMap<&'static str, f64>>,
    /// Every command that an event of the scene can give.
    pub(super) commands: RefCell<Vec<Command>>,
}

impl Compiler<'_> {
    /// Adds to how many of something the whole scene has, and refuses a total past the limit.
    pub(crate) fn tally(&self, what: &'static str, amount: f64, limit: usize) -> Result<(), Diagnostic> {
        let total = *self.totals.borrow_mut().entry(what).and_modify(|total| *total += amount).or_insert(amount);
        if total > limit as f64 {
            return Err(Diagnostic::error(format!(
                "the scene would have {total:.0} {what}, over the limit of {limit}"
            )));
        }
        Ok(())
    }

    /// The index of a node, given a `NodeId` or a `&NodeRef`.
    pub(crate) fn index(&self, node: impl Into<NodeRef>) -> Result<usize, Diagnostic> {
        let index = node.into().get().and_then(|id| self.hierarchy.index_of(id));
        index.ok_or_else(|| self.origin.error("a motion refers to a node that has been removed"))
    }

    /// `t` and the variables at the start.
    pub(crate) fn first_inputs(&self) -> Vec<f64> {
        let first =
            |variable: &super::Variable| variable.keys.as_ref().map_or(variable.initial, |keys| keys.sample(0.0));
        [0.0].into_iter().chain(self.scene.script.variables.iter().map(first)).collect()
    }

    pub(crate) fn path(&self, node: usize) -> String {
        self.paths.get_or_init(|| Paths::new(self.graph)).path(self.graph, self.hierarchy.ids()[node])
    }

    /// A seed made from the scene's and the node's path, so that editing elsewhere does not change it.
    pub(crate) fn seed(&self, node: usize) -> u32 {
        self.path(node).bytes().map(u32::from).fold(self.scene.script.seed(), hash)
    }

    pub(crate) fn operator(&mut self, access: Access, operator: impl Operator) {
        self.push(access, Work::Pure(Arc::new(operator)));
    }

    pub(crate) fn simulation(&mut self, access: Access, simulation: impl Simulation) {
        self.push(access, Work::Simulated(Arc::new(simulation), self.simulations));
        self.simulations += 1;
        self.endless = true;
    }

    /// Leaves the models and lights of a node and all below it out of frames, as for a population's prototype.
    pub(crate) fn hide(&mut self, node: usize) {
        self.hidden[self.hierarchy.subtree(node)].fill(true);
    }

    /// Declares a keyboard key that some simulation listens for, so that it may be pressed and replayed.
    pub(crate) fn answers_to(&mut self, key: &str) {
        self.keys.insert(key.to_owned());
    }

    /// The motion ends at a time. Without a timeline, the scene lasts until the latest such time.
    pub(crate) fn lasts_until(&mut self, seconds: f64) {
        self.end = Some(self.end.map_or(seconds, |end| end.max(seconds)));
    }

    /// Notes that an expression is played, which makes the scene endless if it reads `t`.
    pub(crate) fn plays(&mut self, expr: &Expr) {
        self.endless |= expr.reads(TIME);
    }

    /// The nodes that the tasks so far turn in some role.
    pub(crate) fn turned_by(&self, role: Role) -> impl Iterator<Item = usize> + '_ {
        let writes =
            self.tasks.iter().filter(move |task| task.access.role == role).flat_map(|task| &task.access.writes);
        writes.filter(|write| write.1.meets(Channels::ROTATION)).map(|write| write.0)
    }

    /// The nodes that the tasks so far move or turn, other than by physics.
    pub(crate) fn animated(&self) -> impl Iterator<Item = usize> + '_ {
        let tasks = self.tasks.iter().filter(|task| task.access.role < Role::Physics);
        let writes = tasks.flat_map(|task| &task.access.writes);
        writes.filter(|write| write.1.meets(Channels::TRANSFORM)).map(|write| write.0)
    }

    /// The nodes that the cumulative modifiers so far move.
    pub(crate) fn offset_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.tasks.iter().filter(|task| task.access.is_cumulative).flat_map(|task| &task.access.writes).map(|it| it.0)
    }

    /// Whether any task so far is physical.
    pub(crate) fn has_physics(&self) -> bool {
        self.tasks.iter().any(|task| task.access.role >= Role::Physics)
    }

    /// Notes a command that may be given while the scene plays.
    pub(crate) fn may_send(&self, command: Command) {
        self.commands.borrow_mut().push(command);
    }

    /// Those noted so far.
    pub(crate) fn commands(&self) -> Vec<Command> {
        self.commands.borrow().clone()
    }

    /// Warns at the place where something was written.
    pub(crate) fn warn(&mut self, origin: &Origin, cause: impl Into<String>, help: impl Into<String>) {
        // A line in a loop is compiled many times, and its warning is wanted once.
        let warning = origin.locate(Diagnostic::warning(cause.into()).with_help(help.into()));
        if !self.messages.contains(&warning) {
            self.messages.push(warning);
        }
    }

    /// The motion has no end of its own.
    pub(crate) fn never_ends(&mut self) {
        self.endless = true;
    }

    fn push(&mut self, access: Access, work: Work) {
        let runs_each_tick = matches!(work, Work::Simulated(..));
        self.tasks.push(Task {
            work,
            access,
            origin: self.origin.clone(),
            refresh: Vec::new(),
            lagged: Vec::new(),
            runs_each_tick,
            is_foreseen: false,
        });
    }

    /// Adds the scene's chosen clip, its joints and its recipes, and gathers every fault.
    pub(super) fn run(&mut self) -> Vec<Diagnostic> {
        let scene = self.scene;
        let graph = self.graph;
        if let Some(clip) = scene.content.clips.get(scene.chosen_clip.unwrap_or(0)) {
            let bound = self.hierarchy.bind(clip);
            self.lasts_until(clip.duration);
            self.operator(Access::of_clip(format!("clip \"{}\"", clip.name), &bound), WholeClip(bound));
        }
        for keys in scene.script.variables.iter().filter_map(|variable| variable.keys.as_ref()) {
            self.lasts_until(keys.end());
        }
        for (&node, joint) in &scene.script.joints {
            joint.compile(node, self);
        }
        let living = scene.script.entries.iter().filter(|entry| entry.owner.is_none_or(|id| graph.contains(id)));
        let recast = scene.chosen_statement().and_then(|chosen| chosen.character);
        let living = living.filter(|entry| recast.is_none() || entry.owner != recast || !entry.recipe.plays_clips());
        let in_pass = |is_last: bool| living.clone().filter(move |entry| entry.recipe.needs_commands() == is_last);
        let faults = in_pass(false).chain(in_pass(true)).filter_map(|entry| {
            self.origin = entry.origin.clone();
            entry.recipe.compile(self).err().map(|fault| self.origin.locate(fault))
        });
        let mut faults: Vec<Diagnostic> = faults.collect();
        for entry in living.filter(|_| faults.is_empty()) {
            self.origin = entry.origin.clone();
            entry.recipe.review(self);
        }
        if let Some(implied) = scene.script.implied.as_ref().filter(|_| !self.tasks.is_empty()) {
            let endless = self.endless;
            self.origin = Origin::default();
            faults.extend(implied.compile(self).err());
            self.endless = endless;
        }
        faults
    }
}

impl Access {
    /// The source of every channel that a clip animates.
    pub(crate) fn of_clip(label: String, clip: &BoundClip) -> Self {
        let start = Self::new(Role::Source, label);
        clip.channels().fold(start, |access, (node, channel)| access.writes([node], channel.into()))
    }
}

struct WholeClip(BoundClip);

impl Operator for WholeClip {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        self.0.sample(now.time, pose);
        Ok(())
    }
}
