//! Resolves the names in a figure's muscles, tethers, shoves, controllers and expressions.

use gambol_control::control::{Behavior, Destination, Exit, Phase, Sensor, Skill};
use gambol_control::figure::{ExternalForce, Muscle, Tether};
use gambol_scene::Diagnostic;

use super::assemble::Assembly;
use super::spec::{FigureSpec, Name, Reading};

impl Assembly {
    /// Lengths of muscles and strings are left for the start, when the pose is known.
    pub fn wire(&mut self, spec: &FigureSpec) -> Result<(), Diagnostic> {
        for muscle in &spec.muscles {
            let ends = [self.site(&muscle.ends[0])?, self.site(&muscle.ends[1])?];
            if ends[0].link == ends[1].link {
                return Err(muscle.ends[1].node.origin.error("both ends of the muscle are on one link"));
            }
            let name = muscle.name.clone();
            let contraction = muscle.contraction.clone();
            let stiffness = muscle.stiffness;
            let damping = muscle.damping;
            let strength = muscle.strength;
            let travel = muscle.travel;
            self.figure.muscles.push(Muscle {
                name,
                ends,
                length: 0.0,
                stiffness,
                damping,
                strength,
                contraction,
                travel,
            });
        }
        for tether in &spec.tethers {
            let site = self.site(&tether.spot)?;
            let string = tether.string.map(|(_, length)| length.unwrap_or(0.0));
            self.figure.tethers.push(Tether { site, string });
        }
        for shove in &spec.shoves {
            let force = shove.force.clone();
            let start = shove.start.clone();
            let seconds = shove.seconds.clone();
            let mut site = self.site(&shove.spot)?;
            // A character's own node and its root bone move with its hips, but lie on the floor.
            if self.character.is_some() && site.link == 0 && shove.spot.point == glam::DVec3::ZERO {
                site.point = glam::DVec3::ZERO;
            }
            self.figure.shoves.push(ExternalForce { site, force, start, seconds });
        }
        self.figure.find_mirror();
        let skills = spec.skills.iter().map(|(skill, _)| self.skill(skill.clone(), spec));
        self.figure.controller.skills = skills.collect::<Result<_, _>>()?;
        spec.late_faults.iter().try_for_each(|fault| Err(fault.clone()))?;
        check_reachable(&self.figure.controller.skills, spec)?;
        let all = Sensor::all(&self.figure);
        self.figure.sensors = spec.readings.iter().map(|reading| sensor(reading, &all)).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn controllable(&self, actuator: usize, name: &Name) -> Result<usize, Diagnostic> {
        if self.figure.is_controllable(actuator) {
            return Ok(actuator);
        }
        let on_root = self.figure.floats() && self.figure.mechanism.dofs()[actuator].link == 0;
        Err(name.origin.error(format!("the joint \"{}\" has no motor for a controller to use", name.text)).with_help(
            match on_root {
                true => "a controller cannot push a figure's root: it must move by its own joints",
                false => "give its link mode=motor, or a strength",
            },
        ))
    }

    fn motor(&self, name: &Name) -> Result<usize, Diagnostic> {
        self.controllable(self.actuator(name)?, name)
    }

    /// A link whose whole joint a controller uses.
    fn motorized(&self, name: &Name) -> Result<usize, Diagnostic> {
        let link = self.link(name)?;
        let dofs = self.figure.mechanism.dofs_of(link);
        if link == 0 || dofs.is_empty() {
            return Err(name.origin.error(format!("\"{}\" is not a link with a joint and a parent", name.text)));
        }
        self.controllable(dofs.start, name).map(|_| link)
    }

    fn skill(&self, mut skill: Skill, spec: &FigureSpec) -> Result<Skill, Diagnostic> {
        resolve_exits(&mut skill.exits, spec, &[])?;
        match &mut skill.behavior {
            Behavior::Poses(graph) => {
                let states: Vec<String> = graph.phases.iter().map(|phase| phase.name.clone()).collect();
                graph.phases.iter_mut().try_for_each(|phase| self.phase(phase, spec, &states))?;
            }
            Behavior::Network(network) => {
                for output in &mut network.outputs {
                    output.actuator = self.motor(&spec.names[output.actuator])?;
                }
            }
        }
        Ok(skill)
    }

    fn phase(&self, phase: &mut Phase, spec: &FigureSpec, states: &[String]) -> Result<(), Diagnostic> {
        for target in phase.targets.iter_mut().chain(&mut phase.tensions) {
            target.actuator = self.motor(&spec.names[target.actuator])?;
        }
        let joint = |name: usize| {
            let (name, found) = (&spec.names[name], self.motor(&spec.names[name])?);
            let dof = self.figure.mechanism.dofs().get(found);
            dof.map(|dof| (found, dof.link)).ok_or_else(|| name.origin.error("a muscle takes only pose and tension"))
        };
        for force in &mut phase.forces {
            force.actuator = joint(force.actuator)?.0;
        }
        phase.aimed = phase.aimed.iter().map(|&name| Ok(joint(name)?.1)).collect::<Result<_, Diagnostic>>()?;
        phase.aimed.sort_unstable();
        phase.aimed.dedup();
        if let Some(upright) = &mut phase.upright {
            upright.by = self.motorized(&spec.names[upright.by])?;
        }
        resolve_exits(&mut phase.exits, spec, states)
    }
}

fn resolve_exits(exits: &mut [Exit], spec: &FigureSpec, states: &[String]) -> Result<(), Diagnostic> {
    for exit in exits {
        let Destination::Skill(name) = exit.to else { continue };
        let name = &spec.names[name];
        let skills = spec.skills.iter().map(|(skill, _)| skill.name.as_str());
        exit.to = Destination::Skill(skills.clone().position(|known| known == name.text).ok_or_else(|| {
            let fault = name.origin.error(format!("there is no state or controller \"{}\" to go to", name.text));
            fault.suggesting(&name.text, skills.chain(states.iter().map(String::as_str)))
        })?);
    }
    Ok(())
}

/// The first of `count` places that no chain of exits leads to from place 0.
pub(crate) fn first_unreachable(count: usize, leads: impl Fn(usize) -> Vec<usize>) -> Option<usize> {
    let mut reached = vec![false; count];
    let mut pending = Vec::from_iter((count > 0).then_some(0));
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut reached[place], true) {
            pending.extend(leads(place));
        }
    }
    reached.iter().position(|reached| !reached)
}

pub(crate) fn can_be_taken(exit: &&Exit) -> bool {
    exit.condition.as_constant() != Some(0.0)
}

fn check_reachable(skills: &[Skill], spec: &FigureSpec) -> Result<(), Diagnostic> {
    let leads = |skill: usize| {
        let phases = if let Behavior::Poses(graph) = &skills[skill].behavior { &graph.phases[..] } else { &[] };
        let exits = skills[skill].exits.iter().chain(phases.iter().flat_map(|phase| &phase.exits)).filter(can_be_taken);
        exits.filter_map(|exit| if let Destination::Skill(to) = exit.to { Some(to) } else { None }).collect()
    };
    first_unreachable(skills.len(), leads).map_or(Ok(()), |lost| {
        let name = &skills[lost].name;
        let first = &skills[0].name;
        let fault = spec.skills[lost].1.error(format!("nothing leads to the controller \"{name}\""));
        Err(fault.with_help(format!("the figure starts in \"{first}\"; add a `go {name}` that can be taken")))
    })
}

fn sensor(reading: &Reading, all: &[(String, Sensor)]) -> Result<Sensor, Diagnostic> {
    let name = match reading {
        Reading::Known(sensor) => return Ok(*sensor),
        Reading::Named(name) => name,
    };
    let mut found = all.iter().filter(|(known, _)| *known == name.text);
    match (found.next(), found.next()) {
        (Some(&(_, sensor)), None) => Ok(sensor),
        (Some(_), Some(_)) => {
            Err(name.origin.error(format!("\"{}\" could mean several parts of the figure", name.text)))
        }
        (None, _) => {
            let fault = name.origin.error(format!("the figure has no sensor \"{}\"", name.text));
            let fault = fault.with_help("a sensor is a link and a reading, as in left_foot.touch, with _ for each -");
            Err(fault.suggesting(&name.text, all.iter().map(|(known, _)| known.as_str())))
        }
    }
}
