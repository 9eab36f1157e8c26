//! Motion that is a function of time. The scene language and the Rust builders both produce these recipes.

mod attach;
mod builder;
mod drive;
mod joint;
mod keyed;
mod kinematics;
mod look_at;
mod playback;
mod timed;
mod timeline;

pub(crate) use attach::Handover;
pub use builder::{Formula, Gaze, Keys, Motion};
pub(crate) use drive::{Base, Drive, Step, compose};
pub(crate) use joint::{Dof, Joint};
pub use keyed::Ease;
pub(crate) use keyed::{Blend, Key, Keyed};
pub use kinematics::{Freedom, Kinematics};
pub(crate) use look_at::{LookAt, facing, front_of};
pub(crate) use playback::Playback;
pub(crate) use timed::{Look, Timed, Varying};
pub use timeline::Timeline;
