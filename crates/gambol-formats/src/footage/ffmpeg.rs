//! Any other video, through the ffprobe and the ffmpeg on the user's PATH.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use gambol_scene::{Diagnostic, Image};

use super::{Footage, Outcome};

/// A playlist may name addresses, which are not to be opened.
const LOCAL: [&str; 4] = ["-loglevel", "error", "-protocol_whitelist", "file"];
/// Square pixels, and each frame exactly once: its time is replaced by its number.
const FRAMES: &str =
    "-map 0:V:0 -vf scale=round(iw*sar):ih,settb=1/25,setpts=N -r 25 -pix_fmt rgba -c:v pam -f image2pipe -";

/// `what` is the thing that needs ffmpeg.
pub fn open(path: &Path, what: &str) -> Outcome<Footage> {
    let not_started = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Diagnostic::error(format!("reading {what} needs ffmpeg, which is not on PATH"))
            .with_help("install ffmpeg, or save the video as H.264 in MP4, which on an iPhone is \"Most Compatible\""),
        _ => Diagnostic::error(format!("ffmpeg did not start: {error}")),
    };
    // The prefix keeps any name from being read as an option or a protocol.
    let mut source = OsString::from("file:");
    source.push(path);
    let packets = "-select_streams V:0 -show_entries packet=pts_time,dts_time,flags -of csv=p=0".split(' ');
    let listed = Command::new("ffprobe").args(LOCAL).args(packets).arg(&source).stdin(Stdio::null()).output();
    let listed = listed.map_err(not_started)?;
    let lines = String::from_utf8_lossy(&listed.stdout);
    // A packet that an edit hides is flagged D, for "discard". AVI has only the times of decoding.
    let shown = lines.lines().filter(|line| !line.contains('D'));
    let time = |line: &str| line.split(',').take(2).find_map(|it| it.parse().ok().filter(|it: &f64| it.is_finite()));
    let times: Vec<f64> = shown.filter_map(time).collect();
    if times.is_empty() {
        let said = last_words(&listed.stderr).unwrap_or_else(|| "it has no timed pictures".to_owned());
        return Err(Diagnostic::error(format!("the file is no video that ffmpeg can read: {said}")));
    }
    let log = tempfile::tempfile().map_err(not_started)?;
    let mut command = Command::new("ffmpeg");
    command.args(LOCAL).arg("-i").arg(source).args(FRAMES.split(' ')).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut process = command.stderr(log.try_clone().map_err(not_started)?).spawn().map_err(not_started)?;
    let pipe = BufReader::new(process.stdout.take().expect("it was piped"));
    Ok(Footage::timed(times, Box::new(Decoder { process, pipe, log })))
}

/// The cause in the last line of a log, which starts with the file's name or a filter's address.
pub(crate) fn last_words(log: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(log);
    let line = text.lines().rfind(|line| !line.trim().is_empty() && !line.contains("Last message repeated"))?;
    Some(line.rsplit(": ").next()?.rsplit("] ").next()?.to_owned())
}

struct Decoder {
    process: Child,
    pipe: BufReader<ChildStdout>,
    log: File,
}

impl Decoder {
    /// The next picture, in Netpbm's PAM format.
    fn read(&mut self) -> io::Result<Option<Image>> {
        let mut size = [0; 2];
        let mut line = String::new();
        while line != "ENDHDR\n" {
            line.clear();
            if self.pipe.read_line(&mut line)? == 0 {
                return self.finish().map(|()| None);
            }
            for (length, key) in size.iter_mut().zip(["WIDTH ", "HEIGHT "]) {
                *length = line.strip_prefix(key).and_then(|it| it.trim().parse().ok()).unwrap_or(*length);
            }
        }
        super::check_size(size[0], size[1]).map_err(io::Error::other)?;
        let [width, height] = size.map(|length| length as usize);
        let mut pixels = vec![[0; 4]; width * height];
        self.pipe.read_exact(pixels.as_flattened_mut())?;
        Ok(Some(super::image(width, height, pixels)))
    }

    /// ffmpeg paints over damage and exits with 0, so its log decides.
    fn finish(&mut self) -> io::Result<()> {
        let status = self.process.wait()?;
        let mut log = Vec::new();
        self.log.rewind().and_then(|()| self.log.read_to_end(&mut log))?;
        match last_words(&log) {
            None if status.success() => Ok(()),
            said => Err(io::Error::other(format!("ffmpeg says \"{}\"", said.unwrap_or(status.to_string())))),
        }
    }
}

impl Iterator for Decoder {
    type Item = Outcome<Image>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|cause| super::damaged(&cause.to_string())).transpose()
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // Both fail harmlessly if it has ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
