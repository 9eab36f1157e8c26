//! From an emitter to the listener: when what is heard now set out, and how loud it is in each ear.
//!
//! There is no formula for the Doppler shift here. It follows from reading the source at the *retarded time*.

use std::f64::consts::FRAC_PI_4;

use glam::{DVec3, Vec3};

use crate::{Emitter, Path, Stereo};

/// Metres a second, in dry air at 20 °C.
pub const SPEED_OF_SOUND: f64 = 343.0;
/// The retarded time is found to within this many seconds: a 20,000th of a sample.
const PRECISION: f64 = 1e-9;
/// Seconds by which the first step towards a bracket is lengthened.
const FIRST_EXTRA: f64 = 1e-4;
/// Halvings that bring any bracket within the precision, or to the rounding of its ends.
const MOST_HALVINGS: usize = 64;
/// A root that leaves more than this many metres between the wavefront and the listener is a jump, and no root.
const MOST_MISS: f64 = 0.01;

pub struct Listener {
    pub path: Path,
    /// For each knot, the unit vector towards the right ear.
    pub rights: Vec<Vec3>,
}

/// What of one source reaches the listener at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// The time at which it set out.
    pub emitted: f64,
    pub gains: Stereo,
    /// The stretches of the listener's and the emitter's paths.
    pub stretches: [u32; 2],
}

impl Listener {
    /// Nothing while the emitter has jumped away, and no sound from its new place has come yet.
    pub(crate) fn hear(&self, emitter: &Emitter, time: f64) -> Option<Arrival> {
        let ear = self.path.at(time);
        let emitted = retarded_time(&emitter.path, ear, time)?;
        let offset = emitter.path.at(emitted) - ear;
        // The inverse distance law. Clamping the distance also brings a source that passes through the listener
        // smoothly across the middle.
        let distance = offset.length().max(emitter.near);
        let gain = emitter.near / distance;
        // Equal-power panning, by the sine of the angle from the median plane.
        let angle = FRAC_PI_4 * (1.0 + offset.dot(self.right(time)) / distance);
        Some(Arrival {
            emitted,
            gains: [libm::cos(angle), libm::sin(angle)].map(|share| (gain * share) as f32),
            stretches: [self.path.stretch(time), emitter.path.stretch(emitted)],
        })
    }

    fn right(&self, time: f64) -> DVec3 {
        let (knot, share) = self.path.knot_before(time);
        let next = if self.path.continues_from(knot) { knot + 1 } else { knot };
        self.rights[knot].as_dvec3().lerp(self.rights[next].as_dvec3(), share.min(1.0))
    }
}

/// Solves `c (time - emitted) = |path(emitted) - ear|` by bisection, which unlike iteration holds at any speed.
fn retarded_time(path: &Path, ear: DVec3, time: f64) -> Option<f64> {
    // How far the wavefront that set out at some time has gone past the ear.
    let overshoot = |emitted: f64| SPEED_OF_SOUND * (time - emitted) - path.at(emitted).distance(ear);
    // A supersonic source has two roots, close together, so the bracket is sought by Newton's steps back from now,
    // which do not pass the later one. A little is added to each, which grows, so that they soon do.
    let mut early = time;
    let mut late = time;
    let mut extra = FIRST_EXTRA;
    while overshoot(early) < 0.0 {
        late = early;
        let away = (path.at(late) - ear).normalize_or_zero();
        early = late + overshoot(late) / (SPEED_OF_SOUND + path.velocity(late).dot(away).max(0.0)) - extra;
        extra *= 2.0;
    }
    for _ in 0..MOST_HALVINGS {
        if late - early <= PRECISION {
            break;
        }
        let middle = early.midpoint(late);
        if overshoot(middle) < 0.0 { late = middle } else { early = middle }
    }
    (overshoot(early) < MOST_MISS).then_some(early)
}
