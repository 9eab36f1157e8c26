//! Editing and blending clips.

mod edit;
mod mirror;
mod mixer;
mod recorder;
mod travel;

pub use edit::{Editor, retimed, trimmed};
pub use mixer::{Mixer, Playing};
pub use recorder::{Recorder, frame_times};
