//! Other containers, by piping raw frames to the ffmpeg on the user's PATH.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gambol_scene::Diagnostic;

use super::{Reel, Sink, fraction};
use crate::output::Output;
use crate::sound::Soundtrack;
use crate::unfinished;

/// MP4 comes this way only in a build without the `mp4` feature.
pub const CONTAINERS: [&str; 8] = ["mp4", "webm", "mov", "mkv", "avi", "m4v", "ogv", "webp"];

pub fn holds_transparency(container: &str) -> bool {
    matches!(container, "webm" | "mov" | "webp")
}

pub fn holds_sound(container: &str) -> bool {
    container != "webp"
}

fn sound_settings(container: &str) -> &'static str {
    match container {
        // AVI cannot say how late a compressed track starts, so one would lag the picture.
        "avi" => "-c:a pcm_s16le",
        "ogv" => "-q:a 6",
        _ => "-b:a 192k",
    }
}

/// The prefix keeps any name from being read as an option or a protocol.
fn as_argument(output: &Output) -> OsString {
    let mut argument = OsString::from("file:");
    argument.push(output.temporary_path());
    argument
}

fn settings(container: &str, is_transparent: bool) -> &'static str {
    match (container, is_transparent) {
        // Left to guess, ffmpeg takes a `%20d` anywhere in the path for the number of a still picture.
        ("webp", _) => "-f webp -loop 0 -quality 90",
        ("mov", true) => "-c:v png",
        ("webm", true) => "-c:v libvpx-vp9 -crf 24 -b:v 0 -pix_fmt yuva420p -colorspace smpte170m",
        ("webm", false) => "-crf 24 -b:v 0 -pix_fmt yuv420p -colorspace smpte170m",
        ("avi", _) => "-q:v 2 -pix_fmt yuv420p",
        ("ogv", _) => "-q:v 9 -pix_fmt yuv420p",
        _ => "-crf 18 -pix_fmt yuv420p -colorspace smpte170m -color_primaries bt709 -color_trc iec61966-2-1",
    }
}

/// Stops ffmpeg if the video is abandoned.
struct Running(Arc<Mutex<Child>>);

impl Running {
    fn start(command: &mut Command, container: &str, path: &Path) -> Result<Self, Diagnostic> {
        let started = unfinished::change(|unfinished| {
            let process = Arc::new(Mutex::new(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?));
            unfinished.encoders.retain(|encoder| encoder.strong_count() > 0);
            unfinished.encoders.push(Arc::downgrade(&process));
            io::Result::Ok(Self(process))
        });
        started.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Diagnostic::error(format!("writing .{container} needs ffmpeg, which is not on PATH"))
                    .in_file(path)
                    .with_help("install ffmpeg, or write one of the built-in formats, such as .gif or .apng")
            }
            _ => Diagnostic::error(format!("cannot write the output: ffmpeg did not start: {error}")).in_file(path),
        })
    }

    /// It polls, so that the lock is free for whoever must stop ffmpeg on a signal.
    fn wait(&self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = unfinished::lock(&self.0).try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        unfinished::kill(&self.0);
    }
}

pub fn check_installed(container: &str, path: &Path) -> Result<(), Diagnostic> {
    Running::start(Command::new("ffmpeg").arg("-version").stderr(Stdio::null()), container, path).map(drop)
}

pub struct Pipe {
    process: Running,
    /// Its standard input, until that is closed.
    frames: Option<ChildStdin>,
    log: File,
    output: Output,
    /// The WAV file that ffmpeg reads. It is never committed, and so is removed as any unfinished output is.
    _sound: Option<Output>,
}

impl Pipe {
    pub fn new(
        container: &str,
        path: &Path,
        inputs: &[PathBuf],
        reel: &Reel,
        sound: Option<Soundtrack>,
    ) -> Result<Self, Diagnostic> {
        let output = Output::create(path, inputs)?;
        let log = tempfile::tempfile().map_err(|error| output.failure(&error))?;
        let (frames, seconds) = fraction(reel.rate, 90_000);
        let mut command = Command::new("ffmpeg");
        command
            .args("-y -loglevel error -f rawvideo -pixel_format rgba".split(' '))
            .args([
                "-video_size",
                &format!("{}x{}", reel.width, reel.height),
                "-framerate",
                &format!("{frames}/{seconds}"),
            ])
            .args(["-i", "-"]);
        let mut sound_file = None;
        if let Some(sound) = sound {
            let file = sound_file.insert(Output::create(path, inputs)?);
            sound.encode(file).map_err(|error| output.failure(&error))?;
            command.args(["-f", "wav", "-i"]).arg(as_argument(file)).args(sound_settings(container).split(' '));
        }
        command
            .args(settings(container, reel.is_transparent).split(' '))
            .arg(as_argument(&output))
            .stderr(log.try_clone().map_err(|error| output.failure(&error))?);
        let process = Running::start(&mut command, container, path)?;
        let frames = unfinished::lock(&process.0).stdin.take();
        Ok(Self { process, frames, log, output, _sound: sound_file })
    }

    /// Closes ffmpeg's input and waits for it to end.
    fn wait(&mut self) -> Result<(), Diagnostic> {
        self.frames = None;
        let status = self.process.wait().map_err(|error| self.output.failure(&error))?;
        let mut log = Vec::new();
        self.log.rewind().and_then(|()| self.log.read_to_end(&mut log)).map_err(|error| self.output.failure(&error))?;
        let said = String::from_utf8_lossy(&log).lines().next().map_or(status.to_string(), str::to_owned);
        // On a full disk ffmpeg may report that it could not write, or not even that, and still exit with 0.
        let is_written = self.output.temporary_path().metadata().is_ok_and(|file| file.len() > 0);
        if status.success() && is_written && !String::from_utf8_lossy(&log).contains("Error") {
            return Ok(());
        }
        Err(self.output.failure(&format!("ffmpeg failed: {said}")))
    }
}

impl Sink for Pipe {
    fn push(&mut self, packed: Vec<u8>) -> Result<(), Diagnostic> {
        let written = self.frames.as_mut().map_or(Err(ErrorKind::BrokenPipe.into()), |pipe| pipe.write_all(&packed));
        written.or_else(|error| self.wait().and(Err(self.output.failure(&error))))
    }

    fn finish(mut self: Box<Self>) -> Result<(), Diagnostic> {
        self.wait()?;
        self.output.commit()
    }
}
