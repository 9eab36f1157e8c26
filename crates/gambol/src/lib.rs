//! A 3D animation engine: open, animate, render with no GPU, and bake to glTF.

#![warn(missing_docs)]

mod error;
mod scene;
mod stage;

pub use error::{Error, Message, Result};
pub use scene::Scene;
pub use stage::{Player, Stage};
