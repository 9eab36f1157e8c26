//! Sensor-actuator networks (van de Panne and Fiume): binary sensors, delayed threshold nodes, and
//! outputs that choose a target within each actuator's range.

use gambol_scene::expr::Expr;

use super::{Command, Senses};

/// Weights are for a constant 1, then each sensor, then each neuron.
#[derive(Clone, Debug, Default)]
pub struct Network {
    pub sensors: Vec<Expr>,
    pub neurons: Vec<Neuron>,
    pub outputs: Vec<Output>,
}

/// Turns on once its weighted sum has been positive for `delay` seconds, and off likewise.
#[derive(Clone, Debug)]
pub struct Neuron {
    pub delay: f64,
    pub weights: Vec<f64>,
}

/// A sum of -2 asks for the low end of the actuator's range, and 2 for the high end.
#[derive(Clone, Debug)]
pub struct Output {
    pub actuator: usize,
    pub weights: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct NetworkState {
    /// 0 or 1, laid out like the weights.
    signals: Vec<f64>,
    /// How far each neuron is from off, at 0, to on, at 1.
    charges: Vec<f64>,
}

impl NetworkState {
    pub(super) fn reset(&mut self, network: &Network) {
        self.signals.clear();
        self.signals.resize(1 + network.sensors.len() + network.neurons.len(), 0.0);
        self.signals[0] = 1.0;
        self.charges.clear();
        self.charges.resize(network.neurons.len(), 0.0);
    }
}

fn weighted_sum(weights: &[f64], signals: &[f64]) -> f64 {
    weights.iter().zip(signals).map(|(weight, signal)| weight * signal).sum()
}

impl Network {
    /// The time constant, in seconds, with which a target follows its output's jumps.
    const SMOOTHING: f64 = 0.06;

    /// `before` has each actuator's target in the last step.
    pub(super) fn command(
        &self,
        senses: &Senses,
        activity: &mut NetworkState,
        before: &[f64],
        seconds: f64,
        commands: &mut [Command],
    ) {
        let NetworkState { signals, charges } = activity;
        signals[1..].iter_mut().zip(&self.sensors).for_each(|(signal, sensor)| *signal = senses.eval(sensor));
        for (charge, neuron) in charges.iter_mut().zip(&self.neurons) {
            let direction = if weighted_sum(&neuron.weights, signals) > 0.0 { 1.0 } else { -1.0 };
            *charge = (*charge + direction * seconds / neuron.delay).clamp(0.0, 1.0);
        }
        for (signal, &charge) in signals[1 + self.sensors.len()..].iter_mut().zip(&*charges) {
            if charge == 0.0 || charge == 1.0 {
                *signal = charge;
            }
        }
        for &Output { actuator, ref weights } in &self.outputs {
            let (low, high) = senses.figure.range(actuator);
            let wanted = low + (high - low) * (0.5 + weighted_sum(weights, signals) / 4.0).clamp(0.0, 1.0);
            let (actuator, unit) = senses.actuator(actuator);
            let wanted = wanted * unit.signum();
            let target = before[actuator] + (wanted - before[actuator]) * seconds / (Self::SMOOTHING + seconds);
            commands[actuator].target = target;
            commands[actuator].speed = 0.0;
        }
    }
}
