//! Baking: a scene, and all that moves it, as a file that other programs play.

mod candidates;
mod clip_set;
mod deforming;
mod fitting;
mod joint_positions;
pub(crate) mod joint_table;
mod laps;
mod morphs;
mod populations;
mod record;
mod reduce;
mod sampled;
mod shear;
mod skeleton;
mod skin_error;
pub(crate) mod smpl;
mod springs;
mod unrecorded;
mod vrma;

use std::path::Path;

use gambol_formats::gltf::{self, ClipDetail, Container, Details};
use gambol_formats::{files, output};
use gambol_motion::humanoid::Axes;
use gambol_scene::Diagnostic;
use glam::Quat;

pub use joint_positions::JointPositions;
pub(crate) use sampled::checked_rate;

use crate::stage::range::within;
use crate::{Message, Result, Scene, sound};

/// How far each track of a driven scene may stray from a sampled frame where no tolerance is given: in its parent's
/// units or the world's, whichever are smaller; in radians, or as it is for a scale or a weight.
const TRACK_TOLERANCE: f32 = 0.0005;
/// The share of a tolerance that goes to the rounding of compressed meshes. The keys have the rest.
const MESH_SHARE: f32 = 0.2;
/// Packing that strays by more than this share of the model's size, unasked, gets a warning.
const VISIBLE_SHARE: f32 = 0.02;

/// Writes a scene as `.glb`, `.gltf`, `.vrm` or `.fbx`, or one clip of its skeleton as `.vrma`, `.bvh`, `.npy` or `.npz`.
///
/// A model file keeps its clips key for key, and a glTF or VRM file all else that was not changed. A scene that
/// expressions or simulations drive is sampled into one clip, from which the keys that interpolation can supply are removed.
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
    tolerance: Option<f32>,
    compress: bool,
    clips: clip_set::ClipSet,
    max_particles: usize,
    pub(crate) rig: Option<String>,
}

impl Default for Bake {
    fn default() -> Self {
        Self {
            exact: false,
            fps: None,
            tolerance: None,
            compress: false,
            clips: clip_set::ClipSet::default(),
            max_particles: 2000,
            rig: None,
        }
    }
}

impl Bake {
    /// The defaults: the scene's own rate, and a driven scene's tracks each reduced to within 0.0005.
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

    /// Removes keys from every clip, for as long as no vertex or joint strays further than this, in the scene's units.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f32) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Quantises the meshes and keys of a glTF file, and packs them with meshopt.
    #[must_use]
    pub fn compress(mut self, compress: bool) -> Self {
        self.compress = compress;
        self
    }

    /// Whether a message from reading a scene is about something that a bake to this path keeps all the same.
    #[doc(hidden)]
    pub fn keeps(message: &Message, path: &Path) -> bool {
        is_gltf(&files::extension(path)) && message.help() == Some(gltf::KEPT_BY_BAKE)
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
        let extension = files::extension(path);
        if self.compress && !is_gltf(&extension) {
            return Err(Diagnostic::error("only .glb, .gltf and .vrm files can be compressed").in_file(path).into());
        }
        let mut messages = Vec::new();
        messages.extend(sound::scene_has_sound(scene).then(|| sound::left_out("a bake")));
        let mut scene = laps::whole_laps(scene, &mut messages)?;
        // A VRM player swings an avatar's springs itself.
        if extension.starts_with("vrm") && scene.script.implied.is_some() {
            scene.to_mut().script.implied = None;
        }
        let scene = &*scene;
        let encoded = match extension.as_str() {
            _ if is_gltf(&extension) => self.gltf(scene, &extension, &mut messages)?,
            "fbx" => self.fbx(scene, &mut messages)?,
            "vrma" => vrma::encode(&*self.with_one_clip(scene, &mut messages)?, self, &mut messages)?,
            _ => {
                let more = self.write_motion(&*self.with_one_clip(scene, &mut messages)?, path)?;
                return Ok(messages.into_iter().map(Message).chain(more).collect());
            }
        };
        scene.stop.check()?;
        output::write(path, &scene.inputs, &encoded.bytes)?;
        Ok(messages.into_iter().chain(encoded.warnings).map(Message).collect())
    }

    /// Writes the formats that hold one clip, sampled frame by frame.
    fn write_motion(&self, scene: &Scene, path: &Path) -> Result<Vec<Message>> {
        match files::extension(path).as_str() {
            "csv" => joint_table::write(scene, self, path),
            "bvh" | "npy" | "npz" => skeleton::skeleton(scene, self, path),
            _ => {
                let unknown = Diagnostic::error("the output's extension names no format that can be baked");
                let help = "use .glb, .gltf, .vrm, .fbx, .vrma, .bvh, .npy, .npz or .csv; `gambol sprites` makes a sprite atlas, and `gambol render` a .wav";
                Err(unknown.in_file(path).with_help(help).into())
            }
        }
    }

    fn check(&self) -> Result<()> {
        if let Some(fps) = self.fps {
            within("the frame rate", fps, 0.01, 10_000.0)?;
        }
        if let Some(tolerance) = self.tolerance.filter(|tolerance| !(0.0..f32::INFINITY).contains(tolerance)) {
            return Err(Diagnostic::error(format!("a tolerance of {tolerance} is not a number from 0")).into());
        }
        Ok(())
    }

    fn gltf(&self, scene: &Scene, extension: &str, messages: &mut Vec<Diagnostic>) -> Result<gltf::Encoded> {
        let (content, clips) = self.fitted(scene, messages)?;
        let container = if extension == "gltf" { Container::Text } else { Container::Glb };
        let mesh_tolerance = self.tolerance.map(|tolerance| MESH_SHARE * tolerance);
        let details = Details {
            clips,
            compress: self.compress,
            mesh_tolerance,
            must_be_vrm: extension == "vrm",
            ..Details::default()
        };
        Ok(gltf::encode_with(&content, &scene.script.markers, container, &details)?)
    }

    fn fbx(&self, scene: &Scene, messages: &mut Vec<Diagnostic>) -> Result<gltf::Encoded> {
        let (content, _) = self.fitted(scene, messages)?;
        // FBX states its axes and unit, so those of a file that does not must be worked out.
        let axes = content.axes_unknown.then(|| Axes::of(&content, content.clips.first()));
        if let Some(axes) = axes {
            messages.push(Diagnostic::note(format!(
                "the input states no axes or unit; it is taken as {}",
                axes.describe()
            )));
        }
        let upright = axes.map_or(Quat::IDENTITY, |axes| axes.rotation());
        Ok(gambol_formats::encode_fbx(&content, upright, axes.map_or(1.0, |axes| axes.metres_per_unit))?)
    }

    /// The scene with all of its motion in clips, whose keys are as few and as coarse as was asked.
    fn fitted(&self, scene: &Scene, messages: &mut Vec<Diagnostic>) -> Result<(gambol_scene::Scene, Vec<ClipDetail>)> {
        let (mut content, takes) = self.takes(scene, messages)?;
        let mut details = Vec::new();
        let mut worst: Option<(f32, String)> = None;
        let clips: Vec<_> = takes.iter().map(|take| take.clip.clone()).collect();
        let mut fits = Vec::new().into_iter();
        let mut size = 0.0;
        if self.fits_keys() {
            let skin = skin_error::Skin::new(&content.graph);
            size = skin.size;
            let tolerance = self.tolerance.map(|all| if self.compress { (1.0 - MESH_SHARE) * all } else { all });
            fits = fitting::fit(&skin, &clips, tolerance, self.compress, &scene.stop)?.into_iter();
        }
        for take in takes {
            let mut detail = ClipDetail { origin: Some(take.origin), precisions: Vec::new() };
            let mut clip = take.clip;
            if let Some(fit) = fits.next().flatten() {
                if worst.as_ref().is_none_or(|worst| fit.error > worst.0) {
                    worst = Some((fit.error, clip.name.clone()));
                }
                clip = fit.clip;
                detail.precisions = fit.precisions;
            }
            content.clips.push(clip);
            details.push(detail);
        }
        if let Some((error, name)) = worst.filter(|(error, _)| self.tolerance.is_none() && *error > 0.0) {
            let remark = match error > VISIBLE_SHARE * size {
                true => {
                    Diagnostic::warning(format!("the packed keys move a vertex by up to {error:.1e}, in \"{name}\""))
                }
                false => {
                    Diagnostic::note(format!("the packed keys move no vertex by more than {error:.1e}, in \"{name}\""))
                }
            };
            messages.push(remark.with_help("--tolerance sets that bound"));
        }
        Ok((content, details))
    }

    /// The scene with all of its motion in clips.
    pub(crate) fn keyed(&self, scene: &Scene, messages: &mut Vec<Diagnostic>) -> Result<gambol_scene::Scene> {
        let (content, takes) = self.takes(scene, messages)?;
        Ok(gambol_scene::Scene { clips: takes.into_iter().map(|take| take.clip).collect(), ..content })
    }

    /// Whether keys are removed by their error at the skin, once the clips are made.
    fn fits_keys(&self) -> bool {
        !self.exact && (self.compress || self.tolerance.is_some())
    }

    /// The tolerance of each track as it is recorded; nothing when every key is to be kept for now.
    fn key_tolerance(&self) -> Option<f32> {
        (!self.exact && !self.fits_keys()).then_some(TRACK_TOLERANCE)
    }
}

fn is_gltf(extension: &str) -> bool {
    matches!(extension, "glb" | "gltf" | "vrm")
}
