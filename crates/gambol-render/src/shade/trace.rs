//! Rays through the world's hierarchy, for the shadows, reflections and refractions of high quality.
//!
//! This is packet tracing: sixteen rays walk together, so each cluster's triangles are fetched once for all of them.

use gambol_scene::{Alpha, Topology};
use glam::{Affine3A, Vec3};

use super::surface;
use crate::prepare::tree::TreeNode;
use crate::raster::{Lens, Rays};
use crate::stack::with_room;
use crate::wide::*;
use crate::world::{Entered, Level, MeshletInstance, QueryFilter, World};

/// What sixteen rays met first.
pub struct Hits<'a> {
    /// How far along each ray, or its limit.
    pub distances: [f32; LANES],
    /// For each ray, an index into `meshlets`, or -1.
    pub meshlet_of: [i32; LANES],
    pub primitives: [i32; LANES],
    pub meshlets: Vec<MeshletInstance<'a>>,
}

struct Search<'s, 'a, S: Simd> {
    world: &'s World<'a>,
    lens: &'s Lens,
    rays: &'s Rays<S>,
    /// For shadows any caster will do, and a ray that has met one stops.
    any_caster: bool,
    stopped: u64,
    hits: Hits<'a>,
}

/// The rays in one level's own space, where distances along them are the same.
struct Local {
    origins: [Vec3; LANES],
    directions: [Vec3; LANES],
    reciprocals: [Vec3; LANES],
}

impl Local {
    #[inline(always)]
    fn new<S: Simd>(rays: &Rays<S>, world_from_local: &Affine3A) -> Self {
        let matrix3 = world_from_local.matrix3.inverse_or_zero();
        let origin = (rays.origin - Vec3::from(world_from_local.translation)).rotated(&matrix3);
        let direction = rays.direction.rotated(&matrix3);
        let tiny = V3::splat(origin.x.token(), Vec3::splat(1e-20));
        let size = direction.max(-direction);
        let size = size.max(tiny);
        let reciprocal = V3::new(
            (1.0 / size.x).copysign(direction.x),
            (1.0 / size.y).copysign(direction.y),
            (1.0 / size.z).copysign(direction.z),
        );
        let mut local =
            Self { origins: [Vec3::ZERO; LANES], directions: [Vec3::ZERO; LANES], reciprocals: [Vec3::ZERO; LANES] };
        for ray in 0..LANES {
            local.origins[ray] = origin.lane(ray);
            local.directions[ray] = direction.lane(ray);
            local.reciprocals[ray] = reciprocal.lane(ray);
        }
        local
    }
}

/// Follows the wanted rays up to their limits. With `any_caster`, only `meshlet_of >= 0` means anything.
#[simd]
pub fn trace<'a, S: Simd>(
    simd: S,
    (world, lens): (&World<'a>, &Lens),
    rays: &Rays<S>,
    limits: F<S>,
    wanted: Mask<S>,
    any_caster: bool,
) -> Hits<'a> {
    let hits =
        Hits { distances: limits.to_array(), meshlet_of: [-1; LANES], primitives: [0; LANES], meshlets: Vec::new() };
    let mut search = Search { world, lens, rays, any_caster, stopped: 0, hits };
    let top = world.top();
    if let Some(root) = top.tree().nodes.last() {
        visit(simd, &mut search, &top, &Local::new(rays, &Affine3A::IDENTITY), root, wanted.to_bitmask());
    }
    search.hits
}

#[simd]
fn visit<'a, S: Simd>(
    simd: S,
    search: &mut Search<'_, 'a, S>,
    level: &Level<'a>,
    local: &Local,
    node: &TreeNode,
    rays: u64,
) {
    let [cx, cy, cz] = &node.centers;
    let [hx, hy, hz] = &node.half_sizes;
    let center = V3::new(cx.load(simd), cy.load(simd), cz.load(simd));
    let half = V3::new(hx.load(simd), hy.load(simd), hz.load(simd));
    let mut rays_of_child = I::splat(simd, 0);
    let mut nearest = F::splat(simd, f32::INFINITY);
    for ray in Bits(rays) {
        let middle = (center - local.origins[ray]) * local.reciprocals[ray];
        let reach = half * local.reciprocals[ray].abs();
        let enters = middle - reach;
        let leaves = middle + reach;
        let enter = enters.x.max(enters.y).max(enters.z).max(0.0);
        let crosses = enter.simd_le(leaves.x.min(leaves.y).min(leaves.z).min(search.hits.distances[ray]) * 1.000_01);
        rays_of_child |= crosses.to_vector() & (1 << ray);
        nearest = crosses.select(nearest.min(enter), nearest);
    }
    let keys: I<S> = (nearest.bitcast::<I<S>>() & 0x7fff_fff0) | lane_numbers(simd);
    let mut waiting = rays_of_child.simd_gt(0) & lane_numbers(simd).simd_lt(node.count as i32);
    while waiting.any_true() {
        let lane = waiting.select(keys, I::splat(simd, i32::MAX)).reduce_min() as usize % LANES;
        waiting &= !lane_numbers(simd).simd_eq(lane as i32);
        let unbeaten = F::load_array(simd, search.hits.distances).simd_ge(nearest[lane] * 0.999_99).to_bitmask();
        let rays = rays_of_child[lane] as u64 & unbeaten & !search.stopped;
        let child = node.first as usize + lane;
        if rays == 0 {
            continue;
        }
        if !node.has_leaves {
            visit(simd, search, level, local, &level.tree().nodes[child], rays);
            continue;
        }
        let filter = if search.any_caster { QueryFilter::Casters(None) } else { QueryFilter::Surfaces };
        match search.world.enter(simd, level, child, filter) {
            Entered::Nothing => {}
            Entered::Meshlet(meshlet) if matches!(level, Level::Mesh(_)) => {
                intersect(simd, search, &meshlet, local, rays)
            }
            Entered::Meshlet(meshlet) => {
                intersect(simd, search, &meshlet, &Local::new(search.rays, &meshlet.mesh.world_from_local), rays)
            }
            Entered::Level(inner) => {
                let local = Local::new(search.rays, inner.world_from_local());
                with_room(|| visit(simd, search, &inner, &local, inner.tree().root(), rays));
            }
        }
    }
}

/// Möller and Trumbore's test, a little generous so that no ray slips between two triangles.
#[simd]
fn intersect<'a, S: Simd>(
    simd: S,
    search: &mut Search<'_, 'a, S>,
    meshlet: &MeshletInstance<'a>,
    local: &Local,
    rays: u64,
) {
    const SLACK: f32 = 1e-4;
    let cluster = meshlet.cluster();
    let shape = meshlet.shape();
    let index = search.hits.meshlets.len() as i32;
    let cutoff = match meshlet.mesh.alpha() {
        _ if meshlet.mesh.clusters.topology != Topology::Triangles => return,
        Alpha::Mask(cutoff) => Some(cutoff),
        Alpha::Blend if search.any_caster => Some(0.5),
        _ => None,
    };
    // As in a shadow map, a lamp shines out through the back faces of its own bulb.
    let skips_exits = search.any_caster && meshlet.mesh.is_closed && !meshlet.mesh.prepared.material.double_sided;
    for (packet, corners) in cluster.corners.iter().enumerate().take(cluster.primitive_count.div_ceil(LANES)) {
        let corners = corners.load(simd);
        let first = V3::lookup(shape, corners);
        let (e1, e2) = (V3::lookup(shape, corners >> 8) - first, V3::lookup(shape, corners >> 16) - first);
        let normal = e1.cross(e2);
        for ray in Bits(rays & !search.stopped) {
            let offset = first - local.origins[ray];
            let direction = local.directions[ray];
            let slant = normal.along(direction);
            let per_slant = 1.0 / slant;
            let moment = offset.cross(V3::splat(simd, direction));
            let b1 = e2.dot(moment) * per_slant;
            let b2 = -e1.dot(moment) * per_slant;
            let distance = offset.dot(normal) * per_slant;
            let mut hit = b1.simd_ge(-SLACK) & b2.simd_ge(-SLACK) & (b1 + b2).simd_le(1.0 + SLACK);
            hit &= distance.simd_gt(0.0) & distance.simd_lt(search.hits.distances[ray]);
            if skips_exits {
                hit &= slant.simd_gt(0.0);
            }
            let primitives = lane_numbers(simd) + (packet * LANES) as i32;
            if let Some(cutoff) = cutoff.filter(|_| hit.any_true()) {
                let origin = search.rays.origin.lane(ray);
                let direction = search.rays.direction.lane(ray);
                let one = Rays { origin: V3::splat(simd, origin), direction: V3::splat(simd, direction) };
                hit &= surface::opacity(simd, meshlet, primitives, &one, search.lens).simd_ge(cutoff);
            }
            for lane in Bits(hit.to_bitmask()) {
                if distance[lane] < search.hits.distances[ray] {
                    let hits = &mut search.hits;
                    hits.distances[ray] = distance[lane];
                    hits.meshlet_of[ray] = index;
                    hits.primitives[ray] = primitives[lane];
                    search.stopped |= u64::from(search.any_caster) << ray;
                }
            }
        }
    }
    if !search.any_caster && search.hits.meshlet_of.contains(&index) {
        search.hits.meshlets.push(*meshlet);
    }
}
