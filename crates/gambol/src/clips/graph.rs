//! The source of a character's pose: a graph of states, each playing a clip or a blend of clips.
//!
//! A list of timed cross-fades is such a graph too. The state holds how far each fading motion has
//! got and where the character has walked to, at this tick and the one before.

use gambol_motion::Rig;
use gambol_motion::clips::{Editor, Mixer, Playing};
use gambol_scene::expr::{Expr, Type};
use gambol_scene::{Clip, Diagnostic, NodeId, Pose};
use glam::{Affine3A, DAffine3, DQuat, DVec3};

use super::steering::{Course, Helm, Steering};
use crate::stage::{Access, Channels, Compiler, Moment, Operator, Recipe, Role, Script, Simulation, TIME, Tick};
use crate::syntax::Origin;

/// Metres a second under which the slowest clip of a blend is one of standing, and so plays by the clock.
const STANDING_SPEED: f64 = 0.05;

/// The least way that a clip goes from its start to its end, if it travels.
const LEAST_STRIDE: f32 = 1e-4;

/// The most motions that fade at once. The oldest is dropped for a new one.
const MAX_FADING: usize = 8;

/// What one state plays.
#[derive(Clone, Debug)]
pub(crate) struct Motion {
    /// Each with the value of `by` at which it plays alone; by default, its own speed across the floor.
    pub(crate) clips: Vec<(Clip, Option<f64>)>,
    pub(crate) by: Option<Expr>,
    pub(crate) speed: Expr,
    pub(crate) looped: bool,
    pub(crate) in_place: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Transition {
    /// `None` is any state but `to`.
    pub(crate) from: Option<usize>,
    pub(crate) to: usize,
    /// `None` is as the motion ends.
    pub(crate) when: Option<Expr>,
    pub(crate) fade: f64,
}

/// It starts in the first state.
#[derive(Clone, Debug, Default)]
pub(crate) struct StateGraph {
    pub(crate) character: Option<NodeId>,
    pub(crate) states: Vec<Motion>,
    pub(crate) transitions: Vec<Transition>,
    /// When the last state starts, if the states simply follow one another.
    pub(crate) last_start: Option<f64>,
}

impl StateGraph {
    /// Adds a motion after those that a character plays already, fading in from a time.
    pub(crate) fn queue(
        script: &mut Script,
        origin: Origin,
        character: Option<NodeId>,
        motion: Motion,
        [at, fade]: [f64; 2],
    ) -> Result<(), Diagnostic> {
        if !(at >= 0.0 && fade >= 0.0 && (at + fade).is_finite()) {
            return Err(Diagnostic::error("a start time and a fade are numbers of seconds, from 0"));
        }
        let Some(graph) = script.recipes_mut::<Self>().find(|graph| graph.character == character) else {
            let mut graph = Self { character, last_start: Some(0.0), states: vec![motion.clone()], ..Self::default() };
            if at > 0.0 {
                // Until it starts, it holds its first pose.
                graph.states[0].speed = Expr::from(0.0);
                graph.follow(motion, at, 0.0)?;
            }
            script.add(character, origin, graph);
            return Ok(());
        };
        match graph.last_start {
            Some(last) if at > last => graph.follow(motion, at, fade)?,
            Some(last) => {
                return Err(Diagnostic::error(format!("the character plays another clip from {last} s"))
                    .with_help("give this one a later `at`, or make it a layer"));
            }
            None => return Err(Diagnostic::error("the character is played by a state graph already")),
        }
        Ok(())
    }

    fn follow(&mut self, motion: Motion, at: f64, fade: f64) -> Result<(), Diagnostic> {
        // A tick's time is rarely exact in binary, and must not miss the start by rounding.
        let text = format!("t >= {}", at - 1e-9);
        let when = Some(Script::default().parse(&text, Type::Condition)?);
        let to = self.states.len();
        self.transitions.push(Transition { from: Some(to - 1), to, when, fade });
        self.states.push(motion);
        self.last_start = Some(at);
        Ok(())
    }

    fn clips(&self) -> Vec<&Clip> {
        self.states.iter().flat_map(|motion| &motion.clips).map(|entry| &entry.0).collect()
    }

    fn mixer(&self, compiler: &Compiler<'_>) -> Result<Mixer, Diagnostic> {
        let rig = Rig::new(compiler.graph);
        Mixer::new(&Editor { rig: &rig, axes_unknown: compiler.scene.content.axes_unknown }, &self.clips())
    }

    /// Whether any of its motions takes the character across the floor.
    pub(super) fn travels(&self, compiler: &Compiler<'_>) -> Result<bool, Diagnostic> {
        let mixer = self.mixer(compiler)?;
        let motions = self.states.iter().flat_map(|motion| motion.clips.iter().map(move |_| motion));
        Ok(motions.enumerate().any(|(clip, motion)| !motion.in_place && mixer.stride(clip).length() > LEAST_STRIDE))
    }
}

impl Recipe for StateGraph {
    fn plays_clips(&self) -> bool {
        true
    }

    fn compile(&self, compiler: &mut Compiler<'_>) -> Result<(), Diagnostic> {
        let clips = self.clips();
        let mixer = self.mixer(compiler)?;
        let mut first = 0;
        let mut states = Vec::new();
        for motion in &self.states {
            states.push(Compiled::new(motion, first, &mixer)?);
            first += motion.clips.len();
        }
        let character = self.character.map(|id| compiler.index(id)).transpose()?;
        let label = match &clips[..] {
            [clip] => format!("clip \"{}\"", clip.name),
            _ => format!("a mix of {} clips", clips.len()),
        };
        let mut access =
            mixer.channels().fold(Access::new(Role::Source, label).reads(character), |access, (node, channel)| {
                access.writes([node], channel.into())
            });
        let steering = compiler.scene.script.recipes::<Steering>().find(|it| it.character == self.character);
        let helm = steering.map(|steering| Helm::new(steering, compiler)).transpose()?;
        if let Some(helm) = &helm {
            access = helm.declare(access).writes(mixer.carriers(), Channels::PLACEMENT);
        }
        let own_from_rest = character.map_or(Affine3A::IDENTITY, |node| compiler.rest.worlds[node].inverse());
        let last = &self.states[self.states.len() - 1];
        let steady = last.speed.as_constant().filter(|_| last.by.is_none());
        if let (Some(start), Some(speed)) = (self.last_start, steady.filter(|&speed| speed > 0.0)) {
            compiler.lasts_until(start + last.clips[0].0.duration / speed);
        }
        let is_steered = helm.is_some() || last.looped && !last.in_place && mixer.stride(0).length() > LEAST_STRIDE;
        let animator =
            Animator { mixer, states, transitions: self.transitions.clone(), character, own_from_rest, helm };
        match steady.filter(|_| self.states.len() == 1 && self.transitions.is_empty() && !is_steered) {
            Some(speed) => compiler.operator(access, Steady(animator, speed)),
            None => compiler.simulation(access, animator),
        }
        Ok(())
    }
}

/// One clip of a state.
struct Entry {
    clip: usize,
    position: f64,
    /// The fraction of a cycle that keeps it in step with the others.
    lag: f64,
}

struct Compiled {
    /// In order of position.
    entries: Vec<Entry>,
    by: Option<Expr>,
    /// Whether `by` is a speed across the floor, which the blend then keeps exactly.
    keeps_pace: bool,
    speed: Expr,
    looped: bool,
    in_place: bool,
}

impl Compiled {
    fn new(motion: &Motion, first: usize, mixer: &Mixer) -> Result<Self, Diagnostic> {
        let pace = |clip: usize| f64::from(mixer.stride(clip).length()) / mixer.duration(clip).max(1e-9);
        let entries = (first..).zip(&motion.clips).map(|(clip, entry)| Entry {
            clip,
            position: entry.1.unwrap_or_else(|| pace(clip)),
            lag: 0.0,
        });
        let mut entries: Vec<Entry> = entries.collect();
        entries.sort_by(|a, b| a.position.total_cmp(&b.position));
        for k in 1..entries.len() {
            if entries[k].position - entries[k - 1].position < 1e-3 {
                let [a, b] = [k - 1, k].map(|k| &motion.clips[entries[k].clip - first].0.name);
                let message = format!("\"{a}\" and \"{b}\" are both at {:.3} in the blend", entries[k].position);
                return Err(Diagnostic::error(message)
                    .with_help("a clip that plays on the spot has no speed of its own: give it one"));
            }
            entries[k].lag = if motion.looped {
                (entries[k - 1].lag + mixer.lag(entries[k].clip, entries[k - 1].clip)).fract()
            } else {
                0.0
            };
        }
        let keeps_pace = motion.by.is_some() && motion.clips.iter().all(|entry| entry.1.is_none());
        Ok(Self {
            entries,
            by: motion.by.clone(),
            keeps_pace,
            speed: motion.speed.clone(),
            looped: motion.looped,
            in_place: motion.in_place,
        })
    }

    /// The two clips on either side of `by`, with their weights.
    fn parts(&self, inputs: &[f64]) -> impl Iterator<Item = (&Entry, f64)> + Clone {
        let by = self.by.as_ref().map_or(0.0, |by| by.eval(inputs));
        let after = self.entries.partition_point(|entry| entry.position <= by);
        let a = &self.entries[after.saturating_sub(1)];
        let b = &self.entries[after.min(self.entries.len() - 1)];
        let share = if a.clip == b.clip { 0.0 } else { (by - a.position) / (b.position - a.position) };
        [(a, 1.0 - share), (b, share)].into_iter().filter(|part| part.1 > 0.0)
    }

    /// Cycles a second.
    fn rate(&self, mixer: &Mixer, inputs: &[f64]) -> Result<f64, Diagnostic> {
        let by = self.by.as_ref().map_or(0.0, |by| by.eval(inputs));
        let speed = self.speed.eval(inputs);
        if !(by + speed).is_finite() {
            return Err(Diagnostic::error(format!("a clip's speed or blend is not a number at {} s", inputs[TIME])));
        }
        let mean =
            |of: &dyn Fn(usize) -> f64| self.parts(inputs).map(|(entry, weight)| of(entry.clip) * weight).sum::<f64>();
        let duration = mean(&|clip| mixer.duration(clip));
        let stride = mean(&|clip| mixer.stride(clip).length().into());
        let is_walking = self.keeps_pace
            && (by > self.entries[0].position || self.entries[0].position > STANDING_SPEED)
            && stride > 0.0;
        Ok(speed * if is_walking { by / stride } else { duration.max(1e-9).recip() })
    }

    /// How far a cycle takes it.
    fn stride(&self, mixer: &Mixer, inputs: &[f64]) -> DVec3 {
        let parts = self.parts(inputs).filter(|_| !self.in_place);
        parts.map(|(entry, weight)| mixer.stride(entry.clip).as_dvec3() * weight).sum()
    }

    /// The whole laps done, and the time in the clip, after some cycles.
    fn time(&self, mixer: &Mixer, entry: &Entry, phase: f64) -> (f64, f64) {
        let laps = if self.looped { (phase + entry.lag).floor() } else { 0.0 };
        (laps, (phase + entry.lag - laps).clamp(0.0, 1.0) * mixer.duration(entry.clip))
    }

    fn place(&self, mixer: &Mixer, inputs: &[f64], phase: f64) -> DVec3 {
        let place = |entry: &Entry| {
            let (laps, time) = self.time(mixer, entry, phase);
            let laps = if self.in_place { -time / mixer.duration(entry.clip).max(1e-9) } else { laps - entry.lag };
            mixer.place(entry.clip, time).as_dvec3() + mixer.stride(entry.clip).as_dvec3() * laps
        };
        self.parts(inputs).map(|(entry, weight)| place(entry) * weight).sum()
    }

    fn playing<'a>(
        &'a self,
        mixer: &'a Mixer,
        inputs: &'a [f64],
        phase: f64,
        share: f64,
    ) -> impl Iterator<Item = Playing> + 'a {
        self.parts(inputs).map(move |(entry, weight)| Playing {
            clip: entry.clip,
            time: self.time(mixer, entry, phase).1,
            weight: (weight * share) as f32,
        })
    }
}

struct Animator {
    mixer: Mixer,
    states: Vec<Compiled>,
    transitions: Vec<Transition>,
    character: Option<usize>,
    own_from_rest: Affine3A,
    helm: Option<Helm>,
}

/// A lone clip at a fixed speed, which needs no state.
struct Steady(Animator, f64);

impl Operator for Steady {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let mixer = &self.0.mixer;
        let state = &self.0.states[0];
        let phase = now.time * self.1 / mixer.duration(0).max(1e-9);
        let playing: Vec<Playing> = state.playing(mixer, now.inputs, phase, 1.0).collect();
        mixer.mix(&playing, state.place(mixer, now.inputs, phase).as_vec3(), pose);
        Ok(())
    }
}

/// Pairs hold the tick before, and then this one.
#[derive(Clone, Debug)]
struct Fading {
    state: usize,
    phase: [f64; 2],
    /// From 0 as it starts to fade in, to 1.
    progress: [f64; 2],
    fade: f64,
}

#[derive(Clone, Debug)]
struct Progress {
    /// The last is the current state.
    fading: Vec<Fading>,
    start: DVec3,
    /// In the world's axes, so that turning the character steers it.
    walked: [DVec3; 2],
    course: Course,
}

impl Progress {
    /// Each takes its share of what the later ones leave.
    fn shares(&self, blend: f64) -> impl Iterator<Item = (&Fading, f64)> {
        self.fading.iter().rev().scan(1.0, move |left, fading| {
            let progress = fading.progress[0] + (fading.progress[1] - fading.progress[0]) * blend;
            let share = *left * progress * progress * (3.0 - 2.0 * progress);
            *left -= share;
            Some((fading, share))
        })
    }
}

impl Animator {
    /// How the character's own node has moved.
    fn world_from_rest(&self, pose: &Pose) -> DAffine3 {
        let moved = self.character.map_or(Affine3A::IDENTITY, |node| pose.worlds[node] * self.own_from_rest);
        if moved.inverse().is_finite() { moved.as_daffine3() } else { DAffine3::IDENTITY }
    }

    fn steer(&self, helm: &Helm, progress: &mut Progress, tick: &Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let inputs = tick.now.inputs;
        let mut velocity = DVec3::ZERO;
        for (fading, share) in progress.shares(1.0) {
            let state = &self.states[fading.state];
            velocity += state.stride(&self.mixer, inputs) * (share * state.rate(&self.mixer, inputs)?);
        }
        let rest_from_world = self.world_from_rest(pose).inverse();
        let place = progress.start + rest_from_world.matrix3 * progress.walked[1];
        helm.steer(&mut progress.course, [place, velocity], &rest_from_world, (tick, pose));
        Ok(())
    }

    /// The first transition that is open from a state, which is at a phase and goes at a rate.
    fn next(&self, state: usize, inputs: &[f64], phase: f64, rate: f64) -> Option<&Transition> {
        self.transitions.iter().find(|Transition { from, to, when, fade }| {
            from.map_or(*to != state, |from| from == state)
                && when.as_ref().map_or(phase + fade * rate >= 1.0, |when| when.holds(inputs))
        })
    }
}

impl Simulation for Animator {
    type State = Progress;

    fn start(&self, now: &Moment<'_>, _pose: &Pose) -> Result<Progress, Diagnostic> {
        let state = self.next(0, now.inputs, 0.0, 0.0).map_or(0, |transition| transition.to);
        let fading = vec![Fading { state, phase: [0.0; 2], progress: [1.0; 2], fade: 0.0 }];
        let start = self.states[state].place(&self.mixer, now.inputs, 0.0);
        Ok(Progress { fading, start, walked: [DVec3::ZERO; 2], course: Course::START })
    }

    fn step(&self, progress: &mut Progress, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        let inputs = tick.now.inputs;
        let mut rate = 0.0;
        let hidden = progress.fading.iter().rposition(|fading| fading.progress[1] >= 1.0).unwrap_or(0);
        progress.fading.drain(..hidden.max((progress.fading.len() + 1).saturating_sub(MAX_FADING)));
        progress.fading[0].progress[1] = 1.0;
        if let Some(helm) = &self.helm {
            self.steer(helm, progress, tick, pose)?;
        }
        for fading in &mut progress.fading {
            let state = &self.states[fading.state];
            rate = state.rate(&self.mixer, inputs)?;
            if progress.course.is_waiting() && state.stride(&self.mixer, inputs).length() * rate.abs() > STANDING_SPEED
            {
                rate = 0.0;
            }
            fading.phase = [fading.phase[1], fading.phase[1] + rate * tick.seconds];
            fading.progress = [fading.progress[1], (fading.progress[1] + tick.seconds / fading.fade).min(1.0)];
        }
        let steps = progress.shares(0.5).map(|(fading, share)| {
            let [from, to] = fading.phase.map(|phase| self.states[fading.state].place(&self.mixer, inputs, phase));
            (to - from) * share
        });
        let step = DQuat::from_rotation_y(progress.course.turn[1]) * steps.sum::<DVec3>();
        progress.walked = [progress.walked[1], progress.walked[1] + self.world_from_rest(pose).matrix3 * step];
        let current = &progress.fading[progress.fading.len() - 1];
        if let Some(&Transition { to, fade, .. }) = self.next(current.state, inputs, current.phase[1], rate) {
            progress.fading.push(Fading {
                state: to,
                phase: [0.0; 2],
                progress: [0.0, if fade > 0.0 { 0.0 } else { 1.0 }],
                fade,
            });
        }
        Ok(())
    }

    fn bytes(&self, progress: &Progress) -> usize {
        size_of::<Progress>() + size_of_val(&progress.fading[..])
    }

    fn apply(&self, progress: &Progress, now: &Moment<'_>, pose: &mut Pose) {
        let blend = f64::from(now.blend);
        let playing = progress.shares(blend).filter(|part| part.1 > 0.0).flat_map(|(fading, share)| {
            let phase = fading.phase[0] + (fading.phase[1] - fading.phase[0]) * blend;
            self.states[fading.state].playing(&self.mixer, now.inputs, phase, share)
        });
        let walked = self.world_from_rest(pose).matrix3.inverse() * progress.walked[0].lerp(progress.walked[1], blend);
        let place = (progress.start + walked).as_vec3();
        self.mixer.mix(&playing.collect::<Vec<_>>(), place, pose);
        if self.helm.is_some() {
            let [from, to] = progress.course.turn;
            self.mixer.turn((from + (to - from) * blend).rem_euclid(std::f64::consts::TAU) as f32, place, pose);
        }
    }
}
