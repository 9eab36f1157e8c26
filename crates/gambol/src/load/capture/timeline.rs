//! The frames that a sample's people share, and the filling of those in which someone was not seen.

use gambol_formats::capture::MOST_VALUES;
use gambol_scene::Diagnostic;

use super::Outcome;
use super::takes::Take;

/// From the first frame in which anyone is seen to the last.
pub(super) struct Timeline {
    pub first: usize,
    pub frames: usize,
}

impl Timeline {
    pub fn of(takes: &[Take], remarks: &mut Vec<Diagnostic>) -> Outcome<Self> {
        /// More missing frames than this, and than so many for each that is there, make no motion.
        const LONGEST_GAP: usize = 1000;
        const MISSING_FOR_EACH: usize = 20;
        let slots = || takes.iter().flat_map(|take| &take.slots).copied();
        let first = slots().min().unwrap_or(0);
        let frames = slots().max().unwrap_or(0) + 1 - first;
        let width: usize = takes.iter().map(|take| take.source.identity.layout.width()).sum();
        if frames > LONGEST_GAP + MISSING_FOR_EACH * slots().count() {
            return Err(Diagnostic::error(format!("nearly all of the {frames} frames are missing")));
        } else if frames.saturating_mul(width) > MOST_VALUES {
            let cause =
                format!("{frames} frames of {} people are over the limit of {MOST_VALUES} numbers", takes.len());
            return Err(Diagnostic::error(cause).with_help("pick one with --person"));
        }
        let missing = frames * takes.len() - slots().count();
        if missing > 0 {
            let whose = if takes.len() > 1 { "someone" } else { "the body" };
            remarks.push(Diagnostic::warning(format!(
                "{whose} is missing from {missing} of the frames, which were filled from the frames around them"
            )));
        }
        if takes.iter().all(|take| take.slots[0] > take.frames[0]) {
            remarks.push(Diagnostic::note(format!("nobody is seen before frame {first}, so the motion starts there")));
        }
        Ok(Self { first, frames })
    }

    /// Values in their slots, and `unknown` in the others.
    pub fn place<T: Copy>(&self, values: Vec<T>, slots: &[usize], unknown: T) -> Vec<T> {
        if values.len() == self.frames {
            return values;
        }
        let mut placed = vec![unknown; self.frames];
        values.into_iter().zip(slots).for_each(|(value, slot)| placed[slot - self.first] = value);
        placed
    }
}
