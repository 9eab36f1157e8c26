//! Triangle meshes with shared vertices, as collision and soft bodies need them.

use std::collections::HashMap;

use glam::DVec3;

use crate::collision::Box3;

/// Stands for the missing triangle beyond a border edge.
pub const NO_TRIANGLE: u32 = u32::MAX;

/// Triangles, anticlockwise seen from outside, over finite points.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    pub points: Vec<DVec3>,
    pub triangles: Vec<[u32; 3]>,
}

/// An edge and the first two triangles that meet at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub ends: [u32; 2],
    pub triangles: [u32; 2],
}

impl Mesh {
    /// Joins points within a millionth of the mesh's size, and drops the triangles that this collapses.
    /// Also gives the new index of every point.
    pub fn welded(points: &[DVec3], triangles: impl IntoIterator<Item = [u32; 3]>) -> (Self, Vec<u32>) {
        let bounds = Box3::around(points.iter().copied());
        let tolerance = (bounds.size().max_element() * 1e-6).max(1e-30);
        let cell = |point: DVec3| ((point - bounds.center()) / (64.0 * tolerance)).round().as_ivec3();
        let mut mesh = Self::default();
        let mut cells: HashMap<glam::IVec3, Vec<u32>> = HashMap::new();
        let mut index_of = |point: DVec3| {
            let near = |&&known: &&u32| mesh.points[known as usize].distance(point) <= tolerance;
            let mut around = crate::collision::cells_between(cell(point - tolerance), cell(point + tolerance));
            around.find_map(|key| cells.get(&key)?.iter().find(near).copied()).unwrap_or_else(|| {
                cells.entry(cell(point)).or_default().push(mesh.points.len() as u32);
                mesh.points.push(point);
                mesh.points.len() as u32 - 1
            })
        };
        let indices: Vec<u32> = points.iter().map(|&point| index_of(point)).collect();
        let joined = triangles.into_iter().map(|corners| corners.map(|corner| indices[corner as usize]));
        mesh.triangles = joined.filter(|&[a, b, c]| a != b && b != c && c != a).collect();
        (mesh, indices)
    }

    /// A box about the origin.
    pub fn cuboid(half: DVec3) -> Self {
        let sign = |corner: u32, axis: u32| if corner >> axis & 1 == 1 { 1.0 } else { -1.0 };
        let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
        Self {
            points: (0..8).map(|k| half * DVec3::new(sign(k, 0), sign(k, 1), sign(k, 2))).collect(),
            triangles: faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        }
    }

    /// A sheet of `columns` by `rows` points, placed by `at(u, v)` over the unit square. Diagonals alternate,
    /// so that it bends alike both ways.
    pub fn sheet(columns: u32, rows: u32, at: impl Fn(f64, f64) -> DVec3) -> Self {
        let grid = |columns, rows| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
        let share = |step: u32, count: u32| f64::from(step) / f64::from(count - 1);
        let halves = |(column, row): (u32, u32)| {
            let a = row * columns + column;
            let (b, c, d) = (a + columns, a + columns + 1, a + 1);
            if (column + row) % 2 == 0 { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] }
        };
        Self {
            points: grid(columns, rows).map(|(column, row)| at(share(column, columns), share(row, rows))).collect(),
            triangles: grid(columns - 1, rows - 1).flat_map(halves).collect(),
        }
    }

    pub fn append(&mut self, other: &Self) {
        let first = self.points.len() as u32;
        self.points.extend(&other.points);
        self.triangles.extend(other.triangles.iter().map(|corners| corners.map(|corner| corner + first)));
    }

    #[inline]
    pub fn corners(&self, triangle: usize) -> [DVec3; 3] {
        gather(&self.points, self.triangles[triangle])
    }

    pub fn bounds(&self) -> Box3 {
        Box3::around(self.points.iter().copied())
    }

    /// Each side of each triangle, sorted by its ends: the ends, the triangle, and whether it runs upwards.
    fn sides(&self) -> Vec<([u32; 2], u32, bool)> {
        let of = |(triangle, &[a, b, c]): (u32, &[u32; 3])| {
            [(a, b), (b, c), (c, a)].map(|(from, to)| ([from.min(to), from.max(to)], triangle, from < to))
        };
        let mut sides: Vec<_> = (0..).zip(&self.triangles).flat_map(of).collect();
        sides.sort_unstable();
        sides
    }

    /// Every edge once, sorted by its ends.
    pub fn edges(&self) -> Vec<Edge> {
        let edge = |sides: &[([u32; 2], u32, bool)]| Edge {
            ends: sides[0].0,
            triangles: [sides[0].1, sides.get(1).map_or(NO_TRIANGLE, |side| side.1)],
        };
        self.sides().chunk_by(|a, b| a.0 == b.0).map(edge).collect()
    }

    /// How many edges lie on a hole, or between triangles that face opposite ways. None do in a closed mesh.
    pub fn open_edges(&self) -> usize {
        let unmatched =
            |sides: &&[([u32; 2], u32, bool)]| 2 * sides.iter().filter(|side| side.2).count() != sides.len();
        self.sides().chunk_by(|a, b| a.0 == b.0).filter(unmatched).count()
    }

    /// What a closed mesh encloses; negative if it is inside out.
    pub fn volume(&self) -> f64 {
        let origin = self.points.first().copied().unwrap_or_default();
        let cone = |[a, b, c]: [DVec3; 3]| (a - origin).dot((b - origin).cross(c - origin)) / 6.0;
        (0..self.triangles.len()).map(|triangle| cone(self.corners(triangle))).sum()
    }

    /// Unit normals at the points, weighted by the angles that meet there.
    pub fn normals(&self) -> Vec<DVec3> {
        let mut normals = vec![DVec3::ZERO; self.points.len()];
        for (triangle, indices) in self.triangles.iter().enumerate() {
            let corners = self.corners(triangle);
            let (normal, doubled_area) = area_normal(corners).normalize_and_length();
            for k in 0..3 {
                let cosine = (corners[(k + 1) % 3] - corners[k]).dot(corners[(k + 2) % 3] - corners[k]);
                normals[indices[k] as usize] += normal * libm::atan2(doubled_area, cosine);
            }
        }
        normals.into_iter().map(DVec3::normalize_or_zero).collect()
    }
}

/// A triangle's normal, twice its area long.
#[inline]
pub fn area_normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

#[inline(always)]
pub fn gather<T: Copy, const N: usize>(values: &[T], indices: [u32; N]) -> [T; N] {
    let mut gathered = [values[indices[0] as usize]; N];
    for k in 1..N {
        gathered[k] = values[indices[k] as usize];
    }
    gathered
}
