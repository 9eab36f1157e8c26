//! Procedural motion: flocks, particles, vertex deformers, skies and events.
//!
//! Each is described by a builder and then added to a node of a [`Scene`](crate::Scene). Distances
//! are in metres, times in seconds and angles in degrees.

pub use crate::deformers::{Deformer, Sway, Waves};
pub use crate::events::{Action, Trigger};
pub use crate::flock::{Flock, Follow};
pub use crate::particles::{Particles, Region, Spawn, Style};
pub use crate::scene::{Panorama, Sky};
pub use crate::stage::InputLog;
