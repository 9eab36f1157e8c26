//! Levels of detail: which simpler version of a mesh will do at a size, and making it. Both back ends follow this.
//!
//! Versions are made by meshoptimizer's quadric-error edge collapse, and chosen by their error in pixels, so a change
//! of level does not show.

use std::sync::OnceLock;

use gambol_scene::{Aabb, Geometry, Influences};
use glam::{Affine3A, Vec3};

use super::clusters::vertex_adapter;
use crate::raster::Lens;

/// How far a simpler version may stray from the surface, in pixels.
const DETAIL_ERROR: f32 = 0.25;

/// Version `k` may stray by `2^-k` of the mesh's diagonal.
const VERSIONS: usize = 12;

/// Below this many triangles, the cost of placing a mesh outweighs that of drawing it.
const FEWEST_WORTH_SIMPLIFYING: usize = 256;
/// A mesh is drawn whole while the square on its diagonal has this many pixels for each triangle.
const PIXELS_A_TRIANGLE: f32 = 8.0;
/// Radians by which a skin's joints are taken to turn, when its error is judged. More keeps rounder bends, and more triangles.
const BEND: f32 = 0.5;
/// The most times that a pose and a turn can lengthen the diagonal of a mesh's bounds.
const WIDEST_POSE: f32 = 4.0;
/// A simpler version whose texture runs this many times as fast across it has been joined across seams that matter.
const MOST_SMEAR: f32 = 2.0;

/// The simpler versions of one geometry, in a back end's own form. Each is made when first needed.
pub struct LodChain<T> {
    /// 0 if it is never simplified.
    triangles: usize,
    size: Vec3,
    made: [OnceLock<Option<Box<T>>>; VERSIONS],
}

impl<T> LodChain<T> {
    pub fn new(geometry: &Geometry, bounds: Aabb) -> Self {
        let count = geometry.triangles().len();
        let triangles = if count >= FEWEST_WORTH_SIMPLIFYING && geometry.morphs.is_empty() { count } else { 0 };
        Self { triangles, size: bounds.size(), made: Default::default() }
    }

    /// At most how many pixels the mesh's diagonal spans; infinite where it must be drawn whole.
    pub fn pixels(&self, lens: &Lens, world_from_mesh: &Affine3A, world_bounds: impl FnOnce() -> Aabb) -> f32 {
        if self.triangles == 0 {
            return f32::INFINITY;
        }
        let m = world_from_mesh.matrix3;
        let stretch = m.x_axis.length_squared().max(m.y_axis.length_squared()).max(m.z_axis.length_squared()).sqrt();
        let diagonal = self.size.length() * stretch;
        let bounds = world_bounds();
        // The joint that stands for a skin may have been shrunk to hide its own part, and then says nothing of the rest.
        let is_typical = bounds.size().length() <= WIDEST_POSE * diagonal;
        if is_typical { diagonal / lens.smallest_pixel(bounds) } else { f32::INFINITY }
    }

    /// The version to draw at that many pixels, made from its indices; nothing for the whole mesh.
    #[inline]
    pub fn at_size(&self, geometry: &Geometry, pixels: f32, make: impl FnOnce(&[u32]) -> Option<T>) -> Option<&T> {
        // Until triangles outnumber the pixels that they cover, removing some saves little.
        if self.triangles as f32 <= pixels * pixels / PIXELS_A_TRIANGLE {
            return None;
        }
        let version = ((pixels / DETAIL_ERROR).max(4.0).ceil() as u32).next_power_of_two().ilog2();
        let made = || make(&simplify(geometry, self.size, version)?).map(Box::new);
        self.made.get(version as usize)?.get_or_init(made).as_deref()
    }
}

/// How far each vertex moves, to first order, when every joint turns a radian about an axis of its own, through the
/// centroid of what it carries. A straight limb at rest needs no vertices at its elbow, but this field bends there, and
/// so keeps them.
fn trial_moves(positions: &[Vec3], influences: &Influences) -> Vec<Vec3> {
    let joints = influences.joints.iter().max().map_or(0, |&last| last as usize + 1);
    let mut sums = vec![(Vec3::ZERO, 0.0); joints];
    for (vertex, &position) in positions.iter().enumerate() {
        for (joint, weight) in influences.of(vertex) {
            sums[joint].0 += position * weight.abs();
            sums[joint].1 += weight.abs();
        }
    }
    let moved = |position: Vec3, joint: usize| {
        // Roberts's R3 sequence, whose neighbours are far apart.
        let axis = (Vec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5) * (joint + 1) as f32).fract() - 0.5;
        axis.normalize_or_zero().cross(position - sums[joint].0 / sums[joint].1)
    };
    let blended = |(vertex, &position): (usize, &Vec3)| {
        influences.of(vertex).map(|(joint, weight)| moved(position, joint) * weight).sum()
    };
    positions.iter().enumerate().map(blended).collect()
}

/// How fast texture coordinates change along the edges of some triangles, as a mean over their area.
fn texture_rate(geometry: &Geometry, indices: &[u32]) -> f32 {
    let Some(uvs) = geometry.uvs.first().filter(|uvs| uvs.len() == geometry.positions.len()) else { return 0.0 };
    let mut weighted = 0.0;
    let mut total = f32::MIN_POSITIVE;
    for corners in indices.as_chunks::<3>().0 {
        let [a, b, c] = corners.map(|corner| geometry.positions[corner as usize]);
        let [p, q, r] = corners.map(|corner| uvs[corner as usize]);
        let area = (b - a).cross(c - a).length();
        if area > 0.0 {
            let around = a.distance(b) + b.distance(c) + c.distance(a);
            weighted += area * (p.distance(q) + q.distance(r) + r.distance(p)) / around;
            total += area;
        }
    }
    weighted / total
}

fn simplify(geometry: &Geometry, size: Vec3, version: u32) -> Option<Vec<u32>> {
    let error = size.length() / (1 << version) as f32;
    // Shading must not stray either: a unit change in an attribute counts as this much distance.
    let mut weights = [[error * 2.0; 3], [error * 8.0; 3], [error * 8.0; 3]].concat();
    let moves = geometry.influences.as_ref().map(|influences| trial_moves(&geometry.positions, influences));
    if moves.is_some() {
        weights.extend([BEND; 3]);
    }
    let attributes: Vec<f32> = (0..geometry.positions.len())
        .flat_map(|vertex| {
            let normal = geometry.normals.get(vertex).copied().unwrap_or_default();
            let color = geometry.colors.get(vertex).map_or(Vec3::ZERO, |color| color.truncate());
            let uv = geometry.uvs.first().and_then(|set| set.get(vertex)).map_or(Vec3::ZERO, |uv| uv.extend(0.0));
            let moved = moves.as_ref().map(|moves| moves[vertex]);
            [normal, color, uv].into_iter().chain(moved).flat_map(|value| value.to_array())
        })
        .collect();
    // The library measures attributes against a mesh scaled to unit size.
    let weights: Vec<f32> = weights.iter().map(|weight| weight / size.max_element()).collect();
    let simplified = |options| {
        meshopt::simplify_with_attributes_and_locks(
            &geometry.indices,
            &vertex_adapter(&geometry.positions),
            &attributes,
            &weights,
            size_of_val(weights.as_slice()),
            &vec![false; geometry.positions.len()],
            0,
            error,
            meshopt::SimplifyOptions::ErrorAbsolute | options,
            None,
        )
    };
    // Flat-shaded meshes are all seams, so those may collapse. But a face between two colours of a palette shows all between.
    let mut indices = simplified(meshopt::SimplifyOptions::Permissive);
    if texture_rate(geometry, &indices) > MOST_SMEAR * texture_rate(geometry, &geometry.indices) {
        indices = simplified(meshopt::SimplifyOptions::None);
    }
    (!indices.is_empty() && indices.len() < geometry.indices.len() * 3 / 4).then_some(indices)
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    #[test]
    fn no_face_is_drawn_between_two_colours_of_a_palette() {
        let mut geometry = Geometry { uvs: vec![Vec::new()], ..Geometry::default() };
        for (x, y) in (0..32).flat_map(|x| (0..32).map(move |y| (x as f32, y as f32))) {
            let first = geometry.positions.len() as u32;
            geometry
                .positions
                .extend([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)].map(|(u, v)| Vec3::new(x + u, y + v, 0.0)));
            geometry.uvs[0].extend([Vec2::X * (y / 8.0).floor() / 32.0; 4]);
            geometry.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
        }
        let indices = simplify(&geometry, Vec3::new(32.0, 32.0, 0.0), 5).unwrap_or(geometry.indices.clone());
        let uv = |corner: &u32| geometry.uvs[0][*corner as usize];
        assert!(indices.chunks(3).all(|face| face.iter().all(|corner| uv(corner) == uv(&face[0]))));
    }
}
