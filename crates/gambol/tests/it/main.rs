//! Tests of the public API.

mod editing;
mod group_text;
mod language;
mod samples;
