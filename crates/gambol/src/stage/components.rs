//! Users' own values on nodes, one of each type. Clones of a scene share a value until one changes it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::NodeId as Inner;

use super::{NodeId, Scene};
use crate::Result;

#[derive(Clone, Debug, Default)]
pub(crate) struct Components(BTreeMap<TypeId, BTreeMap<Inner, Arc<dyn Any + Send + Sync>>>);

impl Components {
    pub(super) fn forget(&mut self, id: Inner) {
        for values in self.0.values_mut() {
            values.remove(&id);
        }
    }

    /// Takes on another scene's values, given each of its nodes' copies by slot.
    pub(crate) fn graft(&mut self, other: &Self, copies: &[Option<Inner>]) {
        for (kind, values) in &other.0 {
            let moved = values.iter().filter_map(|(id, value)| Some((copies[id.slot()]?, value.clone())));
            self.0.entry(*kind).or_default().extend(moved);
        }
    }
}

impl Scene {
    /// Attaches a value of your own to a node, in place of any other of its type.
    pub fn insert_component<T: Any + Clone + Send + Sync>(&mut self, node: NodeId, value: T) -> Result<()> {
        let id = self.resolve(node)?;
        self.components.0.entry(TypeId::of::<T>()).or_default().insert(id, Arc::new(value));
        Ok(())
    }

    /// The node's value of a type, if it has one.
    pub fn component<T: Any>(&self, node: NodeId) -> Result<Option<&T>> {
        let id = self.resolve(node)?;
        Ok(self.components.0.get(&TypeId::of::<T>()).and_then(|values| values.get(&id)?.downcast_ref()))
    }

    /// The node's value of a type, for changing.
    pub fn component_mut<T: Any + Clone + Send + Sync>(&mut self, node: NodeId) -> Result<Option<&mut T>> {
        let id = self.resolve(node)?;
        Ok(self.components.0.get_mut(&TypeId::of::<T>()).and_then(|values| {
            let value = values.get_mut(&id)?;
            if Arc::get_mut(value).is_none() {
                *value = Arc::new(value.downcast_ref::<T>()?.clone());
            }
            Arc::get_mut(value)?.downcast_mut()
        }))
    }

    /// Takes the node's value of a type away from it.
    pub fn remove_component<T: Any + Clone + Send + Sync>(&mut self, node: NodeId) -> Result<Option<T>> {
        let id = self.resolve(node)?;
        let removed = self.components.0.get_mut(&TypeId::of::<T>()).and_then(|values| values.remove(&id));
        Ok(removed.and_then(|value| value.downcast().ok()).map(Arc::unwrap_or_clone))
    }

    /// Every value of a type, with its node.
    pub fn components<T: Any>(&self) -> impl Iterator<Item = (NodeId, &T)> {
        let values = self.components.0.get(&TypeId::of::<T>()).into_iter().flatten();
        values.filter_map(|(&id, value)| Some((self.public(id), value.downcast_ref()?)))
    }
}
