//! TRC marker tables, as Motion Analysis and OpenSim write them.

use gambol_scene::Diagnostic;
use glam::Vec3;

use super::table::{self, Row, fault, is_data, read};
use super::{Markers, check_marker_count, count, marker, metres_in};
use crate::text::number;

pub fn parse(text: &str) -> Result<Markers, Diagnostic> {
    let rows = table::rows(text);
    let filled =
        |row: &Row<'_>| row.iter().filter(|cell| !cell.is_empty()).map(|&cell| cell.to_owned()).collect::<Vec<_>>();
    let find =
        |word: &str| rows.iter().position(|row| row.iter().take(2).any(|cell| cell.to_lowercase().starts_with(word)));
    let heading = find("frame#")
        .or(find("frame"))
        .ok_or_else(|| Diagnostic::error("this is not a TRC file: no row starts with \"Frame#\""))?;
    // Writers pad the header with spaces and spare tabs, so its words are matched up whatever parts them.
    let words = |row: Option<usize>| row.and_then(|row| rows.get(row)).map(filled).unwrap_or_default().join(" ");
    let (keys, values) = (words(find("datarate")), words(find("datarate").map(|row| row + 1)));
    let setting = |key: &str| {
        keys.split_whitespace()
            .zip(values.split_whitespace())
            .find(|pair| pair.0.eq_ignore_ascii_case(key))
            .map(|pair| pair.1)
    };
    let mut markers = Markers { labels: filled(&rows[heading]).into_iter().skip(2).collect(), ..Markers::default() };
    check_marker_count(markers.labels.len())?;
    let lead = rows[heading].iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    let is_frame = |row: &&Row| is_data(row) || row.get(lead).is_some_and(|cell| number(cell).is_some());
    let mut data: Vec<&Row> = rows[heading + 1..].iter().filter(is_frame).collect();
    let is_cut = |row: &mut &Row| row.len() < lead + 2 + 3 * markers.labels.len() && !text.ends_with('\n');
    if let Some(row) = data.pop_if(is_cut) {
        let cut = Diagnostic::warning("the file ends part-way through this frame, which is left out");
        markers.remarks.push(cut.at_span(text, crate::text::span_of(text, row[0])));
    }
    table::check_decimal_mark(text, &data)?;
    if data.is_empty() {
        return Err(Diagnostic::error("the file has no frames"));
    }
    let (slots, _) = table::slots(text, &data, lead)?;
    let frames = slots[slots.len() - 1] + 1;
    count(&[frames, markers.labels.len(), 3])?;
    markers.paths = vec![vec![Vec3::NAN; frames]; markers.labels.len()];
    let columns = lead + 2 + 3 * markers.labels.len();
    for (row, slot) in data.iter().zip(slots) {
        if let Some(extra) = row.iter().skip(columns).find(|cell| !cell.is_empty()) {
            return Err(fault(
                text,
                extra,
                format!("this row has more numbers than its {} markers need", markers.labels.len()),
            ));
        }
        if row.len() < columns && !row[lead].is_empty() && !text.contains(['\t', ';', ',']) {
            return Err(fault(
                text,
                row[lead],
                "this row is short, and with only spaces between numbers it cannot say which are missing",
            ));
        }
        for (index, path) in markers.paths.iter_mut().enumerate() {
            let at = |axis: usize| read(text, row, lead + 2 + 3 * index + axis).map(|value| value as f32);
            path[slot] = marker(Vec3::new(at(0)?, at(1)?, at(2)?));
        }
    }
    if let Some(stated) = setting("NumFrames").and_then(number).filter(|&stated| stated != data.len() as f64) {
        markers
            .remarks
            .push(Diagnostic::warning(format!("the header says {stated} frames, but the file has {}", data.len())));
    }
    let seconds = read(text, data[data.len() - 1], lead + 1)? - read(text, data[0], lead + 1)?;
    markers.rate =
        setting("DataRate").and_then(number).or(Some((frames - 1) as f64 / seconds)).filter(|rate| rate.is_normal());
    markers.metres_per_unit = setting("Units").and_then(metres_in);
    Ok(markers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_is_cut_short_is_left_out() {
        let markers = parse("Frame#\tTime\tA\n1\t0\t10\t20\t30\n2\t0.1\t10\t2").unwrap();
        assert_eq!((markers.paths[0].len(), markers.remarks.len()), (1, 1));
    }

    #[test]
    fn blanks_and_skipped_frames_are_gaps() {
        let text = "PathFileType\t4\nDataRate\tNumFrames\tUnits\n 50.0\t\t3\t mm\nFrame#\tTime\tA\t\t\tB\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2\n\n\
                    1\t0\t\t\t\t4.5\t5\t6\n2\t0.02\t1\t2\t3\n4\t0.06\t1\t2\t3\t4\t5\t6\n";
        for text in [text.to_owned(), text.replace('\t', ";").replace('.', ",")] {
            let markers = parse(&text).unwrap();
            let seen: Vec<Vec<bool>> =
                markers.paths.iter().map(|path| path.iter().map(|p| p.is_finite()).collect()).collect();
            assert_eq!(seen, [[false, true, false, true], [true, false, false, true]]);
            assert_eq!(
                (markers.paths[1][0], markers.rate, markers.metres_per_unit),
                (Vec3::new(4.5, 5.0, 6.0), Some(50.0), Some(0.001))
            );
        }
    }
}
