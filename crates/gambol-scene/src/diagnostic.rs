//! Errors and warnings that say where, why and what to do.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Something that was assumed or worked out.
    Note,
    /// There is a result, but not all that the input asked for.
    Warning,
    Error,
}

/// The line of text that a diagnostic points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    before: String,
    culprit: String,
    after: String,
}

impl Excerpt {
    /// Characters shown on either side of the cause, so that a megabyte-long line stays readable.
    const CONTEXT: usize = 60;

    pub fn new(text: &str, bytes: Range<usize>) -> Self {
        let (head, tail) = text.split_at(text.floor_char_boundary(bytes.start));
        let before = head.rsplit('\n').next().unwrap_or_default();
        let rest = tail.lines().next().unwrap_or_default();
        let (culprit, after) = rest.split_at(rest.floor_char_boundary(bytes.len()));
        let column = before.chars().count() + 1;
        let shown = |text: &str, skip| printable(&text.chars().skip(skip).take(Self::CONTEXT).collect::<String>());
        Self {
            line: head.matches('\n').count() + 1,
            column,
            before: shown(before, column.saturating_sub(Self::CONTEXT + 1)),
            culprit: shown(culprit, 0),
            after: if culprit.chars().count() > Self::CONTEXT { String::new() } else { shown(after, 0) },
        }
    }
}

/// One message for the user. It is boxed, so a `Result` that carries one stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    severity: Severity,
    message: String,
    file: Option<PathBuf>,
    excerpt: Option<Excerpt>,
    place: Option<String>,
    help: Option<String>,
    fault: Option<&'static str>,
    lines: Vec<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            severity,
            message: message.into(),
            file: None,
            excerpt: None,
            place: None,
            help: None,
            fault: None,
            lines: Vec::new(),
        }))
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn note(message: impl Into<String>) -> Self {
        Self::new(Severity::Note, message)
    }

    /// Names the file, unless one closer to the fault is named already.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// Points at a range of bytes in a text.
    pub fn at_span(mut self, text: &str, bytes: Range<usize>) -> Self {
        self.0.excerpt = Some(Excerpt::new(text, bytes));
        self
    }

    /// Names a place that is not a line, such as `accessors[3]` or `byte 512`, unless one is named already.
    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.0.place.get_or_insert_with(|| place.into());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds a list or a table, which is printed indented below the message.
    pub fn with_lines(mut self, lines: Vec<String>) -> Self {
        self.0.lines = lines;
        self
    }

    /// Marks a warning as a fault of the given kind, for `check` to report.
    pub fn counted_as(mut self, fault: &'static str) -> Self {
        self.0.fault = Some(fault);
        self
    }

    pub fn fault(&self) -> Option<&'static str> {
        self.0.fault
    }

    /// Asks "did you mean" if one of the candidates is close to the word.
    pub fn suggesting<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(word, candidates) {
            Some(candidate) => self.with_help(format!("did you mean \"{candidate}\"?")),
            None => self,
        }
    }

    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.0.excerpt.as_ref()
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { severity, message, file, excerpt, place, help, lines, .. } = &*self.0;
        let label = match severity {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        };
        write!(f, "{label}: {}", printable(message))?;
        lines.iter().try_for_each(|line| write!(f, "\n    {}", printable(line)))?;
        let file = file.as_ref().map(|file| file.display().to_string());
        let position = match (file, excerpt) {
            (Some(file), Some(at)) => Some(format!("{file}:{}:{}", at.line, at.column)),
            (None, Some(at)) => Some(format!("line {}, column {}", at.line, at.column)),
            (file, None) => file,
        };
        let location: Vec<&str> = [&position, place].into_iter().flatten().map(String::as_str).collect();
        let margin = " ".repeat(excerpt.as_ref().map_or(1, |at| at.line.to_string().len()));
        if !location.is_empty() {
            write!(f, "\n{margin} ┌─ {}", printable(&location.join(", ")))?;
        }
        if let Some(Excerpt { line, before, culprit, after, .. }) = excerpt {
            let indent = " ".repeat(before.chars().count());
            let carets = "^".repeat(culprit.chars().count().max(1));
            write!(f, "\n{line} │ {before}{culprit}{after}\n{margin} │ {indent}{carets}")?;
        }
        help.iter().try_for_each(|help| write!(f, "\n{margin} = help: {}", printable(help)))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that a word is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = word.chars().count().div_ceil(3);
    let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * allowed);
    let scored = near.map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    scored.filter(|&(distance, _)| distance <= allowed).min_by_key(|&(distance, _)| distance).map(|(_, found)| found)
}

/// The first few names, and how many more there are, for a message.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Text from a file, made safe for a terminal: tabs become spaces, and other control characters escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => safe.push(' '),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(character.escape_default()),
            control if control.is_control() => safe.extend(control.escape_default()),
            plain => safe.push(plain),
        }
    }
    safe
}
