//! The map between the world and a grid of pixels.

use gambol_scene::{Aabb, Camera};
use glam::{Affine3A, Mat3A, Vec2, Vec3};

use crate::View;
use crate::wide::*;

/// Stands for an infinite distance where arithmetic must stay finite.
pub const FAR: f32 = 1e18;
/// The distance ahead over the distance from the eye, 37 degrees off the axis: about the corner of a usual picture.
const OFF_AXIS_MARGIN: f32 = 0.8;

/// In clip space `z` is the distance ahead, and `x` and `y` are pixels right and down from the grid's
/// centre, times `z` in perspective. "Depth" is `1 / z` in perspective and `-z` otherwise: it is
/// linear across the picture, and greater is nearer.
#[derive(Clone, Copy)]
pub struct Lens {
    pub clip_from_world: Affine3A,
    pub world_from_clip: Affine3A,
    pub is_perspective: bool,
    pub near: f32,
    pub far: f32,
}

/// Sixteen rays. For those from a lens, a step of 1 along `direction` adds 1 to clip-space `z`.
#[derive(Clone, Copy)]
pub struct Rays<S: Simd> {
    pub origin: V3<S>,
    pub direction: V3<S>,
}

impl Lens {
    /// A camera's lens for a whole picture; `None` if the camera's transform is flattened.
    pub fn for_view(view: &View, size: Vec2) -> Option<Self> {
        let scale = 0.5 * size / view.camera.half_extent(size.x / size.y);
        let clip_from_view = Affine3A::from_scale(Vec3::new(scale.x, -scale.y, -1.0));
        let (near, far) = view.camera.depth_range();
        let is_perspective = matches!(view.camera, Camera::Perspective { .. });
        let lens = Self {
            clip_from_world: clip_from_view * view.world_from_view.inverse(),
            world_from_clip: view.world_from_view * clip_from_view.inverse(),
            is_perspective,
            near: near.max(if is_perspective { 1e-9 } else { -FAR }),
            far: far.min(FAR),
        };
        lens.clip_from_world.is_finite().then_some(lens)
    }

    /// The same view with its centre moved to this pixel position.
    pub fn centered_on(&self, center: Vec2) -> Self {
        let shift = |by: Vec2| match self.is_perspective {
            true => Affine3A::from_mat3(Mat3A::from_translation(by).into()),
            false => Affine3A::from_translation(by.extend(0.0)),
        };
        Self {
            clip_from_world: shift(-center) * self.clip_from_world,
            world_from_clip: self.world_from_clip * shift(center),
            ..*self
        }
    }

    pub fn depth(&self, z: f32) -> f32 {
        if self.is_perspective { 1.0 / z } else { -z }
    }

    /// Turns distance ahead into depth, and depth back into distance.
    #[inline(always)]
    pub fn depths<S: Simd>(&self, z: F<S>) -> F<S> {
        if self.is_perspective { 1.0 / z } else { -z }
    }

    /// The width of a pixel in the world: at unit distance, in perspective.
    pub fn pixel(&self) -> f32 {
        self.world_from_clip.x_axis.length()
    }

    /// A lower bound on the width of a pixel anywhere in a box. Distance is measured from the eye, not
    /// ahead of it, so that shadow casters out of view get a sensible answer; the margin allows for that.
    pub fn smallest_pixel(&self, bounds: Aabb) -> f32 {
        let eye = Vec3::from(self.world_from_clip.translation);
        let distance =
            OFF_AXIS_MARGIN * eye.clamp(bounds.min, bounds.max).distance(eye) / self.world_from_clip.z_axis.length();
        self.pixel() * if self.is_perspective { distance.max(self.near) } else { 1.0 }
    }

    #[inline(always)]
    pub fn rays<S: Simd>(&self, x: F<S>, y: F<S>) -> Rays<S> {
        let simd = x.token();
        let m = &self.world_from_clip;
        let across = V3::splat(simd, m.x_axis) * x + V3::splat(simd, m.y_axis) * y;
        if self.is_perspective {
            Rays { origin: V3::splat(simd, m.translation), direction: across + Vec3::from(m.z_axis) }
        } else {
            Rays { origin: across + Vec3::from(m.translation), direction: V3::splat(simd, m.z_axis) }
        }
    }

    /// The depth of a level plane as `x * px + y * py + z`, if the lens looks at it from above.
    pub fn level_plane(&self, height: f32) -> Option<Vec3> {
        let rise = Vec3::from(self.world_from_clip.matrix3.row(1));
        let drop = height - self.world_from_clip.translation.y;
        match self.is_perspective {
            true => (drop < 0.0).then(|| rise / drop),
            false => (rise.z < -1e-6).then(|| Vec3::new(rise.x, rise.y, -drop) / rise.z),
        }
    }
}
