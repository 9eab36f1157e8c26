//! Collision queries: which things may touch, which do, and when they first will.

mod box3;
mod broad;
pub mod closest;
mod impact;
mod narrow;
mod schedule;
mod tree;
mod volumes;

pub use box3::Box3;
pub(crate) use broad::cells_between;
pub use broad::{BroadPhase, Mover, PairFinder};
pub use impact::{Impact, first_approach, time_of_impact};
pub use narrow::{Faces, Hierarchy, Verdict, edge_crossing, points_in_field, triangles_cross};
pub use schedule::earliest_contact;
pub use tree::Tree;
pub use volumes::{Obb, Sphere, Volume};
