//! Editing and blending clips.

mod recorder;

pub use recorder::{Recorder, frame_times};
