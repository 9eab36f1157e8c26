//! Bakes a humanoid's motion as SMPL parameters, in the layout of the AMASS archive.

use std::f32::consts::FRAC_PI_2;
use std::path::Path;

use gambol_formats::output;
use gambol_formats::smpl::Amass;
use gambol_motion::mocap::smpl::Model;
use gambol_motion::mocap::to_smpl::Performer;
use gambol_scene::Diagnostic;
use glam::{Quat, Vec3};

use super::sampled::Sampled;
use crate::{Bake, Result, Scene, Stage};

/// The humanoids of a stage, sampled at `fps` or at its own rate.
pub(crate) fn performers(stage: &Stage, fps: Option<f64>) -> Result<Vec<Performer>> {
    Ok(Performer::all(Sampled::new(stage, fps)?.motion(), stage.content.axes_unknown)?)
}

pub(super) fn write(scene: &Scene, stage: &Stage, bake: &Bake, path: &Path) -> Result<Vec<Diagnostic>> {
    let unknown = |rig| {
        Diagnostic::error(format!("an .npz holds SMPL parameters, and \"{rig}\" is no body model"))
            .with_help("give smpl, smplh or smplx, or write an .npy")
    };
    let wanted = bake.rig.as_deref().map(|rig| Model::named(rig).ok_or_else(|| unknown(rig))).transpose()?;
    let sampled = Sampled::new(stage, bake.fps)?;
    let performers = Performer::all(sampled.motion(), stage.content.axes_unknown)?;
    let [performer] = &performers[..] else {
        let several = Diagnostic::error(format!("an .npz holds one person, and there are {}", performers.len()));
        return Err(several.with_help("choose one with --person").into());
    };
    // Parameters that were read keep their model and their shape.
    let known = scene.smpl.first().filter(|known| wanted.is_none_or(|model| model == known.poses.model));
    let model = wanted.or(known.map(|known| known.poses.model)).unwrap_or(Model::SmplH);
    let rest = known.map_or_else(|| model.rest_joints(), |known| known.rest.clone());
    let poses = performer.poses(model, &rest)?;

    let z_up_from_y_up = Quat::from_rotation_x(FRAC_PI_2);
    let frames = poses.translations.len();
    let mut rotations = Vec::new();
    for frame in 0..frames {
        rotations.push(axis_angle(z_up_from_y_up * poses.rotations[0][frame]));
        rotations.extend(poses.rotations[1..].iter().map(|joint| axis_angle(joint[frame])));
    }
    // The root turns about the pelvis, which is not at the model's origin.
    let translations = poses.translations.iter().map(|&at| z_up_from_y_up * (at + rest[0]) - rest[0]).collect();
    let (name, usual_betas) = match model {
        Model::Smpl => ("smpl", 10),
        Model::SmplH => ("smplh", 16),
        Model::SmplX => ("smplx", 16),
    };
    let mut betas = known.map_or_else(Vec::new, |known| known.poses.betas.clone());
    let shape = if betas.iter().all(|&beta| beta == 0.0) { "the average shape" } else { "its own shape" };
    betas.resize(betas.len().max(usual_betas), 0.0);
    let gender = known.and_then(|known| known.gender).unwrap_or("neutral");
    let amass = Amass { model: name, gender, rate: performer.rate(), betas, poses: rotations, translations };
    output::write(path, &stage.inputs, &amass.encode()?)?;

    let rate = (performer.rate() * 1e3).round() / 1e3;
    let mut remarks = vec![Diagnostic::note(format!(
        "wrote {frames} frames of {model} poses at {rate} a second, with Z up and {shape}"
    ))];
    remarks.extend(scaled(performer, &rest).into_iter().chain(sampled.messages));
    if scene.joint_data.first().is_some_and(|body| body.floor.is_not_at_zero()) {
        remarks.push(Diagnostic::note("the heights are the input's, so unlike in AMASS, height 0 is not the floor"));
    }
    Ok(remarks)
}

/// Says so if a performer is too unlike a model in size to keep its own path.
pub(crate) fn scaled(performer: &Performer, rest: &[Vec3]) -> Option<Diagnostic> {
    let scale = performer.scale_to(rest);
    (scale != 1.0)
        .then(|| Diagnostic::note(format!("the motion was scaled by {scale:.3}, to the size of the body model")))
}

/// The short way round, and accurate for small angles too.
fn axis_angle(rotation: Quat) -> Vec3 {
    let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
    let (axis, sine) = rotation.xyz().normalize_and_length();
    axis * (2.0 * libm::atan2f(sine, rotation.w))
}
