//! Checks a description of particles, and turns it into a simulation.

use std::sync::Arc;

use gambol_motion::particles::{Emitter, MAX_PARTICLES, Region, Surface, Trigger};
use gambol_motion::{Random, Span};
use gambol_scene::expr::Type;
use gambol_scene::{Diagnostic, NodeId};

use super::surfaces::Surfaces;
use super::{Burst, Kind, Look, ParticleSimulation, Particles, Spawn};
use crate::physics::has_movable_things;
use crate::population::{Prototype, Solid};
use crate::scene::for_each_geometry;
use crate::stage::range::{bounded, not_negative, positive, range, vector, within};
use crate::stage::{Access, Command, Compiler, Recipe, Role, Signal};

/// Kinds of particle under one emitter, its own included.
const MAX_KINDS: usize = 32;
const MAX_HEAD_START: f32 = 600.0;

#[derive(Clone, Debug)]
pub(crate) struct ParticleRecipe {
    pub(crate) node: NodeId,
    pub(crate) particles: Particles,
    /// For baking: pooled nodes stand in for it, so there is nothing to simulate.
    pub(crate) pooled: bool,
}

impl Recipe for ParticleRecipe {
    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        if self.pooled {
            return Ok(());
        }
        let particles = &self.particles;
        let node = compiler.index(self.node)?;
        let rate = particles.rate.as_ref().map_or(Ok(0.0.into()), |rate| rate.resolve(compiler, Type::Number))?;
        let steady = rate.as_constant().unwrap_or(0.0);
        if steady.is_nan() || steady < 0.0 {
            return Err(Diagnostic::error(format!("the rate is {steady}, but cannot be negative")));
        }
        for &Burst { at, every, .. } in &particles.bursts {
            not_negative("the time of a burst", at as f32)?;
            within("the time between bursts", every as f32, compiler.tick_seconds as f32, f32::INFINITY)?;
        }
        if particles.gpu && (particles.mesh.is_some() || particles.surface.is_some() || !particles.children.is_empty())
        {
            return Err(Diagnostic::error(
                "particles on the GPU cannot be meshes, spawn others or be born on a surface",
            )
            .with_help("leave out gpu=#true"));
        }
        let largest_burst = particles.bursts.iter().map(|burst| burst.count).max().unwrap_or(0);
        let mut kinds = Vec::new();
        let random = Random::new(compiler.seed(node).into());
        let mut emitter = lineage(particles, random, (steady, largest_burst.into()), &mut kinds, compiler)?;
        let mut source = node;
        if let Some(target) = &particles.surface {
            source = target.index(compiler)?;
            emitter.region = surface(compiler, source).map_err(|fault| target.blame(fault))?;
        }
        let solids = Solid::all(compiler, &particles.obstacles)?;
        // The GPU knows only boxes.
        let mut surfaces = Surfaces::new(compiler, if particles.gpu { &[] } else { &particles.obstacles })?;
        if particles.collide && !particles.gpu {
            surfaces.add_physical(compiler, source, particles.head_start > 0.0)?;
        } else if particles.collide && has_movable_things(compiler) {
            let cause = "particles on the GPU bounce only off what bounce names";
            compiler.warn(&particles.origin, cause, "leave out gpu=#true, or add collide=#false");
        }
        let head_start = within("head-start", particles.head_start, 0.0, MAX_HEAD_START)?;
        let access = Access::new(Role::Source, format!("particles \"{}\"", compiler.path(node)))
            .reads([source].into_iter().chain(solids.iter().map(|solid| solid.node)));
        let access = surfaces.declare(access);
        let simulation = ParticleSimulation {
            head_start: (f64::from(head_start) / compiler.tick_seconds).round() as u32,
            tick_seconds: compiler.tick_seconds,
            bursts: particles.bursts.clone(),
            prefers_gpu: particles.gpu,
            node,
            source,
            emitter,
            kinds,
            rate,
            solids,
            surfaces,
        };
        compiler.simulation(access, simulation);
        Ok(())
    }

    fn review(&self, compiler: &mut Compiler<'_>) {
        let particles = &self.particles;
        let node = compiler.hierarchy.index_of(self.node);
        let bursts = |command: &Command| matches!(command, Command::Signal(Signal::Burst { emitter, .. }) if Some(*emitter) == node);
        if particles.rate.is_none() && particles.bursts.is_empty() && !compiler.commands().iter().any(bursts) {
            compiler.warn(
                &particles.origin,
                "no particle is ever born",
                "give it rate=, a burst, or an event that bursts it",
            );
        }
        let can_bounce = particles.emitter.floor.is_some()
            || !particles.obstacles.is_empty()
            || particles.collide && (compiler.has_scenery || compiler.has_physics());
        for (_, child) in particles.children.iter().filter(|child| matches!(child.0, Spawn::Bounce(_)) && !can_bounce) {
            compiler.warn(&child.origin, "there is nothing for these particles to bounce off", "add bounce floor=0");
        }
    }
}

fn surface(compiler: &Compiler<'_>, node: usize) -> Result<Region, Diagnostic> {
    let mut triangles = Vec::new();
    for_each_geometry(compiler, node, |geometry, node_from_part| {
        let corner = |index: u32| node_from_part.transform_point3(geometry.positions[index as usize]);
        let mirrored = node_from_part.matrix3.determinant() < 0.0;
        let wound = |&[a, b, c]: &[u32; 3]| if mirrored { [a, c, b] } else { [a, b, c] };
        triangles.extend(geometry.triangles().iter().map(|triangle| wound(triangle).map(corner)));
    })?;
    let surface = Surface::new(triangles).ok_or_else(|| Diagnostic::error("there is no area to emit from"))?;
    Ok(Region::Surface(Arc::new(surface)))
}

/// The emitter of one kind with its descendants, whose looks go into `kinds`. `births` are those
/// that can be foreseen: so many a second, and so many at once.
fn lineage(
    particles: &Particles,
    random: Random,
    births: (f64, f64),
    kinds: &mut Vec<Kind>,
    compiler: &mut Compiler<'_>,
) -> Result<Emitter, Diagnostic> {
    let here = |fault| particles.origin.locate(fault);
    let mut emitter = Emitter { random, ..checked(&particles.emitter).map_err(here)? };
    let life = f64::from(emitter.life.mean());
    let alive = births.0 * life + births.1;
    compiler.tally("particles alive at once", alive, MAX_PARTICLES).map_err(here)?;
    if kinds.len() == MAX_KINDS {
        return Err(here(Diagnostic::error(format!("an emitter has at most {MAX_KINDS} kinds of particle"))));
    }
    let mesh = particles.mesh.as_ref().map(|scene| Prototype::new(scene, &[], compiler)).transpose().map_err(here)?;
    if mesh.as_ref().is_some_and(|mesh| crate::sound::has_sound(&mesh.stage)) {
        let help = "put the sound on a group around the emitter, and play it from the event that bursts";
        return Err(here(Diagnostic::error("a particle cannot have a sound of its own").with_help(help)));
    }
    if mesh.as_ref().is_some_and(|mesh| mesh.stage.has_scenery) {
        compiler.warn(
            &particles.origin,
            "particles have no mass, so solid makes them push nothing",
            "use grain, or a flock",
        );
    }
    kinds.push(Kind { look: checked_look(&particles.look, mesh.is_some()).map_err(here)?, mesh, random });
    for (number, (spawn, child)) in (0_u32..).zip(&particles.children) {
        let refused = |message: &str| Err(child.origin.error(message));
        if child.rate.is_some() || !child.bursts.is_empty() || child.head_start != 0.0 {
            return refused("spawned particles take no rate, burst or head start of their own");
        }
        if child.gpu {
            return refused("spawned particles cannot live on the GPU");
        }
        if child.surface.is_some() || !child.obstacles.is_empty() {
            return refused("spawned particles are born at their parent, and bounce off what their emitter names");
        }
        let (trigger, births) = match *spawn {
            Spawn::Death(count) => (Trigger::Death(count), (births.0 * f64::from(count), births.1 * f64::from(count))),
            Spawn::Bounce(count) => (Trigger::Bounce(count), (0.0, f64::from(count))),
            Spawn::Trail(rate) => {
                let rate = not_negative("the rate", rate).map_err(|fault| child.origin.locate(fault))?;
                (Trigger::Trail(rate), (births.0 * life * f64::from(rate), 0.0))
            }
        };
        emitter.children.push((trigger, lineage(child, random.named("child").of(number), births, kinds, compiler)?));
    }
    Ok(emitter)
}

fn checked(emitter: &Emitter) -> Result<Emitter, Diagnostic> {
    if let Region::Ball(size) | Region::Box(size) = emitter.region {
        vector("the size of the region", size, not_negative)?;
    }
    if let Some(turbulence) = emitter.turbulence {
        not_negative("turbulence", turbulence.strength).and(positive("eddy", turbulence.scale))?;
    }
    if emitter.drag == 0.0 && emitter.wind != glam::Vec3::ZERO {
        return Err(Diagnostic::error("wind does nothing to particles that have no drag").with_help("add drag=1"));
    }
    Ok(Emitter {
        direction: emitter.direction.try_normalize().ok_or_else(|| Diagnostic::error("the direction has no length"))?,
        spread: within("spread", emitter.spread, 0.0, 180.0)?.to_radians(),
        speed: range("speed", emitter.speed, bounded)?,
        life: range("life", emitter.life, positive)?,
        inherit: bounded("inherit", emitter.inherit)?,
        gravity: vector("gravity", emitter.gravity, bounded)?,
        drag: not_negative("drag", emitter.drag)?,
        wind: vector("wind", emitter.wind, bounded)?,
        floor: emitter.floor.map(|floor| bounded("floor", floor)).transpose()?,
        restitution: within("restitution", emitter.restitution, 0.0, 1.0)?,
        friction: not_negative("friction", emitter.friction)?,
        ..emitter.clone()
    })
}

fn checked_look(look: &Look, is_mesh: bool) -> Result<Look, Diagnostic> {
    if look.color.is_empty() || look.opacity.is_empty() {
        return Err(Diagnostic::error("a curve needs at least one value"));
    }
    look.color.iter().chain(&look.palette).try_for_each(|&color| vector("a colour", color, not_negative).map(drop))?;
    look.size.iter().try_for_each(|&size| not_negative("size", size).map(drop))?;
    look.opacity.iter().try_for_each(|&opacity| within("opacity", opacity, 0.0, 1.0).map(drop))?;
    let spin = range("spin", look.spin, bounded)?;
    Ok(Look {
        size: if look.size.is_empty() { vec![if is_mesh { 1.0 } else { 0.1 }] } else { look.size.clone() },
        brightness: not_negative("brightness", look.brightness)?,
        scale: range("scale", look.scale, not_negative)?,
        spin: Span::new(spin.low.to_radians(), spin.high.to_radians()),
        exposure: not_negative("exposure", look.exposure)?,
        ..look.clone()
    })
}
