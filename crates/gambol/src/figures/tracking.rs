//! Ties `gambol_tracking`'s planner to a stage: it is shown the animation ahead, and the solids that it may stand on.

use std::sync::Arc;

use gambol_control::articulated::{JointModel, Mechanism};
use gambol_control::figure::{Drive, Figure, Method};
use gambol_control::simulation::Simulation;
use gambol_physics::Placement;
use gambol_physics::solid::{Shape, Solid};
use gambol_scene::{Diagnostic, Pose};
use gambol_tracking::{Animation, Cause, Lapse, Performer, Posture, Settings, Tracker};

use super::assemble::Assembly;
use super::spec::FigureSpec;
use crate::stage::{Forecast, Foresight, Moment};

/// A loose body is counted on as ground if it has this share of the figure's mass, and moves no faster than this.
const FIRM_MASS: f64 = 0.15;
const FIRM_SPEED: f64 = 0.5;

/// What is constant.
pub(super) struct Tracking {
    pub tick_seconds: f64,
    pub seed: u64,
    pub effort: f64,
}

#[derive(Clone)]
pub(super) struct Tracked {
    pub tracker: Tracker,
    forecast: Forecast,
    /// The stage's time at which the figure started.
    since: f64,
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
        now: &Moment<'_>,
        solids: &[Solid],
    ) -> Result<(Tracked, Simulation), Diagnostic> {
        let performer = Arc::new(match &assembly.character {
            Some(character) => character.human.performer(figure),
            None => Performer::new(figure),
        });
        let Figure { mechanism, start, .. } = &*performer.figure;
        let foresight = foresight(now);
        let mut forecast = foresight.forecast();
        let q = start.clone();
        let mut ahead = Ahead { foresight, forecast: &mut forecast, assembly, mechanism, q, pose: Pose::default() };
        let Self { tick_seconds, seed, effort } = *self;
        let settings = Settings { tick_seconds, seed, effort, end: foresight.duration() - now.time };
        let first = Posture::of(mechanism, start);
        let ground = firm(solids, mechanism.mass());
        let (tracker, simulation) = Tracker::start(performer.clone(), settings, first, &mut ahead, &ground)?;
        Ok((Tracked { tracker, forecast, since: now.time }, simulation))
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
                        .with_help("whatever it sits, hangs or climbs on must be in the scene, and solid")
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
                Cause::Behind => Diagnostic::warning(format!("{lost}: it has been left over a leg's length behind"))
                    .with_help(
                        "something blocks it, the floor is slippery, or the animation travels further than its steps",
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
        ("a fluid", figure.fluid.is_some()),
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
