//! Order-independent transparency, by an A-buffer: the fragments of blended and glassy surfaces are listed, and sorted
//! in each pixel. That is exact where surfaces cross, which sorting whole meshes is not, and a tile's list is short.

use glam::Vec3;

use super::fragments::Fragments;
use crate::raster::{Raster, TILE, Viewport};
use crate::shade::{Path, Shader, shade};
use crate::wide::*;
use crate::world::MeshletInstance;

/// One transparent fragment.
#[derive(Clone, Copy)]
struct Layer {
    /// The pixel, above a key that falls as the layer nears the eye.
    order: u64,
    depth: f32,
    samples: i32,
    color: Vec3,
    passed: Vec3,
}

/// All the layers of each pixel as one: it sends `color + passed * behind` to the eye.
#[derive(Default)]
pub struct TransparencyBuffer {
    layers: Vec<Layer>,
    /// For each row: colour, the share passed, and the nearest layer's depth. Empty if there are no layers.
    pub rows: Vec<[Plane; 7]>,
}

impl TransparencyBuffer {
    pub fn clear(&mut self) {
        self.layers.clear();
        self.rows.clear();
    }

    /// Sorts the layers that were added and merges them into `rows`.
    pub fn merge(&mut self) {
        if self.layers.is_empty() {
            return;
        }
        let filled = |value: f32| [Floats([value; LANES]); 4];
        self.rows.resize(TILE, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0, f32::NEG_INFINITY].map(filled));
        self.layers.sort_unstable_by_key(|layer| layer.order);
        for layers in self.layers.chunk_by(|a, b| a.order >> 32 == b.order >> 32) {
            // Sample by sample, so that two triangles that share a pixel leave no seam.
            let mut color = Vec3::ZERO;
            let mut passed = [Vec3::ONE; 4];
            for layer in layers {
                for sample in Bits(layer.samples as u64) {
                    color += passed[sample] * layer.color;
                    passed[sample] *= layer.passed;
                }
            }
            let color = color / 4.0;
            let passed = passed.iter().sum::<Vec3>() / 4.0;
            let pixel = (layers[0].order >> 32) as usize;
            let values = [color.x, color.y, color.z, passed.x, passed.y, passed.z, layers[0].depth];
            for (plane, value) in self.rows[pixel / TILE].iter_mut().zip(values) {
                plane[pixel % TILE / LANES].0[pixel % LANES] = value;
            }
        }
    }
}

/// Shades the spans that a meshlet has left in the raster, and adds them to the transparent layers. `opaque` is the
/// colour and coverage of each pixel so far.
#[simd]
pub fn add_layers<S: Simd>(
    simd: S,
    transparency: &mut TransparencyBuffer,
    shader: &mut Shader,
    (raster, viewport): (&Raster, &Viewport),
    fragments: &mut Fragments,
    meshlet: &MeshletInstance,
    opaque: &[[f32; 4]],
) {
    let context = shader.context;
    let count = fragments.find_in_spans(simd, &raster.spans);
    // With only the sky or a panorama behind it, glass can show that refracted.
    let refracts =
        meshlet.mesh.transmits() && context.plain_backdrop().is_none() && context.world.frame.floor.is_none();
    for start in (0..count).step_by(LANES) {
        let batch = fragments.batch(simd, start, count);
        let (x, y) = batch.positions();
        let path = Path { wanted: Mask::splat(simd, true), weight: F::splat(simd, 1.0), bounces: 0 };
        let mut shaded = shade(simd, shader, meshlet, batch.primitives, &viewport.lens.rays(x, y), path);
        if refracts {
            let open = gather_floats(opaque.as_flattened(), (batch.pixels << 2) + 3).simd_eq(0.0);
            let beyond = context.surroundings.radiance(shaded.onward, F::splat(simd, 0.0));
            shaded.color = shaded.color.unless(open, shaded.color + shaded.passed * beyond);
            shaded.passed = shaded.passed.unless(open, V3::zero(simd));
        }
        let color = shaded.color.saturated();
        let passed = shaded.passed.saturated();
        for lane in 0..batch.count {
            let depth = fragments.depth(start + lane);
            let bits = depth.to_bits();
            let falling = if depth.is_sign_negative() { bits } else { bits ^ 0x7fff_ffff };
            let order = (batch.pixels[lane] as u64) << 32 | u64::from(falling);
            transparency.layers.push(Layer {
                order,
                depth,
                samples: batch.samples[lane],
                color: color.lane(lane),
                passed: passed.lane(lane),
            });
        }
    }
}
