//! Tests of the readers and writers.

mod readers;
mod samples;
mod writer;
