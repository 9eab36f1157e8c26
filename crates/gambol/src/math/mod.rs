//! The plain value types that cross the API. Space is right-handed with Y up, and angles are in degrees.

mod bounds;
mod rotation;
mod transform;
mod vector;

pub use bounds::Bounds;
pub use rotation::{EulerOrder, Rotation};
pub use transform::Transform;
pub use vector::{Direction, Normal, Point, Vector};
