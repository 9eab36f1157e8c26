//! Playing clips from Rust. Text that stands for a number is an expression of `t` and the variables.

use gambol_scene::Diagnostic;
use gambol_scene::expr::Type;

use super::graph::{Motion, StateGraph, Transition};
use super::layer::Overlay;
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// Seconds that a cross-fade takes unless it is told otherwise.
pub(crate) const DEFAULT_FADE: f64 = 0.25;

/// A clip, or a blend of clips, to play.
///
/// ```no_run
/// use gambol::Play;
/// # let mut scene = gambol::Scene::open("hero.glb")?;
/// scene.play(None, &Play::clip("idle"))?;
/// scene.play(None, &Play::blend("0.5 * t").with("walk", None).with("run", None).at(2.0).fade(0.4))?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Play {
    clips: Vec<(String, Option<f64>)>,
    by: Option<String>,
    speed: String,
    looped: bool,
    in_place: bool,
    at: f64,
    fade: f64,
}

impl Play {
    /// One clip, by its name or its index.
    pub fn clip(name: impl Into<String>) -> Self {
        Self { by: None, ..Self::blend("") }.with(name, None)
    }

    /// The clips given by [`Play::with`], looping in step, weighted by where the expression falls among them.
    pub fn blend(by: impl Into<crate::Formula>) -> Self {
        Self {
            clips: Vec::new(),
            by: Some(by.into().text()),
            speed: "1".to_owned(),
            looped: true,
            in_place: false,
            at: 0.0,
            fade: DEFAULT_FADE,
        }
    }

    /// Adds a clip to a blend, at a value; with `None`, at its own speed across the floor.
    pub fn with(mut self, clip: impl Into<String>, at: impl Into<Option<f64>>) -> Self {
        self.clips.push((clip.into(), at.into()));
        self
    }

    /// How many times as fast it plays: a number or an expression.
    pub fn speed(self, speed: impl Into<crate::Formula>) -> Self {
        Self { speed: speed.into().text(), ..self }
    }

    /// Whether it repeats, going on from where each lap ends, as it does by default.
    pub fn looped(self, looped: bool) -> Self {
        Self { looped, ..self }
    }

    /// Whether its travel is left out.
    pub fn in_place(self, in_place: bool) -> Self {
        Self { in_place, ..self }
    }

    /// When it starts, in seconds.
    pub fn at(self, at: f64) -> Self {
        Self { at, ..self }
    }

    /// The seconds over which it takes over from what played before.
    pub fn fade(self, fade: f64) -> Self {
        Self { fade, ..self }
    }

    fn motion(&self, scene: &Scene) -> Result<Motion> {
        if self.clips.is_empty()
            || self.by.is_none() && self.clips.len() > 1
            || self.clips.iter().any(|clip| clip.1.is_some_and(|at| !at.is_finite()))
        {
            return Err(
                Diagnostic::error("play one clip, or a blend of at least one clip, each at a finite value").into()
            );
        }
        let known = &scene.content.clips;
        let number = |text: &str| scene.script.parse(text, Type::Number);
        let clips = self.clips.iter().map(|(name, at)| Ok((known[crate::stage::find_clip(known, name)?].clone(), *at)));
        let by = self.by.as_deref().map(number).transpose()?;
        let speed = number(&self.speed)?;
        Ok(Motion { clips: clips.collect::<Result<_>>()?, by, speed, looped: self.looped, in_place: self.in_place })
    }
}

/// A state graph, which starts in its first state. Of the transitions that are open, the first is taken.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct States {
    states: Vec<(String, Play)>,
    transitions: Vec<(Option<String>, String, Option<String>, f64)>,
}

impl States {
    /// A graph with no states yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a state.
    pub fn state(mut self, name: impl Into<String>, play: Play) -> Self {
        self.states.push((name.into(), play));
        self
    }

    /// Adds a transition `from` a state, or with `None` from any other. It is taken `when` a condition
    /// holds, or with `None` as the motion ends, and lasts `fade` seconds.
    pub fn transition<'a>(
        mut self,
        from: impl Into<Option<&'a str>>,
        to: &str,
        when: impl Into<Option<&'a str>>,
        fade: f64,
    ) -> Self {
        self.transitions.push((from.into().map(str::to_owned), to.to_owned(), when.into().map(str::to_owned), fade));
        self
    }
}

/// The index of a state, which must be named once.
pub(crate) fn find_state(names: &[&str], name: &str) -> std::result::Result<usize, Diagnostic> {
    match (names.iter().position(|&known| known == name), names.iter().rposition(|&known| known == name)) {
        (Some(first), Some(last)) if first == last => Ok(first),
        (Some(_), _) => Err(Diagnostic::error(format!("there are two states \"{name}\""))),
        _ => Err(Diagnostic::error(format!("there is no state \"{name}\"")).suggesting(name, names.iter().copied())),
    }
}

/// A clip laid over whatever else moves a character.
#[derive(Clone, Debug)]
#[must_use]
pub struct Layer {
    clip: String,
    mask: Vec<NodeId>,
    weight: String,
    additive: bool,
    looped: bool,
    at: f64,
}

impl Layer {
    /// A clip, by its name or its index, at full weight on every node.
    pub fn new(clip: impl Into<String>) -> Self {
        Self { clip: clip.into(), mask: Vec::new(), weight: "1".to_owned(), additive: false, looped: true, at: 0.0 }
    }

    /// Confines it to a node and all below it. Several masks add up.
    pub fn mask(mut self, node: NodeId) -> Self {
        self.mask.push(node);
        self
    }

    /// From 0 to 1: a number or an expression.
    pub fn weight(self, weight: impl Into<crate::Formula>) -> Self {
        Self { weight: weight.into().text(), ..self }
    }

    /// Whether it adds its change since its first frame, and does not replace the pose.
    pub fn additive(self, additive: bool) -> Self {
        Self { additive, ..self }
    }

    /// Whether it repeats, as it does by default.
    pub fn looped(self, looped: bool) -> Self {
        Self { looped, ..self }
    }

    /// When it starts, in seconds.
    pub fn at(self, at: f64) -> Self {
        Self { at, ..self }
    }
}

impl Scene {
    /// Plays a motion on a character, after any that it plays already. `character` is the node that holds
    /// it, or `None` for the whole scene. The scene's chosen clip then no longer plays by itself.
    pub fn play(&mut self, character: impl Into<Option<NodeId>>, play: &Play) -> Result<()> {
        let character = character.into().map(|id| self.resolve(id)).transpose()?;
        let motion = play.motion(self)?;
        StateGraph::queue(&mut self.script, Origin::default(), character, motion, [play.at, play.fade])?;
        self.chosen_clip = Some(usize::MAX);
        Ok(())
    }

    /// As [`Scene::play`], for a state graph.
    pub fn states(&mut self, character: impl Into<Option<NodeId>>, states: &States) -> Result<()> {
        let character = character.into().map(|id| self.resolve(id)).transpose()?;
        let names: Vec<&str> = states.states.iter().map(|state| state.0.as_str()).collect();
        if names.is_empty() || states.transitions.iter().any(|transition| !(0.0..f64::INFINITY).contains(&transition.3))
        {
            return Err(Diagnostic::error("a state graph needs a state, and fades of 0 seconds or more").into());
        }
        let transitions = states.transitions.iter().map(|(from, to, when, fade)| {
            let from = from.as_deref().map(|from| find_state(&names, from)).transpose()?;
            let when = when.as_deref().map(|when| self.script.parse(when, Type::Condition)).transpose()?;
            Ok(Transition { from, to: find_state(&names, to)?, when, fade: *fade })
        });
        let motions = states.states.iter().map(|state| state.1.motion(self)).collect::<Result<_>>()?;
        let graph = StateGraph {
            character,
            states: motions,
            transitions: transitions.collect::<Result<_>>()?,
            last_start: None,
        };
        self.script.add(character, Origin::default(), graph);
        self.chosen_clip = Some(usize::MAX);
        Ok(())
    }

    /// Lays a clip over the pose, after the layers and IK that were added before it.
    pub fn layer(&mut self, layer: &Layer) -> Result<()> {
        if !layer.at.is_finite() {
            return Err(Diagnostic::error(format!("a layer cannot start at {}", layer.at)).into());
        }
        let clip = self.content.clips[crate::stage::find_clip(&self.content.clips, &layer.clip)?].clone();
        let mask = layer.mask.iter().map(|&id| Ok(self.resolve(id)?.into())).collect::<Result<_>>()?;
        let weight = self.script.parse(&layer.weight, Type::Number)?;
        let &Layer { additive, looped, at, .. } = layer;
        self.script.add(None, Origin::default(), Overlay { clip, mask, weight, additive, looped, at });
        Ok(())
    }
}
