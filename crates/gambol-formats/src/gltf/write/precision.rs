//! How finely a compressed mesh is stored.
//!
//! Positions lie on a grid that is equally fine throughout the world, and the same throughout a figure, so that its
//! parts do not crack at their seams.

use std::collections::BTreeMap;

use gambol_scene::{Aabb, Graph, NodeId};
use serde_json::Value;

use super::nodes::Places;
use crate::gltf::references::whole;

/// The grid of positions has about this many steps across the largest figure...
const STEPS: f32 = 16_384.0;
/// ...at least about this many across each, so that a coin on a landscape keeps its shape...
const LEAST_FIGURE_STEPS: f32 = 2048.0;
/// ...and this many across each primitive, such as an eye.
const LEAST_PRIMITIVE_STEPS: f32 = 256.0;
/// The share of a tolerance that a step may be. Steps are rounded to a power of two, and morphs are rounded too.
const STEP_SHARE: f32 = 0.25;
/// Weights in bytes are off by up to 0.6%, which moves a vertex by this share of a figure's size where its joints
/// disagree on its place by a quarter of that.
const BYTE_WEIGHT_ERROR: f32 = 0.0015;
/// Texture coordinates are multiples of 2 to this power: within half a texel of a picture 4,096 wide.
const UV_EXPONENT: i32 = -12;

#[derive(Clone, Copy, Default)]
pub struct Precision {
    /// Of the grid, in the mesh's own space; nothing for a mesh that no node shows.
    step: Option<f32>,
    /// Whether skin weights take 16 bits, and not 8.
    pub has_fine_weights: bool,
}

impl Precision {
    pub fn finest(self, other: Self) -> Self {
        let step = self.step.into_iter().chain(other.step).reduce(f32::min);
        Self { step, has_fine_weights: self.has_fine_weights || other.has_fine_weights }
    }

    /// The power of two that is the step for a primitive of this size.
    pub fn position_exponent(self, size: f32) -> i32 {
        let step = self.step.unwrap_or(size / STEPS).min(size / LEAST_PRIMITIVE_STEPS);
        libm::log2f(step.max(f32::MIN_POSITIVE)).round() as i32
    }
}

/// For each mesh of the document that a node shows. `tolerance` is how far rounding may move a vertex in the world.
pub fn of_meshes(root: &Value, graph: &Graph, placed: &Places, tolerance: Option<f32>) -> BTreeMap<usize, Precision> {
    // A figure is all that one skeleton moves, or else one node's mesh.
    let mut figures: BTreeMap<NodeId, Aabb> = BTreeMap::new();
    let mut shown = Vec::new();
    for (id, node) in graph.iter() {
        let Some(model) = node.model.as_ref().filter(|model| !model.parts().is_empty()) else { continue };
        let binding = node.skin.as_ref().and_then(|skin| {
            // Only a joint that moves a vertex is sure to have a true bind matrix.
            let influences = model.parts().iter().find_map(|part| part.geometry.influences.as_ref())?;
            let joint = *influences.joints.first()? as usize;
            Some((*skin.joints.get(joint)?, skin.joint_from_mesh[joint])).filter(|(joint, _)| graph.contains(*joint))
        });
        let (carrier, world_from_mesh) = match binding {
            Some((joint, joint_from_mesh)) => (joint, graph.world(joint) * joint_from_mesh),
            None => (id, graph.world(id)),
        };
        let figure = graph.ancestors(carrier).filter(|&above| graph[above].is_joint).last().unwrap_or(carrier);
        let bounds = figures.entry(figure).or_insert(Aabb::EMPTY);
        *bounds = bounds.union(model.bounds().transformed(&world_from_mesh));
        let scale = (0..3).map(|axis| world_from_mesh.matrix3.col(axis).length()).fold(0.0, f32::max);
        shown.push((id, figure, scale));
    }
    let largest = figures.values().map(|bounds| bounds.size().max_element()).fold(0.0, f32::max);
    let tolerance = tolerance.unwrap_or(f32::INFINITY);
    let mut precisions: BTreeMap<usize, Precision> = BTreeMap::new();
    for (id, figure, scale) in shown {
        let size = figures[&figure].size().max_element();
        let step = (largest / STEPS).min(size / LEAST_FIGURE_STEPS).min(STEP_SHARE * tolerance) / scale;
        let own = Precision {
            step: Some(step).filter(|step| step.is_finite()),
            has_fine_weights: BYTE_WEIGHT_ERROR * size > tolerance / 2.0,
        };
        for mesh in placed[&id].morphed.iter().filter_map(|&carrier| whole(&root["nodes"][carrier]["mesh"])) {
            let known = precisions.entry(mesh).or_default();
            *known = known.finest(own);
        }
    }
    precisions
}

/// The power of two that is the step of some primitives' texture coordinates: finer where a material tiles its picture.
pub fn uv_exponent(root: &Value, primitives: &[&Value]) -> i32 {
    fn most_repeats(value: &Value) -> f64 {
        let scales = value["KHR_texture_transform"]["scale"].as_array().into_iter().flatten();
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        scales.filter_map(Value::as_f64).map(f64::abs).chain(members.map(most_repeats)).fold(1.0, f64::max)
    }
    let wearers = primitives.iter().flat_map(|&primitive| {
        let variants = primitive["extensions"]["KHR_materials_variants"]["mappings"].as_array();
        variants.into_iter().flatten().chain([primitive])
    });
    let materials = wearers.filter_map(|wearer| whole(&wearer["material"]));
    let repeats = materials.map(|material| most_repeats(&root["materials"][material])).fold(1.0, f64::max);
    UV_EXPONENT - libm::log2(repeats).round() as i32
}
