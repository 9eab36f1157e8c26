//! The markers of a C3D file, from Intel, DEC or MIPS machines, stored as integers or floats.

use std::collections::BTreeMap;

use gambol_scene::Diagnostic;
use glam::Vec3;

use super::{Markers, check_marker_count, count, marker, metres_in};

const BLOCK: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Processor {
    Intel,
    Dec,
    Mips,
}

impl Processor {
    fn word(self, bytes: &[u8]) -> Option<u16> {
        let bytes = *bytes.first_chunk()?;
        Some(if self == Self::Mips { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) })
    }

    fn float(self, bytes: &[u8]) -> Option<f32> {
        let [a, b, c, d] = *bytes.first_chunk()?;
        Some(match self {
            Self::Intel => f32::from_le_bytes([a, b, c, d]),
            Self::Dec => f32::from_le_bytes([c, d, a, b]) / 4.0,
            Self::Mips => f32::from_be_bytes([a, b, c, d]),
        })
    }
}

struct Parameter<'a> {
    /// -1 for text, or the bytes in a number.
    kind: i8,
    /// The length of one string.
    width: usize,
    data: &'a [u8],
}

/// By `GROUP:NAME`.
struct Parameters<'a>(BTreeMap<String, Parameter<'a>>, Processor);

impl<'a> Parameters<'a> {
    /// Reads records up to the last, or to the first that is damaged: the header says all that is essential.
    fn new(mut rest: &'a [u8], processor: Processor) -> Self {
        let mut groups = BTreeMap::new();
        let mut found = Vec::new();
        let mut record = || {
            let (&[length, id], tail) = rest.split_first_chunk().filter(|(head, _)| head[0] != 0)?;
            let (name, tail) = tail.split_at_checked(usize::from((length as i8).unsigned_abs()))?;
            let name = String::from_utf8_lossy(name).trim().to_uppercase();
            if (id as i8) < 0 {
                groups.insert((id as i8).unsigned_abs(), name);
            } else if let [_, _, kind, rank, tail @ ..] = tail {
                let (lengths, data) = tail.split_at_checked(usize::from(*rank))?;
                let size = lengths
                    .iter()
                    .try_fold(usize::from((*kind as i8).unsigned_abs()), |size, &n| size.checked_mul(n.into()))?;
                let width = lengths.first().map_or(1, |&width| usize::from(width).max(1));
                found.push((id, name, Parameter { kind: *kind as i8, width, data: data.get(..size)? }));
            }
            rest = tail.get(usize::from(processor.word(tail).filter(|&step| step != 0)?)..)?;
            Some(())
        };
        while record().is_some() {}
        let named =
            found.into_iter().filter_map(|(id, name, value)| Some((format!("{}:{name}", groups.get(&id)?), value)));
        Self(named.collect(), processor)
    }

    fn texts(&self, name: &str) -> Vec<String> {
        let texts = self
            .0
            .get(name)
            .filter(|value| value.kind == -1)
            .into_iter()
            .flat_map(|value| value.data.chunks(value.width));
        texts.map(|text| crate::text::decode(text).trim_matches([' ', '\0']).to_owned()).collect()
    }

    /// A float, or an unsigned integer of one or two words.
    fn number(&self, name: &str) -> Option<f64> {
        let Parameter { kind, data, .. } = self.0.get(name)?;
        let high = || data.get(2..).and_then(|rest| self.1.word(rest)).map_or(0.0, f64::from);
        if *kind == 4 {
            self.1.float(data).map(f64::from)
        } else {
            Some(f64::from(self.1.word(data)?) + 65536.0 * high())
        }
    }
}

/// The whole frames in the data, without the zeros that fill its last block.
fn held_frames(data: &[u8], row_bytes: usize) -> usize {
    let written = data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    written.div_ceil(row_bytes).min(data.len() / row_bytes)
}

/// The header's frame numbers have sixteen bits. Past that, some writers give the true count in a parameter, some
/// stop at 65,535, and some let the number wrap round; then only the length of the data tells.
fn frame_count(parameters: &Parameters, [first, last]: [usize; 2], data: &[u8], row_bytes: usize) -> usize {
    const WRAP: usize = 1 << 16;
    let in_header = (last + 1).saturating_sub(first);
    let start = parameters.number("TRIAL:ACTUAL_START_FIELD").unwrap_or(1.0);
    let in_trial = parameters.number("TRIAL:ACTUAL_END_FIELD").map(|end| end + 1.0 - start);
    let in_parameters = [parameters.number("POINT:LONG_FRAMES"), in_trial, parameters.number("POINT:FRAMES")];
    let longer = in_parameters.into_iter().flatten().map(|count| count as usize).find(|&count| count > in_header);
    let room = data.len() / row_bytes;
    let wrapped = (last + WRAP + 1 - first) % WRAP;
    match longer {
        // A parameter of sixteen bits has stopped too.
        Some(count) if last == WRAP - 1 && count != WRAP - 1 => count,
        _ if last == WRAP - 1 => held_frames(data, row_bytes).max(in_header),
        _ if last < first || room >= wrapped + WRAP => wrapped + room.saturating_sub(wrapped) / WRAP * WRAP,
        Some(count) if count <= room && count <= held_frames(data, row_bytes) => count,
        _ => in_header,
    }
}

pub fn parse(bytes: &[u8]) -> Result<Markers, Diagnostic> {
    let not_c3d = || Diagnostic::error("this is not a C3D file, or it is cut short before its data");
    let section = match bytes {
        [block @ (1..), 0x50, ..] if bytes.len() >= BLOCK => bytes.get((usize::from(*block) - 1) * BLOCK..),
        _ => None,
    };
    let (processor, records) = match section.ok_or_else(not_c3d)? {
        [_, _, _, 84, records @ ..] => (Processor::Intel, records),
        [_, _, _, 85, records @ ..] => (Processor::Dec, records),
        [_, _, _, 86, records @ ..] => (Processor::Mips, records),
        _ => return Err(not_c3d()),
    };
    let parameters = Parameters::new(records, processor);
    let word = |index: usize| usize::from(processor.word(&bytes[2 * index..]).unwrap_or(0));
    let float = |index: usize| processor.float(&bytes[2 * index..]).unwrap_or(0.0);
    let points = word(1);
    let scale = float(6);
    if points == 0 {
        check_marker_count(points)?;
    }
    let size = if scale < 0.0 { 4 } else { 2 };
    let data = word(8).checked_sub(1).and_then(|block| bytes.get(block * BLOCK..)).ok_or_else(not_c3d)?;
    let row_bytes = (4 * points + word(2)) * size;
    let stated = frame_count(&parameters, [word(3), word(4)], data, row_bytes);
    let rows = data.chunks_exact(row_bytes).take(stated);
    count(&[rows.len(), points, 3])?;
    let mut markers = Markers::default();
    if rows.len() < stated {
        markers
            .remarks
            .push(Diagnostic::warning(format!("the file is cut short: it has {} of its {stated} frames", rows.len())));
    }
    // Visual3D stores the rotations of segments after the frames.
    if (data.len() - rows.len() * row_bytes) >= BLOCK + row_bytes && parameters.number("ROTATION:DATA_START").is_none()
    {
        let spare = held_frames(data, row_bytes).saturating_sub(stated);
        if spare > 0 {
            let cause =
                format!("left out what follows the {stated} frames that the file states, which could be {spare} more");
            markers.remarks.push(Diagnostic::warning(cause));
        }
    }
    let labels = ["POINT:LABELS", "POINT:LABELS2", "POINT:LABELS3"].map(|name| parameters.texts(name)).concat();
    // Gait programs store angles and forces as if they were points.
    let computed = ["ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS"]
        .map(|name| parameters.texts(&format!("POINT:{name}")))
        .concat();
    for point in 0..points {
        let label = labels.get(point).filter(|label| !label.is_empty()).cloned().unwrap_or_else(|| format!("M{point}"));
        let sample = |row: &[u8]| {
            let at = |k: usize| &row[(4 * point + k) * size..];
            let value = |k| {
                if size == 4 {
                    processor.float(at(k))
                } else {
                    processor.word(at(k)).map(|word| f32::from(word as i16) * scale)
                }
            };
            let [x, y, z, residual] = [0, 1, 2, 3].map(|k| value(k).unwrap_or(f32::NAN));
            if residual < 0.0 { Vec3::NAN } else { marker(Vec3::new(x, y, z)) }
        };
        if !computed.contains(&label) {
            markers.labels.push(label);
            markers.paths.push(rows.clone().map(sample).collect());
        }
    }
    check_marker_count(markers.labels.len())?;
    markers.screen_up = parameters.texts("POINT:Y_SCREEN").into_iter().next();
    markers.rate = Some(f64::from(float(10))).filter(|rate| rate.is_normal()).or(parameters.number("POINT:RATE"));
    markers.metres_per_unit = parameters.texts("POINT:UNITS").first().and_then(|unit| metres_in(unit));
    Ok(markers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One marker, `A`, at (1, -2, 3) and then lost, with one analogue sample in each frame.
    fn file(processor: u8, scale: f32) -> Vec<u8> {
        let word = |value: i16| if processor == 86 { value.to_be_bytes() } else { value.to_le_bytes() }.to_vec();
        let float = |value: f32| match (processor, (4.0 * value).to_le_bytes()) {
            (84, _) => value.to_le_bytes().to_vec(),
            (85, [a, b, c, d]) => vec![c, d, a, b],
            _ => value.to_be_bytes().to_vec(),
        };
        let header = [vec![2, 0x50], [1, 1, 1, 2, 0].map(word).concat(), float(scale), word(3), word(1), float(60.0)];
        let mut bytes = header.concat();
        bytes.resize(BLOCK, 0);
        bytes.extend(
            [
                &[1, 0x50, 1, processor, 5, 255][..],
                b"POINT",
                &word(3),
                &[0, 6, 1],
                b"LABELS",
                &word(0),
                &[255, 2, 2, 1],
                b"A ",
            ]
            .concat(),
        );
        bytes.resize(2 * BLOCK, 0);
        let sample = |value: f32| if scale < 0.0 { float(value) } else { word((value / scale) as i16) };
        bytes.extend([1.0, -2.0, 3.0, 0.0, 9.0, 1.0, 1.0, 1.0, -1.0, 9.0].map(sample).concat());
        bytes
    }

    #[test]
    fn every_processor_and_storage_gives_the_same_markers() {
        for (processor, scale) in [84, 85, 86].into_iter().flat_map(|processor| [(processor, 0.5), (processor, -0.5)]) {
            let markers = parse(&file(processor, scale)).unwrap();
            assert_eq!(
                (&markers.labels[0][..], markers.rate, markers.paths[0][0]),
                ("A", Some(60.0), Vec3::new(1.0, -2.0, 3.0))
            );
            assert!(markers.paths[0][1].is_nan());
        }
    }

    #[test]
    fn frames_past_65535_are_read_whether_the_header_stops_or_wraps() {
        const FRAMES: usize = 70_001;
        for (first, last) in [(1, u16::MAX), (1, FRAMES as u16), (65_000, (64_999 + FRAMES) as u16)] {
            let mut bytes = file(84, 0.5);
            bytes[6..10].copy_from_slice(&[u16::to_le_bytes(first), last.to_le_bytes()].concat());
            let frame = bytes.split_off(2 * BLOCK)[..10].to_vec();
            bytes.extend(frame.repeat(FRAMES));
            bytes.resize(bytes.len().next_multiple_of(BLOCK), 0);
            let markers = parse(&bytes).unwrap();
            assert_eq!((markers.paths[0].len(), markers.remarks), (FRAMES, vec![]));
        }
    }

    #[test]
    fn frames_beyond_those_stated_are_reported() {
        let mut bytes = file(84, 0.5);
        bytes.extend(bytes[2 * BLOCK..].repeat(50));
        assert!(parse(&bytes).unwrap().remarks[0].message().contains("could be 100 more"));
    }

    #[test]
    fn a_file_cut_anywhere_is_refused_or_reported() {
        let bytes = file(84, -1.0);
        assert!((0..bytes.len()).all(|end| !parse(&bytes[..end]).is_ok_and(|markers| markers.remarks.is_empty())));
    }
}
