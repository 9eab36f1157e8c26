//! Chains of bones that swing about their animation: position-based dynamics in short substeps.
//!
//! Each bone's tail is a particle on a damped spring to its animated place. Neighbours pull on each other equally, so a
//! chain gains no energy of its own; following the leader, the usual method, amplifies a shake from bone to bone.
//! Springs are stepped implicitly, and so are stable at any frequency.
//!
//! A distance cannot tell the two sides of a thin solid apart, so each tail's path is also swept against scenery. What
//! could pass between a bone's ends, such as a rail or the top of a wall, is kept off by a plane: a speculative contact.

use glam::{DQuat, DVec3};

use crate::Placement;
use crate::solid::Shape;

/// Substeps a second. At this many, a limb at a sprint moves about a bone's radius in one.
const RATE: f64 = 240.0;
/// Passes over the constraints in each substep.
const PASSES: usize = 2;
/// Substeps without inertia at the start, in which a chain is pushed out of the first pose's limbs.
const SETTLING: usize = 40;
/// A bone that is pushed within this sine (3°) of its own axis would stand as a column, and be shortened.
const END_ON: f64 = 0.05;
/// The shares of its length that a thin bone keeps from a swept surface and from an edge, so that its neighbours cannot
/// pull it across in a substep.
const LEAST_CLEARANCE: f64 = 0.025;
const EDGE_CLEARANCE: f64 = 0.05;
/// Halvings of a bone in the search for its nearest point to a solid, which is then found to a thousandth of its length.
const BISECTIONS: usize = 10;
/// A solid is beside a bone if the way out of it is within this sine (17°) of square to the bone.
const BESIDE: f64 = 0.3;
/// The least inverse mass of a point of a bone. One by a fixed head has no leverage, and would fling the tail.
const LEAST_LEVERAGE: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Bone {
    /// An earlier bone that carries it.
    pub parent: Option<usize>,
    /// Whether its head is its parent's tail.
    pub is_joined: bool,
    /// Of its spring, in radians a second.
    pub frequency: f64,
    pub damping_ratio: f64,
    /// Against the air, per second.
    pub drag: f64,
    /// The most radians that it bends from where its parent would carry it.
    pub limit: f64,
    pub radius: f64,
    /// The obstacles that it is modelled nearer to than its radius, each with the gaps that its tail and its middle keep.
    pub clearances: Vec<(usize, [f64; 2])>,
}

/// One bone as it is animated.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub head: DVec3,
    pub tail: DVec3,
    /// The acceleration that its spring does not already hold up.
    pub load: DVec3,
}

/// A shape that moves from one place to another in a step.
pub struct Obstacle<'a> {
    pub shape: &'a Shape,
    pub path: [Placement; 2],
    /// Whether a tail must stay on the side of it that it came from. A limb is better slipped past than hung on.
    pub is_swept: bool,
}

#[derive(Clone, Debug)]
pub struct Strands {
    pub tails: Vec<DVec3>,
    heads: Vec<DVec3>,
    velocities: Vec<DVec3>,
    targets: Vec<Target>,
    /// Each tail as its contacts last left it, before its length could draw it through anything.
    cleared: Vec<DVec3>,
}

/// The obstacles during one pass over the constraints.
struct Surroundings<'a> {
    obstacles: &'a [Obstacle<'a>],
    placements: &'a [Placement],
    /// Where they were in the pass before.
    earlier: &'a [Placement],
    near: &'a Near,
    edges: &'a [EdgeContact],
}

/// Keeps a point between a bone's ends in front of a plane that moves with an obstacle.
struct EdgeContact {
    bone: usize,
    obstacle: usize,
    /// From the head, as a share of the bone.
    along: f64,
    /// The plane, in the obstacle's space.
    origin: DVec3,
    normal: DVec3,
}

impl Target {
    fn span(&self) -> DVec3 {
        self.tail - self.head
    }

    fn lerp(&self, other: &Self, amount: f64) -> Self {
        Self { head: self.head.lerp(other.head, amount), tail: self.tail.lerp(other.tail, amount), load: other.load }
    }
}

impl Strands {
    /// At rest in their animated places, or as near to those as the obstacles let them be.
    pub fn new(bones: &[Bone], targets: Vec<Target>, obstacles: &[Obstacle<'_>]) -> Self {
        let mut tails: Vec<DVec3> = targets.iter().map(|target| target.tail).collect();
        let near = near_pairs(bones, &targets, &tails, obstacles, 0.0);
        let placements: Vec<Placement> = obstacles.iter().map(|obstacle| obstacle.path[1]).collect();
        let around = Surroundings { obstacles, placements: &placements, earlier: &placements, near: &near, edges: &[] };
        let mut cleared = tails.clone();
        let mut heads = Vec::new();
        for _ in 0..SETTLING {
            heads = constrain(bones, &targets, &mut tails, &mut cleared, &around);
        }
        Self { velocities: vec![DVec3::ZERO; tails.len()], tails, heads, targets, cleared }
    }

    /// Moves a bone with its animation's jump at a cut, so that it feels nothing of it.
    pub fn shift(&mut self, bone: usize, by: DVec3) {
        self.tails[bone] += by;
        self.heads[bone] += by;
        self.cleared[bone] += by;
        self.targets[bone].head += by;
        self.targets[bone].tail += by;
    }

    /// Advances to a moment with these targets.
    pub fn step(&mut self, bones: &[Bone], targets: Vec<Target>, obstacles: &[Obstacle<'_>], seconds: f64) {
        let substeps = (seconds * RATE - 1e-6).ceil().max(1.0);
        let step = seconds / substeps;
        let fastest = self.velocities.iter().map(|velocity| velocity.length()).fold(0.0, f64::max);
        let near = near_pairs(bones, &targets, &self.tails, obstacles, fastest * seconds);
        let mut before = self.tails.clone();
        let mut heads = std::mem::take(&mut self.heads);
        let mut earlier: Vec<Placement> = obstacles.iter().map(|obstacle| obstacle.path[0]).collect();
        for substep in 1..=substeps as usize {
            let amount = substep as f64 / substeps;
            let now: Vec<Target> = self.targets.iter().zip(&targets).map(|(from, to)| from.lerp(to, amount)).collect();
            let placements: Vec<Placement> = obstacles.iter().map(|it| it.path[0].lerp(&it.path[1], amount)).collect();
            before.copy_from_slice(&self.tails);
            let edges = edge_contacts(bones, &heads, &self.tails, obstacles, &earlier, &near);
            for (k, bone) in bones.iter().enumerate() {
                let animated = (targets[k].tail - self.targets[k].tail) / seconds;
                let stiffness = bone.frequency * bone.frequency;
                let damping = 2.0 * bone.damping_ratio * bone.frequency;
                // The spring acts at the start of the substep while it can: the wholly implicit form damps it.
                let implicit = (stiffness * step * step - 1.0).max(0.0);
                let stretch = now[k].tail - animated * step - self.tails[k];
                let pull = stretch * stiffness + animated * (damping + implicit / step) + now[k].load;
                let velocity = (self.velocities[k] + pull * step) / (1.0 + (damping + bone.drag) * step + implicit);
                self.tails[k] += velocity * step;
            }
            for pass in 0..PASSES {
                let earlier = if pass == 0 { &earlier } else { &placements };
                let around = Surroundings { obstacles, placements: &placements, earlier, near: &near, edges: &edges };
                heads = constrain(bones, &now, &mut self.tails, &mut self.cleared, &around);
            }
            earlier = placements;
            for (velocity, (tail, before)) in self.velocities.iter_mut().zip(self.tails.iter().zip(&before)) {
                *velocity = (tail - before) / step;
            }
        }
        self.heads = heads;
        self.targets = targets;
    }
}

/// For each bone, the obstacles that it could meet, with the gaps to keep.
type Near = Vec<Vec<(usize, [f64; 2])>>;

fn near_pairs(bones: &[Bone], targets: &[Target], tails: &[DVec3], obstacles: &[Obstacle<'_>], travel: f64) -> Near {
    let swept = |it: &Obstacle<'_>| it.shape.bounds().placed(&it.path[0]).union(it.shape.bounds().placed(&it.path[1]));
    let bounds: Vec<_> = obstacles.iter().map(swept).collect();
    let of_bone = |((bone, target), &tail): ((&Bone, &Target), &DVec3)| {
        let length = target.span().length();
        let reach = length + bone.radius + travel;
        let gaps = |obstacle: usize| {
            let least = if obstacles[obstacle].is_swept { LEAST_CLEARANCE * length } else { 0.0 };
            bone.clearances.iter().find(|it| it.0 == obstacle).map_or([bone.radius.max(least); 2], |it| it.1)
        };
        let near = (0..bounds.len()).filter(|&obstacle| bounds[obstacle].distance_squared(tail) < reach * reach);
        near.map(|obstacle| (obstacle, gaps(obstacle))).collect()
    };
    bones.iter().zip(targets).zip(tails).map(of_bone).collect()
}

/// Finds where each bone passes nearest to each swept obstacle, if that is between its ends.
fn edge_contacts(
    bones: &[Bone],
    heads: &[DVec3],
    tails: &[DVec3],
    obstacles: &[Obstacle<'_>],
    placements: &[Placement],
    near: &Near,
) -> Vec<EdgeContact> {
    let mut contacts = Vec::new();
    for (k, bone) in bones.iter().enumerate() {
        let head = bone.parent.filter(|_| bone.is_joined).map_or(heads[k], |parent| tails[parent]);
        for &(obstacle, _) in near[k].iter().filter(|it| obstacles[it.0].is_swept) {
            let ends = [head, tails[k]].map(|end| placements[obstacle].local_point(end));
            if let Some((along, distance, normal)) = nearest_between(obstacles[obstacle].shape, ends, bone.radius) {
                let gap = bone.radius.max(EDGE_CLEARANCE * ends[0].distance(ends[1]));
                let origin = ends[0].lerp(ends[1], along) + normal * (gap - distance);
                contacts.push(EdgeContact { bone: k, obstacle, along, origin, normal });
            }
        }
    }
    contacts
}

/// How far along a bone its distance to a shape is least, that distance, and the way out; nothing if that is at an end.
/// Along a line the distance to a convex shape is convex, so bisection on the sign of its slope finds the least.
fn nearest_between(shape: &Shape, [head, tail]: [DVec3; 2], radius: f64) -> Option<(f64, f64, DVec3)> {
    let (direction, length) = (tail - head).normalize_and_length();
    let at = |along: f64| shape.distance(head.lerp(tail, along), 2.0 * length + radius);
    let falls = |along: f64| at(along).map(|(_, normal)| normal.dot(direction) < 0.0);
    if falls(1.0)? || !falls(0.0)? {
        return None;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (low + high);
        if falls(middle)? {
            low = middle;
        } else {
            high = middle;
        }
    }
    let along = 0.5 * (low + high);
    // A bone that is already through a wall, behind its root, has no way out sideways.
    let (distance, normal) = at(along).filter(|(_, normal)| normal.dot(direction).abs() < BESIDE)?;
    Some((along, distance, normal.reject_from_normalized(direction).normalize()))
}

impl EdgeContact {
    /// Moves the bone's tail, and its head if that is the tail of a `parent`, each by its leverage.
    fn resolve(&self, tails: &mut [DVec3], parent: Option<usize>, head: DVec3, placement: &Placement) {
        let point = parent.map_or(head, |parent| tails[parent]).lerp(tails[self.bone], self.along);
        let depth = self.normal.dot(self.origin - placement.local_point(point));
        if depth > 0.0 {
            let back = if parent.is_some() { 1.0 - self.along } else { 0.0 };
            let leverage = (self.along * self.along + back * back).max(LEAST_LEVERAGE);
            let push = placement.rotation * self.normal * (depth / leverage);
            tails[self.bone] += push * self.along;
            if let Some(parent) = parent {
                tails[parent] += push * back;
            }
        }
    }
}

impl Surroundings<'_> {
    /// What puts a tail that has gone through an obstacle since the last pass back on its own side, `gap` clear of it.
    /// It is let through if what it is `held_from` has gone too, or a chain would be left behind by its root. That
    /// has not gone through if it has only gone round an edge, and is still in sight.
    fn way_back(&self, obstacle: usize, held_from: DVec3, [from, to]: [DVec3; 2], gap: f64) -> DVec3 {
        let shape = self.obstacles[obstacle].shape;
        let placement = &self.placements[obstacle];
        let to = placement.local_point(to);
        let from = self.earlier[obstacle].local_point(from);
        let held_from = placement.local_point(held_from);
        match shape.entry(from, to) {
            Some((point, normal)) if normal.dot(held_from - point) > 0.0 || shape.entry(from, held_from).is_none() => {
                placement.rotation * normal * (gap + normal.dot(point - to))
            }
            _ => DVec3::ZERO,
        }
    }
}

/// Turns two bones against each other about a `hinge`, so that the joint between them bends `excess` radians less.
///
/// Each of their three ends moves along the angle's gradient, the first only if it is a tail too. Moving the last alone
/// would be a follower force, and a chain that is held at its limits would flutter for ever.
fn unbend(
    tails: &mut [DVec3],
    (first, middle, last): (Option<usize>, usize, usize),
    spans: [DVec3; 2],
    hinge: DVec3,
    excess: f64,
) {
    let [upper, lower] = spans.map(|span| hinge.cross(span) / span.length_squared());
    let gradients = [(first, upper), (Some(middle), -upper - lower), (Some(last), lower)];
    let free = gradients.into_iter().filter_map(|(tail, gradient)| Some((tail?, gradient)));
    let multiplier = excess / free.clone().map(|(_, gradient)| gradient.length_squared()).sum::<f64>();
    if multiplier.is_normal() {
        free.for_each(|(tail, gradient)| tails[tail] -= gradient * multiplier);
    }
}

/// One pass from the roots outwards: each bone's limit, then its contacts, which outrank that, and then its length. The
/// edges come last of all, since nothing would bring back a bone that had been drawn across one. Gives the heads.
fn constrain(
    bones: &[Bone],
    targets: &[Target],
    tails: &mut [DVec3],
    cleared: &mut [DVec3],
    around: &Surroundings<'_>,
) -> Vec<DVec3> {
    let Surroundings { obstacles, placements, near, .. } = *around;
    // Each bone's head, and its turn from its animated direction.
    let mut placed: Vec<(DVec3, DQuat)> = Vec::with_capacity(bones.len());
    for (k, (bone, target)) in bones.iter().zip(targets).enumerate() {
        let (mut head, carried) = match bone.parent {
            Some(parent) if bone.is_joined => (tails[parent], placed[parent].1),
            Some(parent) => {
                (placed[parent].0 + placed[parent].1 * (target.head - targets[parent].head), placed[parent].1)
            }
            None => (target.head, DQuat::IDENTITY),
        };
        let (animated, length) = target.span().normalize_and_length();
        let axis = carried * animated;
        let (direction, reached) = (tails[k] - head).normalize_and_length();
        let (sine, cosine) = libm::sincos(bone.limit);
        if direction.dot(axis) < cosine {
            let across = direction.reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
            match bone.parent.filter(|_| bone.is_joined) {
                Some(parent) => {
                    let excess = libm::acos(direction.dot(axis).max(-1.0)) - bone.limit;
                    let root = bones[parent].parent.filter(|_| bones[parent].is_joined);
                    let spans = [tails[parent] - placed[parent].0, tails[k] - head];
                    unbend(tails, (root, parent, k), spans, axis.cross(across), excess);
                    head = tails[parent];
                }
                None => tails[k] = head + (axis * cosine + across * sine) * reached,
            }
        }
        let unpushed = tails[k];
        for &(obstacle, gaps) in &near[k] {
            let placement = &placements[obstacle];
            for (along, gap) in [1.0, 0.5].into_iter().zip(gaps) {
                let point = placement.local_point(head.lerp(tails[k], along));
                if let Some((distance, normal)) = obstacles[obstacle].shape.distance(point, gap.max(0.0)) {
                    tails[k] += placement.rotation * normal * (gap - distance).max(0.0);
                }
            }
        }
        let held_from = bone.parent.map_or(target.head, |parent| cleared[parent]);
        for &(obstacle, _) in near[k].iter().filter(|it| obstacles[it.0].is_swept) {
            let gap = bone.radius.max(LEAST_CLEARANCE * length);
            tails[k] += around.way_back(obstacle, held_from, [cleared[k], tails[k]], gap);
        }
        // A column buckles at its least imperfection, which a chain that hangs plumb lacks.
        let push = tails[k] - unpushed;
        if push.dot(direction) < 0.0 && push.cross(direction).length() < END_ON * push.length() {
            let aside = direction.reject_from(push).try_normalize();
            tails[k] += aside.unwrap_or(push.normalize().any_orthonormal_vector()) * push.length().min(END_ON * length);
        }
        cleared[k] = tails[k];
        let direction = (tails[k] - head).normalize_or(axis);
        let excess = tails[k] - (head + direction * length);
        match bone.parent.filter(|_| bone.is_joined) {
            Some(parent) => {
                tails[parent] += excess * 0.5;
                tails[k] -= excess * 0.5;
            }
            None => tails[k] -= excess,
        }
        placed.push((head, DQuat::from_rotation_arc(axis, direction) * carried));
    }
    for edge in around.edges {
        let bone = &bones[edge.bone];
        edge.resolve(tails, bone.parent.filter(|_| bone.is_joined), placed[edge.bone].0, &placements[edge.obstacle]);
    }
    placed.into_iter().map(|(head, _)| head).collect()
}
