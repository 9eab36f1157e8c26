//! A geometry ready to draw, with simpler versions of it that are made when first needed.

use std::sync::{Arc, OnceLock};

use gambol_scene::{Aabb, Geometry};
use glam::Vec3;

use super::clusters::{Clusters, vertex_adapter};

/// How far a simpler version may stray from the surface, in pixels.
pub const DETAIL_ERROR: f32 = 0.25;

/// Version `k` may stray by `2^-k` of the mesh's diagonal.
const VERSIONS: usize = 12;

/// Below this many triangles, the cost of placing a mesh outweighs that of drawing it.
const FEWEST_WORTH_SIMPLIFYING: usize = 256;

pub struct Mesh {
    pub geometry: Arc<Geometry>,
    pub bounds: Aabb,
    /// Whether its faces enclose space, so that back faces add nothing to its shadow.
    pub is_closed: bool,
    /// Each joint that moves a vertex, with the box of those vertices.
    pub joint_bounds: Vec<(usize, Aabb)>,
    /// The longest offset of each morph target.
    pub morph_reach: Vec<f32>,
    full: OnceLock<Clusters>,
    simpler: [OnceLock<Option<Box<Clusters>>>; VERSIONS],
}

impl Mesh {
    pub fn new(geometry: Arc<Geometry>) -> Self {
        let (mut vector_area, mut area) = (Vec3::ZERO, 0.0);
        for triangle in geometry.triangles() {
            let [a, b, c] = triangle.map(|vertex| geometry.positions[vertex as usize]);
            let normal = (b - a).cross(c - a);
            (vector_area, area) = (vector_area + normal, area + normal.length());
        }
        let longest = |offsets: &[Vec3]| offsets.iter().map(|offset| offset.length()).fold(0.0, f32::max);
        Self {
            bounds: geometry.bounds(),
            is_closed: vector_area.length() < 1e-4 * area,
            joint_bounds: joint_bounds(&geometry),
            morph_reach: geometry.morphs.iter().map(|morph| longest(&morph.positions)).collect(),
            full: OnceLock::new(),
            simpler: Default::default(),
            geometry,
        }
    }

    fn full(&self) -> &Clusters {
        self.full.get_or_init(|| Clusters::new(&self.geometry, &self.geometry.indices))
    }

    pub fn has_simpler_versions(&self) -> bool {
        self.geometry.triangles().len() >= FEWEST_WORTH_SIMPLIFYING && self.geometry.morphs.is_empty()
    }

    /// The version to draw when the mesh's diagonal spans at most this many pixels.
    pub fn at_size(&self, pixels: f32) -> &Clusters {
        // Until triangles outnumber the pixels that they cover, removing some saves little.
        if !self.has_simpler_versions() || (self.geometry.triangles().len() as f32) < pixels * pixels / 8.0 {
            return self.full();
        }
        let version = ((pixels / DETAIL_ERROR).max(4.0).ceil() as u32).next_power_of_two().ilog2();
        let simpler =
            self.simpler.get(version as usize).and_then(|slot| slot.get_or_init(|| self.simplify(version)).as_deref());
        simpler.unwrap_or_else(|| self.full())
    }

    fn simplify(&self, version: u32) -> Option<Box<Clusters>> {
        let geometry = &*self.geometry;
        let error = self.bounds.size().length() / (1 << version) as f32;
        // Shading must not stray either: a unit change in an attribute counts as this much distance.
        let weights = [[error * 2.0; 3], [error * 8.0; 3], [error * 8.0; 3]].concat();
        let attributes: Vec<f32> = (0..geometry.positions.len())
            .flat_map(|vertex| {
                let normal = geometry.normals.get(vertex).copied().unwrap_or_default();
                let color = geometry.colors.get(vertex).map_or(Vec3::ZERO, |color| color.truncate());
                let uv = geometry.uvs.first().and_then(|set| set.get(vertex)).map_or(Vec3::ZERO, |uv| uv.extend(0.0));
                [normal, color, uv].into_iter().flat_map(|value| value.to_array())
            })
            .collect();
        // The library measures attributes against a mesh scaled to unit size.
        let weights: Vec<f32> = weights.iter().map(|weight| weight / self.bounds.size().max_element()).collect();
        let indices = meshopt::simplify_with_attributes_and_locks(
            &geometry.indices,
            &vertex_adapter(&geometry.positions),
            &attributes,
            &weights,
            size_of_val(weights.as_slice()),
            &vec![false; geometry.positions.len()],
            0,
            error,
            meshopt::SimplifyOptions::ErrorAbsolute | meshopt::SimplifyOptions::Permissive,
            None,
        );
        (!indices.is_empty() && indices.len() < geometry.indices.len() * 3 / 4)
            .then(|| Box::new(Clusters::new(geometry, &indices)))
    }
}

fn joint_bounds(geometry: &Geometry) -> Vec<(usize, Aabb)> {
    let Some(influences) = &geometry.influences else { return Vec::new() };
    let mut boxes = Vec::new();
    for (vertex, &position) in geometry.positions.iter().enumerate() {
        for (joint, _) in influences.of(vertex) {
            boxes.resize(boxes.len().max(joint + 1), Aabb::EMPTY);
            boxes[joint] = boxes[joint].including(position);
        }
    }
    boxes.into_iter().enumerate().filter(|(_, bounds)| !bounds.is_empty()).collect()
}
