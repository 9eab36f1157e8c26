//! The transition graph that switches between whole controllers, and a running controller's state.

use gambol_scene::expr::Expr;

use super::network::Activity;
use super::{Command, Network, PoseGraph, Senses};

#[derive(Clone, Debug)]
pub enum Behavior {
    Poses(PoseGraph),
    Network(Network),
}

/// One whole controller, such as walking or getting up.
#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub behavior: Behavior,
    /// Tried in every state, before the state's own. Their clock starts when the skill does.
    pub exits: Vec<Exit>,
}

/// Skills, of which the first is where it starts.
#[derive(Clone, Debug, Default)]
pub struct Controller {
    pub skills: Vec<Skill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A state of the same pose graph.
    Phase(usize),
    Skill(usize),
}

/// Taken once `after` seconds have passed and the condition holds.
#[derive(Clone, Debug)]
pub struct Exit {
    pub after: Expr,
    pub condition: Expr,
    pub to: Destination,
    /// Whether left and right change places.
    pub mirror: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Mind {
    pub skill: usize,
    pub phase: usize,
    pub mirrored: bool,
    skill_entered: f64,
    pub(crate) phase_entered: f64,
    /// Each actuator's target in the last step, and on entering the state.
    latest: Vec<f64>,
    on_entry: Vec<f64>,
    activity: Activity,
}

impl Controller {
    /// Its state at the start, when the actuators stand at `positions`.
    pub fn wake(&self, positions: Vec<f64>) -> Mind {
        let mut mind = Mind { on_entry: positions.clone(), latest: positions, ..Mind::default() };
        if !self.skills.is_empty() {
            self.enter(&mut mind, Destination::Skill(0), 0.0);
        }
        mind
    }

    /// The names of the current skill and, in a pose graph, of its state.
    pub fn doing(&self, mind: &Mind) -> Option<(&str, Option<&str>)> {
        let skill = self.skills.get(mind.skill)?;
        Some(match &skill.behavior {
            Behavior::Poses(graph) => (&skill.name, Some(&graph.phases[mind.phase].name)),
            Behavior::Network(_) => (&skill.name, None),
        })
    }

    /// Takes at most one transition, then writes the commands for the next `seconds`.
    pub fn command(&self, mind: &mut Mind, senses: Senses, seconds: f64, commands: &mut [Command]) {
        if self.skills.is_empty() {
            return;
        }
        let now = |mind: &Mind, since: f64| Senses {
            elapsed: senses.time - since,
            skill: mind.skill,
            mirrored: mind.mirrored,
            ..senses
        };
        let skill = &self.skills[mind.skill];
        let exit = due(&skill.exits, &now(mind, mind.skill_entered), seconds).or_else(|| match &skill.behavior {
            Behavior::Poses(graph) => due(&graph.phases[mind.phase].exits, &now(mind, mind.phase_entered), seconds),
            Behavior::Network(_) => None,
        });
        if let Some(exit) = exit {
            mind.mirrored ^= exit.mirror;
            self.enter(mind, exit.to, senses.time);
        }
        let senses = now(mind, mind.phase_entered);
        match &self.skills[mind.skill].behavior {
            Behavior::Poses(graph) => graph.phases[mind.phase].command(&senses, &mind.on_entry, commands),
            Behavior::Network(network) => network.command(&senses, &mut mind.activity, &mind.latest, seconds, commands),
        }
        mind.latest.iter_mut().zip(&*commands).for_each(|(latest, command)| *latest = command.target);
    }

    fn enter(&self, mind: &mut Mind, destination: Destination, time: f64) {
        mind.phase_entered = time;
        mind.on_entry.copy_from_slice(&mind.latest);
        match destination {
            Destination::Phase(phase) => mind.phase = phase,
            Destination::Skill(skill) => {
                (mind.skill, mind.phase, mind.skill_entered) = (skill, 0, time);
                if let Behavior::Network(network) = &self.skills[skill].behavior {
                    mind.activity.reset(network);
                }
            }
        }
    }
}

/// The first exit to take. Timers round to the nearest step.
fn due<'a>(exits: &'a [Exit], senses: &Senses, step: f64) -> Option<&'a Exit> {
    exits.iter().find(|exit| senses.elapsed + 0.5 * step >= senses.eval(&exit.after) && senses.holds(&exit.condition))
}
