//! Solid textures: a box-filtered checker, and marble and wood from octaves of value noise. They are functions of
//! position, so they need no texture coordinates.

use std::f32::consts::TAU;

use gambol_scene::{Pattern, PatternKind};

use crate::wide::*;

/// The share of the pattern's second colour. Detail finer than a pixel, whose sides are `steps`, is filtered out.
#[simd]
pub fn share<S: Simd>(simd: S, pattern: &Pattern, point: V3<S>, steps: &[V3<S>; 2]) -> F<S> {
    let m = &pattern.pattern_from_space;
    let p = point.transformed(m);
    let (across, down) = (steps[0].rotated(&m.matrix3), steps[1].rotated(&m.matrix3));
    let extent = across.max(-across).max(down.max(-down));
    let reach = extent.x.max(extent.y).max(extent.z);
    let (distance, octaves, frequency, amplitude) = match pattern.kind {
        PatternKind::Checker => {
            // A face that lies on a boundary between cubes must not flicker between them.
            let p = p + glam::Vec3::splat(2e-3);
            return 0.5 - 0.5 * square_wave(p.x, extent.x) * square_wave(p.y, extent.y) * square_wave(p.z, extent.z);
        }
        PatternKind::Noise { octaves } => return saturate(0.5 + 0.5 * turbulence(simd, p, octaves, reach)),
        PatternKind::Marble { octaves, frequency, amplitude } => (p.x, octaves, frequency, amplitude),
        PatternKind::Wood { octaves, frequency, amplitude } => {
            ((p.x * p.x + p.y * p.y).sqrt(), octaves, frequency, amplitude)
        }
    };
    let phase = distance * frequency + turbulence(simd, p, octaves, reach) * amplitude;
    0.5 + 0.5 * sin_turns(phase * (1.0 / TAU)) * (1.0 - smooth(reach * (2.0 * frequency.abs() / TAU)))
}

/// 1 on even unit steps and -1 on odd ones, averaged over a width.
#[inline(always)]
pub fn square_wave<S: Simd>(x: F<S>, width: F<S>) -> F<S> {
    let width = width.max_precise(2e-3);
    (triangle_wave(x + 0.5 * width) - triangle_wave(x - 0.5 * width)) / width
}

/// The integral of [`square_wave`].
#[inline(always)]
fn triangle_wave<S: Simd>(x: F<S>) -> F<S> {
    1.0 - (x - 2.0 * (0.5 * x).floor() - 1.0).abs()
}

/// Octaves of signed noise, each twice as fine and half as strong.
#[simd]
fn turbulence<S: Simd>(simd: S, point: V3<S>, octaves: u32, reach: F<S>) -> F<S> {
    let mut sum = F::splat(simd, 0.0);
    for octave in 0..octaves.min(12) {
        let scale = (1 << octave) as f32;
        let p = point * scale;
        let layer = int(p.z.floor()) + 1000 * octave as i32;
        let value = mix(noise(p.x, p.y, layer), noise(p.x, p.y, layer + 1), smooth(p.z - p.z.floor()));
        sum += (2.0 * value - 1.0) * (1.0 - smooth(reach * scale)) * (1.0 / scale);
    }
    sum
}
