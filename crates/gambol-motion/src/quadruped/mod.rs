//! Puts one four-legged animal's motion on another, whatever their bones are called and however many there are.
//!
//! Each rig is mapped by its shape in a standing pose (`shape`), or by its bones' lengths if it has none (`capture`). The
//! motion is read against its floor (`performance`). The character's bones take the turns that their counterparts make
//! from standing (`counterparts`), its feet get the performer's steps at its own size (`steps`), and whole-body IK
//! reconciles the two (`transfer`). Where that whips a leg round, `snaps` finds it, and `grounding` where it leaves the floor.

mod capture;
mod counterparts;
mod grounding;
mod performance;
mod shape;
mod snaps;
mod steps;
mod transfer;

pub use grounding::OffFloor;
pub use shape::Quadruped;
pub use snaps::Snap;
pub use transfer::{Transferred, transfer};
