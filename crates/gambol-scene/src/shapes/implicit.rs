//! Meshes the surface of a [`Field`] by marching cubes, without a table of cases.
//!
//! Each face of a cell joins its crossings by a rule that depends on that face alone, so neighbours
//! agree and the mesh is watertight and manifold. Only blocks that the surface can reach are visited.

use std::collections::HashMap;

use glam::{UVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::builder::Builder;
use super::{Field, Result, checks};
use crate::{Diagnostic, Geometry};

/// Cells along the side of a block.
const BLOCK: u32 = 4;
/// The corners of each face of a cell, anticlockwise from outside. Bit `k` of a corner is its offset on axis `k`.
const FACES: [[usize; 4]; 6] = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];

/// A grid edge that the surface crosses: its end inside the solid, and its end outside.
type Crossing = [UVec3; 2];

struct Grid<'a> {
    field: &'a Field,
    origin: Vec3,
    cell: f32,
}

/// `resolution` is the number of cells along the solid's longest side. Detail finer than a cell is lost.
pub fn implicit(field: &Field, resolution: u32) -> Result<Geometry> {
    checks::count("the resolution", resolution as usize, 4..=512)?;
    let bounds = field.bounds();
    let cell = bounds.size().max_element() / resolution as f32;
    let empty = || {
        Diagnostic::error("the implicit surface is empty")
            .with_help("check that intersected shapes overlap, or raise the resolution if it is very thin")
    };
    if bounds.is_empty() || !cell.is_normal() {
        return Err(empty());
    }
    let blocks = ((bounds.size() / cell + 2.0) / BLOCK as f32).ceil().as_uvec3();
    // The odd offset keeps grid points off the flat faces and planes of symmetry that shapes tend to have.
    let grid = Grid { field, origin: bounds.center() - ((blocks * BLOCK).as_vec3() / 2.0 + 0.37) * cell, cell };
    let block_at = |index| UVec3::new(index % blocks.x, index / blocks.x % blocks.y, index / blocks.x / blocks.y);
    let all = (0..blocks.element_product()).into_par_iter();
    let loops: Vec<Vec<Crossing>> = all.flat_map_iter(|index| grid.loops_in_block(block_at(index) * BLOCK)).collect();
    if loops.is_empty() {
        return Err(empty());
    }
    checks::vertices(loops.len(), 1)?;
    grid.join(&loops).finish()
}

impl Grid<'_> {
    fn position(&self, point: UVec3) -> Vec3 {
        self.origin + point.as_vec3() * self.cell
    }

    fn loops_in_block(&self, first: UVec3) -> Vec<Vec<Crossing>> {
        let mut loops = Vec::new();
        if self.field.value(self.position(first + BLOCK / 2)).abs() > 0.9 * BLOCK as f32 * self.cell {
            return loops;
        }
        let cube = |side: u32| (0..side.pow(3)).map(move |k| UVec3::new(k % side, k / side % side, k / side / side));
        let inside: Vec<bool> = cube(BLOCK + 1).map(|at| self.field.value(self.position(first + at)) < 0.0).collect();
        let strides = UVec3::new(1, BLOCK + 1, (BLOCK + 1).pow(2));
        for cell in cube(BLOCK) {
            let corners = std::array::from_fn(|corner| inside[(cell + offset(corner)).dot(strides) as usize]);
            if corners != [corners[0]; 8] {
                trace_cell(first + cell, corners, &mut loops);
            }
        }
        loops
    }

    fn join(&self, loops: &[Vec<Crossing>]) -> Builder {
        let mut numbers = HashMap::new();
        let mut crossings = Vec::new();
        for &crossing in loops.iter().flatten() {
            numbers.entry(crossing).or_insert_with(|| {
                crossings.push(crossing);
                crossings.len() as u32 - 1
            });
        }
        let mut builder = Builder::default();
        for (position, gradient) in crossings.par_iter().map(|&crossing| self.solve(crossing)).collect::<Vec<_>>() {
            self.add_vertex(&mut builder, position, gradient);
        }
        for ring in loops {
            self.fill(&mut builder, &ring.iter().map(|crossing| numbers[crossing]).collect::<Vec<_>>());
        }
        builder
    }

    /// Where the surface cuts an edge, by false position, and the gradient there.
    fn solve(&self, crossing: Crossing) -> (Vec3, Vec3) {
        let [inner, outer] = crossing.map(|end| self.position(end));
        let (mut low, mut high) = ((0.0, self.field.value(inner)), (1.0, self.field.value(outer)));
        let mut found = (inner, outer - inner);
        for _ in 0..4 {
            // Staying off the ends keeps the vertices of different edges apart.
            let along = f32::clamp(low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1), 0.005, 0.995);
            let (value, gradient) = self.field.sample(inner.lerp(outer, along));
            *(if value < 0.0 { &mut low } else { &mut high }) = (along, value);
            found = (inner.lerp(outer, along), gradient);
        }
        found
    }

    /// A picture is projected on to the solid from the front.
    fn add_vertex(&self, builder: &mut Builder, position: Vec3, gradient: Vec3) -> u32 {
        let across = (position - self.field.bounds().min) / self.field.bounds().size();
        builder.vertex(position, gradient.normalize_or(Vec3::Y), Vec2::new(across.x, 1.0 - across.y))
    }

    fn fill(&self, builder: &mut Builder, ring: &[u32]) {
        let at = |corner: u32| builder.positions[corner as usize];
        match *ring {
            [a, b, c] => builder.triangle([a, b, c]),
            [a, b, c, d] => {
                let error = |from, to| self.field.value(at(from).midpoint(at(to))).abs();
                let halves = if error(a, c) <= error(b, d) { [[a, b, c], [a, c, d]] } else { [[b, c, d], [b, d, a]] };
                halves.into_iter().for_each(|half| builder.triangle(half));
            }
            // A diagonal of a longer ring could lie in a face of the cell, where the neighbour might use it too.
            _ => {
                let mean = ring.iter().map(|&corner| at(corner)).sum::<Vec3>() / ring.len() as f32;
                let (value, gradient) = self.field.sample(mean);
                let step = (gradient * value / gradient.length_squared().max(1e-6)).clamp_length_max(self.cell / 4.0);
                let centre = self.add_vertex(builder, mean - step, gradient);
                (0..ring.len()).for_each(|k| builder.triangle([centre, ring[k], ring[(k + 1) % ring.len()]]));
            }
        }
    }
}

fn offset(corner: usize) -> UVec3 {
    UVec3::new(corner as u32 & 1, corner as u32 >> 1 & 1, corner as u32 >> 2)
}

/// Adds the rings in which the surface meets a cell's faces, each anticlockwise from outside the solid.
fn trace_cell(cell: UVec3, inside: [bool; 8], loops: &mut Vec<Vec<Crossing>>) {
    // On each face, a line cuts off each run of inside corners: from the edge that enters it to the edge that leaves.
    let mut lines = Vec::new();
    for face in FACES {
        let corner = |k: usize| face[k % 4];
        for entry in (0..4).filter(|&k| !inside[corner(k)] && inside[corner(k + 1)]) {
            let last = (entry + 1..entry + 4).find(|&k| !inside[corner(k + 1)]).unwrap_or(entry + 3);
            lines.push(([corner(entry + 1), corner(entry)], [corner(last), corner(last + 1)]));
        }
    }
    while let Some((start, mut next)) = lines.pop() {
        let mut ring = vec![start];
        while let Some(found) = lines.iter().position(|line| line.0 == next) {
            ring.push(next);
            next = lines.swap_remove(found).1;
        }
        loops.push(ring.into_iter().map(|ends| ends.map(|corner| cell + offset(corner))).collect());
    }
}
