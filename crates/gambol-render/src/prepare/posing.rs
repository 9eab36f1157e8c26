//! Morphing, skinning and warping a mesh's clusters into world space, sixteen vertices at a time.
//!
//! Linear blend skinning has this wide path. Dual quaternion skinning goes through the definition in
//! `gambol_scene::deform`.

use gambol_scene::deform::Deformation;
use gambol_scene::deformer::Warp;
use gambol_scene::{Aabb, Geometry, Skinning};
use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use super::clusters::{Cluster, Clusters, MAX_VERTICES, Shape};
use super::mesh::Mesh;
use crate::wide::*;

/// A deformed mesh, in buffers that serve frame after frame.
#[derive(Default)]
pub struct Posed {
    pub shape: Shape,
    /// The size that chose the version of the mesh.
    pub pixels: f32,
    pub is_mirrored: bool,
    boxes: Vec<Aabb>,
}

/// Whether the deformation is more than one rigid placement of this mesh.
pub fn deforms(mesh: &Mesh, deformation: &Deformation) -> bool {
    let morphs = deformation.weights.iter().take(mesh.morph_reach.len()).any(|&weight| weight != 0.0);
    morphs || is_skinned(mesh, deformation) || deformation.warp.is_some()
}

fn is_skinned(mesh: &Mesh, deformation: &Deformation) -> bool {
    !deformation.palette.is_empty() && !mesh.joint_bounds.is_empty()
}

/// Whether each vertex is a weighted mean of its joints' placements, which the wide path handles.
fn is_linear(mesh: &Mesh, deformation: &Deformation) -> bool {
    !is_skinned(mesh, deformation) || deformation.skinning == Skinning::Linear
}

/// Whether the deformed mesh can be bounded, and so culled and simplified, before it is posed.
fn is_predictable(mesh: &Mesh, deformation: &Deformation) -> bool {
    is_linear(mesh, deformation) && deformation.warp.is_none()
}

/// A box around the deformed mesh, where one can be had without deforming it.
pub fn cheap_bounds(mesh: &Mesh, deformation: &Deformation) -> Option<Aabb> {
    let reach: f32 =
        deformation.weights.iter().zip(&mesh.morph_reach).map(|(weight, reach)| weight.abs() * reach).sum();
    if !is_predictable(mesh, deformation) {
        None
    } else if is_skinned(mesh, deformation) {
        let placed = mesh
            .joint_bounds
            .iter()
            .map(|(joint, bounds)| bounds.inflated(reach).transformed(&deformation.palette[*joint]));
        let bounds = placed.fold(Aabb::EMPTY, Aabb::union);
        // Weights sum to 1 only within rounding.
        Some(bounds.inflated(1e-6 * bounds.min.abs().max(bounds.max.abs()).max_element()))
    } else {
        Some(mesh.bounds.inflated(reach).transformed(&deformation.world_from_mesh))
    }
}

/// A transform that stands for the whole deformation in scale and handedness.
pub fn typical_transform<'a>(mesh: &Mesh, deformation: &'a Deformation) -> &'a Affine3A {
    let joint = mesh.joint_bounds.first().and_then(|(joint, _)| deformation.palette.get(*joint));
    joint.unwrap_or(&deformation.world_from_mesh)
}

/// A mesh that is not predictable may be posed on several threads, so no walk may wait for it.
#[simd]
pub fn pose<S: Simd>(simd: S, mesh: &Mesh, pixels: f32, deformation: &Deformation, posed: &mut Posed) {
    let geometry = &*mesh.geometry;
    let clusters = mesh.at_size(pixels);
    posed.pixels = pixels;
    posed.is_mirrored = typical_transform(mesh, deformation).matrix3.determinant() < 0.0;
    let general = (!is_linear(mesh, deformation)).then(|| general_vertices(geometry, deformation));
    let rest_stride = clusters.rest.planes_per_cluster;
    // Without tangents, normal maps follow the texture coordinates.
    let stride = if is_predictable(mesh, deformation) { rest_stride } else { rest_stride.min(6) };
    let Posed { shape, boxes, .. } = posed;
    shape.planes_per_cluster = stride;
    if shape.planes.len() < stride * clusters.clusters.len() {
        shape.planes.resize(stride * clusters.clusters.len(), Plane::default());
    }
    let planes = clusters.rest.planes.chunks_exact(rest_stride).zip(shape.planes.chunks_exact_mut(stride));
    for (cluster, (rest, out)) in clusters.clusters.iter().zip(planes) {
        for packet in 0..cluster.vertex_packets {
            if let Some((positions, normals)) = &general {
                V3::gather(positions, cluster.sources[packet].load(simd)).store(out, packet);
                if stride > 3 {
                    V3::gather(normals, cluster.sources[packet].load(simd)).store(&mut out[3..], packet);
                }
            } else {
                let transform = if is_skinned(mesh, deformation) {
                    blend_joints(simd, clusters, cluster, packet, deformation.palette)
                } else {
                    columns(simd, &deformation.world_from_mesh)
                };
                pose_packet(geometry, deformation.weights, cluster, packet, &transform, &rest[..stride], out);
            }
        }
    }
    if let Some(warp) = deformation.warp {
        const CLUSTERS_A_JOB: usize = 32;
        let jobs =
            clusters.clusters.par_chunks(CLUSTERS_A_JOB).zip(shape.planes.par_chunks_mut(CLUSTERS_A_JOB * stride));
        jobs.for_each(|(clusters, planes)| apply_warp(warp, clusters, planes, stride));
    }
    boxes.clear();
    for (cluster, planes) in clusters.clusters.iter().zip(shape.planes.chunks_exact(stride)) {
        let (mut low, mut high) = (V3::load(simd, planes, 0), V3::load(simd, planes, 0));
        for packet in 1..cluster.vertex_packets {
            let position = V3::load(simd, planes, packet);
            (low, high) = (low.min(position), high.max(position));
        }
        boxes.push(Aabb {
            min: Vec3::new(low.x.reduce_min(), low.y.reduce_min(), low.z.reduce_min()),
            max: Vec3::new(high.x.reduce_max(), high.y.reduce_max(), high.z.reduce_max()),
        });
    }
    shape.tree.rebuild(boxes);
}

fn general_vertices(geometry: &Geometry, deformation: &Deformation) -> (Vec<Vec3>, Vec<Vec3>) {
    let unwarped = Deformation { warp: None, ..*deformation };
    (unwarped.positions(geometry).collect(), unwarped.normals(geometry).collect())
}

fn apply_warp(warp: &Warp, clusters: &[Cluster], planes: &mut [Plane], stride: usize) {
    let planes: &mut [[f32; MAX_VERTICES]] = bytemuck::cast_slice_mut(planes);
    let slots = || {
        let counts = clusters.iter().map(|cluster| cluster.vertex_packets * LANES).enumerate();
        counts.flat_map(|(cluster, count)| (0..count).map(move |vertex| (cluster * stride, vertex)))
    };
    let read = |at: usize| -> Vec<Vec3> {
        let vector =
            |(first, vertex): (usize, usize)| Vec3::from_array([0, 1, 2].map(|k| planes[first + at + k][vertex]));
        if at < stride { slots().map(vector).collect() } else { Vec::new() }
    };
    let (mut positions, mut normals) = (read(0), read(3));
    warp.apply(&mut positions, &mut normals);
    for (at, vectors) in [(0, positions), (3, normals)] {
        for ((first, vertex), vector) in slots().zip(vectors) {
            (0..3).for_each(|k| planes[first + at + k][vertex] = vector[k]);
        }
    }
}

#[inline(always)]
fn columns<S: Simd>(simd: S, m: &Affine3A) -> [V3<S>; 4] {
    [V3::splat(simd, m.x_axis), V3::splat(simd, m.y_axis), V3::splat(simd, m.z_axis), V3::splat(simd, m.w_axis)]
}

#[inline(always)]
fn blend_joints<S: Simd>(
    simd: S,
    clusters: &Clusters,
    cluster: &Cluster,
    packet: usize,
    palette: &[Affine3A],
) -> [V3<S>; 4] {
    let mut sum = [V3::zero(simd); 4];
    let range = &cluster.joints[packet];
    for (joint, weights) in &clusters.joint_weights[range.start as usize..range.end as usize] {
        let joint = columns(simd, &palette[*joint as usize]);
        let weights = weights.load(simd);
        for k in 0..4 {
            sum[k] = sum[k] + joint[k] * weights;
        }
    }
    sum
}

#[inline(always)]
fn pose_packet<S: Simd>(
    geometry: &Geometry,
    weights: &[f32],
    cluster: &Cluster,
    packet: usize,
    &[x, y, z, origin]: &[V3<S>; 4],
    rest: &[Plane],
    out: &mut [Plane],
) {
    let simd = x.x.token();
    let has_normals = rest.len() > 3;
    let mut p = V3::load(simd, rest, packet);
    let mut n = if has_normals { V3::load(simd, &rest[3..], packet) } else { p };
    for (morph, &weight) in geometry.morphs.iter().zip(weights) {
        if weight != 0.0 && !morph.positions.is_empty() {
            p = p + V3::gather(&morph.positions, cluster.sources[packet].load(simd)) * weight;
        }
        if weight != 0.0 && !morph.normals.is_empty() {
            n = n + V3::gather(&morph.normals, cluster.sources[packet].load(simd)) * weight;
        }
    }
    (x * p.x + y * p.y + z * p.z + origin).store(out, packet);
    if has_normals {
        // The cofactors, turned outwards again where the transform mirrors.
        let across = y.cross(z);
        let normal = across * n.x + z.cross(x) * n.y + x.cross(y) * n.z;
        (normal * (1.0 / normal.length().max(1e-30)).copysign(x.dot(across))).store(&mut out[3..], packet);
    }
    if rest.len() > 6 {
        let t = V3::load(simd, &rest[6..], packet);
        (x * t.x + y * t.y + z * t.z).store(&mut out[6..], packet);
    }
}
