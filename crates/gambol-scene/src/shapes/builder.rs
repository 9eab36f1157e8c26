//! Collects vertices and triangles, leaving out triangles that have collapsed, as at a pole.

use glam::{Vec2, Vec3};

use super::Result;
use crate::{Diagnostic, Geometry};

#[derive(Default)]
pub(super) struct Builder {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub indices: Vec<u32>,
}

impl Builder {
    pub fn next_index(&self) -> u32 {
        self.positions.len() as u32
    }

    pub fn vertex(&mut self, position: Vec3, normal: Vec3, uv: Vec2) -> u32 {
        self.positions.push(position);
        self.normals.push(normal);
        self.uvs.push(uv);
        self.next_index() - 1
    }

    pub fn triangle(&mut self, corners: [u32; 3]) {
        let [a, b, c] = corners.map(|corner| self.positions[corner as usize]);
        if a != b && b != c && c != a {
            self.indices.extend(corners);
        }
    }

    /// Joins the vertices added since `first`, in rows of `columns`. Seen from the front, a row runs
    /// rightwards and later rows lie above it.
    pub fn join_rows(&mut self, first: u32, columns: usize) {
        let columns = columns as u32;
        for row in (first..self.next_index() - columns).step_by(columns as usize) {
            for corner in row..row + columns - 1 {
                self.triangle([corner, corner + 1, corner + columns + 1]);
                self.triangle([corner, corner + columns + 1, corner + columns]);
            }
        }
    }

    pub fn finish(self) -> Result<Geometry> {
        let Self { positions, normals, uvs, indices } = self;
        if indices.is_empty() {
            return Err(Diagnostic::error("the shape has no area"));
        }
        let geometry = Geometry { positions, normals, uvs: vec![uvs], indices, ..Geometry::default() };
        geometry.validate().map_err(Diagnostic::error)?;
        Ok(geometry)
    }
}

/// The point `step / steps` of the way round the unit circle. Quarter turns are exact, so seams close.
pub(super) fn on_circle(step: u32, steps: u32) -> Vec2 {
    let quarters = 4 * step / steps;
    let rest = 4 * step % steps;
    let (sin, cos) = libm::sincos(std::f64::consts::FRAC_PI_2 * f64::from(rest) / f64::from(steps));
    (0..quarters % 4).fold(Vec2::new(cos as f32, sin as f32), |point, _| point.perp())
}
