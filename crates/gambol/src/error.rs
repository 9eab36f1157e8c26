//! The errors, warnings and notes that users see.

use std::fmt;
use std::path::Path;

use gambol_scene::{Diagnostic, Severity};

/// A result whose error says where, why and what to do.
pub type Result<T> = std::result::Result<T, Error>;

/// An error, a warning, or a note of something assumed. It displays as the command prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(pub(crate) Diagnostic);

impl Message {
    /// The cause, without its place.
    pub fn text(&self) -> &str {
        self.0.message()
    }

    /// The file that it concerns.
    pub fn file(&self) -> Option<&Path> {
        self.0.file()
    }

    /// The line and column, counted from 1, where the cause lies in a text.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.0.excerpt().map(|at| (at.line, at.column))
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help()
    }

    /// Whether it only reports something assumed or worked out, and nothing wrong.
    pub fn is_note(&self) -> bool {
        self.0.severity() == Severity::Note
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why an operation failed: one fault, or all that were found in a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Vec<Message>);

impl Error {
    /// The faults, of which there is at least one.
    pub fn messages(&self) -> &[Message] {
        &self.0
    }

    pub(crate) fn several(faults: Vec<Diagnostic>) -> Self {
        Self(faults.into_iter().map(Message).collect())
    }
}

#[doc(hidden)]
impl From<Diagnostic> for Error {
    fn from(fault: Diagnostic) -> Self {
        Self::several(vec![fault])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(k, fault)| write!(f, "{}{fault}", if k == 0 { "" } else { "\n\n" }))
    }
}

/// As `Display`, so that `?` in `main` and `unwrap` print something readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Adds to a diagnostic what may not be known.
pub(crate) trait Optionally {
    fn maybe_in_file(self, file: Option<impl AsRef<Path>>) -> Self;
    fn maybe_with_help(self, help: Option<impl Into<String>>) -> Self;
}

impl Optionally for Diagnostic {
    fn maybe_in_file(self, file: Option<impl AsRef<Path>>) -> Self {
        if let Some(file) = file { self.in_file(file) } else { self }
    }

    fn maybe_with_help(self, help: Option<impl Into<String>>) -> Self {
        if let Some(help) = help { self.with_help(help) } else { self }
    }
}
