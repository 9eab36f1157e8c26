//! `NAME.skeleton.json`, which says what the joints of `NAME.npy` are.

use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sidecar {
    /// The version of this format.
    pub gambol: u32,
    pub fps: f64,
    /// A well-known order of joints; otherwise `joints` describes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rig: Option<String>,
    /// Whether the positions are known to be in metres with Y up.
    #[serde(default)]
    pub standard_axes: bool,
    /// In the array's order, parents first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joints: Vec<SidecarJoint>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct SidecarJoint {
    pub name: String,
    pub parent: Option<usize>,
    /// From the parent, in the rest pose.
    pub offset: [f32; 3],
    /// The axis about which the next joint bends, in the rest pose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hinge: Option<[f32; 3]>,
    /// Whether it moves relative to its parent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slides: bool,
}

pub fn path_for(array: &Path) -> PathBuf {
    array.with_extension("skeleton.json")
}

impl Sidecar {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let sidecar: Self = serde_json::from_str(text)
            .map_err(|cause| Diagnostic::error(format!("this is not a skeleton file: {cause}")))?;
        if sidecar.gambol != VERSION {
            return Err(Diagnostic::error(format!(
                "this skeleton file has version {}, and only {VERSION} is known",
                sidecar.gambol
            )));
        }
        let is_sound = |index: usize, joint: &SidecarJoint| {
            joint.parent.is_none_or(|parent| parent < index) && joint.offset.iter().all(|x| x.abs() < 1e9)
        };
        match sidecar.joints.iter().enumerate().find(|(index, joint)| !is_sound(*index, joint)) {
            Some((_, joint)) => Err(Diagnostic::error(format!(
                "joint \"{}\" must come after its parent, at a finite offset",
                joint.name
            ))),
            None => Ok(sidecar),
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
