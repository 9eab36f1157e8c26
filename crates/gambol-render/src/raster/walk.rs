//! A tile's walk through the world: frustum, small-feature and occlusion culling, nearest first.
//!
//! Occlusion is tested against a hierarchical depth buffer, the farthest depth in each block. Every test errs towards
//! drawing, so culling changes no sample.

use gambol_scene::Alpha;
use glam::{Affine3A, Mat3A};

use super::triangles::{Fill, Winding};
use super::{PRIMITIVE_BITS, QUADS, Raster, SUBPIXELS, Viewport, cluster};
use crate::prepare::tree::TreeNode;
use crate::shade::surface;
use crate::stack::with_room;
use crate::wide::*;
use crate::world::{Entered, Level, MeshletInstance, QueryFilter, World};

/// What a tile is drawn for.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Glass is put aside with blended surfaces, unless rays will be traced through it.
    Picture { traces_glass: bool },
    /// Nothing that the light reaches lies below `ground`, which may be minus infinity.
    Shadow { ground: f32 },
}

/// The meshlets that a walk met. A sample's id points into `drawn`.
#[derive(Default)]
pub struct VisibleList<'a> {
    pub drawn: Vec<MeshletInstance<'a>>,
    /// Those to draw once everything opaque is known, with the blocks that they may touch.
    pub transparent: Vec<(MeshletInstance<'a>, u64)>,
}

impl VisibleList<'_> {
    /// Empty lists in the same memory, for another frame's meshlets.
    pub fn recycled<'b>(self) -> VisibleList<'b> {
        VisibleList { drawn: recycled(self.drawn), transparent: recycled(self.transparent) }
    }
}

/// An empty vector that keeps another's memory, where their items differ only in a lifetime.
pub fn recycled<T, U>(mut items: Vec<T>) -> Vec<U> {
    items.clear();
    items.into_iter().map(|_| unreachable!("it is empty")).collect()
}

struct Walk<'w, 'a> {
    raster: &'w mut Raster,
    viewport: &'w Viewport,
    world: &'w World<'a>,
    pass: Pass,
    visible: &'w mut VisibleList<'a>,
}

impl Raster {
    /// Starts the tile afresh and draws all that is opaque.
    pub fn draw_world<'a, S: Simd>(
        &mut self,
        simd: S,
        viewport: &Viewport,
        world: &World<'a>,
        pass: Pass,
        visible: &mut VisibleList<'a>,
    ) {
        self.begin(viewport);
        visible.drawn.clear();
        visible.transparent.clear();
        let top = world.top();
        if let Some(root) = top.tree().nodes.last() {
            visit(
                simd,
                &mut Walk { raster: self, viewport, world, pass, visible },
                &top,
                &viewport.lens.clip_from_world,
                root,
            );
        }
    }

    /// Replaces [`Raster::spans`] with the samples at which a meshlet is in front of what is drawn.
    pub fn find_spans<S: Simd>(&mut self, simd: S, viewport: &Viewport, meshlet: &MeshletInstance, blocks: u64) {
        self.spans.clear();
        let fill =
            Fill { winding: winding(viewport, meshlet, meshlet.mesh.prepared.material.double_sided), as_spans: true };
        draw_in(simd, self, viewport, meshlet, (fill, 0), blocks);
    }
}

#[simd]
fn draw_in<S: Simd>(
    simd: S,
    raster: &mut Raster,
    viewport: &Viewport,
    meshlet: &MeshletInstance,
    (fill, id): (Fill, i32),
    blocks: u64,
) -> bool {
    raster.clear(simd, viewport, blocks);
    cluster::draw(simd, raster, viewport, meshlet, fill, id)
}

fn winding(viewport: &Viewport, meshlet: &MeshletInstance, both_sides: bool) -> Winding {
    // Clip space is right-handed with Y down, so an unmirrored front face stays anticlockwise.
    match (viewport.lens.clip_from_world.matrix3.determinant() < 0.0) != meshlet.mesh.is_mirrored {
        _ if both_sides => Winding::Either,
        true => Winding::Clockwise,
        false => Winding::Anticlockwise,
    }
}

#[simd]
fn visit<'a, S: Simd>(
    simd: S,
    walk: &mut Walk<'_, 'a>,
    level: &Level<'a>,
    clip_from_local: &Affine3A,
    node: &TreeNode,
) {
    let projected = ProjectedBoxes::new(simd, walk.viewport, clip_from_local, node);
    // Each key is a distance with its lane in the lowest bits.
    let keys: F<S> = ((projected.distance.bitcast::<I<S>>() & !15) | lane_numbers(simd)).bitcast();
    let mut waiting = projected.in_view;
    if let (Pass::Shadow { ground }, Level::Top(_)) = (walk.pass, level) {
        // What lies flat under everything else shadows nothing.
        waiting &= (node.centers[1].load(simd) + node.half_sizes[1].load(simd)).simd_gt(ground);
    }
    while waiting.any_true() {
        let lane = match waiting.to_bitmask() {
            only if only.is_power_of_two() => only.trailing_zeros(),
            _ => waiting.select(keys, F::splat(simd, f32::INFINITY)).reduce_min().to_bits(),
        } as usize
            % LANES;
        waiting &= !lane_numbers(simd).simd_eq(lane as i32);
        let blocks = projected.blocks(lane);
        if !walk.raster.may_show(simd, blocks, projected.nearest_depth[lane]) {
            continue;
        }
        let child = node.first as usize + lane;
        if !node.has_leaves {
            visit(simd, walk, level, clip_from_local, &level.tree().nodes[child]);
            continue;
        }
        let filter = match walk.pass {
            Pass::Picture { .. } => QueryFilter::Surfaces,
            Pass::Shadow { .. } => QueryFilter::Casters(Some(&walk.viewport.lens)),
        };
        match walk.world.enter(simd, level, child, filter) {
            Entered::Nothing => {}
            Entered::Meshlet(meshlet) => draw_meshlet(simd, walk, &meshlet, blocks),
            Entered::Level(inner) => {
                let clip_from_local = walk.viewport.lens.clip_from_world * *inner.world_from_local();
                with_room(|| visit(simd, walk, &inner, &clip_from_local, inner.tree().root()));
            }
        }
    }
}

#[inline(always)]
fn draw_meshlet<'a, S: Simd>(simd: S, walk: &mut Walk<'_, 'a>, meshlet: &MeshletInstance<'a>, blocks: u64) {
    let mesh = &meshlet.mesh;
    let viewport = walk.viewport;
    let mut both_sides = mesh.prepared.material.double_sided;
    let cutoff = match (walk.pass, mesh.alpha()) {
        (Pass::Picture { traces_glass }, alpha) if alpha == Alpha::Blend || (mesh.transmits() && !traces_glass) => {
            return walk.visible.transparent.push((*meshlet, blocks));
        }
        (_, Alpha::Opaque) => None,
        (_, Alpha::Mask(cutoff)) => Some(cutoff),
        (_, Alpha::Blend) => Some(0.5),
    };
    if matches!(walk.pass, Pass::Shadow { .. }) {
        // A lamp shines out through the back faces of its own bulb.
        both_sides = if mesh.is_closed && cutoff.is_none() { both_sides && viewport.lens.is_perspective } else { true };
    }
    let id = (walk.visible.drawn.len() as i32) << PRIMITIVE_BITS;
    let fill = Fill { winding: winding(viewport, meshlet, both_sides), as_spans: cutoff.is_some() };
    walk.raster.spans.clear();
    if draw_in(simd, walk.raster, viewport, meshlet, (fill, id), blocks) {
        if let Some(cutoff) = cutoff {
            cut_out(simd, walk.raster, viewport, meshlet, cutoff);
        }
        walk.raster.stale |= blocks;
        walk.visible.drawn.push(*meshlet);
    }
}

/// Writes the samples of the pending spans at which the meshlet is opaque enough.
#[simd]
fn cut_out<S: Simd>(simd: S, raster: &mut Raster, viewport: &Viewport, meshlet: &MeshletInstance, cutoff: f32) {
    for index in 0..raster.spans.len() {
        let span = raster.spans[index];
        let (x, y) = viewport.samples.positions(simd, span.quad.into());
        let primitive = I::splat(simd, span.id & ((1 << PRIMITIVE_BITS) - 1));
        let opacity = surface::opacity(simd, meshlet, primitive, &viewport.lens.rays(x, y), &viewport.lens);
        let solid = Mask::from_bitmask(simd, span.covered.into()) & opacity.simd_ge(cutoff);
        raster.write(span.quad.into(), solid, F::load_array(simd, span.depth), span.id);
    }
}

/// How the sixteen boxes of a node appear in the tile.
struct ProjectedBoxes<S: Simd> {
    in_view: Mask<S>,
    distance: F<S>,
    nearest_depth: F<S>,
    /// The columns and rows of blocks that each may touch, a bit for each.
    columns: I<S>,
    rows: I<S>,
}

impl<S: Simd> ProjectedBoxes<S> {
    #[inline(always)]
    fn new(simd: S, viewport: &Viewport, clip_from_local: &Affine3A, node: &TreeNode) -> Self {
        let [cx, cy, cz] = &node.centers;
        let [hx, hy, hz] = &node.half_sizes;
        let lens = &viewport.lens;
        let center = V3::new(cx.load(simd), cy.load(simd), cz.load(simd)).transformed(clip_from_local);
        let spread: Mat3A = clip_from_local.matrix3.abs();
        let reach = V3::new(hx.load(simd), hy.load(simd), hz.load(simd)).rotated(&spread);
        let (low, high) = (center - reach, center + reach);
        let closest = low.z.max(lens.near);
        let nearest_depth = lens.depths(closest);
        let one = F::splat(simd, 1.0);
        let scales = if lens.is_perspective { (nearest_depth, 1.0 / high.z) } else { (one, one) };
        let (columns, in_columns) = block_range(viewport, (low.x, high.x), scales, viewport.size.x);
        let (rows, in_rows) = block_range(viewport, (low.y, high.y), scales, viewport.size.y);
        let exists = lane_numbers(simd).simd_lt(node.count as i32);
        Self {
            in_view: exists & high.z.simd_ge(lens.near) & low.z.simd_le(lens.far) & in_columns & in_rows,
            distance: center.z.max_precise(-super::FAR).min(super::FAR),
            nearest_depth: nearest_depth + nearest_depth.abs() * 1e-5,
            columns,
            rows,
        }
    }

    #[inline(always)]
    fn blocks(&self, lane: usize) -> u64 {
        let (first, last) = (self.rows[lane].trailing_zeros(), self.rows[lane].ilog2());
        ((0x0101_0101_0101_0101_u64 >> (8 * (7 - last + first))) << (8 * first)) * self.columns[lane] as u64
    }
}

/// Along one axis, the blocks that a clip-space interval may touch, and whether it holds any sample.
#[inline(always)]
fn block_range<S: Simd>(
    viewport: &Viewport,
    (low, high): (F<S>, F<S>),
    (near, far): (F<S>, F<S>),
    pixels: i32,
) -> (I<S>, Mask<S>) {
    // Enough for vertex snapping and rounding, and for the corners of a wide line.
    let margin = 0.04 + 2.9 * viewport.line_radius;
    let per_pixel = SUBPIXELS >> viewport.samples.spacing_bits;
    let scale = per_pixel as f32;
    let center = QUADS as f32;
    let first = (((low * near).min(low * far) + (center - margin)) * scale - 0.5).ceil().max(0.0);
    let last = (((high * near).max(high * far) + (center + margin)) * scale - 0.5)
        .floor()
        .min((pixels * per_pixel - 1) as f32);
    let per_block = (8 * per_pixel).ilog2();
    let blocks = int(power_of_two((int(last) >> per_block) + 1) - power_of_two(int(first) >> per_block));
    (blocks, first.simd_le(last))
}
