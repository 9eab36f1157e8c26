//! Rows of cells, as spreadsheets and scripts save them: any usual separator, quoted cells, decimal commas.

use csv_core::{ReadFieldResult, ReaderBuilder};
use gambol_scene::Diagnostic;

use crate::text::{number, span_of};

/// Cells are trimmed slices of the text, so that an error can point at one.
pub(crate) type Row<'a> = Vec<&'a str>;

/// Splits by the rules of CSV, or with a space for the separator, at any run of white space.
fn split(text: &str, separator: u8) -> Vec<Row<'_>> {
    if separator == b' ' {
        return text.lines().map(|line| line.split_whitespace().collect()).collect();
    }
    let mut reader = ReaderBuilder::new().delimiter(separator).build();
    let mut rows = Vec::new();
    let mut row = Row::new();
    // The reader's unquoted copy of a cell goes unused: what it consumed is the cell's place in the text.
    let mut copy = [0; 256];
    let (mut start, mut end) = (0, 0);
    loop {
        // A quote may follow a space after the separator.
        if start == end && !row.is_empty() {
            end = text.len() - text[end..].trim_start_matches(' ').len();
        }
        let (result, consumed, _) = reader.read_field(&text.as_bytes()[end..], &mut copy);
        end += consumed;
        match result {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::Field { record_end } => {
                let cell = text[start..end - usize::from(!record_end)].trim();
                // A stray quote, as in a note or a ditto mark, would take other rows into its cell, or the rest of its own.
                let is_row = |line: &str| {
                    let cells: Row = line.split(char::from(separator)).map(str::trim).collect();
                    cells.len() >= 3 && is_data(&cells)
                };
                if cell.contains('\n') && cell.lines().any(is_row) {
                    return text.lines().flat_map(|line| split(line, separator)).collect();
                }
                if cell.strip_prefix('"').is_some_and(|rest| !rest.contains('"')) {
                    row.extend(cell.split(char::from(separator)).map(unquoted));
                } else {
                    row.push(unquoted(cell));
                }
                start = end;
                if record_end {
                    rows.push(std::mem::take(&mut row));
                }
            }
            ReadFieldResult::End => return rows,
        }
    }
}

fn unquoted(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}

/// Every row that is not blank. The separator is the one that finds the most numbers in the last lines.
pub(crate) fn rows(text: &str) -> Vec<Row<'_>> {
    const LINES_SAMPLED: usize = 8;
    let with_digits = text.lines().rev().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
    let sample = with_digits.take(LINES_SAMPLED).collect::<Vec<_>>().join("\n");
    let numbers = |&separator: &u8| {
        let cells = split(&sample, separator).into_iter().flatten().filter(|cell| !cell.is_empty());
        // A decimal comma splits a number in two, but leaves the real separator inside a cell.
        cells.map(|cell| if value(cell).is_some() { 1 } else { -1 }).sum::<i64>()
    };
    let separator = b" ,|;\t".iter().copied().max_by_key(numbers).unwrap_or(b',');
    let mut rows = split(text, separator);
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    rows
}

/// A number, or NaN for a cell that says there is none.
pub(crate) fn value(cell: &str) -> Option<f64> {
    let is_missing = || {
        let spreadsheet = ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"];
        let words = ["", "nan", "-nan", "na", "n/a", "null", "none", "-"];
        words.iter().chain(&spreadsheet).any(|word| word.eq_ignore_ascii_case(cell))
    };
    number(cell).or_else(|| is_missing().then_some(f64::NAN))
}

/// Whether most of what a row holds is numbers.
pub(crate) fn is_data(row: &Row) -> bool {
    let votes = row
        .iter()
        .filter(|cell| !cell.is_empty())
        .map(|cell| if number(cell).is_some() { 1 } else { -i64::from(value(cell).is_none()) });
    votes.sum::<i64>() > 0
}

pub(crate) fn fault(text: &str, cell: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at_span(text, span_of(text, cell))
}

/// The number in a column; NaN if the row stops short of it.
pub(crate) fn read(text: &str, row: &Row, column: usize) -> Result<f64, Diagnostic> {
    let cell = row.get(column).copied().unwrap_or_default();
    value(cell).ok_or_else(|| fault(text, cell, "expected a number here, with no unit or thousands separator"))
}

/// Refuses numbers with a decimal point beside numbers with a comma, as one of the two must group thousands.
pub(super) fn check_decimal_mark(text: &str, rows: &[&Row]) -> Result<(), Diagnostic> {
    let first_with =
        |mark: char| rows.iter().copied().flatten().find(|cell| cell.contains(mark) && number(cell).is_some());
    first_with('.').and_then(|_| first_with(',')).map_or(Ok(()), |cell| {
        Err(fault(text, cell, "this number has a comma, where others have a point")
            .with_help("save the table with one decimal mark and no thousands separators"))
    })
}

/// Frames a second, from the time between two. No capture takes seconds between frames, so without a unit
/// larger steps are milliseconds, microseconds or nanoseconds.
pub(super) fn rate(spacing: f64, ticks_a_second: Option<f64>) -> f64 {
    let guess = || [1.0, 1e3, 1e6].into_iter().find(|ticks| spacing <= 1.5 * ticks).unwrap_or(1e9);
    (1e3 * ticks_a_second.unwrap_or_else(guess) / spacing).round() / 1e3
}

/// Whether the stamps are even steps that were rounded, as 0.00, 0.01, 0.03, 0.04 are at 80 frames a second.
fn are_rounded(stamps: &[f64], usual: f64) -> bool {
    let step = (stamps[stamps.len() - 1] - stamps[0]) / (stamps.len() - 1) as f64;
    let is_near = |(stamp, k): (&f64, u32)| (stamp - stamps[0] - step * f64::from(k)).abs() <= 1.001 * usual;
    let long = stamps.windows(2).filter(|pair| pair[1] - pair[0] > 1.5 * usual).count();
    // Rounding leaves every stamp on a decimal place, which frames that were dropped from 30 or 60 a second are not.
    let is_decimal = (1e3 * usual - (1e3 * usual).round()).abs() < 0.01;
    usual < 0.5 && is_decimal && long >= 3 && 10 * long >= stamps.len() && stamps.iter().zip(0..).all(is_near)
}

/// Where each row belongs among evenly spaced frames, given its time or frame number, and the spacing.
/// Frames that were skipped leave room.
pub(super) fn slots(text: &str, rows: &[&Row], column: usize) -> Result<(Vec<usize>, f64), Diagnostic> {
    let stamps: Vec<f64> = rows.iter().map(|row| read(text, row, column)).collect::<Result<_, _>>()?;
    if let Some(row) = stamps.iter().position(|stamp| stamp.is_nan()) {
        return Err(fault(
            text,
            rows[row].get(column).unwrap_or(&rows[row][0]),
            "this row has no time or frame number",
        ));
    }
    even_slots(&stamps).map_err(|disorder| match disorder {
        Disorder::OutOfTurn(at) => {
            fault(text, rows[at].get(column).unwrap_or(&rows[at][0]), "this frame does not follow the one before it")
                .with_help("the rows must be in order, each frame once, and of one take")
        }
        Disorder::MostlyMissing(at) => fault(text, rows[at][0], "nearly all the frames before this one are missing"),
    })
}

/// Why stamps are not those of one take, with the first that shows it.
pub(super) enum Disorder {
    OutOfTurn(usize),
    MostlyMissing(usize),
}

/// As [`slots`], for one or more stamps that have been read.
pub(super) fn even_slots(stamps: &[f64]) -> Result<(Vec<usize>, f64), Disorder> {
    const LONGEST_SKIP: f64 = 1000.0;
    let steps: Vec<f64> = stamps.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let mut sorted = steps.clone();
    sorted.sort_by(f64::total_cmp);
    let usual = sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(1.0);
    let skips = !are_rounded(stamps, usual);
    let mut slots = vec![0];
    for step in steps {
        if !(step > 0.0 && step <= LONGEST_SKIP * usual.abs()) {
            return Err(Disorder::OutOfTurn(slots.len()));
        }
        // Times are often rounded, so a step must be well over the usual one to count as two.
        let slot = slots[slots.len() - 1] + if skips { ((step / usual + 0.3) as usize).max(1) } else { 1 };
        if slot > 20 * stamps.len() + LONGEST_SKIP as usize {
            return Err(Disorder::MostlyMissing(slots.len()));
        }
        slots.push(slot);
    }
    let spacing = (stamps[stamps.len() - 1] - stamps[0]) / slots[slots.len() - 1] as f64;
    Ok((slots, spacing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_cell_may_hold_the_separator_or_a_line_end() {
        let long = "é".repeat(300);
        let text = format!("\"hip, left\",\"knee\n(mm)\",5\" up,{long}\n\n1,\"2,5\",3,\n4,5,6,");
        let expected = [["hip, left", "knee\n(mm)", "5\" up", &long], ["1", "2,5", "3", ""], ["4", "5", "6", ""]];
        assert_eq!(rows(&text), expected);
        assert_eq!(rows("1, \"0,5\", \"walk, slow\", 3\n"), [["1", "0,5", "walk, slow", "3"]]);
    }

    #[test]
    fn a_stray_quote_takes_no_row_with_it() {
        for (title, first, second) in
            [("\"Take 1", "", ""), ("", "\"heel", ""), ("", "\"heel", "\"toe"), ("", "\"", "\"")]
        {
            let text = format!("{title}\n1,0,0,{first}\n2,0,0,{second}\n3,0,0,\n");
            let frames: Vec<&str> = rows(&text).into_iter().filter(is_data).map(|row| row[0]).collect();
            assert_eq!(frames, ["1", "2", "3"], "{text}");
        }
        let dittos = rows("note,\"x,y\nwalk,1,0\n\",2,0\n\",3,0\n");
        assert_eq!(dittos, [["note", "x", "y"], ["walk", "1", "0"], ["", "2", "0"], ["", "3", "0"]]);
        assert_eq!(rows("a,\"b\n2 (mm)\"\n1,2\n"), [["a", "b\n2 (mm)"], ["1", "2"]]);
    }
}
