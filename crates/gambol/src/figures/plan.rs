//! Spacetime constraints on a stage: the motion is solved once, while compiling, and is then a pure function of time.

use gambol_control::figure::{Drive, Part};
use gambol_control::spacetime::{Condition, Request, Requirement, Solution, Stance, solve};
use gambol_physics::Placement;
use gambol_physics::solid::Solid;
use gambol_scene::{Diagnostic, Pose};

use super::assemble::Assembly;
use super::spec::{FigureSpec, Keyframe, SpacetimeSpec};
use crate::physics::{Scenery, has_movable_things};
use crate::stage::{Access, Compiler, Moment, Operator, Published, Role, Signal, Simulation, SolidKind, Tick, Wanted};
use crate::syntax::Origin;

/// The most numbers that the optimiser's band matrix may hold.
const MAX_ENTRIES: usize = 20_000_000;

pub(super) struct Planned {
    pub path: String,
    pub assembly: Assembly,
    pub solution: Solution,
}

impl Operator for Planned {
    fn apply(&self, now: &Moment<'_>, pose: &mut Pose) -> Result<(), Diagnostic> {
        let mut q = self.assembly.figure.start.clone();
        self.solution.sample(now.time, &mut q);
        self.assembly.show(&self.assembly.figure.mechanism, &q, now, pose);
        Ok(())
    }
}

/// Publishes a planned figure's parts, each with its link's node, for the simulations to meet.
struct PlannedSolids(Vec<(usize, Part)>);

impl PlannedSolids {
    fn placed(&self, pose: &Pose) -> Vec<Solid> {
        let place = |(node, part): &(usize, Part)| {
            Solid::fixed(part.shape.clone(), Placement::of(&pose.worlds[*node]) * part.link_from_shape)
        };
        self.0.iter().map(place).collect()
    }
}

impl Simulation for PlannedSolids {
    type State = Vec<Solid>;

    fn start(&self, _now: &Moment<'_>, pose: &Pose) -> Result<Vec<Solid>, Diagnostic> {
        Ok(self.placed(pose))
    }

    fn step(&self, solids: &mut Vec<Solid>, tick: &mut Tick<'_>, pose: &Pose) -> Result<(), Diagnostic> {
        for (solid, next) in solids.iter_mut().zip(self.placed(pose)) {
            *solid = Solid { twist: solid.placement.twist_to(&next.placement, tick.seconds), ..next };
        }
        Ok(())
    }

    fn bytes(&self, solids: &Vec<Solid>) -> usize {
        size_of_val(&solids[..])
    }

    fn publish(&self, own: &Vec<Solid>, _wanted: &Wanted, _signals: &[Signal], solids: &mut Vec<Published>) {
        let published = |(part, solid): (&(usize, Part), &Solid)| Published {
            kind: SolidKind::Kinematic,
            node: part.0,
            solid: solid.clone(),
        };
        solids.extend(self.0.iter().zip(own).map(published));
    }
}

/// A request, with where each of its requirements and stances was written.
struct ProblemBuilder<'a> {
    spec: &'a SpacetimeSpec,
    assembly: &'a Assembly,
    request: Request,
    requirement_origins: Vec<Origin>,
    stance_origins: Vec<Origin>,
}

pub(super) fn compile(
    spec: &SpacetimeSpec,
    mut assembly: Assembly,
    scenery: &Scenery,
    is_apart: bool,
    access: Access,
    compiler: &mut Compiler<'_>,
) -> Result<(), Diagnostic> {
    let figure = &assembly.figure;
    let simulated = [
        ("a controller", !figure.controller.skills.is_empty()),
        ("muscles", !figure.muscles.is_empty()),
        ("strings or pins", !figure.tethers.is_empty()),
        ("shoves", !figure.shoves.is_empty()),
        ("a fluid", figure.fluid.is_some()),
    ];
    if let Some((what, _)) = simulated.into_iter().find(|&(_, present)| present) {
        return Err(spec.origin.error(format!("a figure under spacetime constraints cannot also have {what}")));
    }
    let frame_size = figure.freedoms.len() + 24;
    if (spec.steps + 1) * 3 * frame_size * frame_size > MAX_ENTRIES {
        return Err(spec.origin.error("the request is too large to solve").with_help("lower its rate, or shorten it"));
    }
    let mut inputs: Vec<f64> = [0.0].into_iter().chain(figure.variables.iter().copied()).collect();
    let mut start = figure.start.clone();
    assembly.joint_values(&inputs, &mut start);
    assembly.figure.start = start;

    let SpacetimeSpec { seconds, steps, impact, .. } = *spec;
    let request = Request { seconds, steps, impact, requirements: Vec::new(), stances: Vec::new() };
    let mut builder =
        ProblemBuilder { spec, assembly: &assembly, request, requirement_origins: vec![], stance_origins: vec![] };
    builder.add_given_motion(&mut inputs)?;
    spec.keyframes.iter().try_for_each(|(time, keyframe, origin)| builder.add(*time, keyframe, origin))?;
    let solution = solve(&assembly.figure, &builder.request, &scenery.placed(compiler.rest));
    if !solution.is_feasible() {
        return Err(builder.infeasible(&solution));
    }
    if let Some((link, frame)) = solution.crossing {
        let link = compiler.path(assembly.bindings[link].node);
        let cause = format!("\"{link}\" passes through a plane or an open mesh at {:.3} s", builder.time(frame));
        compiler.warn(&spec.origin, cause, "the solver steers only round closed shapes, such as a box");
    }
    let path = compiler.path(assembly.bindings[0].node);
    let Solution { iterations, effort, residual, .. } = &solution;
    let figures = format!("{iterations} iterations, with effort {effort:.6} and residual {residual:.1e}");
    compiler.messages.push(match solution.converged {
        true => Diagnostic::note(format!("the motion of \"{path}\" converged in {figures}")),
        false => {
            Diagnostic::warning(format!("the motion of \"{path}\" is feasible, but still improving after {figures}"))
        }
    });
    compiler.lasts_until(spec.seconds);
    let is_simulated = |other: &FigureSpec| other.spacetime.is_none();
    if !is_apart && (has_movable_things(compiler) || compiler.scene.script.recipes().any(is_simulated)) {
        let cause = format!("\"{path}\" is planned in advance, so it pushes what it meets and is not pushed back");
        compiler.warn(&spec.origin, cause, "give the figure collide=scenery to pass through instead");
        let parts = assembly.figure.parts.iter().filter(|part| part.collides);
        let parts: Vec<(usize, Part)> = parts.map(|part| (assembly.bindings[part.link].node, part.clone())).collect();
        let reads = Access::new(Role::Source, "a planned figure").reads(parts.iter().map(|part| part.0));
        compiler.simulation(reads, PlannedSolids(parts));
    }
    compiler.operator(access, Planned { path, assembly, solution });
    Ok(())
}

impl ProblemBuilder<'_> {
    fn frame(&self, time: f64) -> usize {
        (time / self.spec.seconds * self.spec.steps as f64).round() as usize
    }

    fn time(&self, frame: usize) -> f64 {
        self.spec.seconds * frame as f64 / self.spec.steps as f64
    }

    /// The figure starts as it is written, at rest unless it is launched, and its kinematic joints take the values that they are given.
    fn add_given_motion(&mut self, inputs: &mut [f64]) -> Result<(), Diagnostic> {
        let figure = &self.assembly.figure;
        let origin = &self.spec.origin;
        let mut q = figure.start.clone();
        if !self.spec.is_launched {
            self.require(0, Requirement::Rest, origin)?;
        }
        for frame in 0..=self.spec.steps {
            inputs[0] = self.time(frame);
            self.assembly.joint_values(inputs, &mut q);
            for dof in (0..q.len()).filter(|&dof| frame == 0 || figure.freedoms[dof].drive(inputs[0]) == Drive::Imposed)
            {
                self.request.requirements.push((frame, Requirement::Coordinate(dof, q[dof])));
                self.requirement_origins.push(origin.clone());
            }
        }
        Ok(())
    }

    fn add(&mut self, time: f64, keyframe: &Keyframe, origin: &Origin) -> Result<(), Diagnostic> {
        let frame = self.frame(time);
        let figure = &self.assembly.figure;
        match keyframe {
            Keyframe::Rest => self.require(frame, Requirement::Rest, origin),
            Keyframe::Pose(values) if values.is_empty() => {
                let own = if figure.floats() { figure.mechanism.dofs_of(0).end } else { 0 }..figure.start.len();
                own.into_iter()
                    .try_for_each(|dof| self.require(frame, Requirement::Coordinate(dof, figure.start[dof]), origin))
            }
            Keyframe::Pose(values) => values.iter().try_for_each(|(name, value)| {
                let dof = self.assembly.actuator(name)?;
                let value = value * figure.unit(dof);
                if figure.freedoms[dof].limits.is_some_and(|(low, high)| value < low - 1e-9 || value > high + 1e-9) {
                    return Err(name.origin.error(format!("this pose is outside the limits of \"{}\"", name.text)));
                }
                self.require(frame, Requirement::Coordinate(dof, value), &name.origin)
            }),
            Keyframe::Place(spot, position) => {
                let site = self.assembly.site(spot)?;
                let mut given = position.iter().enumerate().filter_map(|(axis, value)| Some((axis, (*value)?)));
                given.try_for_each(|(axis, value)| self.require(frame, Requirement::Reach(site, axis, value), origin))
            }
            Keyframe::Stand(name, until) => {
                let link = self.assembly.link(name)?;
                let frames = frame..=self.frame(*until);
                if !figure.parts.iter().any(|part| part.link == link) {
                    return Err(name.origin.error(format!("\"{}\" has no solid shape to stand on", name.text)));
                }
                let overlaps = |it: &Stance| {
                    it.link == link && it.frames.start() <= frames.end() && frames.start() <= it.frames.end()
                };
                if self.request.stances.iter().any(overlaps) {
                    return Err(origin.error(format!("\"{}\" already stands during part of this span", name.text)));
                }
                self.request.stances.push(Stance { link, frames });
                self.stance_origins.push(origin.clone());
                Ok(())
            }
        }
    }

    fn require(&mut self, frame: usize, requirement: Requirement, origin: &Origin) -> Result<(), Diagnostic> {
        let clashes = |&(when, known): &(usize, Requirement)| match (known, requirement) {
            _ if when != frame => false,
            (Requirement::Coordinate(a, x), Requirement::Coordinate(b, y)) => a == b && (x - y).abs() > 1e-9,
            (Requirement::Reach(a, i, x), Requirement::Reach(b, j, y)) => {
                (a.link, a.point, i) == (b.link, b.point, j) && (x - y).abs() > 1e-9
            }
            _ => false,
        };
        if let Some(other) = self.request.requirements.iter().position(clashes) {
            let fault = origin.error(format!("this contradicts what is already required at {:.3} s", self.time(frame)));
            let place = self.requirement_origins[other].place().filter(|_| frame > 0);
            return Err(fault
                .with_help(place.map_or("the figure starts as it is written".to_owned(), |it| format!("see {it}"))));
        }
        self.request.requirements.push((frame, requirement));
        self.requirement_origins.push(origin.clone());
        Ok(())
    }

    fn infeasible(&self, solution: &Solution) -> Diagnostic {
        let figure = &self.assembly.figure;
        let whole = &self.spec.origin;
        let (condition, frame) = solution.worst.unwrap_or((Condition::Mechanics(0), 0));
        let joint = |dof: usize| &figure.freedoms[dof].name;
        let (origin, cause) = match condition {
            Condition::Requirement(index) => (&self.requirement_origins[index], "this cannot be met".to_owned()),
            Condition::Stance(index) => (&self.stance_origins[index], "this contact cannot hold".to_owned()),
            Condition::Mechanics(dof) => (whole, format!("\"{}\" would need a force, and has no motor", joint(dof))),
            Condition::Strength(dof) => (whole, format!("the motor of \"{}\" is too weak", joint(dof))),
            Condition::Limit(dof) => (whole, format!("\"{}\" would pass its limit", joint(dof))),
            Condition::Clearance(link) => {
                (whole, format!("\"{}\" would hit the scenery", figure.mechanism.links()[link].name))
            }
        };
        let time = self.time(frame);
        let residual = solution.residual;
        let iterations = solution.iterations;
        origin.error(format!("the request is infeasible: at {time:.3} s, {cause}")).with_help(format!(
            "the residual is {residual:.1e} after {iterations} iterations; the search is local, so if the motion \
             is possible, add a pose or a place that shows the way"
        ))
    }
}
