//! Finding controllers: what is searched, how a candidate is scored, and three ways to search.
//!
//! A genome is a list of numbers from 0 to 1. A search depends only on its seed and the scores that it is
//! told, so replaying the scores restores it exactly.

mod blueprint;
mod cma;
mod evolution;
mod random;
mod search;
mod task;

pub use blueprint::{Blueprint, Kind};
pub use search::{Method, Search};
pub use task::Task;

use random::Random;
