//! Tests of the readers and writers.

mod footage;
mod readers;
mod samples;
mod sound;
mod writer;
