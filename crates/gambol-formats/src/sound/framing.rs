//! The losses that ffmpeg passes over in silence, but that a file's own framing shows.

use gambol_scene::Diagnostic;

use super::Recording;

/// Where a FLAC file's first block has its number of samples, which is the low 36 bits of these bytes.
const FLAC_COUNT: std::ops::Range<usize> = 21..26;
/// An Ogg page's header, whose last byte counts the lengths that follow it.
const OGG_HEADER: usize = 27;

/// Refuses a recording that was decoded from only a part of what its file should hold.
pub(super) fn check_whole(bytes: &[u8], recording: &Recording) -> Result<(), Diagnostic> {
    let found = recording.samples().len() as u64;
    if let Some(stated) = flac_count(bytes).filter(|&stated| found < stated) {
        return Err(Diagnostic::error(format!(
            "the file is damaged: only {found} of its {stated} samples can be read"
        )));
    }
    let mut rest = bytes;
    while rest.starts_with(b"OggS") {
        rest = after_ogg_page(rest).ok_or_else(|| Diagnostic::error("the file is cut short within an Ogg page"))?;
    }
    Ok(())
}

/// It is 0 where the writer did not know it.
fn flac_count(bytes: &[u8]) -> Option<u64> {
    let count = bytes.get(FLAC_COUNT).filter(|_| bytes.starts_with(b"fLaC"))?;
    Some(count.iter().fold(0, |count, &byte| count << 8 | u64::from(byte)) & ((1 << 36) - 1))
}

fn after_ogg_page(bytes: &[u8]) -> Option<&[u8]> {
    let (header, rest) = bytes.split_first_chunk::<OGG_HEADER>()?;
    let (lengths, body) = rest.split_at_checked(header[OGG_HEADER - 1].into())?;
    body.get(lengths.iter().copied().map(usize::from).sum()..)
}
