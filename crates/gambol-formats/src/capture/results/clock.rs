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

    /// From a list of stamps in a dictionary.
    pub(super) fn beside(map: &Data) -> Option<Self> {
        Self::find(|key| map.get(key)?.series())
    }

    /// From a stamp in each of a list's frames.
    pub(in super::super) fn within<T>(frames: &[T], stamp: impl Fn(&T, &str) -> Option<f64>) -> Option<Self> {
        Self::find(|key| frames.iter().map(|frame| stamp(frame, key)).collect())
    }
}
