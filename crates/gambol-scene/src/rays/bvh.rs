//! A four-way bounding volume hierarchy over any boxes, split by the surface area heuristic.

use std::ops::{ControlFlow, Range};

use glam::{Vec3, Vec3A, Vec4};

use super::Ray;
use crate::Aabb;

const BINS: usize = 12;
/// Deeper than this, splits are at the median, which bounds the depth and so the traversal's stack.
const SAH_DEPTH: usize = 14;
const STACK: usize = 3 * (SAH_DEPTH + 17) + 1;
/// Widens each box test by more than its rounding error, so that no hit is lost.
const ROBUST: f32 = 1.0 + 8.0 * f32::EPSILON;

/// A leaf of `count` items from `first`, or with a count of 0, the node numbered `first`.
#[derive(Clone, Copy, Debug, Default)]
struct Child {
    first: u32,
    count: u32,
}

#[derive(Clone, Debug)]
struct Node {
    /// The children's least X, Y and Z, then their greatest. Unused lanes hold the empty box.
    planes: [Vec4; 6],
    children: [Child; 4],
}

#[derive(Clone, Copy)]
struct Extent {
    min: Vec3A,
    max: Vec3A,
}

impl Extent {
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn half_area(self) -> f32 {
        let size = (self.max - self.min).max(Vec3A::ZERO);
        size.x * size.y + size.y * size.z + size.z * size.x
    }

    fn twice_centre(self) -> Vec3A {
        self.min + self.max
    }
}

type Item = (Extent, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct Bvh {
    nodes: Vec<Node>,
    pub bounds: Aabb,
}

impl Bvh {
    /// The hierarchy, and the boxes' indices in the order that its leaves count them. Boxes that are
    /// empty or not finite are left out.
    pub fn new(boxes: impl Iterator<Item = Aabb>, leaf_size: usize) -> (Self, Vec<u32>) {
        let usable = boxes.zip(0..).filter(|(aabb, _)| aabb.min.is_finite() && aabb.max.is_finite());
        let mut items: Vec<Item> = usable.map(|(b, k)| (Extent { min: b.min.into(), max: b.max.into() }, k)).collect();
        let whole = extent(&items);
        let mut bvh = Self { nodes: Vec::new(), bounds: Aabb { min: whole.min.into(), max: whole.max.into() } };
        bvh.add_node(&mut items, 0, 0, leaf_size);
        (bvh, items.into_iter().map(|item| item.1).collect())
    }

    fn add_node(&mut self, items: &mut [Item], first: usize, depth: usize, leaf_size: usize) -> u32 {
        let index = self.nodes.len();
        let planes = std::array::from_fn(|k| if k < 3 { Vec4::INFINITY } else { Vec4::NEG_INFINITY });
        self.nodes.push(Node { planes, children: [Child::default(); 4] });
        let mut cuts = vec![0, items.len()];
        while cuts.len() < 5 {
            let largest = (1..cuts.len()).max_by_key(|&k| cuts[k] - cuts[k - 1]).unwrap_or(1);
            let group = &mut items[cuts[largest - 1]..cuts[largest]];
            if group.len() <= leaf_size {
                break;
            }
            cuts.insert(largest, cuts[largest - 1] + split(group, depth < SAH_DEPTH));
        }
        for (lane, cut) in cuts.windows(2).enumerate().filter(|(_, cut)| cut[0] < cut[1]) {
            let group = &mut items[cut[0]..cut[1]];
            let Extent { min, max } = extent(group);
            self.nodes[index].children[lane] = match group.len() {
                count if count <= leaf_size => Child { first: (first + cut[0]) as u32, count: count as u32 },
                _ => Child { first: self.add_node(group, first + cut[0], depth + 1, leaf_size), count: 0 },
            };
            for axis in 0..3 {
                let planes = &mut self.nodes[index].planes;
                planes[axis][lane] = min[axis];
                planes[axis + 3][lane] = max[axis];
            }
        }
        index as u32
    }

    /// Visits the leaves that a ray reaches, nearer ones first. The visitor may shorten `far`, or stop.
    #[inline]
    pub fn traverse(
        &self,
        ray: &Ray,
        far: &mut f32,
        mut visit: impl FnMut(Range<usize>, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let slabs = Slabs::new(ray);
        let mut stack = [(0.0, Child::default()); STACK];
        let mut height = usize::from(!self.nodes.is_empty());
        while height > 0 {
            height -= 1;
            let (entry, Child { first, count }) = stack[height];
            if entry > *far * ROBUST {
                continue;
            }
            if count > 0 {
                visit(first as usize..(first + count) as usize, far)?;
                continue;
            }
            let node = &self.nodes[first as usize];
            let base = height;
            let (entries, mut lanes) = slabs.test(node, *far);
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize & 3;
                let mut slot = height;
                while slot > base && stack[slot - 1].0 < entries[lane] {
                    stack[slot] = stack[slot - 1];
                    slot -= 1;
                }
                stack[slot] = (entries[lane], node.children[lane]);
                height += 1;
                lanes = lanes & (lanes - 1);
            }
        }
        ControlFlow::Continue(())
    }
}

/// A ray made ready for testing four boxes at once.
struct Slabs {
    origin: [Vec4; 3],
    inverse: [Vec4; 3],
    backwards: [bool; 3],
    near: Vec4,
}

impl Slabs {
    #[inline]
    fn new(ray: &Ray) -> Self {
        let inverse = ray.direction.recip().to_array();
        Self {
            origin: ray.origin.to_array().map(Vec4::splat),
            inverse: inverse.map(Vec4::splat),
            backwards: inverse.map(|inverse| inverse < 0.0),
            near: Vec4::splat(ray.near),
        }
    }

    /// Where the ray enters each box, and a bit for each that it does enter.
    #[inline]
    fn test(&self, node: &Node, far: f32) -> ([f32; 4], u32) {
        let mut enter = self.near;
        let mut leave = Vec4::splat(far);
        for axis in 0..3 {
            let (front, back) = if self.backwards[axis] { (axis + 3, axis) } else { (axis, axis + 3) };
            let [front, back] = [front, back].map(|k| (node.planes[k] - self.origin[axis]) * self.inverse[axis]);
            // A ray that lies in a face gives NaN, which these comparisons pass over.
            enter = Vec4::select(front.cmpgt(enter), front, enter);
            leave = Vec4::select(back.cmplt(leave), back, leave);
        }
        let is_used = node.planes[0].cmple(node.planes[3]);
        (enter.to_array(), (enter.cmple(leave * ROBUST) & is_used).bitmask())
    }
}

fn extent(items: &[Item]) -> Extent {
    items.iter().fold(Extent::EMPTY, |sum, item| sum.union(item.0))
}

/// Reorders two or more items into two groups, and returns the size of the first.
fn split(items: &mut [Item], by_area: bool) -> usize {
    let centres = items.iter().map(|item| item.0.twice_centre());
    let spread = centres.fold(Extent::EMPTY, |sum, centre| sum.union(Extent { min: centre, max: centre }));
    let scale = (BINS as f32 - 0.01) / (spread.max - spread.min).max(Vec3A::splat(1e-30));
    let bins_of =
        |item: &Item| ((item.0.twice_centre() - spread.min) * scale).to_array().map(|at| (at as usize).min(BINS - 1));
    if by_area && let Some((axis, bin)) = cheapest_cut(items, bins_of) {
        let mut count = 0;
        for index in 0..items.len() {
            if bins_of(&items[index])[axis] < bin {
                items.swap(count, index);
                count += 1;
            }
        }
        return count;
    }
    let axis = Vec3::from(spread.max - spread.min).max_position();
    let half = items.len() / 2;
    items.select_nth_unstable_by(half, |a, b| a.0.twice_centre()[axis].total_cmp(&b.0.twice_centre()[axis]));
    half
}

/// The axis, and the first bin of the second group, that make area times count least.
fn cheapest_cut(items: &[Item], bins_of: impl Fn(&Item) -> [usize; 3]) -> Option<(usize, usize)> {
    let mut bins = [[(Extent::EMPTY, 0); BINS]; 3];
    let add = |sum: Item, item: Item| (sum.0.union(item.0), sum.1 + item.1);
    for item in items {
        bins.iter_mut().zip(bins_of(item)).for_each(|(row, bin)| row[bin] = add(row[bin], (item.0, 1)));
    }
    let mut best = None;
    let mut least = f32::INFINITY;
    for (axis, mut below) in bins.into_iter().enumerate() {
        let mut above = below;
        for bin in 1..BINS {
            below[bin] = add(below[bin], below[bin - 1]);
            above[BINS - 1 - bin] = add(above[BINS - 1 - bin], above[BINS - bin]);
        }
        for bin in (1..BINS).filter(|&bin| below[bin - 1].1 > 0 && above[bin].1 > 0) {
            let cost: f32 = [below[bin - 1], above[bin]].iter().map(|side| side.0.half_area() * side.1 as f32).sum();
            if cost < least {
                best = Some((axis, bin));
                least = cost;
            }
        }
    }
    best
}
