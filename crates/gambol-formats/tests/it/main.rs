//! Tests of the readers and writers.

mod damage;
mod readers;
mod samples;
mod writer;
