//! Where our settings differ from Rapier's, whose defaults suit a game with bodies about a metre across.
//!
//! Kept as they are: four solver iterations, contact springs of 30 and 60 Hz (a body sags under 0.3 mm), gyroscopic
//! forces, and one friction constraint for each patch of contact.

use std::f32::consts::FRAC_PI_4;

use rapier3d::prelude::{IntegrationParameters, RigidBodyActivation};

/// The overlap that the solver leaves alone, as a share of the thinnest body's width or of a metre, whichever is less.
const SLOP: f32 = 0.005;
/// A body may sleep once no part of it moves faster than this share of its width, or of a metre, in a second. Rapier's
/// own threshold is fifty times this, and stops a slow ball dead.
const SLEEP_SPEED: f32 = 0.002;
/// No tolerance is fitted to a width under this many metres, which single precision could not hold.
const THINNEST: f32 = 0.01;
/// Radians that a body may turn in one substep. Past this its contact points turn away from what they touch.
const MOST_TURN: f32 = FRAC_PI_4;
/// Radians a second under which a body does not count as turning.
pub(crate) const LEAST_SPIN: f32 = 1e-3;
/// The most substeps that spin alone asks for: enough for 7,200 revolutions a minute at 60 ticks a second.
const MOST_SUBSTEPS: f32 = 16.0;

/// For steps of `seconds` in some parts, among bodies of about `size` metres.
pub(crate) fn parameters(seconds: f64, substeps: usize, size: f64) -> IntegrationParameters {
    let dt = (seconds / substeps as f64) as f32;
    IntegrationParameters {
        dt,
        min_ccd_dt: dt / 1e4,
        length_unit: size as f32,
        // By default speed is capped at 400 lengths a second.
        normalized_max_linear_velocity: f32::MAX.sqrt(),
        // Reused contacts go stale where bodies swing round together, and let them sink in.
        contact_recycling: substeps == 1,
        ..IntegrationParameters::default()
    }
}

/// Tightens the world's tolerance, and sets a body's own threshold of sleep, for a body `width` metres across.
pub(crate) fn fit_to_body(parameters: &mut IntegrationParameters, activation: &mut RigidBodyActivation, width: f32) {
    let width = width.clamp(THINNEST, 1.0) / parameters.length_unit;
    parameters.normalized_allowed_linear_error = parameters.normalized_allowed_linear_error.min(SLOP * width);
    // Rapier compares half of a body's speed with its threshold.
    activation.normalized_linear_threshold = 0.5 * SLEEP_SPEED * width;
}

/// The substeps that the fastest spin needs. Rapier would cap the spin instead, which brakes a rolling football.
pub(crate) fn substeps_for(spin: f32, seconds: f64) -> usize {
    (spin * seconds as f32 / MOST_TURN).ceil().min(MOST_SUBSTEPS) as usize
}
