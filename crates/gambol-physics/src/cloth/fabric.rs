//! All about cloth that never changes: its mesh, masses, pins, and its distance, bending and tether constraints.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use glam::DVec3;

use crate::Mesh;
use crate::collision::Tree;
use crate::mesh::{Edge, NO_TRIANGLE, area_normal, gather};

/// How much longer a quad's diagonal may grow than other edges, which lets woven cloth shear over a curve.
const SHEAR: f64 = 0.015;
/// Metres in one step beyond which cloth is taken to have diverged.
const RUNAWAY_STRIDE: f64 = 1e3;
/// Substeps a second, for each square root of a metre of span over a metre of edge. Doubling it quarters the sag.
const SUBSTEP_RATE_FACTOR: f64 = 36.0;
/// The least and the most substeps a second. The second bounds the cost of a fine mesh, which then stretches more.
const SUBSTEP_RATES: (f64, f64) = (600.0, 4800.0);
/// The gap that cloth keeps unless told, as a share of its shorter edges.
const DEFAULT_THICKNESS: f64 = 0.2;
/// No vertex weighs less than this share of the mean area does.
const LEAST_VERTEX_AREA: f64 = 0.1;
/// An edge this many times longer than the others of both its triangles is the diagonal of a quad.
const DIAGONAL_RATIO: f64 = 1.1;

/// One piece of cloth, at rest.
#[derive(Clone, Debug)]
pub struct Piece {
    pub mesh: Mesh,
    /// Kilograms a square metre.
    pub density: f64,
    /// The share by which an edge may lengthen before it holds.
    pub stretch: f64,
    /// The bending length in metres: about half of what can stick out over an edge before it droops.
    pub bend: f64,
    pub friction: f64,
    /// Multiplies the drag of the air.
    pub drag: f64,
    /// The gap that it keeps; by default a fifth of its shorter edges.
    pub thickness: Option<f64>,
    /// The points that are held.
    pub pins: Vec<u32>,
}

impl Piece {
    /// Light cotton.
    pub fn new(mesh: Mesh) -> Self {
        Self {
            mesh,
            density: 0.25,
            stretch: 0.0,
            bend: 0.04,
            friction: 0.5,
            drag: 1.0,
            thickness: None,
            pins: Vec::new(),
        }
    }
}

/// Keeps an edge near its rest `length`, and never longer than `limit`.
#[derive(Clone, Copy, Debug)]
pub(super) struct DistanceConstraint {
    pub ends: [u32; 2],
    pub length: f64,
    pub limit: f64,
    /// How much of a correction each end takes.
    pub shares: [f64; 2],
}

/// Two triangles that resist folding. Their weighted points sum to a vector that measures curvature.
#[derive(Clone, Copy, Debug)]
pub(super) struct BendingConstraint {
    pub points: [u32; 4],
    pub weights: [f64; 4],
    pub stiffness: f64,
    pub rest_curvature: f64,
}

/// A long-range attachment: keeps a vertex within its geodesic distance of the nearest pin, so that a long cape does
/// not sag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tether {
    pub vertex: u32,
    pub pin: u32,
    pub length: f64,
}

/// The vertices and edges that one triangle answers for in collision tests; each has one such triangle.
#[derive(Clone, Debug, Default)]
pub(super) struct OwnedFeatures {
    pub vertices: Vec<u32>,
    pub edges: Vec<([u32; 2], u32)>,
}

/// Pieces joined into one mesh, so that they collide with each other as with themselves.
#[derive(Clone, Debug)]
pub struct Fabric {
    pub(super) rest: Mesh,
    pub(super) pieces: Vec<(Piece, Range<usize>)>,
    pub(super) edges: Vec<Edge>,
    pub(super) neighbors: Vec<Vec<u32>>,
    pub(super) owned: Vec<OwnedFeatures>,
    pub(super) tree: Tree<()>,
    pub(super) masses: Vec<f64>,
    /// Zero at pins.
    pub(super) inverse_masses: Vec<f64>,
    pub(super) frictions: Vec<f64>,
    pub(super) distance_constraints: Vec<DistanceConstraint>,
    pub(super) hinges: Vec<BendingConstraint>,
    pub(super) tethers: Vec<Tether>,
    pub(super) pins: Vec<u32>,
    pub(super) thickness: f64,
    /// The length of its shorter edges.
    pub(super) short_edge: f64,
    /// Substeps a second.
    pub(super) rate: f64,
}

impl Fabric {
    /// Each piece must have some area.
    pub fn new(pieces: Vec<Piece>) -> Self {
        let mut rest = Mesh::default();
        let mut pins = Vec::new();
        let mut placed = Vec::new();
        for piece in pieces {
            let first = rest.points.len();
            pins.extend(piece.pins.iter().map(|pin| pin + first as u32));
            rest.append(&piece.mesh);
            placed.push((piece, first..rest.points.len()));
        }
        let piece_at: Vec<&Piece> =
            placed.iter().flat_map(|(piece, range)| range.clone().map(move |_| piece)).collect();
        let masses = masses(&rest, &piece_at);
        let mut inverse_masses: Vec<f64> = masses.iter().map(|mass| 1.0 / mass).collect();
        pins.iter().for_each(|&pin| inverse_masses[pin as usize] = 0.0);
        let edges = rest.edges();
        let mut lengths: Vec<f64> = edges.iter().map(|edge| length(&rest, edge.ends)).collect();
        lengths.sort_by(f64::total_cmp);
        let short_edge = lengths[lengths.len() / 8];
        let mut neighbors = vec![Vec::new(); rest.points.len()];
        for &Edge { ends: [a, b], .. } in &edges {
            neighbors[a as usize].push(b);
            neighbors[b as usize].push(a);
        }
        let distance_constraints =
            edges.iter().map(|edge| distance_constraint(&rest, edge, piece_at[edge.ends[0] as usize], &inverse_masses));
        let hinges = edges.iter().filter_map(|edge| hinge(&rest, edge, piece_at[edge.ends[0] as usize]));
        let centers: Vec<DVec3> =
            (0..rest.triangles.len()).map(|k| rest.corners(k).iter().sum::<DVec3>() / 3.0).collect();
        // Relaxing leaves a strain of about the hanging length times g, over the square of an edge times the rate.
        let span = placed.iter().map(|(piece, _)| piece.mesh.bounds().size().length()).fold(0.0, f64::max);
        Self {
            rate: (SUBSTEP_RATE_FACTOR * span.sqrt() / lengths[lengths.len() / 2])
                .clamp(SUBSTEP_RATES.0, SUBSTEP_RATES.1),
            distance_constraints: interleaved(distance_constraints.collect(), rest.points.len(), |constraint| {
                &constraint.ends
            }),
            hinges: interleaved(hinges.collect(), rest.points.len(), |hinge| &hinge.points),
            tethers: tethers(&rest, &neighbors, &pins, &piece_at),
            frictions: piece_at.iter().map(|piece| piece.friction).collect(),
            thickness: placed
                .iter()
                .filter_map(|(piece, _)| piece.thickness)
                .reduce(f64::min)
                .unwrap_or(DEFAULT_THICKNESS * short_edge),
            owned: owners(&rest, &edges),
            tree: Tree::build(&centers, |_| ()),
            pieces: placed,
            rest,
            edges,
            neighbors,
            masses,
            inverse_masses,
            pins,
            short_edge,
        }
    }

    pub fn rest(&self) -> &Mesh {
        &self.rest
    }

    /// Which vertices are a piece's.
    pub fn vertices(&self, piece: usize) -> Range<usize> {
        self.pieces[piece].1.clone()
    }

    /// The pinned vertices of every piece, in order.
    pub fn pins(&self) -> &[u32] {
        &self.pins
    }

    /// The greatest share by which any edge is longer than at rest.
    pub fn strain(&self, positions: &[DVec3]) -> f64 {
        let strain = |constraint: &DistanceConstraint| {
            let [a, b] = gather(positions, constraint.ends);
            a.distance(b) / constraint.length - 1.0
        };
        self.distance_constraints.iter().map(strain).fold(0.0, f64::max)
    }

    /// Names a piece with a vertex that has run away.
    pub(super) fn check(&self, start: &[DVec3], end: &[DVec3]) -> Result<(), usize> {
        let is_sound = |vertex: usize| start[vertex].distance_squared(end[vertex]) < RUNAWAY_STRIDE * RUNAWAY_STRIDE;
        self.pieces.iter().position(|(_, range)| !range.clone().all(is_sound)).map_or(Ok(()), Err)
    }
}

fn length(mesh: &Mesh, ends: [u32; 2]) -> f64 {
    mesh.points[ends[0] as usize].distance(mesh.points[ends[1] as usize])
}

/// A third of each triangle at each corner. The lightest are raised, since a solver cannot hang much from little.
fn masses(rest: &Mesh, piece_at: &[&Piece]) -> Vec<f64> {
    let mut areas = vec![0.0; rest.points.len()];
    for (triangle, corners) in rest.triangles.iter().enumerate() {
        corners.iter().for_each(|&corner| areas[corner as usize] += area_normal(rest.corners(triangle)).length() / 6.0);
    }
    let least = LEAST_VERTEX_AREA * areas.iter().sum::<f64>() / areas.len() as f64;
    areas.iter().zip(piece_at).map(|(area, piece)| area.max(least) * piece.density).collect()
}

/// The corner of a triangle that is not on an edge.
pub(super) fn apex(rest: &Mesh, edge: &Edge, triangle: u32) -> u32 {
    let corners = rest.triangles[triangle as usize];
    corners.into_iter().find(|corner| !edge.ends.contains(corner)).unwrap_or(corners[0])
}

fn distance_constraint(rest: &Mesh, edge: &Edge, piece: &Piece, inverse_masses: &[f64]) -> DistanceConstraint {
    let own = length(rest, edge.ends);
    let [a, b] = gather(inverse_masses, edge.ends);
    let is_longest_of = |triangle: u32| {
        triangle != NO_TRIANGLE
            && edge.ends.iter().all(|&end| DIAGONAL_RATIO * length(rest, [end, apex(rest, edge, triangle)]) < own)
    };
    let give = piece.stretch + if edge.triangles.into_iter().all(is_longest_of) { SHEAR } else { 0.0 };
    let total = (a + b).max(f64::MIN_POSITIVE);
    DistanceConstraint { ends: edge.ends, length: own, limit: own * (1.0 + give), shares: [a / total, b / total] }
}

/// The quadratic bending model, whose weights are cotangents of the rest angles.
fn hinge(rest: &Mesh, edge: &Edge, piece: &Piece) -> Option<BendingConstraint> {
    if edge.triangles[1] == NO_TRIANGLE || piece.bend == 0.0 {
        return None;
    }
    let points = [edge.ends[0], edge.ends[1], apex(rest, edge, edge.triangles[0]), apex(rest, edge, edge.triangles[1])];
    let [a, b, c, d] = gather(&rest.points, points);
    let (first, second) = (area_normal([a, b, c]).length(), area_normal([a, b, d]).length());
    if first.min(second) < 1e-4 * a.distance_squared(b) {
        return None;
    }
    let at_a = [(b - a).dot(c - a) / first, (b - a).dot(d - a) / second];
    let at_b = [(a - b).dot(c - b) / first, (a - b).dot(d - b) / second];
    let weights = [at_b[0] + at_b[1], at_a[0] + at_a[1], -at_a[0] - at_b[0], -at_a[1] - at_b[1]];
    let curvature = crate::collision::closest::blend([a, b, c, d], weights).length();
    // Peirce's cantilever test: the flexural rigidity is the weight of a unit area times the bending length cubed.
    let rigidity = piece.density * 9.81 * piece.bend * piece.bend * piece.bend;
    let rest_curvature = if curvature > 1e-4 * a.distance(b) { curvature } else { 0.0 };
    Some(BendingConstraint { points, weights, stiffness: rigidity * 2.0 / (first + second), rest_curvature })
}

/// Reorders constraints by greedy graph colouring, so that neighbours in the list share no vertex and the processor
/// can overlap them.
fn interleaved<T>(items: Vec<T>, vertices: usize, of: impl Fn(&T) -> &[u32]) -> Vec<T> {
    let mut used = vec![0_u64; vertices];
    let mut color = |item: &T| {
        let color = of(item).iter().fold(0, |taken, &vertex| taken | used[vertex as usize]).trailing_ones().min(63);
        of(item).iter().for_each(|&vertex| used[vertex as usize] |= 1 << color);
        color
    };
    let mut colored: Vec<(u32, T)> = items.into_iter().map(|item| (color(&item), item)).collect();
    colored.sort_by_key(|entry| entry.0);
    colored.into_iter().map(|entry| entry.1).collect()
}

/// Dijkstra's search outwards from all the pins at once.
fn tethers(rest: &Mesh, neighbors: &[Vec<u32>], pins: &[u32], piece_at: &[&Piece]) -> Vec<Tether> {
    let mut open: BinaryHeap<_> = pins.iter().map(|&pin| Reverse((0.0_f64.to_bits(), pin, pin))).collect();
    let mut reached = vec![false; rest.points.len()];
    let mut tethers = Vec::new();
    while let Some(Reverse((bits, vertex, pin))) = open.pop() {
        if !std::mem::replace(&mut reached[vertex as usize], true) {
            let distance = f64::from_bits(bits);
            let piece = piece_at[vertex as usize];
            tethers.extend((vertex != pin).then_some(Tether { vertex, pin, length: distance * (1.0 + piece.stretch) }));
            let onwards = |&next: &u32| Reverse(((distance + length(rest, [vertex, next])).to_bits(), next, pin));
            open.extend(neighbors[vertex as usize].iter().filter(|&&next| !reached[next as usize]).map(onwards));
        }
    }
    tethers
}

fn owners(rest: &Mesh, edges: &[Edge]) -> Vec<OwnedFeatures> {
    let mut owned = vec![OwnedFeatures::default(); rest.triangles.len()];
    let mut has_owner = vec![false; rest.points.len()];
    for (corners, owned) in rest.triangles.iter().zip(&mut owned) {
        owned
            .vertices
            .extend(corners.iter().filter(|&&corner| !std::mem::replace(&mut has_owner[corner as usize], true)));
    }
    (0..).zip(edges).for_each(|(index, edge)| owned[edge.triangles[0] as usize].edges.push((edge.ends, index)));
    owned
}
