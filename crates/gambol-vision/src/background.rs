//! Measures how the camera moves, by following patches of the background (Lucas and Kanade, 1981).
//!
//! A slight turn of the camera shifts the whole picture, which is easily undone. Whatever is left is parallax or zoom.

use gambol_scene::Image;
use glam::{Mat2, Vec2};

use crate::crop;
use crate::landmarks::Sighting;

/// Pixels along the longer side of the thumbnail in which patches are followed, and along a patch.
const THUMBNAIL: usize = 192;
const PATCH: usize = 12;
/// Mean squared gradient, along its weaker direction, that a patch needs to be followed. Black to white is 1. Faint
/// patches are noisier, so they only make up the number.
const TEXTURE: f32 = 4e-5;
const FAINT_TEXTURE: f32 = 4e-6;
const ENOUGH_PATCHES: usize = 40;
/// With fewer patches, shadows and bystanders could outvote the background.
const LEAST_PATCHES: usize = 8;
/// A mean squared difference of grey that is only the video's compression.
const BANDING: f32 = 3e-6;
/// Thumbnail pixels of movement that are only noise, and after which the patches are chosen anew.
const NOISE: f32 = 0.08;
const FAR: f32 = 2.0;
/// Seconds after which they are chosen anew anyway, since people cover them.
const KEY_INTERVAL: f64 = 1.0;

struct Thumbnail {
    width: usize,
    height: usize,
    /// The picture's pixels in one of its own.
    scale: usize,
    grey: Vec<f32>,
}

impl Thumbnail {
    fn of(picture: &Image) -> Self {
        let scale = (picture.width.max(picture.height) as usize).div_ceil(THUMBNAIL);
        let (width, height) = (picture.width as usize / scale, picture.height as usize / scale);
        let mut grey = vec![0.0; width * height];
        let rows = picture.pixels.chunks_exact(picture.width as usize).take(height * scale);
        for (y, row) in rows.enumerate() {
            for (sum, cell) in grey[y / scale * width..][..width].iter_mut().zip(row.chunks_exact(scale)) {
                // Green is most of luminance.
                *sum += cell.iter().map(|pixel| u32::from(pixel[1])).sum::<u32>() as f32 / (255 * scale * scale) as f32;
            }
        }
        Self { width, height, scale, grey }
    }

    fn at(&self, point: Vec2) -> f32 {
        let point = point.max(Vec2::ZERO).min(Vec2::new(self.width as f32, self.height as f32) - 1.001);
        let corner = point.y as usize * self.width + point.x as usize;
        let part = point - point.as_uvec2().as_vec2();
        let along = |left: usize| self.grey[left] + part.x * (self.grey[left + 1] - self.grey[left]);
        along(corner) + part.y * (along(corner + self.width) - along(corner))
    }
}

struct Patch {
    /// Each pixel's place, its grey, and its gradient less the patch's mean, so that exposure has no say.
    pixels: Vec<(Vec2, f32, Vec2)>,
    structure: Mat2,
    texture: f32,
    /// None if it is not followed.
    moved: Option<Vec2>,
}

impl Patch {
    fn new(thumbnail: &Thumbnail, corner: Vec2) -> Self {
        let pixel = |k: usize| {
            let at = corner + Vec2::new((k % PATCH) as f32, (k / PATCH) as f32);
            let slope = |step: Vec2| (thumbnail.at(at + step) - thumbnail.at(at - step)) / 2.0;
            (at, thumbnail.at(at), Vec2::new(slope(Vec2::X), slope(Vec2::Y)))
        };
        let mut pixels: Vec<_> = (0..PATCH * PATCH).map(pixel).collect();
        let mean = pixels.iter().map(|pixel| pixel.2).sum::<Vec2>() / pixels.len() as f32;
        pixels.iter_mut().for_each(|pixel| pixel.2 -= mean);
        let structure: Mat2 = pixels.iter().map(|&(.., slope)| Mat2::from_cols(slope * slope.x, slope * slope.y)).sum();
        // The determinant over the trace is within a factor of two of the lesser eigenvalue.
        let trace = (structure.x_axis.x + structure.y_axis.y).max(f32::EPSILON);
        let texture = structure.determinant() / trace / pixels.len() as f32;
        Self { pixels, structure, texture, moved: None }
    }

    fn follow(&mut self, thumbnail: &Thumbnail) {
        let Some(moved) = &mut self.moved else { return };
        let inverse = self.structure.inverse();
        for _ in 0..6 {
            let mismatch = self.pixels.iter().map(|&(at, grey, slope)| slope * (grey - thumbnail.at(at + *moved)));
            let step = (inverse * mismatch.sum::<Vec2>()).clamp_length_max(FAR);
            *moved += step;
            if step.length() < NOISE / 4.0 {
                break;
            }
        }
    }

    /// The variance of its difference from a later picture, if it has moved so far.
    fn mismatch(&self, thumbnail: &Thumbnail, moved: Vec2) -> f32 {
        let differences = self.pixels.iter().map(|&(at, grey, _)| grey - thumbnail.at(at + moved));
        let moments = differences.map(|it| Vec2::new(it, it * it)).sum::<Vec2>() / self.pixels.len() as f32;
        moments.y - moments.x * moments.x
    }
}

#[derive(Default)]
pub struct Background {
    patches: Vec<Patch>,
    /// When the patches were chosen, and the picture's shift then.
    key: Option<(f64, Vec2)>,
    /// The greatest shift so far, and all the movement that no shift explains, as shares of the picture's longer side.
    pub greatest_shift: f32,
    pub parallax: f32,
}

impl Background {
    /// Pixels by which a frame has shifted since the first one.
    pub fn shift(&mut self, picture: &Image, time: f64, person: Option<&Sighting>) -> Vec2 {
        let thumbnail = Thumbnail::of(picture);
        if thumbnail.width.min(thumbnail.height) < PATCH + 2 {
            return Vec2::ZERO;
        }
        let scale = thumbnail.scale as f32;
        let is_clear = |corner: Vec2| {
            let center = (corner + PATCH as f32 / 2.0) * scale;
            let reach = |seen: &Sighting| 0.1 * seen.crop.side() + PATCH as f32 * scale / 2.0;
            person.is_none_or(|seen| seen.points.iter().all(|point| point.pixel.distance(center) > reach(seen)))
        };
        self.patches.retain(|patch| is_clear(patch.pixels[0].0));
        self.patches.iter_mut().for_each(|patch| patch.follow(&thumbnail));
        let (moved, scatter) = self.movement();
        let is_far = moved.length().max(scatter) > FAR;
        let (moved, scatter) = if self.is_outvoted(&thumbnail, moved) { (Vec2::ZERO, 0.0) } else { (moved, scatter) };
        let (since, before) = self.key.unwrap_or((f64::NEG_INFINITY, Vec2::ZERO));
        let shift = before + moved * scale;
        let length = crop::size_of(picture).max_element();
        self.greatest_shift = self.greatest_shift.max(shift.length() / length);
        if time - since >= KEY_INTERVAL || is_far {
            self.parallax += scatter * scale / length;
            self.key = Some((time, shift));
            let corners = |length: usize| (1..length - PATCH).step_by(PATCH).map(|at| at as f32);
            let grid = corners(thumbnail.height).flat_map(|y| corners(thumbnail.width).map(move |x| Vec2::new(x, y)));
            self.patches = grid.filter(|&it| is_clear(it)).map(|it| Patch::new(&thumbnail, it)).collect();
            self.patches.sort_by(|a, b| b.texture.total_cmp(&a.texture));
            for (rank, patch) in self.patches.iter_mut().enumerate() {
                let least = if rank < ENOUGH_PATCHES { FAINT_TEXTURE } else { TEXTURE };
                patch.moved = (patch.texture > least).then_some(Vec2::ZERO);
            }
        }
        shift
    }

    /// The patches' median movement, and their median distance from it.
    fn movement(&self) -> (Vec2, f32) {
        let moves: Vec<Vec2> = self.patches.iter().filter_map(|patch| patch.moved).collect();
        let median = |of: &dyn Fn(Vec2) -> f32| crate::median(moves.iter().map(|&it| of(it).into())) as f32;
        // If even a third of the patches are where they were, so is the camera.
        let still = moves.iter().filter(|it| it.length() < NOISE).count();
        if moves.len() < LEAST_PATCHES || 3 * still >= moves.len() {
            return (Vec2::ZERO, 0.0);
        }
        let moved = Vec2::new(median(&|it| it.x), median(&|it| it.y));
        (moved, (median(&|it| it.distance(moved)) - 2.0 * NOISE).max(0.0))
    }

    /// Whether more patches have plainly stayed than have plainly moved so far. In a bare room most corners may be a
    /// passer-by's, but mere edges, which cannot be followed, can still tell the two apart.
    fn is_outvoted(&self, thumbnail: &Thumbnail, moved: Vec2) -> bool {
        let vote = |patch: &Patch| {
            let [stayed, went] = [Vec2::ZERO, moved].map(|by| patch.mismatch(thumbnail, by));
            i32::from(went > 2.0 * stayed + BANDING) - i32::from(stayed > 2.0 * went + BANDING)
        };
        moved != Vec2::ZERO && self.patches.iter().map(vote).sum::<i32>() > 0
    }
}
