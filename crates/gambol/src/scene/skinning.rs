//! Choosing how skinned meshes follow their joints.

use std::sync::Arc;

use crate::{NodeId, Result, Scene};

/// How a vertex blends the motions of its joints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Skinning {
    /// Blends matrices, as glTF and most games do.
    #[default]
    Linear,
    /// Blends rigid motions, which keeps a limb's volume where it twists.
    DualQuaternion,
}

impl Scene {
    /// Sets the method of every skin, in place of what its file says.
    pub fn set_skinning(&mut self, skinning: Skinning) {
        self.set_methods(self.content.graph.iter().map(|(id, _)| id).collect(), skinning);
    }

    /// As [`Scene::set_skinning`], for the skins at and below one node.
    pub fn set_skinning_below(&mut self, node: NodeId, skinning: Skinning) -> Result<()> {
        self.set_methods(self.content.graph.subtree(self.resolve(node)?).collect(), skinning);
        Ok(())
    }

    fn set_methods(&mut self, nodes: Vec<gambol_scene::NodeId>, skinning: Skinning) {
        let method = match skinning {
            Skinning::Linear => gambol_scene::Skinning::Linear,
            Skinning::DualQuaternion => gambol_scene::Skinning::DualQuaternion,
        };
        let graph = &mut self.content.graph;
        let skinned: Vec<_> = nodes.into_iter().filter_map(|id| Some((id, graph[id].skin.clone()?))).collect();
        let mut replaced = std::collections::HashMap::new();
        for (id, old) in &skinned {
            let new = replaced.entry(Arc::as_ptr(old));
            graph[*id].skin =
                Some(new.or_insert_with(|| Arc::new(gambol_scene::Skin { method, ..(**old).clone() })).clone());
        }
    }
}
