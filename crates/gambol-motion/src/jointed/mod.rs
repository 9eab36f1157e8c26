//! Motion for figures whose joints have declared axes and limits, such as robots.
//!
//! Everything here starts from a finished clip, and follows it a frame at a time with whole-body IK (`tracker`).
//! A character with a few declared joints follows its own unconstrained clip (`conform`). A robot has no bones to
//! retarget to, so its limbs are found from its structure (`biped`), the motion is retargeted to a plain humanoid of
//! its proportions (`stand_in`), and it follows that.

mod biped;
mod conform;
pub(crate) mod foot;
mod foot_heading;
pub(crate) mod hull;
mod limb;
mod stand_in;
pub(crate) mod tracker;

pub(crate) use biped::drawn_pose;
pub use biped::{Biped, NotBiped};
pub use conform::{Stray, conform, obeys, strays};
pub use limb::HingedLeg;
pub use stand_in::StandIn;
pub use tracker::Tracked;
