//! A person given as the rotations of an SMPL model's joints.

use gambol_formats::capture::results::Holds;
use gambol_motion::mocap::smpl::{Anchor, Model, Poses};
use gambol_motion::mocap::{Encoding, Form, JointData, Motion, UNKNOWN, bridge_gaps, hold_ends};
use gambol_scene::{Aabb, Diagnostic};
use glam::{Quat, Vec3};

use super::positions::check_numbers;
use super::takes::Take;
use super::timeline::Timeline;
use super::{Hints, Outcome};

/// Puts poses on a body, in their file's axes.
pub(super) fn on_body(poses: &Poses, rate: f64) -> Motion {
    poses.motion(&poses.model.rest_joints(), rate)
}

/// A take's parameters over the whole timeline.
pub(super) fn poses(
    take: &Take,
    encoding: Encoding,
    timeline: &Timeline,
    hints: &Hints,
    has_gaps: bool,
    remarks: &mut Vec<Diagnostic>,
) -> Outcome<Poses> {
    let source = take.source;
    let landmarks = &source.identity.landmarks;
    let size = encoding.size();
    check_numbers(take, size, has_gaps, |joint| landmarks.get(joint).is_some_and(|name| !name.is_empty()))?;
    let rows = || take.rows.chunks_exact(source.identity.layout.width());
    let mut rotations = Vec::new();
    for (joint, name) in landmarks.iter().enumerate() {
        let mut own: Vec<Quat> = rows().map(|row| encoding.decode(&row[joint * size..][..size]).0).collect();
        let lost = own.iter().position(|rotation| !rotation.is_finite());
        match lost {
            Some(_) if name.is_empty() => own.fill(Quat::IDENTITY),
            Some(frame) if !has_gaps || own.iter().all(|rotation| !rotation.is_finite()) => {
                let frame = take.frames[frame];
                return Err(Diagnostic::error(format!(
                    "joint {joint} has no rotation in frame {frame}, counting both from 0"
                )));
            }
            Some(_) => remarks.push(Diagnostic::warning("filled missing rotations from the frames around them")),
            None => {}
        }
        rotations.push(bridged(timeline.place(own, &take.slots, Quat::NAN)));
    }

    let packed = if let Form::Packed(packed) = source.identity.form() { Some(packed) } else { None };
    let maker = source.record.maker();
    let moves_pelvis = source.entry.moves_pelvis || maker.is_some_and(|maker| maker.moves_pelvis);
    let own_translation = packed.and_then(|packed| packed.translation);
    let translations = match (own_translation, &source.entry.translations) {
        (Some((first, _)), _) => rows().map(|row| Vec3::from_slice(&row[first..])).collect(),
        (None, Some(array)) => take.beside(array, "translations")?,
        (None, None) => Vec::new(),
    };
    let model = model(take, hints, !translations.is_empty(), remarks);
    let mut poses = Poses::new(model, rotations);
    if !translations.is_empty() {
        poses.translations = sound(translations, take, timeline, has_gaps, "the translation")?;
    }
    if let Some(turns) = &source.entry.turns {
        let turns = sound(take.beside(turns, "turns")?, take, timeline, has_gaps, "the turn")?;
        poses.anchor = Anchor::Origin(turns.into_iter().map(Quat::from_scaled_axis).collect());
    } else if own_translation.map_or(moves_pelvis, |(_, is_pelvis)| is_pelvis) {
        poses.anchor = Anchor::Pelvis;
    }
    poses.betas = match packed.and_then(|packed| packed.betas) {
        Some(first) => rows().next().map_or(Vec::new(), |row| row[first..].to_vec()),
        None => source.record.betas(),
    };
    if packed.is_some_and(|packed| packed.betas.is_some()) {
        let last_three: Vec<Vec3> = rows().map(|row| Vec3::from_slice(&row[row.len() - 3..])).collect();
        let range = |path: &[Vec3]| Aabb::of(path.iter().copied()).size().max_element();
        if range(&last_three) > range(&poses.translations) {
            let doubt = "took a frame's last numbers as the body's shape, but they change more than its translation";
            let help = "save them apart, as \"poses\", \"trans\" and \"betas\" in an .npz";
            remarks.push(Diagnostic::warning(doubt).with_help(help));
        }
    }
    if packed.is_some_and(|packed| packed.has_pca_hands) {
        remarks
            .push(Diagnostic::warning("the fingers are principal components of the body model's, and were not read"));
    }
    if packed.is_some_and(|packed| packed.has_mean_hands) && !poses.has_blank_fingers() {
        remarks.push(Diagnostic::warning(
            "the fingers are given from the body model's relaxed hand, and are shown from a flat one, so they bend too little",
        ));
    }
    Ok(poses)
}

/// The body model: as the user says, then the file, then the program that wrote it, then the number of joints.
fn model(take: &Take, hints: &Hints, is_placed: bool, remarks: &mut Vec<Diagnostic>) -> Model {
    let source = take.source;
    let named = [hints.rig.as_deref(), source.entry.model, source.record.maker().and_then(|maker| maker.rig)];
    let by_shape = match source.identity.form() {
        Form::Packed(packed) => Some(packed.model),
        // With the hands under keys of their own and no face, SMPL-X's parameters look just like SMPL-H's.
        Form::Rotations(Some(Model::SmplH)) if source.entry.holds == Holds::Rotations => None,
        Form::Rotations(model) => model,
        _ => None,
    };
    named.into_iter().flatten().find_map(Model::named).or(by_shape).unwrap_or_else(|| {
        if is_placed {
            let doubt = "took the rotations as SMPL-H's, but they could be SMPL-X's, whose pelvis lies 13 cm lower";
            remarks.push(Diagnostic::warning(doubt).with_help("say which with --rig smplh or --rig smplx"));
        }
        Model::SmplH
    })
}

/// Vectors for the whole timeline. One that is not finite is an error, unless it is a gap.
fn sound(values: Vec<Vec3>, take: &Take, timeline: &Timeline, has_gaps: bool, what: &str) -> Outcome<Vec<Vec3>> {
    const ABSURD: f32 = 1e9;
    let may_miss = has_gaps && values.iter().any(|value| value.is_finite());
    let is_faulty = |value: &Vec3| value.abs().max_element() >= ABSURD || (value.is_nan() && !may_miss);
    if let Some(frame) = values.iter().position(is_faulty) {
        let frame = take.frames[frame];
        return Err(Diagnostic::error(format!(
            "{what} is NaN, infinite or absurdly large in frame {frame}, counting from 0"
        )));
    }
    let mut path = timeline.place(values, &take.slots, UNKNOWN);
    bridge_gaps(&mut path, usize::MAX);
    hold_ends(&mut path);
    Ok(path)
}

/// Fills unknown rotations by spherical interpolation, and holds the first and last known ones to the ends.
fn bridged(mut rotations: Vec<Quat>) -> Vec<Quat> {
    let known: Vec<usize> = (0..rotations.len()).filter(|&frame| rotations[frame].is_finite()).collect();
    for pair in known.windows(2) {
        let (from, to) = (pair[0], pair[1]);
        for frame in from + 1..to {
            rotations[frame] = rotations[from].slerp(rotations[to], (frame - from) as f32 / (to - from) as f32);
        }
    }
    if let (Some(&first), Some(&last)) = (known.first(), known.last()) {
        let (start, end) = (rotations[first], rotations[last]);
        rotations[..first].fill(start);
        rotations[last..].fill(end);
    }
    rotations
}

/// A warning if the root travels as no person does, which means that its translation is in another unit, or that its
/// depth from a camera is an unsteady guess.
pub(super) fn check_speed(poses: &Poses, rate: f64, is_in_camera: bool) -> Option<Diagnostic> {
    /// In metres a second. A sprinter reaches 12.
    const FASTEST: f32 = 13.0;
    /// In metres. Nobody is recorded this far along every axis, or so far above the floor.
    const FARTHEST: f32 = 50.0;
    /// A share of the frames that is more than a tracker's odd slip.
    const NOW_AND_THEN: f32 = 0.1;
    let steps = poses.translations.windows(2).map(|pair| pair[0].distance(pair[1]) * rate as f32);
    let fast_share = steps.filter(|&speed| speed > FASTEST).count() as f32 / poses.translations.len() as f32;
    if is_in_camera {
        return (fast_share > NOW_AND_THEN).then(|| {
            Diagnostic::warning("the body's distance from the camera changes faster than a person can move")
                .with_help("the estimator assumed a focal length, so trust the poses and not the path")
        });
    }
    let is_fast = fast_share > 0.5;
    let is_far = poses.translations.first().is_some_and(|start| start.length() > FARTHEST);
    (is_fast || is_far).then(|| {
        Diagnostic::warning("the root is so fast or so far away that its translation may not be in metres")
            .with_help("AIST++ gives it in other units, with \"smpl_scaling\" to divide by")
    })
}

/// A warning if a body with Y up is sunk by just the depth of its model's pelvis. Many programs save the pelvis's own
/// position under the keys of SMPL's translation, which moves a model whose pelvis lies below its origin.
pub(super) fn check_anchor(poses: &Poses, joints: &JointData) -> Option<Diagnostic> {
    /// In metres, the heights of the lowest joint of a body that stands on its floor.
    const STANDING: std::ops::Range<f32> = -0.04..0.08;
    let depth = -poses.model.rest_joints()[0].y;
    let is_displaced = matches!(poses.anchor, Anchor::Model) && !poses.translations.is_empty();
    (is_displaced && STANDING.contains(&(joints.usual_level() + depth))).then(|| {
        let doubt = format!(
            "took the translation as {}'s, but as the pelvis's own position it would lift the feet {:.0} cm, onto the floor",
            poses.model,
            depth * 100.0
        );
        Diagnostic::warning(doubt).with_help("if it is that, save it as \"root_position\"")
    })
}
