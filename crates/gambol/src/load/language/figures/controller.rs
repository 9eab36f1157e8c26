//! `controller`, which is a pose graph, and `network`; and `go`, which leads from state to state or between them.

use gambol_control::control::{
    Behavior, Destination, Exit, Network, Neuron, Output, Phase, PoseGraph, Skill, Target, Upright,
};
use gambol_scene::Diagnostic;
use gambol_scene::expr::{Expr, Type};

use super::name;
use super::sensing::pairs;
use crate::figures::spec::{FigureSpec, Name};
use crate::figures::wiring::{can_be_taken, first_unreachable};
use crate::load::language::{Block, Context, Lowered};
use crate::syntax::Statement;

/// Of states in a controller, of nodes in a network, and of controllers in a figure.
const MAX_ITEMS: usize = 1000;
const IN_STATE: [&str; 7] = ["pose", "aim", "torque", "tension", "upright", "go", "sensor"];

fn check_new<'a>(name: &Name, what: &str, mut known: impl ExactSizeIterator<Item = &'a String>) -> Lowered<()> {
    if known.len() >= MAX_ITEMS {
        return Err(name.origin.error(format!("this {what} is past the limit of {MAX_ITEMS}")));
    }
    let repeated = known.any(|known| *known == name.text);
    if repeated { Err(name.origin.error(format!("there is already a {what} \"{}\"", name.text))) } else { Ok(()) }
}

impl FigureSpec {
    fn mention(&mut self, name: Name) -> usize {
        self.names.push(name);
        self.names.len() - 1
    }

    fn skill_name(&self, cx: &Context, block: &Block, s: &Statement) -> Lowered<Name> {
        let mut a = cx.arguments(block, s);
        let text = a.text(0)?.unwrap_or_else(|| s.keyword.clone());
        let name = Name { text, origin: a.origin(0).clone() };
        check_new(&name, "controller", self.skills.iter().map(|(skill, _)| &skill.name))?;
        a.finish().map(|()| name)
    }

    pub(super) fn pose_graph(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let Name { text: skill, origin } = self.skill_name(cx, block, s)?;
        let mut shared = Phase::default();
        let mut phases = Vec::<Phase>::new();
        let mut origins = Vec::new();
        cx.run_only(block, s, &[&["state"], &IN_STATE[..]].concat(), |cx, block, child| {
            if child.keyword != "state" {
                return self.in_state(cx, block, child, &mut shared);
            }
            let mut a = cx.arguments(block, child);
            let name = name(&mut a, 0, "a name")?;
            let blend = self.sensed(&mut a, "blend", Type::Number)?;
            check_new(&name, "state", phases.iter().map(|phase| &phase.name))?;
            let mut phase = Phase { name: name.text, blend, ..Phase::default() };
            cx.run_only(block, child, &IN_STATE, |cx, block, child| self.in_state(cx, block, child, &mut phase));
            phases.push(phase);
            origins.push(name.origin);
            a.finish()
        });
        if phases.is_empty() {
            phases.push(Phase { name: skill.clone(), ..Phase::default() });
        }
        let states: Vec<String> = phases.iter().map(|phase| phase.name.clone()).collect();
        for exit in phases.iter_mut().flat_map(|phase| &mut phase.exits).chain(&mut shared.exits) {
            let Destination::Skill(name) = exit.to else { continue };
            exit.to =
                states.iter().position(|state| *state == self.names[name].text).map_or(exit.to, Destination::Phase);
        }
        phases.iter_mut().for_each(|phase| self.inherit(phase, &shared));
        let exits = |phase: usize| phases[phase].exits.iter().chain(&shared.exits).filter(can_be_taken);
        let states =
            |phase| exits(phase).filter_map(|it| if let Destination::Phase(to) = it.to { Some(to) } else { None });
        let lost = first_unreachable(phases.len(), |phase| states(phase).collect()).map(|lost| {
            let state = &phases[lost].name;
            let first = &phases[0].name;
            let fault = origins[lost].error(format!("nothing leads to the state \"{state}\""));
            fault.with_help(format!("the controller starts in \"{first}\"; add a `go {state}` that can be taken"))
        });
        self.late_faults.extend(lost);
        let behavior = Behavior::Poses(PoseGraph { phases });
        self.skills.push((Skill { name: skill, behavior, exits: shared.exits }, origin));
        Ok(())
    }

    /// Gives a state what its controller says outside any state, wherever the state itself is silent.
    fn inherit(&self, phase: &mut Phase, shared: &Phase) {
        let own: Vec<&str> =
            phase.targets.iter().chain(&phase.forces).map(|it| &*self.names[it.actuator].text).collect();
        let is_free = |name: usize| !own.contains(&&*self.names[name].text);
        phase.targets.splice(0..0, shared.targets.iter().filter(|target| is_free(target.actuator)).cloned());
        phase.forces.splice(0..0, shared.forces.iter().filter(|force| is_free(force.actuator)).cloned());
        phase.aimed.extend(shared.aimed.iter().filter(|&&name| is_free(name)));
        let tensed =
            |name: usize| phase.tensions.iter().any(|it| self.names[it.actuator].text == self.names[name].text);
        let tensions: Vec<Target> = shared.tensions.iter().filter(|it| !tensed(it.actuator)).cloned().collect();
        phase.tensions.extend(tensions);
        phase.upright = phase.upright.take().or(shared.upright.clone());
    }

    fn in_state(&mut self, cx: &mut Context, block: &mut Block, s: &Statement, phase: &mut Phase) -> Lowered<()> {
        let mut a = cx.arguments(block, s);
        match s.keyword.as_str() {
            "sensor" => return self.sensor(cx, block, s),
            "go" => return self.exit(cx, block, s).map(|exit| phase.exits.push(exit)),
            "upright" => {
                let by = name(&mut a, 0, "the link whose joint holds its parent upright")?;
                let mut angle = |key| self.sensed_or(&mut a, key, 0.0);
                let tilt = [angle("roll")?, angle("yaw")?, angle("pitch")?];
                phase.upright = Some(Upright { by: self.mention(by), tilt });
            }
            word => {
                for (name, entry) in pairs(&mut a)? {
                    let value = self.sensed_entry(entry, &a.scope, Type::Number)?;
                    let actuator = self.mention(name);
                    phase.aimed.extend((word == "aim").then_some(actuator));
                    let list = match word {
                        "torque" => &mut phase.forces,
                        "tension" => &mut phase.tensions,
                        _ => &mut phase.targets,
                    };
                    list.push(Target { actuator, value });
                }
            }
        }
        a.finish_leaf()
    }

    /// `go NAME after= when= mirror=`.
    fn exit(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<Exit> {
        let mut a = cx.arguments(block, s);
        let to = name(&mut a, 0, "a state or a controller")?;
        let after = self.sensed(&mut a, "after", Type::Number)?;
        let condition = self.sensed(&mut a, "when", Type::Condition)?;
        let mirror = a.flag("mirror")?.unwrap_or(false);
        a.need(after.as_ref().or(condition.as_ref()), "after= some seconds, or when= a condition, or both")?;
        a.finish_leaf()?;
        let after = after.unwrap_or_else(|| 0.0.into());
        let condition = condition.unwrap_or_else(|| Expr::truth(true));
        Ok(Exit { after, condition, to: Destination::Skill(self.mention(to)), mirror })
    }

    pub(super) fn network(&mut self, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
        let Name { text: skill, origin } = self.skill_name(cx, block, s)?;
        let mut network = Network::default();
        let mut exits = Vec::new();
        let failures = cx.failures;
        // The names of the sensors and the neurons, and the weights written for each neuron and each output.
        let mut sensors = vec!["bias".to_owned()];
        let mut neurons = Vec::new();
        let mut written = [Vec::new(), Vec::new()];
        cx.run_only(block, s, &["sensor", "neuron", "drive", "go"], |cx, block, child| {
            let mut a = cx.arguments(block, child);
            if child.keyword == "go" {
                return self.exit(cx, block, child).map(|exit| exits.push(exit));
            } else if child.keyword == "sensor" {
                for (name, entry) in pairs(&mut a)? {
                    check_new(&name, "signal", [&sensors[..], &neurons].concat().iter())?;
                    network.sensors.push(self.sensed_entry(entry, &a.scope, Type::Condition)?);
                    sensors.push(name.text);
                }
                return a.finish_leaf();
            }
            let name = name(&mut a, 0, "a name")?;
            let is_output = child.keyword == "drive";
            let keys =
                child.entries.iter().filter_map(|entry| entry.key.as_ref()).filter(|key| is_output || key.0 != "delay");
            let weights =
                keys.map(|(key, at)| Ok((Name { text: key.clone(), origin: at.clone() }, a.number(key.as_str())?)));
            let weights = weights.collect::<Lowered<Vec<_>>>()?;
            if is_output {
                network.outputs.push(Output { actuator: self.mention(name), weights: Vec::new() });
            } else {
                check_new(&name, "signal", [&sensors[..], &neurons].concat().iter())?;
                network.neurons.push(Neuron { delay: a.positive("delay")?.unwrap_or(0.1), weights: Vec::new() });
                neurons.push(name.text);
            }
            written[usize::from(is_output)].push(weights);
            a.finish_leaf()
        });
        cx.clean_since(failures)?;
        let signals = [sensors, neurons].concat();
        let rows = network
            .neurons
            .iter_mut()
            .map(|it| &mut it.weights)
            .chain(network.outputs.iter_mut().map(|it| &mut it.weights));
        for (row, weights) in rows.zip(written.concat()) {
            row.resize(signals.len(), 0.0);
            for (signal, weight) in weights {
                row[signal_index(&signals, &signal)?] = weight.unwrap_or_default();
            }
        }
        self.skills.push((Skill { name: skill, behavior: Behavior::Network(network), exits }, origin));
        Ok(())
    }
}

fn signal_index(signals: &[String], name: &Name) -> Result<usize, Diagnostic> {
    signals.iter().position(|known| *known == name.text).ok_or_else(|| {
        let fault = name.origin.error(format!("the network has no sensor or neuron \"{}\"", name.text));
        fault.suggesting(&name.text, signals.iter().map(String::as_str))
    })
}
