//! One Gauss-Newton step towards the cheapest correction that meets some springs.
//!
//! A spring may act one way only, which makes it an inequality, and has a greatest force, which makes it a Huber loss:
//! a goal that is out of reach pulls steadily and does not tear the pose apart. Both are handled by reweighting the
//! linearised problem a few times.

use gambol_scene::numerics::BandMatrix;

use super::kinematics::{Correction, FREEDOMS, Resistance};

/// The most times that the springs are reweighted in one step.
const REWEIGHTINGS: usize = 4;
/// An error below this is rounding.
const AT_REST: f32 = 1e-4;
/// At the end of its comfortable range, a freedom resists with this many times its spring's force on top.
const END_STOP: f32 = 4.0;

/// Acts to bring `error` to zero, with a force of `-stiffness * error` held within `forces`.
#[derive(Clone, Debug)]
pub(super) struct Spring {
    pub error: f32,
    pub gradient: Correction,
    pub stiffness: f32,
    pub forces: [f32; 2],
}

impl Spring {
    /// The stiffness that gives its true force after a step.
    fn secant_stiffness(&self, step: &Correction) -> f32 {
        let moved: f32 = self.gradient.iter().zip(step).map(|(rate, step)| rate * step).sum();
        let force = -self.stiffness * (self.error + moved);
        match force == 0.0 {
            true if self.forces[0] == 0.0 || self.forces[1] == 0.0 => 0.0,
            true => self.stiffness,
            false => self.stiffness * force.clamp(self.forces[0], self.forces[1]) / force,
        }
    }
}

/// What holds a correction besides the springs. Weights are multiples of each freedom's own stiffness.
#[derive(Clone, Copy)]
pub(super) struct Prior<'a> {
    /// The correction of the frames around this one.
    pub neighbours: &'a Correction,
    pub smoothness: f32,
    /// Levenberg-Marquardt damping, which stops a flat contact rocking from corner to corner.
    pub damping: f32,
}

pub(super) fn step(correction: &Correction, springs: &[Spring], prior: Prior, matrix: &mut BandMatrix) -> Correction {
    let mut step = [0.0; FREEDOMS];
    let mut weights = vec![0.0; springs.len()];
    for round in 0..REWEIGHTINGS {
        let mut has_changed = round == 0;
        for (weight, spring) in weights.iter_mut().zip(springs) {
            let new = spring.secant_stiffness(&step);
            has_changed |= (new - *weight).abs() > 0.1 * new.max(*weight);
            *weight = new;
        }
        if !has_changed {
            break;
        }
        // A frame that touches nothing, and is not corrected, stays so.
        let is_idle = |(spring, &weight): (&Spring, &f32)| weight == 0.0 || spring.error.abs() < AT_REST;
        if correction.iter().chain(prior.neighbours).all(|&own| own == 0.0) && springs.iter().zip(&weights).all(is_idle)
        {
            break;
        }
        matrix.reset(FREEDOMS, FREEDOMS);
        let mut forces = [0.0; FREEDOMS];
        for (freedom, (&own, &theirs)) in correction.iter().zip(prior.neighbours).enumerate() {
            // The potential is quadratic, plus a sixth power that takes over at the end of the range.
            let Resistance { stiffness, range } = Resistance::of(freedom);
            let strain = (own / range) * (own / range);
            let stop = END_STOP * strain * strain;
            forces[freedom] = f64::from(-stiffness * (own * (1.0 + stop) + prior.smoothness * (own - theirs)));
            matrix.add(freedom, freedom, f64::from(stiffness * (1.0 + 5.0 * stop + prior.smoothness + prior.damping)));
        }
        for (spring, &weight) in springs.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0) {
            let gradient = spring.gradient.map(f64::from);
            let first = gradient.iter().position(|&rate| rate != 0.0).unwrap_or(FREEDOMS);
            matrix.add_outer(first, &gradient[first..], weight.into());
            for (force, rate) in forces.iter_mut().zip(gradient) {
                *force -= f64::from(weight * spring.error) * rate;
            }
        }
        matrix.factorize();
        matrix.solve(&mut forces);
        step = forces.map(|step| step as f32);
    }
    step
}
