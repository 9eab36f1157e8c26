//! Bakes a stage's skeleton as BVH or as an array, and says what those cannot hold.

use std::path::Path;

use gambol_formats::bvh;
use gambol_formats::capture::{npy, sidecar};
use gambol_formats::output::{self, Output};
use gambol_motion::humanoid::Axes;
use gambol_scene::Diagnostic;

use super::sampled::Sampled;
use crate::{Bake, Message, Result, Scene, Stage};

impl Bake {
    /// Writes an `.npy` in a well-known order of joints: `smpl22`, `smpl24`, `h36m` or `coco`. For an `.npz` of
    /// SMPL parameters, it names the model: `smpl`, `smplh` or `smplx`.
    #[must_use]
    pub fn to_rig(mut self, name: impl Into<String>) -> Self {
        self.rig = Some(name.into());
        self
    }
}

/// Writes `.npy`, `.npz` or else `.bvh`.
pub(crate) fn skeleton(scene: &Scene, bake: &Bake, path: &Path) -> Result<Vec<Message>> {
    let stage = scene.compile()?;
    let mut remarks = match gambol_formats::files::extension(path).as_str() {
        "npy" => npy(&stage, bake.rig.as_deref(), bake.fps, path)?,
        "npz" => [left_out(&stage, "an .npz"), super::smpl::write(scene, &stage, bake, path)?].concat(),
        _ => bvh(&stage, bake.fps, path)?,
    };
    let is_stood_up = bake.rig.is_some() || gambol_formats::files::extension(path) == "npz";
    if is_stood_up && stage.content.axes_unknown && !Axes::of(&stage.content, stage.clip()).floor_is_at_zero {
        remarks.push(Diagnostic::note("the input has no floor at height 0, so the body was stood on one"));
    }
    remarks.splice(..0, stage.messages().iter().map(|message| message.0.clone()));
    if let ([first, _, ..], None) = (&scene.content.clips[..], scene.chosen_clip) {
        let only =
            format!("the file holds one clip, so only \"{}\" of {} was written", first.name, scene.content.clips.len());
        remarks.push(Diagnostic::warning(only).with_help("choose another with --clip"));
    }
    Ok(remarks.into_iter().map(Message).collect())
}

fn bvh(stage: &Stage, fps: Option<f64>, path: &Path) -> Result<Vec<Diagnostic>> {
    let sampled = Sampled::new(stage, fps)?;
    let motion = sampled.motion();
    let joints = motion.joints.iter().zip(motion.rotations.iter().zip(&motion.translations));
    let joints: Vec<bvh::BvhJoint> = joints
        .map(|(joint, (rotations, translations))| bvh::BvhJoint {
            name: &joint.name,
            parent: joint.parent,
            offset: joint.offset,
            rotations,
            translations,
        })
        .collect();
    let (text, renamed) = bvh::write(&joints, motion.rate);
    output::write(path, &stage.inputs, text.as_bytes())?;
    let mut remarks = [left_out(stage, "BVH"), sampled.messages].concat();
    if sampled.scales {
        remarks.push(Diagnostic::warning(
            "BVH has no scale: joints keep their places, but their changes of scale are left out",
        ));
    }
    if let Some(first) = renamed.first() {
        remarks.push(Diagnostic::warning(format!(
            "BVH names are distinct single words, so {} were changed, such as \"{first}\"",
            renamed.len()
        )));
    }
    Ok(remarks)
}

fn npy(stage: &Stage, rig: Option<&str>, fps: Option<f64>, path: &Path) -> Result<Vec<Diagnostic>> {
    let positions = stage.joint_positions(rig, fps)?;
    let beside = sidecar::path_for(path);
    // Both are written in full before either replaces an earlier file.
    let files = [(path, npy::write(&positions.array)), (&beside, positions.sidecar.to_text().into_bytes())].map(
        |(path, bytes)| {
            let mut file = Output::create(path, &stage.inputs)?;
            std::io::Write::write_all(&mut file, &bytes).map_err(|cause| file.failure(&cause))?;
            file.close()
        },
    );
    let [array, skeleton] = files;
    let array = array?;
    let skeleton = skeleton?;
    output::commit_all([array, skeleton])?;
    let [frames, joints, _] = positions.shape();
    let rate = (positions.fps() * 1e3).round() / 1e3;
    let mut remarks = [left_out(stage, "an array"), positions.messages.clone()].concat();
    if positions.people_left_out() > 0 {
        let first = Diagnostic::warning("a rig's order of joints is for one body, so only the first was written");
        remarks.push(first.with_help("pick another with --person, or leave out --to-rig to write them all"));
    }
    remarks.push(Diagnostic::note(format!(
        "wrote {frames} × {joints} × 3 positions at {rate} frames a second; {} says what they are",
        beside.display()
    )));
    Ok(remarks)
}

fn left_out(stage: &Stage, format: &str) -> Vec<Diagnostic> {
    let nodes = || stage.content.graph.iter().map(|(_, node)| node);
    let kinds = [
        ("meshes", nodes().any(|node| node.model.is_some())),
        ("lights", nodes().any(|node| node.light.is_some())),
        ("cameras", nodes().any(|node| node.camera.is_some())),
    ];
    let kinds: Vec<&str> = kinds.into_iter().filter(|kind| kind.1).map(|kind| kind.0).collect();
    let remark =
        Diagnostic::warning(format!("{format} holds only a skeleton, so the {} are left out", kinds.join(" and ")));
    Vec::from_iter((!kinds.is_empty()).then_some(remark))
}
