//! The entries of a record that were not read, and could change its motion.

use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::super::LOW_CONFIDENCE;
use super::super::data::Data;
use super::record::{Entry, Holds, Record};
use super::{inventory, keys};

/// What was made of a record, against which its other entries are judged.
struct Motion<'a> {
    record: &'a Record,
    frames: usize,
    rate: Option<f64>,
    is_positions: bool,
    travels: bool,
}

impl Record {
    /// A warning of the entries that were not read and could change a motion of this many frames. If its positions
    /// `travel`, the rotations and translation beside them are taken to be what they were computed from.
    pub fn left_unread(&self, entry: &Entry, frames: usize, travels: bool) -> Option<Diagnostic> {
        let is_positions = entry.holds == Holds::Anything;
        let mut read = entry.used.clone();
        if self.metres_per_unit().is_some() {
            read.extend(keys::UNIT);
        }
        if !is_positions {
            read.extend(keys::POSITION_KEYS);
        } else if travels && self.find(keys::POSE).or(self.find(keys::BODY)).is_some() {
            let parts = [keys::POSE, keys::ROOT, keys::BODY, keys::BOTH_HANDS, keys::LEFT_HAND, keys::RIGHT_HAND];
            read.extend(parts.concat().into_iter().chain([keys::TRANSLATION, keys::PELVIS].concat()));
        }
        let rate = self.rate_of(frames);
        let motion = Motion { record: self, frames, rate, is_positions, travels };
        let could_move = |(key, value): &&(Arc<str>, Data)| {
            let is_read = Some(key) == self.only_key.as_ref() || read.iter().any(|read| read.eq_ignore_ascii_case(key));
            !is_read && !matches!(value, Data::Nothing) && motion.could_depend_on(&key.to_ascii_lowercase(), value)
        };
        let mut unread: Vec<(Arc<str>, Data)> = self.map.entries().iter().filter(could_move).cloned().collect();
        unread.extend(self.context.passed_over.iter().filter(|(_, value)| value.number() != Some(1.0)).cloned());
        (!unread.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "these were not read, and could change the motion: {}",
                inventory(&Data::Map(unread))
            ))
        })
    }
}

impl Motion<'_> {
    /// `name` is in lower case.
    fn could_depend_on(&self, name: &str, value: &Data) -> bool {
        let mentions = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_among = |lists: &[&[&str]]| lists.iter().any(|keys| keys.contains(&name));
        let mut shape = value.shape().unwrap_or_default();
        shape.retain(|&length| length != 1);
        // Times may be under any such name, and as text.
        let is_per_frame = shape == [self.frames] || value.items().len() == self.frames;
        let could_be_times = is_per_frame && name.split('_').any(|word| keys::TIMES.contains(&word) && word != "t");
        if shape.contains(&0) {
            return false;
        } else if is_among(&[keys::RATE, keys::FRAME_TIME, keys::DURATION]) {
            return self.rate.is_none();
        } else if could_be_times || is_among(&[keys::TIMES]) && shape.len() == 1 {
            return self.rate.is_none() && self.record.clock(self.frames).is_none();
        } else if is_among(&[keys::FRAME_NUMBERS]) && shape == [self.frames] {
            return self.record.frame_ids(self.frames).is_none();
        } else if is_among(&[keys::LENGTHS, keys::LENGTH_LIKE]) {
            return self.record.lengths(self.frames).is_none() && self.could_end_early(value);
        }
        let is_weight = match &shape[..] {
            _ if mentions(keys::NOT_OF_THE_JOINTS) => false,
            [.., last] if *last == self.frames => mentions(keys::MASKS),
            [.., frames, _] if *frames == self.frames => self.is_positions && mentions(keys::MASKS),
            _ => false,
        };
        if is_weight {
            return self.record.lengths(self.frames).is_none() && rules_some_out(value);
        } else if !self.travels && mentions(keys::TRAVEL) && shape.ends_with(&[self.frames, 3]) {
            return true;
        }
        let has_harmless_word = name.split('_').any(|word| keys::HARMLESS_WORDS.contains(&word));
        let is_harmless = (has_harmless_word || mentions(keys::HARMLESS)) && !is_among(&[keys::TRANSLATION]);
        !is_harmless
            && match (value, value.shape()) {
                (Data::Unread(_), _) => true,
                _ if mentions(keys::RATE_LIKE) => self.rate.is_none(),
                _ if mentions(keys::MOVING) => value.number() != Some(1.0),
                (_, Some(shape)) if shape.len() > 1 => {
                    shape.contains(&self.frames) || matches!(shape[..], [3 | 4, 3 | 4])
                }
                (Data::Map(_), _) => keys::holds_motion(value),
                _ => false,
            }
    }

    /// Whether a length is short of the motion's, both in frames and in seconds.
    fn could_end_early(&self, lengths: &Data) -> bool {
        let frames = self.frames as f64;
        let is_duration = |length: f64| self.rate.is_some_and(|rate| (length * rate - frames).abs() < 2.0);
        let is_short = |&length: &f32| f64::from(length) < frames && !is_duration(length.into());
        lengths.array().is_ok_and(|lengths| lengths.values.iter().any(is_short))
    }
}

/// Whether a mask or a confidence tells some frames or joints from the others.
fn rules_some_out(weights: &Data) -> bool {
    weights.array().is_ok_and(|weights| {
        let low = weights.values.iter().filter(|&&weight| weight < LOW_CONFIDENCE).count();
        (1..weights.values.len()).contains(&low)
    })
}
