//! Buoyancy and drag on a rigid body in waves, summed over a voxel grid of its shapes.
//!
//! Each cell feels the Froude-Krylov force: the weight of the water that it displaces, and the force that would have
//! accelerated that water. So a body rises, tilts and drifts with a wave, at the draught that Archimedes gives it. The
//! water does not feel the body.

mod hold;

use glam::{DMat3, DVec3, UVec3};

use self::hold::Hold;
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
/// The share of a step's gain in velocity that counts towards its travel, in solvers that take four substeps.
const TRAVEL_SHARE: f64 = 0.625;
/// Halvings of the range in which a step's gain in sinking speed is sought.
const BISECTIONS: usize = 24;
/// A cell resists turning if it is within this many steps' fall of the surface, since it may cross it in the next.
const NEAR_SURFACE: f64 = 2.0;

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
    /// With all that it carries or is jointed to, which the water must lift as well.
    pub laden_mass: f64,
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
    hold: Hold,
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
        let hold = Hold::new(shapes);
        let volume = cells.iter().chain(&hold.cells).map(|cell| cell.volume).sum();
        Self { volume, reach: reach.fold(0.0, f64::max), cells, hold }
    }

    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// The points at which [`Displacement::load`] needs the water.
    pub fn points(&self, placement: &Placement) -> Vec<DVec3> {
        let centers = self.cells.iter().chain(&self.hold.cells).map(|cell| cell.center);
        centers.chain(self.hold.rim.iter().copied()).map(|point| placement.point(point)).collect()
    }

    /// The force at the centre of mass and the torque, for a step of `seconds`. A flow is `None` where there is no water.
    ///
    /// The step is implicit, with each cell at the depth where it will end. A light, thin body can go from dry to deep
    /// within one step, and an explicit force would throw it out again for ever.
    pub fn load(&self, body: &Immersed, flows: &[Option<Flow>], gravity: DVec3, seconds: f64) -> (DVec3, DVec3) {
        let (down, g) = gravity.normalize_and_length();
        let cells = self.cells_in_water(body, flows, gravity, seconds);
        let mass = body.laden_mass.max(body.mass);
        // The velocity that is gained in the step, if `sinking` of it is downwards, with the drag of its mean velocity.
        let gain = |sinking: f64| {
            let mut lift = DVec3::ZERO;
            let mut drag = DVec3::ZERO;
            let mut damping = 0.0;
            for cell in &cells {
                let share = cell.share(sinking, seconds);
                lift += cell.lift * share;
                drag += cell.slip * (cell.damping * share);
                damping += cell.damping * share;
            }
            // A laden body may lose its load within the step, so its drag is held to what it could bear alone.
            let bearable = if mass > body.mass { (body.mass / (damping * seconds)).min(1.0) } else { 1.0 };
            (gravity * mass + lift + drag * bearable) * (seconds / (mass + bearable * damping * TRAVEL_SHARE * seconds))
        };
        let fall = g * seconds;
        if cells.iter().all(|cell| cell.share(fall, seconds) == 0.0) {
            return (DVec3::ZERO, DVec3::ZERO);
        }
        // Sinking further meets more lift, so the one speed that agrees with its own gain is found by bisection.
        let slip = cells.iter().map(|cell| cell.slip.length()).fold(0.0, f64::max);
        let lift: f64 = cells.iter().map(|cell| cell.lift.length()).sum();
        let bound = fall + slip + lift * seconds / mass;
        let [mut low, mut high] = [-bound, bound];
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (low + high);
            *(if gain(middle).dot(down) > middle { &mut low } else { &mut high }) = middle;
        }
        let sinking = 0.5 * (low + high);
        let gained = gain(sinking).reject_from_normalized(down) + down * sinking;

        let mut torque = DVec3::ZERO;
        // How much the angular impulse falls for a unit of spin gained within the step.
        let mut resistance = DMat3::ZERO;
        for cell in &cells {
            let share = cell.share(sinking, seconds);
            torque += cell.arm.cross(cell.lift + (cell.slip - gained * TRAVEL_SHARE) * cell.damping) * share;
            let band = cell.height.max(2.0 * NEAR_SURFACE * fall * seconds);
            let stiffness = if cell.depth.abs() < 0.5 * band { cell.lift.length() / band } else { 0.0 };
            let outer = DMat3::from_cols(cell.arm * cell.arm.x, cell.arm * cell.arm.y, cell.arm * cell.arm.z);
            let own = (cell.damping * share + stiffness * seconds) * seconds;
            resistance += (DMat3::IDENTITY * cell.arm.length_squared() - outer) * own;
        }
        ((gained / seconds - gravity) * mass, body.inertia * ((body.inertia + resistance).inverse() * torque))
    }

    fn cells_in_water(&self, body: &Immersed, flows: &[Option<Flow>], gravity: DVec3, seconds: f64) -> Vec<WetCell> {
        let Some(down) = gravity.try_normalize() else { return Vec::new() };
        let own_down = body.placement.rotation.conjugate() * down;
        let height_of = |cell: &Cell| (cell.edges.transpose() * own_down).abs().element_sum();
        let rim = &flows[self.cells.len() + self.hold.cells.len()..];
        let flooded = rim.iter().flatten().filter(|flow| flow.depth > 0.0).count() as f64 / rim.len().max(1) as f64;
        let dry_hold = self.hold.cells.iter().map(|cell| Cell { volume: cell.volume * (1.0 - flooded), ..*cell });
        let cells =
            self.cells.iter().copied().chain(dry_hold).zip(flows).filter_map(|(cell, flow)| Some((cell, (*flow)?)));
        let wet_volume =
            |(cell, flow): (Cell, Flow)| cell.volume * (0.5 + flow.depth / height_of(&cell)).clamp(0.0, 1.0);
        let submerged = cells.clone().map(wet_volume).sum::<f64>() / self.volume;
        if submerged.is_nan() {
            return Vec::new();
        }
        let size = libm::cbrt(self.volume);
        let radiation = RADIATION * (gravity.length() / size).sqrt() * (1.0 - submerged).max(LEAST_RADIATION);
        let wet = |(cell, flow): (Cell, Flow)| {
            let arm = body.placement.point(cell.center) - body.center;
            let slip = flow.velocity - body.twist.at(arm);
            let displaced = WATER * cell.volume;
            WetCell {
                arm,
                slip,
                height: height_of(&cell),
                depth: flow.depth - slip.dot(down) * seconds,
                lift: (flow.acceleration - gravity) * displaced,
                damping: displaced * (radiation + 0.5 * DRAG * slip.length() / size),
            }
        };
        cells.map(wet).collect()
    }
}

/// A cell in or over the water, with the forces that it would feel if it were all under.
struct WetCell {
    /// From the body's centre of mass.
    arm: DVec3,
    /// The water's velocity relative to it.
    slip: DVec3,
    height: f64,
    /// Of its centre at the end of the step, if its velocity does not change.
    depth: f64,
    lift: DVec3,
    /// Newtons for each metre a second of slip.
    damping: f64,
}

impl WetCell {
    /// How much of it is under water after a step in which it gains a speed of `sinking`.
    fn share(&self, sinking: f64, seconds: f64) -> f64 {
        (0.5 + (self.depth + TRAVEL_SHARE * sinking * seconds) / self.height).clamp(0.0, 1.0)
    }
}

fn grid_point(index: u32, side: u32) -> DVec3 {
    UVec3::new(index % side, index / side % side, index / (side * side)).as_dvec3()
}
