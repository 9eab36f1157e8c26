//! From one cluster's vertices to screen triangles: projection, clipping, and widening lines and points.
//!
//! Nearly all triangles fit a guard band around the tile, and need no clipping. The rest are clipped one by one, by
//! Sutherland and Hodgman's method.

use gambol_scene::Topology;
use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles};

use super::triangles::{self, Depths, Fill, GUARD, Triangles, Winding, pair};
use super::{Lens, QUADS, Raster, SUBPIXELS, Viewport};
use crate::wide::*;
use crate::world::MeshletInstance;

/// In place of a screen position, marks a vertex behind the near plane or beyond the guard band.
const NEEDS_CLIPPING: i32 = i32::MIN;

/// Draws a cluster with ids from `first_id`, and returns whether it covered any sample.
#[simd]
pub fn draw<S: Simd>(
    simd: S,
    raster: &mut Raster,
    viewport: &Viewport,
    meshlet: &MeshletInstance,
    fill: Fill,
    first_id: i32,
) -> bool {
    let cluster = meshlet.cluster();
    let shape = meshlet.shape();
    let lens = &viewport.lens;
    let clip_from_local = lens.clip_from_world * meshlet.mesh.world_from_local;
    let mut positions = Plane::default();
    let mut depths = Plane::default();
    for packet in 0..cluster.vertex_packets.min(4) {
        let clip = V3::load(simd, shape, packet).transformed(&clip_from_local);
        let depth = lens.depths(clip.z);
        let (x, y) = if lens.is_perspective { (clip.x * depth, clip.y * depth) } else { (clip.x, clip.y) };
        let fits = x.abs().simd_le(GUARD) & y.abs().simd_le(GUARD) & clip.z.simd_ge(lens.near);
        let snapped = pair(int((x * SUBPIXELS as f32 + 0.5).floor()), int((y * SUBPIXELS as f32 + 0.5).floor()));
        positions[packet] = Floats::of::<S>(fits.select(snapped, I::splat(simd, NEEDS_CLIPPING)).bitcast());
        depths[packet] = Floats::of(depth);
    }

    let is_triangles = meshlet.mesh.clusters.topology == Topology::Triangles;
    let fill = if is_triangles { fill } else { Fill { winding: Winding::Either, ..fill } };
    let mut covered = false;
    let mut left_over = 0_u128;
    for (packet, corners) in cluster.corners.iter().enumerate().take(cluster.primitive_count.div_ceil(LANES)) {
        let corners = corners.load(simd);
        let (a, b, c) = (corners, corners >> 8, corners >> 16);
        let at: [I<S>; 3] =
            [lookup(&positions, a).bitcast(), lookup(&positions, b).bitcast(), lookup(&positions, c).bitcast()];
        let live = at[0].min(at[1]).min(at[2]).simd_gt(NEEDS_CLIPPING) & Mask::splat(simd, is_triangles);
        left_over |= u128::from((!live).to_bitmask()) << (packet * LANES);
        let depths = Depths::OfVertices(&depths, corners);
        let ids = lane_numbers(simd) + (first_id + (packet * LANES) as i32);
        covered |= triangles::draw(raster, viewport, fill, &Triangles { positions: at, depths, ids, live });
    }
    left_over &= u128::MAX >> (128 - cluster.primitive_count);
    if left_over != 0 && (is_triangles || viewport.line_radius > 0.0) {
        covered |= draw_one_by_one(simd, raster, viewport, meshlet, &clip_from_local, fill, (first_id, left_over));
    }
    covered
}

/// Draws the primitives in a set one by one: triangles that need clipping, lines and points.
#[simd]
fn draw_one_by_one<S: Simd>(
    simd: S,
    raster: &mut Raster,
    viewport: &Viewport,
    meshlet: &MeshletInstance,
    clip_from_local: &Affine3A,
    fill: Fill,
    (first_id, set): (i32, u128),
) -> bool {
    let cluster = meshlet.cluster();
    let lens = &viewport.lens;
    let mut clip = [Plane::default(); 3];
    let mut outside = [Ints::default(); 4];
    for (packet, outside) in outside.iter_mut().enumerate().take(cluster.vertex_packets) {
        let vertices = V3::load(simd, meshlet.shape(), packet).transformed(clip_from_local);
        vertices.store(&mut clip, packet);
        let half = QUADS as f32 + 1.0 + 2.0 * viewport.line_radius;
        let limit = if lens.is_perspective { vertices.z * half } else { F::splat(simd, half) };
        let (x, y) = (vertices.x, vertices.y);
        let sides =
            [x.simd_gt(limit), x.simd_lt(-limit), y.simd_gt(limit), y.simd_lt(-limit), vertices.z.simd_lt(lens.near)];
        let mut code = I::splat(simd, 0);
        for (bit, side) in sides.into_iter().enumerate() {
            code |= side.to_vector() & (1 << bit);
        }
        *outside = Ints::of(code);
    }
    let (clip, outside): (&[[f32; 64]; 3], &[i32; 64]) = (bytemuck::cast_ref(&clip), bytemuck::cast_ref(&outside));
    let corners: &[i32] = bytemuck::cast_slice(&cluster.corners);

    let mut primitives = Bits(set as u64).chain(Bits((set >> 64) as u64).map(|bit| bit + 64)).peekable();
    let mut queue = Queue::default();
    let mut covered = false;
    while let Some(primitive) = primitives.next() {
        let [a, b, c, _] = corners[primitive].to_le_bytes().map(|vertex| usize::from(vertex) % 64);
        if outside[a] & outside[b] & outside[c] == 0 {
            let vertices = [a, b, c].map(|vertex| Vec3::new(clip[0][vertex], clip[1][vertex], clip[2][vertex]));
            let polygon = match meshlet.mesh.clusters.topology {
                Topology::Triangles => Polygon::clipped(vertices, lens),
                Topology::Lines => Polygon::widened(vertices[0], vertices[1], viewport.line_radius, lens),
                Topology::Points => Polygon::widened(vertices[0], vertices[0], 2.0 * viewport.line_radius, lens),
            };
            queue.push_fan(&polygon, first_id + primitive as i32);
        }
        if queue.len + Polygon::MOST - 2 > LANES || (queue.len > 0 && primitives.peek().is_none()) {
            covered |= triangles::draw(raster, viewport, fill, &queue.take(simd));
        }
    }
    covered
}

/// A convex polygon: in clip space while it is cut, then in pixels and depth.
struct Polygon {
    corners: [Vec3; Self::MOST],
    len: usize,
}

impl Polygon {
    /// A triangle gains at most a corner from each of five planes.
    const MOST: usize = 8;

    fn new(corners: &[Vec3]) -> Self {
        let mut polygon = Self { corners: [Vec3::ZERO; Self::MOST], len: 0 };
        corners.iter().for_each(|&corner| polygon.push(corner));
        polygon
    }

    fn push(&mut self, corner: Vec3) {
        if let Some(slot) = self.corners.get_mut(self.len) {
            *slot = corner;
            self.len += 1;
        }
    }

    fn clipped(triangle: [Vec3; 3], lens: &Lens) -> Self {
        let mut polygon = Self::new(&triangle);
        for side in 0..5 {
            let corners = &polygon.corners[..polygon.len];
            if corners.iter().all(|&corner| clearance(corner, side, GUARD, lens) >= 0.0) {
                continue;
            }
            let mut cut = Self::new(&[]);
            for (k, &from) in corners.iter().enumerate() {
                let to = corners[(k + 1) % corners.len()];
                match (clearance(from, side, GUARD, lens) >= 0.0, clearance(to, side, GUARD, lens) >= 0.0) {
                    (true, true) => cut.push(from),
                    (true, false) => {
                        [from, crossing(from, to, side, GUARD, lens)].into_iter().for_each(|corner| cut.push(corner))
                    }
                    (false, true) => cut.push(crossing(to, from, side, GUARD, lens)),
                    (false, false) => {}
                }
            }
            polygon = cut;
        }
        polygon.corners.iter_mut().take(polygon.len).for_each(|corner| *corner = project(*corner, lens));
        polygon
    }

    /// The rectangle within `radius` pixels of a segment.
    fn widened(mut from: Vec3, mut to: Vec3, radius: f32, lens: &Lens) -> Self {
        let guard = GUARD / 2.0;
        for side in 0..5 {
            match (clearance(from, side, guard, lens) >= 0.0, clearance(to, side, guard, lens) >= 0.0) {
                (true, true) => {}
                (true, false) => to = crossing(from, to, side, guard, lens),
                (false, true) => from = crossing(to, from, side, guard, lens),
                (false, false) => return Self::new(&[]),
            }
        }
        let (from, to) = (project(from, lens), project(to, lens));
        let along = (to - from).xy().normalize_or(Vec2::X) * radius;
        let (along, across) = (along.extend(0.0), along.perp().extend(0.0));
        Self::new(&[from - along - across, to + along - across, to + along + across, from - along + across])
    }
}

/// How far a clip-space point is inside the near plane (side 0) or a side of the guard band.
fn clearance(point: Vec3, side: usize, guard: f32, lens: &Lens) -> f64 {
    let point = point.as_dvec3();
    let limit = f64::from(guard) * if lens.is_perspective { point.z } else { 1.0 };
    [point.z - f64::from(lens.near), limit - point.x, limit + point.x, limit - point.y, limit + point.y][side]
}

/// Always measured from the inside, so that both triangles on an edge get the same point. Double
/// precision keeps the near end of a horizon-long edge where it belongs.
fn crossing(inside: Vec3, outside: Vec3, side: usize, guard: f32, lens: &Lens) -> Vec3 {
    let (a, b) = (clearance(inside, side, guard, lens), clearance(outside, side, guard, lens));
    inside.as_dvec3().lerp(outside.as_dvec3(), a / (a - b)).as_vec3()
}

/// The same arithmetic as for unclipped vertices, which neighbouring triangles share.
fn project(clip: Vec3, lens: &Lens) -> Vec3 {
    let depth = lens.depth(clip.z.max(lens.near));
    let position = if lens.is_perspective { clip.xy() * depth } else { clip.xy() };
    position.clamp(Vec2::splat(-GUARD), Vec2::splat(GUARD)).extend(depth)
}

/// Screen triangles waiting to fill a packet.
#[derive(Default)]
struct Queue {
    positions: [Ints; 3],
    depths: [Floats; 3],
    ids: Ints,
    len: usize,
}

impl Queue {
    fn push_fan(&mut self, polygon: &Polygon, id: i32) {
        for last in 2..polygon.len {
            for (k, corner) in [0, last - 1, last].map(|corner| polygon.corners[corner]).into_iter().enumerate() {
                let snapped = (corner.xy() * SUBPIXELS as f32 + 0.5).floor().as_ivec2();
                self.positions[k].0[self.len] = (snapped.y << 16) | (snapped.x & 0xffff);
                self.depths[k].0[self.len] = corner.z;
            }
            self.ids.0[self.len] = id;
            self.len += 1;
        }
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S) -> Triangles<'_, S> {
        let p = &self.positions;
        let d = &self.depths;
        Triangles {
            positions: [p[0].load(simd), p[1].load(simd), p[2].load(simd)],
            depths: Depths::OfCorners(d),
            ids: self.ids.load(simd),
            live: lane_numbers(simd).simd_lt(std::mem::take(&mut self.len) as i32),
        }
    }
}
