//! Image-based lighting: what a ray sees when it meets nothing. Diffuse light comes from nine spherical harmonics, and
//! glossy light from copies of the panorama prefiltered with the GGX lobe, so either costs one look-up however rough
//! the surface.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use gambol_scene::{Background, Environment, Panorama, Sky, Wrap};
use glam::{Mat3A, Vec3};
use rayon::prelude::*;

use super::texture::neighbours;
use crate::wide::*;

/// A panorama is kept at this many evenly spaced roughnesses, the first being 0.
const BLURS: usize = 6;
/// The cosine of the sun disc's angular radius, 1.4 degrees: five times the real one, so that it shows in a small
/// picture.
const SUN_COSINE: f32 = 0.9997;
/// One less the cosine of the angle, 9 degrees, at which the glow around the sun has halved.
const GLOW_WIDTH: f32 = 0.012;
/// The glow's width times its peak, which is so a third of the sun's colour.
const GLOW_STRENGTH: f32 = 0.004;

pub enum Source {
    None,
    Sky(Sky),
    Panorama { blurs: Arc<PrefilteredPanorama>, intensity: f32, picture_from_world: Mat3A },
}

pub struct Surroundings {
    pub source: Source,
    pub ambient: Vec3,
    /// What a mirror sees where there is no sky or panorama.
    pub uniform: Vec3,
    /// Irradiance as a quadratic in the normal, with the terms of `quadratic_terms`.
    pub irradiance: [Vec3; 9],
    made_from: Option<Background>,
}

impl Default for Surroundings {
    fn default() -> Self {
        Self {
            source: Source::None,
            ambient: Vec3::ZERO,
            uniform: Vec3::ZERO,
            irradiance: [Vec3::ZERO; 9],
            made_from: None,
        }
    }
}

impl Surroundings {
    /// Follows a frame's environment, redoing only what has changed.
    pub fn update<S: Simd>(&mut self, simd: S, environment: &Environment) {
        self.ambient = environment.ambient.unwrap_or_default();
        self.uniform = match environment.background {
            Some(Background::Color(color)) => color.max(self.ambient),
            _ => self.ambient,
        };
        let source = match (&environment.background, &self.made_from) {
            (Some(Background::Sky(sky)), Some(Background::Sky(old))) if sky == old => return,
            (Some(Background::Sky(sky)), _) => Source::Sky(*sky),
            (Some(Background::Panorama { picture, intensity, turn }), old) => {
                let blurs = match (&self.source, old) {
                    (Source::Panorama { blurs, .. }, Some(Background::Panorama { picture: old, .. }))
                        if Arc::ptr_eq(old, picture) =>
                    {
                        blurs.clone()
                    }
                    _ => Arc::new(PrefilteredPanorama::new(picture)),
                };
                Source::Panorama { blurs, intensity: *intensity, picture_from_world: Mat3A::from_rotation_y(-turn) }
            }
            _ => Source::None,
        };
        self.source = source;
        self.made_from = environment.background.clone();
        self.irradiance = if self.is_uniform() { [Vec3::ZERO; 9] } else { project(simd, self) };
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self.source, Source::None)
    }

    /// The colour that a white matte surface with this normal takes.
    #[inline(always)]
    pub fn irradiance<S: Simd>(&self, normal: V3<S>) -> V3<S> {
        let mut sum = V3::splat(normal.x.token(), self.ambient + self.irradiance[0]);
        if !self.is_uniform() {
            for (term, &color) in quadratic_terms(normal).into_iter().zip(&self.irradiance).skip(1) {
                sum = sum + V3::grey(term) * color;
            }
        }
        sum.max(V3::zero(normal.x.token()))
    }

    /// The light from a unit direction, as a surface of this roughness mirrors it.
    #[inline(always)]
    pub fn radiance<S: Simd>(&self, direction: V3<S>, roughness: F<S>) -> V3<S> {
        match &self.source {
            Source::None => V3::splat(roughness.token(), self.uniform),
            Source::Sky(sky) => sky_radiance(sky, direction, roughness),
            Source::Panorama { blurs, intensity, picture_from_world } => {
                sample_blurs(roughness.token(), blurs, direction.rotated(picture_from_world), roughness) * *intensity
            }
        }
    }

    /// What the eye sees: the sharp radiance, with the sun's disc, which surfaces get from its light instead.
    #[inline(always)]
    pub fn seen<S: Simd>(&self, direction: V3<S>) -> V3<S> {
        let radiance = self.radiance(direction, F::splat(direction.x.token(), 0.0));
        let Source::Sky(sky) = &self.source else { return radiance };
        let disc = smooth((direction.along(sky.sun_direction) - SUN_COSINE) * 8000.0) * smooth(direction.y * 300.0);
        radiance + V3::grey(disc * 4.0) * sky.sun_color
    }
}

#[inline(always)]
fn sky_radiance<S: Simd>(sky: &Sky, direction: V3<S>, roughness: F<S>) -> V3<S> {
    let simd = roughness.token();
    let blur = roughness * roughness;
    let rise = direction.y.max(0.0) + 0.3 * blur;
    let air = V3::splat(simd, sky.horizon).mix(V3::splat(simd, sky.zenith), saturate(1.3 * rise / (rise + 0.3)));
    // The glow spreads and dims together, so that a rough surface gets about as much of it.
    let width = GLOW_WIDTH + blur;
    let glow = GLOW_STRENGTH / (1.0 + width - direction.along(sky.sun_direction));
    let below = smooth((blur - direction.y) / (0.12 + 2.0 * blur));
    (air + V3::grey(glow) * sky.sun_color).mix(V3::splat(simd, sky.ground), below)
}

/// The real spherical harmonics up to degree 2, without their constant factors.
#[inline(always)]
fn quadratic_terms<S: Simd>(V3 { x, y, z }: V3<S>) -> [F<S>; 9] {
    [F::splat(x.token(), 1.0), x, y, z, x * y, y * z, x * z, 3.0 * z * z - 1.0, x * x - y * y]
}

/// Ramamoorthi and Hanrahan's irradiance, by summing over a Fibonacci spiral of directions.
#[simd]
fn project<S: Simd>(simd: S, surroundings: &Surroundings) -> [Vec3; 9] {
    const COUNT: usize = 1024;
    // Each harmonic's squared factor times 4π, times the cosine lobe's share in its degree.
    const WEIGHTS: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 3.75, 0.3125, 0.9375];
    // A panorama's sun may be one pixel, so it is read a little blurred.
    let roughness = F::splat(simd, if matches!(surroundings.source, Source::Sky(_)) { 0.0 } else { 0.4 });
    let mut sums = [Vec3::ZERO; 9];
    for first in (0..COUNT).step_by(LANES) {
        let k = float(lane_numbers(simd) + first as i32);
        let y = 1.0 - (k + 0.5) * (2.0 / COUNT as f32);
        let turns = k * 0.381_966;
        let radius = (1.0 - y * y).sqrt();
        let direction = V3::new(radius * sin_turns(turns), y, radius * sin_turns(turns + 0.25));
        let radiance = surroundings.radiance(direction, roughness);
        for (sum, term) in sums.iter_mut().zip(quadratic_terms(direction)) {
            let share = radiance * term;
            for lane in 0..LANES {
                *sum += share.lane(lane);
            }
        }
    }
    std::array::from_fn(|k| sums[k] * WEIGHTS[k] / COUNT as f32)
}

/// A panorama and its blurred copies in one array.
pub struct PrefilteredPanorama {
    pub pixels: Vec<Vec3>,
    pub starts: Ints,
    pub widths: Ints,
    pub heights: Ints,
}

impl PrefilteredPanorama {
    fn new(picture: &Panorama) -> Self {
        let mut blurs =
            Self { pixels: Vec::new(), starts: Ints::default(), widths: Ints::default(), heights: Ints::default() };
        let mut small = picture.clone();
        for (level, width) in [picture.width, 256, 96, 48, 32, 32].into_iter().enumerate() {
            if level > 0 {
                small = shrunk(&small, width.min(small.width));
            }
            let roughness = level as f32 / (BLURS - 1) as f32;
            blurs.starts.0[level] = blurs.pixels.len() as i32;
            blurs.widths.0[level] = small.width as i32;
            blurs.heights.0[level] = small.height as i32;
            blurs.pixels.extend(if level == 0 { small.pixels.clone() } else { blurred(&small, roughness) });
        }
        blurs
    }
}

/// Each pixel is the mean of those that it covers.
fn shrunk(picture: &Panorama, width: u32) -> Panorama {
    let height = (width / 2).clamp(1, picture.height);
    let mut sums = vec![glam::Vec4::ZERO; (width * height) as usize];
    for (index, pixel) in (0..).zip(&picture.pixels) {
        let x = index % picture.width * width / picture.width;
        let y = index / picture.width * height / picture.height;
        sums[(y * width + x) as usize] += pixel.extend(1.0);
    }
    Panorama { width, height, pixels: sums.iter().map(|sum| sum.truncate() / sum.w).collect() }
}

/// Convolves with the GGX lobe for an eye along the normal, out to where it has nearly vanished.
fn blurred(picture: &Panorama, roughness: f32) -> Vec<Vec3> {
    let width = picture.width as usize;
    let height = picture.height as usize;
    let alpha = roughness * roughness;
    let polar = |row: usize| libm::sincosf(PI * (row as f32 + 0.5) / height as f32);
    let least_cosine = libm::cosf((5.0 * alpha).min(PI / 2.0));
    let rows = (0..height).into_par_iter().flat_map_iter(|row| {
        // The lobe is the same all along a row.
        let mut taps = Vec::new();
        for (other, shift) in (0..height).flat_map(|other| (0..width).map(move |shift| (other, shift))) {
            let (sin_a, cos_a) = polar(row);
            let (sin_b, cos_b) = polar(other);
            if sin_a * sin_b + cos_a * cos_b > least_cosine {
                let cosine = sin_a * sin_b * libm::cosf(TAU * shift as f32 / width as f32) + cos_a * cos_b;
                let spread = 0.5 * (1.0 + cosine) * (alpha * alpha - 1.0) + 1.0;
                taps.extend(
                    (cosine > least_cosine).then(|| (other * width, shift, cosine * sin_b / (spread * spread))),
                );
            }
        }
        let total: f32 = taps.iter().map(|tap| tap.2).sum();
        (0..width).map(move |x| {
            taps.iter()
                .map(|&(start, shift, weight)| picture.pixels[start + (x + shift) % width] * weight)
                .sum::<Vec3>()
                / total
        })
    });
    rows.collect()
}

#[simd]
fn sample_blurs<S: Simd>(simd: S, blurs: &PrefilteredPanorama, direction: V3<S>, roughness: F<S>) -> V3<S> {
    let u = saturate(0.5 + atan2_turns(direction.x, -direction.z));
    let v = saturate(2.0 * atan2_turns((direction.x * direction.x + direction.z * direction.z).sqrt(), direction.y));
    let level = saturate(roughness) * (BLURS - 1) as f32;
    let rougher_share = level - level.floor();
    let mut sum = V3::zero(simd);
    for (level, share) in [(int(level), 1.0 - rougher_share), ((int(level) + 1).min(BLURS as i32 - 1), rougher_share)] {
        if share.simd_gt(0.0).any_true() {
            let width = pick(&blurs.widths, level);
            let (left, right, across) = neighbours(u, width, Wrap::Repeat);
            let (top, bottom, down) = neighbours(v, pick(&blurs.heights, level), Wrap::Clamp);
            for (row, row_share) in [(top, 1.0 - down), (bottom, down)] {
                let row = pick(&blurs.starts, level) + row * width;
                let color = V3::gather(&blurs.pixels, row + left).mix(V3::gather(&blurs.pixels, row + right), across);
                sum = sum + color * (share * row_share);
            }
        }
    }
    sum
}
