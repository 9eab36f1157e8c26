//! Boxes and flat sheets.

use glam::{Vec2, Vec3};

use super::builder::Builder;
use super::{Result, checks};
use crate::Geometry;

/// Steps across half of a rounded edge, which is 45°.
const ROUNDING_STEPS: u32 = 4;

/// A box of these edge lengths, whose edges are rounded to the radius `rounding`. Each face shows the whole picture.
pub fn cuboid(size: Vec3, rounding: f32) -> Result<Geometry> {
    size.to_array().into_iter().try_for_each(|side| checks::positive("each side of a box", side))?;
    checks::not_negative("the rounding", rounding)?;
    let half = size / 2.0;
    checks::ensure(rounding <= half.min_element(), || {
        format!("the rounding can be at most half the shortest side, {}, not {rounding}", half.min_element())
    })?;
    let core = half - rounding;
    let stops = stops(rounding > 0.0);
    let mut builder = Builder::default();
    let [x, y, z] = Vec3::AXES;
    for (right, up) in [(x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z)] {
        let first = builder.next_index();
        let out = right.cross(up);
        for &(vertical, rise) in &stops {
            for &(horizontal, lean) in &stops {
                let normal = (out + right * lean + up * rise).as_dvec3().normalize().as_vec3();
                let position = (out + right * horizontal + up * vertical) * core + normal * rounding;
                let across = position / size;
                builder.vertex(position, normal, Vec2::new(0.5 + across.dot(right), 0.5 - across.dot(up)));
            }
        }
        builder.join_rows(first, stops.len());
    }
    builder.finish()
}

/// The grid lines across a face: which side of the box's core each belongs to, and the slope of its normal.
fn stops(rounded: bool) -> Vec<(f32, f32)> {
    let steps = if rounded { ROUNDING_STEPS } else { 0 };
    let slope = |step: u32| libm::tan(std::f64::consts::FRAC_PI_4 * f64::from(step) / f64::from(ROUNDING_STEPS)) as f32;
    (0..=steps).rev().map(|step| (-1.0, -slope(step))).chain((0..=steps).map(|step| (1.0, slope(step)))).collect()
}

/// A rectangle that faces +Y, with its size and its number of cells along X and Z.
pub fn plane(size: Vec2, cells: [u32; 2]) -> Result<Geometry> {
    size.to_array().into_iter().try_for_each(|side| checks::positive("each side of a plane", side))?;
    cells.into_iter().try_for_each(|cells| checks::count("the number of cells", cells as usize, 1..=4096))?;
    checks::vertices(cells[0] as usize + 1, cells[1] as usize + 1)?;
    let mut builder = Builder::default();
    for row in (0..=cells[1]).rev() {
        for column in 0..=cells[0] {
            let uv = Vec2::new(column as f32 / cells[0] as f32, row as f32 / cells[1] as f32);
            let at = (uv - 0.5) * size;
            builder.vertex(Vec3::new(at.x, 0.0, at.y), Vec3::Y, uv);
        }
    }
    builder.join_rows(0, cells[0] as usize + 1);
    builder.finish()
}
