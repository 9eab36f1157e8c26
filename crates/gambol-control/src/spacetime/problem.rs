//! A request, written as least squares under constraints.
//!
//! Each frame's unknowns are its pose and then its contact forces, in units of the figure's weight. Each frame
//! has two blocks of rows: its mechanics, which read three frames, and its geometry, which reads two.

use std::ops::Range;

use gambol_physics::solid::{Shape, Solid};
use glam::DVec3;

use super::mechanics::Mechanics;
use super::sqp::{Problem, Role, Row};
use super::{Condition, Request, Requirement};
use crate::figure::{Drive, Figure, Part, Site};

/// The distance between the points that keep a part out of the scenery, as a share of the figure's size.
const PROBE_SPACING: f64 = 0.15;
/// The cost of each point's contact force, beside a motor's: just enough to make the solution unique.
const LOAD_SHARING: f64 = 0.003;
/// The weight of a required pose or a touchdown, beside a limit's 1. Weights decide what gives way in an infeasible
/// request.
const POSE_WEIGHT: f64 = 3.0;
/// The weight of a stance's slip in one frame, which is high because slips add up.
const SLIP_WEIGHT: f64 = 30.0;
/// The weight of movement at a frame that should be at rest.
const REST_WEIGHT: f64 = 10.0;

/// The cosine of the steepest slope at which an open mesh is a floor.
const FLOOR_SLOPE: f64 = 0.7;

/// A ball, perhaps of no size, that is carried by a link.
#[derive(Clone, Copy)]
struct Probe {
    site: Site,
    radius: f64,
    friction: f64,
}

pub(super) struct Motion<'a> {
    figure: &'a Figure,
    request: &'a Request,
    scenery: &'a [Solid],
    /// For each solid, whether it is an open mesh that the figure starts above. Just under one counts as inside it.
    floors: Vec<bool>,
    mechanics: Mechanics<'a>,
    /// Where each frame's unknowns start, and then their total.
    starts: Vec<usize>,
    /// For each frame, the points that bear weight, each with its stance.
    supports: Vec<Vec<(usize, Probe)>>,
    probes: Vec<Probe>,
    /// The figure's weight on Earth and its size, which make the rows comparable.
    weight: f64,
    size: f64,
    /// What a unit of each motor's force costs: more for the weaker.
    costs: Vec<f64>,
    needed: Vec<f64>,
}

fn floors(figure: &Figure, scenery: &[Solid]) -> Vec<bool> {
    let center = figure.at_start().center();
    let is_floor = |solid: &Solid| {
        matches!(&solid.shape, Shape::Mesh(surface) if !surface.is_closed())
            && solid.touch(center, f64::INFINITY).is_some_and(|touch| touch.normal.y > FLOOR_SLOPE)
    };
    scenery.iter().map(is_floor).collect()
}

/// Balls along a part's surface, close enough together that no hurdle slips between them.
fn probes(part: &Part, spacing: f64) -> Vec<Probe> {
    let mut points = part.corners.clone();
    if let Shape::Cylinder { radius, half_height } = part.shape {
        points.extend((0..16).map(|k| {
            let (sine, cosine) = libm::sincos(f64::from(k / 2 * 2 + 1) * std::f64::consts::PI / 8.0);
            let height = if k % 2 == 0 { half_height } else { -half_height };
            part.link_from_shape.point(DVec3::new(radius * cosine, height, radius * sine))
        }));
    }
    for (k, &from) in part.corners.iter().enumerate().filter(|_| part.corners.len() <= 8) {
        for &to in &part.corners[..k] {
            let pieces = (from.distance(to) / spacing).ceil().clamp(1.0, 8.0);
            points.extend((1..pieces as usize).map(|piece| from.lerp(to, piece as f64 / pieces)));
        }
    }
    let probe = |point| Probe { site: Site { link: part.link, point }, radius: part.rounding, friction: 0.0 };
    points.into_iter().map(probe).collect()
}

/// The corners on which a link stands: those that are lowest in the starting pose.
fn soles(figure: &Figure, link: usize) -> Vec<Probe> {
    let at = figure.at_start();
    let mut all = Vec::new();
    for part in figure.parts.iter().filter(|part| part.link == link) {
        let probe = |&point| Probe { site: Site { link, point }, radius: part.rounding, friction: part.grip.sideways };
        all.extend(part.corners.iter().map(probe));
    }
    let height = |probe: &Probe| probe.site.place(&at).y - probe.radius;
    let lowest = all.iter().map(height).fold(f64::INFINITY, f64::min);
    all.retain(|probe| height(probe) < lowest + 1e-5);
    all
}

impl<'a> Motion<'a> {
    /// Scenery farther away than this many of the figure's sizes is not looked at.
    const SIGHT: f64 = 10.0;

    pub fn new(figure: &'a Figure, request: &'a Request, scenery: &'a [Solid]) -> Self {
        let at = figure.at_start();
        let dofs = figure.freedoms.len();
        let far =
            |part: &Part| at.frames[part.link].point(part.link_from_shape.position).distance(at.center()) + part.reach;
        let size = figure.parts.iter().map(far).fold(0.1, f64::max);
        let mut starts = vec![0];
        let mut supports = Vec::new();
        for frame in 0..=request.steps {
            let stances = request.stances.iter().enumerate().filter(|(_, stance)| stance.frames.contains(&frame));
            let points = stances.flat_map(|(k, stance)| soles(figure, stance.link).into_iter().map(move |it| (k, it)));
            supports.push(points.collect::<Vec<_>>());
            starts.push(starts[frame] + dofs + 3 * supports[frame].len());
        }
        let strengths = figure.freedoms.iter().map(|freedom| freedom.strength);
        let is_limited = |strength: &f64| strength.is_finite() && *strength > 0.0;
        let strongest = strengths.clone().filter(is_limited).fold(0.0, f64::max);
        Self {
            figure,
            request,
            scenery,
            floors: floors(figure, scenery),
            mechanics: Mechanics::new(figure, request.seconds / request.steps as f64),
            starts,
            supports,
            probes: figure
                .parts
                .iter()
                .filter(|part| part.collides)
                .flat_map(|part| probes(part, PROBE_SPACING * size))
                .collect(),
            weight: figure.mechanism.mass() * Figure::GRAVITY.length(),
            size,
            costs: strengths.map(|strength| if is_limited(&strength) { strongest / strength } else { 1.0 }).collect(),
            needed: vec![0.0; dofs],
        }
    }

    pub fn unknowns(&self, poses: &[Vec<f64>]) -> Vec<f64> {
        let mut x = vec![0.0; self.starts[poses.len()]];
        poses.iter().enumerate().for_each(|(frame, pose)| x[self.pose(frame)].copy_from_slice(pose));
        x
    }

    pub fn pose(&self, frame: usize) -> Range<usize> {
        self.starts[frame]..self.starts[frame] + self.needed.len()
    }

    /// The seconds that a frame stands for. Mechanics says nothing at an end that is not at rest.
    pub fn duration(&self, frame: usize) -> f64 {
        let step = self.request.seconds / self.request.steps as f64;
        let rests = self.request.requirements.iter().any(|it| it.0 == frame && matches!(it.1, Requirement::Rest));
        if frame > 0 && frame < self.request.steps { step } else { 0.5 * step * f64::from(rests) }
    }

    /// The frames on either side. Past an end the motion is mirrored, which puts that end at rest.
    fn neighbors(&self, frame: usize) -> [usize; 2] {
        [frame.abs_diff(1), if frame == self.request.steps { frame - 1 } else { frame + 1 }]
    }

    /// A point that is about to leave the ground bears nothing, or the ground could kick it off for free.
    fn contact_force(&self, frame: usize, point: usize, x: &[f64]) -> DVec3 {
        let stance = &self.request.stances[self.supports[frame][point].0];
        let leaves = frame == *stance.frames.end() && frame < self.request.steps;
        if leaves { DVec3::ZERO } else { DVec3::from_slice(&x[self.pose(frame).end + 3 * point..]) }
    }

    fn find_needs(&mut self, frame: usize, x: &[f64]) {
        let [before, after] = self.neighbors(frame);
        for (slot, frame) in [before, frame, after].into_iter().enumerate() {
            self.mechanics.place(slot, &x[self.pose(frame)]);
        }
        let at = &self.mechanics.frames[1].1;
        let outside = self.supports[frame].iter().enumerate().map(|(k, (_, probe))| {
            let point = probe.site.place(at) - DVec3::Y * probe.radius;
            (probe.site.link, point, self.contact_force(frame, k, x) * self.weight)
        });
        let outside: Vec<_> = outside.collect();
        self.mechanics.needs(outside.into_iter(), &mut self.needed);
    }

    fn drive(&self, dof: usize, frame: usize) -> Drive {
        self.figure.freedoms[dof].drive(self.request.seconds * frame as f64 / self.request.steps as f64)
    }

    /// The motors' forces at a frame, and the total from the scenery.
    pub fn forces(&mut self, frame: usize, x: &[f64]) -> (Vec<f64>, DVec3) {
        self.find_needs(frame, x);
        let acts = |dof| self.drive(dof, frame) != Drive::Passive && self.duration(frame) > 0.0;
        let forces = self.needed.iter().enumerate().map(|(dof, &force)| if acts(dof) { force } else { 0.0 });
        let support: DVec3 = (0..self.supports[frame].len()).map(|k| self.contact_force(frame, k, x)).sum();
        (forces.collect(), support * self.weight)
    }

    fn mechanics_rows(&mut self, frame: usize, x: &[f64], rows: &mut Vec<Row<(Condition, usize)>>) {
        self.find_needs(frame, x);
        let share = (self.duration(frame) / self.request.seconds).sqrt() / self.weight;
        let mut add = |role, condition, value, scale| rows.push(Row { role, label: (condition, frame), value, scale });
        for (dof, &force) in self.needed.iter().enumerate().filter(|_| share > 0.0) {
            let scale = share / if self.figure.mechanism.dofs()[dof].axis.turns() { self.size } else { 1.0 };
            let strength = self.figure.freedoms[dof].strength;
            match self.drive(dof, frame) {
                Drive::Passive => add(Role::Zero, Condition::Mechanics(dof), force, scale),
                Drive::Motor => add(Role::Cost, Condition::Strength(dof), force, share / self.size * self.costs[dof]),
                Drive::Imposed => {}
            }
            if self.drive(dof, frame) == Drive::Motor && strength.is_finite() {
                add(Role::Positive, Condition::Strength(dof), strength - force, scale);
                add(Role::Positive, Condition::Strength(dof), strength + force, scale);
            }
        }
        let at = &self.mechanics.frames[1].1;
        let scale = 1.0 / (self.weight * (self.request.steps as f64).sqrt());
        let mut total = DVec3::ZERO;
        for (k, &(stance, probe)) in self.supports[frame].iter().enumerate() {
            let force = self.contact_force(frame, k, x) * self.weight;
            let condition = Condition::Stance(stance);
            let friction = probe.friction.min(self.nearest(probe.site.place(at)).1);
            add(Role::Positive, condition, force.y, scale);
            // A pyramid inside the cone of friction.
            for (along, across) in [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)] {
                add(Role::Positive, condition, friction * force.y - along * force.x - across * force.z, scale);
            }
            // Points share their load evenly, where mechanics leaves a choice.
            force.to_array().into_iter().for_each(|part| add(Role::Cost, condition, part, LOAD_SHARING * scale));
            total += force;
        }
        if let Some(&(stance, _)) = self.supports[frame].first() {
            let cost = self.request.impact * scale;
            total.to_array().into_iter().for_each(|part| add(Role::Cost, Condition::Stance(stance), part, cost));
        }
    }

    /// The distance to the scenery, and its friction there.
    fn nearest(&self, point: DVec3) -> (f64, f64) {
        let mut best = (Self::SIGHT * self.size, 0.0);
        for (solid, &is_floor) in self.scenery.iter().zip(&self.floors) {
            if let Some(touch) = solid.touch(point, best.0.max(self.size)) {
                let is_under = is_floor && touch.normal.y < -FLOOR_SLOPE && touch.distance < self.size;
                let distance = if is_under { -touch.distance } else { touch.distance };
                if distance <= best.0 {
                    best = (distance, solid.friction);
                }
            }
        }
        best
    }

    fn geometry_rows(&mut self, frame: usize, x: &[f64], rows: &mut Vec<Row<(Condition, usize)>>) {
        let q = &x[self.pose(frame)];
        let earlier = &x[self.pose(frame.saturating_sub(1))];
        self.mechanics.place(0, earlier);
        self.mechanics.place(1, q);
        let [(_, before), (_, at), _] = &self.mechanics.frames;
        let per_metre = 1.0 / self.size;
        let per_unit = |dof: usize| if self.figure.mechanism.dofs()[dof].axis.turns() { 1.0 } else { per_metre };
        let mut add = |role, condition, value, scale| rows.push(Row { role, label: (condition, frame), value, scale });
        for (index, &(_, requirement)) in self.request.requirements.iter().enumerate().filter(|it| it.1.0 == frame) {
            let (error, scale) = match requirement {
                Requirement::Coordinate(dof, value) => (q[dof] - value, per_unit(dof)),
                Requirement::Reach(site, axis, value) => (site.place(at)[axis] - value, per_metre),
                Requirement::Rest => continue,
            };
            add(Role::Zero, Condition::Requirement(index), error, POSE_WEIGHT * scale);
        }
        for &(stance, probe) in &self.supports[frame] {
            let point = probe.site.place(at);
            let condition = Condition::Stance(stance);
            if *self.request.stances[stance].frames.start() == frame {
                add(Role::Zero, condition, self.nearest(point).0 - probe.radius, POSE_WEIGHT * per_metre);
            } else {
                let moved = (point - probe.site.place(before)).to_array();
                moved.into_iter().for_each(|moved| add(Role::Zero, condition, moved, SLIP_WEIGHT * per_metre));
            }
        }
        for (dof, freedom) in self.figure.freedoms.iter().enumerate() {
            let sides = freedom.limits.into_iter().flat_map(|(low, high)| [(low, q[dof] - low), (high, high - q[dof])]);
            for (_, room) in sides.filter(|(limit, _)| limit.is_finite()) {
                add(Role::Positive, Condition::Limit(dof), room, per_unit(dof));
            }
        }
        // A little overlap is allowed, since a file cannot place a figure on the floor to the last digit.
        const OVERLAP: f64 = 1e-4;
        for probe in self.probes.iter().filter(|_| !self.scenery.is_empty()) {
            let room = self.nearest(probe.site.place(at)).0 - probe.radius + OVERLAP;
            add(Role::Positive, Condition::Clearance(probe.site.link), room, per_metre);
        }
    }

    /// The first link that passes through an open mesh, and the frame. Distances to a sheet that is no floor have no
    /// sign, so the rows cannot see this.
    pub fn first_crossing(&mut self, x: &[f64]) -> Option<(usize, usize)> {
        /// A probe within this share of the figure's size of a sheet is on it, and on neither side.
        const ON_SHEET: f64 = 0.01;
        let sheets = self.scenery.iter().filter_map(|solid| match &solid.shape {
            Shape::Mesh(surface) if !surface.is_closed() => Some((surface, solid.placement)),
            _ => None,
        });
        let sheets: Vec<_> = sheets.collect();
        let mut last_clear = vec![None; self.probes.len() * sheets.len()];
        for frame in 0..=self.request.steps {
            self.mechanics.place(1, &x[self.pose(frame)]);
            let pairs = self.probes.iter().flat_map(|probe| sheets.iter().map(move |sheet| (probe, sheet)));
            for ((probe, (surface, placement)), last) in pairs.zip(&mut last_clear) {
                let point = placement.local_point(probe.site.place(&self.mechanics.frames[1].1));
                let distance = surface.distance(point, f64::INFINITY).map_or(0.0, |found| found.0);
                if distance > ON_SHEET * self.size
                    && let Some(from) = last.replace(point)
                    && surface.cast(from, point - from).is_some_and(|(share, _)| share <= 1.0)
                {
                    return Some((probe.site.link, frame));
                }
            }
        }
        None
    }

    fn rest_rows(&self, frame: usize, x: &[f64], rows: &mut Vec<Row<(Condition, usize)>>) {
        let rest = self.request.requirements.iter().position(|it| it.0 == frame && matches!(it.1, Requirement::Rest));
        let (Some(index), [before, after]) = (rest, self.neighbors(frame)) else { return };
        let label = (Condition::Requirement(index), frame);
        let moves = x[self.pose(after)].iter().zip(&x[self.pose(before)]);
        rows.extend(moves.map(|(after, before)| Row {
            role: Role::Zero,
            label,
            value: after - before,
            scale: REST_WEIGHT,
        }));
    }
}

impl Problem for Motion<'_> {
    type Label = (Condition, usize);

    fn blocks(&self) -> usize {
        2 * (self.request.steps + 1)
    }

    fn reads(&self, block: usize) -> Vec<Range<usize>> {
        let frame = block / 2;
        let is_mechanics = block.is_multiple_of(2);
        let mut ranges: Vec<_> = frame.checked_sub(1).map(|before| self.pose(before)).into_iter().collect();
        ranges.push(if is_mechanics { self.starts[frame]..self.starts[frame + 1] } else { self.pose(frame) });
        ranges.extend((is_mechanics && frame < self.request.steps).then(|| self.pose(frame + 1)));
        ranges
    }

    fn evaluate(&mut self, block: usize, x: &[f64], rows: &mut Vec<Row<Self::Label>>) {
        if block.is_multiple_of(2) {
            self.mechanics_rows(block / 2, x, rows);
            self.rest_rows(block / 2, x, rows);
        } else {
            self.geometry_rows(block / 2, x, rows);
        }
    }
}
