//! The core: a [`Scene`], compiling it to a [`Stage`], and playing that with a [`Player`].
//!
//! Every kind of motion is a [`Recipe`] in the scene's [`Script`]. Compiling turns each into
//! [`Operator`]s, which are pure, or [`Simulation`]s, which have state, and sorts those by their [`Access`].

mod checkpoints;
mod compiler;
mod components;
mod declared;
mod foresight;
mod formula;
mod input_log;
mod joint;
mod keyed;
mod node_id;
mod operator;
mod player;
mod prelude;
pub(crate) mod range;
mod scene;
mod schedule;
mod script;
mod signal;
mod solids;
mod state;
mod stop;
mod target;
mod tree;
mod why;

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

pub(crate) use compiler::Compiler;
pub(crate) use foresight::{Forecast, Foresight};
pub(crate) use formula::Expression;
pub use formula::Formula;
use gambol_scene::{Diagnostic, Graph, Hierarchy, Pose};
pub use input_log::InputLog;
pub(crate) use joint::{Dof, NodeJoint};
pub use keyed::Ease;
pub(crate) use keyed::{Blend, Key, Keyed};
pub use node_id::NodeId;
pub(crate) use operator::*;
pub use player::Player;
pub(crate) use prelude::Prelude;
pub use scene::Scene;
pub(crate) use scene::{ShelvedClip, find_clip};
use schedule::Schedule;
pub(crate) use script::*;
pub(crate) use signal::{Command, ScriptedPlace, Signal, key_name, key_press};
pub(crate) use solids::{Published, SolidKind, Wanted};
pub(crate) use stop::Stop;
pub(crate) use target::{NodeRef, Target};

use crate::paths::Paths;
use crate::syntax::Origin;
use crate::{Error, Message, Result};

const DEFAULT_TICK_RATE: f64 = 60.0;
/// The least length of a scene that has no timeline and some motion with no end.
const DEFAULT_SECONDS: f64 = 5.0;

/// A scene compiled for playing. It never changes, so any number of [`Player`]s can share it.
#[derive(Clone)]
pub struct Stage {
    pub(crate) content: gambol_scene::Scene,
    pub(crate) hierarchy: Hierarchy,
    pub(crate) rest: Pose,
    /// The files that were read, which an output must not replace.
    pub(crate) inputs: Vec<std::path::PathBuf>,
    /// As the scene's.
    pub(crate) joint_data: std::sync::Arc<[gambol_motion::mocap::JointData]>,
    pub(crate) overrides: String,
    pub(crate) variables: Vec<Variable>,
    /// The nodes whose models are drawn, in the order of a frame's first draws.
    pub(crate) drawn: Vec<usize>,
    /// The nodes whose lights shine.
    pub(crate) lit: Vec<usize>,
    /// Times and cameras, in order. The first holds from the start.
    pub(crate) cuts: Vec<(f64, usize)>,
    /// The first marker of that kind.
    pub(crate) microphone: Option<usize>,
    /// Simulation ticks a second.
    pub(crate) tick_rate: f64,
    /// The keyboard keys that it answers to.
    keys: BTreeSet<String>,
    stop: Stop,
    camera: Option<usize>,
    replayed: Vec<(u64, Command)>,
    paths: OnceLock<Paths>,
    schedule: Schedule,
    simulations: usize,
    reads_previous: bool,
    wanted: Wanted,
    /// Whether any of its nodes is scenery, as a flock asks of its members.
    pub(crate) has_scenery: bool,
    /// The index of the clip that plays.
    clip: usize,
    has_timeline: bool,
    /// Whether its motion has no end of its own.
    pub(crate) is_endless: bool,
    duration: f64,
    rate: Option<f64>,
    messages: Vec<Message>,
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Stage");
        fields.field("nodes", &self.hierarchy.len()).field("duration", &self.duration).finish_non_exhaustive()
    }
}

impl Scene {
    /// Resolves names and orders the work, once, so that frames are cheap.
    pub fn compile(&self) -> Result<Stage> {
        let graph = &self.content.graph;
        let script = &self.script;
        let hierarchy = Hierarchy::new(graph);
        let rest = hierarchy.rest_pose(graph);
        let paths = OnceLock::new();
        let tick_rate = script.ticks.unwrap_or(DEFAULT_TICK_RATE);
        let mut compiler = Compiler {
            totals: Default::default(),
            commands: Default::default(),
            scene: self,
            graph,
            hierarchy: &hierarchy,
            rest: &rest,
            tick_seconds: 1.0 / tick_rate,
            origin: Origin::default(),
            messages: Vec::new(),
            paths: &paths,
            tasks: Vec::new(),
            simulations: 0,
            hidden: vec![false; hierarchy.len()],
            keys: BTreeSet::new(),
            has_scenery: false,
            always_simulated: Vec::new(),
            end: None,
            endless: false,
        };
        let mut faults = compiler.run();
        let cuts = cuts(&mut compiler, &mut faults);
        let schedule = Schedule::new(&mut compiler).map_err(|more| faults.extend(more)).unwrap_or_default();
        if !faults.is_empty() {
            faults.dedup();
            return Err(Error::several(faults));
        }
        let Compiler { simulations, hidden, keys, has_scenery, end, endless, messages, .. } = compiler;
        let clip = self.content.clips.get(self.chosen_clip.unwrap_or(0));
        let least = if endless && clip.is_none() { DEFAULT_SECONDS } else { 0.0 };
        let having = |wanted: fn(&gambol_scene::Node) -> bool| {
            (0..hierarchy.len()).filter(|&index| !hidden[index] && wanted(&graph[hierarchy.ids()[index]])).collect()
        };
        let microphones = script.markers.iter().filter(|(_, kind)| *kind == "microphone");
        let mut stage = Stage {
            microphone: microphones.filter_map(|(&id, _)| hierarchy.index_of(id)).min(),
            replayed: Vec::new(),
            stop: self.stop.clone(),
            content: self.content.clone(),
            inputs: self.inputs.clone(),
            joint_data: self.joint_data.clone(),
            overrides: self.overrides.clone(),
            variables: script.variables.clone(),
            drawn: having(|node| node.model.is_some()),
            lit: having(|node| node.light.is_some()),
            camera: script.camera.and_then(|id| hierarchy.index_of(id)),
            reads_previous: schedule.tasks.iter().any(|task| task.access.reads_previous),
            wanted: Wanted(schedule.tasks.iter().flat_map(|task| task.access.solids.iter().cloned()).collect()),
            has_scenery,
            clip: self.chosen_clip.unwrap_or(0),
            is_endless: endless,
            has_timeline: script.seconds.is_some() || script.fps.is_some() || endless,
            duration: script
                .seconds
                .or(self.chosen_statement().map(|it| it.clip.duration))
                .unwrap_or(end.unwrap_or(0.0).max(least)),
            rate: script.fps.or(clip.and_then(|clip| clip.rate)),
            messages: messages.into_iter().map(Message).collect(),
            cuts,
            keys,
            tick_rate,
            paths,
            schedule,
            simulations,
            rest,
            hierarchy,
        };
        stage.replayed = script.replayed.as_ref().map(|log| log.commands(&stage)).transpose()?.unwrap_or_default();
        Ok(stage)
    }

    /// Chooses the camera to look through, by its name or path, in place of the first camera and any cuts.
    pub fn select_camera(&mut self, path: &str) -> Result<()> {
        self.script.camera = Some(find_camera(&self.content.graph, &Paths::new(&self.content.graph), path)?);
        Ok(())
    }
}

impl Stage {
    /// Its length in seconds; 0 for a still scene.
    pub fn duration(&self) -> f64 {
        self.duration
    }

    /// Frames a second, if the clip or the timeline has a rate of its own.
    pub fn fps(&self) -> Option<f64> {
        self.rate
    }

    /// Warnings and notes from compiling it.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The keys that the scene answers to, in lower case and in order.
    pub fn keys(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    pub(crate) fn clip(&self) -> Option<&gambol_scene::Clip> {
        self.content.clips.get(self.clip)
    }

    /// Whether its length and rate are a scene's own, and not those of a clip's keys.
    pub(crate) fn has_timeline(&self) -> bool {
        self.has_timeline
    }

    /// A timeline's last frame ends at its length; a clip's last frame shows its last key.
    pub(crate) fn frame_count(&self, rate: f64) -> u64 {
        let frames = self.duration * rate;
        if self.has_timeline {
            (frames - 1e-3).ceil().max(1.0) as u64
        } else {
            ((frames + 0.02) as u64).saturating_add(1)
        }
    }

    pub(crate) fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| Paths::new(&self.content.graph))
    }

    pub(crate) fn path(&self, node: usize) -> String {
        self.paths().path(&self.content.graph, self.hierarchy.ids()[node])
    }

    /// The nodes whose locals or weights can differ from rest, in order.
    pub(crate) fn driven(&self) -> &[usize] {
        &self.schedule.written
    }

    /// Whether nothing in it ever changes.
    pub(crate) fn is_still(&self) -> bool {
        self.schedule.tasks.is_empty()
    }

    /// Fails if the work has been told to stop.
    pub(crate) fn check_stop(&self) -> std::result::Result<(), Diagnostic> {
        self.stop.check()
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.simulations > 0
    }

    /// The simulations of one type.
    pub(crate) fn simulators<S: Simulation>(&self) -> impl Iterator<Item = &S> {
        self.schedule.tasks.iter().filter_map(|task| match &task.work {
            compiler::Work::Simulated(simulation, _) => (&**simulation as &dyn Any).downcast_ref(),
            compiler::Work::Pure(_) => None,
        })
    }

    /// The operators of one type.
    pub(crate) fn operators<T: Operator>(&self) -> impl Iterator<Item = &T> {
        self.schedule.tasks.iter().filter_map(|task| match &task.work {
            compiler::Work::Pure(operator) => (&**operator as &dyn Any).downcast_ref(),
            compiler::Work::Simulated(..) => None,
        })
    }
}

/// The first camera, and then the script's cuts in order of time.
fn cuts(compiler: &mut Compiler<'_>, faults: &mut Vec<Diagnostic>) -> Vec<(f64, usize)> {
    let scene = compiler.scene;
    let ids = compiler.hierarchy.ids();
    let is_camera = |index: &usize| scene.content.graph[ids[*index]].camera.is_some();
    let mut cuts: Vec<_> = (0..ids.len()).find(is_camera).map(|first| (f64::NEG_INFINITY, first)).into_iter().collect();
    for Cut { time, camera, origin } in &scene.script.cuts {
        compiler.origin = origin.clone();
        compiler.lasts_until(time + 1.0);
        match compiler.index(camera) {
            Ok(index) if is_camera(&index) => cuts.push((*time, index)),
            Ok(index) => faults.push(origin.error(format!("\"{}\" is not a camera", compiler.path(index)))),
            Err(fault) => faults.push(fault),
        }
    }
    cuts.sort_by(|a, b| a.0.total_cmp(&b.0));
    cuts
}

/// The camera at a path, or the first one below it: exporters often hang a camera under a named node.
fn find_camera(graph: &Graph, paths: &Paths, path: &str) -> std::result::Result<gambol_scene::NodeId, Diagnostic> {
    let found = paths.find(graph, path);
    let camera = found.iter().flat_map(|&top| graph.subtree(top)).find(|&id| graph[id].camera.is_some());
    camera.ok_or_else(|| {
        let cameras = graph.iter().filter(|(_, node)| node.camera.is_some());
        let listed: Vec<String> = cameras.take(12).map(|(id, _)| format!("\"{}\"", paths.path(graph, id))).collect();
        Diagnostic::error(format!("there is no camera \"{path}\"")).with_help(match listed.len() {
            0 => "the input has no cameras".to_owned(),
            _ => format!("the cameras are {}", listed.join(", ")),
        })
    })
}
