//! Joints in a table: a row for each frame, or a row for each joint of each frame.

use gambol_scene::Diagnostic;

use super::table::{self, Row, fault, is_data, read};
use super::{Array, Joints, count};

const FRAME: [&str; 7] = ["frame", "frames", "frameid", "frameidx", "frameindex", "framenumber", "index"];
const TIME: [&str; 8] = ["time", "t", "times", "timestamp", "seconds", "timesec", "timems", "timestampms"];
const JOINT: [&str; 9] =
    ["joint", "jointid", "jointname", "landmark", "landmarkid", "keypoint", "marker", "name", "id"];

pub fn parse(text: &str) -> Result<Joints, Diagnostic> {
    let rows = table::rows(text);
    let width = |row: &Row| row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    // A table made from an array has the numbers of its columns for a header.
    let counts_up = |row: &Row| {
        row.iter().filter(|cell| !cell.is_empty()).zip(0..).all(|(cell, k)| cell.parse() == Ok(k)) && width(row) > 3
    };
    let is_data = |row: &Row| is_data(row) && !counts_up(row);
    // A spreadsheet's "#N/A" is a missing number.
    let is_comment = |row: &Row| row[0].starts_with('#') && table::value(row[0]).is_none();
    let first = rows.iter().position(|row| is_data(row) && !is_comment(row) && width(row) >= 3).ok_or_else(|| {
        Diagnostic::error("there are no rows of numbers")
            .with_help("write a row for each frame, with x, y and z for each joint")
    })?;
    let header = rows[..first]
        .iter()
        .filter(|row| points(row).is_ok_and(|points| !points.is_empty()))
        .max_by_key(|row| width(row));
    if let Some(Err(cause)) = rows[..first].last().filter(|_| header.is_none()).map(points) {
        return Err(fault(text, cause, "this joint needs one x, one y and one z column"));
    }
    let mut joints = Joints { has_gaps: true, ..Joints::default() };
    let mut data: Vec<&Row> = rows[first..].iter().filter(|row| Some(*row) != header && !is_comment(row)).collect();
    let is_footer = |row: &&Row| !is_data(row) || row[0].to_lowercase().starts_with("total");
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
    match header {
        Some(header) => named(text, header, &data, joints),
        None => unnamed(text, &data, columns, joints),
    }
}

fn plain(cell: &str) -> String {
    cell.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

/// Each joint's name and columns, from headings such as `Hips.x`, `x_0` or `x (mm)`. The error is a heading
/// of a joint that has some of its three.
fn points<'a>(header: &Row<'a>) -> Result<Vec<(&'a str, [usize; 3])>, &'a str> {
    let axis = |letter: &str| ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(letter));
    let mut found: Vec<(&str, [Option<usize>; 3])> = Vec::new();
    for (column, cell) in header.iter().enumerate().take(1 << 12) {
        let cell = cell.split(['(', '[']).next().unwrap_or(cell).trim_matches(['#', ' ']);
        let suffix =
            cell.split_at_checked(cell.len().saturating_sub(1)).and_then(|(name, last)| Some((name, axis(last)?)));
        let prefix = cell.split_at_checked(1).and_then(|(first, name)| Some((name, axis(first)?)));
        let is_marked = |&(name, _): &(&str, usize)| !name.starts_with(char::is_alphabetic);
        let Some((name, axis)) = prefix.filter(is_marked).or(suffix) else { continue };
        let name = name.trim_matches(['_', '.', ' ', '-', ':']);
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

fn named(text: &str, header: &Row, data: &[&Row], mut joints: Joints) -> Result<Joints, Diagnostic> {
    let find = |words: &[&str]| header.iter().position(|cell| words.contains(&plain(cell).as_str()));
    let (points, time) = (points(header).unwrap_or_default(), find(&TIME));
    let clock = time.or(find(&FRAME));
    let frames: Vec<&[&Row]> = match (&points[..], clock) {
        ([_], Some(clock)) => data.chunk_by(|a, b| a[clock] == b[clock]).collect(),
        _ => data.chunks(1).collect(),
    };
    let label = find(&JOINT).filter(|_| points.len() == 1);
    let fullest = frames.iter().max_by_key(|rows| rows.len()).copied().unwrap_or_default();
    joints.names = match label {
        Some(label) => fullest.iter().map(|row| row[label].to_owned()).collect(),
        None if points.len() > 1 => points.iter().map(|point| point.0.to_owned()).collect(),
        None => Vec::new(),
    };
    let firsts: Vec<&Row> = frames.iter().map(|rows| rows[0]).collect();
    let (slots, spacing) =
        clock.map_or(Ok(((0..frames.len()).collect(), f64::NAN)), |clock| table::slots(text, &firsts, clock))?;
    // No capture takes seconds between frames, so larger steps are milliseconds.
    joints.rate =
        time.filter(|_| frames.len() > 1).map(|_| (if spacing > 1.5 { 1e6 } else { 1e3 } / spacing).round() / 1e3);
    let shape = vec![slots[slots.len() - 1] + 1, points.len() * fullest.len(), 3];
    let mut values = vec![f32::NAN; count(&shape)?];
    for (rows, slot) in frames.iter().zip(slots) {
        for (place, row) in rows.iter().enumerate() {
            let place = match label {
                Some(label) => joints.names.iter().position(|name| name == row[label]),
                None => (rows.len() == fullest.len()).then_some(place),
            };
            let place =
                place.ok_or_else(|| fault(text, row[0], "this frame does not have the joints that the others have"))?;
            for (k, &column) in points.iter().flat_map(|point| &point.1).enumerate() {
                values[3 * (slot * shape[1] + place) + k] = read(text, row, column)? as f32;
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
    joints.rate = clocks.iter().find(|clock| clock.1 < 0.5).map(|clock| (1e3 / clock.1).round() / 1e3);
    let shape = vec![data.len(), columns - clocks.len()];
    count(&shape)?;
    let cells = data.iter().flat_map(|row| (clocks.len()..columns).map(|column| Ok(read(text, row, column)? as f32)));
    Ok(Joints { array: Array { shape, values: cells.collect::<Result<_, Diagnostic>>()? }, ..joints })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for text in [
            "time,a_x,a_y,a_z,b_x,b_y,b_z\n0,1.5,2,3,4,5,6\n0.04,7,8,9,10,11,12\n",
            "Take 1\n\nTime (s);a.X;a.Y;a.Z;visibility;b.X;b.Y;b.Z\n0;1,5;2;3;1;4;5;6\n;;;;;;;\n0,04;7;8;9;1;10;11;12\n",
            "time\tjoint\tx\ty\tz\n0\ta\t1.5\t2\t3\n0\tb\t4\t5\t6\n0.04\ta\t7\t8\t9\n0.04\tb\t10\t11\t12\n",
            "0 1.5 2 3 4 5 6\n0.04 7 8 9 10 11 12\n",
        ] {
            let joints = parse(text).unwrap();
            assert_eq!(joints.array.values, [1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0], "{text}");
            assert_eq!(joints.rate, Some(25.0), "{text}");
        }
    }

    #[test]
    fn a_bad_cell_is_pointed_at() {
        let fault = parse("1,2,3,4,5,6\n1,2,3,4 m,5,6\n").unwrap_err();
        assert_eq!(fault.excerpt().map(|at| (at.line, at.column)), Some((2, 7)));
    }

    #[test]
    fn a_comment_is_no_frame_but_a_row_of_missing_numbers_is() {
        assert!(parse("a_x,a_y,a_z\n#1,2,3\n").unwrap_err().message().contains("no rows"));
        assert_eq!(parse("a_x,a_y,a_z\n1,2,3\n#N/A,#N/A,#N/A\n4,5,6\n").unwrap().array.shape, [3, 1, 3]);
    }
}
