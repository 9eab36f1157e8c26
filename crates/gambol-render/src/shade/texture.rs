//! Texture filtering: trilinear, unless the texture asks for nearest texels or for no mipmaps. That is what
//! glTF's samplers describe, and it costs eight texels whatever the slant.

use gambol_scene::{MinFilter, Mipmaps, Wrap};

use crate::prepare::Map;
use crate::prepare::mipmap::Mipmap;
use crate::wide::*;

/// Texture coordinates, and their change over one pixel across and one down.
#[derive(Clone, Copy)]
pub struct Footprint<S: Simd> {
    pub at: [F<S>; 2],
    pub across: [F<S>; 2],
    pub down: [F<S>; 2],
}

/// The colour, in linear light, and the opacity.
#[simd]
pub fn sample<S: Simd>(simd: S, map: &Map, uv: &Footprint<S>) -> (V3<S>, F<S>) {
    let mipmap = map.mipmap();
    let m = &map.texture.image_from_uv;
    let (u, v) = turn(&m.matrix2, uv.at);
    let at = [fold(u + m.translation.x, map.texture.wrap[0]), fold(v + m.translation.y, map.texture.wrap[1])];
    let in_texels = glam::Mat2::from_diagonal(glam::Vec2::new(mipmap.width as f32, mipmap.height as f32)) * m.matrix2;
    let (ax, ay) = turn(&in_texels, uv.across);
    let (dx, dy) = turn(&in_texels, uv.down);
    let longest_squared = (ax * ax + ay * ay).max(dx * dx + dy * dy).max_precise(1.0);
    let MinFilter { nearest_texel, mipmaps } = map.texture.min_filter;
    let detail = 0.5 * log2(longest_squared);
    let level = match mipmaps {
        Mipmaps::Off => F::splat(simd, 0.0),
        Mipmaps::Nearest => (detail + 0.5).floor(),
        Mipmaps::Linear => detail,
    };
    let level = level.min(mipmap.last_level as f32);
    let finer = int(level);
    let coarser_share = level - level.floor();

    let mut sum = [F::splat(simd, 0.0); 4];
    // A smooth minifier takes over only once a pixel spans two texels, so pixel art stays crisp at about its own size.
    let is_enlarged = if nearest_texel { longest_squared.simd_le(1.0) } else { int(detail).simd_eq(0) };
    let snaps =
        (is_enlarged & Mask::splat(simd, map.texture.nearest)) | (!is_enlarged & Mask::splat(simd, nearest_texel));
    add_level(&mut sum, map, mipmap, at, finer, snaps, 1.0 - coarser_share);
    if coarser_share.simd_gt(0.0).any_true() {
        add_level(
            &mut sum,
            map,
            mipmap,
            at,
            (finer + 1).min(mipmap.last_level),
            Mask::splat(simd, nearest_texel),
            coarser_share,
        );
    }
    let [red, green, blue, opacity] = sum;
    let color = match mipmap.is_srgb {
        true => V3::new(decode(red), decode(green), decode(blue)),
        false => V3::new(red, green, blue) * (1.0 / 255.0),
    };
    (color, opacity * (1.0 / 255.0))
}

/// Colour texels are squared for filtering. That is close to linear light, costs one product a
/// texel, and is undone exactly here.
#[inline(always)]
fn decode<S: Simd>(squared: F<S>) -> F<S> {
    decode_srgb(squared.sqrt() * (1.0 / 255.0))
}

#[inline(always)]
fn turn<S: Simd>(m: &glam::Mat2, [u, v]: [F<S>; 2]) -> (F<S>, F<S>) {
    (u * m.x_axis.x + v * m.y_axis.x, u * m.x_axis.y + v * m.y_axis.y)
}

/// Brings a coordinate into 0..1.
#[inline(always)]
fn fold<S: Simd>(t: F<S>, wrap: Wrap) -> F<S> {
    saturate(match wrap {
        Wrap::Repeat => t - t.floor(),
        Wrap::Mirror => 1.0 - (t - 2.0 * (0.5 * t).floor() - 1.0).abs(),
        Wrap::Clamp => t,
    })
}

/// The two texels on either side of a coordinate in 0..1, and the second's share.
#[inline(always)]
pub fn neighbours<S: Simd>(t: F<S>, size: I<S>, wrap: Wrap) -> (I<S>, I<S>, F<S>) {
    let position = t * float(size) - 0.5;
    let first = int(position.floor());
    let share = position - position.floor();
    let second = first + 1;
    let last = size - 1;
    match wrap {
        Wrap::Repeat => {
            (first.simd_lt(0).select(last, first), second.simd_gt(last).select(second - size, second), share)
        }
        Wrap::Mirror | Wrap::Clamp => (first.max(0), second.min(last), share),
    }
}

#[inline(always)]
fn add_level<S: Simd>(
    sum: &mut [F<S>; 4],
    map: &Map,
    mipmap: &Mipmap,
    at: [F<S>; 2],
    level: I<S>,
    snaps: Mask<S>,
    share: F<S>,
) {
    let shrink = power_of_two(-level);
    let width = int(shrink * mipmap.width as f32).max(1);
    let height = int(shrink * mipmap.height as f32).max(1);
    let (left, right, across) = neighbours(at[0], width, map.texture.wrap[0]);
    let (top, bottom, down) = neighbours(at[1], height, map.texture.wrap[1]);
    let across = keep(!left.simd_eq(right), snaps.select((across + 0.5).floor(), across));
    let down = snaps.select((down + 0.5).floor(), down);
    let start = pick(&mipmap.starts, level) + left;
    let upper = gather_pairs(&mipmap.texels, start + top * (width + 1));
    let lower = gather_pairs(&mipmap.texels, start + bottom * (width + 1));
    let upper_share = share - share * down;
    let lower_share = share * down;
    let taps = [
        (upper.0, upper_share - upper_share * across),
        (upper.1, upper_share * across),
        (lower.0, lower_share - lower_share * across),
        (lower.1, lower_share * across),
    ];
    for (texel, weight) in taps {
        for (channel, sum) in sum.iter_mut().enumerate() {
            let value = float((texel >> (8 * channel as u32)) & 255);
            *sum += if mipmap.is_srgb && channel < 3 { value * value } else { value } * weight;
        }
    }
}
