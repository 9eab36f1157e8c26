//! Plays the spring bones that a VRM file declares, by the algorithm of its specification: Verlet integration of each
//! bone's tail, from the roots outwards, with its length restored by following the leader.
//!
//! Avatars are tuned in players that step 60 times a second, and the specification's numbers are for one step. They
//! are converted, so that other rates look the same.

use std::collections::BTreeSet;

use gambol_scene::{Diagnostic, Graph, Hierarchy, Pose, Spring, Trs};
use glam::{Affine3A, Quat, Vec3};

use super::floor::{Floor, floors};
use super::{CutDetector, skeleton_size, turn_towards};
use crate::stage::{Access, Channels, Compiler, Moment, Recipe, Role, Simulation, Tick};

/// Steps in the first pose, so that hair starts hanging.
const SETTLING: usize = 60;

#[derive(Clone, Debug)]
pub(super) struct DeclaredSpringsRecipe;

impl Recipe for DeclaredSpringsRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        // What a scene says of a joint outranks what its file does.
        let taken = compiler.turned_by(Role::Modifier).chain(compiler.turned_by(Role::Secondary)).collect();
        let springs = DeclaredSprings::new(compiler.graph, compiler.hierarchy, compiler.rest, &taken);
        if !springs.bones.is_empty() {
            let carriers =
                springs.bones.iter().flat_map(|bone| bone.colliders.iter().map(|it| it.node).chain(bone.center));
            let access =
                Access::new(Role::Secondary, "an avatar's spring bones").writes(springs.nodes(), Channels::ROTATION);
            let access = access.reads(springs.nodes().chain(carriers).collect::<BTreeSet<_>>());
            compiler.simulation(access, springs);
        }
        Ok(())
    }
}

struct Capsule {
    node: usize,
    ends: [Vec3; 2],
    radius: f32,
}

struct DeclaredBone {
    node: usize,
    /// The nearest bone above it.
    parent: Option<usize>,
    /// The top node of its chain.
    root: usize,
    rest: Quat,
    spring: Spring,
    center: Option<usize>,
    colliders: Vec<Capsule>,
    floor: Option<Floor>,
    /// Of its skeleton.
    size: f32,
}

pub(crate) struct DeclaredSprings {
    /// Parents first.
    bones: Vec<DeclaredBone>,
}

#[derive(Clone)]
pub(crate) struct DeclaredState(Vec<BoneState>);

#[derive(Clone, Copy)]
struct BoneState {
    /// At the step before and at this one, in the space of its centre.
    tails: [Vec3; 2],
    /// From its rest, at the tick before and at this one.
    turns: [Quat; 2],
    detector: CutDetector,
}

impl DeclaredBone {
    fn world_from_center(&self, pose: &Pose) -> Affine3A {
        self.center.map_or(Affine3A::IDENTITY, |center| pose.worlds[center])
    }

    fn anchor(&self, pose: &Pose) -> Vec3 {
        self.world_from_center(pose).inverse().transform_point3(pose.worlds[self.root].translation.into())
    }
}

/// The factor by which a transform changes lengths.
fn scale_of(world: &Affine3A) -> f32 {
    libm::cbrtf(world.matrix3.determinant().abs())
}

impl DeclaredSprings {
    /// Steps a second at which a file's numbers are exact.
    pub(crate) const RATE: f64 = 60.0;

    /// The springs of a graph, but for those on the nodes that are `taken`.
    pub(crate) fn new(graph: &Graph, hierarchy: &Hierarchy, rest: &Pose, taken: &BTreeSet<usize>) -> Self {
        let mut bones: Vec<DeclaredBone> = Vec::new();
        let mut floors = floors(graph);
        for (node, &id) in hierarchy.ids().iter().enumerate().filter(|(node, _)| !taken.contains(node)) {
            let Some(spring) = graph[id].spring.as_deref().filter(|spring| spring.tail.length().is_normal()) else {
                continue;
            };
            let mut upwards = std::iter::successors(hierarchy.parent(node), |&node| hierarchy.parent(node));
            let parent = upwards.find_map(|above| bones.binary_search_by_key(&above, |bone| bone.node).ok());
            let capsule = |it: &gambol_scene::SpringCollider| {
                Some(Capsule { node: hierarchy.index_of(it.node)?, ends: it.ends, radius: it.radius })
            };
            bones.push(DeclaredBone {
                node,
                parent,
                root: parent.map_or(node, |parent| bones[parent].root),
                rest: rest.locals[node].trs().rotation,
                center: spring.center.and_then(|center| hierarchy.index_of(center)),
                colliders: spring.colliders.iter().filter_map(capsule).collect(),
                floor: floors[node].take(),
                spring: spring.clone(),
                size: parent.map_or_else(|| skeleton_size(graph, hierarchy, rest, node), |parent| bones[parent].size),
            });
        }
        Self { bones }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        self.bones.iter().map(|bone| bone.node)
    }

    /// At rest in a pose.
    pub(crate) fn settled(&self, hierarchy: &Hierarchy, pose: &Pose) -> DeclaredState {
        let start = |bone: &DeclaredBone| {
            let tail =
                (bone.world_from_center(pose).inverse() * pose.worlds[bone.node]).transform_point3(bone.spring.tail);
            BoneState { tails: [tail; 2], turns: [Quat::IDENTITY; 2], detector: CutDetector::new(bone.anchor(pose)) }
        };
        let mut state = DeclaredState(self.bones.iter().map(start).collect());
        (0..SETTLING).for_each(|_| self.advance(&mut state, hierarchy, pose, Self::RATE.recip()));
        state
    }

    /// Goes on by some seconds, to a pose.
    pub(crate) fn advance(&self, state: &mut DeclaredState, hierarchy: &Hierarchy, pose: &Pose, seconds: f64) {
        for (bone, own) in self.bones.iter().zip(&mut state.0) {
            own.turns[0] = own.turns[1];
            if let Some(stride) = own.detector.cut(bone.anchor(pose), bone.size) {
                let jump = own.detector.stride - stride;
                own.tails = own.tails.map(|tail| tail + jump);
            }
        }
        let steps = (seconds * Self::RATE - 1e-6).ceil().max(1.0);
        (0..steps as usize).for_each(|_| self.substep(state, hierarchy, pose, (seconds / steps) as f32));
    }

    fn substep(&self, state: &mut DeclaredState, hierarchy: &Hierarchy, pose: &Pose, seconds: f32) {
        let share = seconds * Self::RATE as f32;
        // For each bone, the motion that takes it from its animated place to its simulated one.
        let mut motions: Vec<Affine3A> = Vec::with_capacity(self.bones.len());
        for (bone, own) in self.bones.iter().zip(&mut state.0) {
            let Spring { tail, stiffness, drag, gravity, radius, .. } = bone.spring;
            let carried = bone.parent.map_or(Affine3A::IDENTITY, |parent| motions[parent]);
            let world_from_parent = hierarchy.parent(bone.node).map_or(carried, |parent| carried * pose.worlds[parent]);
            let local = Trs { rotation: bone.rest, ..pose.locals[bone.node].trs() };
            let world = world_from_parent * local.matrix();
            let head = Vec3::from(world.translation);
            let (axis, length) = world.transform_vector3(tail).normalize_and_length();
            let scale = scale_of(&world);
            let world_from_center = bone.world_from_center(pose);
            let [before, now] = own.tails;
            let coasting = now + (now - before) * libm::powf((1.0 - drag).clamp(0.0, 1.0), share);
            let pull = (axis * stiffness + gravity) * (scale * seconds * share);
            let on_bone = |point: Vec3| head + (point - head).normalize_or(axis) * length;
            let mut next = on_bone(world_from_center.transform_point3(coasting) + pull);
            for collider in &bone.colliders {
                let world = &pose.worlds[collider.node];
                let [from, to] = collider.ends.map(|end| world.transform_point3(end));
                let along = (next - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE);
                let (outwards, distance) = (next - from.lerp(to, along.clamp(0.0, 1.0))).normalize_and_length();
                let depth = collider.radius * scale_of(world) + radius * scale - distance;
                if depth > 0.0 {
                    next = on_bone(next + outwards * depth);
                }
            }
            own.turns[1] = turn_towards(&world_from_parent, &local, tail, next);
            let turned = |turn: Quat| world_from_parent * Trs { rotation: turn * bone.rest, ..local }.matrix();
            let lift = bone.floor.as_ref().and_then(|floor| floor.lift(pose, &turned(own.turns[1])));
            if let Some(lift) = lift {
                // The skin may lie beside the bone, as an ear does, so the lift can twist it too.
                let parent = Trs::nearest(&world_from_parent).rotation;
                own.turns[1] = (parent.conjugate() * lift * parent * own.turns[1]).normalize();
                next = head + lift * (next - head);
            }
            let kept = world_from_center.inverse().transform_point3(next);
            // A bone that is scaled to nothing has no place, and waits.
            let kept = if kept.is_finite() { kept } else { now };
            // The floor takes all its speed, or the lift would throw it into the air.
            own.tails = [if lift.is_some() { kept } else { now }, kept];
            motions.push(turned(own.turns[1]) * pose.worlds[bone.node].inverse());
        }
    }

    /// Each bone's rotation, `blend` of the way from the tick before.
    pub(crate) fn rotations<'a>(&'a self, state: &'a DeclaredState, blend: f32) -> impl Iterator<Item = Quat> + 'a {
        let rotation = move |(bone, own): (&DeclaredBone, &BoneState)| {
            (own.turns[0].slerp(own.turns[1], blend) * bone.rest).normalize()
        };
        self.bones.iter().zip(&state.0).map(rotation)
    }
}

impl Simulation for DeclaredSprings {
    type State = DeclaredState;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<DeclaredState, Diagnostic> {
        Ok(self.settled(now.hierarchy, pose))
    }

    fn step(&self, state: &mut DeclaredState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        self.advance(state, tick.now.hierarchy, pose, tick.seconds);
        Ok(())
    }

    fn bytes(&self, state: &DeclaredState) -> usize {
        size_of_val(&state.0[..])
    }

    fn apply(&self, state: &DeclaredState, now: &Moment<'_>, pose: &mut Pose) {
        for (node, rotation) in self.nodes().zip(self.rotations(state, now.blend)) {
            pose.locals[node].trs_mut().rotation = rotation;
        }
    }
}
