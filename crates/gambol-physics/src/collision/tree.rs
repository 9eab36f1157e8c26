//! Binary hierarchies of bounding volumes, one item to a leaf.
//!
//! Nodes lie in depth-first order, so a node's first child follows it. Splits are at the median, so the depth
//! is logarithmic and recursion is safe.

use glam::DVec3;

use super::Box3;

const LEAF: u32 = 1 << 31;

#[derive(Clone, Debug)]
pub struct Tree<V> {
    volumes: Vec<V>,
    /// A node's second child, or `LEAF` plus its item.
    links: Vec<u32>,
}

impl<V> Tree<V> {
    /// Groups items by their centres; `fit` bounds a group.
    pub fn build(centers: &[DVec3], fit: impl Fn(&[u32]) -> V) -> Self {
        let mut tree = Self { volumes: Vec::new(), links: Vec::new() };
        if !centers.is_empty() {
            tree.grow(&mut (0..centers.len() as u32).collect::<Vec<_>>(), centers, &fit);
        }
        tree
    }

    fn grow(&mut self, items: &mut [u32], centers: &[DVec3], fit: &impl Fn(&[u32]) -> V) {
        let node = self.links.len();
        self.volumes.push(fit(items));
        self.links.push(LEAF | items[0]);
        if items.len() > 1 {
            let axis = Box3::around(items.iter().map(|&item| centers[item as usize])).size().max_position();
            let along = |item: u32| centers[item as usize][axis];
            let half = items.len() / 2;
            items.select_nth_unstable_by(half, |&a, &b| along(a).total_cmp(&along(b)).then(a.cmp(&b)));
            self.grow(&mut items[..half], centers, fit);
            self.links[node] = self.links.len() as u32;
            self.grow(&mut items[half..], centers, fit);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// A node's volume. The root is node 0.
    #[inline]
    pub fn volume(&self, node: usize) -> &V {
        &self.volumes[node]
    }

    /// A leaf's item.
    #[inline]
    pub fn item(&self, node: usize) -> Option<usize> {
        (self.links[node] & LEAF != 0).then_some((self.links[node] & !LEAF) as usize)
    }

    /// The children of a node that is no leaf.
    #[inline]
    pub fn children(&self, node: usize) -> [usize; 2] {
        [node + 1, self.links[node] as usize]
    }

    /// The same grouping, with new volumes made from the leaves upwards.
    pub fn refitted<W: Copy>(&self, leaf: impl Fn(usize) -> W, merge: impl Fn(W, W) -> W) -> Tree<W> {
        let mut volumes = if self.is_empty() { Vec::new() } else { vec![leaf(0); self.links.len()] };
        for node in (0..volumes.len()).rev() {
            let [left, right] = self.children(node);
            volumes[node] = self.item(node).map_or_else(|| merge(volumes[left], volumes[right]), &leaf);
        }
        Tree { volumes, links: self.links.clone() }
    }

    /// Visits the items under volumes that `accept` takes.
    pub fn for_each(&self, accept: impl Fn(&V) -> bool, mut visit: impl FnMut(usize)) {
        let mut stack = [0; 34];
        let mut height = usize::from(!self.is_empty());
        while height > 0 {
            height -= 1;
            let node = stack[height];
            match self.item(node) {
                _ if !accept(&self.volumes[node]) => {}
                Some(item) => visit(item),
                None => {
                    [stack[height + 1], stack[height]] = self.children(node);
                    height += 2;
                }
            }
        }
    }

    /// Visits each pair of items, one under each node, whose volumes `meet`. Given one node twice, visits
    /// each pair under it once.
    pub fn for_each_pair(
        &self,
        a: usize,
        b: usize,
        meet: &impl Fn(&V, &V) -> bool,
        visit: &mut impl FnMut(usize, usize),
    ) {
        let mut stack = [[a as u32, b as u32]; 160];
        let mut height = usize::from(!self.is_empty() && meet(&self.volumes[a], &self.volumes[b]));
        while height > 0 {
            height -= 1;
            let [a, b] = stack[height].map(|node| node as usize);
            // Pushing without a branch matters: whether two volumes meet cannot be predicted.
            let mut push = |a: usize, b: usize| {
                stack[height] = [a as u32, b as u32];
                height += usize::from(meet(&self.volumes[a], &self.volumes[b]));
            };
            let [a0, a1] = self.children(a);
            let [b0, b1] = self.children(b);
            match (self.item(a), self.item(b)) {
                (Some(_), _) if a == b => {}
                (Some(first), Some(second)) => visit(first, second),
                (Some(_), None) => [b0, b1].into_iter().for_each(|b| push(a, b)),
                (None, Some(_)) => [a0, a1].into_iter().for_each(|a| push(a, b)),
                (None, None) => {
                    push(a0, b0);
                    push(a0, b1);
                    push(a1, b1);
                    if a != b {
                        push(a1, b0);
                    }
                }
            }
        }
    }

    /// Pairs of nodes that divide the search for all pairs into independent parts, `levels` down.
    pub fn pair_tasks(&self, levels: usize) -> Vec<[usize; 2]> {
        let split = |node: usize| if self.item(node).is_some() { vec![node] } else { self.children(node).to_vec() };
        let top = if self.is_empty() { Vec::new() } else { vec![0] };
        let nodes = (0..levels).fold(top, |nodes, _| nodes.into_iter().flat_map(split).collect());
        (0..nodes.len())
            .flat_map(|a| (a..nodes.len()).map(move |b| (a, b)))
            .map(|(a, b)| [nodes[a], nodes[b]])
            .collect()
    }
}

impl Tree<Box3> {
    pub fn of_boxes(boxes: &[Box3]) -> Self {
        let centers: Vec<DVec3> = boxes.iter().map(Box3::center).collect();
        Tree::build(&centers, |_| ()).refitted(|item| boxes[item], Box3::union)
    }

    /// The item within `reach` of a point whose `squared_distance` is least.
    pub fn nearest(&self, point: DVec3, reach: f64, squared_distance: impl Fn(usize) -> f64) -> Option<usize> {
        let mut best = None;
        let mut limit = reach * reach;
        let entry = |node: usize| (node, self.volumes[node].distance_squared(point));
        let mut stack = [(0, self.volumes.first()?.distance_squared(point)); 34];
        let mut height = 1;
        while height > 0 {
            height -= 1;
            let (node, gap) = stack[height];
            if gap > limit {
                continue;
            }
            if let Some(item) = self.item(node) {
                let distance = squared_distance(item);
                if distance <= limit {
                    best = Some(item);
                    limit = distance;
                }
            } else {
                let [left, right] = self.children(node).map(entry);
                (stack[height], stack[height + 1]) = if left.1 < right.1 { (right, left) } else { (left, right) };
                height += 2;
            }
        }
        best
    }
}
