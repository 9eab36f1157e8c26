//! Where something was written, kept so that a fault found while compiling or playing can point at it.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gambol_scene::Diagnostic;

use crate::error::Optionally;

/// The text of one scene file.
pub(crate) struct SourceText {
    pub(crate) file: Option<PathBuf>,
    pub(crate) text: String,
}

/// A range of bytes in a scene file; the default is nowhere, for what was built in Rust.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub(crate) source: Option<Arc<SourceText>>,
    pub(crate) span: Range<usize>,
}

impl Origin {
    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.locate(Diagnostic::error(message))
    }

    /// Points a diagnostic here, unless it already has a line or a file of its own.
    pub(crate) fn locate(&self, fault: Diagnostic) -> Diagnostic {
        match &self.source {
            Some(source) if fault.excerpt().is_none() && fault.file().is_none() => {
                fault.at_span(&source.text, self.span.clone()).maybe_in_file(source.file.as_ref())
            }
            _ => fault,
        }
    }

    /// Such as `car.kdl:12`.
    pub(crate) fn place(&self) -> Option<String> {
        let source = self.source.as_ref()?;
        let line = source.text.bytes().take(self.span.start).filter(|&byte| byte == b'\n').count() + 1;
        Some(source.file.as_ref().map_or_else(|| format!("line {line}"), |file| format!("{}:{line}", file.display())))
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().fmt(f)
    }
}
