//! A stage's joints as an array of positions, in the skeleton's own order or in a well-known one.

use gambol_formats::capture::Array;
use gambol_formats::capture::sidecar::{self, Sidecar};
use gambol_motion::Rig;
use gambol_motion::humanoid::{Axes, Bone, Humanoid, Side};
use gambol_motion::mocap::{Form, Path, Preset, landmark};
use gambol_scene::Diagnostic;
use glam::{Mat3, Vec3};

use super::sampled::Sampled;
use crate::{Result, Stage};

/// Where every joint is in the world in every frame. [`Stage::joint_positions`] makes it.
#[derive(Clone, Debug)]
pub struct JointPositions {
    pub(super) array: Array,
    pub(super) sidecar: Sidecar,
    names: Vec<String>,
    people_left_out: usize,
    /// Of what happened as the stage played.
    pub(super) messages: Vec<Diagnostic>,
}

impl JointPositions {
    /// Frames, joints and 3.
    pub fn shape(&self) -> [usize; 3] {
        [self.array.shape[0], self.names.len(), 3]
    }

    /// The coordinates, in row-major order.
    pub fn values(&self) -> &[f32] {
        &self.array.values
    }

    /// The name of each joint.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Frames a second.
    pub fn fps(&self) -> f64 {
        self.sidecar.fps
    }

    /// How many of the stage's people are not in it, as a rig's order of joints is for one body.
    pub fn people_left_out(&self) -> usize {
        self.people_left_out
    }

    fn new(names: Vec<String>, paths: &[Path], sidecar: Sidecar, messages: Vec<Diagnostic>) -> Self {
        let frames = paths[0].len();
        let values = (0..frames).flat_map(|frame| paths.iter().flat_map(move |path| path[frame].to_array())).collect();
        Self {
            array: Array { shape: vec![frames, paths.len(), 3], values },
            sidecar,
            names,
            people_left_out: 0,
            messages,
        }
    }
}

impl Stage {
    /// Samples the joints. With a `rig`, such as `smpl22`, they are the first humanoid's in that order, in metres with
    /// Y up, and `fps` defaults to the rig's usual rate. Without one they are all the skeleton's, in its own
    /// axes and at its own rate.
    pub fn joint_positions(&self, rig: Option<&str>, fps: Option<f64>) -> Result<JointPositions> {
        let preset = rig.map(presets).transpose()?.map(|presets| presets[0]);
        let sampled = Sampled::new(self, fps.or(preset.map(|preset| preset.rate)))?;
        let standard_axes = preset.is_some() || !self.content.axes_unknown;
        let mut sidecar = Sidecar { gambol: sidecar::VERSION, fps: sampled.rate, standard_axes, ..Sidecar::default() };
        // A skeleton that was fitted to an array goes back in the order that it came in.
        let index_of = |name: &String| sampled.joints.iter().position(|joint| joint.name == *name);
        let own = |preset: &Preset| {
            preset
                .landmarks()
                .iter()
                .map(index_of)
                .collect::<Option<Vec<usize>>>()
                .filter(|all| all.len() == sampled.joints.len() || (rig.is_some() && self.joint_data.len() == 1))
        };
        let native = Preset::ALL
            .iter()
            .filter(|&other| preset.map_or(other.form == Form::Positions, |preset| preset == other))
            .find_map(|preset| Some((preset, own(preset)?)));
        let (preset, paths) = match (native, preset) {
            (Some((preset, order)), _) => {
                (preset, order.into_iter().map(|joint| sampled.paths[joint].clone()).collect())
            }
            (None, Some(preset)) => (preset, in_order(self, &sampled, preset)?),
            (None, None) => {
                let describe = |joint: &gambol_motion::mocap::SkeletonJoint| sidecar::SidecarJoint {
                    name: joint.name.clone(),
                    parent: joint.parent,
                    offset: joint.offset.into(),
                    hinge: joint.hinge.map(Into::into),
                    slides: joint.slides,
                };
                sidecar.joints = sampled.joints.iter().map(describe).collect();
                return Ok(JointPositions::new(
                    sampled.joints.into_iter().map(|joint| joint.name).collect(),
                    &sampled.paths,
                    sidecar,
                    sampled.messages,
                ));
            }
        };
        sidecar.rig = Some(preset.name.to_owned());
        let people_left_out = Humanoid::several(&Rig::new(&self.content.graph)).len().saturating_sub(1);
        Ok(JointPositions {
            people_left_out,
            ..JointPositions::new(preset.landmarks(), &paths, sidecar, sampled.messages)
        })
    }
}

fn bone(name: &str) -> Option<Bone> {
    let (side, name) =
        name.strip_prefix("Left").map_or((Side::Right, name.trim_start_matches("Right")), |name| (Side::Left, name));
    Some(match name {
        "Hips" => Bone::Hips,
        "Head" => Bone::Head,
        "Shoulder" => Bone::Shoulder(side),
        "Arm" => Bone::UpperArm(side),
        "ForeArm" => Bone::LowerArm(side),
        "Hand" => Bone::Hand(side),
        "UpLeg" => Bone::UpperLeg(side),
        "Leg" => Bone::LowerLeg(side),
        "Foot" => Bone::Foot(side),
        "ToeBase" => Bone::Toes(side),
        _ => return None,
    })
}

/// A humanoid's landmarks. One that it has no joint for is placed as on an average body, and carried by
/// the nearest joint.
fn in_order(stage: &Stage, sampled: &Sampled, preset: &Preset) -> Result<Vec<Path>> {
    let rig = Rig::new(&stage.content.graph);
    let body = Humanoid::find(&rig).map_err(|unmapped| unmapped.diagnostic("the skeleton"))?;
    let axes = Axes::of_rig(&rig, Some(&body), stage.content.clips.first(), stage.content.axes_unknown);
    let upright = if stage.content.axes_unknown { axes.upright_at_own_height() } else { glam::Affine3A::IDENTITY };
    let hips = rig.position(body.required(Bone::Hips));
    let shoulders = body.between(Bone::UpperArm, &rig.bind);
    let up = (shoulders - body.between(Bone::Foot, &rig.bind)).normalize_or(Vec3::Y);
    let forward = body.across(Bone::UpperArm, &rig.bind).cross(up).normalize_or(Vec3::Z);
    let rest_from_average = Mat3::from_cols(up.cross(forward), up, forward)
        * (shoulders.distance(body.between(Bone::Foot, &rig.bind)) / 1.36);
    let trunk: Vec<usize> = std::iter::once(body.required(Bone::Hips)).chain(body.spine.iter().copied()).collect();
    let chest = trunk[trunk.len() - 1];
    let node_of = |name: &str| body.get(bone(name)?);
    // A skeleton that came from any of SMPL's layouts has that trunk already, whatever it has for hands.
    let namesake = |name: &str| sampled.nodes.iter().copied().find(|&node| rig.name(node) == name);
    let smpl22 = Preset::ALL[0].landmarks();
    let is_smpl = preset.answers_to("smpl")
        && smpl22.iter().all(|name| namesake(name).is_some())
        && (sampled.nodes.len() == smpl22.len() || stage.joint_data.len() == 1);
    let has_hands_on_wrists = stage.joint_data.first().is_some_and(|data| data.has_hands_on_wrists);
    let place = |name: &str| {
        let mark = landmark(name)?;
        let own = if has_hands_on_wrists { name.trim_end_matches("Middle1") } else { name };
        if let Some(node) = namesake(own).filter(|_| is_smpl) {
            return Some((node, rig.position(node)));
        }
        let on_spine = |share: f32| {
            let at = hips.lerp(shoulders, share);
            (trunk.iter().rev().copied().find(|&node| (at - rig.position(node)).dot(up) >= 0.0).unwrap_or(trunk[0]), at)
        };
        Some(match (name, node_of(name)) {
            ("Spine", _) => (trunk[0], on_spine(0.21).1),
            ("Spine1", _) => on_spine(0.46),
            ("Spine2", _) => on_spine(0.69),
            ("Neck", _) => (chest, on_spine(1.08).1),
            ("LeftShoulder" | "RightShoulder", _) => {
                (chest, on_spine(0.95).1 + rest_from_average * Vec3::X * mark.position.x)
            }
            (_, Some(node)) => (node, rig.position(node)),
            ("Head", None) => (chest, on_spine(1.3).1),
            _ if mark.parent.ends_with("Hand") => {
                let [_, elbow, wrist] = body.arm(if mark.position.x > 0.0 { Side::Left } else { Side::Right });
                (wrist, rig.position(elbow).lerp(rig.position(wrist), 1.35))
            }
            _ => {
                let (above, node) = mark.ancestors().find_map(|above| Some((above, node_of(&above.name)?)))?;
                (node, rig.position(node) + rest_from_average * (mark.position - above.position))
            }
        })
    };
    let path = |name: &String| {
        let (node, at) = place(name)?;
        let joint = sampled.nodes.binary_search(&node).ok()?;
        let carried = sampled.paths[joint].iter().zip(&sampled.turns[joint]);
        Some(
            carried
                .map(|(&origin, &turn)| upright.transform_point3(origin + turn * (at - rig.position(node))))
                .collect(),
        )
    };
    let refusal = || {
        Diagnostic::error(format!("{} has points that the skeleton cannot give", preset.title))
            .with_help("write smpl22, smpl24, h36m or coco")
    };
    Ok(preset.landmarks().iter().map(path).collect::<Option<_>>().ok_or_else(refusal)?)
}

/// The orders of joints that `--to-rig` names.
fn presets(rig: &str) -> std::result::Result<Vec<&'static Preset>, Diagnostic> {
    let found: Vec<&Preset> = Preset::named(rig).collect();
    if found.is_empty() {
        let mut known: Vec<&str> =
            Preset::ALL.iter().filter(|rig| rig.form == Form::Positions).map(|rig| rig.name).collect();
        known.dedup();
        let unknown = Diagnostic::error(format!("there is no rig \"{rig}\""));
        return Err(unknown.with_help(format!("the rigs are {}", known.join(", "))).suggesting(rig, known));
    }
    Ok(found)
}
