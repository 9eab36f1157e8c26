//! All that animates an editable scene: its recipes, variables, timeline and camera cuts.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;

use gambol_scene::expr::{Expr, Scope, Type};
use gambol_scene::{Diagnostic, NodeId};

use super::{Compiler, Keyed, NodeJoint, NodeRef};
use crate::syntax::Origin;

/// The input slot of `t`. Variable `k` is at slot `k + 1`.
pub(crate) const TIME: usize = 0;

pub(crate) const MAX_SECONDS: f64 = 86_400.0;
pub(crate) const MAX_FPS: f64 = 1000.0;
pub(crate) const MAX_TICK_RATE: f64 = 100_000.0;

/// A description of some motion, in terms of node ids. Compiling turns it into operators and simulations.
pub(crate) trait Recipe: CloneRecipe + Any + Debug + Send + Sync {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic>;

    /// Whether it chooses the clips that its owner plays.
    fn plays_clips(&self) -> bool {
        false
    }

    /// Whether it is compiled after the others, since it must know [all that their events can do](Compiler::commands).
    fn needs_commands(&self) -> bool {
        false
    }

    /// Warns of what can have no effect, once every recipe has compiled and all that events can do is known.
    fn review(&self, _compiler: &mut Compiler<'_>) {}
}

pub(crate) trait CloneRecipe {
    fn clone_recipe(&self) -> Box<dyn Recipe>;
}

impl<T: Recipe + Clone> CloneRecipe for T {
    fn clone_recipe(&self) -> Box<dyn Recipe> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Recipe> {
    fn clone(&self) -> Self {
        (**self).clone_recipe()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// The recipe lapses when this node is removed.
    pub(super) owner: Option<NodeId>,
    pub(super) origin: Origin,
    pub(super) recipe: Box<dyn Recipe>,
}

/// A number that can change while the scene plays.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) kind: Type,
    pub(crate) initial: f64,
    /// The ends of its slider.
    pub(crate) range: Option<[f64; 2]>,
    /// If it has keys they give its value, and nothing else can set it.
    pub(crate) keys: Option<Keyed<f64>>,
    /// Where its initial value is written, for the viewer to write it back.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub(crate) origin: Origin,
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

/// Refuses a name that an expression could not use.
pub(crate) fn check_name(name: &str, origin: &Origin) -> Result<(), Diagnostic> {
    let plain = name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match name {
        "t" | "pi" | "tau" | "and" | "or" | "not" | "true" | "false" => {
            Err(origin.error(format!("\"{name}\" already has a meaning in expressions")))
        }
        _ if plain => Ok(()),
        _ => Err(origin
            .error(format!("\"{name}\" cannot be the name of a variable"))
            .with_help("use letters, digits and _, since in an expression - subtracts")),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cut {
    pub(crate) time: f64,
    pub(crate) camera: NodeRef,
    pub(crate) origin: Origin,
}

/// What is told the ticks that a simulated body has done, and their number.
#[derive(Clone)]
pub(crate) struct Planning(pub(crate) std::sync::Arc<dyn Fn(u64, u64) + Send + Sync>);

impl Debug for Planning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Planning")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    pub(super) entries: Vec<Entry>,
    /// Motion that the files themselves declare, and that only answers to other motion: a VRM's spring bones. It
    /// gives a scene no length, and leaves an idle one idle.
    pub(crate) implied: Option<Box<dyn Recipe>>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) joints: BTreeMap<NodeId, NodeJoint>,
    /// The top node of each figure, for the actions that may strike one.
    pub(crate) figures: Vec<NodeId>,
    /// The kind of each marker.
    pub(crate) markers: BTreeMap<NodeId, String>,
    pub(crate) cuts: Vec<Cut>,
    /// A camera that overrides the cuts.
    pub(crate) camera: Option<NodeId>,
    pub(crate) seconds: Option<f64>,
    pub(crate) fps: Option<f64>,
    /// Simulation ticks a second.
    pub(crate) ticks: Option<f64>,
    pub(crate) seed: u64,
    /// Input that every player starts with.
    pub(crate) replayed: Option<super::InputLog>,
    pub(crate) planning: Option<Planning>,
    #[cfg(feature = "view")]
    pub(crate) source_map: crate::syntax::SourceMap,
}

impl Script {
    /// Adds a recipe. Modifiers of one node run in the order that they were added.
    pub(crate) fn add(&mut self, owner: Option<NodeId>, origin: Origin, recipe: impl Recipe) {
        self.entries.push(Entry { owner, origin, recipe: Box::new(recipe) });
    }

    /// The one recipe of a type, such as the world that all rigid bodies share, added on first use.
    pub(crate) fn shared<T: Recipe + Default>(&mut self) -> &mut T {
        if self.recipes::<T>().next().is_none() {
            self.add(None, Origin::default(), T::default());
        }
        self.recipes_mut().next().expect("added above")
    }

    /// Whether nothing but clips can move the scene.
    pub(crate) fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.are_joints_passive() && self.cuts.is_empty()
    }

    /// A robot's joints only limit its clips, unless the scene has given one more axes.
    fn are_joints_passive(&self) -> bool {
        self.joints.values().all(|joint| {
            joint.described.is_some()
                && joint.dofs.iter().all(|dof| dof.value.as_constant().is_some_and(|own| dof.limited(own) == 0.0))
        })
    }

    /// What still holds once all motion has been baked to clips.
    pub(crate) fn passive_joints(&self) -> Self {
        Self {
            joints: if self.are_joints_passive() { self.joints.clone() } else { BTreeMap::new() },
            ..Self::default()
        }
    }

    pub(crate) fn recipes<T: Recipe>(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|entry| (&*entry.recipe as &dyn Any).downcast_ref())
    }

    pub(crate) fn recipes_mut<T: Recipe>(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().filter_map(|entry| (&mut *entry.recipe as &mut dyn Any).downcast_mut())
    }

    /// Whether it has any recipe, or a joint whose value can change.
    pub(crate) fn has_motion(&self) -> bool {
        let mut dofs = self.joints.values().flat_map(|joint| &joint.dofs);
        !self.entries.is_empty() || dofs.any(|dof| dof.value.as_constant().is_none())
    }

    /// The input slot of a variable.
    pub(crate) fn slot(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|variable| variable.name == name).map(|index| index + 1)
    }

    /// Parses an expression of `t` and the variables, as given to the Rust builders.
    pub(crate) fn parse(&self, text: &str, kind: Type) -> Result<Expr, Diagnostic> {
        Expr::parse_as(text, self, Some(kind)).map_err(|fault| fault.in_text(text, 0))
    }
}

impl Scope for Script {
    fn lookup(&self, name: &str) -> Option<Expr> {
        let variable = self.slot(name).map(|slot| Expr::input(slot).typed(self.variables[slot - 1].kind));
        variable.or_else(|| (name == "t").then(|| Expr::input(TIME)))
    }

    fn names(&self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name.clone()).chain(["t".to_owned()]).collect()
    }

    fn seed(&self) -> u32 {
        (self.seed ^ self.seed >> 32) as u32
    }
}
