//! One pose of a free figure.

use gambol_control::articulated::{Kinematics, Mechanism};
use gambol_control::figure::Figure;
use gambol_physics::Placement;

/// The root's place in the world, and the figure's coordinates. The root's own six are not read, since a rotation
/// vector cannot be blended as a body turns over.
#[derive(Clone, Debug, PartialEq)]
pub struct Posture {
    pub root: Placement,
    pub angles: Vec<f64>,
}

impl Posture {
    /// That of a figure's whole coordinates.
    pub fn of(mechanism: &Mechanism, q: &[f64]) -> Self {
        Self { root: mechanism.local(0, q), angles: q.to_vec() }
    }

    /// The figure's whole coordinates.
    pub fn coordinates(&self, mechanism: &Mechanism) -> Vec<f64> {
        let mut q = self.angles.clone();
        mechanism.measure(0, &self.root, &mut q);
        q
    }

    pub fn place(&self, mechanism: &Mechanism, at: &mut Kinematics) {
        at.place_frames(mechanism, &self.coordinates(mechanism));
    }

    /// Moves a share of the way to another, or past it, or away from it.
    pub fn blend(&mut self, other: &Self, share: f64) {
        self.root = self.root.advanced(self.root.twist_to(&other.root, 1.0), share);
        self.angles.iter_mut().zip(&other.angles).for_each(|(own, other)| *own += share * (other - *own));
    }

    pub fn keep_within_limits(&mut self, figure: &Figure) {
        for (angle, freedom) in self.angles.iter_mut().zip(&figure.freedoms) {
            *angle = freedom.limits.map_or(*angle, |(low, high)| angle.clamp(low, high));
        }
    }

    /// The most by which the root's position, in metres, or any angle differs.
    pub fn distance(&self, other: &Self) -> f64 {
        let root = self.root.twist_to(&other.root, 1.0);
        let joints = self.angles.iter().zip(&other.angles).skip(6).map(|(a, b)| (a - b).abs());
        joints.fold(root.linear.length().max(root.angular.length()), f64::max)
    }
}

/// An S-curve from 0 at or below 0 to 1 at or above 1.
pub fn ease(share: f64) -> f64 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
