//! The handle by which users name a node.

use gambol_scene::{Diagnostic, Graph, GraphError};

/// Names a node of one [`Scene`](crate::Scene), and the same node in that scene's clones and stages.
///
/// Once the node is removed, or in another scene, using the id is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId {
    pub(crate) inner: gambol_scene::NodeId,
    lineage: u32,
}

impl NodeId {
    pub(crate) fn new(graph: &Graph, inner: gambol_scene::NodeId) -> Self {
        Self { inner, lineage: graph.lineage() }
    }

    /// The id within a graph, if the node is there.
    pub(crate) fn resolve(self, graph: &Graph) -> Result<gambol_scene::NodeId, Diagnostic> {
        if self.lineage != graph.lineage() {
            return Err(Diagnostic::error("the node belongs to another scene"));
        }
        graph.get(self.inner).map(|_| self.inner).ok_or_else(|| Diagnostic::error(GraphError::Stale.to_string()))
    }
}
