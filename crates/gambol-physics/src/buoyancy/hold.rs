//! The hollow of a boat or a bowl, which displaces water as the hull does for as long as its rim is above the surface.
//!
//! It is found by a priority flood of a voxel grid, as depressions in terrain are: water is let in from outside at a
//! rising level, and a voxel that it reaches only after passing that voxel's own height lies behind a rim.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3, IVec3};

use super::Cell;
use crate::Placement;
use crate::collision::Box3;
use crate::solid::Shape;

/// Voxels along each side of the body's bounds, and along each side of the cells that they are gathered into.
const SIDE: i32 = 24;
const GATHERED: i32 = 4;
/// Fewer convex shapes than this enclose nothing.
const FEWEST_WALLS: usize = 3;
/// A gap between shapes that is narrower than this share of a voxel lets no water through.
const SEAM: f64 = 0.02;

#[derive(Clone, Debug, Default)]
pub(super) struct Hold {
    pub cells: Vec<Cell>,
    /// Points of the opening, at the height of its lowest edge. A sealed hollow has none.
    pub rim: Vec<DVec3>,
}

struct Grid<'a> {
    shapes: &'a [(Placement, &'a Shape, f64)],
    corner: DVec3,
    voxel: DVec3,
}

impl Grid<'_> {
    fn center(&self, voxel: IVec3) -> DVec3 {
        self.corner + (voxel.as_dvec3() + 0.5) * self.voxel
    }

    /// The distance from a point to the shapes, as far as one voxel.
    fn clearance(&self, point: DVec3) -> f64 {
        let reach = self.voxel.max_element();
        let found = self.shapes.iter().filter_map(|(place, shape, _)| shape.distance(place.local_point(point), reach));
        found.map(|touch| touch.0).fold(reach, f64::min)
    }

    /// Whether water can pass between the centres of two voxels, by sphere tracing: a wall may be far thinner than they.
    fn is_open(&self, from: IVec3, to: IVec3) -> bool {
        let (direction, length) = (self.center(to) - self.center(from)).normalize_and_length();
        let seam = SEAM * self.voxel.min_element();
        let mut along = 0.0;
        while along < length {
            let clearance = self.clearance(self.center(from) + direction * along);
            if clearance < seam {
                return false;
            }
            along += clearance;
        }
        true
    }

    /// For each voxel that water can reach, within a margin of one round the grid: the layer to which it must rise first.
    fn flood_levels(&self) -> BTreeMap<[i32; 3], i32> {
        let start = IVec3::NEG_ONE;
        let mut levels = BTreeMap::from([(start.to_array(), start.y)]);
        let mut waiting = BTreeMap::from([(start.y, vec![start])]);
        while let Some((level, mut voxels)) = waiting.pop_first() {
            while let Some(voxel) = voxels.pop() {
                for next in IVec3::AXES.into_iter().flat_map(|axis| [voxel + axis, voxel - axis]) {
                    let is_in_grid = next.min_element() >= -1 && next.max_element() <= SIDE;
                    if is_in_grid && !levels.contains_key(&next.to_array()) && self.is_open(voxel, next) {
                        levels.insert(next.to_array(), level.max(next.y));
                        if next.y > level { waiting.entry(next.y).or_default().push(next) } else { voxels.push(next) }
                    }
                }
            }
        }
        levels
    }
}

impl Hold {
    /// Of a body that is upright in its own frame.
    pub fn new(shapes: &[(Placement, &Shape, f64)]) -> Self {
        let bounds = shapes.iter().map(|(place, shape, _)| shape.bounds().placed(place)).fold(Box3::EMPTY, Box3::union);
        if shapes.len() < FEWEST_WALLS || bounds.size().min_element() <= 0.0 {
            return Self::default();
        }
        let grid = Grid { shapes, corner: bounds.min(), voxel: bounds.size() / f64::from(SIDE) };
        let levels = grid.flood_levels();
        let mut hollow: BTreeMap<[i32; 3], Vec<DVec3>> = BTreeMap::new();
        let mut opening: BTreeMap<[i32; 3], Vec<DVec3>> = BTreeMap::new();
        for index in 0..SIDE.pow(3) {
            let voxel = IVec3::new(index % SIDE, index / SIDE % SIDE, index / (SIDE * SIDE));
            let level = levels.get(&voxel.to_array()).copied();
            let center = grid.center(voxel);
            if level.map_or_else(|| grid.clearance(center) > 0.0, |level| level > voxel.y) {
                hollow.entry((voxel / GATHERED).to_array()).or_default().push(center);
                if level == Some(voxel.y + 1) {
                    opening
                        .entry((voxel / GATHERED).to_array())
                        .or_default()
                        .push(center + grid.voxel * DVec3::Y / 2.0);
                }
            }
        }
        let mean = |points: &Vec<DVec3>| points.iter().sum::<DVec3>() / points.len() as f64;
        let cell = |centers: &Vec<DVec3>| Cell {
            center: mean(centers),
            edges: DMat3::from_diagonal(Box3::around(centers.iter().copied()).size() + grid.voxel),
            volume: grid.voxel.element_product() * centers.len() as f64,
        };
        Self { cells: hollow.values().map(cell).collect(), rim: opening.values().map(mean).collect() }
    }
}
