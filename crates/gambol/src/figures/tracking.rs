//! Ties `gambol_tracking`'s planner to a stage: it is shown the animation ahead, and the solids that it may stand on.

use std::sync::Arc;

use gambol_control::articulated::{JointModel, Mechanism};
use gambol_control::figure::{Drive, Figure, Method};
use gambol_control::simulation::Simulation;
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use gambol_scene::{BoundClip, Clip, Diagnostic, Pose};
use gambol_tracking::{Animation, Cause, Lapse, Memo, NotGetUp, Performer, Posture, Settings, Tracker};
use glam::DVec3;

use super::assemble::Assembly;
use super::spec::FigureSpec;
use crate::stage::{Compiler, Forecast, Foresight, Moment, Planning, Signal, Tick};
use crate::syntax::Origin;

/// A loose body is counted on as ground if it has this share of the figure's mass, and moves no faster than this.
const FIRM_MASS: f64 = 0.15;
const FIRM_SPEED: f64 = 0.5;
/// Metres by which a body's displacement must change for whatever steers it to be told. Each telling voids its rehearsal.
const NEWSWORTHY: f64 = 0.2;
/// Seconds between the postures of a get-up, and the most that one may last.
const GET_UP_STEP: f64 = 1.0 / 60.0;
const LONGEST_GET_UP: f64 = 60.0;

/// What is constant.
pub(super) struct Tracking {
    pub tick_seconds: f64,
    pub seed: u64,
    pub effort: f64,
    pub is_robot: bool,
    pub get_ups: Vec<GetUpClip>,
    pub memo: Memo,
    pub progress: Option<Planning>,
}

pub(super) struct GetUpClip {
    name: String,
    seconds: f64,
    clip: BoundClip,
    origin: Origin,
}

impl GetUpClip {
    pub fn new(clip: &Clip, origin: &Origin, compiler: &Compiler<'_>) -> Self {
        let bound = compiler.hierarchy.bind(clip);
        Self { name: clip.name.clone(), seconds: clip.duration, clip: bound, origin: origin.clone() }
    }

    fn teach(
        &self,
        performer: &mut Performer,
        assembly: &Assembly,
        now: &Moment<'_>,
        pose: &Pose,
    ) -> Result<(), Diagnostic> {
        let refusal = |cause: &str| {
            let fault = self.origin.error(format!("\"{}\" is no get-up: {cause}", self.name));
            fault.with_help("trim it to run from lying to standing")
        };
        if self.seconds > LONGEST_GET_UP {
            return Err(refusal(&format!("it lasts over {LONGEST_GET_UP} s")));
        }
        let mechanism = &performer.figure.mechanism;
        let mut pose = pose.clone();
        let mut q = performer.figure.start.clone();
        let mut postures = Vec::new();
        for frame in 0..=(self.seconds / GET_UP_STEP) as usize {
            self.clip.sample(frame as f64 * GET_UP_STEP, &mut pose);
            now.hierarchy.update_range(&mut pose, assembly.nodes.clone());
            assembly.measure(mechanism, now, &pose, &mut q);
            postures.push(Posture::of(mechanism, &q));
        }
        performer.learn_get_up(postures, GET_UP_STEP).map_err(|why| match why {
            NotGetUp::StartsUp => refusal("it does not start on the floor"),
            NotGetUp::EndsDown => refusal("it does not end standing"),
            NotGetUp::NoStance => self.origin.error("only a body on two legs can get up"),
        })
    }
}

#[derive(Clone)]
pub(super) struct Tracked {
    pub tracker: Tracker,
    forecast: Forecast,
    /// The stage's time at which the figure started.
    since: f64,
    /// Its displacement, as that was last made known.
    told: Option<DVec3>,
}

struct Ahead<'a> {
    foresight: Foresight<'a>,
    forecast: &'a mut Forecast,
    assembly: &'a Assembly,
    mechanism: &'a Mechanism,
    /// The last coordinates, near which the next are sought.
    q: Vec<f64>,
    pose: Pose,
}

impl Animation for Ahead<'_> {
    fn next(&mut self) -> Result<Posture, Diagnostic> {
        let measure = |now: &Moment<'_>, pose: &Pose| self.assembly.measure(self.mechanism, now, pose, &mut self.q);
        self.foresight.advance(self.forecast, &mut self.pose, measure)?;
        Ok(Posture::of(self.mechanism, &self.q))
    }

    fn restart(&mut self) {
        *self.forecast = self.foresight.forecast();
    }
}

fn foresight<'a>(now: &Moment<'a>) -> Foresight<'a> {
    now.foresight.expect("a tracked figure's access asks for foresight")
}

impl Tracking {
    /// `figure` is at its animation's first pose.
    pub fn start(
        &self,
        assembly: &Assembly,
        figure: Figure,
        (now, pose): (&Moment<'_>, &Pose),
        solids: &[Solid],
    ) -> Result<(Tracked, Simulation), Diagnostic> {
        let mut performer = match &assembly.character {
            Some(character) => character.human.performer(figure),
            None if self.is_robot => Performer::of_robot(figure),
            None => Performer::new(figure),
        };
        self.get_ups.iter().try_for_each(|get_up| get_up.teach(&mut performer, assembly, now, pose))?;
        let performer = Arc::new(performer);
        let Figure { mechanism, start, .. } = &*performer.figure;
        let foresight = foresight(now);
        let mut forecast = foresight.forecast();
        let q = start.clone();
        let mut ahead = Ahead { foresight, forecast: &mut forecast, assembly, mechanism, q, pose: Pose::default() };
        let Self { tick_seconds, seed, effort, .. } = *self;
        let end = foresight.duration() - now.time;
        let settings = Settings { tick_seconds, seed, effort, end, memo: self.memo.clone() };
        let first = Posture::of(mechanism, start);
        let ground = firm(solids, mechanism.mass());
        let (tracker, simulation) = Tracker::start(performer.clone(), settings, first, &mut ahead, &ground)?;
        Ok((Tracked { tracker, forecast, since: now.time, told: Some(DVec3::ZERO) }, simulation))
    }

    pub fn report(&self, tick: &Tick<'_>) {
        if let Some(Planning(progress)) = &self.progress {
            let total = (foresight(&tick.now).duration() / tick.seconds).ceil() as u64;
            progress(tick.number.min(total), total);
        }
    }
}

impl Tracked {
    /// Gives the motors their commands for the tick that ends `now`, where the animation is at `goal`.
    pub fn command(
        &mut self,
        assembly: &Assembly,
        simulation: &mut Simulation,
        (now, goal): (&Moment<'_>, &[f64]),
        solids: &[Solid],
    ) -> Result<(), Diagnostic> {
        let figure = simulation.figure().clone();
        let mechanism = &figure.mechanism;
        let forecast = &mut self.forecast;
        let mut ahead =
            Ahead { foresight: foresight(now), forecast, assembly, mechanism, q: goal.to_vec(), pose: Pose::default() };
        self.tracker.command(simulation, &Posture::of(mechanism, goal), &mut ahead, &firm(solids, mechanism.mass()))
    }

    /// For whatever steers the body at a node, when that has fallen, has got up, or has gone its own way.
    pub fn news(&mut self, node: usize) -> Option<Signal> {
        let by = self.tracker.displacement();
        let is_known = match (by, self.told) {
            (Some(by), Some(told)) => by.distance(told) < NEWSWORTHY,
            (by, told) => by == told,
        };
        (!is_known).then(|| {
            self.told = by;
            Signal::Displaced { node, by }
        })
    }

    /// A message for each time so far that the figure at a path has lost its animation.
    pub fn messages(&self, path: &str) -> Vec<Diagnostic> {
        let message = |&Lapse { time, cause }: &Lapse| {
            let lost = format!("\"{path}\" could not follow its animation at {:.1} s", self.since + time);
            let more = "if a body could do it, give simulate more effort= or strength=";
            match cause {
                Cause::Pushed => Diagnostic::note(format!("\"{path}\" was knocked over at {:.1} s", self.since + time)),
                Cause::NoGround => Diagnostic::warning(format!("{lost}: there is nothing under it"))
                    .with_help("give it a floor, such as plane 100 { solid; }"),
                Cause::Flies => {
                    Diagnostic::warning(format!("{lost}: the animation stays in the air, with nothing to hold it up"))
                        .with_help("whatever it sits, hangs or climbs on must be in the scene, and solid; on a lift, its animation must rise too")
                }
                Cause::Unbalanced => {
                    Diagnostic::warning(format!("{lost}: no torques were found that keep its balance")).with_help(more)
                }
                Cause::InPlace => Diagnostic::warning(format!(
                    "{lost}: the animation walks on the spot, with its feet sliding"
                ))
                .with_help(
                    "a body must travel to walk: use a clip that does, or in a scene move the import at its pace",
                ),
                Cause::Strayed => {
                    Diagnostic::warning(format!("{lost}: it stays up, but in another pose")).with_help(more)
                }
                Cause::Embedded => Diagnostic::warning(format!("{lost}: it starts inside a solid, and is lifted or thrown out"))
                    .with_help("move it, or that solid, until they are clear at the start"),
                Cause::Earthbound => Diagnostic::warning(format!("{lost}: the animation has just leapt, and it hardly left the ground"))
                    .with_help("a leap that is slowed down hangs for longer than a body can; a true one may need more strength="),
                Cause::Jumps => Diagnostic::warning(format!("{lost}: the animation jumps to another place"))
                    .with_help("a body cannot, so it carries on from where it is; `reset` in an event starts it afresh"),
                Cause::Behind => Diagnostic::warning(format!("{lost}: it has been left behind, or has wandered from its place"))
                    .with_help(
                        "something blocks it, a seat is missing, the floor slips or moves, or the animation is off balance or outruns its steps",
                    ),
            }
        };
        self.tracker.lapses().iter().map(message).collect()
    }
}

/// The solids that a figure of some mass may count on, as if they stood still.
fn firm(solids: &[Solid], mass: f64) -> Vec<Solid> {
    let is_firm = |solid: &&Solid| {
        solid.inverse_mass == 0.0 || solid.inverse_mass * FIRM_MASS * mass < 1.0 && solid.top_speed() < FIRM_SPEED
    };
    let still =
        |solid: &Solid| Solid { friction: solid.friction, ..Solid::fixed(solid.shape.clone(), solid.placement) };
    solids.iter().filter(is_firm).map(still).collect()
}

/// The floor of a character that is in no scene.
pub(super) fn floor() -> Solid {
    Solid::fixed(Shape::HalfSpace, Placement::IDENTITY)
}

/// Refuses a figure that the planner's model would misrepresent.
pub(super) fn check(spec: &FigureSpec, figure: &Figure) -> Result<(), Diagnostic> {
    let (root, joints) = figure.freedoms.split_at(figure.mechanism.dofs_of(0).end);
    let is_free = figure.mechanism.links()[0].joint == JointModel::Free
        && root.iter().all(|it| it.drives.iter().all(|drive| drive.1 == Drive::Passive));
    let unsupported = [
        ("a root that is held or driven", !is_free),
        ("slides", figure.mechanism.dofs()[root.len()..].iter().any(|dof| !dof.axis.turns())),
        ("kinematic joints", joints.iter().any(|it| it.is_ever(Drive::Imposed))),
        ("modes that change", joints.iter().flat_map(|it| &it.drives).any(|drive| drive.0 > 0.0)),
        (
            "a controller, spacetime or train",
            !spec.skills.is_empty() || spec.spacetime.is_some() || spec.train.is_some(),
        ),
        ("muscle springs, strings or pins", !figure.muscles.is_empty() || !figure.tethers.is_empty()),
        ("a fluid's viscosity", figure.fluid.is_some_and(|fluid| fluid.viscosity > 0.0)),
        ("penalty contact or another way to impose", figure.penalty.is_some() || figure.method != Method::Hybrid),
        ("a velocity or a spin, since it starts at its animation's", spec.velocity.length() + spec.spin.length() > 0.0),
    ];
    if let Some((what, _)) = unsupported.into_iter().find(|&(_, is_present)| is_present) {
        return Err(Diagnostic::error(format!("a figure with simulate cannot have {what}")));
    }
    if !joints.iter().any(|it| it.is_ever(Drive::Motor)) {
        return Err(
            Diagnostic::error("a figure with simulate needs motors").with_help("give it or its links a strength")
        );
    }
    Ok(())
}
