//! Baking: a scene, and all that moves it, as a file that other programs play.

mod deforming;
mod joint_positions;
pub(crate) mod joint_table;
mod morphs;
mod populations;
mod record;
mod reduce;
mod sampled;
mod shear;
mod skeleton;
pub(crate) mod smpl;

use std::path::Path;

use gambol_formats::gltf::{self, Container};
use gambol_formats::{files, output};
use gambol_scene::Diagnostic;

pub use joint_positions::JointPositions;
pub(crate) use sampled::checked_rate;

use crate::stage::range::within;
use crate::{Message, Result, Scene};

/// Writes a scene as `.glb` or `.gltf`, or one clip of its skeleton as `.bvh`, `.npy` or `.npz`.
///
/// A model file keeps its clips key for key. A scene that expressions or simulations drive is
/// sampled into one clip, from which the keys that interpolation can supply are removed.
///
/// ```no_run
/// let scene = gambol::Scene::open("car.kdl")?;
/// for warning in gambol::Bake::new().fps(60.0).write(&scene, "car.glb")? {
///     eprintln!("{warning}");
/// }
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bake {
    pub(crate) exact: bool,
    pub(crate) fps: Option<f64>,
    tolerance: f32,
    max_particles: usize,
    pub(crate) rig: Option<String>,
}

impl Default for Bake {
    fn default() -> Self {
        Self { exact: false, fps: None, tolerance: 0.0005, max_particles: 2000, rig: None }
    }
}

impl Bake {
    /// The defaults: the scene's own rate, and keys reduced to a tolerance of 0.0005.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps every frame as computed: no key is removed, and no deforming mesh is compressed.
    #[must_use]
    pub fn exact(mut self, exact: bool) -> Self {
        self.exact = exact;
        self
    }

    /// Samples at this many frames a second, in place of the scene's own rate or 30. Clips that
    /// would have been copied are sampled too.
    #[must_use]
    pub fn fps(mut self, fps: f64) -> Self {
        self.fps = Some(fps);
        self
    }

    /// How far a reduced track may stray from a sampled frame: in its parent's units for a position,
    /// in radians for a rotation, and as it is for a scale or a morph weight.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f32) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// The most nodes that particles are pooled into; 2,000 by default. Past it they are thinned evenly.
    #[must_use]
    pub fn max_particles(mut self, nodes: usize) -> Self {
        self.max_particles = nodes;
        self
    }

    /// Writes the file, in the format that its extension names, and returns what had to be
    /// approximated or left out. If it fails, an earlier file of that name is unchanged.
    pub fn write(&self, scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<Message>> {
        let path = path.as_ref();
        self.check()?;
        output::check_destination(path, &scene.inputs)?;
        if self.rig.is_some() && !["npy", "npz"].contains(&files::extension(path).as_str()) {
            return Err(Diagnostic::error("only an .npy or an .npz can be written in a rig's order")
                .in_file(path)
                .into());
        }
        let mut messages = Vec::new();
        let bytes = match files::extension(path).as_str() {
            "glb" => self.gltf(scene, Container::Glb, &mut messages)?,
            "csv" => return joint_table::write(scene, self, path),
            "bvh" | "npy" | "npz" => return skeleton::skeleton(scene, self, path),
            "gltf" => self.gltf(scene, Container::Text, &mut messages)?,
            _ => {
                let unknown = Diagnostic::error("the output's extension names no format that can be baked");
                return Err(unknown.in_file(path).with_help("use .glb, .gltf, .bvh, .npy, .npz or .csv").into());
            }
        };
        scene.stop.check()?;
        output::write(path, &scene.inputs, &bytes)?;
        Ok(messages.into_iter().map(Message).collect())
    }

    fn check(&self) -> Result<()> {
        if let Some(fps) = self.fps {
            within("the frame rate", fps, 0.01, 10_000.0)?;
        }
        if !(0.0..f32::INFINITY).contains(&self.tolerance) {
            return Err(Diagnostic::error(format!("a tolerance of {} is not a number from 0", self.tolerance)).into());
        }
        Ok(())
    }

    fn gltf(&self, scene: &Scene, container: Container, messages: &mut Vec<Diagnostic>) -> Result<Vec<u8>> {
        let encoded = gltf::encode(&self.keyed(scene, messages)?, &scene.script.markers, container)?;
        messages.extend(encoded.warnings);
        Ok(encoded.bytes)
    }

    /// The scene with all of its motion in clips.
    pub(crate) fn keyed(&self, scene: &Scene, messages: &mut Vec<Diagnostic>) -> Result<gambol_scene::Scene> {
        if !scene.script.is_idle() {
            return record::record(scene, self, messages);
        }
        let kept =
            (0..scene.content.clips.len()).filter(|&index| scene.chosen_clip.is_none_or(|chosen| chosen == index));
        let clips = kept.map(|index| match self.fps {
            None => Ok(scene.content.clips[index].clone()),
            Some(_) => {
                let alone = Scene { chosen_clip: Some(index), ..scene.clone() };
                Ok(record::record(&alone, self, messages)?
                    .clips
                    .pop()
                    .unwrap_or_else(|| scene.content.clips[index].clone()))
            }
        });
        Ok(gambol_scene::Scene { clips: clips.collect::<Result<_>>()?, ..scene.content.clone() })
    }

    /// Nothing when every key is to be kept.
    fn key_tolerance(&self) -> Option<f32> {
        (!self.exact).then_some(self.tolerance)
    }
}
