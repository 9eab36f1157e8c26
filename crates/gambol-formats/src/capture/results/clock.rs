//! When a file's frames are, from the time or the number that it gives each of them.

use super::super::data::Data;
use super::super::table;
use super::keys;

#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// Each frame's place among evenly spaced ones. Those that were skipped leave room.
    pub slots: Vec<usize>,
    /// Frames a second, if the stamps are times.
    pub rate: Option<f64>,
    /// How far apart the numbers of neighbouring slots are, if the stamps are frame numbers, and otherwise 1.
    pub stride: f64,
}

impl Clock {
    /// From the first key under which `stamps` finds numbers that rise. Times come first, as they give the rate too.
    fn find(stamps: impl Fn(&str) -> Option<Vec<f64>>) -> Option<Self> {
        let spaced = |key: &&str| {
            let stamps = stamps(key).filter(|stamps| stamps.len() > 1 && stamps.iter().all(|at| at.is_finite()))?;
            table::even_slots(&stamps).ok()
        };
        // Times in steps of 1 are the frames' numbers.
        let timed =
            |(slots, spacing)| Self { slots, rate: (spacing != 1.0).then(|| table::rate(spacing, None)), stride: 1.0 };
        let numbered = |(slots, stride)| Self { slots, rate: None, stride };
        let by_time = keys::TIMES.iter().find_map(spaced).map(timed);
        by_time.or_else(|| keys::FRAME_NUMBERS.iter().find_map(spaced).map(numbered))
    }

    /// The rate of its slots, given the one that the file states. That may be the mean over the frames that were kept.
    pub(super) fn rate_beside(&self, stated: Option<f64>) -> Option<f64> {
        let kept = (self.slots.len() - 1) as f64 / self.slots[self.slots.len() - 1] as f64;
        match (self.rate, stated) {
            (Some(own), Some(stated)) if kept < 1.0 && agree(own * kept, stated) && !agree(own, stated) => Some(own),
            _ => stated.or(self.rate),
        }
    }

    /// Its own rate, if that is not this one.
    pub fn contradicts(&self, rate: f64) -> Option<f64> {
        self.rate.filter(|&own| !agree(own, rate))
    }

    /// From a list of stamps in a dictionary.
    pub(super) fn beside(map: &Data) -> Option<Self> {
        Self::find(|key| map.get(key)?.series())
    }

    /// From a stamp in each of a list's frames.
    pub(in super::super) fn within<T>(frames: &[T], stamp: impl Fn(&T, &str) -> Option<f64>) -> Option<Self> {
        Self::find(|key| frames.iter().map(|frame| stamp(frame, key)).collect())
    }
}

/// Whether two rates are one, but for the rounding and the jitter of times.
fn agree(a: f64, b: f64) -> bool {
    const SHARE: f64 = 0.02;
    (a / b - 1.0).abs() < SHARE
}
