//! Which statement made which node, so that an edit of a node can be written back to its text.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::NodeId;
use glam::Affine3A;

use super::Statement;

/// Nodes past this many can be edited only for the time being.
const MAX_SITES: usize = 200_000;

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) statement: Statement,
    /// The transforms before the statement in its block, at time 0.
    pub(crate) parent_from_statement: Affine3A,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SourceMap {
    /// The statements of the file that was opened.
    pub(crate) top: Arc<[Statement]>,
    pub(crate) sites: BTreeMap<NodeId, Site>,
}

impl SourceMap {
    pub(crate) fn note(&mut self, node: NodeId, statement: &Statement, parent_from_statement: Affine3A) {
        if self.sites.len() < MAX_SITES {
            self.sites.insert(node, Site { statement: statement.clone(), parent_from_statement });
        }
    }

    /// The text of the file that was opened, if that is a scene file with any statement.
    pub(crate) fn text(&self) -> Option<&str> {
        Some(&self.top.first()?.origin.source.as_ref()?.text)
    }

    /// A node's statement, if it is in the file that was opened; or else why it cannot be rewritten.
    pub(crate) fn site(&self, node: NodeId) -> Result<&Site, String> {
        let site = self.sites.get(&node).ok_or("no statement of a scene file makes this node")?;
        let source = |statement: &Statement| statement.origin.source.as_ref().map(Arc::as_ptr);
        match self.top.first().is_some_and(|first| source(first) == source(&site.statement)) {
            true => Ok(site),
            false => Err("it is written in an included file".to_owned()),
        }
    }

    /// As [`SourceMap::site`], for a statement that makes no other node.
    pub(crate) fn own_site(&self, node: NodeId) -> Result<&Site, String> {
        let site = self.site(node)?;
        let is_same = |&(&id, other): &(&NodeId, &Site)| {
            other.statement.origin.span == site.statement.origin.span && self.site(id).is_ok()
        };
        match self.sites.iter().filter(is_same).count() {
            1 => Ok(site),
            count => Err(format!("its statement makes {count} nodes")),
        }
    }
}
