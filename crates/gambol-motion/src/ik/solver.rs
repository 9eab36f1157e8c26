//! Damped least squares (Levenberg-Marquardt) for any linkage, within its limits.
//!
//! Lengths are divided by the linkage's own size, so it behaves alike at every scale. A step is taken
//! only if it lowers the error, so a goal out of reach gives the nearest pose and no oscillation.

use std::f64::consts::PI;

use gambol_scene::numerics::{BandMatrix, Random};
use glam::{DQuat, DVec3};

use super::linkage::{Linkage, Motion, Placement, ball_axes};

/// What one link should do. Either part may be left free.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub link: usize,
    /// The effector, in the link's space.
    pub point: DVec3,
    pub position: Option<DVec3>,
    pub rotation: Option<DQuat>,
    /// Its share of the say, where goals conflict.
    pub weight: f64,
}

/// The worst that any goal is missed by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Residual {
    pub distance: f64,
    /// Radians.
    pub angle: f64,
}

/// Settings, and buffers that are kept between solves.
#[derive(Clone, Debug)]
pub struct Solver {
    /// As a fraction of the linkage's size, and in radians.
    pub tolerance: f64,
    /// Other starting poses to try, always the same ones, if the first leads to a dead end.
    pub restarts: usize,
    /// Whether to find the solution nearest to the preferred pose, or to take the first that comes.
    pub settle: bool,
    placements: Vec<Placement>,
    errors: Vec<DVec3>,
    /// For each value, how fast it changes each of `errors`.
    jacobian: Vec<DVec3>,
    factor: BandMatrix,
}

impl Default for Solver {
    fn default() -> Self {
        let (placements, errors, jacobian, factor) = Default::default();
        Self { tolerance: 1e-7, restarts: 32, settle: true, placements, errors, jacobian, factor }
    }
}

struct Problem<'a> {
    linkage: &'a Linkage,
    goals: &'a [Goal],
    preferred: Vec<f64>,
    size: f64,
}

/// How hard a descent tries.
#[derive(Clone, Copy)]
struct Effort {
    /// The weight of straying from the preferred pose.
    pull: f64,
    steps: usize,
    /// It stops when a step gains less than this fraction of the cost.
    patience: f64,
}

/// A radian of error counts as this fraction of the linkage's size.
const RADIAN: f64 = 0.3;
const QUICK: Effort = Effort { pull: 0.0, steps: 40, patience: 1e-2 };
const THOROUGH: Effort = Effort { pull: 0.0, steps: 200, patience: 1e-11 };
/// For polishing a restart when any solution will do, and for each stage of the pull.
const ROUGH: Effort = Effort { patience: 1e-3, ..THOROUGH };
const STAGE: Effort = Effort { pull: 0.0, steps: 60, patience: 1e-8 };
/// A restart is taken only below this share of the best cost so far: near ties would flicker from frame to frame.
const CLEAR_GAIN: f64 = 0.5;
/// The damping of a descent's first step, relative to its error. Less makes longer, bolder steps.
const FIRST_DAMPING: f64 = 0.1;
/// How far the first restarts stray from the preferred pose, as shares of each range. Later ones go anywhere.
const FIRST_SPREADS: [f64; 2] = [0.05, 0.3];
/// Weakening the pull by stages follows the solution nearest to the preferred pose all the way to the goal.
const PULLS: [f64; 4] = [0.3, 0.1, 0.02, 0.003];

impl Solver {
    /// One that stays in the basin it starts in, so that it moves smoothly even where goals cannot all be met.
    pub fn local() -> Self {
        Self { restarts: 0, ..Self::default() }
    }

    /// `values` holds the preferred pose, and is replaced by the solution.
    pub fn solve(&mut self, linkage: &Linkage, goals: &[Goal], values: &mut [f64]) -> Residual {
        values.iter_mut().zip(&linkage.freedoms).for_each(|(value, freedom)| *value = freedom.admit(*value));
        linkage.place(values, &mut self.placements);
        let problem = Problem { linkage, goals, preferred: values.to_vec(), size: self.size(linkage, goals) };
        if self.settle {
            for pull in PULLS {
                self.descend(&problem, values, Effort { pull, ..STAGE });
            }
        }
        let mut best = self.descend(&problem, values, if self.settle { THOROUGH } else { QUICK });
        let mut trial = values.to_vec();
        for attempt in 0..self.restarts {
            if best <= self.good_enough() {
                break;
            }
            problem.starting_pose(attempt, &mut trial);
            if self.descend(&problem, &mut trial, QUICK) < CLEAR_GAIN * best {
                best = self.descend(&problem, &mut trial, if self.settle { THOROUGH } else { ROUGH });
                values.copy_from_slice(&trial);
            }
        }
        linkage.place(values, &mut self.placements);
        goals.iter().map(|goal| self.miss(goal)).fold(Residual::default(), |worst, (offset, turn)| Residual {
            distance: worst.distance.max(offset.length()),
            angle: worst.angle.max(turn.length()),
        })
    }

    fn good_enough(&self) -> f64 {
        (RADIAN * self.tolerance) * (RADIAN * self.tolerance)
    }

    /// The longest way from an effector back to the first link that moves it.
    fn size(&self, linkage: &Linkage, goals: &[Goal]) -> f64 {
        let reach = |goal: &Goal| {
            let mut at = self.placements[goal.link].transform.transform_point3(goal.point);
            let away = goal.position.map_or(0.0, |position| position.distance(at));
            let mut length = 0.0;
            for link in linkage.lineage(goal.link).filter(|&link| linkage.links[link].motion != Motion::Fixed) {
                let joint = self.placements[link].transform.translation;
                length += joint.distance(at);
                at = joint;
            }
            if length > 0.0 { length } else { away }
        };
        Some(goals.iter().map(reach).fold(0.0, f64::max)).filter(|size| size.is_normal()).unwrap_or(1.0)
    }

    /// The move and the rotation vector that would take an effector to its goal.
    fn miss(&self, goal: &Goal) -> (DVec3, DVec3) {
        let Placement { transform, rotation } = self.placements[goal.link];
        let turn = goal.rotation.map_or(DVec3::ZERO, |wanted| {
            let turn = wanted * rotation.conjugate();
            turn.xyz().normalize_or_zero() * (2.0 * libm::atan2(turn.xyz().length(), turn.w.abs())).copysign(turn.w)
        });
        (goal.position.map_or(DVec3::ZERO, |wanted| wanted - transform.transform_point3(goal.point)), turn)
    }

    fn cost(&mut self, problem: &Problem, values: &[f64], pull: f64) -> f64 {
        problem.linkage.place(values, &mut self.placements);
        self.errors.clear();
        for goal in problem.goals {
            let (offset, turn) = self.miss(goal);
            self.errors.extend([offset * (goal.weight / problem.size), turn * (goal.weight * RADIAN)]);
        }
        let stray: f64 = (0..values.len()).map(|k| problem.stray(values, k) * problem.stray(values, k)).sum();
        self.errors.iter().map(|error| error.length_squared()).sum::<f64>() + pull * pull * stray
    }

    fn differentiate(&mut self, problem: &Problem, values: &[f64]) {
        let rows = self.errors.len();
        self.jacobian.clear();
        self.jacobian.resize(rows * values.len(), DVec3::ZERO);
        for (row, goal) in (0..).step_by(2).zip(problem.goals) {
            let effector = self.placements[goal.link].transform.transform_point3(goal.point);
            let moves = goal.position.map_or(0.0, |_| goal.weight / problem.size);
            let turns = goal.rotation.map_or(0.0, |_| goal.weight * RADIAN);
            for index in problem.linkage.lineage(goal.link) {
                let link = &problem.linkage.links[index];
                let Placement { transform, rotation } = self.placements[index];
                let axes = match link.motion {
                    Motion::Fixed => continue,
                    Motion::Slide(axis) => {
                        self.jacobian[link.index * rows + row] = transform.matrix3 * axis * (moves * problem.size);
                        continue;
                    }
                    Motion::Turn(axis) => [axis; 3],
                    Motion::Ball => ball_axes(DVec3::from_slice(&values[link.index..])),
                };
                // The lever is taken in the link's own space, where a turn is rigid whatever the scale above it.
                let arm = transform.matrix3.inverse() * (effector - transform.translation);
                for (value, axis) in (link.index..).zip(axes).take(link.motion.value_count()) {
                    self.jacobian[value * rows + row] = transform.matrix3 * axis.cross(arm) * moves;
                    self.jacobian[value * rows + row + 1] = rotation * axis * turns;
                }
            }
        }
    }

    /// Goes downhill from `values`, and returns the cost where it stops.
    fn descend(&mut self, problem: &Problem, values: &mut [f64], Effort { pull, steps, patience }: Effort) -> f64 {
        let mut cost = self.cost(problem, values, pull);
        let mut damping = FIRST_DAMPING;
        let mut trial = values.to_vec();
        let mut slope = vec![0.0; values.len()];
        let mut free = Vec::new();
        let mut is_fresh = true;
        for _ in 0..steps {
            if cost <= self.good_enough() {
                break;
            }
            if is_fresh {
                self.differentiate(problem, values);
                for (k, column) in self.jacobian.chunks(self.errors.len()).enumerate() {
                    slope[k] = dot(column, &self.errors) - pull * pull * problem.stray(values, k);
                }
                // A value that is pressed against a limit takes no part, so that the others make up for it.
                let limit = |k: usize| {
                    if slope[k] > 0.0 { problem.linkage.freedoms[k].max } else { problem.linkage.freedoms[k].min }
                };
                free.clear();
                free.extend((0..values.len()).filter(|&k| values[k] != limit(k)));
            }
            // Damping that vanishes with the error keeps the convergence quadratic, even at a singularity.
            let step = self.step(&free, &slope, pull * pull + damping * cost.sqrt().min(cost * 10.0) + 1e-13);
            trial.copy_from_slice(values);
            for (&k, step) in free.iter().zip(step) {
                let freedom = problem.linkage.freedoms[k];
                trial[k] = (values[k] + step * problem.unit(k)).clamp(freedom.min, freedom.max);
            }
            let next = self.cost(problem, &trial, pull);
            is_fresh = next < cost;
            if !is_fresh {
                damping *= 4.0;
                if next - cost <= 1e-15 * cost {
                    break;
                }
                continue;
            }
            let gain = cost - next;
            // Less than a quarter of what the slope promised means that the step overshot.
            let promised: f64 = free.iter().map(|&k| slope[k] * (trial[k] - values[k]) / problem.unit(k)).sum();
            damping *= if gain < 0.5 * promised { 2.0 } else { 0.5 };
            values.copy_from_slice(&trial);
            cost = next;
            if gain < patience * cost {
                break;
            }
        }
        cost
    }

    /// Solves `(JᵀJ + damping I) step = slope` over the free values, by Cholesky's method.
    fn step(&mut self, free: &[usize], slope: &[f64], damping: f64) -> Vec<f64> {
        let n = free.len();
        let rows = self.errors.len();
        let column = |k: usize| &self.jacobian[free[k] * rows..][..rows];
        self.factor.reset(n, n);
        for i in 0..n {
            (0..=i).for_each(|j| self.factor.add(i, j, dot(column(i), column(j))));
            self.factor.add(i, i, damping);
        }
        self.factor.factorize();
        let mut step: Vec<f64> = free.iter().map(|&k| slope[k]).collect();
        self.factor.solve(&mut step);
        step
    }
}

impl Problem<'_> {
    /// What counts as 1 for a value: a radian, or the linkage's size.
    fn unit(&self, k: usize) -> f64 {
        if self.linkage.freedoms[k].is_angle { 1.0 } else { self.size }
    }

    fn stray(&self, values: &[f64], k: usize) -> f64 {
        (values[k] - self.preferred[k]) / self.unit(k)
    }

    /// The first few stay near the preferred pose, which is enough to unlock a straight limb.
    fn starting_pose(&self, attempt: usize, values: &mut [f64]) {
        let spread = FIRST_SPREADS.get(attempt).copied().unwrap_or(1.0);
        for (k, (value, freedom)) in values.iter_mut().zip(&self.linkage.freedoms).enumerate() {
            let preferred = self.preferred[k];
            let reach = 2.0 * PI * self.unit(k);
            let side = |limit: f64, sign: f64| {
                if limit.is_finite() {
                    limit.clamp(preferred - reach, preferred + reach)
                } else {
                    preferred + sign * 0.5 * reach
                }
            };
            let (low, high) = (side(freedom.min, -1.0), side(freedom.max, 1.0));
            *value = preferred + spread * (low + (high - low) * scatter(attempt, k) - preferred);
        }
    }
}

/// A fixed number in 0..1 for each pair.
fn scatter(attempt: usize, k: usize) -> f64 {
    Random::from_state(0).skipped(((attempt as u64) << 32) + k as u64).uniform()
}

fn dot(a: &[DVec3], b: &[DVec3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.dot(*b)).sum()
}
