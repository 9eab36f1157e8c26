//! Motion that is a function of time. The scene language and the Rust builders both produce these recipes.

mod attach;
mod builder;
mod drive;
mod kinematics;
mod look_at;
mod playback;
mod timeline;

pub(crate) use attach::{Attachment, Carriers, Handover};
pub use builder::{Gaze, Keys, Motion};
pub(crate) use drive::{Base, Drive, Step, compose};
pub use kinematics::{Freedom, Kinematics};
pub(crate) use look_at::{LookAt, facing, front_as_turned, front_of};
pub(crate) use playback::Playback;
pub use timeline::Timeline;
