//! Reading motion capture: joint arrays and markers become skeletons.

mod array;
mod layout;
mod markers;
mod names;

use std::path::Path;

use gambol_formats::Files;
use gambol_formats::capture::sidecar::{self, Sidecar};
use gambol_formats::capture::{Array, Joints, c3d, csv, data, json, trc};
use gambol_formats::kinds::Kind;
use gambol_formats::{files, text};
use gambol_motion::mocap::Up;
use gambol_scene::Diagnostic;

use crate::bake::checked_rate;
use crate::{Message, OpenOptions, Result, Scene};

/// What the user says of a capture, which outranks what its file says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    rig: Option<String>,
    rate: Option<f64>,
    up: Option<String>,
    person: Option<usize>,
}

impl OpenOptions {
    /// Names the order of the joints in an array: `smpl22`, `smpl24`, `smplh`, `smplx`, `humanml3d`, `h36m`,
    /// `coco`, `kinect` or `mediapipe`; or `smpl-pose` for axis-angle rotations. By default the shape decides.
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

    /// Names the axis that is up in joint arrays and markers, such as `z` or `-y`. By default the body shows it.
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
        let (content, remarks) = array::fit(joints, None, &self.capture, "motion")?;
        Ok(Scene { content, messages: remarks.into_iter().map(Message).collect(), ..Scene::default() })
    }
}

/// Whether a file's name is that of an array or of markers.
pub(crate) fn is_capture(path: &Path) -> bool {
    Kind::of(path) == Some(Kind::Capture)
}

type Fitted = std::result::Result<(gambol_scene::Scene, Vec<Diagnostic>), Diagnostic>;

impl Hints {
    pub(crate) fn is_given(&self) -> bool {
        self.rig.is_some() || self.rate.is_some() || self.up.is_some()
    }

    /// Reads a capture file, by its extension.
    pub(crate) fn read(&self, files: &mut Files, path: &Path, bytes: &[u8]) -> Result<gambol_scene::Scene> {
        let (content, remarks) = self.fit(files, path, bytes).map_err(|fault| fault.in_file(path))?;
        remarks.into_iter().for_each(|remark| files.report(remark.in_file(path)));
        Ok(content)
    }

    fn fit(&self, files: &mut Files, path: &Path, bytes: &[u8]) -> Fitted {
        let name = files::stem(path);
        let joints = match files::extension(path).as_str() {
            "c3d" => return self.solve(c3d::parse(bytes)?, &name),
            "trc" => return self.solve(trc::parse(&text::decode(bytes))?, &name),
            "csv" | "tsv" => csv::parse(&text::decode(bytes))?,
            "json" => json::parse(&text::decode(bytes))?,
            _ => Joints::from_data(&data::parse(bytes)?)?,
        };
        let beside = Some(sidecar::path_for(path)).filter(|beside| beside.exists());
        let read = |beside: std::path::PathBuf| {
            Sidecar::parse(&files.read_text(&beside)?).map_err(|fault| fault.in_file(beside))
        };
        array::fit(joints, beside.map(read).transpose()?, self, &name)
    }

    /// Applies `--person` to the people of a file.
    fn chosen_people<T>(&self, mut people: Vec<T>) -> std::result::Result<Vec<T>, Diagnostic> {
        match self.person {
            None => Ok(people),
            Some(person) if person < people.len() => Ok(vec![people.swap_remove(person)]),
            Some(person) => Err(Diagnostic::error(format!("there is no person {person}"))
                .with_help(format!("the file holds {}, and --person counts from 0", people.len()))),
        }
    }

    fn rate_or(&self, stated: Option<f64>) -> std::result::Result<Option<f64>, Diagnostic> {
        self.rate.or(stated).map(checked_rate).transpose()
    }

    fn up_axis(&self) -> std::result::Result<Option<Up>, Diagnostic> {
        let unknown =
            |text| Diagnostic::error(format!("\"{text}\" is not an axis")).with_help("give x, y, z, -x, -y or -z");
        self.up.as_deref().map(|text| Up::parse(text).ok_or_else(|| unknown(text))).transpose()
    }
}
