//! Opening files as scenes: which reader takes which file, and what several files mean together.

use std::path::Path;

use gambol_formats::Files;
use gambol_formats::kinds::Kind;
use gambol_scene::Diagnostic;

use crate::{Message, Result, Scene};

/// How to open files, for when [`Scene::open`] is not enough.
///
/// ```no_run
/// let scene = gambol::OpenOptions::new().set("speed", "3").seed(7).open("car.kdl")?;
/// # Ok::<(), gambol::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Names and values, in the order given; a later one wins.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) seed: Option<u64>,
    pub(crate) bone_map: Option<std::path::PathBuf>,
    pub(crate) save_bone_map: Option<std::path::PathBuf>,
    pub(crate) retargeting: super::retarget::Settings,
    pub(crate) confine: bool,
    /// Where text that is parsed finds its files; empty for the working folder.
    pub(crate) folder: std::path::PathBuf,
    /// Whether to keep the statement of each node, for editing.
    #[cfg(feature = "view")]
    pub(crate) notes_statements: bool,
    pub(crate) capture: super::capture::Hints,
}

impl OpenOptions {
    /// The defaults: the file's own variables and seed, and no confinement.
    pub fn new() -> Self {
        Self::default()
    }

    /// Overrides a variable of a scene file.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Overrides the seed of the scene's random numbers.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Refuses to read anything outside the folders of the inputs. Use it for files from strangers.
    #[must_use]
    pub fn confine(mut self, confine: bool) -> Self {
        self.confine = confine;
        self
    }

    /// The folder from which text given to [`OpenOptions::parse`] finds its files, in place of the working folder.
    #[must_use]
    pub fn folder(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// The options that change what is read, as text.
    pub(crate) fn overrides(&self) -> String {
        format!("{:?}", (&self.variables, self.seed, &self.capture))
    }

    /// Reads a model, a motion or a scene file, and all that it refers to.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Scene> {
        self.open_all([path])
    }

    /// Reads one file; or a character followed by motions, which become its only clips.
    pub fn open_all<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Result<Scene> {
        let owned: Vec<P> = paths.into_iter().collect();
        let paths: Vec<&Path> = owned.iter().map(AsRef::as_ref).collect();
        let mut files = Files::default();
        if self.confine {
            files = Files::confined_to(paths.iter().copied());
            for named in self.bone_map.iter().chain(&self.capture.body_model) {
                files = files.allowing(named);
            }
        }
        let mut scene = match paths[..] {
            [] => Err(Diagnostic::error("there is no file to open").into()),
            [path] if self.bone_map.is_none() && self.save_bone_map.is_none() => self.read_one(&mut files, path),
            [character, ref motions @ ..] => self.combine(&mut files, character, motions),
        }?;
        if self.capture.is_given() && !paths.iter().any(|path| super::capture::is_capture(path)) {
            files.report(Diagnostic::warning(
                "a rig, a rate, a person or a sample was given, but no input is an array or markers",
            ));
        }
        if let Some(seed) = self.seed {
            scene.script.seed = seed;
        }
        scene.messages.splice(..0, files.take_messages().into_iter().map(Message));
        scene.inputs = files.inputs().to_vec();
        scene.overrides = self.overrides();
        Ok(scene)
    }

    /// Reads any one file. A model's signature outranks its extension.
    pub(crate) fn read_one(&self, files: &mut Files, path: &Path) -> Result<Scene> {
        if path.is_dir() {
            let scene = self.capture.read(files, path, &[])?;
            return self.capture.embody(files, path, scene);
        }
        let bytes = files.read(path)?;
        let extension = gambol_formats::files::extension(path);
        let kind = if gambol_formats::has_model_signature(&bytes) { "" } else { extension.as_str() };
        let scene = match kind {
            "kdl" => {
                let text = files.read_own_text(path)?;
                if self.capture.has_up() {
                    let unused = Diagnostic::warning("an up axis was given, but a scene file always has Y up");
                    files.report(unused.in_file(path).with_help("give up= to the import that needs it"));
                }
                if self.capture.body_model.is_some() {
                    let unused = Diagnostic::warning("a body model was given, but a scene file names its own");
                    files.report(unused.in_file(path).with_help("give body-model= to the import that needs it"));
                }
                return super::language::read(self, files, Some(path), text);
            }
            _ if !kind.is_empty() && super::capture::is_capture(path) => self.capture.read(files, path, &bytes)?,
            _ if !kind.is_empty() && Kind::of(path) == Some(Kind::Robot) => {
                if self.capture.has_up() {
                    let unused = Diagnostic::warning("an up axis was given, but URDF and MJCF define their own");
                    files.report(unused.in_file(path));
                }
                return super::robot::read(files, path, &bytes);
            }
            "blend" | "max" | "ma" | "mb" => {
                let cause = Diagnostic::error("this format can only be read by the program that wrote it");
                return Err(cause.in_file(path).with_help("export it as .glb or .fbx").into());
            }
            _ => {
                let mut content = gambol_formats::parse_model(files, path, &bytes)?;
                let states_heading = !content.axes_unknown;
                self.capture.stand_up(files, path, &mut content)?;
                let mut scene = Scene { content, states_heading, ..Scene::default() };
                scene.imply_springs();
                scene
            }
        };
        if !self.variables.is_empty() {
            files.report(Diagnostic::warning("variables were set, but only scene files have any").in_file(path));
        }
        self.capture.embody(files, path, scene)
    }
}

impl Scene {
    /// Reads a model, a motion or a scene file. What was assumed or left out is in [`Scene::messages`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }
}
