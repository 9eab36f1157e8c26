//! From a ray and the primitive that it meets to the point's place, normal and material values.
//!
//! Barycentric coordinates come from intersecting the ray with the primitive in the world, which is
//! perspective-correct, needs nothing from the rasteriser but an id, and serves traced rays too.

use gambol_scene::{Shading, Topology, normal_matrix};
use glam::Vec3;

use super::pattern;
use super::texture::{self, Footprint};
use crate::prepare::Map;
use crate::raster::{Lens, Rays};
use crate::wide::*;
use crate::world::MeshletInstance;

/// Sixteen points of one material. Normals are unit vectors on the side that is seen.
pub struct Surface<S: Simd> {
    pub position: V3<S>,
    pub normal: V3<S>,
    pub face_normal: V3<S>,
    pub to_eye: V3<S>,
    /// How far the ray came.
    pub distance: F<S>,
    /// The width of a pixel there, in the world.
    pub pixel: F<S>,
    /// Whether the outside of the face is seen.
    pub is_front: Mask<S>,
    pub color: V3<S>,
    pub opacity: F<S>,
    pub emission: V3<S>,
    pub metallic: F<S>,
    pub roughness: F<S>,
    pub occlusion: F<S>,
}

/// The vertices of sixteen primitives of a cluster.
struct Corners<S: Simd> {
    each: [I<S>; 3],
    /// Those of the one primitive, where all are the same. That is usual, and spares the gathers.
    shared: Option<[u8; 4]>,
}

impl<S: Simd> Corners<S> {
    #[inline(always)]
    fn new(meshlet: &MeshletInstance, primitive: I<S>) -> Self {
        let (simd, all): (_, &[i32]) = (primitive.token(), bytemuck::cast_slice(&meshlet.cluster().corners));
        if primitive.simd_eq(primitive[0]).all_true() {
            let packed = all[primitive[0] as usize % all.len()];
            return Self { each: [I::splat(simd, 0); 3], shared: Some(packed.to_le_bytes()) };
        }
        let packed: I<S> = gather_floats(bytemuck::cast_slice(all), primitive).bitcast();
        Self { each: [packed, packed >> 8, packed >> 16], shared: None }
    }

    /// An attribute at corner 0, and its change to the other two.
    #[inline(always)]
    fn differences(&self, plane: &Plane) -> [F<S>; 3] {
        let [a, b, c] = match self.shared {
            Some([a, b, c, _]) => {
                let (simd, values): (_, &[f32; 64]) = (self.each[0].token(), bytemuck::cast_ref(plane));
                let at = |corner: u8| values[usize::from(corner) % 64];
                [F::splat(simd, at(a)), F::splat(simd, at(b)), F::splat(simd, at(c))]
            }
            None => [lookup(plane, self.each[0]), lookup(plane, self.each[1]), lookup(plane, self.each[2])],
        };
        [a, b - a, c - a]
    }
}

/// Where rays meet their primitives.
struct Hit<S: Simd> {
    corners: Corners<S>,
    /// The shares of corners 1 and 2.
    shares: [F<S>; 2],
    /// The gradients of those shares in the world.
    gradients: [V3<S>; 2],
    /// How the point moves over one pixel across and one down.
    steps: [V3<S>; 2],
    position: V3<S>,
    /// The unit normal on the side from which the corners go anticlockwise.
    normal: V3<S>,
    along_ray: F<S>,
}

impl<S: Simd> Hit<S> {
    #[inline(always)]
    fn new(meshlet: &MeshletInstance, primitive: I<S>, rays: &Rays<S>, lens: &Lens) -> Self {
        let simd = primitive.token();
        let shape = meshlet.shape();
        let world = &meshlet.mesh.world_from_local;
        let corners = Corners::new(meshlet, primitive);
        let [x, y, z] =
            [corners.differences(&shape[0]), corners.differences(&shape[1]), corners.differences(&shape[2])];
        let first = V3::new(x[0], y[0], z[0]).transformed(world);
        let e1 = V3::new(x[1], y[1], z[1]).rotated(&world.matrix3);
        let e2 = V3::new(x[2], y[2], z[2]).rotated(&world.matrix3);
        let direction = rays.direction;
        let from_first = rays.origin - first;

        // A line or a point stands for a sliver that faces the ray.
        let is_triangle = meshlet.mesh.clusters.topology == Topology::Triangles;
        let across = if is_triangle { e2 } else { direction.cross(e1) };
        let cross = if is_triangle { e1.cross(e2) } else { -direction };
        let per_area = 1.0 / cross.length().max(1e-30);
        let normal = cross * per_area;
        let gradients = match is_triangle {
            true => [e2.cross(normal) * per_area, normal.cross(e1) * per_area],
            false => [across.cross(direction) * (1.0 / across.dot(across).max(1e-30)), V3::zero(simd)],
        };
        let per_slant = 1.0 / direction.dot(normal);
        let along_ray = -from_first.dot(normal) * per_slant;
        let offset = from_first + direction * along_ray;
        let (b1, b2) = (saturate(offset.dot(gradients[0])), saturate(offset.dot(gradients[1])));
        let inside = 1.0 / (b1 + b2).max(1.0);
        let shares = [b1 * inside, b2 * inside];

        let spread = if lens.is_perspective { along_ray } else { F::splat(simd, 1.0) };
        let mut steps = [V3::splat(simd, lens.world_from_clip.x_axis), V3::splat(simd, lens.world_from_clip.y_axis)];
        for step in &mut steps {
            *step = (*step - direction * (step.dot(normal) * per_slant)) * spread;
        }
        Self { corners, shares, gradients, steps, position: first + e1 * shares[0] + e2 * shares[1], normal, along_ray }
    }

    #[inline(always)]
    fn blend(&self, plane: &Plane) -> F<S> {
        let [first, d1, d2] = self.corners.differences(plane);
        first + d1 * self.shares[0] + d2 * self.shares[1]
    }

    #[inline(always)]
    fn blend_vector(&self, planes: &[Plane]) -> V3<S> {
        V3::new(self.blend(&planes[0]), self.blend(&planes[1]), self.blend(&planes[2]))
    }

    /// One texture coordinate, and its gradient in the world.
    #[inline(always)]
    fn coordinate(&self, plane: &Plane) -> (F<S>, V3<S>) {
        let [first, d1, d2] = self.corners.differences(plane);
        (first + d1 * self.shares[0] + d2 * self.shares[1], self.gradients[0] * d1 + self.gradients[1] * d2)
    }
}

/// The planes of the texture coordinates that a map asks for, or of the first set if it is missing.
fn uv_planes<'a>(meshlet: &MeshletInstance<'a>, map: &Map) -> Option<&'a [Plane]> {
    let sets = meshlet.mesh.clusters.uv_sets;
    (sets > 0).then(|| &meshlet.attributes()[if map.texture.uv_set < sets { 2 * map.texture.uv_set } else { 0 }..])
}

#[simd]
fn sample<S: Simd>(simd: S, meshlet: &MeshletInstance, hit: &Hit<S>, map: &Map) -> (V3<S>, F<S>) {
    let zero = [F::splat(simd, 0.0); 2];
    let mut uv = Footprint { at: zero, across: zero, down: zero };
    if let Some(planes) = uv_planes(meshlet, map) {
        for (k, plane) in planes[..2].iter().enumerate() {
            let (at, gradient) = hit.coordinate(plane);
            uv.at[k] = at;
            uv.across[k] = gradient.dot(hit.steps[0]);
            uv.down[k] = gradient.dot(hit.steps[1]);
        }
    }
    texture::sample(simd, map, &uv)
}

#[inline(always)]
fn base_color<S: Simd>(simd: S, meshlet: &MeshletInstance, hit: &Hit<S>) -> (V3<S>, F<S>) {
    let prepared = meshlet.mesh.prepared;
    let clusters = meshlet.mesh.clusters;
    let tint = meshlet.mesh.tint;
    let mut color = V3::splat(simd, prepared.material.color.truncate());
    let mut opacity = F::splat(simd, prepared.material.color.w * tint.w);
    if let Some(pattern) = &prepared.material.pattern {
        // Outside the world, a pattern follows the undeformed mesh.
        let rest = &clusters.rest.planes[meshlet.index * clusters.rest.planes_per_cluster..];
        let point = if pattern.in_world { hit.position } else { hit.blend_vector(rest) };
        let local_from_world = meshlet.mesh.world_from_local.matrix3.inverse_or_zero();
        let [across, down] = hit.steps;
        let steps = if pattern.in_world {
            hit.steps
        } else {
            [across.rotated(&local_from_world), down.rotated(&local_from_world)]
        };
        color = color.mix(V3::splat(simd, pattern.color), pattern::share(simd, pattern, point, &steps));
    }
    if let Some(map) = &prepared.color_map {
        let texel = sample(simd, meshlet, hit, map);
        color = color * texel.0;
        opacity *= texel.1;
    }
    if clusters.has_colors {
        let planes = &meshlet.attributes()[2 * clusters.uv_sets..];
        color = color * hit.blend_vector(planes);
        opacity *= hit.blend(&planes[3]);
    }
    (color * tint.truncate(), opacity)
}

/// Only the opacity, for cut-outs.
#[simd]
pub fn opacity<S: Simd>(simd: S, meshlet: &MeshletInstance, primitive: I<S>, rays: &Rays<S>, lens: &Lens) -> F<S> {
    base_color(simd, meshlet, &Hit::new(meshlet, primitive, rays, lens)).1
}

impl<S: Simd> Surface<S> {
    #[inline(always)]
    pub fn new(meshlet: &MeshletInstance, primitive: I<S>, rays: &Rays<S>, lens: &Lens) -> Self {
        let simd = primitive.token();
        let prepared = meshlet.mesh.prepared;
        let shape = meshlet.shape();
        let hit = Hit::new(meshlet, primitive, rays, lens);
        let material = &prepared.material;
        let ray_length = rays.direction.length();
        let to_eye = rays.direction * (-1.0 / ray_length);
        let is_anticlockwise = hit.normal.dot(to_eye).simd_ge(0.0);
        let is_front = is_anticlockwise ^ Mask::splat(simd, meshlet.mesh.is_mirrored);
        let face_normal = (-hit.normal).unless(is_anticlockwise, hit.normal);

        let mut normal = (-face_normal).unless(is_front, face_normal);
        if shape.len() > 3 {
            let smooth = hit.blend_vector(&shape[3..]).rotated(&normal_matrix(&meshlet.mesh.world_from_local.matrix3));
            let length = smooth.length();
            normal = normal.unless(length.simd_gt(0.0), smooth * (1.0 / length));
        }
        if let Some(map) = &prepared.normal_map {
            normal = bumped(simd, meshlet, &hit, map, normal);
        }

        let pixel = if lens.is_perspective { hit.along_ray.abs() * lens.pixel() } else { F::splat(simd, lens.pixel()) };
        let (color, opacity) = base_color(simd, meshlet, &hit);
        let (metallic, roughness) = match material.shading {
            Shading::MetallicRoughness { metallic, roughness } => (metallic, roughness),
            Shading::Phong { .. } | Shading::Unlit => (0.0, 0.0),
        };
        let mut surface = Self {
            position: hit.position,
            normal: (-normal).unless(is_front, normal),
            face_normal,
            to_eye,
            distance: hit.along_ray * ray_length,
            pixel,
            is_front,
            color,
            opacity,
            emission: V3::splat(simd, material.emission * meshlet.mesh.tint.truncate()),
            metallic: F::splat(simd, metallic),
            roughness: F::splat(simd, roughness),
            occlusion: F::splat(simd, 1.0),
        };
        if let Some(map) = &prepared.metallic_roughness_map {
            let texel = sample(simd, meshlet, &hit, map).0;
            surface.roughness = texel.y * roughness;
            surface.metallic = texel.z * metallic;
        }
        if let Some(map) = &prepared.emission_map {
            surface.emission = surface.emission * sample(simd, meshlet, &hit, map).0;
        }
        if let Some(map) = &prepared.occlusion_map {
            surface.occlusion = 1.0 + (sample(simd, meshlet, &hit, map).0.x - 1.0) * material.occlusion_strength;
        }
        surface
    }

    /// A matte point of a level floor, for finding its shadows.
    #[inline(always)]
    pub fn level(position: V3<S>, to_eye: V3<S>, pixel: F<S>) -> Self {
        let simd = pixel.token();
        let up = V3::splat(simd, Vec3::Y);
        let zero = F::splat(simd, 0.0);
        let one = F::splat(simd, 1.0);
        Self {
            position,
            normal: up,
            face_normal: up,
            to_eye,
            distance: zero,
            pixel,
            is_front: Mask::splat(simd, true),
            color: V3::grey(one),
            opacity: one,
            emission: V3::grey(zero),
            metallic: zero,
            roughness: one,
            occlusion: one,
        }
    }
}

/// The outward normal, tilted by a normal map.
#[simd]
fn bumped<S: Simd>(simd: S, meshlet: &MeshletInstance, hit: &Hit<S>, map: &Map, normal: V3<S>) -> V3<S> {
    let Some(planes) = uv_planes(meshlet, map) else { return normal };
    let shape = meshlet.shape();
    let scale = meshlet.mesh.prepared.material.normal_scale;
    let (tangent, handedness) = if let Some(signs) = meshlet.attributes().last().filter(|_| shape.len() > 6) {
        let mirror = if meshlet.mesh.is_mirrored { -1.0 } else { 1.0 };
        (hit.blend_vector(&shape[6..]).rotated(&meshlet.mesh.world_from_local.matrix3), hit.blend(signs) * mirror)
    } else {
        // The tangent runs along a line of constant v, towards rising u; the bitangent, towards falling v.
        let (_, along_u) = hit.coordinate(&planes[0]);
        let (_, along_v) = hit.coordinate(&planes[1]);
        let level = normal.cross(along_v);
        let handedness = level.dot(along_u);
        (level * F::splat(simd, 1.0).copysign(handedness), handedness)
    };
    let tangent = (tangent - normal * tangent.dot(normal)).normalized();
    let bitangent = normal.cross(tangent) * F::splat(simd, 1.0).copysign(handedness);
    let tilt = sample(simd, meshlet, hit, map).0 * 2.0 - Vec3::ONE;
    ((tangent * tilt.x + bitangent * tilt.y) * scale + normal * tilt.z.max(1e-3)).normalized()
}
