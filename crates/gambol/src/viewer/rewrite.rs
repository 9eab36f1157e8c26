//! Changes to the text of a scene file. Each replaces a few bytes, so comments and layout stay as they are.

use std::ops::Range;

use glam::{EulerRot, Quat, Vec3};

use crate::syntax::{Entry, Literal, Statement};

const AXES: [&str; 3] = ["x", "y", "z"];

/// Replacements that do not overlap, for one text.
pub(super) struct Rewrite<'a> {
    text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Rewrite<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, changes: Vec::new() }
    }

    pub(super) fn finish(mut self) -> String {
        self.changes.sort_by_key(|change| (change.0.start, change.0.end));
        let mut text = self.text.to_owned();
        self.changes.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
        text
    }

    pub(super) fn replace(&mut self, span: Range<usize>, new: String) {
        self.changes.push((span, new));
    }

    /// Sets `key=`, adding it if it is not written.
    pub(super) fn set(&mut self, statement: &Statement, key: &str, value: f64) {
        match keyed(statement, key) {
            Some(entry) => self.replace(entry.origin.span.clone(), number(value, 6)),
            None => self.append(statement, format!(" {key}={}", number(value, 6))),
        }
    }

    /// Moves the node that a statement makes, by changing its `x= y= z=` or else the `translate` that it starts with.
    pub(super) fn shift_node(&mut self, statement: &Statement, offset: Vec3) {
        let is_placed = AXES.iter().any(|axis| keyed(statement, axis).is_some());
        match statement.children.first().filter(|first| first.keyword == "translate" && first.children.is_empty()) {
            Some(translate) if !is_placed => self.shift_point(translate, offset),
            _ => self.shift(statement, &[], offset),
        }
    }

    /// Moves a `point` or a `translate`. One with two coordinates stays in its plane.
    pub(super) fn shift_point(&mut self, statement: &Statement, offset: Vec3) {
        let bare: Vec<&Entry> = statement.entries.iter().filter(|entry| entry.key.is_none()).collect();
        self.shift(statement, &bare, if bare.len() == 2 { offset.with_z(0.0) } else { offset });
    }

    fn shift(&mut self, statement: &Statement, bare: &[&Entry], offset: Vec3) {
        for (index, (axis, amount)) in AXES.into_iter().zip(offset.as_dvec3().to_array()).enumerate() {
            match bare.get(index).copied().or_else(|| keyed(statement, axis)) {
                _ if number(amount, 4) == "0" => {}
                Some(entry) => self.replace(entry.origin.span.clone(), sum(&entry.value, amount)),
                None => self.append(statement, format!(" {axis}={}", number(amount, 4))),
            }
        }
    }

    /// Turns the node that a statement makes about its own axes, after its other turns and before its scales.
    pub(super) fn turn_node(&mut self, statement: &Statement, turn: Quat) {
        let Some(angles) = angles(turn) else { return };
        let is = |child: &Statement, words: &[&str]| words.contains(&child.keyword.as_str());
        let placing = ["translate", "rotate", "matrix", "travel"];
        let leading = statement.children.iter();
        let leading = leading.take_while(|child| is(child, &placing) || is(child, &["scale", "let", "material"]));
        let after = leading.enumerate().filter(|(_, child)| is(child, &placing)).last();
        if let Some((last, (span, written))) = after.and_then(|(_, last)| Some((last, fixed_turn(last)?))) {
            let whole = self::angles(written * turn).unwrap_or_else(|| "y=0".to_owned());
            return self.replace(span.start..end_of_line(last), whole);
        }
        match (statement.children.get(after.map_or(0, |(index, _)| index + 1)), after) {
            (Some(next), _) => {
                let start = next.origin.span.start;
                let before = &self.text[self.text[..start].rfind('\n').map_or(0, |end| end + 1)..start];
                let gap = if before.trim().is_empty() { format!("\n{before}") } else { "; ".to_owned() };
                self.replace(start..start, format!("rotate {angles}{gap}"));
            }
            (None, Some((_, last))) => self.append(last, format!("; rotate {angles}")),
            (None, None) => self.append(statement, format!(" {{ rotate {angles}; }}")),
        }
    }

    fn append(&mut self, statement: &Statement, text: String) {
        let end = end_of_line(statement);
        self.replace(end..end, text);
    }
}

pub(super) fn keyed<'s>(statement: &'s Statement, key: &str) -> Option<&'s Entry> {
    statement.entries.iter().find(|entry| entry.key.as_ref().is_some_and(|(name, _)| name == key))
}

/// The value, if it is written as a plain number.
pub(super) fn plain(entry: &Entry) -> Option<f64> {
    if let Literal::Number(value) = entry.value { Some(value) } else { None }
}

/// With at most so many decimals, and no zeros after them.
pub(super) fn number(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    match text.trim_end_matches('0').trim_end_matches('.') {
        "-0" => "0".to_owned(),
        short => short.to_owned(),
    }
}

/// Where a statement's own values end, before any block.
fn end_of_line(statement: &Statement) -> usize {
    statement.entries.last().map_or(&statement.origin, |entry| &entry.origin).span.end
}

/// A formula keeps its meaning, and gains a last term or has that term changed.
fn sum(value: &Literal, amount: f64) -> String {
    let formula = match value {
        Literal::Number(value) => return number(value + amount, 4),
        Literal::Text(formula) => formula.as_str(),
        Literal::Flag(_) => "0",
    };
    let last_term = [(" + ", 1.0), (" - ", -1.0)].into_iter().find_map(|(operator, sign)| {
        let (rest, term) = formula.rsplit_once(operator)?;
        Some((rest, sign * term.parse::<f64>().ok().filter(|term| term.is_finite())?))
    });
    let (rest, term) = last_term.unwrap_or((formula, 0.0));
    match number((term + amount).abs(), 4).as_str() {
        "0" => format!("{rest:?}"),
        size => format!("{:?}", format!("{rest} {} {size}", if term + amount < 0.0 { '-' } else { '+' })),
    }
}

/// The values of a `rotate` that makes a turn; `None` for a turn too small to write.
fn angles(turn: Quat) -> Option<String> {
    let (y, x, z) = turn.as_dquat().normalize().to_euler(EulerRot::YXZ);
    let written = [("y", y), ("x", x), ("z", z)].map(|(axis, angle)| (axis, number(angle.to_degrees(), 2)));
    let turning = written.iter().filter(|(_, angle)| angle != "0");
    turning.map(|(axis, angle)| format!("{axis}={angle}")).reduce(|all, one| all + " " + &one)
}

/// For a `rotate` of plain `x= y= z=`: where its first key is, and its turn.
fn fixed_turn(statement: &Statement) -> Option<(Range<usize>, Quat)> {
    let first = statement.entries.first().filter(|_| statement.keyword == "rotate" && statement.children.is_empty())?;
    let turn = statement.entries.iter().try_fold(Quat::IDENTITY, |turn, entry| {
        let key = &entry.key.as_ref()?.0;
        let axis = Vec3::AXES[AXES.iter().position(|axis| axis == key)?];
        Some(turn * Quat::from_axis_angle(axis, plain(entry)?.to_radians() as f32))
    })?;
    Some((first.key.as_ref()?.1.span.clone(), turn))
}
