//! A geometry ready to draw, with simpler versions of it that are made when first needed.

use std::sync::{Arc, OnceLock};

use gambol_scene::{Aabb, Geometry};
use glam::Vec3;

use super::clusters::Clusters;
use super::detail::LodChain;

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
    pub simpler: LodChain<Clusters>,
}

impl Mesh {
    pub fn new(geometry: Arc<Geometry>) -> Self {
        let mut vector_area = Vec3::ZERO;
        let mut area = 0.0;
        for triangle in geometry.triangles() {
            let [a, b, c] = triangle.map(|vertex| geometry.positions[vertex as usize]);
            let normal = (b - a).cross(c - a);
            vector_area += normal;
            area += normal.length();
        }
        let longest = |offsets: &[Vec3]| offsets.iter().map(|offset| offset.length()).fold(0.0, f32::max);
        let bounds = geometry.bounds();
        Self {
            bounds,
            // The normals of a closed surface, weighted by area, sum to nothing.
            is_closed: vector_area.length() < 1e-4 * area,
            joint_bounds: joint_bounds(&geometry),
            morph_reach: geometry.morphs.iter().map(|morph| longest(&morph.positions)).collect(),
            full: OnceLock::new(),
            simpler: LodChain::new(&geometry, bounds),
            geometry,
        }
    }

    fn full(&self) -> &Clusters {
        self.full.get_or_init(|| Clusters::new(&self.geometry, &self.geometry.indices))
    }

    /// The version to draw when the mesh's diagonal spans at most this many pixels.
    pub fn at_size(&self, pixels: f32) -> &Clusters {
        let simpler =
            self.simpler.at_size(&self.geometry, pixels, |indices| Some(Clusters::new(&self.geometry, indices)));
        simpler.unwrap_or_else(|| self.full())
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
