//! Follows tasks through a clip with some of a rig's nodes, each frame starting from the one before.
//!
//! A declared joint moves from its rest transform, on its axes and within its limits. Any other moved node is solved
//! as a small offset from a reference pose, so it meets no gimbal lock however the figure spins.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_scene::numerics::Random;
use gambol_scene::{Channel, Clip, Local, Pose};
use glam::{DAffine3, DQuat, DVec3, Vec3};

use crate::Rig;
use crate::clips::{Recorder, is_cycle, seam};
use crate::ik::{DeclaredJoint, DeclaredJoints, Linkage, Motion, Task, Variable, WholeBody};
use crate::retarget::series;

/// The fastest that a declared hinge turns, in radians a second. It is about a sprinter's knee, and it turns any
/// change of configuration into a quick movement where there would be a jump.
const TOP_SPEED: f64 = 12.0;
/// The same for a steady offset, about each axis. A leg that is folded tight, or a head that is pressed to the floor, has
/// several configurations that are about as good, and would else flip between them in a frame.
const OFFSET_SPEED: f64 = 9.0;
/// The cost of a radian squared from the rest pose, where a task of weight 1 costs 1. It settles redundant joints.
const POSTURE: f64 = 0.004;
/// Seconds by which a joint lags a task of weight 1. Near a singularity the tasks have little say, and this has more.
const LAG_SECONDS: f64 = 0.002;
/// Steps of the solver: from the frame before, and from a start that may be far off.
const WARM_STEPS: usize = 12;
const COLD_STEPS: usize = 60;
/// A body that is pressed to the floor creeps on after the solver has given up. So the first frame is solved again up to
/// this many times, until no value changes by more than this.
const SETTLING_ROUNDS: usize = 40;
const SETTLED: f64 = 2e-3;
/// A cycle is led into through whole laps, so that it starts as it will finish: this many seconds, or this many laps.
const LEAD_SECONDS: f32 = 2.0;
const MOST_LAPS: f32 = 8.0;
/// A cycle whose seam is under this many radians is given none at all.
const CLOSED: f32 = 0.03;
/// Starting poses that are tried for the first frame: of the whole figure, and then of each limb.
const STARTS: usize = 4;
/// Following from frame to frame can wind a limb into a corner of its range. So this often, in seconds, each limb
/// that is at a limit is solved again from rest. If that saves this much cost, about half a radian of one bone's
/// direction, the limb unwinds to the new configuration at this many radians a second, until it is this near.
const PROBE_SECONDS: f32 = 0.2;
const WORTH_UNWINDING: f64 = 0.25;
const UNWINDING_SPEED: f64 = 8.0;
const UNWOUND: f64 = 0.3;
const PROBE_STEPS: usize = 16;
/// Frames less than this many seconds apart are smoothed together, if there are two or more on each side.
const SMOOTHING_SECONDS: f32 = 0.045;
/// After smoothing: the cost of a radian squared from the smooth pose, and the weight from which a point is put back.
const SMOOTH_POSE: f64 = 1.0;
const FIRM: f64 = 6.0;
/// Radians from a limit within which a joint counts as at it.
const AT_LIMIT: f64 = 1e-6;

/// How a node without a declared joint may leave the reference pose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Play {
    Turns,
    /// Its offset changes no faster than [`OFFSET_SPEED`].
    TurnsSteadily,
    TurnsAndMoves,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    /// It keeps to the reference pose.
    Carried,
    Offset(Play),
    Declared(&'a DeclaredJoint),
}

struct Member<'a> {
    node: usize,
    role: Role<'a>,
    first_link: usize,
    first_value: usize,
    /// The first node of the unbranched chain that it is in.
    limb: usize,
}

/// A clip that obeys the joints.
#[derive(Clone, Debug)]
pub struct Tracked {
    pub clip: Clip,
    /// The declared joints that met a limit, with the share of the frames that each was at one; the largest first.
    pub at_limits: Vec<(usize, f32)>,
}

pub(crate) struct Tracker<'a> {
    rig: &'a Rig<'a>,
    members: Vec<Member<'a>>,
    linkage: Linkage,
    /// By node: the link whose space is the node's.
    links: Vec<Option<usize>>,
    /// With the limits as bounds, and the posture's pull.
    variables: Vec<Variable>,
    /// By value: whether it is a declared hinge's.
    is_hinge: Vec<bool>,
    /// By value: the most that it changes in a second, which may be infinite.
    top_speeds: Vec<f64>,
    size: f64,
}

impl<'a> Tracker<'a> {
    /// Moves the declared joints at and above the `ends`, and the nodes to which `play` gives some.
    /// `size` is a length, such as a leg's, that counts as much as a radian.
    pub fn new(
        rig: &'a Rig<'a>,
        joints: &'a DeclaredJoints,
        ends: impl IntoIterator<Item = usize>,
        play: impl Fn(usize) -> Option<Play>,
        size: f64,
    ) -> Self {
        let mut tracker = Self {
            rig,
            members: Vec::new(),
            linkage: Linkage::default(),
            links: vec![None; rig.hierarchy.len()],
            variables: Vec::new(),
            is_hinge: Vec::new(),
            top_speeds: Vec::new(),
            size,
        };
        let is_member = members(rig, joints, ends);
        for node in (0..rig.hierarchy.len()).filter(|&node| is_member[node]) {
            let role = match joints.get(&node) {
                Some(joint) if joint.is_free() => play(node).map_or(Role::Carried, Role::Offset),
                Some(joint) => Role::Declared(joint),
                None => play(node).map_or(Role::Carried, Role::Offset),
            };
            let parent = rig.hierarchy.parent(node);
            let is_only_child =
                parent.is_some_and(|it| rig.hierarchy.children(it).filter(|&child| is_member[child]).count() == 1);
            let limb = tracker.members.last().filter(|_| is_only_child).map_or(node, |parent| parent.limb);
            tracker.add(node, role, limb);
        }
        tracker.couple();
        tracker
    }

    fn add(&mut self, node: usize, role: Role<'a>, limb: usize) {
        let unlimited = [f64::NEG_INFINITY, f64::INFINITY];
        let motions: Vec<(Motion, [f64; 2])> = match role {
            Role::Declared(joint) if !joint.axes.is_empty() => {
                joint.axes.iter().map(|it| (it.motion(), it.limits)).collect()
            }
            Role::Offset(Play::Turns | Play::TurnsSteadily) => vec![(Motion::Ball, unlimited)],
            Role::Offset(Play::TurnsAndMoves) => {
                DVec3::AXES.map(Motion::Slide).into_iter().chain([Motion::Ball]).map(|it| (it, unlimited)).collect()
            }
            _ => vec![(Motion::Fixed, unlimited)],
        };
        let mut link = self.rig.hierarchy.parent(node).and_then(|parent| self.links[parent]);
        let mut fixed = self.rig.rest.locals[node].matrix().as_daffine3();
        let first_value = self.variables.len();
        let units_in_size = self.size / f64::from(self.rig.rest.worlds[node].matrix3.x_axis.length());
        for &(motion, bounds) in &motions {
            link = Some(self.linkage.add(link, std::mem::take(&mut fixed), motion, None));
            let unit = if let Motion::Slide(_) = motion { units_in_size } else { 1.0 };
            let preferred = 0_f64.clamp(bounds[0], bounds[1]);
            let variable = Variable { bounds, preferred, stiffness: POSTURE / (unit * unit), follows: None };
            self.variables.extend(std::iter::repeat_n(variable, motion.value_count()));
            self.is_hinge.resize(self.variables.len(), matches!(motion, Motion::Turn(_)));
            let top_speed = match (role, motion) {
                (_, Motion::Turn(_)) => TOP_SPEED,
                (Role::Offset(Play::TurnsSteadily), _) => OFFSET_SPEED,
                _ => f64::INFINITY,
            };
            self.top_speeds.resize(self.variables.len(), top_speed);
        }
        self.links[node] = link;
        let first_link = link.map_or(0, |last| last + 1 - motions.len());
        self.members.push(Member { node, role, first_link, first_value, limb });
    }

    /// Ties each coupled axis to the one at the head of its chain, which must then keep it within its limits too.
    fn couple(&mut self) {
        let leader_of = |value: usize| {
            let member = self.members.iter().find(|member| member.first_value == value && member.axes() > 0)?;
            let Role::Declared(joint) = member.role else { return None };
            let coupling = joint.axes[0].coupling?;
            let leader = self.members.iter().find(|member| member.node == coupling.leader && member.axes() > 0)?;
            Some((leader.first_value, coupling.offset, coupling.factor))
        };
        for value in 0..self.variables.len() {
            let chain = std::iter::successors(leader_of(value), |&(leader, offset, factor)| {
                let (next, its_offset, its_factor) = leader_of(leader)?;
                Some((next, offset + factor * its_offset, factor * its_factor))
            });
            // Couplings that go round in a circle have no head, and are left out.
            let head = chain.take(self.members.len()).last().filter(|&(leader, ..)| leader_of(leader).is_none());
            let Some((leader, offset, factor)) = head else { continue };
            self.variables[value].follows = head;
            let [a, b] = self.variables[value].bounds.map(|limit| (limit - offset) / factor);
            let [min, max] = self.variables[leader].bounds;
            let narrowed = [min.max(a.min(b)), max.min(a.max(b))];
            if factor != 0.0 && narrowed[0] <= narrowed[1] {
                self.variables[leader].bounds = narrowed;
            }
        }
    }

    /// The link for a task on a node, which is one of the ends or above one.
    pub fn link(&self, node: usize) -> usize {
        self.links[node].expect("tasks are on the tracker's own nodes")
    }

    /// The hulls of some nodes, gathered on the links that carry them and in those links' spaces.
    pub fn hulls(&self, hulls: &[Vec<Vec3>], nodes: Range<usize>) -> Vec<(usize, Vec<DVec3>)> {
        let worlds = &self.rig.rest.worlds;
        let mut gathered: BTreeMap<usize, Vec<DVec3>> = BTreeMap::new();
        for node in nodes.filter(|&node| !hulls[node].is_empty()) {
            let Some(carrier) = self.rig.lineage(node).find(|&above| self.links[above].is_some()) else { continue };
            let carrier_from_node = worlds[carrier].inverse() * worlds[node];
            let points = hulls[node].iter().map(|&point| carrier_from_node.transform_point3(point).as_dvec3());
            gathered.entry(self.link(carrier)).or_default().extend(points);
        }
        gathered.into_iter().collect()
    }

    /// Solves each of `times`. `frame` sets the local transforms of the reference pose, and adds the tasks. The result
    /// has tracks for the moved nodes only, and takes its name from `original`.
    pub fn track<'t>(
        &self,
        original: &Clip,
        times: &[f32],
        mut frame: impl FnMut(usize, &mut Pose, &mut Vec<Task<'t>>),
    ) -> Tracked {
        let mut pose = self.rig.rest.clone();
        let mut linkage = self.linkage.clone();
        let mut solver = WholeBody::default();
        let mut tasks = Vec::new();
        let mut set_up = |k: usize, pose: &mut Pose, linkage: &mut Linkage, tasks: &mut Vec<Task<'t>>| {
            tasks.clear();
            pose.locals.clone_from(&self.rig.rest.locals);
            frame(k, pose, tasks);
            for member in self.members.iter().filter(|member| !matches!(member.role, Role::Declared(_))) {
                linkage.set_fixed(member.first_link, pose.locals[member.node].matrix().as_daffine3());
            }
        };
        let seconds = |k: usize| f64::from(times[k.max(1)] - times[k.max(1) - 1]);
        let last = times.len() - 1;
        let is_cycle = last > 2 && is_cycle(original);
        let laps = if is_cycle { (LEAD_SECONDS / times[last]).ceil().min(MOST_LAPS) as usize } else { 0 };
        let lead_frames = laps * last;
        let lead = (0..last).cycle().take(lead_frames);

        let mut solved: Vec<Vec<f64>> = Vec::with_capacity(lead_frames + times.len());
        let mut guide: Option<Vec<f64>> = None;
        let mut next_probe = 0.0;
        for k in lead.chain(0..times.len()) {
            let time = times[k];
            if k == 0 {
                next_probe = 0.0;
            }
            set_up(k, &mut pose, &mut linkage, &mut tasks);
            let Some(mut values) = solved.last().cloned() else {
                solved.push(self.first_pose(&mut solver, &linkage, &tasks));
                continue;
            };
            let mut variables = self.continuing(&values, seconds(k));
            if let Some(goal) = &mut guide {
                solver.solve(&linkage, &tasks, &self.continuing(goal, seconds(k)), goal, WARM_STEPS);
                if !self.steer(&values, goal, seconds(k), &mut variables) {
                    guide = None;
                }
            }
            let cost = solver.solve(&linkage, &tasks, &variables, &mut values, WARM_STEPS);
            if guide.is_none() && cost > WORTH_UNWINDING && time >= next_probe {
                guide = self.probe(&mut solver, &linkage, &tasks, &values);
                next_probe = time + PROBE_SECONDS;
            }
            solved.push(values);
        }
        solved.drain(..lead_frames);
        if is_cycle && seam(original) < CLOSED {
            self.close(&mut solved);
        }
        let mut frames_at_limit = vec![0; self.members.len()];
        for (member, count) in self.members.iter().zip(&mut frames_at_limit) {
            *count = solved.iter().filter(|values| self.is_at_limit(member, values)).count();
        }

        // Smoothing takes out a capture's noise and the corners at limits. It moves the feet, and parts
        // hands that touch, so those are put back.
        let is_smoothed = smooth(&mut solved, times, is_cycle);
        let mut recorder = Recorder::new(&self.rig.hierarchy, self.members.iter().flat_map(Member::channels));
        for k in 0..times.len() {
            set_up(k, &mut pose, &mut linkage, &mut tasks);
            if is_smoothed {
                tasks.retain(|task| match task {
                    Task::Point { weights, .. } => weights.y * self.size > FIRM,
                    other => matches!(other, Task::Above { .. } | Task::Offset { .. }),
                });
                let mut variables =
                    if k == 0 { self.variables.clone() } else { self.continuing(&solved[k - 1], seconds(k)) };
                for ((variable, own), &smoothed) in variables.iter_mut().zip(&self.variables).zip(&solved[k]) {
                    variable.preferred = smoothed;
                    variable.stiffness = own.stiffness * SMOOTH_POSE / POSTURE;
                }
                solver.solve(&linkage, &tasks, &variables, &mut solved[k], WARM_STEPS);
            }
            for member in &self.members {
                member.pose(self.rig, &solved[k][member.first_value..], &mut pose);
            }
            recorder.record(&pose);
        }
        let shares = self.members.iter().zip(frames_at_limit).filter(|&(_, count)| count > 0);
        let mut at_limits: Vec<_> =
            shares.map(|(member, count)| (member.node, count as f32 / times.len() as f32)).collect();
        at_limits.sort_by(|a, b| b.1.total_cmp(&a.1));
        Tracked { clip: recorder.finish(original, times), at_limits }
    }

    /// The best of several descents: from the rest pose, and then from fixed scatterings of the hinges. Each limb is
    /// then tried so alone, since one scattering seldom suits them all, and a limb that starts wound up would spin.
    fn first_pose(&self, solver: &mut WholeBody, linkage: &Linkage, tasks: &[Task]) -> Vec<f64> {
        /// Radians either way, and the share of the cost that another configuration must save.
        const SCATTER: f64 = 1.5;
        const CLEAR_GAIN: f64 = 0.05;
        /// The cost that another configuration of one limb must save.
        const LIMB_GAIN: f64 = 0.05;
        let mut random = Random::from_state(0);
        let mut best = (f64::INFINITY, vec![0.0; self.variables.len()]);
        for start in 0..STARTS {
            let mut values = vec![0.0; self.variables.len()];
            for (value, _) in values.iter_mut().zip(&self.is_hinge).filter(|&(_, &is_hinge)| is_hinge && start > 0) {
                *value = SCATTER * (2.0 * random.uniform() - 1.0);
            }
            let cost = solver.solve(linkage, tasks, &self.variables, &mut values, COLD_STEPS);
            if cost < (1.0 - CLEAR_GAIN) * best.0 {
                best = (cost, values);
            }
        }
        for limb in self.members.chunk_by(|a, b| a.limb == b.limb) {
            let hinges: Vec<usize> = limb.iter().flat_map(Member::values).filter(|&k| self.is_hinge[k]).collect();
            // The rest is held, or a knee on the floor could stall the descent of an arm.
            let mut variables = self.variables.clone();
            for (k, variable) in variables.iter_mut().enumerate() {
                if !hinges.contains(&k) && variable.follows.is_none() {
                    variable.bounds = [best.1[k]; 2];
                }
            }
            // Fewer than three hinges have only one way to a pose.
            for start in (0..STARTS).filter(|_| hinges.len() >= 3) {
                let mut values = best.1.clone();
                for &hinge in &hinges {
                    values[hinge] = if start > 0 { SCATTER * (2.0 * random.uniform() - 1.0) } else { 0.0 };
                }
                if solver.solve(linkage, tasks, &variables, &mut values, 2 * PROBE_STEPS) < best.0 - LIMB_GAIN {
                    best = (solver.solve(linkage, tasks, &self.variables, &mut values, COLD_STEPS), values);
                }
            }
        }
        let mut values = best.1;
        for _ in 0..SETTLING_ROUNDS {
            let before = values.clone();
            if solver.solve(linkage, tasks, &self.variables, &mut values, WARM_STEPS) > WORTH_UNWINDING {
                values = self.probe(solver, linkage, tasks, &values).unwrap_or(values);
            }
            if before.iter().zip(&values).all(|(before, after)| (after - before).abs() < SETTLED) {
                break;
            }
        }
        values
    }

    /// Eases away what is left of a cycle's seam over its last third. That lies along what the tasks leave free, unless it is
    /// wide, and a limb has ended in another configuration.
    fn close(&self, frames: &mut [Vec<f64>]) {
        let last = frames.len() - 1;
        let gaps: Vec<f64> = frames[0].iter().zip(&frames[last]).map(|(first, last)| first - last).collect();
        let radians = |(gap, variable): (&f64, &Variable)| gap.abs() * (variable.stiffness / POSTURE).sqrt();
        if gaps.iter().zip(&self.variables).map(radians).all(|gap| gap < UNWOUND) {
            for (k, values) in frames.iter_mut().enumerate() {
                let share = f64::from(series::ease(3.0 * k as f32 / last as f32 - 2.0));
                for ((value, gap), Variable { bounds, .. }) in values.iter_mut().zip(&gaps).zip(&self.variables) {
                    *value = (*value + gap * share).clamp(bounds[0], bounds[1]);
                }
            }
        }
    }

    fn is_at_limit(&self, member: &Member, values: &[f64]) -> bool {
        member.values().any(|k| self.variables[k].bounds.iter().any(|limit| (limit - values[k]).abs() < AT_LIMIT))
    }

    /// A clearly better configuration, if starting the limbs that are at a limit from rest finds one.
    fn probe(&self, solver: &mut WholeBody, linkage: &Linkage, tasks: &[Task], values: &[f64]) -> Option<Vec<f64>> {
        let mut limbs: Vec<usize> =
            self.members.iter().filter(|it| self.is_at_limit(it, values)).map(|it| it.limb).collect();
        limbs.dedup();
        // A limb that carries the feet is held by them, and a foot that is down cannot unwind.
        let is_placed = |member: &Member| {
            let has_point =
                |task: &Task| matches!(task, Task::Point { link, .. } if Some(*link) == self.links[member.node]);
            tasks.iter().any(has_point)
        };
        limbs.retain(|&limb| !self.members.iter().any(|member| member.limb == limb && is_placed(member)));
        if limbs.is_empty() {
            return None;
        }
        let cost = solver.solve(linkage, tasks, &self.variables, &mut values.to_vec(), 0);
        limbs.into_iter().find_map(|limb| {
            let mut trial = values.to_vec();
            for member in self.members.iter().filter(|member| member.limb == limb) {
                trial[member.values()].fill(0.0);
            }
            (solver.solve(linkage, tasks, &self.variables, &mut trial, PROBE_STEPS) < cost - WORTH_UNWINDING)
                .then_some(trial)
        })
    }

    /// Pins the hinges that are far from a goal one frame's way nearer to it, and returns whether there were any.
    fn steer(&self, values: &[f64], goal: &[f64], seconds: f64, variables: &mut [Variable]) -> bool {
        let way = |k: usize| goal[k] - values[k];
        let far = (0..values.len())
            .filter(|&k| self.is_hinge[k] && self.variables[k].follows.is_none() && way(k).abs() > UNWOUND);
        let longest = far.clone().map(|k| way(k).abs()).fold(0.0, f64::max);
        for k in far {
            variables[k].bounds = [values[k] + way(k) * (UNWINDING_SPEED * seconds / longest).min(1.0); 2];
        }
        longest > 0.0
    }

    /// The variables for a frame that is so many seconds after one with these values.
    fn continuing(&self, before: &[f64], seconds: f64) -> Vec<Variable> {
        let inertia = LAG_SECONDS / seconds.max(1e-6) / POSTURE;
        let next = |((variable, &before), &top_speed): ((&Variable, &f64), &f64)| {
            let reach = top_speed * seconds;
            let [min, max] = variable.bounds;
            Variable {
                bounds: if top_speed.is_finite() && variable.follows.is_none() {
                    [min.max(before - reach), max.min(before + reach)]
                } else {
                    [min, max]
                },
                // Two springs on one value act as a single stiffer one, between them.
                preferred: (variable.preferred + inertia * before) / (1.0 + inertia),
                stiffness: variable.stiffness * (1.0 + inertia),
                follows: variable.follows,
            }
        };
        self.variables.iter().zip(before).zip(&self.top_speeds).map(next).collect()
    }
}

/// Filters each value through time with no lag, unless the frames are too far apart. Returns whether it did.
fn smooth(frames: &mut [Vec<f64>], times: &[f32], is_cycle: bool) -> bool {
    let reach = times.get(1).map_or(0, |step| (SMOOTHING_SECONDS / step) as usize);
    if reach < 2 {
        return false;
    }
    let period = frames.len() - 1;
    let wrap = if is_cycle { reach.min(period) } else { 0 };
    for k in 0..frames[0].len() {
        let padded = (period - wrap..period).chain(0..=period).chain(1..=wrap);
        let curve: Vec<f32> = padded.map(|frame| frames[frame][k] as f32).collect();
        for (values, &smoothed) in frames.iter_mut().zip(&series::smoothed(&curve, reach)[wrap..]) {
            values[k] = smoothed.into();
        }
    }
    true
}

/// By node: whether it is an end, is coupled to or from a member, or is above one of those.
fn members(rig: &Rig, joints: &DeclaredJoints, ends: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let leader = |joint: &DeclaredJoint| Some(joint.axes.first()?.coupling?.leader);
    let mut is_member = vec![false; rig.hierarchy.len()];
    let mut pending: Vec<usize> = ends.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_member[node], true) {
            pending.extend(rig.hierarchy.parent(node));
            pending.extend(joints.get(&node).and_then(leader));
            pending
                .extend(joints.iter().filter(|(_, joint)| leader(joint) == Some(node)).map(|(&follower, _)| follower));
        }
    }
    is_member
}

impl Member<'_> {
    /// How many declared axes it has.
    fn axes(&self) -> usize {
        if let Role::Declared(joint) = self.role { joint.axes.len() } else { 0 }
    }

    /// Those of its declared axes.
    fn values(&self) -> Range<usize> {
        self.first_value..self.first_value + self.axes()
    }

    fn channels(&self) -> impl Iterator<Item = (usize, Channel)> {
        let (moves, turns) = match self.role {
            Role::Carried => (false, false),
            Role::Offset(play) => (play == Play::TurnsAndMoves, true),
            Role::Declared(joint) => (joint.axes.iter().any(|it| it.slides), joint.axes.iter().any(|it| !it.slides)),
        };
        let node = self.node;
        [moves.then_some((node, Channel::Translation)), turns.then_some((node, Channel::Rotation))]
            .into_iter()
            .flatten()
    }

    /// Moves its node from the reference pose to the solved one. `values` starts with its own.
    fn pose(&self, rig: &Rig, values: &[f64], pose: &mut Pose) {
        let turn = |values: &[f64]| DQuat::from_scaled_axis(DVec3::from_slice(values));
        let (from, motion) = match self.role {
            Role::Carried => return,
            Role::Offset(Play::Turns | Play::TurnsSteadily) => {
                (&pose.locals[self.node], DAffine3::from_quat(turn(values)))
            }
            Role::Offset(Play::TurnsAndMoves) => (
                &pose.locals[self.node],
                DAffine3::from_rotation_translation(turn(&values[3..]), DVec3::from_slice(values)),
            ),
            Role::Declared(joint) => {
                // The scene moves the joint by its own values on top of any clip, so the clip holds the remainder.
                let own = joint.rest_from_moved(joint.axes.iter().map(|axis| axis.own));
                (&rig.rest.locals[self.node], joint.rest_from_moved(values.iter().copied()) * own.inverse())
            }
        };
        let mut trs = from.trs();
        trs.translation += trs.rotation * (trs.scale * motion.translation.as_vec3());
        // A turn that follows a mirror is the mirrored turn before it.
        let signs = trs.scale.signum().as_dvec3();
        let turn = DQuat::from_mat3(&motion.matrix3);
        let turn = DQuat::from_vec4((turn.xyz() * signs * signs.element_product()).extend(turn.w));
        trs.rotation = (trs.rotation.as_dquat() * turn).normalize().as_quat();
        pose.locals[self.node] = Local::Trs(trs);
    }
}
