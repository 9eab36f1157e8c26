//! Procedural motion: flocks, particles, vertex deformers, skies and events.
//!
//! Each is described by a builder and then added to a node of a [`Scene`](crate::Scene). Distances
//! are in metres, times in seconds and angles in degrees.

mod baking;
pub(crate) mod deformers;
pub(crate) mod environment;
pub(crate) mod events;
pub(crate) mod flock;
mod input_log;
pub(crate) mod particles;
pub(crate) mod prototype;
mod settings;
mod solids;

pub(crate) use baking::populations_as_nodes;
pub use deformers::{Deformer, Sway, Waves};
pub use environment::{Panorama, Sky};
pub use events::{Action, Trigger};
pub use flock::{Flock, Follow};
pub use input_log::InputLog;
pub use particles::{Particles, Region, Spawn, Style};
pub(crate) use settings::{Formula, Target};
