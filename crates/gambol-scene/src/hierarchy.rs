//! A graph's shape as flat arrays in depth-first order, and the poses laid out to match.
//!
//! A parent comes before its children, and a subtree is one contiguous range.

use std::ops::Range;

use glam::Affine3A;
use rayon::prelude::*;

use crate::{Channel, Clip, Graph, Keys, Local, NodeId};

const NONE: u32 = u32::MAX;
/// Nodes that one task updates.
const CHUNK: usize = 1 << 14;

#[derive(Clone, Debug, Default)]
pub struct Hierarchy {
    ids: Vec<NodeId>,
    parents: Vec<u32>,
    subtree_ends: Vec<u32>,
    index_of_slot: Vec<u32>,
    /// Node `i` owns `weight_starts[i]..weight_starts[i + 1]` of a pose's weights.
    weight_starts: Vec<u32>,
    /// In order, the nodes that have a descendant in a later chunk than their own.
    spine: Vec<usize>,
}

/// Every node's transform and morph weights at one moment, indexed like its [`Hierarchy`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pose {
    pub locals: Vec<Local>,
    /// True to `locals` after [`Hierarchy::update`].
    pub worlds: Vec<Affine3A>,
    pub weights: Vec<f32>,
}

impl Hierarchy {
    pub fn new(graph: &Graph) -> Self {
        let mut flat =
            Self { index_of_slot: vec![NONE; graph.slot_count()], weight_starts: vec![0], ..Self::default() };
        let mut weights = 0;
        for (index, (id, node)) in (0..).zip(graph.iter()) {
            weights += node.model.as_ref().map_or(0, |model| model.morph_count() as u32);
            flat.index_of_slot[id.slot()] = index;
            flat.ids.push(id);
            flat.parents.push(graph.parent(id).map_or(NONE, |parent| flat.index_of_slot[parent.slot()]));
            flat.subtree_ends.push(index + 1);
            flat.weight_starts.push(weights);
        }
        for index in (0..flat.len()).rev() {
            if let Some(parent) = flat.parent(index) {
                flat.subtree_ends[parent] = flat.subtree_ends[parent].max(flat.subtree_ends[index]);
            }
        }
        flat.spine = (0..flat.len()).filter(|&index| (flat.subtree(index).end - 1) / CHUNK > index / CHUNK).collect();
        flat
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn ids(&self) -> &[NodeId] {
        &self.ids
    }

    pub fn index_of(&self, id: NodeId) -> Option<usize> {
        let index = *self.index_of_slot.get(id.slot())? as usize;
        (self.ids.get(index) == Some(&id)).then_some(index)
    }

    #[inline]
    pub fn parent(&self, index: usize) -> Option<usize> {
        (self.parents[index] != NONE).then_some(self.parents[index] as usize)
    }

    /// A node and all below it.
    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..self.subtree_ends[index] as usize
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let end = self.subtree(index).end;
        let inside = move |child: usize| (child < end).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(self.subtree(child).end))
    }

    /// Where a node's morph weights lie in [`Pose::weights`].
    pub fn weights(&self, index: usize) -> Range<usize> {
        self.weight_starts[index] as usize..self.weight_starts[index + 1] as usize
    }

    /// The pose stored in the graph that this was made from.
    pub fn rest_pose(&self, graph: &Graph) -> Pose {
        let mut pose = Pose { worlds: vec![Affine3A::IDENTITY; self.len()], ..Pose::default() };
        for (index, &id) in self.ids.iter().enumerate() {
            pose.locals.push(graph[id].local);
            pose.weights
                .extend(graph[id].weights.iter().chain(std::iter::repeat(&0.0)).take(self.weights(index).len()));
        }
        self.update(&mut pose);
        pose
    }

    /// Brings every world transform up to date. Large trees use every thread, with the same result.
    pub fn update(&self, pose: &mut Pose) {
        if self.len() < 2 * CHUNK || self.spine.len() > self.len() / 16 {
            return self.update_range(pose, 0..self.len());
        }
        // With the spine done first and kept aside, no chunk waits for another.
        let mut spine_worlds: Vec<Affine3A> = Vec::with_capacity(self.spine.len());
        let on_spine = |index: usize| self.spine.partition_point(|&earlier| earlier < index);
        for &index in &self.spine {
            let local = pose.locals[index].matrix();
            spine_worlds.push(self.parent(index).map_or(local, |parent| spine_worlds[on_spine(parent)] * local));
        }
        let chunks = pose.worlds.par_chunks_mut(CHUNK).zip(pose.locals.par_chunks(CHUNK));
        chunks.zip(self.parents.par_chunks(CHUNK)).enumerate().for_each(|(chunk, ((worlds, locals), parents))| {
            for (index, (local, &parent)) in locals.iter().zip(parents).enumerate() {
                let local = local.matrix();
                worlds[index] = match worlds.get((parent as usize).wrapping_sub(chunk * CHUNK)) {
                    Some(&above) => above * local,
                    None if parent == NONE => local,
                    None => spine_worlds[on_spine(parent as usize)] * local,
                };
            }
        });
    }

    /// Brings a range up to date, such as a [`Hierarchy::subtree`]. Its ancestors must be up to date.
    pub fn update_range(&self, pose: &mut Pose, range: Range<usize>) {
        for index in range {
            let parent_from_local = pose.locals[index].matrix();
            pose.worlds[index] = match self.parent(index) {
                Some(parent) => pose.worlds[parent] * parent_from_local,
                None => parent_from_local,
            };
        }
    }

    /// Resolves a clip's nodes once, leaving out tracks whose node is gone.
    pub fn bind(&self, clip: &Clip) -> BoundClip {
        let bound = clip.tracks.iter().filter_map(|track| {
            let node = self.index_of(track.node)?;
            Some(BoundTrack { node, weights: self.weights(node), channel: track.channel, keys: track.keys.clone() })
        });
        BoundClip { tracks: bound.collect() }
    }
}

#[derive(Clone, Debug)]
struct BoundTrack {
    node: usize,
    weights: Range<usize>,
    channel: Channel,
    keys: Keys,
}

/// A clip that knows where in a [`Pose`] each track goes.
#[derive(Clone, Debug, Default)]
pub struct BoundClip {
    tracks: Vec<BoundTrack>,
}

impl BoundClip {
    /// The node index and channel of each track.
    pub fn channels(&self) -> impl Iterator<Item = (usize, Channel)> + '_ {
        self.tracks.iter().map(|track| (track.node, track.channel))
    }

    /// Overwrites the locals and weights that the clip animates. World transforms are left alone.
    pub fn sample(&self, time: f64, pose: &mut Pose) {
        let time = time as f32;
        for BoundTrack { node, weights, channel, keys } in &self.tracks {
            let local = &mut pose.locals[*node];
            match channel {
                Channel::Translation => local.trs_mut().translation = keys.sample_vec3(time),
                Channel::Rotation => local.trs_mut().rotation = keys.sample_quat(time),
                Channel::Scale => local.trs_mut().scale = keys.sample_vec3(time),
                Channel::Weights => keys.sample(time, &mut pose.weights[weights.clone()]),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::{Node, Trs, expr::random};

    #[test]
    fn threaded_and_serial_updates_agree_bit_for_bit() {
        let mut graph = Graph::default();
        let mut ids = Vec::new();
        for k in 0..5 * CHUNK as u32 {
            let rotation = Quat::from_rotation_y(random(1, [k]));
            let local =
                Trs { translation: Vec3::X * random(2, [k]), rotation, scale: Vec3::new(1.0, 1.01, 0.99) }.into();
            let parent = (k > 2).then(|| ids[(random(3, [k]) * k as f32) as usize]);
            ids.push(graph.add(parent, Node { local, ..Node::default() }));
        }
        let hierarchy = Hierarchy::new(&graph);
        let threaded = hierarchy.rest_pose(&graph);
        let mut serial = threaded.clone();
        hierarchy.update_range(&mut serial, 0..hierarchy.len());
        assert!(threaded == serial);
    }
}
