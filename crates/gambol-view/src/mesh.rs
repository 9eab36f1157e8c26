//! A geometry on the GPU: one buffer of its indices and attributes, which the vertex shader reads itself.

use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use gambol_render::common::LodChain;
use gambol_scene::{Aabb, Geometry, Topology};
use glam::Vec3;
use wgpu::BufferUsages;

use crate::device::{Device, Result};

/// A buffer that starts with the corners of this many primitives.
pub struct Indices {
    pub words: wgpu::Buffer,
    pub primitives: u32,
}

pub struct Mesh {
    whole: Indices,
    pub group: wgpu::BindGroup,
    pub topology: Topology,
    pub is_skinned: bool,
    /// The furthest that each morph moves a vertex.
    pub morph_reach: Vec<f32>,
    pub bounds: Aabb,
    pub simpler: LodChain<Indices>,
    device: Device,
    source: std::sync::Weak<Geometry>,
    is_closed: OnceLock<bool>,
}

/// Appends items, and returns where they start, or 0 if there are none.
fn append<T: Pod>(words: &mut Vec<u32>, items: &[T]) -> u32 {
    let start = if items.is_empty() { 0 } else { words.len() as u32 };
    words.extend_from_slice(bytemuck::cast_slice(items));
    start
}

impl Mesh {
    /// The geometry must have indices.
    pub fn new(device: &Device, layout: &wgpu::BindGroupLayout, geometry: &Arc<Geometry>) -> Result<Self> {
        let count = geometry.positions.len();
        let usage = BufferUsages::STORAGE | BufferUsages::INDEX;
        let morph_stride = if geometry.morphs.iter().all(|morph| morph.normals.is_empty()) { 3 } else { 6 };
        device.check("a mesh's morph targets", 4 * morph_stride * count * geometry.morphs.len(), usage)?;

        let mut words = geometry.indices.clone();
        let positions = append(&mut words, &geometry.positions);
        let normals = append(&mut words, &geometry.normals);
        let tangents = append(&mut words, &geometry.tangents);
        let colors = append(&mut words, &geometry.colors);
        let uvs = words.len() as u32;
        for set in &geometry.uvs {
            let end = words.len() + 2 * count;
            append(&mut words, set);
            words.resize(end, 0);
        }
        let influences = words.len() as u32;
        for skin in geometry.influences.iter() {
            words.extend(skin.joints.iter().zip(&skin.weights).flat_map(|(&joint, weight)| [joint, weight.to_bits()]));
        }
        let morphs = words.len() as u32;
        for (morph, vertex) in geometry.morphs.iter().flat_map(|morph| (0..count).map(move |vertex| (morph, vertex))) {
            let offsets =
                [&morph.positions, &morph.normals].map(|list| list.get(vertex).copied().unwrap_or(Vec3::ZERO));
            append(&mut words, &offsets[..morph_stride / 3]);
        }

        let per_vertex = geometry.influences.as_ref().map_or(0, |skin| skin.per_vertex as u32);
        let header = device.uniform(&[
            [positions, normals, tangents, colors],
            [uvs, geometry.uvs.len() as u32, influences, per_vertex],
            [morphs, morph_stride as u32, count as u32, geometry.topology.indices_per_primitive() as u32],
            [geometry.morphs.len() as u32, 0, 0, 0],
        ]);
        let words = device.upload("a mesh", &words, usage)?;
        let reach = |offsets: &[Vec3]| offsets.iter().map(|offset| offset.length()).fold(0.0, f32::max);
        let bounds = geometry.bounds();
        Ok(Self {
            group: device.bind(layout, [header.as_entire_binding(), words.as_entire_binding()]),
            whole: Indices { words, primitives: geometry.primitive_count() as u32 },
            topology: geometry.topology,
            is_skinned: per_vertex > 0,
            morph_reach: geometry.morphs.iter().map(|morph| reach(&morph.positions)).collect(),
            bounds,
            simpler: LodChain::new(geometry, bounds),
            device: device.clone(),
            source: Arc::downgrade(geometry),
            is_closed: OnceLock::new(),
        })
    }

    /// What to draw when its diagonal spans at most this many pixels.
    pub fn at_size(&self, pixels: f32) -> &Indices {
        let upload = |indices: &[u32]| {
            let words = self.device.upload("a mesh", indices, BufferUsages::INDEX).ok()?;
            Some(Indices { words, primitives: indices.len() as u32 / 3 })
        };
        self.source.upgrade().and_then(|source| self.simpler.at_size(&source, pixels, upload)).unwrap_or(&self.whole)
    }

    pub fn is_closed(&self) -> bool {
        *self.is_closed.get_or_init(|| self.source.upgrade().is_some_and(|it| gambol_scene::shapes::is_watertight(&it)))
    }
}
