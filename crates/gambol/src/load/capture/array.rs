//! Works out what an array holds, fits a skeleton to it, and says what was assumed.

use gambol_formats::capture::Joints;
use gambol_formats::capture::sidecar::Sidecar;
use gambol_motion::mocap::{self, Axes, BodyPaths, Path, Preset, SkeletonJoint, bridge_gaps, hold_ends, smpl};
use gambol_scene::Diagnostic;
use glam::Vec3;

use super::layout::Layout;
use super::{Fitted, Hints, layout, names};
use crate::bake::presets;

/// The `--rig` of axis-angle rotations.
const POSE: &str = "smpl-pose";
/// A [`BodyPaths::misfit`] above which the points are probably not what they were taken for.
const IMPLAUSIBLE: f32 = 0.3;

type Outcome<T> = Result<T, Diagnostic>;

struct Reading<'a> {
    joints: Joints,
    hints: &'a Hints,
    name: &'a str,
}

pub(super) fn fit(mut joints: Joints, sidecar: Option<Sidecar>, hints: &Hints, name: &str) -> Fitted {
    let written = format!("{:?}", joints.array.shape);
    if joints.array.values.is_empty() {
        return Err(Diagnostic::error(format!(
            "the array of shape {written} is empty; frames × joints × 3 was expected"
        )));
    }
    layout::single(&mut joints.array, &mut joints.remarks);
    joints.rate = hints.rate_or(sidecar.as_ref().map(|sidecar| sidecar.fps).or(joints.rate))?;
    let mut reading = Reading { joints, hints, name };
    let rig = hints.rig.as_deref().or(sidecar.as_ref().and_then(|sidecar| sidecar.rig.as_deref()));
    let scene = match &sidecar {
        Some(sidecar) if !sidecar.joints.is_empty() => reading.described(sidecar, &written),
        _ if reading.joints.is_pose || rig == Some(POSE) => reading.poses(&written),
        _ => reading.positions(rig, &written),
    }?;
    Ok((scene, reading.joints.remarks))
}

fn body(landmarks: &[String], paths: &[Path]) -> Outcome<BodyPaths> {
    BodyPaths::new(landmarks.iter().map(String::as_str).zip(paths.iter().cloned()))
        .map_err(|missing| Diagnostic::error(format!("no joint was found for {}", missing.join(", "))))
}

impl Reading<'_> {
    /// Fills the gaps of a format that can have them, and refuses any other number that is not finite.
    /// Only joints for which `is_used` holds are looked at.
    fn mend(&mut self, paths: &mut [Path], is_used: impl Fn(usize) -> bool) -> Outcome<()> {
        let is_sound = |point: &Vec3| point.abs().cmplt(Vec3::splat(1e9)).all();
        let mut filled = 0;
        for (_, path) in paths.iter_mut().enumerate().filter(|(joint, _)| self.joints.has_gaps && is_used(*joint)) {
            filled += bridge_gaps(path, usize::MAX) + hold_ends(path);
        }
        if filled > 0 {
            self.joints
                .remarks
                .push(Diagnostic::warning(format!("filled {filled} missing positions from the frames around them")));
        }
        let used = paths.iter().enumerate().filter(|(joint, _)| is_used(*joint));
        match used.filter_map(|(joint, path)| Some((path.iter().position(|point| !is_sound(point))?, joint))).min() {
            Some((_, joint)) if self.joints.has_gaps && paths[joint].iter().all(|point| point.is_nan()) => {
                Err(Diagnostic::error(format!("joint {joint}, counting from 0, has no position in any frame")))
            }
            Some((frame, joint)) => {
                let what = if paths[joint][frame].is_nan() { "NaN" } else { "infinite or absurdly large" };
                Err(Diagnostic::error(format!("joint {joint} is {what} in frame {frame}, counting both from 0")))
            }
            None => Ok(()),
        }
    }

    fn described(&mut self, sidecar: &Sidecar, written: &str) -> Outcome<gambol_scene::Scene> {
        let count = sidecar.joints.len();
        let layout = Layout::all(&self.joints.array.shape)
            .into_iter()
            .find(|layout| layout.joints == count)
            .ok_or_else(|| {
                Diagnostic::error(format!(
                    "the array has the shape {written}, but the skeleton file beside it expects frames × {count} × 3"
                ))
                .with_help(format!("if {}.skeleton.json is left from another motion, delete it", self.name))
            })?;
        let mut paths = layout.paths(&self.joints.array.values);
        self.mend(&mut paths, |_| true)?;
        let joints = sidecar.joints.iter().map(|joint| SkeletonJoint {
            name: joint.name.clone(),
            parent: joint.parent,
            offset: joint.offset.into(),
            hinge: joint.hinge.and_then(|axis| Vec3::from(axis).try_normalize()),
            slides: joint.slides,
        });
        let motion = mocap::fit(joints.collect(), &paths, self.joints.rate.unwrap_or(sidecar.fps));
        let error = motion.residual(&paths).mean;
        let size = motion.joints[1..].iter().map(|joint| joint.offset.length()).fold(0.0, f32::max);
        self.joints.remarks.push(if error > 0.1 * size {
            Diagnostic::warning(format!("the joints lie {error:.3} on average from where the skeleton can put them"))
                .with_help(format!("if {}.skeleton.json is left from another motion, delete it", self.name))
        } else {
            Diagnostic::note(format!("took the joints and the frame rate from {}.skeleton.json", self.name))
        });
        Ok(gambol_scene::Scene { axes_unknown: !sidecar.standard_axes, ..motion.into_scene(self.name) })
    }

    fn poses(&mut self, written: &str) -> Outcome<gambol_scene::Scene> {
        let fits = |layout: &Layout| [22, 24, 52, 55].contains(&layout.joints);
        let layout = Layout::all(&self.joints.array.shape).into_iter().find(fits).ok_or_else(|| {
            Diagnostic::error(format!(
                "the poses have the shape {written}; frames × 66, 72, 156 or 165 axis-angle numbers was expected"
            ))
        })?;
        let mut poses = layout.paths(&self.joints.array.values);
        self.mend(&mut poses, |joint| joint < smpl::JOINTS)?;
        let travel = self.joints.travel.take().map(|travel| travel.values).unwrap_or_default();
        let mut travel = [travel.chunks_exact(3).map(Vec3::from_slice).collect::<Path>()];
        if ![0, layout.frames].contains(&travel[0].len()) {
            return Err(Diagnostic::error(format!(
                "there are {} translations for {} poses",
                travel[0].len(),
                layout.frames
            )));
        }
        self.mend(&mut travel, |_| true).map_err(|fault| fault.at("the translations"))?;
        let (rate, pace) = self.rate(Preset::ALL[0].rate);
        let (motion, up) = smpl::motion_from_poses(&poses, &travel[0], rate, self.hints.up_axis()?);
        self.joints.remarks.push(Diagnostic::note(format!(
            "took the array as {} frames of SMPL axis-angle poses {pace}, with {up} up, on an average body without fingers",
            layout.frames
        )));
        Ok(motion.into_scene(self.name))
    }

    fn rate(&self, usual: f64) -> (f64, String) {
        let rate = self.joints.rate.unwrap_or(usual);
        (
            rate,
            format!(
                "at {rate} frames a second{}",
                if self.joints.rate.is_some() { "" } else { " (--rate changes it)" }
            ),
        )
    }

    fn positions(&mut self, rig: Option<&str>, written: &str) -> Outcome<gambol_scene::Scene> {
        let allowed = rig.map_or(Ok(Preset::ALL.iter().collect()), presets)?;
        let named = names::landmarks(&self.joints.names);
        let array = &self.joints.array;
        let is_known = |layout: &Layout| {
            allowed.iter().any(|preset| preset.count == layout.joints) || layout.joints == named.len()
        };
        let mut paths = match (&array.shape[..], Layout::all(&array.shape).into_iter().find(is_known)) {
            ([_, smpl::FEATURES], _) => smpl::paths_from_features(&array.values),
            ([smpl::FEATURES, frames], None) => {
                let by_frame =
                    (0..array.values.len()).map(|k| array.values[k % smpl::FEATURES * frames + k / smpl::FEATURES]);
                smpl::paths_from_features(&by_frame.collect::<Vec<f32>>())
            }
            (_, Some(layout)) => layout.paths(&array.values),
            (_, None) => return Err(wrong_shape(written, &allowed)),
        };
        if ![0, paths.len()].contains(&named.len()) {
            return Err(Diagnostic::error(format!("there are {} names for {} joints", named.len(), paths.len())));
        }
        let is_flat = array.shape.len() == 2;
        let is_features = array.shape.contains(&smpl::FEATURES) && array.shape.len() == 2;
        let (landmarks, title, usual) = identify(&allowed, rig.is_none().then_some(named), &paths, written)?;
        self.mend(&mut paths, |joint| !landmarks[joint].is_empty())?;
        let mut body = body(&landmarks, &paths)?;
        let misfit = body.misfit();
        if misfit > IMPLAUSIBLE && is_flat && !is_features && rig.is_none() && title.starts_with("SMPL") {
            return self.poses(written);
        }
        if body.leg_length() < 1e-6 {
            return Err(Diagnostic::error(
                "the hips, knees and ankles are all in one place, so there is no body to fit",
            ));
        }
        if misfit > IMPLAUSIBLE {
            let help = if is_features {
                "features must not be normalised: multiply by Std and add Mean"
            } else {
                "check the order of the joints; for SMPL rotations, give --rig smpl-pose"
            };
            self.joints.remarks.push(
                Diagnostic::warning(format!("taken as {title}, the limbs are not those of a human body"))
                    .with_help(help),
            );
        }
        let axes = Axes::of(&body, self.hints.up_axis()?);
        let (rate, pace) = self.rate(usual);
        axes.apply(&mut body);
        let (motion, residual) = body.fit(rate);
        let (unit, error) = match axes.unit {
            Some((unit, _)) => (format!("in {unit}"), format!("{:.1} mm", residual.mean * 1e3)),
            None => ("in no usual unit".to_owned(), format!("{:.3}", residual.mean)),
        };
        self.joints.remarks.push(Diagnostic::note(format!(
            "took the array as {} frames of {title} ({}) {pace}, {unit} with {} up{}; the fitted joints are {error} off on average",
            motion.frame_count(),
            if is_features { "263 features".to_owned() } else { format!("{} joints", paths.len()) },
            axes.up,
            if axes.left_handed { ", left-handed" } else { "" },
        )));
        Ok(gambol_scene::Scene { axes_unknown: axes.unit.is_none(), ..motion.into_scene(self.name) })
    }
}

/// Each joint's landmark, the rig's title and its usual rate: from the names if they give the legs, and
/// otherwise from the number of joints.
fn identify(
    allowed: &[&Preset],
    named: Option<Vec<String>>,
    paths: &[Path],
    written: &str,
) -> Outcome<(Vec<String>, &'static str, f64)> {
    let mut fitting: Vec<&Preset> = allowed.iter().copied().filter(|preset| preset.count == paths.len()).collect();
    if let Some(named) = named.filter(|named| named.len() == paths.len()) {
        let is_limb = |name: &str| ["Leg", "Foot", "Arm"].iter().any(|end| name.ends_with(end));
        match body(&named, paths) {
            Ok(_) => fitting.retain(|preset| preset.landmarks().iter().zip(&named).all(|(a, b)| a == b || !is_limb(b))),
            Err(fault) if fitting.is_empty() => {
                return Err(fault.with_help("name the joints as left_hip, left_knee, left_ankle and so on"));
            }
            Err(_) => {}
        }
        if fitting.is_empty() {
            return Ok((named, "named joints", 30.0));
        }
    }
    if let [preset] = fitting[..] {
        return Ok((preset.landmarks(), preset.title, preset.rate));
    }
    let misfit = |preset: &Preset| body(&preset.landmarks(), paths).map_or(f32::INFINITY, |body| body.misfit());
    let likely =
        fitting.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b))).ok_or_else(|| wrong_shape(written, allowed))?;
    let choices: Vec<String> =
        fitting.iter().map(|preset| format!("{} (--rig {})", preset.title, preset.name)).collect();
    Err(Diagnostic::error(format!("{} joints could be {}", paths.len(), choices.join(" or ")))
        .with_help(format!("the lengths of the bones suggest --rig {}", likely.name)))
}

fn wrong_shape(written: &str, allowed: &[&Preset]) -> Diagnostic {
    let counts: Vec<String> = allowed.iter().map(|preset| format!("{} ({})", preset.count, preset.name)).collect();
    Diagnostic::error(format!("the array has the shape {written}; frames × joints × 3 was expected"))
        .with_help(format!("the joints may number {}; HumanML3D features are frames × 263", counts.join(", ")))
}
