//! The colour of sixteen points of one meshlet: lamps, shadows, the surroundings and fog.
//!
//! At high quality, mirrors and glass are followed by Whitted ray tracing, and soft shadows by rays spread over the
//! lamp.

pub mod floor;
pub mod lights;
pub mod material;
mod pattern;
pub mod shadow;
pub mod shadow_page;
pub mod surface;
pub mod surroundings;
mod texture;
mod trace;

use gambol_scene::{Aabb, Alpha, Shading, Topology};
use glam::Vec3;
use lights::{Arrival, Lamp};
use material::Response;
use shadow_page::PageReader;
use surface::Surface;
use surroundings::Surroundings;

use crate::Quality;
use crate::raster::{Lens, Rays};
use crate::stack::with_room;
use crate::wide::*;
use crate::world::{MeshletInstance, World};

/// How many surfaces a traced ray may bounce off or pass through.
const BOUNCES: u32 = 6;
/// A ray that would add less than this to its pixel is not traced.
const NEGLIGIBLE: f32 = 0.02;
/// How far off its surface a ray starts, in pixels, so that it does not hit the surface itself.
const RAY_BIAS: f32 = 0.05;
/// The same as a share of the point's coordinates, which covers their rounding far from the origin.
const ROUNDING_BIAS: f32 = 2e-6;
/// The golden angle, in turns. It spreads points evenly over a disc (Vogel's spiral).
const GOLDEN_TURN: f32 = 0.381_966;

/// All of a frame that shading reads.
pub struct ShadingContext<'a> {
    pub world: &'a World<'a>,
    /// For the whole picture.
    pub lens: Lens,
    pub picture_height: f32,
    pub lamps: &'a [Lamp],
    /// The part of the staged floor that may have shadows.
    pub shadowed: Aabb,
    pub surroundings: &'a Surroundings,
    pub quality: Quality,
}

/// One thread's state for shading.
pub struct Shader<'a> {
    pub context: &'a ShadingContext<'a>,
    pub pages: PageReader<'a>,
    /// The lamps that can reach the current tile.
    pub nearby: &'a mut Vec<u32>,
}

/// How a ray came to a surface.
#[derive(Clone, Copy)]
pub struct Path<S: Simd> {
    /// The lanes that hold a ray.
    pub wanted: Mask<S>,
    /// The share of each ray's light that reaches the eye.
    pub weight: F<S>,
    pub bounces: u32,
}

/// A surface sends `color + passed * behind` to the eye.
pub struct Shaded<S: Simd> {
    pub color: V3<S>,
    pub passed: V3<S>,
    /// The direction from which the passed light comes.
    pub onward: V3<S>,
    pub position: V3<S>,
}

#[simd]
pub fn shade<S: Simd>(
    simd: S,
    shader: &mut Shader,
    meshlet: &MeshletInstance,
    primitives: I<S>,
    rays: &Rays<S>,
    path: Path<S>,
) -> Shaded<S> {
    let context = shader.context;
    let material = &meshlet.mesh.prepared.material;
    let surface = Surface::new(meshlet, primitives, rays, &context.lens);
    let mut color = surface.color;
    let mut passed = V3::zero(simd);
    let mut onward = -surface.to_eye;
    let has_no_normals = meshlet.mesh.clusters.topology != Topology::Triangles && meshlet.shape().len() == 3;
    if material.shading != Shading::Unlit && !has_no_normals {
        let response = Response::new(material, &surface);
        if meshlet.mesh.transmits() {
            passed = response.transmitted;
            onward = material::refracted(&surface, material.ior);
        }
        color = direct_light(simd, shader, &surface, &response, path);
        color = color + response.diffuse * (context.surroundings.irradiance(surface.normal) * surface.occlusion);
        if material::reflects(material) {
            let mirrored = (-surface.to_eye).reflected(surface.normal);
            let mut reflection = context.surroundings.radiance(mirrored, surface.roughness) * surface.occlusion;
            if context.quality == Quality::High {
                // One ray stands for a narrow lobe only; wider ones keep the blurred surroundings.
                // Tracing fades out between roughnesses of 0.2 and 0.45.
                let sharpness = 1.0 - smooth(surface.roughness * 4.0 - 0.8);
                let traced = follow(simd, shader, &surface, mirrored, path, response.reflected.mean() * sharpness);
                reflection = reflection.mix(traced, sharpness);
            }
            color = color + response.reflected * reflection;
        }
        if context.quality == Quality::High && meshlet.mesh.transmits() {
            color = color + passed * follow(simd, shader, &surface, onward, path, passed.mean());
            passed = V3::zero(simd);
            onward = -surface.to_eye;
        }
    }
    color = color + surface.emission;
    if let Some(fog) = &context.world.frame.environment.fog {
        let clear = exp2((surface.distance - fog.start).max(0.0) * (-fog.density * std::f32::consts::LOG2_E));
        color = (passed.complement() * fog.color).mix(color, clear);
    }
    if meshlet.mesh.alpha() == Alpha::Blend {
        let opacity = saturate(surface.opacity);
        color = color * opacity;
        passed = passed * opacity + V3::grey(1.0 - opacity);
    }
    Shaded { color, passed, onward, position: surface.position }
}

#[inline(always)]
fn direct_light<S: Simd>(
    simd: S,
    shader: &mut Shader,
    surface: &Surface<S>,
    response: &Response<S>,
    path: Path<S>,
) -> V3<S> {
    let lamps = shader.context.lamps;
    let mut sum = V3::zero(simd);
    // A ray that has bounced has left the tile.
    for k in 0..if path.bounces == 0 { shader.nearby.len() } else { lamps.len() } {
        let index = if path.bounces == 0 { shader.nearby[k] } else { k as u32 };
        let lamp = &lamps[index as usize];
        let Some(arrival) = lamp.arrive(surface.position) else { continue };
        let lit = path.wanted & surface.normal.dot(arrival.to_light).simd_gt(0.0) & arrival.strength.simd_gt(0.0);
        if !lit.any_true() {
            continue;
        }
        let mut strength = arrival.strength;
        if lamp.casts_shadows {
            strength *= shader.visibility(simd, (index, lamp), (surface, &arrival), lit, true);
        }
        sum = sum + response.to_light(arrival.to_light) * strength * lamp.color;
    }
    sum
}

impl Shader<'_> {
    #[inline(always)]
    fn visibility<S: Simd>(
        &mut self,
        simd: S,
        lamp: (u32, &Lamp),
        at: (&Surface<S>, &Arrival<S>),
        wanted: Mask<S>,
        is_caster: bool,
    ) -> F<S> {
        match self.context.quality {
            Quality::Standard => {
                shadow::visibility(simd, &mut self.pages, lamp, at, wanted, (is_caster, self.context.picture_height))
            }
            Quality::High => traced_visibility(simd, self.context, at, wanted),
        }
    }
}

/// A point just off the surface, on the side towards which a ray leaves.
#[inline(always)]
fn departure<S: Simd>(surface: &Surface<S>, direction: V3<S>) -> V3<S> {
    let size = surface.position.max(-surface.position);
    let step = surface.pixel * RAY_BIAS + (size.x + size.y + size.z) * ROUNDING_BIAS;
    surface.position + surface.face_normal * step.copysign(surface.face_normal.dot(direction))
}

/// Rays to points spread over the lamp's disc: four near its rim, and the rest only where those disagree.
#[simd]
fn traced_visibility<S: Simd>(
    simd: S,
    context: &ShadingContext,
    (surface, arrival): (&Surface<S>, &Arrival<S>),
    mut wanted: Mask<S>,
) -> F<S> {
    const RAYS: usize = 24;
    const RIM_RAYS: usize = 4;
    let to_light = arrival.to_light;
    let p = surface.position;
    let across = to_light.cross(V3::splat(simd, Vec3::new(0.3, 0.1, 0.95))).normalized();
    let down = to_light.cross(across);
    let turn = hash(p.x.bitcast::<I<S>>() * 31 + p.y.bitcast::<I<S>>() * 17 + p.z.bitcast::<I<S>>());
    // Lifting along the smooth normal keeps the facets of a curved surface from shadowing each other.
    let curvature = saturate((surface.normal - surface.face_normal).length() * 30.0);
    let origin = departure(surface, surface.face_normal) + surface.normal * (surface.pixel * curvature);
    let mut clear = F::splat(simd, 0.0);
    let mut cast = F::splat(simd, 0.0);
    for ray in 0..RAYS {
        if ray == RIM_RAYS {
            wanted &= clear.simd_gt(0.0) & clear.simd_lt(cast);
        }
        if !wanted.any_true() {
            break;
        }
        let radius = 0.8 * shadow::SOFTNESS * (1.0 - ray as f32 / RAYS as f32).sqrt();
        let angle = turn + ray as f32 * GOLDEN_TURN;
        let direction = to_light + (across * sin_turns(angle) + down * sin_turns(angle + 0.25)) * radius;
        let hits = trace::trace(
            simd,
            (context.world, &context.lens),
            &Rays { origin, direction },
            arrival.distance,
            wanted,
            true,
        );
        let counted = keep(wanted, F::splat(simd, 1.0));
        clear += keep(I::load_array(simd, hits.meshlet_of).simd_lt(0), counted);
        cast += counted;
    }
    cast.simd_gt(0.0).select(clear / cast, F::splat(simd, 1.0))
}

/// The light that comes to a surface from a unit direction, of which `share` goes on along the path.
#[simd]
fn follow<S: Simd>(
    simd: S,
    shader: &mut Shader,
    from: &Surface<S>,
    direction: V3<S>,
    path: Path<S>,
    share: F<S>,
) -> V3<S> {
    let weight = path.weight * share;
    let path = Path { wanted: path.wanted & weight.simd_gt(NEGLIGIBLE), weight, bounces: path.bounces + 1 };
    with_room(|| light_along(simd, shader, &Rays { origin: departure(from, direction), direction }, path))
}

#[simd]
fn light_along<S: Simd>(simd: S, shader: &mut Shader, rays: &Rays<S>, path: Path<S>) -> V3<S> {
    let context = shader.context;
    let zero = F::splat(simd, 0.0);
    let mut color = context.surroundings.radiance(rays.direction, zero);
    if path.bounces > BOUNCES || !path.wanted.any_true() {
        return color;
    }
    let floor = context.world.frame.floor.as_ref();
    let to_floor = (floor.map_or(f32::NEG_INFINITY, |floor| floor.center.y) - rays.origin.y) / rays.direction.y;
    let limits = to_floor.simd_gt(0.0).select(to_floor, F::splat(simd, f32::INFINITY));
    let hits = trace::trace(simd, (context.world, &context.lens), rays, limits, path.wanted, false);
    let meshlet_of = I::load_array(simd, hits.meshlet_of);
    if let Some(floor) = floor {
        color = floor::over_floor(simd, shader, floor, rays, path.wanted & meshlet_of.simd_lt(0), (color, 1.0)).0;
    }
    for (index, meshlet) in (0..).zip(&hits.meshlets) {
        let here = Path { wanted: meshlet_of.simd_eq(index), ..path };
        if here.wanted.any_true() {
            let mut shaded = shade(simd, shader, meshlet, I::load_array(simd, hits.primitives), rays, here);
            if meshlet.mesh.alpha() == Alpha::Blend {
                let origin = shaded.position + rays.direction * (F::load_array(simd, hits.distances) * 1e-3);
                let onward = Path { weight: path.weight * shaded.passed.mean(), bounces: path.bounces + 1, ..here };
                shaded.color = shaded.color
                    + shaded.passed * with_room(|| light_along(simd, shader, &Rays { origin, ..*rays }, onward));
            }
            color = color.unless(here.wanted, shaded.color);
        }
    }
    color
}
