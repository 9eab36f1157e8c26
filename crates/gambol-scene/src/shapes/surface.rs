//! Parametric surfaces. The front is the side from which `u` runs rightwards and `v` upwards.

use glam::{Vec2, Vec3};

use super::builder::Builder;
use super::measure::{smooth_normals, volume, weld};
use super::{Result, checks, is_watertight};
use crate::{Aabb, Geometry};

/// Samples `point(u, v)` over the unit square, in `cells[0]` by `cells[1]` cells. Opposite borders that
/// meet and borders that shrink to a point are joined, and a closed surface is turned to face outwards.
pub fn surface(cells: [u32; 2], mut point: impl FnMut(f64, f64) -> Vec3) -> Result<Geometry> {
    cells.into_iter().try_for_each(|cells| checks::count("the number of steps", cells as usize, 1..=4096))?;
    let [columns, rows] = cells.map(|cells| cells as usize + 1);
    checks::vertices(rows, columns)?;
    let mut builder = Builder::default();
    for index in 0..rows * columns {
        let u = (index % columns) as f64 / f64::from(cells[0]);
        let v = (index / columns) as f64 / f64::from(cells[1]);
        let position = point(u, v);
        checks::ensure(position.is_finite(), || {
            format!("the surface is not finite {:.0}% of the way along u and {:.0}% along v", 100.0 * u, 100.0 * v)
        })?;
        builder.vertex(position, Vec3::Y, Vec2::new(u as f32, 1.0 - v as f32));
    }
    close_borders(&mut builder.positions, columns);
    builder.join_rows(0, columns);
    let mut geometry = builder.finish()?;
    if volume(&geometry) < 0.0 && is_watertight(&geometry) {
        geometry.indices.reverse();
    }
    let (welded, distinct) = weld(&geometry.positions);
    let triangles = geometry.triangles().iter().map(|triangle| triangle.map(|corner| welded[corner as usize]));
    let normals = smooth_normals(&distinct, triangles);
    geometry.normals = welded.iter().map(|&number| normals[number as usize]).collect();
    Ok(geometry)
}

/// A bicubic patch: four rows of four control points, with `u` along a row. Its normals are exact, so
/// patches that meet smoothly are shaded so.
pub fn bezier_patch(controls: &[Vec3; 16], steps: u32) -> Result<Geometry> {
    checks::finite(controls, Vec3::is_finite)?;
    let blend = |across: [f64; 4], up: [f64; 4]| -> glam::DVec3 {
        (0..16).map(|k| controls[k].as_dvec3() * (across[k % 4] * up[k / 4])).sum()
    };
    let mut geometry = surface([steps; 2], |u, v| blend(bernstein(u), bernstein(v)).as_vec3())?;
    for (normal, uv) in geometry.normals.iter_mut().zip(&geometry.uvs[0]) {
        // Just inside the border, where a collapsed edge still has a tangent plane.
        let [u, v] = [uv.x, 1.0 - uv.y].map(|t| f64::from(t).clamp(1e-5, 1.0 - 1e-5));
        let exact = blend(bernstein_slope(u), bernstein(v)).cross(blend(bernstein(u), bernstein_slope(v)));
        *normal = exact.try_normalize().map_or(*normal, |unit| unit.as_vec3() * unit.as_vec3().dot(*normal).signum());
    }
    Ok(geometry)
}

pub(super) fn bernstein(t: f64) -> [f64; 4] {
    let s = 1.0 - t;
    [s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t]
}

pub(super) fn bernstein_slope(t: f64) -> [f64; 4] {
    let s = 1.0 - t;
    [-3.0 * s * s, 3.0 * s * (s - 2.0 * t), 3.0 * t * (2.0 * s - t), 3.0 * t * t]
}

/// Makes border points that agree to within rounding identical.
fn close_borders(points: &mut [Vec3], columns: usize) {
    let rows = points.len() / columns;
    let rounding = 1e-5 * Aabb::of(points.iter().copied()).size().max_element();
    let row = |row: usize| (row * columns..(row + 1) * columns).collect::<Vec<_>>();
    let column = |column: usize| (column..rows * columns).step_by(columns).collect::<Vec<_>>();
    let borders = [column(0), column(columns - 1), row(0), row(rows - 1)];
    let seams = [(borders[0].clone(), &borders[1]), (borders[2].clone(), &borders[3])];
    let poles = borders.iter().map(|border| (vec![border[0]; border.len()], border));
    for (kept, moved) in seams.into_iter().chain(poles) {
        if kept.iter().zip(moved).all(|(&kept, &moved)| points[kept].distance(points[moved]) <= rounding) {
            kept.iter().zip(moved).for_each(|(&kept, &moved)| points[moved] = points[kept]);
        }
    }
}
