//! How much of a stroke each vertex gets: a smoothstep of its distance from the brush's path.

use glam::Vec3;

use super::Brush;
use super::surface::Surface;

pub(super) struct Footprint {
    /// Each vertex in the pose.
    positions: Vec<Vec3>,
    /// Each vertex's least distance from the path so far.
    distances: Vec<f32>,
    /// The corners of the triangles that the brush's centre has been on.
    touched: Vec<usize>,
}

impl Footprint {
    pub fn new(positions: Vec<Vec3>) -> Self {
        Self { distances: vec![f32::INFINITY; positions.len()], positions, touched: Vec::new() }
    }

    /// Adds a straight piece to the path.
    pub fn sweep(&mut self, from: Vec3, to: Vec3) {
        for (least, &position) in self.distances.iter_mut().zip(&self.positions) {
            *least = least.min(distance_to_segment(position, from, to));
        }
    }

    /// Notes the triangle that is nearest to a point of the path.
    pub fn touch(&mut self, point: Vec3, surface: &Surface) {
        let distance = |corners: &[usize; 3]| distance_to_triangle(point, corners.map(|at| self.positions[at]));
        let distances = surface.triangles.iter().map(|corners| (corners, distance(corners)));
        let nearest = distances.filter(|(_, distance)| distance.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1));
        self.touched.extend(nearest.into_iter().flat_map(|(corners, _)| corners));
    }

    pub fn least_distance(&self) -> f32 {
        self.distances.iter().copied().fold(f32::INFINITY, f32::min)
    }

    /// For each vertex: the brush's strength on the path, falling to 0 at its radius.
    pub fn amounts(&self, brush: &Brush, surface: &Surface) -> Vec<f32> {
        let is_inside = |vertex: usize| self.distances[vertex] < brush.radius;
        let reached = brush.connected.then(|| surface.flood(&self.touched, is_inside));
        let amount = |(vertex, distance): (usize, &f32)| {
            let is_cut_off = reached.as_ref().is_some_and(|reached| !reached[surface.site_of(vertex)]);
            let nearness = if is_cut_off { 0.0 } else { (1.0 - distance / brush.radius).max(0.0) };
            brush.strength * nearness * nearness * (3.0 - 2.0 * nearness)
        };
        self.distances.iter().enumerate().map(amount).collect()
    }
}

fn distance_to_segment(point: Vec3, from: Vec3, to: Vec3) -> f32 {
    let along = to - from;
    let share = (point - from).dot(along) / along.length_squared().max(f32::MIN_POSITIVE);
    point.distance(from + along * share.clamp(0.0, 1.0))
}

/// To its plane if the point is over its inside, and otherwise to its nearest edge.
fn distance_to_triangle(point: Vec3, [a, b, c]: [Vec3; 3]) -> f32 {
    let edges = [(a, b), (b, c), (c, a)];
    let normal = (b - a).cross(c - a);
    if edges.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) > 0.0) {
        return (point - a).dot(normal).abs() / normal.length();
    }
    edges.into_iter().map(|(from, to)| distance_to_segment(point, from, to)).fold(f32::INFINITY, f32::min)
}
