//! A camera's or a light's view as the GPU takes it. Depth runs from 1 at the near plane to 0 at the far one.

use gambol_render::View;
use gambol_render::common::Lens;
use gambol_scene::Aabb;
use glam::{Mat4, Vec2, Vec3, Vec4};

#[derive(Clone, Copy)]
pub struct Eye {
    pub lens: Lens,
    pub size: Vec2,
    pub clip_from_world: Mat4,
    /// Depth is `x + y / distance` in perspective, and otherwise `x + y * distance`.
    pub depth_map: Vec2,
    pub is_mirrored: bool,
    /// Each is positive on its inner side.
    planes: [Vec4; 6],
}

impl Eye {
    /// `None` if the view is flattened. An orthographic view's depth is spent on the space around `subject`.
    pub fn new(view: &View, size: Vec2, subject: Aabb) -> Option<Self> {
        let lens = Lens::for_view(view, size)?;
        let (depth_map, ahead, last) = if lens.is_perspective {
            let map = Vec2::new(-1.0 / lens.far, 1.0) * (lens.near / (1.0 - lens.near / lens.far));
            (map, Vec4::new(0.0, 0.0, map.x, 1.0), Vec4::Z * map.y)
        } else {
            let seen = if subject.is_empty() { Aabb::of([Vec3::ZERO]).inflated(100.0) } else { subject };
            let seen = seen.inflated(8.0 * seen.size().max_element() + 1e-6).transformed(&lens.clip_from_world);
            let near = lens.near.max(seen.min.z);
            let far = lens.far.min(seen.max.z).max(near.next_up());
            let map = Vec2::new(far, -1.0) / (far - near);
            (map, Vec4::Z * map.y, Vec4::new(0.0, 0.0, map.x, 1.0))
        };
        let projection = Mat4::from_cols(Vec4::X * (2.0 / size.x), Vec4::Y * (-2.0 / size.y), ahead, last);
        let clip_from_world = projection * Mat4::from(lens.clip_from_world);
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_world.row(row));
        let planes = [w - x, w + x, w - y, w + y, w - z, z];
        let is_mirrored = view.world_from_view.matrix3.determinant() < 0.0;
        Some(Self { lens, size, clip_from_world, depth_map, is_mirrored, planes })
    }

    pub fn may_see(&self, bounds: Aabb) -> bool {
        let center = bounds.center().extend(1.0);
        let half = (bounds.size() * 0.5).extend(0.0);
        self.planes.iter().all(|plane| plane.dot(center) + plane.abs().dot(half) >= 0.0)
    }

    pub fn distance_ahead(&self, point: Vec3) -> f32 {
        self.lens.clip_from_world.transform_point3(point).z
    }

    /// The corners of the picture, at a distance ahead.
    pub fn corners(&self, distance: f32) -> [Vec3; 4] {
        let half = self.size * if self.lens.is_perspective { 0.5 * distance } else { 0.5 };
        let corners = [half, -half, half.with_x(-half.x), half.with_y(-half.y)];
        corners.map(|corner| self.lens.world_from_clip.transform_point3(corner.extend(distance)))
    }

    /// The depth of a level plane that is seen from above, as a factor of `(x, y, 1)` in device coordinates.
    pub fn level_plane(&self, height: f32) -> Option<Vec3> {
        let plane = self.lens.level_plane(height)? * (self.size * Vec2::new(0.5, -0.5)).extend(1.0);
        Some(
            plane * if self.lens.is_perspective { self.depth_map.y } else { -self.depth_map.y }
                + Vec3::Z * self.depth_map.x,
        )
    }
}
