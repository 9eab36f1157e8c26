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
    /// The clips from this one on were put on the character, and are not its file's own.
    pub(crate) first_new_clip: Option<usize>,
    pub(crate) shelf: Vec<ShelvedClip>,
    pub(crate) messages: Vec<Message>,
    pub(crate) script: Script,
    pub(crate) components: Components,
    pub(crate) paths: PathCache,
    pub(crate) stop: Stop,
    /// The files that were read.
    pub(crate) inputs: Vec<std::path::PathBuf>,
    /// If it was opened from a joint array, each body's joints before a skeleton was fitted to them.
    pub(crate) joint_data: std::sync::Arc<[gambol_motion::mocap::JointData]>,
    /// If it was opened from markers, the frame of their recording at which it starts.
    pub(crate) first_frame: usize,
    /// Whether it was opened from a model file that states its axes, whose clips are turned from its rest pose on purpose.
    pub(crate) states_heading: bool,
    /// The options that it was read with, as text, to tell one render of its files from another.
    pub(crate) overrides: String,
    /// If it was opened from SMPL parameters or put on a body model, each person as the model has them.
    pub(crate) smpl: std::sync::Arc<[gambol_motion::mocap::to_smpl::Parameters]>,
}

/// A clip that a bake may write, though it is not one of the scene's own: an import's, or one that motions replaced.
#[derive(Clone, Debug)]
pub(crate) struct ShelvedClip {
    pub(crate) clip: gambol_scene::Clip,
    /// The node that holds its character, if that is not the whole scene.
    pub(crate) character: Option<gambol_scene::NodeId>,
    pub(crate) axes_unknown: bool,
    /// Whether a `clip` statement made it, and not the character's file.
    pub(crate) is_named: bool,
    /// The clip as it was before any edit.
    pub(crate) origin: gambol_scene::Clip,
}

impl Scene {
    /// The `clip` statement whose clip has been chosen to play.
    pub(crate) fn chosen_statement(&self) -> Option<&ShelvedClip> {
        let chosen = self.content.clips.get(self.chosen_clip?)?;
        self.shelf.iter().find(|shelved| shelved.is_named && shelved.clip == *chosen)
    }

    /// Makes these the scene's only clips, and shelves those that it had.
    pub(crate) fn replace_clips(&mut self, clips: Vec<gambol_scene::Clip>) {
        let axes_unknown = self.content.axes_unknown;
        for clip in std::mem::replace(&mut self.content.clips, clips) {
            self.shelf.push(ShelvedClip { origin: clip.clone(), clip, character: None, axes_unknown, is_named: false });
        }
        self.chosen_clip = None;
        self.first_new_clip = Some(0);
    }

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
        let is_own = self.content.clips.iter().any(|clip| clip.name == choice);
        if let Some(shelved) =
            self.shelf.iter().find(|shelved| shelved.is_named && shelved.clip.name == choice && !is_own)
        {
            self.content.clips.push(shelved.clip.clone());
        }
        self.chosen_clip = Some(find_clip(&self.content.clips, choice)?);
        Ok(())
    }
}

/// The index of a clip, given its name or else its index. The clips of a motion file are called `file/clip`, and the
/// second part is enough where it is unique.
pub(crate) fn find_clip(clips: &[gambol_scene::Clip], choice: &str) -> std::result::Result<usize, Diagnostic> {
    const MOST_LISTED: usize = 20;
    let names = || clips.iter().map(|clip| clip.name.as_str());
    let by_index = || choice.parse().ok().filter(|&index| index < clips.len());
    let by_own_name = || {
        let mut found =
            (0..clips.len()).filter(|&k| clips[k].name.split_once('/').is_some_and(|(_, own)| own == choice));
        found.next().filter(|_| found.next().is_none())
    };
    names().position(|name| name == choice).or_else(by_index).or_else(by_own_name).ok_or_else(|| {
        let listed: Vec<String> =
            names().take(MOST_LISTED).enumerate().map(|(k, name)| format!("{k} \"{name}\"")).collect();
        let help = match clips.len() {
            0 => "there are no clips".to_owned(),
            1..=MOST_LISTED => format!("the clips are {}", listed.join(", ")),
            count => format!("the clips are {} and {} more", listed.join(", "), count - MOST_LISTED),
        };
        Diagnostic::error(format!("there is no clip \"{choice}\"")).with_help(help).suggesting(choice, names())
    })
}
