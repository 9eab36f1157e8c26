//! The transition graph that switches between whole controllers, and a running controller's state.

use gambol_scene::expr::Expr;

use super::network::NetworkState;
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
pub struct ControllerState {
    pub skill: usize,
    pub phase: usize,
    pub mirrored: bool,
    skill_entered: f64,
    pub(crate) phase_entered: f64,
    /// Each actuator's target in the last step, and on entering the state.
    latest: Vec<f64>,
    on_entry: Vec<f64>,
    activity: NetworkState,
}

impl Controller {
    /// Its state at the start, when the actuators stand at `positions`.
    pub fn initial_state(&self, positions: Vec<f64>) -> ControllerState {
        let mut controller_state =
            ControllerState { on_entry: positions.clone(), latest: positions, ..ControllerState::default() };
        if !self.skills.is_empty() {
            self.enter(&mut controller_state, Destination::Skill(0), 0.0);
        }
        controller_state
    }

    /// The names of the current skill and, in a pose graph, of its state.
    pub fn doing(&self, controller_state: &ControllerState) -> Option<(&str, Option<&str>)> {
        let skill = self.skills.get(controller_state.skill)?;
        Some(match &skill.behavior {
            Behavior::Poses(graph) => (&skill.name, Some(&graph.phases[controller_state.phase].name)),
            Behavior::Network(_) => (&skill.name, None),
        })
    }

    /// Takes at most one transition, then writes the commands for the next `seconds`.
    pub fn command(
        &self,
        controller_state: &mut ControllerState,
        senses: Senses,
        seconds: f64,
        commands: &mut [Command],
    ) {
        if self.skills.is_empty() {
            return;
        }
        let now = |controller_state: &ControllerState, since: f64| Senses {
            elapsed: senses.time - since,
            skill: controller_state.skill,
            mirrored: controller_state.mirrored,
            ..senses
        };
        let skill = &self.skills[controller_state.skill];
        let exit =
            due(&skill.exits, &now(controller_state, controller_state.skill_entered), seconds).or_else(|| match &skill
                .behavior
            {
                Behavior::Poses(graph) => due(
                    &graph.phases[controller_state.phase].exits,
                    &now(controller_state, controller_state.phase_entered),
                    seconds,
                ),
                Behavior::Network(_) => None,
            });
        if let Some(exit) = exit {
            controller_state.mirrored ^= exit.mirror;
            self.enter(controller_state, exit.to, senses.time);
        }
        let senses = now(controller_state, controller_state.phase_entered);
        match &self.skills[controller_state.skill].behavior {
            Behavior::Poses(graph) => {
                graph.phases[controller_state.phase].command(&senses, &controller_state.on_entry, commands)
            }
            Behavior::Network(network) => {
                network.command(&senses, &mut controller_state.activity, &controller_state.latest, seconds, commands)
            }
        }
        controller_state.latest.iter_mut().zip(&*commands).for_each(|(latest, command)| *latest = command.target);
    }

    fn enter(&self, controller_state: &mut ControllerState, destination: Destination, time: f64) {
        controller_state.phase_entered = time;
        controller_state.on_entry.copy_from_slice(&controller_state.latest);
        match destination {
            Destination::Phase(phase) => controller_state.phase = phase,
            Destination::Skill(skill) => {
                controller_state.skill = skill;
                controller_state.phase = 0;
                controller_state.skill_entered = time;
                if let Behavior::Network(network) = &self.skills[skill].behavior {
                    controller_state.activity.reset(network);
                }
            }
        }
    }
}

/// The first exit to take. Timers round to the nearest step.
fn due<'a>(exits: &'a [Exit], senses: &Senses, step: f64) -> Option<&'a Exit> {
    exits.iter().find(|exit| senses.elapsed + 0.5 * step >= senses.eval(&exit.after) && senses.holds(&exit.condition))
}
