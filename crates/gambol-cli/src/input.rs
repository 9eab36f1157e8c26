//! The files and flags that every subcommand starts from.

use std::path::{Path, PathBuf};

use gambol::figures::Simulate;
use gambol::{OpenOptions, Scene, Skinning};

use crate::batch::Item;
use crate::console;

#[derive(Clone, clap::Args)]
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
    /// Override the seed of random numbers: a scene file's, and those of --simulate
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Play back an input log: keys pressed and variables set, each on its tick
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// How skins follow their joints [default: as the file says]
    #[arg(long, value_name = "METHOD")]
    skinning: Option<Method>,
    /// Which of a motion's contacts a character keeps
    #[arg(long, value_name = "WHICH", default_value = "skin")]
    contacts: Kept,
    /// Have a body perform the motion by its own muscles, on a level floor
    #[arg(long)]
    pub simulate: bool,
    /// Keep motions in their own places and headings, at one scale
    #[arg(long)]
    no_recentre: bool,
    /// Correct the bone maps of a character and its motions from this file
    #[arg(long, value_name = "FILE")]
    bone_map: Option<PathBuf>,
    /// Write the bone maps that were found, to edit and pass to --bone-map
    #[arg(long, value_name = "FILE")]
    save_bone_map: Option<PathBuf>,
    /// The layout of an array: smpl22, smpl24, smplh, smplx, humanml3d, kit, intergen, h36m, coco, body25, kinect, mediapipe or smpl-pose
    #[arg(long, value_name = "NAME")]
    rig: Option<String>,
    /// Frames a second of a joint array or of markers [default: as the file or the rig says]
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// The axis that is up in the input, or in the motions after a character [default: as the file or the body shows]
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true, ignore_case = true, value_parser = ["x", "y", "z", "-x", "-y", "-z"])]
    up: Option<String>,
    /// Keep one of the people in a capture, counting from 0 [default: all, where they stood]
    #[arg(long, value_name = "N")]
    person: Option<usize>,
    /// Pick one of the motions in a batch, counting from 0 [default: the first; all with --each or --compare]
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Show the motion on your own SMPL, SMPL-H or SMPL-X model (.npz or .pkl)
    #[arg(long, value_name = "FILE")]
    body_model: Option<PathBuf>,
    /// Refuse to read anything outside the folders of the inputs
    #[arg(long)]
    confine: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Linear,
    DualQuaternion,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kept {
    /// All, on its own mesh
    Skin,
    /// Planted feet only
    Feet,
}

impl Input {
    /// Opens the inputs, prints their warnings, and chooses the clip.
    pub fn open(&self) -> gambol::Result<Scene> {
        self.announce(self.options().open_all(&self.paths)?)
    }

    /// Each input on its own, and each sample of one that is a batch.
    pub fn items(&self) -> Vec<Item> {
        let options = self.options();
        // A file that cannot be counted is one item, whose job reports the cause.
        let count = |path: &PathBuf| if self.sample.is_some() { 1 } else { options.sample_count(path).unwrap_or(1) };
        self.paths.iter().flat_map(|path| Item::all(path, count(path))).collect()
    }

    /// As [`Input::open`] for one of the [`Input::items`], on a character if there is one.
    pub fn open_item(&self, character: Option<&Path>, item: &Item) -> gambol::Result<Scene> {
        self.announce(self.read_item(character, item)?)
    }

    /// As [`Input::open_item`], with no warning printed and no clip chosen.
    pub fn read_item(&self, character: Option<&Path>, item: &Item) -> gambol::Result<Scene> {
        let mut options = self.options();
        if let Some(sample) = item.sample() {
            options = options.sample(sample);
        }
        let paths: Vec<PathBuf> = character.into_iter().chain([item.path.as_path()]).map(Path::to_owned).collect();
        options.open_all(&paths)
    }

    fn announce(&self, mut scene: Scene) -> gambol::Result<Scene> {
        console::report(scene.messages());
        self.prepare(&mut scene).map(|()| scene)
    }

    /// The flags that say how files are read.
    pub fn options(&self) -> OpenOptions {
        let mut options = OpenOptions::new().confine(self.confine);
        options = options.recentre(!self.no_recentre).contacts(match self.contacts {
            Kept::Skin => gambol::Contacts::Skin,
            Kept::Feet => gambol::Contacts::Feet,
        });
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
        if let Some(person) = self.person {
            options = options.person(person);
        }
        if let Some(sample) = self.sample {
            options = options.sample(sample);
        }
        if let Some(model) = &self.body_model {
            options = options.body_model(model);
        }
        if let Some(seed) = self.seed {
            options = options.seed(seed);
        }
        if let Some(map) = &self.bone_map {
            options = options.bone_map(map);
        }
        if let Some(map) = &self.save_bone_map {
            options = options.save_bone_map(map);
        }
        options
    }

    /// The flags that still apply when a character and its motions are opened one by one.
    pub fn without_retargeting(&self) -> Self {
        Self { clip: None, bone_map: None, save_bone_map: None, ..self.clone() }
    }

    /// Whether any flag is given that [`Input::prepare`] applies to the motion.
    pub fn changes_what_plays(&self) -> bool {
        self.clip.is_some() || self.replay.is_some() || self.simulate
    }

    /// Applies the other flags to a scene that has been read, of which one clip is to be played.
    pub fn prepare(&self, scene: &mut Scene) -> gambol::Result<()> {
        if self.simulate && self.clip.is_none() {
            // Without a clip this fails, and simulating says why.
            scene.select_clip("0").ok();
        }
        self.prepare_all_clips(scene)
    }

    /// As [`Input::prepare`], where every clip is used unless one was chosen.
    pub fn prepare_all_clips(&self, scene: &mut Scene) -> gambol::Result<()> {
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
        if self.simulate {
            let bar = crate::progress::bar(Path::new("simulating"));
            console::report(scene.simulate_clips(&Simulate::new(), move |done, total| _ = bar(done, total))?);
        } else {
            scene.on_planning(crate::progress::planning());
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
