//! Spacetime constraints (Witkin and Kass): the motion of least effort that meets a few poses and obeys mechanics.
//!
//! The unknowns are the pose at every frame and the forces at every contact. Motor forces follow from them.
//!
//! This is trajectory optimisation by direct transcription. Unlike shooting, it can start from a guess that breaks
//! mechanics.

mod guess;
mod mechanics;
mod problem;
mod sqp;

use std::ops::RangeInclusive;

use gambol_physics::solid::Solid;

use crate::figure::{Figure, Site};
use problem::Motion;

/// What must hold at one frame.
#[derive(Clone, Copy, Debug)]
pub enum Requirement {
    /// A degree of freedom has this value.
    Coordinate(usize, f64),
    /// A site has this coordinate along an axis of the world.
    Reach(Site, usize, f64),
    /// Nothing is moving.
    Rest,
}

/// A link stands on the scenery, without slipping, through these frames.
#[derive(Clone, Debug)]
pub struct Stance {
    pub link: usize,
    pub frames: RangeInclusive<usize>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub seconds: f64,
    /// Frames are numbered from 0 to this, which is at least 2.
    pub steps: usize,
    /// Each with its frame.
    pub requirements: Vec<(usize, Requirement)>,
    pub stances: Vec<Stance>,
    /// What the ground's force costs, beside a motor's at the figure's own size. More gives softer landings.
    pub impact: f64,
}

/// One kind of constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// By its place in the request.
    Requirement(usize),
    /// By its place in the request: standing still, pressing and not pulling, and not slipping.
    Stance(usize),
    /// The equation of motion of a degree of freedom that has no motor.
    Mechanics(usize),
    Strength(usize),
    Limit(usize),
    /// A link keeps out of the scenery.
    Clearance(usize),
}

#[derive(Clone, Debug)]
pub struct Solution {
    pub seconds: f64,
    /// For each frame: the pose, the motors' forces, and the total force from the scenery.
    pub poses: Vec<Vec<f64>>,
    pub forces: Vec<Vec<f64>>,
    pub support: Vec<glam::DVec3>,
    /// The squares of the motors' forces, integrated over time.
    pub effort: f64,
    /// The most by which any constraint is broken, in newtons, newton-metres, metres or radians.
    pub residual: f64,
    /// The constraint and frame that strain the solution most: where an infeasible request fails.
    pub worst: Option<(Condition, usize)>,
    /// A link that passes through an open mesh, and the frame.
    pub crossing: Option<(usize, usize)>,
    pub iterations: usize,
    /// Whether the effort had stopped falling.
    pub converged: bool,
}

impl Solution {
    /// A motion is feasible if its residual is below this.
    pub const TOLERANCE: f64 = 1e-6;

    pub fn is_feasible(&self) -> bool {
        self.residual < Self::TOLERANCE
    }

    /// The pose at any time, on a Catmull-Rom spline through the frames. The first and last hold outside.
    pub fn sample(&self, time: f64, q: &mut [f64]) {
        let last = self.poses.len() - 1;
        let place = (time / self.seconds).clamp(0.0, 1.0) * last as f64;
        let frame = (place as usize).min(last - 1);
        let u = place - frame as f64;
        for (dof, q) in q.iter_mut().enumerate() {
            let [a, b, c, d] = [frame.max(1) - 1, frame, frame + 1, last.min(frame + 2)].map(|k| self.poses[k][dof]);
            // A coordinate that stands still for a frame, as a planted foot does, must not overshoot.
            let slope = |before: f64, after: f64| if before * after > 1e-14 { 0.5 * (before + after) } else { 0.0 };
            let (from, to) = (slope(b - a, c - b), slope(c - b, d - c));
            *q = b + u * (from + u * (3.0 * (c - b) - 2.0 * from - to + u * (from + to - 2.0 * (c - b))));
        }
    }
}

/// Finds a local optimum, or the nearest thing to a feasible motion if there is none.
pub fn solve(figure: &Figure, request: &Request, scenery: &[Solid]) -> Solution {
    let mut motion = Motion::new(figure, request, scenery);
    let mut x = motion.unknowns(&guess::poses(figure, request));
    let outcome = sqp::minimize(&mut motion, &mut x, 0.2 * Solution::TOLERANCE);
    let crossing = motion.first_crossing(&x);
    let mut forces = Vec::new();
    let mut support = Vec::new();
    let mut effort = 0.0;
    for frame in 0..=request.steps {
        let (own, total) = motion.forces(frame, &x);
        effort += motion.duration(frame) * own.iter().map(|force| force * force).sum::<f64>();
        forces.push(own);
        support.push(total);
    }
    Solution {
        seconds: request.seconds,
        poses: (0..=request.steps).map(|frame| x[motion.pose(frame)].to_vec()).collect(),
        forces,
        support,
        effort,
        residual: outcome.residual,
        worst: outcome.worst,
        crossing,
        iterations: outcome.iterations,
        converged: outcome.converged,
    }
}
