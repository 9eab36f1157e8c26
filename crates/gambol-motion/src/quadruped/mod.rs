//! Puts one four-legged animal's motion on another, whatever their bones are called and however many there are.
//!
//! Each rig is mapped by its shape in a standing pose (`shape`). The character's bones take the turns that their
//! counterparts make from standing (`counterparts`), its feet get the performer's steps at its own size (`steps`), and
//! whole-body IK reconciles the two (`transfer`). Where that whips a leg round, `snaps` finds it.

mod counterparts;
mod shape;
mod snaps;
mod steps;
mod transfer;

pub use shape::Quadruped;
pub use snaps::Snap;
pub use transfer::{Transferred, transfer};
