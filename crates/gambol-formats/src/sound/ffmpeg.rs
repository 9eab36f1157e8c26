//! Compressed sound, which the ffmpeg on the user's PATH turns into WAV.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use gambol_scene::Diagnostic;

use super::{Recording, too_long, wav};
use crate::footage::last_words;
use crate::limits;

/// Playlists are left out of the formats, since they name other files.
const INPUT: &str = "-loglevel error -protocol_whitelist file \
                     -format_whitelist wav,w64,mp3,aac,ogg,flac,aiff,caf,au,mov,matroska -err_detect crccheck -i";
const OUTPUT: &str = "-map 0:a:0 -map_metadata -1 -c:a pcm_f32le -f wav -";

/// What to call a file that starts as one of the formats does.
pub(super) fn recognise(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [b'I', b'D', b'3', ..] | [0xff, 0xe0..=0xff, ..] => "MP3 or AAC",
        [b'O', b'g', b'g', b'S', ..] => "Ogg",
        [b'f', b'L', b'a', b'C', ..] => "FLAC",
        [b'F', b'O', b'R', b'M', ..] => "AIFF",
        [b'c', b'a', b'f', b'f', ..] => "CAF",
        [b'.', b's', b'n', b'd', ..] => "AU",
        [b'r', b'i', b'f', b'f', ..] => "Wave64",
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => "the sound of an M4A or MP4 file",
        [0x1a, 0x45, 0xdf, 0xa3, ..] => "the sound of a WebM or Matroska file",
        _ => return None,
    })
}

/// `what` is the thing that needs ffmpeg.
pub(super) fn decode(path: &Path, what: &str) -> Result<Recording, Diagnostic> {
    let (bytes, complaint) = run(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Diagnostic::error(format!("reading {what} needs ffmpeg, which is not on PATH"))
            .with_help("install ffmpeg, or save the sound as an uncompressed WAV file"),
        ErrorKind::FileTooLarge => too_long(),
        _ => Diagnostic::error(format!("ffmpeg did not run: {error}")),
    })?;
    if let Some(complaint) = complaint {
        return Err(Diagnostic::error(format!("the file is damaged, or has no sound: ffmpeg says \"{complaint}\"")));
    }
    wav::decode(&bytes)?.ok_or_else(|| Diagnostic::error("ffmpeg did not decode the sound"))
}

/// What ffmpeg wrote, and its complaint if it has one. It skips damage and exits with 0, so its log decides.
fn run(path: &Path) -> io::Result<(Vec<u8>, Option<String>)> {
    // The prefix keeps any name from being read as an option or a protocol.
    let mut source = OsString::from("file:");
    source.push(path);
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new("ffmpeg");
    command.args(INPUT.split_whitespace()).arg(source).args(OUTPUT.split(' '));
    let mut process = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
    let mut bytes = Vec::new();
    // Closing the pipe at the limit ends ffmpeg.
    let read = process.stdout.take().expect("it was piped").take(limits::DECODED_BYTES).read_to_end(&mut bytes);
    let status = process.wait()?;
    if read? as u64 == limits::DECODED_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut said = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut said)?;
    Ok((bytes, last_words(&said).or_else(|| (!status.success()).then(|| status.to_string()))))
}
