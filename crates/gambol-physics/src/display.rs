//! A display copy: a shape that chases a target but never enters a solid, and slides along what it meets.
//!
//! It remembers where it is, and gets anywhere by short strides. Each is the motion nearest to the one wanted
//! that keeps the gap at every pair of nearby features, and is swept before it is taken.
//!
//! This is the god-object, or proxy, of haptic rendering, in six degrees of freedom. It has no mass, so it neither lags
//! nor bounces as a simulated body on a spring would.

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::DVec3;

use crate::collision::closest::{Features, blend};
use crate::collision::{Box3, first_approach, triangles_cross};
use crate::solid::{HORIZON, Shape, Solid, Surface};
use crate::{Mesh, Placement, Twist};

/// The most strides in one step. A target that is farther off is reached over several steps.
const MAX_STRIDES: usize = 200;
/// The longest stride, as a share of the copy's radius. Longer ones gather more pairs of features each.
const STRIDE_REACH: f64 = 0.25;
/// The distance at which a turn is weighed against a shift, as a share of the radius. More makes it turn less readily.
const TURN_LEVER: f64 = 0.6;

/// A translation, and then a turn scaled to the distance that it moves a typical point.
type Motion = [f64; 6];

/// A shape as triangles grown by a radius. A sphere's one triangle is a point, and a capsule's a line.
#[derive(Clone, Debug)]
pub struct Outline {
    core: Arc<Surface>,
    radius: f64,
}

impl Outline {
    pub fn of(shape: &Shape) -> Self {
        let rod = |half: f64| Mesh { points: vec![DVec3::Y * half, DVec3::Y * -half], triangles: vec![[0, 1, 1]] };
        let (mesh, radius) = match *shape {
            Shape::Hull(ref core) | Shape::Mesh(ref core) => return Self { core: core.clone(), radius: 0.0 },
            Shape::Sphere { radius } => (rod(0.0), radius),
            Shape::Capsule { radius, half_height } => (rod(half_height), radius),
            Shape::Cuboid { half } => (Mesh::cuboid(half), 0.0),
            Shape::HalfSpace => (Mesh::sheet(2, 2, |u, v| DVec3::new(u - 0.5, 0.0, v - 0.5) * 2.0 * HORIZON), 0.0),
            Shape::Cylinder { radius, half_height } => {
                let can = Mesh::sheet(33, 4, |u, v| {
                    let out = if (0.1..0.9).contains(&v) { radius } else { 0.0 };
                    DVec3::new(out * libm::cos(u * TAU), half_height.copysign(v - 0.5), out * libm::sin(u * TAU))
                });
                (Mesh::welded(&can.points, can.triangles).0, 0.0)
            }
        };
        Self { core: Arc::new(Surface::new(mesh)), radius }
    }
}

/// A solid in the way, with its outline.
pub type Obstacle<'a> = (&'a Solid, &'a Outline);

#[derive(Clone, Debug)]
pub struct DisplayCopy {
    parts: Vec<(Placement, Outline)>,
    /// The farthest that it reaches from its origin.
    radius: f64,
    gap: f64,
}

/// A feature of the copy and one of an obstacle, in the world.
struct FeaturePair {
    features: Features,
    points: [DVec3; 4],
    /// Which of the points are the copy's.
    own: [bool; 4],
    /// The distance between the cores at which the shapes touch.
    radii: f64,
    obstacle: usize,
}

impl DisplayCopy {
    /// It stays `gap` clear of things; by default a thousandth of its size.
    pub fn new(colliders: &[(Placement, Shape)], gap: Option<f64>) -> Self {
        let radius = colliders.iter().map(|(at, shape)| at.position.length() + shape.radius()).fold(0.0, f64::max);
        let parts = colliders.iter().map(|(at, shape)| (*at, Outline::of(shape))).collect();
        Self { parts, radius, gap: gap.unwrap_or(1e-3 * radius) }
    }

    /// An obstacle whose surface it cuts or touches at a place. It cannot start there.
    pub fn stuck_in(&self, at: &Placement, obstacles: &[Obstacle<'_>]) -> Option<usize> {
        let mut cut = None;
        self.for_each_face_pair(at, obstacles, 0.0, 0.0, |obstacle, own, theirs, _| {
            cut = cut.or(triangles_cross(own, theirs).then_some(obstacle));
        });
        let is_touching = |near: &FeaturePair| near.features.distance(near.points) <= near.radii;
        cut.or_else(|| self.near(at, obstacles, 0.0, 0.0).into_iter().find(is_touching).map(|near| near.obstacle))
    }

    /// Where it is after a step of `seconds`, in which the obstacles move and push it, and it makes for `target`.
    pub fn follow(&self, mut at: Placement, target: &Placement, obstacles: &[Obstacle<'_>], seconds: f64) -> Placement {
        let around = Box3::ball(at.position, self.radius);
        let may_push =
            |solid: &&Solid| solid.bounds().inflated(solid.top_speed() * seconds + self.reach()).overlaps(&around);
        let fastest = obstacles.iter().map(|entry| entry.0).filter(may_push).map(Solid::top_speed).fold(0.0, f64::max);
        let parts = (4.0 * fastest * seconds / self.reach()).ceil().min(MAX_STRIDES as f64);
        for part in 0..parts as u32 {
            let near = self.near(&at, obstacles, seconds * f64::from(part) / parts, self.reach());
            at = self.moved(&at, self.project([0.0; 6], &self.limits(&at, &near, obstacles, seconds / parts)));
        }
        for _ in 0..MAX_STRIDES {
            let Some(next) = self.stride(&at, target, obstacles, seconds) else { break };
            at = next;
        }
        at
    }

    /// How far it looks around itself, and so the most that a stride may move any point.
    fn reach(&self) -> f64 {
        STRIDE_REACH * self.radius
    }

    fn project(&self, wanted: Motion, limits: &[(Motion, f64)]) -> Motion {
        project(wanted, limits, 0.01 * self.gap)
    }

    fn lever(&self) -> f64 {
        TURN_LEVER * self.radius
    }

    fn motion(&self, from: &Placement, to: &Placement) -> Motion {
        let Twist { linear, angular } = from.twist_to(to, 1.0);
        join(linear, angular * self.lever())
    }

    fn moved(&self, at: &Placement, motion: Motion) -> Placement {
        let (linear, turn) = split(motion);
        at.advanced(Twist { linear, angular: turn / self.lever() }, 1.0)
    }

    /// One stride towards the target, if any gets nearer.
    fn stride(&self, at: &Placement, target: &Placement, obstacles: &[Obstacle<'_>], time: f64) -> Option<Placement> {
        let near = self.near(at, obstacles, time, self.reach());
        let wanted = self.motion(at, target);
        let limits = self.limits(at, &near, obstacles, 0.0);
        let best = self.project(wanted, &limits);
        let shift = split(best).0.length();
        let turn = split(best).1.length() / self.lever();
        if shift + turn * self.radius < 1e-4 * self.gap {
            return None;
        }
        // A turning point leaves its tangent, and may do so by no more than part of the clearance.
        let clearance = limits.iter().map(|limit| self.gap - limit.1).fold(self.reach(), f64::min).max(self.gap);
        let longest = (0.9 * self.reach() / (shift + turn * self.radius))
            .min((0.5 * clearance / self.radius).sqrt() / turn)
            .min(1.0);
        let is_pinched = clearance == self.gap && limits.iter().any(|limit| limit.1 > 0.3 * self.gap);
        let attempt = |halvings: u32| {
            self.moved(at, self.project(best.map(|part| part * longest / f64::from(1 << halvings)), &limits))
        };
        (0..12).map(attempt).find(|next| {
            let remaining = self.motion(next, target);
            (is_pinched || dot(remaining, remaining) < dot(wanted, wanted))
                && near.iter().all(|near| self.clears(near, at, next))
        })
    }

    fn clears(&self, near: &FeaturePair, from: &Placement, to: &Placement) -> bool {
        let end =
            std::array::from_fn(
                |k| if near.own[k] { to.point(from.local_point(near.points[k])) } else { near.points[k] },
            );
        let least = (near.radii + 0.3 * self.gap).min(0.999 * near.features.distance(near.points));
        first_approach(near.features, near.points, end, least).is_none()
    }

    /// For each pair: the rate at which a motion opens it, and the least that it must open while obstacles move for `seconds`.
    fn limits(
        &self,
        at: &Placement,
        near: &[FeaturePair],
        obstacles: &[Obstacle<'_>],
        seconds: f64,
    ) -> Vec<(Motion, f64)> {
        let limit = |near: &FeaturePair| {
            let weights = near.features.weights(near.points);
            let offset = blend(near.points, weights) * if near.own[0] { 1.0 } else { -1.0 };
            let point = blend(near.points, std::array::from_fn(|k| if near.own[k] { weights[k].abs() } else { 0.0 }));
            let normal = offset.try_normalize()?;
            let solid = obstacles[near.obstacle].0;
            let advance = normal.dot(solid.twist.at(point - solid.placement.position)) * seconds;
            let opening = join(normal, (point - at.position).cross(normal) / self.lever());
            Some((opening, near.radii + self.gap - offset.length() + advance))
        };
        near.iter().filter_map(limit).collect()
    }

    fn near(&self, at: &Placement, obstacles: &[Obstacle<'_>], time: f64, reach: f64) -> Vec<FeaturePair> {
        let mut found = Vec::new();
        self.for_each_face_pair(at, obstacles, time, reach, |obstacle, a, b, radii| {
            let mut offer = |features: Features, points, own| {
                if features.distance(points) <= radii + reach {
                    found.push(FeaturePair { features, points, own, radii, obstacle });
                }
            };
            for i in 0..3 {
                offer(Features::VertexFace, [a[i], b[0], b[1], b[2]], [true, false, false, false]);
                offer(Features::VertexFace, [b[i], a[0], a[1], a[2]], [false, true, true, true]);
                (0..3).for_each(|j| {
                    offer(Features::EdgeEdge, [a[i], a[(i + 1) % 3], b[j], b[(j + 1) % 3]], [true, true, false, false])
                });
            }
        });
        found
    }

    /// Visits an obstacle's number, a triangle of the copy and one of the obstacle, and their summed radii.
    fn for_each_face_pair(
        &self,
        at: &Placement,
        obstacles: &[Obstacle<'_>],
        time: f64,
        reach: f64,
        mut visit: impl FnMut(usize, [DVec3; 3], [DVec3; 3], f64),
    ) {
        let around = Box3::ball(at.position, self.radius + reach);
        for (index, (solid, outline)) in obstacles.iter().enumerate() {
            let placement = solid.placement.advanced(solid.twist, time);
            for (local, part) in self.parts.iter().filter(|_| solid.shape.bounds().placed(&placement).overlaps(&around))
            {
                let mesh = part.core.mesh();
                let radii = part.radius + outline.radius;
                for own in
                    (0..mesh.triangles.len()).map(|k| mesh.corners(k).map(|corner| at.point(local.point(corner))))
                {
                    let bounds = Box3::around(own.map(|corner| placement.local_point(corner))).inflated(radii + reach);
                    let theirs = |k: usize| outline.core.mesh().corners(k).map(|corner| placement.point(corner));
                    outline
                        .core
                        .tree()
                        .for_each(|other| other.overlaps(&bounds), |k| visit(index, own, theirs(k), radii));
                }
            }
        }
    }
}

fn join(a: DVec3, b: DVec3) -> Motion {
    [a.x, a.y, a.z, b.x, b.y, b.z]
}

fn split(motion: Motion) -> (DVec3, DVec3) {
    (DVec3::from_slice(&motion), DVec3::from_slice(&motion[3..]))
}

fn dot(a: Motion, b: Motion) -> f64 {
    (0..6).map(|k| a[k] * b[k]).sum()
}

fn add_scaled(a: Motion, b: Motion, scale: f64) -> Motion {
    std::array::from_fn(|k| a[k] + b[k] * scale)
}

/// The motion nearest to `wanted` whose dot product with each row is at least that row's bound, by Goldfarb
/// and Idnani's dual active-set method. If there is none, as in a vice, it gives no motion.
fn project(wanted: Motion, limits: &[(Motion, f64)], tolerance: f64) -> Motion {
    let mut motion = wanted;
    let mut active = Vec::<(Motion, f64)>::new();
    for _ in 0..64 {
        let shortfall = |&(row, bound): &(Motion, f64)| bound - dot(row, motion);
        let worst = limits.iter().max_by(|a, b| shortfall(a).total_cmp(&shortfall(b)));
        let Some(&(row, bound)) = worst.filter(|limit| shortfall(limit) > tolerance) else { break };
        let mut force = 0.0;
        loop {
            let (free, shares) = decompose(row, &active);
            let to_meet =
                if dot(free, free) > 1e-10 { (bound - dot(row, motion)) / dot(free, free) } else { f64::INFINITY };
            let releases = (0..active.len()).filter(|&k| shares[k] > 1e-9).map(|k| (active[k].1 / shares[k], k));
            let release = releases.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|release| release.0 < to_meet);
            let amount = release.map_or(to_meet, |release| release.0);
            if !amount.is_finite() {
                return [0.0; 6];
            }
            motion = add_scaled(motion, free, amount);
            force += amount;
            active.iter_mut().zip(shares).for_each(|(held, share)| held.1 -= share * amount);
            let Some((_, slack)) = release else { break };
            active.remove(slack);
        }
        active.push((row, force));
    }
    motion
}

/// Splits a row into a part square to all the active rows, and so much of each of them.
fn decompose(row: Motion, active: &[(Motion, f64)]) -> (Motion, Vec<f64>) {
    let Some((&(last, _), earlier)) = active.split_last() else { return (row, Vec::new()) };
    let (free, mut shares) = decompose(row, earlier);
    let (last_free, last_shares) = decompose(last, earlier);
    let share = dot(free, last_free) / dot(last_free, last_free);
    shares.iter_mut().zip(last_shares).for_each(|(own, lasts)| *own -= share * lasts);
    shares.push(share);
    (add_scaled(free, last_free, -share), shares)
}
