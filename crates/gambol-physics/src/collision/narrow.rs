//! Narrow phases: face against face, and points against a field. Both look only where the bounds overlap.

use std::collections::VecDeque;

use glam::DVec3;

use super::{Box3, Obb, Sphere, Tree, Volume};
use crate::mesh::area_normal;
use crate::{Mesh, Placement};

/// Where the segment `pq` passes through a triangle: how far along it, and the triangle's weights there.
/// Merely touching does not count.
pub fn edge_crossing(p: DVec3, q: DVec3, [a, b, c]: [DVec3; 3]) -> Option<(f64, [f64; 3])> {
    let normal = area_normal([a, b, c]);
    let (from, to) = (normal.dot(p - a), normal.dot(q - a));
    if from * to >= 0.0 {
        return None;
    }
    let sides = [(b, c), (c, a), (a, b)].map(|(u, v)| (q - p).dot((u - p).cross(v - p)));
    let total: f64 = sides.iter().sum();
    (total != 0.0 && sides.iter().all(|side| side * total >= 0.0))
        .then(|| (from / (from - to), sides.map(|side| side / total)))
}

/// Whether an edge of either triangle passes through the other.
pub fn triangles_cross(a: [DVec3; 3], b: [DVec3; 3]) -> bool {
    let pierces = |edges: [DVec3; 3], face| (0..3).any(|k| edge_crossing(edges[k], edges[(k + 1) % 3], face).is_some());
    pierces(a, b) || pierces(b, a)
}

/// The points inside a field, with their depths. `distance` is negative inside, and is asked only about points
/// within `bounds`.
pub fn points_in_field(
    points: impl IntoIterator<Item = DVec3>,
    bounds: Box3,
    distance: impl Fn(DVec3) -> f64,
) -> impl Iterator<Item = (usize, f64)> {
    let near = points.into_iter().enumerate().filter(move |&(_, point)| bounds.contains(point));
    near.map(move |(index, point)| (index, -distance(point))).filter(|&(_, depth)| depth > 0.0)
}

/// Which volume bounds a mesh's triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hierarchy {
    Spheres,
    #[default]
    Boxes,
    OrientedBoxes,
}

/// What a budgeted query has learnt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clear,
    /// It was stopped before it could tell.
    MayTouch,
    Touching,
}

#[derive(Clone, Debug)]
enum Trees {
    Spheres(Tree<Sphere>),
    Boxes(Tree<Box3>),
    OrientedBoxes(Tree<Obb>),
}

/// A mesh's triangles in a hierarchy, for tests against others in the same kind of hierarchy.
#[derive(Clone, Debug)]
pub struct Faces {
    corners: Vec<[DVec3; 3]>,
    trees: Trees,
}

impl Faces {
    pub fn new(mesh: &Mesh, hierarchy: Hierarchy) -> Self {
        let corners: Vec<_> = (0..mesh.triangles.len()).map(|triangle| mesh.corners(triangle)).collect();
        let trees = match hierarchy {
            Hierarchy::Spheres => Trees::Spheres(tree_of(&corners)),
            Hierarchy::Boxes => {
                Trees::Boxes(Tree::of_boxes(&corners.iter().map(|&c| Box3::around(c)).collect::<Vec<_>>()))
            }
            Hierarchy::OrientedBoxes => Trees::OrientedBoxes(tree_of(&corners)),
        };
        Self { corners, trees }
    }

    /// Every pair of triangles that cross, sorted. `placement` brings `other` into this mesh's space.
    pub fn crossings(&self, other: &Self, placement: &Placement) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        self.search(other, placement, &mut || true, &mut |pair| {
            pairs.push(pair);
            true
        });
        pairs.sort_unstable();
        pairs
    }

    /// Whether the surfaces cross. `proceed` is asked before each test, and stops the search by refusing.
    pub fn touches(&self, other: &Self, placement: &Placement, mut proceed: impl FnMut() -> bool) -> Verdict {
        self.search(other, placement, &mut proceed, &mut |_| false)
    }

    fn search(
        &self,
        other: &Self,
        placement: &Placement,
        proceed: &mut dyn FnMut() -> bool,
        found: &mut dyn FnMut([usize; 2]) -> bool,
    ) -> Verdict {
        let mut is_last = |[a, b]: [usize; 2]| {
            triangles_cross(self.corners[a], other.corners[b].map(|corner| placement.point(corner))) && !found([a, b])
        };
        match (&self.trees, &other.trees) {
            (Trees::Spheres(a), Trees::Spheres(b)) => refine(a, b, placement, proceed, &mut is_last),
            (Trees::Boxes(a), Trees::Boxes(b)) => refine(a, b, placement, proceed, &mut is_last),
            (Trees::OrientedBoxes(a), Trees::OrientedBoxes(b)) => refine(a, b, placement, proceed, &mut is_last),
            _ => Verdict::MayTouch,
        }
    }
}

fn tree_of<V: Volume>(corners: &[[DVec3; 3]]) -> Tree<V> {
    let centers: Vec<DVec3> = corners.iter().map(|&[a, b, c]| (a + b + c) / 3.0).collect();
    Tree::build(&centers, |items| V::fit(&items.iter().map(|&item| corners[item as usize]).collect::<Vec<_>>()))
}

/// Hubbard's time-critical search: descends both trees breadth first, so that wherever it is stopped, all parts have
/// had the same attention.
fn refine<V: Volume>(
    a: &Tree<V>,
    b: &Tree<V>,
    placement: &Placement,
    proceed: &mut dyn FnMut() -> bool,
    is_last: &mut dyn FnMut([usize; 2]) -> bool,
) -> Verdict {
    if a.is_empty() || b.is_empty() {
        return Verdict::Clear;
    }
    let mut open = VecDeque::from([(0, 0)]);
    while let Some((i, j)) = open.pop_front() {
        if !proceed() {
            return Verdict::MayTouch;
        }
        match (a.item(i), b.item(j)) {
            _ if !a.volume(i).may_touch(b.volume(j), placement) => {}
            (Some(first), Some(second)) if is_last([first, second]) => return Verdict::Touching,
            (Some(_), Some(_)) => {}
            (None, leaf) if leaf.is_some() || a.volume(i).width() >= b.volume(j).width() => {
                open.extend(a.children(i).map(|child| (child, j)));
            }
            _ => open.extend(b.children(j).map(|child| (i, child))),
        }
    }
    Verdict::Clear
}
