//! Jelly: a closed mesh set in a lattice of masses. Springs along edges and across faces give it shape, and
//! pressure in each cell keeps its volume. Its cost follows the lattice, not the mesh.
//!
//! The mesh follows the lattice by trilinear interpolation, as in a free-form deformation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::{DMat3, DVec3, IVec3};

use super::surface::{JellySurface, SurfacePoint};
use super::{Bodies, ContactMaterial, Probe, SoftBody};
use crate::collision::cells_between;
use crate::collision::closest::blend;
use crate::mesh::{area_normal, gather};
use crate::solid::Surface;

/// The bulk modulus over the shear modulus.
const BULK: f64 = 40.0;
/// How far a probe sinks under its own weight by default, as a share of the body's size.
const JELLY_SINK: f64 = 2e-5;
/// How far apart probes are, in cells.
pub(super) const PROBE_SPACING: f64 = 0.5;
/// How far around itself a probe answers for the surface, in cells. Those of neighbours overlap.
pub(super) const PROBE_REACH: f64 = 0.3;
/// Radians of a probe's contact oscillation in one shortened step.
const JELLY_RESOLUTION: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jelly {
    pub mass: f64,
    /// The share of its size by which it sags under its own weight, roughly.
    pub softness: f64,
    /// The damping ratio of its slowest wobble.
    pub damping: f64,
    /// Cells along its longest side.
    pub resolution: u32,
    pub material: ContactMaterial,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Spring {
    ends: [u32; 2],
    length: f64,
    stiffness: f64,
    damping: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Corner `k` is at the high end of the axes whose bits are set in `k`.
    pub corners: [u32; 8],
    pub size: DVec3,
    /// Pascals for each share of its volume lost, and for each share a second.
    bulk: f64,
    viscosity: f64,
}

/// A point carried by one cell.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    corners: [u32; 8],
    weights: [f64; 8],
}

impl Embedded {
    pub fn position(&self, masses: &[DVec3]) -> DVec3 {
        blend(gather(masses, self.corners), self.weights)
    }

    /// Shares an impulse among the masses, as changes of velocity.
    pub(super) fn spread(&self, velocities: &mut [DVec3], inverse_masses: &[f64], impulse: DVec3) {
        for (mass, weight) in self.corners.into_iter().zip(self.weights) {
            velocities[mass as usize] += impulse * (weight * inverse_masses[mass as usize]);
        }
    }
}

struct Grid {
    origin: DVec3,
    size: DVec3,
    counts: IVec3,
    /// The index of each cell that is in use.
    cells: BTreeMap<[i32; 3], usize>,
}

impl Grid {
    fn locate(&self, point: DVec3) -> (IVec3, DVec3) {
        let place = (point - self.origin) / self.size;
        let cell = place.floor().as_ivec3().clamp(IVec3::ZERO, self.counts - 1);
        (cell, place - cell.as_dvec3())
    }

    fn embed(&self, cells: &[Cell], point: DVec3) -> (usize, Embedded) {
        let (cell, within) = self.locate(point);
        let index = self.cells[&cell.to_array()];
        let weight = |k: usize| (DVec3::ONE - corner(k).as_dvec3() - within).map(f64::abs).element_product();
        (index, Embedded { corners: cells[index].corners, weights: std::array::from_fn(weight) })
    }
}

fn corner(k: usize) -> IVec3 {
    IVec3::new(k as i32 & 1, k as i32 >> 1 & 1, k as i32 >> 2)
}

impl Bodies {
    /// Adds jelly in the shape of a closed surface that has volume. Gives its number, and each point's place in it.
    ///
    /// Small things press on the surface's own triangles, so those must be no larger than a cell, or they cannot be dented.
    pub fn add_jelly(&mut self, surface: &Surface, jelly: &Jelly) -> (usize, Vec<Embedded>) {
        let mesh = surface.mesh();
        let first_mass = self.rest.len();
        let bounds = mesh.bounds();
        let extent = mesh.bounds().size();
        let pitch = extent.max_element() / f64::from(jelly.resolution);
        let counts = (extent / pitch).round().max(DVec3::ONE);
        let size = (extent / counts).max(DVec3::splat(0.25 * pitch));
        let mut grid = Grid {
            origin: bounds.center() - size * counts * 0.5,
            size,
            counts: counts.as_ivec3(),
            cells: BTreeMap::new(),
        };
        let samples = samples(surface, PROBE_SPACING * pitch);
        let is_inside = |cell: &IVec3| {
            surface
                .distance(grid.origin + (cell.as_dvec3() + 0.5) * size, 0.0)
                .is_some_and(|(distance, _)| distance < 0.0)
        };
        let touched = samples.iter().map(|sample| &sample.0).chain(&mesh.points).map(|&point| grid.locate(point).0);
        grid.cells = cells_between(IVec3::ZERO, grid.counts - 1)
            .filter(is_inside)
            .chain(touched)
            .map(|cell| (cell.to_array(), 0))
            .collect();
        self.build_lattice(&mut grid, jelly, extent.max_element());

        let body = self.bodies.len();
        let first_probe = self.probes.len();
        let embedded: Vec<_> =
            samples.iter().map(|&(point, normal)| (grid.embed(&self.cells, point), normal)).collect();
        let surface_cells: BTreeSet<usize> = embedded.iter().map(|((cell, _), _)| *cell).collect();
        let mut loads = vec![0.0; self.rest.len()];
        embedded.iter().for_each(|((_, at), _)| (0..8).for_each(|k| loads[at.corners[k] as usize] += at.weights[k]));
        let stiffness_for =
            |mass: f64| jelly.material.stiffness.unwrap_or(mass * 9.81 / (JELLY_SINK * extent.max_element()));
        for ((cell, at), normal) in embedded {
            let carriers: Vec<(u32, f64)> =
                at.corners.into_iter().zip(at.weights).filter(|carrier| carrier.1 > 1e-9).collect();
            // Shared out so that the contacts are stable even if every probe touches at once.
            let mass = 1.0
                / carriers.iter().map(|&(k, w)| w * loads[k as usize] * self.inverse_masses[k as usize]).sum::<f64>();
            let stiffness = stiffness_for(mass);
            self.probes.push(Probe { body, carriers, mass, stiffness, facing: Some((cell, normal)) });
        }
        let surface_point = |&point: &DVec3| {
            let (cell, at) = grid.embed(&self.cells, point);
            let mobilities = at.corners.map(|k| loads[k as usize].max(1.0) * self.inverse_masses[k as usize]);
            let mass = 1.0 / (0..8).map(|k| at.weights[k] * mobilities[k]).sum::<f64>();
            SurfacePoint { at, cell, mass, stiffness: stiffness_for(mass) }
        };
        let points: Vec<SurfacePoint> = mesh.points.iter().map(surface_point).collect();
        let places = points.iter().map(|point| point.at).collect();
        let masses = first_mass..self.rest.len();
        let probes = first_probe..self.probes.len();
        let material = jelly.material;
        let damping_ratio = jelly.material.damping_ratio();
        self.bodies.push(SoftBody {
            masses,
            probes,
            surface_cells: surface_cells.into_iter().collect(),
            surface: Some(Arc::new(JellySurface::new(surface, points, PROBE_SPACING * pitch))),
            material,
            damping_ratio,
            radius: 0.0,
            reach: PROBE_REACH * pitch,
            resolution: JELLY_RESOLUTION,
        });
        (body, places)
    }

    /// Makes the masses, springs and cells of a grid, and numbers its cells.
    fn build_lattice(&mut self, grid: &mut Grid, jelly: &Jelly, extent: f64) {
        let cell_mass = jelly.mass / grid.cells.len() as f64;
        let volume = grid.size.element_product();
        // A column sags by g L / (3 c²) of its height, where c is the speed of shear waves and Young's modulus is three
        // times the shear modulus.
        let wave_speed = (9.81 * extent / (3.0 * jelly.softness)).sqrt();
        let shear = cell_mass / volume * wave_speed * wave_speed;
        let lag = jelly.damping * extent / wave_speed;
        let width = grid.size.min_element();
        // The highest frequencies of compression and of shear, in radians a second, bound the stable explicit step.
        let ringing = 3.5 * wave_speed * (BULK + 4.0).sqrt() / width;
        let shearing = 5.0 * wave_speed / width;
        self.rate = self.rate.max(1.1 * ringing + lag * shearing * shearing);

        let first = self.rest.len();
        let mut masses = Vec::new();
        let mut nodes = BTreeMap::new();
        let mut springs = BTreeMap::new();
        for (cell, index) in &mut grid.cells {
            let corners: [u32; 8] = std::array::from_fn(|k| {
                let at = IVec3::from(*cell) + corner(k);
                let node = *nodes.entry(at.to_array()).or_insert_with(|| {
                    self.rest.push(grid.origin + at.as_dvec3() * grid.size);
                    masses.push(0.0);
                    masses.len() - 1
                });
                masses[node] += cell_mass / 8.0;
                (first + node) as u32
            });
            // Four cells share an edge and two a face. The diagonals through a cell get no spring.
            for (a, b) in (0..8_usize).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|(a, b)| a ^ b != 7) {
                let share = if (a ^ b).count_ones() == 1 { 0.25 } else { 0.5 };
                *springs.entry([corners[a], corners[b]]).or_insert(0.0) += share * shear * width;
            }
            *index = self.cells.len();
            self.cells.push(Cell {
                corners,
                size: grid.size,
                bulk: BULK * shear,
                viscosity: BULK * shear * 0.3 / ringing,
            });
        }
        self.inverse_masses.extend(masses.iter().map(|mass| 1.0 / mass));
        for (ends, stiffness) in springs {
            let [a, b] = gather(&self.rest, ends);
            self.springs.push(Spring { ends, length: a.distance(b), stiffness, damping: stiffness * lag });
        }
    }

    /// Adds the forces of the springs and the cells.
    pub(super) fn add_elastic_forces(&self, positions: &[DVec3], velocities: &[DVec3], forces: &mut [DVec3]) {
        for spring in &self.springs {
            let [a, b] = spring.ends.map(|end| end as usize);
            let length = positions[a].distance(positions[b]) + 1e-30;
            let along = (positions[b] - positions[a]) * (1.0 / length);
            let tension =
                spring.stiffness * (length - spring.length) + spring.damping * along.dot(velocities[b] - velocities[a]);
            forces[a] += along * tension;
            forces[b] -= along * tension;
        }
        for cell in &self.cells {
            let edges = cell.edges(positions);
            let rates = cell.edges(velocities);
            let faces = cofactors(edges);
            let rest = cell.size.element_product();
            let swelling = (0..3).map(|axis| faces.col(axis).dot(rates.col(axis))).sum::<f64>() / rest;
            let pressure = cell.bulk * (1.0 - edges.x_axis.dot(faces.x_axis) / rest) - cell.viscosity * swelling;
            for (k, &mass) in cell.corners.iter().enumerate() {
                forces[mass as usize] += faces * (corner(k).as_dvec3() - 0.5) * (0.5 * pressure);
            }
        }
    }
}

impl Cell {
    /// The mean of its four edges along each axis.
    #[inline]
    fn edges(&self, points: &[DVec3]) -> DMat3 {
        let p = gather(points, self.corners);
        let along = |bit: usize| (0..8).map(|k| if k & bit == 0 { -p[k] } else { p[k] }).sum::<DVec3>() * 0.25;
        DMat3::from_cols(along(1), along(2), along(4))
    }

    /// The least volume that the three edges at a corner span, as a share of that at rest. It is negative where the cell has
    /// folded through itself.
    pub(super) fn least_jacobian(&self, positions: &[DVec3]) -> f64 {
        let p = gather(positions, self.corners);
        let volume = |k: usize| {
            let [x, y, z] = [1, 2, 4].map(|bit| p[k | bit] - p[k & !bit]);
            x.dot(y.cross(z))
        };
        (0..8).map(volume).fold(f64::INFINITY, f64::min) / self.size.element_product()
    }

    /// Where a normal at rest points now.
    pub(super) fn normal(&self, positions: &[DVec3], rest: DVec3) -> DVec3 {
        (cofactors(self.edges(positions)) * (rest * self.size)).normalize_or_zero()
    }
}

fn cofactors(m: DMat3) -> DMat3 {
    DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis))
}

/// Points with normals, about `spacing` apart over a surface. Of rivals the outermost is kept, so corners are.
fn samples(surface: &Surface, spacing: f64) -> Vec<(DVec3, DVec3)> {
    let mesh = surface.mesh();
    let mut kept = BTreeMap::<[i32; 3], (DVec3, DVec3)>::new();
    let center = mesh.bounds().center();
    for corners in (0..mesh.triangles.len()).map(|triangle| mesh.corners(triangle)) {
        let longest = (0..3).map(|k| corners[k].distance(corners[(k + 1) % 3])).fold(0.0, f64::max);
        let steps = (2.0 * longest / spacing).ceil().max(1.0) as u32;
        let normal = area_normal(corners).normalize_or_zero();
        for (i, j) in (0..=steps).flat_map(|i| (0..=steps - i).map(move |j| (i, j))) {
            let point = blend(corners, [i, j, steps - i - j].map(|part| f64::from(part) / f64::from(steps)));
            let held =
                kept.entry(((point - center) / spacing).round().as_ivec3().to_array()).or_insert((point, DVec3::ZERO));
            held.1 += normal;
            if point.distance_squared(center) > held.0.distance_squared(center) {
                held.0 = point;
            }
        }
    }
    kept.into_values().map(|(point, normal)| (point, normal.normalize_or_zero())).collect()
}
