//! Questions about a scene that change nothing: what it holds, where things are, and what is wrong with it.

mod check;
mod interpenetration;
mod measure;
mod people;
mod snapshot;
mod summary;
mod trajectories;

pub use check::{Check, Fault, Report};
pub use measure::{Measurements, Metrics};
pub(crate) use people::{are_landmarks, are_people};
pub use snapshot::PlacedNode;
pub use summary::{ClipSummary, Summary};
pub(crate) use trajectories::Take;
pub use trajectories::Trajectories;
