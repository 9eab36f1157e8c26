//! Axis-aligned boxes.

use gambol_scene::Aabb;

use super::{Point, Vector};

/// An axis-aligned box that holds at least one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds(Aabb);

impl Bounds {
    /// The corner with the least coordinates.
    pub fn min(self) -> Point {
        Point::from_glam(self.0.min)
    }

    /// The corner with the greatest coordinates.
    pub fn max(self) -> Point {
        Point::from_glam(self.0.max)
    }

    /// The point midway between the corners.
    pub fn center(self) -> Point {
        Point::from_glam(self.0.center())
    }

    /// The lengths of its edges.
    pub fn size(self) -> Vector {
        Vector::from_glam(self.0.size())
    }

    /// Nothing for the empty box.
    pub(crate) fn of(aabb: Aabb) -> Option<Self> {
        (!aabb.is_empty()).then_some(Self(aabb))
    }
}
