//! Axis-aligned boxes: single precision for speed, rounded outwards so that they never miss.

use glam::{DMat3, DVec3, Vec3A};

use crate::Placement;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Box3 {
    min: Vec3A,
    max: Vec3A,
}

impl Box3 {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    pub fn new(min: DVec3, max: DVec3) -> Self {
        let (min, max) = (Vec3A::from(min.as_vec3()), Vec3A::from(max.as_vec3()));
        Self { min: min - min.abs() * f32::EPSILON, max: max + max.abs() * f32::EPSILON }
    }

    #[inline]
    pub fn ball(center: DVec3, radius: f64) -> Self {
        Self::new(center - radius, center + radius)
    }

    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self::new(point, point)))
    }

    pub fn min(&self) -> DVec3 {
        self.min.as_dvec3()
    }

    pub fn max(&self) -> DVec3 {
        self.max.as_dvec3()
    }

    pub fn center(&self) -> DVec3 {
        (self.min() + self.max()) * 0.5
    }

    /// Edge lengths; zero for the empty box.
    pub fn size(&self) -> DVec3 {
        (self.max() - self.min()).max(DVec3::ZERO)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub fn inflated(self, margin: f64) -> Self {
        Self::new(self.min() - margin, self.max() + margin)
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    pub fn contains(&self, point: DVec3) -> bool {
        self.distance_squared(point) == 0.0
    }

    #[inline]
    pub fn distance_squared(&self, point: DVec3) -> f64 {
        (self.min() - point).max(point - self.max()).max(DVec3::ZERO).length_squared()
    }

    /// The box around this one once it is moved.
    pub fn placed(&self, placement: &Placement) -> Self {
        let reach = DMat3::from_quat(placement.rotation).abs() * (self.size() * 0.5);
        let center = placement.point(self.center());
        Self::new(center - reach, center + reach)
    }
}
