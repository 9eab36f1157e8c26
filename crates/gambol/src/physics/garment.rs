//! Takes the parts of a character that are to be cloth out of its meshes.
//!
//! They go to a new node under the joint that carries them all. The body then keeps its skin in a bake, and the cloth's
//! morph targets hold only its swing, and not the character's travel.

use std::collections::BTreeSet;
use std::sync::Arc;

use gambol_scene::{Diagnostic, Graph, Local, Model, Node, NodeId, Part};

use super::{Cloth, PhysicsComponent};
use crate::Scene;
use crate::syntax::Origin;

impl Scene {
    pub(crate) fn add_cloth_at(&mut self, node: NodeId, origin: Origin, cloth: Cloth) -> Result<(), Diagnostic> {
        let graph = &mut self.content.graph;
        let is_worn = cloth.material.is_some() || graph.subtree(node).any(|id| graph[id].skin.is_some());
        let node = if is_worn { separate(graph, node, cloth.material.as_deref())? } else { node };
        self.add_physics_component(node, origin, PhysicsComponent::Cloth(cloth));
        Ok(())
    }
}

/// Moves the parts at and below a node, or those of them that have a material, below a new node.
fn separate(graph: &mut Graph, top: NodeId, material: Option<&str>) -> Result<NodeId, Diagnostic> {
    let is_chosen = |part: &Part| material.is_none_or(|name| part.material.name == name);
    let parts_of = |id: NodeId| graph[id].model.iter().flat_map(|model| model.parts());
    let sources: Vec<NodeId> = graph.subtree(top).filter(|&id| parts_of(id).any(is_chosen)).collect();
    if sources.is_empty() {
        let names: BTreeSet<&str> =
            graph.subtree(top).flat_map(parts_of).map(|part| part.material.name.as_str()).collect();
        let name = material.unwrap_or_default();
        let listed: Vec<String> = names.iter().map(|name| format!("\"{name}\"")).collect();
        return Err(Diagnostic::error(format!("no mesh here has the material \"{name}\""))
            .with_help(format!("the materials are {}", listed.join(", ")))
            .suggesting(name, names.iter().copied()));
    }
    let mut joints = BTreeSet::new();
    for &id in &sources {
        let Some(skin) = &graph[id].skin else {
            joints.extend(graph.ancestors(id).find(|&above| graph[above].is_joint));
            continue;
        };
        for influences in
            parts_of(id).filter(|part| is_chosen(part)).filter_map(|part| part.geometry.influences.as_ref())
        {
            let used = influences.joints.iter().zip(&influences.weights).filter(|(_, weight)| **weight > 0.0);
            joints.extend(used.map(|(&joint, _)| skin.joints[joint as usize]).filter(|&joint| graph.contains(joint)));
        }
    }
    let lineage = |id: NodeId| std::iter::once(id).chain(graph.ancestors(id));
    let carries_all = |&above: &NodeId| joints.iter().all(|&joint| lineage(joint).any(|id| id == above));
    let carrier = joints.first().and_then(|&first| lineage(first).find(carries_all)).unwrap_or(top);
    let holder = graph.add(Some(carrier), Node::named(format!("{}-cloth", material.unwrap_or(&graph[top].name))));
    for id in sources {
        let Some(model) = graph[id].model.take() else { continue };
        let (taken, left): (Vec<Part>, Vec<Part>) = model.parts().iter().cloned().partition(is_chosen);
        let skin = graph[id].skin.clone();
        // A skinned mesh is placed by its joints alone.
        let is_placed_by_joints = skin.is_some() && taken.iter().all(|part| part.geometry.influences.is_some());
        let local = match is_placed_by_joints {
            true => Local::default(),
            false => Local::from_matrix(graph.world(holder).inverse() * graph.world(id)),
        };
        let cut_out = Some(Arc::new(Model::new(model.name(), taken, Vec::new())));
        graph.add(Some(holder), Node { local, model: cut_out, skin, ..Node::default() });
        if left.is_empty() && model.instances().is_empty() {
            graph[id].skin = None;
            graph[id].weights.clear();
        } else {
            graph[id].model = Some(Arc::new(Model::new(model.name(), left, model.instances().to_vec())));
        }
    }
    Ok(holder)
}
