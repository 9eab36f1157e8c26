//! Shear that changes. A track cannot hold it, but an added parent that stretches and a node that turns can.

use std::collections::BTreeMap;

use gambol_formats::gltf::split_shear;
use gambol_scene::{Graph, Node, NodeId, Trs};
use glam::{Affine3A, Quat};

/// The parent's transform and the node's, in every frame.
pub fn split(matrices: &[Affine3A]) -> (Vec<Trs>, Vec<Trs>) {
    let same_way = |turn: Quat, before: Quat| turn * 1_f32.copysign(turn.dot(before));
    let mut before = (Trs::IDENTITY, Trs::IDENTITY);
    let parts = matrices.iter().map(|matrix| {
        let (outer, inner) = split_shear(matrix, before.1.rotation);
        before.0 = Trs { rotation: same_way(outer.rotation, before.0.rotation), ..outer };
        before.1.rotation = same_way(inner, before.1.rotation);
        before
    });
    parts.unzip()
}

/// Puts a new, unnamed parent in each node's place among its siblings, and gives those parents.
pub fn add_parents(graph: &mut Graph, nodes: impl Iterator<Item = (NodeId, Trs)>) -> Vec<NodeId> {
    let mut orders = BTreeMap::new();
    let mut helpers = BTreeMap::new();
    let mut added = Vec::new();
    for (node, local) in nodes {
        let parent = graph.parent(node);
        orders.entry(parent).or_insert_with(|| match parent {
            Some(parent) => graph.children(parent).collect::<Vec<_>>(),
            None => graph.roots().collect(),
        });
        let helper = graph.add(parent, Node { local: local.into(), ..Node::default() });
        graph.set_parent(node, Some(helper)).expect("a new node is below no other that moves");
        helpers.insert(node, helper);
        added.push(helper);
    }
    for (parent, siblings) in orders {
        for sibling in siblings {
            graph.set_parent(*helpers.get(&sibling).unwrap_or(&sibling), parent).expect("it keeps its parent");
        }
    }
    added
}
