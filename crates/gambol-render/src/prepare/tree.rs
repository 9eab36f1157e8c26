//! A sixteen-way bounding hierarchy, so that one vector test covers all of a node's children.
//!
//! Its shape follows from the number of leaves alone: sixteen neighbours share a parent. So it is
//! refitted by building it again, and leaves must first be put in [`spatial_order`].

use gambol_scene::Aabb;
use glam::Vec3;

use crate::wide::{Floats, LANES};

#[derive(Clone, Copy, Default)]
pub struct TreeNode {
    pub centers: [Floats; 3],
    pub half_sizes: [Floats; 3],
    /// The index of the first child among the leaves, or among the nodes.
    pub first: u32,
    pub count: u32,
    pub has_leaves: bool,
}

#[derive(Default)]
pub struct Tree {
    /// Children before their parents, so the root is last.
    pub nodes: Vec<TreeNode>,
    pub bounds: Aabb,
    pub leaf_count: usize,
}

impl Tree {
    pub fn new(mut leaves: Vec<Aabb>) -> Self {
        let mut tree = Self::default();
        tree.rebuild(&mut leaves);
        tree
    }

    /// The top node, of a tree with at least one leaf.
    pub fn root(&self) -> &TreeNode {
        &self.nodes[self.nodes.len() - 1]
    }

    /// Builds it over these boxes, none of them empty, using them as scratch space.
    pub fn rebuild(&mut self, boxes: &mut [Aabb]) {
        self.nodes.clear();
        self.leaf_count = boxes.len();
        let mut count = boxes.len();
        let mut first_below = None;
        while count > usize::from(first_below.is_some()) {
            let first_here = self.nodes.len();
            for parent in 0..count.div_ceil(LANES) {
                let children = &boxes[parent * LANES..count.min((parent + 1) * LANES)];
                let mut node = TreeNode {
                    first: (first_below.unwrap_or(0) + parent * LANES) as u32,
                    count: children.len() as u32,
                    has_leaves: first_below.is_none(),
                    ..TreeNode::default()
                };
                for (lane, child) in children.iter().enumerate() {
                    let center = child.center();
                    let half_size = child.size() * 0.5;
                    // Rounding in the centre must not shrink the box.
                    let half_size = half_size + (center.abs() + half_size) * 2e-7;
                    for axis in 0..3 {
                        node.centers[axis].0[lane] = center[axis];
                        node.half_sizes[axis].0[lane] = half_size[axis];
                    }
                }
                self.nodes.push(node);
                boxes[parent] = children.iter().copied().fold(Aabb::EMPTY, Aabb::union);
            }
            count = count.div_ceil(LANES);
            first_below = Some(first_here);
        }
        self.bounds = boxes.first().copied().unwrap_or_default();
    }
}

/// Reorders items so that each run of 16, 256, ... is compact, by splitting the longest axis.
pub fn spatial_order<T>(items: &mut [T], center: &impl Fn(&T) -> Vec3) {
    if items.len() <= LANES {
        return;
    }
    let run = LANES.pow((items.len() - 1).ilog(LANES));
    let middle = items.len().div_ceil(run) / 2 * run;
    let axis = Aabb::of(items.iter().map(center)).size().max_position();
    items.select_nth_unstable_by(middle, |a, b| center(a)[axis].total_cmp(&center(b)[axis]));
    let (low, high) = items.split_at_mut(middle);
    spatial_order(low, center);
    spatial_order(high, center);
}
