//! Tells a cut, in which animation sets something down in another place, from motion. What is cut hits nothing on the way.

/// Metres a second under which a step is motion, however sudden.
const FASTEST_START: f64 = 60.0;
/// How many times the speed of the step before it a cut has, so that a bullet's flight is none.
const SUDDEN: f64 = 10.0;

/// From the speeds, in metres a second, of a step and of the one before.
pub(super) fn is_cut(speed: f64, before: f64) -> bool {
    speed > FASTEST_START && speed > SUDDEN * before
}
