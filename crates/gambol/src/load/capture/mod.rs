//! Reading motion capture: joint arrays and markers become skeletons.
//!
//! An array goes through `array` (which record), `identify` (what it holds), `takes` (whose frames), `positions` or
//! `poses` (the joints), and `humans` (their space). That gives a [`Sample`], and only then is a skeleton fitted.

mod acclaim;
mod array;
mod body_model;
mod described;
mod folder;
mod humans;
mod identify;
mod layout;
mod markers;
mod names;
mod poses;
mod positions;
mod takes;
mod timeline;
mod upright;

use std::path::{Path, PathBuf};

use gambol_formats::Files;
use gambol_formats::capture::results::Results;
use gambol_formats::capture::sidecar::{self, Sidecar};
use gambol_formats::capture::{Array, Joints, c3d, csv, data, json, trc};
use gambol_formats::kinds::Kind;
use gambol_formats::{files, text};
use gambol_motion::mocap::{JointData, Motion, Up, scene_of_people};
use gambol_scene::Diagnostic;

use self::array::Reading;
pub(super) use self::upright::on_its_floor;
use crate::bake::checked_rate;
use crate::{Message, OpenOptions, Result, Scene};

/// What the user says of a capture, which outranks what its file says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    rig: Option<String>,
    rate: Option<f64>,
    up: Option<String>,
    person: Option<usize>,
    sample: Option<usize>,
    pub(super) body_model: Option<PathBuf>,
    /// Whether these were given for another file, and so only fill in what this one leaves open.
    is_reference: bool,
}

impl OpenOptions {
    /// Names the layout of an array: `smpl22`, `smpl24`, `smplh`, `smplx`, `humanml3d`, `kit`, `intergen`, `h36m`,
    /// `coco`, `body25`, `kinect` or `mediapipe`; or `smpl-pose` for rotations. For a file of SMPL parameters, it
    /// names the body model. By default the keys and the shape decide.
    #[must_use]
    pub fn rig(mut self, name: impl Into<String>) -> Self {
        self.capture.rig = Some(name.into());
        self
    }

    /// Sets the frames a second of joint arrays and markers. By default the file or the rig decides.
    #[must_use]
    pub fn rate(mut self, frames_per_second: f64) -> Self {
        self.capture.rate = Some(frames_per_second);
        self
    }

    /// Names the axis that is up in a file of any format, such as `z` or `-y`, which is then turned to be Y. With a
    /// character and its motions, it is that of the motions. By default the file or the body shows it.
    #[must_use]
    pub fn up(mut self, axis: impl Into<String>) -> Self {
        self.capture.up = Some(axis.into());
        self
    }

    /// Keeps one of the people in a capture, counting from 0. By default each is a body, where they stood.
    #[must_use]
    pub fn person(mut self, index: usize) -> Self {
        self.capture.person = Some(index);
        self
    }

    /// Picks one of the motions in a batch, counting from 0. By default the first is taken, with a warning.
    #[must_use]
    pub fn sample(mut self, index: usize) -> Self {
        self.capture.sample = Some(index);
        self
    }

    /// Makes these the options for the reference that motions are measured against. A rate or an up axis that it states
    /// then stands, and if it holds one person or one sample, that is the truth for whichever is picked.
    #[must_use]
    pub fn for_reference(mut self) -> Self {
        self.capture.is_reference = true;
        self
    }

    /// How many motions a file holds, for [`OpenOptions::sample`] to pick from. It is 1 for all but a batch.
    ///
    /// ```no_run
    /// let options = gambol::OpenOptions::new();
    /// for sample in 0..options.sample_count("results.npy")? {
    ///     let scene = options.clone().sample(sample).open("results.npy")?;
    /// }
    /// # Ok::<(), gambol::Error>(())
    /// ```
    pub fn sample_count(&self, path: impl AsRef<Path>) -> Result<usize> {
        let path = path.as_ref();
        let mut files = if self.confine { Files::confined_to([path]) } else { Files::default() };
        Ok(self.capture.with_array(&mut files, path, |reading| reading.sample_count())?.unwrap_or(1))
    }

    /// Fits a skeleton to an array in row-major order, just as if it were an `.npy` file.
    ///
    /// ```no_run
    /// let joints = vec![0.0; 120 * 22 * 3];
    /// let scene = gambol::OpenOptions::new().rate(30.0).open_array(&joints, &[120, 22, 3])?;
    /// # Ok::<(), gambol::Error>(())
    /// ```
    pub fn open_array(&self, values: &[f32], shape: &[usize]) -> Result<Scene> {
        if shape.iter().try_fold(1_usize, |total, &length| total.checked_mul(length)) != Some(values.len()) {
            return Err(Diagnostic::error(format!("{} numbers do not make the shape {shape:?}", values.len())).into());
        }
        let joints = Joints { array: Array { shape: shape.to_vec(), values: values.to_vec() }, ..Joints::default() };
        let reading = Reading { results: &joints.into(), sidecar: None, hints: &self.capture, name: "motion" };
        Ok(reading.chosen()?.fit("motion"))
    }
}

/// Whether a file's name is that of an array, of markers or of an Acclaim motion.
pub(crate) fn is_capture(path: &Path) -> bool {
    Kind::of(path).is_some_and(Kind::is_capture) || is_array(path)
}

type Outcome<T> = std::result::Result<T, Diagnostic>;
type Fitted = Outcome<(gambol_scene::Scene, Vec<Diagnostic>)>;

/// One motion of an array, read and in our space, before any skeleton is fitted to it.
pub(super) struct Sample {
    /// For each person. It is empty for a described skeleton whose axes are not known.
    pub joint_data: Vec<JointData>,
    pub remarks: Vec<Diagnostic>,
    unfitted: Unfitted,
}

enum Unfitted {
    Humans(humans::Humans),
    Described(described::Described),
}

impl Sample {
    /// The note of what was assumed, which [`Sample::fit`] would add to the remarks.
    pub fn summary(&self) -> Option<Diagnostic> {
        if let Unfitted::Humans(humans) = &self.unfitted { Some(Diagnostic::note(&humans.summary)) } else { None }
    }

    /// `name` is the clip's.
    pub fn fit(self, name: &str) -> Scene {
        let Self { joint_data, mut remarks, unfitted } = self;
        let smpl = if let Unfitted::Humans(humans) = &unfitted { humans.parameters.clone() } else { Vec::new() };
        let content = match unfitted {
            Unfitted::Humans(humans) => humans.fit(&joint_data, name, &mut remarks),
            Unfitted::Described(described) => described.fit(name, &mut remarks),
        };
        let mut scene = Scene { content, joint_data: joint_data.into(), smpl: smpl.into(), ..Scene::default() };
        // Each person may have given the same remark.
        for message in remarks.into_iter().map(Message) {
            if !scene.messages.contains(&message) {
                scene.messages.push(message);
            }
        }
        scene
    }
}

fn scene_of(motions: Vec<Motion>, clip_name: &str) -> gambol_scene::Scene {
    let named = motions.into_iter().enumerate().map(|(index, motion)| (format!("person{index}"), motion));
    scene_of_people(named.collect(), clip_name)
}

impl Hints {
    /// Whether any is given that only a capture has a use for.
    pub(crate) fn is_given(&self) -> bool {
        !self.is_reference
            && (self.rig.is_some() || self.rate.is_some() || self.person.is_some() || self.sample.is_some())
    }

    /// Those for a character that motions are put on, which are meant for the motions.
    pub(super) fn for_character(&self, path: &Path) -> Self {
        if is_capture(path) { self.clone() } else { Self::default() }
    }

    /// Applies the up axis to a file that is not a capture.
    pub(super) fn stand_up(&self, files: &mut Files, path: &Path, content: &mut gambol_scene::Scene) -> Result<()> {
        if let Some(remark) = upright::settle(content, self.up_axis()?) {
            files.report(remark.in_file(path));
        }
        Ok(())
    }

    /// Puts what was read from `path` on the body model, if there is one.
    pub(super) fn embody(&self, files: &mut Files, path: &Path, scene: Scene) -> Result<Scene> {
        match &self.body_model {
            Some(model) => body_model::put_on(files, model, path, &scene),
            None => Ok(scene),
        }
    }

    pub(super) fn has_up(&self) -> bool {
        self.up.is_some()
    }

    /// Reads a capture, by its extension. A folder has no `bytes`.
    pub(crate) fn read(&self, files: &mut Files, path: &Path, bytes: &[u8]) -> Result<Scene> {
        let name = files::stem(path);
        let in_file = |fault: Diagnostic| fault.in_file(path);
        let mut scene = if is_array(path) {
            self.reading(files, path, bytes, |reading| reading.chosen())?.fit(&name)
        } else {
            self.chosen_sample(1, &mut Vec::new()).map_err(in_file)?;
            self.fit(files, path, bytes).map_err(in_file)?
        };
        scene.messages.drain(..).for_each(|message| files.report(in_file(message.0)));
        Ok(scene)
    }

    /// Reads a capture that is not an array.
    fn fit(&self, files: &mut Files, path: &Path, bytes: &[u8]) -> Outcome<Scene> {
        let name = files::stem(path);
        match files::extension(path).as_str() {
            "asf" | "amc" => self.read_acclaim(files, path, bytes).map(with_messages),
            "c3d" => self.solve(c3d::parse(bytes)?, &name),
            "trc" => self.solve(trc::parse(&text::decode(bytes))?, &name),
            _ => Err(Diagnostic::error("the file's extension names no capture that gambol reads")),
        }
    }

    /// Every sample of an array, or the one that is chosen, with no skeleton fitted. `None` for any other file.
    pub(super) fn samples(&self, files: &mut Files, path: &Path) -> Outcome<Option<Vec<Outcome<Sample>>>> {
        self.with_array(files, path, |reading| reading.each())
    }

    fn with_array<T>(
        &self,
        files: &mut Files,
        path: &Path,
        read: impl FnOnce(Reading) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        if !is_array(path) {
            return Ok(None);
        }
        let bytes = if path.is_dir() { Vec::new() } else { files.read(path)? };
        if gambol_formats::has_model_signature(&bytes) {
            return Ok(None);
        }
        self.reading(files, path, &bytes, read).map(Some)
    }

    fn reading<T>(
        &self,
        files: &mut Files,
        path: &Path,
        bytes: &[u8],
        read: impl FnOnce(Reading) -> Outcome<T>,
    ) -> Outcome<T> {
        let results = match files::extension(path).as_str() {
            _ if path.is_dir() => folder::read(files, path),
            "csv" | "tsv" => csv::parse(&text::decode(bytes)),
            "json" => json::parse(&text::decode(bytes)),
            _ => data::parse(bytes).and_then(|data| Results::of(&data)),
        };
        let results = results.map_err(|fault| fault.in_file(path))?;
        let beside = sidecar::path_for(path);
        let mut sidecar = None;
        if is_described_by(path, &beside) {
            sidecar = Some(Sidecar::parse(&files.read_own_text(&beside)?).map_err(|fault| fault.in_file(&beside))?);
        }
        let reading = Reading { results: &results, sidecar: sidecar.as_ref(), hints: self, name: &files::stem(path) };
        read(reading).map_err(|fault| fault.in_file(path))
    }

    /// Applies `--sample` to a batch of so many motions.
    fn chosen_sample(&self, count: usize, remarks: &mut Vec<Diagnostic>) -> Outcome<usize> {
        match self.sample {
            Some(_) if self.is_reference && count == 1 => Ok(0),
            Some(sample) if sample < count => Ok(sample),
            Some(sample) => Err(Diagnostic::error(format!("there is no sample {sample}"))
                .with_help(format!("the file holds {count}, counted from 0"))),
            None => {
                if count > 1 {
                    let first = format!("the array is a batch of {count} motions, of which only the first is used");
                    let help = "--sample N picks another; the command's --each and --compare go through them all";
                    remarks.push(Diagnostic::warning(first).with_help(help));
                }
                Ok(0)
            }
        }
    }

    /// Applies `--person` to the people of a file.
    fn chosen_people<T>(&self, mut people: Vec<T>) -> Outcome<Vec<T>> {
        match self.person {
            None => Ok(people),
            Some(_) if self.is_reference && people.len() == 1 => Ok(people),
            Some(person) if person < people.len() => Ok(vec![people.swap_remove(person)]),
            Some(person) => Err(Diagnostic::error(format!("there is no person {person}"))
                .with_help(format!("the file holds {}, counted from 0", people.len()))),
        }
    }

    pub(super) fn names_a_rig(&self) -> bool {
        self.rig.is_some()
    }

    pub(super) fn rate_or(&self, stated: Option<f64>) -> Outcome<Option<f64>> {
        stated.filter(|_| self.is_reference).or(self.rate).or(stated).map(checked_rate).transpose()
    }

    fn up_axis(&self) -> Outcome<Option<Up>> {
        self.up.as_deref().map(parse_up).transpose()
    }
}

fn parse_up(text: &str) -> Outcome<Up> {
    let unknown = || Diagnostic::error(format!("\"{text}\" is not an axis")).with_help("give x, y, z, -x, -y or -z");
    Up::parse(text).ok_or_else(unknown)
}

fn with_messages((content, remarks): (gambol_scene::Scene, Vec<Diagnostic>)) -> Scene {
    Scene { content, messages: remarks.into_iter().map(Message).collect(), ..Scene::default() }
}

/// A folder can only be one of frames.
fn is_array(path: &Path) -> bool {
    Kind::of(path) == Some(Kind::Array) || path.is_dir()
}

/// A bake writes a skeleton file for its `.npy`, and often beside its own input, which must not be read by it. People
/// also write them for tables.
fn is_described_by(path: &Path, skeleton: &Path) -> bool {
    skeleton.exists()
        && match files::extension(path).as_str() {
            "npy" => true,
            "npz" | "csv" | "tsv" | "json" => !path.with_extension("npy").exists(),
            _ => false,
        }
}
