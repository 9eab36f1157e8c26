//! A figure as it was written. Links, actuators and sensors are still names, each with its place in the file.

use std::collections::{BTreeMap, BTreeSet};

use gambol_control::control::{Sensor, Skill};
use gambol_control::figure::{Drive, Fluid, Method, Parameter};
use gambol_control::learning::GenomeEncoding;
use gambol_scene::expr::Expr;
use gambol_scene::{Clip, Diagnostic, NodeId};
use gambol_tracking::Memo;
use glam::DVec3;

use super::character::Studio;
use super::{FigureRoot, Search, Simulate};
use crate::Scene;
use crate::stage::{Compiler, NodeRef, Recipe};
use crate::syntax::Origin;

/// The least and the most steps a second that a figure may be simulated at.
pub(crate) const RATES: (f64, f64) = (30.0, 20_000.0);

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub origin: Origin,
}

/// What is said of one link, or of all a figure's links. Gains are for each radian or metre.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub mass: Option<f64>,
    pub density: Option<f64>,
    /// Each with the time at which it takes over.
    pub modes: Vec<(f64, Drive)>,
    pub stiffness: Option<f64>,
    pub damping: Option<f64>,
    pub strength: Option<f64>,
    pub spring: Option<f64>,
    pub drag: Option<f64>,
    pub friction: Option<f64>,
    pub friction_forward: Option<f64>,
    pub friction_sideways: Option<f64>,
    pub collide: Option<bool>,
    pub origin: Origin,
}

impl Settings {
    /// These, and the figure's wherever they are silent.
    pub fn or(&self, figure: &Self) -> Self {
        let mut modes = self.modes.clone();
        if modes.first().is_none_or(|&(from, _)| from > 0.0) {
            let until = modes.first().map_or(f64::INFINITY, |&(from, _)| from);
            modes.splice(0..0, figure.modes.iter().copied().filter(|&(from, _)| from < until));
        }
        Self {
            mass: self.mass,
            density: self.density.or(figure.density),
            modes,
            stiffness: self.stiffness.or(figure.stiffness),
            damping: self.damping.or(figure.damping),
            strength: self.strength.or(figure.strength),
            spring: self.spring.or(figure.spring),
            drag: self.drag.or(figure.drag),
            friction: self.friction.or(figure.friction),
            friction_forward: self.friction_forward.or(figure.friction_forward),
            friction_sideways: self.friction_sideways.or(figure.friction_sideways),
            collide: self.collide.or(figure.collide),
            origin: self.origin.clone(),
        }
    }

    /// What a root inherits: its material and surface, and nothing that could move it.
    pub fn surface(&self) -> Self {
        let Self { density, friction, friction_forward, friction_sideways, collide, .. } = *self;
        Self { density, friction, friction_forward, friction_sideways, collide, ..Self::default() }
    }
}

/// What a scene says of the nodes inside all its figures.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    pub settings: BTreeMap<NodeId, Settings>,
    /// Subtrees that are only drawn.
    pub decorations: BTreeSet<NodeId>,
}

impl Recipe for Links {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let roots: BTreeSet<_> = compiler.scene.script.recipes::<FigureSpec>().filter_map(|it| it.node.get()).collect();
        let graph = compiler.graph;
        let is_stray =
            |node: NodeId| graph.contains(node) && !graph.ancestors(node).any(|above| roots.contains(&above));
        let stray = self.settings.iter().find(|&(&node, _)| is_stray(node));
        stray.map_or(Ok(()), |(_, settings)| Err(settings.origin.error("a link must be inside a figure")))
    }
}

/// What one input slot of a figure's expressions reads.
#[derive(Clone, Debug)]
pub(crate) enum Reading {
    Known(Sensor),
    Named(Name),
}

/// A point in the frame of a named node of the figure.
#[derive(Clone, Debug)]
pub(crate) struct SiteSpec {
    pub node: Name,
    pub point: DVec3,
}

#[derive(Clone, Debug)]
pub(crate) struct MuscleSpec {
    pub name: String,
    pub ends: [SiteSpec; 2],
    pub stiffness: f64,
    pub damping: f64,
    pub strength: f64,
    pub contraction: Expr,
    pub travel: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct TetherSpec {
    pub spot: SiteSpec,
    pub anchor: NodeRef,
    /// For a string: the node that shows it, and its length if that is not the starting distance.
    pub string: Option<(NodeId, Option<f64>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct ShoveSpec {
    pub spot: SiteSpec,
    pub force: [Expr; 3],
    pub start: Expr,
    pub seconds: Expr,
}

#[derive(Clone, Debug)]
pub(crate) enum Keyframe {
    /// Joints and their values in degrees or metres; none at all stands for the starting pose.
    Pose(Vec<(Name, f64)>),
    Place(SiteSpec, [Option<f64>; 3]),
    Rest,
    /// Until a later time.
    Stand(Name, f64),
}

#[derive(Clone, Debug)]
pub(crate) struct SpacetimeSpec {
    pub seconds: f64,
    pub steps: usize,
    pub impact: f64,
    /// Whether its velocity at the start is solved for, and not zero.
    pub is_launched: bool,
    /// Each with its time.
    pub keyframes: Vec<(f64, Keyframe, Origin)>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct TrainSpec {
    pub blueprint: GenomeEncoding,
    pub goal: Expr,
    pub reward: Expr,
    pub until: Expr,
    pub seconds: f64,
    pub trials: usize,
    pub search: Search,
    pub population: usize,
    pub generations: usize,
    pub spread: f64,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FigureSpec {
    /// The root link.
    pub node: NodeRef,
    pub root: Option<FigureRoot>,
    pub defaults: Settings,
    /// The root link's.
    pub own: Settings,
    /// Steps a second.
    pub rate: Option<f64>,
    pub method: Method,
    pub touches_itself: bool,
    pub touches_only_scenery: bool,
    /// The stiffness of each penalty contact, if it has those.
    pub penalty: Option<f64>,
    pub gravity: Option<DVec3>,
    pub velocity: DVec3,
    /// In radians a second.
    pub spin: DVec3,
    pub fluid: Option<Fluid>,
    pub muscles: Vec<MuscleSpec>,
    pub tethers: Vec<TetherSpec>,
    pub shoves: Vec<ShoveSpec>,
    pub parameters: Vec<Parameter>,
    /// Each link, actuator and other skill that a skill refers to is still an index into `names`.
    pub skills: Vec<(Skill, Origin)>,
    pub names: Vec<Name>,
    pub readings: Vec<Reading>,
    /// Reported only if every name is found, since a misspelt one may be their cause.
    pub late_faults: Vec<Diagnostic>,
    pub spacetime: Option<SpacetimeSpec>,
    pub train: Option<TrainSpec>,
    /// Follow the animation's goals without simulating, so that training can record them.
    pub is_goal_only: bool,
    /// Whether its motors plan their torques so that all of it follows its animation, the root too.
    pub simulate: Option<Simulate>,
    /// The clips by which it may get up.
    pub get_ups: Vec<(Clip, Origin)>,
    pub memo: Memo,
    /// Whether its links are those of the humanoid or the robot below its node, and where that performs if not in a scene.
    pub is_character: bool,
    pub studio: Option<Studio>,
}

impl FigureSpec {
    pub(crate) fn of_character(simulate: Simulate) -> Self {
        Self { simulate: Some(simulate), is_character: true, ..Self::default() }
    }
}

impl Scene {
    pub(crate) fn add_figure_spec(&mut self, node: NodeId, origin: Origin, spec: FigureSpec) {
        self.script.figures.push(node);
        self.script.add(Some(node), origin, FigureSpec { node: node.into(), ..spec });
    }
}
