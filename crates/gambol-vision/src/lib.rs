//! Motion capture from the video of one still camera.
//!
//! A [`Follower`] runs BlazePose's networks on each frame, [`Background`] measures the camera's shake, and [`solve`]
//! fits one skeleton, a floor and a camera to all that they saw.
//!
//! This crate is internal and has no stable API; use the `gambol` crate.

mod background;
mod census;
mod crop;
mod detector;
mod follower;
pub mod landmarks;
mod model;
pub mod network;
mod solve;

pub use background::Background;
pub use crop::Crop;
pub use follower::{Choice, Follower};
pub use model::PoseModel;
pub use solve::{Frame, Solved, Take, solve};

type Outcome<T> = Result<T, gambol_scene::Diagnostic>;

/// 0 for no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}
