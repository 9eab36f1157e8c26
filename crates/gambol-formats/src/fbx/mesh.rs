//! Polygons with values at their corners, as indexed geometry: one for each material and topology.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_scene::color::linear_from_srgb;
use gambol_scene::{Diagnostic, Geometry, Influences, Morph, Topology};
use glam::{Vec2, Vec3, Vec4};

use super::{Result, vec3};
use crate::influences::InfluenceList;
use crate::limits::Budget;
use crate::normals;

/// Each geometry comes with the slot of its material.
pub fn read(mesh: &ufbx::Mesh, budget: &Budget) -> Result<Vec<(usize, Arc<Geometry>)>> {
    budget.spend(mesh.num_triangles, 12)?;
    let normals = corner_normals(mesh);
    let mut geometries = Vec::new();
    let mut scratch = Vec::new();
    for part in &mesh.material_parts {
        let mut points = Vec::new();
        let mut lines = Vec::new();
        let mut triangles = Vec::new();
        for face in part.face_indices.iter().map(|&face| mesh.faces[face as usize]) {
            let corners = face.index_begin..face.index_begin + face.num_indices;
            match face.num_indices {
                0 | 1 => points.extend(corners),
                2 => lines.extend(corners),
                3 => triangles.extend(corners),
                sides => {
                    scratch.resize(3 * (sides as usize - 2), 0);
                    let count = ufbx::triangulate_face(&mut scratch, mesh, face) as usize;
                    triangles.extend(&scratch[..3 * count]);
                }
            }
        }
        for (topology, corners) in
            [(Topology::Triangles, triangles), (Topology::Lines, lines), (Topology::Points, points)]
        {
            if !corners.is_empty() {
                let normals = if topology == Topology::Triangles { &normals[..] } else { &[] };
                geometries.push((part.index as usize, Arc::new(geometry(mesh, topology, &corners, normals, budget)?)));
            }
        }
    }
    Ok(geometries)
}

/// The file's normals, or those of its smoothing groups; with neither, smooth except at creases.
fn corner_normals(mesh: &ufbx::Mesh) -> Vec<Vec3> {
    let has_groups = !mesh.face_smoothing.is_empty() || !mesh.edge_smoothing.is_empty();
    if mesh.vertex_normal.exists && (!mesh.generated_normals || has_groups) {
        let stored = &mesh.vertex_normal;
        return (0..mesh.num_indices)
            .map(|corner| at(&stored.indices, &stored.values, corner).map_or(Vec3::ZERO, vec3).normalize_or_zero())
            .collect();
    }
    let faces = mesh.faces.iter().map(|face| face.index_begin as usize..(face.index_begin + face.num_indices) as usize);
    let positions: Vec<Vec3> = mesh.vertices.iter().copied().map(vec3).collect();
    normals::creased(&positions, &mesh.vertex_indices, faces)
}

fn at<T: Copy>(indices: &[u32], values: &[T], corner: usize) -> Option<T> {
    values.get(*indices.get(corner)? as usize).copied()
}

fn geometry(
    mesh: &ufbx::Mesh,
    topology: Topology,
    corners: &[u32],
    normals: &[Vec3],
    budget: &Budget,
) -> Result<Geometry> {
    let uv = |set: &ufbx::UvSet, corner| {
        let uv = at(&set.vertex_uv.indices, &set.vertex_uv.values, corner)
            .map(|uv| Vec2::new(uv.x as f32, 1.0 - uv.y as f32));
        uv.filter(|uv| uv.is_finite()).unwrap_or(Vec2::ZERO)
    };
    // The colours of an OBJ file were made linear as it was tidied.
    let is_srgb = mesh.element.scene.metadata.file_format == ufbx::FileFormat::Fbx;
    let linear = |color: Vec4| if is_srgb { color.truncate().map(linear_from_srgb).extend(color.w) } else { color };
    let color = |corner| {
        let color = at(&mesh.vertex_color.indices, &mesh.vertex_color.values, corner);
        color.map(|c| linear(glam::DVec4::new(c.x, c.y, c.z, c.w).as_vec4())).filter(|color| color.is_finite())
    };
    let uv_sets = &(*mesh.uv_sets)[..mesh.uv_sets.len().min(UV_SETS)];
    let mut kept = Vec::new();
    let mut welded = HashMap::with_capacity(corners.len() / 4);
    let indices = corners.iter().map(|&corner| {
        let corner = corner as usize;
        let key = (
            mesh.vertex_indices[corner],
            normals.get(corner).map(|normal| normal.to_array().map(f32::to_bits)),
            std::array::from_fn::<_, UV_SETS, _>(|set| {
                uv_sets.get(set).map_or([0; 2], |set| uv(set, corner).to_array().map(f32::to_bits))
            }),
            color(corner).map(|color| color.to_array().map(f32::to_bits)),
        );
        *welded.entry(key).or_insert_with(|| {
            kept.push(corner);
            kept.len() as u32 - 1
        })
    });
    let indices = indices.collect();
    let vertices: Vec<usize> = kept.iter().map(|&corner| mesh.vertex_indices[corner] as usize).collect();
    budget.spend(kept.len(), 64 + 12 * channels(mesh).map(|channel| channel.keyframes.len()).sum::<usize>())?;
    let geometry = Geometry {
        topology,
        indices,
        positions: vertices.iter().map(|&vertex| mesh.vertices.get(vertex).map_or(Vec3::NAN, |&v| vec3(v))).collect(),
        normals: kept.iter().filter_map(|&corner| normals.get(corner).copied()).collect(),
        tangents: Vec::new(),
        uvs: uv_sets.iter().map(|set| kept.iter().map(|&corner| uv(set, corner)).collect()).collect(),
        colors: kept
            .iter()
            .filter(|_| mesh.vertex_color.exists)
            .map(|&corner| color(corner).unwrap_or(Vec4::ONE))
            .collect(),
        influences: mesh.skin_deformers.first().map(|skin| influences(skin, &vertices, budget)).transpose()?,
        morphs: channels(mesh)
            .flat_map(|channel| channel.keyframes.iter().map(|key| morph(channel, &key.shape, &vertices)))
            .collect(),
    };
    geometry.validate().map_err(Diagnostic::error)?;
    Ok(normals::with_morph_normals(normals::repaired(geometry), &vertices))
}

/// Sets of texture coordinates that are kept.
pub const UV_SETS: usize = 4;

fn influences(skin: &ufbx::SkinDeformer, vertices: &[usize], budget: &Budget) -> Result<Influences> {
    let mut list = InfluenceList::default();
    for &vertex in vertices {
        let own = skin
            .vertices
            .get(vertex)
            .map_or(&[][..], |v| &(*skin.weights)[v.weight_begin as usize..][..v.num_weights as usize]);
        list.push(own.iter().map(|weight| (weight.cluster_index, weight.weight as f32)), skin.clusters.len() as u32);
    }
    budget.spend(list.slots(), 8)?;
    Ok(list.finish())
}

fn morph(channel: &ufbx::BlendChannel, shape: &ufbx::BlendShape, vertices: &[usize]) -> Morph {
    let offset = |&vertex: &usize| {
        let index = ufbx::get_blend_shape_offset_index(shape, vertex) as usize;
        let share = shape.offset_weights.get(index).map_or(1.0, |&share| share as f32);
        shape.position_offsets.get(index).map_or(Vec3::ZERO, |&offset| vec3(offset) * share)
    };
    let name = if channel.keyframes.len() == 1 { &channel.element.name } else { &shape.element.name };
    Morph { name: name.to_string(), positions: vertices.iter().map(offset).collect(), ..Morph::default() }
}

/// Each shape of each of these becomes a morph target, in order.
pub fn channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> + Clone {
    mesh.blend_deformers.iter().flat_map(|deformer| deformer.channels.iter().map(|channel| &**channel))
}

/// Shares a channel's weight between the two in-between shapes around it; the base mesh stands at 0.
pub fn shape_weights(channel: &ufbx::BlendChannel, weight: f64) -> Vec<f32> {
    let shapes = channel.keyframes.iter().enumerate().map(|(index, key)| (key.target_weight, Some(index)));
    let mut stops: Vec<(f64, Option<usize>)> = shapes.chain([(0.0, None)]).collect();
    stops.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut weights = vec![0.0; channel.keyframes.len()];
    if let Some(&[low, high]) = stops.windows(2).find(|pair| weight <= pair[1].0).or(stops.windows(2).last()) {
        let amount =
            Some(((weight - low.0) / (high.0 - low.0)) as f32).filter(|amount| amount.is_finite()).unwrap_or(0.0);
        for (shape, weight) in [(low.1, 1.0 - amount), (high.1, amount)] {
            if let Some(index) = shape {
                weights[index] = weight;
            }
        }
    }
    weights
}
