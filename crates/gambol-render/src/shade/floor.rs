//! What a ray sees when it meets no mesh: the staged floor, then the backdrop or the surroundings.
//!
//! The floor is a shadow catcher. It is intersected as a plane and its squares are box-filtered, so it has no edge and
//! does not alias.

use gambol_scene::color::luminance;
use gambol_scene::{Aabb, Background};
use glam::{Vec3, Vec4};

use super::pattern::square_wave;
use super::surface::Surface;
use super::{Shader, ShadingContext};
use crate::raster::Rays;
use crate::wide::*;
use crate::{Backdrop, Floor};

/// The most that shadows darken the floor.
const DARKEST: f32 = 0.62;
/// The most pixels over which the sharpest shadow is spread, where the floor is seen and lit at a slant.
const BLUR: f32 = 24.0;
/// Below this much light on the floor, as a share of white, shadows fade with the light.
const FAINT_LIGHT: f32 = 0.25;

impl ShadingContext<'_> {
    /// The premultiplied colour behind everything, if it is the same in all directions.
    pub fn plain_backdrop(&self) -> Option<Vec4> {
        let frame = self.world.frame;
        match (frame.backdrop, &frame.environment.background) {
            (Some(Backdrop::Transparent), _) => Some(Vec4::ZERO),
            (Some(Backdrop::Color(color)), _) | (None, &Some(Background::Color(color))) => Some(color.extend(1.0)),
            (None, None) => Some(Vec4::W),
            (None, Some(_)) => None,
        }
    }
}

/// The premultiplied colour and the opacity behind the picture, along the wanted rays.
#[simd]
pub fn behind<S: Simd>(simd: S, shader: &mut Shader, rays: &Rays<S>, wanted: Mask<S>) -> (V3<S>, F<S>) {
    let context = shader.context;
    let (color, opacity) = match context.plain_backdrop() {
        Some(color) => (V3::splat(simd, color.truncate()), color.w),
        None => {
            let direction = rays.direction.normalized();
            let mut color = context.surroundings.seen(direction);
            if let Some(fog) = &context.world.frame.environment.fog {
                // The sky is hazed only near the horizon, where far things fade into it.
                color = color.mix(V3::splat(simd, fog.color), 1.0 - smooth(direction.y * 4.0));
            }
            (color, 1.0)
        }
    };
    match &context.world.frame.floor {
        Some(floor) => over_floor(simd, shader, floor, rays, wanted, (color, opacity)),
        None => (color, F::splat(simd, opacity)),
    }
}

/// Lays the floor and its shadows over a colour of this opacity.
#[simd]
pub fn over_floor<S: Simd>(
    simd: S,
    shader: &mut Shader,
    floor: &Floor,
    rays: &Rays<S>,
    wanted: Mask<S>,
    (backdrop, opacity): (V3<S>, f32),
) -> (V3<S>, F<S>) {
    let lens = &shader.context.lens;
    let direction = rays.direction;
    let per_rise = 1.0 / direction.y.min(-1e-20);
    let along_ray = (floor.center.y - rays.origin.y) * per_rise;
    let position = rays.origin + direction * along_ray;
    let away = (position - floor.center) * (1.0 / floor.radius);
    let meets = wanted & direction.y.simd_lt(0.0) & (along_ray.simd_gt(0.0) | Mask::splat(simd, !lens.is_perspective));
    let shown = keep(meets, 1.0 - smooth(away.dot(away).min(1.0).sqrt()));
    if !shown.simd_gt(0.0).any_true() {
        return (backdrop, F::splat(simd, opacity));
    }
    let spread = if lens.is_perspective { along_ray } else { F::splat(simd, 1.0) };
    let pixel = spread * lens.pixel();
    let Aabb { min, max } = shader.context.shadowed;
    let beyond = (position - max).max(-(position - min));
    let may_be_shadowed = shown.simd_gt(0.0) & beyond.x.max(beyond.z).simd_lt(pixel * BLUR);
    let mut darkness = F::splat(simd, 0.0);
    if may_be_shadowed.any_true() {
        let surface = Surface::level(position, -direction.normalized(), pixel);
        darkness =
            keep(may_be_shadowed, shadow(simd, shader, &surface, may_be_shadowed) * saturate(shown * 4.0) * DARKEST);
    }
    if opacity == 0.0 {
        return (backdrop, darkness);
    }

    let mut extent = V3::zero(simd);
    for axis in [lens.world_from_clip.x_axis, lens.world_from_clip.y_axis] {
        let step = (-(direction * (per_rise * axis.y)) + Vec3::from(axis)) * (spread * (1.0 / floor.cell));
        extent = extent.max(step.max(-step));
    }
    let cells = position * (1.0 / floor.cell);
    let odd = saturate(0.5 - 0.5 * square_wave(cells.x, extent.x) * square_wave(cells.z, extent.z));
    let color = V3::splat(simd, floor.colors[0]).mix(V3::splat(simd, floor.colors[1]), odd);
    (backdrop.mix(color, shown) * (1.0 - darkness), F::splat(simd, opacity))
}

/// Of the light from the lamps that cast shadows, the share that is blocked.
#[inline(always)]
fn shadow<S: Simd>(simd: S, shader: &mut Shader, surface: &Surface<S>, wanted: Mask<S>) -> F<S> {
    let mut offered = F::splat(simd, 1e-12);
    let mut blocked = F::splat(simd, 0.0);
    for (index, lamp) in (0..).zip(shader.context.lamps).filter(|(_, lamp)| lamp.casts_shadows) {
        let Some(arrival) = lamp.arrive(surface.position) else { continue };
        let light = arrival.to_light.y.max(0.0) * arrival.strength * luminance(lamp.color);
        let visible = shader.visibility(simd, (index, lamp), (surface, &arrival), wanted & light.simd_gt(0.0), false);
        offered += light;
        blocked += light * (1.0 - visible);
    }
    // Where little light is offered, its shadow is faint too.
    saturate(blocked / offered.max(FAINT_LIGHT))
}
