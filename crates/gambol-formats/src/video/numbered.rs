//! A file for each frame.

use std::io::Write;
use std::path::{Path, PathBuf};

use gambol_scene::Diagnostic;

use super::{FrameSound, Reel, Sink, Stamp};
use crate::output::{self, Closed, Output};
use crate::sound::Soundtrack;

/// From `%20` on, a percent sign and two digits are the URL escape of a character that a name may hold.
const FIRST_ESCAPE: u8 = 20;

/// A path whose file name holds `%d`, or `%04d` for at least four digits.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered {
    folder: PathBuf,
    before: String,
    digits: usize,
    after: String,
    /// For every frame, once its own number is put in.
    stamp: Option<Stamp>,
}

impl Numbered {
    /// Nothing for a name such as `my%20dog.png` or `100%done.png`, where the `d` starts or goes on with a word.
    pub fn parse(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        name.rmatch_indices('%').find_map(|(at, _)| {
            let (width, after) = name[at + 1..].split_once('d')?;
            if !width.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            let digits = if width.is_empty() { 0 } else { width.parse::<u8>().ok()? };
            let is_padded = width.len() > 1 && width.starts_with('0');
            let stands_alone = digits < FIRST_ESCAPE && !after.starts_with(|c: char| c.is_ascii_alphanumeric());
            (is_padded || stands_alone).then(|| Self {
                folder: path.with_file_name(""),
                before: name[..at].to_owned(),
                digits: digits.into(),
                after: after.to_owned(),
                stamp: None,
            })
        })
    }

    pub fn path(&self, frame: u64) -> PathBuf {
        self.folder.join(format!("{}{frame:0digits$}{}", self.before, self.after, digits = self.digits))
    }

    /// Has each frame say that it is one of `count` from this render.
    pub fn stamp(&mut self, render: u64, count: u64) {
        self.stamp = Some(Stamp { render, frame: 0, count });
    }

    pub(super) fn create(
        &self,
        reel: &Reel,
        sound: Option<Soundtrack>,
        inputs: &[PathBuf],
    ) -> Result<Box<dyn Sink>, Diagnostic> {
        let frames = reel.frames.clone();
        for frame in frames.clone() {
            output::destination(&self.path(frame), inputs)?;
        }
        let pattern = self.clone();
        let frame_rate = reel.rate;
        let mut samples = sound.map(|sound| sound.0.into_iter());
        let files = frames.map(move |frame| {
            let count = Soundtrack::span(frame..frame + 1, frame_rate).count();
            let sound = samples.as_mut().map(|rest| FrameSound { frame_rate, samples: rest.take(count).collect() });
            (pattern.path(frame), pattern.stamp.map(|stamp| Stamp { frame, ..stamp }), sound)
        });
        Ok(Box::new(Files::new(files, inputs)))
    }
}

/// The files take their names together, at the end, so that old and new frames are never mixed.
pub struct Files<P> {
    paths: P,
    inputs: Vec<PathBuf>,
    written: Vec<Closed>,
}

impl<P> Files<P> {
    pub fn new(paths: P, inputs: &[PathBuf]) -> Self {
        Self { paths, inputs: inputs.to_vec(), written: Vec::new() }
    }
}

impl<P: Iterator<Item = (PathBuf, Option<Stamp>, Option<FrameSound>)> + Send> Sink for Files<P> {
    fn push(&mut self, mut packed: Vec<u8>) -> Result<(), Diagnostic> {
        let (path, stamp, sound) = self.paths.next().expect("a path for every frame");
        if let Some(sound) = sound {
            sound.insert_into(&mut packed);
        }
        if let Some(stamp) = stamp {
            stamp.insert_into(&mut packed);
        }
        let mut output = Output::create(&path, &self.inputs)?;
        output.write_all(&packed).map_err(|error| output.failure(&error))?;
        self.written.push(output.close()?);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        // The first goes last, so that a batch can tell by it that all are there.
        output::commit_all(self.written.into_iter().rev())
    }
}
