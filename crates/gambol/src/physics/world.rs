//! The one simulation of all that is physical.
//!
//! In a step, bodies are first set going; cloth, grains and jelly then move among them and push back; and last the
//! bodies move, with those pushes.

use gambol_physics::solid::Solid;
use gambol_physics::{Placement, Scenery};
use gambol_scene::{Diagnostic, Pose};
use glam::{DMat3, DVec3};

use super::blobs::Blobs;
use super::body::Kind;
use super::masses::{Masses, MassesState};
use super::rigid::{Rigid, RigidState};
use super::sheets::{Sheets, SheetsState};
use super::units::{Roll, Units};
use super::{Matter, Member, Mode, Setup};
use crate::stage::{Access, Channels, Compiler, Moment, Recipe, Role, Shown, Simulation, Tick};
use crate::syntax::Origin;

pub(super) struct World {
    gravity: DVec3,
    pub(super) rigid: Rigid,
    pub(super) sheets: Option<Sheets>,
    pub(super) masses: Option<Masses>,
}

#[derive(Clone)]
pub(super) struct State {
    pub(super) rigid: RigidState,
    pub(super) sheets: Option<SheetsState>,
    masses: Option<MassesState>,
}

impl Recipe for Setup {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        self.settings.check().map_err(|fault| self.origin.locate(fault))?;
        let roll = Roll::new(self, compiler)?;
        self.warn_of_a_bottomless_fall(compiler);
        let rigid = Rigid::new(&roll, compiler, &self.settings)?;
        let sheets = Sheets::new(&roll, compiler, &rigid)?;
        let masses = Masses::new(&roll, compiler, &self.settings)?;
        if let Some(blobs) = Blobs::new(&roll, compiler, &rigid.units)? {
            compiler.operator(Access::new(Role::Modifier, "blobs"), blobs);
        }
        rigid.units.proxies.iter().for_each(|&node| compiler.hide(node));
        let written: Vec<usize> = rigid.writes().chain(masses.iter().flat_map(Masses::nodes)).collect();
        if !written.is_empty() || sheets.is_some() {
            let read = rigid.reads().chain(sheets.iter().flat_map(Sheets::reads)).chain(written.iter().copied());
            let access = Access::new(Role::Physics, "physics").reads(read).writes(written, Channels::TRANSFORM);
            compiler.simulation(access, World { gravity: self.settings.gravity, rigid, sheets, masses });
        }
        Ok(())
    }
}

impl Setup {
    /// A floor that is drawn is easily taken for one that holds.
    fn warn_of_a_bottomless_fall(&self, compiler: &mut Compiler<'_>) {
        let falls = |member: &Member| match &member.matter {
            Matter::Body(body) => matches!(body.kind, Kind::Free | Kind::Ragdoll) && body.mode == Mode::Dynamic,
            Matter::Cloth(cloth) => cloth.pins.is_empty(),
            Matter::Jelly(_) | Matter::Grain(_) => true,
            Matter::Blob(_) | Matter::Joint(_) => false,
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
        .recipes::<Setup>()
        .next()
        .map_or(super::Settings::default().gravity, |setup| setup.settings.gravity)
}

/// Every collider of the scene, with its node, in that node's rigid frame. For simulations that stand outside.
pub(crate) fn solids(compiler: &Compiler<'_>) -> Result<Vec<(usize, Solid)>, Diagnostic> {
    let Some(setup) = compiler.scene.script.recipes::<Setup>().next() else { return Ok(Vec::new()) };
    let units = Units::new(&Roll::new(setup, compiler)?, compiler)?;
    let world = Rigid::bare_world(&units, &super::Settings::default(), compiler.tick_seconds, compiler.rest);
    let into_node = |solid: Solid| {
        let body = solid.body?;
        let back: Placement = world.placement(body).inverse();
        let turn = DMat3::from_quat(back.rotation);
        let inverse_inertia = turn * solid.inverse_inertia * turn.transpose();
        Some((
            units.list[body].node,
            Solid { placement: back * solid.placement, center: back.point(solid.center), inverse_inertia, ..solid },
        ))
    };
    Ok(world.solids().into_iter().filter_map(into_node).collect())
}
