//! Adding, removing, walking and finding nodes.

use std::sync::{Arc, Mutex, PoisonError};

use gambol_scene::{Diagnostic, Graph, Node, NodeId as Inner};

use super::{NodeId, Scene};
use crate::Result;
use crate::paths::Paths;

/// The index of names, kept for as long as the graph's revision stays the same. A clone starts empty.
#[derive(Debug, Default)]
pub(crate) struct PathCache(Mutex<Option<(Revision, Arc<Paths>)>>);

type Revision = (u32, u64);

impl Clone for PathCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PathCache {
    fn of(&self, graph: &Graph) -> Arc<Paths> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = (graph.lineage(), graph.revision());
        kept.take_if(|(revision, _)| *revision != now);
        kept.get_or_insert_with(|| (now, Arc::new(Paths::new(graph)))).1.clone()
    }
}

impl Scene {
    /// Adds an empty node as the last child of `parent`, or with `None` as the last root.
    pub fn add(&mut self, parent: impl Into<Option<NodeId>>, name: &str) -> Result<NodeId> {
        self.add_node(parent.into(), Node::named(name))
    }

    /// Removes a node and all below it, with their components, their motions and any cuts to them.
    pub fn remove(&mut self, node: NodeId) -> Result<()> {
        let top = self.resolve(node)?;
        for id in self.content.graph.subtree(top) {
            self.components.forget(id);
            self.script.joints.remove(&id);
            self.script.markers.remove(&id);
        }
        self.content.graph.remove(top).map_err(|fault| Diagnostic::error(fault.to_string()))?;
        let graph = &self.content.graph;
        self.content.clips.iter_mut().for_each(|clip| clip.tracks.retain(|track| graph.contains(track.node)));
        self.script.cuts.retain(|cut| cut.camera.get().is_some_and(|camera| graph.contains(camera)));
        Ok(())
    }

    /// Whether the id names a node of this scene.
    pub fn contains(&self, node: NodeId) -> bool {
        self.resolve(node).is_ok()
    }

    /// The node's name, which may be empty and need not be unique.
    pub fn name(&self, node: NodeId) -> Result<&str> {
        Ok(&self.content.graph[self.resolve(node)?].name)
    }

    /// Renames a node.
    pub fn set_name(&mut self, node: NodeId, name: &str) -> Result<()> {
        self.node_mut(node)?.name = name.to_owned();
        Ok(())
    }

    /// The node's unique path, such as `car/wheel[2]/bolt`.
    pub fn path(&self, node: NodeId) -> Result<String> {
        Ok(self.paths.of(&self.content.graph).path(&self.content.graph, self.resolve(node)?))
    }

    /// The node with this path, or else the only one whose path ends so: a unique name is enough.
    pub fn find(&self, path: &str) -> Result<NodeId> {
        Ok(self.public(self.paths.of(&self.content.graph).find(&self.content.graph, path)?))
    }

    /// The nodes that have no parent.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.content.graph.roots().map(|id| self.public(id))
    }

    /// Every node, depth first.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.content.graph.iter().map(|(id, _)| self.public(id))
    }

    /// The node's parent; nothing for a root.
    pub fn parent(&self, node: NodeId) -> Result<Option<NodeId>> {
        Ok(self.ancestors(node)?.next())
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(&self, node: NodeId) -> Result<impl Iterator<Item = NodeId> + '_> {
        Ok(self.content.graph.ancestors(self.resolve(node)?).map(|id| self.public(id)))
    }

    /// The node's children, in order.
    pub fn children(&self, node: NodeId) -> Result<impl Iterator<Item = NodeId> + '_> {
        Ok(self.content.graph.children(self.resolve(node)?).map(|id| self.public(id)))
    }

    /// All below the node, depth first.
    pub fn descendants(&self, node: NodeId) -> Result<impl Iterator<Item = NodeId> + '_> {
        Ok(self.content.graph.subtree(self.resolve(node)?).skip(1).map(|id| self.public(id)))
    }

    /// The sibling after the node.
    pub fn next_sibling(&self, node: NodeId) -> Result<Option<NodeId>> {
        Ok(self.content.graph.next_sibling(self.resolve(node)?).map(|id| self.public(id)))
    }

    /// The sibling before the node.
    pub fn previous_sibling(&self, node: NodeId) -> Result<Option<NodeId>> {
        Ok(self.content.graph.previous_sibling(self.resolve(node)?).map(|id| self.public(id)))
    }

    /// Makes a node the last child of `parent` with its local transform unchanged, so it moves in the world.
    /// [`Scene::reparent`] keeps it in place instead. A cycle is an error that changes nothing.
    pub fn set_parent(&mut self, node: NodeId, parent: impl Into<Option<NodeId>>) -> Result<()> {
        let id = self.resolve(node)?;
        let parent = self.resolve_parent(parent.into())?;
        let moved = self.content.graph.set_parent(id, parent);
        Ok(moved.map_err(|fault| self.fault(id, &format!("cannot take that parent: {fault}")))?)
    }

    pub(crate) fn resolve(&self, node: NodeId) -> std::result::Result<Inner, Diagnostic> {
        node.resolve(&self.content.graph)
    }

    pub(crate) fn public(&self, id: Inner) -> NodeId {
        NodeId::new(&self.content.graph, id)
    }

    pub(crate) fn resolve_parent(&self, parent: Option<NodeId>) -> Result<Option<Inner>> {
        Ok(parent.map(|parent| self.resolve(parent)).transpose()?)
    }

    pub(crate) fn add_node(&mut self, parent: Option<NodeId>, node: Node) -> Result<NodeId> {
        let parent = self.resolve_parent(parent)?;
        let id = self.content.graph.add(parent, node);
        Ok(self.public(id))
    }

    pub(crate) fn node_mut(&mut self, node: NodeId) -> Result<&mut Node> {
        let id = self.resolve(node)?;
        Ok(&mut self.content.graph[id])
    }

    /// An error whose subject is a node.
    pub(crate) fn fault(&self, id: Inner, predicate: &str) -> Diagnostic {
        Diagnostic::error(format!("node \"{}\" {predicate}", self.content.graph[id].name))
    }
}
