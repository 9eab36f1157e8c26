//! Buoyancy and drag on a rigid body in waves, summed over a voxel grid of its shapes.
//!
//! Each cell feels the Froude-Krylov force: the weight of the water that it displaces, and the force that would have
//! accelerated that water. So a body rises, tilts and drifts with a wave, at the draught that Archimedes gives it. The
//! water does not feel the body.

use glam::{DMat3, DVec3, UVec3};

use crate::solid::Shape;
use crate::{Placement, Twist};

/// Kilograms a cubic metre.
const WATER: f64 = 1000.0;
/// Cells along each side of a shape, where a body has at most `FEW_SHAPES`, and where it has more.
const FINE: u32 = 6;
const COARSE: u32 = 3;
const FEW_SHAPES: usize = 4;
/// The coefficient of quadratic drag: that of a blunt body.
const DRAG: f64 = 1.0;
/// Linear drag, in units of the root of gravity over the body's size. It stands for the waves that a bobbing body
/// makes, which carry its energy off, and gives a floating crate a damping ratio of about a quarter.
const RADIATION: f64 = 1.2;
/// The least share of that which acts, on a body that is all under water and makes no waves.
const LEAST_RADIATION: f64 = 0.1;

/// The water at a point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    /// Metres under the surface; negative above it.
    pub depth: f64,
    pub velocity: DVec3,
    pub acceleration: DVec3,
}

/// A rigid body at the start of a step.
#[derive(Clone, Copy, Debug)]
pub struct Immersed {
    pub placement: Placement,
    /// Its centre of mass.
    pub center: DVec3,
    /// Of that centre.
    pub twist: Twist,
    pub mass: f64,
    /// About the centre, in world axes.
    pub inertia: DMat3,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    center: DVec3,
    /// Its three edges.
    edges: DMat3,
    volume: f64,
}

/// The space that a body fills, in its own frame.
#[derive(Clone, Debug)]
pub struct Displacement {
    cells: Vec<Cell>,
    volume: f64,
    /// From its origin to its farthest point, or more.
    reach: f64,
}

impl Displacement {
    /// Of shapes, each with its place in the body and its exact volume, which its cells then share.
    pub fn new(shapes: &[(Placement, &Shape, f64)]) -> Self {
        let side = if shapes.len() <= FEW_SHAPES { FINE } else { COARSE };
        let mut cells = Vec::new();
        for &(placement, shape, volume) in shapes {
            let bounds = shape.bounds();
            let size = bounds.size() / f64::from(side);
            let center = |k| bounds.min() + (grid_point(k, side) + 0.5) * size;
            // A cell that the surface cuts counts for as many of its eight octants as are inside.
            let inside = |center: DVec3| {
                (0..8)
                    .filter(|&k| shape.distance(center + (grid_point(k, 2) - 0.5) * 0.5 * size, 0.0).is_some())
                    .count()
            };
            let filled: Vec<(DVec3, usize)> = (0..side * side * side).map(center).map(|at| (at, inside(at))).collect();
            let total: usize = filled.iter().map(|cell| cell.1).sum();
            let edges = DMat3::from_quat(placement.rotation) * DMat3::from_diagonal(size);
            for (center, octants) in filled.into_iter().filter(|cell| cell.1 > 0) {
                cells.push(Cell {
                    center: placement.point(center),
                    edges,
                    volume: volume * octants as f64 / total as f64,
                });
            }
        }
        let reach = shapes.iter().map(|(placement, shape, _)| placement.position.length() + shape.radius());
        Self { volume: cells.iter().map(|cell| cell.volume).sum(), reach: reach.fold(0.0, f64::max), cells }
    }

    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// The points at which [`Displacement::load`] needs the water.
    pub fn points(&self, placement: &Placement) -> Vec<DVec3> {
        self.cells.iter().map(|cell| placement.point(cell.center)).collect()
    }

    /// The force at the centre of mass and the torque, for a step of `seconds`. A flow is `None` where there is no water.
    pub fn load(&self, body: &Immersed, flows: &[Option<Flow>], gravity: DVec3, seconds: f64) -> (DVec3, DVec3) {
        let (down, g) = gravity.normalize_and_length();
        let own_down = body.placement.rotation.conjugate() * down;
        let height_of = |cell: &Cell| (cell.edges.transpose() * own_down).abs().element_sum();
        let wet = self.cells.iter().zip(flows).filter_map(|(cell, flow)| {
            let share = (0.5 + flow.as_ref()?.depth / height_of(cell)).min(1.0);
            (share > 0.0).then_some((cell, flow.as_ref()?, share))
        });
        let submerged = wet.clone().map(|(cell, _, share)| cell.volume * share).sum::<f64>() / self.volume;
        if submerged == 0.0 || submerged.is_nan() {
            return (DVec3::ZERO, DVec3::ZERO);
        }
        let size = libm::cbrt(self.volume);
        let radiation = RADIATION * (g / size).sqrt() * (1.0 - submerged).max(LEAST_RADIATION);
        let (mut force, mut torque) = (DVec3::ZERO, DVec3::ZERO);
        // How much the impulses fall for a unit of velocity, and of spin, gained within the step.
        let (mut linear, mut angular) = (0.0, DMat3::ZERO);
        for (cell, flow, share) in wet {
            let arm = body.placement.point(cell.center) - body.center;
            let slip = flow.velocity - body.twist.at(arm);
            let displaced = WATER * cell.volume * share;
            let damping = displaced * (radiation + 0.5 * DRAG * slip.length() / size);
            let own = (flow.acceleration - gravity) * displaced + slip * damping;
            force += own;
            torque += arm.cross(own);
            let stiffness = if share < 1.0 { WATER * cell.volume * g / height_of(cell) } else { 0.0 };
            let resistance = (damping + stiffness * seconds) * seconds;
            linear += resistance;
            let outer = DMat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z);
            angular += (DMat3::IDENTITY * arm.length_squared() - outer) * resistance;
        }
        // Backward Euler, so that a cork is as stable as a log. It scales the net force, and so moves no equilibrium.
        let weight = gravity * body.mass;
        let net = (force + weight) * (body.mass / (body.mass + linear));
        (net - weight, body.inertia * ((body.inertia + angular).inverse() * torque))
    }
}

fn grid_point(index: u32, side: u32) -> DVec3 {
    UVec3::new(index % side, index / side % side, index / (side * side)).as_dvec3()
}
