//! A scene's sounds, compiled: where each is, when it starts by itself, and its volume and pitch at any moment.

use std::collections::BTreeSet;
use std::sync::Arc;

use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Diagnostic, NodeId, Pose};
use gambol_sound::{Envelope, SPEED_OF_SOUND};
use glam::Vec3;

use super::performance::Take;
use super::{Content, Sound};
use crate::flock::{FlockRecipe, FlockSimulation};
use crate::stage::range::within;
use crate::stage::{Access, Command, Compiler, Operator, Recipe, Role, Signal};
use crate::syntax::Origin;
use crate::{Scene, Stage};

/// 120 dB over full scale: enough to be heard from any distance.
const LOUDEST: f64 = 1e6;
/// Six octaves up.
const HIGHEST_PITCH: f64 = 64.0;
/// Seconds that a scene with no timeline lasts after a sound is due at the listener, in which they may have parted by 85 m.
const TRAVEL_SECONDS: f64 = 0.25;
/// Seconds by which such a scene takes an action to have played a sound.
const CUE_SECONDS: f64 = 1.0;

/// Every sound of a scene.
#[derive(Clone, Debug, Default)]
pub(super) struct SoundsRecipe(pub(super) Vec<PlacedSound>);

#[derive(Clone, Debug)]
pub(super) struct PlacedSound {
    pub(super) node: Option<NodeId>,
    pub(super) sound: Sound,
    pub(super) origin: Origin,
    pub(super) imported: Option<Imported>,
}

/// What the variables and events of another scene, which an import leaves behind, did to a sound.
#[derive(Clone, Debug)]
pub(super) struct Imported {
    pub(super) take: Arc<Take>,
    pub(super) seconds: f64,
    /// Whether it was left for actions to play.
    pub(super) waits: bool,
}

/// It does nothing to a pose. It is an operator so that the stage holds it.
pub(super) struct Speakers(pub(super) Vec<Speaker>);

impl Operator for Speakers {}

pub(super) struct Speaker {
    pub(super) placed: PlacedSound,
    pub(super) node: Option<usize>,
    /// If that is no joint, the joints below it. A character walks or falls away from the node that it is imported as.
    joints: Vec<usize>,
    /// When it starts with no action.
    pub(super) start: Option<f64>,
    volume: Expr,
    pitch: Expr,
}

impl Recipe for SoundsRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let played_node = |command| match command {
            Command::Signal(Signal::Play { node, .. }) => Some(node),
            _ => None,
        };
        let played: BTreeSet<usize> = compiler.commands().into_iter().filter_map(played_node).collect();
        let graph = compiler.graph;
        let mut speakers = Vec::new();
        for placed in self.0.iter().filter(|placed| placed.node.is_none_or(|node| graph.contains(node))) {
            speakers.push(Speaker::new(placed, &played, compiler).map_err(|fault| placed.origin.locate(fault))?);
        }
        if !speakers.is_empty() {
            compiler.operator(Access::new(Role::Source, "sound"), Speakers(speakers));
        }
        Ok(())
    }

    fn needs_commands(&self) -> bool {
        true
    }
}

impl Speaker {
    /// `played` has the nodes that some action plays.
    fn new(placed: &PlacedSound, played: &BTreeSet<usize>, compiler: &mut Compiler<'_>) -> Result<Self, Diagnostic> {
        let PlacedSound { sound, imported, origin, .. } = placed;
        let node = placed.node.map(|node| compiler.index(node)).transpose()?;
        let waits = node.is_some_and(|node| played.contains(&node)) || imported.as_ref().is_some_and(|it| it.waits);
        if sound.impact.is_some() && !waits && imported.is_none() {
            compiler.warn(origin, "impact does nothing, since no hit plays this", "write body { hit { play; }; }");
        }
        let is_joint = |&node: &usize| compiler.graph[compiler.hierarchy.ids()[node]].is_joint;
        let below = node.filter(|node| !is_joint(node)).map_or(0..0, |node| compiler.hierarchy.subtree(node));
        let speaker = Self {
            placed: placed.clone(),
            node,
            joints: below.filter(is_joint).collect(),
            start: sound.from.or((!waits).then_some(0.0)),
            volume: sound.volume.resolve(compiler, Type::Number)?,
            pitch: sound.pitch.resolve(compiler, Type::Number)?,
        };
        if let Some(volume) = speaker.volume.as_constant() {
            within("volume", volume, 0.0, LOUDEST)?;
        }
        if let Some(pitch) = speaker.pitch.as_constant() {
            within("pitch", pitch, 1.0 / HIGHEST_PITCH, HIGHEST_PITCH)?;
        }
        speaker.set_length(compiler);
        Ok(speaker)
    }

    /// Makes a scene with no timeline long enough to hear it.
    fn set_length(&self, compiler: &mut Compiler<'_>) {
        if let Some(imported) = &self.placed.imported {
            return compiler.lasts_until(imported.seconds);
        }
        let Envelope { length, decay } = self.envelope();
        let pitch = Some(self.pitch.eval(&compiler.first_inputs())).filter(|&pitch| pitch >= 1.0 / HIGHEST_PITCH);
        let own = self.own_seconds()
            / pitch.map_or(1.0, |pitch| if self.pitch.as_constant().is_some() { pitch } else { pitch.min(1.0) });
        let end = self.start.unwrap_or(CUE_SECONDS) + own.min(length).min(decay);
        if end.is_finite() {
            compiler.lasts_until(end + self.travel_seconds(compiler));
        } else if let Some(start) = self.start {
            compiler.never_ends();
            if start > 0.0 {
                compiler.lasts_until(start + 1.0);
            }
        }
    }

    /// Ample time for it to reach the microphone, or else the farthest camera, from where they all are at rest.
    fn travel_seconds(&self, compiler: &Compiler<'_>) -> f64 {
        let Some(place) = self.place(compiler.rest) else { return 0.0 };
        let hierarchy = compiler.hierarchy;
        let microphones = compiler.scene.script.markers.iter().filter(|(_, kind)| *kind == "microphone");
        let microphone = microphones.filter_map(|(&id, _)| hierarchy.index_of(id)).min();
        let is_listener = |&node: &usize| match microphone {
            Some(microphone) => node == microphone,
            None => compiler.graph[hierarchy.ids()[node]].camera.is_some(),
        };
        let distance = |node: usize| place.distance(compiler.rest.worlds[node].translation.into());
        let farthest = (0..hierarchy.len()).filter(is_listener).map(distance).fold(0.0, f32::max);
        f64::from(farthest) / SPEED_OF_SOUND + TRAVEL_SECONDS
    }

    /// Where it is heard from, unless it is heard alike everywhere.
    pub(super) fn place(&self, pose: &Pose) -> Option<Vec3> {
        let node = self.node.filter(|_| self.is_spatial())?;
        let nodes = if self.joints.is_empty() { std::slice::from_ref(&node) } else { &self.joints };
        Some(nodes.iter().map(|&node| Vec3::from(pose.worlds[node].translation)).sum::<Vec3>() / nodes.len() as f32)
    }

    /// The length of a recording that plays once.
    fn own_seconds(&self) -> f64 {
        match &self.placed.sound.content {
            Content::Recording(recording) if !self.placed.sound.is_looped => recording.seconds(),
            _ => f64::INFINITY,
        }
    }

    pub(super) fn envelope(&self) -> Envelope {
        let Sound { seconds, decay, .. } = self.placed.sound;
        Envelope { length: seconds.unwrap_or(f64::INFINITY), decay: decay.unwrap_or(f64::INFINITY) }
    }

    /// Whether only an action can end it.
    pub(super) fn is_endless(&self) -> bool {
        let Envelope { length, decay } = self.envelope();
        self.own_seconds().min(length).min(decay).is_infinite()
    }

    pub(super) fn has_constant_levels(&self) -> bool {
        self.volume.as_constant().is_some() && self.pitch.as_constant().is_some()
    }

    pub(super) fn is_spatial(&self) -> bool {
        self.node.is_some() && self.placed.sound.is_spatial != Some(false)
    }

    /// Its volume and its pitch at a knot, for these inputs. A formula that dips below 0 counts as 0.
    pub(super) fn levels(&self, knot: usize, inputs: &[f64]) -> Result<(f32, f32), Diagnostic> {
        if let Some(imported) = &self.placed.imported {
            return Ok(imported.take.levels.at_knot(knot));
        }
        let level = |name: &str, expr: &Expr, most: f64| match expr.eval(inputs) {
            value if value.is_finite() && value <= most => Ok(value.max(0.0) as f32),
            value => {
                let time = knot as f64 / gambol_sound::CONTROL_RATE;
                Err(self.placed.origin.error(format!("{name} may be up to {most}, but is {value} at {time:.3} s")))
            }
        };
        Ok((level("volume", &self.volume, LOUDEST)?, level("pitch", &self.pitch, HIGHEST_PITCH)?))
    }
}

/// The stage's own, without those of its flocks' members.
pub(super) fn speakers(stage: &Stage) -> &[Speaker] {
    stage.operators::<Speakers>().next().map_or(&[], |speakers| &speakers.0)
}

pub(super) fn members_have_sound(stage: &Stage) -> bool {
    stage.simulators::<FlockSimulation>().flat_map(|flock| &flock.kinds).any(|kind| !speakers(&kind.stage).is_empty())
}

pub(crate) fn has_sound(stage: &Stage) -> bool {
    !speakers(stage).is_empty() || members_have_sound(stage)
}

/// As [`has_sound`], without compiling.
pub(crate) fn scene_has_sound(scene: &Scene) -> bool {
    let graph = &scene.content.graph;
    let mut own = scene.script.recipes::<SoundsRecipe>().flat_map(|recipe| &recipe.0);
    let flocks = scene.script.recipes::<FlockRecipe>().filter(|recipe| graph.contains(recipe.node));
    own.any(|placed| placed.node.is_none_or(|node| graph.contains(node)))
        || flocks.flat_map(|recipe| &recipe.flock.kinds).any(|kind| scene_has_sound(&kind.scene))
}

/// The warning for an output, such as "a bake", that cannot carry a scene's sound.
pub(crate) fn left_out(output: &str) -> Diagnostic {
    Diagnostic::warning(format!("{output} cannot carry sound, so the scene's is left out"))
        .with_help("render it to .wav, or with the picture to .mp4")
}
