//! The solids that flocks steer around and particles bounce off.

use gambol_scene::Aabb;
use glam::{Quat, Vec3};

/// A surface of any shape, known by its distances, such as cloth.
pub trait Collider: std::fmt::Debug + Send + Sync {
    fn bounds(&self) -> Aabb;

    /// The distance to it, negative inside, and the way out; `None` if that is more than `reach`.
    fn distance(&self, point: Vec3, reach: f32) -> Option<(f32, Vec3)>;

    /// How far its surface near a point has come in the step that brought it here. The bounds hold all of that way.
    fn travel(&self, _point: Vec3) -> Vec3 {
        Vec3::ZERO
    }
}

/// A box with rounded edges, in the world. With no extent it is a sphere; with extent along one axis, a capsule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle {
    pub center: Vec3,
    pub rotation: Quat,
    pub half_extents: Vec3,
    pub radius: f32,
}

impl Obstacle {
    pub fn sphere(center: Vec3, radius: f32) -> Self {
        Self { center, rotation: Quat::IDENTITY, half_extents: Vec3::ZERO, radius }
    }

    /// The radius of a sphere about the centre that holds it.
    pub fn reach(&self) -> f32 {
        self.half_extents.length() + self.radius
    }

    /// The height of its lowest point.
    pub fn bottom(&self) -> f32 {
        self.center.y - (self.rotation.conjugate() * Vec3::Y).abs().dot(self.half_extents) - self.radius
    }

    /// The distance from a point to the surface, negative inside, and the way out.
    pub fn distance(&self, point: Vec3) -> (f32, Vec3) {
        let local = self.rotation.conjugate() * (point - self.center);
        let beyond = local.abs() - self.half_extents;
        let (distance, outward) = match beyond.max(Vec3::ZERO).try_normalize() {
            Some(outward) => (beyond.dot(outward), outward),
            None => (beyond.max_element(), Vec3::AXES[beyond.max_position()]),
        };
        (distance - self.radius, self.rotation * outward.copysign(local))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_to_a_turned_box_match_the_closed_form() {
        let rotation = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2);
        let slab = Obstacle { center: Vec3::X, rotation, half_extents: Vec3::new(3.0, 1.0, 2.0), radius: 0.5 };
        for (point, distance, outward) in [
            (Vec3::new(6.0, 5.0, 0.0), 4.5, Vec3::new(0.6, 0.8, 0.0)),
            (Vec3::new(1.0, -0.75, 0.0), -0.75, Vec3::NEG_Y),
        ] {
            let found = slab.distance(point);
            assert!((found.0 - distance).abs() < 1e-5 && found.1.distance(outward) < 1e-5, "{found:?}");
        }
    }
}
