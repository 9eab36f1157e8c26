//! Finds the H.264 track of an MP4 or QuickTime file: where its samples are, when they are shown, and which way up.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use shiguredo_mp4::aux::SampleTableAccessor;
use shiguredo_mp4::boxes::{AvccBox, MvhdBox, SampleEntry, TrakBox};
use shiguredo_mp4::{BoxHeader, BoxType, Decode};

use super::Refusal;
use crate::limits;

/// The boxes that such a file may start with.
const FIRST_BOXES: [&[u8; 4]; 6] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"];

pub struct Sample {
    offset: u64,
    size: u32,
    /// Seconds.
    pub time: f64,
    /// Trimming a video only hides the frames that those which remain are predicted from.
    pub is_shown: bool,
}

pub struct Track {
    pub file: File,
    pub setup: AvccBox,
    /// In the order of decoding.
    pub samples: Vec<Sample>,
    /// The signs of `a b c d` in its matrix, which shows the pixel `x y` at `ax + cy, bx + dy`.
    pub orientation: [i32; 4],
}

impl Sample {
    pub fn read(&self, file: &mut File) -> io::Result<Vec<u8>> {
        read_at(file, self.offset, self.size.into())
    }
}

/// Fewer bytes at the end of the file.
fn read_at(file: &mut File, offset: u64, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn damaged(cause: impl ToString) -> Refusal {
    Refusal::Damaged(cause.to_string())
}

fn foreign(what: &str) -> Refusal {
    Refusal::Foreign(what.to_owned())
}

/// The `moov` box, which indexes the rest.
fn index(file: &mut File, length: u64) -> Result<Vec<u8>, Refusal> {
    let start = read_at(file, 4, 4).map_err(damaged)?;
    if !FIRST_BOXES.iter().any(|&kind| start == kind) {
        return Err(foreign("a file that is not MP4 or MOV"));
    }
    let missing = || damaged("it has no index, as when a recording or a copy is cut short");
    let mut offset = 0;
    loop {
        let bytes = read_at(file, offset, BoxHeader::MAX_SIZE as u64).map_err(damaged)?;
        let (header, _) = BoxHeader::decode(&bytes).map_err(|_| missing())?;
        let size =
            Some(header.box_size.get()).filter(|&size| size > 0 && size <= length - offset).ok_or_else(missing)?;
        if header.box_type == BoxType::Normal(*b"moov") {
            return read_at(file, offset, size.min(limits::FILE_BYTES)).map_err(damaged);
        }
        offset += size;
    }
}

/// The boxes of one kind directly inside a box.
fn children<'a>(parent: &'a [u8], kind: &[u8; 4]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let kind = BoxType::Normal(*kind);
    let mut rest = BoxHeader::decode_header_and_payload(parent).map_or(&[][..], |(_, payload)| payload);
    let next = move || {
        let (header, payload) = BoxHeader::decode_header_and_payload(rest).ok()?;
        Some((header.box_type, rest.split_off(..header.external_size() + payload.len())?))
    };
    std::iter::from_fn(next).filter(move |(other, _)| *other == kind).map(|(_, bytes)| bytes)
}

fn is_video(track: &[u8]) -> bool {
    children(track, b"mdia").flat_map(|media| children(media, b"hdlr")).any(|it| it.get(16..20) == Some(b"vide"))
}

impl Track {
    pub fn open(mut file: File) -> Result<Self, Refusal> {
        let length = file.metadata().map_err(damaged)?.len();
        let index = index(&mut file, length)?;
        if children(&index, b"mvex").next().is_some() {
            return Err(foreign("a fragmented MP4"));
        }
        // The other tracks are left unread, since cameras put all sorts of things in them.
        let track =
            children(&index, b"trak").find(|track| is_video(track)).ok_or_else(|| damaged("it has no pictures"))?;
        let (track, _) = TrakBox::decode(track).map_err(|_| foreign("an MP4 or MOV with this kind of index"))?;
        let header = children(&index, b"mvhd").next().and_then(|bytes| MvhdBox::decode(bytes).ok());
        let (header, _) = header.ok_or_else(|| damaged("its index has no header"))?;
        let table = &track.mdia_box.minf_box.stbl_box;
        let entry = match &table.stsd_box.entries[..] {
            [SampleEntry::Avc1(entry)] => entry,
            [SampleEntry::Hev1(_) | SampleEntry::Hvc1(_)] => return Err(foreign("the HEVC codec")),
            [other] => return Err(foreign(&format!("the codec \"{}\"", shiguredo_mp4::BaseBox::box_type(other)))),
            _ => return Err(foreign("a video whose codec changes")),
        };
        let shown = [track.tkhd_box.width.integer, track.tkhd_box.height.integer].map(f64::from);
        let stretch = shown[0] * f64::from(entry.visual.height) / (shown[1] * f64::from(entry.visual.width));
        if (stretch - 1.0).abs() > 0.01 {
            return Err(foreign("a video whose pixels are not square"));
        }
        let [a, b, _, c, d, ..] = track.tkhd_box.matrix.map(i32::signum);
        if a * b != 0 || c * d != 0 || a * d == b * c {
            return Err(foreign("a video that is turned by no right angle"));
        }

        let ticks = f64::from(track.mdia_box.mdhd_box.timescale.get());
        let edits = track.edts_box.iter().flat_map(|edits| &edits.elst_box).flat_map(|list| &list.entries);
        // An edit that starts at -1 is only a delay.
        let span = match edits.filter(|edit| edit.media_time >= 0).collect::<Vec<_>>()[..] {
            [] => f64::MIN..f64::MAX,
            [edit] if (edit.media_rate.integer, edit.media_rate.fraction) == (1, 0) => {
                let start = edit.media_time as f64 / ticks;
                let seconds = edit.edit_duration as f64 / f64::from(header.timescale.get());
                start..if seconds > 0.0 { start + seconds } else { f64::MAX }
            }
            _ => return Err(foreign("a video with several cuts or speeds")),
        };

        // The table is unpacked in memory, so its length is checked first.
        if table.stts_box.entries.iter().map(|run| u64::from(run.sample_count)).sum::<u64>() > limits::VIDEO_FRAMES {
            return Err(damaged(format!("it claims more than the limit of {} frames", limits::VIDEO_FRAMES)));
        }
        let table = SampleTableAccessor::new(table).map_err(|_| damaged("the tables of its index disagree"))?;
        let mut samples = Vec::new();
        for sample in table.samples() {
            let time = (sample.timestamp() as f64 + sample.composition_time_offset().unwrap_or(0) as f64) / ticks;
            let (offset, size) = (sample.data_offset(), sample.data_size());
            if offset.saturating_add(size.into()) > length {
                return Err(damaged(format!("it is cut short at {time:.1} s")));
            }
            samples.push(Sample { offset, size, time, is_shown: span.contains(&time) });
        }
        Ok(Self { file, setup: entry.avcc_box.clone(), samples, orientation: [a, b, c, d] })
    }
}
