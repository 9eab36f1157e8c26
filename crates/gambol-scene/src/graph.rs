//! The editable tree of nodes. Ids are generational, so one that outlives its node is detected.
//!
//! Nothing here recurses: a chain may be as deep as memory allows.

use std::collections::HashMap;
use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::Affine3A;

use crate::{Camera, Light, Local, Model, Provenance};

/// Names a node for as long as it exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId {
    slot: u32,
    generation: u32,
}

impl NodeId {
    /// In no graph.
    const GONE: Self = Self { slot: NONE, generation: 0 };

    /// A small number that no other living node of the graph has, for side tables.
    pub fn slot(self) -> usize {
        self.slot as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Skinning {
    #[default]
    Linear,
    /// Keeps volume where joints twist.
    DualQuaternion,
}

/// Binds a model to joints. A vertex goes to `world_from_joint * joint_from_mesh * position`; as in
/// glTF, the transform of the mesh's own node plays no part.
#[derive(Clone, Debug, PartialEq)]
pub struct Skin {
    pub joints: Vec<NodeId>,
    /// The inverse bind matrix of each joint.
    pub joint_from_mesh: Vec<Affine3A>,
    pub method: Skinning,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// As in the file: it may be empty, and need not be unique.
    pub name: String,
    /// The rest transform, which holds wherever no clip says otherwise.
    pub local: Local,
    pub model: Option<Arc<Model>>,
    /// Has a joint for every index that the model's parts use. Parts without influences stay rigid.
    pub skin: Option<Arc<Skin>>,
    /// Rest weights of the model's morph targets; missing ones are 0.
    pub weights: Vec<f32>,
    pub light: Option<Box<Light>>,
    pub camera: Option<Box<Camera>>,
    pub role: Option<Arc<crate::Role>>,
    pub spring: Option<Arc<crate::Spring>>,
    /// Whether it is a bone of a skeleton, skinned or not.
    pub is_joint: bool,
    /// Follows the node into every copy of it.
    pub provenance: Option<Provenance>,
}

impl Node {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphError {
    Stale,
    Cycle,
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stale => "the node has been removed, or belongs to another scene",
            Self::Cycle => "a node cannot become a child of itself or of its own descendant",
        })
    }
}

const NONE: u32 = u32::MAX;

/// The ends of a doubly linked list of siblings.
#[derive(Clone, Copy, Debug)]
struct Ends {
    first: u32,
    last: u32,
}

impl Default for Ends {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

#[derive(Clone, Copy, Debug)]
struct Links {
    generation: u32,
    parent: u32,
    previous: u32,
    next: u32,
    children: Ends,
}

/// An ordered forest. Methods that take an id panic on a stale one unless they return an `Option`
/// of the node or a `Result`: check ids from outside with [`Graph::contains`].
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    links: Vec<Links>,
    roots: Ends,
    free: Vec<u32>,
    lineage: Lineage,
    revision: u64,
}

/// A number that each new graph draws afresh, and that its clones keep.
#[derive(Clone, Copy, Debug)]
struct Lineage(u32);

impl Default for Lineage {
    fn default() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Graph {
    /// Tells this graph and its clones from all others. It varies between runs, so no result may depend on it.
    pub fn lineage(&self) -> u32 {
        self.lineage.0
    }

    /// Grows whenever a name or a link may have changed, for caches of paths.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Sets a rest transform, which leaves the revision as it is.
    pub fn set_local(&mut self, id: NodeId, local: Local) {
        let slot = self.live(id);
        self.nodes[slot as usize].local = local;
    }

    pub fn len(&self) -> usize {
        self.nodes.len() - self.free.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One more than the largest [`NodeId::slot`].
    pub fn slot_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.links.get(id.slot()).is_some_and(|links| links.generation == id.generation)
    }

    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.contains(id).then(|| &self.nodes[id.slot()])
    }

    /// Adds a node as the last child of `parent`, or as the last root.
    pub fn add(&mut self, parent: Option<NodeId>, node: Node) -> NodeId {
        let parent = parent.map_or(NONE, |parent| self.live(parent));
        let slot = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            self.links.push(Links { generation: 0, parent, previous: NONE, next: NONE, children: Ends::default() });
            self.nodes.len() as u32 - 1
        });
        self.nodes[slot as usize] = node;
        self.link(slot, parent);
        NodeId { slot, generation: self.links[slot as usize].generation }
    }

    /// Copies all of another graph under `parent`, skins and springs included. Returns each node's copy, by [`NodeId::slot`].
    pub fn graft(&mut self, parent: Option<NodeId>, other: &Self) -> Vec<Option<NodeId>> {
        let mut copies = vec![None; other.slot_count()];
        for (id, node) in other.iter() {
            let above = other.parent(id).map_or(parent, |above| copies[above.slot()]);
            copies[id.slot()] = Some(self.add(above, node.clone()));
        }
        let copy_of = |joint: &NodeId| other.get(*joint).and_then(|_| copies[joint.slot()]).unwrap_or(NodeId::GONE);
        let mut skins = HashMap::new();
        for &copy in copies.iter().flatten() {
            if let Some(skin) = &mut self[copy].skin {
                let rebound =
                    || Arc::new(Skin { joints: skin.joints.iter().map(copy_of).collect(), ..Skin::clone(skin) });
                *skin = skins.entry(Arc::as_ptr(skin)).or_insert_with(rebound).clone();
            }
            if let Some(spring) = self[copy].spring.as_mut().map(Arc::make_mut) {
                spring.center = spring.center.as_ref().map(copy_of);
                spring.colliders.iter_mut().for_each(|collider| collider.node = copy_of(&collider.node));
            }
        }
        copies
    }

    /// Removes a node and all below it.
    pub fn remove(&mut self, id: NodeId) -> Result<(), GraphError> {
        if !self.contains(id) {
            return Err(GraphError::Stale);
        }
        let doomed: Vec<NodeId> = self.subtree(id).collect();
        self.unlink(id.slot);
        for id in doomed {
            self.nodes[id.slot()] = Node::default();
            self.links[id.slot()].generation += 1;
            self.links[id.slot()].children = Ends::default();
            self.free.push(id.slot);
        }
        Ok(())
    }

    /// Makes a node the last child of `parent`, keeping its local transform. An error changes nothing.
    pub fn set_parent(&mut self, id: NodeId, parent: Option<NodeId>) -> Result<(), GraphError> {
        if !self.contains(id) || parent.is_some_and(|parent| !self.contains(parent)) {
            return Err(GraphError::Stale);
        }
        let is_leaf = self.links[id.slot()].children.first == NONE;
        if parent.is_some_and(|parent| parent == id || !is_leaf && self.ancestors(parent).any(|above| above == id)) {
            return Err(GraphError::Cycle);
        }
        self.unlink(id.slot);
        self.link(id.slot, parent.map_or(NONE, |parent| parent.slot));
        Ok(())
    }

    pub fn parent(&self, id: NodeId) -> Option<NodeId> {
        self.id(self.links_of(id).parent)
    }

    pub fn next_sibling(&self, id: NodeId) -> Option<NodeId> {
        self.id(self.links_of(id).next)
    }

    pub fn previous_sibling(&self, id: NodeId) -> Option<NodeId> {
        self.id(self.links_of(id).previous)
    }

    pub fn roots(&self) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(self.id(self.roots.first), |&id| self.next_sibling(id))
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(self.id(self.links_of(id).children.first), |&id| self.next_sibling(id))
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(self.parent(id), |&id| self.parent(id))
    }

    /// A node and all below it, depth first.
    pub fn subtree(&self, top: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(Some(top), move |&id| {
            self.children(id).next().or_else(|| {
                let upwards = std::iter::once(id).chain(self.ancestors(id));
                upwards.take_while(|&id| id != top).find_map(|id| self.next_sibling(id))
            })
        })
    }

    /// Every node, depth first.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.roots().flat_map(|root| self.subtree(root)).map(|id| (id, &self[id]))
    }

    /// The rest transform from a node's space to the world's, at a cost that follows its depth.
    pub fn world(&self, id: NodeId) -> Affine3A {
        self.ancestors(id).fold(self[id].local.matrix(), |below, above| self[above].local.matrix() * below)
    }

    fn id(&self, slot: u32) -> Option<NodeId> {
        self.links.get(slot as usize).map(|links| NodeId { slot, generation: links.generation })
    }

    fn live(&self, id: NodeId) -> u32 {
        assert!(self.contains(id), "stale node id");
        id.slot
    }

    fn links_of(&self, id: NodeId) -> &Links {
        &self.links[self.live(id) as usize]
    }

    fn ends(&mut self, parent: u32) -> &mut Ends {
        self.links.get_mut(parent as usize).map_or(&mut self.roots, |links| &mut links.children)
    }

    fn link(&mut self, slot: u32, parent: u32) {
        self.revision += 1;
        let previous = std::mem::replace(&mut self.ends(parent).last, slot);
        match previous {
            NONE => self.ends(parent).first = slot,
            _ => self.links[previous as usize].next = slot,
        }
        let links = &mut self.links[slot as usize];
        links.parent = parent;
        links.previous = previous;
        links.next = NONE;
    }

    fn unlink(&mut self, slot: u32) {
        self.revision += 1;
        let Links { parent, previous, next, .. } = self.links[slot as usize];
        match previous {
            NONE => self.ends(parent).first = next,
            _ => self.links[previous as usize].next = next,
        }
        match next {
            NONE => self.ends(parent).last = previous,
            _ => self.links[next as usize].previous = previous,
        }
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[self.live(id) as usize]
    }
}

impl IndexMut<NodeId> for Graph {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        let slot = self.live(id);
        self.revision += 1;
        &mut self.nodes[slot as usize]
    }
}
