//! What moves a stage: pure operators, simulations with state, and what each says it reads and writes.

use std::any::Any;
use std::ops::{BitOr, Range};
use std::sync::Arc;

use gambol_render::Frame;
use gambol_scene::{Camera, Diagnostic, Hierarchy, Light, Local, Model, Pose};
use glam::Affine3A;

use super::{Command, Foresight, Prelude, Published, Signal, SolidKind, Wanted};

/// A set of one node's channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Channels(u8);

impl Channels {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const TRANSLATION: Self = Self(1);
    pub(crate) const ROTATION: Self = Self(2);
    pub(crate) const SCALE: Self = Self(4);
    pub(crate) const WEIGHTS: Self = Self(8);
    pub(crate) const PLACEMENT: Self = Self(3);
    pub(crate) const TRANSFORM: Self = Self(7);

    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Those in both sets, in words.
    pub(super) fn shared_with(self, other: Self) -> String {
        let named = ["translation", "rotation", "scale", "morph weights"].into_iter().enumerate();
        let shared = named.filter(|(bit, _)| (self.0 & other.0) >> bit & 1 == 1);
        let names: Vec<_> = shared.map(|(_, name)| name).collect();
        names.join(" and ").replacen(" and ", ", ", names.len().saturating_sub(2))
    }
}

impl BitOr for Channels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl From<gambol_scene::Channel> for Channels {
    fn from(channel: gambol_scene::Channel) -> Self {
        Self(1 << channel as u8)
    }
}

/// When a writer has its turn on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// First. A channel has at most one source.
    Source,
    /// Next: the place that scripts give it, in place of any channel of that.
    Script,
    /// Next, in written order: each adjusts what came before.
    Modifier,
    /// Then: it takes the pose so far as its target. A channel has at most one.
    Physics,
    /// Last: it swings about the pose so far, as hair does on a ragdoll. A channel has at most one.
    Secondary,
}

/// What an operator or simulation touches. Nodes are indices into the [`Hierarchy`].
#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// For messages, such as `look-at` or `flock "birds"`.
    pub(super) label: String,
    pub(super) role: Role,
    pub(super) writes: Vec<(usize, Channels)>,
    /// Each node, and which of its own channels matter.
    pub(super) reads: Vec<(usize, Channels)>,
    pub(super) reads_previous: bool,
    pub(super) is_early: bool,
    pub(super) foresees: bool,
    pub(super) leads: bool,
    pub(super) is_cumulative: bool,
    pub(super) solids: Vec<(SolidKind, Range<usize>)>,
}

impl Access {
    pub(crate) fn new(role: Role, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            role,
            writes: Vec::new(),
            reads: Vec::new(),
            reads_previous: false,
            is_early: false,
            foresees: false,
            leads: false,
            is_cumulative: false,
            solids: Vec::new(),
        }
    }

    /// It sets these channels of these nodes' locals. They start each evaluation at rest.
    pub(crate) fn writes(mut self, nodes: impl IntoIterator<Item = usize>, channels: Channels) -> Self {
        self.writes.extend(nodes.into_iter().map(|node| (node, channels)));
        self
    }

    /// It needs `pose.worlds` of these nodes and their ancestors, and runs after whatever moves them.
    /// At and below the nodes that it writes, it sees only the writers whose turn comes before its own.
    pub(crate) fn reads(mut self, nodes: impl IntoIterator<Item = usize>) -> Self {
        self.reads.extend(nodes.into_iter().map(|node| (node, Channels::TRANSFORM | Channels::WEIGHTS)));
        self
    }

    /// As [`Access::reads`], for positions alone, so that two nodes may look at each other.
    pub(crate) fn reads_positions(mut self, nodes: impl IntoIterator<Item = usize>) -> Self {
        self.reads.extend(nodes.into_iter().map(|node| (node, Channels::TRANSLATION)));
        self
    }

    /// The simulation meets the solids of a kind among some nodes, in [`Tick::solids`]. This orders nothing.
    pub(crate) fn reads_solids(mut self, kind: SolidKind, nodes: Range<usize>) -> Self {
        self.solids.push((kind, nodes));
        self
    }

    /// It runs as soon as all that it reads has run, so that those it pushes feel that within the same tick.
    pub(crate) fn early(mut self) -> Self {
        self.is_early = true;
        self
    }

    /// The modifier adds its own move to the pose so far, so that a pose which has been through it must not go through again.
    pub(crate) fn cumulative(mut self) -> Self {
        self.is_cumulative = true;
        self
    }

    /// The simulation looks ahead at what it reads, with [`Moment::foresight`].
    pub(crate) fn foresees(mut self) -> Self {
        self.foresees = true;
        self
    }

    /// The simulation acts before each tick, in [`Simulation::lead`].
    pub(crate) fn leads(mut self) -> Self {
        self.leads = true;
        self.reads_previous_tick()
    }

    /// The simulation uses [`Tick::previous`], which orders nothing and so makes no cycle.
    pub(crate) fn reads_previous_tick(mut self) -> Self {
        self.reads_previous = true;
        self
    }
}

/// The instant being evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub(crate) time: f64,
    /// `t` and then the variables: the inputs of every expression.
    pub(crate) inputs: &'a [f64],
    /// Simulations stand at the first tick that is not before `time`. This is how far `time` has
    /// come from the tick before that one: over 0, and exactly 1 on a tick.
    pub(crate) blend: f32,
    pub(crate) hierarchy: &'a Hierarchy,
    /// The node of each of a frame's first draws, in rising order.
    pub(crate) drawn: &'a [usize],
    /// While simulations start and step: whether a GPU will carry out those that are only for display.
    pub(crate) has_gpu: bool,
    /// While a simulation whose access [foresees](Access::foresees) starts and steps.
    pub(crate) foresight: Option<Foresight<'a>>,
}

impl Moment<'_> {
    /// Where in [`Frame::draws`] the models of a range of nodes are.
    pub(crate) fn draws(&self, nodes: Range<usize>) -> Range<usize> {
        let place = |node| self.drawn.partition_point(|&drawn| drawn < node);
        place(nodes.start)..place(nodes.end)
    }

    /// The world transform of a node's parent, from the locals as they stand. It needs no declared read.
    pub(crate) fn parent_world(&self, pose: &Pose, node: usize) -> Affine3A {
        let above = std::iter::successors(self.hierarchy.parent(node), |&node| self.hierarchy.parent(node));
        above.fold(Affine3A::IDENTITY, |below, node| pose.locals[node].matrix() * below)
    }

    /// Sets a node's local so that it lands at a place in the world. Set parents before their children.
    pub(crate) fn set_world(&self, pose: &mut Pose, node: usize, world: Affine3A) {
        pose.locals[node] = Local::from_matrix(self.parent_world(pose, node).inverse() * world);
        pose.worlds[node] = world;
    }
}

/// One member of a population.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// The population's node.
    pub(crate) node: usize,
    /// Which member it is; the same from frame to frame.
    pub(crate) index: u32,
    pub(crate) world: Affine3A,
}

/// What a moment holds besides its pose. It is drawn, and baked or reported.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shown {
    pub(crate) members: Vec<Member>,
    /// Each stands in for a node's own, which it must have, in the node's space: cloth, or a shape whose size varies.
    pub(crate) models: Vec<(usize, Arc<Model>)>,
    pub(crate) lights: Vec<(usize, Light)>,
    pub(crate) cameras: Vec<(usize, Camera)>,
}

/// A pure function of time and the pose so far.
pub(crate) trait Operator: Any + Send + Sync {
    /// Changes `pose.locals` and `pose.weights`. It may use `pose.worlds` at and below the nodes
    /// that it writes as scratch: the stage brings them up to date afterwards.
    fn apply(&self, _now: &Moment<'_>, _pose: &mut Pose) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Called with the finished pose.
    fn show(&self, _now: &Moment<'_>, _pose: &Pose, _shown: &mut Shown) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Edits a finished frame, for what [`Shown`] cannot hold. [`Moment::draws`] finds a node's draw.
    fn draw(&self, _now: &Moment<'_>, _pose: &Pose, _frame: &mut Frame) {}
}

/// Something with state, which advances a tick at a time. All that changes lives in `State`, with
/// whatever of the tick before it needs to interpolate by [`Moment::blend`].
pub(crate) trait Simulation: Any + Send + Sync {
    type State: Clone + Send + Sync + 'static;

    /// The state at time 0, or after a reset.
    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<Self::State, Diagnostic>;

    /// Advances to `tick.now`. `pose` is already at that time, for all that the simulation reads.
    fn step(&self, state: &mut Self::State, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic>;

    /// Acts between two ticks, if its access [leads](Access::leads). Its commands are carried out in the coming one.
    fn lead(&self, _state: &mut Self::State, _prelude: &Prelude<'_>) -> Result<Vec<Command>, Diagnostic> {
        Ok(Vec::new())
    }

    /// Roughly how much memory a clone of the state takes, for the budget of checkpoints.
    fn bytes(&self, state: &Self::State) -> usize;

    /// Adds the solids of its own that are wanted, as they stand before a step in which it will hear `signals`.
    fn publish(&self, _state: &Self::State, _wanted: &Wanted, _signals: &[Signal], _solids: &mut Vec<Published>) {}

    /// What the user should know of all that has happened so far.
    fn messages(&self, _state: &Self::State) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// As [`Operator::apply`].
    fn apply(&self, _state: &Self::State, _now: &Moment<'_>, _pose: &mut Pose) {}

    /// As [`Operator::show`].
    fn show(&self, _state: &Self::State, _now: &Moment<'_>, _pose: &Pose, _shown: &mut Shown) {}

    /// As [`Operator::draw`].
    fn draw(&self, _state: &Self::State, _now: &Moment<'_>, _pose: &Pose, _frame: &mut Frame) {}
}

/// One step of a simulation.
pub(crate) struct Tick<'a> {
    /// The end of the step.
    pub(crate) now: Moment<'a>,
    /// The first step is number 1, and ends at `seconds`.
    pub(crate) number: u64,
    /// The length of the step.
    pub(crate) seconds: f64,
    /// Those sent during the tick before, and then those from the input log.
    pub(crate) signals: &'a [Signal],
    /// As they stood at the start of the step: all that any task asked for with [`Access::reads_solids`].
    pub(crate) solids: &'a [Published],
    /// The finished pose of the tick before; empty without [`Access::reads_previous_tick`].
    pub(crate) previous: &'a Pose,
    /// Push here to act at the start of the next tick.
    pub(crate) commands: &'a mut Vec<Command>,
}

impl Tick<'_> {
    /// Takes the reactions that have been sent so far in this tick to the nodes for which `is_own` holds.
    pub(crate) fn take_reactions(&mut self, is_own: impl Fn(usize) -> bool) -> Vec<Signal> {
        let is_taken =
            |command: &mut Command| matches!(command, Command::Signal(Signal::Reaction { node, .. }) if is_own(*node));
        let signal = |command| if let Command::Signal(signal) = command { Some(signal) } else { None };
        self.commands.extract_if(.., is_taken).filter_map(signal).collect()
    }
}

/// A simulation's state, with its type erased.
pub(super) trait AnyState: Any + Send + Sync {
    fn clone_state(&self) -> Box<dyn AnyState>;
}

struct Held<T>(T);

impl<T: Clone + Send + Sync + 'static> AnyState for Held<T> {
    fn clone_state(&self) -> Box<dyn AnyState> {
        Box::new(Self(self.0.clone()))
    }
}

impl Clone for Box<dyn AnyState> {
    fn clone(&self) -> Self {
        self.clone_state()
    }
}

const PAIRED: &str = "a state stays with the simulation that made it";

pub(super) fn state_of<S: Simulation>(state: &dyn AnyState) -> &S::State {
    &(state as &dyn Any).downcast_ref::<Held<S::State>>().expect(PAIRED).0
}

/// A [`Simulation`], with the type of its state erased.
pub(super) trait AnySimulation: Any + Send + Sync {
    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<Box<dyn AnyState>, Diagnostic>;
    fn step(&self, state: &mut dyn AnyState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic>;
    fn lead(&self, state: &mut dyn AnyState, prelude: &Prelude<'_>) -> Result<Vec<Command>, Diagnostic>;
    fn bytes(&self, state: &dyn AnyState) -> usize;
    fn publish(&self, state: &dyn AnyState, wanted: &Wanted, signals: &[Signal], solids: &mut Vec<Published>);
    fn messages(&self, state: &dyn AnyState) -> Vec<Diagnostic>;
    fn apply(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &mut Pose);
    fn show(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &Pose, shown: &mut Shown);
    fn draw(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &Pose, frame: &mut Frame);
}

impl<S: Simulation> AnySimulation for S {
    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<Box<dyn AnyState>, Diagnostic> {
        Ok(Box::new(Held(Simulation::start(self, now, pose)?)))
    }

    fn step(&self, state: &mut dyn AnyState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let held = (state as &mut dyn Any).downcast_mut::<Held<S::State>>().expect(PAIRED);
        Simulation::step(self, &mut held.0, tick, pose)
    }

    fn lead(&self, state: &mut dyn AnyState, prelude: &Prelude<'_>) -> Result<Vec<Command>, Diagnostic> {
        let held = (state as &mut dyn Any).downcast_mut::<Held<S::State>>().expect(PAIRED);
        Simulation::lead(self, &mut held.0, prelude)
    }

    fn bytes(&self, state: &dyn AnyState) -> usize {
        Simulation::bytes(self, state_of::<S>(state))
    }

    fn publish(&self, state: &dyn AnyState, wanted: &Wanted, signals: &[Signal], solids: &mut Vec<Published>) {
        Simulation::publish(self, state_of::<S>(state), wanted, signals, solids);
    }

    fn messages(&self, state: &dyn AnyState) -> Vec<Diagnostic> {
        Simulation::messages(self, state_of::<S>(state))
    }

    fn apply(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &mut Pose) {
        Simulation::apply(self, state_of::<S>(state), now, pose);
    }

    fn show(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &Pose, shown: &mut Shown) {
        Simulation::show(self, state_of::<S>(state), now, pose, shown);
    }

    fn draw(&self, state: &dyn AnyState, now: &Moment<'_>, pose: &Pose, frame: &mut Frame) {
        Simulation::draw(self, state_of::<S>(state), now, pose, frame);
    }
}
