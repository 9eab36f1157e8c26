//! Finding controllers: what is searched, how a candidate is scored, and three ways to search.
//!
//! A genome is a list of numbers from 0 to 1. A search depends only on its seed and the scores that it is
//! told, so replaying the scores restores it exactly.

mod cma;
mod encoding;
mod evolution;
mod genome;
mod search;
mod task;

pub use encoding::{GenomeEncoding, Kind};
pub use search::{Method, Search};
pub use task::Task;
