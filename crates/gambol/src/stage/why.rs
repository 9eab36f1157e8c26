//! Explains what drives a node.

use super::{Channels, Role, Stage};
use crate::Result;

/// The most nodes named as the inputs of one task.
const MAX_INPUTS: usize = 4;

impl Stage {
    /// What moves the node at a path, for people: its own drivers in the order that they run, and
    /// then those of the ancestors that carry it.
    pub fn why(&self, path: &str) -> Result<String> {
        let id = self.paths().find(&self.content.graph, path)?;
        let mut lines = Vec::new();
        for node in std::iter::successors(self.hierarchy.index_of(id), |&node| self.hierarchy.parent(node)) {
            let drivers = self.drivers(node);
            if lines.is_empty() {
                lines.push(self.path(node));
                lines.extend(drivers.is_empty().then(|| "  nothing drives it: it keeps its rest transform".to_owned()));
            } else if !drivers.is_empty() {
                lines.push(format!("carried by {}", self.path(node)));
            }
            lines.extend(drivers);
        }
        Ok(lines.join("\n"))
    }

    fn drivers(&self, node: usize) -> Vec<String> {
        let described = self.schedule.tasks.iter().filter_map(|task| {
            let own = task.access.writes.iter().filter(|write| write.0 == node);
            let channels: Channels = own.map(|write| write.1).reduce(|a, b| a | b)?;
            let verb = match task.access.role {
                Role::Source => "set",
                Role::Script => "may be set",
                Role::Modifier => "adjusted",
                Role::Physics => "simulated",
                Role::Secondary => "swung",
            };
            let written = |read: &usize| task.access.writes.iter().any(|write| write.0 == *read);
            let others = task.access.reads.iter().map(|read| read.0).filter(|read| !written(read));
            let inputs: Vec<String> = others.take(MAX_INPUTS).map(|read| self.path(read)).collect();
            let reading = if inputs.is_empty() { String::new() } else { format!(", reading {}", inputs.join(", ")) };
            Some(format!("  {}: {verb} by {}{reading}", channels.shared_with(channels), task.describe()))
        });
        described.collect()
    }
}
