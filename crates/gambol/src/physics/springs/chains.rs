//! Plays the spring bones that a scene asks for, with the solver of `gambol_physics::strands`.

use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use gambol_physics::strands::{Bone, Obstacle, Strands, Target};
use gambol_scene::{Diagnostic, Hierarchy, Pose, Trs};
use glam::{Affine3A, DVec3, Quat};

use super::fitting::{FittedBone, fit};
use super::{CutDetector, SpringBones, skeleton_size, turn_towards};
use crate::physics::hulls::{body_hulls, skeleton_top};
use crate::physics::{Scenery, gravity, soft_nodes};
use crate::stage::{Access, Channels, Compiler, Moment, Recipe, Role, Simulation, Tick};

/// A bone's frequency is the tip's over its share of the way along, so that a chain bends as a cantilever does and the
/// tip follows through. No bone is more than this many times as quick as the tip.
const STIFFEST: f64 = 8.0;

struct Chains {
    fitted: Vec<FittedBone>,
    bones: Vec<Bone>,
    gravity: DVec3,
    /// Gravity at rest, in each bone's own axes. The springs hold that much up, so a chain rests as it was modelled.
    preloads: Vec<DVec3>,
    /// The character's body.
    hulls: Vec<(usize, Shape)>,
    scenery: Scenery,
    /// Of the skeleton.
    size: f32,
}

#[derive(Clone)]
struct ChainState {
    strands: Strands,
    /// Each bone's turn from its animation, at the tick before and at this one.
    turns: [Vec<Quat>; 2],
    /// At this tick: the animated tails, the places of the hulls, and the scenery.
    tails: Vec<DVec3>,
    hulls: Vec<Placement>,
    solids: Vec<Solid>,
    detector: CutDetector,
}

impl Recipe for SpringBones {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        self.check()?;
        let hierarchy = compiler.hierarchy;
        let mut roots = self.roots.iter().map(|root| root.index(compiler)).collect::<Result<Vec<_>, _>>()?;
        roots.sort_unstable();
        roots.dedup_by(|later, earlier| hierarchy.subtree(*earlier).contains(later));
        if roots.is_empty() {
            return Err(Diagnostic::error("spring bones need the first joint of at least one chain"));
        }
        if self.radius.is_some() && !self.collide {
            let origin = compiler.origin.clone();
            compiler.warn(&origin, "radius matters only to spring bones that collide", "leave out one of the two");
        }
        // Each character has a body of its own to meet, and cuts of its own.
        let top_of =
            |root: usize| hierarchy.parent(root).map(|parent| skeleton_top(compiler, parent).unwrap_or(parent));
        let tops: Vec<(Option<usize>, usize)> = roots.iter().map(|&root| (top_of(root), root)).collect();
        for group in tops.chunk_by(|a, b| a.0 == b.0) {
            let roots: Vec<usize> = group.iter().map(|entry| entry.1).collect();
            let chains = Chains::new(self, compiler, group[0].0, &roots)?;
            let nodes = || chains.fitted.iter().map(|bone| bone.node);
            let access = Access::new(Role::Secondary, "spring-bones").writes(nodes(), Channels::ROTATION);
            let access = access.reads(nodes().chain(chains.hulls.iter().map(|hull| hull.0)));
            compiler.simulation(chains.scenery.declare(access), chains);
        }
        Ok(())
    }
}

impl Chains {
    fn new(
        spec: &SpringBones,
        compiler: &Compiler<'_>,
        top: Option<usize>,
        roots: &[usize],
    ) -> Result<Self, Diagnostic> {
        let Compiler { hierarchy, graph, rest, .. } = compiler;
        let fitted = fit(compiler, roots)?;
        let all_roots = compiler.scene.script.recipes::<SpringBones>().flat_map(|springs| &springs.roots);
        let soft: Vec<usize> =
            all_roots.filter_map(|root| root.index(compiler).ok()).chain(soft_nodes(compiler)).collect();
        let swings = |node: usize| {
            graph[hierarchy.ids()[node]].spring.is_some()
                || soft.iter().any(|&root| hierarchy.subtree(root).contains(&node))
        };
        let hulls = top.filter(|_| spec.collide).map(|top| body_hulls(compiler, top, swings)).unwrap_or_default();
        let is_own = |node: usize| swings(node) || top.is_some_and(|top| hierarchy.subtree(top).contains(&node));
        let scenery = if spec.collide { Scenery::new(compiler, |node, _| !is_own(node))? } else { Scenery::default() };
        let bone = |own: &FittedBone| {
            let radius = spec.radius.unwrap_or(own.radius.into());
            let world = rest.worlds[own.node];
            let clearance = |(obstacle, (node, hull)): (usize, &(usize, Shape))| {
                let frame = Placement::of(&rest.worlds[*node]);
                let gaps = [1.0, 0.5].map(|along| {
                    let point = frame.local_point(world.transform_point3(own.tail * along).as_dvec3());
                    hull.distance(point, radius).map_or(radius, |found| found.0)
                });
                (gaps != [radius; 2]).then_some((obstacle, gaps))
            };
            Bone {
                parent: own.parent.map(|parent| parent.0),
                is_joined: own.parent.is_some_and(|parent| parent.1),
                frequency: std::f64::consts::TAU * spec.frequency * f64::from(own.along).recip().min(STIFFEST),
                damping_ratio: spec.damping,
                drag: spec.drag,
                limit: spec.limit.to_radians(),
                radius,
                clearances: hulls.iter().enumerate().filter_map(clearance).collect(),
            }
        };
        let gravity = gravity(compiler) * spec.gravity;
        let preload = |bone: &FittedBone| Placement::of(&rest.worlds[bone.node]).rotation.conjugate() * gravity;
        Ok(Self {
            bones: fitted.iter().map(bone).collect(),
            preloads: fitted.iter().map(preload).collect(),
            size: skeleton_size(graph, hierarchy, rest, roots[0])
                .max(rest.worlds[fitted[0].node].transform_vector3(fitted[0].tail).length()),
            fitted,
            gravity,
            hulls,
            scenery,
        })
    }

    fn targets(&self, pose: &Pose) -> Vec<Target> {
        let target = |(bone, &preload): (&FittedBone, &DVec3)| {
            let world = &pose.worlds[bone.node];
            Target {
                head: world.translation.as_dvec3(),
                tail: world.transform_point3(bone.tail).as_dvec3(),
                load: self.gravity - Placement::of(world).rotation * preload,
            }
        };
        self.fitted.iter().zip(&self.preloads).map(target).collect()
    }

    fn hull_places(&self, pose: &Pose) -> Vec<Placement> {
        self.hulls.iter().map(|hull| Placement::of(&pose.worlds[hull.0])).collect()
    }

    /// The hulls, between two sets of places, and then some solids as they move for `seconds`.
    fn obstacles<'a>(&'a self, [from, to]: [&[Placement]; 2], solids: &'a [Solid], seconds: f64) -> Vec<Obstacle<'a>> {
        let hulls = self.hulls.iter().zip(from.iter().zip(to)).map(|((_, shape), (&from, &to))| Obstacle {
            shape,
            path: [from, to],
            is_swept: false,
        });
        let moving = |solid: &'a Solid| Obstacle {
            shape: &solid.shape,
            path: [solid.placement, solid.placement.advanced(solid.twist, seconds)],
            is_swept: true,
        };
        hulls.chain(solids.iter().map(moving)).collect()
    }

    /// The turns that point each bone at its simulated tail.
    fn turns(&self, strands: &Strands, hierarchy: &Hierarchy, pose: &Pose) -> Vec<Quat> {
        // For each bone, the motion that takes it from its animated place to its simulated one.
        let mut motions: Vec<Affine3A> = Vec::with_capacity(self.fitted.len());
        let turn = |(bone, tail): (&FittedBone, &DVec3)| {
            let carried = bone.parent.map_or(Affine3A::IDENTITY, |(parent, _)| motions[parent]);
            let world_from_parent = hierarchy.parent(bone.node).map_or(carried, |parent| carried * pose.worlds[parent]);
            let local = pose.locals[bone.node].trs();
            let turn = turn_towards(&world_from_parent, &local, bone.tail, tail.as_vec3());
            let turned = Trs { rotation: turn * local.rotation, ..local };
            motions.push(world_from_parent * turned.matrix() * pose.worlds[bone.node].inverse());
            turn
        };
        self.fitted.iter().zip(&strands.tails).map(turn).collect()
    }
}

impl Simulation for Chains {
    type State = ChainState;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<ChainState, Diagnostic> {
        let targets = self.targets(pose);
        let tails = targets.iter().map(|target| target.tail).collect();
        let detector = CutDetector::new(targets[0].head.as_vec3());
        let hulls = self.hull_places(pose);
        let solids = self.scenery.placed(pose);
        let strands = Strands::new(&self.bones, targets, &self.obstacles([&hulls; 2], &solids, 0.0));
        let turns = self.turns(&strands, now.hierarchy, pose);
        Ok(ChainState { strands, turns: [turns.clone(), turns], tails, hulls, solids, detector })
    }

    fn step(&self, state: &mut ChainState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let targets = self.targets(pose);
        let hulls = self.hull_places(pose);
        if let Some(stride) = state.detector.cut(targets[0].head.as_vec3(), self.size) {
            let stride = stride.as_dvec3();
            for (bone, (target, before)) in targets.iter().zip(&state.tails).enumerate() {
                state.strands.shift(bone, target.tail - stride - before);
            }
            state.hulls = hulls.iter().map(|&place| Placement { position: place.position - stride, ..place }).collect();
        }
        state.tails = targets.iter().map(|target| target.tail).collect();
        let solids = self.scenery.during(&mut state.solids, tick, pose);
        let obstacles = self.obstacles([&state.hulls, &hulls], &solids, tick.seconds);
        state.strands.step(&self.bones, targets, &obstacles, tick.seconds);
        state.hulls = hulls;
        state.turns.swap(0, 1);
        state.turns[1] = self.turns(&state.strands, tick.now.hierarchy, pose);
        Ok(())
    }

    fn bytes(&self, state: &ChainState) -> usize {
        200 * self.bones.len() + size_of_val(&state.hulls[..]) + size_of_val(&state.solids[..])
    }

    fn apply(&self, state: &ChainState, now: &Moment<'_>, pose: &mut Pose) {
        let [before, after] = &state.turns;
        for (bone, (before, &after)) in self.fitted.iter().zip(before.iter().zip(after)) {
            let rotation = &mut pose.locals[bone.node].trs_mut().rotation;
            *rotation = (before.slerp(after, now.blend) * *rotation).normalize();
        }
    }
}
