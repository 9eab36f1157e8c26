//! A 3D animation engine: open, animate, render with no GPU, and bake to glTF.

#![warn(missing_docs)]

mod error;
mod math;
mod motion;
mod paths;
mod scene;
mod stage;

pub use error::{Error, Message, Result};
pub use math::{Bounds, Direction, EulerOrder, Normal, Point, Rotation, Transform, Vector};
pub use motion::Ease;
pub use scene::{NodeId, Scene};
pub use stage::{Player, Stage};
