//! One tile, from start to finish: what is opaque, then what is transparent, the background and the
//! sprites, and last the sRGB bytes.

mod fragments;
pub mod sprites;
mod transparency;

use fragments::Fragments;
use glam::{Vec2, Vec4};
use sprites::{Canvas, Splats};
use transparency::TransparencyBuffer;

use crate::Quality;
use crate::raster::{Pass, QUADS, Raster, TILE, Viewport, VisibleList};
use crate::shade::{Path, Shader, floor, shade};
use crate::wide::*;
use crate::world::MeshletInstance;

/// One thread's buffers.
pub struct Buffers {
    raster: Raster,
    fragments: Fragments,
    transparency: TransparencyBuffer,
    /// Each pixel's opaque fragments, summed: premultiplied colour and coverage. Zero between tiles.
    opaque: Box<[[f32; 4]; TILE * TILE]>,
    rows: Box<[[Plane; 4]; TILE]>,
    distances: Box<[Plane; TILE]>,
    /// The result: RGBA with straight alpha, red lowest.
    pub encoded: Box<[[Ints; 4]; TILE]>,
}

impl Default for Buffers {
    fn default() -> Self {
        Self {
            raster: Raster::default(),
            fragments: Fragments::default(),
            transparency: TransparencyBuffer::default(),
            opaque: bytemuck::zeroed_box(),
            rows: bytemuck::zeroed_box(),
            distances: bytemuck::zeroed_box(),
            encoded: bytemuck::zeroed_box(),
        }
    }
}

pub struct Tile {
    pub index: usize,
    /// The picture's pixel at its top left.
    pub origin: Vec2,
    pub viewport: Viewport,
}

pub struct Outcome {
    /// Whether any mesh or sprite shows in it.
    pub shows_something: bool,
    /// Its one colour, if so; then [`Buffers::encoded`] is not written.
    pub uniform: Option<i32>,
}

#[simd]
pub fn draw<'a, S: Simd>(
    simd: S,
    buffers: &mut Buffers,
    visible: &mut VisibleList<'a>,
    shader: &mut Shader<'a>,
    splats: &Splats,
    tile: &Tile,
) -> Outcome {
    let context = shader.context;
    let viewport = &tile.viewport;
    let pass = Pass::Picture { traces_glass: context.quality == Quality::High };
    buffers.raster.draw_world(simd, viewport, context.world, pass, visible);
    buffers.transparency.clear();
    let has_meshes = !visible.drawn.is_empty() || !visible.transparent.is_empty();
    let has_sprites = splats.touch(tile.index);
    let plain = context.plain_backdrop().filter(|_| viewport.floor.is_none());
    if let Some(color) = plain.filter(|_| !has_meshes && !has_sprites) {
        return Outcome { shows_something: false, uniform: Some(encode_one(simd, color)) };
    }
    if has_meshes {
        shade_meshes(simd, buffers, visible, shader, viewport);
    }
    compose(simd, buffers, shader, viewport, (plain, has_sprites));
    if has_sprites {
        find_distances(simd, buffers, viewport);
        let canvas = Canvas {
            rows: &mut buffers.rows,
            distances: &buffers.distances,
            transparency: &buffers.transparency.rows,
            origin: tile.origin,
        };
        sprites::draw(simd, splats, tile.index, &viewport.lens, canvas);
        for (planes, encoded) in buffers.rows.iter().zip(buffers.encoded.iter_mut()) {
            for (packet, encoded) in encoded.iter_mut().enumerate() {
                *encoded = Ints::of(encode(V3::load(simd, planes, packet), planes[3][packet].load(simd)));
            }
        }
    }
    Outcome {
        shows_something: has_sprites || !visible.drawn.is_empty() || !buffers.transparency.rows.is_empty(),
        uniform: None,
    }
}

#[simd]
fn shade_meshes<S: Simd>(
    simd: S,
    buffers: &mut Buffers,
    visible: &VisibleList,
    shader: &mut Shader,
    viewport: &Viewport,
) {
    let Buffers { raster, fragments, transparency, opaque, .. } = buffers;
    let lens = &viewport.lens;
    let (least, greatest) = fragments.find(simd, raster, visible.drawn.len());
    let reach =
        if visible.transparent.is_empty() { (lens.depth(greatest), lens.depth(least)) } else { (lens.near, lens.far) };
    shader.nearby.clear();
    shader
        .nearby
        .extend((0..).zip(shader.context.lamps).filter(|(_, lamp)| lamp.reaches(lens, reach)).map(|(index, _)| index));

    for (index, meshlet) in visible.drawn.iter().enumerate() {
        shade_opaque(simd, shader, (fragments, index), meshlet, viewport, opaque);
    }
    for (meshlet, blocks) in &visible.transparent {
        raster.find_spans(simd, viewport, meshlet, *blocks);
        transparency::add_layers(simd, transparency, shader, (raster, viewport), fragments, meshlet, &opaque[..]);
    }
    transparency.merge();
}

#[inline(always)]
fn shade_opaque<S: Simd>(
    simd: S,
    shader: &mut Shader,
    (fragments, index): (&Fragments, usize),
    meshlet: &MeshletInstance,
    viewport: &Viewport,
    opaque: &mut [[f32; 4]; TILE * TILE],
) {
    let range = fragments.of_meshlet(index);
    for start in range.clone().step_by(LANES) {
        let batch = fragments.batch(simd, start, range.end);
        let (x, y) = batch.positions();
        let coverage = batch.coverage();
        let path =
            Path { wanted: lane_numbers(simd).simd_lt(batch.count as i32), weight: F::splat(simd, 1.0), bounces: 0 };
        // Clamped before they are averaged, or a bright fragment would leave its edge jagged.
        let color = shade(simd, shader, meshlet, batch.primitives, &viewport.lens.rays(x, y), path).color.saturated()
            * coverage;
        let mut colors = [[0.0; 4]; LANES];
        store_fours([color.x, color.y, color.z, coverage], colors.as_flattened_mut());
        for (&pixel, color) in batch.pixels.as_array().iter().zip(colors).take(batch.count) {
            let sum = &mut opaque[pixel as usize % (TILE * TILE)];
            *sum = (Vec4::from_array(*sum) + Vec4::from_array(color)).to_array();
        }
    }
}

/// Lays the opaque pixels over the background and under the transparent layers, into `rows` if sprites are to
/// come and otherwise straight into bytes.
#[simd]
fn compose<S: Simd>(
    simd: S,
    buffers: &mut Buffers,
    shader: &mut Shader,
    viewport: &Viewport,
    (plain, keeps_linear): (Option<Vec4>, bool),
) {
    let untouched = plain.filter(|_| !keeps_linear).map(|color| Ints([encode_one(simd, color); LANES]));
    // Whole quads are drawn, so with an odd height a row past the picture's last has sums to clear too.
    for row in 0..(viewport.size.y as usize).next_multiple_of(2) {
        for packet in 0..(viewport.size.x as usize).div_ceil(LANES) {
            let is_drawn = buffers.raster.cleared >> (row / 8 * 8 + 2 * packet) & 3 != 0;
            if let Some(encoded) = untouched.filter(|_| !is_drawn) {
                buffers.encoded[row][packet] = encoded;
                continue;
            }
            let mut color = V3::zero(simd);
            let mut opacity = F::splat(simd, 0.0);
            if is_drawn {
                let sums = buffers.opaque[row * TILE + packet * LANES..][..LANES].as_flattened_mut();
                [color.x, color.y, color.z, opacity] = load_fours(simd, sums);
                sums.fill(0.0);
            }
            let open = 1.0 - opacity;
            if let Some(plain) = plain {
                color = color + V3::grey(open) * plain.truncate();
                opacity += open * plain.w;
            } else if open.simd_gt(0.0).any_true() {
                let x = float(lane_numbers(simd)) + ((packet * LANES) as f32 + 0.5 - QUADS as f32);
                let rays = viewport.lens.rays(x, F::splat(simd, row as f32 + 0.5 - QUADS as f32));
                let behind = floor::behind(simd, shader, &rays, open.simd_gt(0.0));
                color = color + behind.0.saturated() * open;
                opacity += behind.1 * open;
            }
            if let Some(transparency) = buffers.transparency.rows.get(row) {
                let passed = V3::load(simd, &transparency[3..], packet);
                color = V3::load(simd, transparency, packet) + passed * color;
                opacity = 1.0 - passed.mean() * (1.0 - opacity);
            }
            if keeps_linear {
                color.store(&mut buffers.rows[row], packet);
                buffers.rows[row][3][packet] = Floats::of(opacity);
            } else {
                buffers.encoded[row][packet] = Ints::of(encode(color, opacity));
            }
        }
    }
}

/// The distance to what is opaque at each pixel, taken from its farthest sample.
#[simd]
fn find_distances<S: Simd>(simd: S, buffers: &mut Buffers, viewport: &Viewport) {
    buffers.raster.clear(simd, viewport, u64::MAX);
    for (pair, rows) in buffers.distances.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        for (packet, quads) in buffers.raster.depth[pair * QUADS..][..QUADS].chunks_exact(8).enumerate() {
            let quads: &[f32] = bytemuck::cast_slice(quads);
            let mut halves = [F::splat(simd, 0.0); 2];
            for (half, samples) in halves.iter_mut().zip(quads.chunks_exact(4 * LANES)) {
                let [a, b, c, d] = load_fours(simd, samples);
                *half = viewport.lens.depths(a.min(b).min(c.min(d)));
            }
            // Pixels alternate in pairs between the upper and the lower row.
            let (upper, lower) = halves[0]
                .bitcast::<fearless_simd::f64x8<S>>()
                .deinterleave(halves[1].bitcast::<fearless_simd::f64x8<S>>());
            rows[0][packet] = Floats::of::<S>(upper.bitcast());
            rows[1][packet] = Floats::of::<S>(lower.bitcast());
        }
    }
}

/// Premultiplied linear colours to straight sRGB bytes.
#[inline(always)]
fn encode<S: Simd>(mut color: V3<S>, opacity: F<S>) -> I<S> {
    if opacity.simd_lt(1.0).any_true() {
        color = color * (1.0 / opacity.max(1e-6).min(1.0));
    }
    let red = int(encode_srgb(color.x) + 0.5);
    let green = int(encode_srgb(color.y) + 0.5);
    let blue = int(encode_srgb(color.z) + 0.5);
    red | (green << 8) | (blue << 16) | (int(saturate(opacity) * 255.0 + 0.5) << 24)
}

#[inline(always)]
fn encode_one<S: Simd>(simd: S, color: Vec4) -> i32 {
    encode(V3::splat(simd, color.truncate()), F::splat(simd, color.w))[0]
}
