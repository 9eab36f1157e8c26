//! The editable scene.

mod components;
mod import;
mod material;
mod model;
mod node_id;
mod optics;
mod ray_caster;
mod recorder;
mod shape;
mod space;
mod tree;
mod varying;

use gambol_scene::{Diagnostic, NodeId as Inner};
pub(crate) use material::physical;
pub use material::{Color, Material, Pattern, Texture, Wrap};
pub use model::Model;
pub use node_id::NodeId;
pub use optics::{Camera, Light};
pub use ray_caster::{Hit, RayCaster};
pub use recorder::{DisplayList, MatrixMode, Recorder};
pub(crate) use shape::transformed;
pub use shape::{Curve, Field, Shape};
pub use space::Space;

use crate::{Message, Result};

/// A tree of nodes, with all that animates them. [`Scene::compile`] makes it playable.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub(crate) content: gambol_scene::Scene,
    /// The clip that plays; the first if none was chosen.
    pub(crate) chosen_clip: Option<usize>,
    pub(crate) messages: Vec<Message>,
    pub(crate) script: crate::stage::Script,
    pub(crate) components: components::Components,
    pub(crate) paths: tree::PathCache,
    pub(crate) stop: crate::stage::Stop,
    /// The files that were read.
    pub(crate) inputs: Vec<std::path::PathBuf>,
}

impl Scene {
    /// An empty scene.
    pub fn new() -> Self {
        Self::default()
    }

    /// Warnings and notes from reading it.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Every file that was read to make it, textures and includes too.
    pub fn files(&self) -> &[std::path::PathBuf] {
        &self.inputs
    }

    /// Chooses the clip to play, by its name or else by its index from 0.
    pub fn select_clip(&mut self, choice: &str) -> Result<()> {
        let names: Vec<&str> = self.content.clips.iter().map(|clip| clip.name.as_str()).collect();
        let by_index = || choice.parse().ok().filter(|&index| index < names.len());
        self.chosen_clip = Some(names.iter().position(|&name| name == choice).or_else(by_index).ok_or_else(|| {
            let listed: Vec<String> = names.iter().enumerate().map(|(k, name)| format!("{k} \"{name}\"")).collect();
            Diagnostic::error(format!("there is no clip \"{choice}\""))
                .with_help(match listed.len() {
                    0 => "the input has no clips".to_owned(),
                    _ => format!("the clips are {}", listed.join(", ")),
                })
                .suggesting(choice, names.iter().copied())
        })?);
        Ok(())
    }
}

/// An error unless a rule for an argument holds.
fn require(holds: bool, rule: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Diagnostic::error(rule.to_string()).into()) }
}

/// Runs the manual's snippets as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust-api.md")]
struct Manual;
