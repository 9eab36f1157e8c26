//! The files and flags that every subcommand starts from.

use std::path::PathBuf;

use gambol::{OpenOptions, Scene, Skinning};

use crate::console;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// A model, motion or scene file; or a character followed by motions to put on it
    #[arg(required = true, value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    /// Which clip, by name or by index from 0
    #[arg(long, value_name = "NAME|INDEX")]
    pub clip: Option<String>,
    /// Override a variable of a scene file; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    variables: Vec<(String, String)>,
    /// Override the seed of a scene file's random numbers
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Play back an input log: keys pressed and variables set, each on its tick
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// How skins follow their joints [default: as the file says]
    #[arg(long, value_name = "METHOD")]
    skinning: Option<Method>,
    /// Correct the bone maps of a character and its motions from this file
    #[arg(long, value_name = "FILE")]
    bone_map: Option<PathBuf>,
    /// Write the bone maps that were found, to edit and pass to --bone-map
    #[arg(long, value_name = "FILE")]
    save_bone_map: Option<PathBuf>,
    /// The order of the joints in an array: smpl22, smpl24, smplh, smplx, humanml3d, h36m, coco, kinect, mediapipe or smpl-pose
    #[arg(long, value_name = "NAME")]
    rig: Option<String>,
    /// Frames a second of a joint array or of markers [default: as the file or the rig says]
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// The axis that is up in a joint array or in markers [default: as the body shows]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, ignore_case = true, value_parser = ["x", "y", "z", "-x", "-y", "-z"])]
    up: Option<String>,
    /// Refuse to read anything outside the folders of the inputs
    #[arg(long)]
    confine: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Linear,
    DualQuaternion,
}

impl Input {
    /// Opens the inputs, prints their warnings, and chooses the clip.
    pub fn open(&self) -> gambol::Result<Scene> {
        self.open_paths(&self.paths)
    }

    /// As [`Input::open`], with the same flags for other files.
    pub fn open_paths(&self, paths: &[PathBuf]) -> gambol::Result<Scene> {
        let mut scene = self.options().open_all(paths)?;
        console::report(scene.messages());
        self.prepare(&mut scene).map(|()| scene)
    }

    /// The flags that say how files are read.
    pub fn options(&self) -> OpenOptions {
        let mut options = OpenOptions::new().confine(self.confine);
        for (name, value) in &self.variables {
            options = options.set(name, value);
        }
        if let Some(rig) = &self.rig {
            options = options.rig(rig);
        }
        if let Some(rate) = self.rate {
            options = options.rate(rate);
        }
        if let Some(up) = &self.up {
            options = options.up(up);
        }
        if let Some(seed) = self.seed {
            options = options.seed(seed);
        }
        options = self.bone_map.iter().fold(options, OpenOptions::bone_map);
        self.save_bone_map.iter().fold(options, OpenOptions::save_bone_map)
    }

    /// Applies the other flags to a scene that has been read.
    pub fn prepare(&self, scene: &mut Scene) -> gambol::Result<()> {
        if let Some(clip) = &self.clip {
            scene.select_clip(clip)?;
        }
        if let Some(log) = &self.replay {
            scene.replay(gambol::effects::InputLog::open(log)?);
        }
        match self.skinning {
            Some(Method::Linear) => scene.set_skinning(Skinning::Linear),
            Some(Method::DualQuaternion) => scene.set_skinning(Skinning::DualQuaternion),
            None => {}
        }
        Ok(())
    }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// Parses `--time`.
pub fn seconds(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|time: &f64| time.is_finite() && *time >= 0.0).ok_or("give seconds, from 0".to_owned())
}

/// Parses a number of frames a second.
pub fn rate(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate > 0.0).ok_or("give a number above 0".to_owned())
}
