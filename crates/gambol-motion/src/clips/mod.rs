//! Editing and blending clips.

mod edit;
pub(crate) mod mirror;
mod mixer;
mod recorder;
mod travel;
mod underside;

pub use edit::{Editor, retimed, trimmed};
pub(crate) use edit::{is_cycle, seam};
pub use mixer::{Mixer, Playing};
pub use recorder::{Recorder, frame_times};
