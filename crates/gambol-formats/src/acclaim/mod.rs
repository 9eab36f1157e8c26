//! Acclaim's pair of files, in which the CMU database is published: an ASF skeleton, and an AMC motion for it.
//!
//! Every bone becomes a joint at the bone's start, unturned in the rest pose. A bone's channels are in axes of its own,
//! so its rotation from its parent is `axes * channels * axes⁻¹`.

mod motion;
mod skeleton;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Keys, Node, NodeId, Scene, Track, Trs};
use glam::{DQuat, DVec3, Quat};
use motion::Motion;
use skeleton::{Bone, Dof, Skeleton};

use crate::text::{self, span_of};
use crate::{Files, files};

/// Frames a second where the file gives none: the rate of nearly all the CMU database.
const USUAL_RATE: f64 = 120.0;

/// Reads a skeleton alone, in its rest pose.
pub fn read_skeleton(files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Scene, Diagnostic> {
    Ok(nodes(&parse_skeleton(files, path, &text::decode(bytes))?).0)
}

/// Reads a motion, and the skeleton that goes with it. `rate` outranks the file's.
pub fn read_motion(files: &mut Files, path: &Path, bytes: &[u8], rate: Option<f64>) -> Result<Scene, Diagnostic> {
    let text = text::decode(bytes);
    let beside = find_skeleton(files, path, &text).map_err(|fault| fault.in_file(path))?;
    let skeleton_text = files.read_text(&beside)?;
    let skeleton = parse_skeleton(files, &beside, &skeleton_text)?;
    let mut motion = Motion::parse(&text, &skeleton).map_err(|fault| fault.in_file(path))?;
    motion.warnings.drain(..).for_each(|warning| files.report(warning.in_file(path)));
    let guessed = if rate.or(motion.rate).is_none() { " (--rate changes it)" } else { "" };
    let rate = rate.or(motion.rate).unwrap_or(USUAL_RATE);
    let name = beside.file_name().unwrap_or_default().display();
    let taken =
        format!("took the skeleton from {name}, and {} frames at {rate} a second{guessed}", motion.numbers.len());
    files.report(Diagnostic::note(taken).in_file(path));

    let (mut scene, ids) = nodes(&skeleton);
    let times: Arc<[f32]> =
        motion.numbers.iter().map(|number| ((number - motion.numbers[0]) as f64 / rate) as f32).collect();
    let mut tracks = Vec::new();
    for ((bone, &node), values) in skeleton.bones.iter().zip(&ids).zip(&motion.values) {
        let mut key = |channel, values| tracks.push(Track { node, channel, keys: Keys::linear(times.clone(), values) });
        if bone.dofs.iter().any(|dof| matches!(dof, Dof::Slide(_))) {
            key(Channel::Translation, translations(&skeleton, bone, values));
        }
        if bone.dofs.iter().any(|dof| matches!(dof, Dof::Turn(_))) {
            key(Channel::Rotation, rotations(bone, values, motion.radians_per_unit));
        }
    }
    let duration = (motion.numbers[motion.numbers.len() - 1] - motion.numbers[0]) as f64 / rate;
    scene.clips.push(Clip { name: files::stem(path), duration, rate: Some(rate), tracks });
    Ok(scene)
}

fn parse_skeleton(files: &mut Files, path: &Path, text: &str) -> Result<Skeleton, Diagnostic> {
    let skeleton = Skeleton::parse(text).map_err(|fault| fault.in_file(path))?;
    if let Some(bone) = skeleton.bones.iter().find(|bone| bone.dofs.contains(&Dof::Stretch)) {
        let fixed = format!("bones keep their lengths, so the channel that stretches \"{}\" is left out", bone.name);
        files.report(Diagnostic::warning(fixed).in_file(path));
    }
    Ok(skeleton)
}

/// The skeleton of a motion: one given before it, the one that it names, one named like it, or the only one there is.
fn find_skeleton(files: &mut Files, path: &Path, text: &str) -> Result<PathBuf, Diagnostic> {
    let is_skeleton = |path: &PathBuf| files::extension(path) == "asf";
    if let Some(given) = files.inputs().first().filter(|input| is_skeleton(input)) {
        return Ok(given.clone());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut beside: Vec<PathBuf> =
        entries.map(|entry| path.with_file_name(entry.file_name())).filter(is_skeleton).collect();
    beside.sort();
    let stated = text.lines().next().and_then(|line| line.strip_prefix("#!OML:ASF")?.trim().rsplit(['/', '\\']).next());
    let own = files::stem(path);
    // The CMU database names a motion 01_02.amc for its subject's 01.asf.
    let subject = own.split(['_', '-']).next().unwrap_or(&own);
    let stated = stated.map(|name| files::stem(Path::new(name)));
    let named = |name: &str| beside.iter().find(|path| files::stem(path).eq_ignore_ascii_case(name));
    if let Some(found) = stated.as_deref().into_iter().chain([&own, subject]).find_map(named) {
        return Ok(found.clone());
    }
    let help = format!("put it beside the motion as {subject}.asf, or give it first, as in `body.asf {own}.amc`");
    match &beside[..] {
        [only] => {
            let name = only.file_name().unwrap_or_default().display();
            let doubt = Diagnostic::warning(format!("no skeleton is named for this motion, so {name} was tried"));
            files.report(doubt.with_help(help).in_file(path));
            Ok(only.clone())
        }
        [] => Err(Diagnostic::error("this motion needs its .asf skeleton, and its folder has none").with_help(help)),
        _ => Err(Diagnostic::error(format!("none of the {} .asf files here is named for this motion", beside.len()))
            .with_help(help)),
    }
}

/// A node for each bone, and one more at the tip of each that has no children.
fn nodes(skeleton: &Skeleton) -> (Scene, Vec<NodeId>) {
    // Only custom says that the unit is the inch and that Y is up.
    let mut scene = Scene { axes_unknown: true, ..Scene::default() };
    let mut add = |parent: Option<NodeId>, name: String, offset: DVec3| {
        let local = Trs::from_translation((offset * skeleton.metres_per_unit).as_vec3()).into();
        scene.graph.add(parent, Node { local, is_joint: true, ..Node::named(name) })
    };
    let mut ids: Vec<NodeId> = Vec::new();
    for (index, bone) in skeleton.bones.iter().enumerate() {
        ids.push(add(bone.parent.map(|parent| ids[parent]), bone.name.clone(), skeleton.offset(bone)));
        if skeleton.bones.iter().all(|other| other.parent != Some(index)) {
            add(Some(ids[index]), format!("{}_End", bone.name), bone.vector);
        }
    }
    (scene, ids)
}

fn translations(skeleton: &Skeleton, bone: &Bone, values: &[f64]) -> Vec<f32> {
    let place = |frame: &[f64]| {
        let mut shift = DVec3::ZERO;
        for (dof, value) in bone.dofs.iter().zip(frame) {
            if let Dof::Slide(axis) = *dof {
                shift[axis] = *value;
            }
        }
        // The root's channels give its place in the world; the others' are a shift from rest.
        let place = if bone.parent.is_none() { shift } else { skeleton.offset(bone) + bone.axes * shift };
        (place * skeleton.metres_per_unit).as_vec3().to_array()
    };
    values.chunks_exact(bone.dofs.len()).flat_map(place).collect()
}

/// Quaternions, each on the side of the one before. Channels turn about fixed axes, in the order listed.
fn rotations(bone: &Bone, values: &[f64], radians_per_unit: f64) -> Vec<f32> {
    let mut rotations = Vec::new();
    let mut previous = Quat::IDENTITY;
    for frame in values.chunks_exact(bone.dofs.len()) {
        let mut turn = DQuat::IDENTITY;
        for (dof, angle) in bone.dofs.iter().zip(frame) {
            if let Dof::Turn(axis) = *dof {
                turn = DQuat::from_axis_angle(DVec3::AXES[axis], angle * radians_per_unit) * turn;
            }
        }
        let rotation = (bone.axes * turn * bone.axes.conjugate()).as_quat();
        previous = if rotation.dot(previous) < 0.0 { -rotation } else { rotation };
        rotations.extend(previous.to_array());
    }
    rotations
}

/// The words of each line that has any, without comments. Commas and brackets only part words.
fn lines(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let words = text.lines().map(|line| {
        let words = line.split('#').next().unwrap_or_default().split(|c: char| c.is_whitespace() || "()".contains(c));
        words.map(|word| word.trim_matches(',')).filter(|word| !word.is_empty()).collect::<Vec<&str>>()
    });
    words.filter(|words| !words.is_empty())
}

fn fault(text: &str, word: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at_span(text, span_of(text, word))
}

fn number(text: &str, word: &str) -> Result<f64, Diagnostic> {
    /// No length or angle is anywhere near this, and products of smaller numbers stay finite.
    const LARGEST: f64 = 1e9;
    text::number(word).filter(|value| value.abs() < LARGEST).ok_or_else(|| fault(text, word, "expected a number here"))
}
