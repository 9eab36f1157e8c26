//! Which statement made which node. The language keeps this only for the viewer.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::NodeId;
use glam::Affine3A;

use crate::language::Statement;

/// Nodes past this many can be edited only for the time being.
const MAX_SITES: usize = 200_000;

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(super) statement: Statement,
    /// The transforms before the statement in its block, at time 0.
    pub(super) parent_from_statement: Affine3A,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    /// The statements of the file that was opened.
    pub(crate) top: Arc<[Statement]>,
    pub(super) sites: BTreeMap<NodeId, Site>,
}

impl Written {
    pub(crate) fn note(&mut self, node: NodeId, statement: &Statement, parent_from_statement: Affine3A) {
        if self.sites.len() < MAX_SITES {
            self.sites.insert(node, Site { statement: statement.clone(), parent_from_statement });
        }
    }

    /// The text of the file that was opened, if that is a scene file with any statement.
    pub(super) fn text(&self) -> Option<&str> {
        Some(&self.top.first()?.origin.source.as_ref()?.text)
    }

    /// A node's statement, if it is in the file that was opened; or else why it cannot be rewritten.
    pub(super) fn site(&self, node: NodeId) -> Result<&Site, String> {
        let site = self.sites.get(&node).ok_or("no statement of a scene file makes this node")?;
        let source = |statement: &Statement| statement.origin.source.as_ref().map(Arc::as_ptr);
        match self.top.first().is_some_and(|first| source(first) == source(&site.statement)) {
            true => Ok(site),
            false => Err("it is written in an included file".to_owned()),
        }
    }

    /// As [`Written::site`], for a statement that makes no other node.
    pub(super) fn own_site(&self, node: NodeId) -> Result<&Site, String> {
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
