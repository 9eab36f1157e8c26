//! Which clips a bake holds, in what order, under what names and with what edits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use gambol_scene::{Clip, Diagnostic, Graph, NodeId, listed};

use super::{Bake, record, springs, unrecorded};
use crate::clips::edit::Step;
use crate::clips::graph::StateGraph;
use crate::clips::layer::Overlay;
use crate::motion::Playback;
use crate::stage::Script;
use crate::stage::ShelvedClip;
use crate::{ClipEdit, Result, RootMotion, Scene};

/// What was asked of the clips. A clip's name of `None` stands for all but those that are only kept.
#[derive(Clone, Debug, Default)]
pub(super) struct ClipSet {
    keeps_own: bool,
    names: Vec<(String, String)>,
    edits: Vec<(Option<String>, ClipEdit)>,
    root_motions: Vec<(Option<String>, Option<RootMotion>)>,
}

/// One clip of a bake.
#[derive(Clone)]
pub(super) struct Take {
    pub(super) clip: Clip,
    /// The clip as it was read.
    pub(super) origin: Clip,
    /// The node that holds its character, if that is not the whole scene.
    character: Option<NodeId>,
    axes_unknown: bool,
    /// Whether it is the character's own, and there only because of [`Bake::keep_clips`].
    is_kept: bool,
    /// Whether it was sampled at the bake's rate already.
    is_recorded: bool,
    /// Whether it was made here, and is not as its character's file has it.
    is_new: bool,
}

impl Bake {
    /// Keeps a character's own clips beside the motions that were put on it, or that its scene plays.
    #[must_use]
    pub fn keep_clips(mut self, keep: bool) -> Self {
        self.clips.keeps_own = keep;
        self
    }

    /// Gives a clip another name, by which edits then know it. A motion's clip is called after its file, without the
    /// extension; several from one file, called `FILE/CLIP`, are all renamed by `FILE`.
    #[must_use]
    pub fn rename_clip(mut self, clip: impl Into<String>, name: impl Into<String>) -> Self {
        self.clips.names.push((clip.into(), name.into()));
        self
    }

    /// Edits a clip as it is baked, after any earlier edits; with `None`, every clip but those that are only kept.
    ///
    /// ```no_run
    /// use gambol::{Bake, ClipEdit, OpenOptions, RootMotion};
    /// let scene = OpenOptions::new().open_all(["hero.glb", "02_01.bvh", "jump.fbx"])?;
    /// let bake = Bake::new().rename_clip("02_01", "Walk").edit_clip("Walk", ClipEdit::new().trim(0.5, 1.6).looped(1));
    /// bake.root_motion(None, RootMotion::Extract).root_motion("jump", None).write(&scene, "game.glb")?;
    /// # Ok::<(), gambol::Error>(())
    /// ```
    #[must_use]
    pub fn edit_clip<'a>(mut self, clip: impl Into<Option<&'a str>>, edit: ClipEdit) -> Self {
        self.clips.edits.push((clip.into().map(str::to_owned), edit));
        self
    }

    /// Removes or extracts a clip's travel after all edits, or with `None` keeps it. With no clip named, it is the
    /// choice for those that have none of their own.
    #[must_use]
    pub fn root_motion<'a>(mut self, clip: impl Into<Option<&'a str>>, what: impl Into<Option<RootMotion>>) -> Self {
        self.clips.root_motions.push((clip.into().map(str::to_owned), what.into()));
        self
    }

    /// The scene without clips, and the clips that play all of its motion.
    pub(super) fn takes(
        &self,
        scene: &Scene,
        messages: &mut Vec<Diagnostic>,
    ) -> Result<(gambol_scene::Scene, Vec<Take>)> {
        let is_driven = !scene.script.is_idle();
        let mut content = if is_driven { record::record(scene, self, messages)? } else { scene.content.clone() };
        let chosen = scene.chosen_clip.filter(|&chosen| chosen < scene.content.clips.len());
        let played = played_clips(scene);
        let take = |clip: Clip| Take {
            origin: clip.clone(),
            clip,
            character: None,
            axes_unknown: scene.content.axes_unknown,
            is_kept: false,
            is_recorded: is_driven,
            is_new: false,
        };
        let mut takes: Vec<Take> = std::mem::take(&mut content.clips).into_iter().map(take).collect();
        takes.iter_mut().skip(scene.first_new_clip.unwrap_or(usize::MAX)).for_each(|take| take.is_new = true);
        let mut own = Vec::new();
        if is_driven {
            // A recording of one clip alone, at its own pace, stands for that clip, and inherits what its file says of it.
            let whole = scene.content.clips.get(scene.chosen_clip.unwrap_or(0));
            if let ([recording], &[only]) =
                (&mut takes[..], &played.iter().copied().chain(whole).collect::<Vec<_>>()[..])
                && !is_retimed(scene)
            {
                let shelved = scene.shelf.iter().find(|shelved| is_same(&shelved.clip, only));
                recording.origin = shelved.map_or(only, |shelved| &shelved.origin).clone();
            }
            let others = scene
                .content
                .clips
                .iter()
                .filter(|clip| chosen.is_none() && !whole.is_some_and(|whole| is_same(whole, clip)));
            own.extend(others.map(|clip| Take { is_kept: true, is_recorded: false, ..take(clip.clone()) }));
        } else if let Some(chosen) = chosen {
            takes = vec![takes.swap_remove(chosen)];
        }
        let used: HashSet<_> = played.iter().copied().map(identity).collect();
        let living = scene.shelf.iter().filter(|shelved| shelved.character.is_none_or(|id| content.graph.contains(id)));
        for shelved in living {
            let is_played = used.contains(&identity(&shelved.clip));
            if !shelved.is_named {
                own.push(Take::from(shelved));
            } else if !is_played && chosen.is_none() {
                takes.push(Take::from(shelved));
            }
        }
        if self.clips.keeps_own {
            // Ahead of motions, the character's clips keep their indices.
            let first = if is_driven { takes.len() } else { 0 };
            takes.splice(first..first, own);
            if scene.shelf.iter().any(|shelved| shelved.character.is_some_and(|id| !content.graph.contains(id))) {
                messages.push(Diagnostic::warning("the clips of a flock's members and of particles cannot be kept"));
            }
        } else {
            own.retain(|take| !used.contains(&identity(&take.clip)));
            messages.extend(dropped(&own));
        }
        if is_driven {
            messages.extend(unrecorded::warnings(scene, &content.graph, takes.iter().any(|take| !take.is_recorded)));
        }
        self.clips.apply(&mut takes, &mut content.graph, &scene.script)?;
        distinguish(&mut takes, &content.graph, messages);
        for take in takes.iter_mut().filter(|take| take.is_new && !take.is_recorded && scene.script.implied.is_some()) {
            springs::add_tracks(&mut take.clip, &content.graph, self.key_tolerance())?;
        }
        if self.fps.is_some() {
            for take in takes.iter_mut().filter(|take| !take.is_recorded && !take.clip.tracks.is_empty()) {
                let alone = gambol_scene::Scene { clips: vec![take.clip.clone()], ..content.clone() };
                let alone = Scene { content: alone, stop: scene.stop.clone(), ..Scene::default() };
                if let Some(sampled) = record::record(&alone, self, messages)?.clips.pop() {
                    take.clip = sampled;
                }
            }
        }
        Ok((content, takes))
    }

    /// For a format that holds only what a scene plays: the scene, with the clips that were asked for as its own.
    pub(super) fn with_one_clip<'a>(&self, scene: &'a Scene, messages: &mut Vec<Diagnostic>) -> Result<Cow<'a, Scene>> {
        let ClipSet { keeps_own, names, edits, root_motions } = &self.clips;
        if *keeps_own {
            return Err(Diagnostic::error(
                "this format holds one clip, so the character's own cannot be kept beside it",
            )
            .into());
        }
        let is_edited = !(names.is_empty() && edits.is_empty() && root_motions.is_empty());
        let played = played_clips(scene);
        let is_unplayed =
            |shelved: &ShelvedClip| shelved.is_named && !played.iter().any(|clip| is_same(clip, &shelved.clip));
        let has_unplayed = scene.chosen_clip.is_none() && scene.shelf.iter().any(is_unplayed);
        if !is_edited && !has_unplayed {
            return Ok(Cow::Borrowed(scene));
        }
        let mut remarks = Vec::new();
        let every_frame = Self { exact: true, fps: self.fps.filter(|_| !scene.script.is_idle()), ..self.clone() };
        let content = every_frame.keyed(scene, &mut remarks)?;
        // The character's own clips could not have been kept.
        messages.extend(remarks.into_iter().filter(|remark| remark.help() != Some(KEEP_HELP)));
        let script = scene.script.passive_joints();
        Ok(Cow::Owned(Scene {
            content,
            script,
            stop: scene.stop.clone(),
            inputs: scene.inputs.clone(),
            // These say which body it is and where its floor is, which no edit of a clip changes.
            smpl: scene.smpl.clone(),
            joint_data: scene.joint_data.clone(),
            ..Scene::default()
        }))
    }
}

impl From<&ShelvedClip> for Take {
    fn from(shelved: &ShelvedClip) -> Self {
        Self {
            clip: shelved.clip.clone(),
            origin: shelved.origin.clone(),
            character: shelved.character,
            axes_unknown: shelved.axes_unknown,
            is_kept: !shelved.is_named,
            is_recorded: false,
            is_new: shelved.is_named,
        }
    }
}

/// The clips that the scene's recipes play.
fn played_clips(scene: &Scene) -> Vec<&Clip> {
    let states = scene.script.recipes::<StateGraph>().flat_map(|graph| &graph.states);
    let mut clips: Vec<&Clip> = states.flat_map(|state| &state.clips).map(|entry| &entry.0).collect();
    clips.extend(scene.script.recipes::<Playback>().map(|playback| &playback.clip));
    clips.extend(scene.script.recipes::<Overlay>().map(|layer| &layer.clip));
    clips
}

fn is_retimed(scene: &Scene) -> bool {
    let mut states = scene.script.recipes::<StateGraph>().flat_map(|graph| &graph.states);
    states.any(|state| state.speed.as_constant() != Some(1.0)) || scene.script.recipes::<Playback>().next().is_some()
}

/// What the copies of one clip, on the same nodes, have in common.
fn identity(clip: &Clip) -> (&str, Option<(NodeId, *const f32)>) {
    (&clip.name, clip.tracks.first().map(|track| (track.node, track.keys.values.as_ptr())))
}

fn is_same(a: &Clip, b: &Clip) -> bool {
    identity(a) == identity(b)
}

pub(super) const KEEP_HELP: &str = "--keep-clips keeps them";

fn dropped(takes: &[Take]) -> Option<Diagnostic> {
    let mut names: Vec<String> = Vec::new();
    for take in takes {
        let name = format!("\"{}\"", take.clip.name);
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let note = Diagnostic::note(format!("the character's own clips were dropped: {}", listed(&names)));
    (!takes.is_empty()).then(|| note.with_help(KEEP_HELP))
}

/// Players find clips by name, so a new clip whose name is taken gets its character's name or a number.
fn distinguish(takes: &mut [Take], graph: &Graph, messages: &mut Vec<Diagnostic>) {
    let mut taken: HashSet<String> = takes.iter().map(|take| take.clip.name.clone()).collect();
    // For each name: where its first clip is from, and the last number given to another. One file's clips may share a name.
    let mut owners = HashMap::new();
    let mut renamed = Vec::new();
    let (kept, new): (Vec<&mut Take>, Vec<&mut Take>) = takes.iter_mut().partition(|take| take.is_kept);
    for take in kept.into_iter().chain(new) {
        let old = take.clip.name.clone();
        let from = (take.is_kept, take.character);
        let (owner, count) = owners.entry(old.clone()).or_insert((from, 1));
        if *owner == from {
            continue;
        }
        let mut name = take.character.map_or(old.clone(), |id| format!("{}/{old}", graph[id].name));
        while !taken.insert(name.clone()) {
            *count += 1;
            name = format!("{old}-{count}");
        }
        renamed.push(format!("\"{old}\" as \"{name}\""));
        take.clip.name = name;
    }
    if !renamed.is_empty() {
        messages.push(Diagnostic::note(format!(
            "clips whose names were taken are written under others: {}",
            listed(&renamed)
        )));
    }
}

impl ClipSet {
    fn apply(&self, takes: &mut Vec<Take>, graph: &mut Graph, script: &Script) -> Result<()> {
        // All are found before any is renamed, so that two clips can swap names.
        let renamed = self.names.iter().map(|(old, new)| Ok((find(takes, Some(old))?, old, new)));
        let renamed = renamed.collect::<Result<Vec<_>>>()?;
        for (indices, old, new) in &renamed {
            for &index in indices {
                let name = &mut takes[index].clip.name;
                *name = format!(
                    "{new}{}",
                    name.strip_prefix(*old).filter(|rest| rest.starts_with('/')).unwrap_or_default()
                );
            }
        }
        for &index in renamed.iter().flat_map(|(indices, ..)| indices) {
            let Take { clip, is_kept, .. } = &takes[index];
            if takes.iter().filter(|other| other.clip.name == clip.name && other.is_kept == *is_kept).count() > 1 {
                return Err(Diagnostic::error(format!("two clips would be called \"{}\"", clip.name)).into());
            }
        }
        for (name, edit) in &self.edits {
            for mut index in find(takes, name.as_deref())? {
                if let Some(name) = &edit.name {
                    let mut copy = Take { is_kept: false, ..takes[index].clone() };
                    copy.clip.name = name.clone();
                    takes.push(copy);
                    index = takes.len() - 1;
                }
                let has_root_motion = edit.has_root_motion() || self.root_motion_of(takes, index).is_some();
                for step in &edit.steps {
                    edit_take(takes, index, &step.with_root_motion(has_root_motion), graph, script)?;
                }
            }
        }
        self.root_motions.iter().try_for_each(|(name, _)| find(takes, name.as_deref()).map(drop))?;
        for index in 0..takes.len() {
            if let Some(what) = self.root_motion_of(takes, index) {
                edit_take(takes, index, &Step::RootMotion(what), graph, script)?;
            }
        }
        Ok(())
    }

    /// The last choice that names a take, or else the last for all.
    fn root_motion_of(&self, takes: &[Take], index: usize) -> Option<RootMotion> {
        let choices = self.root_motions.iter();
        let own = choices.filter(|(name, _)| find(takes, name.as_deref()).is_ok_and(|found| found.contains(&index)));
        own.max_by_key(|(name, _)| name.is_some())?.1
    }
}

fn edit_take(takes: &mut [Take], index: usize, step: &Step, graph: &mut Graph, script: &Script) -> Result<()> {
    let known: Vec<Clip> = takes.iter().map(|take| take.clip.clone()).collect();
    let take = &mut takes[index];
    let edited = step.apply(&take.clip, graph, take.character, take.axes_unknown, &known, script);
    take.clip = edited.map_err(|fault| fault.at(format!("clip \"{}\"", take.clip.name)))?;
    Ok(())
}

/// The takes that a name stands for: one clip, or all of a file's. A motion outranks a kept clip of the same name.
fn find(takes: &[Take], name: Option<&str>) -> Result<Vec<usize>> {
    let those =
        |fits: &dyn Fn(&Take) -> bool| (0..takes.len()).filter(|&index| fits(&takes[index])).collect::<Vec<_>>();
    let Some(name) = name else {
        let all = Some(those(&|take| !take.is_kept)).filter(|all| !all.is_empty());
        return Ok(all.ok_or_else(|| Diagnostic::error("there is no clip to edit"))?);
    };
    let candidates = [
        those(&|take| take.clip.name == name && !take.is_kept),
        those(&|take| take.clip.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))),
        those(&|take| take.clip.name == name),
    ];
    match candidates.into_iter().find(|found| !found.is_empty()) {
        Some(found) => Ok(found),
        None => {
            Ok(vec![crate::stage::find_clip(&takes.iter().map(|take| take.clip.clone()).collect::<Vec<_>>(), name)?])
        }
    }
}
