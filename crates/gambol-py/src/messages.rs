//! Errors and warnings, in the words of the command line.

use pyo3::prelude::*;

pyo3::import_exception!(gambol._messages, Error);

/// Why a call failed: in gambol, or in Python.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<gambol::Error> for Failure {
    fn from(error: gambol::Error) -> Self {
        let text = error.to_string();
        refusal(text.strip_prefix("error: ").unwrap_or(&text))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

pub fn refusal(text: &str) -> Failure {
    Failure(Error::new_err(text.to_owned()))
}

/// For each message, whether it is only a note, and its text.
pub type Remarks = Vec<(bool, String)>;

pub fn remarks(messages: &[gambol::Message]) -> Remarks {
    messages.iter().map(|message| (message.is_note(), message.to_string())).collect()
}
