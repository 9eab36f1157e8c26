//! The square of a picture that a network is shown.

use gambol_scene::Image;
use glam::{Vec2, Vec3};
use rayon::prelude::*;

/// BlazePose is trained on squares this much larger than the circle around the body.
const MARGIN: f32 = 1.25;

/// In pixels, from the picture's top left corner, with Y down.
#[derive(Clone, Copy, Debug)]
pub struct Crop {
    pub center: Vec2,
    /// From its left edge to its right edge.
    pub across: Vec2,
    pub is_mirrored: bool,
}

impl Crop {
    pub fn upright(center: Vec2, side: f32) -> Self {
        Self { center, across: Vec2::X * side, is_mirrored: false }
    }

    /// The one that shows a body upright, from its hips and the point over its head on the circle around it.
    pub fn around(hips: Vec2, top: Vec2) -> Self {
        Self { center: hips, across: (top - hips).perp() * 2.0 * MARGIN, is_mirrored: false }
    }

    pub fn side(&self) -> f32 {
        self.across.length()
    }

    /// The picture's vector for one whose unit is the crop's side.
    pub fn vector(&self, within: Vec2) -> Vec2 {
        self.across * if self.is_mirrored { -within.x } else { within.x } + self.across.perp() * within.y
    }

    /// The picture's point for one that goes from 0 to 1 across the crop.
    pub fn point(&self, within: Vec2) -> Vec2 {
        self.center + self.vector(within - 0.5)
    }

    /// Resamples it to `side` pixels square, with `value` turning each colour and its place into the network's input.
    pub fn sample(&self, picture: &Image, side: usize, out: &mut Vec<f32>, value: impl Fn(Vec3, Vec2) -> Vec3 + Sync) {
        out.resize(3 * side * side, 0.0);
        let step = self.vector(Vec2::X / side as f32);
        out.par_chunks_mut(3 * side).with_min_len(32).enumerate().for_each(|(y, row)| {
            let start = self.point(Vec2::new(0.5, y as f32 + 0.5) / side as f32);
            for (x, out) in row.as_chunks_mut().0.iter_mut().enumerate() {
                let at = start + step * x as f32;
                *out = value(color_at(picture, at), at).to_array();
            }
        });
    }
}

pub fn size_of(picture: &Image) -> Vec2 {
    Vec2::new(picture.width as f32, picture.height as f32)
}

pub fn is_within(point: Vec2, size: Vec2) -> bool {
    point.cmpge(Vec2::ZERO).all() && point.cmple(size).all()
}

/// Bilinear, from 0 to 1. The picture's edge goes on for ever.
#[inline]
pub fn color_at(picture: &Image, at: Vec2) -> Vec3 {
    let at = (at - 0.5).max(Vec2::ZERO).min(size_of(picture) - 1.0);
    let (width, height) = (picture.width as usize, picture.height as usize);
    let (left, top) = (at.x as usize, at.y as usize);
    let right = (left + 1).min(width - 1);
    let pixel = |at: usize| glam::Vec4::from_array(picture.pixels[at].map(f32::from));
    let along = |y: usize| pixel(y * width + left).lerp(pixel(y * width + right), at.x - left as f32);
    (along(top).lerp(along((top + 1).min(height - 1)), at.y - top as f32) * (1.0 / 255.0)).truncate()
}
