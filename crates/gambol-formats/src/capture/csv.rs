//! Joints in a table: a row for each frame, or a row for each joint of each frame.

use gambol_scene::Diagnostic;

use super::results::{MOST_PEOPLE, Results};
use super::table::{self, Row, fault, is_data, read};
use super::{Array, Joints, count, metres_in};

const FRAME: [&str; 7] = ["frame", "frames", "frameid", "frameidx", "frameindex", "framenumber", "index"];
const TIME: [&str; 3] = ["timestamp", "time", "t"];
const TICKS_A_SECOND: [(&[&str], f64); 4] = [
    (&["s", "sec", "secs", "seconds"], 1.0),
    (&["ms", "msec", "milliseconds"], 1e3),
    (&["us", "usec", "microseconds"], 1e6),
    (&["ns", "nanoseconds"], 1e9),
];
const JOINT: [&str; 10] =
    ["joint", "jointid", "jointname", "landmark", "landmarkid", "keypoint", "pointid", "marker", "name", "id"];

/// Each may be followed by `id`.
const PERSON: [&str; 6] = ["person", "subject", "track", "actor", "body", "player"];
/// Parts of the headings of a tracker's confidence in the point before them.
const CONFIDENCE: [&str; 4] = ["vis", "conf", "score", "likelihood"];

/// A table's joints, for one person or for each with their first frame.
enum Table {
    One(Joints),
    People(Vec<(usize, Array)>, Joints),
}

pub fn parse(text: &str) -> Result<Results, Diagnostic> {
    Ok(match read_table(text)? {
        Table::One(joints) => joints.into(),
        Table::People(people, shared) => Results::of_people(people, shared),
    })
}

fn read_table(text: &str) -> Result<Table, Diagnostic> {
    let rows = table::rows(text);
    let width = |row: &Row| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    // A table made from an array has the numbers of its columns for a header.
    let counts_up = |row: &Row| {
        row.iter().filter(|cell| !cell.is_empty()).zip(0..).all(|(cell, k)| cell.parse() == Ok(k)) && width(row) > 3
    };
    let is_data = |row: &Row| is_data(row) && !counts_up(row);
    // A spreadsheet's "#N/A" is a missing number.
    let is_comment = |row: &Row| row[0].starts_with('#') && table::value(row[0]).is_none();
    let is_header = |row: &Row| points(row).is_ok_and(|points| !points.is_empty());
    let is_frame = |row: &Row| is_data(row) && !is_comment(row) && width(row) >= 3;
    // A title may be numbers too, but is narrower than the header below it.
    let below = rows
        .iter()
        .take(20)
        .position(is_header)
        .filter(|&at| rows[..at].iter().all(|row| width(row) < width(&rows[at])));
    let first = (below.unwrap_or(0)..rows.len()).find(|&at| is_frame(&rows[at])).ok_or_else(|| {
        Diagnostic::error("there are no rows of numbers")
            .with_help("write a row for each frame, with x, y and z for each joint")
    })?;
    let header = rows[..first].iter().filter(|row| is_header(row)).max_by_key(|row| width(row));
    if let Some(Err(cause)) = rows[..first].last().filter(|_| header.is_none()).map(points) {
        return Err(fault(text, cause, "this joint needs one x, one y and one z column"));
    }
    let mut joints = Joints { has_gaps: true, ..Joints::default() };
    let mut data: Vec<&Row> = rows[first..].iter().filter(|row| Some(*row) != header && !is_comment(row)).collect();
    if let Some(hidden) = rows.iter().find(|row| is_comment(row) && is_data(row) && row.len() == rows[first].len()) {
        let left_out = Diagnostic::warning("left out the rows of numbers that start with #, as comments");
        let help = "remove the # where they are frames";
        joints.remarks.push(left_out.at_span(text, crate::text::span_of(text, hidden[0])).with_help(help));
    }
    let is_footer =
        |row: &&Row| !is_data(row) || (table::value(row[0]).is_none() && table::value(rows[first][0]).is_some());
    let footers = data.iter().rev().take_while(|row| is_footer(row)).count().min(data.len().saturating_sub(1));
    if let Some(footer) = data.split_off(data.len() - footers).first() {
        let left_out = Diagnostic::warning("left out the text after the last frame");
        joints.remarks.push(left_out.at_span(text, crate::text::span_of(text, footer[0])));
    }
    let columns = header.map_or_else(|| data.iter().map(|row| width(row)).max().unwrap_or(0), width);
    if let Some(row) =
        data.iter().find(|row| row.len() < columns || width(row) > columns + usize::from(header.is_none()))
    {
        return Err(fault(text, row[0], format!("this row has {} cells, where the table has {columns}", width(row))));
    }
    table::check_decimal_mark(text, &data)?;
    let Some(header) = header else {
        if let Some(row) = rows[..first].iter().rfind(|row| width(row) == columns && !counts_up(row)) {
            let unread = Diagnostic::warning("these headings name no joints, so the columns are taken in order");
            let help = "head the columns as left_knee_x, left_knee_y and left_knee_z";
            joints.remarks.push(unread.at_span(text, crate::text::span_of(text, row[0])).with_help(help));
        }
        return unnamed(text, &data, columns, joints).map(Table::One);
    };
    joints.unit = stated_unit(header).map(str::to_owned);
    let above = rows.iter().take_while(|row| *row != header).last();
    let mut headings = headings(header, above);
    if let Some((column, usual)) = described_time(&headings, &data) {
        let taken = format!("took the column \"{}\" as the time", headings[column].replace('\n', " "));
        joints.remarks.push(Diagnostic::note(taken));
        headings[column] = usual;
    } else if !headings.iter().any(|heading| time_unit(heading).is_some())
        && let Some(heading) = headings.iter().find(|heading| plain(heading).contains("time"))
    {
        let passed =
            Diagnostic::note(format!("the column \"{}\" was not taken as the time", heading.replace('\n', " ")));
        joints.remarks.push(passed.with_help("if it is that, head it \"time\""));
    }
    if let Some(column) = described_counter(&headings, &data) {
        joints
            .remarks
            .push(Diagnostic::note(format!("took the column \"{}\" as the frames' numbers", headings[column])));
        headings[column] = FRAME[0].to_owned();
    }
    let header: Row = headings.iter().map(String::as_str).collect();
    match person_column(&header, &data) {
        Some(column) => people(text, &header, &data, column, joints),
        None => named(text, &header, &data, joints).map(Table::One),
    }
}

fn column_of(header: &Row, words: &[&str]) -> Option<usize> {
    header.iter().position(|cell| words.contains(&plain(cell).as_str()))
}

/// The column of times, or else of frame numbers.
fn clock_column(header: &Row) -> Option<usize> {
    header.iter().position(|cell| time_unit(cell).is_some()).or(column_of(header, &FRAME))
}

/// The column that says who a row is of, if there is more than one person. A plain `id` counts only where rows of
/// whole bodies share a frame, as it may also number the rows or the joints.
fn person_column(header: &Row, data: &[&Row]) -> Option<usize> {
    let by_id = || {
        let clock = clock_column(header)?;
        let is_shared = data.windows(2).any(|pair| pair[0][clock] == pair[1][clock]);
        column_of(header, &["id"]).filter(|_| is_shared && points(header).is_ok_and(|points| points.len() > 1))
    };
    let stated = header.iter().position(|cell| PERSON.contains(&plain(cell).trim_end_matches("id")));
    stated.or_else(by_id).filter(|&column| {
        let mut filled = data.iter().map(|row| row[column]).filter(|cell| !cell.is_empty());
        filled.next().is_some_and(|first| filled.any(|cell| cell != first))
    })
}

/// Reads each person's rows as a table of their own, in the order in which they first appear.
fn people(text: &str, header: &Row, data: &[&Row], column: usize, shared: Joints) -> Result<Table, Diagnostic> {
    let mut groups: Vec<Vec<&Row>> = Vec::new();
    let mut person = "";
    for &row in data {
        // Merged cells are saved as one name and then blanks.
        person = if row[column].is_empty() { person } else { row[column] };
        if let Some(group) = groups.iter_mut().find(|group| group[0][column] == person) {
            group.push(row);
        } else if groups.len() == MOST_PEOPLE {
            return Err(fault(text, row[column], format!("this person is over the limit of {MOST_PEOPLE}")));
        } else {
            groups.push(vec![row]);
        }
    }
    let mut tables: Vec<Joints> = Vec::new();
    // Each person's first and last time or frame number.
    let mut spans = Vec::new();
    for rows in &groups {
        let own = named(text, header, rows, shared.clone())?;
        if tables.first().is_some_and(|first| first.names != own.names) {
            return Err(fault(text, rows[0][column], "this person does not have the first one's joints, in its order"));
        }
        let stamp = |row: &Row| clock_column(header).map_or(Ok(0.0), |clock| read(text, row, clock));
        spans.push((stamp(rows[0])?, stamp(rows[rows.len() - 1])?));
        tables.push(own);
        count(&[tables.iter().map(|table| table.array.values.len()).sum()])?;
    }
    // Whoever is seen longest shows the spacing best.
    let longest = (0..tables.len()).max_by_key(|&person| tables[person].array.shape[0]).unwrap_or(0);
    let spacing = (spans[longest].1 - spans[longest].0) / (tables[longest].array.shape[0] - 1) as f64;
    let start = spans.iter().map(|span| span.0).fold(f64::INFINITY, f64::min);
    let shared =
        Joints { names: tables[0].names.clone(), rate: tables[longest].rate, stride: tables[longest].stride, ..shared };
    let first_frames = spans.iter().map(|span| ((span.0 - start) / spacing).round() as u32 as usize);
    Ok(Table::People(first_frames.zip(tables.into_iter().map(|table| table.array)).collect(), shared))
}

/// Each column's heading. Where they are bare axes, the row above gives the joints' names.
fn headings(header: &Row, above: Option<&Row>) -> Vec<String> {
    let mut headings: Vec<String> = header.iter().map(|&cell| cell.to_owned()).collect();
    let points = points(header).unwrap_or_default();
    if let Some(above) = above.filter(|_| points.len() > 1 && points.iter().all(|point| point.0.is_empty())) {
        headings.iter_mut().zip(above).filter(|pair| pair.0.is_empty()).for_each(|(own, &name)| own.push_str(name));
        for (_, columns) in points {
            let name = columns.iter().find_map(|&column| above.get(column).filter(|name| !name.is_empty()));
            for (column, axis) in columns.into_iter().zip(["x", "y", "z"]) {
                headings[column] = format!("{}_{axis}", name.unwrap_or(&""));
            }
        }
    }
    headings
}

/// For the heading of a time column, how many of its unit make a second, if it says.
fn time_unit(heading: &str) -> Option<Option<f64>> {
    let heading = plain(&heading.replace(['µ', 'μ'], "u"));
    let unit = |word: &str| TICKS_A_SECOND.iter().find(|unit| unit.0.contains(&word)).map(|unit| Some(unit.1));
    let mut rests = TIME.iter().filter_map(|word| heading.strip_prefix(word));
    let alone = || unit(&heading).filter(|_| heading.len() > 3);
    rests.find_map(|rest| if rest.is_empty() { Some(None) } else { unit(rest) }).or_else(alone)
}

/// Where no heading is a usual one for time, a column that never falls and whose heading starts like one, as
/// `Elapsed time (ms, from start)` does and `exposure_time` does not. It comes with its usual heading.
fn described_time(headings: &[String], data: &[&Row]) -> Option<(usize, String)> {
    if headings.iter().any(|heading| time_unit(heading).is_some()) {
        return None;
    }
    headings.iter().enumerate().find_map(|(column, heading)| {
        let heading = heading.replace(['µ', 'μ'], "u").to_lowercase();
        let mut words = heading.split(|letter: char| !letter.is_ascii_alphabetic());
        let speaks_of_time = words
            .clone()
            .find(|word| !word.is_empty())
            .is_some_and(|word| word == "elapsed" || TIME[..2].contains(&word));
        let unit = words.find(|word| TICKS_A_SECOND.iter().any(|unit| unit.0.contains(word)));
        (speaks_of_time && rises(data, column)).then(|| (column, format!("time {}", unit.unwrap_or_default())))
    })
}

/// Where no column is a usual clock, one that never falls and is headed like a counter, as `sync_index` is.
fn described_counter(headings: &[String], data: &[&Row]) -> Option<usize> {
    let is_counter =
        |heading: &str| heading.contains("frame") || heading.ends_with("index") || heading.ends_with("idx");
    let has_clock = clock_column(&headings.iter().map(String::as_str).collect()).is_some();
    (0..headings.len()).find(|&column| !has_clock && is_counter(&plain(&headings[column])) && rises(data, column))
}

fn rises(data: &[&Row], column: usize) -> bool {
    let stamps: Option<Vec<f64>> = data.iter().map(|row| crate::text::number(row.get(column)?)).collect();
    stamps.is_some_and(|stamps| stamps.is_sorted() && stamps.first() < stamps.last())
}

fn plain(cell: &str) -> String {
    cell.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

/// Each joint's name and columns, from headings such as `Hips.x`, `x_0` or `x (mm)`. The error is a heading
/// of a joint that has some of its three.
fn points<'a>(header: &Row<'a>) -> Result<Vec<(&'a str, [usize; 3])>, &'a str> {
    let axis = |letter: &str| ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(letter));
    let bracketed = |cell: &'a str| {
        let open = cell.strip_suffix([']', ')'])?;
        axis(open.rsplit_once(['[', '('])?.1).map(|_| open)
    };
    let mut found: Vec<(&str, [Option<usize>; 3])> = Vec::new();
    for (column, cell) in header.iter().enumerate().take(1 << 12) {
        let cell = bracketed(cell).or(cell.split(['(', '[']).next()).unwrap_or(cell).trim_matches(['#', ' ', '\n']);
        let cell = ["_m", "_cm", "_mm"].iter().find_map(|unit| cell.strip_suffix(unit)).unwrap_or(cell);
        let suffix =
            cell.split_at_checked(cell.len().saturating_sub(1)).and_then(|(name, last)| Some((name, axis(last)?)));
        let prefix = cell.split_at_checked(1).and_then(|(first, name)| Some((name, axis(first)?)));
        let is_marked = |&(name, _): &(&str, usize)| !name.starts_with(char::is_alphabetic);
        let Some((name, axis)) = prefix.filter(is_marked).or(suffix) else { continue };
        let name = name.trim_matches(['_', '.', ' ', '\n', '-', ':', '[', '(']);
        match found.iter_mut().rfind(|(known, columns)| *known == name && columns[axis].is_none()) {
            Some((_, columns)) => columns[axis] = Some(column),
            None => found.push((name, std::array::from_fn(|k| (k == axis).then_some(column)))),
        }
    }
    // A lone match is a word such as "index" or "visibility".
    let joints = found.into_iter().filter(|(_, columns)| columns.iter().flatten().count() > 1);
    joints
        .map(|(name, [x, y, z])| {
            x.zip(y).zip(z).map(|((x, y), z)| (name, [x, y, z])).ok_or(header[x.or(y).unwrap_or(0)])
        })
        .collect()
}

/// The unit that the first coordinate's heading ends in, as in `x (mm)` or `hip_x_cm`.
fn stated_unit<'a>(header: &Row<'a>) -> Option<&'a str> {
    let (_, [x, ..]) = *points(header).ok()?.first()?;
    let (_, unit) = header[x].rsplit_once(['(', '[', '_'])?;
    metres_in(unit).map(|_| unit)
}

fn named(text: &str, header: &Row, data: &[&Row], mut joints: Joints) -> Result<Joints, Diagnostic> {
    let points = points(header).unwrap_or_default();
    let time = header.iter().position(|cell| time_unit(cell).is_some());
    let clock = clock_column(header);
    let is_confidence =
        |column: usize| header.get(column).is_some_and(|cell| CONFIDENCE.iter().any(|part| plain(cell).contains(part)));
    let size = if points.iter().all(|(_, [.., z])| is_confidence(z + 1)) { 4 } else { 3 };
    let columns: Vec<usize> =
        points.iter().flat_map(|&(_, [x, y, z])| [x, y, z, z + 1].into_iter().take(size)).collect();
    let frames: Vec<&[&Row]> = match (&points[..], clock) {
        ([_], Some(clock)) => data.chunk_by(|a, b| a[clock] == b[clock]).collect(),
        _ => data.chunks(1).collect(),
    };
    let label = column_of(header, &JOINT).filter(|_| points.len() == 1);
    let fullest = frames.iter().max_by_key(|rows| rows.len()).copied().unwrap_or_default();
    joints.names = match label {
        Some(label) => fullest.iter().map(|row| row[label].to_owned()).collect(),
        None if points.len() > 1 => points.iter().map(|point| point.0.to_owned()).collect(),
        None => Vec::new(),
    };
    let firsts: Vec<&Row> = frames.iter().map(|rows| rows[0]).collect();
    let (slots, spacing) =
        clock.map_or(Ok(((0..frames.len()).collect(), f64::NAN)), |clock| table::slots(text, &firsts, clock))?;
    joints.rate = time.filter(|_| frames.len() > 1).map(|time| table::rate(spacing, time_unit(header[time]).flatten()));
    joints.stride = Some(spacing).filter(|_| time.is_none());
    let shape = vec![slots[slots.len() - 1] + 1, points.len() * fullest.len(), size];
    let mut values = vec![f32::NAN; count(&shape)?];
    for (rows, slot) in frames.iter().zip(slots) {
        for (place, row) in rows.iter().enumerate() {
            let place = match label {
                Some(label) => joints.names.iter().position(|name| name == row[label]),
                None => (rows.len() == fullest.len()).then_some(place),
            };
            let place =
                place.ok_or_else(|| fault(text, row[0], "this frame does not have the joints that the others have"))?;
            for (k, &column) in columns.iter().enumerate() {
                values[size * (slot * shape[1] + place * points.len()) + k] = read(text, row, column)? as f32;
            }
        }
    }
    Ok(Joints { array: Array { shape, values }, ..joints })
}

/// Leading columns that always rise, and leave whole points after them, are frame numbers or times.
fn unnamed(text: &str, data: &[&Row], columns: usize, mut joints: Joints) -> Result<Joints, Diagnostic> {
    let lead = columns % 3;
    let clocks: Result<Vec<_>, _> = (0..lead).map(|column| table::slots(text, data, column)).collect();
    let clocks = clocks.ok().filter(|_| columns != 263).unwrap_or_default();
    joints.rate = clocks.iter().find(|clock| clock.1 < 0.5).map(|clock| table::rate(clock.1, None));
    let shape = vec![data.len(), columns - clocks.len()];
    count(&shape)?;
    let cells = data.iter().flat_map(|row| (clocks.len()..columns).map(|column| Ok(read(text, row, column)? as f32)));
    Ok(Joints { array: Array { shape, values: cells.collect::<Result<_, Diagnostic>>()? }, ..joints })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Joints, Diagnostic> {
        let Table::One(joints) = read_table(text)? else { panic!("several people in {text}") };
        Ok(joints)
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for text in [
            "time,a_x,a_y,a_z,b_x,b_y,b_z\n0,1.5,2,3,4,5,6\n0.04,7,8,9,10,11,12\n",
            "Take 1\n\nTime (s);a.X;a.Y;a.Z;visibility;b.X;b.Y;b.Z\n0;1,5;2;3;1;4;5;6\n;;;;;;;\n0,04;7;8;9;1;10;11;12\n",
            "time\tjoint\tx\ty\tz\n0\ta\t1.5\t2\t3\n0\tb\t4\t5\t6\n0.04\ta\t7\t8\t9\n0.04\tb\t10\t11\t12\n",
            "120,40,22\nTime (seconds),a[x],a[y],a[z],b_x_m,b_y_m,b_z_m\n0,1.5,2,3,4,5,6\n0.04,7,8,9,10,11,12\nMean,1,1,1,1,1,1\n",
            "timestamp,a,,,b,,\n,x,y,z,x,y,z\n0,1.5,2,3,4,5,6\n40000,7,8,9,10,11,12\n",
            "\"Time (ms, from start)\",\"a.x\n(m)\",\"a.y\n(m)\",\"a.z\n(m)\",b.x,b.y,b.z\n0,1.5,2,3,4,5,6\n40,7,8,9,10,11,12\n",
            "inference_time,\"Elapsed\ntime\",a.x,a.y,a.z,b.x,b.y,b.z\n9,0,1.5,2,3,4,5,6\n8,0.04,7,8,9,10,11,12\n",
            "\"Walk\n2024\nlab B\"\nsubject,\"time\n(ms)\",a.x,a.y,a.z,b.x,b.y,b.z\nAnna,0,1.5,2,3,4,5,6\n,40,7,8,9,10,11,12\n",
            "0 1.5 2 3 4 5 6\n0.04 7 8 9 10 11 12\n",
        ] {
            let joints = parse(text).unwrap();
            assert_eq!(joints.array.values, [1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0], "{text}");
            assert_eq!(joints.rate, Some(25.0), "{text}");
            assert!(joints.names == ["a", "b"] || text.starts_with('0'), "{text}");
        }
    }

    #[test]
    fn a_column_that_only_mentions_time_is_not_the_clock() {
        let joints = parse("frame,exposure_time,a_x,a_y,a_z\n0,8,1,2,3\n1,8,1,2,3\n2,9,1,2,3\n").unwrap();
        assert_eq!((joints.array.shape[0], joints.rate), (3, None));
        assert!(joints.remarks[0].message().contains("exposure_time"));
    }

    #[test]
    fn a_counter_under_another_heading_shows_skipped_frames() {
        assert_eq!(parse("sync_index,a_x,a_y,a_z\n0,7,8,9\n1,1,2,3\n2,1,2,3\n5,1,2,3\n").unwrap().array.shape[0], 6);
    }

    #[test]
    fn rounded_times_skip_no_frames() {
        let rows: String = (0..=40).map(|k| format!("{:.2},1,2,3\n", f64::from(k) / 80.0)).collect();
        let joints = parse(&format!("time,a_x,a_y,a_z\n{rows}")).unwrap();
        assert_eq!((joints.array.shape[0], joints.rate), (41, Some(80.0)));
    }

    #[test]
    fn a_comma_among_decimal_points_is_refused() {
        assert!(parse("a_x;a_y;a_z\n0.5;1,040;3\n").unwrap_err().message().contains("comma"));
    }

    #[test]
    fn a_bad_cell_is_pointed_at() {
        let fault = parse("1,2,3,4,5,6\n1,2,3,4 m,5,6\n").unwrap_err();
        assert_eq!(fault.excerpt().map(|at| (at.line, at.column)), Some((2, 7)));
    }

    #[test]
    fn a_comment_is_no_frame_but_a_row_of_missing_numbers_is() {
        assert!(parse("a_x,a_y,a_z\n#1,2,3\n").unwrap_err().message().contains("no rows"));
        assert_eq!(parse("a_x,a_y,a_z\n1,2,3\n#DIV/0!,#N/A,#N/A\n4,5,6\n").unwrap().array.shape, [3, 1, 3]);
        let labelled = parse("note,a_x,a_y,a_z\nwalk,1,2,3\n#2 step,4,5,6\n# a remark\nwalk,7,8,9\n").unwrap();
        assert!(labelled.remarks.len() == 1 && labelled.remarks[0].message().contains("start with #"));
        assert_eq!(labelled.remarks[0].excerpt().map(|at| at.line), Some(3));
    }
}
