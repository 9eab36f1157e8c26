//! Between the scene and the picture. Places in the picture are in points from its top left.

use gambol_render::View;
use gambol_scene::Camera;
use gambol_scene::rays::Ray;
use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles};

/// The scene's space is the file's own; staging may turn and scale it into the world that is drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Projection {
    pub(super) world_from_scene: Affine3A,
    pub(super) scene_from_view: Affine3A,
    view_from_scene: Affine3A,
    size: Vec2,
    half_extent: Vec2,
    near: f32,
    has_perspective: bool,
}

impl Projection {
    pub(super) fn new(view: &View, world_from_scene: Affine3A, size: Vec2) -> Self {
        let scene_from_view = world_from_scene.inverse() * view.world_from_view;
        Self {
            world_from_scene,
            scene_from_view,
            view_from_scene: scene_from_view.inverse(),
            size,
            half_extent: view.camera.half_extent(size.x / size.y),
            near: view.camera.depth_range().0.max(1e-6),
            has_perspective: matches!(view.camera, Camera::Perspective { .. }),
        }
    }

    /// `None` behind the near plane.
    pub(super) fn project(&self, point: Vec3) -> Option<Vec2> {
        let seen = self.view_from_scene.transform_point3(point);
        Some(self.flatten(seen)).filter(|place| -seen.z >= self.near && place.is_finite())
    }

    /// The part of a line that is past the near plane.
    pub(super) fn project_line(&self, from: Vec3, to: Vec3) -> Option<[Vec2; 2]> {
        let [a, b] = [from, to].map(|point| self.view_from_scene.transform_point3(point));
        let cut = |end: Vec3| if -end.z < self.near { a.lerp(b, (a.z + self.near) / (a.z - b.z)) } else { end };
        let ends = [a, b].map(|end| self.flatten(cut(end)));
        (-a.z.min(b.z) >= self.near && ends.iter().all(|end| end.is_finite())).then_some(ends)
    }

    /// The line of sight through a place, with a direction of unit length.
    pub(super) fn ray(&self, place: Vec2) -> Ray {
        let across = (place / self.size * 2.0 - 1.0) * self.half_extent * Vec2::new(1.0, -1.0);
        let (origin, direction) =
            if self.has_perspective { (Vec3::ZERO, across.extend(-1.0)) } else { (across.extend(0.0), Vec3::NEG_Z) };
        let direction = self.scene_from_view.transform_vector3(direction).normalize_or(Vec3::NEG_Z);
        Ray::new(self.scene_from_view.transform_point3(origin), direction)
    }

    /// What is seen at a place, on the plane through `anchor` that faces the camera.
    pub(super) fn unproject(&self, place: Vec2, anchor: Vec3) -> Vec3 {
        let ray = self.ray(place);
        let normal = self.axis(2);
        ray.at((anchor - ray.origin).dot(normal) / ray.direction.dot(normal))
    }

    /// To the right, up, or towards the viewer.
    pub(super) fn axis(&self, axis: usize) -> Vec3 {
        self.scene_from_view.matrix3.col(axis).normalize_or_zero().into()
    }

    /// The length in the scene that one point of the picture covers there.
    pub(super) fn length_of_point(&self, at: Vec3) -> f32 {
        let depth = if self.has_perspective { -self.view_from_scene.transform_point3(at).z } else { 1.0 };
        2.0 * depth.abs() * self.half_extent.y / self.size.y * self.scene_from_view.matrix3.y_axis.length()
    }

    fn flatten(&self, seen: Vec3) -> Vec2 {
        let across = if self.has_perspective { seen.xy() / -seen.z } else { seen.xy() };
        (across / self.half_extent * Vec2::new(1.0, -1.0) + 1.0) * self.size / 2.0
    }
}
