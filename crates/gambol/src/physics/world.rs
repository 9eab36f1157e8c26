//! The one simulation of all that is physical.
//!
//! In a step, bodies are first set going; cloth, grains and jelly then move among them and push back; and last the
//! bodies move, with those pushes. This is staggered coupling: each material keeps the solver that suits it, and
//! they exchange equal and opposite impulses once a tick.

use gambol_physics::Placement;
use gambol_physics::solid::Solid;
use gambol_scene::{Diagnostic, Pose};
use glam::{DMat3, DVec3};

use super::bindings::{BodyBindings, ComponentList};
use super::blobs::Blobs;
use super::body::Kind;
use super::cloth::{ClothSimulation, ClothState};
use super::coupling::Surroundings;
use super::floating::Floating;
use super::rigid::{RigidSimulation, RigidState};
use super::soft_bodies::{SoftBodies, SoftBodiesState};
use super::{Member, Mode, PhysicsComponent, PhysicsRecipe};
use crate::deformers::LiveMesh;
use crate::stage::{
    Access, Channels, Compiler, Moment, Published, Recipe, Role, Shown, Signal, Simulation, SolidKind, Tick, Wanted,
};
use crate::syntax::Origin;

pub(super) struct World {
    gravity: DVec3,
    floating: Floating,
    pub(super) rigid: RigidSimulation,
    pub(super) sheets: Option<ClothSimulation>,
    pub(super) masses: Option<SoftBodies>,
}

#[derive(Clone)]
pub(super) struct State {
    pub(super) rigid: RigidState,
    pub(super) sheets: Option<ClothState>,
    masses: Option<SoftBodiesState>,
}

impl Recipe for PhysicsRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        self.settings.check().map_err(|fault| self.origin.locate(fault))?;
        let components = ComponentList::new(self, compiler)?;
        let rigid = RigidSimulation::new(&components, compiler, &self.settings)?;
        let floating = Floating::new(compiler, &rigid.bindings)?;
        match floating.waters.first() {
            None => self.warn_of_a_bottomless_fall(compiler),
            Some(water) => self.warn_of_what_cannot_float(compiler, water.node),
        }
        compiler.has_scenery = rigid.bindings.list.iter().any(|binding| binding.kind == Kind::Solid);
        let sheets = ClothSimulation::new(&components, compiler, &rigid)?;
        let masses = SoftBodies::new(&components, compiler, &self.settings)?;
        if let Some(blobs) = Blobs::new(&components, compiler, &rigid.bindings)? {
            compiler.operator(Access::new(Role::Modifier, "blobs"), blobs);
        }
        rigid.bindings.proxies.iter().for_each(|&node| compiler.hide(node));
        let written: Vec<usize> = rigid.writes().chain(masses.iter().flat_map(SoftBodies::nodes)).collect();
        if !written.is_empty() || sheets.is_some() {
            let read =
                rigid.reads().chain(sheets.iter().flat_map(ClothSimulation::reads)).chain(written.iter().copied());
            let read = read.chain(floating.waters.iter().map(|water| water.node));
            let everywhere = 0..compiler.hierarchy.len();
            let mut access = Access::new(Role::Physics, "physics").reads(read).writes(written, Channels::TRANSFORM);
            access = access.reads_solids(SolidKind::SolidMember, everywhere.clone());
            if sheets.is_some() || masses.is_some() {
                access = access.reads_solids(SolidKind::Link, everywhere);
            }
            compiler.simulation(access, World { gravity: self.settings.gravity, floating, rigid, sheets, masses });
        }
        Ok(())
    }
}

impl PhysicsRecipe {
    fn warn_of_what_cannot_float(&self, compiler: &mut Compiler<'_>, water: usize) {
        let is_loose =
            |member: &&Member| matches!(&member.component, PhysicsComponent::Cloth(cloth) if cloth.pins.is_empty());
        if let Some(member) = self.members.iter().find(is_loose) {
            let cause = format!("cloth does not float, and will fall through \"{}\"", compiler.path(water));
            let warning = Diagnostic::warning(cause).with_help("pin it, or give the waves collide=#false");
            compiler.messages.push(member.origin.locate(warning));
        }
    }

    /// A floor that is drawn is easily taken for one that holds.
    fn warn_of_a_bottomless_fall(&self, compiler: &mut Compiler<'_>) {
        let falls = |member: &Member| match &member.component {
            PhysicsComponent::Body(body) => {
                matches!(body.kind, Kind::Free | Kind::Ragdoll) && body.mode == Mode::Dynamic
            }
            PhysicsComponent::Cloth(cloth) => cloth.pins.is_empty(),
            PhysicsComponent::Jelly(_) | PhysicsComponent::Grain(_) => true,
            PhysicsComponent::Blob(_) | PhysicsComponent::Joint(_) => false,
        };
        let is_unheld = self.settings.gravity != DVec3::ZERO && self.members.iter().all(falls);
        if let Some(first) = self.members.first().filter(|_| is_unheld) {
            let warning = Diagnostic::warning("this falls for ever, since nothing is solid");
            compiler.messages.push(first.origin.locate(warning.with_help("give the floor a block of { solid; }")));
        }
    }
}

impl Simulation for World {
    type State = State;

    fn start(&self, _now: &Moment<'_>, pose: &Pose) -> Result<State, Diagnostic> {
        let sheets = self.sheets.as_ref().map(|it| it.start(pose));
        let masses = self.masses.as_ref().map(|it| it.start(pose));
        Ok(State { rigid: self.rigid.start(pose)?, sheets, masses })
    }

    fn step(&self, state: &mut State, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let arrivals = self.rigid.prepare(&mut state.rigid, tick, pose)?;
        let world = &mut state.rigid.world;
        self.floating.load(world, tick, pose, self.gravity);
        let mut soft = self.masses.as_ref().zip(state.masses.as_mut());
        if let (Some(sheets), Some(state)) = (&self.sheets, &mut state.sheets) {
            let soft_solids = soft.as_ref().map(|(bodies, state)| bodies.solids(state)).unwrap_or_default();
            let mut around = Surroundings::new(world, tick, soft_solids);
            sheets.step(state, &tick.now, self.gravity, &mut around.scenery, |(node, carrier)| {
                self.rigid.carried(world, pose, node, carrier)
            })?;
            around.react(world, tick, |body, impulse, angular| {
                if let Some((bodies, state)) = &mut soft {
                    bodies.kick(state, body, impulse, angular);
                }
            });
        }
        if let Some((bodies, state)) = soft {
            bodies.float(state, &self.floating.waters, tick, pose, self.gravity);
            let mut around = Surroundings::new(world, tick, Vec::new());
            bodies.step(state, tick.now.time, self.gravity, &mut around.scenery)?;
            around.react(world, tick, |_, _, _| {});
        }
        self.rigid.step(&mut state.rigid, &arrivals, tick)
    }

    fn bytes(&self, state: &State) -> usize {
        let vertices = state.sheets.as_ref().map_or(0, |it| it.cloth.positions.len());
        let masses = state.masses.as_ref().map_or(0, |it| it.masses.positions.len());
        // Rough bytes for each rigid body with its contacts, each vertex of cloth, and each point mass with its pairs.
        6000 * state.rigid.world.len() + 72 * vertices + 1000 * masses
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

/// A collider, in the rigid frame of its node.
pub(crate) struct SceneSolid {
    pub(crate) node: usize,
    pub(crate) solid: Solid,
    /// Whether it is simulated, and so is published at each tick.
    pub(crate) is_body: bool,
    /// Where its shape comes from, if that can change.
    pub(crate) changing: Option<LiveMesh>,
}

/// Every collider of the scene. For simulations that stand outside.
pub(crate) fn solids(compiler: &Compiler<'_>) -> Result<Vec<SceneSolid>, Diagnostic> {
    let Some(setup) = compiler.scene.script.recipes::<PhysicsRecipe>().next() else { return Ok(Vec::new()) };
    let bindings = BodyBindings::new(&ComponentList::new(setup, compiler)?, compiler)?;
    let world =
        RigidSimulation::bare_world(&bindings, &super::Settings::default(), compiler.tick_seconds, compiler.rest);
    let into_node = |solid: Solid| {
        let body = solid.body?;
        let back: Placement = world.placement(body).inverse();
        let turn = DMat3::from_quat(back.rotation);
        let inverse_inertia = turn * solid.inverse_inertia * turn.transpose();
        Some(SceneSolid {
            node: bindings.list[body].node,
            solid: Solid {
                placement: back * solid.placement,
                center: back.point(solid.center),
                inverse_inertia,
                ..solid
            },
            is_body: bindings.list[body].is_posed(),
            changing: bindings.changing.iter().find(|(index, _)| *index == body).map(|(_, mesh)| mesh.clone()),
        })
    };
    Ok(world.solids().into_iter().filter_map(into_node).collect())
}
