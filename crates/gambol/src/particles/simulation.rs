//! An emitter on the stage: follows its node, steps its particles, and shows them.

use gambol_motion::Random;
use gambol_motion::particles::{self, Emission, EmissionLog, Emitter, MAX_PARTICLES, Particle};
use gambol_render::Frame;
use gambol_scene::expr::Expr;
use gambol_scene::{Diagnostic, Pose, Trs};

use super::look::Look;
use super::surfaces::{SurfaceState, Surfaces};
use crate::population::{MemberPose, Prototype, Solid};
use crate::stage::{Moment, Signal, Simulation, Tick};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub(crate) count: u32,
    pub(crate) at: f64,
    /// Seconds until it comes again; may be infinite.
    pub(crate) every: f64,
}

/// How one kind of particle is shown.
pub(crate) struct Kind {
    pub(crate) look: Look,
    pub(crate) mesh: Option<Prototype>,
    pub(crate) random: Random,
}

pub(crate) struct ParticleSimulation {
    pub(crate) node: usize,
    /// The node whose space they are born in.
    pub(super) source: usize,
    pub(super) emitter: Emitter,
    /// The emitter's own kind and those below it, depth first.
    pub(crate) kinds: Vec<Kind>,
    pub(super) rate: Expr,
    pub(super) bursts: Vec<Burst>,
    pub(super) solids: Vec<Solid>,
    pub(super) surfaces: Surfaces,
    /// Ticks that have run already at time 0.
    pub(super) head_start: u32,
    pub(super) tick_seconds: f64,
    pub(super) prefers_gpu: bool,
}

#[derive(Clone)]
pub(crate) struct ParticleState {
    particles: particles::Particles,
    /// Takes the steps in place of the particles, where those live on the GPU.
    pub(super) ledger: Option<EmissionLog>,
    source: Trs,
    surfaces: SurfaceState,
}

impl ParticleSimulation {
    fn emit(&self, state: &mut ParticleState, emission: Emission) -> Result<(), particles::TooMany> {
        match &mut state.ledger {
            Some(ledger) => ledger.record(&self.emitter, emission, self.tick_seconds as f32),
            None => state.particles.step(&self.emitter, &emission, self.tick_seconds as f32),
        }
    }

    /// Takes one step that ends now.
    fn advance(
        &self,
        state: &mut ParticleState,
        now: &Moment<'_>,
        pose: &Pose,
        tick: Option<&Tick<'_>>,
        bursts: Vec<(f32, u32)>,
    ) -> Result<(), Diagnostic> {
        let rate = self.rate.eval(now.inputs);
        if rate.is_nan() || rate < 0.0 {
            return Err(Diagnostic::error(format!("the rate of particles is {rate} at {:.3} s", now.time))
                .with_help("a rate cannot be negative: wrap it in max(0, ...)"));
        }
        let to = Trs::nearest(&pose.worlds[self.source]);
        let from = std::mem::replace(&mut state.source, to);
        let surfaces = self.surfaces.placed(&mut state.surfaces, now, tick, pose);
        let boxes = self.solids.iter().filter(|solid| !surfaces.iter().any(|(_, nodes)| nodes.contains(&solid.node)));
        let obstacles = boxes.map(|solid| solid.placed(pose)).collect();
        let colliders = surfaces.into_iter().map(|(collider, _)| collider).collect();
        let emission = Emission { from, to, rate, bursts, obstacles, colliders };
        self.emit(state, emission).map_err(|_| {
            Diagnostic::error(format!("over {MAX_PARTICLES} particles of one kind are alive at {:.3} s", now.time))
        })
    }

    /// The timed bursts of the step that ends at a time, each with the share of the step before it.
    fn bursts_until(&self, end: f64) -> Vec<(f32, u32)> {
        // The margin keeps a burst that falls on a tick in one step only, whichever way its time was rounded.
        let start = end - self.tick_seconds;
        let margin = 1e-6 * self.tick_seconds;
        let due = |&Burst { count, at, every }: &Burst| {
            let passed = ((start + margin - at) / every).floor() + 1.0;
            let time = if start + margin < at { at } else { at + passed * every };
            (time <= end + margin).then(|| (((time - start) / self.tick_seconds).clamp(0.0, 1.0) as f32, count))
        };
        self.bursts.iter().filter_map(due).collect()
    }

    /// Calls `visit` with the number of each kind, and its particles that are alive now.
    pub(crate) fn for_each_kind(
        &self,
        state: &ParticleState,
        now: &Moment<'_>,
        mut visit: impl FnMut(usize, &mut dyn Iterator<Item = Particle>),
    ) {
        let earlier = (1.0 - now.blend) * self.tick_seconds as f32;
        let mut pending = vec![(&self.emitter, &state.particles)];
        for number in 0.. {
            let Some((emitter, particles)) = pending.pop() else { break };
            visit(number, &mut particles.alive(emitter, earlier));
            pending.extend(emitter.children.iter().map(|(_, child)| child).zip(particles.children()).rev());
        }
    }

    /// Picks palette colours, the same for every kind, so that relatives match.
    pub(crate) fn shades(&self) -> Random {
        self.emitter.random
    }
}

impl Simulation for ParticleSimulation {
    type State = ParticleState;

    fn start(&self, now: &Moment<'_>, pose: &Pose) -> Result<ParticleState, Diagnostic> {
        let source = Trs::nearest(&pose.worlds[self.source]);
        let ledger = (self.prefers_gpu && now.has_gpu).then(EmissionLog::default);
        let mut state = ParticleState {
            particles: particles::Particles::new(&self.emitter),
            ledger,
            source,
            surfaces: self.surfaces.start(now.inputs, pose),
        };
        for _ in 0..self.head_start {
            self.advance(&mut state, now, pose, None, Vec::new())?;
        }
        let bursts = self.bursts_until(now.time);
        if !bursts.is_empty() {
            let emission = Emission { from: source, to: source, bursts, ..Emission::default() };
            let outcome = self.emit(&mut state, emission);
            outcome.map_err(|_| Diagnostic::error(format!("the first bursts make over {MAX_PARTICLES} particles")))?;
        }
        Ok(state)
    }

    fn step(&self, state: &mut ParticleState, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let mut bursts = self.bursts_until(tick.now.time);
        for signal in tick.signals {
            if let Signal::Burst { emitter, count } = *signal
                && emitter == self.node
            {
                bursts.push((1.0, count));
            }
        }
        self.advance(state, &tick.now, pose, Some(tick), bursts)
    }

    fn bytes(&self, state: &ParticleState) -> usize {
        state.particles.bytes() + state.ledger.as_ref().map_or(0, |ledger| ledger.entries().len() * size_of::<usize>())
    }

    fn draw(&self, state: &ParticleState, now: &Moment<'_>, _pose: &Pose, frame: &mut Frame) {
        self.for_each_kind(state, now, |number, particles| {
            let Kind { look, mesh, random } = &self.kinds[number];
            if let Some(mesh) = mesh {
                let member_poses: Vec<MemberPose> =
                    particles.map(|it| look.member_pose(&it, *random, self.shades())).collect();
                mesh.draw(&member_poses, now.inputs, None, frame);
            } else {
                frame.sprites.extend(particles.map(|particle| look.sprite(&particle, *random, self.shades())));
            }
        });
    }
}
