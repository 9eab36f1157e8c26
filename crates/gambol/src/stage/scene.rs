//! The scene: its tree of nodes and clips, and the script that animates them.

use gambol_scene::Diagnostic;

use super::components::Components;
use super::tree::PathCache;
use super::{Script, Stop};
use crate::{Message, Result};

/// A tree of nodes, with all that animates them. [`Scene::compile`] makes it playable.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub(crate) content: gambol_scene::Scene,
    /// The clip that plays; the first if none was chosen.
    pub(crate) chosen_clip: Option<usize>,
    pub(crate) messages: Vec<Message>,
    pub(crate) script: Script,
    pub(crate) components: Components,
    pub(crate) paths: PathCache,
    pub(crate) stop: Stop,
    /// The files that were read.
    pub(crate) inputs: Vec<std::path::PathBuf>,
    /// If it was opened from a joint array, each body's joints before a skeleton was fitted to them.
    pub(crate) joint_data: std::sync::Arc<[gambol_motion::mocap::JointData]>,
    /// The options that it was read with, as text, to tell one render of its files from another.
    pub(crate) overrides: String,
    /// If it was opened from SMPL parameters or put on a body model, each person as the model has them.
    pub(crate) smpl: std::sync::Arc<[gambol_motion::mocap::to_smpl::Parameters]>,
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
