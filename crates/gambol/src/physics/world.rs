//! The one simulation of all that is physical.
//!
//! In a step, bodies are first set going; cloth, grains and jelly then move among them and push back; and last the
//! bodies move, with those pushes. This is staggered coupling: each material keeps the solver that suits it, and
//! they exchange equal and opposite impulses once a tick.

use gambol_physics::solid::Solid;
use gambol_physics::{Placement, Scenery};
use gambol_scene::{Diagnostic, Pose};
use glam::{DMat3, DVec3};

use super::bindings::{BodyBindings, ComponentList};
use super::blobs::Blobs;
use super::body::Kind;
use super::cloth::{ClothSimulation, ClothState};
use super::rigid::{RigidSimulation, RigidState};
use super::soft_bodies::{SoftBodies, SoftBodiesState};
use super::{Member, Mode, PhysicsComponent, PhysicsRecipe};
use crate::stage::{Access, Channels, Compiler, Moment, Recipe, Role, Shown, Simulation, Tick};
use crate::syntax::Origin;

pub(super) struct World {
    gravity: DVec3,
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
        self.warn_of_a_bottomless_fall(compiler);
        let rigid = RigidSimulation::new(&components, compiler, &self.settings)?;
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
            let access = Access::new(Role::Physics, "physics").reads(read).writes(written, Channels::TRANSFORM);
            compiler.simulation(access, World { gravity: self.settings.gravity, rigid, sheets, masses });
        }
        Ok(())
    }
}

impl PhysicsRecipe {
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
        if let (Some(sheets), Some(state)) = (&self.sheets, &mut state.sheets) {
            let mut scenery = Scenery::new(world.solids(), tick.seconds);
            sheets.step(state, &tick.now, self.gravity, &mut scenery, |(node, carrier)| {
                self.rigid.carried(world, pose, node, carrier)
            })?;
            scenery.reactions().for_each(|(body, push)| world.kick(body, push.impulse, push.angular_impulse));
        }
        if let (Some(masses), Some(state)) = (&self.masses, &mut state.masses) {
            let mut scenery = Scenery::new(world.solids(), tick.seconds);
            masses.step(state, tick.now.time, self.gravity, &mut scenery)?;
            scenery.reactions().for_each(|(body, push)| world.kick(body, push.impulse, push.angular_impulse));
        }
        self.rigid.step(&mut state.rigid, &arrivals, tick)
    }

    fn bytes(&self, state: &State) -> usize {
        let vertices = state.sheets.as_ref().map_or(0, |it| it.cloth.positions.len());
        let masses = state.masses.as_ref().map_or(0, |it| it.masses.positions.len());
        // Rough bytes for each rigid body with its contacts, each vertex of cloth, and each point mass with its pairs.
        6000 * state.rigid.world.len() + 72 * vertices + 1000 * masses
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

/// Every collider of the scene, with its node, in that node's rigid frame. For simulations that stand outside.
pub(crate) fn solids(compiler: &Compiler<'_>) -> Result<Vec<(usize, Solid)>, Diagnostic> {
    let Some(setup) = compiler.scene.script.recipes::<PhysicsRecipe>().next() else { return Ok(Vec::new()) };
    let bindings = BodyBindings::new(&ComponentList::new(setup, compiler)?, compiler)?;
    let world =
        RigidSimulation::bare_world(&bindings, &super::Settings::default(), compiler.tick_seconds, compiler.rest);
    let into_node = |solid: Solid| {
        let body = solid.body?;
        let back: Placement = world.placement(body).inverse();
        let turn = DMat3::from_quat(back.rotation);
        let inverse_inertia = turn * solid.inverse_inertia * turn.transpose();
        Some((
            bindings.list[body].node,
            Solid { placement: back * solid.placement, center: back.point(solid.center), inverse_inertia, ..solid },
        ))
    };
    Ok(world.solids().into_iter().filter_map(into_node).collect())
}
