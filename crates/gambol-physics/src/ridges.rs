//! The corners, edges and axes of a shape: the parts of it that can reach in between the points of another surface.

use std::f64::consts::TAU;

use glam::DVec3;

use crate::collision::Box3;
use crate::solid::Shape;

/// The fewest points around the rim of a cylinder. A wheel that rolls on these bobs by under 1% of its radius.
const RIM_POINTS: f64 = 24.0;
/// The most, however fine the surface that it meets.
const MOST_RIM_POINTS: f64 = 4096.0;

/// A capsule within a shape, in the shape's own space. Its radius or its length may be zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ridge {
    pub ends: [DVec3; 2],
    pub radius: f64,
}

impl Ridge {
    pub fn ball(center: DVec3, radius: f64) -> Self {
        Self { ends: [center; 2], radius }
    }

    fn axis(half_height: f64, radius: f64) -> Self {
        Self { ends: [DVec3::NEG_Y * half_height, DVec3::Y * half_height], radius }
    }

    pub fn at(&self, along: f64) -> DVec3 {
        self.ends[0].lerp(self.ends[1], along)
    }
}

impl Shape {
    /// Visits the ridges that reach into a box, as a surface whose points are `spacing` apart must meet them.
    pub(crate) fn for_each_ridge(&self, within: &Box3, spacing: f64, mut visit: impl FnMut(Ridge)) {
        let mut offer = |ridge: Ridge| {
            if Box3::around(ridge.ends).inflated(ridge.radius).overlaps(within) {
                visit(ridge);
            }
        };
        match *self {
            Self::HalfSpace => {}
            Self::Sphere { radius } => offer(Ridge::ball(DVec3::ZERO, radius)),
            Self::Capsule { radius, half_height } => offer(Ridge::axis(half_height, radius)),
            Self::Cuboid { half } => {
                for axis in 0..3 {
                    let [along, first, second] = [0, 1, 2].map(|k| DVec3::AXES[(axis + k) % 3] * half);
                    for middle in [first + second, first - second, second - first, -first - second] {
                        offer(Ridge { ends: [middle - along, middle + along], radius: 0.0 });
                    }
                }
            }
            Self::Cylinder { radius, half_height } => {
                // A rod rolls smoothly on the capsule that fits inside it.
                if half_height >= radius {
                    offer(Ridge::axis(half_height - radius, radius));
                }
                let count = (TAU * radius / spacing).ceil().clamp(RIM_POINTS, MOST_RIM_POINTS);
                for k in 0..count as u32 {
                    let (sine, cosine) = libm::sincos(TAU * f64::from(k) / count);
                    for height in [-half_height, half_height] {
                        offer(Ridge::ball(DVec3::new(radius * cosine, height, radius * sine), 0.0));
                    }
                }
            }
            Self::Hull(ref surface) | Self::Mesh(ref surface) => surface.tree().for_each(
                |bounds| bounds.overlaps(within),
                |triangle| {
                    for ends in surface.creases(triangle, spacing) {
                        offer(Ridge { ends: crate::mesh::gather(&surface.mesh().points, ends), radius: 0.0 });
                    }
                },
            ),
        }
    }

    /// Whether its ridges are all that a surface with points `spacing` apart needs to meet.
    pub(crate) fn is_finer_than(&self, spacing: f64) -> bool {
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } | Self::Cylinder { radius, .. } => radius < spacing,
            _ => self.bounds().size().max_element() < spacing,
        }
    }
}
