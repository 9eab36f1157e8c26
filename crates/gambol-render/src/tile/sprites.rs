//! Particles: projected, sorted far to near and listed by tile once a frame, then blended over each tile's pixels.
//!
//! They are soft particles: each fades as it nears the surface behind it, so that no hard line shows where they cross.

use std::ops::Range;

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::raster::{Lens, TILE};
use crate::shade::ShadingContext;
use crate::wide::*;
use crate::{Sprite, SpriteBlend, SpriteShape};

/// A smaller sprite could fall between pixels, so it is drawn this wide and fainter.
const LEAST_RADIUS: f32 = 1.2;
/// The share of its opacity that a streak has lost at the end of its tail.
const TAIL_FADE: f32 = 0.85;

/// A sprite on the picture. Positions are pixels from the picture's top left.
#[derive(Clone, Copy)]
struct Splat {
    center: Vec2,
    tail: Vec2,
    radius: f32,
    distance: f32,
    /// One over the distance across which it fades into a surface.
    per_fade: f32,
    color: Vec3,
    opacity: f32,
    spin: f32,
    shape: SpriteShape,
    blend: SpriteBlend,
}

#[derive(Default)]
pub struct Splats {
    sorted: Vec<Splat>,
    by_tile: Vec<Vec<u32>>,
    /// The direction to the strongest directional light: right, down and away.
    to_light: Vec3,
}

impl Splat {
    fn new(sprite: &Sprite, context: &ShadingContext, size: Vec2) -> Option<Self> {
        let lens = &context.lens;
        let project = |point: Vec3| {
            let clip = lens.clip_from_world.transform_point3(point);
            let scale = if lens.is_perspective { 1.0 / clip.z } else { 1.0 };
            (clip.z > lens.near && clip.z < lens.far).then(|| (clip.xy() * scale + size / 2.0, clip.z, scale))
        };
        let (center, distance, scale) = project(sprite.position)?;
        let tail = project(sprite.position + sprite.tail).map_or(Vec2::ZERO, |(end, ..)| end - center);
        let radius = sprite.radius * scale / lens.pixel();
        let thinned = (radius / LEAST_RADIUS).min(1.0);
        let mut opacity = sprite.color.w.min(1.0) * thinned * if tail.length() > 1.0 { 1.0 } else { thinned };
        if lens.is_perspective {
            // One that the eye passes through fades out, and does not blink.
            opacity *= (distance / sprite.radius * 0.5).min(1.0);
        }
        let mut color = sprite.color.truncate();
        if let Some(fog) = &context.world.frame.environment.fog {
            let clear = libm::expf(-fog.density * (distance - fog.start).max(0.0));
            color = if sprite.blend == SpriteBlend::Add { color * clear } else { fog.color.lerp(color, clear) };
        }
        let Sprite { spin, shape, blend, .. } = *sprite;
        let radius = radius.max(LEAST_RADIUS);
        let splat =
            Self { center, tail, radius, distance, per_fade: 1.0 / sprite.radius, color, opacity, spin, shape, blend };
        let (low, high) = splat.bounds();
        (opacity > 1e-4 && color.is_finite() && high.cmpgt(Vec2::ZERO).all() && low.cmplt(size).all()).then_some(splat)
    }

    fn bounds(&self) -> (Vec2, Vec2) {
        (self.center + self.tail.min(Vec2::ZERO) - self.radius, self.center + self.tail.max(Vec2::ZERO) + self.radius)
    }

    /// The cells that it may touch, of a grid with this origin, cell size and extent.
    fn cells(&self, origin: Vec2, cell: Vec2, count: IVec2) -> [Range<usize>; 2] {
        let (low, high) = self.bounds();
        let first = ((low - origin) / cell).as_ivec2().max(IVec2::ZERO);
        let end = ((high - origin) / cell + 1.0).as_ivec2().clamp(IVec2::ZERO, count);
        [0, 1].map(|axis| first[axis] as usize..end[axis] as usize)
    }
}

impl Splats {
    pub fn prepare(&mut self, context: &ShadingContext, size: Vec2, tiles: IVec2) {
        let sprites = &context.world.frame.sprites;
        self.sorted.clear();
        self.by_tile.iter_mut().for_each(Vec::clear);
        self.by_tile.resize(tiles.element_product() as usize, Vec::new());
        if sprites.is_empty() {
            return;
        }
        self.sorted.par_extend(sprites.par_iter().filter_map(|sprite| Splat::new(sprite, context, size)));
        self.sorted.par_sort_by(|a, b| b.distance.total_cmp(&a.distance));
        for (index, splat) in (0..).zip(&self.sorted) {
            let [columns, rows] = splat.cells(Vec2::ZERO, Vec2::splat(TILE as f32), tiles);
            for row in rows {
                columns.clone().for_each(|column| self.by_tile[row * tiles.x as usize + column].push(index));
            }
        }
        let suns = context.lamps.iter().filter(|lamp| lamp.position.is_none());
        let sun = suns.max_by(|a, b| a.color.element_sum().total_cmp(&b.color.element_sum()));
        let to_light = sun.map_or(Vec3::Y, |sun| -sun.direction);
        let m = &context.lens.world_from_clip;
        self.to_light =
            Vec3::from_array([m.x_axis, m.y_axis, m.z_axis].map(|axis| axis.normalize().dot(to_light.into())));
    }

    pub fn touch(&self, tile: usize) -> bool {
        !self.by_tile[tile].is_empty()
    }
}

/// A tile's pixels while sprites are blended in.
pub struct Canvas<'c> {
    /// Premultiplied red, green, blue and opacity.
    pub rows: &'c mut [[Plane; 4]; TILE],
    /// The distance to what is opaque.
    pub distances: &'c [Plane; TILE],
    /// As in [`TransparencyBuffer::rows`](super::transparency::TransparencyBuffer::rows), and blended into `rows` already.
    pub transparency: &'c [[Plane; 7]],
    /// The picture's pixel at the tile's top left.
    pub origin: Vec2,
}

#[simd]
pub fn draw<S: Simd>(simd: S, splats: &Splats, tile: usize, lens: &Lens, canvas: Canvas) {
    for splat in splats.by_tile[tile].iter().map(|&index| &splats.sorted[index as usize]) {
        let [packets, rows] = splat.cells(canvas.origin, Vec2::new(LANES as f32, 1.0), IVec2::new(4, TILE as i32));
        let from_center = canvas.origin + 0.5 - splat.center;
        let per_radius = 1.0 / splat.radius;
        let along = splat.tail / splat.tail.length_squared().max(1e-6);
        let spin = if splat.shape == SpriteShape::Soft { Vec2::X } else { Vec2::from_angle(splat.spin) };
        for row in rows {
            for packet in packets.clone() {
                let x = float(lane_numbers(simd)) + (from_center.x + (packet * LANES) as f32);
                let y = from_center.y + row as f32;
                let behind_head = saturate(x * along.x + y * along.y);
                let x = (x - behind_head * splat.tail.x) * per_radius;
                let y = (y - behind_head * splat.tail.y) * per_radius;
                let inside = (1.0 - (x * x + y * y)).max(0.0);
                let clearance = saturate((canvas.distances[row][packet].load(simd) - splat.distance) * splat.per_fade);
                if !(inside * clearance).simd_gt(0.0).any_true() {
                    continue;
                }
                let (density, brightness) = match splat.shape {
                    SpriteShape::Soft => (inside * inside, F::splat(simd, 1.0)),
                    SpriteShape::Puff(seed) => puff(x, y, inside, (seed, spin), splats.to_light),
                };
                let opacity = density * clearance * (1.0 - TAIL_FADE * behind_head) * splat.opacity;
                let covers = if splat.blend == SpriteBlend::Over { opacity } else { F::splat(simd, 0.0) };
                let brightness = if splat.blend == SpriteBlend::Over { brightness * opacity } else { opacity };
                let mut added = V3::grey(brightness) * splat.color;
                let mut kept = V3::zero(simd);
                if let Some(transparency) = canvas.transparency.get(row) {
                    // Behind the transparent layers, a sprite is dimmed by them and covers only what lies beyond.
                    let is_behind = transparency[6][packet].load(simd).simd_gt(lens.depth(splat.distance));
                    added = added.unless(is_behind, added * V3::load(simd, &transparency[3..], packet));
                    kept = kept.unless(is_behind, V3::load(simd, transparency, packet));
                }
                let pixels = &mut canvas.rows[row];
                (V3::load(simd, pixels, packet).mix(kept, covers) + added).store(pixels, packet);
                let old = pixels[3][packet].load(simd);
                let glow = added.x.max(added.y).max(added.z);
                pixels[3][packet] = Floats::of(old + (1.0 - old) * saturate(covers.max(glow)));
            }
        }
    }
}

/// The density and shading of a ball of billows, at a point of its unit disc.
#[inline(always)]
fn puff<S: Simd>(x: F<S>, y: F<S>, inside: F<S>, (seed, spin): (u16, Vec2), to_light: Vec3) -> (F<S>, F<S>) {
    let u = x * spin.x - y * spin.y;
    let v = x * spin.y + y * spin.x;
    let layer = I::splat(x.token(), 3 * i32::from(seed));
    let billow = 0.55 * noise(u * 1.9, v * 1.9, layer)
        + 0.3 * noise(u * 4.3, v * 4.3, layer + 1)
        + 0.15 * noise(u * 9.1, v * 9.1, layer + 2);
    let density = smooth(inside * (0.35 + 1.1 * billow) - 0.35 * (1.0 - billow));
    let lit = 0.5 + 0.5 * (x * to_light.x + y * to_light.y - inside * (0.5 * to_light.z));
    (density, 0.5 + 0.5 * lit + 0.3 * (billow - 0.5))
}
