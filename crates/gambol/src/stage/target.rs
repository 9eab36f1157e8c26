//! How a recipe refers to a node that it acts on or reads, before the scene is compiled.

use std::sync::{Arc, OnceLock};

use gambol_scene::{Diagnostic, NodeId};

use super::Compiler;
use crate::syntax::Origin;

/// A node that a scene file may name before it is written. It is filled in when the whole file has been read.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeRef(pub(crate) Arc<OnceLock<NodeId>>);

impl NodeRef {
    pub(crate) fn get(&self) -> Option<NodeId> {
        self.0.get().copied()
    }
}

impl From<NodeId> for NodeRef {
    fn from(id: NodeId) -> Self {
        Self(Arc::new(id.into()))
    }
}

impl From<&NodeRef> for NodeRef {
    fn from(node: &Self) -> Self {
        node.clone()
    }
}

/// Another node: by its id from Rust, or by its name and the place of that in a scene file.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Id(super::NodeId),
    Named(NodeRef, Origin),
}

impl Target {
    pub(crate) fn index(&self, compiler: &Compiler<'_>) -> Result<usize, Diagnostic> {
        match self {
            Self::Id(id) => compiler.index(id.resolve(compiler.graph)?),
            Self::Named(node, _) => compiler.index(node),
        }
    }

    /// Points a fault at the place where the node is named.
    pub(crate) fn blame(&self, fault: Diagnostic) -> Diagnostic {
        match self {
            Self::Id(_) => fault,
            Self::Named(_, origin) => origin.locate(fault),
        }
    }
}
