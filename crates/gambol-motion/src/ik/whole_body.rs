//! Whole-body IK for following a motion: weighted least squares over many tasks at once, within hard bounds.
//!
//! It is Levenberg-Marquardt with an active set for the bounds. Unlike [`super::Solver`], which searches for an exact
//! answer, it expects tasks that conflict and a start that is near, and it assembles the normal equations from only the
//! joints above each task. Y is up.

use gambol_scene::numerics::BandMatrix;
use glam::{DMat3, DVec3};

use super::linkage::{Linkage, Motion, Placement, ball_axes};

/// What one link should do. Each error is multiplied by its weight, and the squares are summed.
#[derive(Clone, Copy, Debug)]
pub enum Task<'a> {
    /// A point in the link's space goes to a target, with a weight along each of the world's axes.
    Point { link: usize, point: DVec3, target: DVec3, weights: DVec3 },
    /// A point in the link's space is at an offset, in the world's axes, from a point in another link's.
    Offset { link: usize, point: DVec3, other: usize, other_point: DVec3, offset: DVec3, weight: f64 },
    /// A vector in the link's space lies along a unit vector.
    Direction { link: usize, vector: DVec3, target: DVec3, weight: f64 },
    /// The link's axes lie along the unit columns of a matrix. The error is chordal, so it has no wrap at 180°.
    Rotation { link: usize, target: DMat3, weight: f64 },
    /// None of these points in the link's space is below a height.
    Above { link: usize, points: &'a [DVec3], height: f64, weight: f64 },
}

/// What is asked of one of the linkage's values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variable {
    pub bounds: [f64; 2],
    /// It is drawn towards this value, at a cost of `stiffness` for each unit squared.
    pub preferred: f64,
    pub stiffness: f64,
    /// The index of the value that it follows, an offset and a factor. That one follows none.
    pub follows: Option<(usize, f64, f64)>,
}

/// How fast a link moves for a unit rate of one variable: a point at `p` moves at `spin × p + drift`.
#[derive(Clone, Copy, Debug, Default)]
struct Twist {
    variable: usize,
    spin: DVec3,
    drift: DVec3,
}

/// Buffers that are kept between solves.
#[derive(Clone, Debug, Default)]
pub struct WholeBody {
    placements: Vec<Placement>,
    twists: Vec<Twist>,
    /// `JᵀJ`, and `Jᵀ` times the errors.
    hessian: BandMatrix,
    slope: Vec<f64>,
    columns: Vec<(usize, DVec3)>,
    factor: BandMatrix,
}

/// The damping of a first step, as a multiple of each variable's own stiffness.
const FIRST_DAMPING: f64 = 0.1;
/// A solve ends when a step gains less than this share of the cost.
const SMALLEST_GAIN: f64 = 2e-3;
/// How many times a step is solved again, with the variables that it took out of bounds held at them.
const ACTIVE_SET_ROUNDS: usize = 4;

impl WholeBody {
    /// Goes downhill from `values` for at most so many steps, and returns the cost where it stops.
    pub fn solve(
        &mut self,
        linkage: &Linkage,
        tasks: &[Task],
        variables: &[Variable],
        values: &mut [f64],
        steps: usize,
    ) -> f64 {
        admit(variables, values);
        let mut best = self.linearise(linkage, tasks, variables, values);
        let mut cost = best;
        let mut damping = FIRST_DAMPING;
        let mut current = values.to_vec();
        let mut trial = values.to_vec();
        for _ in 0..steps {
            self.step(variables, &current, damping, &mut trial);
            let next = self.linearise(linkage, tasks, variables, &trial);
            if next < best {
                best = next;
                values.copy_from_slice(&trial);
            }
            if (cost - next).abs() <= SMALLEST_GAIN * best {
                break;
            }
            // A step may go uphill only because it met the floor, which the model knows of once a point is under it.
            // So one such step is followed up, and the second in a row is taken back.
            if next <= best || cost <= best {
                std::mem::swap(&mut current, &mut trial);
                damping = if next <= best { (damping / 3.0).max(FIRST_DAMPING) } else { damping };
                cost = next;
            } else {
                current.copy_from_slice(values);
                damping = 8.0 * damping.max(1.0);
                cost = self.linearise(linkage, tasks, variables, values);
            }
        }
        best
    }

    /// Sets up the normal equations at a pose, and returns its cost.
    fn linearise(&mut self, linkage: &Linkage, tasks: &[Task], variables: &[Variable], values: &[f64]) -> f64 {
        linkage.place(values, &mut self.placements);
        self.find_twists(linkage, variables, values);
        self.hessian.reset(values.len(), values.len());
        self.slope.clear();
        self.slope.resize(values.len(), 0.0);
        let mut cost = 0.0;
        for task in tasks {
            cost += self.add_task(linkage, task);
        }
        for (k, variable) in variables.iter().enumerate().filter(|(_, variable)| variable.follows.is_none()) {
            let error = variable.preferred - values[k];
            cost += variable.stiffness * error * error;
            self.hessian.add(k, k, variable.stiffness);
            self.slope[k] += variable.stiffness * error;
        }
        cost
    }

    fn find_twists(&mut self, linkage: &Linkage, variables: &[Variable], values: &[f64]) {
        self.twists.clear();
        for (link, Placement { transform, .. }) in linkage.links.iter().zip(&self.placements) {
            let axes = match link.motion {
                Motion::Fixed => continue,
                Motion::Turn(axis) | Motion::Slide(axis) => [axis; 3],
                Motion::Ball => ball_axes(DVec3::from_slice(&values[link.index..])),
            };
            for (value, axis) in (link.index..).zip(axes).take(link.motion.value_count()) {
                let (variable, _, factor) = variables[value].follows.unwrap_or((value, 0.0, 1.0));
                let along = transform.matrix3 * axis * factor;
                self.twists.push(if let Motion::Slide(_) = link.motion {
                    Twist { variable, spin: DVec3::ZERO, drift: along }
                } else {
                    // A spin has no unit of length, and changes sign in a mirror.
                    let scale = transform.matrix3.x_axis.length().copysign(transform.matrix3.determinant());
                    let spin = along / scale;
                    Twist { variable, spin, drift: transform.translation.cross(spin) }
                });
            }
        }
    }

    /// Returns a task's cost.
    fn add_task(&mut self, linkage: &Linkage, task: &Task) -> f64 {
        let (Task::Point { link, .. }
        | Task::Offset { link, .. }
        | Task::Direction { link, .. }
        | Task::Rotation { link, .. }
        | Task::Above { link, .. }) = *task;
        let world_from_link = self.placements[link].transform;
        let mut add = |error: DVec3, rate: &dyn Fn(&Twist) -> DVec3| {
            self.push_columns(linkage, link, rate);
            self.add_rows(error);
            error.length_squared()
        };
        match *task {
            Task::Point { point, target, weights, .. } => {
                let at = world_from_link.transform_point3(point);
                add((target - at) * weights, &|twist| (twist.spin.cross(at) + twist.drift) * weights)
            }
            Task::Offset { point, other, other_point, offset, weight, .. } => {
                let at = world_from_link.transform_point3(point);
                let from = self.placements[other].transform.transform_point3(other_point);
                let error = (from + offset - at) * weight;
                // A joint above both links gets two columns, which add up.
                self.push_columns(linkage, link, &|twist| (twist.spin.cross(at) + twist.drift) * weight);
                self.push_columns(linkage, other, &|twist| (twist.spin.cross(from) + twist.drift) * -weight);
                self.add_rows(error);
                error.length_squared()
            }
            Task::Direction { vector, target, weight, .. } => {
                let along = world_from_link.transform_vector3(vector).normalize_or_zero();
                add((target - along) * weight, &|twist| twist.spin.cross(along) * weight)
            }
            Task::Rotation { target, weight, .. } => {
                let pairs = [0, 1, 2].map(|k| (world_from_link.matrix3.col(k).normalize_or_zero(), target.col(k)));
                // For a miss of θ about an axis, these are `sin θ` times the axis, and `2 - 2 cos θ`.
                let turn = 0.5 * pairs.iter().map(|(own, wanted)| own.cross(*wanted)).sum::<DVec3>();
                let chord = 0.5 * pairs.iter().map(|(own, wanted)| own.distance_squared(*wanted)).sum::<f64>();
                add(turn * weight, &|twist| twist.spin * weight);
                chord * weight * weight
            }
            Task::Above { points, height, weight, .. } => {
                let up = world_from_link.matrix3.row(1);
                let level = height - world_from_link.translation.y;
                let mut cost = 0.0;
                for &point in points.iter().filter(|point| point.dot(up) < level) {
                    let at = world_from_link.transform_point3(point);
                    let weights = DVec3::Y * weight;
                    cost += add((height - at.y) * weights, &|twist| (twist.spin.cross(at) + twist.drift) * weights);
                }
                cost
            }
        }
    }

    /// Notes the columns of the Jacobian for the joints above a link.
    fn push_columns(&mut self, linkage: &Linkage, link: usize, rate: &dyn Fn(&Twist) -> DVec3) {
        for above in linkage.lineage(link).map(|above| &linkage.links[above]) {
            let twists = &self.twists[above.index..][..above.motion.value_count()];
            self.columns.extend(twists.iter().map(|twist| (twist.variable, rate(twist))));
        }
    }

    /// Adds three rows of the Jacobian, which are zero except in the columns that were noted, and forgets those.
    fn add_rows(&mut self, error: DVec3) {
        for &(row, a) in &self.columns {
            self.slope[row] += a.dot(error);
            for &(column, b) in self.columns.iter().filter(|&&(column, _)| column <= row) {
                self.hessian.add(row, column, a.dot(b));
            }
        }
        self.columns.clear();
    }

    /// Sets `trial` to the minimum of the damped quadratic model about `values`, within the bounds.
    fn step(&mut self, variables: &[Variable], values: &[f64], damping: f64, trial: &mut [f64]) {
        let is_pressed = |k: usize| values[k] == variables[k].bounds[usize::from(self.slope[k] > 0.0)];
        let mut free: Vec<usize> =
            (0..values.len()).filter(|&k| variables[k].follows.is_none() && !is_pressed(k)).collect();
        let mut held: Vec<usize> = Vec::new();
        let mut step = Vec::with_capacity(free.len());
        trial.copy_from_slice(values);
        for _ in 0..ACTIVE_SET_ROUNDS {
            self.factor.reset(free.len(), free.len());
            step.clear();
            for (i, &row) in free.iter().enumerate() {
                for (j, &column) in free[..=i].iter().enumerate() {
                    self.factor.add(i, j, self.hessian.get(row, column));
                }
                self.factor.add(i, i, damping * variables[row].stiffness);
                let spent = held.iter().map(|&k| self.hessian.get(row.max(k), row.min(k)) * (trial[k] - values[k]));
                step.push(self.slope[row] - spent.sum::<f64>());
            }
            self.factor.factorize();
            self.factor.solve(&mut step);
            let held_before = held.len();
            for (&k, step) in free.iter().zip(&step) {
                let [min, max] = variables[k].bounds;
                trial[k] = (values[k] + step).clamp(min, max);
                if trial[k] != values[k] + step {
                    held.push(k);
                }
            }
            if held.len() == held_before {
                break;
            }
            free.retain(|k| !held.contains(k));
        }
        admit(variables, trial);
    }
}

/// Brings values within their bounds, and followers into line.
fn admit(variables: &[Variable], values: &mut [f64]) {
    for (variable, value) in variables.iter().zip(&mut *values) {
        *value = value.clamp(variable.bounds[0], variable.bounds[1]);
    }
    for (k, variable) in variables.iter().enumerate() {
        if let Some((leader, offset, factor)) = variable.follows {
            values[k] = (offset + factor * values[leader]).clamp(variable.bounds[0], variable.bounds[1]);
        }
    }
}
