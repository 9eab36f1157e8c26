//! Makes a free figure follow an animation by the torques of its joints alone: model-predictive control by sampling.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.
//!
//! Each motor is a servo on the animation's pose, plus an offset. Ten times a second the offsets for the coming
//! moments are searched for (`search`) in a fast, vectorised model of the figure (`rollout`). Only the commands of
//! the motors leave the planner, and `gambol_control`'s simulation carries them out, so an error in the model can
//! make the figure fall but cannot make it cheat. Space has Y up, in metres.

mod conduct;
mod get_up;
pub mod goal;
pub mod ground;
pub mod human;
mod lapse;
mod memo;
mod performer;
mod posture;
mod reference;
pub mod robot;
pub mod rollout;
mod search;
mod stance;
mod tracker;
mod window;

pub use get_up::NotGetUp;
pub use lapse::{Cause, Lapse};
pub use memo::Memo;
pub use performer::Performer;
pub use posture::Posture;
pub use tracker::{Animation, Settings, Tracker};

/// The step of a tracked figure, in seconds. Its servos are implicit, so a longer one than usual is stable.
pub const STEP: f64 = 1.0 / 120.0;
