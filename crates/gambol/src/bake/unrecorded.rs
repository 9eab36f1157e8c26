//! Warns of what the recording of a driven scene takes from its meshes, and of what its other clips then lack.

use std::sync::Arc;

use gambol_scene::{Diagnostic, Graph, Node, NodeId, listed};

use crate::Scene;
use crate::physics::SpringBones;

/// `recorded` is the scene's graph as it is baked, and `has_other_clips` says whether any go beside the recording.
pub(super) fn warnings(scene: &Scene, recorded: &Graph, has_other_clips: bool) -> Vec<Diagnostic> {
    let geometry = |node: &Node| Some(Arc::as_ptr(&node.model.as_ref()?.parts().first()?.geometry));
    let replaced = |had: fn(&Node) -> bool| {
        let nodes = scene.content.graph.iter().filter(|&(id, node)| had(node) && recorded.contains(id));
        let nodes =
            nodes.filter(|&(id, node)| recorded[id].skin.is_none() && geometry(&recorded[id]) != geometry(node));
        let names: Vec<String> = nodes.map(|(id, _)| format!("\"{}\"", name_of(&scene.content.graph, id))).collect();
        (!names.is_empty()).then(|| listed(&names))
    };
    let mut warnings = Vec::new();
    if let Some(names) = replaced(|node| !node.weights.is_empty()) {
        let cause = "these meshes are baked as the shapes that they take, in place of their own morph targets";
        warnings.push(Diagnostic::warning(format!("{cause}, so expressions and morphs of colour are lost: {names}")));
    }
    let one_by_one = "bake each clip by itself, with --clip";
    if let Some(names) = replaced(|node| node.skin.is_some()).filter(|_| has_other_clips) {
        let cause = format!("these meshes lose their skins, and move only in the scene's own clip: {names}");
        warnings.push(Diagnostic::warning(cause).with_help(one_by_one));
    }
    if has_other_clips && scene.script.recipes::<SpringBones>().next().is_some() {
        warnings.push(Diagnostic::warning("spring bones swing only in the scene's own clip").with_help(one_by_one));
    }
    warnings
}

/// The mesh of a garment has no name, and is known by the node above it.
fn name_of(graph: &Graph, node: NodeId) -> &str {
    let mut names = std::iter::once(node).chain(graph.ancestors(node)).map(|id| graph[id].name.as_str());
    names.find(|name| !name.is_empty()).unwrap_or_default()
}
