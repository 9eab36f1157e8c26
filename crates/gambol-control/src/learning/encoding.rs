//! What a genome stands for. Its numbers are rounded as a controller file prints them, so the controller
//! that is scored is the very one that is written.

use std::fmt::Write;

use gambol_scene::expr::Expr;

use crate::control::{Behavior, Destination, Exit, Network, Neuron, Output, Phase, PoseGraph, Skill, Target};
use crate::figure::Figure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A cycle of this many poses. With sensors, each state may also answer a stimulus by moving on early.
    Poses(usize),
    /// A sensor-actuator network with this many neurons.
    Network(usize),
    /// The parameters of the figure's own controller.
    Parameters,
}

#[derive(Clone, Debug)]
pub struct GenomeEncoding {
    pub kind: Kind,
    /// Conditions that the controller may sense, each with the text that states it.
    pub sensors: Vec<(String, Expr)>,
}

/// The name of a learnt skill.
const SKILL: &str = "learnt";
/// The ranges that genes span: how long a pose is held, a neuron's delay, and a connection's weight.
const POSE_SECONDS: (f64, f64) = (0.1, 0.6);
const DELAY_SECONDS: (f64, f64) = (0.05, 0.4);
const WEIGHTS: (f64, f64) = (-2.0, 2.0);

/// A gene's place in a range, to about four figures of the range's width.
fn express(gene: f64, (low, high): (f64, f64)) -> f64 {
    let digits = (3.0 - libm::log10((high - low).max(1e-9)).floor()).clamp(0.0, 12.0);
    let scale = libm::pow(10.0, digits).round();
    ((low + gene * (high - low)) * scale).round() / scale + 0.0
}

fn actuators(figure: &Figure) -> impl Iterator<Item = usize> + '_ {
    (0..figure.actuator_count()).filter(|&actuator| figure.is_controllable(actuator))
}

impl GenomeEncoding {
    /// How many genes there are, and how many of them belong together.
    pub fn size(&self, figure: &Figure) -> [usize; 2] {
        let actuators = actuators(figure).count();
        match self.kind {
            Kind::Poses(states) => {
                let state = actuators + 1 + usize::from(!self.sensors.is_empty());
                [states * state, state]
            }
            Kind::Network(neurons) => {
                let node = 2 + self.sensors.len() + neurons;
                [(neurons + actuators) * node - actuators, node]
            }
            Kind::Parameters => [figure.parameters.len(), 1],
        }
    }

    /// The genome of the figure as it stands, where the search improves on it and does not start afresh.
    pub fn start(&self, figure: &Figure) -> Option<Vec<f64>> {
        let genes = figure.parameters.iter().map(|it| (it.value - it.range.0) / (it.range.1 - it.range.0));
        (self.kind == Kind::Parameters).then(|| genes.collect())
    }

    /// Gives a figure the controller of a genome.
    pub fn install(&self, genome: &[f64], figure: &mut Figure) {
        let behavior = match self.kind {
            Kind::Poses(_) => Behavior::Poses(self.pose_graph(genome, figure)),
            Kind::Network(neurons) => Behavior::Network(self.network(neurons, genome, figure)),
            Kind::Parameters => {
                let parameters = figure.parameters.iter_mut().zip(genome);
                return parameters.for_each(|(parameter, &gene)| parameter.value = express(gene, parameter.range));
            }
        };
        figure.controller.skills = vec![Skill { name: SKILL.to_owned(), behavior, exits: Vec::new() }];
    }

    /// The sensor that a gene makes a state answer, and whether to its being true. Half of all genes choose none.
    fn stimulus(&self, gene: Option<&f64>) -> Option<(&(String, Expr), bool)> {
        let choice = (gene? * 4.0 * self.sensors.len() as f64) as usize;
        Some((self.sensors.get(choice / 2)?, choice.is_multiple_of(2)))
    }

    fn pose_graph(&self, genome: &[f64], figure: &Figure) -> PoseGraph {
        let states = genome.chunks(self.size(figure)[1]);
        let count = actuators(figure).count();
        let phases = states.clone().enumerate().map(|(index, genes)| {
            let targets = actuators(figure).zip(genes).map(|(actuator, &gene)| {
                let (low, high) = figure.range(actuator);
                let unit = figure.unit(actuator);
                Target { actuator, value: express(gene, (low / unit, high / unit)).into() }
            });
            let seconds = express(genes[count], POSE_SECONDS);
            let to = Destination::Phase((index + 1) % states.len());
            let mut exits = vec![Exit { after: seconds.into(), condition: Expr::truth(true), to, mirror: false }];
            exits.extend(self.stimulus(genes.get(count + 1)).map(|((_, sensor), wanted)| {
                let condition = if wanted { sensor.clone() } else { Expr::constant(1.0) - sensor.clone() };
                Exit { after: (seconds / 2.0).into(), condition, to, mirror: false }
            }));
            let name = format!("pose-{}", index + 1);
            Phase { name, targets: targets.collect(), blend: Some(seconds.into()), exits, ..Phase::default() }
        });
        PoseGraph { phases: phases.collect() }
    }

    fn network(&self, neurons: usize, genome: &[f64], figure: &Figure) -> Network {
        let node = self.size(figure)[1];
        let (hidden, outputs) = genome.split_at(neurons * node);
        let weights = |genes: &[f64]| genes.iter().map(|&gene| express(gene, WEIGHTS)).collect();
        let neuron = |genes: &[f64]| Neuron { delay: express(genes[0], DELAY_SECONDS), weights: weights(&genes[1..]) };
        let outputs = actuators(figure).zip(outputs.chunks(node - 1));
        Network {
            sensors: self.sensors.iter().map(|(_, sensor)| sensor.clone()).collect(),
            neurons: hidden.chunks(node).map(neuron).collect(),
            outputs: outputs.map(|(actuator, genes)| Output { actuator, weights: weights(genes) }).collect(),
        }
    }

    /// The statements of the scene language that give a figure the controller of a genome.
    pub fn text(&self, genome: &[f64], figure: &Figure) -> String {
        let lines = match self.kind {
            Kind::Poses(_) => self.pose_graph_lines(genome, figure),
            Kind::Network(neurons) => self.network_lines(&self.network(neurons, genome, figure), figure),
            Kind::Parameters => {
                let values = figure.parameters.iter().zip(genome);
                return values.fold(String::new(), |mut text, (parameter, &gene)| {
                    let _ = writeln!(text, "tuned {}={}", parameter.name, express(gene, parameter.range));
                    text
                });
            }
        };
        let word = if matches!(self.kind, Kind::Poses(_)) { "controller" } else { "network" };
        format!("{word} {SKILL} {{\n    {}\n}}\n", lines.join("\n    "))
    }

    fn pose_graph_lines(&self, genome: &[f64], figure: &Figure) -> Vec<String> {
        let graph = self.pose_graph(genome, figure);
        let mut lines = Vec::new();
        let number = |value: &Expr| value.as_constant().unwrap_or_default();
        for (index, (phase, genes)) in graph.phases.iter().zip(genome.chunks(self.size(figure)[1])).enumerate() {
            let seconds = number(&phase.exits[0].after);
            let next = &graph.phases[(index + 1) % graph.phases.len()].name;
            let target = |it: &Target| format!(" {}={}", word(figure.actuator_name(it.actuator)), number(&it.value));
            lines.push(format!("state {} blend={seconds} {{", phase.name));
            lines.push(format!("    pose{}", phase.targets.iter().map(target).collect::<String>()));
            lines.push(format!("    go {next} after={seconds}"));
            if let Some(((text, _), wanted)) = self.stimulus(genes.get(phase.targets.len() + 1)) {
                let condition = if wanted { text.clone() } else { format!("not ({text})") };
                lines.push(format!("    go {next} after={} when={condition:?}", seconds / 2.0));
            }
            lines.push("}".to_owned());
        }
        lines
    }

    fn network_lines(&self, network: &Network, figure: &Figure) -> Vec<String> {
        let sensors = (1..=network.sensors.len()).map(|k| format!("s{k}"));
        let neurons = (1..=network.neurons.len()).map(|k| format!("n{k}"));
        let inputs: Vec<String> = ["bias".to_owned()].into_iter().chain(sensors).chain(neurons).collect();
        let listed = |weights: &[f64]| -> String {
            inputs.iter().zip(weights).map(|(input, weight)| format!(" {input}={weight}")).collect()
        };
        let sensors = self.sensors.iter().zip(1..).map(|((text, _), k)| format!("sensor s{k}={text:?}"));
        let neurons = network.neurons.iter().zip(1..);
        let neurons =
            neurons.map(|(neuron, k)| format!("neuron n{k} delay={}{}", neuron.delay, listed(&neuron.weights)));
        let outputs = network.outputs.iter();
        let outputs =
            outputs.map(|it| format!("drive {}{}", word(figure.actuator_name(it.actuator)), listed(&it.weights)));
        sensors.chain(neurons).chain(outputs).collect()
    }
}

/// A name, in quotes unless it is plainly safe without.
fn word(name: &str) -> String {
    let plain = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let reserved = ["true", "false", "null", "inf", "nan"].contains(&name);
    if plain && !reserved { name.to_owned() } else { format!("{name:?}") }
}
