//! What a player can tell about its figures, and do to them.

use gambol_control::articulated::Kinematics;
use gambol_control::figure::{Drive, Figure};
use gambol_scene::Diagnostic;

use super::plan::Planned;
use super::playback::FigureSimulation;
use crate::stage::{Command, Signal};
use crate::{Player, Point, Result, Vector};

/// A figure at a player's moment. A simulated one is as it stands at the first tick from that moment on.
#[derive(Clone, Debug)]
pub struct FigureState {
    path: String,
    doing: Option<(String, Option<String>)>,
    mass: f64,
    degrees_of_freedom: usize,
    center: Point,
    support: f64,
    torques: Vec<(String, f64)>,
}

impl FigureState {
    fn new(path: &str, figure: &Figure, at: &Kinematics, forces: &[f64], support: f64) -> Self {
        let acts = |&(k, _): &(usize, &f64)| {
            figure.freedoms.get(k).is_none_or(|it| it.is_ever(Drive::Motor) || it.is_ever(Drive::Imposed))
        };
        let torques = forces.iter().enumerate().filter(acts);
        Self {
            path: path.to_owned(),
            doing: None,
            mass: figure.mechanism.mass(),
            degrees_of_freedom: figure.freedoms.len(),
            center: Point::from_glam(at.center().as_vec3()),
            support,
            torques: torques.map(|(k, &force)| (figure.actuator_name(k).to_owned(), force)).collect(),
        }
    }

    /// The path of its root.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The name of the controller that is in charge, or `simulate`.
    pub fn controller(&self) -> Option<&str> {
        Some(&self.doing.as_ref()?.0)
    }

    /// The name of that controller's state, if it is a pose graph. Under `simulate` it is `following`, `fallen` or `rising`.
    pub fn state(&self) -> Option<&str> {
        self.doing.as_ref()?.1.as_deref()
    }

    /// In kilograms.
    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// Counting those of its root.
    pub fn degrees_of_freedom(&self) -> usize {
        self.degrees_of_freedom
    }

    /// In the world.
    pub fn center_of_mass(&self) -> Point {
        self.center
    }

    /// The newtons with which it presses on what it touches; 0 in flight.
    pub fn load(&self) -> f64 {
        self.support
    }

    /// What each motor and muscle gives, and what each kinematic joint needs, over the last tick: in
    /// newton-metres, or in newtons for a slide or a muscle.
    pub fn torques(&self) -> impl Iterator<Item = (&str, f64)> {
        self.torques.iter().map(|(name, torque)| (name.as_str(), *torque))
    }
}

impl Player<'_> {
    /// The simulated figures, and then those under spacetime constraints.
    pub fn figures(&self) -> Vec<FigureState> {
        let simulated = self.simulations::<FigureSimulation>().map(|(figure_simulation, simulated)| {
            let now = &simulated.simulation;
            let doing = now.doing().map(|(skill, state)| (skill.to_owned(), state.map(str::to_owned)));
            let tracking =
                simulated.tracked.as_ref().map(|it| ("simulate".to_owned(), Some(it.tracker.doing().to_owned())));
            let load = now.senses().loads.iter().sum();
            let state = FigureState::new(&figure_simulation.path, now.figure(), now.kinematics(), now.forces(), load);
            let character = figure_simulation.assembly.character.as_ref();
            let in_world = character.map(|it| it.space_from_world.inverse().transform_point3(state.center.glam()));
            FigureState { doing: doing.or(tracking), center: in_world.map_or(state.center, Point::from_glam), ..state }
        });
        let planned = self.stage.operators::<Planned>().map(|Planned { path, assembly, solution }| {
            let figure = &assembly.figure;
            let last = solution.poses.len() - 1;
            let frame = last.min((self.time() / solution.seconds * last as f64).round() as usize);
            let mut at = figure.at_start();
            let mut q = figure.start.clone();
            solution.sample(self.time(), &mut q);
            at.place(&figure.mechanism, &q);
            FigureState::new(path, figure, &at, &solution.forces[frame], solution.support[frame].y)
        });
        simulated.chain(planned).collect()
    }

    /// Pushes a link of a simulated figure at its centre of mass, with a force in newtons along the world's
    /// axes, for some seconds from the next tick on. The push is logged, so seeking back and playing repeats it.
    pub fn shove(&mut self, path: &str, force: impl Into<Vector>, seconds: f64) -> Result<()> {
        let stage = self.stage;
        let force = force.into().glam().as_dvec3();
        let node = stage.hierarchy.index_of(stage.paths().find(&stage.content.graph, path)?);
        let node = node.filter(|&node| {
            self.simulations::<FigureSimulation>()
                .any(|(figure_simulation, _)| figure_simulation.assembly.nodes.contains(&node))
        });
        let node = node.ok_or_else(|| Diagnostic::error(format!("\"{path}\" is not part of a simulated figure")))?;
        if !force.is_finite() || !seconds.is_finite() || seconds < 0.0 {
            return Err(
                Diagnostic::error("a shove needs a finite force, and a finite time that is not negative").into()
            );
        }
        self.send(Command::Signal(Signal::Shove { node, force, seconds }));
        Ok(())
    }
}
