//! A character's triangles, from all of its meshes, welded and brought to unit size.

use gambol_scene::Aabb;
use glam::Vec3;

/// Vertices within about this distance are one point, so that seams of texture or shading stay shut.
const WELD: f32 = 1e-5;

pub struct Surface {
    /// About the origin, with the longest side of their box 1.
    pub(crate) points: Vec<Vec3>,
    pub(crate) triangles: Vec<[u32; 3]>,
    /// The point that each of the caller's vertices became.
    pub(crate) point_of_vertex: Vec<u32>,
    /// The connected piece that each point is in, named by its first point.
    pub(crate) shells: Vec<u32>,
    centre: Vec3,
    size: f32,
}

/// A point on the surface.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub position: Vec3,
    pub normal: Vec3,
    pub shell: u32,
}

impl Surface {
    /// Nothing if the triangles have no area, or a vertex is not finite. Every index must be in range.
    pub fn new(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Option<Self> {
        let bounds = Aabb::of(triangles.iter().flatten().map(|&corner| vertices[corner as usize]));
        let centre = bounds.center();
        let size = bounds.size().max_element();
        if !size.is_normal() || !centre.is_finite() || !vertices.iter().all(|vertex| vertex.is_finite()) {
            return None;
        }
        let unit = |vertex: u32| (vertices[vertex as usize] - centre) / size;
        let key = |vertex: u32| (unit(vertex) / WELD).round().as_ivec3().to_array();
        let mut keyed: Vec<([i32; 3], u32)> = (0..vertices.len() as u32).map(|vertex| (key(vertex), vertex)).collect();
        keyed.sort_unstable();
        let mut points = Vec::new();
        let mut point_of_vertex = vec![0; vertices.len()];
        for group in keyed.chunk_by(|a, b| a.0 == b.0) {
            group.iter().for_each(|&(_, vertex)| point_of_vertex[vertex as usize] = points.len() as u32);
            points.push(unit(group[0].1));
        }
        let welded = triangles.iter().map(|triangle| triangle.map(|corner| point_of_vertex[corner as usize]));
        let triangles: Vec<[u32; 3]> = welded.filter(|&[a, b, c]| a != b && b != c && c != a).collect();
        let mut sets = DisjointSets::new(points.len());
        for &[a, b, c] in &triangles {
            sets.join(a, b);
            sets.join(a, c);
        }
        let shells = (0..points.len() as u32).map(|point| sets.find(point)).collect();
        let surface = Self { points, triangles, point_of_vertex, shells, centre, size };
        surface.triangles.iter().any(|triangle| surface.area_normal(triangle) != Vec3::ZERO).then_some(surface)
    }

    /// From the caller's space to that of `points`.
    pub(crate) fn to_unit(&self, point: Vec3) -> Vec3 {
        (point - self.centre) / self.size
    }

    pub(crate) fn to_world(&self, point: Vec3) -> Vec3 {
        point * self.size + self.centre
    }

    /// A triangle's normal, as long as twice its area.
    fn area_normal(&self, triangle: &[u32; 3]) -> Vec3 {
        let [a, b, c] = triangle.map(|corner| self.points[corner as usize]);
        (b - a).cross(c - a)
    }

    /// About `count` points, spread evenly by area, so that a finely modelled face counts for no more than its size.
    pub(crate) fn samples(&self, count: usize) -> Vec<Sample> {
        /// The steps of Roberts' R2 sequence, which covers a square evenly.
        const STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];
        let area = |triangle| f64::from(self.area_normal(triangle).length());
        let spacing = self.triangles.iter().map(area).sum::<f64>() / count as f64;
        let mut samples = Vec::with_capacity(count);
        let mut covered = 0.0;
        for triangle in &self.triangles {
            covered += area(triangle);
            let [a, b, c] = triangle.map(|corner| self.points[corner as usize]);
            while (samples.len() as f64 + 0.5) * spacing < covered {
                let [u, v] = STEPS.map(|step| (0.5 + step * samples.len() as f64).fract() as f32);
                let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
                samples.push(Sample {
                    position: a + (b - a) * u + (c - a) * v,
                    normal: self.area_normal(triangle).normalize_or_zero(),
                    shell: self.shells[triangle[0] as usize],
                });
            }
        }
        samples
    }
}

/// Union-find, in which a set is named by its least member.
pub(crate) struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn find(&mut self, mut item: u32) -> u32 {
        while self.0[item as usize] != item {
            self.0[item as usize] = self.0[self.0[item as usize] as usize];
            item = self.0[item as usize];
        }
        item
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}
