//! A robot's motion as CSV: a row for each frame, with the time and then each coordinate.

use std::fmt::Write;

use gambol_scene::Diagnostic;

use crate::capture::MOST_VALUES;
use crate::capture::table::{self, Row};

/// The columns of a floating base: its position, and its quaternion with w first.
pub const BASE_COLUMNS: usize = 7;
const TIME_NAMES: [&str; 5] = ["time", "t", "seconds", "timestamp", "time_s"];

/// What a robot's table is expected to hold.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub names: Vec<String>,
    /// Whether it starts with a floating base, which a table may leave out.
    pub has_base: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Seconds from the first row, rising.
    pub times: Option<Vec<f64>>,
    /// In the order of the layout, with NaN for a column that the file does not have.
    pub frames: Vec<Vec<f64>>,
    /// The file's columns that the layout has no place for.
    pub unused: Vec<String>,
}

impl Layout {
    /// Each row is a time and then a value for each name.
    pub fn write(&self, rows: &[Vec<f64>]) -> String {
        let mut text = String::from("time");
        for name in &self.names {
            // A leading space keeps a spreadsheet from taking a name for a formula.
            let guard = if name.starts_with(['=', '+', '-', '@']) { " " } else { "" };
            text += &match name.contains([',', '"', '\n', '\r']) {
                true => format!(",\"{guard}{}\"", name.replace('"', "\"\"")),
                false => format!(",{guard}{name}"),
            };
        }
        for row in rows {
            for (value, separator) in row.iter().zip(std::iter::once('\n').chain(std::iter::repeat(','))) {
                write!(text, "{separator}{value:.9}").expect("a string takes any write");
            }
        }
        text + "\n"
    }

    /// Nothing if the text is some other kind of table: no header names a joint, and the columns do not number right.
    pub fn read(&self, text: &str) -> Result<Option<Table>, Diagnostic> {
        let mut rows = table::rows(text);
        let header = rows
            .iter()
            .take_while(|row| !table::is_data(row) || (row[0].starts_with('#') && table::value(row[0]).is_none()))
            .count();
        let header: Option<Row> = rows.drain(..header).next_back().map(|mut names| {
            // NumPy writes its header as a comment.
            names[0] = names[0].trim_start_matches('#').trim();
            names
        });
        let Some(first) = rows.first().or(header.as_ref()) else { return Ok(None) };
        let Some(Columns { time, values }) = self.columns(header.as_deref(), first.len()) else { return Ok(None) };
        if rows.is_empty() || rows.len() * self.names.len() > MOST_VALUES {
            return Err(Diagnostic::error(format!("a table needs from 1 row to {MOST_VALUES} numbers")));
        }
        let width = header.as_ref().map_or(first.len(), Vec::len);
        let number = |row: &Row, column: usize| match table::read(text, row, column)? {
            value if value.abs() < 1e12 => Ok(value),
            _ => Err(table::fault(text, row[column], "expected a number here")),
        };
        let mut read = Table { times: time.map(|_| Vec::new()), ..Table::default() };
        for row in &rows {
            if row.len() != width {
                return Err(table::fault(
                    text,
                    row[0],
                    format!("this row has {} cells, and should have {width}", row.len()),
                ));
            }
            let frame = values.iter().map(|column| column.map_or(Ok(f64::NAN), |column| number(row, column)));
            read.frames.push(frame.collect::<Result<_, _>>()?);
            if let Some((times, column)) = read.times.as_mut().zip(time) {
                let elapsed = number(row, column)? - number(&rows[0], column)?;
                if times.last().is_some_and(|&last| elapsed <= last) {
                    let fault = table::fault(text, row[column], "this time is not after the one before");
                    return Err(fault.with_help(self.expected()));
                }
                times.push(elapsed);
            }
        }
        let is_used = |column: usize| time == Some(column) || values.contains(&Some(column));
        let names = header.iter().flatten().enumerate();
        read.unused = names.filter(|&(column, _)| !is_used(column)).map(|(_, &name)| name.to_owned()).collect();
        Ok(Some(read))
    }

    /// For the help of an error.
    pub fn expected(&self) -> String {
        format!("this robot's table has {} columns, after one of times if it has any", self.names.len())
    }

    /// By name where the header has any of the joints' names, and otherwise by count.
    fn columns(&self, header: Option<&[&str]>, width: usize) -> Option<Columns> {
        let base = if self.has_base { BASE_COLUMNS } else { 0 };
        let header = header.unwrap_or_default();
        let find =
            |name: &String| header.iter().position(|cell| cell.replace("\"\"", "\"") == name.trim().trim_matches('"'));
        let mut values: Vec<Option<usize>> = self.names.iter().map(find).collect();
        if let Some(first_joint) = values[base..].iter().flatten().min().copied() {
            let time = header.iter().position(|cell| TIME_NAMES.iter().any(|name| name.eq_ignore_ascii_case(cell)));
            // Other programs have their own names for the base's columns, which come just before the joints.
            if values[..base].contains(&None) && first_joint == base + usize::from(time == Some(0)) {
                let block = first_joint - base..first_joint;
                let mut order: Vec<usize> = block.collect();
                // A quaternion whose last column is named as its w is put in order.
                if header[first_joint - 1].to_lowercase().ends_with('w') {
                    order[3..].rotate_right(1);
                }
                values.splice(..base, order.into_iter().map(Some));
            }
            return Some(Columns { time, values });
        }
        let count = self.names.len();
        let (has_time, skipped) = [(false, 0), (true, 0), (false, base), (true, base)]
            .into_iter()
            .find(|&(has_time, skipped)| count > skipped && width == count - skipped + usize::from(has_time))?;
        let values = (0..count).map(|k| Some(k.checked_sub(skipped)? + usize::from(has_time))).collect();
        Some(Columns { time: has_time.then_some(0), values })
    }
}

/// Where in a row the time and each of the layout's values are.
struct Columns {
    time: Option<usize>,
    values: Vec<Option<usize>>,
}
