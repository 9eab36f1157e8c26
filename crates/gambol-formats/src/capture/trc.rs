//! TRC marker tables, as Motion Analysis, OpenSim, OpenCap and Pose2Sim write them, and as scripts imitate them.

use gambol_scene::Diagnostic;
use glam::Vec3;

use super::table::{self, Row, fault, is_data, read};
use super::{Markers, check_marker_count, count, marker, metres_in};
use crate::text::{number, span_of};

/// Times that give a rate further than this share from the stated one contradict it.
const RATE_TOLERANCE: f64 = 0.05;

/// The header's settings: a row of keys above a row of values.
struct Settings(Vec<(String, String)>);

impl Settings {
    /// Writers pad the header with spaces and spare tabs, so its words are matched up whatever parts them.
    fn new(header: &[Row]) -> Self {
        let words = |row: &Row| -> Vec<String> {
            let is_gap = |letter: char| letter.is_whitespace() || letter == ';';
            row.iter()
                .flat_map(|cell| cell.split(is_gap))
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect()
        };
        let is_keys = |row: &Row| words(row).iter().any(|word| ["datarate", "numframes", "units"].contains(&&word[..]));
        let pair = header.windows(2).find(|pair| is_keys(&pair[0]));
        Self(pair.map_or_else(Vec::new, |pair| words(&pair[0]).into_iter().zip(words(&pair[1])).collect()))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|setting| setting.0 == key).map(|setting| &setting.1[..])
    }

    /// A number above 0. Writers that do not know one put 0.
    fn number(&self, key: &str) -> Option<f64> {
        self.text(key).and_then(number).filter(|&value| value > 0.0)
    }
}

/// The markers' labels. `expected` are the numbers of markers that the rest of the file suggests, the likeliest first.
fn labels(text: &str, heading: &Row, expected: &[usize]) -> Vec<String> {
    // The labels may be parted in another way than the numbers are, so each usual way is tried on their line.
    let lead = heading.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    let line = text[span_of(text, heading[lead]).start..].lines().next().unwrap_or_default();
    let is_clock = |word: &&str| {
        let word = word.to_lowercase();
        let words = word.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        words.into_iter().all(|word| {
            ["frame", "frames", "t", "s", "ms", "sec", "seconds"].contains(&word) || word.starts_with("time")
        })
    };
    let parted = |words: Vec<&str>| -> Vec<String> {
        let words = words.into_iter().map(str::trim).skip_while(is_clock);
        words.filter(|word| !word.is_empty()).map(String::from).collect()
    };
    let mut ways = vec![
        parted(heading.clone()),
        parted(line.split('\t').collect()),
        parted(line.split('\t').flat_map(|cell| cell.split("  ")).collect()),
        parted(line.split_whitespace().collect()),
    ];
    // The second column is the time, whatever it is called. A marker's label would have blanks after it.
    if heading.get(lead + 2).is_some_and(|cell| !cell.is_empty()) {
        ways.push(parted(heading[lead + 2..].to_vec()));
    }
    // Some writers repeat each label over its three columns.
    let is_repeated =
        |labels: &&Vec<String>| labels.chunks(3).all(|it| it.len() == 3 && it[0] == it[1] && it[0] == it[2]);
    let once: Vec<String> = ways.iter().find(is_repeated).into_iter().flatten().step_by(3).cloned().collect();
    if let Some(labels) = expected.iter().find_map(|&count| ways.iter().chain([&once]).find(|way| way.len() == count)) {
        return labels.clone();
    }
    // Motion Analysis leaves the heading of an unnamed marker blank.
    let cells = heading.get(lead + 2..).unwrap_or_default();
    let is_aligned = cells.iter().enumerate().all(|(column, cell)| column % 3 == 0 || cell.is_empty());
    match expected.iter().max() {
        Some(&count)
            if is_aligned && count > ways[0].len() && cells.iter().skip(3 * count).all(|cell| cell.is_empty()) =>
        {
            let label =
                |k: usize| cells.get(3 * k).filter(|cell| !cell.is_empty()).map_or(format!("M{k}"), |&it| it.into());
            (0..count.min(super::MOST_MARKERS + 1)).map(label).collect()
        }
        _ => ways[0].clone(),
    }
}

pub fn parse(text: &str) -> Result<Markers, Diagnostic> {
    let rows = table::rows(text);
    let find =
        |word: &str| rows.iter().position(|row| row.iter().take(2).any(|cell| cell.to_lowercase().starts_with(word)));
    let heading = find("frame#")
        .or(find("frame"))
        .ok_or_else(|| Diagnostic::error("this is not a TRC file: no row starts with \"Frame#\""))?;
    let settings = Settings::new(&rows[..heading]);
    let below = &rows[heading + 1..];
    // The columns before the frame numbers are empty.
    let first_filled = |row: &Row| row.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    let lead =
        below.iter().filter(|row| is_data(row)).map(first_filled).min().unwrap_or(0).min(first_filled(&rows[heading]));
    let is_frame = |row: &&Row| is_data(row) || row.get(lead).is_some_and(|cell| number(cell).is_some());
    let mut data: Vec<&Row> = below.iter().filter(is_frame).collect();
    let widest = data.iter().filter_map(|row| row.iter().rposition(|cell| !cell.is_empty())).max();
    let in_rows = widest.map(|last| last.saturating_sub(lead + 1)).filter(|numbers| numbers % 3 == 0).map(|it| it / 3);
    let stated = settings.number("nummarkers").map(|count| count as usize);
    let expected: Vec<usize> = in_rows.filter(|&count| count > 0).into_iter().chain(stated).collect();
    let mut markers = Markers { labels: labels(text, &rows[heading], &expected), ..Markers::default() };
    check_marker_count(markers.labels.len())?;
    let is_cut = |row: &mut &Row| row.len() < lead + 2 + 3 * markers.labels.len() && !text.ends_with('\n');
    if let Some(row) = data.pop_if(is_cut) {
        let cut = Diagnostic::warning("the file ends part-way through this frame, which is left out");
        markers.remarks.push(cut.at_span(text, span_of(text, row[0])));
    }
    table::check_decimal_mark(text, &data)?;
    if data.is_empty() {
        return Err(Diagnostic::error("the file has no frames"));
    }
    // Some writers give every row the same frame number, and then the times tell the order.
    let is_numbered = data.len() == 1 || data.iter().any(|row| row.get(lead) != data[0].get(lead));
    let (slots, _) = table::slots(text, &data, lead + usize::from(!is_numbered))?;
    let frames = slots[slots.len() - 1] + 1;
    count(&[frames, markers.labels.len(), 3])?;
    markers.paths = vec![vec![Vec3::NAN; frames]; markers.labels.len()];
    let columns = lead + 2 + 3 * markers.labels.len();
    let mut first_stray = None;
    for (row, slot) in data.iter().zip(slots) {
        let mut extras = row.iter().skip(columns).filter(|cell| !cell.is_empty());
        // Motion Analysis adds whatever else its cameras saw in a frame, after the markers that the header counts.
        if stated == Some(markers.labels.len()) && extras.clone().count().is_multiple_of(3) {
            first_stray = first_stray.or(extras.next());
        } else if let Some(extra) = extras.next() {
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
    if let Some(cell) = first_stray {
        let strays = Diagnostic::warning("left out the points after the last labelled marker");
        markers.remarks.push(strays.at_span(text, span_of(text, cell)));
    }
    if let Some(stated) = settings.number("numframes").filter(|&stated| stated != data.len() as f64) {
        markers
            .remarks
            .push(Diagnostic::warning(format!("the header says {stated} frames, but the file has {}", data.len())));
    }
    let seconds = read(text, data[data.len() - 1], lead + 1)? - read(text, data[0], lead + 1)?;
    let by_times = Some((frames - 1) as f64 / seconds).filter(|rate| rate.is_normal() && *rate > 0.0);
    markers.rate = settings.number("datarate").or(by_times);
    // Rounded times say little of a recording that lasts under a second.
    if let (Some(rate), Some(timed)) = (markers.rate, by_times.filter(|_| seconds >= 1.0))
        && (timed / rate - 1.0).abs() > RATE_TOLERANCE
    {
        let doubt = format!("took the header's {rate} frames a second, but the times give {timed:.2}");
        markers.remarks.push(Diagnostic::warning(doubt).with_help("--rate decides"));
    }
    markers.metres_per_unit = settings.text("units").and_then(metres_in);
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
    fn a_loose_header_gives_the_same_labels_rate_and_unit() {
        let settings = "DataRate\tNumMarkers\tUnits\n50\t2\tmm";
        for (settings, heading, separator) in [
            (settings, "Frame#\tTime\tr_knee   l_knee", "\t"),
            (settings, "Frame#\tTime\tr_knee l_knee", "\t"),
            (settings, "Frame#\tTimestamp\tr knee\t\t\tl knee", "\t"),
            ("DataRate\tNumMarkers\tUnits\n50\t3\tmm", "Frame#\tTimes\t\tr knee\t\tl knee", "\t"),
            (settings, "Frame#\tt\tr knee\tr knee\tr knee\tl knee\tl knee\tl knee", "\t"),
            (settings, "Frame #  Time (s)  r knee  l knee", "\t"),
            (settings, "Frame#\tTime\tr knee\t\t\tl knee", " "),
            (settings, "Frame#\tTime\tr knee\tr knee\tr knee\tl knee\tl knee\tl knee", "\t"),
            ("Units  NumMarkers DataRate\nmillimeters 9 0", "frame\ttime\tr knee\tl knee", "\t"),
        ] {
            let rows = "1 0 1 2 3 4 5 6\n2 0.02 1 2 3 4 5 7\n".replace(' ', separator);
            let markers = parse(&format!("{settings}\n{heading}\n{rows}")).unwrap();
            assert_eq!(markers.labels.join(",").replace('_', " "), "r knee,l knee", "{heading}");
            assert_eq!((markers.paths[1][1].z, markers.rate, markers.metres_per_unit), (7.0, Some(50.0), Some(0.001)));
        }
    }

    #[test]
    fn an_unnamed_marker_keeps_its_columns() {
        let markers = parse("Frame#\tTime\t\t\t\tB\n1\t0\t1\t2\t3\t4\t5\t6\n").unwrap();
        assert_eq!((markers.labels, markers.paths[1][0].x), (vec!["M0".to_owned(), "B".to_owned()], 4.0));
    }

    #[test]
    fn points_after_the_counted_markers_are_reported() {
        let text = |extra: &str| format!("NumMarkers\tUnits\n1\tm\nFrame#\tTime\tA\n1\t0\t1\t2\t3\t{extra}\n");
        assert!(parse(&text("4\t5\t6")).unwrap().remarks[0].message().contains("after the last labelled"));
        assert!(parse(&text("4")).unwrap_err().message().contains("more numbers"));
    }

    #[test]
    fn times_that_contradict_the_rate_are_reported() {
        let markers = parse("DataRate\n60\nFrame#\tTime\tA\n1\t0\t1\t2\t3\n2\t1\t1\t2\t3\n").unwrap();
        assert!(markers.remarks[0].message().contains("the times give 1.00"));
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
