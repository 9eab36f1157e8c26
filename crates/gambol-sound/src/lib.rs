//! What a moving listener hears of moving sources in open air: delay, Doppler shift, fading and stereo.
//!
//! Each sample depends only on its own number and the inputs, so any range equals that part of the whole.
//! This crate is internal and has no stable API; use the `gambol` crate.

mod limiter;
mod mix;
mod path;
mod propagation;
mod source;
mod waveform;

pub use mix::{Mix, mix};
pub use path::Path;
pub use propagation::{Listener, SPEED_OF_SOUND};
pub use source::{Emitter, Envelope, Levels, Source, Voice};
pub use waveform::Waveform;

/// Samples a second, in all that is mixed.
pub const SAMPLE_RATE: f64 = 48_000.0;
/// How many times a second places, volumes and pitches are given, from time 0. Each such time is a *knot*.
pub const CONTROL_RATE: f64 = 120.0;
/// A sample depends on no knot that is more than this many seconds after it.
pub const LOOKAHEAD: f64 = 0.25;

/// Samples over which delay and gain change linearly: about 2 ms.
const BLOCK: usize = 100;
const BLOCK_SECONDS: f64 = BLOCK as f64 / SAMPLE_RATE;

/// A left and a right value.
pub type Stereo = [f32; 2];
