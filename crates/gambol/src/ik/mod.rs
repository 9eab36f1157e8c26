//! Inverse kinematics on a stage: reaching, aiming, and planting feet.

pub(crate) mod aim;
mod builders;
mod chain;
pub(crate) mod feet;
pub(crate) mod reach;

use gambol_scene::Diagnostic;
use gambol_scene::expr::Expr;

pub use builders::{Aim, Reach, Residual};

use crate::stage::Moment;

/// The value of a weight, between 0 and 1.
pub(crate) fn weight(weight: &Expr, now: &Moment<'_>) -> Result<f64, Diagnostic> {
    Ok(finite(weight, "weight", now)?.clamp(0.0, 1.0))
}

fn finite(value: &Expr, what: &str, now: &Moment<'_>) -> Result<f64, Diagnostic> {
    let value = value.eval(now.inputs);
    if value.is_finite() {
        Ok(value)
    } else {
        Err(Diagnostic::error(format!("the {what} is {value} at {} s", now.time)))
    }
}
