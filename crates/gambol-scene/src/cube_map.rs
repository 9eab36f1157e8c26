//! Turns cube maps into panoramas, the one form that renderers take.
//!
//! Faces come in OpenGL's order and are shown unmirrored: right (+X), left, up, down, front (-Z), back.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::{Diagnostic, Panorama};

/// Panoramas made here are at most twice as wide as this, and this tall.
const TALLEST: u32 = 4096;

/// A square within a picture.
#[derive(Clone, Copy)]
struct Face<'a> {
    picture: &'a Panorama,
    corner: [u32; 2],
    side: u32,
}

impl Face<'_> {
    /// Bilinear, at a point from -1 to 1, rightwards and downwards.
    fn sample(&self, at: Vec2) -> Vec3 {
        let last = self.side - 1;
        let at = ((at + 1.0) * (0.5 * self.side as f32) - 0.5).clamp(Vec2::ZERO, Vec2::splat(last as f32));
        let pixel = |right: u32, down: u32| {
            let (x, y) = ((at.x as u32 + right).min(last), (at.y as u32 + down).min(last));
            self.picture.pixels[((self.corner[1] + y) * self.picture.width + self.corner[0] + x) as usize]
        };
        let row = |down| pixel(0, down).lerp(pixel(1, down), at.x.fract());
        row(0).lerp(row(1), at.y.fract())
    }
}

impl Panorama {
    /// From six square pictures of one size.
    pub fn from_cube_faces(pictures: &[Self; 6]) -> Result<Self, Diagnostic> {
        let side = pictures[0].width;
        match pictures.iter().position(|picture| (picture.width, picture.height) != (side, side)) {
            None => Ok(unwrap(pictures.each_ref().map(|picture| Face { picture, corner: [0, 0], side }))),
            Some(k) => Err(Diagnostic::error(format!(
                "face {} of the cube map is {}x{}, but all six must be {side}x{side}",
                k + 1,
                pictures[k].width,
                pictures[k].height
            ))),
        }
    }

    /// From one picture: the faces in a row (6:1), in a column (1:6), or as a cross on its side (4:3).
    pub fn from_cube_sheet(picture: &Self) -> Result<Self, Diagnostic> {
        let Self { width, height, .. } = *picture;
        let (side, cells) = if width == 6 * height {
            (height, std::array::from_fn(|k| [k as u32, 0]))
        } else if height == 6 * width {
            (width, std::array::from_fn(|k| [0, k as u32]))
        } else if 3 * width == 4 * height {
            (width / 4, [[2, 1], [0, 1], [1, 0], [1, 2], [1, 1], [3, 1]])
        } else {
            return Err(Diagnostic::error(format!(
                "a picture of {width}x{height} is neither a panorama (2:1) nor a cube map"
            ))
            .with_help("lay the faces in a row (6:1), a column (1:6) or a cross (4:3), or give six files"));
        };
        Ok(unwrap(cells.map(|cell| Face { picture, corner: cell.map(|k| k * side), side })))
    }
}

fn unwrap(faces: [Face; 6]) -> Panorama {
    let height = (2 * faces[0].side).min(TALLEST);
    let width = 2 * height;
    let pixel = |index: u32| {
        let (right, ahead) = libm::sincosf((((index % width) as f32 + 0.5) / width as f32 - 0.5) * TAU);
        let (level, y) = libm::sincosf(((index / width) as f32 + 0.5) / height as f32 * PI);
        let towards = Vec3::new(right * level, y, ahead * level);
        let Vec3 { x, y, z } = towards / towards.abs().max_element();
        let axis = towards.abs().max_position();
        let face = 2 * axis + usize::from(towards[axis] < 0.0);
        faces[face].sample([[-z, -y], [z, -y], [x, z], [x, -z], [x, -y], [-x, -y]][face].into())
    };
    Panorama { width, height, pixels: (0..width * height).into_par_iter().map(pixel).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pixel of the cross holds the direction in which someone inside the cube sees it.
    #[test]
    fn a_cross_of_directions_unwraps_to_the_same_directions() {
        let seen = |index: u32| {
            let (column, row) = (index % 128, index / 128);
            let [right, down] = [column, row].map(|k| ((k % 32) as f32 + 0.5) / 16.0 - 1.0);
            let turn = glam::Quat::from_rotation_y((1.0 - (column / 32) as f32) * PI / 2.0)
                * glam::Quat::from_rotation_x((1.0 - (row / 32) as f32) * PI / 2.0);
            turn * Vec3::new(right, -down, -1.0).normalize()
        };
        let cross = Panorama { width: 128, height: 96, pixels: (0..128 * 96).map(seen).collect() };
        for (index, found) in Panorama::from_cube_sheet(&cross).unwrap().pixels.into_iter().enumerate() {
            let turn = glam::Quat::from_rotation_y(PI - ((index % 128) as f32 + 0.5) / 128.0 * TAU)
                * glam::Quat::from_rotation_x(PI / 2.0 - ((index / 128) as f32 + 0.5) / 64.0 * PI);
            assert!(found.distance(turn * Vec3::NEG_Z) < 0.03, "pixel {index}");
        }
    }
}
