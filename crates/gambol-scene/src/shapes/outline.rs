//! Outlines in a plane: their normals, their creases, and cutting them into triangles.

use glam::{DVec2, Vec2};

use super::{Result, checks};
use crate::Diagnostic;

/// The most corners that one outline may have; cutting it up takes quadratic time.
pub(super) const MAX_CORNERS: usize = 10_000;
/// A corner that turns by more than about 32° is shaded as a sharp edge.
const CREASE_COSINE: f32 = 0.85;

/// A point of a profile. A crease is two of them at one position.
#[derive(Clone, Copy)]
pub(super) struct Knot {
    pub position: Vec2,
    /// To the right of travel, so outwards if the outline is anticlockwise.
    pub normal: Vec2,
    /// The share of the outline's length that comes before it.
    pub along: f32,
}

/// Knots for a line through distinct points. If it ends where it starts, it is treated as a loop.
pub(super) fn knots(points: &[Vec2]) -> Vec<Knot> {
    let edges: Vec<Vec2> = points.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let normal = |edge: &Vec2| -edge.as_dvec2().perp().normalize_or(DVec2::X).as_vec2();
    let total: f32 = edges.iter().map(|edge| edge.length()).sum();
    let is_loop = points.first() == points.last();
    let mut knots = Vec::new();
    let mut travelled = 0.0;
    for (index, &position) in points.iter().enumerate() {
        let arriving = edges[..index].last();
        let leaving = edges.get(index);
        let before = arriving.or(if is_loop { edges.last() } else { leaving }).map_or(Vec2::X, normal);
        let after = leaving.or(if is_loop { edges.first() } else { arriving }).map_or(Vec2::X, normal);
        travelled += arriving.map_or(0.0, |edge| edge.length());
        let knot = |normal| Knot { position, normal, along: travelled / total };
        if before.dot(after) >= CREASE_COSINE {
            knots.push(knot((before + after).normalize()));
        } else {
            knots.extend(arriving.map(|_| knot(before)).into_iter().chain(leaving.map(|_| knot(after))));
        }
    }
    knots
}

/// Twice the enclosed area, positive if the points run anticlockwise.
pub(super) fn signed_area(points: &[Vec2]) -> f64 {
    points.windows(2).map(|pair| turn(points[0], pair[0], pair[1])).sum()
}

/// Refuses a closed outline two of whose edges cross.
pub(super) fn check_simple(points: &[Vec2]) -> Result<()> {
    let edge = |index: usize| (points[index], points[(index + 1) % points.len()]);
    for first in 0..points.len() {
        let (a, b) = edge(first);
        let crosses = |(c, d)| turn(a, b, c) * turn(a, b, d) < 0.0 && turn(c, d, a) * turn(c, d, b) < 0.0;
        if let Some(second) = (first + 2..points.len()).find(|&second| crosses(edge(second))) {
            return Err(Diagnostic::error(format!("the outline crosses itself, after points {first} and {second}"))
                .with_help("list the corners in order around the outline; they are counted from 0"));
        }
    }
    Ok(())
}

/// Cuts an anticlockwise outline into triangles by clipping ears. Every point is used, so no edge gets a crack.
pub(super) fn triangulate(points: &[Vec2]) -> Result<Vec<[u32; 3]>> {
    checks::count("the number of corners", points.len(), 3..=MAX_CORNERS)?;
    let mut left: Vec<u32> = (0..points.len() as u32).collect();
    let mut triangles = Vec::new();
    let mut at = 0;
    let mut misses = 0;
    while left.len() > 3 {
        let ear = [left.len() - 1, 0, 1].map(|offset| left[(at + offset) % left.len()]);
        let [a, b, c] = ear.map(|corner| points[corner as usize]);
        let blocks =
            |p| ![a, b, c].contains(&p) && turn(c, a, p) >= 0.0 && turn(a, b, p) >= 0.0 && turn(b, c, p) >= 0.0;
        // A corner with no area is clipped only once a whole lap has found nothing better.
        let is_flat_and_last = misses >= left.len() && turn(a, b, c) == 0.0;
        if is_flat_and_last || turn(a, b, c) > 0.0 && !left.iter().any(|&corner| blocks(points[corner as usize])) {
            triangles.push(ear);
            left.remove(at);
            misses = 0;
        } else {
            misses += 1;
            checks::ensure(misses < 2 * left.len(), || "the outline crosses itself".to_owned())?;
        }
        at = (at + 1) % left.len();
    }
    triangles.push([left[0], left[1], left[2]]);
    Ok(triangles)
}

/// Twice the area of a triangle, positive if it is anticlockwise.
fn turn(a: Vec2, b: Vec2, c: Vec2) -> f64 {
    (b.as_dvec2() - a.as_dvec2()).perp_dot(c.as_dvec2() - a.as_dvec2())
}

/// Texture coordinates that stretch a picture over the points' bounding rectangle.
pub(super) fn spread_uvs(points: &[Vec2]) -> impl Iterator<Item = Vec2> + '_ {
    let (min, max) = points.iter().fold((Vec2::MAX, Vec2::MIN), |(min, max), &p| (min.min(p), max.max(p)));
    let size = (max - min).max(Vec2::splat(f32::MIN_POSITIVE));
    points.iter().map(move |point| Vec2::new(point.x - min.x, max.y - point.y) / size)
}

/// The points without immediate repeats, nor a last one that repeats the first.
pub(super) fn distinct_loop<T: Copy + PartialEq>(points: &[T]) -> Vec<T> {
    let mut points = points.to_vec();
    points.dedup();
    if points.len() > 1 && points.first() == points.last() {
        points.pop();
    }
    points
}
