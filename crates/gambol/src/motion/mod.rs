//! Motion that is a function of time. The scene language and the Rust builders both produce these recipes.

mod attach;
mod builder;
mod drive;
mod kinematics;
mod timeline;
mod joint;
mod keyed;
mod look_at;
mod playback;
mod timed;

pub(crate) use attach::Handover;
pub(crate) use drive::{Base, Drive, Step, compose};
pub(crate) use joint::{Dof, Joint};
pub use keyed::Ease;
pub use builder::{Formula, Gaze, Keys, Motion};
pub use kinematics::{Freedom, Kinematics};
pub use timeline::Timeline;
pub(crate) use keyed::{Blend, Key, Keyed};
pub(crate) use look_at::{LookAt, facing, front_of};
pub(crate) use playback::Playback;
pub(crate) use timed::{Look, Timed, Varying};
