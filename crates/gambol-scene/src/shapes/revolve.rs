//! Surfaces of revolution about Y. A picture wraps round them with its seam at -Z.

use glam::{Vec2, Vec3};

use super::builder::{Builder, on_circle};
use super::outline::{self, Knot};
use super::{Result, checks};
use crate::Geometry;

pub fn sphere(radius: f32, segments: u32) -> Result<Geometry> {
    capsule(radius, 2.0 * radius, segments)
}

/// `height` is the whole length, rounded ends included.
pub fn capsule(radius: f32, height: f32, segments: u32) -> Result<Geometry> {
    check_round(radius, height, segments)?;
    checks::capsule(radius, height)?;
    let rings = segments.div_ceil(4);
    let half_shaft = height / 2.0 - radius;
    let quarter = std::f32::consts::FRAC_PI_2 * radius;
    let end = |upper: u32| {
        (0..=rings).map(move |ring| {
            let normal = on_circle((3 + upper) * rings + ring, 4 * rings);
            let centre = Vec2::Y * if upper == 1 { half_shaft } else { -half_shaft };
            let travelled = upper as f32 * (quarter + 2.0 * half_shaft) + quarter * ring as f32 / rings as f32;
            Knot { position: centre + normal * radius, normal, along: travelled / (2.0 * (quarter + half_shaft)) }
        })
    };
    let knots: Vec<Knot> = end(0).chain(end(1).skip(usize::from(half_shaft == 0.0))).collect();
    revolved(&knots, segments).finish()
}

pub fn cylinder(radius: f32, height: f32, segments: u32) -> Result<Geometry> {
    capped([radius, radius], height, segments)
}

/// Its tip is at +Y.
pub fn cone(radius: f32, height: f32, segments: u32) -> Result<Geometry> {
    capped([radius, 0.0], height, segments)
}

/// `radius` reaches the middle of the tube, whose own radius is `tube`.
pub fn torus(radius: f32, tube: f32, segments: u32) -> Result<Geometry> {
    checks::positive("the radius", radius)?;
    checks::positive("the tube's radius", tube)?;
    checks::segments(segments)?;
    checks::ensure(tube < radius, || format!("the tube's radius, {tube}, must be under the ring's, {radius}"))?;
    let sides = 4 * segments.div_ceil(8);
    let knots = (0..=sides).map(|side| {
        let normal = -on_circle(side, sides);
        Knot { position: Vec2::X * radius + normal * tube, normal, along: side as f32 / sides as f32 }
    });
    revolved(&knots.collect::<Vec<_>>(), segments).finish()
}

/// Spins a profile of `(radius, y)` points, listed in either direction. Sharp corners stay sharp.
/// It is watertight if the profile is a loop, or starts and ends on the axis.
pub fn lathe(profile: &[Vec2], segments: u32) -> Result<Geometry> {
    checks::segments(segments)?;
    checks::finite(profile, Vec2::is_finite)?;
    checks::vertices(2 * profile.len(), segments as usize + 1)?;
    // A sampled curve or formula reaches the axis only to within rounding.
    let rounding = 1e-6 * profile.iter().fold(0.0, |most, point| point.abs().max_element().max(most));
    let mut points: Vec<Vec2> =
        profile.iter().map(|&p| if p.x.abs() <= rounding { p.with_x(0.0) } else { p }).collect();
    points.iter().try_for_each(|point| checks::not_negative("each radius of a lathe's profile", point.x))?;
    points.dedup();
    checks::ensure(points.len() >= 2, || "a lathe's profile needs at least 2 different points".to_owned())?;
    let sweeps_out = |pair: &[Vec2]| (pair[0].x + pair[1].x) * (pair[1].y - pair[0].y);
    if points.windows(2).map(sweeps_out).sum::<f32>() < 0.0 {
        points.reverse();
    }
    let mut knots = outline::knots(&points);
    for pole in knots.iter_mut().filter(|knot| knot.position.x == 0.0 && knot.normal.y.abs() > 0.95) {
        pole.normal = Vec2::Y * pole.normal.y.signum();
    }
    revolved(&knots, segments).finish()
}

fn check_round(radius: f32, height: f32, segments: u32) -> Result<()> {
    checks::positive("the radius", radius)?;
    checks::positive("the height", height)?;
    checks::segments(segments)
}

fn capped([bottom, top]: [f32; 2], height: f32, segments: u32) -> Result<Geometry> {
    check_round(bottom, height, segments)?;
    let rims = [Vec2::new(bottom, -height / 2.0), Vec2::new(top, height / 2.0)];
    let mut builder = revolved(&outline::knots(&rims), segments);
    for (rim, up) in rims.into_iter().zip([-1.0, 1.0]).filter(|(rim, _)| rim.x > 0.0) {
        let centre = builder.vertex(Vec3::Y * rim.y, Vec3::Y * up, Vec2::splat(0.5));
        for step in 0..segments {
            let uv = 0.5 + 0.5 * Vec2::new(-on_circle(step, segments).y, -on_circle(step, segments).x * up);
            builder.vertex(spun(rim, step, segments), Vec3::Y * up, uv);
        }
        for step in 0..segments {
            let [this, next] = [step, (step + 1) % segments].map(|step| centre + 1 + step);
            builder.triangle(if up > 0.0 { [centre, this, next] } else { [centre, next, this] });
        }
    }
    builder.finish()
}

fn revolved(knots: &[Knot], segments: u32) -> Builder {
    let mut builder = Builder::default();
    for knot in knots {
        for step in 0..=segments {
            let uv = Vec2::new(step as f32 / segments as f32, 1.0 - knot.along);
            builder.vertex(spun(knot.position, step, segments), spun(knot.normal, step, segments), uv);
        }
    }
    builder.join_rows(0, segments as usize + 1);
    builder
}

fn spun(profile: Vec2, step: u32, segments: u32) -> Vec3 {
    let around = on_circle(step, segments);
    Vec3::new(-profile.x * around.y, profile.y, -profile.x * around.x)
}
