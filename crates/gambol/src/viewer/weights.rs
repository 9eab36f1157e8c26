//! Paints skinned models by their weights: a colour for each joint, or a heat map of the selected joint's.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_motion::painting::PaintedMesh;
use gambol_render::Frame;
use gambol_scene::{Geometry, Material, Model, NodeId, Part, Shading};
use glam::Vec3;

use super::picking::node_at;
use crate::Stage;
use crate::painting::slots_of;

/// A node's own model, the places in its skin of the selected joint, and the painted model.
type Painted = (Arc<Model>, Option<Vec<usize>>, Arc<Model>);

#[derive(Default)]
pub(super) struct WeightMaps {
    /// By node.
    painted: BTreeMap<usize, Painted>,
}

impl WeightMaps {
    /// `brushed` has the meshes that a stroke is changing, whose skins may have grown.
    pub(super) fn paint(&mut self, stage: &Stage, frame: &mut Frame, joint: Option<NodeId>, brushed: &[PaintedMesh]) {
        for (draw, &node) in frame.draws.iter_mut().zip(&stage.drawn) {
            let Some(skin) = &node_at(stage, node).skin else { continue };
            let skin = brushed.iter().find(|mesh| mesh.node == stage.hierarchy.ids()[node]).map_or(skin, |it| &it.skin);
            let slots = joint.map(|joint| slots_of(&stage.content.graph, skin, joint));
            if !self.painted.get(&node).is_some_and(|known| Arc::ptr_eq(&known.0, &draw.model) && known.1 == slots) {
                let model = Arc::new(painted(&draw.model, slots.as_deref()));
                self.painted.insert(node, (draw.model.clone(), slots, model));
            }
            draw.model = self.painted[&node].2.clone();
        }
    }
}

fn painted(model: &Model, selected: Option<&[usize]>) -> Model {
    let shading = Shading::MetallicRoughness { metallic: 0.0, roughness: 1.0 };
    let material = Arc::new(Material { shading, color: glam::Vec4::ONE, double_sided: true, ..Material::default() });
    let paint = |part: &Part| {
        let Some(influences) = &part.geometry.influences else { return part.clone() };
        let color = |vertex| match selected {
            Some(selected) => heat(influences.of(vertex).filter(|it| selected.contains(&it.0)).map(|it| it.1).sum()),
            None => influences.of(vertex).map(|(joint, weight)| hue(joint as f32 * 0.618) * weight).sum(),
        };
        let colors = (0..part.geometry.positions.len()).map(|vertex| color(vertex).extend(1.0)).collect();
        Part { geometry: Arc::new(Geometry { colors, ..Geometry::clone(&part.geometry) }), material: material.clone() }
    };
    Model::new(model.name(), model.parts().iter().map(paint).collect(), model.instances().to_vec())
}

/// From blue at 0, through green, to red at 1.
fn heat(weight: f32) -> Vec3 {
    hue((1.0 - weight) * 2.0 / 3.0)
}

/// A linear colour from turns of the colour wheel, starting at red.
fn hue(turns: f32) -> Vec3 {
    let ramp = ((Vec3::new(0.0, 2.0, 1.0) / 3.0 + turns).fract() * 6.0 - 3.0).abs() - 1.0;
    0.03 + 0.9 * ramp.clamp(Vec3::ZERO, Vec3::ONE).powf(2.0)
}
