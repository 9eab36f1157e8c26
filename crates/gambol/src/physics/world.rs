//! The one simulation of all that is physical.
//!
//! In a step, bodies are first set going; cloth, grains and jelly then move among them and push back; and last the
//! bodies move, with those pushes. This is staggered coupling: each material keeps the solver that suits it, and
//! they exchange equal and opposite impulses once a tick.

use std::borrow::Cow;
use std::collections::BTreeSet;

use gambol_physics::linkage::MemberId;
use gambol_physics::{Bearings, CreepCorrection, Proxies};
use gambol_scene::{Diagnostic, Pose};
use glam::DVec3;

use super::bindings::ComponentList;
use super::blobs::Blobs;
use super::body::Kind;
use super::cloth::{ClothSimulation, ClothState};
use super::coupling::{Surroundings, pending_pushes};
use super::floating::Floating;
use super::rigid::{RigidSimulation, RigidState};
use super::soft_bodies::{SoftBodies, SoftBodiesState};
use super::{Collide, Member, PhysicsComponent, PhysicsRecipe};
use crate::stage::{
    Access, Channels, Compiler, Moment, Published, Recipe, Role, Shown, Signal, Simulation, SolidKind, Tick, Wanted,
};
use crate::syntax::Origin;

/// A grain or a jelly that is this many times as heavy as a body would sink into it, if the body gave way as it pushed.
const CRUSHING: f64 = 3.0;

pub(super) struct World {
    gravity: DVec3,
    floating: Floating,
    pub(super) rigid: RigidSimulation,
    /// Of each, the island that touches everything comes first, if there is one.
    pub(super) sheets: Vec<ClothSimulation>,
    pub(super) masses: Vec<SoftBodies>,
    /// The nodes of the grains and jelly that cloth is pinned to.
    soft_holders: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct State {
    pub(super) rigid: RigidState,
    pub(super) sheets: Vec<ClothState>,
    masses: Vec<SoftBodiesState>,
    /// One for each of the sheets, and then for each of the masses.
    creeps: Vec<CreepCorrection>,
    /// One for each of the masses.
    bearings: Vec<Bearings>,
    /// Of the masses that touch everything.
    proxies: Proxies,
}

impl Recipe for PhysicsRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        self.settings.check().map_err(|fault| self.origin.locate(fault))?;
        let components = ComponentList::new(self, compiler)?;
        let rigid = RigidSimulation::new(&components, compiler, &self.settings)?;
        let floating = Floating::new(compiler, &rigid.bindings)?;
        compiler.has_scenery = rigid.bindings.list.iter().any(|binding| binding.kind == Kind::Solid);
        let sheets = components.islands(|it| matches!(it, PhysicsComponent::Cloth(_)));
        let sheets = sheets.iter().map(|members| ClothSimulation::new(&components, compiler, &rigid, members));
        let sheets = sheets.collect::<Result<Vec<_>, _>>()?;
        let masses = components.islands(|it| matches!(it, PhysicsComponent::Grain(_) | PhysicsComponent::Jelly(_)));
        let masses = masses.iter().map(|members| SoftBodies::new(&components, compiler, &self.settings, members));
        let masses = masses.collect::<Result<Vec<_>, _>>()?;
        self.warn(compiler, &components, &rigid, floating.waters.first().map(|water| water.node));
        if let Some(blobs) = Blobs::new(&components, compiler, &rigid.bindings)? {
            compiler.operator(Access::new(Role::Modifier, "blobs"), blobs);
        }
        rigid.bindings.proxies.iter().for_each(|&node| compiler.hide(node));
        let written: Vec<usize> = rigid.writes().chain(masses.iter().flat_map(SoftBodies::nodes)).collect();
        if !written.is_empty() || !sheets.is_empty() {
            let read =
                rigid.reads().chain(sheets.iter().flat_map(ClothSimulation::reads)).chain(written.iter().copied());
            let read = read.chain(floating.waters.iter().map(|water| water.node));
            let everywhere = 0..compiler.hierarchy.len();
            let mut access = Access::new(Role::Physics, "physics").reads(read).writes(written, Channels::TRANSFORM);
            access = access.reads_solids(SolidKind::Kinematic, everywhere.clone());
            if !sheets.is_empty() || !masses.is_empty() {
                access = access.reads_solids(SolidKind::Link, everywhere.clone());
            }
            if masses.iter().any(|bodies| bodies.collide == Collide::Everything) {
                access = access.reads_solids(SolidKind::JointedLink, everywhere);
            }
            let pinned_to: BTreeSet<usize> = sheets.iter().flat_map(ClothSimulation::holders).collect();
            let holds = |&node: &usize| pinned_to.range(compiler.hierarchy.subtree(node)).next().is_some();
            let soft_holders = masses.iter().flat_map(SoftBodies::nodes).filter(holds).collect();
            let gravity = self.settings.gravity;
            compiler.simulation(access, World { gravity, floating, rigid, sheets, masses, soft_holders });
        }
        Ok(())
    }

    fn review(&self, compiler: &mut Compiler<'_>) {
        self.warn_of_idle_lines(compiler);
    }
}

impl World {
    /// A pose in which the grains and jelly that hold cloth are where they were simulated to, at the tick before.
    fn with_soft_holders<'a>(&self, states: &[SoftBodiesState], now: &Moment<'_>, pose: &'a Pose) -> Cow<'a, Pose> {
        if self.soft_holders.is_empty() {
            return Cow::Borrowed(pose);
        }
        let mut pose = pose.clone();
        self.masses.iter().zip(states).for_each(|(masses, state)| masses.apply(state, now, &mut pose));
        self.soft_holders.iter().for_each(|&node| now.hierarchy.update_range(&mut pose, now.hierarchy.subtree(node)));
        Cow::Owned(pose)
    }

    /// For a link or a body that has parted from the grains or jelly on it. It stands at the line of the heaviest of those.
    fn stray_warning(&self, member: MemberId) -> Option<Diagnostic> {
        let name = match member {
            MemberId::Body(body) => format!("\"{}\"", self.rigid.bindings.list.get(body)?.name),
            MemberId::Link(_) => "a figure's link".to_owned(),
        };
        let cause =
            format!("{name} is too light for the grains or jelly on it, which hover over it or sink in by over 2 cm");
        let warning = Diagnostic::warning(cause).with_help("make it a tenth as heavy as its load, or more");
        Some(self.masses.first()?.heaviest_origin()?.locate(warning))
    }
}

impl Simulation for World {
    type State = State;

    fn start(&self, _now: &Moment<'_>, pose: &Pose) -> Result<State, Diagnostic> {
        let sheets = self.sheets.iter().map(|it| it.start(pose)).collect();
        let masses = self.masses.iter().map(|it| it.start(pose)).collect();
        let creeps = vec![CreepCorrection::default(); self.sheets.len() + self.masses.len()];
        Ok(State {
            rigid: self.rigid.start(pose)?,
            sheets,
            masses,
            creeps,
            bearings: vec![Bearings::default(); self.masses.len()],
            proxies: Proxies::default(),
        })
    }

    fn step(&self, state: &mut State, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let arrivals = self.rigid.prepare(&mut state.rigid, tick, pose)?;
        let world = &mut state.rigid.world;
        self.floating.load(world, tick, pose, self.gravity);
        let mut late_kicks = Vec::new();
        let held = self.with_soft_holders(&state.masses, &tick.now, pose);
        let (sheet_creeps, mass_creeps) = state.creeps.split_at_mut(self.sheets.len());
        for ((sheets, own), creep) in self.sheets.iter().zip(&mut state.sheets).zip(sheet_creeps) {
            let is_met = |bodies: &SoftBodies| [bodies.collide, sheets.collide] == [Collide::Everything; 2];
            let mut soft = self.masses.first().filter(|bodies| is_met(bodies)).zip(state.masses.first_mut());
            let soft_solids = soft.as_ref().map(|(bodies, state)| bodies.solids(state)).unwrap_or_default();
            let world_of = |(node, carrier)| self.rigid.carried(world, &held, node, carrier);
            let wearers = sheets.wearers(own, tick.seconds, world_of);
            let mut around = Surroundings::new(world, tick, sheets.collide, wearers, soft_solids, None);
            around.weigh(world, self.gravity);
            creep.apply(&mut around.scenery);
            sheets.step(own, &tick.now, self.gravity, &mut around.scenery, world, world_of)?;
            around.record(world, creep);
            late_kicks.extend(around.react(world, tick, &Bearings::default(), |body, impulse, angular| {
                if let Some((bodies, state)) = &mut soft {
                    bodies.kick(state, body, impulse, angular);
                }
            }));
        }
        let memories = mass_creeps.iter_mut().zip(&mut state.bearings);
        let proxies = &mut state.proxies;
        let pending = pending_pushes(tick);
        for ((bodies, state), (creep, bearings)) in self.masses.iter().zip(&mut state.masses).zip(memories) {
            if bodies.collide == Collide::Everything {
                bodies.float(state, &self.floating.waters, tick, pose, self.gravity);
            }
            let firm_below = bodies.heaviest() / CRUSHING;
            let mut around = Surroundings::new(world, tick, bodies.collide, Vec::new(), Vec::new(), Some(firm_below));
            if bodies.collide == Collide::Everything {
                proxies.apply(&mut around.scenery, &pending);
            }
            around.hold(world, tick, bearings);
            creep.apply(&mut around.scenery);
            bodies.step(state, tick.now.time, self.gravity, &mut around.scenery)?;
            around.record(world, creep);
            if bodies.collide == Collide::Everything {
                proxies.record(&around.scenery, &pending);
            }
            bearings.record(&around.scenery, self.gravity, bodies.total_mass());
            around.react(world, tick, bearings, |_, _, _| {});
        }
        self.rigid.step(&mut state.rigid, &arrivals, tick)?;
        for (body, impulse, angular) in late_kicks {
            state.rigid.world.kick(body, impulse, angular);
        }
        Ok(())
    }

    fn bytes(&self, state: &State) -> usize {
        let vertices: usize = state.sheets.iter().map(|it| it.cloth.positions.len()).sum();
        let masses: usize = state.masses.iter().map(|it| it.masses.positions.len()).sum();
        // Rough bytes for each rigid body with its contacts, each vertex of cloth, and each point mass with its pairs.
        6000 * state.rigid.world.len() + 72 * vertices + 1000 * masses
    }

    fn messages(&self, state: &State) -> Vec<Diagnostic> {
        let cuts = self.masses.iter().zip(&state.masses).flat_map(|(masses, state)| masses.messages(state));
        let stray = state.proxies.strays().next().and_then(|member| self.stray_warning(member));
        cuts.chain(stray).chain(self.rigid.messages(&state.rigid)).collect()
    }

    fn publish(&self, state: &State, wanted: &Wanted, signals: &[Signal], solids: &mut Vec<Published>) {
        if wanted.any(SolidKind::Body, 0..usize::MAX) {
            self.rigid.publish(&state.rigid, signals, solids);
        }
        self.sheets.iter().zip(&state.sheets).for_each(|(sheets, state)| sheets.publish(state, wanted, solids));
        self.masses.iter().zip(&state.masses).for_each(|(masses, state)| masses.publish(state, wanted, solids));
    }

    fn apply(&self, state: &State, now: &Moment<'_>, pose: &mut Pose) {
        self.rigid.apply(&state.rigid, now, pose);
        self.masses.iter().zip(&state.masses).for_each(|(masses, state)| masses.apply(state, now, pose));
    }

    fn show(&self, state: &State, now: &Moment<'_>, pose: &Pose, shown: &mut Shown) {
        self.sheets.iter().zip(&state.sheets).for_each(|(sheets, state)| sheets.show(state, now, pose, shown));
        self.masses.iter().zip(&state.masses).for_each(|(masses, state)| masses.show(state, now, pose, shown));
    }
}

/// Points on their straight way from the tick before to this one.
pub(super) fn between(before: &[DVec3], after: &[DVec3], now: &Moment<'_>) -> Vec<DVec3> {
    before.iter().zip(after).map(|(before, &after)| before.lerp(after, now.blend.into())).collect()
}

pub(super) fn diverged(origin: &Origin, name: &str, time: f64, help: String) -> Diagnostic {
    origin.error(format!("the simulation of \"{name}\" diverged at {time:.3} s")).with_help(help)
}

pub(crate) fn gravity(compiler: &Compiler<'_>) -> DVec3 {
    compiler
        .scene
        .script
        .recipes::<PhysicsRecipe>()
        .next()
        .map_or(super::Settings::default().gravity, |setup| setup.settings.gravity)
}

/// The components that touch everything, with their nodes.
fn shared_components<'a>(compiler: &Compiler<'a>) -> impl Iterator<Item = (usize, &'a PhysicsComponent)> + use<'a> {
    let hierarchy = compiler.hierarchy;
    let members = compiler.scene.script.recipes::<PhysicsRecipe>().flat_map(|recipe| &recipe.members);
    let shared = members.filter(|member| member.component.collide() == Collide::Everything);
    shared.filter_map(|Member { node, component, .. }| Some((hierarchy.index_of(*node)?, component)))
}

/// The nodes of the cloth, jelly and grains that touch everything.
pub(crate) fn soft_nodes(compiler: &Compiler<'_>) -> Vec<usize> {
    use PhysicsComponent::{Cloth, Grain, Jelly};
    shared_components(compiler).filter(|it| matches!(it.1, Cloth(_) | Jelly(_) | Grain(_))).map(|it| it.0).collect()
}

/// Whether there is a body, cloth, jelly or a grain that other things could push.
pub(crate) fn has_movable_things(compiler: &Compiler<'_>) -> bool {
    let falls = |(_, component): (usize, &PhysicsComponent)| matches!(component, PhysicsComponent::Body(body) if body.can_fall());
    shared_components(compiler).any(falls) || !soft_nodes(compiler).is_empty()
}

/// Whether a node rides on a body, a grain or a jelly that a pull could move.
pub(crate) fn is_movable(compiler: &Compiler<'_>, node: usize) -> bool {
    use PhysicsComponent::{Body, Grain, Jelly};
    let gives_way = |component: &PhysicsComponent| match component {
        Body(body) => body.can_fall(),
        other => matches!(other, Grain(_) | Jelly(_)),
    };
    shared_components(compiler).any(|(top, it)| gives_way(it) && compiler.hierarchy.subtree(top).contains(&node))
}
