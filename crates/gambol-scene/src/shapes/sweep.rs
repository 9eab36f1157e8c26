//! A cross-section carried along a curve. Corners are mitred and open ends are capped.

use glam::{Vec2, Vec3};

use super::builder::{Builder, on_circle};
use super::outline::{self, Knot};
use super::{Curve, CurveFrame, Result, checks};
use crate::Geometry;

/// Sweeps a closed outline, listed in either direction, in about `steps` steps. The outline's X is to
/// the right of travel and its Y is the curve's `up`.
pub fn sweep(profile: &[Vec2], path: &Curve, steps: u32) -> Result<Geometry> {
    checks::finite(profile, Vec2::is_finite)?;
    let mut corners = outline::distinct_loop(profile);
    checks::count("the number of different points of a profile", corners.len(), 3..=outline::MAX_CORNERS)?;
    outline::check_simple(&corners)?;
    checks::ensure(outline::signed_area(&corners) != 0.0, || "the profile has no area".to_owned())?;
    if outline::signed_area(&corners) < 0.0 {
        corners.reverse();
    }
    swept(&corners, &outline::knots(&[&corners[..], &corners[..1]].concat()), path, steps)
}

/// Sweeps a circle of `segments` sides.
pub fn tube(path: &Curve, radius: f32, segments: u32, steps: u32) -> Result<Geometry> {
    checks::positive("the radius", radius)?;
    checks::segments(segments)?;
    let knot = |side| {
        let normal = on_circle(side, segments);
        Knot { position: normal * radius, normal, along: side as f32 / segments as f32 }
    };
    let knots: Vec<Knot> = (0..=segments).map(knot).collect();
    swept(&knots[1..].iter().map(|knot| knot.position).collect::<Vec<_>>(), &knots, path, steps)
}

fn swept(corners: &[Vec2], knots: &[Knot], path: &Curve, steps: u32) -> Result<Geometry> {
    let stations = path.stations(steps)?;
    checks::vertices(stations.len() + 2, knots.len())?;
    let (start, end) = (&stations[0].1, &stations[stations.len() - 1].1);
    let mut builder = Builder::default();
    // Backwards, since an anticlockwise outline faces the way that it came from.
    for (index, (fraction, frame)) in stations.iter().enumerate().rev() {
        let at_corner = |other: &&CurveFrame| other.position == frame.position;
        let before = stations[..index].last().map(|station| &station.1).or(path.is_closed().then_some(end));
        let after = stations.get(index + 1).map(|station| &station.1).or(path.is_closed().then_some(start));
        let (arriving, leaving) = match before.filter(at_corner) {
            Some(before) => (before, frame),
            None => (frame, after.filter(at_corner).unwrap_or(frame)),
        };
        for knot in knots {
            let position = mitred(arriving, leaving, knot.position);
            builder.vertex(position, across(frame, knot.normal), Vec2::new(knot.along, *fraction));
        }
    }
    builder.join_rows(0, knots.len());
    if !path.is_closed() {
        let triangles = outline::triangulate(corners)?;
        for (frame, outwards) in [(start, -1.0), (end, 1.0)] {
            let first = builder.next_index();
            for (&corner, uv) in corners.iter().zip(outline::spread_uvs(corners)) {
                builder.vertex(mitred(frame, frame, corner), frame.tangent * outwards, uv);
            }
            for &[a, b, c] in &triangles {
                builder.triangle(if outwards < 0.0 { [a, b, c] } else { [a, c, b] }.map(|corner| first + corner));
            }
        }
    }
    builder.finish()
}

fn across(frame: &CurveFrame, offset: Vec2) -> Vec3 {
    frame.tangent.cross(frame.up) * offset.x + frame.up * offset.y
}

/// A point of the profile, slid along the curve to the plane that halves the corner.
fn mitred(arriving: &CurveFrame, leaving: &CurveFrame, point: Vec2) -> Vec3 {
    let offset = across(arriving, point);
    let halving = arriving.tangent + leaving.tangent;
    // The floor keeps a hairpin from growing a spike.
    arriving.position + offset - arriving.tangent * (offset.dot(halving) / arriving.tangent.dot(halving).max(0.02))
}
