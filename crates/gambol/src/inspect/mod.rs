//! Questions about a scene that change nothing: what it holds, where things are, and what is wrong with it.

mod check;
mod interpenetration;
mod snapshot;
mod summary;

pub use check::{Check, Fault, Report};
pub use snapshot::PlacedNode;
pub use summary::{ClipSummary, Summary};
