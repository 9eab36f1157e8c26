//! A mesh cut into clusters, or meshlets, of at most 64 vertices, with each attribute stored as a [`Plane`] (structure
//! of arrays). A cluster is the unit of culling, rasterising and shading: small enough that a vertex is found by a
//! shuffle of four vectors.

use std::ops::Range;

use gambol_scene::{Aabb, Geometry, Influences, Topology};
use glam::Vec3;

use super::tree::{Tree, spatial_order};
use crate::wide::{Floats, Ints, LANES, Plane};

pub const MAX_VERTICES: usize = 64;
pub const MAX_PRIMITIVES: usize = 128;

pub struct Cluster {
    /// Each primitive's three vertices, a byte each. Lines and points repeat their last one, and
    /// spare slots are 0, which is a triangle with no area.
    pub corners: [Ints; MAX_PRIMITIVES / LANES],
    /// Where each vertex is in the geometry. Spare slots repeat the first.
    pub sources: [Ints; MAX_VERTICES / LANES],
    /// For each packet of sixteen vertices, its part of [`Clusters::joint_weights`].
    pub joints: [Range<u32>; MAX_VERTICES / LANES],
    pub vertex_packets: usize,
    pub primitive_count: usize,
}

/// The attributes that deformation changes: positions, then any normals, then any tangents.
#[derive(Default)]
pub struct Shape {
    pub planes: Vec<Plane>,
    /// 3, 6 or 9.
    pub planes_per_cluster: usize,
    pub tree: Tree,
}

pub struct Clusters {
    pub topology: Topology,
    pub clusters: Vec<Cluster>,
    pub rest: Shape,
    /// Sets of texture coordinates, then any colours, then any bitangent signs.
    attributes: Vec<Plane>,
    attributes_per_cluster: usize,
    pub uv_sets: usize,
    pub has_colors: bool,
    /// Every joint that moves some vertex of a packet, with its weight on each. Neighbours share few
    /// joints, so this needs no gathering, however many joints and weights the skin has.
    pub joint_weights: Vec<(u32, Floats)>,
}

/// The vertices of one cluster, and its primitives as indices into them.
struct Group {
    vertices: Vec<u32>,
    corners: Vec<u8>,
    bounds: Aabb,
}

impl Clusters {
    /// `indices` are the geometry's own, or those of a simpler version of it.
    pub fn new(geometry: &Geometry, indices: &[u32]) -> Self {
        let mut groups = split(geometry, indices);
        spatial_order(&mut groups, &|group| group.bounds.center());
        let uvs: Vec<_> = geometry.uvs.iter().take_while(|set| !set.is_empty()).collect();
        let has_normals = !geometry.normals.is_empty();
        let has_colors = !geometry.colors.is_empty();
        let has_tangents = has_normals && !geometry.tangents.is_empty();
        let mut mesh = Self {
            topology: geometry.topology,
            clusters: Vec::with_capacity(groups.len()),
            rest: Shape {
                planes: Vec::new(),
                planes_per_cluster: 3 * (1 + usize::from(has_normals) + usize::from(has_tangents)),
                tree: Tree::new(groups.iter().map(|group| group.bounds).collect()),
            },
            attributes: Vec::new(),
            attributes_per_cluster: 2 * uvs.len() + 4 * usize::from(has_colors) + usize::from(has_tangents),
            uv_sets: uvs.len(),
            has_colors,
            joint_weights: Vec::new(),
        };
        mesh.rest.planes.reserve_exact(groups.len() * mesh.rest.planes_per_cluster);
        mesh.attributes.reserve_exact(groups.len() * mesh.attributes_per_cluster);
        for group in &groups {
            let sources: [u32; MAX_VERTICES] =
                std::array::from_fn(|k| *group.vertices.get(k).unwrap_or(&group.vertices[0]));
            push_planes(&mut mesh.rest.planes, &sources, |v| geometry.positions[v].to_array());
            if has_normals {
                push_planes(&mut mesh.rest.planes, &sources, |v| geometry.normals[v].to_array());
            }
            uvs.iter().for_each(|set| push_planes(&mut mesh.attributes, &sources, |v| set[v].to_array()));
            if has_colors {
                push_planes(&mut mesh.attributes, &sources, |v| geometry.colors[v].to_array());
            }
            if has_tangents {
                push_planes(&mut mesh.rest.planes, &sources, |v| geometry.tangents[v].truncate().to_array());
                push_planes(&mut mesh.attributes, &sources, |v| [geometry.tangents[v].w]);
            }
            mesh.push_cluster(group, &sources, geometry.influences.as_ref());
        }
        mesh
    }

    pub fn attributes(&self, cluster: usize) -> &[Plane] {
        &self.attributes[cluster * self.attributes_per_cluster..][..self.attributes_per_cluster]
    }

    fn push_cluster(&mut self, group: &Group, sources: &[u32; MAX_VERTICES], influences: Option<&Influences>) {
        let per_primitive = self.topology.indices_per_primitive();
        let mut corners = [0; MAX_PRIMITIVES];
        for (packed, primitive) in corners.iter_mut().zip(group.corners.chunks(per_primitive)) {
            *packed = i32::from_le_bytes([
                primitive[0],
                primitive[1.min(per_primitive - 1)],
                primitive[per_primitive - 1],
                0,
            ]);
        }
        let vertex_packets = group.vertices.len().div_ceil(LANES);
        let joints = std::array::from_fn(|packet| match influences {
            Some(influences) if packet < vertex_packets => {
                self.push_weights(&sources[packet * LANES..][..LANES], influences)
            }
            _ => 0..0,
        });
        self.clusters.push(Cluster {
            corners: bytemuck::cast(corners),
            sources: bytemuck::cast(*sources),
            joints,
            vertex_packets,
            primitive_count: group.corners.len() / per_primitive,
        });
    }

    /// Joints go in rising order, so that copies of a vertex in two packets sum to the same bits.
    fn push_weights(&mut self, vertices: &[u32], influences: &Influences) -> Range<u32> {
        let start = self.joint_weights.len();
        for (lane, &vertex) in vertices.iter().enumerate() {
            for (joint, weight) in influences.of(vertex as usize) {
                let found = self.joint_weights[start..].binary_search_by_key(&(joint as u32), |entry| entry.0);
                let slot = start + found.unwrap_or_else(|gap| gap);
                if found.is_err() {
                    self.joint_weights.insert(slot, (joint as u32, Floats::default()));
                }
                self.joint_weights[slot].1.0[lane] += weight;
            }
        }
        start as u32..self.joint_weights.len() as u32
    }
}

fn push_planes<const N: usize>(
    planes: &mut Vec<Plane>,
    sources: &[u32; MAX_VERTICES],
    value: impl Fn(usize) -> [f32; N],
) {
    let values = sources.map(|source| value(source as usize));
    planes.extend((0..N).map(|component| bytemuck::cast::<_, Plane>(values.map(|value| value[component]))));
}

pub fn vertex_adapter(positions: &[Vec3]) -> meshopt::VertexDataAdapter<'_> {
    meshopt::VertexDataAdapter::new(bytemuck::cast_slice(positions), size_of::<Vec3>(), 0).expect("whole vertices")
}

fn split(geometry: &Geometry, indices: &[u32]) -> Vec<Group> {
    let position = |vertex: &u32| geometry.positions[*vertex as usize];
    let group = |vertices: &[u32], corners: Vec<u8>| Group {
        vertices: vertices.to_vec(),
        corners,
        bounds: Aabb::of(vertices.iter().map(position)),
    };
    if indices.is_empty() {
        return Vec::new();
    }
    if geometry.topology == Topology::Triangles {
        let meshlets =
            meshopt::build_meshlets(indices, &vertex_adapter(&geometry.positions), MAX_VERTICES, MAX_PRIMITIVES, 0.0);
        return meshlets.iter().map(|meshlet| group(meshlet.vertices, meshlet.triangles.to_vec())).collect();
    }
    let mut primitives: Vec<&[u32]> = indices.chunks(geometry.topology.indices_per_primitive()).collect();
    spatial_order(&mut primitives, &|primitive| position(&primitive[0]));
    primitives
        .concat()
        .chunks(MAX_VERTICES)
        .map(|vertices| group(vertices, (0..vertices.len() as u8).collect()))
        .collect()
}
