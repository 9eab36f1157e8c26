//! Results, messages and exit codes. Nothing here panics when a stream is closed.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The exit codes, but for clap's 2.
pub enum Exit {
    Success = 0,
    Failure = 1,
}

/// Why a subcommand stopped early.
pub enum Failure {
    /// Bad input, which exits with 1.
    Input(gambol::Error),
    /// Standard output could not be written.
    Output(io::Error),
}

impl From<gambol::Error> for Failure {
    fn from(error: gambol::Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// What every subcommand's `run` returns.
pub type Outcome = Result<Exit, Failure>;

pub fn finish(outcome: Outcome) -> Exit {
    crate::signals::obey();
    match outcome {
        Ok(code) => return code,
        Err(Failure::Output(error)) => report([format!("error: cannot write to standard output: {error}")]),
        Err(Failure::Input(error)) => report([error]),
    }
    Exit::Failure
}

/// Exits with 2, for flags that are each well formed but do not go together.
pub fn bad_usage(message: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

/// Refuses a file that cannot be written, before the inputs are even read.
pub fn check_destination(output: &Path) -> gambol::Result<()> {
    Ok(gambol_formats::output::check_destination(output, &[]).map(drop)?)
}

/// Writes a result to standard output, through a buffer.
pub fn write(body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match body(&mut out).and_then(|()| out.flush()) {
        // The reader has all it wants, as with `| head`. The work goes on, and alone decides the exit status.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes one result and a line end to standard output.
pub fn print(result: impl Display) -> io::Result<()> {
    write(|out| writeln!(out, "{result}"))
}

/// Writes warnings and notes to standard error.
pub fn report(messages: impl IntoIterator<Item = impl Display>) {
    let mut out = io::stderr().lock();
    // With standard error gone there is nobody left to tell.
    let _ = messages.into_iter().try_for_each(|message| writeln!(out, "{message}"));
}

/// A name from a file, with its control characters escaped so that it cannot drive the terminal.
pub fn plain(name: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.chars()
        .map(|c| if c.is_control() || reorders(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}
