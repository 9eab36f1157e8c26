//! Puts motions on a character: chooses how each is carried over, and says what was assumed.

mod bone_map;
mod cast;
mod humanoid;
mod jointed;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gambol_formats::Files;
use gambol_formats::text::other_readings;
use gambol_motion::Rig;
use gambol_motion::humanoid::{Humanoid, Unmapped};
use gambol_motion::retarget::{Namesakes, carry_morphs, is_facial, unmoved_joints};
use gambol_scene::{Channel, Clip, Diagnostic, Graph, listed};

pub(crate) use bone_map::BoneMaps;
use bone_map::Section;
pub(crate) use humanoid::{People, Settings};

use crate::{Message, OpenOptions, Result, Scene};

type Mapping = std::result::Result<Humanoid, Unmapped>;
type Outcome<T> = std::result::Result<T, Diagnostic>;

/// Which of a performer's contacts retargeting keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contacts {
    /// All that touch the floor or a body, on the character's own mesh. Limbs stay out of its body and the floor.
    #[default]
    Skin,
    /// Planted feet only. Every other bone points where the performer's does.
    Feet,
}

impl OpenOptions {
    /// Chooses which contacts are kept when a motion is put on a character.
    #[must_use]
    pub fn contacts(mut self, contacts: Contacts) -> Self {
        self.retargeting.contacts = contacts;
        self
    }

    /// Whether a motion is moved and turned to start where its character stands, as it is by default. Without that,
    /// motions keep their places and headings, at one scale.
    #[must_use]
    pub fn recentre(mut self, recentre: bool) -> Self {
        self.retargeting.recentre = recentre;
        self
    }

    /// Corrects the bone maps of a character and its motions from a file, as [`OpenOptions::save_bone_map`] writes.
    #[must_use]
    pub fn bone_map(mut self, path: impl AsRef<Path>) -> Self {
        self.bone_map = Some(path.as_ref().to_owned());
        self
    }

    /// Writes the bone maps of the inputs to a file, even if they are not complete.
    #[must_use]
    pub fn save_bone_map(mut self, path: impl AsRef<Path>) -> Self {
        self.save_bone_map = Some(path.as_ref().to_owned());
        self
    }

    /// A copy of a character with these motions as its only clips, as [`OpenOptions::open_all`] makes from files.
    /// Each motion comes with the name of its file, or any name for its clip.
    pub fn retarget(&self, character: &Scene, motions: &[(&str, &Scene)]) -> Result<Scene> {
        let motions: Vec<(&Path, &Scene)> = motions.iter().map(|&(name, motion)| (Path::new(name), motion)).collect();
        let mut files = Files::default();
        let mut scene = character.clone();
        scene.inputs.extend(motions.iter().flat_map(|(_, motion)| motion.inputs.iter().cloned()));
        let file = character.inputs.first().map_or(Path::new("the character"), PathBuf::as_path);
        let mut scene = self.put_on(&mut files, (file, scene), &motions)?;
        scene.messages.extend(files.take_messages().into_iter().map(Message));
        scene.inputs.extend_from_slice(files.inputs());
        Ok(scene)
    }

    /// Reads a character, and replaces its clips with the motions, if there are any.
    pub(crate) fn combine(&self, files: &mut Files, character: &Path, motions: &[&Path]) -> Result<Scene> {
        let capture = if motions.is_empty() { self.capture.clone() } else { self.capture.for_character(character) };
        let scene = Self { capture, ..self.clone() }.read_one(files, character)?;
        let plain = Self { variables: Vec::new(), ..self.clone() };
        let read = motions.iter().map(|path| plain.read_motion(files, path, &scene.content.graph, &scene.script));
        let read: Vec<Scene> = read.collect::<Result<_>>()?;
        self.put_on(files, (character, scene), &motions.iter().copied().zip(&read).collect::<Vec<_>>())
    }

    fn put_on(&self, files: &mut Files, character: (&Path, Scene), motions: &[(&Path, &Scene)]) -> Result<Scene> {
        let (character, mut scene) = character;
        let maps = self.bone_map.as_ref().map(|path| BoneMaps::read(files, path)).transpose()?.unwrap_or_default();
        for unused in maps.motion_files().filter(|&file| !motions.iter().any(|(path, _)| file_name(path) == file)) {
            files.report(Diagnostic::warning(format!(
                "the bone map has a section for \"{unused}\", which is not among the motions"
            )));
        }
        let unrigged = match motions.first().filter(|_| self.bone_map.is_none() && self.save_bone_map.is_none()) {
            Some((_, motion)) => scene.rig_for(None, &motion.content, &file_name(character)),
            None => None,
        };
        let has_skin = |scene: &Scene| scene.content.graph.iter().any(|(_, node)| node.skin.is_some());
        if let Some((path, _)) = motions
            .iter()
            .find(|(_, motion)| has_skin(motion))
            .filter(|_| !has_skin(&scene) && scene.script.joints.is_empty())
        {
            let swapped = format!("{} gives only its motion, to {}", file_name(path), file_name(character));
            files.report(Diagnostic::warning(swapped).with_help("the character goes first, and its motions after it"));
        }
        let rig = Rig::new(&scene.content.graph);
        let mut receiver = Receiver::new(&rig, scene.content.axes_unknown, &maps)?.with_joints(&scene.script);
        receiver.settings = Settings { people: People::All, ..self.retargeting };
        receiver.unrigged = unrigged;
        if let Some(path) = &self.save_bone_map {
            save_maps(path, &[files.inputs(), &scene.inputs].concat(), &receiver, motions.iter().copied())?;
        }
        let mut clips = Vec::new();
        for &(path, motion) in motions {
            receiver.notes.extend(motion.messages.iter().map(|message| message.0.clone()));
            if motion.script.has_motion() {
                let cause = format!(
                    "only the clips of {} are taken, and not what its statements or scripts do",
                    file_name(path)
                );
                receiver
                    .notes
                    .push(Diagnostic::warning(cause).with_help("bake it first, and give the result as the motion"));
            }
            receiver.settings.states_heading = motion.states_heading;
            let blame = if receiver.body.is_ok() { path } else { character };
            let name = gambol_formats::files::stem(path);
            receiver
                .take(&super::capture::on_its_floor(motion), &name, &file_name(path), &mut clips)
                .map_err(|fault| fault.in_file(blame))?;
        }
        scene.messages.extend(receiver.notes.into_iter().map(Message));
        if let Some(ensemble) = receiver.ensemble {
            scene.content.graph = ensemble.without_stand_ins();
        }
        if !motions.is_empty() {
            scene.replace_clips(clips);
            scene.joint_data = Default::default();
        }
        Ok(scene)
    }
}

impl Scene {
    /// Puts the clips of another scene on this one's character, after the clips that it has.
    ///
    /// One clip is called `name`; several are called `name/` and then their own names. What was
    /// assumed is added to [`Scene::messages`].
    pub fn add_motion(&mut self, name: &str, motion: &Scene) -> Result<()> {
        let unrigged = self.rig_for(None, &motion.content, "the character");
        let rig = Rig::new(&self.content.graph);
        let maps = BoneMaps::default();
        let mut receiver = Receiver::new(&rig, self.content.axes_unknown, &maps)?.with_joints(&self.script);
        receiver.settings.states_heading = motion.states_heading;
        receiver.unrigged = unrigged;
        let mut clips = self.content.clips.clone();
        receiver.take(&super::capture::on_its_floor(motion), name, name, &mut clips)?;
        self.messages.extend(receiver.notes.into_iter().map(Message));
        self.first_new_clip.get_or_insert(self.content.clips.len());
        self.content.clips = clips;
        self.inputs.extend_from_slice(&motion.inputs);
        Ok(())
    }
}

/// A character that motions are put on.
pub(crate) struct Receiver<'a> {
    rig: &'a Rig<'a>,
    body: Mapping,
    axes_unknown: bool,
    maps: &'a BoneMaps,
    pub(crate) settings: Settings,
    /// The character with its copies, once a motion has had several people.
    ensemble: Option<cast::Bodies>,
    joints: jointed::Joints,
    /// The bone maps that are in the notes already.
    outlined: Vec<Vec<String>>,
    /// The clip that is being carried, if its file has several.
    clip: Option<String>,
    /// The joints that move in the file's clips so far, and that nothing of the character moves with.
    left_out: Vec<String>,
    /// Why the character, which is a bare mesh, could not be rigged.
    pub(crate) unrigged: Option<Diagnostic>,
    pub(crate) notes: Vec<Diagnostic>,
}

impl<'a> Receiver<'a> {
    pub(crate) fn new(rig: &'a Rig<'a>, axes_unknown: bool, maps: &'a BoneMaps) -> Outcome<Self> {
        Ok(Self {
            rig,
            body: maps.character.map(rig)?,
            axes_unknown,
            maps,
            settings: Settings::default(),
            ensemble: None,
            joints: Default::default(),
            outlined: Vec::new(),
            clip: None,
            left_out: Vec::new(),
            unrigged: None,
            notes: Vec::new(),
        })
    }

    /// A motion's nodes under the character's own spellings. One that was baked by the first release has the names of its
    /// source as they read in Windows-1252.
    fn respelt<'g>(&self, motion: &'g Graph) -> Cow<'g, Graph> {
        let mut spellings = BTreeMap::new();
        for (_, node) in self.rig.graph.iter() {
            spellings.extend(other_readings(&node.name).map(|reading| (reading, &node.name)));
        }
        self.rig.graph.iter().for_each(|(_, node)| _ = spellings.remove(&node.name));
        let mut graph = Cow::Borrowed(motion);
        for (id, node) in motion.iter() {
            if let Some(&own) = spellings.get(&node.name) {
                graph.to_mut()[id].name.clone_from(own);
            }
        }
        graph
    }

    /// Appends a motion's clips, under names that none of `clips` has.
    pub(crate) fn take(
        &mut self,
        motion: &gambol_scene::Scene,
        name: &str,
        file: &str,
        clips: &mut Vec<Clip>,
    ) -> Outcome<()> {
        let originals: Vec<&Clip> = motion.clips.iter().filter(|clip| !clip.tracks.is_empty()).collect();
        if originals.is_empty() {
            return Err(Diagnostic::error(format!("{file} has no animation"))
                .with_help("give the character first, and then its motions"));
        }
        let graph = self.respelt(&motion.graph);
        let rig = Rig::new(&graph);
        let body = self.map_of(&rig, file)?;
        for (index, original) in originals.iter().enumerate() {
            let stem = match (originals.len(), original.name.as_str()) {
                (1, _) => name.to_owned(),
                (_, "") => format!("{name}/{index}"),
                (_, own) => format!("{name}/{own}"),
            };
            let mut names = std::iter::once(stem.clone()).chain((2..).map(|k| format!("{stem}-{k}")));
            let name = names.find(|name| clips.iter().all(|clip| clip.name != *name)).unwrap_or_default();
            self.clip = (originals.len() > 1).then(|| name.clone());
            let is_face_only = original.tracks.iter().all(|track| is_facial(&rig, track));
            let mut clip = match is_face_only {
                true => Clip { tracks: Vec::new(), ..(*original).clone() },
                false => self.carry_any(&rig, &body, motion.axes_unknown, original, file)?,
            };
            self.add_morphs(&rig, original, file, &mut clip);
            if is_face_only && clip.tracks.is_empty() && originals.len() == 1 {
                return Err(Diagnostic::error(format!(
                    "{file} animates only morph targets, and the character has none of their names"
                )));
            }
            clips.push(Clip { name, ..clip });
        }
        let left_out = std::mem::take(&mut self.left_out);
        if !left_out.is_empty() {
            self.note(Diagnostic::warning(format!(
                "{file} also animates what the character lacks: {}",
                listed(&left_out)
            )));
        }
        Ok(())
    }

    /// Keeps the names for one warning about all of a file's clips.
    fn leave_out(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            if !self.left_out.contains(&name) {
                self.left_out.push(name);
            }
        }
    }

    /// Names the joints whose skin a retargeted clip leaves behind. `top` carries the rest of the character's body.
    fn warn_of_unmoved(&mut self, rig: &Rig, top: usize, clip: &Clip) {
        let names: Vec<String> = unmoved_joints(rig, top, clip).into_iter().map(|node| rig.label(node)).collect();
        if !names.is_empty() {
            let cause = format!("no mapped bone carries these, so their skin is left behind: {}", listed(&names));
            let help =
                "in the character's file, hang them from the bones that they belong with, or weight that skin to those";
            self.note(Diagnostic::warning(cause).with_help(help));
        }
    }

    /// What a message calls the clip that is being carried.
    fn subject(&self, file: &str) -> String {
        self.clip.as_ref().map_or_else(|| file.to_owned(), |clip| format!("\"{clip}\""))
    }

    /// Several people have had theirs carried one by one.
    fn add_morphs(&mut self, rig: &Rig, original: &Clip, file: &str, clip: &mut Clip) {
        let morphs = carry_morphs(self.rig, 0..self.rig.hierarchy.len(), rig, 0..rig.hierarchy.len(), original);
        if clip.tracks.iter().all(|track| track.channel != Channel::Weights) {
            clip.tracks.extend(morphs.tracks);
        }
        if !morphs.left_out.is_empty() {
            let names = listed(&morphs.left_out);
            self.note(Diagnostic::warning(format!("{file} animates morph targets that the character lacks: {names}")));
        }
    }

    fn map_of(&self, rig: &Rig, file: &str) -> Outcome<Mapping> {
        self.maps.motion(file).unwrap_or(&Section::default()).map(rig)
    }

    fn carry(&mut self, rig: &Rig, body: &Mapping, axes_unknown: bool, clip: &Clip, file: &str) -> Outcome<Clip> {
        let namesakes = Namesakes::new(self.rig, rig);
        let is_mapped_alike = match (&self.body, body) {
            (Ok(ours), Ok(theirs)) => theirs.bones().all(|(bone, node)| namesakes.twin(node) == ours.get(bone)),
            _ => true,
        };
        // A file that states no axes may have a character's joints and still lie on its side.
        let is_copy = is_mapped_alike
            && (axes_unknown == self.axes_unknown || body.is_err())
            && namesakes.are_interchangeable(clip);
        // Names that several people share would put all their keys on one skeleton.
        let is_copy = is_copy && (rig.hierarchy.len() == self.rig.hierarchy.len() || Humanoid::several(rig).is_empty());
        // Two creatures with the same joints are better matched by those than as people.
        let are_kin = namesakes.cover(clip)
            && matches!((&self.body, body), (Ok(ours), Ok(theirs)) if ours.is_creature(self.rig) && theirs.is_creature(rig));
        if !is_copy
            && !are_kin
            && let Some(retargeted) = self.carry_humanoid(rig, body, axes_unknown, clip, file)?
        {
            return Ok(retargeted);
        }
        let (carried, how) = match (&self.body, body) {
            _ if is_copy => (namesakes.copy(clip), "has the character's own skeleton, so its keys were copied"),
            (Err(why), _) if !namesakes.cover(clip) && self.has_declared_joints() => {
                return Err(with_remedy(why, "the character"));
            }
            (Err(why), _) if !namesakes.cover(clip) => {
                return Err(self.unrigged.take().unwrap_or_else(|| unmapped(why, self.rig, "the character")));
            }
            (_, Err(why)) if !namesakes.cover(clip) => return Err(unmapped(why, rig, file)),
            _ => (namesakes.follow(clip)?, "was matched to the character by its joints' names"),
        };
        self.note(Diagnostic::note(format!("{file} {how}")));
        let still = namesakes.held_still(clip, &carried);
        if !still.is_empty() {
            let kept = format!("the character keeps its bones' sizes, though {file} stretches {}", listed(&still));
            self.note(Diagnostic::warning(kept));
        }
        let lost = namesakes.left_out(clip);
        if !lost.is_empty() {
            let listed = listed(&lost);
            self.note(
                Diagnostic::warning(format!("{file} also animates what the character lacks: {listed}"))
                    .counted_as("unmapped-bone"),
            );
        }
        Ok(carried)
    }

    fn note(&mut self, note: Diagnostic) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// Why a rig can neither give nor take a motion.
fn unmapped(why: &Unmapped, rig: &Rig, whose: &str) -> Diagnostic {
    // A puppet of plain nodes has no joints either, but then some of its parts were found.
    let shows_nothing = matches!(why, Unmapped::Partial(found) if found.nodes().next().is_none());
    if shows_nothing && !(0..rig.hierarchy.len()).any(|node| rig.is_joint(node)) {
        return Diagnostic::error(format!("{whose} has no skeleton")).with_help(
            "rig it first, as `gambol rig` does a humanoid; or, if it has a node for each limb, name those with --bone-map",
        );
    }
    with_remedy(why, whose)
}

fn with_remedy(why: &Unmapped, whose: &str) -> Diagnostic {
    why.diagnostic(whose).with_help(match why {
        Unmapped::Quadruped => {
            "such a rig takes motions from another quadruped, with two joints or more in each leg, or from a skeleton \
             with the same joint names"
        }
        Unmapped::Partial(found) if found.nodes().next().is_none() => {
            "for a humanoid, write the map with --save-bone-map FILE, fill it in, and pass it with --bone-map FILE; an \
             animal is mapped only if it was bound standing on four legs, each a chain of two joints or more"
        }
        Unmapped::Partial(_) => "write the map with --save-bone-map FILE, fill it in, and pass it with --bone-map FILE",
    })
}

fn save_maps<'a>(
    path: &Path,
    inputs: &[PathBuf],
    receiver: &Receiver,
    motions: impl Iterator<Item = (&'a Path, &'a Scene)>,
) -> Outcome<()> {
    let section = |title: &str, rig: &Rig, body: &Mapping| match body {
        Ok(body) | Err(Unmapped::Partial(body)) => bone_map::section(title, rig, body),
        Err(Unmapped::Quadruped) => bone_map::section(title, rig, &Humanoid::default()),
    };
    let mut text = format!("{}\n{}", bone_map::HEADER, section("character", receiver.rig, &receiver.body));
    for (motion_path, motion) in motions {
        let rig = Rig::new(&motion.content.graph);
        let file = file_name(motion_path);
        text += &section(&format!("motion {}", bone_map::quoted(&file)), &rig, &receiver.map_of(&rig, &file)?);
    }
    gambol_formats::output::write(path, inputs, text.as_bytes())
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
